//! Whether an expression's text, printed at a position, says what the expression does there.

use rustc_hash::FxHashSet;

use super::{Conjunct, Engine, Flags, Scope, VertexId};
use crate::program::{ExprKind, Origin, Uses};
use crate::value::Summary;
use crate::{Function, Step};

/// Where in the printed expression a part of it stands.
#[derive(Clone, Copy)]
struct Inside {
    /// The number of maps and lists around it.
    levels: u32,
    /// It comes from an alias, whose text takes the place of its name.
    alias: bool,
}

impl Engine<'_> {
    pub(super) fn is_spelt_right(&mut self, conjunct: &Conjunct, at: VertexId) -> bool {
        let Conjunct { scope, flags, .. } = *conjunct;
        let (program, frame) = (self.program, *self.store.frame(scope.frame));
        let Some(expr) = conjunct.expr() else { return false };
        if flags.has(Flags::CLOSE.and(Flags::PREFER).and(Flags::LIFT))
            || (program.expr(expr).uses.has(Uses::HOLE) && frame.hole.is_some())
        {
            return false;
        }
        let (mut pending, mut seen) =
            (vec![(expr, Inside { levels: 0, alias: false })], FxHashSet::default());
        while let Some((id, inside)) = pending.pop() {
            if self.spend(1, at).is_err() {
                return false;
            }
            let mut inner = inside;
            let is_right = match program.expr(id).kind {
                ExprKind::Reference(Origin::Up(levels), _) if levels < inside.levels => true,
                ExprKind::Reference(Origin::Up(levels), ref steps) => {
                    !inside.alias && self.climbs_as_printed(levels - inside.levels, steps, scope, at)
                }
                ExprKind::Reference(Origin::Root, ref steps) => {
                    self.copies_as_printed(self.store.root, steps, at)
                }
                ExprKind::Alias(alias) if !program.is_recursive_alias(alias) && seen.insert(alias) => {
                    let declarations = program.aliases[alias as usize].declarations.iter();
                    pending.extend(declarations.map(|id| (*id, Inside { levels: 0, alias: true })));
                    true
                }
                // A reference and an alias clear marks.
                ExprKind::Call(Function::Type | Function::Hide, _) => {
                    !inside.alias && !flags.has(Flags::UNMARKED)
                }
                ExprKind::Call(Function::Key, _) => {
                    !inside.alias && self.store.trail(scope).all(|frame| frame.pinned.is_none())
                }
                // Read back, the member would meet its template's union a second time.
                ExprKind::Choice(_) => !flags.has(Flags::TEMPLATED) || self.store.vertex(at).within.instance,
                ExprKind::Literal(_) => {
                    inner.levels += 1;
                    true
                }
                _ => true,
            };
            if !is_right {
                return false;
            }
            pending.extend(program.inner(id).map(|id| (id, inner)));
        }
        true
    }

    /// In a copy, a reference that leaves the copied value keeps its target, wherever the copy stands.
    fn climbs_as_printed(&mut self, levels: u32, steps: &[Step], scope: Scope, at: VertexId) -> bool {
        let printed = self.store.lineage(at).nth(levels as usize + 1);
        match (self.enclosing(scope.frame, levels), printed) {
            (Some(start), Some(printed)) => {
                self.store.path(start) == self.store.path(printed) && self.copies_as_printed(start, steps, at)
            }
            (start, printed) => start.is_none() && printed.is_none(),
        }
    }

    fn copies_as_printed(&mut self, start: VertexId, steps: &[Step], at: VertexId) -> bool {
        let target = steps.iter().try_fold(start, |vertex, step| self.step(vertex, step, at));
        target.map_or(true, |target| self.is_same_in_a_copy(target))
    }

    /// The form of a map or a list has settled its `key()`, and its references to marked keys. A copy would not.
    pub(super) fn is_same_in_a_copy(&mut self, target: VertexId) -> bool {
        let summary = self.freeze(target).summary;
        summary.height == 0
            || !(summary.has(Summary::PLACED)
                || (summary.has(Summary::DYNAMIC) && summary.has(Summary::MARKED_INSIDE)))
    }
}
