//! Finds the table in the first rows of a file: past any titles, to its header and its columns.

use std::collections::{HashMap, HashSet};

use super::{
    format::Format,
    most_common,
    remarks::{Remarks, Tally},
    row::{Cell, Row},
};
use crate::{
    names::key,
    value::{
        is_missing,
        number::{DecimalMark, Number},
    },
};

/// How many rows are looked at to tell how wide the table is.
const ROWS_SEEN: usize = 100;

pub struct Layout {
    /// Each column's place in a row, and its name.
    pub columns: Vec<(usize, String)>,
    pub header: Option<Row>,
    /// The first line that may hold data.
    pub first_line: u64,
    /// How many cells the header has room for.
    pub width: usize,
    /// How many cells a row usually has, empty ones included.
    pub usual_width: usize,
    pub remarks: Remarks,
}

impl Layout {
    /// `head` has at least one row. In a sheet (`boundless`), a column needs no cell in the header.
    pub fn find(head: &[Row], format: &Format, boundless: bool) -> Self {
        let mut remarks = Remarks::default();
        let (start, has_header) = match format.settings.header_line {
            Some(line) => (0, line > 0),
            None => find_start(head),
        };
        let mut titles = Tally::default();
        head[..start].iter().for_each(|row| titles.add(row.line, row.first().text));
        let left_out = format!("above the header, and left out: {titles}");
        let may_be_data = |row: &&Row| {
            let (own, header) = (filled(row), &head[start]);
            let is_set_off = own * 2 < filled(header) || (header.after_gap && own < filled(header));
            own > 1 && !is_set_off && !row.first().text.ends_with(':')
        };
        if let Some(row) = head[..start].iter().find(may_be_data) {
            let cure = format.cure("header_line", &row.line.to_string());
            remarks.warnings.push(format!("{left_out}; if some of it is data, {cure}"));
        } else if titles.any() {
            remarks.notes.push(left_out);
        }
        if !has_header && format.settings.header_line.is_none() {
            let cure = format.cure("header_line", &head[start].line.to_string());
            remarks.warnings.push(format!("the first row looks like data; if it is not, {cure}"));
        }

        let mut header = has_header.then(|| &head[start]);
        let mut groups = head[..start].last().filter(|_| !head[start].after_gap);
        let mut data = &head[start + usize::from(has_header)..];
        let mut first_line = head[start].line + u64::from(has_header);
        if let (Some(names), [below, rest @ ..]) = (header, data)
            && is_second_header(below, names, rest)
        {
            if below.filled().any(|(place, _)| names.cell(place).is_empty()) {
                (groups, header) = (Some(names), Some(below));
            } else {
                let units =
                    below.filled().map(|(i, c)| format!("{}: {}", names.cell(i).text, c.text));
                let units = units.collect::<Vec<_>>().join(", ");
                remarks.warnings.push(format!("line {} is taken as units ({units})", below.line));
            }
            (data, first_line) = (rest, below.line + 1);
        }

        if let (Some(names), [below, ..], None) = (header, data, format.settings.header_line)
            && all_labels(below)
            && below.filled().any(|(place, _)| place > 0 && names.cell(place).is_empty())
        {
            let cure = format.cure("header_line", &below.line.to_string());
            let doubt = format!("line {} is taken as the header, though it has gaps", names.line);
            remarks.warnings.push(format!("{doubt}; if it is a title, {cure}"));
        }

        let rows = || header.into_iter().chain(data);
        let widest = rows().map(Row::width).max().unwrap_or(0);
        let width = header.filter(|_| !boundless).map_or(widest, Row::width);
        let in_use = (0..width).filter(|place| rows().any(|row| !row.cell(*place).is_empty()));
        Self {
            columns: name_columns(&in_use.collect::<Vec<_>>(), header, groups),
            header: header.cloned(),
            first_line,
            width,
            usual_width: most_common(data.iter().map(Row::width)).unwrap_or(0).max(width),
            remarks,
        }
    }
}

/// The index of the table's first row, and whether that is a header.
fn find_start(head: &[Row]) -> (usize, bool) {
    let head = &head[..head.len().min(ROWS_SEEN)];
    let full = head.iter().map(filled).max().unwrap_or(0);
    let is_header = |index: usize| {
        let has_values = |row: &Row| !all_labels(row);
        head.get(index).is_some_and(|row| filled(row) == full && all_labels(row))
            && head.get(index + 1).is_some_and(has_values)
    };
    let is_title = |index: usize| {
        let (row, count) = (&head[index], filled(&head[index]));
        let text = row.first().text;
        let is_field = text.ends_with(':') && !row.cell(1).text.ends_with(':');
        let is_remark = text.starts_with("```") || text.starts_with("# ") || is_field;
        let stands_apart = head.get(index + 1).is_some_and(|next| next.after_gap);
        // A data frame leaves only its index column unnamed.
        let is_frame = row.cell(0).is_empty() && count + 1 == full && !is_header(index + 1);
        (is_remark && count <= 2 && index + 1 < head.len())
            || (count * 2 <= full && !is_frame)
            || (count < full && (stands_apart || is_header(index + 1)))
    };
    // Details in two columns look like rows of the table, and only a gap parts them from it.
    let are_details = |rows: &[Row]| rows.iter().all(|row| filled(row) <= 2);
    let goes_on = |row: &Row| row.repeats(&head[0]) || (full == 2 && is_missing(row.cell(1).text));
    let after_details = (1..10).find(|i| {
        is_header(*i) && head[*i].after_gap && are_details(&head[..*i]) && !goes_on(&head[*i])
    });
    let mut start = after_details.or_else(|| (0..head.len()).find(|i| !is_title(*i))).unwrap_or(0);
    // A remark beside one row makes those above it look as narrow as titles.
    let is_record = |index: usize| {
        let row = &head[index];
        filled(row) > 1 && !all_labels(row) && is_data(row, head.get(index + 1))
    };
    while start > 0 && is_record(start - 1) && is_data(&head[start], head.get(start + 1)) {
        start -= 1;
    }
    match start.checked_sub(1) {
        _ if !is_data(&head[start], head.get(start + 1)) => (start, true),
        Some(above) if filled(&head[above]) >= full.min(2) => (above, true),
        _ => (start, false),
    }
}

/// Whether `row` has the same kinds of values as the row below, and so is no header.
fn is_data(row: &Row, below: Option<&Row>) -> bool {
    let below = below.unwrap_or(row);
    let whole = |cell: Cell<'_>| match cell.number(DecimalMark::Point) {
        Some(Number::Whole(whole)) => Some(whole),
        _ => None,
    };
    let is_year = |cell: Cell<'_>| whole(cell).is_some_and(|year| (1900..2100).contains(&year));
    let values: Vec<_> = row.filled().filter(|(_, cell)| !cell.is_label()).collect();
    // `Region, 2023, 2024` and `Region, 1, 2, 3` are headers.
    let are_years = values.iter().all(|(i, cell)| is_year(*cell) && !is_year(below.cell(*i)));
    let are_steps = values.len() > 2
        && values.windows(2).all(|pair| {
            whole(pair[0].1).is_some_and(|step| step.checked_add(1) == whole(pair[1].1))
        });
    let is_alike = |(place, cell): (usize, Cell<'_>)| {
        let other = below.cell(place);
        other.is_empty()
            || is_missing(other.text)
            || is_missing(cell.text)
            || (cell.is_label(), cell.is_date()) == (other.is_label(), other.is_date())
    };
    !are_years && !are_steps && row.filled().all(is_alike)
}

/// Whether `row` holds units or the lower half of a header: words above nothing but numbers.
fn is_second_header(row: &Row, header: &Row, data: &[Row]) -> bool {
    let data = &data[..data.len().min(10)];
    let heads_numbers = |place: usize| {
        let mut cells = data.iter().map(|row| row.cell(place)).filter(|cell| !cell.is_empty());
        cells.clone().next().is_some() && cells.all(|cell| !cell.is_label())
    };
    // A cell that is merged over both rows reads the same in both.
    let mut own = row.filled().filter(|(place, cell)| cell.text != header.cell(*place).text);
    all_labels(row)
        && row.filled().any(|(place, cell)| !is_missing(cell.text) && heads_numbers(place))
        && own.all(|(place, _)| heads_numbers(place))
}

/// Names are made distinct by the group above them, or failing that by a number.
fn name_columns(
    places: &[usize],
    header: Option<&Row>,
    groups: Option<&Row>,
) -> Vec<(usize, String)> {
    let text = |row: Option<&Row>, place: usize| {
        let words = row.map_or("", |row| row.cell(place).text).split(['\0', '\u{feff}']);
        words.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    let mut uses = HashMap::<String, usize>::new();
    places.iter().for_each(|place| *uses.entry(key(&text(header, *place))).or_default() += 1);
    let groups = groups.filter(|row| header.is_some() && filled(row) > 1);
    let (mut taken, mut group) = (HashSet::new(), String::new());
    let mut columns = Vec::new();
    for &place in places {
        let (own, above) = (text(header, place), text(groups, place));
        if !above.is_empty() {
            group.clone_from(&above);
        }
        let stem = match (own.is_empty(), above.is_empty()) {
            (true, true) => format!("column{}", columns.len() + 1),
            (true, false) => above,
            _ if uses[&key(&own)] > 1 && !group.is_empty() => format!("{group} {own}"),
            _ => own,
        };
        let (mut name, mut number) = (stem.clone(), 1);
        while !taken.insert(key(&name)) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        columns.push((place, name));
    }
    columns
}

fn filled(row: &Row) -> usize {
    row.filled().count()
}

fn all_labels(row: &Row) -> bool {
    row.filled().all(|(_, cell)| cell.is_label())
}
