//! What a position would hold if some statements about it were gone, for `trim`.

use std::sync::Arc;

use super::{Conjunct, Engine, Flags, Role, VertexId};
use crate::{Site, Value};

impl Engine<'_> {
    /// Every other position stays as it is. `None` when nothing else would make this one exist.
    pub fn without(&mut self, id: VertexId, statements: &[Site]) -> Option<Arc<Value>> {
        let is_left_out = |conjunct: &Conjunct| {
            let site = conjunct
                .expr()
                .filter(|_| !conjunct.flags.has(Flags::TEMPLATED))
                .map(|expr| self.program.site(expr));
            site.is_some_and(|site| {
                let before = statements.partition_point(|statement| statement.start <= site.start);
                statements[..before].last().is_some_and(|statement| site.end <= statement.end)
            })
        };
        let conjuncts = self.store.vertex(id).conjuncts.iter();
        let rest: Vec<Conjunct> = conjuncts.filter(|conjunct| !is_left_out(conjunct)).cloned().collect();
        // A template says what a member must be, and not that there is one.
        if rest.iter().all(|conjunct| conjunct.flags.has(Flags::TEMPLATE)) {
            return None;
        }
        let beside = self.store.add_beside(id, Role::Argument, rest);
        Some(self.freeze(beside))
    }
}
