//! The rows of a workbook's sheet, read as a stream so that a large one fits in memory.

use std::{cell::RefCell, collections::HashMap, fs::File, io::BufReader, path::Path};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, Xlsx, XlsxError};

use super::{
    remarks::Tally,
    row::{Kind, Row, Visitor},
};
use crate::Result;

type Workbook = Xlsx<BufReader<File>>;
/// A row and a column, from 0.
type Position = (u32, u32);

const MAX_COLUMN: u32 = 16_384;
const ALL_ZERO: &str =
    "every formula is 0; if they were never calculated, open the workbook and save it";

pub fn names(path: &Path) -> Result<Vec<String>> {
    let workbook = open(path)?;
    let sheets = workbook.sheets_metadata().iter();
    Ok(sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet).map(|s| s.name.clone()).collect())
}

fn open(path: &Path) -> Result<Workbook> {
    let file = File::open(path).map_err(|error| unreadable(error.into()))?;
    Xlsx::new(BufReader::with_capacity(64 * 1024, file)).map_err(unreadable)
}

fn unreadable(error: XlsxError) -> String {
    format!("it cannot be read as a workbook ({error}); save it as .xlsx, without a password")
}

pub struct Sheet {
    workbook: RefCell<Workbook>,
    name: String,
    /// The last row of each block of merged cells that spans rows, by its first cell.
    merged: HashMap<Position, u32>,
    /// The formulas that a program has left for Excel to work out.
    uncalculated: HashMap<Position, String>,
    pub caveats: Vec<String>,
}

impl Sheet {
    pub fn open(path: &Path, name: &str) -> Result<Self> {
        let mut workbook = open(path)?;
        let merged = workbook.merge_cells_by_sheet_name(name).map_err(unreadable)?;
        let tall = merged.iter().filter(|block| block.end.0 > block.start.0);
        let merged: HashMap<_, _> = tall.map(|block| (block.start, block.end.0)).collect();
        let (mut uncalculated, mut formulas) = (HashMap::new(), 0);
        let [mut merged_numbers, mut zero_formulas] = <[Tally; 2]>::default();
        let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell_with_formula().map_err(unreadable)? {
            let line = u64::from(cell.pos.0) + 1;
            if let (DataRef::Float(number), true) = (&cell.value, merged.contains_key(&cell.pos)) {
                merged_numbers.add(line, &number.to_string());
            }
            let Some(code) = cell.formula else { continue };
            formulas += 1;
            match cell.value {
                DataRef::Empty => _ = uncalculated.insert(cell.pos, format!("={code}")),
                DataRef::Float(0.0) => zero_formulas.add(line, &code),
                _ => {}
            }
        }
        drop(cells);
        // Some programs save 0 for each formula, in place of its value.
        let zero_formulas = Some(zero_formulas).filter(|zeros| zeros.count == formulas);
        let caveats = [
            (zero_formulas.unwrap_or_default(), ALL_ZERO),
            (merged_numbers, "a number that is merged over rows is only in the first of them"),
        ];
        let caveats = caveats.iter().filter(|(found, _)| found.any());
        let caveats = caveats.map(|(found, what)| format!("{what}: {found}")).collect();
        Ok(Self { workbook: workbook.into(), name: name.into(), merged, uncalculated, caveats })
    }

    pub fn scan(&self, visit: &mut Visitor<'_>) -> Result<()> {
        let mut workbook = self.workbook.borrow_mut();
        let mut cells = workbook.worksheet_cells_reader(&self.name).map_err(unreadable)?;
        let formats = cells.styles().iter().map(|style| style.number_format.clone());
        let formats: Vec<_> = formats.map(|f| f.map_or(String::new(), |f| f.format_code)).collect();
        let mut next = || -> Result<_, XlsxError> {
            Ok(cells.next_cell_with_style_id()?.map(|(cell, style)| {
                let format = formats.get(style).map_or("", String::as_str);
                match self.uncalculated.get(&cell.get_position()) {
                    Some(formula) => (cell.get_position(), (formula.clone(), Kind::Formula)),
                    None => (cell.get_position(), shown(cell.get_value(), format)),
                }
            }))
        };
        let mut row = Row::default();
        let mut labels = MergedLabels::default();
        while let Some((position, (text, kind))) = next().map_err(unreadable)? {
            if text.is_empty() {
                continue;
            }
            let line = u64::from(position.0) + 1;
            if line != row.line {
                labels.finish(&mut row);
                if !row.is_blank() && visit(&row)?.is_break() {
                    return Ok(());
                }
                row.restart(line, line > row.line + 1);
            }
            if (position.1 as usize) < row.width() || position.1 >= MAX_COLUMN {
                return Err(format!("the cells of row {line} are out of order; save it again"));
            }
            labels.fill(&mut row, position.1 as usize);
            row.push(&text, kind);
            // Repeating a merged number would multiply it in every sum.
            if let Some(last) = self.merged.get(&position).filter(|_| kind == Kind::Text) {
                labels.0.insert(position.1 as usize, (u64::from(*last) + 1, text));
            }
        }
        labels.finish(&mut row);
        if row.is_blank() { Ok(()) } else { visit(&row).map(drop) }
    }
}

/// By column, a label that is merged down over several rows, with its last line.
#[derive(Default)]
struct MergedLabels(HashMap<usize, (u64, String)>);

impl MergedLabels {
    fn fill(&self, row: &mut Row, width: usize) {
        while row.width() < width {
            let label = self.0.get(&row.width()).filter(|(last, _)| row.line <= *last);
            row.push(label.map_or("", |(_, text)| text), Kind::Text);
        }
    }

    fn finish(&mut self, row: &mut Row) {
        self.0.retain(|_, (last, _)| row.line <= *last);
        self.fill(row, self.0.keys().max().map_or(0, |place| place + 1));
    }
}

fn shown(value: &DataRef<'_>, format: &str) -> (String, Kind) {
    let text = match value {
        DataRef::Empty => String::new(),
        DataRef::Int(whole) => return (whole.to_string(), Kind::Number),
        // Postcodes and article numbers are often kept as numbers with a format like `00000`.
        DataRef::Float(real)
            if format.len() > 1 && format.bytes().all(|b| b == b'0') && real.fract() == 0.0 =>
        {
            format!("{real:0width$}", width = format.len())
        }
        DataRef::Float(real) if is_percentage(format) => return (real.to_string(), Kind::Fraction),
        DataRef::Float(real) => return (real.to_string(), Kind::Number),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.trim().into()
        }
        DataRef::SharedString(text) => text.trim().into(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(moment) => moment_as_text(moment, format),
        DataRef::Error(error) => error.to_string(),
    };
    (text, Kind::Text)
}

/// A sign in quotes or after a backslash is only a label, and after `_` or `*` only padding.
fn is_percentage(format: &str) -> bool {
    let scales =
        |part: &str| part.match_indices('%').any(|(at, _)| !part[..at].ends_with(['\\', '_', '*']));
    format.split('"').step_by(2).any(scales)
}

fn moment_as_text(moment: &ExcelDateTime, format: &str) -> String {
    let days = moment.as_f64();
    if moment.is_duration() || days < 1.0 {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match (hour, minute, second, milli) {
        (0, 0, 0, 0) if !format.contains(':') => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    }
}
