//! The rows of a CSV or TSV file.
//!
//! Fields are taken one at a time, with the bytes that they came from. A CSV parser forgives a
//! stray quote by swallowing the rows after it, and only those bytes show that it did.

use std::{
    cmp::Reverse,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv_core::ReadFieldResult;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    format::Format,
    most_common, proceed_if,
    row::{Kind, Row, Visitor},
};
use crate::Result;

/// Every read is a call to the host, so they are large.
const BLOCK: usize = 64 * 1024;
const MAX_CELL: usize = 16 * 1024 * 1024;
/// As many as a spreadsheet has.
const MAX_WIDTH: usize = 16_384;
/// A comma comes last, as it is the likeliest to be part of a value.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// Stands in for the separator of a file with one column.
const UNIT_SEPARATOR: u8 = 0x1f;

pub struct Delimited {
    path: PathBuf,
    format: Format,
    encoding: &'static Encoding,
    pub separator: u8,
    /// The first line is Excel's `sep=;`.
    announced: bool,
}

impl Delimited {
    pub fn open(path: &Path, format: &Format) -> Result<Self> {
        let encoding = match &format.settings.encoding {
            Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                format!("`{label}` is not an encoding; use one like windows-1252 or shift_jis")
            })?,
            None => likeliest_encoding(path).map_err(unreadable)?,
        };
        let path = path.into();
        let mut file =
            Self { path, format: format.clone(), encoding, separator: b',', announced: false };
        let mut sample = Vec::new();
        file.text()?.take(BLOCK as u64).read_to_end(&mut sample).map_err(unreadable)?;
        if sample.iter().take(4).any(|byte| *byte == 0) {
            let cure = format.cure("encoding", r#""utf-16le""#);
            return Err(format!("it is not UTF-8 text. If it is UTF-16, {cure}"));
        }
        let announced = match sample[..] {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\r' | b'\n', ..] => {
                Some(separator)
            }
            _ => None,
        };
        file.announced = announced.is_some();
        file.separator = match format.settings.separator.as_deref().map(str::as_bytes) {
            Some(&[separator]) => separator,
            Some(_) => return Err("`separator` must be one ASCII character".into()),
            None => announced.unwrap_or_else(|| file.likeliest_separator(&sample)),
        };
        Ok(file)
    }

    pub fn scan(&self, visit: &mut Visitor<'_>) -> Result<()> {
        self.split(self.text()?, self.separator, visit)
    }

    /// Says so if the encoding is a guess.
    pub fn caveat(&self) -> Option<String> {
        (self.format.settings.encoding.is_none() && self.encoding != UTF_8).then(|| {
            let (name, cure) = (self.encoding.name(), self.format.cure("encoding", r#""NAME""#));
            format!("it is not UTF-8, and is read as {name}; if letters look wrong, {cure}")
        })
    }

    fn text(&self) -> Result<impl BufRead + use<>> {
        let file = File::open(&self.path).map_err(unreadable)?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding).filter(|encoding| *encoding != UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build_with_buffer(file, vec![0; BLOCK]);
        Ok(BufReader::with_capacity(BLOCK, decoded.map_err(unreadable)?))
    }

    /// The one that splits the most rows, and then the one that splits them most evenly.
    fn likeliest_separator(&self, sample: &[u8]) -> u8 {
        let score = |separator: u8| {
            let mut rows = Vec::new();
            // The sample may end in the middle of a cell; the rows before that still count.
            let _ = self.split(sample, separator, &mut |row| {
                rows.push(row.clone());
                Ok(proceed_if(rows.len() < 100))
            });
            let first = rows.iter().position(|row| row.width() > 1)?;
            let widths: Vec<_> = rows.iter().map(Row::width).filter(|width| *width > 1).collect();
            let usual = most_common(widths.iter().copied())?;
            let even = widths.iter().filter(|width| **width == usual).count();
            // Under a header that it does not split, it is a decimal comma or part of a text.
            let heads_a_table = rows[first].filled().any(|(_, cell)| !cell.is_number())
                && widths.len() * 2 > rows.len() - first
                && widths.len() > 1;
            (first == 0 || heads_a_table).then_some((widths.len(), even))
        };
        let present = SEPARATORS.into_iter().filter(|separator| sample.contains(separator));
        present
            .filter_map(|separator| Some((score(separator)?, separator)))
            .min_by_key(|(score, _)| Reverse(*score))
            .map_or(UNIT_SEPARATOR, |(_, separator)| separator)
    }

    fn split(&self, input: impl BufRead, separator: u8, visit: &mut Visitor<'_>) -> Result<()> {
        let quotes = self.format.settings.quotes.unwrap_or(true);
        let parser = csv_core::ReaderBuilder::new().delimiter(separator).quoting(quotes).build();
        let (raw, unquoted, lines) = (Vec::new(), vec![0; 1024], Lines::default());
        let mut fields = Fields { input, parser, separator, quotes, raw, unquoted, lines };
        let mut row = Row::default();
        let mut after_gap = false;
        loop {
            let next_line = fields.lines.ended + 1;
            fields.skip(|byte| matches!(byte, b'\r' | b'\n') || is_padding(byte, separator))?;
            let line = fields.lines.ended + 1;
            row.restart(line, after_gap || line > next_line);
            match fields.read_row(&mut row) {
                Ok(true) => after_gap = row.is_blank(),
                Ok(false) => return Ok(()),
                Err(fault) => return Err(self.explain(fault, line)),
            }
            let is_data = !(row.is_blank() || (self.announced && line == 1));
            if is_data && visit(&row)?.is_break() {
                return Ok(());
            }
        }
    }

    fn explain(&self, fault: Fault, line: u64) -> String {
        match fault {
            Fault::Unreadable(message) => message,
            Fault::TooWide => format!("line {line} has more than {MAX_WIDTH} cells"),
            Fault::TooLong => format!("line {line} has a cell of more than {MAX_CELL} bytes"),
            Fault::NotUtf8 => format!(
                "line {line} is not UTF-8. Name the file's encoding: for one saved by Excel in \
                 Western Europe or the Americas, {}",
                self.format.cure("encoding", r#""windows-1252""#)
            ),
            Fault::OpenQuote => format!(
                "line {line} opens a quote that is not closed at the end of a cell. If quotes are \
                 ordinary characters in this file, {}",
                self.format.cure("quotes", "false")
            ),
        }
    }
}

/// Judged by the first block that is not plain ASCII. A byte-order mark is left to the decoder.
fn likeliest_encoding(path: &Path) -> io::Result<&'static Encoding> {
    let mut file = BufReader::with_capacity(BLOCK, File::open(path)?);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    if Encoding::for_bom(file.fill_buf()?).is_none() {
        while let block @ [_, ..] = file.fill_buf()?
            && !detector.feed(block, false)
        {
            file.consume(BLOCK);
        }
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

fn unreadable(error: io::Error) -> String {
    format!("it cannot be read: {error}")
}

fn is_padding(byte: u8, separator: u8) -> bool {
    byte == b' ' && separator != b' '
}

enum Fault {
    Unreadable(String),
    TooWide,
    TooLong,
    NotUtf8,
    OpenQuote,
}

/// Counts line ends of all three kinds.
#[derive(Default)]
struct Lines {
    ended: u64,
    after_return: bool,
}

impl Lines {
    fn count(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.ended += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_return));
            self.after_return = byte == b'\r';
        }
    }
}

struct Fields<R> {
    input: R,
    parser: csv_core::Reader,
    separator: u8,
    quotes: bool,
    /// The latest field as the file has it, and as the parser read it.
    raw: Vec<u8>,
    unquoted: Vec<u8>,
    lines: Lines,
}

impl<R: BufRead> Fields<R> {
    fn skip(&mut self, unwanted: impl Fn(u8) -> bool) -> Result<()> {
        loop {
            let input = self.input.fill_buf().map_err(unreadable)?;
            let count = input.iter().take_while(|byte| unwanted(**byte)).count();
            if count == 0 {
                return Ok(());
            }
            self.lines.count(&input[..count]);
            self.input.consume(count);
        }
    }

    /// False at the end of the file.
    fn read_row(&mut self, row: &mut Row) -> Result<bool, Fault> {
        while let Some((length, is_last)) = self.read_field()? {
            row.push(self.value(length)?, Kind::Text);
            if is_last {
                return Ok(true);
            } else if row.width() > MAX_WIDTH {
                return Err(Fault::TooWide);
            }
            // So that the quote in `1, "a, b"` opens a field.
            let separator = self.separator;
            self.skip(|byte| is_padding(byte, separator)).map_err(Fault::Unreadable)?;
        }
        Ok(false)
    }

    /// How much of `unquoted` it fills, and whether it ends its row.
    fn read_field(&mut self) -> Result<Option<(usize, bool)>, Fault> {
        self.raw.clear();
        let mut length = 0;
        loop {
            let input = self.input.fill_buf().map_err(|e| Fault::Unreadable(unreadable(e)))?;
            let (result, read, written) =
                self.parser.read_field(input, &mut self.unquoted[length..]);
            self.raw.extend_from_slice(&input[..read]);
            self.input.consume(read);
            length += written;
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull if length >= MAX_CELL => return Err(Fault::TooLong),
                ReadFieldResult::OutputFull => self.unquoted.resize(length * 2, 0),
                ReadFieldResult::End => return Ok(None),
                ReadFieldResult::Field { record_end } => {
                    self.lines.after_return = false;
                    if record_end || self.raw.starts_with(b"\"") {
                        self.lines.count(&self.raw);
                    }
                    // All but the last field of the file come with the byte that ended them.
                    self.raw.truncate(self.raw.len() - read.min(1));
                    return Ok(Some((length, record_end)));
                }
            }
        }
    }

    fn value(&self, length: usize) -> Result<&str, Fault> {
        let text = |bytes| str::from_utf8(bytes).map_err(|_| Fault::NotUtf8);
        if !(self.quotes && self.raw.starts_with(b"\"")) {
            let value = text(&self.raw)?.trim();
            // How an export stops Excel from dropping leading zeros.
            let guarded = value.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
            return Ok(guarded.filter(|inner| !inner.contains('"')).unwrap_or(value));
        }
        let raw = self.raw.trim_ascii_end();
        let quotes = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == b'"').count();
        let value = &self.unquoted[..length.saturating_sub(self.raw.len() - raw.len())];
        if raw.ends_with(b"\"") && raw.len() == value.len() + quotes(value) + 2 {
            return text(value.trim_ascii().first().map_or(&[], |_| value));
        }
        let spans_lines = raw.iter().any(|byte| matches!(byte, b'\r' | b'\n'));
        if spans_lines || (quotes(raw) % 2 == 1 && raw.contains(&self.separator)) {
            return Err(Fault::OpenQuote);
        }
        // The quotes of `"Weird Al" Yankovic` belong to the text.
        text(raw)
    }
}
