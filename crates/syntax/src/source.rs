//! The leaves of the syntax tree, made out of tokens.

use std::borrow::Cow;

use crate::ast::{Entry, Expr, ExprKind, Mistake, Name, Span};
use crate::backslash::{PATTERN_FUNCTION, doubled};
use crate::lexer::{Kind, Token};
use crate::spelling::unquote;

/// The text that tokens point into.
#[derive(Clone, Copy)]
pub struct Source<'s>(pub &'s str);

impl<'s> Source<'s> {
    pub fn of(self, span: Span) -> &'s str {
        &self.0[span.range()]
    }

    pub fn whole(self, kind: ExprKind<'s>) -> Expr<'s> {
        Expr { kind, span: Span::new(0..self.0.len()) }
    }

    pub fn name(self, token: Token) -> Name<'s> {
        Name { text: unquote(self.of(token.span)), span: token.span }
    }

    pub fn alias(self, token: Token) -> Name<'s> {
        Name { text: Cow::Borrowed(&self.of(token.span)[1..]), span: token.span }
    }

    /// The name in a step, past its dot and any space or comments.
    pub fn step(self, token: Token) -> Name<'s> {
        let mut name = self.of(token.span)[1..].trim_ascii_start();
        while name.starts_with('#') {
            name = name.trim_start_matches(|c| c != '\n' && c != '\r').trim_ascii_start();
        }
        Name { text: unquote(name), span: Span { start: token.span.end - name.len() as u32, ..token.span } }
    }

    #[inline]
    pub fn leaf(self, token: Token) -> Expr<'s> {
        let text = self.of(token.span);
        let kind = match token.kind {
            Kind::Word => ExprKind::Word(text),
            Kind::Number => ExprKind::Number(text),
            Kind::PlainText => ExprKind::Text(Cow::Borrowed(&text[1..text.len() - 1])),
            Kind::Text => ExprKind::Text(unquote(text)),
            Kind::Alias => ExprKind::Alias(&text[1..]),
            _ => ExprKind::Invalid(Mistake::BarePunct),
        };
        Expr { kind, span: token.span }
    }

    #[inline]
    pub fn call(self, name: Token, mut arguments: Vec<Expr<'s>>) -> ExprKind<'s> {
        let name = self.name(name);
        if let [Expr { kind: ExprKind::Text(Cow::Owned(pattern)), span }] = arguments.as_mut_slice()
            && name.text == PATTERN_FUNCTION
            && let Cow::Owned(token) = doubled(self.of(*span))
        {
            *pattern = unquote(&token).into_owned();
        }
        ExprKind::Call(name, arguments)
    }

    pub fn starts_entry(self, token: Token) -> bool {
        match token.kind {
            Kind::Declare | Kind::At | Kind::OpenTake => true,
            Kind::Function => self.of(token.span) == "export",
            kind => kind.starts_pair(),
        }
    }

    #[inline(always)]
    pub fn entry(self, key: Token, value: Expr<'s>) -> Entry<'s> {
        match key.kind {
            Kind::Template => Entry::Template(value),
            Kind::AliasKey => Entry::AliasField { name: self.alias(key), value },
            Kind::Declare => Entry::Declare { name: self.alias(key), value },
            Kind::PunctuatedKey => {
                Entry::Field { key: self.name(key), optional: false, value: self.leaf(key) }
            }
            kind => Entry::Field { key: self.name(key), optional: kind == Kind::OptionalKey, value },
        }
    }
}
