//! The document's keys, templates and aliases as a tree.

use serde_json::Value as Json;

use crate::cursor::Cursor;
use crate::outline::Role;
use crate::text::object;

/// Deeper keys are left out: no outline shows them, and editors' JSON readers limit nesting.
const DEEPEST: usize = 24;

/// The protocol's `SymbolKind`.
const FIELD: u8 = 8;
const VARIABLE: u8 = 13;
const OBJECT: u8 = 19;
const TYPE_PARAMETER: u8 = 26;

pub fn symbols(cursor: &Cursor) -> Option<Json> {
    let nodes = &cursor.outline.nodes;
    let mut depths: Vec<usize> = Vec::with_capacity(nodes.len());
    for node in nodes {
        depths.push(node.parent.map_or(0, |parent| depths[parent] + 1));
    }
    // From the last node to the first, so that each finds its children done, in reverse.
    let mut children = vec![Vec::new(); nodes.len() + 1];
    for (index, node) in nodes.iter().enumerate().rev().filter(|(index, _)| depths[*index] < DEEPEST) {
        let mut inside = std::mem::take(&mut children[index]);
        let siblings = &mut children[node.parent.unwrap_or(nodes.len())];
        let (name, kind) = match &node.role {
            // A symbol's name may not be blank.
            Role::Key(key) if key.trim().is_empty() => (aontu_syntax::quote(key), FIELD),
            Role::Key(key) => (key.to_string(), if inside.is_empty() { FIELD } else { OBJECT }),
            Role::Index(index) if !inside.is_empty() => (index.to_string(), OBJECT),
            Role::Template => ("&".into(), TYPE_PARAMETER),
            Role::Declaration(name) => ((*name).into(), VARIABLE),
            Role::Index(_) | Role::Argument(..) => {
                siblings.append(&mut inside);
                continue;
            }
        };
        inside.reverse();
        siblings.push(object([
            ("name", name.into()),
            ("kind", kind.into()),
            ("range", cursor.lines.range(node.head.start as usize..node.end as usize)),
            ("selectionRange", cursor.lines.range(node.head.range())),
            ("children", inside.into()),
        ]));
    }
    Some(children.pop()?.into_iter().rev().collect())
}
