//! A value's atoms, judged on the data as it would be dispatched.

use aontu_data::Item;
use aontu_eval::functions::Halt;
use aontu_eval::{
    Breach, Broken, Check, Code, Error, Limits, Path, Question, Rule, Ruling, Shape, Subject, Value,
};

use super::{How, Judge, Judged, repair};
use crate::shared::{Clash, Fit, Place, apply_rule, check_limits};

impl Judge<'_> {
    /// Runs on what stands at a place once it has the fills from `first_fill` on.
    #[inline]
    pub(super) fn on_completed(
        &mut self,
        place: &Place<'_>,
        first_fill: usize,
        run: impl FnOnce(&mut Self, &Place<'_>) -> Judged,
    ) -> Judged {
        if self.work.fills.len() == first_fill {
            return run(self, place);
        }
        self.on_copy(place, |judge, json| judge.work.fills.write_completed(first_fill, place.item, json), run)
    }

    /// Runs on the JSON that `write` gives, as if it stood at the place. What that fills is not kept.
    #[inline(never)]
    pub(super) fn on_copy(
        &mut self,
        place: &Place<'_>,
        write: impl FnOnce(&Self, &mut String),
        run: impl FnOnce(&mut Self, &Place<'_>) -> Judged,
    ) -> Judged {
        let mut document = self.work.spare.pop().unwrap_or_default();
        document.json.clear();
        write(self, &mut document.json);
        self.work.trials.steps += document.json.len() as u64 / 16;
        let item = document.read().map_err(|error| {
            Error::new(Code::SizeLimit, Path::default(), format!("with its defaults filled in, {error}"))
        })?;
        let (outer, fills) = (self.work.trials.enter(item), self.work.fills.len());
        let fit = run(self, &place.holding(item));
        self.work.trials.leave(outer);
        self.work.fills.truncate(fills);
        self.work.spare.push(document);
        fit
    }

    /// `inside` is how the members fared.
    pub(super) fn atoms(&mut self, value: &Value, place: &Place<'_>, how: How, inside: Fit) -> Judged {
        let mut fit = match &value.limits {
            Some(limits) => self.limits(value, limits, place, how, inside)?,
            None => Fit::Met,
        };
        if fit == Fit::Conflict {
            return Ok(fit);
        }
        for check in &value.checks {
            if !how.stops_at(fit) {
                fit = fit.max(self.check(value, check, place, how)?);
            }
        }
        Ok(fit)
    }

    pub(super) fn check(&mut self, value: &Value, check: &Check, place: &Place<'_>, how: How) -> Judged {
        if self.is_unsettled(place.item)
            && let Some(fit) = self.unsettled_check(value, check, place, how)?
        {
            return Ok(fit);
        }
        let (mut indexes, frame) =
            (std::mem::take(&mut self.work.indexes), self.frame(place.scope, None, Some(place.item)));
        let ruling = apply_rule(&check.rule, &frame, &mut indexes, |question, item, scope| {
            self.condition(question.condition, &Place::new(item, scope))
        });
        self.work.indexes = indexes;
        let broken = match ruling? {
            Ruling::Holds => return Ok(Fit::Met),
            Ruling::Unknown(doubt) => {
                return self.undecided(doubt, value, || super::describe::check(check), place, how);
            }
            Ruling::Broken(broken) => broken,
        };
        if let (Rule::Must { message, .. }, false) = (&check.rule, how.quiet) {
            self.work.own_words.push(message.clone());
        }
        let code = if matches!(check.rule, Rule::Must { .. }) { Code::Must } else { Code::Constraint };
        self.report(code, value, place, how, |judge| {
            let cause = match broken {
                Broken::Domain | Broken::Count(_) => None,
                Broken::Unmet(Question { subject, condition, .. }) => {
                    let mut whole = *place;
                    whole.optional = false;
                    let subject = match subject {
                        Subject::Whole => whole,
                        Subject::Key((crumb, member)) => whole.member(crumb, member.key()),
                        Subject::Member((crumb, member)) => {
                            whole.member(crumb, member).within(frame.scope(Some(crumb)))
                        }
                    };
                    judge.explain(condition, &subject, How::CONDITION)?
                }
            };
            Ok(repair::broken(check, broken, place, cause))
        })?;
        Ok(Fit::Conflict)
    }

    /// What only follows from a missing member is not a second mistake.
    #[inline]
    pub(super) fn limits(
        &mut self,
        value: &Value,
        limits: &Limits,
        place: &Place<'_>,
        how: How,
        inside: Fit,
    ) -> Judged {
        let item = place.item;
        if self.is_unsettled(item)
            && let Some(fit) = self.unsettled_limits(value, limits, place, how)?
        {
            return Ok(fit);
        }
        let lacks_members = inside == Fit::Incomplete;
        match check_limits(limits, item) {
            Ok(()) => {}
            Err(Breach::Length { allowed, actual, .. })
                if lacks_members && allowed.admits_count(actual + unsent(value, item)) => {}
            // Taken for "not met", "5000" would slip past `when({n: above(100)}, ...)`.
            Err(Breach::Domain) if self.setting.is_policy && how.quiet => {
                let error =
                    Error::new(Code::InvalidArg, Path::default(), "a bound is given another kind of value");
                return Ok(Fit::Undecided(self.doubt(Halt::Error(error.into()))?));
            }
            Err(breach) => {
                self.report(Code::Constraint, value, place, how, |_| {
                    Ok(repair::breach(value, breach, item))
                })?;
                return Ok(Fit::Conflict);
            }
        }
        for (key, site) in &limits.unique {
            match self.work.sightings.clash(item, key.as_deref(), &mut self.work.trials.steps) {
                None => {}
                Some(Clash::Lacks(_)) if lacks_members => {}
                Some(clash) => {
                    self.report(Code::Constraint, value, place, how, |_| {
                        Ok(repair::clash(value, clash, key.as_deref(), item, *site))
                    })?;
                    return Ok(Fit::Conflict);
                }
            }
        }
        Ok(Fit::Met)
    }
}

/// How many required members the container lacks.
fn unsent(value: &Value, item: Item<'_>) -> usize {
    match &value.shape {
        Shape::Map(map) => {
            let is_required = |field: &&aontu_eval::Field| !field.optional && !field.value.is_unasked();
            let sent = item.entries().filter_map(|(key, _)| map.field(key)).filter(is_required).count();
            map.fields.iter().filter(is_required).count() - sent
        }
        Shape::List(list) => list.items.len().saturating_sub(item.len()),
        _ => 0,
    }
}
