//! `key()`.

use super::super::term::{Stuck, Taint, Term};
use super::super::{Engine, Flow, Halt, Role, Scope, VertexId};
use super::Call;
use crate::{Code, Function, Kind, Leaf, Op, Scalar, Text, functions};

impl<'p> Engine<'p> {
    pub(super) fn key(&mut self, call: Call<'p>) -> Flow<Term> {
        let levels = self.levels(call)?;
        self.taint.add(Taint::PLACED);
        let way = self.way_up(call.at, levels, call.scope);
        let is_open = |(level, id): (usize, &VertexId)| match self.store.vertex(*id).keyed_as {
            Role::Instance | Role::Hole => level == levels || !self.awaits_data(),
            role => role == Role::Unfolding,
        };
        if way.iter().enumerate().any(is_open) {
            return Err(Halt::Stuck);
        }
        let named = way.get(levels).map(|id| self.store.vertex(*id)).filter(|vertex| vertex.parent.is_some());
        Ok(Term::scalar(
            Scalar::Text(named.map_or_else(Text::default, |vertex| vertex.step.key())),
            call.site,
        ))
    }

    /// For a key that only the data has.
    pub(in crate::engine) fn key_op(&mut self, stuck: &Stuck, id: VertexId) -> Op {
        let (expr, scope) = (stuck.closure.expr, stuck.closure.placing.scope);
        let arguments = self.program.call(expr).map_or(&[][..], |(_, arguments)| arguments);
        let call =
            Call { function: Function::Key, arguments, site: self.program.site(expr), scope, at: stuck.at };
        let Ok(levels) = self.levels(call) else { return Op::Open };
        // From an unfolding on, the vertices say nothing of the keys, but the frames still count the levels.
        let way = self.way_up(stuck.at, levels, scope);
        let level =
            way.iter().position(|id| self.store.vertex(*id).keyed_as == Role::Unfolding).unwrap_or(levels);
        let is_it = |frame| way.get(level).is_some_and(|id| self.store.is_beside(*id, frame));
        match self.store.lineage(id).position(is_it) {
            Some(up) => Op::Key { up: up.saturating_add(levels - level) },
            None => Op::Open,
        }
    }

    fn levels(&mut self, call: Call<'p>) -> Flow<usize> {
        if call.arguments.is_empty() {
            return Ok(1);
        }
        match functions::scalar(Function::Key, Kind::Integer, Code::KeyLevel, &mut self.arguments_of(call))? {
            Scalar::Number(levels) if matches!(levels.leaf(), Leaf::Integer | Leaf::BigInteger) => {
                Ok(levels.to_i64().and_then(|levels| usize::try_from(levels).ok()).unwrap_or(usize::MAX))
            }
            _ => self.refuse(Code::KeyLevel, call.at, call.site, "key() takes a whole number of levels"),
        }
    }

    /// The vertex and this many of those around it, as far as the root.
    fn way_up(&self, at: VertexId, levels: usize, scope: Scope) -> smallvec::SmallVec<[VertexId; 4]> {
        let around =
            |id: &VertexId| self.store.vertex(*id).parent.map(|parent| self.pinned_place(parent, scope));
        std::iter::successors(Some(self.pinned_place(at, scope)), around)
            .take(levels.saturating_add(1))
            .collect()
    }

    /// Where a final value stood before a function handed it on to this vertex.
    pub(in crate::engine) fn pinned_place(&self, id: VertexId, scope: Scope) -> VertexId {
        let frames = self.store.trail(scope).filter(|frame| frame.vertex == Some(id));
        frames.into_iter().find_map(|frame| frame.pinned).unwrap_or(id)
    }
}
