//! Writes a table with every cell in its own row and column. The converter's own way drops row
//! headings, and lets a merged cell shift those after it.

use std::iter::successors;

use htmd::{
    Element,
    element_handler::{Context, HandlerResult, Handlers},
    node::Node,
};

use crate::markdown::on_one_line;

const WIDEST_CELL: usize = 100;

pub fn convert(handlers: &dyn Handlers, table: &Element) -> HandlerResult {
    let mut groups = named(table.node, &["thead", "tbody", "tfoot"]);
    groups.sort_by_key(|group| group.tag_name() == Some("tfoot"));
    let cells = |group| named(group, &["tr"]).iter().map(|row| named(row, &["th", "td"])).collect();
    let grouped: Vec<Vec<Vec<Node>>> = groups.iter().map(cells).collect();
    let rows = grouped.concat();
    let block = |node: &Node| handlers.walk_children_content(node, table.context);
    let mut parts: Vec<_> = named(table.node, &["caption"]).iter().map(block).collect();
    let holds_table = |cell: &Node| cell.find(|inner| inner.tag_name() == Some("table")).is_some();
    let only_lays_out = rows.len() < 2
        || rows.iter().all(|row| row.len() < 2)
        || rows.iter().flatten().any(holds_table);
    if only_lays_out {
        parts.extend(rows.iter().flatten().map(block));
    } else {
        let has_heading = rows[0].iter().all(|cell| cell.tag_name() == Some("th"))
            || groups[0].tag_name() == Some("thead");
        let lines = grouped.iter().flat_map(|rows| grid(handlers, rows));
        parts.push(write(lines.collect(), has_heading));
    }
    let parts: Vec<_> = parts.iter().map(|it| it.trim()).filter(|it| !it.is_empty()).collect();
    format!("\n\n{}\n\n", parts.join("\n\n")).into()
}

fn named<'a>(parent: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    successors(parent.first_child(), Node::next_sibling)
        .filter(|it| it.tag_name().is_some_and(|tag| tags.contains(&tag)))
        .collect()
}

/// A cell is repeated in each row of its group that it spans, and a heading in each column too.
fn grid(handlers: &dyn Handlers, rows: &[Vec<Node>]) -> Vec<Vec<Option<String>>> {
    let mut grid = vec![Vec::<Option<String>>::new(); rows.len()];
    for (top, row) in rows.iter().enumerate() {
        let mut left = 0;
        for cell in row {
            while grid[top].get(left).is_some_and(Option::is_some) {
                left += 1;
            }
            let span = |name| cell.attr(name).and_then(|it| it.trim().parse::<usize>().ok());
            let width = span("colspan").unwrap_or(1).clamp(1, WIDEST_CELL);
            let height =
                span("rowspan").map_or(1, |rows| if rows == 0 { usize::MAX } else { rows });
            let text = on_one_line(&handlers.walk_children_content(cell, Context::INLINE));
            let text = text.replace("\\|", "|").replace('|', "\\|");
            for line in grid.iter_mut().skip(top).take(height) {
                line.resize(line.len().max(left + width), None);
                let rest = if cell.tag_name() == Some("th") { &text } else { "" };
                line[left..left + width].fill(Some(rest.into()));
                line[left] = Some(text.clone());
            }
        }
    }
    grid
}

fn write(mut grid: Vec<Vec<Option<String>>>, has_heading: bool) -> String {
    let width = grid.iter().map(Vec::len).max().unwrap_or(0);
    if !has_heading {
        grid.insert(0, Vec::new());
    }
    grid.insert(1, vec![Some("-".into()); width]);
    let line = |mut cells: Vec<Option<String>>| {
        cells.resize(width, None);
        let cells: Vec<_> = cells.into_iter().map(Option::unwrap_or_default).collect();
        format!("| {} |", cells.join(" | "))
    };
    grid.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
