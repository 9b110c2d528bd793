//! Exact decimal numbers.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::{BigInt, Sign};

/// The most digits, and the largest scale, that arithmetic will produce.
const BUDGET: i64 = 4096;
/// The most padding zeros that `Display` writes before it uses an exponent.
const MAX_PADDING: i64 = 40;

const POWERS_OF_TEN: [i64; 19] = {
    let (mut powers, mut exponent) = ([1; 19], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// An exact decimal number. Equality, order and hashing go by value, so `1.0` is `1` and `-0` is `0`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Decimal(Repr);

/// `mantissa * 10^exponent`, in one form per value: the mantissa never ends in a zero, it is `Big`
/// only if no `i64` holds it, and zero has exponent 0.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small { mantissa: i64, exponent: i32 },
    Big { mantissa: Arc<BigMantissa>, exponent: i32 },
}

#[derive(PartialEq, Eq, Hash)]
struct BigMantissa {
    value: BigInt,
    digits: usize,
}

impl Decimal {
    pub const ZERO: Decimal = Decimal(Repr::Small { mantissa: 0, exponent: 0 });

    /// Reads an optional sign, digits with an optional point, and an optional exponent.
    /// `None` if the text is anything else, or if the exponent passes 32 bits.
    pub fn parse(text: &str) -> Option<Decimal> {
        let (negative, unsigned) = split_sign(text.as_bytes());
        if let Some((magnitude, places)) = short_plain(unsigned) {
            return Self::small(if negative { -magnitude } else { magnitude }, -places);
        }
        let (whole, rest) = split_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let written_exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => parse_exponent(exponent)?,
            _ => return None,
        };
        let exponent = written_exponent.saturating_sub(fraction.len() as i64);
        if whole.len() + fraction.len() > 18 {
            return Self::from_digits(negative, whole.iter().chain(fraction).copied(), exponent);
        }
        let magnitude = whole.iter().chain(fraction).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        Self::small(if negative { -magnitude } else { magnitude }, exponent)
    }

    /// The shortest decimal that reads back as `value`. `None` if it is not finite.
    pub fn from_f64(value: f64) -> Option<Decimal> {
        Self::parse(&format!("{value:e}"))
    }

    pub fn from_bigint(value: BigInt) -> Decimal {
        // An exponent that counts a number's own trailing zeros cannot overflow.
        Self::big(&value, 0).unwrap_or(Self::ZERO)
    }

    /// The value, if it is whole. This expands the exponent: ask `within_budget` first of untrusted numbers.
    pub fn to_bigint(&self) -> Option<BigInt> {
        self.is_whole().then(|| self.mantissa_at(0))
    }

    /// The nearest binary64, which is infinite or zero beyond that type's range.
    pub fn to_f64(&self) -> f64 {
        match self.0 {
            // Both are exact in binary64, so their quotient is rounded once.
            Repr::Small { mantissa, exponent: exponent @ -15..=0 } if mantissa.unsigned_abs() < 1 << 53 => {
                mantissa as f64 / POWERS_OF_TEN[exponent.unsigned_abs() as usize] as f64
            }
            _ => format!("{}e{}", self.mantissa(), self.exponent()).parse().unwrap_or(f64::NAN),
        }
    }

    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        let Repr::Small { mantissa, exponent } = self.0 else { return None };
        mantissa.checked_mul(10i64.checked_pow(u32::try_from(exponent).ok()?)?)
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.exponent() >= 0
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small { mantissa: 0, .. })
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { mantissa, .. } => *mantissa < 0,
            Repr::Big { mantissa, .. } => mantissa.value.sign() == Sign::Minus,
        }
    }

    /// Whether some whole number times `divisor` is this number. Only zero is a multiple of zero.
    pub fn is_multiple_of(&self, divisor: &Decimal) -> bool {
        if self.is_zero() || divisor.is_zero() {
            return self.is_zero();
        }
        // A mantissa ends in no zero, so it cannot make up for a smaller exponent.
        let Ok(shift) = u64::try_from(self.exponent() - divisor.exponent()) else { return false };
        if let (Repr::Small { mantissa: a, .. }, Repr::Small { mantissa: b, .. }) = (&self.0, &divisor.0) {
            // Powers of ten supply only twos and fives, and 64 of each exhaust any `i64`.
            let mut unmatched = b.unsigned_abs();
            for _ in 0..shift.min(64) {
                unmatched /= if unmatched % 2 == 0 { 2 } else { 1 };
                unmatched /= if unmatched % 5 == 0 { 5 } else { 1 };
            }
            return a.unsigned_abs() % unmatched == 0;
        }
        let modulus = divisor.mantissa();
        let scale = BigInt::from(10).modpow(&shift.into(), &modulus);
        (&*self.mantissa() * scale % &*modulus).sign() == Sign::NoSign
    }

    pub fn negated(&self) -> Decimal {
        let negated = match self.0 {
            Repr::Small { mantissa, .. } if mantissa != i64::MIN => Self::small(-mantissa, self.exponent()),
            _ => Self::big(&-&*self.mantissa(), self.exponent()),
        };
        // The exponent is unchanged, so it still fits.
        negated.unwrap_or(Self::ZERO)
    }

    pub fn floor(&self) -> Decimal {
        if self.is_whole() {
            return self.clone();
        }
        let truncated = match self.magnitude() {
            ..=0 => BigInt::ZERO,
            _ => &*self.mantissa() / power_of_ten(-self.exponent()),
        };
        Self::from_bigint(truncated - i32::from(self.is_negative()))
    }

    pub fn ceil(&self) -> Decimal {
        if self.is_whole() { self.clone() } else { self.negated().floor().negated() }
    }

    /// The exact sum, or `None` if an operand or the result is not `within_budget`.
    #[inline]
    pub fn checked_add(&self, other: &Decimal) -> Option<Decimal> {
        let exponent = self.exponent().min(other.exponent());
        if let (Some(a), Some(b)) = (self.short_at(exponent), other.short_at(exponent))
            && let Some(sum) = a.checked_add(b)
        {
            return Self::small(sum, exponent);
        }
        self.long_sum(other, exponent)
    }

    #[cold]
    fn long_sum(&self, other: &Decimal, exponent: i64) -> Option<Decimal> {
        if !self.within_budget() || !other.within_budget() {
            return None;
        }
        Self::big(&(self.mantissa_at(exponent) + other.mantissa_at(exponent)), exponent)
            .filter(Self::within_budget)
    }

    pub fn checked_sub(&self, other: &Decimal) -> Option<Decimal> {
        self.checked_add(&other.negated())
    }

    /// The exact product, or `None` if an operand or the result is not `within_budget`.
    pub fn checked_mul(&self, other: &Decimal) -> Option<Decimal> {
        if let (Some(a), Some(b)) = (self.short_at(self.exponent()), other.short_at(other.exponent()))
            && let Some(product) = a.checked_mul(b)
        {
            return Self::small(product, self.exponent() + other.exponent());
        }
        if !self.within_budget() || !other.within_budget() {
            return None;
        }
        Self::big(&(&*self.mantissa() * &*other.mantissa()), self.exponent() + other.exponent())
            .filter(Self::within_budget)
    }

    /// About how many digits arithmetic on it handles. Past the budget, there is none to do.
    #[inline]
    pub fn plain_length(&self) -> usize {
        let digits = if let Repr::Big { mantissa, .. } = &self.0 { mantissa.digits } else { 0 };
        digits + self.exponent().abs().min(BUDGET) as usize
    }

    /// Whether the plain spelling has at most 4,096 digits, and at most 4,096 places after the point.
    pub fn within_budget(&self) -> bool {
        self.digits() + self.exponent().max(0) <= BUDGET && -self.exponent() <= BUDGET
    }

    /// The number without an exponent, however long that is: ask `within_budget` first of untrusted numbers.
    pub fn to_plain_string(&self) -> String {
        let (sign, digits) = self.sign_and_digits();
        let zeros = |count: i64| "0".repeat(count as usize);
        match self.magnitude() {
            _ if self.is_whole() => format!("{sign}{digits}{}", zeros(self.exponent())),
            point @ 1.. => format!("{sign}{}.{}", &digits[..point as usize], &digits[point as usize..]),
            point => format!("{sign}0.{}{digits}", zeros(-point)),
        }
    }

    /// Whether the nearest binary64 is finite.
    pub fn fits_f64_range(&self) -> bool {
        self.magnitude() <= 308 || self.to_f64().is_finite()
    }

    #[inline]
    fn small(mut mantissa: i64, mut exponent: i64) -> Option<Decimal> {
        if mantissa == 0 {
            return Some(Self::ZERO);
        }
        while mantissa % 10 == 0 {
            mantissa /= 10;
            exponent = exponent.saturating_add(1);
        }
        Some(Decimal(Repr::Small { mantissa, exponent: exponent.try_into().ok()? }))
    }

    fn big(mantissa: &BigInt, exponent: i64) -> Option<Decimal> {
        let digits = mantissa.magnitude().to_string();
        Self::from_digits(mantissa.sign() == Sign::Minus, digits.bytes(), exponent)
    }

    fn from_digits(
        negative: bool,
        digits: impl DoubleEndedIterator<Item = u8> + Clone,
        exponent: i64,
    ) -> Option<Decimal> {
        let trailing_zeros = digits.clone().rev().take_while(|&digit| digit == b'0').count();
        let digits = digits.skip_while(|&digit| digit == b'0').map(|digit| digit - b'0');
        let count = digits.clone().count().saturating_sub(trailing_zeros);
        let digits = digits.take(count);
        let exponent = exponent.saturating_add(trailing_zeros as i64);
        if count <= 19 {
            let magnitude = digits.clone().fold(0, |sum, digit| sum * 10 + i128::from(digit));
            if let Ok(mantissa) = i64::try_from(if negative { -magnitude } else { magnitude }) {
                return Self::small(mantissa, exponent);
            }
        }
        let sign = if negative { Sign::Minus } else { Sign::Plus };
        let value = BigInt::from_radix_be(sign, &digits.collect::<Vec<_>>(), 10)?;
        let mantissa = Arc::new(BigMantissa { value, digits: count });
        Some(Decimal(Repr::Big { mantissa, exponent: exponent.try_into().ok()? }))
    }

    #[inline]
    fn exponent(&self) -> i64 {
        let (Repr::Small { exponent, .. } | Repr::Big { exponent, .. }) = self.0;
        exponent.into()
    }

    fn mantissa(&self) -> Cow<'_, BigInt> {
        match &self.0 {
            Repr::Small { mantissa, .. } => Cow::Owned((*mantissa).into()),
            Repr::Big { mantissa, .. } => Cow::Borrowed(&mantissa.value),
        }
    }

    /// The mantissa that goes with `exponent`, which is no greater than the number's own.
    fn mantissa_at(&self, exponent: i64) -> BigInt {
        &*self.mantissa() * power_of_ten(self.exponent() - exponent)
    }

    /// `mantissa_at`, for an everyday number whose answer is a machine integer.
    #[inline]
    fn short_at(&self, exponent: i64) -> Option<i64> {
        let Repr::Small { mantissa, exponent: own @ -40..=40 } = self.0 else { return None };
        mantissa.checked_mul(*POWERS_OF_TEN.get(usize::try_from(i64::from(own) - exponent).ok()?)?)
    }

    fn digits(&self) -> i64 {
        match &self.0 {
            Repr::Small { mantissa, .. } => {
                i64::from(mantissa.unsigned_abs().checked_ilog10().unwrap_or(0)) + 1
            }
            Repr::Big { mantissa, .. } => mantissa.digits as i64,
        }
    }

    /// Where the decimal point stands, counted from the left of the mantissa.
    fn magnitude(&self) -> i64 {
        self.digits() + self.exponent()
    }

    fn sign_and_digits(&self) -> (&'static str, String) {
        let digits = match &self.0 {
            Repr::Small { mantissa, .. } => mantissa.unsigned_abs().to_string(),
            Repr::Big { mantissa, .. } => mantissa.value.magnitude().to_string(),
        };
        (if self.is_negative() { "-" } else { "" }, digits)
    }

    fn cmp_distant(&self, other: &Decimal) -> Ordering {
        let signum = |n: &Decimal| if n.is_negative() { -1 } else { i64::from(!n.is_zero()) };
        let rank = |n: &Decimal| (signum(n), signum(n) * n.magnitude());
        // At equal magnitudes the exponents differ by less than the digits already written.
        rank(self).cmp(&rank(other)).then_with(|| {
            let exponent = self.exponent().min(other.exponent());
            self.mantissa_at(exponent).cmp(&other.mantissa_at(exponent))
        })
    }
}

fn power_of_ten(exponent: i64) -> BigInt {
    BigInt::from(10).pow(exponent as u32)
}

/// The usual number, in one pass: its digits as an integer, and how many of them follow the point.
#[inline]
fn short_plain(text: &[u8]) -> Option<(i64, i64)> {
    if text.len() > 18 || !text.first()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut point) = (0i64, None);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits.wrapping_mul(10).wrapping_add((byte & 15).into()),
            b'.' if point.is_none() => point = Some(at),
            _ => return None,
        }
    }
    Some((digits, point.map_or(0, |point| (text.len() - point - 1) as i64)))
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Saturates, because zero may carry any exponent.
fn parse_exponent(text: &[u8]) -> Option<i64> {
    let (negative, unsigned) = split_sign(text);
    let (digits @ [_, ..], []) = split_digits(unsigned) else { return None };
    let size = digits.iter().fold(0i64, |sum, d| sum.saturating_mul(10).saturating_add((d - b'0').into()));
    Some(if negative { -size } else { size })
}

impl From<i64> for Decimal {
    #[inline]
    fn from(value: i64) -> Decimal {
        Decimal::small(value, 0).unwrap_or(Decimal::ZERO)
    }
}

impl Ord for Decimal {
    #[inline]
    fn cmp(&self, other: &Decimal) -> Ordering {
        if let (Repr::Small { mantissa: a, .. }, Repr::Small { mantissa: b, .. }) = (&self.0, &other.0) {
            let scaled =
                |mantissa: i64, by: i64| i128::from(mantissa) * i128::from(POWERS_OF_TEN[by as usize]);
            match self.exponent() - other.exponent() {
                0 => return a.cmp(b),
                shift @ 1..=18 => return scaled(*a, shift).cmp(&i128::from(*b)),
                shift @ -18..0 => return i128::from(*a).cmp(&scaled(*b, -shift)),
                _ => {}
            }
        }
        self.cmp_distant(other)
    }
}

impl PartialOrd for Decimal {
    #[inline]
    fn partial_cmp(&self, other: &Decimal) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Valid JSON: plain digits, unless that would take more than 40 zeros of padding.
impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(whole) = self.short_at(0).filter(|_| self.exponent() >= 0) {
            return write!(out, "{whole}");
        }
        if let Repr::Small { mantissa, exponent: exponent @ -18..0 } = self.0 {
            let (places, sign) = (exponent.unsigned_abs() as usize, if mantissa < 0 { "-" } else { "" });
            let (digits, unit) = (mantissa.unsigned_abs(), POWERS_OF_TEN[places].unsigned_abs());
            // The leading 1 keeps the fraction's zeros.
            let (mut whole, mut fraction) = (itoa::Buffer::new(), itoa::Buffer::new());
            let parts = [sign, whole.format(digits / unit), ".", &fraction.format(unit + digits % unit)[1..]];
            return parts.into_iter().try_for_each(|part| out.write_str(part));
        }
        if self.exponent() <= MAX_PADDING && -self.magnitude() <= MAX_PADDING {
            return out.write_str(&self.to_plain_string());
        }
        let (sign, digits) = self.sign_and_digits();
        let (first, rest) = digits.split_at(1);
        let point = if rest.is_empty() { "" } else { "." };
        write!(out, "{sign}{first}{point}{rest}e{:+}", self.magnitude() - 1)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
