//! `read_file`.

use std::io::{self, BufRead, Read};

use encoding_rs::Encoding;
use ptc_tool::{Result, ToolError, bail, folders, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{names, text};

const DEFAULT_MAX_BYTES: usize = 32_000;

#[derive(Deserialize, JsonSchema)]
struct Request {
    path: String,
    /// The first line to read, from 1.
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// The last line to read. By default, the end of the file.
    #[schemars(range(min = 1))]
    end_line: Option<usize>,
    /// Bytes of the first line to leave out, for going on with a very long one.
    skip_bytes: Option<usize>,
    /// The most text to return. Default 32000.
    #[schemars(range(min = 4, max = 4_000_000))]
    max_bytes: Option<usize>,
    /// Such as `windows-1252`, for a file that is not Unicode.
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    path: String,
    content: String,
    start_line: usize,
    end_line: usize,
    /// If `max_bytes` cut the content short, the arguments that read on. Otherwise null.
    next: Option<Position>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Position {
    start_line: usize,
    skip_bytes: usize,
}

/// Reads a text file, or a range of its lines.
#[tool(needs(folder, reason = "the files to read"))]
fn read_file(request: Request) -> Result<Page> {
    let start_line = request.start_line.unwrap_or(1);
    let start = Position { start_line, skip_bytes: request.skip_bytes.unwrap_or(0) };
    let last_line = request.end_line.unwrap_or(usize::MAX);
    if last_line < start_line {
        return Err(ToolError::invalid_arguments("`end_line` is before `start_line`"));
    }
    let encoding = request.encoding.as_deref().map(encoding_named).transpose()?;
    let max_bytes = request.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);

    let path = folders::find(&names::as_stored(&request.path))?;
    let explain = |error| folders::explain(&request.path, &error);
    let (mut reader, end) = text::open(&path, encoding).map_err(explain)?;
    let lines_before = seek(&mut reader, end, start).map_err(explain)?;
    let lines = last_line - start_line + 1;
    let (bytes, is_cut) = take(reader, end, lines, max_bytes).map_err(explain)?;
    if bytes.is_empty() && start_line > 1 {
        bail!("`{}` ends at line {lines_before}", request.path);
    }
    let content = match String::from_utf8(bytes) {
        Ok(content) => content,
        Err(_) => {
            bail!("`{}` is not UTF-8; give its `encoding`, such as windows-1252", request.path)
        }
    };

    let end_line = start_line + content.split_terminator(char::from(end)).count() - 1;
    let next = is_cut.then(|| match content.ends_with(char::from(end)) {
        true => Position { start_line: end_line + 1, skip_bytes: 0 },
        false => Position { start_line, skip_bytes: start.skip_bytes + content.len() },
    });
    Ok(Page { path: path.display().to_string(), content, start_line, end_line, next })
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        ToolError::invalid_arguments(format!("`{label}` is not an encoding such as windows-1252"))
    })
}

/// Gives the number of lines that it passed.
fn seek(reader: &mut impl BufRead, end: u8, to: Position) -> io::Result<usize> {
    let mut passed = 0;
    while passed + 1 < to.start_line && reader.skip_until(end)? > 0 {
        passed += 1;
    }
    let mut skipped = reader.take(to.skip_bytes as u64);
    while skipped.limit() > 0 {
        let piece = skipped.fill_buf()?;
        if piece.is_empty() || piece.contains(&end) {
            return Err(io::Error::other("`skip_bytes` is past the end of that line"));
        }
        let length = piece.len();
        skipped.consume(length);
    }
    Ok(passed)
}

/// Whole lines if one fits, or else whole characters; and whether `max_bytes` cut them short.
fn take(
    reader: impl BufRead,
    end: u8,
    lines: usize,
    max_bytes: usize,
) -> io::Result<(Vec<u8>, bool)> {
    let (mut reader, mut bytes) = (reader.take(max_bytes as u64 + 1), Vec::new());
    for _ in 0..lines {
        if reader.read_until(end, &mut bytes)? == 0 {
            break;
        }
    }
    text::refuse_binary(&bytes)?;
    let is_cut = bytes.len() > max_bytes;
    if is_cut {
        let line_end = memchr::memrchr(end, &bytes[..max_bytes]).map(|at| at + 1);
        let starts_character = |byte: &u8| byte & 0xC0 != 0x80;
        let character_end = || bytes.iter().rposition(starts_character).filter(|at| *at > 0);
        bytes.truncate(line_end.or_else(character_end).unwrap_or(max_bytes));
    }
    Ok((bytes, is_cut))
}
