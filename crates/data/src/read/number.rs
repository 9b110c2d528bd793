//! The limits on a number, in whatever format it is written.

use crate::error::{DataError, DataErrorKind, Outcome, excerpt};
use crate::{BigInt, Decimal, MAX_NUMBER_LENGTH};

/// The value of `text`, which is an optional sign and well-formed digits in `radix`, written at `offset`.
pub(super) fn checked(text: &str, radix: u32, offset: usize) -> Outcome<Decimal> {
    if text.len() > MAX_NUMBER_LENGTH {
        let message = format!("the number is longer than the limit of {MAX_NUMBER_LENGTH} characters");
        return Err(DataErrorKind::Limit.at(offset, message));
    }
    let number = match radix {
        10 => Decimal::parse(text),
        _ => BigInt::parse_bytes(text.as_bytes(), radix).map(Decimal::from_bigint),
    };
    number.filter(Decimal::fits_f64_range).ok_or_else(|| {
        let message = format!("the number {} is beyond the range of a 64-bit float", excerpt(text));
        DataErrorKind::NumberRange.at(offset, message)
    })
}

pub(super) fn not_finite(text: &str, offset: usize) -> Box<DataError> {
    DataErrorKind::NumberRange.at(offset, format!("{text} is not a finite number"))
}

/// Whether `text` is digits with an optional sign, point and exponent, such as `+.5` or `5.e3`.
pub(super) fn is_decimal(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (mantissa, exponent) = (unsigned(mantissa), unsigned(exponent));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    whole.len() + fraction.len() > 0
        && !exponent.is_empty()
        && [whole, fraction, exponent].into_iter().all(digits)
}

pub(super) fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|digit| digit.is_digit(radix))
}

pub(super) fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}
