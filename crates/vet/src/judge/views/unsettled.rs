//! Words that are known only when the tool runs, and lists with an unknown number of them. The answer is unknown
//! unless it is the same however they turn out. Each function here stands in for the judge's own, or gives `None`
//! where that one is right as it is.

use aontu_data::{Item, Kind as DataKind};
use aontu_eval::functions::{Flow, Halt};
use aontu_eval::{Check, Code, Kind, Limits, List, Op, Read, Residual, Rule, Shape, Subject, Truth, Value};
use aontu_views::Unknown;

use super::super::{How, Judge, Judged, describe, repair};
use super::reading::is_several;
use crate::shared::{Crumb, Fit, Place, Scope, apply_rule, is_container, member_at};

fn unsettled() -> Halt {
    super::unknown(Unknown("the answer depends on a word that is known only when it runs"))
}

fn has_gap(item: Item<'_>) -> bool {
    item.items().any(is_several)
}

/// For a count that is `least` or any more: whether it passes, if that does not depend on which.
fn admits_from(count: &Limits, least: usize) -> Option<bool> {
    match count.whole_range() {
        (_, Some(most)) if most.to_i64().is_some_and(|most| most < least as i64) => Some(false),
        (_, None) if count.excluded.is_empty() && count.multiples.is_empty() && count.admits_count(least) => {
            Some(true)
        }
        _ => None,
    }
}

/// Whether a condition on an index plainly gives one answer for all from `least` on.
fn is_alike_from(index: &Value, least: usize) -> bool {
    index.checks.is_empty()
        && match &index.shape {
            Shape::Scalar(one) => one.as_number().is_none_or(|one| *one.value() < (least as i64).into()),
            Shape::Kind(_) => index.limits.as_ref().is_none_or(|limits| admits_from(limits, least).is_some()),
            _ => false,
        }
}

impl Judge<'_> {
    #[inline]
    pub(in crate::judge) fn is_all_settled(&self) -> bool {
        self.viewing.reading.as_ref().is_none_or(|reading| reading.is_settled())
    }

    #[inline]
    pub(in crate::judge) fn is_unsettled(&self, item: Item<'_>) -> bool {
        self.viewing.reading.as_ref().is_some_and(|reading| reading.is_unsettled(item))
    }

    /// Gives the answer, and aloud says what was wanted.
    fn conclude(&mut self, is_met: Option<bool>, value: &Value, place: &Place<'_>, how: How) -> Judged {
        match is_met {
            Some(true) => Ok(Fit::Met),
            Some(false) => {
                self.report(Code::Constraint, value, place, how, |_| {
                    Ok(repair::public(format!("Send {}.", describe::value(value))))
                })?;
                Ok(Fit::Conflict)
            }
            None => {
                let doubt = self.doubt(unsettled())?;
                self.undecided(doubt, value, String::new, place, how)
            }
        }
    }

    fn is_met(&mut self, value: &Value, place: &Place<'_>) -> Judged<Option<bool>> {
        Ok(match self.condition(value, place)? {
            Truth::Met => Some(true),
            Truth::NotMet => Some(false),
            Truth::Unknown(_) => None,
        })
    }

    #[cold]
    pub(in crate::judge) fn unsettled_shape(
        &mut self,
        value: &Value,
        place: &Place<'_>,
        how: How,
    ) -> Judged<Option<Fit>> {
        let (item, is_word) = (place.item, !is_container(place.item));
        let is_met = match &value.shape {
            Shape::Scalar(scalar) if is_word => scalar.as_text().is_none().then_some(false),
            Shape::Kind(kind) if is_word => Some(kind.covers(Kind::String)),
            // A tag or a literal would be looked up by the word's stand-in.
            Shape::Choice(choice)
                if is_word || item.entries().any(|(_, word)| word.kind() == DataKind::Null) =>
            {
                let mut is_met = Some(false);
                for alternative in choice.alternatives.iter() {
                    match self.is_met(&alternative.value, place)? {
                        Some(true) => return Ok(Some(Fit::Met)),
                        Some(false) => {}
                        None => is_met = None,
                    }
                }
                is_met
            }
            Shape::List(list) if has_gap(item) => {
                return self.list_with_gaps(value, list, place, how).map(Some);
            }
            _ => return Ok(None),
        };
        self.conclude(is_met, value, place, how).map(Some)
    }

    /// Up to the first gap, each word has its place. A later one may stand anywhere from its earliest place on.
    fn list_with_gaps(&mut self, value: &Value, list: &List, place: &Place<'_>, how: How) -> Judged {
        let frame = self.frame(place.scope, None, Some(place.item));
        let is_closed = list.exact || list.closed.is_some();
        let (mut least, mut is_placed, mut is_sure) = (0, true, !is_closed);
        for (index, item) in place.item.items().enumerate() {
            let member =
                place.member(Crumb::Index(index), item).within(frame.scope(Some(Crumb::Index(index))));
            is_placed &= !is_several(item);
            let declared = list.items.iter().skip(least).take(if is_placed { 1 } else { usize::MAX });
            let may_be_further = !is_placed || least >= list.items.len();
            let further =
                list.template.iter().filter(|_| may_be_further && !is_closed).map(|template| &template.value);
            let mut may_fit = is_several(item) || (may_be_further && !is_closed && list.template.is_none());
            let mut last = None;
            for schema in declared.chain(further) {
                let is_met = self.is_met(schema, &member)?;
                (may_fit, is_sure, last) =
                    (may_fit || is_met != Some(false), is_sure && is_met == Some(true), Some(schema));
            }
            match last {
                _ if may_fit => least += usize::from(!is_several(item)),
                Some(schema) => return self.value(schema, &member, how),
                None => return self.conclude(Some(false), value, place, how),
            }
        }
        self.conclude((is_sure && least >= list.items.len()).then_some(true), value, place, how)
    }

    #[cold]
    pub(in crate::judge) fn unsettled_limits(
        &mut self,
        value: &Value,
        limits: &Limits,
        place: &Place<'_>,
        how: How,
    ) -> Judged<Option<Fit>> {
        let item = place.item;
        let is_met = match &limits.length {
            _ if !is_container(item) || limits.domain().is_some() => None,
            Some((count, _)) if has_gap(item) => {
                admits_from(count, item.items().filter(|item| !is_several(*item)).count())
            }
            _ if limits.unique.is_empty() => return Ok(None),
            _ => None,
        };
        self.conclude(is_met.filter(|is_met| !is_met || limits.unique.is_empty()), value, place, how)
            .map(Some)
    }

    #[cold]
    pub(in crate::judge) fn unsettled_check(
        &mut self,
        value: &Value,
        check: &Check,
        place: &Place<'_>,
        how: How,
    ) -> Judged<Option<Fit>> {
        if check.rule.container().is_none() || !has_gap(place.item) {
            return Ok(None);
        }
        let frame = self.frame(place.scope, None, Some(place.item));
        let is_met = if let Rule::Contains { condition, count } = &check.rule {
            let (mut sure, mut possible, mut is_endless) = (0, 0, false);
            for (index, item) in place.item.items().enumerate() {
                match self.is_met(condition, &Place::new(item, frame.scope(Some(Crumb::Index(index)))))? {
                    Some(false) => {}
                    _ if is_several(item) => is_endless = true,
                    Some(true) => sure += 1,
                    None => possible += 1,
                }
            }
            let is_alike =
                || (sure..=sure + possible).all(|met| count.admits_count(met) == count.admits_count(sure));
            if is_endless { admits_from(count, sure) } else { is_alike().then(|| count.admits_count(sure)) }
        } else {
            let (gap, doubt) =
                (place.item.items().position(is_several).unwrap_or(0), self.doubt(unsettled())?);
            let ruling = apply_rule(&check.rule, &frame, &mut Default::default(), |question, item, scope| {
                let truth = self.condition(question.condition, &Place::new(item, scope))?;
                Judged::Ok(match (question.subject, truth) {
                    (Subject::Key((Crumb::Index(index), _)), _)
                        if index >= gap && !is_alike_from(question.condition, gap) =>
                    {
                        Truth::Unknown(doubt)
                    }
                    (Subject::Member(_), Truth::NotMet) if is_several(item) => Truth::Unknown(doubt),
                    _ => truth,
                })
            });
            match ruling?.truth() {
                Truth::Met => Some(true),
                Truth::NotMet => Some(false),
                Truth::Unknown(_) => None,
            }
        };
        self.conclude(is_met, value, place, how).map(Some)
    }

    /// A residual that compares the item, or computes with it, has no answer. The others come back to the judge.
    #[cold]
    pub(in crate::judge) fn unsettled_residual(residual: &Residual) -> Flow<()> {
        let comes_back =
            matches!(residual.op, Op::Meet { .. } | Op::Check { .. }) || residual.atom().is_some();
        if comes_back { Ok(()) } else { Err(unsettled()) }
    }

    /// Nor has a reference to an unsettled word, to what holds one, or to a place that a gap may move.
    #[cold]
    pub(in crate::judge) fn unsettled_read(&self, read: &Read, scope: &Scope<'_, '_>) -> Flow<()> {
        let mut item = read.up.and_then(|up| scope.up(up).ok()?.frame?.sent);
        for step in &read.steps {
            let Some(container) = item.filter(|item| self.is_unsettled(*item)) else { return Ok(()) };
            if container.items().take(step.index().map_or(0, |index| index + 1)).any(is_several) {
                return Err(unsettled());
            }
            item = member_at(container, step);
        }
        if item.is_some_and(|item| self.is_unsettled(item)) { Err(unsettled()) } else { Ok(()) }
    }
}
