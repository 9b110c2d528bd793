//! What the formatter prints: values as spelled, with their comments, blank lines and widths.

use std::borrow::Cow;

use crate::ast::Span;

/// The width of something that cannot stand on one line. Sums of it cannot overflow.
pub const BROKEN: usize = u32::MAX as usize;

pub struct Node<'s> {
    pub shape: Shape<'s>,
    pub span: Span,
    /// Columns taken on one line, once measured.
    pub width: usize,
}

pub enum Shape<'s> {
    Atom(Cow<'s, str>),
    Map(Block<'s>),
    List(Block<'s>),
    /// Parentheses that only group are a call with no name.
    Call(&'s str, Block<'s>),
    Prefix(&'static str, Box<Node<'s>>),
    /// `%name = value` in a value's position.
    Declare(Box<Line<'s>>),
    /// Operands joined by one operator.
    Chain(&'static str, Vec<Operand<'s>>),
}

pub struct Operand<'s> {
    /// Whether the author ended the line before this operand.
    pub on_new_line: bool,
    pub comments: Vec<&'s str>,
    pub value: Node<'s>,
}

/// What stands between two brackets.
#[derive(Default)]
pub struct Block<'s> {
    /// A comment on the line of the opening bracket.
    pub opening: Option<&'s str>,
    pub lines: Vec<Line<'s>>,
    /// Comments after the last line, as in [`Line::before`].
    pub closing: Vec<&'s str>,
    /// It could not merge with the map before it, as parts of it might if it were split.
    pub stays_whole: bool,
}

/// An entry of a map, an item of a list, or an argument.
pub struct Line<'s> {
    /// The lines above it: comments, and `""` for a blank one.
    pub before: Vec<&'s str>,
    pub head: Head<'s>,
    /// Comments between the head and the value.
    pub inside: Vec<&'s str>,
    pub value: Node<'s>,
    pub after: Option<&'s str>,
}

pub enum Head<'s> {
    None,
    Key { text: Cow<'s, str>, optional: bool, span: Span },
    Alias(&'s str),
    Declare(&'s str),
    Template,
}

impl Head<'_> {
    /// Its name and its sign, with the space that a statement has after them.
    pub fn parts(&self) -> (&str, &'static str) {
        match self {
            Head::None => ("", ""),
            Head::Key { text, optional, .. } => (text, if *optional { "?: " } else { ": " }),
            Head::Alias(name) => (name, ": "),
            Head::Declare(name) => (name, " = "),
            Head::Template => ("&", ": "),
        }
    }
}

pub fn columns(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

impl<'s> Node<'s> {
    /// The one pair of a map that can drop its braces, comments aside.
    pub fn only_pair(&self) -> Option<&Line<'s>> {
        match &self.shape {
            Shape::Map(Block { opening: None, lines, closing, .. }) if closing.is_empty() => match &lines[..]
            {
                [line @ Line { head: Head::Key { .. } | Head::Alias(_), .. }] => Some(line),
                _ => None,
            },
            _ => None,
        }
    }

    /// The one pair of a map that is written as a colon chain.
    pub fn link(&self) -> Option<&Line<'s>> {
        self.only_pair().filter(|line| line.before.is_empty() && line.after.is_none())
    }

    /// Its first character when it keeps its braces.
    pub fn opens_with(&self) -> char {
        let first = |text: &str| text.chars().next().unwrap_or('(');
        match &self.shape {
            Shape::Atom(text) => first(text),
            Shape::Call(text, _) | Shape::Prefix(text, _) => first(text),
            Shape::Map(_) => '{',
            Shape::List(_) => '[',
            Shape::Declare(_) => '%',
            Shape::Chain(_, operands) => operands.first().map_or(' ', |first| first.value.opens_with()),
        }
    }

    fn measure(&mut self) {
        let width = match &mut self.shape {
            Shape::Atom(text) if text.contains('\n') => BROKEN,
            Shape::Atom(text) => columns(text),
            Shape::Map(block) if block.is_empty() => 2,
            Shape::Map(block) => block.measure() + 4,
            Shape::List(block) => block.measure() + 2,
            Shape::Call(name, block) => {
                block.measure();
                let arguments = block.lines.iter().map(|line| line.value.width + 2).sum::<usize>();
                if block.has_notes() { BROKEN } else { columns(name) + arguments.max(2) }
            }
            Shape::Prefix(sign, value) => {
                value.measure();
                sign.len() + value.width
            }
            Shape::Declare(line) => {
                line.value.measure();
                line.width()
            }
            Shape::Chain(operator, operands) => {
                operands.iter_mut().for_each(|operand| operand.value.measure());
                let width =
                    |operand: &Operand| if operand.on_new_line { BROKEN } else { operand.value.width };
                operands.iter().map(|operand| width(operand) + operator.len()).sum::<usize>() - operator.len()
            }
        };
        self.width = width.min(BROKEN);
    }
}

impl<'s> Line<'s> {
    /// Whether a space follows its head on a line shared with others.
    pub fn is_spaced(&self) -> bool {
        match self.head {
            Head::Key { .. } | Head::Alias(_) => {
                self.link().is_none() && matches!(self.value.opens_with(), '*' | '{' | '[' | '(')
            }
            Head::None | Head::Declare(_) | Head::Template => true,
        }
    }

    /// The next pair, where its value is written as a colon chain.
    pub fn link(&self) -> Option<&Line<'s>> {
        self.value.link().filter(|_| !matches!(self.head, Head::Template))
    }

    /// Whether it would read as part of the line before it, but for a comma.
    pub fn needs_comma(&self) -> bool {
        matches!(self.head, Head::None) && matches!(self.value.opens_with(), '(' | '+' | '.')
    }

    /// Columns taken on a line shared with others.
    pub fn width(&self) -> usize {
        let (name, sign) = self.head.parts();
        let braces = if self.link().is_some() { 4 } else { 0 };
        let width = columns(name) + sign.len() - usize::from(!self.is_spaced()) + self.value.width - braces;
        if self.inside.is_empty() { width } else { BROKEN }
    }

    /// Takes in the next statement, if both are plain maps under one key. Otherwise gives it back.
    fn absorb(&mut self, mut next: Self) -> Option<Self> {
        let (Head::Key { .. }, Shape::Map(ours), Shape::Map(theirs)) =
            (&self.head, &mut self.value.shape, &mut next.value.shape)
        else {
            return Some(next);
        };
        let has_room = |block: &Block, comment: Option<&str>| {
            comment.is_none() || block.lines.last().is_some_and(|last| last.after.is_none())
        };
        if self.head.parts() != next.head.parts() {
            return Some(next);
        }
        if !(self.inside.is_empty()
            && next.inside.is_empty()
            && ours.closing.is_empty()
            && theirs.opening.is_none()
            && theirs.closing.is_empty()
            && (next.before.is_empty() || !(ours.lines.is_empty() || theirs.lines.is_empty()))
            && has_room(ours, self.after)
            && has_room(theirs, next.after)
            && (theirs.templates() == 0 || ours.templates() == 0))
        {
            theirs.stays_whole = true;
            return Some(next);
        }
        for (block, comment) in [(&mut *ours, self.after.take()), (&mut *theirs, next.after)] {
            if let Some(last) = block.lines.last_mut() {
                last.after = last.after.or(comment);
            }
        }
        if let Some(first) = theirs.lines.first_mut() {
            first.before.splice(..0, next.before);
        }
        ours.lines.append(&mut theirs.lines);
        None
    }
}

impl Block<'_> {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && !self.has_notes()
    }

    /// Two templates of one map are not hashed as two maps with one each, so they are never joined or parted.
    pub fn templates(&self) -> usize {
        self.lines.iter().filter(|line| matches!(line.head, Head::Template)).count()
    }

    /// Whether it holds a comment or a blank line of its own.
    pub fn has_notes(&self) -> bool {
        self.opening.is_some()
            || !self.closing.is_empty()
            || self.lines.iter().any(|line| !line.before.is_empty() || line.after.is_some())
    }

    /// Joins neighbouring statements on one key. `print` decides afresh whether to repeat that key.
    pub fn merge(&mut self) {
        if self.lines.windows(2).any(|pair| pair[0].head.parts() == pair[1].head.parts()) {
            for line in std::mem::take(&mut self.lines) {
                let apart = match self.lines.last_mut() {
                    Some(last) => last.absorb(line),
                    None => Some(line),
                };
                self.lines.extend(apart);
            }
        }
        for line in &mut self.lines {
            if let (Head::Key { .. }, Shape::Map(block)) = (&line.head, &mut line.value.shape) {
                block.merge();
            }
        }
    }

    /// Measures everything in it, and gives the width of its lines side by side.
    pub fn measure(&mut self) -> usize {
        let mut width = 0;
        for (index, line) in self.lines.iter_mut().enumerate() {
            line.value.measure();
            width += line.width() + if index == 0 { 0 } else { 1 + usize::from(line.needs_comma()) };
        }
        if self.has_notes() { BROKEN } else { width }
    }
}
