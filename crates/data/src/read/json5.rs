//! What JSONC and JSON5 add to JSON, apart from escapes.

use super::json::Scanner;
use super::number;
use crate::error::Outcome;
use crate::tape::Tag;

impl<const RELAXED: bool> Scanner<'_, RELAXED> {
    pub(super) fn skip_space_and_comments(&self, start: usize) -> Outcome<usize> {
        let is_break =
            |c| matches!(c, '\n' | '\r') || (self.is_json5() && matches!(c, '\u{2028}' | '\u{2029}'));
        let is_space = |c: char| match c {
            ' ' | '\t' | '\n' | '\r' => true,
            '\u{85}' => false,
            _ => self.is_json5() && (c.is_whitespace() || c == '\u{feff}'),
        };
        let mut rest = &self.source[start..];
        loop {
            rest = rest.trim_start_matches(is_space);
            if let Some(comment) = rest.strip_prefix("//") {
                rest = comment.trim_start_matches(|c| !is_break(c));
            } else if let Some(comment) = rest.strip_prefix("/*") {
                rest = comment.split_once("*/").ok_or_else(|| self.expected("`*/`", self.source.len()))?.1;
            } else {
                return Ok(self.source.len() - rest.len());
            }
        }
    }

    /// A single-quoted string or an identifier.
    pub(super) fn json5_key(&mut self, start: usize) -> Outcome<usize> {
        if self.byte(start) == b'\'' {
            return self.escaped_string(start);
        }
        let from = self.tape.stored_text.len();
        let mut at = start;
        while let Some(written) = self.source[at..].chars().next() {
            let (character, end) = match written {
                '\\' if self.byte(at + 1) == b'u' => self.unicode_escape(at)?,
                _ => (written, at + written.len_utf8()),
            };
            let continues = character.is_numeric()
                || matches!(character, '\u{300}'..='\u{36f}' | '\u{200c}' | '\u{200d}');
            if !(character.is_alphabetic() || matches!(character, '$' | '_') || (continues && at > start)) {
                break;
            }
            self.tape.stored_text.push(character);
            at = end;
        }
        if at == start {
            return Err(self.expected("a key", start));
        }
        self.tape.push_stored(Tag::ForeignText, start..at, from);
        Ok(at)
    }

    /// A single-quoted string or a number.
    pub(super) fn json5_scalar(&mut self, start: usize) -> Outcome<usize> {
        if self.byte(start) == b'\'' {
            return self.escaped_string(start);
        }
        let rest = &self.source[start..];
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '+' | '-' | '.'));
        let text = &rest[..length.unwrap_or(rest.len())];
        let unsigned = number::unsigned(text);
        let value = match unsigned.as_bytes() {
            b"Infinity" | b"NaN" => return Err(number::not_finite(text, start)),
            [b'0', b'x' | b'X', ..] if number::is_digits(&unsigned[2..], 16) => {
                let magnitude = number::checked(&unsigned[2..], 16, start)?;
                if text.starts_with('-') { magnitude.negated() } else { magnitude }
            }
            [b'0', b'0'..=b'9', ..] => return Err(self.expected("a number with no leading zero", start)),
            _ if number::is_decimal(text) => number::checked(text, 10, start)?,
            _ => return Err(self.expected("a value", start)),
        };
        self.tape.push_foreign(Tag::ForeignNumber, start..start + text.len(), &value.to_string());
        Ok(start + text.len())
    }
}
