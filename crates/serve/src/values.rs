//! Values between JSON and a database. What JSON cannot carry travels in a tag: an object with one key.

use std::fmt::Write;

use aontu_data::{Datum, Decimal, Item, Kind, write_json_string};
use data_encoding::{HEXUPPER, HEXUPPER_PERMISSIVE};
use rusqlite::types::ValueRef;

const INTEGER_TAG: &str = "__sirannon_int";
pub const BYTES_TAG: &str = "__sirannon_blob";

/// A vetted argument, ready to be bound.
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Real(f64),
    Text(String),
    /// A list or a map.
    Json(String),
    Bytes(Vec<u8>),
}

/// Whether JavaScript holds the integer exactly.
pub fn is_safe(integer: i64) -> bool {
    integer.unsigned_abs() < 1 << 53
}

pub fn write(out: &mut String, value: ValueRef<'_>) {
    match value {
        ValueRef::Integer(integer) if is_safe(integer) => out.push_str(itoa::Buffer::new().format(integer)),
        ValueRef::Integer(integer) => _ = write!(out, r#"{{"{INTEGER_TAG}":"{integer}"}}"#),
        ValueRef::Real(real) if real.is_finite() => out.push_str(ryu_js::Buffer::new().format_finite(real)),
        ValueRef::Real(_) | ValueRef::Null => out.push_str("null"),
        ValueRef::Text(text) => write_json_string(out, &String::from_utf8_lossy(text)),
        ValueRef::Blob(bytes) => _ = write!(out, r#"{{"{BYTES_TAG}":"{}"}}"#, HEXUPPER.encode_display(bytes)),
    }
}

/// The tag's name and its text.
fn tag(value: Item<'_>) -> Option<(&str, &str)> {
    let (name, payload) = value.entries().next().filter(|_| value.len() == 1)?;
    Some((name, payload.as_str()?)).filter(|_| name == INTEGER_TAG || name == BYTES_TAG)
}

pub fn holds_tags(container: Item<'_>) -> bool {
    let mut members = container.items().chain(container.entries().map(|(_, member)| member));
    members.any(|member| tag(member).is_some() || holds_tags(member))
}

/// Writes the value with each tagged integer inside it as a plain number, which is how the gate must see
/// it. Tagged bytes stay as they are. The error says what is malformed.
pub fn write_untagged(value: Item<'_>, out: &mut String) -> Result<(), &'static str> {
    let (open, close) = match value.kind() {
        Kind::List => ('[', ']'),
        Kind::Map => ('{', '}'),
        Kind::Null | Kind::Bool | Kind::Number | Kind::Text => {
            value.write_json(out);
            return Ok(());
        }
    };
    out.push(open);
    for (index, member) in value.items().chain(value.entries().map(|(_, member)| member)).enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        if value.kind() == Kind::Map {
            out.extend([member.key().raw(), ":"]);
        }
        match tag(member) {
            Some((INTEGER_TAG, digits)) => {
                let is_plain =
                    digits.strip_prefix('-').unwrap_or(digits).len() <= 19 && !digits.starts_with('+');
                let integer = digits.parse::<i64>().ok().filter(|_| is_plain);
                let integer =
                    integer.ok_or("__sirannon_int holds the digits of an integer that fits 64 bits.")?;
                out.push_str(itoa::Buffer::new().format(integer));
            }
            Some((_, hex)) if HEXUPPER_PERMISSIVE.decode(hex.as_bytes()).is_err() => {
                return Err("__sirannon_blob holds an even number of hexadecimal digits.");
            }
            _ => write_untagged(member, out)?,
        }
    }
    out.push(close);
    Ok(())
}

/// What a vetted argument binds as. Nothing is bound that differs from what was vetted; the error says so,
/// without the value, which may be the session's.
pub fn bind(value: Item<'_>, takes_bytes: bool) -> Result<Value, &'static str> {
    if let Some(integer) = value.as_i64() {
        return Ok(Value::Integer(integer));
    }
    Ok(match (value.datum(), tag(value)) {
        (Datum::Null, _) => Value::Null,
        (Datum::Bool(flag), _) => Value::Boolean(flag),
        (Datum::Text(text), _) => Value::Text(text.into()),
        (Datum::Number(number), _) if Decimal::from_f64(number.to_f64()).as_ref() == Some(&number) => {
            Value::Real(number.to_f64())
        }
        (Datum::Number(_), _) => {
            return Err(
                "would be rounded by the database: send an integer that fits 64 bits, or at most 15 digits",
            );
        }
        // SQLite reads a BLOB as binary JSON, so bytes could stand in for a map whose rules they never met.
        (Datum::Map, Some((BYTES_TAG, hex))) => match HEXUPPER_PERMISSIVE.decode(hex.as_bytes()) {
            Ok(bytes) if takes_bytes => Value::Bytes(bytes),
            _ => return Err("does not take these bytes"),
        },
        (Datum::Map | Datum::List, _) => Value::Json(value.to_json()),
    })
}
