//! Opens a file as a stream of text.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use encoding_rs::{Encoding, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Each read is a call to the host, so they should be few.
const BUFFER_BYTES: u64 = 256 << 10;
/// Keeps a file with no line breaks from filling memory.
const LONGEST_PIECE: u64 = 16 << 20;

/// Decodes by the byte-order mark, or else by `encoding`. With neither, the bytes are unchanged.
/// Gives the byte that ends a line too.
pub fn open(
    path: &Path,
    encoding: Option<&'static Encoding>,
) -> io::Result<(impl BufRead + use<>, u8)> {
    // Opening a pipe would wait for ever.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file; `list_files` shows what a folder holds"));
    }
    let capacity = metadata.len().clamp(64, BUFFER_BYTES) as usize;
    let mut file = BufReader::with_capacity(capacity, File::open(path)?);
    let end = line_end(file.fill_buf()?);
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    Ok((BufReader::with_capacity(capacity, decoded), end))
}

/// A line feed, unless the file begins as Excel's "CSV (Macintosh)" does: with only returns.
fn line_end(start: &[u8]) -> u8 {
    // The last byte could be half of a CRLF.
    let has_return = || start.split_last().is_some_and(|(_, others)| others.contains(&b'\r'));
    if !start.contains(&b'\n') && has_return() { b'\r' } else { b'\n' }
}

pub fn refuse_binary(bytes: &[u8]) -> io::Result<()> {
    memchr::memchr(0, bytes).map_or(Ok(()), |_| Err(io::Error::other("it is binary, not text")))
}

/// macOS keeps an accent apart from its letter, and a search would see a different word.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// What a pass over a file found.
#[derive(Default)]
pub struct Pass {
    pub length: usize,
    guessed: bool,
}

impl Pass {
    /// Whether the file may hold `query` in a code page that was not the one guessed.
    pub fn may_have_missed(&self, query: &str) -> bool {
        self.guessed && WINDOWS_1252.encode(query).2
    }
}

/// Visits each line with its number from 1.
///
/// A line that is not UTF-8 is read as Windows-1252, or a search would miss its accented words.
pub fn each_line(path: &Path, mut visit: impl FnMut(usize, &str)) -> io::Result<Pass> {
    let (mut reader, end) = open(path, None)?;
    let (mut number, mut pass, mut line) = (1, Pass::default(), Vec::new());
    while reader.by_ref().take(LONGEST_PIECE).read_until(end, &mut line)? > 0 {
        refuse_binary(&line)?;
        let bare = line.strip_suffix(b"\n").unwrap_or(&line);
        let bare = bare.strip_suffix(b"\r").unwrap_or(bare);
        match str::from_utf8(bare) {
            Ok(text) => visit(number, &composed(text)),
            Err(_) => {
                pass.guessed = true;
                visit(number, &WINDOWS_1252.decode_without_bom_handling(bare).0);
            }
        }
        number += usize::from(line.ends_with(&[end]));
        pass.length += line.len();
        line.clear();
    }
    Ok(pass)
}
