//! Data as language text that stands for nothing but that data.

use std::borrow::Cow;

use aontu_data::{Datum, Decimal, Item};
use aontu_syntax::{is_bare_key, is_bare_value, quote};

pub fn key(text: &str) -> Cow<'_, str> {
    if is_bare_key(text) { text.into() } else { quote(text).into() }
}

pub fn scalar(value: &Datum) -> String {
    match value {
        Datum::Bool(value) => value.to_string(),
        Datum::Number(value) => number(value),
        Datum::Text(text) if is_bare_value(text) => (*text).to_owned(),
        Datum::Text(text) => quote(text),
        Datum::Null | Datum::List | Datum::Map => "null".to_owned(),
    }
}

/// A plain literal where that keeps the value, and otherwise an exact one.
pub fn number(value: &Decimal) -> String {
    let plain = match value.is_whole() {
        true => value.to_i64().is_some_and(|whole| whole.unsigned_abs() <= 1 << 53),
        false => Decimal::from_f64(value.to_f64()).as_ref() == Some(value),
    };
    match (plain, value.is_negative()) {
        (true, _) => value.to_string(),
        (false, true) => format!("-0d{}", value.negated()),
        (false, false) => format!("0d{value}"),
    }
}

/// `None` if the language cannot hold one of its numbers, or it is nested too deeply.
pub fn data(item: Item) -> Option<String> {
    data_within(item, super::read::MAX_DEPTH)
}

fn data_within(item: Item, levels: usize) -> Option<String> {
    let data = |member| data_within(member, levels.checked_sub(1)?);
    Some(match item.datum() {
        Datum::List => format!("[{}]", item.items().map(data).collect::<Option<Vec<_>>>()?.join(", ")),
        Datum::Map => {
            let entries =
                item.entries().map(|(name, value)| Some(format!("{}: {}", key(name), data(value)?)));
            format!("{{{}}}", entries.collect::<Option<Vec<_>>>()?.join(", "))
        }
        Datum::Number(number) if !number.within_budget() => return None,
        other => scalar(&other),
    })
}
