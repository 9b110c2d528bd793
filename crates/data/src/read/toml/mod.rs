//! TOML. A date or time is the string that spells it.
//!
//! The `toml` crate's tree takes tens of times the size of the text. So its parser is given a few lines at a time,
//! and the events go to a `Tree` that holds only offsets.

mod tree;

use std::borrow::Cow;

use toml_parser::decoder::{Encoding, ScalarKind};
use toml_parser::lexer::{Token, TokenKind};
use toml_parser::parser::{Event, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{Expected, ParseError, Raw, Source, Span};

use self::tree::{Kind, Node, Tree};
use super::number;
use crate::MAX_DEPTH;
use crate::error::{self, DataError, DataErrorKind, Outcome};
use crate::tape::{Tag, Tape};

/// The parser recurs on brackets.
const MOST_BRACKETS: u32 = 80;
/// It gets this many tokens, and the rest of their last statement.
const BATCH: usize = 1024;

/// The text after any byte order mark, and the offset from which the parser's spans therefore count.
#[derive(Clone, Copy)]
struct Text<'t> {
    text: &'t str,
    start: usize,
}

pub(super) fn read(tape: &mut Tape, source: &str, start: usize) -> Outcome<()> {
    let text = Text { text: &source[start..], start };
    if text.text.trim_ascii().is_empty() {
        return Err(error::empty(start));
    }
    let (mut tree, mut tokens, mut brackets) = (Tree::new(text), Vec::new(), 0usize);
    for token in Source::new(text.text).lex() {
        tokens.push(token);
        match token.kind() {
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => brackets += 1,
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => {
                brackets = brackets.saturating_sub(1)
            }
            TokenKind::Newline if brackets == 0 && tokens.len() >= BATCH => {
                text.parse(&tokens, &mut tree)?;
                tokens.clear();
            }
            _ => {}
        }
    }
    text.parse(&tokens, &mut tree)?;
    drop(tokens);
    let nodes = tree.into_nodes();
    text.write(tape, &nodes, &nodes[0], 1)
}

impl<'t> Text<'t> {
    fn parse(self, tokens: &[Token], tree: &mut Tree<'t>) -> Outcome<()> {
        let (mut malformed, mut taken) = (None, Ok(()));
        let mut take = |event: Event| {
            if taken.is_ok() {
                taken = tree.take(event);
            }
        };
        let mut checked = ValidateWhitespace::new(&mut take, Source::new(self.text));
        parse_document(tokens, &mut RecursionGuard::new(&mut checked, MOST_BRACKETS), &mut malformed);
        self.refuse(malformed).and(taken)
    }

    fn refuse(self, error: Option<ParseError>) -> Outcome<()> {
        let Some(error) = error else { return Ok(()) };
        let offset = self.start + error.unexpected().map_or(0, |span| span.start());
        if error.description().contains("recurs") {
            let message = format!("the TOML is nested deeper than the limit of {MOST_BRACKETS} levels");
            return Err(DataErrorKind::Limit.at(offset, message));
        }
        let name = |expected: &Expected| match expected {
            Expected::Literal("\n") => Some("newline".into()),
            Expected::Literal(literal) => Some(format!("`{literal}`")),
            Expected::Description(description) => Some(description.to_string()),
            _ => None,
        };
        let expected = Vec::from_iter(error.expected().into_iter().flatten().filter_map(name)).join(", ");
        let joint = if expected.is_empty() { "" } else { ", expected " };
        Err(not_toml(offset, format_args!("{}{joint}{expected}", error.description())))
    }

    fn raw(self, span: Span, encoding: Option<Encoding>) -> Raw<'t> {
        Raw::new_unchecked(self.text.get(span.start()..span.end()).unwrap_or_default(), encoding, span)
    }

    fn key(self, span: Span, encoding: Option<Encoding>) -> Outcome<Cow<'t, str>> {
        let (mut key, mut malformed) = (Cow::Borrowed(""), None);
        self.raw(span, encoding).decode_key(&mut key, &mut malformed);
        self.refuse(malformed).map(|()| key)
    }

    fn shifted(self, span: Span) -> std::ops::Range<usize> {
        self.start + span.start()..self.start + span.end()
    }

    fn write(self, tape: &mut Tape, nodes: &[Node], node: &Node, depth: usize) -> Outcome<()> {
        let tag = match node.kind {
            Kind::Scalar(encoding) => return self.write_scalar(tape, node.span(), encoding),
            Kind::Array | Kind::Tables => Tag::List,
            Kind::Implied | Kind::Headed | Kind::Dotted | Kind::Inline => Tag::Map,
        };
        let span = self.shifted(node.span());
        if depth > MAX_DEPTH {
            return Err(error::too_deep(span.start));
        }
        let (index, mut length) = (tape.open(tag, span.start), 0);
        for member in node.members(nodes) {
            if tag == Tag::Map {
                let key = self.key(member.key(), member.key_encoding)?;
                tape.push_foreign(Tag::ForeignText, self.shifted(member.key()), &key);
            }
            self.write(tape, nodes, member, depth + 1)?;
            length += 1;
        }
        tape.close(index, span.end, length);
        Ok(())
    }

    fn write_scalar(self, tape: &mut Tape, span: Span, encoding: Option<Encoding>) -> Outcome<()> {
        let (raw, mut text, mut malformed) = (self.raw(span, encoding), Cow::Borrowed(""), None);
        let kind = raw.decode_scalar(&mut text, &mut malformed);
        self.refuse(malformed)?;
        let at = self.shifted(span);
        match kind {
            // Saved with CRLF, it has the text that it would have with LF. An escaped `\r` stays.
            ScalarKind::String if raw.as_str().contains("\r\n") => {
                let (spelling, mut text) = (raw.as_str().replace("\r\n", "\n"), String::new());
                _ = Raw::new_unchecked(&spelling, encoding, span).decode_scalar(&mut text, &mut ());
                tape.push_foreign(Tag::ForeignText, at, &text);
            }
            ScalarKind::String => tape.push_foreign(Tag::ForeignText, at, &text),
            ScalarKind::DateTime => {
                text.parse::<toml_datetime::Datetime>().map_err(|error| not_toml(at.start, error))?;
                tape.push_foreign(Tag::ForeignText, at, raw.as_str());
            }
            ScalarKind::Boolean(value) => tape.push(if value { Tag::True } else { Tag::False }, at),
            ScalarKind::Float if matches!(number::unsigned(&text), "inf" | "nan") => {
                return Err(number::not_finite(&text, at.start));
            }
            ScalarKind::Float | ScalarKind::Integer(_) => {
                let radix = if let ScalarKind::Integer(radix) = kind { radix.value() } else { 10 };
                let value = number::checked(&text, radix, at.start)?;
                tape.push_foreign(Tag::ForeignNumber, at, &value.to_string());
            }
        }
        Ok(())
    }
}

fn not_toml(offset: usize, cause: impl std::fmt::Display) -> Box<DataError> {
    DataErrorKind::Syntax.at(offset, format!("not valid TOML: {cause}"))
}
