//! Decides what is drawn: the series, and where each row stands along x.

use std::collections::HashMap;

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
};
use ptc_tool::Result;
use serde_json::Value;

use crate::{
    Kind, Names, Request,
    draw::COLOURS,
    invalid,
    table::{Column, Table},
};

/// More would not fit on a page.
const MOST_BARS: usize = 500;

pub struct Plot {
    pub kind: Kind,
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// The text at each place along x, in order. Empty if x is a number.
    pub marks: Vec<(f64, String)>,
    pub series: Vec<Series>,
}

pub struct Series {
    pub name: String,
    /// In order of x.
    pub points: Vec<(f64, Option<f64>)>,
}

impl Plot {
    pub fn new(request: &Request, table: &Table) -> Result<Self> {
        let unused = |taken: Option<&String>| -> Vec<&String> {
            let is_free = |name: &_| ![taken, request.series.as_ref()].contains(&Some(*name));
            table.names.iter().filter(is_free).collect()
        };
        let x = request.x.as_ref().or(unused(None).first().copied());
        let y = match &request.y {
            Some(Names::One(name)) => vec![name],
            Some(Names::Many(names)) => names.iter().collect(),
            None => unused(x),
        };
        let (Some(x), 1..) = (x, y.len()) else {
            return Err(invalid("a chart needs one column for `x` and at least one for `y`"));
        };
        let x = table.column(x)?;
        let (places, marks) = place(request.kind, &x)?;
        let groups = request.series.as_ref().map(|name| table.column(name)).transpose()?;
        let series = split(table, &y, groups.as_ref(), &places)?;

        let only_y = if let [name] = y.as_slice() { name.as_str() } else { "" };
        let plot = Self {
            kind: request.kind,
            title: request.title.clone().unwrap_or_default(),
            x_label: request.x_label.clone().unwrap_or(x.name),
            y_label: request.y_label.clone().unwrap_or_else(|| only_y.to_owned()),
            marks,
            series,
        };
        plot.check().map(|()| plot)
    }

    pub fn values(&self) -> impl Iterator<Item = (f64, f64)> {
        self.series.iter().flat_map(Series::values)
    }

    fn check(&self) -> Result<()> {
        if self.values().next().is_none() {
            return Err(invalid("every value is null, so there is nothing to draw"));
        }
        if self.kind == Kind::Bar && self.marks.len() * self.series.len() > MOST_BARS {
            return Err(invalid(format!("that is over {MOST_BARS} bars; draw a line, or fewer")));
        }
        // One bar would hide the other, and a line would zigzag between them.
        let mut pairs = self.series.iter().flat_map(|series| series.points.windows(2));
        match pairs.find(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].0) {
            Some(x) if self.kind != Kind::Scatter => {
                let mark = self.marks.iter().find(|(place, _)| *place == x);
                let x = mark.map_or_else(|| x.to_string(), |(_, text)| text.clone());
                Err(invalid(format!(
                    "several rows have `{x}` as x; sum them first, or name a `series` column"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Series {
    pub fn values(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points.iter().filter_map(|&(x, y)| Some((x, y?)))
    }
}

type Places = (Vec<Option<f64>>, Vec<(f64, String)>);

/// Numbers and dates stand at their true distances, except under bars.
fn place(kind: Kind, x: &Column) -> Result<Places> {
    // Text that looks like a number, such as a postcode or a month's `01`, may be a mere label.
    let is_numeric = x.cells.iter().all(|cell| matches!(cell, Value::Number(_) | Value::Null));
    match (kind, x.numbers()) {
        (Kind::Line, numbers) if is_numeric => return Ok((numbers?, Vec::new())),
        (Kind::Scatter, Ok(numbers)) => return Ok((numbers, Vec::new())),
        _ => {}
    }
    let labels = x.labels();
    let time = |(cell, label): (&&Value, &String)| match cell {
        Value::Null => Some(None),
        _ => seconds(label).map(Some),
    };
    let times: Option<Vec<_>> = x.cells.iter().zip(&labels).map(time).collect();
    let places = times
        .filter(|_| kind != Kind::Bar)
        .unwrap_or_else(|| ranks(&labels).into_iter().map(|rank| Some(rank as f64)).collect());
    let marks = places.iter().zip(labels).filter_map(|(place, label)| Some(((*place)?, label)));
    let mut marks: Vec<_> = marks.collect();
    marks.sort_by(|a, b| a.0.total_cmp(&b.0));
    marks.dedup_by_key(|(place, _)| *place);
    Ok((places, marks))
}

/// Reads an ISO month, date or time.
fn seconds(text: &str) -> Option<f64> {
    let month = || format!("{text}-01").parse::<Date>().map(DateTime::from);
    let civil = || text.parse().or_else(|_| month()).ok();
    let epoch = DateTime::from(Date::constant(1970, 1, 1));
    let since = text.parse::<Timestamp>().map(Timestamp::as_duration).ok();
    since.or_else(|| Some(civil()?.duration_since(epoch))).map(|since| since.as_secs_f64())
}

/// Numbers the distinct labels in the order of their first appearance.
fn ranks(labels: &[String]) -> Vec<usize> {
    let mut seen = HashMap::new();
    let rank = |label| {
        let next = seen.len();
        *seen.entry(label).or_insert(next)
    };
    labels.iter().map(rank).collect()
}

fn split(
    table: &Table,
    y: &[&String],
    groups: Option<&Column>,
    places: &[Option<f64>],
) -> Result<Vec<Series>> {
    let labels = groups.map_or_else(|| vec![String::new(); places.len()], Column::labels);
    let ranks = ranks(&labels);
    let count = y.len() * ranks.iter().max().map_or(0, |last| last + 1);
    if count > COLOURS.len() {
        let most = COLOURS.len();
        return Err(invalid(format!(
            "that is {count} series, and at most {most} can be told apart"
        )));
    }
    let mut all = Vec::new();
    for &column in y {
        let first = all.len();
        for (row, value) in table.column(column)?.numbers()?.into_iter().enumerate() {
            if first + ranks[row] == all.len() {
                let name = match (groups, y.len()) {
                    (None, _) => column.clone(),
                    (_, 1) => labels[row].clone(),
                    _ => format!("{}: {column}", labels[row]),
                };
                all.push(Series { name, points: Vec::new() });
            }
            all[first + ranks[row]].points.extend(places[row].map(|x| (x, value)));
        }
    }
    all.iter_mut().for_each(|series| series.points.sort_by(|a, b| a.0.total_cmp(&b.0)));
    Ok(all)
}
