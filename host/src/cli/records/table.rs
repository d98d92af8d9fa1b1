//! Aligned columns of untrusted text, printed a part at a time.

use console::{Alignment, measure_text_width, pad_str};

use crate::text;

/// A longer cell pushes its own row along, and not every row.
const MAX_WIDTH: usize = 64;

pub(in crate::cli) struct Table {
    columns: Vec<(Alignment, usize)>,
    /// Until it has been printed.
    header: Option<Vec<String>>,
}

impl Table {
    /// A title that starts with `>` is aligned to the right.
    pub fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| match title.strip_prefix('>') {
            Some(title) => ((Alignment::Right, 0), title.to_owned()),
            None => ((Alignment::Left, 0), (*title).to_owned()),
        };
        let (columns, header) = titles.iter().map(column).unzip();
        Self { columns, header: Some(header) }
    }

    /// The lines of these rows, with no final line break.
    pub fn render(&mut self, rows: impl Iterator<Item = Vec<String>>) -> String {
        let mut rows: Vec<_> = self.header.take().into_iter().chain(rows).collect();
        for row in &mut rows {
            for (cell, (_, width)) in row.iter_mut().zip(&mut self.columns) {
                *cell = text::one_line(cell).into_owned();
                *width = measure_text_width(cell).clamp(*width, MAX_WIDTH);
            }
        }
        let mut lines = String::new();
        for row in rows {
            for (cell, (alignment, width)) in row.iter().zip(&self.columns) {
                lines.push_str(&pad_str(cell, *width, *alignment, None));
                lines.push_str("  ");
            }
            lines.truncate(lines.trim_end_matches(' ').len());
            lines.push('\n');
        }
        lines.pop();
        lines
    }
}
