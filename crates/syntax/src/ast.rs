//! The syntax tree. It borrows from the source text and knows nothing of meaning.

use std::borrow::Cow;
use std::ops::Range;

/// A range of bytes in the parsed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The lexer refuses text whose offsets would not fit.
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr<'s> {
    pub kind: ExprKind<'s>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind<'s> {
    /// A bare word that is no number. Keywords such as `true`, `string` and `_` are words too.
    Word(&'s str),
    /// A quoted string, with its escapes resolved.
    Text(Cow<'s, str>),
    /// A number as spelled, without a sign.
    Number(&'s str),
    /// A braced map, a colon chain, a pair in a list, or a file's statements.
    Map(Vec<Entry<'s>>),
    /// A bracketed list, or a file's several values.
    List(Vec<Item<'s>>),
    Reference(Origin, Vec<Name<'s>>),
    /// `$name`.
    Variable(&'s str),
    /// `%name`, without the sign.
    Alias(&'s str),
    /// `%name = value` in a value's position. It declares the name and leaves the value there.
    Declare(Name<'s>, Box<Expr<'s>>),
    /// `{ %a, %b }`.
    AliasSet(Vec<Name<'s>>),
    /// `@"path"`, after `{ %a } =` where it takes names.
    Include(Box<Include<'s>>),
    Call(Name<'s>, Vec<Expr<'s>>),
    /// `*value`. `**value` is one of these inside another.
    Default(Box<Expr<'s>>),
    Negate(Box<Expr<'s>>),
    /// Prefix `+`.
    Positive(Box<Expr<'s>>),
    /// `a + b + c`, two or more operands. The operators are flat so that a long chain is not deep.
    Sum(Vec<Expr<'s>>),
    Meet(Vec<Expr<'s>>),
    Choice(Vec<Expr<'s>>),
    Group(Box<Expr<'s>>),
    /// A mistake that leaves the text around it readable, so that it can be reported with its path.
    Invalid(Mistake),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// Nothing after a colon, or between two commas of a list.
    ElidedValue,
    /// Punctuation in a bare word.
    BarePunct,
    /// `$` alone.
    IncompleteExpression,
    /// `$.%a` or `%a.b`.
    AliasInPath,
    /// `*a: 1`.
    DefaultBeforePair,
}

/// Where a reference starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Root,
    /// `.a` climbs no level and names a sibling, `..a` climbs one.
    Up(u32),
}

/// A key, a path step, a function's name or an alias's name (without `%`).
#[derive(Clone, Debug, PartialEq)]
pub struct Name<'s> {
    pub text: Cow<'s, str>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Entry<'s> {
    /// `key: value` or `key?: value`.
    Field { key: Name<'s>, optional: bool, value: Expr<'s> },
    /// `%name: value`, short for `name: %name = value`.
    AliasField { name: Name<'s>, value: Expr<'s> },
    /// `&: value`.
    Template(Expr<'s>),
    /// `%name = value` as a statement. Only a file's top level may hold one; the evaluator says so.
    Declare { name: Name<'s>, value: Expr<'s> },
    /// `export({ %a })`. `None` stands for an argument that is no set of names.
    Export { names: Option<Vec<Name<'s>>>, span: Span },
    /// A value that is met into the enclosing map: an include as a statement.
    Embed(Expr<'s>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item<'s> {
    Value(Expr<'s>),
    Template(Expr<'s>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Include<'s> {
    pub path: Name<'s>,
    pub take: Take<'s>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Take<'s> {
    Nothing,
    /// `{%}`.
    All,
    /// Pairs of the name here and the name in the included file.
    Names(Vec<(Name<'s>, Name<'s>)>),
}
