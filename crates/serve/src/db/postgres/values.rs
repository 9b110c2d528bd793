//! Values to and from PostgreSQL. Both travel as text, which the server can read and write for every type.

use std::error::Error;
use std::fmt::Write;

use aontu_data::{Datum, Format, Item, Tape};
use aontu_postgres::driver::types::private::BytesMut;
use aontu_postgres::driver::types::{self, FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};
use data_encoding::HEXLOWER;
use rusqlite::types::ValueRef;

use crate::db::Holds;
use crate::values::{self, BYTES_TAG, Value};

/// A parameter's text, or NULL.
#[derive(Debug)]
pub struct Literal(pub Option<String>);

/// A column of any type, as the server sent it.
pub struct Raw<'r>(pub &'r [u8]);

pub fn base(of: &Type) -> &Type {
    if let Kind::Domain(inner) = of.kind() { base(inner) } else { of }
}

pub fn is_integer(of: &Type) -> bool {
    [Type::INT2, Type::INT4, Type::INT8].contains(of)
}

/// `None` if the server would read it as another kind of value than the one that was vetted.
pub fn literal(value: &Value, of: &Type) -> Option<Literal> {
    let of = base(of);
    let is_json = [Type::JSON, Type::JSONB].contains(of);
    let is_scalar = matches!(of.kind(), Kind::Simple | Kind::Enum(_)) && *of != Type::BYTEA;
    let hex = |bytes| format!("\\x{}", HEXLOWER.encode_display(bytes));
    Some(Literal(Some(match value {
        Value::Null => return Some(Literal(None)),
        Value::Bytes(bytes) if *of == Type::BYTEA => hex(bytes),
        Value::Text(text) if *of == Type::BYTEA => hex(text.as_bytes()),
        Value::Json(json) if matches!(of.kind(), Kind::Array(_)) => {
            let (mut tape, mut array) = (Tape::default(), String::new());
            write_array(tape.read_str(json, Format::Json).ok()?, of, &mut array)?;
            array
        }
        Value::Bytes(_) => return None,
        _ if !is_scalar => return None,
        Value::Text(text) if is_json => aontu_guard::json_string(text),
        Value::Text(text) | Value::Json(text) => text.clone(),
        Value::Boolean(flag) if is_integer(of) => u8::from(*flag).to_string(),
        Value::Boolean(flag) => flag.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) => ryu_js::Buffer::new().format_finite(*real).into(),
    })))
}

/// Of one dimension.
fn write_array(list: Item<'_>, of: &Type, out: &mut String) -> Option<()> {
    let (Datum::List, Kind::Array(member)) = (list.datum(), of.kind()) else { return None };
    out.push('{');
    for (index, item) in list.items().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        match literal(&values::bind(item, false).ok()?, member)? {
            Literal(Some(text)) => out.extend(["\"", &text.replace('\\', "\\\\").replace('"', "\\\""), "\""]),
            Literal(None) => out.push_str("NULL"),
        }
    }
    out.push('}');
    Some(())
}

pub fn holds(of: &Type) -> Holds {
    match *base(of) {
        Type::BOOL => Holds::Boolean,
        Type::INT2 | Type::INT4 | Type::FLOAT4 | Type::FLOAT8 => Holds::Number,
        Type::INT8 | Type::NUMERIC => Holds::BigInteger,
        Type::BYTEA => Holds::Bytes,
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::UUID | Type::INTERVAL => Holds::Text,
        Type::DATE | Type::TIME | Type::TIMESTAMP | Type::TIMESTAMPTZ => Holds::Text,
        _ if matches!(base(of).kind(), Kind::Enum(_)) => Holds::Text,
        _ => Holds::Anything,
    }
}

/// The expression that gives a column's text, as `write` takes it.
pub fn as_text(column: &str, holds: Holds) -> String {
    match holds {
        Holds::Boolean | Holds::Number | Holds::BigInteger => format!("{column}::text"),
        Holds::Bytes => format!("upper(encode({column}, 'hex'))"),
        // This spells dates and times as ISO 8601 does.
        Holds::Text => format!("to_json({column})::text"),
        // Unlike json, jsonb has no line ends and repeats no key.
        Holds::Anything => format!("to_jsonb({column})::text"),
    }
}

pub fn write(out: &mut String, text: Option<&str>, holds: Holds) {
    match (text, holds) {
        (None, _) | (Some("NaN" | "Infinity" | "-Infinity"), Holds::Number | Holds::BigInteger) => {
            out.push_str("null")
        }
        (Some(text), Holds::BigInteger) if let Ok(integer) = text.parse() => {
            values::write(out, ValueRef::Integer(integer))
        }
        (Some(hex), Holds::Bytes) => _ = write!(out, r#"{{"{BYTES_TAG}":"{hex}"}}"#),
        (Some(json), _) => out.push_str(json),
    }
}

impl ToSql for Literal {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        self.0.as_deref().map(str::as_bytes).to_sql(&Type::BYTEA, out)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> types::Format {
        types::Format::Text
    }

    to_sql_checked!();
}

impl<'r> FromSql<'r> for Raw<'r> {
    fn from_sql(_: &Type, raw: &'r [u8]) -> Result<Raw<'r>, Box<dyn Error + Sync + Send>> {
        Ok(Raw(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
