//! A document and its includes as one table of expressions, with names and files resolved.

mod aliases;
mod include;
mod lower;
mod messages;
mod print;
mod sorted;

use std::sync::OnceLock;

pub(crate) use aontu_syntax::ast::Origin;
pub(crate) use lower::Lowerer;
pub use messages::MustMessage;
pub(crate) use print::{Known, LONGEST_GROUPED, alias_mention, reprint, write_reference};

use rustc_hash::FxHashMap;

use crate::{Function, Kind, Path, Pattern, Scalar, Site, Sources, Step, Text};

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    exprs: Vec<Expr>,
    operands: Vec<ExprId>,
    entries: Vec<Entry>,
    pub aliases: Vec<Alias>,
    pub sources: Sources,
    /// Each reference from the root, and whether `maybe()` forgives it.
    pub absolute_references: Vec<(ExprId, bool)>,
    /// Some `_` lies outside every generator, so a written scalar may not be its field's value.
    pub has_free_holes: bool,
    pub has_links: bool,
    /// The written patterns, so that each is compiled once however often it is used.
    pub patterns: FxHashMap<Text, Pattern>,
    recursive_aliases: OnceLock<Vec<bool>>,
    printed_sizes: OnceLock<Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ExprId(u32);

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub site: Site,
    pub uses: Uses,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind {
    Scalar(Scalar),
    Kind(Kind),
    Nil,
    Hole,
    Literal(Literal),
    Reference(Origin, Box<[Step]>),
    Alias(u32),
    Call(Function, Run),
    Default(ExprId),
    Negate(ExprId),
    Sum(Run),
    Meet(Run),
    Choice(Run),
}

/// A map or a list as written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Literal {
    pub kind: Kind,
    /// In the order of their steps. A key written twice has two.
    entries: Run,
    pub templates: Run,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub step: Step,
    pub optional: bool,
    pub site: Site,
    pub value: ExprId,
}

/// Neighbours in one of the program's tables.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    start: u32,
    end: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Alias {
    pub name: Text,
    pub declarations: Vec<ExprId>,
    /// Where it is first named.
    pub site: Site,
    pub path: Path,
}

/// What an expression holds, at any depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Uses(u8);

impl Uses {
    pub const NOTHING: Uses = Uses(0);
    /// A reference, an alias, `key()` or an input.
    pub const CONTEXT: Uses = Uses(1);
    /// A `_` that no generator in the expression binds.
    pub const HOLE: Uses = Uses(2);
    /// A container, a condition or a link: something that evaluation keeps with its scope.
    pub const SCOPE: Uses = Uses(4);
    /// `type()` or `hide()`.
    pub const MARK: Uses = Uses(8);
    pub const UNION: Uses = Uses(16);
    /// A star or a call that makes other alternatives of a union's.
    pub const CHANGED_UNION: Uses = Uses(32);
    /// What a door supplies, such as `session()`.
    pub const INPUT: Uses = Uses(64);

    pub fn has(self, other: Uses) -> bool {
        self.0 & other.0 != 0
    }

    pub fn and(self, other: Uses) -> Uses {
        Uses(self.0 | other.0)
    }

    /// It is a value that needs no scope.
    pub fn is_constant(self) -> bool {
        self.is_plain() && !self.has(Uses::SCOPE)
    }

    /// As they are under a star, or a call that changes alternatives.
    fn changed(self) -> Uses {
        if self.has(Uses::UNION) { self.and(Uses::CHANGED_UNION) } else { self }
    }

    /// It means the same wherever it is written.
    pub fn is_plain(self) -> bool {
        !self.has(Uses::CONTEXT.and(Uses::HOLE))
    }
}

impl Run {
    fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.start as usize..self.end as usize]
    }

    fn append<T>(table: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Run {
        let start = table.len() as u32;
        table.extend(items);
        Run { start, end: table.len() as u32 }
    }
}

impl Program {
    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }

    pub fn site(&self, id: ExprId) -> Site {
        self.expr(id).site
    }

    pub fn operands(&self, run: Run) -> &[ExprId] {
        run.of(&self.operands)
    }

    pub fn entries(&self, literal: Literal) -> &[Entry] {
        literal.entries.of(&self.entries)
    }

    /// A copy that more text may be lowered into.
    pub fn for_more(&self) -> Program {
        Program { recursive_aliases: OnceLock::new(), printed_sizes: OnceLock::new(), ..self.clone() }
    }

    pub fn size(&self) -> usize {
        self.exprs.len()
    }

    /// The expressions directly inside one.
    pub fn inner(&self, id: ExprId) -> impl DoubleEndedIterator<Item = ExprId> {
        let (entries, operands): (&[Entry], &[ExprId]) = match &self.expr(id).kind {
            ExprKind::Literal(literal) => (self.entries(*literal), self.operands(literal.templates)),
            ExprKind::Call(_, run) | ExprKind::Sum(run) | ExprKind::Meet(run) | ExprKind::Choice(run) => {
                (&[], self.operands(*run))
            }
            ExprKind::Default(inner) | ExprKind::Negate(inner) => (&[], std::slice::from_ref(inner)),
            ExprKind::Scalar(_)
            | ExprKind::Kind(_)
            | ExprKind::Nil
            | ExprKind::Hole
            | ExprKind::Reference(..)
            | ExprKind::Alias(_) => (&[], &[]),
        };
        entries.iter().map(|entry| entry.value).chain(operands.iter().copied())
    }

    /// How many of the containers around an expression its relative references climb to.
    pub fn reach(&self, id: ExprId) -> u32 {
        let (mut pending, mut seen, mut reach) = (vec![(id, 0)], rustc_hash::FxHashSet::default(), 0);
        while let Some((id, inside)) = pending.pop() {
            let expr = self.expr(id);
            match expr.kind {
                _ if !expr.uses.has(Uses::CONTEXT) || !seen.insert((id, inside)) => {}
                ExprKind::Reference(Origin::Up(levels), _) => {
                    reach = reach.max((levels + 1).saturating_sub(inside))
                }
                _ => {
                    let inside = inside + u32::from(matches!(expr.kind, ExprKind::Literal(_)));
                    pending.extend(self.inner(id).map(|inner| (inner, inside)));
                }
            }
        }
        reach
    }

    /// The operands of `&`, however they are grouped; any other expression is its own one operand.
    pub fn meet_operands(&self, id: ExprId) -> Vec<ExprId> {
        let (mut pending, mut found, mut seen) = (vec![id], Vec::new(), rustc_hash::FxHashSet::default());
        while let Some(operand) = pending.pop() {
            match self.expr(operand).kind {
                // A file that is included twice is one expression, and such files may double at each level.
                ExprKind::Meet(_) if operand != id && !seen.insert(operand) => {}
                ExprKind::Meet(run) => pending.extend(self.operands(run).iter().rev()),
                _ => found.push(operand),
            }
        }
        found
    }

    /// The operands of one `&`; any other expression is its own one operand.
    pub fn flat_operands<'p>(&'p self, id: &'p ExprId) -> &'p [ExprId] {
        match self.expr(*id).kind {
            ExprKind::Meet(run) => self.operands(run),
            _ => std::slice::from_ref(id),
        }
    }

    pub fn call(&self, id: ExprId) -> Option<(Function, &[ExprId])> {
        match self.expr(id).kind {
            ExprKind::Call(function, run) => Some((function, self.operands(run))),
            _ => None,
        }
    }
}
