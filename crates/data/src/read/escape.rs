//! Strings with escapes, in JSON and JSON5.

use super::json::Scanner;
use crate::error::{DataErrorKind, Outcome};
use crate::tape::Tag;
use crate::text::plain_run_end;

impl<const RELAXED: bool> Scanner<'_, RELAXED> {
    /// Reads the string whose opening quote is at `start`, and stores its text.
    #[inline(never)]
    pub(super) fn escaped_string(&mut self, start: usize) -> Outcome<usize> {
        let quote = self.byte(start);
        let from = self.tape.stored_text.len();
        let mut at = start + 1;
        loop {
            let stop = match quote {
                b'"' => plain_run_end(self.source.as_bytes(), at),
                _ => {
                    self.source[at..].find(['\'', '\\', '\n', '\r']).map_or(self.source.len(), |run| at + run)
                }
            };
            self.tape.stored_text.push_str(&self.source[at..stop]);
            at = stop + 1;
            match self.byte(stop) {
                _ if stop == self.source.len() => return Err(self.expected("a closing quote", stop)),
                byte if byte == quote => break,
                b'\\' => at = self.escape(stop)?,
                b'\n' | b'\r' => {
                    let message = "the string has no closing quote on its line; write a line break as \\n";
                    return Err(DataErrorKind::Syntax.at(stop, message));
                }
                control if self.is_json5() => self.tape.stored_text.push(control.into()),
                control => {
                    let message =
                        format!("a control character in a string must be written as \\u{control:04x}");
                    return Err(DataErrorKind::Syntax.at(stop, message));
                }
            }
        }
        let tag = if self.is_json5() { Tag::ForeignText } else { Tag::EscapedText };
        self.tape.push_stored(tag, start..at, from);
        Ok(at)
    }

    /// Stores what the escape with its backslash at `start` stands for.
    #[inline]
    fn escape(&mut self, start: usize) -> Outcome<usize> {
        let end = start + 2;
        let (character, end) = match self.byte(start + 1) {
            byte @ (b'"' | b'\\' | b'/') => (byte.into(), end),
            b'b' => ('\u{8}', end),
            b'f' => ('\u{c}', end),
            b'n' => ('\n', end),
            b'r' => ('\r', end),
            b't' => ('\t', end),
            b'u' => self.unicode_escape(start)?,
            _ if self.is_json5() => return self.json5_escape(start),
            _ => return Err(self.expected("an escape (a backslash itself is written \\\\)", start + 1)),
        };
        self.tape.stored_text.push(character);
        Ok(end)
    }

    fn json5_escape(&mut self, start: usize) -> Outcome<usize> {
        let at = start + 1;
        let (character, end) = match self.source[at..].chars().next() {
            Some('\r') if self.byte(at + 1) == b'\n' => return Ok(at + 2),
            Some(line_break @ ('\n' | '\r' | '\u{2028}' | '\u{2029}')) => {
                return Ok(at + line_break.len_utf8());
            }
            Some('v') => ('\u{b}', at + 1),
            Some('0') if !self.byte(at + 1).is_ascii_digit() => ('\0', at + 1),
            Some('x') => ((self.hex(at + 1, 2)? as u8).into(), at + 3),
            Some('0'..='9') | None => return Err(self.expected("an escape", at)),
            Some(itself) => (itself, at + itself.len_utf8()),
        };
        self.tape.stored_text.push(character);
        Ok(end)
    }

    /// One `\uXXXX`, or a surrogate pair of them.
    pub(super) fn unicode_escape(&self, start: usize) -> Outcome<(char, usize)> {
        let (mut code, mut end) = (self.hex(start + 2, 4)?, start + 6);
        if (0xd800..0xdc00).contains(&code) && self.source[end..].starts_with("\\u") {
            let low = self.hex(end + 2, 4)?;
            if (0xdc00..0xe000).contains(&low) {
                (code, end) = (0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00), end + 6);
            }
        }
        let half = || format!("\\u{code:04x} is half of a surrogate pair, and stands for no character");
        Ok((char::from_u32(code).ok_or_else(|| DataErrorKind::Encoding.at(start, half()))?, end))
    }

    #[inline]
    fn hex(&self, start: usize, digits: usize) -> Outcome<u32> {
        (start..start + digits).try_fold(0, |code, at| match char::from(self.byte(at)).to_digit(16) {
            Some(digit) => Ok(code << 4 | digit),
            None => Err(self.expected("a hexadecimal digit", at)),
        })
    }
}
