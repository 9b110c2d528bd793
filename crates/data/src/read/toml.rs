//! TOML. A date or time is the string that spells it.

use std::ops::Range;

use toml::de::{DeTable, DeValue};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::number;
use crate::MAX_DEPTH;
use crate::error::{self, DataErrorKind, Outcome};
use crate::tape::{Tag, Tape};

pub(super) fn read(tape: &mut Tape, source: &str, start: usize) -> Outcome<()> {
    let text = &source[start..];
    if text.trim_ascii().is_empty() {
        return Err(error::empty(start));
    }
    check_depth(text, start)?;
    let table = DeTable::parse(text).map_err(|error| {
        let span = error.span().unwrap_or_default();
        let offset = start + span.start;
        match error.message() {
            "duplicate key" => error::repeated_key(text.get(span).unwrap_or_default(), offset),
            deep if deep.contains("recurs") => {
                DataErrorKind::Limit.at(offset, "the TOML is nested deeper than the limit of 80 levels")
            }
            other => DataErrorKind::Syntax.at(offset, format!("not valid TOML: {other}")),
        }
    })?;
    Writer { tape, source, start }.value(&DeValue::Table(table.into_inner()), 0..text.len(), 1)
}

/// The parser bounds brackets and dotted keys each alone. Together they can nest deeply enough to
/// overflow the stack as its tree is dropped.
fn check_depth(text: &str, start: usize) -> Outcome<()> {
    let mut open = Vec::new();
    let mut depth = 0;
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depth += 1;
                open.push(depth);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => depth = open.pop().unwrap_or(0),
            TokenKind::Comma | TokenKind::Newline => depth = open.last().copied().unwrap_or(0),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(error::too_deep(start + token.span().start()));
        }
    }
    Ok(())
}

/// The text of a string that was saved with CRLF, as it would be with LF. An escaped `\r` stays.
fn with_line_feeds(spelling: &str) -> Option<String> {
    let spelling = spelling.contains("\r\n").then(|| spelling.replace("\r\n", "\n"))?;
    DeValue::parse(&spelling).ok()?.get_ref().as_str().map(str::to_owned)
}

struct Writer<'a> {
    tape: &'a mut Tape,
    source: &'a str,
    /// The offset in `source` from which the parser's spans count.
    start: usize,
}

impl Writer<'_> {
    fn shifted(&self, span: Range<usize>) -> Range<usize> {
        self.start + span.start..self.start + span.end
    }

    fn value(&mut self, value: &DeValue, span: Range<usize>, depth: usize) -> Outcome<()> {
        let span = self.shifted(span);
        match value {
            DeValue::String(text) => {
                let spelling = self.source.get(span.clone()).unwrap_or_default();
                self.tape.push_foreign(
                    Tag::ForeignText,
                    span,
                    with_line_feeds(spelling).as_deref().unwrap_or(text),
                );
            }
            DeValue::Datetime(_) => {
                let spelling = self.source.get(span.clone()).unwrap_or_default();
                self.tape.push_foreign(Tag::ForeignText, span, spelling);
            }
            DeValue::Boolean(value) => self.tape.push(if *value { Tag::True } else { Tag::False }, span),
            DeValue::Integer(integer) => self.number(integer.as_str(), integer.radix(), span)?,
            DeValue::Float(float) => self.number(float.as_str(), 10, span)?,
            DeValue::Array(_) | DeValue::Table(_) if depth > MAX_DEPTH => {
                return Err(error::too_deep(span.start));
            }
            DeValue::Array(array) => {
                let index = self.tape.open(Tag::List, span.start);
                for item in array.iter() {
                    self.value(item.get_ref(), item.span(), depth + 1)?;
                }
                self.tape.close(index, span.end, array.len());
            }
            DeValue::Table(table) => {
                let index = self.tape.open(Tag::Map, span.start);
                let mut entries: Vec<_> = table.iter().collect();
                entries.sort_unstable_by_key(|(key, _)| key.span().start);
                for (key, value) in entries {
                    self.tape.push_foreign(Tag::ForeignText, self.shifted(key.span()), key.get_ref());
                    self.value(value.get_ref(), value.span(), depth + 1)?;
                }
                self.tape.close(index, span.end, table.len());
            }
        }
        Ok(())
    }

    fn number(&mut self, text: &str, radix: u32, span: Range<usize>) -> Outcome<()> {
        if matches!(number::unsigned(text), "inf" | "nan") {
            return Err(number::not_finite(text, span.start));
        }
        let value = number::checked(text, radix, span.start)?;
        self.tape.push_foreign(Tag::ForeignNumber, span, &value.to_string());
        Ok(())
    }
}
