//! How strings are spelled: bare words, quotes and escapes, read and written.

use std::borrow::Cow;
use std::fmt::Write;

use crate::lexer::is_number;
use crate::{Visible, is_hidden};

/// Words that are not strings where a value stands. All of them are ordinary keys.
pub const KEYWORDS: [&str; 13] = [
    "_",
    "bigdecimal",
    "biginteger",
    "boolean",
    "false",
    "float",
    "integer",
    "nil",
    "null",
    "number",
    "string",
    "top",
    "true",
];

pub(crate) fn is_word_char(c: char) -> bool {
    // Many scripts need combining marks, which are not alphanumeric.
    c == '-' || unicode_ident::is_xid_continue(c) || (!c.is_ascii() && c.is_alphanumeric())
}

/// Whether a key needs no quotes.
pub fn is_bare_key(text: &str) -> bool {
    is_bare_step(text) && !text.contains(is_hidden)
}

/// Whether a step of a path needs no quotes.
pub fn is_bare_step(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_word_char)
}

/// Whether a string is still that string without its quotes.
pub fn is_bare_value(text: &str) -> bool {
    is_bare_key(text) && !KEYWORDS.contains(&text) && !is_number(text)
}

/// The string in double quotes, with nothing hidden in it. The result is a JSON string too.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for c in text.chars() {
        match c {
            '"' => quoted.push_str("\\\""),
            '\\' => quoted.push_str("\\\\"),
            '\u{c}' => quoted.push_str("\\f"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if is_hidden(c) => _ = write!(quoted, "{}", Visible(c.encode_utf8(&mut [0; 4]))),
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted
}

/// Reads the escape that follows a backslash: its character and its length in bytes.
pub(crate) fn escape(text: &str) -> Option<(char, usize)> {
    let hex = |digits: &str| u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'));
    let first = text.chars().next()?;
    let (code, length) = match first {
        'b' => (8, 1),
        't' => (9, 1),
        'n' => (10, 1),
        'v' => (11, 1),
        'f' => (12, 1),
        'r' => (13, 1),
        '\r' if text.starts_with("\r\n") => (10, 2),
        'x' => (hex(text.get(1..3)?)?, 3),
        'u' if text.starts_with("u{") => {
            let end = 2 + text[2..].find(|c: char| !c.is_ascii_hexdigit())?;
            (hex(&text[2..end]).filter(|_| text[end..].starts_with('}'))?, end + 1)
        }
        'u' => match hex(text.get(1..5)?)? {
            high @ 0xD800..0xDC00 => {
                let low = hex(text.get(5..11)?.strip_prefix("\\u")?)?;
                let pair = char::decode_utf16([high as u16, low as u16]).next()?.ok()?;
                (pair.into(), 11)
            }
            code => (code, 5),
        },
        _ => (first.into(), first.len_utf8()),
    };
    Some((char::from_u32(code)?, length))
}

/// The string that a token spells, whether bare or quoted. A bad escape, which the lexer refuses, is U+FFFD.
#[inline]
pub fn unquote(token: &str) -> Cow<'_, str> {
    match token.as_bytes() {
        [b'"' | b'\'' | b'`', ..] => unescape(token),
        _ => Cow::Borrowed(token),
    }
}

fn unescape(token: &str) -> Cow<'_, str> {
    let mut rest = token.get(1..token.len() - 1).unwrap_or_default();
    let mut text = String::new();
    while let Some(at) = rest.bytes().position(|byte| byte == b'\\' || byte == b'\r') {
        text.push_str(&rest[..at]);
        let after = &rest[at + 1..];
        // A line end inside backticks is `\n` however the file was saved.
        let (c, length) = match rest.as_bytes()[at] {
            b'\r' => ('\n', usize::from(after.starts_with('\n'))),
            _ => escape(after).unwrap_or((char::REPLACEMENT_CHARACTER, 0)),
        };
        text.push(c);
        rest = &after[length..];
    }
    if text.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(text + rest) }
}
