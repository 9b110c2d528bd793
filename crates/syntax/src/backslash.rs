//! Backslashes that are likely to be meant for a pattern, and not as escapes of the language.

use std::borrow::Cow;

use crate::spelling::escape;

/// The function whose string, if it is written right there, keeps such backslashes.
pub(crate) const PATTERN_FUNCTION: &str = "re";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stray {
    /// It starts no escape, as in `\.`.
    Dropped,
    /// `\b`, which a pattern takes for a word boundary.
    Backspace,
    /// `\x2e` and the like: the character would be an operator of the pattern, where its code is not.
    Operator,
}

/// The offset of each in a quoted token, and whether an escaped backslash is waiting for that character.
fn strays(token: &str) -> impl Iterator<Item = (usize, Stray, bool)> {
    let (mut next, mut is_waiting) = (0, false);
    std::iter::from_fn(move || {
        loop {
            let at = next + token.get(next..)?.find('\\')?;
            let after = &token[at + 1..];
            let (c, length) = escape(after)?;
            let follows = is_waiting && at == next;
            (next, is_waiting) = (at + 1 + length, after.starts_with('\\') && !follows);
            let stray = match after.as_bytes().first()? {
                b'x' | b'u' if !follows && "\\.+*?()[]{}^$|-\u{8}".contains(c) => Stray::Operator,
                b'x' | b'u' | b't' | b'n' | b'v' | b'f' | b'r' | b'\\' | b'/' | b'"' | b'\'' | b'`' => {
                    continue;
                }
                b'b' => Stray::Backspace,
                _ => Stray::Dropped,
            };
            return Some((at, stray, follows));
        }
    })
}

/// A pattern's quoted token as an ordinary string spells it.
pub(crate) fn doubled(token: &str) -> Cow<'_, str> {
    let (mut text, mut copied) = (String::new(), 0);
    for (at, ..) in strays(token) {
        text.extend([&token[copied..at], "\\"]);
        copied = at;
    }
    if text.is_empty() { token.into() } else { (text + &token[copied..]).into() }
}

/// The offset of a token's first backslash that does not do what it seems to, and the advice.
pub(crate) fn slip(token: &str, is_pattern: bool) -> Option<(usize, String)> {
    let is_slip = |(_, stray, follows): &(usize, Stray, bool)| {
        if is_pattern { *follows } else { *stray != Stray::Operator }
    };
    let (at, stray, _) = strays(token).find(is_slip)?;
    let next = token[at + 1..].chars().next()?.escape_debug();
    let advice = if is_pattern {
        format!(
            "three backslashes can be read in two ways: write `\\\\{next}` for an escape of the pattern, and \
             `\\\\\\\\` for a backslash in the text"
        )
    } else if stray == Stray::Backspace {
        "outside re(\"...\"), `\\b` is a backspace: write `\\\\b` for a word boundary, or `\\x08`".into()
    } else {
        format!("outside re(\"...\"), this backslash is dropped: write `\\\\{next}` to keep it")
    };
    Some((at, advice))
}
