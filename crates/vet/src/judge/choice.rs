//! Alternatives: which one the data is held to.

use aontu_data::{Format, Item, Tape};
use aontu_eval::{Alternative, Choice, Code, Kind, Shape, Value};

use super::{How, Judge, Judged, repair};
use crate::shared::{Fit, Pick, Place, Union, is_container, may_admit, resolved};

pub enum Chosen<'c> {
    Alternative(&'c Value),
    /// No one alternative need be named.
    Settled(Fit),
    UnknownTag,
    /// These are incomplete, or would fill differently.
    Ambiguous(Vec<&'c Alternative>),
    /// These were tried.
    None(Vec<&'c Alternative>),
}

impl Judge<'_> {
    pub(super) fn choice(&mut self, value: &Value, choice: &Choice, place: &Place<'_>, how: How) -> Judged {
        let tag = |judge: &mut Self| {
            let union = judge.work.unions.of(choice);
            union
                .tag
                .as_ref()
                .filter(|_| place.item.kind() == aontu_data::Kind::Map)
                .map(|tag| repair::tag(value, tag))
        };
        match self.choose(choice, place, how, false)? {
            Chosen::Alternative(winner) if how.quiet => self.attempt(winner, place, how, true),
            Chosen::Alternative(winner) => self.value(winner, place, how),
            Chosen::Settled(fit) => Ok(fit),
            Chosen::UnknownTag => {
                self.report(Code::Empty, value, place, how, |judge| Ok(tag(judge).unwrap_or_default()))?;
                Ok(Fit::Conflict)
            }
            Chosen::None(tried) => {
                self.report(Code::Empty, value, place, how, |judge| {
                    let own = judge.for_its_program(&tried, place.item);
                    let cause = match own.or_else(|| nearest_miss(&tried, place.item)) {
                        Some(nearest) => judge.explain(&nearest.value, place, how)?,
                        None => None,
                    };
                    Ok(repair::no_alternative(value, place, cause))
                })?;
                Ok(Fit::Conflict)
            }
            Chosen::Ambiguous(best) => {
                self.report(Code::DisjunctNoGen, value, place, how, |judge| {
                    Ok(tag(judge).unwrap_or_else(|| repair::ambiguous(&best)))
                })?;
                Ok(Fit::Incomplete)
            }
        }
    }

    /// With `needs_name`, even a quiet walk is told which alternative it is.
    pub(super) fn choose<'c>(
        &mut self,
        choice: &'c Choice,
        place: &Place<'_>,
        how: How,
        needs_name: bool,
    ) -> Judged<Chosen<'c>> {
        let (item, union) = (place.item, self.work.unions.of(choice));
        match union.tag.as_ref().filter(|_| item.kind() == aontu_data::Kind::Map).map(|tag| tag.pick(item)) {
            Some(Pick::Alternative(index)) => {
                return Ok(Chosen::Alternative(&choice.alternatives[index].value));
            }
            Some(Pick::Unknown) => return Ok(Chosen::UnknownTag),
            Some(Pick::Untagged) | None => {}
        }
        let candidates = candidates(choice, &union, item);
        if let [only] = candidates[..]
            && (how.quiet || self.log.as_deref().is_some_and(super::Log::is_aside))
        {
            return Ok(Chosen::Alternative(&only.value));
        }

        let (mut fit, mut best) = (Fit::Conflict, Vec::new());
        for &alternative in &candidates {
            let tried = self.trial(&alternative.value, place, how)?;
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
            _ if how.quiet && fit != Fit::Filled && !needs_name => return Ok(Chosen::Settled(fit)),
            (Fit::Conflict, _) => return Ok(Chosen::None(candidates)),
            (_, [only]) | (Fit::Undecided(_), [only, ..]) => Some(*only),
            (Fit::Filled, _) => match self.agreed_filling(&best, place, how)? {
                None if self.is_met_as_sent(&best, place, how)? => return Ok(Chosen::Settled(Fit::Met)),
                agreed => agreed,
            },
            _ => strongest_default(&best),
        };
        Ok(winner.map_or(Chosen::Ambiguous(best), |winner| Chosen::Alternative(&winner.value)))
    }

    /// Of alternatives that each need filling: the default, or any of them if they all fill alike.
    fn agreed_filling<'c>(
        &mut self,
        alternatives: &[&'c Alternative],
        place: &Place<'_>,
        how: How,
    ) -> Judged<Option<&'c Alternative>> {
        if let Some(default) = strongest_default(alternatives) {
            return Ok(Some(default));
        }
        let alike = self.fill_alike(alternatives.iter().map(|one| &*one.value), place, how)?;
        Ok(alternatives.first().copied().filter(|_| alike))
    }

    pub(super) fn fill_alike<'v>(
        &mut self,
        values: impl Iterator<Item = &'v Value>,
        place: &Place<'_>,
        how: How,
    ) -> Judged<bool> {
        let first_fill = self.work.fills.len();
        let mut completed = Vec::new();
        for value in values {
            self.attempt(value, place, how, true)?;
            let json = self.work.fills.completed(first_fill, place.item);
            self.work.fills.truncate(first_fill);
            self.work.trials.steps += json.len() as u64 / 16;
            completed.push(json);
        }
        let (mut left, mut right) = (Tape::default(), Tape::default());
        Ok(completed.windows(2).all(|pair| {
            pair[0] == pair[1] || matches!((left.read_str(&pair[0], Format::Json), right.read_str(&pair[1], Format::Json)), (Ok(a), Ok(b)) if a == b)
        }))
    }

    /// Whether one of them would fill only optional keys.
    fn is_met_as_sent(&mut self, alternatives: &[&Alternative], place: &Place<'_>, how: How) -> Judged<bool> {
        for alternative in alternatives {
            if self.trial(&alternative.value, place, How { filling: None, ..how })? == Fit::Met {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The alternatives that are of the item's kind. Of literals, that is the one equal to it.
fn candidates<'c>(choice: &'c Choice, union: &Union, item: Item<'_>) -> Vec<&'c Alternative> {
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
    let (literal, others) = (union.literals.find(item), &union.others);
    let (before, after) = others.split_at(others.partition_point(|other| Some(*other) < literal));
    let places = before.iter().chain(&literal).chain(after);
    places.map(|index| &choice.alternatives[*index]).filter(is_candidate).collect()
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
