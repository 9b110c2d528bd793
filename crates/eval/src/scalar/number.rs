//! The four leaves of `number`: their literals, spellings and arithmetic.

use std::fmt::Write;

use aontu_data::{BigInt, Decimal};

use crate::Code;

/// The most digits, and the largest scale, of a `0d` literal.
const EXACT_BUDGET: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Leaf {
    Integer,
    Float,
    BigInteger,
    BigDecimal,
    /// A number in inert data, which is its value alone.
    Data,
}

/// A float holds the value of its shortest spelling, so `0.3` compares as it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    leaf: Leaf,
    value: Decimal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    /// The remainder with the divisor's sign.
    Mod,
    /// The remainder with the dividend's sign.
    Rem,
}

impl Leaf {
    pub fn agrees(self, other: Leaf) -> bool {
        self == other || self == Leaf::Data || other == Leaf::Data
    }
}

impl Number {
    /// Reads a literal without its sign.
    pub fn parse(literal: &str) -> Result<Number, Code> {
        if literal.len() <= 15
            && let Ok(small) = literal.parse()
        {
            return Ok(Number::integer(small));
        }
        let text = literal.replace('_', "").to_ascii_lowercase();
        match text.split_at_checked(2) {
            Some(("0d", digits)) => Number::parse_exact(digits),
            Some(("0x", digits)) => Number::parse_radix(digits, 16),
            Some(("0o", digits)) => Number::parse_radix(digits, 8),
            Some(("0b", digits)) => Number::parse_radix(digits, 2),
            _ => Number::parse_plain(&text),
        }
    }

    pub fn integer(value: i64) -> Number {
        Number { leaf: Leaf::Integer, value: value.into() }
    }

    pub fn data(value: Decimal) -> Number {
        Number { leaf: Leaf::Data, value }
    }

    /// A number in an included data file takes the first leaf that does not round it.
    pub fn included(value: Decimal) -> Number {
        let leaf = if is_integer(&value) {
            Leaf::Integer
        } else if Decimal::from_f64(value.to_f64()).as_ref() == Some(&value) {
            Leaf::Float
        } else if value.is_whole() {
            Leaf::BigInteger
        } else {
            Leaf::BigDecimal
        };
        Number { leaf, value }
    }

    pub fn leaf(&self) -> Leaf {
        self.leaf
    }

    pub fn value(&self) -> &Decimal {
        &self.value
    }

    /// The value, if it is whole and fits, whatever its leaf.
    pub fn to_i64(&self) -> Option<i64> {
        self.value.to_i64()
    }

    pub fn negated(&self) -> Number {
        Number { leaf: self.leaf, value: self.value.negated() }
    }

    pub fn ceil(&self) -> Number {
        Number { leaf: self.leaf, value: self.value.ceil() }
    }

    pub fn floor(&self) -> Number {
        Number { leaf: self.leaf, value: self.value.floor() }
    }

    pub fn write_canon(&self, out: &mut String) {
        let start = out.len();
        self.write_json(out);
        match self.leaf {
            Leaf::Float if !out[start..].contains(['.', 'e']) => out.push_str(".0"),
            // Without a point, `1e+23` is a whole number that binary64 would round, which is refused.
            Leaf::Float
                if let Some(exponent) = out[start..].find('e')
                    && Number::parse(out[start..].trim_start_matches('-')).is_err() =>
            {
                out.insert_str(start + exponent, ".0")
            }
            Leaf::BigInteger | Leaf::BigDecimal => {
                out.insert_str(start + usize::from(self.value.is_negative()), "0d")
            }
            Leaf::Integer | Leaf::Float | Leaf::Data => {}
        }
    }

    pub fn write_json(&self, out: &mut String) {
        match (self.leaf, self.to_i64()) {
            (Leaf::BigDecimal, _) if self.value.is_whole() => {
                out.extend([&self.value.to_plain_string(), ".0"])
            }
            (_, Some(whole)) => _ = write!(out, "{whole}"),
            (Leaf::Float, None) => write_float(self.value.to_f64(), out),
            (Leaf::Data, None) => _ = write!(out, "{}", self.value),
            (Leaf::Integer | Leaf::BigInteger | Leaf::BigDecimal, None) => {
                out.push_str(&self.value.to_plain_string())
            }
        }
    }

    /// With a number from data the result is data too, and exact unless it is a fractional quotient.
    #[inline(always)]
    pub fn apply(&self, operation: Arithmetic, other: &Number) -> Result<Number, Code> {
        let (a, b) = (&self.value, &other.value);
        let has_float = self.leaf == Leaf::Float || other.leaf == Leaf::Float;
        let divides = matches!(operation, Arithmetic::Div | Arithmetic::Mod | Arithmetic::Rem);
        let leaf = self.leaf.max(other.leaf);
        let value = match leaf {
            Leaf::BigInteger | Leaf::BigDecimal if has_float => return Err(Code::ExactFloatMix),
            Leaf::BigDecimal if divides => return Err(Code::InexactDivide),
            _ if divides && b.is_zero() => return Err(Code::DivideByZero),
            Leaf::Float => operation.in_binary64(a, b)?,
            Leaf::Data if operation == Arithmetic::Div && (has_float || !a.is_whole() || !b.is_whole()) => {
                operation.in_binary64(a, b)?
            }
            Leaf::Integer => operation.exactly(a, b).filter(is_integer).ok_or(Code::InexactIntegerSum)?,
            Leaf::BigInteger | Leaf::BigDecimal | Leaf::Data => {
                operation.exactly(a, b).ok_or(Code::DecimalBudget)?
            }
        };
        Ok(Number { leaf, value })
    }

    fn parse_exact(text: &str) -> Result<Number, Code> {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let scale = exponent.parse::<i32>().map(|exponent| fraction.len() as i64 - i64::from(exponent));
        if whole.len() + fraction.len() > EXACT_BUDGET
            || !scale.is_ok_and(|scale| scale.abs() <= EXACT_BUDGET as i64)
        {
            return Err(Code::DecimalBudget);
        }
        let leaf = if text.contains(['.', 'e']) { Leaf::BigDecimal } else { Leaf::BigInteger };
        Ok(Number { leaf, value: Decimal::parse(text).ok_or(Code::Syntax)? })
    }

    fn parse_radix(digits: &str, radix: u32) -> Result<Number, Code> {
        if digits.trim_start_matches('0').len() > f64::MAX_EXP as usize {
            return Err(Code::NotNumber);
        }
        let value = BigInt::parse_bytes(digits.as_bytes(), radix).ok_or(Code::Syntax)?;
        Number::parse_plain(&value.to_string())
    }

    fn parse_plain(text: &str) -> Result<Number, Code> {
        let nearest: f64 = text.parse().map_err(|_| Code::Syntax)?;
        let shortest = Decimal::from_f64(nearest).ok_or(Code::NotNumber)?;
        if text.contains('.') || !shortest.is_whole() {
            return Ok(Number { leaf: Leaf::Float, value: shortest });
        }
        let held = Decimal::parse(&format!("{nearest:.0}")).ok_or(Code::NotNumber)?;
        let written_whole = text.len() > EXACT_BUDGET || !text.contains("e-");
        if written_whole
            && (text.trim_start_matches('0').len() > EXACT_BUDGET
                || Decimal::parse(text).as_ref() != Some(&held))
        {
            return Err(Code::LossyIntegerLiteral);
        }
        Ok(match is_integer(&held) {
            true => Number { leaf: Leaf::Integer, value: held },
            false => Number { leaf: Leaf::Float, value: shortest },
        })
    }
}

impl Arithmetic {
    /// `None` past the budget of exact numbers. A divisor is not zero.
    fn exactly(self, a: &Decimal, b: &Decimal) -> Option<Decimal> {
        match self {
            Arithmetic::Add => a.checked_add(b),
            Arithmetic::Sub => a.checked_sub(b),
            Arithmetic::Mul => a.checked_mul(b),
            Arithmetic::Div => truncated_quotient(a, b),
            Arithmetic::Rem => a.checked_sub(&truncated_quotient(a, b)?.checked_mul(b)?),
            Arithmetic::Mod => match Arithmetic::Rem.exactly(a, b)? {
                rest if !rest.is_zero() && rest.is_negative() != b.is_negative() => rest.checked_add(b),
                rest => Some(rest),
            },
        }
    }

    fn in_binary64(self, a: &Decimal, b: &Decimal) -> Result<Decimal, Code> {
        let (a, b) = (a.to_f64(), b.to_f64());
        let result = match self {
            Arithmetic::Add => a + b,
            Arithmetic::Sub => a - b,
            Arithmetic::Mul => a * b,
            Arithmetic::Div => a / b,
            Arithmetic::Mod if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
            Arithmetic::Mod | Arithmetic::Rem => a % b,
        };
        Decimal::from_f64(result).ok_or(Code::FloatOverflow)
    }
}

fn truncated_quotient(a: &Decimal, b: &Decimal) -> Option<Decimal> {
    if let Some(quotient) = a.to_i64().zip(b.to_i64()).and_then(|(a, b)| a.checked_div(b)) {
        return Some(quotient.into());
    }
    if !a.within_budget() || !b.within_budget() {
        return None;
    }
    let places = |n: &Decimal| n.to_plain_string().split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let shift = places(a).max(places(b));
    let shifted = |n: &Decimal| Decimal::parse(&format!("{}e{shift}", n.to_plain_string()))?.to_bigint();
    Some(Decimal::from_bigint(shifted(a)?.checked_div(&shifted(b)?)?))
}

/// Whether the value is a whole binary64 below 2^63 in size.
fn is_integer(value: &Decimal) -> bool {
    value.to_i64().is_some_and(|whole| whole != i64::MIN && whole as f64 as i128 == i128::from(whole))
}

/// JavaScript's spelling.
fn write_float(value: f64, out: &mut String) {
    match value.abs() {
        1e-6..1e21 => _ = write!(out, "{value}"),
        ..1e-6 => _ = write!(out, "{value:e}"),
        _ => out.push_str(&format!("{value:e}").replace('e', "e+")),
    }
}

#[cfg(test)]
mod tests {
    use super::Arithmetic::{Add, Div, Mod, Mul, Rem, Sub};
    use super::*;

    /// `~` marks a number from data.
    fn number(text: &str) -> Number {
        match text.split_at(1) {
            ("-", rest) => number(rest).negated(),
            ("~", rest) => Number::data(Decimal::parse(rest).unwrap()),
            _ => Number::parse(text).unwrap(),
        }
    }

    fn shown(result: Result<Number, Code>) -> String {
        let mut out = String::new();
        match result {
            Ok(number) => number.write_canon(&mut out),
            Err(code) => out.push_str(code.name()),
        }
        out
    }

    #[test]
    fn the_spelling_picks_the_leaf() {
        let cases = "007 7, 1_000 1000, 1E3 1000, 100e-2 1, 5. 5.0, 0X1f 31, 0o17 15, 0b11 3, 0.0 0.0, 2e-1 0.2, \
            1e20 100000000000000000000.0, 1e21 1e+21, 1e-7 1e-7, 0.000001 0.000001, 1.5e300 1.5e+300, \
            9223372036854774784 9223372036854774784, 0x8000000000000000 9223372036854776000.0, \
            9007199254740993 lossy_integer_literal, 0x7fffffffffffffff lossy_integer_literal, \
            1e23 lossy_integer_literal, 1e999 not_number, 0d05 0d5, 0D1e3 0d1000.0, 0d0.10 0d0.1, \
            0d1e4097 decimal_budget, 0d1e-4097 decimal_budget, 0d1e99999999999 decimal_budget";
        for (literal, canon) in cases.split(", ").filter_map(|case| case.split_once(' ')) {
            assert_eq!(shown(Number::parse(literal)), canon, "{literal}");
        }
    }

    #[test]
    fn arithmetic_takes_the_wider_leaf() {
        for (a, operation, b, result) in [
            ("4", Mul, "0.5", "2.0"),
            ("0.1", Add, "0.2", "0.30000000000000004"),
            ("-3.0", Mul, "0", "0.0"),
            ("1", Sub, "0d5", "-0d4"),
            ("0d0.1", Add, "0d0.2", "0d0.3"),
            ("-7", Div, "2", "-3"),
            ("-7", Mod, "2", "1"),
            ("-7", Rem, "2", "-1"),
            ("7.5", Mod, "-2", "-0.5"),
            ("0d100000000000000000000001", Mod, "-10", "-0d9"),
            ("1.5", Add, "0d1", "exact_float_mix"),
            ("9007199254740992", Add, "1", "inexact_integer_sum"),
            ("4294967296", Mul, "4294967296", "inexact_integer_sum"),
            ("0d1.0", Div, "2", "inexact_divide"),
            ("1.0", Rem, "0", "divide_by_zero"),
            ("1.5e300", Mul, "1.5e300", "float_overflow"),
            ("0d1e-4000", Add, "0d1e4000", "decimal_budget"),
            ("~3", Mul, "0.1", "0.3"),
            ("~9007199254740992", Add, "1", "9007199254740993"),
            ("~7", Div, "2", "3"),
            ("~7", Div, "2.0", "3.5"),
            ("~0.3", Mod, "0.1", "0"),
            ("~-0.25", Mod, "0.1", "0.05"),
        ] {
            assert_eq!(shown(number(a).apply(operation, &number(b))), result, "{a} {operation:?} {b}");
        }
    }

    #[test]
    fn an_included_number_is_never_rounded() {
        for (text, canon) in [
            ("1.0", "1"),
            ("0.3", "0.3"),
            ("1e300", "1.0e+300"),
            ("9007199254740993", "0d9007199254740993"),
            ("0.10000000000000000001", "0d0.10000000000000000001"),
        ] {
            assert_eq!(shown(Ok(Number::included(Decimal::parse(text).unwrap()))), canon);
        }
    }

    #[test]
    fn rounding_keeps_the_leaf() {
        assert_eq!(shown(Ok(number("1.1").ceil())), "2.0");
        assert_eq!(shown(Ok(number("-0d1.5").floor())), "-0d2.0");
    }
}
