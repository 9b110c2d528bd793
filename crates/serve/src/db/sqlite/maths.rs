//! SQLite's maths functions. The bundled library is compiled without them, and `cargo install` reads no
//! configuration of ours that could change that.

use std::f64::consts::PI;

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// An integer stays one.
const ROUNDING: [(&str, Unary); 4] =
    [("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];
const UNARY: [(&str, Unary); 20] = [
    ("acos", f64::acos),
    ("acosh", f64::acosh),
    ("asin", f64::asin),
    ("asinh", f64::asinh),
    ("atan", f64::atan),
    ("atanh", f64::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", f64::to_degrees),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];
const BINARY: [(&str, Binary); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, x| positive(x).ln() / positive(base.ln())),
    ("mod", |x, y| x % y),
    ("pow", f64::powf),
    ("power", f64::powf),
];

/// What is no number, or lies outside a function's domain, gives NaN, which SQLite stores as NULL.
pub fn add_to(connection: &Connection) -> rusqlite::Result<()> {
    let flags =
        FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, flags, move |call| {
            Ok(match number(call, 0) {
                Value::Real(real) => Value::Real(round(real)),
                other => other,
            })
        })?;
    }
    for (name, function) in UNARY {
        connection.create_scalar_function(name, 1, flags, move |call| Ok(real(call, 0).map(function)))?;
    }
    for (name, function) in BINARY {
        connection.create_scalar_function(name, 2, flags, move |call| {
            Ok(real(call, 0).zip(real(call, 1)).map(|(x, y)| function(x, y)))
        })?;
    }
    connection.create_scalar_function("pi", 0, flags, |_| Ok(PI))
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

/// Text that spells a number counts as that number.
fn number(call: &Context<'_>, index: usize) -> Value {
    match call.get_raw(index) {
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) if text.iter().any(u8::is_ascii_digit) => {
            let text = String::from_utf8_lossy(text.trim_ascii());
            text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Real)).unwrap_or(Value::Null)
        }
        _ => Value::Null,
    }
}

fn real(call: &Context<'_>, index: usize) -> Option<f64> {
    match number(call, index) {
        Value::Integer(integer) => Some(integer as f64),
        Value::Real(real) => Some(real),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answers are those of an SQLite that has the functions compiled in.
    #[test]
    fn the_answers_are_sqlites_own() {
        let connection = Connection::open_in_memory().unwrap();
        add_to(&connection).unwrap();
        for (calls, answers) in [
            (
                "ceil(1.2), floor(-1.2), trunc(-1.7), ceil(9007199254740993), floor(' 7 '), ceil('x')",
                "[2.0,-2.0,-1.0,9007199254740993,7,null]",
            ),
            (
                "sqrt(9), sqrt(-1), sqrt('1e2'), sqrt('inf'), pow(2, 10), pow(NULL, 0), mod(-7, 2), mod(1, 0)",
                "[3.0,null,10.0,null,1024.0,null,-1.0,null]",
            ),
            (
                "log(100), log2(8), ln(0), log(2, 8), log(1, 8), log(0.5, 8), degrees(pi()), acos(2)",
                "[2.0,3.0,null,3.0,null,null,180.0,null]",
            ),
        ] {
            let sql = format!("SELECT json_array({calls})");
            assert_eq!(connection.query_row(&sql, [], |row| row.get::<_, String>(0)).unwrap(), answers);
        }
    }
}
