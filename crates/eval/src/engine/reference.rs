//! References and aliases: finding the target, taking its term, and leaving recursion folded.
//!
//! In `box: {w: integer, h: .w}, lid: $.box & {w: 3}`, `lid` takes the term of `box`, which is still the closure
//! `{w: integer, h: .w}`. That is bound at `lid`, so there `.w` is `lid.w`. Had the closure held `next?: $.box`,
//! that reference would find `box` on its own trail, and stay folded.

use std::sync::Arc;

use super::bind::View;
use super::residual::Found;
use super::store::{EarlyReads, FrameId, Slot};
use super::term::{Base, Body, CopyOf, Deferred, Part, Taint, Term};
use super::{Conjunct, Engine, Flags, Flow, Halt, Role, Scope, Source, VertexId};
use crate::error::did_you_mean;
use crate::program::{ExprId, ExprKind, Origin};
use crate::{Code, Error, Marks, Path, Scalar, Shape, Site, Step};

/// Why a path leads nowhere.
pub(super) enum Miss {
    /// This vertex has no such member.
    NoMember(VertexId, Step),
    AboveRoot,
    Cycle,
    Halt(Halt),
}

/// What a reference is there for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    /// Its target is met into its own place, so one that holds the reference is a recursion.
    Constraint,
    Operand,
}

impl<'p> Engine<'p> {
    pub(super) fn reference(
        &mut self,
        expr: ExprId,
        forgiving: bool,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Term> {
        let vertex = self.target(expr, forgiving, Usage::Constraint, scope, at)?;
        let site = self.program.site(expr);
        if let Some(term) = self.written_scalar(vertex) {
            return Ok(term);
        }
        let term = self.term(vertex);
        let is_recursive = match &term {
            Some(term) => self.is_on_trail(vertex, term, scope),
            None if self.store.origin(vertex) == self.store.origin(at) => true,
            // A cycle is reported where it was entered, which is the first of its paths.
            None => return Err(self.explain(Miss::Cycle, expr, scope, vertex)),
        };
        if is_recursive {
            let target = self.store.origin(vertex);
            if self.conditions_around(at).any(|(_, subject)| subject == target) {
                self.allow_itself(target, expr, "one of its own conditions")?;
                return Ok(Term::top(site));
            }
            let deferred =
                Deferred { target, expr, trail: scope.trail, flags: Flags::NONE, opened: false, seal: None };
            return Ok(Term::of_part(Part::Recursion(Arc::new(deferred)), site));
        }
        let mut term = self.copy(vertex, scope, at);
        term.copy_of = term.copy_of.map(|copy| CopyOf { expr: Some(expr), ..copy });
        term.inherit(Flags::UNMARKED);
        Ok(term)
    }

    /// A vertex at which a scalar is written has that value or none. Reading it there and then lets
    /// `lo: 1 & max(.hi)` and `hi: 2 & min(.lo)` bound each other.
    pub(super) fn written_scalar(&self, id: VertexId) -> Option<Term> {
        let program = self.program;
        let exprs = || self.store.vertex(id).conjuncts.iter().filter_map(Conjunct::expr);
        if program.has_free_holes || exprs().all(|expr| program.expr(expr).uses.is_plain()) {
            return None;
        }
        let mut all = exprs().flat_map(|expr| program.meet_operands(expr));
        all.find_map(|expr| match &program.expr(expr).kind {
            ExprKind::Scalar(scalar) if !matches!(scalar, Scalar::Address(_)) => {
                Some(Term::scalar(scalar.clone(), program.site(expr)))
            }
            _ => None,
        })
    }

    /// Whether the conjunct with this trail came, at whatever remove, out of the target itself.
    pub(super) fn is_on_trail(&mut self, target: VertexId, term: &Term, scope: Scope) -> bool {
        if term.parts.is_empty() {
            return false;
        }
        let target = self.store.origin(target);
        let first_home =
            term.pieces().next().and_then(|piece| piece.placing.homes[0]).filter(|_| term.copy_of.is_some());
        let mut steps = 0;
        let frames = self.store.trail(scope).inspect(|_| steps += 1);
        let passed = frames.flat_map(|frame| frame.vertex.iter().chain(frame.homes.iter().flatten()));
        let is_on_it =
            passed.map(|id| self.store.origin(*id)).any(|id| id == target || Some(id) == first_home);
        // Conditions nest at one position, so the limit on depth does not keep a trail short.
        self.store.work += steps / 32;
        is_on_it
    }

    /// The term of another vertex, to be placed here.
    pub(super) fn copy(&mut self, source: VertexId, scope: Scope, at: VertexId) -> Term {
        let Some(term) = self.term(source) else {
            return Term::conflict(self.error(
                Code::PathCycle,
                at,
                Site::NONE,
                "this value depends on itself",
            ));
        };
        if let Err(error) = self.spend(term.bulk(), at) {
            return Term::conflict(error);
        }
        let mut term = term.as_ref().clone();
        let home = Some(self.store.origin(source));
        term.for_each_placing(&mut |placing| {
            placing.scope.trail = scope.trail;
            placing.homes = [placing.homes[0].or(home), home];
        });
        let is_shareable = !term.parts.is_empty();
        term.copy_of = is_shareable.then_some(CopyOf { vertex: source, expr: None, flags: Flags::NONE });
        term
    }

    /// A member as a function hands it on: final, so `key()` in it keeps its answer.
    pub(super) fn member_copy(&mut self, member: VertexId, scope: Scope, at: VertexId) -> Term {
        let mut term = self.copy(member, scope, at);
        term.for_each_placing(&mut |placing| placing.pinned = placing.pinned.or(Some(member)));
        Term { marks: Marks::default(), ..term }
    }

    /// Unfolds the term's recursive references, if something from outside the recursion meets them.
    pub(super) fn unfold_if_met(&mut self, term: Term, at: VertexId) -> Term {
        let from_outside = term
            .pieces()
            .any(|piece| !piece.placing.flags.has(Flags::CYCLIC) && !matches!(piece.body, Body::Write(..)));
        let is_met = from_outside || matches!(term.base, Base::Scalar(_));
        if is_met { self.unfold(term, at) } else { term }
    }

    pub(super) fn unfold(&mut self, mut term: Term, at: VertexId) -> Term {
        let mut unfolded = Vec::new();
        loop {
            let found = term.take_parts(|part| {
                if let Part::Recursion(deferred) = part { Some(deferred.clone()) } else { None }
            });
            if found.is_empty() {
                return term;
            }
            for deferred in found {
                // Meeting a value with itself adds nothing.
                if unfolded.contains(&(deferred.target, deferred.expr))
                    || self.term(deferred.target).is_none()
                {
                    continue;
                }
                unfolded.push((deferred.target, deferred.expr));
                let mut inner = self.copy(deferred.target, Scope::of(deferred.trail), at);
                inner.inherit(deferred.flags.and(Flags::UNMARKED).and(Flags::CYCLIC));
                inner.copy_of = None;
                if deferred.opened {
                    inner.open();
                }
                if let Some(seal) = &deferred.seal {
                    inner = self.seal(inner, seal.clone(), at);
                }
                term = self.meet(inner, term, at);
            }
        }
    }

    /// The vertex that a reference or an alias names. One that reads inert data is stuck.
    pub(super) fn target(
        &mut self,
        expr: ExprId,
        forgiving: bool,
        usage: Usage,
        scope: Scope,
        at: VertexId,
    ) -> Flow<VertexId> {
        self.taint.add(Taint::REFERENCE);
        let found = if self.awaits_data() {
            self.find(expr, forgiving, usage, scope, at).and_then(|found| match found {
                Found::Vertex(vertex) => Ok(vertex),
                Found::Data { .. } | Found::Inside { .. } => {
                    self.taint.add(if forgiving { Taint::FORGIVING } else { Taint::NONE });
                    Err(Miss::Halt(Halt::Stuck))
                }
            })
        } else {
            self.locate(expr, scope, at, true).and_then(|vertex| {
                let is_given =
                    !self.store.vertex(vertex).within.anchor || self.may_read_given(vertex, expr, scope);
                if is_given { Ok(vertex) } else { self.locate(expr, scope, at, false) }
            })
        };
        found.map_err(|miss| match miss {
            Miss::NoMember(..) | Miss::AboveRoot if forgiving => Halt::Absent,
            miss => self.explain(miss, expr, scope, at),
        })
    }

    /// With `into_copy`, a path that passes through the anchor goes on in the copy that holds the data.
    pub(super) fn locate(
        &mut self,
        expr: ExprId,
        scope: Scope,
        at: VertexId,
        into_copy: bool,
    ) -> Result<VertexId, Miss> {
        let (start, steps) = self.start(expr, scope)?;
        steps.iter().try_fold(start, |vertex, step| match self.store.anchor {
            Some((anchor, copy)) if into_copy && anchor == vertex => self.step(copy, step, at),
            _ => self.step(vertex, step, at),
        })
    }

    /// Where a reference or an alias starts, and its steps from there.
    pub(super) fn start(&mut self, expr: ExprId, scope: Scope) -> Result<(VertexId, &'p [Step]), Miss> {
        match &self.program.expr(expr).kind {
            ExprKind::Reference(Origin::Root, steps) => Ok((self.store.root, steps)),
            ExprKind::Reference(Origin::Up(levels), steps) => {
                self.taint.add(Taint::LOCAL);
                Ok((self.enclosing(scope.frame, *levels).ok_or(Miss::AboveRoot)?, steps))
            }
            ExprKind::Alias(alias) => Ok((self.store.alias(*alias), &[])),
            _ => Err(Miss::Halt(Halt::Stuck)),
        }
    }

    pub(super) fn enclosing(&self, frame: FrameId, levels: u32) -> Option<VertexId> {
        let mut frame = self.store.frame(frame);
        let mut left = levels as usize;
        while left > 0 && frame.subject.is_none() && frame.outer != FrameId::NONE {
            frame = self.store.frame(frame.outer);
            left -= 1;
        }
        self.store.lineage(frame.subject.or(frame.vertex)?).nth(left)
    }

    pub fn vertex_at(&mut self, path: &Path) -> Option<VertexId> {
        let root = self.store.root;
        path.steps().iter().try_fold(root, |vertex, step| self.step(vertex, step, root).ok())
    }

    pub(super) fn step(&mut self, from: VertexId, step: &Step, at: VertexId) -> Result<VertexId, Miss> {
        self.spend(1, at).map_err(|error| Miss::Halt(error.into()))?;
        // In a condition, a name stands for the field of the value that is judged.
        if let Some(subject) = self.judged_by(from, at)
            && let Ok(member) = self.nested(at, |engine| engine.step(subject, step, at))
        {
            return Ok(member);
        }
        let from = self.enterable(from, step, at)?;
        let view = self.view(from).ok_or(Miss::Cycle)?;
        let found = match view.as_ref() {
            View::Conflict(error) => return Err(Miss::Halt(error.clone().into())),
            View::Container(bound) => bound.arc(step, self.store).map(|arc| arc.vertex),
            View::Choice(branches) => {
                return self.nested(at, |engine| engine.step_into_choice(from, branches, step, at));
            }
            View::Leaf => None,
        };
        if let Some(member) = found {
            return Ok(member);
        }
        match self.term(from) {
            Some(term) if term.has_recursion() => {
                let unfolded = self.unfold(term.as_ref().clone(), from);
                let unfolded = self.hold(unfolded, from);
                self.nested(at, |engine| engine.step(unfolded, step, at))
            }
            Some(term) if term.waits() => Err(Miss::Halt(Halt::Stuck)),
            _ => Err(Miss::NoMember(from, step.clone())),
        }
    }

    /// The vertex whose value is judged where `id` lies in a condition.
    pub(super) fn judged_by(&mut self, id: VertexId, at: VertexId) -> Option<VertexId> {
        let vertex = self.store.vertex(id);
        match vertex.role {
            _ if !vertex.within.condition => None,
            Role::Condition(subject) => Some(subject),
            Role::Alternative(of) => self.judged_by(of, at),
            Role::Pattern(subject) => subject,
            Role::Argument | Role::Instance | Role::Anchor(_) | Role::Hole | Role::Unfolding => None,
            Role::Place => {
                let (parent, step) = (vertex.parent?, vertex.step.clone());
                let subject = self.nested(at, |engine| engine.judged_by(parent, at))?;
                if self.holds_data(subject) {
                    self.declared(subject, &step, at).ok().flatten()
                } else {
                    self.step(subject, &step, at).ok()
                }
            }
        }
    }

    /// A vertex that is still being worked out is entered through a stand-in.
    pub(super) fn enterable(&mut self, id: VertexId, step: &Step, at: VertexId) -> Result<VertexId, Miss> {
        let vertex = self.store.vertex(id);
        if matches!(vertex.term, Slot::Busy) {
            return self.written_part(id, step).ok_or(Miss::Cycle);
        }
        // From inside an alternative that is on trial, the choice is that alternative.
        if matches!(vertex.view, Slot::Busy) {
            let is_on_trial =
                |other: &VertexId| *other != id && self.store.origin(*other) == self.store.origin(id);
            return self.store.lineage(at).find(is_on_trial).ok_or(Miss::Cycle);
        }
        Ok(id)
    }

    /// The written maps of a vertex whose other conjuncts read one of its own fields, as in
    /// `a: {names: [x]} & pack($.a.names, 1)`. Binding checks that those conjuncts left the field alone.
    fn written_part(&mut self, id: VertexId, step: &Step) -> Option<VertexId> {
        if !self.store.read_early.contains_key(&id) {
            let reads = EarlyReads { stand_in: self.stand_in(id), fields: Default::default() };
            self.store.read_early.insert(id, reads);
        }
        let stand_in = self.store.read_early.get(&id)?.stand_in;
        let View::Container(bound) = &*self.view(stand_in)? else { return None };
        let contributions = self.store.vertex(bound.arc(step, self.store)?.vertex).conjuncts.len();
        self.store.read_early.get_mut(&id)?.fields.insert(step.clone(), contributions);
        Some(stand_in)
    }

    fn stand_in(&mut self, id: VertexId) -> VertexId {
        let program = self.program;
        let mut literals = Vec::new();
        for conjunct in &self.store.vertex(id).conjuncts {
            let operands = conjunct.expr().map(|expr| program.meet_operands(expr)).unwrap_or_default();
            let written = operands
                .into_iter()
                .filter(|operand| matches!(program.expr(*operand).kind, ExprKind::Literal(_)));
            literals.extend(
                written.map(|operand| Conjunct { source: Source::Expr(operand), ..conjunct.clone() }),
            );
        }
        self.store.work += literals.len() as u64;
        self.store.add_beside(id, Role::Alternative(id), literals)
    }

    pub(super) fn explain(&mut self, miss: Miss, expr: ExprId, scope: Scope, at: VertexId) -> Halt {
        let site = self.program.site(expr);
        let text = crate::value::without_mentions(&self.written_name(expr, at));
        let error: Error = match miss {
            Miss::Halt(halt) => return halt,
            Miss::Cycle => self.error(
                Code::PathCycle,
                at,
                site,
                format!("references chase each other in a cycle, which {text} closes"),
            ),
            Miss::AboveRoot => self.error(Code::NoPath, at, site, format!("{text} climbs above the root")),
            Miss::NoMember(holder, step) => {
                let view = self.view(holder);
                let bound =
                    if let Some(View::Container(bound)) = view.as_deref() { Some(bound) } else { None };
                let is_relative =
                    matches!(self.program.expr(expr).kind, ExprKind::Reference(Origin::Up(_), _));
                if is_relative && self.may_be_sent(holder, at) {
                    self.taint.add(Taint::PLACED);
                    return Halt::Stuck;
                }
                let bound = bound.filter(|bound| self.may_suggest(bound.arcs.len()));
                let steps: Vec<_> = bound
                    .iter()
                    .flat_map(|bound| &bound.arcs)
                    .map(|arc| self.store.vertex(arc.vertex).step.text())
                    .collect();
                let note = did_you_mean(&step.text(), steps.iter().map(|step| step.as_ref()));
                let in_rule = is_relative && self.store.frame(scope.frame).subject.is_some();
                let detail =
                    format!("{text} names nothing: {} has no {:?}", self.store.path(holder), step.text());
                self.error(if in_rule { Code::EmitRef } else { Code::NoPath }, at, site, detail)
                    .with_note(note)
            }
        };
        Halt::Error(Arc::new(error))
    }

    /// Whether keys that the holder does not declare are yet to come: it is a template's instance, or the reader
    /// is one and the holder has a template.
    pub(super) fn may_be_sent(&mut self, holder: VertexId, reader: VertexId) -> bool {
        let is_instance = |id| self.store.vertex(id).within.instance;
        let (holder_is_instance, reader_is_instance) = (is_instance(holder), is_instance(reader));
        match self.view(holder).as_deref() {
            Some(View::Container(bound)) => {
                bound.closed.is_none()
                    && (holder_is_instance || (reader_is_instance && !bound.templates.is_empty()))
            }
            _ => holder_is_instance || reader_is_instance,
        }
    }

    /// A reference as written, or an alias's name.
    pub(super) fn written_name(&mut self, expr: ExprId, at: VertexId) -> String {
        match self.program.expr(expr).kind {
            ExprKind::Alias(alias) => {
                crate::program::alias_mention(alias, &self.program.aliases[alias as usize].name)
            }
            _ => self.written(expr, at).text().to_string(),
        }
    }

    /// Every reference from the root must name something, even where nothing evaluates it.
    pub fn dangling_references(&mut self) -> Vec<Arc<Error>> {
        let (program, root) = (self.program, self.store.root);
        let mut errors = Vec::new();
        let frozen = self.freeze(root);
        // The values are at hand, where most of the vertices would have to be bound again.
        let is_a_field = |expr: ExprId| {
            let ExprKind::Reference(_, steps) = &program.expr(expr).kind else { return false };
            let field = steps.iter().try_fold(&frozen, |value, step| {
                value.child(step).filter(|_| matches!(value.shape, Shape::Map(_)))
            });
            field.is_some()
        };
        for (expr, _) in
            program.absolute_references.iter().filter(|(expr, forgiven)| !forgiven && !is_a_field(*expr))
        {
            if let Err(miss @ Miss::NoMember(..)) = self.locate(*expr, Scope::ROOT, root, false)
                && let Halt::Error(error) = self.explain(miss, *expr, Scope::ROOT, root)
            {
                errors.push(error);
            }
        }
        errors
    }
}
