//! Lays a plot out and draws it. Sizes are in pixels.

use std::collections::BTreeSet;

use plotters::{coord::Shift, prelude::*};
use ptc_tool::Result;

use crate::{
    Kind,
    axis::Axis,
    plot::{Plot, Series},
};

/// One for each series.
pub const COLOURS: [RGBColor; 12] = [
    RGBColor(0x44, 0x77, 0xaa),
    RGBColor(0xee, 0x77, 0x33),
    RGBColor(0x22, 0x88, 0x33),
    RGBColor(0xcc, 0x33, 0x11),
    RGBColor(0x66, 0xcc, 0xee),
    RGBColor(0xaa, 0x33, 0x77),
    RGBColor(0xcc, 0xbb, 0x44),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x44, 0xaa, 0x99),
    RGBColor(0xee, 0x99, 0xaa),
    RGBColor(0x99, 0x99, 0x99),
    RGBColor(0x66, 0x44, 0x22),
];
const GRID: RGBColor = RGBColor(0xe4, 0xe4, 0xe4);
const FONT: &str = "sans-serif";
const TEXT_SIZE: u32 = 16;
const WIDTH: u32 = 900;
const HEIGHT: u32 = 520;
const MARGIN: u32 = 16;
/// The width left for the data, after margins and the labels of the upright axis.
const DATA_WIDTH: u32 = 760;
const LINE_HEIGHT: u32 = 22;
const LONGEST_LABEL: usize = 36;
const LONGEST_TITLE: usize = 80;
/// On a longer line, dots would hide it.
const MOST_DOTS: usize = 60;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Canvas<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;

pub fn svg(plot: &Plot) -> Result<String> {
    let labels = fit_apart(plot.marks.iter().map(|(_, text)| text));
    let marks: Vec<_> = plot.marks.iter().map(|(x, _)| *x).zip(labels).collect();
    // Bars lie on their side when their names would not fit beneath them.
    let slot = widest(marks.iter().map(|(_, text)| text.as_str())) + MARGIN / 2;
    let sideways = plot.kind == Kind::Bar && slot * marks.len() as u32 > DATA_WIDTH;
    let row_height = LINE_HEIGHT.max(12 * plot.series.len() as u32);
    let height = if sideways { (marks.len() as u32 * row_height + 130).max(320) } else { HEIGHT };
    let names = fit_apart(plot.series.iter().map(|it| &it.name));
    let legend_width = match names.len() {
        1 => 0,
        _ => widest(names.iter().map(String::as_str)) + 2 * MARGIN,
    };

    let mut svg = String::new();
    let page =
        SVGBackend::with_string(&mut svg, (WIDTH + legend_width, height)).into_drawing_area();
    page.fill(&WHITE)?;
    let (main, side) = page.split_horizontally(WIDTH);
    draw_chart(&main, plot, marks, sideways)?;
    if legend_width > 0 {
        draw_legend(&side, &names)?;
    }
    page.present()?;
    drop((page, main, side));
    Ok(svg)
}

fn draw_chart(area: &Area, plot: &Plot, marks: Vec<(f64, String)>, sideways: bool) -> Result<()> {
    let x = match plot.kind {
        Kind::Bar => Axis::of_slots(marks, sideways),
        _ if marks.is_empty() => Axis::of_numbers(plot.values().map(|(x, _)| x), false),
        _ => Axis::of_marks(marks),
    };
    let y = Axis::of_numbers(plot.values().map(|(_, y)| y), plot.kind == Kind::Bar);
    let (x, y) = ((x, &plot.x_label), (y, &plot.y_label));
    let ((mut across, across_label), (up, up_label)) = if sideways { (y, x) } else { (x, y) };
    let (across_width, up_width) = (widest(across.labels()), widest(up.labels()) + 44);
    if sideways || plot.kind != Kind::Bar {
        across.thin(f64::from(across_width + MARGIN) / f64::from(WIDTH - up_width - 3 * MARGIN));
    }

    let mut builder = ChartBuilder::on(area);
    builder.margin(MARGIN).margin_right(MARGIN.max(across_width / 2));
    if !plot.title.is_empty() {
        builder.caption(fit(&plot.title, LONGEST_TITLE), (FONT, 24));
    }
    let mut chart =
        builder.x_label_area_size(48).y_label_area_size(up_width).build_cartesian_2d(across, up)?;
    let mut mesh = chart.configure_mesh();
    match (plot.kind, sideways) {
        (Kind::Scatter, _) => &mut mesh,
        (_, true) => mesh.disable_y_mesh(),
        (_, false) => mesh.disable_x_mesh(),
    }
    .bold_line_style(GRID)
    .label_style((FONT, TEXT_SIZE))
    .x_desc(fit(across_label, LONGEST_TITLE))
    .y_desc(fit(up_label, LONGEST_LABEL))
    .draw()?;

    for (index, (series, colour)) in plot.series.iter().zip(COLOURS).enumerate() {
        match plot.kind {
            Kind::Bar => {
                let width = 0.8 / plot.series.len() as f64;
                let orient = |x, y| if sideways { (y, x) } else { (x, y) };
                chart.draw_series(series.values().map(|(x, y)| {
                    let start = x - 0.4 + width * index as f64;
                    Rectangle::new([orient(start, 0.0), orient(start + width, y)], colour.filled())
                }))?;
            }
            Kind::Line => draw_line(&mut chart, series, colour)?,
            Kind::Scatter => {
                let dot = |at| Circle::new(at, 4, colour.mix(0.7).filled());
                chart.draw_series(series.values().map(dot))?;
            }
        }
    }
    Ok(())
}

/// A null breaks the line, rather than being drawn over.
fn draw_line(chart: &mut Canvas, series: &Series, colour: RGBColor) -> Result<()> {
    for run in series.points.split(|(_, y)| y.is_none()).filter(|run| !run.is_empty()) {
        let points = || run.iter().filter_map(|&(x, y)| Some((x, y?)));
        chart.draw_series(LineSeries::new(points(), colour.stroke_width(2)))?;
        if series.points.len() <= MOST_DOTS || run.len() == 1 {
            chart.draw_series(points().map(|at| Circle::new(at, 3, colour.filled())))?;
        }
    }
    Ok(())
}

/// Beside the chart, where it can hide no data.
fn draw_legend(area: &Area, names: &[String]) -> Result<()> {
    let tops = (48..).step_by(LINE_HEIGHT as usize);
    for ((name, colour), top) in names.iter().zip(COLOURS).zip(tops) {
        area.draw(&Rectangle::new([(0, top), (12, top + 12)], colour.filled()))?;
        area.draw(&Text::new(name.as_str(), (18, top + 1), (FONT, TEXT_SIZE)))?;
    }
    Ok(())
}

fn fit(text: &str, limit: usize) -> String {
    cut(text, limit, 0)
}

/// Long names may differ only at their ends, and are then cut in the middle.
fn fit_apart<'a>(names: impl Iterator<Item = &'a String> + Clone) -> Vec<String> {
    let [starts, both_ends] = [0, LONGEST_LABEL / 2].map(|end| {
        names.clone().map(|name| cut(name, LONGEST_LABEL - end, end)).collect::<Vec<_>>()
    });
    let distinct = |labels: &[String]| labels.iter().collect::<BTreeSet<_>>().len();
    if distinct(&both_ends) > distinct(&starts) { both_ends } else { starts }
}

/// One line with so many characters from each end, and none that XML forbids.
fn cut(text: &str, start: usize, end: usize) -> String {
    let is_forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut letters: Vec<_> = text.chars().map(|c| if is_forbidden(c) { ' ' } else { c }).collect();
    if letters.len() > start + end {
        letters.splice(start..letters.len() - end, ['…']);
    }
    letters.into_iter().collect()
}

/// An estimate, since the viewer chooses the font.
fn widest<'a>(labels: impl Iterator<Item = &'a str>) -> u32 {
    let width = |label: &str| label.chars().map(|c| if c < '\u{2e80}' { 8 } else { 13 }).sum();
    labels.map(width).max().unwrap_or(0)
}
