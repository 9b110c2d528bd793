//! `pack`, `each`, `filter` and `match`.

use super::{Call, Operand, built, list_of};
use crate::engine::fit::{Fit, Strictness};
use crate::engine::meet::meet_scalars;
use crate::engine::term::{Taint, Term};
use crate::engine::{Conjunct, Engine, Flow, Halt, Role, Scope, Source, VertexId};
use crate::program::{ExprId, ExprKind};
use crate::{Code, Kind, Scalar, Site, Step, functions};

impl<'p> Engine<'p> {
    pub(super) fn pack(&mut self, call: Call<'p>) -> Flow<Term> {
        let ((kind, members), template) = (self.collection(call)?, call.required(1)?);
        let mut entries = Vec::with_capacity(members.len());
        for member in members {
            let step = match kind {
                Kind::Map => self.store.vertex(member).step.clone(),
                _ => Step::Key(functions::pack_key(&member, &mut self.arguments_of(call))?),
            };
            entries.push((step, Source::Expr(template), Some(member)));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(built(Kind::Map, entries, call.site, call.scope))
    }

    pub(super) fn each(&mut self, call: Call<'p>) -> Flow<Term> {
        let ((_, members), template) = (self.collection(call)?, call.required(1)?);
        let entries = members
            .into_iter()
            .zip(0..)
            .map(|(member, index)| (Step::Index(index), Source::Expr(template), Some(member)));
        Ok(built(Kind::List, entries, call.site, call.scope))
    }

    pub(super) fn filter(&mut self, call: Call<'p>) -> Flow<Term> {
        let ((kind, members), condition) = (self.collection(call)?, call.required(1)?);
        let is_plain = self.program.expr(condition).uses.is_plain();
        let (mut kept, mut fixed) = (Vec::new(), None);
        for member in members {
            let pattern = match fixed.take() {
                Some(pattern) => pattern,
                None => {
                    let scope = self.store.with_hole(call.scope, member);
                    self.pattern_for(member, condition, scope)?
                }
            };
            match self.fit(member, &pattern, Strictness::Satisfies) {
                Fit::Yes => kept.push(member),
                Fit::No => {}
                // What waits for data would make this result wrong without a word.
                Fit::Maybe
                    if pattern.summary.waits()
                        || (self.awaits_data() && self.freeze(member).summary.waits()) =>
                {
                    return Err(Halt::Stuck);
                }
                fit => {
                    self.taint.add(Taint::UNSURE);
                    kept.extend((fit == Fit::Possibly).then_some(member));
                }
            }
            fixed = is_plain.then_some(pattern);
        }
        if kind == Kind::List {
            return Ok(list_of(kept.into_iter().map(Source::Member), call.site, call.scope));
        }
        let entries = kept
            .into_iter()
            .map(|member| (self.store.vertex(member).step.clone(), Source::Member(member), None));
        Ok(built(kind, entries, call.site, call.scope))
    }

    fn pattern_for(
        &mut self,
        subject: VertexId,
        expr: ExprId,
        scope: Scope,
    ) -> Flow<std::sync::Arc<crate::Value>> {
        let vertex = self.store.add_beside(
            subject,
            Role::Condition(subject),
            [Conjunct::new(Source::Expr(expr), scope)],
        );
        self.pattern(vertex)
    }

    /// The pattern that a `match` takes, `None` for its last resort, and the result that goes with it.
    pub(in crate::engine) fn arm(
        &mut self,
        arguments: &[ExprId],
        site: Site,
        scope: Scope,
        at: VertexId,
    ) -> Flow<(Option<ExprId>, ExprId)> {
        let (&subject, arms) = arguments.split_first().ok_or(Halt::Stuck)?;
        let is_final = self.program.expr(subject).uses.is_plain();
        let subject = self.argument(subject, scope, at)?;
        let operand = self.operand_at(subject)?;
        for arm in arms.chunks(2) {
            let &[pattern, result] = arm else {
                return arm.first().map(|last| (None, *last)).ok_or(Halt::Stuck);
            };
            let fit = match (&operand, &self.program.expr(pattern).kind) {
                (Operand::Scalar(value @ Scalar::Text(_)), ExprKind::Scalar(wanted)) => {
                    Fit::of(meet_scalars(value, wanted).is_ok())
                }
                _ => {
                    let pattern = self.pattern_for(subject, pattern, scope)?;
                    self.taint.add(if pattern.may_vary() { Taint::UNSURE } else { Taint::NONE });
                    self.fit(subject, &pattern, Strictness::Satisfies)
                }
            };
            match fit {
                Fit::Yes => return Ok((Some(pattern), result)),
                Fit::Possibly if is_final => return Ok((Some(pattern), result)),
                Fit::No => {}
                Fit::Maybe if is_final && self.program.expr(pattern).uses.is_plain() => {}
                Fit::Maybe | Fit::Possibly => return Err(Halt::Stuck),
            }
        }
        let found = if let Operand::Scalar(scalar) = operand {
            crate::value::shorten(scalar.canon())
        } else {
            "the value".into()
        };
        self.refuse(
            Code::MatchNone,
            at,
            site,
            format!("{found} satisfies none of the patterns, and there is no last resort"),
        )
    }
}
