//! A value's atoms, judged on the data as it would be dispatched.

use aontu_data::{Format, Item, Tape};
use aontu_eval::{Breach, Check, Code, Error, Limits, Path, Rule, Shape, Value};

use super::{How, Judge, Judged, repair};
use crate::shared::{Broken, Clash, Fit, Place, Ruling, apply_rule, check_limits, members};

impl Judge<'_> {
    /// `inside` is how the members fared, and the fills from `first_fill` on are theirs.
    pub(super) fn atoms(
        &mut self,
        value: &Value,
        place: &Place<'_>,
        how: How,
        first_fill: usize,
        inside: Fit,
    ) -> Judged {
        if self.work.fills.len() == first_fill {
            return self.atoms_on(value, place.item, place, how, inside);
        }
        let mut json = String::new();
        self.work.fills.write_completed(first_fill, place.item, &mut json);
        self.atoms_on_json(value, &json, place, how, inside)
    }

    pub(super) fn atoms_on_json(
        &mut self,
        value: &Value,
        json: &str,
        place: &Place<'_>,
        how: How,
        inside: Fit,
    ) -> Judged {
        let mut tape = Tape::default();
        let item = tape.read_str(json, Format::Json).map_err(|error| {
            Error::new(Code::SizeLimit, Path::default(), format!("with its defaults filled in, {error}"))
        })?;
        let outer = self.work.trials.enter_copy(json.len());
        let fit = self.atoms_on(value, item, place, how, inside);
        self.work.trials.leave_copy(outer);
        fit
    }

    /// Findings point at the place; `item` is what stands there once it is filled.
    fn atoms_on(
        &mut self,
        value: &Value,
        item: Item<'_>,
        place: &Place<'_>,
        how: How,
        inside: Fit,
    ) -> Judged {
        if let Some(limits) = &value.limits
            && !self.limits(value, limits, item, place, how, inside)?
        {
            return Ok(Fit::Conflict);
        }
        let mut fit = Fit::Met;
        for check in &value.checks {
            let mut indexes = std::mem::take(&mut self.work.indexes);
            let ruling = apply_rule(&check.rule, item, &mut indexes, &mut |_, condition, item| {
                self.condition(condition, item)
            });
            self.work.indexes = indexes;
            match ruling? {
                Ruling::Holds => {}
                Ruling::Unknown => {
                    self.report(Code::Conjunct, value, place, how, |_| {
                        Ok(repair::waiting(&[check.canon()]))
                    })?;
                    fit = fit.max(Fit::Undecided);
                }
                Ruling::Broken(_) if how.quiet => return Ok(Fit::Conflict),
                Ruling::Broken(broken) => {
                    self.broken(value, check, broken, item, place, how)?;
                    fit = Fit::Conflict;
                }
            }
        }
        Ok(fit)
    }

    /// Whether they hold. What only follows from a missing member is not a second mistake.
    fn limits(
        &mut self,
        value: &Value,
        limits: &Limits,
        item: Item<'_>,
        place: &Place<'_>,
        how: How,
        inside: Fit,
    ) -> Judged<bool> {
        let lacks_members = inside == Fit::Incomplete;
        match check_limits(limits, item) {
            Ok(()) => {}
            Err(Breach::Length { allowed, actual, .. })
                if lacks_members && allowed.admits_count(actual + unsent(value, item)) => {}
            Err(breach) => {
                self.report(Code::Constraint, value, place, how, |_| {
                    Ok(repair::breach(value, breach, item))
                })?;
                return Ok(false);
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
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn broken(
        &mut self,
        value: &Value,
        check: &Check,
        broken: Broken<'_>,
        item: Item<'_>,
        place: &Place<'_>,
        how: How,
    ) -> Judged<bool> {
        let code = if matches!(check.rule, Rule::Must { .. }) { Code::Must } else { Code::Constraint };
        self.report(code, value, place, how, |judge| {
            let cause = match broken {
                Broken::Domain | Broken::Count(_) => None,
                Broken::Unmet(condition) => judge.explain(condition, &place.holding(item), How::CONDITION)?,
                Broken::Key(index, condition) | Broken::Member(index, condition) => match members(item)
                    .nth(index)
                {
                    Some((crumb, member)) => {
                        let subject = if matches!(broken, Broken::Key(..)) { member.key() } else { member };
                        judge.explain(condition, &place.member(crumb, subject), How::CONDITION)?
                    }
                    None => None,
                },
            };
            Ok(repair::broken(check, broken, place, cause))
        })
    }
}

/// How many required members the container lacks.
fn unsent(value: &Value, item: Item<'_>) -> usize {
    match &value.shape {
        Shape::Map(map) => {
            let is_required =
                |field: &&aontu_eval::Field| !field.optional && !crate::shared::is_unasked(&field.value);
            let sent = item.entries().filter_map(|(key, _)| map.field(key)).filter(is_required).count();
            map.fields.iter().filter(is_required).count() - sent
        }
        Shape::List(list) => list.items.len().saturating_sub(item.len()),
        _ => 0,
    }
}
