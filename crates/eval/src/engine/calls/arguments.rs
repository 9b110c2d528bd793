//! A call's arguments, as the built-ins read them.

use std::sync::Arc;

use super::super::bind::View;
use super::super::reference::Usage;
use super::super::term::{Base, Part, Taint, Term};
use super::super::{Engine, Flow, Halt, Scope, VertexId};
use super::{Call, Operand};
use crate::functions::{self, Arguments};
use crate::program::{ExprId, ExprKind};
use crate::{Code, Error, Function, Kind, Limits, Pattern, Scalar, Site, Step, Text};

pub(in crate::engine) struct CallArguments<'e, 'p> {
    engine: &'e mut Engine<'p>,
    exprs: &'e [ExprId],
    site: Site,
    scope: Scope,
    at: VertexId,
}

impl Arguments for CallArguments<'_, '_> {
    type Member = VertexId;

    fn count(&self) -> usize {
        self.exprs.len()
    }

    fn site(&self) -> Site {
        self.site
    }

    fn argument(&mut self, index: usize) -> Flow<Operand> {
        self.engine.operand(*self.exprs.get(index).ok_or(Halt::Stuck)?, self.scope, self.at)
    }

    fn operand(&mut self, member: &VertexId) -> Flow<Operand> {
        self.engine.operand_at(*member)
    }

    fn members(&mut self, container: &VertexId) -> Flow<Vec<VertexId>> {
        self.engine.members_of(*container)
    }

    fn keys(&mut self, map: &VertexId) -> Flow<Vec<Text>> {
        Ok(self.members(map)?.iter().map(|member| self.step_of(member, 0).key()).collect())
    }

    fn member_at(&mut self, container: &VertexId, step: &Step) -> Flow<Option<VertexId>> {
        self.engine.member_at(*container, step)
    }

    fn counts(&mut self, index: usize) -> Flow<Arc<Limits>> {
        let expr = *self.exprs.get(index).ok_or(Halt::Stuck)?;
        let (site, at) = (self.engine.program.site(expr), self.at);
        let written = self.engine.written_limits(self.engine.program.flat_operands(&expr), self.scope, at);
        let count = written.and_then(|limits| functions::count([&limits], site));
        if let Some(count) = count.filter(|count| count.can_hold(Kind::Integer)) {
            return Ok(Arc::new(count));
        }
        let mut term = self.engine.evaluate(expr, self.scope, at);
        if term.has_choice() || term.waits() {
            let held = self.engine.hold(term, at);
            term = match self.engine.operand_at(held)? {
                Operand::Scalar(scalar) => Term::scalar(scalar, site),
                other => {
                    let detail = functions::unusable(&other, Kind::Integer, self.may_settle(index))?;
                    return self.engine.refuse(Code::InvalidArg, at, site, detail);
                }
            };
        }
        let is_bare = term.parts.iter().all(|part| matches!(part, Part::Notes(_)));
        let (count, may_be_whole) = match &term.base {
            Base::Conflict(error) => return Err(error.clone().into()),
            Base::Absent => return Err(Halt::Absent),
            Base::Scalar(Scalar::Number(number)) => {
                (functions::count([&Limits::exactly(number.clone(), site)], site), true)
            }
            Base::Kind(kind) if is_bare && (*kind == Kind::Top || Kind::Number.covers(*kind)) => {
                (functions::count(term.limits.as_deref(), site), kind.covers(Kind::Integer))
            }
            Base::Kind(kind) if kind.meet(Kind::Number).is_some() && self.engine.is_reference(expr) => {
                return Err(Halt::Stuck);
            }
            _ => (None, false),
        };
        match count {
            Some(count) if may_be_whole && count.can_hold(Kind::Integer) => Ok(Arc::new(count)),
            Some(_) => {
                self.engine.refuse(Code::Constraint, at, site, format!("no count is {}", term.describe()))
            }
            None => {
                let detail = format!(
                    "a count is a whole number or a constraint on one, and this is {}",
                    term.describe()
                );
                self.engine.refuse(Code::InvalidArg, at, site, detail)
            }
        }
    }

    fn pattern(&mut self, index: usize) -> Option<Pattern> {
        let expr = *self.exprs.get(index)?;
        let term = self.engine.evaluate(expr, self.scope, self.at);
        let may_be_sent = self.engine.is_reference(expr) && term.taint.has(Taint::LOCAL);
        match (&term.base, term.limits.as_ref()?.patterns.as_slice()) {
            (Base::Kind(_), [(pattern, _)]) if !may_be_sent => Some(pattern.clone()),
            _ => None,
        }
    }

    fn spend(&mut self, work: usize) -> Flow<()> {
        Ok(self.engine.spend(work, self.at)?)
    }

    fn work_left(&self) -> usize {
        self.engine.work_left()
    }

    fn error(&self, code: Code, argument: Option<usize>, detail: String) -> Error {
        let site =
            argument.and_then(|index| self.exprs.get(index)).map(|expr| self.engine.program.site(*expr));
        self.engine.error(code, self.at, site.unwrap_or(self.site), detail)
    }

    fn may_settle(&self, index: usize) -> bool {
        self.exprs.get(index).is_some_and(|expr| !self.engine.program.expr(*expr).uses.is_plain())
    }

    fn compiled(&self, source: &str) -> Option<Pattern> {
        self.engine.program.patterns.get(source).cloned()
    }

    fn step_of(&self, member: &VertexId, _: usize) -> Step {
        self.engine.store.vertex(*member).step.clone()
    }
}

impl<'p> Engine<'p> {
    pub(in crate::engine) fn arguments<'e>(
        &'e mut self,
        exprs: &'e [ExprId],
        site: Site,
        scope: Scope,
        at: VertexId,
    ) -> CallArguments<'e, 'p> {
        CallArguments { engine: self, exprs, site, scope, at }
    }

    /// The kind and the members of a generator's first argument.
    pub(super) fn collection(&mut self, call: Call<'p>) -> Flow<(Kind, Vec<VertexId>)> {
        let (kind, container) = functions::collection(call.function, &mut self.arguments_of(call))?;
        Ok((kind, self.members_of(container)?))
    }

    /// The reference in `maybe(reference)`, or else the expression, and whether it was the first.
    pub(in crate::engine) fn forgiven(&self, expr: ExprId) -> (ExprId, bool) {
        match self.program.call(expr) {
            Some((Function::Maybe, [inner])) if self.is_reference(*inner) => (*inner, true),
            _ => (expr, false),
        }
    }

    /// The vertex of an argument. A reference gives its target itself, so that marks inside it still count.
    pub(super) fn argument(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> Flow<VertexId> {
        let (named, forgiving) = self.forgiven(expr);
        match self.program.expr(named).kind {
            ExprKind::Hole => self.hole(scope),
            ExprKind::Reference(..) | ExprKind::Alias(_) => {
                self.target(named, forgiving, Usage::Operand, scope, at)
            }
            _ => {
                let term = self.evaluate(expr, scope, at);
                self.hold_argument(term, expr, at)
            }
        }
    }

    /// A conflict in a container that is written as an argument counts, even in a member that is not read.
    fn hold_argument(&mut self, term: Term, expr: ExprId, at: VertexId) -> Flow<VertexId> {
        let held = self.hold(term, at);
        if !matches!(self.program.expr(expr).kind, ExprKind::Literal(_) | ExprKind::Meet(_)) {
            return Ok(held);
        }
        let value = self.freeze(held);
        self.taint.add(Taint::of(value.summary));
        value.errors(false).into_iter().next().map_or(Ok(held), |error| Err(error.into()))
    }

    pub(super) fn operand_at(&mut self, id: VertexId) -> Flow<Operand> {
        let id = self.settled(id)?;
        let term = self.term(id).filter(|term| !term.waits()).ok_or(Halt::Stuck)?;
        match &term.base {
            _ if term.has_choice() => Ok(Operand::Open(Kind::Top)),
            Base::Absent => Err(Halt::Absent),
            Base::Conflict(error) => Err(error.clone().into()),
            Base::Kind(kind) => {
                Ok(Operand::Open(term.limits.as_ref().and_then(|limits| limits.domain()).unwrap_or(*kind)))
            }
            Base::Scalar(scalar) => Ok(Operand::Scalar(scalar.clone())),
            Base::Container(kind) => Ok(Operand::Container(*kind, id)),
        }
    }

    fn operand(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> Flow<Operand> {
        match &self.program.expr(expr).kind {
            ExprKind::Scalar(scalar) => return Ok(Operand::Scalar(scalar.clone())),
            ExprKind::Call(Function::Maybe, _)
            | ExprKind::Reference(..)
            | ExprKind::Alias(_)
            | ExprKind::Hole => {}
            _ => {
                return match self.evaluate(expr, scope, at) {
                    Term { base: Base::Scalar(scalar), parts, .. } if parts.is_empty() => {
                        Ok(Operand::Scalar(scalar))
                    }
                    term => {
                        let held = self.hold_argument(term, expr, at)?;
                        self.operand_at(held)
                    }
                };
            }
        }
        let id = self.argument(expr, scope, at)?;
        match self.written_scalar(id) {
            Some(Term { base: Base::Scalar(scalar), .. }) => Ok(Operand::Scalar(scalar)),
            _ => self.operand_at(id),
        }
    }

    pub(super) fn members_of(&mut self, id: VertexId) -> Flow<Vec<VertexId>> {
        match self.view(id).as_deref() {
            Some(View::Container(bound)) => self.members(bound, id),
            _ => Err(Halt::Stuck),
        }
    }

    /// The member of a container at a step, if generation would keep it.
    pub(super) fn member_at(&mut self, id: VertexId, step: &Step) -> Flow<Option<VertexId>> {
        let view = self.view(id);
        let Some(View::Container(bound)) = view.as_deref() else { return Ok(None) };
        let Some(arc) = bound.arc(step, self.store) else { return Ok(None) };
        Ok(self.is_member(arc)?.then_some(arc.vertex))
    }
}
