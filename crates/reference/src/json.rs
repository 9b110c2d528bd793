//! JSON values, with exact numbers.

use std::collections::BTreeMap;
use std::fmt;

use num_rational::BigRational;
use num_traits::{Pow, Signed, Zero};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Json {
    Null,
    Bool(bool),
    Number(BigRational),
    Text(String),
    List(Vec<Json>),
    Map(BTreeMap<String, Json>),
}

pub fn whole(number: i64) -> BigRational {
    BigRational::from_integer(number.into())
}

/// Reads digits with an optional point and exponent.
pub fn decimal(text: &str) -> BigRational {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
    let mantissa = BigRational::from_integer(digits.replace('.', "").parse().unwrap_or_default());
    mantissa * Pow::pow(whole(10), exponent.parse::<i32>().unwrap_or_default() - places)
}

/// The digits of a decimal number, with no zero at their end, and the power of ten that they are times.
pub fn scientific(number: &BigRational) -> (String, i64) {
    // The denominator is a product of twos and fives, and this many tens hold them all.
    let twos = number.denom().trailing_zeros().unwrap_or(0);
    let places = twos.max((number.denom().bits() - twos) / 2) as i32;
    let digits = (number.abs() * Pow::pow(whole(10), places)).to_integer().to_string();
    let kept = digits.trim_end_matches('0');
    if number.is_zero() {
        ("0".into(), 0)
    } else {
        (kept.into(), (digits.len() - kept.len()) as i64 - i64::from(places))
    }
}

impl Json {
    pub fn number(number: i64) -> Json {
        Json::Number(whole(number))
    }

    pub fn text(text: &str) -> Json {
        Json::Text(text.into())
    }

    /// Each with its key, or its index.
    pub fn members(&self) -> Option<Vec<(Json, Json)>> {
        match self {
            Json::List(items) => {
                Some(items.iter().zip(0..).map(|(item, at)| (Json::number(at), item.clone())).collect())
            }
            Json::Map(map) => Some(map.iter().map(|(key, value)| (Json::text(key), value.clone())).collect()),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        match self {
            Json::Map(map) => map.get(key),
            Json::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let join = |parts: Vec<String>| parts.join(",");
        match self {
            Json::Null => write!(out, "null"),
            Json::Bool(truth) => write!(out, "{truth}"),
            Json::Number(number) => {
                let ((digits, exponent), sign) =
                    (scientific(number), if number.is_negative() { "-" } else { "" });
                let (zeros, places) =
                    ("0".repeat(exponent.clamp(0, 99) as usize), (-exponent).max(0) as usize);
                let padded =
                    format!("{}{digits}{zeros}", "0".repeat((places + 1).saturating_sub(digits.len())));
                let (before, after) = padded.split_at(padded.len() - places);
                match exponent {
                    0..=40 => write!(out, "{sign}{before}"),
                    ..0 if places <= digits.len() + 40 => write!(out, "{sign}{before}.{after}"),
                    _ => write!(out, "{sign}{digits}e{exponent}"),
                }
            }
            Json::Text(text) => write!(out, "{text:?}"),
            Json::List(items) => write!(out, "[{}]", join(items.iter().map(Json::to_string).collect())),
            Json::Map(map) => write!(
                out,
                "{{{}}}",
                join(map.iter().map(|(key, value)| format!("{key:?}:{value}")).collect())
            ),
        }
    }
}
