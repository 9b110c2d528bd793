//! Finds and words the syntax errors of a text.
//!
//! After an error the statement that holds it is cut out and the rest is parsed again, so that one
//! mistake gives one error and the grammar needs no recovery rules.

use chumsky::error::Cheap;

use crate::MAX_DEPTH;
use crate::ast::{Expr, Span};
use crate::grammar::{self, Stop};
use crate::lexer::{Kind, Token};

pub(crate) const MAX_ERRORS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub span: Span,
    /// Names the cause, in one line.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Unexpected,
    UnterminatedString,
    Unprintable,
    InvalidUnicode,
    MergeConflict,
    /// A key seems to belong to a chain that cannot hold it.
    Indentation,
    TooDeep,
}

impl std::fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for SyntaxError {}

fn unexpected(span: Span, message: String) -> SyntaxError {
    SyntaxError { kind: ErrorKind::Unexpected, span, message }
}

/// Parses to the full depth. `errors` are the lexer's, and `misplaced` those of indentation.
pub(crate) fn parse(
    text: &str,
    mut tokens: Vec<Token>,
    mut errors: Vec<SyntaxError>,
    misplaced: Vec<SyntaxError>,
) -> Result<Expr<'_>, Vec<SyntaxError>> {
    if let Some(marker) = errors.iter().find(|error| error.kind == ErrorKind::MergeConflict) {
        return Err(vec![marker.clone()]);
    }
    // A string left open has swallowed brackets, so anything more would be a guess.
    if !errors.is_empty() {
        return Err(errors);
    }
    let unbalanced = unbalanced(text, &tokens);
    if unbalanced.is_none() {
        errors = misplaced;
    }
    while errors.len() < MAX_ERRORS {
        let at = match grammar::run::<Cheap>(text, &tokens, MAX_DEPTH) {
            Ok(tree) if errors.is_empty() => return Ok(tree),
            Ok(_) => break,
            Err(Stop::TooDeep(span)) => {
                let message = format!("nesting is deeper than the limit of {MAX_DEPTH} levels");
                errors.push(SyntaxError { kind: ErrorKind::TooDeep, span, message });
                break;
            }
            Err(Stop::Stuck(stuck)) => {
                stuck.first().map_or(0, |stuck| stuck.span().start).min(tokens.len() - 1)
            }
        };
        let found = tokens[at];
        if let Some((noticed, error)) = &unbalanced
            && (found.span.start >= *noticed || found.kind == Kind::End)
        {
            errors.push(error.clone());
            break;
        }
        errors.push(explain(text, &tokens, at));
        if !cut_statement(text, &mut tokens, at) {
            break;
        }
    }
    errors.sort_by_key(|error| error.span.start);
    errors.dedup_by_key(|error| error.span);
    Err(errors)
}

/// The first bracket without a partner, and the offset at which that shows.
fn unbalanced(text: &str, tokens: &[Token]) -> Option<(u32, SyntaxError)> {
    let mut open = Vec::new();
    // The first bracket whose partner begins a line further left: that partner was meant for another.
    let mut suspect = None;
    let mut indent = 0;
    let mut previous_end = 0;
    for token in tokens {
        let gap = &text[previous_end..token.span.start as usize];
        previous_end = token.span.end as usize;
        let line_start = gap.rfind(['\n', '\r']).map(|at| gap.len() - at - 1);
        indent = line_start.unwrap_or(indent);
        if token.kind.closer().is_some() {
            open.push((*token, indent));
        } else if token.kind.closes() || token.kind == Kind::End {
            let found = &text[token.span.range()];
            let error = match open.pop() {
                None if token.kind == Kind::End => return None,
                None => unexpected(token.span, format!("this `{found}` closes nothing")),
                Some((opener, opener_indent)) if opener.kind.closer() == Some(token.kind) => {
                    if line_start.is_some_and(|column| column < opener_indent) {
                        suspect.get_or_insert(opener);
                    }
                    continue;
                }
                Some((opener, _)) if token.kind == Kind::End => {
                    let span = suspect.unwrap_or(opener).span;
                    unexpected(span, format!("this `{}` is never closed", &text[span.range()]))
                }
                Some((Token { span, .. }, _)) => {
                    let opener = &text[span.range()];
                    unexpected(span, format!("this `{opener}` is not closed before the next `{found}`"))
                }
            };
            return Some((token.span.start, error));
        }
    }
    None
}

fn explain(text: &str, tokens: &[Token], at: usize) -> SyntaxError {
    use Kind::*;
    let found = tokens[at];
    let before = at.checked_sub(1).map_or(Token { kind: End, ..found }, |at| tokens[at]);
    let next = tokens.get(at + 1).unwrap_or(&found);
    let (this, last) = (shown(text, found), shown(text, before));
    let rest = &text[found.span.start as usize..];
    let same_line = !starts_line(text, before, found);
    if let Some(error) = foreign_spelling(text, &tokens[..=at]) {
        return error;
    }
    let message = match (before.kind, found.kind) {
        (Word, OpenList) if next.kind == CloseList => {
            format!("write a list of any length as `[&: {}]`", last.trim_matches('`'))
        }
        (_, Minus) if !same_line => "the items of a list stand in brackets, as in `[a b]`".into(),
        (Meet | Choice | Plus | Positive | Minus | Star | Declare, _) => {
            return unexpected(before.span, format!("expected a value after {last}, found {this}"));
        }
        (At, _) => format!("expected a quoted file name after `@`, found {this}"),
        (Equals, _) => format!("expected an include, `@\"file\"`, after `=`, found {this}"),
        (Dot, Dot | Step) => "two dots can only start a path: put a comma before them to start one".into(),
        (Dot, _) => format!("expected a key after `.`, found {this}"),
        (Comma, CloseGroup) => return unexpected(before.span, "no comma may come before `)`".into()),
        (OpenGroup, CloseGroup) => "expected a value between the parentheses".into(),
        (_, OpenCall) => format!("{last} is no function: put a comma before `(` to start a new value"),
        (_, Dot) if !matches!(next.kind, Dot | Step) => "expected a key after `.`".into(),
        (previous, Step | Dot) if previous.ends_value() => {
            format!("this path cannot go on from {last}: put a comma before it to start a new value")
        }
        (_, Question) => "`?` belongs between a key and its colon: quote text that holds one".into(),
        (Step, Colon) => "a key cannot hold a dot: quote it, or nest with colons as in `a: b: 1`".into(),
        (_, Colon) => "expected a key before `:`".into(),
        (_, Equals) => "only alias names, as in `%name = 1`, come before `=`".into(),
        (_, Star) if next.kind.starts_pair() => "`*` marks a value, not a key: write `key: *value`".into(),
        (_, Word | PlainText) if text[next.span.range()].starts_with('=') => {
            format!("expected `:` after the key {this}, found `=`")
        }
        (_, Word | Punctuated) if rest[found.span.range().len()..].starts_with('.') && next.kind == Step => {
            "expected a key and a colon: quote a key or text that holds a dot".into()
        }
        (_, Minus | Star) if same_line && before.kind.ends_value() => {
            format!("{this} is no infix operator: use `sub(a, b)` or `mul(a, b)`, or quote the text")
        }
        (_, Punctuated) if rest.starts_with('=') => {
            "there are no comparison operators: write a value, or a bound as in `number & above(0)`".into()
        }
        (Word | Number, Word | Number) if same_line => {
            format!("expected `:` after {this}: if it belongs to the value before it, quote them together")
        }
        (previous, kind) if kind.is_name() && !previous.starts_pair() => {
            format!("expected `:` after the key {this}")
        }
        (previous, _) if previous.starts_pair() => format!("expected a value, found {this}"),
        (_, Meet | Choice | Comma) => format!("expected a value before {this}"),
        _ => format!("expected a key and a colon, found {this}"),
    };
    unexpected(found.span, message)
}

/// The grammar reads on past such a spelling, so it is looked for from the start of the last token's line.
fn foreign_spelling(text: &str, tokens: &[Token]) -> Option<SyntaxError> {
    const NEAREST: usize = 64;
    let earlier =
        tokens.windows(2).rev().take(NEAREST).take_while(|pair| !starts_line(text, pair[0], pair[1]));
    let line = &tokens[tokens.len() - 1 - earlier.count()..];
    line.iter().filter(|token| matches!(token.kind, Kind::Punctuated | Kind::PunctuatedKey)).find_map(
        |token| Some(unexpected(token.span, crate::advice::foreign(&text[token.span.start as usize..])?)),
    )
}

/// A token as a message quotes it: short, and free of control characters.
pub(crate) fn shown(text: &str, token: Token) -> String {
    if token.kind == Kind::End {
        return "the end of the text".into();
    }
    let mut chars = text[token.span.range()].chars();
    let mut shown = String::from("`");
    for c in chars.by_ref().take(30) {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    shown + if chars.next().is_some() { "...`" } else { "`" }
}

fn starts_line(text: &str, before: Token, token: Token) -> bool {
    text.get(before.span.end as usize..token.span.start as usize)
        .is_some_and(|gap| gap.contains(['\n', '\r']))
}

/// Drops the value that holds token `at`, up to the next line that starts a statement of the same map.
fn cut_statement(text: &str, tokens: &mut Vec<Token>, at: usize) -> bool {
    let mut start = at;
    let mut closed = 0_usize;
    while let Some(token) = start.checked_sub(1).map(|before| tokens[before]) {
        if closed == 0 && (token.kind == Kind::OpenMap || token.kind.starts_pair()) {
            break;
        }
        closed += usize::from(token.kind.closes());
        closed = closed.saturating_sub(usize::from(token.kind.closer().is_some()));
        start -= 1;
    }
    let mut end = start;
    let mut open = 0_usize;
    loop {
        let token = tokens[end];
        let resumes = end > at
            && (token.kind.starts_pair() || token.kind == Kind::Declare)
            && starts_line(text, tokens[end - 1], token);
        if token.kind == Kind::End || (open == 0 && (resumes || token.kind.closes())) {
            break;
        }
        open += usize::from(token.kind.closer().is_some());
        open -= usize::from(token.kind.closes());
        end += 1;
    }
    tokens.drain(start..end);
    end > start
}
