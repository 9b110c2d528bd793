//! `view matrix`: one relation as a grid, with a row for each source and a column for each target.

use std::collections::{BTreeSet, HashSet};

use aontu_eval::{Code, Error, Path};
use unicode_width::UnicodeWidthStr;

use super::links::{Graph, reachable};
use super::svg::{CELL, LINE, Svg};
use super::{Drawing, Order, Profile, refusal};
use crate::visible;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    Direct,
    /// A link that lacks its declared inverse.
    Unmirrored,
    Reached,
    Diagonal,
    Empty,
}

struct Grid {
    labels: Vec<String>,
    cells: Vec<Vec<Cell>>,
    footer: String,
}

impl Drawing<'_> {
    pub(super) fn matrix(&mut self) -> Result<String, Error> {
        let graph = self.links()?;
        let names: Vec<&str> =
            Vec::from_iter(graph.links.iter().map(|link| link.relation.as_str()).collect::<BTreeSet<_>>());
        if names.len() > 1 {
            let detail =
                format!("a matrix shows one relation; choose among {} with --relation", names.join(", "));
            return Err(refusal(Code::ViewRelationAmbiguous, detail));
        }
        self.fit(graph.nodes.len())?;
        let targets = graph.targets();
        let order = match self.request.order {
            Order::Canon => (0..graph.nodes.len()).collect(),
            Order::Partition => self.partition(&graph, &targets),
        };

        let written: HashSet<(&Path, &Path, &str)> =
            self.model.edges().iter().map(|edge| (&edge.from, &edge.to, edge.relation.as_str())).collect();
        let inverses: Vec<&str> = names.iter().flat_map(|name| self.inverses(name)).collect();
        let is_mirrored = |from: usize, to: usize| {
            inverses
                .iter()
                .all(|inverse| written.contains(&(&graph.nodes[to].path, &graph.nodes[from].path, inverse)))
        };
        let row = |&from: &usize| {
            let reached = if self.request.closure { reachable(&targets, &[from]) } else { HashSet::new() };
            let cell = |&to: &usize| match targets[from].contains(&to) {
                true if is_mirrored(from, to) => Cell::Direct,
                true => Cell::Unmirrored,
                false if from == to => Cell::Diagonal,
                false if reached.contains(&to) => Cell::Reached,
                false => Cell::Empty,
            };
            order.iter().map(cell).collect::<Vec<Cell>>()
        };
        let cells: Vec<Vec<Cell>> = order.iter().map(row).collect();
        let above = cells.iter().enumerate().flat_map(|(index, row)| &row[index + 1..]);
        let above = above.filter(|cell| matches!(cell, Cell::Direct | Cell::Unmirrored)).count();
        let labels = order.iter().map(|&node| visible(&graph.nodes[node].label)).collect();
        let grid = Grid { labels, cells, footer: format!("# above-diagonal direct cells: {above}") };
        Ok(if self.profile == Profile::Svg {
            self.grid_svg(&grid, names.first().unwrap_or(&""))
        } else {
            self.grid_text(&grid)
        })
    }

    /// Round by round, the nodes whose targets are all placed. When none is ready, the least one goes.
    fn partition(&mut self, graph: &Graph, targets: &[BTreeSet<usize>]) -> Vec<usize> {
        let mut waiting: BTreeSet<usize> = (0..targets.len()).collect();
        let (mut order, mut blocks, mut blocked) = (Vec::new(), 0, Vec::new());
        while let Some(&least) = waiting.first() {
            let is_ready = |node: &usize| {
                targets[*node].iter().all(|target| target == node || !waiting.contains(target))
            };
            let mut ready: Vec<usize> = waiting.iter().copied().filter(is_ready).collect();
            if ready.is_empty() {
                if blocks == 0 {
                    blocked = waiting.iter().map(|&node| graph.nodes[node].label.clone()).collect();
                }
                blocks += 1;
                ready.push(least);
            }
            ready.iter().for_each(|node| _ = waiting.remove(node));
            order.extend(ready);
        }
        self.lose("cycle_block", blocks, blocked);
        order
    }

    fn grid_text(&self, grid: &Grid) -> String {
        let widest = grid.labels.iter().map(|label| label.width()).max().unwrap_or(0);
        let digits = grid.labels.len().to_string().len();
        let numbers: Vec<String> =
            (1..=grid.labels.len()).map(|number| format!("{number:digits$}")).collect();
        let heading = |digit: usize| {
            let columns: String = numbers.iter().flat_map(|number| [" ", &number[digit..=digit]]).collect();
            " ".repeat(widest + 1 + digits) + &columns
        };
        let mut lines: Vec<String> = (0..digits).filter(|_| !numbers.is_empty()).map(heading).collect();
        for ((label, number), row) in grid.labels.iter().zip(&numbers).zip(&grid.cells) {
            let cell = |cell: &Cell| match cell {
                Cell::Direct => self.paint("1", "X"),
                Cell::Unmirrored => self.paint("31", "!"),
                Cell::Reached => self.paint("36", "+"),
                Cell::Diagonal => self.paint("2", "\\"),
                Cell::Empty => self.paint("2", "."),
            };
            let padding = " ".repeat(widest - label.width());
            lines.push(format!(
                "{label}{padding} {number} {}",
                row.iter().map(cell).collect::<Vec<_>>().join(" ")
            ));
        }
        lines.push(grid.footer.clone());
        lines.join("\n")
    }

    fn grid_svg(&self, grid: &Grid, relation: &str) -> String {
        let mut svg = Svg::default();
        let digits = grid.labels.len().to_string().len();
        let left = (grid.labels.iter().map(|label| label.width()).max().unwrap_or(0) + digits + 2) * CELL;
        for (index, (label, row)) in grid.labels.iter().zip(&grid.cells).enumerate() {
            let (y, number) = ((digits + index) * LINE, format!("{:digits$}", index + 1));
            svg.text("label", 0, y, label);
            svg.text("note", left - (digits + 1) * CELL, y, &number);
            for digit in 0..digits {
                svg.text(
                    "note",
                    left + index * LINE + (LINE - CELL) / 2,
                    digit * LINE,
                    number[digit..=digit].trim(),
                );
            }
            for (column, (cell, target)) in row.iter().zip(&grid.labels).enumerate() {
                let (look, tip) = match cell {
                    Cell::Direct => (("direct", "#222"), Some(format!("{label} {relation} {target}"))),
                    Cell::Unmirrored => (
                        ("unmirrored", "#c00"),
                        Some(format!("{label} {relation} {target}, with no link back")),
                    ),
                    Cell::Reached => (("reached", "#aaa"), Some(format!("{label} reaches {target}"))),
                    Cell::Diagonal => (("own", "#e8e8e8"), None),
                    Cell::Empty => (("paper", "#fff"), None),
                };
                svg.square(look, left + column * LINE, y, tip.as_deref());
            }
        }
        svg.text("note", 0, (digits + grid.labels.len()) * LINE + LINE / 2, &grid.footer);
        svg.finish(&format!("The relation {relation}, from each row to each column"), self.styled)
    }
}
