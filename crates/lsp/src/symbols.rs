//! The document's keys, templates and aliases as a tree.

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

/// As JSON text.
pub fn symbols(cursor: &Cursor) -> String {
    let nodes = &cursor.outline.nodes;
    let mut holds_symbols = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        if let Some(parent) = node.parent {
            holds_symbols[parent] |=
                holds_symbols[index] || !matches!(node.role, Role::Index(_) | Role::Argument(..));
        }
    }
    let mut json = String::from("[");
    // For each node, how many symbols are open inside it; and how many are open in the text so far.
    let mut depths: Vec<usize> = Vec::with_capacity(nodes.len());
    let mut open = 0;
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
        json.extend(std::iter::repeat_n("]}", open - depth));
        let _ = write!(json, r#"{}{{"name":{name},"kind":{kind}"#, if open > depth { "," } else { "" });
        let (line, character) = cursor.lines.line_and_character(node.head.start as usize);
        for (member, end) in [("selectionRange", node.head.end), ("range", node.end)] {
            let (last_line, last) = cursor.lines.line_and_character(end as usize);
            let _ = write!(json, r#","{member}":{{"start":{{"line":{line},"character":{character}}},"#);
            let _ = write!(json, r#""end":{{"line":{last_line},"character":{last}}}}}"#);
        }
        json.push_str(r#","children":["#);
        open = depth + 1;
    }
    json + &"]}".repeat(open) + "]"
}
