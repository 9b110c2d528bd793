//! Bytes as text, offsets as rows and columns, and text as JSON.

use wide::u8x16;

use crate::error::{DataError, DataErrorKind, Outcome};

const BOM: &str = "\u{feff}";

/// The bytes as UTF-8 text, without any byte order mark.
pub fn decode(bytes: &[u8]) -> Result<&str, DataError> {
    let text = utf8(bytes).map_err(|error| *error)?;
    Ok(&text[bom_length(bytes)..])
}

/// The bytes as UTF-8 text, with any byte order mark left in so that offsets hold.
#[inline]
pub(crate) fn utf8(bytes: &[u8]) -> Outcome<&str> {
    // Without its mark, UTF-16 that spells ASCII is valid UTF-8 in which every other byte is zero.
    if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..] = bytes {
        return Err(DataErrorKind::Encoding.at(0, "the text is UTF-16; save it as UTF-8"));
    }
    simdutf8::compat::from_utf8(bytes).map_err(|error| {
        DataErrorKind::Encoding.at(error.valid_up_to(), "the text is not valid UTF-8; save it as UTF-8")
    })
}

#[inline]
pub(crate) fn bom_length(bytes: &[u8]) -> usize {
    if bytes.starts_with(BOM.as_bytes()) { BOM.len() } else { 0 }
}

/// The row and column of a byte offset, both from 1. Columns count characters.
pub fn position(bytes: &[u8], offset: usize) -> (usize, usize) {
    let before = &bytes[..offset.min(bytes.len())];
    let before = &before[bom_length(before)..];
    let row = before.iter().filter(|&&byte| byte == b'\n').count();
    let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let column = line.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
    (row + 1, column + 1)
}

/// Appends `text` as a JSON string, escaping only what JSON requires.
pub fn write_json_string(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    let mut at = 0;
    loop {
        let stop = plain_run_end(text.as_bytes(), at);
        out.push_str(&text[at..stop]);
        let Some(&byte) = text.as_bytes().get(stop) else { break };
        match byte {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            0x08 => out.push_str("\\b"),
            0x0c => out.push_str("\\f"),
            _ => {
                out.push_str("\\u00");
                out.extend([byte >> 4, byte & 15].into_iter().filter_map(|n| char::from_digit(n.into(), 16)));
            }
        }
        at = stop + 1;
    }
    out.push('"');
}

/// The offset of the first quote, backslash or control character from `at`, or else of the end.
#[inline(always)]
pub(crate) fn plain_run_end(bytes: &[u8], mut at: usize) -> usize {
    let Some(last) = bytes.len().checked_sub(16) else { return short_run_end(bytes, at) };
    let sixteen = |at: usize| u8x16::from_array(bytes[at..].first_chunk().copied().unwrap_or_default());
    while at <= last {
        match stops(sixteen(at)) {
            0 => at = at.wrapping_add(16),
            found => return at.wrapping_add(found.trailing_zeros() as usize),
        }
    }
    // The last sixteen bytes, less those that are behind, and a stop for the end.
    let found = (stops(sixteen(last)) | 1 << 16).wrapping_shr(at.wrapping_sub(last) as u32);
    at.wrapping_add(found.trailing_zeros() as usize)
}

/// A bit for each byte that ends a plain run.
#[inline(always)]
pub(crate) fn stops(chunk: u8x16) -> u32 {
    let is = |byte| chunk.simd_eq(u8x16::splat(byte));
    (is(b'"') | is(b'\\') | chunk.simd_eq(chunk.min(u8x16::splat(0x1f)))).to_bitmask()
}

#[cold]
fn short_run_end(bytes: &[u8], at: usize) -> usize {
    let stop = bytes[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
    stop.map_or(bytes.len(), |stop| at + stop)
}
