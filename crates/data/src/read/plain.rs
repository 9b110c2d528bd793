//! The usual spellings of JSON's scalars, for a reader that knows what it expects and keeps no tokens.
//! `None` never means that the text is wrong: only the scanner can say so.

use std::ops::Range;

use wide::u8x16;

use crate::text::plain_run_end;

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
    /// It lies between these, which are equal if it has no point.
    pub floor: i64,
    pub ceiling: i64,
    pub end: usize,
}

impl Plain<'_> {
    /// Zero at the end, which no rule of the grammar accepts.
    #[inline(always)]
    pub fn byte(self, at: usize) -> u8 {
        self.0.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// What stands between the quotes of a string with no escapes.
    #[inline(always)]
    pub fn string(self, at: usize) -> Option<Range<usize>> {
        if self.byte(at) != b'"' {
            return None;
        }
        let start = at.wrapping_add(1);
        let end = plain_run_end(self.0.as_bytes(), start);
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
        let has_point = self.byte(end) == b'.';
        if has_point {
            (_, end) = self.digits(end.wrapping_add(1))?;
        }
        if end.wrapping_sub(start) > SAFE_DIGITS || self.byte(end) | 0x20 == b'e' {
            return None;
        }
        let beyond = whole.wrapping_add(has_point.into());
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
        let (mut value, mut at) = (0i64, start);
        while self.byte(at).is_ascii_digit() {
            value = value.wrapping_mul(10).wrapping_add((self.byte(at) & 15).into());
            at = at.wrapping_add(1);
        }
        (at > start).then_some((value, at))
    }
}
