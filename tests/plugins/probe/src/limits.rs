//! Tools that use too much of something.

use std::{hint::black_box, io::Write, time::Duration};

use ptc_tool::{Result, tool};

use crate::{DONE, Done, Text};

/// Never returns.
#[tool]
fn spin() -> Done {
    loop {
        black_box(());
    }
}

/// Waits inside a host call.
#[tool]
fn sleep(ms: u64) -> Done {
    std::thread::sleep(Duration::from_millis(ms));
    DONE
}

/// Allocates memory and writes to all of it.
#[tool]
fn hog(mib: usize) -> Done {
    black_box((0..mib).map(|_| vec![1_u8; 1 << 20]).collect::<Vec<_>>());
    DONE
}

/// Returns as many copies of `unit` as fit in `bytes`.
#[tool]
fn flood(bytes: usize, unit: Option<&str>) -> Text {
    let unit = unit.unwrap_or("x");
    Text { text: unit.repeat(bytes / unit.len().max(1)) }
}

/// Writes this many bytes to stdout and again to stderr, then succeeds.
#[tool]
fn chatter(bytes: usize) -> Result<Done> {
    let line = "chatter ".repeat(511) + "chatter\n";
    for start in (0..bytes).step_by(line.len()) {
        let part = &line.as_bytes()[..line.len().min(bytes - start)];
        std::io::stdout().write_all(part)?;
        std::io::stderr().write_all(part)?;
    }
    std::io::stdout().flush()?;
    Ok(DONE)
}

/// Overflows the stack.
#[tool]
fn recurse() -> Done {
    fn descend(depth: u64) -> u64 {
        if black_box(true) { black_box(descend(depth + 1)) } else { depth }
    }
    Done { done: descend(0) > 0 }
}

/// Holds this many host resources at once.
#[tool]
fn handles(count: usize) -> Done {
    black_box((0..count).map(|_| wasip2::http::types::Fields::new()).collect::<Vec<_>>());
    DONE
}
