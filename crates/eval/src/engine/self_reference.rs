//! A value that names itself at its own position, where no data could ever end the recursion.
//!
//! That is a mistake, unless a template says it: `{&: *.base | null}` meets `base` like any other member.

use std::sync::Arc;

use super::term::{Closure, Part, Term};
use super::{Conjunct, Engine, Flags, Flow, Role, VertexId};
use crate::program::ExprId;
use crate::{Code, Error};

impl Engine<'_> {
    /// Whether the expression is written in a template that meets the vertex as a member. One that is merely met
    /// with a template, or lies in a field of one, names the same place wherever it stands.
    fn is_in_template_of(&self, id: VertexId, expr: ExprId) -> bool {
        let site = self.program.site(expr);
        let templates =
            self.store.vertex(id).conjuncts.iter().filter(|conjunct| conjunct.flags.has(Flags::TEMPLATE));
        templates
            .filter_map(|template| template.expr())
            .map(|template| self.program.site(template))
            .any(|template| template.start <= site.start && site.end <= template.end)
    }

    /// Refuses an expression that makes a value `what`, unless its template says so. There it asks nothing, as
    /// whatever the value comes to be meets itself.
    pub(super) fn allow_itself(&self, id: VertexId, expr: ExprId, what: &str) -> Result<(), Arc<Error>> {
        if self.is_in_template_of(id, expr) {
            return Ok(());
        }
        Err(Arc::new(self.error(
            Code::PathCycle,
            id,
            self.program.site(expr),
            format!("this value is {what}"),
        )))
    }

    /// An alternative or a default, without the uses in it of the value that it belongs to.
    pub(super) fn without_itself(&self, mut term: Term, at: VertexId, what: &str) -> Flow<Term> {
        if !term.waits() {
            return Ok(term);
        }
        let id = self.store.origin(at);
        let uses = term.take_parts(|part| match part {
            Part::Recursion(deferred) if deferred.target == id => Some(deferred.expr),
            _ => None,
        });
        uses.into_iter().try_for_each(|reference| self.allow_itself(id, reference, what))?;
        Ok(term)
    }

    /// The conditions that the vertex is or lies beside, innermost first, each with the vertex that it judges.
    pub(super) fn conditions_around(&self, id: VertexId) -> impl Iterator<Item = (VertexId, VertexId)> {
        let condition = |id| {
            let id = self.store.origin(id);
            if let Role::Condition(of) = self.store.vertex(id).role {
                Some((id, self.store.origin(of)))
            } else {
                None
            }
        };
        std::iter::successors(condition(id), move |(_, subject)| condition(*subject))
    }

    /// The vertex that this very atom judges, if `id` is one of its conditions and has brought it along again.
    pub(super) fn already_judged_by(&self, atom: &Closure, id: VertexId) -> Option<VertexId> {
        let (_, arguments) = self.program.call(atom.expr)?;
        let is_of_atom = |conjunct: &Conjunct| {
            conjunct.scope.frame == atom.placing.scope.frame
                && conjunct.expr().is_some_and(|expr| arguments.contains(&expr))
        };
        let found = self
            .conditions_around(id)
            .find(|(condition, _)| self.store.vertex(*condition).conjuncts.iter().any(is_of_atom));
        found.map(|(_, subject)| subject)
    }
}
