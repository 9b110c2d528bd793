//! Keys and scalars in their usual spellings. Each function gives the offset after what it has read.

use std::ops::{Range, RangeInclusive};

use aontu_data::{Plain, Spelling};
use aontu_eval::Limits;

use super::super::run::{is_text_within, surely_fits};
use super::super::{FieldNode, MapNode, Node};
use crate::shared::Keys;

/// What the table has for the string at `at`, the offset after that string, and the byte there.
#[inline(always)]
pub(super) fn look_up<'k, T>(table: &'k Keys<T>, text: Plain<'_>, at: usize) -> Option<(&'k T, usize, u8)> {
    let Some((word, end, next)) = text.between_quotes(at) else {
        let (found, end) = look_up_slowly(table, text, at)?;
        return Some((found, end, text.byte(end)));
    };
    Some((table.find_word(word)?, end, next))
}

#[inline(never)]
fn look_up_slowly<'k, T>(table: &'k Keys<T>, text: Plain<'_>, at: usize) -> Option<(&'k T, usize)> {
    let string = text.string(at)?;
    let found = match text.word(string.clone()) {
        Some(word) => table.find_word(word),
        None => table.find_text(text.0.get(string.clone())?),
    };
    Some((found?, after(string.end)))
}

/// The field whose key stands at `at`, and the offset after its colon.
#[inline(always)]
pub(super) fn field_at<'m>(map: &'m MapNode, text: Plain<'_>, at: usize) -> Option<(&'m FieldNode, usize)> {
    let (field, colon, b':') = look_up(&map.fields, text, at)? else { return None };
    Some((field, after(colon)))
}

/// What the table has for the first member of the map at `at`, if that has this start, and the offset after it.
/// Whoever reads the map must still refuse the key a second time.
#[inline(always)]
pub fn leading<'k, T>(start: &Spelling, table: &'k Keys<T>, text: &str, at: usize) -> Option<(&'k T, usize)> {
    let text = Plain(text);
    let mut value = text.past(start, at)?;
    if text.byte(value) == b' ' {
        std::hint::cold_path();
        value = after(value);
    }
    look_up(table, text, value).map(|(found, end, _)| (found, end))
}

#[inline(always)]
pub(super) fn string(
    text: Plain<'_>,
    length: &RangeInclusive<usize>,
    form: Option<&Limits>,
    at: usize,
) -> Option<usize> {
    let Range { start, end } = text.string(at)?;
    let is_plainly_within = form.is_none() && surely_fits(length, end.wrapping_sub(start));
    (is_plainly_within || is_text_within(length, form, text.0.get(start..end)?)).then_some(after(end))
}

/// The limits are bounds, so what lies between two whole numbers that pass them passes too.
#[inline(always)]
pub(super) fn number(
    text: Plain<'_>,
    whole: &RangeInclusive<i64>,
    kind: aontu_eval::Kind,
    at: usize,
) -> Option<usize> {
    let number = text.number(at)?;
    let is_of_kind = number.floor == number.ceiling || kind == aontu_eval::Kind::Number;
    (is_of_kind && number.floor >= *whole.start() && number.ceiling <= *whole.end()).then_some(number.end)
}

/// Where a value ends that is plainly one of the node's scalars.
#[inline(always)]
pub(super) fn scalar(node: &Node, text: Plain<'_>, at: usize) -> Option<usize> {
    match node {
        Node::Text { length, form } => string(text, length, form.as_deref(), at),
        Node::Number { whole, kind, .. } => number(text, whole, *kind, at),
        Node::Boolean => text.boolean(at),
        Node::Literals(literals) => look_up(&literals.texts, text, at).map(|(_, end, _)| end),
        _ => None,
    }
}

#[inline(always)]
pub(super) fn after(at: usize) -> usize {
    at.wrapping_add(1)
}
