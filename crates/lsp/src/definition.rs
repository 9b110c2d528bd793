//! Go to definition, for references, aliases and includes.

use std::ops::Range;

use aontu_eval::Shape;
use serde_json::{Value as Json, json};

use crate::cursor::{Cursor, Target, value_at};
use crate::outline::{Hop, Outline};
use crate::text::Lines;

/// One declaration of an alias.
pub struct Declaration {
    pub location: Json,
    pub text: String,
}

pub fn definition(cursor: &Cursor) -> Option<Json> {
    let locations = match cursor.target()?.1 {
        Target::Key(route) => key(cursor, &route)?,
        Target::Alias(name) => alias(cursor, name).into_iter().map(|found| found.location).collect(),
        Target::Include(path) => {
            let file = cursor.workspace.included(cursor.document, &path)?;
            vec![
                json!({ "uri": cursor.workspace.uri_of(&file.identity), "range": Lines::new("").range(0..0) }),
            ]
        }
        Target::Function(_) => return None,
    };
    Some(locations.into())
}

fn here(cursor: &Cursor, range: Range<usize>) -> Json {
    json!({ "uri": cursor.document.uri, "range": cursor.lines.range(range) })
}

/// Wherever this document writes the key. The model adds a key that came from another file, or from a copy.
fn key(cursor: &Cursor, route: &[Hop]) -> Option<Vec<Json>> {
    let (last @ Hop::Key(name), parent) = route.split_last()? else { return None };
    let written = cursor.outline.keys_under(parent).filter(|(key, _)| key == name);
    let mut locations: Vec<Json> = written.map(|(_, node)| here(cursor, node.head.range())).collect();
    let first = cursor.model().and_then(|model| {
        let site = match &value_at(model, parent)?.settled().shape {
            Shape::Map(map) => map.field(name)?.site,
            _ => value_at(model, &[parent, std::slice::from_ref(last)].concat())?.site,
        };
        model.sources().locate(site)
    });
    if let Some(at) = first.filter(|at| locations.is_empty() || at.file.identity != cursor.document.identity)
    {
        locations
            .insert(0, cursor.workspace.location(at.file, Lines::new(&at.file.text).range(at.range.clone())));
    }
    Some(locations)
}

/// The declarations in this document, and in the files that it takes the name from.
pub fn alias(cursor: &Cursor, name: &str) -> Vec<Declaration> {
    let mut found = declared(&cursor.outline, &cursor.lines, name, &cursor.document.uri);
    for (here, there, path) in cursor.outline.taken() {
        let there = match cursor.outline.spelled(here) {
            "%" => name,
            here if here == name || there == name => there,
            _ => continue,
        };
        if let Some(file) = cursor.workspace.included(cursor.document, &path)
            && let Ok(text) = str::from_utf8(&file.bytes).map(|text| text.trim_start_matches('\u{feff}'))
        {
            found.extend(declared(
                &Outline::new(text),
                &Lines::new(text),
                there,
                &cursor.workspace.uri_of(&file.identity),
            ));
        }
    }
    found
}

fn declared(outline: &Outline, lines: &Lines, name: &str, uri: &str) -> Vec<Declaration> {
    let declarations = outline.declarations(name).map(|node| Declaration {
        location: json!({ "uri": uri, "range": lines.range(node.head.range()) }),
        text: outline.text[node.head.start as usize..node.end as usize].into(),
    });
    declarations.collect()
}
