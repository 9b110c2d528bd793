//! `view graph`: nodes and links as Mermaid or Graphviz source.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use aontu_eval::{Error, Scalar, Step};

use super::links::{Graph, Link, Node};
use super::{Drawing, Profile};
use crate::visible;

/// A node as it is drawn.
struct Vertex {
    id: String,
    label: String,
    group: Option<String>,
}

impl Drawing<'_> {
    pub(super) fn graph(&mut self) -> Result<String, Error> {
        let graph = self.links()?;
        self.fit(graph.nodes.len())?;
        let mut unresolved = BTreeSet::new();
        let mut field = |node: &Node, name: &Option<String>| {
            let path = node.path.join(Step::from(name.as_deref()?));
            let scalar = self.model.root().descendant(&path).and_then(|value| value.scalar());
            unresolved.extend(scalar.is_none().then(|| path.to_string()));
            scalar.map(|scalar| scalar.as_text().map_or_else(|| Scalar::canon(scalar), String::from))
        };
        let vertex = |node: &Node| Vertex {
            id: identifier(&node.label),
            label: field(node, &self.request.label).unwrap_or_else(|| node.label.clone()),
            group: field(node, &self.request.group_by),
        };
        let vertices: Vec<Vertex> = graph.nodes.iter().map(vertex).collect();
        self.lose("unresolved_field", unresolved.len(), unresolved.into_iter().collect());

        let mut links = self.without_inverses(&graph);
        self.lose("inverse_suppressed", graph.links.len() - links.len(), Vec::new());
        links.sort_by_key(|link| (&vertices[link.from].label, &vertices[link.to].label));
        let mut order: Vec<usize> = (0..vertices.len()).collect();
        order.sort_by_key(|&node| {
            (vertices[node].group.is_none(), &vertices[node].group, &vertices[node].label)
        });
        self.lose("crossings", crossings(&order, &links), Vec::new());
        Ok(self.source(&vertices, &order, &links))
    }

    /// Of two links that are each the other's declared inverse, the lesser stays.
    fn without_inverses<'g>(&self, graph: &'g Graph) -> Vec<&'g Link> {
        let mirrors =
            |link: &Link, other: &Link| self.inverses(&other.relation).any(|name| name == link.relation);
        let is_implied = |link: &&Link| {
            let start = graph.links.partition_point(|other| (other.from, other.to) < (link.to, link.from));
            let mut back = graph.links[start..]
                .iter()
                .take_while(|other| (other.from, other.to) == (link.to, link.from));
            back.any(|other| {
                mirrors(link, other)
                    && (!mirrors(other, link) || (&other.relation, other.from) < (&link.relation, link.from))
            })
        };
        graph.links.iter().filter(|link| !is_implied(link)).collect()
    }

    fn source(&self, vertices: &[Vertex], order: &[usize], links: &[&Link]) -> String {
        let is_dot = self.profile == Profile::Dot;
        let quote = |text: &str| if is_dot { dot_string(text) } else { mermaid_string(text) };
        let mut lines: Vec<String> = match self.profile {
            Profile::Dot => vec!["digraph G {".into(), "  rankdir=LR;".into(), "  node [shape=box];".into()],
            Profile::Er => vec!["erDiagram".into()],
            Profile::Mermaid | Profile::Text | Profile::Svg => vec!["flowchart LR".into()],
        };
        let groups = order
            .chunk_by(|&a, &b| vertices[a].group == vertices[b].group)
            .filter(|_| self.profile != Profile::Er);
        for (number, members) in groups.enumerate() {
            let group = members.first().and_then(|&node| vertices[node].group.as_deref()).map(quote);
            let indent = if group.is_some() { "    " } else { "  " };
            lines.extend(group.as_ref().map(|name| match is_dot {
                true => format!("  subgraph cluster_g{number} {{\n    label={name};"),
                false => format!("  subgraph g{number}[{name}]"),
            }));
            lines.extend(members.iter().map(|&node| &vertices[node]).map(|Vertex { id, label, .. }| {
                match is_dot {
                    true => format!("{indent}{id} [label={}];", quote(label)),
                    false => format!("{indent}{id}[{}]", quote(label)),
                }
            }));
            lines.extend(group.map(|_| if is_dot { "  }" } else { "  end" }.into()));
        }
        for link in links {
            let (from, to, relation) =
                (&vertices[link.from].id, &vertices[link.to].id, quote(&link.relation));
            lines.push(match self.profile {
                Profile::Dot => format!("  {from} -> {to} [label={relation}];"),
                Profile::Er => format!("  {from} }}o--o{{ {to} : {relation}"),
                Profile::Mermaid | Profile::Text | Profile::Svg => format!("  {from} -->|{relation}| {to}"),
            });
        }
        lines.extend(is_dot.then(|| "}".into()));
        lines.join("\n")
    }
}

/// The pairs of links that would cross if the nodes stood on a line in this order.
fn crossings(order: &[usize], links: &[&Link]) -> usize {
    let mut rank = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &node)| rank[node] = place);
    let mut spans: Vec<(usize, usize)> = links
        .iter()
        .map(|link| (rank[link.from].min(rank[link.to]), rank[link.from].max(rank[link.to])))
        .collect();
    spans.sort_unstable();
    // How many of the links that start further left end at each place.
    let mut ends: BTreeMap<usize, usize> = BTreeMap::new();
    let mut count = 0;
    for together in spans.chunk_by(|a, b| a.0 == b.0) {
        let inside = together
            .iter()
            .filter(|(start, end)| start < end)
            .flat_map(|(start, end)| ends.range(start + 1..*end));
        count += inside.map(|(_, links)| links).sum::<usize>();
        together.iter().for_each(|(_, end)| *ends.entry(*end).or_default() += 1);
    }
    count
}

/// Different labels get different identifiers, whatever they hold.
fn identifier(label: &str) -> String {
    if label.starts_with(|c: char| c.is_ascii_alphabetic())
        && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return format!("n_{label}");
    }
    label.chars().fold(String::from("nq_"), |mut id, c| {
        let _ = match c {
            _ if c.is_ascii_alphanumeric() => id.write_char(c),
            '\0'..='\u{ff}' => write!(id, "_{:02x}", u32::from(c)),
            _ => write!(id, "_u{:06x}", u32::from(c)),
        };
        id
    })
}

/// A backtick would start Markdown, and `%%` a comment or a directive.
fn mermaid_string(text: &str) -> String {
    let escape = |c: char| if "\"#&<>{|}`%".contains(c) { format!("#{};", u32::from(c)) } else { c.into() };
    format!("\"{}\"", visible(text).chars().map(escape).collect::<String>())
}

/// Graphviz reads HTML entities in a label, so `&` is escaped too.
fn dot_string(text: &str) -> String {
    format!("\"{}\"", visible(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}
