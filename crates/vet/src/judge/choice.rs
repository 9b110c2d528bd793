//! Alternatives: which one the data is held to.

use aontu_data::{Format, Item, Tape};
use aontu_eval::{Alternative, Choice, Code, Kind, Shape, Value};

use super::{How, Judge, Judged, repair};
use crate::shared::{Fit, Pick, Place, is_container, may_admit, resolved};

impl Judge<'_> {
    pub(super) fn choice(&mut self, value: &Value, choice: &Choice, place: &Place<'_>, how: How) -> Judged {
        let item = place.item;
        let tag = if item.kind() == aontu_data::Kind::Map { self.work.tags.of(choice) } else { None };
        if let Some(tag) = &tag {
            match tag.pick(item) {
                Pick::Alternative(index) => return self.value(&choice.alternatives[index].value, place, how),
                Pick::Unknown => {
                    self.report(Code::Empty, value, place, how, |_| Ok(repair::tag(value, tag)))?;
                    return Ok(Fit::Conflict);
                }
                Pick::Untagged => {}
            }
        }
        let candidates = candidates(choice, item);
        if let [only] = candidates[..] {
            if how.quiet {
                return self.attempt(&only.value, item, how, true);
            }
            if self.log.as_ref().is_some_and(super::Log::is_aside) {
                return self.value(&only.value, place, how);
            }
        }

        let (mut fit, mut best) = (Fit::Conflict, Vec::new());
        for &alternative in &candidates {
            let tried = self.trial(&alternative.value, item, how)?;
            if tried < fit {
                fit = tried;
                best.clear();
            }
            if tried == fit {
                best.push(alternative);
            }
            if fit == Fit::Met {
                break;
            }
        }
        let winner = match (fit, &best[..]) {
            (Fit::Met | Fit::Undecided | Fit::Incomplete | Fit::Conflict, _) if how.quiet => return Ok(fit),
            (Fit::Conflict, _) => None,
            (_, [only]) | (Fit::Undecided, [only, ..]) => Some(*only),
            (Fit::Filled, _) => match self.agreed_filling(&best, item, how)? {
                None if self.is_met_as_sent(&best, item, how)? => return Ok(Fit::Met),
                agreed => agreed,
            },
            _ => strongest_default(&best),
        };
        if let Some(winner) = winner {
            return self.value(&winner.value, place, how);
        }
        if fit == Fit::Conflict {
            self.report(Code::Empty, value, place, how, |judge| {
                let cause = match nearest_miss(&candidates, item) {
                    Some(nearest) => judge.explain(&nearest.value, place, how)?,
                    None => None,
                };
                Ok(repair::no_alternative(value, place, cause))
            })?;
            return Ok(Fit::Conflict);
        }
        self.report(Code::DisjunctNoGen, value, place, how, |_| {
            Ok(tag.map_or_else(|| repair::ambiguous(&best), |tag| repair::tag(value, &tag)))
        })?;
        Ok(Fit::Incomplete)
    }

    /// Of alternatives that each need filling: the default, or any of them if they all fill alike.
    fn agreed_filling<'c>(
        &mut self,
        alternatives: &[&'c Alternative],
        item: Item<'_>,
        how: How,
    ) -> Judged<Option<&'c Alternative>> {
        if let Some(default) = strongest_default(alternatives) {
            return Ok(Some(default));
        }
        let first_fill = self.work.fills.len();
        let mut completed = Vec::new();
        for alternative in alternatives {
            let mut json = String::new();
            self.attempt(&alternative.value, item, how, true)?;
            self.work.fills.write_completed(first_fill, item, &mut json);
            self.work.fills.truncate(first_fill);
            self.work.trials.steps += json.len() as u64 / 16;
            completed.push(json);
        }
        let (mut left, mut right) = (Tape::default(), Tape::default());
        let alike = completed.windows(2).all(|pair| {
            pair[0] == pair[1] || matches!((left.read_str(&pair[0], Format::Json), right.read_str(&pair[1], Format::Json)), (Ok(a), Ok(b)) if a == b)
        });
        Ok(alternatives.first().copied().filter(|_| alike))
    }

    /// Whether one of them would fill only optional keys.
    fn is_met_as_sent(&mut self, alternatives: &[&Alternative], item: Item<'_>, how: How) -> Judged<bool> {
        for alternative in alternatives {
            if self.trial(&alternative.value, item, How { filling: None, ..how })? == Fit::Met {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The alternatives that are of the item's kind. Of literals, that is the one equal to it.
fn candidates<'c>(choice: &'c Choice, item: Item<'_>) -> Vec<&'c Alternative> {
    let datum = item.datum();
    let container = if item.kind() == aontu_data::Kind::Map { Kind::Map } else { Kind::List };
    let is_candidate = |alternative: &&Alternative| match &alternative.value.shape {
        _ if is_container(item) => may_admit(&alternative.value, container),
        Shape::Scalar(scalar) => scalar.equals_datum(&datum),
        Shape::Kind(kind) => kind.admits_datum(&datum),
        Shape::Map(_) | Shape::List(_) => false,
        Shape::Conflict(_) | Shape::Absent | Shape::Choice(_) | Shape::Recursion(_) | Shape::Waiting(_) => {
            true
        }
    };
    choice.alternatives.iter().filter(is_candidate).collect()
}

/// The alternative that the sender most likely meant: the only one, or the one that declares most of the keys sent.
fn nearest_miss<'c>(candidates: &[&'c Alternative], item: Item<'_>) -> Option<&'c Alternative> {
    let declared = |alternative: &Alternative| match &resolved(&alternative.value).shape {
        Shape::Map(map) => item.entries().take(100).filter(|(key, _)| map.field(key).is_some()).count(),
        _ => 0,
    };
    let mut ranked: Vec<_> =
        candidates.iter().map(|&alternative| (declared(alternative), alternative)).collect();
    ranked.sort_by_key(|(count, _)| *count);
    match ranked[..] {
        [(_, only)] => Some(only),
        [.., (second, _), (first, nearest)] if first > second => Some(nearest),
        _ => None,
    }
}

/// The one default of the strongest rank, if there is just one.
fn strongest_default<'c>(alternatives: &[&'c Alternative]) -> Option<&'c Alternative> {
    let defaults =
        || alternatives.iter().copied().filter(|alternative| alternative.rank > 0 && !alternative.implied);
    let strongest = defaults().min_by_key(|alternative| alternative.rank)?;
    (defaults().filter(|other| other.rank == strongest.rank).count() == 1).then_some(strongest)
}
