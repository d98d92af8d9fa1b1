//! A CSV file or a sheet as a table.
//!
//! The file is streamed twice: once to decide what its columns hold, and once for their values.
//! Nothing here knows about queries.

mod column;
mod delimited;
mod format;
mod layout;
mod profile;
mod remarks;
mod row;
mod sheet;
mod totals;

use std::{
    collections::{BTreeMap, HashSet},
    ops::ControlFlow,
    path::Path,
};

pub use column::{BOOLEAN, Column};
pub use format::{Format, ReadAs};
pub use sheet::names as sheet_names;

use self::{
    column::Hints,
    delimited::Delimited,
    layout::Layout,
    profile::Profile,
    remarks::{Remarks, Tally},
    row::{Row, Visitor},
    sheet::Sheet,
};
use crate::{Result, names::key};

/// How much of the start is kept, to find the header and the file's conventions in.
const HEAD_ROWS: usize = 1000;
const HEAD_BYTES: usize = 4 * 1024 * 1024;
/// SQLite's limit.
const MAX_COLUMNS: usize = 2000;

enum Grid {
    Delimited(Box<Delimited>),
    Sheet(Box<Sheet>),
}

impl Grid {
    fn scan(&self, visit: &mut Visitor<'_>) -> Result<()> {
        match self {
            Self::Delimited(file) => file.scan(visit),
            Self::Sheet(sheet) => sheet.scan(visit),
        }
    }

    fn separator(&self) -> Option<u8> {
        match self {
            Self::Delimited(file) => Some(file.separator),
            Self::Sheet(_) => None,
        }
    }
}

pub struct Table {
    grid: Grid,
    format: Format,
    head: Vec<Row>,
    head_is_all: bool,
    layout: Layout,
}

/// What one pass over the whole table found.
pub struct Survey {
    pub columns: Vec<Column>,
    pub rows: u64,
    pub remarks: Remarks,
    left_out: HashSet<u64>,
}

impl Table {
    /// Reads only the start of the file.
    pub fn open(path: &Path, sheet: Option<&str>, format: Format) -> Result<Self> {
        let grid = match sheet {
            Some(name) => Grid::Sheet(Sheet::open(path, name)?.into()),
            None => Grid::Delimited(Delimited::open(path, &format)?.into()),
        };
        let settings = &format.settings;
        let lines = settings.header_line.unwrap_or(0)..=settings.last_line.unwrap_or(u64::MAX);
        let (mut head, mut bytes, mut head_is_all) = (Vec::new(), 0, true);
        grid.scan(&mut |row| {
            if lines.contains(&row.line) {
                bytes += row.size();
                head.push(row.clone());
            }
            head_is_all = head.len() < HEAD_ROWS && bytes < HEAD_BYTES;
            Ok(proceed_if(head_is_all && row.line < *lines.end()))
        })?;
        if head.is_empty() {
            return Err("it is empty: it has no header and no rows".into());
        }
        let mut layout = Layout::find(&head, &format, sheet.is_some());
        match &grid {
            Grid::Delimited(file) => layout.remarks.warnings.extend(file.caveat()),
            Grid::Sheet(sheet) => layout.remarks.warnings.extend_from_slice(&sheet.caveats),
        }
        if layout.columns.len() > MAX_COLUMNS {
            return Err(format!("it has more than {MAX_COLUMNS} columns"));
        }
        let table = Self { grid, format, head, head_is_all, layout };
        let settings = &table.format.settings;
        let mut listed = settings.text_columns.iter().chain(&settings.number_columns).flatten();
        match listed.find(|listed| table.names().all(|name| key(name) != key(listed))) {
            Some(unknown) => {
                let names = crate::names::list(table.names(), unknown);
                Err(format!("`read_as` names `{unknown}`, but its columns are {names}"))
            }
            None => Ok(table),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.layout.columns.iter().map(|(_, name)| name.as_str())
    }

    /// Looks at every row, but only at the `wanted` columns.
    pub fn survey(&self, wanted: impl Fn(&str) -> bool) -> Result<Survey> {
        let columns: Vec<_> = self.layout.columns.iter().filter(|(_, name)| wanted(name)).collect();
        let mut remarks = self.layout.remarks.clone();
        let mut left_out = HashSet::new();
        let mut pass = self.profile(&columns, &left_out)?;
        if pass.may_have_totals {
            let mut search = totals::Search::default();
            self.each_row(&left_out, |row| {
                search.see(row);
                Ok(proceed_if(true))
            })?;
            left_out = search.finish(&self.format, &mut remarks)?;
        }
        if !left_out.is_empty() {
            pass = self.profile(&columns, &left_out)?;
        }
        self.check_shape(&pass, &mut remarks)?;
        let hints = self.hints(&left_out);
        let columns = columns.iter().zip(&pass.profiles).map(|((place, name), profile)| {
            Column::new(name, *place, profile, &hints, &self.format)
        });
        let mut columns: Vec<_> = columns.collect();
        columns.iter_mut().for_each(|column| remarks.extend(std::mem::take(&mut column.remarks)));
        Ok(Survey { columns, rows: pass.rows, remarks, left_out })
    }

    /// Shows `visit` the rows that `survey` counted.
    pub fn read(
        &self,
        survey: &Survey,
        visit: impl FnMut(&Row) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.each_row(&survey.left_out, visit).map(drop)
    }

    /// Returns the repeats of the header that it passed over, as files joined end to end have.
    fn each_row(
        &self,
        left_out: &HashSet<u64>,
        mut visit: impl FnMut(&Row) -> Result<ControlFlow<()>>,
    ) -> Result<Tally> {
        let last_line = self.format.settings.last_line.unwrap_or(u64::MAX);
        let header = self.layout.header.as_ref().filter(|_| self.layout.columns.len() > 1);
        let mut repeats = Tally::default();
        let mut visit_data = |row: &Row| {
            if row.line < self.layout.first_line || left_out.contains(&row.line) {
                Ok(proceed_if(true))
            } else if header.is_some_and(|header| row.repeats(header)) {
                repeats.add(row.line, row.first().text);
                Ok(proceed_if(true))
            } else if row.line > last_line {
                Ok(proceed_if(false))
            } else {
                visit(row)
            }
        };
        if self.head_is_all {
            for row in &self.head {
                if visit_data(row)?.is_break() {
                    break;
                }
            }
        } else {
            self.grid.scan(&mut visit_data)?;
        }
        Ok(repeats)
    }

    fn profile(&self, columns: &[&(usize, String)], left_out: &HashSet<u64>) -> Result<Pass> {
        let layout = &self.layout;
        let mut pass = Pass::default();
        pass.profiles.resize_with(columns.len(), Profile::default);
        let used: HashSet<_> = layout.columns.iter().map(|(place, _)| *place).collect();
        let unused: Vec<_> = (0..layout.width).filter(|place| !used.contains(place)).collect();
        let needed = layout.columns.last().map_or(0, |(place, _)| place + 1);
        let mut last = Row::default();
        pass.repeats = self.each_row(left_out, |row| {
            pass.rows += 1;
            for ((place, _), profile) in columns.iter().zip(&mut pass.profiles) {
                profile.see(row.cell(*place), row.line);
            }
            let is_filled = |place: &usize| !row.cell(*place).is_empty();
            if let Some(place) = (layout.width..row.width()).find(is_filled) {
                pass.beyond_header.add(row.line, row.cell(place).text);
            } else if let Some(place) = unused.iter().copied().find(is_filled) {
                pass.unnamed.add(row.line, row.cell(place).text);
            } else if row.width() < needed || row.width() > layout.usual_width {
                pass.uneven.add(row.line, row.first().text);
            }
            pass.may_have_totals = pass.may_have_totals || totals::may_be_total(row);
            last.copy_from(row);
            Ok(proceed_if(true))
        })?;
        pass.may_have_totals |= totals::may_be_trailer(&last, layout.columns.len());
        Ok(pass)
    }

    fn check_shape(&self, pass: &Pass, remarks: &mut Remarks) -> Result<()> {
        let is_delimited = self.grid.separator().is_some();
        let extra = &pass.beyond_header;
        if extra.any() && is_delimited && self.format.settings.ignore_extra_cells != Some(true) {
            return Err(format!(
                "a row has more cells than the header's {} ({extra}), so a separator may be \
                 unquoted and the cells shifted. To drop the extra cells, {}; or give \
                 `separator`, `header_line` or `last_line` there",
                self.layout.width,
                self.format.cure("ignore_extra_cells", "true")
            ));
        }
        let mut warn = |applies: bool, what: &str, tally: &Tally| {
            remarks.warnings.extend((applies && tally.any()).then(|| format!("{what}: {tally}")));
        };
        warn(true, "beyond the last column, and left out", extra);
        warn(true, "in a column with no name, and left out", &pass.unnamed);
        warn(true, "repeats of the header are left out", &pass.repeats);
        warn(is_delimited, "rows with more or fewer cells than the rest", &pass.uneven);
        Ok(())
    }

    /// Taken from the head of every column, so that it does not depend on which are wanted.
    fn hints(&self, left_out: &HashSet<u64>) -> Hints {
        let is_data =
            |row: &&Row| row.line >= self.layout.first_line && !left_out.contains(&row.line);
        let profile = |(place, _): &(usize, String)| {
            let mut profile = Profile::default();
            self.head
                .iter()
                .filter(is_data)
                .for_each(|row| profile.see(row.cell(*place), row.line));
            profile
        };
        let profiles: Vec<_> = self.layout.columns.iter().map(profile).collect();
        Hints {
            mark: unanimous(profiles.iter().filter_map(Profile::proven_mark)),
            order: unanimous(profiles.iter().filter_map(Profile::proven_order)),
            separator: self.grid.separator(),
        }
    }
}

#[derive(Default)]
struct Pass {
    rows: u64,
    profiles: Vec<Profile>,
    may_have_totals: bool,
    beyond_header: Tally,
    unnamed: Tally,
    uneven: Tally,
    repeats: Tally,
}

pub fn proceed_if(condition: bool) -> ControlFlow<()> {
    if condition { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

fn unanimous<T: PartialEq>(mut votes: impl Iterator<Item = T>) -> Option<T> {
    let first = votes.next()?;
    votes.all(|vote| vote == first).then_some(first)
}

fn most_common(widths: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    widths.for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(width, _)| width)
}
