//! Users' text as a finding shows it: short, and harmless on a terminal.

use aontu_data::{Item, Kind, write_json_string};
pub use aontu_syntax::Visible;

/// The most bytes shown of a value or key from the data.
pub const DATA: usize = 200;
/// The most bytes shown of a part of the schema.
pub const SCHEMA: usize = 1000;
/// Up to this many keys, a map is shown in canon's order. A wider one is cut anyway.
const SORTED_KEYS: usize = 40;

pub fn cut(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push_str("...");
    }
    text
}

pub fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// The first line of some source text, or as much of it as is shown.
pub fn token(source: &str) -> &str {
    head(source, DATA).lines().next().unwrap_or_default()
}

/// A key or a string, in quotes.
pub fn quoted(text: &str) -> String {
    let mut out = String::new();
    write_json_string(&mut out, head(text, DATA));
    cut(out, DATA)
}

/// The start of a value's canon, in time that does not depend on its size.
pub fn item(item: Item<'_>) -> String {
    let mut out = String::new();
    write_item(item, &mut out);
    cut(out, DATA)
}

fn write_item(item: Item<'_>, out: &mut String) {
    let (close, members): (_, Vec<_>) = match item.kind() {
        Kind::Text => return write_json_string(out, head(item.as_str().unwrap_or_default(), DATA + 4)),
        Kind::Null | Kind::Bool | Kind::Number => return item.write_json(out),
        Kind::List => {
            out.push('[');
            (']', item.items().take(DATA / 2).map(|member| (None, member)).collect())
        }
        Kind::Map => {
            out.push('{');
            let mut entries: Vec<_> =
                item.entries().take(SORTED_KEYS + 1).map(|(key, value)| (Some(key), value)).collect();
            entries.sort_by_key(|(key, _)| *key);
            ('}', entries)
        }
    };
    for (position, (key, member)) in members.into_iter().enumerate() {
        out.push_str(if position == 0 { "" } else { "," });
        if out.len() > DATA {
            return;
        }
        if let Some(key) = key {
            write_json_string(out, head(key, DATA + 4));
            out.push(':');
        }
        write_item(member, out);
    }
    out.push(close);
}
