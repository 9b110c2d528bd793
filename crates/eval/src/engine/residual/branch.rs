//! A `match` that waits for data. Each of its results is met with all else that is said at its place, so
//! that defaults, seals and marks come out as they would if the data had been known:
//!
//! ```text
//! close({n: integer} & match(.kind, paged, {n: *20 | integer}, {}))
//! ```
//!
//! has the results `close({n: *20 | integer})` and `close({n: integer})`.

use std::sync::Arc;

use super::super::term::{Base, Part, Stuck, Term, Wrapper};
use super::super::{Engine, Role, VertexId};
use crate::program::ExprId;
use crate::{Arm, Marks, Op, Residual, Value};

/// The most results that several matches at one place are multiplied to. Beyond it each is judged by itself.
const MOST_RESULTS: usize = 256;

impl Engine<'_> {
    /// `None` if the term has no such `match`.
    pub(in crate::engine) fn freeze_match(&mut self, term: &Term, id: VertexId) -> Option<Value> {
        let program = self.program;
        let arguments = |stuck: &Stuck| program.call(stuck.closure.expr).map_or(&[][..], |(_, all)| all);
        let matches = || term.stuck().filter(|stuck| stuck.is_match(program));
        let results =
            matches().fold(1, |product: usize, stuck| product.saturating_mul(arguments(stuck).len() / 2 + 1));
        let may_multiply = results <= MOST_RESULTS || matches().count() == 1;
        let stuck = matches().find(|stuck| may_multiply || stuck.seal().is_some())?;
        let (&subject, arms) = arguments(stuck).split_first()?;

        let mut rest = Term { marks: Marks::default(), copy_of: None, ..term.clone() };
        rest.parts.retain(|part| match part {
            Part::Stuck(other) => !Arc::ptr_eq(other, stuck),
            part => !matches!(part, Part::Notes(_)),
        });
        if rest.may_vanish && rest.parts.is_empty() {
            rest.base = Base::Absent;
        }
        let (placing, described) = (stuck.closure.placing, self.describing(subject, stuck));
        let mut arm = |arm: &[ExprId]| {
            let (&result, pattern) = arm.split_last()?;
            let pattern = pattern.first().map(|pattern| {
                let vertex = self.beside(Role::Pattern(described), *pattern, placing, stuck.at, id);
                self.freeze(vertex)
            });
            let term = self.evaluate(result, placing.scope, stuck.at);
            let gives_a_value = matches!(term.base, Base::Scalar(_) | Base::Container(_))
                || term.stuck().any(|inner| inner.gives_a_value(program) && !inner.is_match(program));
            let is_computed = gives_a_value && placing.homes[0].is_none();
            Some(Arm { pattern, result: self.result(term, stuck, rest.clone(), id), is_computed })
        };
        let arms: Box<[Arm]> = arms.chunks(2).filter_map(&mut arm).collect();
        let is_computed = arms.iter().any(|arm| arm.is_computed);
        let op = Op::Match { subject: self.operand_value(subject, placing, stuck.at, id), arms };
        let residual = self.new_residual(op, stuck.closure.expr, stuck.text.clone());
        let residual = Residual { is_computed, seal: self.sealed_steps(stuck), ..residual };
        let known = self.hold_as(rest, Role::Alternative(id), id);
        Some(Value::waiting(vec![residual], self.freeze(known), term.site))
    }

    fn result(&mut self, mut term: Term, stuck: &Stuck, mut rest: Term, id: VertexId) -> Arc<Value> {
        let placing = stuck.closure.placing;
        term.for_each_placing(&mut |inner| {
            inner.homes = [inner.homes[0].or(placing.homes[0]), placing.homes[1].or(inner.homes[1])];
            inner.pinned = inner.pinned.or(placing.pinned);
        });
        for wrapper in &stuck.wrappers {
            term = match wrapper {
                Wrapper::Close(seal) => {
                    // Whatever else waits under this seal adds its keys to the result's.
                    let is_sealed = |wrapper: &Wrapper| matches!(wrapper, Wrapper::Close(other) if other.site == seal.site);
                    term.parts.extend(rest.take_parts(|part| match part {
                        Part::Stuck(other) if other.wrappers.last().is_some_and(is_sealed) => {
                            let mut other = other.as_ref().clone();
                            other.wrappers.pop();
                            Some(Part::Stuck(Arc::new(other)))
                        }
                        _ => None,
                    }));
                    self.seal(term, seal.clone(), id)
                }
                Wrapper::Open => {
                    term.open();
                    term
                }
                Wrapper::Pref => self.prefer(term, placing.scope, id),
                Wrapper::Super => self.lift(term, placing.scope, id),
                Wrapper::Alternative => term,
            };
        }
        term.inherit(placing.flags.inherited());
        let met = self.meet(rest, term, id);
        let vertex = self.hold_as(met, Role::Alternative(id), id);
        self.freeze(vertex)
    }
}
