//! The JSON scanner: the hot path of every check.
//!
//! Each method takes the offset at which its construct starts and returns the one at which it ends.
//! Recursion is bounded by `MAX_DEPTH`. With `RELAXED` it also reads JSONC and JSON5.

use super::{Format, number};
use crate::MAX_DEPTH;
use crate::error::{self, DataError, DataErrorKind, Outcome, excerpt};
use crate::tape::{Tag, Tape};
use crate::text::plain_run_end;

pub(super) struct Scanner<'a, const RELAXED: bool> {
    pub tape: &'a mut Tape,
    pub source: &'a str,
    pub format: Format,
}

pub(super) fn read<const RELAXED: bool>(
    tape: &mut Tape,
    source: &str,
    start: usize,
    format: Format,
) -> Outcome<()> {
    Scanner::<RELAXED> { tape, source, format }.document(start)
}

pub(super) fn read_part(tape: &mut Tape, source: &str, depth: usize) -> Outcome<usize> {
    let mut scanner = Scanner::<false> { tape, source, format: Format::Json };
    scanner.value(0, scanner.byte(0), depth)
}

pub(super) fn read_lines(tape: &mut Tape, source: &str, start: usize) -> Outcome<()> {
    let list = tape.open(Tag::List, start);
    let (mut at, mut records) = (start, 0);
    for line in source[start..].split_inclusive('\n') {
        if !line.trim_ascii().is_empty() {
            read::<false>(tape, &source[..at + line.trim_end_matches(['\r', '\n']).len()], at, Format::Json)?;
            records += 1;
        }
        at += line.len();
    }
    tape.close(list, at, records);
    if records == 0 { Err(error::empty(start)) } else { Ok(()) }
}

impl<const RELAXED: bool> Scanner<'_, RELAXED> {
    #[inline(always)]
    fn document(&mut self, start: usize) -> Outcome<()> {
        let (at, first) = self.next_token(start)?;
        if at == self.source.len() {
            return Err(error::empty(start));
        }
        let end = self.value(at, first, 0)?;
        let (end, _) = self.next_token(end)?;
        if end < self.source.len() {
            let message = format!("{} follows the end of the JSON value", self.describe(end));
            return Err(DataErrorKind::TrailingText.at(end, message));
        }
        Ok(())
    }

    /// Zero at the end, which no rule of the grammar accepts.
    #[inline(always)]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.source.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn is_json5(&self) -> bool {
        RELAXED && self.format == Format::Json5
    }

    /// Skips white space, and returns the next offset and the byte there.
    #[inline(always)]
    fn next_token(&self, mut at: usize) -> Outcome<(usize, u8)> {
        if RELAXED {
            at = self.skip_space_and_comments(at)?;
        }
        loop {
            let byte = self.byte(at);
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Ok((at, byte));
            }
            at = after(at);
        }
    }

    /// Like `next_token`, but quicker where `likely` comes at once.
    #[inline(always)]
    fn next_token_likely(&self, at: usize, likely: u8) -> Outcome<(usize, u8)> {
        if self.byte(at) == likely { Ok((at, likely)) } else { self.next_token(at) }
    }

    #[inline(always)]
    fn value(&mut self, at: usize, first: u8, depth: usize) -> Outcome<usize> {
        if first == b'"' {
            return self.string(at);
        }
        match first {
            b'{' => self.map(at, after(depth)),
            b'[' => self.list(at, after(depth)),
            b't' => self.word(at, "true", Tag::True),
            b'f' => self.word(at, "false", Tag::False),
            b'n' => self.word(at, "null", Tag::Null),
            _ if self.is_json5() => self.json5_scalar(at),
            b'-' | b'0'..=b'9' => self.number(at, first),
            _ => Err(self.expected("a value", at)),
        }
    }

    fn list(&mut self, start: usize, depth: usize) -> Outcome<usize> {
        if depth > MAX_DEPTH {
            return Err(error::too_deep(start));
        }
        let index = self.tape.open(Tag::List, start);
        let mut length = 0;
        let (mut at, mut byte) = self.next_token(after(start))?;
        while byte != b']' || (length > 0 && !RELAXED) {
            at = self.value(at, byte, depth)?;
            length = after(length);
            (at, byte) = self.next_token_likely(at, b',')?;
            match byte {
                b',' => (at, byte) = self.next_token(after(at))?,
                b']' => break,
                _ => return Err(self.expected("`,` or `]`", at)),
            }
        }
        self.tape.close(index, after(at), length);
        Ok(after(at))
    }

    fn map(&mut self, start: usize, depth: usize) -> Outcome<usize> {
        if depth > MAX_DEPTH {
            return Err(error::too_deep(start));
        }
        let index = self.tape.open(Tag::Map, start);
        let mut length = 0;
        // Equal keys have the same sketch, so most maps need no comparison of keys.
        let (mut sketches, mut may_repeat) = ([false; 256], false);
        let (mut at, mut byte) = self.next_token_likely(after(start), b'"')?;
        while byte != b'}' || (length > 0 && !RELAXED) {
            let stop = if byte == b'"' { plain_run_end(self.source.as_bytes(), after(at)) } else { at };
            if byte == b'"' && self.is_at(stop, b"\":") {
                self.tape.push(Tag::Text, at..after(stop));
                may_repeat |= std::mem::replace(&mut sketches[self.sketch(at, stop)], true);
                at = stop.wrapping_add(2);
            } else {
                let sketch;
                (at, sketch) = self.key_and_colon(at, byte)?;
                may_repeat |= sketch.is_none_or(|sketch| std::mem::replace(&mut sketches[sketch], true));
            }
            (at, byte) = self.next_token(at)?;
            at = self.value(at, byte, depth)?;
            length = after(length);
            if self.is_at(at, b",\"") {
                (at, byte) = (after(at), b'"');
                continue;
            }
            (at, byte) = self.next_token(at)?;
            match byte {
                b',' => (at, byte) = self.next_token(after(at))?,
                b'}' => break,
                _ => return Err(self.expected("`,` or `}`", at)),
            }
        }
        self.tape.close(index, after(at), length);
        if may_repeat {
            self.tape.check_keys(self.source, index)?;
        }
        Ok(after(at))
    }

    #[inline(always)]
    fn is_at(&self, at: usize, pair: &[u8; 2]) -> bool {
        self.source.as_bytes().get(at..at.wrapping_add(2)) == Some(pair)
    }

    /// A byte that equal keys share, for the plain key between the quotes at `open` and `close`.
    #[inline(always)]
    fn sketch(&self, open: usize, close: usize) -> usize {
        let places = [after(open), open.wrapping_add(close) / 2, close.wrapping_sub(1)];
        let sketch = places
            .iter()
            .fold(close.wrapping_sub(open) as u32, |bits, at| bits << 8 | u32::from(self.byte(*at)));
        (sketch.wrapping_mul(0x9e37_79b1) >> 24) as usize
    }

    /// Any key, up to the end of its colon. It has no sketch if its spelling is not its text.
    #[inline(never)]
    fn key_and_colon(&mut self, start: usize, first: u8) -> Outcome<(usize, Option<usize>)> {
        let (end, sketch) = match first {
            b'"' => match self.plain_string(start) {
                Some(end) => (end, Some(self.sketch(start, end - 1))),
                None => (self.escaped_string(start)?, None),
            },
            _ if self.is_json5() => (self.json5_key(start)?, None),
            _ => return Err(self.expected("a key in double quotes", start)),
        };
        match self.next_token(end)? {
            (at, b':') => Ok((after(at), sketch)),
            (at, _) => Err(self.expected("`:`", at)),
        }
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Outcome<usize> {
        match self.plain_string(start) {
            Some(end) => Ok(end),
            None => self.escaped_string(start),
        }
    }

    #[inline(always)]
    fn plain_string(&mut self, start: usize) -> Option<usize> {
        let stop = plain_run_end(self.source.as_bytes(), after(start));
        (self.byte(stop) == b'"').then(|| {
            self.tape.push(Tag::Text, start..after(stop));
            after(stop)
        })
    }

    #[inline(always)]
    fn word(&mut self, start: usize, word: &str, tag: Tag) -> Outcome<usize> {
        let end = start.wrapping_add(word.len());
        if self.source.as_bytes().get(start..end) != Some(word.as_bytes()) {
            let cut_off = word.starts_with(&self.source[start..]);
            return Err(self.expected("a value", if cut_off { self.source.len() } else { start }));
        }
        self.tape.push(tag, start..end);
        Ok(end)
    }

    #[inline(always)]
    fn number(&mut self, start: usize, first: u8) -> Outcome<usize> {
        let digits = if first == b'-' { after(start) } else { start };
        let end = self.digits(digits)?;
        if self.byte(digits) == b'0' && end > after(digits) {
            return Err(DataErrorKind::Syntax.at(start, "a JSON number cannot have a leading zero"));
        }
        if end.wrapping_sub(start) > 18 || matches!(self.byte(end), b'.' | b'e' | b'E') {
            return self.long_number(start, end);
        }
        self.tape.push(Tag::Integer, start..end);
        Ok(end)
    }

    /// Goes on from `end`, where the whole part stops.
    fn long_number(&mut self, start: usize, mut end: usize) -> Outcome<usize> {
        if self.byte(end) == b'.' {
            end = self.digits(end + 1)?;
        }
        let mut exponent_digits = 0;
        if matches!(self.byte(end), b'e' | b'E') {
            let digits = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            end = self.digits(digits)?;
            exponent_digits = end - digits;
        }
        // Anything shorter is below 10^300.
        if exponent_digits > 2 || end - start > 200 {
            number::checked(&self.source[start..end], 10, start)?;
        }
        self.tape.push(Tag::Number, start..end);
        Ok(end)
    }

    #[inline(always)]
    fn digits(&self, start: usize) -> Outcome<usize> {
        let mut at = start;
        while self.byte(at).is_ascii_digit() {
            at = after(at);
        }
        if at == start { Err(self.expected("a digit", at)) } else { Ok(at) }
    }

    #[cold]
    pub(super) fn expected(&self, what: &str, at: usize) -> Box<DataError> {
        if at >= self.source.len() {
            let message = format!("the JSON text is cut off: expected {what}");
            return DataErrorKind::CutOff.at(self.source.len(), message);
        }
        let after_comma = self.source[..at].trim_ascii_end().ends_with(',');
        let hint = match self.source[at..].chars().next() {
            Some(']' | '}') if after_comma && !RELAXED => " (JSON allows no trailing comma)",
            Some('/' | '#') if !RELAXED => " (JSON has no comments)",
            Some('\'' | '‘' | '’' | '“' | '”') => " (JSON strings take straight double quotes)",
            _ => "",
        };
        DataErrorKind::Syntax.at(at, format!("expected {what}, found {}{hint}", self.describe(at)))
    }

    /// The word or character at `at`.
    #[cold]
    fn describe(&self, at: usize) -> String {
        let rest = &self.source[at..];
        let word = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        excerpt(&rest[..word.max(rest.ceil_char_boundary(1))])
    }
}

/// `count + 1` without the overflow check: offsets and counts stay near `MAX_BYTES`.
#[inline(always)]
fn after(count: usize) -> usize {
    count.wrapping_add(1)
}
