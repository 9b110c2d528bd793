//! The usual spellings of JSON's scalars, for a reader that knows what it expects and keeps no tokens.
//! `None` never means that the text is wrong: only the scanner can say so.

use std::ops::Range;

use wide::u8x16;

use crate::text::{plain_run_end, stops};

/// A decimal of this many digits comes back from a binary64 as it went in.
pub const SAFE_DIGITS: usize = 15;

/// For each length, the bytes beyond it.
const PADDING: [u128; 17] = {
    let (mut padding, mut len) = ([0; 17], 0);
    while len < 16 {
        padding[len] = u128::MAX << (8 * len);
        len += 1;
    }
    padding
};

/// Text that is read by offsets.
#[derive(Clone, Copy, Debug)]
pub struct Plain<'t>(pub &'t str);

/// A number with no exponent that any tool reads exactly.
#[derive(Clone, Copy, Debug)]
pub struct ShortNumber {
    /// It lies between these, which are equal if it is whole.
    pub floor: i64,
    pub ceiling: i64,
    pub end: usize,
}

/// Up to 31 bytes to look for, such as `"key":`, and last their number. Where they are found, reading goes on
/// without waiting for the text.
#[derive(Clone, Copy, Debug)]
pub struct Spelling([u8; 32]);

impl Spelling {
    /// A member's key and its colon, after the given text. One that is too long is never found.
    pub fn of_key(before: &str, key: &str) -> Spelling {
        let mut text = String::with_capacity(32) + before;
        crate::write_json_string(&mut text, key);
        text.push(':');
        let mut bytes = [u8::MAX; 32];
        if text.len() < 32 {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            bytes[31] = text.len() as u8;
        }
        Spelling(bytes)
    }
}

impl Plain<'_> {
    /// A short string is read at once only if the text has this many bytes from its start.
    pub const WINDOW: usize = 33;

    /// Zero at the end, which no rule of the grammar accepts.
    #[inline(always)]
    pub fn byte(self, at: usize) -> u8 {
        self.0.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn halves(self, at: usize) -> Option<[u8x16; 2]> {
        halves(self.0.as_bytes().get(at..)?.first_chunk()?)
    }

    /// The offset after the spelling, if it stands here.
    #[inline(always)]
    pub fn past(self, spelling: &Spelling, at: usize) -> Option<usize> {
        let ([low, high], [first, second]) = (self.halves(at)?, halves(&spelling.0)?);
        let same = low.simd_eq(first).to_bitmask() | high.simd_eq(second).to_bitmask() << 16;
        let len = spelling.0[31];
        (same.trailing_ones() >= len.into()).then_some(at.wrapping_add(len.into()))
    }

    /// What stands between the quotes of a string with no escapes.
    #[inline(always)]
    pub fn string(self, at: usize) -> Option<Range<usize>> {
        if self.byte(at) != b'"' {
            return None;
        }
        let start = at.wrapping_add(1);
        let end = match self.halves(start).map(|[low, high]| stops(low) | stops(high) << 16) {
            Some(0) => plain_run_end(self.0.as_bytes(), start.wrapping_add(32)),
            Some(found) => start.wrapping_add(found.trailing_zeros() as usize),
            None => plain_run_end(self.0.as_bytes(), start),
        };
        (self.byte(end) == b'"').then_some(start..end)
    }

    /// Up to 16 bytes as a little-endian number, filled up with a byte that UTF-8 never has. `None` also in a tiny text.
    #[inline(always)]
    pub fn word(self, Range { start, end }: Range<usize>) -> Option<u128> {
        let (padding, bytes) = (PADDING.get(end.wrapping_sub(start))?, self.0.as_bytes());
        let word = match bytes.get(start..start.wrapping_add(16)) {
            Some(word) => u128::from_le_bytes(*word.first_chunk()?),
            None => u128::from_le_bytes(*bytes.last_chunk()?)
                .wrapping_shr((start.wrapping_add(16).wrapping_sub(bytes.len()) as u32).wrapping_mul(8)),
        };
        Some(word | padding)
    }

    /// The `word` of what stands between a quote and the next, the offset after that one, and the byte there. It is
    /// a string only if it has no backslash and no control character.
    #[inline(always)]
    pub fn between_quotes(self, at: usize) -> Option<(u128, usize, u8)> {
        let [b'"', window @ ..] = self.0.as_bytes().get(at..)?.first_chunk::<19>()? else { return None };
        let first = *window.first_chunk()?;
        let quotes = u8x16::from_array(first).simd_eq(u8x16::splat(b'"')).to_bitmask();
        let len = (quotes | 1 << 16).trailing_zeros() as usize;
        let word = u128::from_le_bytes(first) | PADDING[len];
        (window[len] == b'"').then_some((word, at.wrapping_add(len).wrapping_add(2), window[len + 1]))
    }

    #[inline(always)]
    pub fn number(self, start: usize) -> Option<ShortNumber> {
        let is_negative = self.byte(start) == b'-';
        let first = start.wrapping_add(is_negative.into());
        let (whole, mut end) = self.digits(first)?;
        if self.byte(first) == b'0' && end > first.wrapping_add(1) {
            return None;
        }
        let mut fraction = 0;
        if self.byte(end) == b'.' {
            (fraction, end) = self.digits(end.wrapping_add(1))?;
        }
        if end.wrapping_sub(start) > SAFE_DIGITS || self.byte(end) | 0x20 == b'e' {
            return None;
        }
        let beyond = whole.wrapping_add((fraction != 0).into());
        let (floor, ceiling) =
            if is_negative { (beyond.wrapping_neg(), whole.wrapping_neg()) } else { (whole, beyond) };
        Some(ShortNumber { floor, ceiling, end })
    }

    /// Where `true` or `false` ends.
    #[inline(always)]
    pub fn boolean(self, at: usize) -> Option<usize> {
        let is_false = self.byte(at) == b'f';
        let last_four = at.wrapping_add(is_false.into());
        let wanted = if is_false { b"alse" } else { b"true" };
        (self.0.as_bytes().get(last_four..)?.first_chunk()? == wanted).then_some(last_four.wrapping_add(4))
    }

    /// Their value wraps round if there are too many.
    #[inline(always)]
    fn digits(self, start: usize) -> Option<(i64, usize)> {
        if let Some(eight) = self.0.as_bytes().get(start..).and_then(<[u8]>::first_chunk)
            && let Some((value, count)) = few_digits(u64::from_le_bytes(*eight))
        {
            return Some((value, start.wrapping_add(count)));
        }
        let (mut value, mut at) = (0i64, start);
        while self.byte(at).is_ascii_digit() {
            value = value.wrapping_mul(10).wrapping_add((self.byte(at) & 15).into());
            at = at.wrapping_add(1);
        }
        (at > start).then_some((value, at))
    }
}

#[inline(always)]
fn halves(bytes: &[u8; 32]) -> Option<[u8x16; 2]> {
    Some([*bytes.first_chunk()?, *bytes.last_chunk()?].map(u8x16::from_array))
}

/// The value and the number of the digits that the bytes start with, if there are one to seven. It takes no loop,
/// whose end the processor would have to guess.
#[inline(always)]
fn few_digits(bytes: u64) -> Option<(i64, usize)> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = bytes ^ (EACH * b'0' as u64);
    // A carry reaches only the bytes after the first that is no digit.
    let others = (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80);
    let count = Some(others.trailing_zeros() / 8).filter(|count| (1..8).contains(count))?;
    let ones = digits << (64 - 8 * count);
    let tens = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let hundreds = (tens.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some(((hundreds.wrapping_mul(10_000 << 32 | 1) >> 32) as i64, count as usize))
}
