//! From conjuncts to a vertex's term.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::store::{Flags, Slot};
use super::term::{Base, Body, Closure, Part, Piece, Placing, Stuck, Taint, Term, Wrapper};
use super::{Conjunct, Engine, Flow, Halt, Role, Scope, Source, Store, VertexId};
use crate::program::{Expr, ExprId, ExprKind, Uses};
use crate::{Code, Function, Kind, Limits, MAX_NESTING, Marks, Operation, Site, functions};

impl Engine<'_> {
    /// `None` while the term is being worked out.
    pub(super) fn term(&mut self, id: VertexId) -> Option<Arc<Term>> {
        let term = match &self.store.vertex(id).term {
            Slot::Done(term) => term.clone(),
            Slot::Busy => return None,
            Slot::Fresh => {
                self.store.edit(id).term = Slot::Busy;
                let outer = std::mem::replace(&mut self.taint, Taint::NONE);
                let mut term = self.meet_conjuncts(id);
                term.taint.add(std::mem::replace(&mut self.taint, outer));
                let term = Arc::new(term);
                self.store.edit(id).term = Slot::Done(term.clone());
                term
            }
        };
        self.taint.add(term.taint);
        Some(term)
    }

    fn meet_conjuncts(&mut self, id: VertexId) -> Term {
        if usize::from(self.store.vertex(id).depth) > MAX_NESTING {
            self.exhaust(
                Code::RecursionBudget,
                id,
                "the document is nested deeper than the limit of 1,000 levels",
            );
        }
        let mut term = match self.distinct_operands(id) {
            Some(operands) => self.meet_each(operands.len(), id, |_, index| operands[index].clone()),
            None => {
                let count = self.store.vertex(id).conjuncts.len();
                self.meet_each(count, id, |store, index| store.vertex(id).conjuncts[index].clone())
            }
        };
        if term.waits() {
            term = self.unfold_if_met(term, id);
            term = self.fill_hole(term, id);
        }
        if let Base::Scalar(scalar) = &term.base {
            term.parts
                .retain(|part| !matches!(part, Part::Choice(options) if options.plainly_admits(scalar)));
        }
        if !matches!(term.parts[..], [] | [_] | [Part::Piece(_), Part::Seal(_)]) {
            drop_repeats(&mut term.parts);
        }
        match self.spend(1, id) {
            Ok(()) => term,
            Err(error) => Term::conflict(error),
        }
    }

    fn meet_each(
        &mut self,
        count: usize,
        id: VertexId,
        conjunct: impl Fn(&Store, usize) -> Conjunct,
    ) -> Term {
        if count == 0 {
            return Term::top(Site::NONE);
        }
        let mut met = self.conjunct(&conjunct(self.store, 0), id);
        for index in 1..count {
            let term = self.conjunct(&conjunct(self.store, index), id);
            met = self.meet(met, term, id);
        }
        met
    }

    /// A union that is met with itself would multiply, and once changed it is known only by the text around it.
    /// `None` where none is repeated.
    fn distinct_operands(&mut self, id: VertexId) -> Option<Vec<Conjunct>> {
        let program = self.program;
        let changed = |conjunct: &Conjunct| {
            conjunct.expr().filter(|expr| program.expr(*expr).uses.has(Uses::CHANGED_UNION))
        };
        self.store.vertex(id).conjuncts.iter().find_map(changed)?;
        let (mut operands, mut seen) = (self.operands_at(id), FxHashSet::default());
        operands.iter().filter_map(changed).nth(1)?;
        let before = operands.len();
        operands.retain(|operand| {
            let plain = changed(operand).filter(|expr| program.expr(*expr).uses.is_plain());
            plain.is_none_or(|expr| seen.insert((self.written(expr, id).text().clone(), operand.flags)))
        });
        (operands.len() < before).then_some(operands)
    }

    pub(super) fn conjunct(&mut self, conjunct: &Conjunct, at: VertexId) -> Term {
        let Conjunct { source, scope, flags } = conjunct;
        let mut term = match source {
            Source::Expr(expr) if *flags != Flags::NONE && self.program.expr(*expr).uses.is_constant() => {
                self.constant(*expr, at)
            }
            Source::Expr(expr) => self.evaluate(*expr, *scope, at),
            Source::Copy(vertex) => self.nested(at, |engine| engine.copy(*vertex, *scope, at)),
            Source::Member(vertex) => self.nested(at, |engine| engine.member_copy(*vertex, *scope, at)),
            Source::Term(term) => term.as_ref().clone(),
            Source::All(conjuncts) => conjuncts.iter().fold(Term::top(Site::NONE), |met, conjunct| {
                let term = self.nested(at, |engine| engine.conjunct(conjunct, at));
                self.meet(met, term, at)
            }),
            Source::Write(write, steps) => self.write_term(*write, *steps, at),
        };
        if *flags == Flags::NONE {
            return term;
        }
        if flags.has(Flags::TEMPLATE) {
            term.marks.typed = false;
        }
        if flags.has(Flags::LINK_MEMBER) {
            term.for_each_placing(&mut |placing| placing.flags = placing.flags.and(Flags::LINK_MEMBER));
        }
        if flags.has(Flags::CLOSE) {
            let site = term.site;
            term = self.close(term, site, at);
        }
        if flags.has(Flags::PREFER) {
            term = self.prefer(term, *scope, at);
        }
        if flags.has(Flags::LIFT) {
            term = self.lift(term, *scope, at);
        }
        term.inherit(flags.inherited());
        term
    }

    /// An expression that means the same everywhere, and that a template or a reference is about to repeat.
    fn constant(&mut self, expr: ExprId, at: VertexId) -> Term {
        if matches!(self.program.expr(expr).kind, ExprKind::Scalar(_) | ExprKind::Kind(_)) {
            return self.evaluate(expr, Scope::ROOT, at);
        }
        if let Some(term) = self.store.constants.get(&expr) {
            return term.clone();
        }
        let term = self.evaluate(expr, Scope::ROOT, at);
        if !matches!(term.base, Base::Conflict(_)) {
            self.store.constants.insert(expr, term.clone());
        }
        term
    }

    fn write_term(&mut self, write: u32, steps: u16, at: VertexId) -> Term {
        let target = &self.store.writes[write as usize];
        if usize::from(steps) < target.path.steps().len() {
            let piece = Piece { body: Body::Write(write, steps), placing: Placing::new(Scope::ROOT) };
            return Term::of_part(Part::Piece(piece), Site::NONE);
        }
        match target.conjunct.clone() {
            Some(conjunct) => self.conjunct(&conjunct, at),
            None => Term { marks: Marks { typed: false, hidden: true }, ..Term::top(Site::NONE) },
        }
    }

    pub(super) fn evaluate(&mut self, id: ExprId, scope: Scope, at: VertexId) -> Term {
        let expr = self.program.expr(id);
        match &expr.kind {
            ExprKind::Scalar(scalar) => Term::scalar(scalar.clone(), expr.site),
            ExprKind::Kind(kind) => Term::new(Base::Kind(*kind), expr.site),
            ExprKind::Literal(literal) => Term::container(literal.kind, Body::Literal(id), scope, expr.site)
                .open_ended(!self.program.operands(literal.templates).is_empty()),
            _ => match self.spend(1, at) {
                Ok(()) => self.nested(at, |engine| engine.evaluate_compound(id, scope, at)),
                Err(error) => Term::conflict(error),
            },
        }
    }

    fn evaluate_compound(&mut self, id: ExprId, scope: Scope, at: VertexId) -> Term {
        let program = self.program;
        let expr = program.expr(id);
        let computes = match expr.kind {
            ExprKind::Call(function, _) => function.computes(),
            ExprKind::Sum(_) | ExprKind::Negate(_) => true,
            _ => false,
        };
        let takes_operand = matches!(expr.kind, ExprKind::Hole)
            || computes && !matches!(expr.kind, ExprKind::Call(Function::Match, _));
        let hole = self.store.frame(scope.frame).hole;
        if takes_operand && expr.uses.has(Uses::HOLE) && hole.is_none() {
            return Term::of_part(Part::Hole(Closure { expr: id, placing: Placing::new(scope) }), expr.site);
        }
        let outer = std::mem::replace(&mut self.taint, Taint::NONE);
        let result = match &expr.kind {
            ExprKind::Scalar(_) | ExprKind::Kind(_) | ExprKind::Literal(_) => {
                Ok(self.evaluate(id, scope, at))
            }
            ExprKind::Nil => self.refuse(Code::LiteralNil, at, expr.site, "nil admits no value"),
            ExprKind::Hole => self.hole(scope).map(|member| self.member_copy(member, scope, at)),
            ExprKind::Reference(..) | ExprKind::Alias(_) => self.reference(id, false, scope, at),
            ExprKind::Call(function, arguments) => {
                self.call(*function, program.operands(*arguments), id, scope, at)
            }
            ExprKind::Default(inner) => {
                let term = self.evaluate(*inner, scope, at);
                let term = self.as_alternative(term, *inner, scope, at);
                self.without_itself(term, at, "its own default")
                    .map(|term| self.default(term, expr.site, scope, at))
            }
            ExprKind::Negate(inner) => self.compute(Operation::Negate, &[*inner], id, scope, at),
            ExprKind::Sum(operands) => {
                self.compute(Operation::Plus, program.operands(*operands), id, scope, at)
            }
            ExprKind::Meet(operands) => Ok(self.meet_all(program.operands(*operands), scope, at)),
            ExprKind::Choice(operands) => self.alternatives(program.operands(*operands), id, scope, at),
        };
        let mut term = self.outcome(result, id, scope, at);
        term.taint.add(self.taint);
        self.taint.add(outer);
        term
    }

    fn outcome(&mut self, result: Flow<Term>, id: ExprId, scope: Scope, at: VertexId) -> Term {
        let site = self.program.site(id);
        match result {
            Ok(term) => term,
            Err(Halt::Error(error)) => Term::conflict(error),
            Err(Halt::Absent) => Term::new(Base::Absent, site),
            Err(Halt::Stuck) => self.stuck(id, scope, at, Vec::new()),
        }
    }

    pub(super) fn stuck(&mut self, expr: ExprId, scope: Scope, at: VertexId, wrappers: Vec<Wrapper>) -> Term {
        let closure = Closure { expr, placing: Placing::new(scope) };
        let stuck = Stuck { closure, at, text: self.stuck_text(expr, scope, at), wrappers };
        Term { may_vanish: true, ..Term::of_part(Part::Stuck(Arc::new(stuck)), self.program.site(expr)) }
    }

    /// The member that `_` stands for, unless none is bound or only data has it.
    pub(super) fn hole(&self, scope: Scope) -> Flow<VertexId> {
        let hole = self.store.frame(scope.frame).hole;
        hole.filter(|member| self.store.vertex(*member).role != Role::Hole).ok_or(Halt::Stuck)
    }

    fn meet_all(&mut self, operands: &[ExprId], scope: Scope, at: VertexId) -> Term {
        if let Some(term) = self.meet_atoms(operands, scope, at) {
            return term;
        }
        let Some((first, rest)) = operands.split_first() else { return Term::top(Site::NONE) };
        let first = self.evaluate(*first, scope, at);
        rest.iter().fold(first, |met, operand| {
            let term = self.evaluate(*operand, scope, at);
            self.meet(met, term, at)
        })
    }

    /// The usual meet, of a kind and written limits, with no term for each step. Those steps word any conflict.
    fn meet_atoms(&mut self, operands: &[ExprId], scope: Scope, at: VertexId) -> Option<Term> {
        let program = self.program;
        let (kind, site, atoms) = match (program.expr(*operands.first()?), operands) {
            (Expr { kind: ExprKind::Kind(kind), site, .. }, [_, atoms @ ..]) if *kind != Kind::Top => {
                (*kind, *site, atoms)
            }
            (first, atoms) => (Kind::Top, first.site, atoms),
        };
        let limits = self.written_limits(atoms, scope, at)?;
        self.store.work += 2 * operands.len() as u64;
        limits
            .can_hold(kind)
            .then(|| Term { limits: Some(Arc::new(limits)), ..Term::new(Base::Kind(kind), site) })
    }

    /// All of these together, if they are limits whose arguments are written out, and none is a mistake.
    pub(super) fn written_limits(&mut self, atoms: &[ExprId], scope: Scope, at: VertexId) -> Option<Limits> {
        let program = self.program;
        // After a `None` they are evaluated again, which must not happen at each of many levels.
        let is_scalar = |id: &ExprId| matches!(program.expr(*id).kind, ExprKind::Scalar(_));
        let is_flat = |id: &ExprId| {
            program.call(*id).is_some_and(|(function, all)| function.is_limit() && all.iter().all(is_scalar))
        };
        let is_written = |id: &ExprId| match program.call(*id) {
            Some((Function::Length, [count])) => {
                is_scalar(count) || program.flat_operands(count).iter().all(is_flat)
            }
            _ => is_flat(id),
        };
        let (first, rest) =
            atoms.split_first().filter(|_| atoms.len() <= 8 && atoms.iter().all(is_written))?;
        let mut atom = |id: &ExprId| {
            let (function, arguments) = program.call(*id)?;
            functions::atom(function, &mut self.arguments(arguments, program.site(*id), scope, at)).ok()
        };
        let mut limits = atom(first)?;
        rest.iter().all(|id| atom(id).is_some_and(|atom| limits.tighten(&atom))).then_some(limits)
    }

    /// A call with a free `_` takes what it is met with as that operand, and replaces it.
    fn fill_hole(&mut self, mut term: Term, at: VertexId) -> Term {
        let mut holes =
            term.take_parts(|part| if let Part::Hole(closure) = part { Some(*closure) } else { None });
        let mut texts = FxHashSet::default();
        holes.retain(|hole| texts.insert(self.written(hole.expr, at).text().clone()));
        let hole = match holes.as_slice() {
            [] => return term,
            [hole] => *hole,
            [first, second, ..] => {
                let detail = "each of these calls wants the other's result as its operand";
                let error = self.error(Code::PlacePair, at, self.program.site(first.expr), detail);
                return Term::conflict(error.at(self.program.site(second.expr), ""));
            }
        };
        let is_filled = match term.base {
            Base::Scalar(_) => true,
            // Inert data is never rewritten, so there the result has to be the data itself.
            Base::Container(_) => {
                self.taint.add(Taint::LOCAL);
                !self.holds_data(at)
            }
            Base::Absent | Base::Kind(_) | Base::Conflict(_) => false,
        };
        if !is_filled {
            term.parts.push(Part::Hole(hole));
            return term;
        }
        let marks = std::mem::take(&mut term.marks);
        let operand = self.hold(term, at);
        let scope = self.store.with_hole(hole.placing.scope, operand);
        Term { marks, ..self.evaluate(hole.expr, scope, at) }
    }

    /// Gives a term a vertex of its own, at the position of `at`.
    pub(super) fn hold(&mut self, term: Term, at: VertexId) -> VertexId {
        self.hold_as(term, Role::Argument, at)
    }

    pub(super) fn hold_as(&mut self, term: Term, role: Role, at: VertexId) -> VertexId {
        let is_ready = term.parts.len() <= 1 && !term.waits();
        let term = Arc::new(term);
        if !is_ready {
            return self.store.add_beside(at, role, [Conjunct::new(Source::Term(term), Scope::ROOT)]);
        }
        let id = self.store.add_beside(at, role, []);
        self.store.edit(id).term = Slot::Done(term);
        id
    }
}

/// The same part may arrive by many routes; keeping each would double the work at every reference.
fn drop_repeats(parts: &mut Vec<Part>) {
    const SHORT: usize = 8;
    if parts.len() <= SHORT {
        let mut seen = smallvec::SmallVec::<[_; SHORT]>::new();
        parts.retain(|part| {
            let key = identity(part);
            let is_new = key.is_none() || !seen.contains(&key);
            seen.push(key);
            is_new
        });
    } else {
        let mut seen = FxHashSet::default();
        parts.retain(|part| identity(part).is_none_or(|key| seen.insert(key)));
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Closure(ExprId, super::store::FrameId, Flags),
    Stuck(ExprId, super::store::FrameId, Flags, VertexId),
    Built(usize, Flags),
    Write(u32, u16, Flags),
    Seal(Site, ExprId),
    Shared(usize),
}

fn identity(part: &Part) -> Option<Identity> {
    Some(match part {
        Part::Piece(Piece { body: Body::Literal(expr), placing })
        | Part::Check(Closure { expr, placing })
        | Part::Link(Closure { expr, placing })
        | Part::Hole(Closure { expr, placing }) => {
            Identity::Closure(*expr, placing.scope.frame, placing.flags)
        }
        Part::Piece(Piece { body: Body::Built(built), placing }) => {
            Identity::Built(Arc::as_ptr(built).addr(), placing.flags)
        }
        Part::Piece(Piece { body: Body::Write(write, steps), placing }) => {
            Identity::Write(*write, *steps, placing.flags)
        }
        Part::Recursion(_) => return None,
        Part::Seal(seal) => match seal.bodies.as_slice() {
            [Body::Literal(expr)] => Identity::Seal(seal.site, *expr),
            _ => return None,
        },
        Part::Choice(options) => Identity::Shared(Arc::as_ptr(options).addr()),
        Part::Notes(notes) => Identity::Shared(Arc::as_ptr(notes).addr()),
        Part::Stuck(stuck) if stuck.wrappers.is_empty() => {
            let Closure { expr, placing } = stuck.closure;
            Identity::Stuck(expr, placing.scope.frame, placing.flags, stuck.at)
        }
        Part::Stuck(stuck) => Identity::Shared(Arc::as_ptr(stuck).addr()),
    })
}
