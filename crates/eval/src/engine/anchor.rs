//! The copy of an anchor that meets data, and the marks that keep data from being read there.

use std::sync::Arc;

use super::bind::View;
use super::store::Slot;
use super::term::Base;
use super::{Conjunct, Engine, Flags, Role, Scope, Source, VertexId};
use crate::builtins::Mode;
use crate::program::ExprId;
use crate::{Function, Path, Value};

impl Engine<'_> {
    /// The anchor's copy, met with data that is language text.
    pub fn meet_given(&mut self, anchor: VertexId, flags: Flags, data: Conjunct) -> VertexId {
        self.copy_anchor(anchor, [Conjunct::new(Source::Copy(anchor), Scope::ROOT).with(flags), data])
    }

    /// The anchor's value for inert data that is yet to come, the targets of its recursive uses, and the number
    /// of its residuals.
    pub fn schema(&mut self, anchor: VertexId, is_partial: bool) -> (Arc<Value>, Vec<Arc<Value>>, usize) {
        self.store.residuals.insert(Default::default()).is_partial = is_partial;
        let copy = self.copy_anchor(anchor, self.store.vertex(anchor).conjuncts.clone());
        let root = self.freeze(copy);
        // Breadth first, so that each unfolding stands as near to the anchor as it can.
        let mut next = 0;
        while let Some(&(target, _)) = self.store.recursions.get(next) {
            self.freeze(target);
            next += 1;
        }
        let targets = self.tie_recursions(Engine::freeze);
        (root, targets, self.store.residuals.as_ref().map_or(0, |residuals| residuals.count))
    }

    /// The vertex's conjuncts, if each is an expression.
    pub fn written_at(&self, id: VertexId) -> Option<Vec<(ExprId, Flags)>> {
        self.store.vertex(id).conjuncts.iter().map(|one| Some((one.expr()?, one.flags))).collect()
    }

    /// `vertex_at`, where a map's template stands in for a member that is not written.
    pub fn vertex_or_instance_at(&mut self, path: &Path) -> Option<VertexId> {
        let root = self.store.root;
        path.steps().iter().try_fold(root, |vertex, step| {
            self.step(vertex, step, root).ok().or_else(|| {
                let view = self.view(vertex)?;
                let View::Container(bound) = view.as_ref() else { return None };
                let templates = bound.templates.iter().cloned().collect();
                Some(self.store.add_child(vertex, step.clone(), Role::Place, templates))
            })
        })
    }

    fn copy_anchor(&mut self, anchor: VertexId, conjuncts: impl IntoIterator<Item = Conjunct>) -> VertexId {
        let copy = self.store.add_beside(anchor, Role::Anchor(anchor), conjuncts);
        self.store.anchor = Some((anchor, copy));
        copy
    }

    pub(super) fn awaits_data(&self) -> bool {
        self.store.residuals.is_some()
    }

    /// Whether a reference to the vertex would read inert data: it lies in the anchor or in a pattern, with no
    /// marked key on the way. So data cannot move a limit that the schema keeps in one.
    pub(super) fn holds_data(&mut self, mut id: VertexId) -> bool {
        while self.awaits_data() {
            let vertex = self.store.vertex(id);
            let next = match (vertex.role, vertex.parent) {
                (Role::Anchor(_) | Role::Pattern(_), _) => return true,
                (Role::Argument | Role::Hole, _) => return false,
                // What a hidden rule has read, its conditions judge.
                (Role::Condition(of), _) if matches!(&self.store.vertex(of).term, Slot::Done(term) if term.waits()) =>
                {
                    return true;
                }
                (Role::Condition(of) | Role::Alternative(of), _) => of,
                (Role::Unfolding, _) => return self.unfolding_holds_data(id),
                (Role::Place | Role::Instance, Some(parent)) => parent,
                (Role::Place | Role::Instance, None) => return false,
            };
            if self.is_marked(id) {
                return false;
            }
            id = next;
        }
        false
    }

    /// Whether a reference into the anchor sees the language text that is met there. It does not if its target
    /// holds the reference or lies under a marked key.
    pub(super) fn may_read_given(&mut self, target: VertexId, expr: ExprId, scope: Scope) -> bool {
        if self.store.given_from.is_some_and(|start| self.program.site(expr) >= start) {
            return true;
        }
        let inside: Vec<VertexId> =
            self.store.lineage(target).take_while(|id| self.store.vertex(*id).within.anchor).collect();
        !inside.into_iter().any(|id| self.is_marked(id)) && !self.holds_scope(target, scope)
    }

    pub(super) fn holds_scope(&mut self, target: VertexId, scope: Scope) -> bool {
        let Slot::Done(term) = self.store.vertex(target).term.clone() else { return false };
        // A copy of a definition remembers the definition outside the anchor's copy as its home.
        let path = self.store.path(target);
        let outside = self.vertex_at(&path);
        [Some(target), outside].into_iter().flatten().any(|id| self.is_on_trail(id, &term, scope))
    }

    pub(super) fn is_marked(&mut self, id: VertexId) -> bool {
        // Only the marks are wanted here, and not what the term has read.
        let taint = self.taint;
        let term = self.term(id);
        self.taint = taint;
        match term {
            Some(term) if !matches!(term.base, Base::Conflict(_)) => {
                let marking = term.stuck().map(|stuck| stuck.closure);
                term.marks.any()
                    || marking
                        .into_iter()
                        .any(|one| !one.placing.flags.has(Flags::UNMARKED) && self.may_mark(one.expr))
            }
            _ => {
                let conjuncts = self.store.vertex(id).conjuncts.iter();
                let marking = conjuncts.filter(|conjunct| !conjunct.flags.has(Flags::UNMARKED));
                marking.filter_map(Conjunct::expr).any(|expr| self.may_mark(expr))
            }
        }
    }

    /// For an expression that has no term to ask.
    fn may_mark(&self, expr: ExprId) -> bool {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            for operand in self.program.meet_operands(expr) {
                match self.program.call(operand) {
                    Some((Function::Type | Function::Hide, _)) => return true,
                    Some((function, arguments)) => {
                        let passed_on = |(index, _): &(usize, &ExprId)| {
                            matches!(function.mode(*index), Mode::Wrapped | Mode::Arm)
                        };
                        pending.extend(
                            arguments.iter().enumerate().filter(passed_on).map(|(_, argument)| *argument),
                        );
                    }
                    None => {}
                }
            }
        }
        false
    }
}
