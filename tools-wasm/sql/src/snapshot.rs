//! Makes sure that an answer comes from one committed state of each database.
//!
//! There are no locks to take, so each file is stamped when it is opened and again at the end.
//! Commits that are only appended to a write-ahead log leave the pages already read alone, and
//! do not count as a change.

use std::{
    cell::RefCell,
    fs::{self, File},
    io::Read,
    time::{Duration, SystemTime},
};

use crate::Result;

const ATTEMPTS: u32 = 5;
const PAUSE: Duration = Duration::from_millis(20);

thread_local! {
    static OPENED: RefCell<Vec<(String, Stamp)>> = const { RefCell::new(Vec::new()) };
}

#[derive(PartialEq)]
struct Stamp {
    /// A rollback journal is in force, so the file may hold half of a transaction.
    unfinished: bool,
    modified: Option<(u64, SystemTime)>,
    /// These hold the file's count of changes, and the salt that changes when the log restarts.
    header: Vec<u8>,
    log_header: Vec<u8>,
}

impl Stamp {
    fn of(path: &str) -> Self {
        let start = |suffix: &str, length: u64| {
            let mut bytes = Vec::new();
            let file = File::open(format!("{path}{suffix}"));
            file.and_then(|file| file.take(length).read_to_end(&mut bytes)).map(|_| bytes)
        };
        Self {
            unfinished: start("-journal", 1).is_ok_and(|first| first.iter().any(|byte| *byte != 0)),
            modified: fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok(),
            header: start("", 100).unwrap_or_default(),
            log_header: start("-wal", 32).unwrap_or_default(),
        }
    }
}

/// Is told of each database before the first of its pages is read.
pub fn watch(path: &str) {
    OPENED.with_borrow_mut(|opened| opened.push((path.into(), Stamp::of(path))));
}

/// Runs `read` again if a database changed under it. Even its error may be due to that.
pub fn consistently<T>(read: impl Fn() -> Result<T>) -> Result<T> {
    let mut attempt = 1;
    loop {
        let result = read();
        let changed =
            |(path, stamp): &(String, Stamp)| stamp.unfinished || *stamp != Stamp::of(path);
        let Some((path, stamp)) = OPENED.take().into_iter().find(changed) else {
            return result;
        };
        if attempt < ATTEMPTS {
            std::thread::sleep(PAUSE * attempt);
            attempt += 1;
        } else if stamp.unfinished {
            return Err(format!(
                "{path} is in the middle of a transaction. Try again; if the program that was \
                 writing has died, opening the file with SQLite outside the sandbox recovers it"
            ));
        } else {
            return Err(format!(
                "another program kept changing {path} while it was being read. Try again, or \
                 query a copy"
            ));
        }
    }
}
