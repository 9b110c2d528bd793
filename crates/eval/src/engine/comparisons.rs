//! Telling the atoms that only compare a field with a sibling from all else that waits for data.

use super::term::{Part, Stuck, Term};
use super::{Engine, Role, Scope, VertexId};
use crate::program::{ExprId, ExprKind, Origin};
use crate::{Comparison, Operator, Step};

impl Engine<'_> {
    /// The comparison that a waiting call is, and the map that it reads.
    pub(super) fn comparison(&self, call: ExprId, scope: Scope) -> Option<(Comparison, VertexId)> {
        let (function, &[argument]) = self.program.call(call)? else { return None };
        let ExprKind::Reference(Origin::Up(0), steps) = &self.program.expr(argument).kind else {
            return None;
        };
        let ([Step::Key(sibling)], frame) = (&**steps, self.store.frame(scope.frame)) else { return None };
        let comparison = Comparison { operator: Operator::of(function)?, sibling: sibling.clone() };
        Some((comparison, frame.vertex.filter(|_| frame.subject.is_none())?))
    }

    /// Empty unless they are all that the vertex waits for, and it is a field of the map that they read.
    pub(super) fn comparisons(&self, term: &Term, id: VertexId) -> Vec<Comparison> {
        let vertex = self.store.vertex(id);
        let is_field =
            vertex.role == Role::Place && matches!(vertex.step, Step::Key(_)) && !vertex.within.condition;
        let mut comparisons = Vec::new();
        for part in &term.parts {
            match part {
                Part::Stuck(Stuck { comparison: Some(compared), .. })
                    if is_field && vertex.parent == Some(compared.1) =>
                {
                    comparisons.push(compared.0.clone())
                }
                Part::Stuck(_)
                | Part::Hole(_)
                | Part::Recursion(_)
                | Part::Check(_)
                | Part::Link(_)
                | Part::Choice(_) => {
                    return Vec::new();
                }
                Part::Piece(_) | Part::Seal(_) | Part::Notes(_) => {}
            }
        }
        comparisons
    }
}
