//! Rows that hang from each other, as text or as an SVG.

use unicode_width::UnicodeWidthStr;

use super::svg::{CELL, LINE, Svg};
use super::{Drawing, Profile};
use crate::visible;

const INDENT: usize = 3 * CELL;

/// Rows come parents first. Each row of depth 0 starts a tree.
pub struct Row {
    pub depth: usize,
    /// No later sibling follows it.
    pub is_last: bool,
    pub label: String,
    /// What follows the label, more quietly.
    pub note: String,
}

impl Drawing<'_> {
    pub(super) fn outline(&self, title: &str, rows: &[Row]) -> String {
        if self.profile == Profile::Svg {
            return self.outline_svg(title, rows);
        }
        let mut lines: Vec<String> = Vec::new();
        let mut stems: Vec<&str> = Vec::new();
        for row in rows {
            stems.truncate(row.depth.saturating_sub(1));
            let (branch, stem) = match row {
                Row { depth: 0, .. } => ("", None),
                Row { is_last: true, .. } => ("└── ", Some("    ")),
                Row { is_last: false, .. } => ("├── ", Some("│   ")),
            };
            lines.extend((row.depth == 0 && !lines.is_empty()).then(String::new));
            let note = if row.note.is_empty() {
                String::new()
            } else {
                format!(" {}", self.paint("36", &visible(&row.note)))
            };
            lines.push(self.paint("2", &(stems.concat() + branch)) + &visible(&row.label) + &note);
            stems.extend(stem);
        }
        lines.join("\n")
    }

    fn outline_svg(&self, title: &str, rows: &[Row]) -> String {
        let mut svg = Svg::default();
        // The line of the latest row at each depth.
        let mut above: Vec<usize> = Vec::new();
        let mut y = 0;
        for (index, row) in rows.iter().enumerate() {
            y += if row.depth == 0 && index > 0 { LINE } else { 0 };
            let x = row.depth * INDENT;
            above.truncate(row.depth);
            if let Some(parent) = above.last() {
                svg.elbow((x - INDENT + CELL / 2, parent + LINE), (x - CELL / 2, y + LINE / 2));
            }
            svg.text("label", x, y, &row.label);
            svg.text("note", x + (visible(&row.label).width() + 1) * CELL, y, &row.note);
            above.push(y);
            y += LINE;
        }
        svg.finish(title, self.styled)
    }
}
