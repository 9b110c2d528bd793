//! The document's keys, templates and aliases as a tree, or as a list for a client that takes none.

use std::fmt::Write;

use aontu_syntax::quote;

use crate::cursor::Cursor;
use crate::outline::Role;

/// Deeper keys are left out: no outline shows them, and editors' JSON readers limit nesting.
const DEEPEST: usize = 24;

/// The protocol's `SymbolKind`.
const FIELD: u8 = 8;
const VARIABLE: u8 = 13;
const OBJECT: u8 = 19;
const TYPE_PARAMETER: u8 = 26;

#[derive(Clone, Copy)]
pub enum Layout<'l> {
    Tree,
    /// With the document's URI as JSON.
    List(&'l str),
}

/// As JSON text.
pub fn symbols(cursor: &Cursor, layout: Layout<'_>) -> String {
    let nodes = &cursor.outline.nodes;
    let mut holds_symbols = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            holds_symbols[parent] |=
                holds_symbols[index] || !matches!(node.role, Role::Index(_) | Role::Argument(..));
        }
    }
    let mut json = String::from("[");
    // For each node, how many symbols are open inside it; and the names of those that are open so far.
    let mut depths: Vec<usize> = Vec::with_capacity(nodes.len());
    let mut open: Vec<String> = Vec::new();
    let close = if matches!(layout, Layout::Tree) { "]}" } else { "" };
    for (node, holds_symbols) in nodes.iter().zip(holds_symbols) {
        let depth = node.parent.map_or(0, |parent| depths[parent]);
        let symbol = match &node.role {
            _ if depth == DEEPEST => None,
            // A symbol's name may not be blank.
            Role::Key(key) if key.trim().is_empty() => Some((quote(&quote(key)), FIELD)),
            Role::Key(key) => Some((quote(key), if holds_symbols { OBJECT } else { FIELD })),
            Role::Index(index) if holds_symbols => Some((quote(&index.to_string()), OBJECT)),
            Role::Template => Some((quote("&"), TYPE_PARAMETER)),
            Role::Declaration(name) => Some((quote(name), VARIABLE)),
            Role::Index(_) | Role::Argument(..) => None,
        };
        depths.push(depth + usize::from(symbol.is_some()));
        let Some((name, kind)) = symbol else { continue };
        json.extend(std::iter::repeat_n(close, open.len() - depth));
        open.truncate(depth);
        json.extend([if json.ends_with('[') { "" } else { "," }, r#"{"name":"#, &name]);
        let _ = write!(json, r#","kind":{kind},"#);
        let write_range = |json: &mut String, member, end: u32| {
            let [start, end] = [node.head.start, end].map(|at| cursor.lines.line_and_character(at as usize));
            let _ = write!(json, r#""{member}":{{"start":{{"line":{},"character":{}}},"#, start.0, start.1);
            let _ = write!(json, r#""end":{{"line":{},"character":{}}}}},"#, end.0, end.1);
        };
        match layout {
            Layout::Tree => {
                write_range(&mut json, "selectionRange", node.head.end);
                write_range(&mut json, "range", node.end);
                json.push_str(r#""children":["#);
            }
            Layout::List(uri) => {
                json.extend(open.last().into_iter().flat_map(|outer| [r#""containerName":"#, outer, ","]));
                json.push_str(r#""location":{"#);
                write_range(&mut json, "range", node.end);
                json.extend([r#""uri":"#, uri, "}}"]);
            }
        }
        open.push(name);
    }
    json + &close.repeat(open.len()) + "]"
}
