//! Completion of keys, aliases and built-ins, and the signature of the call round the cursor.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use aontu_eval::{BUILTINS, Function, Shape, Value};
use aontu_syntax::{KEYWORDS, TokenKind as Kind, is_bare_step, quote};
use serde_json::{Value as Json, json};

use crate::cursor::{Cursor, value_at};
use crate::hover::description;
use crate::outline::{Hop, Role};
use crate::text::shorten;

/// The protocol's `CompletionItemKind`.
const FUNCTION: u8 = 3;
const FIELD: u8 = 5;
const VARIABLE: u8 = 6;
const KEYWORD: u8 = 14;

pub fn completion(cursor: &Cursor) -> Option<Json> {
    let (tokens, offset) = (&cursor.outline.tokens, cursor.offset as usize);
    let Some(at) = tokens.partition_point(|token| token.span.start < cursor.offset).checked_sub(1) else {
        return (!cursor.text()[..offset].contains('#')).then(built_ins);
    };
    let (token, spelled) = (tokens[at], tokens[at].span.range());
    if let Some(gap) = cursor.text().get(spelled.end..offset).filter(|gap| !gap.is_empty()) {
        let in_comment = gap.rsplit(['\n', '\r']).next().is_some_and(|line| line.contains('#'));
        return (!in_comment).then(built_ins);
    }
    match token.kind {
        // A dot takes the next word for its step, even from the next line.
        Kind::Dot | Kind::Step => Some(keys(cursor, &cursor.reference(at)?, at, spelled.start + 1..offset)),
        Kind::Alias | Kind::Percent => Some(aliases(cursor, spelled.start..offset)),
        Kind::Text | Kind::PlainText | Kind::Number | Kind::Key | Kind::OptionalKey => None,
        _ => Some(built_ins()),
    }
}

fn built_ins() -> Json {
    let functions = BUILTINS.iter().map(|builtin| {
        json!({ "label": builtin.name, "kind": FUNCTION, "detail": builtin.signature, "documentation": builtin.help })
    });
    functions.chain(KEYWORDS.iter().map(|word| json!({ "label": word, "kind": KEYWORD }))).collect()
}

fn aliases(cursor: &Cursor, typed: Range<usize>) -> Json {
    let outline = &cursor.outline;
    let declared = outline
        .nodes
        .iter()
        .map(|node| &outline.text[node.head.range()])
        .filter(|head| head.starts_with('%'));
    let taken =
        outline.taken().into_iter().map(|(here, ..)| outline.spelled(here)).filter(|name| *name != "%");
    let range = cursor.lines.range(typed);
    let item =
        |name| json!({ "label": name, "kind": VARIABLE, "textEdit": { "range": range, "newText": name } });
    declared.chain(taken).collect::<BTreeSet<_>>().into_iter().map(item).collect()
}

/// The keys under a route, by the model and by the text, which may be newer. Token `at` is the last dot.
fn keys(cursor: &Cursor, route: &[Hop], at: usize, typed: Range<usize>) -> Json {
    // A document that has never evaluated may do so without the unfinished path.
    let mended = cursor.model().is_none().then(|| {
        let before = cursor.outline.tokens[..=at].iter().rev();
        let path = before.take_while(|token| matches!(token.kind, Kind::Step | Kind::Dot | Kind::Dollar));
        let start = path.last()?.span.start as usize;
        let text = format!("{}top{}", &cursor.text()[..start], &cursor.text()[typed.end..]);
        cursor.workspace.load(cursor.document, &text).ok()
    });
    let mended = mended.flatten();
    let mut keys: BTreeMap<String, Option<&Value>> = BTreeMap::new();
    keys.extend(cursor.outline.keys_under(route).map(|(key, _)| (key.into(), None)));
    if let Some(value) = cursor.model().or(mended.as_ref()).and_then(|model| value_at(model, route)) {
        keys.extend(
            value.settled().children().into_iter().map(|(step, child)| (step.text().into(), Some(&**child))),
        );
    }
    let range = cursor.lines.range(typed);
    let items = keys.into_iter().map(|(key, value)| {
        let step = if is_bare_step(&key) { key } else { quote(&key) };
        let mut item =
            json!({ "label": step, "kind": FIELD, "textEdit": { "range": range, "newText": step } });
        if let Some(value) = value {
            item["detail"] = summary(value).into();
            item["documentation"] = description(value).unwrap_or_default().into();
        }
        item
    });
    items.collect()
}

fn summary(value: &Value) -> String {
    match &value.settled().shape {
        Shape::Map(_) => "{…}".into(),
        Shape::List(_) => "[…]".into(),
        _ => shorten(&value.canon(), 60),
    }
}

pub fn signature(cursor: &Cursor) -> Option<Json> {
    let outline = &cursor.outline;
    let (builtin, argument) =
        outline.ancestry(outline.node_at(cursor.offset)).find_map(|node| match outline.nodes[node].role {
            Role::Argument(name, argument) => Some((Function::named(name)?.builtin(), argument)),
            _ => None,
        })?;
    // Offsets serve as UTF-16 units, as signatures are ASCII.
    let mut parameters = Vec::new();
    let (mut start, mut in_braces) = (builtin.name.len() + 1, false);
    for (at, c) in builtin.signature.char_indices() {
        in_braces = c == '{' || (in_braces && c != '}');
        if matches!(c, ',' | ')') && !in_braces && at > start {
            parameters.push(json!({ "label": [start, at] }));
            start = at + 2;
        }
    }
    let repeats = builtin.signature.find("...").map(|dots| builtin.signature[..dots].matches(',').count());
    let active = argument.min(repeats.unwrap_or(usize::MAX));
    let signature =
        json!({ "label": builtin.signature, "documentation": builtin.help, "parameters": parameters });
    Some(json!({ "signatures": [signature], "activeSignature": 0, "activeParameter": active }))
}
