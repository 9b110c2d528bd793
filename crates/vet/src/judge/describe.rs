//! Values in plain words.

use aontu_data::Item;
use aontu_eval::{Bound, Check, Field, Kind, Limits, Scalar, Shape, Style, Value};

use crate::report::excerpt;

/// The most keys or alternatives that a sentence lists.
const LISTED: usize = 30;
/// The levels of a container that a finding shows.
const SHOWN_LEVELS: usize = 3;

/// A value's canon without its annotations, to a depth that keeps it short.
pub fn canon(value: &Value) -> String {
    value.print(Style { depth: Some(SHOWN_LEVELS), without_notes: true, ..Style::default() })
}

pub fn check(check: &Check) -> String {
    check.print(Style { without_notes: true, ..Style::default() })
}

/// Joins the first phrases with commas and a last word such as "or".
pub fn list(phrases: impl Iterator<Item = String>, last_word: &str) -> String {
    let mut phrases: Vec<_> = phrases.take(LISTED + 1).collect();
    if let Some(beyond) = phrases.get_mut(LISTED) {
        *beyond = "others".into();
    }
    match phrases.pop() {
        Some(last) if !phrases.is_empty() => format!("{} {last_word} {last}", phrases.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// The quoted names of some fields, in the author's order.
pub fn keys<'f>(fields: impl Iterator<Item = &'f Field>) -> String {
    let mut fields: Vec<_> = fields.filter(|field| !field.value.is_unasked()).collect();
    fields.sort_by_key(|field| field.site);
    list(fields.iter().map(|field| excerpt::quoted(&field.key)), "and")
}

/// As data would spell it.
pub fn scalar(scalar: &Scalar) -> String {
    let mut json = String::new();
    scalar.write_json(&mut json);
    excerpt::cut(json, excerpt::DATA)
}

pub fn item_kind(item: Item<'_>) -> &'static str {
    match item.kind() {
        aontu_data::Kind::Null => "null",
        aontu_data::Kind::Bool => "a boolean",
        aontu_data::Kind::Number => "a number",
        aontu_data::Kind::Text => "a string",
        aontu_data::Kind::List => "a list",
        aontu_data::Kind::Map => "an object",
    }
}

/// What a value admits, such as "an integer of at least 1 and at most 50".
pub fn value(value: &Value) -> String {
    let kind = match &value.shape {
        Shape::Scalar(literal) => return scalar(literal),
        Shape::Choice(choice) => {
            let mut phrases: Vec<_> =
                choice.alternatives.iter().take(LISTED + 1).map(|arm| self::value(&arm.value)).collect();
            phrases.dedup();
            return list(phrases.into_iter(), "or");
        }
        Shape::Waiting(waiting) => {
            let mut residuals = waiting.residuals.iter();
            return match residuals.find(|one| one.call().is_some_and(|(function, _)| function.is_view())) {
                Some(view) => format!("a string that meets {}", excerpt::cut(view.canon(), excerpt::DATA)),
                None => self::value(&waiting.known),
            };
        }
        Shape::Recursion(recursion) => return format!("a value that fits {}", recursion.name),
        Shape::Map(map) => match keys(map.fields.iter().filter(|field| !field.optional)) {
            required if required.is_empty() => Kind::Map,
            required => return format!("an object with {required}"),
        },
        Shape::List(list) if !list.items.is_empty() => {
            return format!("a list like {}", excerpt::cut(canon(value), excerpt::DATA));
        }
        Shape::List(_) => Kind::List,
        Shape::Kind(Kind::Top) => {
            value.limits.as_ref().and_then(|limits| limits.domain()).unwrap_or(Kind::Top)
        }
        Shape::Kind(kind) => *kind,
        Shape::Conflict(_) | Shape::Absent => Kind::Top,
    };
    let mut words = String::from(match kind {
        Kind::Top if value.limits.is_none() && value.checks.is_empty() => "anything",
        Kind::Top => "something",
        Kind::Null => "null",
        Kind::Boolean => "true or false",
        Kind::String => "a string",
        Kind::Address => "an address made by path()",
        Kind::Integer | Kind::BigInteger => "an integer",
        Kind::Number | Kind::Float | Kind::BigDecimal => "a number",
        Kind::Map => "an object",
        Kind::List => "a list",
    });
    let none = Limits::default();
    let limits = value.limits.as_deref().unwrap_or(&none);
    let clauses = (Some(range(limits))
        .filter(|range| !range.is_empty())
        .map(|range| format!("that is {range}"))
        .into_iter())
    .chain(limits.length.iter().map(|(length, _)| format!("whose length is {}", count(length))))
    .chain(limits.patterns.iter().map(|(pattern, _)| format!("that matches `{}`", pattern.source())))
    .chain(limits.formats.iter().map(|(format, _)| format!("in the format {}", format.name())))
    .chain(
        value
            .checks
            .iter()
            .map(|check| format!("that meets {}", excerpt::cut(self::check(check), excerpt::DATA))),
    );
    let clauses = list(clauses, "and");
    words.extend([if clauses.is_empty() { "" } else { " " }, &clauses]);
    words
}

pub fn lower(bound: &Bound) -> String {
    format!("{} {}", if bound.strict { "above" } else { "at least" }, scalar(&bound.value))
}

pub fn upper(bound: &Bound) -> String {
    format!("{} {}", if bound.strict { "below" } else { "at most" }, scalar(&bound.value))
}

fn range(limits: &Limits) -> String {
    list(limits.lower.iter().map(lower).chain(limits.upper.iter().map(upper)), "and")
}

/// Limits on a count, such as "exactly 2".
pub fn count(limits: &Limits) -> String {
    let (least, most) = limits.whole_range();
    let bounds = match (least.filter(|least| !least.is_zero() && !least.is_negative()), most) {
        (Some(least), Some(most)) if least == most => Some(format!("exactly {most}")),
        (Some(least), Some(most)) => Some(format!("from {least} to {most}")),
        (Some(least), None) => Some(format!("at least {least}")),
        (None, Some(most)) => Some(format!("at most {most}")),
        (None, None) => None,
    };
    let excluded = limits.excluded.iter().map(|(count, _)| format!("not {}", scalar(count)));
    let multiples = limits.multiples.iter().map(|(factor, _)| format!("a multiple of {}", factor.value()));
    list(bounds.into_iter().chain(excluded).chain(multiples), "and")
}
