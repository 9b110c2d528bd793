//! Data against a value that waits: what is known of it, and then each residual, worked out on this data.
//!
//! `compute.rs` gives a residual's value, `read.rs` that of a reference, and `generators.rs` runs `pack`,
//! `each` and `filter`. They return a `Halt` where there is none, which ends here as an unknown answer.

mod compute;
mod generators;
mod inputs;
mod produce;
mod quick;
mod read;

use std::sync::Arc;

use aontu_data::Item;
use aontu_eval::functions::{self, Flow, Halt, Operand};
use aontu_eval::{
    Check, Class, Code, Doubt, Generator, Kind, Op, Read, Residual, Rule, Shape, Step, Value, Waiting,
};
use foldhash::HashMap;
pub use inputs::{Lack, memory_name};
pub(super) use produce::{Origin, Produced, arms_of};
pub use quick::{compared, is_on_side, is_short, sole_residual};

use super::{How, Judge, Judged, repair};
use crate::Filling;
use crate::shared::{Computed, Crumb, Fit, Place, is_container, members};

/// How data must be like a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Equal,
    /// It may have more members, as under any map or list that is not closed.
    Holds {
        exact_lists: bool,
    },
    /// It holds values of the same kinds.
    Kinds,
}

impl Judge<'_> {
    pub fn waiting(&mut self, value: &Value, waiting: &Waiting, place: &Place<'_>, how: How) -> Judged {
        match arms_of(value) {
            Some((residual, ..)) if self.would_tell(residual.op.picks_privately(), how) => self.privately(
                value,
                || residual.canon(),
                place,
                |judge| judge.matched(value, waiting, place, how),
            ),
            Some(_) => self.matched(value, waiting, place, how),
            None => self.parts(value, waiting, None, place, how),
        }
    }

    /// `source` is the residual that gave the item, which need not be worked out again.
    fn parts(
        &mut self,
        value: &Value,
        waiting: &Waiting,
        source: Option<usize>,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        // One part may fill. The others judge what it leaves.
        let fills = |residual: &Residual| residual.summary().may_fill();
        let lead = waiting
            .residuals
            .iter()
            .position(fills)
            .filter(|_| source.is_none() && !waiting.known.summary().may_fill());
        let first_fill = self.work.fills.len();
        let mut fit = match lead {
            Some(lead) => self.residual(value, &waiting.residuals[lead], place, how)?,
            None => self.value(&waiting.known, place, how)?,
        };
        if fit == Fit::Conflict || how.stops_at(fit) {
            return Ok(fit);
        }
        let filled = How { filling: how.filling.map(|_| Filling::Nothing), ..how };
        self.on_completed(place, first_fill, |judge, place| {
            if lead.is_some() {
                fit = fit.max(judge.value(&waiting.known, place, how)?);
            }
            for (_, residual) in
                waiting.residuals.iter().enumerate().filter(|(index, _)| Some(*index) != lead.or(source))
            {
                if fit == Fit::Conflict {
                    break;
                }
                fit = fit.max(judge.residual(
                    value,
                    residual,
                    place,
                    if fills(residual) { filled } else { how },
                )?);
            }
            Ok(fit)
        })
    }

    /// Where a pattern is unknown, every result that could be taken has to give the same answer.
    fn matched(&mut self, value: &Value, waiting: &Waiting, place: &Place<'_>, how: How) -> Judged {
        let residual = &waiting.residuals[0];
        let halt = match self.select(value, &place.scope) {
            Ok((results, None)) => return self.value(&results[0].result, place, how),
            Ok((results, Some(halt))) => {
                let mut fits = Vec::new();
                for arm in &results {
                    fits.push(self.trial(&arm.result, place, how)?);
                }
                if !fits.is_empty() && fits.iter().all(|fit| *fit == Fit::Met) {
                    return Ok(Fit::Met);
                }
                if let [first, ..] = results[..]
                    && (fits.iter().all(|fit| *fit >= Fit::Incomplete)
                        || (fits.iter().all(|fit| *fit == Fit::Filled)
                            && self.fill_alike(results.iter().map(|arm| &*arm.result), place, how)?))
                {
                    return self.value(&first.result, place, how);
                }
                halt
            }
            Err(halt) => halt,
        };
        match self.value(&waiting.known, place, how)? {
            Fit::Conflict => Ok(Fit::Conflict),
            fit => Ok(fit.max(self.halted(halt, value, residual, place, how)?)),
        }
    }

    #[inline]
    fn residual(&mut self, value: &Value, residual: &Residual, place: &Place<'_>, how: How) -> Judged {
        match self.passes_quickly(residual, &place.item, &place.scope) {
            Some(true) => return Ok(Fit::Met),
            Some(false) if how.quiet => return Ok(Fit::Conflict),
            Some(false) | None => {}
        }
        let apply = |judge: &mut Self| {
            judge
                .apply(value, residual, place, how)
                .or_else(|halt| judge.halted(halt, value, residual, place, how))
        };
        if self.would_tell(residual.summary().is_private(), how) {
            return self.privately(value, || residual.canon(), place, apply);
        }
        apply(self)
    }

    fn halted(
        &mut self,
        halt: Halt,
        value: &Value,
        residual: &Residual,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        match (halt, &residual.seal) {
            (Halt::Absent, Some(seal)) if !seal.is_empty() => {
                self.sealed(value, residual, |_| false, place, how)
            }
            (Halt::Absent, _) => Ok(Fit::Met),
            (halt, _) => {
                let doubt = self.doubt(halt)?;
                self.undecided(doubt, value, || residual.canon(), place, how)
            }
        }
    }

    /// A limit that was reached ends the judging, and any other error is a failed computation.
    pub(super) fn doubt(&mut self, halt: Halt) -> Judged<Doubt> {
        match halt {
            Halt::Error(error) if matches!(error.code.class(), Class::Budget | Class::Internal) => Err(error),
            Halt::Error(error) => {
                self.work.failure = Some(error);
                Ok(Doubt::Failed)
            }
            Halt::Stuck | Halt::Absent => Ok(Doubt::Absent),
        }
    }

    /// The reverse of `doubt`.
    pub(super) fn halt(&self, doubt: Doubt) -> Halt {
        self.work.failure.clone().filter(|_| doubt == Doubt::Failed).map_or(Halt::Stuck, Halt::Error)
    }

    /// Says that a rule has no answer. Where it is no trial, a failure makes the data invalid.
    pub(super) fn undecided(
        &mut self,
        doubt: Doubt,
        value: &Value,
        rule: impl FnOnce() -> String,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        match self.halt(doubt) {
            _ if how.quiet => Ok(Fit::Undecided(doubt)),
            Halt::Error(error) => {
                self.report(error.code, value, place, how, |_| Ok(repair::failure(&error, &rule())))?;
                Ok(Fit::Conflict)
            }
            Halt::Stuck | Halt::Absent => {
                self.report(Code::Conjunct, value, place, how, |_| Ok(repair::waiting(&rule())))?;
                Ok(Fit::Undecided(doubt))
            }
        }
    }

    #[inline]
    fn apply(&mut self, value: &Value, residual: &Residual, place: &Place<'_>, how: How) -> Flow<Fit> {
        let scope = &place.scope;
        if self.is_unsettled(place.item) {
            Self::unsettled_residual(residual)?;
        }
        if let Some((function, _)) = residual.atom() {
            let limits = self.atom(function, residual, scope)?;
            return Ok(self.limits(value, &limits, place, how, Fit::Met)?);
        }
        if let Some((function, _)) = residual.call().filter(|(function, _)| function.is_test()) {
            return self.test(function, value, residual, place, how);
        }
        Ok(match &residual.op {
            Op::Check { check, argument } => {
                let check = self.settled_check(check, argument, residual, place)?;
                self.check(value, &check, place, how)?
            }
            Op::Generator { generator: Generator::Pack | Generator::Each, .. } => {
                self.generated(value, residual, place, how)?
            }
            Op::Itself(call) => {
                let (frame, hole) = (self.frame(*scope, None, None), Computed::Sent(place.item));
                self.value(call, &place.within(frame.with_hole(None, &hole)), how)?
            }
            Op::Meet { value: inner, is_alternative } => {
                if *is_alternative && matches!(self.produce(inner, scope, false), Err(Halt::Absent)) {
                    self.report(Code::Empty, value, place, how, |_| Ok(repair::waiting(&residual.canon())))?;
                    return Ok(Fit::Conflict);
                }
                self.value(inner, place, how)?
            }
            Op::Super(of) => {
                let example = self.example_of(of, scope)?;
                self.like(value, residual, &example, Likeness::Kinds, place, how)?
            }
            Op::Read(Read { schema: Some(schema), .. }) => {
                let original = self.value_of(residual, scope)?.ok_or(Halt::Stuck)?;
                self.copy(value, residual, &original, schema, place, how)?
            }
            _ => {
                let result = self.value_of(residual, scope)?.ok_or(Halt::Stuck)?;
                self.like(value, residual, &result, Likeness::Equal, place, how)?
            }
        })
    }

    fn settled_check(
        &mut self,
        check: &Check,
        argument: &Arc<Value>,
        residual: &Residual,
        place: &Place<'_>,
    ) -> Flow<Check> {
        let mut check = check.clone();
        match &mut check.rule {
            Rule::Must { message, .. } => {
                let mut arguments = self.arguments(std::slice::from_ref(argument), residual, &place.scope)?;
                *message = functions::text(aontu_eval::Function::Must, 0, Code::InvalidArg, &mut arguments)?;
            }
            Rule::Nof { count, .. } | Rule::Contains { count, .. } => {
                *count = self.count(argument, residual.site, &place.scope)?
            }
            Rule::When { .. } | Rule::Keys(_) | Rule::Members { .. } | Rule::Rest { .. } => {}
        }
        Ok(check)
    }

    /// A bare reference: a copy of a map or a list meets the schema of the original too.
    fn copy(
        &mut self,
        value: &Value,
        residual: &Residual,
        original: &Computed<'_>,
        schema: &Value,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        let likeness = Likeness::Holds { exact_lists: residual.is_exact };
        if !original.is_container() {
            return self.like(value, residual, original, likeness, place, how);
        }
        let first_fill = self.work.fills.len();
        let fit = self.value(schema, place, how)?;
        if fit >= Fit::Incomplete {
            return Ok(fit);
        }
        let like = self.on_completed(place, first_fill, |judge, place| {
            match judge.like(value, residual, original, likeness, place, how)? {
                // It has all the original's members, so any other makes it longer.
                Fit::Met if residual.seal.is_some() && place.item.len() > original.len() => {
                    let keys: foldhash::HashSet<_> =
                        original.entries().into_iter().map(|(key, _)| key).collect();
                    let is_original = |crumb: Crumb<'_>| match crumb {
                        Crumb::Key(key) => keys.contains(key),
                        Crumb::Index(index) => index < original.len(),
                    };
                    judge.sealed(value, residual, is_original, place, how)
                }
                fit => Ok(fit),
            }
        })?;
        Ok(fit.max(like))
    }

    /// Refuses a member that is neither the residual's own nor named in its seal.
    fn sealed(
        &mut self,
        value: &Value,
        residual: &Residual,
        is_own: impl Fn(Crumb<'_>) -> bool,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        let Some(seal) = &residual.seal else { return Ok(Fit::Met) };
        let is_named = |crumb: Crumb<'_>| {
            seal.iter().any(|step| match (step, crumb) {
                (Step::Key(name), Crumb::Key(key)) => name == key,
                (Step::Index(named), Crumb::Index(index)) => *named as usize == index,
                (Step::Key(_), Crumb::Index(_)) | (Step::Index(_), Crumb::Key(_)) => false,
            })
        };
        let Some((crumb, item)) = members(place.item).find(|(crumb, _)| !is_own(*crumb) && !is_named(*crumb))
        else {
            return Ok(Fit::Met);
        };
        self.report(Code::Closed, value, &place.member(crumb, item), how, |_| Ok(repair::beyond(residual)))?;
        Ok(Fit::Conflict)
    }

    #[inline]
    fn like(
        &mut self,
        value: &Value,
        residual: &Residual,
        model: &Computed<'_>,
        likeness: Likeness,
        place: &Place<'_>,
        how: How,
    ) -> Judged {
        let fit = match model {
            Computed::Scalar(scalar) if likeness != Likeness::Kinds => {
                if scalar.equals_datum(&place.item.datum()) { Fit::Met } else { Fit::Conflict }
            }
            _ => match self.with_item(model, |_, model| Ok(compare(model, place.item, likeness))) {
                Ok(fit) => fit,
                Err(halt) => return self.halted(halt, value, residual, place, how),
            },
        };
        if fit != Fit::Met {
            let code = if fit == Fit::Conflict { Code::ScalarValue } else { Code::NoGen };
            self.report(code, value, place, how, |_| {
                let wanted = match model.operand() {
                    Operand::Scalar(scalar) if likeness != Likeness::Kinds => Some(scalar),
                    Operand::Scalar(_) | Operand::Container(..) | Operand::Open(_) => None,
                };
                Ok(repair::unlike(residual, wanted.as_ref()))
            })?;
        }
        Ok(fit)
    }

    /// A value of the kinds that `super()` of this one admits.
    fn example_of<'d>(&mut self, of: &Value, scope: &crate::shared::Scope<'_, 'd>) -> Flow<Computed<'d>> {
        if let Shape::Waiting(Waiting { residuals, .. }) = &of.shape
            && let [residual] = residuals.as_slice()
            && let Some((function, _)) = residual.atom()
        {
            return match self.atom(function, residual, scope)?.domain() {
                Some(Kind::Number) => {
                    Ok(Computed::Scalar(aontu_eval::Scalar::Number(aontu_eval::Number::integer(0))))
                }
                Some(_) => Ok(Computed::text("")),
                None => Err(Halt::Absent),
            };
        }
        self.operand(of, scope)?.ok_or(Halt::Stuck)
    }
}

/// `Fit::Incomplete` if the item only lacks members.
fn compare(model: Item<'_>, item: Item<'_>, likeness: Likeness) -> Fit {
    const FEW_KEYS: usize = 16;
    if model.kind() != item.kind() {
        return Fit::Conflict;
    }
    let is_list = model.kind() == aontu_data::Kind::List;
    match likeness {
        Likeness::Kinds if !is_container(model) => return Fit::Met,
        _ if likeness == Likeness::Equal || !is_container(model) => {
            return if model == item { Fit::Met } else { Fit::Conflict };
        }
        Likeness::Holds { exact_lists: true } | Likeness::Kinds if is_list && model.len() != item.len() => {
            return Fit::Conflict;
        }
        _ => {}
    }
    let lacking = if item.len() < model.len() { Fit::Incomplete } else { Fit::Met };
    if is_list {
        return model.items().zip(item.items()).map(|(a, b)| compare(a, b, likeness)).fold(lacking, Fit::max);
    }
    // Only as much of the model is looked at as the item could match, so a large one is no lever.
    let index: Option<HashMap<_, _>> = (item.len() > FEW_KEYS).then(|| item.entries().collect());
    let sent = |key| index.as_ref().map_or_else(|| item.get(key), |index| index.get(key).copied());
    let fits = model.entries().take(item.len() + FEW_KEYS).map(|(key, wanted)| match sent(key) {
        Some(member) => compare(wanted, member, likeness),
        None => Fit::Incomplete,
    });
    fits.fold(lacking, Fit::max)
}
