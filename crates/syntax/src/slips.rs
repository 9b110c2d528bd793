//! Text that parses, and says something other than it seems to.
//!
//! Indentation means nothing, and a chain without braces holds one key. So here `limit` is no key of `search`,
//! which is an error:
//!
//! ```text
//! search:
//!   query: string
//!   limit: max(5)
//! ```

use crate::ast::Span;
use crate::backslash::{self, PATTERN_FUNCTION};
use crate::diagnose::{MAX_ERRORS, shown};
use crate::lexer::{Kind, Token};
use crate::{ErrorKind, SyntaxError};

/// A column is not counted further than this, so a long line costs no more than a short one.
const WIDEST: usize = 400;
const TAB: usize = 4;
const MOST_SLIPS: usize = 1000;

/// Something that the language allows, and that a reader who must be sure of a document refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    pub span: Span,
    /// Names the cause and the right spelling, in one line.
    pub message: String,
}

#[derive(Default)]
pub(crate) struct Found {
    pub errors: Vec<SyntaxError>,
    pub slips: Vec<Slip>,
}

/// The latest statement inside one pair of brackets, by the indexes of its tokens.
#[derive(Clone, Copy, Default)]
struct Statement {
    head: usize,
    /// The first key of the chain that follows the head, and the last that starts a line.
    first_link: Option<usize>,
    hanging_link: Option<usize>,
}

struct Page<'t> {
    text: &'t str,
    tokens: &'t [Token],
}

pub(crate) fn find(text: &str, tokens: &[Token]) -> Found {
    use Kind::*;
    let (page, mut found) = (Page { text, tokens }, Found::default());
    let (mut outer, mut statement) = (Vec::new(), None::<Statement>);
    let mut before = End;
    for (at, token) in tokens.iter().enumerate() {
        match token.kind {
            OpenMap | OpenSet | OpenTake | OpenList | OpenGroup | OpenCall => outer.push(statement.take()),
            CloseMap | CloseList | CloseGroup => statement = outer.pop().flatten(),
            Key | OptionalKey | AliasKey | Template | Declare => match &mut statement {
                Some(chain) if before.starts_pair() || matches!(before, Declare | Meet | Choice) => {
                    chain.first_link.get_or_insert(at);
                    if let Some(indent) = page.indent(at) {
                        chain.hanging_link = Some(at);
                        found.note(page.swallowed(at, indent));
                    }
                }
                Some(chain) if chain.first_link.is_some() && page.seems_under(*chain, at) => {
                    found.refuse(&page, chain.head, at)
                }
                // What follows on the next line is still measured against the chain.
                Some(chain) if chain.first_link.is_some() && page.indent(at).is_none() => {}
                _ => statement = Some(Statement { head: at, ..Statement::default() }),
            },
            _ => {}
        }
        if matches!(token.kind, Text | Key | OptionalKey | Step) && page.is_quoted(*token) {
            found.note(page.backslash(at));
        }
        before = token.kind;
    }
    found
}

impl Found {
    fn note(&mut self, slip: Option<Slip>) {
        if self.slips.len() < MOST_SLIPS {
            self.slips.extend(slip);
        }
    }

    #[cold]
    fn refuse(&mut self, page: &Page<'_>, head: usize, key: usize) {
        if self.errors.len() < MAX_ERRORS {
            let [head_name, name] = [head, key].map(|at| shown(page.text, page.tokens[at]));
            let message = format!(
                "{name} is indented under {head_name}, but only braces nest: write `a: {{ b: 1, c: 2 }}`, or \
                 move this key back to the left"
            );
            self.errors.push(SyntaxError {
                kind: ErrorKind::Indentation,
                span: page.tokens[key].span,
                message,
            });
        }
    }
}

impl Page<'_> {
    /// The bytes of a token's line that stand before it, if they are few and all pass the test.
    #[inline]
    fn lead(&self, at: usize, test: impl Fn(u8) -> bool) -> Option<&[u8]> {
        let before = &self.text.as_bytes()[..self.tokens[at].span.start as usize];
        let is_break = |byte| matches!(byte, b'\n' | b'\r');
        let length =
            before.iter().rev().take(WIDEST).take_while(|&&byte| !is_break(byte) && test(byte)).count();
        let (earlier, lead) = before.split_at(before.len() - length);
        earlier.last().is_none_or(|&byte| is_break(byte)).then_some(lead)
    }

    /// The column of a token that starts its line.
    fn indent(&self, at: usize) -> Option<usize> {
        self.lead(at, is_blank).map(width)
    }

    fn column(&self, at: usize) -> Option<usize> {
        self.lead(at, |_| true).map(width)
    }

    /// The indent of the line that holds a token.
    fn margin(&self, at: usize) -> Option<usize> {
        self.lead(at, |_| true)?.split(|&byte| !is_blank(byte)).next().map(width)
    }

    fn seems_under(&self, chain: Statement, key: usize) -> bool {
        let hanging = chain.hanging_link.and_then(|link| self.indent(link).map(|indent| (link, indent)));
        let hanging =
            hanging.filter(|(_, indent)| self.margin(chain.head).is_some_and(|head| *indent > head));
        let Some(indent) = self.indent(key) else {
            let line_start =
                |at: usize| Some(self.tokens[at].span.start as usize - self.lead(at, |_| true)?.len());
            return hanging.is_some_and(|(link, _)| line_start(link) == line_start(key));
        };
        if indent == 0 {
            return false;
        }
        match self.indent(chain.head) {
            Some(head) => indent > head,
            // After an opening bracket on the same line, keys are indented in many ways.
            None => {
                let first = chain.first_link.filter(|link| self.indent(*link).is_none() || hanging.is_some());
                let column = first.and_then(|link| self.column(link));
                column.into_iter().chain(hanging.map(|(_, indent)| indent)).any(|column| indent >= column)
            }
        }
    }

    /// A key with nothing after its colon takes the next line as its value, however that is indented.
    fn swallowed(&self, link: usize, indent: usize) -> Option<Slip> {
        let key = self.tokens[link - 1];
        if !key.kind.starts_pair() || indent > self.margin(link - 1)? {
            return None;
        }
        let message = format!(
            "{} has no value on its line, so it takes {} as its own key: give it a value. A `#` starts a comment",
            shown(self.text, key),
            shown(self.text, self.tokens[link])
        );
        Some(Slip { span: key.span, message })
    }

    #[inline]
    fn is_quoted(&self, token: Token) -> bool {
        matches!(self.text.as_bytes().get(token.span.end as usize - 1), Some(b'"' | b'\'' | b'`'))
    }

    fn backslash(&self, at: usize) -> Option<Slip> {
        let span = self.tokens[at].span;
        let is_pattern = matches!(
            self.tokens.get(at.wrapping_sub(2)..at + 2),
            Some([name, Token { kind: Kind::OpenCall, .. }, _, Token { kind: Kind::CloseGroup, .. }])
                if crate::unquote(&self.text[name.span.range()]) == PATTERN_FUNCTION
        );
        let (offset, message) = backslash::slip(&self.text[span.range()], is_pattern)?;
        let start = span.start + offset as u32;
        Some(Slip { span: Span { start, end: start + 1 }, message })
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn width(lead: &[u8]) -> usize {
    lead.iter().fold(0, |width, byte| match byte {
        b'\t' => width + TAB - width % TAB,
        // The rest of a character.
        0x80..0xc0 => width,
        _ => width + 1,
    })
}
