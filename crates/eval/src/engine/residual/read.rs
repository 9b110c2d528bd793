//! Whether a reference reads the data, and how far from its reader that data lies.

use super::super::bind::View;
use super::super::reference::{Miss, Usage};
use super::super::store::Slot;
use super::super::{Engine, Halt, Role, Scope, VertexId};
use crate::Step;
use crate::program::ExprId;

pub(in crate::engine) enum Found<'p> {
    /// The schema alone answers.
    Vertex(VertexId),
    /// The data at these steps from a vertex. `declared` is the target, if one vertex describes it.
    Data { start: VertexId, steps: &'p [Step], declared: Option<VertexId> },
    /// A part of a value that the schema works out from the data.
    Inside { vertex: VertexId, steps: &'p [Step] },
}

impl<'p> Engine<'p> {
    pub(in crate::engine) fn find(
        &mut self,
        expr: ExprId,
        is_forgiving: bool,
        usage: Usage,
        scope: Scope,
        at: VertexId,
    ) -> Result<Found<'p>, Miss> {
        let (mut vertex, steps) = self.start(expr, scope)?;
        let mut entry = None;
        for (index, step) in steps.iter().enumerate() {
            vertex =
                self.store.anchor.filter(|(anchor, _)| *anchor == vertex).map_or(vertex, |(_, copy)| copy);
            if !self.holds_data(vertex) {
                entry = None;
                if self.is_worked_out(vertex) {
                    return Ok(Found::Inside { vertex, steps: &steps[index..] });
                }
                vertex = self.step(vertex, step, at)?;
                continue;
            }
            let (start, steps) = *entry.get_or_insert((vertex, &steps[index..]));
            vertex = match self.declared(vertex, step, at) {
                Ok(Some(member)) => member,
                Err(Miss::NoMember(holder, step))
                    if !is_forgiving && !self.residuals().is_partial && !self.may_be_sent(holder, at) =>
                {
                    return Err(Miss::NoMember(holder, step));
                }
                Ok(None) | Err(Miss::NoMember(..) | Miss::Cycle) => {
                    return Ok(Found::Data { start, steps, declared: None });
                }
                Err(miss) => return Err(miss),
            };
        }
        let Some((start, steps)) = entry.filter(|_| self.holds_data(vertex)) else {
            return Ok(Found::Vertex(vertex));
        };
        let is_itself = self.store.origin(vertex) == self.store.origin(at);
        if usage == Usage::Constraint && (is_itself || self.holds_scope(vertex, scope)) {
            return Ok(Found::Vertex(vertex));
        }
        Ok(Found::Data { start, steps, declared: Some(vertex) })
    }

    /// Whether the vertex's members depend on the data.
    fn is_worked_out(&mut self, id: VertexId) -> bool {
        let program = self.program;
        let waits = |term: &super::Term| term.stuck().any(|stuck| stuck.gives_a_value(program));
        if self.term(id).is_none_or(|term| waits(&term)) {
            return !matches!(self.store.vertex(id).term, Slot::Busy);
        }
        let view = self.view(id);
        let Some(View::Choice(branches)) = view.as_deref() else { return false };
        branches.chosen().and_then(|branch| self.term(branch.vertex)).is_some_and(|term| waits(&term))
    }

    /// The one vertex that describes a member of the data. `None` where that depends on the data.
    pub(in crate::engine) fn declared(
        &mut self,
        from: VertexId,
        step: &Step,
        at: VertexId,
    ) -> Result<Option<VertexId>, Miss> {
        self.spend(1, at).map_err(|error| Miss::Halt(error.into()))?;
        // In a condition, a name stands for the field of the value that is judged.
        let subject = self.judged_by(from, at);
        let judged = subject.map(|subject| self.nested(at, |engine| engine.declared(subject, step, at)));
        if let Some(found @ (Ok(Some(_)) | Err(Miss::Halt(Halt::Stuck)))) = judged {
            return found;
        }
        let from = self.enterable(from, step, at)?;
        let view = self.view(from).ok_or(Miss::Cycle)?;
        let waits = self.term(from).is_none_or(|term| term.waits());
        match (view.as_ref(), judged) {
            (View::Conflict(error), _) => Err(Miss::Halt(error.clone().into())),
            (View::Container(bound), _) if let Some(arc) = bound.arc(step, self.store) => {
                Ok(Some(arc.vertex))
            }
            (View::Choice(branches), _) => {
                // A condition sees the data without its schema, and could not tell that a key is marked.
                let is_judged = self.store.vertex(at).within.condition;
                let mut members = branches.all.iter().map(|branch| branch.vertex);
                let is_marked =
                    |branch| self.step(branch, step, at).is_ok_and(|member| self.is_marked(member));
                if is_judged && members.any(is_marked) { Err(Miss::Halt(Halt::Stuck)) } else { Ok(None) }
            }
            (_, Some(Ok(None))) => Ok(None),
            (_, Some(Err(Miss::NoMember(subject, step)))) if self.is_closed_pattern(from, subject) => {
                Err(Miss::NoMember(subject, step))
            }
            _ if waits => Ok(None),
            _ => Err(Miss::NoMember(from, step.clone())),
        }
    }

    fn is_closed_pattern(&mut self, pattern: VertexId, subject: VertexId) -> bool {
        matches!(self.store.vertex(pattern).role, Role::Pattern(_))
            && matches!(self.view(subject).as_deref(), Some(View::Container(bound)) if bound.closed.is_some())
    }

    /// The way from a reader to the data at some steps from `start`: a frame, or `None` for the anchor, and the
    /// steps from there. It starts as near to the reader as it can, where the alternative on trial is known.
    pub(super) fn address(
        &self,
        start: VertexId,
        steps: &[Step],
        reader: VertexId,
    ) -> Option<(Option<usize>, Box<[Step]>)> {
        let store = &*self.store;
        let frames: Vec<VertexId> = store.lineage(reader).skip(1).map(|id| store.position(id)).collect();
        let (mut base, mut steps) = (store.position(start), steps.to_vec());
        let mut up = loop {
            match frames.iter().position(|frame| *frame == base) {
                Some(up) => break up,
                None if self.is_anchor(base) => return Some((None, steps.into())),
                None => base = self.climb(base, &mut steps)?,
            }
        };
        while let (Some(inner), [step, _, ..]) = (up.checked_sub(1), steps.as_slice())
            && store.vertex(frames[inner]).role == Role::Place
            && store.vertex(frames[inner]).step.text() == step.text()
        {
            up = inner;
            steps.remove(0);
        }
        // An unfolding stands at many depths, so from inside one only the anchor is a fixed point.
        let crosses =
            store.lineage(reader).take(up + 1).any(|id| store.vertex(id).keyed_as == Role::Unfolding);
        match self.way_from_anchor(frames[up]).filter(|_| crosses) {
            Some(way) => Some((None, way.into_iter().chain(steps).collect())),
            None => Some((Some(up), steps.into())),
        }
    }

    fn is_anchor(&self, position: VertexId) -> bool {
        self.store.anchor.is_some_and(|(anchor, _)| anchor == position)
    }

    /// The position around a declared one, whose step is put before the others.
    fn climb(&self, position: VertexId, steps: &mut Vec<Step>) -> Option<VertexId> {
        let vertex = self.store.vertex(position);
        steps.insert(0, vertex.step.clone());
        vertex.parent.filter(|_| vertex.role == Role::Place).map(|parent| self.store.position(parent))
    }

    /// `None` unless the position is declared at every step.
    fn way_from_anchor(&self, id: VertexId) -> Option<Vec<Step>> {
        let (mut position, mut steps) = (self.store.position(id), Vec::new());
        while !self.is_anchor(position) {
            position = self.climb(position, &mut steps)?;
        }
        Some(steps)
    }
}
