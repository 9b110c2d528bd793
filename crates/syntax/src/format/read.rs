//! From a syntax tree to a layout tree: spells each value, and gives each comment to its neighbour.

use std::borrow::Cow;

use super::layout::{Block, Head, Line, Node, Operand, Shape};
use crate::ast::{Entry, Expr, ExprKind, Include, Item, Mistake, Name, Origin, Span, Take};
use crate::backslash::{PATTERN_FUNCTION, doubled};
use crate::lexer::{Kind, Scanner};
use crate::{ErrorKind, SyntaxError};

/// Where the comments are, without the space at their ends.
pub fn comments(text: &str) -> Vec<Span> {
    let Some(last) = text.rfind('#') else { return Vec::new() };
    let trimmed = |span: Span| Span { end: span.start + text[span.range()].trim_end().len() as u32, ..span };
    Scanner::new(text)
        .take_while(|token| token.span.start as usize <= last)
        .filter(|token| token.kind == Kind::Comment)
        .map(|token| trimmed(token.span))
        .collect()
}

/// The document's statements, or its one value. A tree with a mistake in it is refused.
pub fn page<'s>(text: &'s str, comments: &'s [Span], tree: &'s Expr) -> Result<Block<'s>, Vec<SyntaxError>> {
    let mut reader = Reader { text, comments, read_to: 0, mistakes: Vec::new() };
    let end = text.len() as u32;
    let page = match &tree.kind {
        ExprKind::Map(entries) if !entries.is_empty() || reader.byte(tree.span.start) != b'{' => {
            reader.lines(entries.iter().map(Member::Entry), end)
        }
        // Several values span the whole text, and take its comments inside their brackets.
        _ => reader.lines([Member::Value(tree)].into_iter(), end),
    };
    if reader.mistakes.is_empty() { Ok(page) } else { Err(reader.mistakes) }
}

#[derive(Clone, Copy)]
enum Member<'s> {
    Entry(&'s Entry<'s>),
    Template(&'s Expr<'s>),
    Value(&'s Expr<'s>),
}

impl Member<'_> {
    fn start(self) -> u32 {
        match self {
            Self::Entry(Entry::Field { key: name, .. } | Entry::AliasField { name, .. })
            | Self::Entry(Entry::Declare { name, .. }) => name.span.start,
            Self::Entry(Entry::Export { span, .. }) => span.start,
            Self::Entry(Entry::Template(value) | Entry::Embed(value))
            | Self::Template(value)
            | Self::Value(value) => value.span.start,
        }
    }
}

struct Reader<'s> {
    text: &'s str,
    /// Those not yet given out. Each goes to the first taker past it, so none is lost or reordered.
    comments: &'s [Span],
    read_to: u32,
    mistakes: Vec<SyntaxError>,
}

impl<'s> Reader<'s> {
    fn byte(&self, at: u32) -> u8 {
        self.text.as_bytes().get(at as usize).copied().unwrap_or_default()
    }

    fn gap(&self, end: u32) -> &'s [u8] {
        self.text.as_bytes().get(self.read_to as usize..end as usize).unwrap_or_default()
    }

    fn line_ends_before(&self, end: u32) -> bool {
        self.gap(end).iter().any(|byte| matches!(byte, b'\n' | b'\r'))
    }

    fn blank_line_before(&self, end: u32) -> bool {
        let (mut line_is_empty, mut previous) = (false, 0);
        for &byte in self.gap(end) {
            match byte {
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' if line_is_empty => return true,
                b'\n' | b'\r' => line_is_empty = true,
                _ => line_is_empty &= byte.is_ascii_whitespace(),
            }
            previous = byte;
        }
        false
    }

    fn comment_before(&mut self, end: u32) -> Option<&'s str> {
        let (comment, rest) = self.comments.split_first().filter(|(comment, _)| comment.start < end)?;
        self.comments = rest;
        self.read_to = self.read_to.max(comment.end);
        Some(&self.text[comment.range()])
    }

    fn comments_before(&mut self, end: u32) -> Vec<&'s str> {
        std::iter::from_fn(|| self.comment_before(end)).collect()
    }

    fn comment_on_this_line(&mut self, end: u32) -> Option<&'s str> {
        let next = self.comments.first().filter(|comment| comment.start < end)?;
        if self.line_ends_before(next.start) { None } else { self.comment_before(end) }
    }

    /// Comments and blank lines up to `end`. No blank line comes first in a block.
    fn notes_before(&mut self, end: u32, first: bool) -> Vec<&'s str> {
        let mut notes = Vec::new();
        loop {
            let next = self.comments.first().map_or(end, |comment| comment.start.min(end));
            if !(first && notes.is_empty()) && self.blank_line_before(next) {
                notes.push("");
            }
            match self.comment_before(end) {
                Some(comment) => notes.push(comment),
                None => return notes,
            }
        }
    }

    fn block(&mut self, members: impl ExactSizeIterator<Item = Member<'s>> + Clone, span: Span) -> Block<'s> {
        self.read_to = self.read_to.max(span.start);
        let opening = self.comment_on_this_line(members.clone().next().map_or(span.end, Member::start));
        Block { opening, ..self.lines(members, span.end) }
    }

    fn lines(&mut self, members: impl ExactSizeIterator<Item = Member<'s>>, end: u32) -> Block<'s> {
        let mut lines = Vec::with_capacity(members.len());
        let mut members = members.peekable();
        while let Some(member) = members.next() {
            let before = self.notes_before(member.start(), lines.is_empty());
            let line = self.line(member);
            let after = self.comment_on_this_line(members.peek().map_or(end, |next| next.start()));
            lines.push(Line { before, after, ..line });
        }
        let mut closing = self.notes_before(end, lines.is_empty());
        closing.pop_if(|note| note.is_empty());
        Block { lines, closing, ..Block::default() }
    }

    fn line(&mut self, member: Member<'s>) -> Line<'s> {
        let (head, value) = match member {
            Member::Value(value) | Member::Entry(Entry::Embed(value)) => (Head::None, value),
            Member::Template(value) | Member::Entry(Entry::Template(value)) => (Head::Template, value),
            Member::Entry(Entry::AliasField { name, value }) => (Head::Alias(self.raw(name)), value),
            Member::Entry(Entry::Declare { name, value }) => (Head::Declare(self.raw(name)), value),
            Member::Entry(Entry::Field { key, optional, value }) => {
                (Head::Key { text: self.key(key), optional: *optional, span: key.span }, value)
            }
            Member::Entry(Entry::Export { names, span }) => {
                if names.is_none() {
                    self.refuse(*span, "`export` takes one set of alias names, as in `export({ %a })`");
                }
                let text = format!("export({})", self.set(names.as_deref().unwrap_or_default()));
                let value = self.finish(Shape::Atom(text.into()), *span);
                return Line { before: Vec::new(), head: Head::None, inside: Vec::new(), value, after: None };
            }
        };
        self.pair(head, value)
    }

    fn pair(&mut self, head: Head<'s>, value: &'s Expr) -> Line<'s> {
        let inside = self.comments_before(value.span.start);
        Line { before: Vec::new(), head, inside, value: self.node(value), after: None }
    }

    fn node(&mut self, expr: &'s Expr) -> Node<'s> {
        let span = expr.span;
        let shape = match &expr.kind {
            ExprKind::Word(_) | ExprKind::Number(_) | ExprKind::Alias(_) | ExprKind::Text(_) => {
                Shape::Atom(respell(&self.text[span.range()]))
            }
            ExprKind::Variable(name) => Shape::Atom(format!("${name}").into()),
            ExprKind::Reference(origin, steps) => Shape::Atom(self.reference(*origin, steps, span)),
            ExprKind::AliasSet(names) => Shape::Atom(self.set(names).into()),
            ExprKind::Include(include) => Shape::Atom(self.include(include).into()),
            ExprKind::Map(entries) => Shape::Map(self.block(entries.iter().map(Member::Entry), span)),
            ExprKind::List(items) => {
                let members = items.iter().map(|item| match item {
                    Item::Value(value) => Member::Value(value),
                    Item::Template(value) => Member::Template(value),
                });
                Shape::List(self.block(members, span))
            }
            ExprKind::Call(name, arguments) => {
                let mut block = self.block(arguments.iter().map(Member::Value), span);
                if let ([Expr { kind: ExprKind::Text(_), .. }], [line]) =
                    (&arguments[..], &mut block.lines[..])
                    && name.text == PATTERN_FUNCTION
                    && let Shape::Atom(token) = &mut line.value.shape
                {
                    *token = doubled(token).into_owned().into();
                }
                Shape::Call(self.raw(name), block)
            }
            ExprKind::Group(value) => Shape::Call("", self.block([Member::Value(value)].into_iter(), span)),
            ExprKind::Declare(name, value) => {
                Shape::Declare(Box::new(self.pair(Head::Declare(self.raw(name)), value)))
            }
            ExprKind::Default(value) => Shape::Prefix("*", Box::new(self.node(value))),
            ExprKind::Negate(value) => Shape::Prefix("-", Box::new(self.node(value))),
            ExprKind::Positive(value) => Shape::Prefix("+", Box::new(self.node(value))),
            ExprKind::Sum(operands) => self.chain(" + ", operands),
            ExprKind::Meet(operands) => self.chain(" & ", operands),
            ExprKind::Choice(operands) => self.chain("|", operands),
            ExprKind::Invalid(mistake) => {
                self.refuse(span, &describe(*mistake, &self.text[span.start as usize..]));
                Shape::Atom("".into())
            }
        };
        self.finish(shape, span)
    }

    fn finish(&mut self, shape: Shape<'s>, span: Span) -> Node<'s> {
        self.read_to = self.read_to.max(span.end);
        Node { shape, span, width: 0 }
    }

    fn chain(&mut self, operator: &'static str, operands: &'s [Expr]) -> Shape<'s> {
        let operands = operands.iter().enumerate().map(|(index, value)| {
            let comments = if index > 0 { self.comments_before(value.span.start) } else { Vec::new() };
            let on_new_line = !comments.is_empty() || (index > 0 && self.line_ends_before(value.span.start));
            Operand { on_new_line, comments, value: self.node(value) }
        });
        Shape::Chain(operator, operands.collect())
    }

    fn refuse(&mut self, span: Span, message: &str) {
        if self.mistakes.len() < crate::diagnose::MAX_ERRORS {
            self.mistakes.push(SyntaxError { kind: ErrorKind::Unexpected, span, message: message.into() });
        }
    }

    fn raw(&self, name: &Name) -> &'s str {
        &self.text[name.span.range()]
    }

    fn key(&self, key: &'s Name) -> Cow<'s, str> {
        if is_identifier(&key.text) { Cow::Borrowed(&key.text) } else { respell(self.raw(key)) }
    }

    fn set(&self, names: &[Name]) -> String {
        format!("{{ {} }}", names.iter().map(|name| self.raw(name)).collect::<Vec<_>>().join(" "))
    }

    fn reference(&self, origin: Origin, steps: &[Name], span: Span) -> Cow<'s, str> {
        let written = &self.text[span.range()];
        if !written.contains(|c: char| c.is_ascii_whitespace() || c == '\'') {
            return written.into();
        }
        let mut path = match origin {
            Origin::Root => "$".into(),
            Origin::Up(levels) => ".".repeat(levels as usize),
        };
        for step in steps {
            // A number such as `1.5` is two steps when it follows its dot directly.
            let raw = self.raw(step);
            let splits = !raw.starts_with(['"', '\'', '`']) && !crate::is_bare_step(raw);
            path.push('.');
            path.push_str(&if splits { crate::quote(raw).into() } else { respell(raw) });
        }
        path.into()
    }

    fn include(&self, include: &Include) -> String {
        let path = respell(self.raw(&include.path));
        match &include.take {
            Take::Nothing => format!("@{path}"),
            Take::All => format!("{{%}} = @{path}"),
            Take::Names(names) => {
                let name = |(here, there): &(Name, Name)| match here.text == there.text {
                    true => format!("%{}", here.text),
                    false => format!("%{}: %{}", here.text, there.text),
                };
                format!("{{ {} }} = @{path}", names.iter().map(name).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A token with standard quotes and line ends.
fn respell(token: &str) -> Cow<'_, str> {
    let token: Cow<str> = match token.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(inner) if !inner.contains('"') => format!("\"{inner}\"").into(),
        _ => token.into(),
    };
    if token.starts_with(['"', '\'', '`']) && token.contains("\r\n") {
        return token.replace("\r\n", "\n").into();
    }
    token
}

fn describe(mistake: Mistake, rest: &str) -> String {
    let sentence = match mistake {
        Mistake::ElidedValue => "a value is missing here",
        Mistake::BarePunct => return crate::punctuation_advice(rest),
        Mistake::IncompleteExpression => "`$` starts a path, as in `$.a`",
        Mistake::AliasInPath => "an alias cannot be part of a path",
        Mistake::DefaultBeforePair => "`*` marks a value, not a key: write `key: *value` or `*{ key:value }`",
    };
    sentence.into()
}
