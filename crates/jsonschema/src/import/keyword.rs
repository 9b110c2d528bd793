//! The values of keywords, and the keywords that hold no subschema.

use std::borrow::Cow;

use aontu_data::{Decimal, Entries, Item, Items, Kind};

use super::document::{Dialect, Place};
use super::graph::{Kinds, Plain};
use super::range::{Bound, Range};
use super::{ImportError, Outcome};

/// An annotation of the wrong type is dropped, as it never bears on a verdict.
pub fn is_annotation(keyword: &str, value: Item) -> bool {
    match keyword {
        "description" | "title" | "format" => value.as_str().is_some_and(|text| !text.is_empty()),
        "examples" => value.kind() == Kind::List,
        "deprecated" => value.as_bool() == Some(true),
        _ => keyword == "default",
    }
}

pub fn assertion(plain: &mut Plain, place: &Place, keyword: &str, value: Item) -> Outcome<()> {
    // Draft-04 and OpenAPI 3.0 make a bound strict with a flag beside it.
    let flagged = |flag| place.get(flag).and_then(|flag| flag.as_bool()) == Some(true);
    let bound = |strict| Ok(Some(Bound { value: number(value)?, strict }));
    match keyword {
        "type" => plain.kinds = kinds(value)?,
        "exclusiveMinimum" | "exclusiveMaximum" if value.kind() == Kind::Bool => {}
        "minimum" => plain.bounds.tighten(&Range { lower: bound(flagged("exclusiveMinimum"))?, upper: None }),
        "maximum" => plain.bounds.tighten(&Range { lower: None, upper: bound(flagged("exclusiveMaximum"))? }),
        "exclusiveMinimum" => plain.bounds.tighten(&Range { lower: bound(true)?, upper: None }),
        "exclusiveMaximum" => plain.bounds.tighten(&Range { lower: None, upper: bound(true)? }),
        "multipleOf" => match number(value)? {
            factor if factor > Decimal::ZERO => plain.multiples.push(factor),
            _ => return Err(malformed(value, "above 0")),
        },
        "minLength" => plain.characters.tighten(&least(value)?),
        "maxLength" => plain.characters.tighten(&most(value)?),
        "minItems" => plain.list.length.tighten(&least(value)?),
        "maxItems" => plain.list.length.tighten(&most(value)?),
        "minProperties" => plain.map.length.tighten(&least(value)?),
        "maxProperties" => plain.map.length.tighten(&most(value)?),
        "uniqueItems" => {
            plain.list.unique = value.as_bool().ok_or_else(|| malformed(value, "true or false"))?
        }
        // Gemini's Python package writes these. Ignored, they would leave the schema looser than it looks.
        "any_of"
        | "min_items"
        | "max_items"
        | "min_length"
        | "max_length"
        | "min_properties"
        | "max_properties"
        | "additional_properties"
        | "ref"
            if place.dialect == Dialect::Gemini =>
        {
            return Err(malformed(value, "spelt as in JSON Schema"));
        }
        _ => {}
    }
    Ok(())
}

/// `value` is a member of an object.
pub fn malformed(value: Item, expected: &str) -> ImportError {
    let keyword = value.key().as_str().map_or("this".to_owned(), |key| format!("`{}`", key.escape_debug()));
    ImportError::new(value, format!("{keyword} must be {expected}"))
}

pub fn kinds(value: Item) -> Outcome<Kinds> {
    let named = |name: Item| match name.as_str().map(lower_case_if_capitals).as_deref() {
        Some("null") => Ok(Kinds::NULL),
        Some("boolean") => Ok(Kinds::BOOLEAN),
        Some("integer") => Ok(Kinds::INTEGER),
        Some("number") => Ok(Kinds::NUMBER),
        Some("string") => Ok(Kinds::STRING),
        Some("array") => Ok(Kinds::LIST),
        Some("object") => Ok(Kinds::MAP),
        _ => {
            Err(malformed(value, "null, boolean, integer, number, string, array, object or a list of those"))
        }
    };
    match value.kind() {
        Kind::List => value.items().try_fold(Kinds::NONE, |kinds, name| Ok(kinds | named(name)?)),
        _ => named(value),
    }
}

/// Gemini's schemas write `STRING`.
fn lower_case_if_capitals(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii_uppercase()) { name.to_lowercase().into() } else { name.into() }
}

pub fn number(value: Item) -> Outcome<Decimal> {
    let number = value.as_number().ok_or_else(|| malformed(value, "a number"))?;
    match number.within_budget() {
        true => Ok(number),
        false => Err(ImportError::new(value, "the number has more than the limit of 4,096 decimal places")),
    }
}

pub fn least(value: Item) -> Outcome<Range> {
    Ok(Range { lower: Some(count(value)?).filter(|bound| !bound.value.is_zero()), upper: None })
}

pub fn most(value: Item) -> Outcome<Range> {
    Ok(Range { lower: None, upper: Some(count(value)?) })
}

fn count(value: Item) -> Outcome<Bound> {
    let count = value.as_number().filter(|count| count.is_whole() && !count.is_negative());
    Ok(Bound { value: count.ok_or_else(|| malformed(value, "a whole number, 0 or more"))?, strict: false })
}

pub fn items(value: Item<'_>) -> Outcome<Items<'_>> {
    if value.kind() == Kind::List { Ok(value.items()) } else { Err(malformed(value, "a list")) }
}

pub fn entries(value: Item<'_>) -> Outcome<Entries<'_>> {
    // PHP writes an empty object as `[]`.
    match value.kind() {
        Kind::Map => Ok(value.entries()),
        Kind::List if value.is_empty() => Ok(value.entries()),
        _ => Err(malformed(value, "an object")),
    }
}

pub fn names(value: Item<'_>) -> Outcome<Vec<&str>> {
    let names = items(value).ok().and_then(|items| items.map(|item| item.as_str()).collect());
    names.ok_or_else(|| malformed(value, "a list of strings"))
}
