//! An axis with its range and its labelled ticks.

use std::ops::Range;

use plotters::coord::{
    ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter},
    types::RangedCoordf64,
};

const MOST_NUMBER_TICKS: usize = 10;
/// Room between the outermost values and the edge, as a share of their spread.
const PADDING: f64 = 0.05;

pub struct Axis {
    range: Range<f64>,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    pub fn of_numbers(values: impl Iterator<Item = f64>, from_zero: bool) -> Self {
        let values: Vec<_> = values.chain(from_zero.then_some(0.0)).collect();
        let range = span(&values, from_zero);
        let mut places = RangedCoordf64::from(range.clone()).key_points(MOST_NUMBER_TICKS);
        // There is no year 2020.5, and no half of an order.
        let is_narrow = range.end - range.start < MOST_NUMBER_TICKS as f64;
        if is_narrow && values.iter().all(|value| value.fract() == 0.0) {
            let wholes = (0..MOST_NUMBER_TICKS).map(|step| range.start.ceil() + step as f64);
            places = wholes.filter(|whole| *whole <= range.end).collect();
        }
        let step = if let [first, second, ..] = places[..] { second - first } else { 1.0 };
        let largest = range.start.abs().max(range.end.abs());
        let ticks = places.into_iter().map(|place| (place, number(place, step, largest)));
        Self { range, ticks: ticks.collect() }
    }

    /// One slot for each mark. Reversed, the first is at the top of a vertical axis.
    pub fn of_slots(marks: Vec<(f64, String)>, reversed: bool) -> Self {
        let (first, last) = (-0.5, marks.len() as f64 - 0.5);
        Self { range: if reversed { last..first } else { first..last }, ticks: marks }
    }

    pub fn of_marks(marks: Vec<(f64, String)>) -> Self {
        let places: Vec<_> = marks.iter().map(|(place, _)| *place).collect();
        Self { range: span(&places, false), ticks: marks }
    }

    /// Drops the ticks whose labels would be closer than `share` of the axis to the one before.
    pub fn thin(&mut self, share: f64) {
        let gap = share * (self.range.end - self.range.start).abs();
        self.ticks.dedup_by(|later, earlier| later.0 - earlier.0 < gap);
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.ticks.iter().map(|(_, label)| label.as_str())
    }
}

fn span(values: &[f64], from_zero: bool) -> Range<f64> {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    // Ticks cannot be found in a spread that is nothing, or lost in rounding.
    let padding = match high - low {
        spread if spread > (high.abs() * 1e-12).max(1e-100) => spread * PADDING,
        _ => (high.abs() * PADDING).max(1.0),
    };
    let start = if from_zero && low == 0.0 { low } else { low - padding };
    start..high + padding
}

/// With just the digits that tell one tick from the next.
fn number(value: f64, step: f64, largest: f64) -> String {
    let decimals = |step: f64| (-step.log10() - 1e-6).ceil().max(0.0) as usize;
    if value.abs() < step * 1e-6 {
        return "0".to_owned();
    }
    if !(1e-5..1e15).contains(&largest) {
        return format!("{value:.*e}", decimals(step / 10_f64.powf(largest.log10().floor())));
    }
    let mut text = format!("{value:.*}", decimals(step));
    // Four digits may be a year.
    if largest >= 10_000.0 {
        let digits = usize::from(value < 0.0) + 1..text.find('.').unwrap_or(text.len());
        digits.rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    }
    text
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let share = (value - self.range.start) / (self.range.end - self.range.start);
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let ticks = self.ticks.iter().filter(|_| !hint.weight().allow_light_points());
        ticks.map(|(place, _)| *place).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(place, _)| place == value);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
