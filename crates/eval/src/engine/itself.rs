//! A value that names itself at its own position, where no data could ever end the recursion.
//!
//! That is a mistake, unless a template says it: `{&: *.base | null}` meets `base` like any other member.

use super::term::{Closure, Part, Term};
use super::{Engine, Flags, Flow, Role, VertexId};
use crate::{Code, Site};

impl Engine<'_> {
    /// What a value stands for where it is `what`. Whatever it comes to be meets itself, so that asks nothing.
    pub(super) fn as_itself(&self, id: VertexId, site: Site, what: &str) -> Flow<Term> {
        if self.store.vertex(id).conjuncts.iter().any(|conjunct| conjunct.flags.has(Flags::TEMPLATED)) {
            return Ok(Term::top(site));
        }
        self.refuse(Code::PathCycle, id, site, format!("this value is {what}"))
    }

    /// An alternative or a default, without the uses in it of the value that it belongs to.
    pub(super) fn without_itself(&self, mut term: Term, at: VertexId, what: &str) -> Flow<Term> {
        let id = self.store.origin(at);
        let is_itself = |part: &Part| matches!(part, Part::Recursion(deferred) if deferred.target == id);
        if term.parts.iter().any(is_itself) {
            self.as_itself(id, term.site, what)?;
            term.parts.retain(|part| !is_itself(part));
        }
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

    /// Whether the vertex is a condition of this very atom, which a member that it names has brought along.
    pub(super) fn is_being_judged(&self, atom: &Closure, id: VertexId) -> bool {
        let arguments = self.program.call(atom.expr).map_or(&[][..], |(_, arguments)| arguments);
        let mut conjuncts =
            self.conditions_around(id).flat_map(|(condition, _)| &self.store.vertex(condition).conjuncts);
        conjuncts.any(|conjunct| {
            conjunct.scope.frame == atom.placing.scope.frame
                && conjunct.expr().is_some_and(|expr| arguments.contains(&expr))
        })
    }
}
