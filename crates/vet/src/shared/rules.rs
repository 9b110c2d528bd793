//! The atoms that hold conditions. The caller says whether an item meets a condition.

use aontu_data::{Format, Item, Kind, Tape};
use aontu_eval::{Limits, MemberCondition, Rule, Value};

use super::{Crumb, is_container, members};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    Yes,
    No,
    /// Never taken for "no", which would admit under `nof(0, ...)` and `when`.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub enum Ruling<'r> {
    Holds,
    Unknown,
    Broken(Broken<'r>),
}

#[derive(Clone, Copy, Debug)]
pub enum Broken<'r> {
    /// The rule is about another kind of value.
    Domain,
    /// The value does not meet this condition.
    Unmet(&'r Value),
    /// This many conditions, or members, are met.
    Count(usize),
    /// The key of the member at this place does not meet the condition.
    Key(usize, &'r Value),
    /// The member at this place does not meet the condition.
    Member(usize, &'r Value),
}

/// `meets` gets each condition with its place in `Rule::conditions`.
pub fn apply_rule<'r, E>(
    rule: &'r Rule,
    item: Item<'_>,
    indexes: &mut Tape,
    meets: &mut impl FnMut(usize, &Value, Item<'_>) -> Result<Truth, E>,
) -> Result<Ruling<'r>, E> {
    match rule {
        Rule::Must { condition, .. } => Ok(demand(meets(0, condition, item)?, Broken::Unmet(condition))),
        Rule::When { condition, then, otherwise } => match (meets(0, condition, item)?, otherwise) {
            (Truth::Yes, _) => Ok(demand(meets(1, then, item)?, Broken::Unmet(then))),
            (Truth::No, Some(otherwise)) => Ok(demand(meets(2, otherwise, item)?, Broken::Unmet(otherwise))),
            (Truth::No, None) => Ok(Ruling::Holds),
            (Truth::Unknown, _) => Ok(Ruling::Unknown),
        },
        Rule::Nof { count, conditions } => {
            tally(count, conditions.iter().enumerate().map(|(slot, condition)| meets(slot, condition, item)))
        }
        Rule::Contains { condition, count } if item.kind() == Kind::List => tally(
            count,
            item.items().enumerate().map(|(place, member)| meets(0, condition.at(place), member)),
        ),
        Rule::Keys(condition) if item.kind() == Kind::Map => {
            every(item.entries().enumerate().map(|(place, (_, member))| {
                Ok(demand(meets(0, condition, member.key())?, Broken::Key(place, condition)))
            }))
        }
        Rule::Members { key, condition } if is_container(item) => {
            chosen_members(item, indexes, (1, condition), meets, |meets, name| meets(0, key, name))
        }
        Rule::Rest { condition, covered } if is_container(item) => {
            chosen_members(item, indexes, (0, condition), meets, |meets, name| {
                let mut uncovered = Truth::Yes;
                for (cover, slot) in covered.iter().zip(1..) {
                    match meets(slot, cover, name)? {
                        Truth::Yes => return Ok(Truth::No),
                        Truth::Unknown => uncovered = Truth::Unknown,
                        Truth::No => {}
                    }
                }
                Ok(uncovered)
            })
        }
        Rule::Contains { .. } | Rule::Keys(_) | Rule::Members { .. } | Rule::Rest { .. } => {
            Ok(Ruling::Broken(Broken::Domain))
        }
    }
}

fn demand(truth: Truth, broken: Broken<'_>) -> Ruling<'_> {
    match truth {
        Truth::Yes => Ruling::Holds,
        Truth::No => Ruling::Broken(broken),
        Truth::Unknown => Ruling::Unknown,
    }
}

fn every<'r, E>(rulings: impl Iterator<Item = Result<Ruling<'r>, E>>) -> Result<Ruling<'r>, E> {
    let mut all = Ruling::Holds;
    for ruling in rulings {
        match ruling? {
            Ruling::Holds => {}
            Ruling::Unknown => all = Ruling::Unknown,
            broken @ Ruling::Broken(_) => return Ok(broken),
        }
    }
    Ok(all)
}

/// Decided only if every way that the unknown conditions could turn out gives the same answer.
fn tally<'r, E>(allowed: &Limits, truths: impl Iterator<Item = Result<Truth, E>>) -> Result<Ruling<'r>, E> {
    let (mut met, mut unknown) = (0, 0);
    for truth in truths {
        match truth? {
            Truth::Yes => met += 1,
            Truth::Unknown => unknown += 1,
            Truth::No => {}
        }
    }
    Ok(match (met..=met + unknown).filter(|count| allowed.admits_count(*count)).count() {
        0 => Ruling::Broken(Broken::Count(met)),
        admitted if admitted > unknown => Ruling::Holds,
        _ => Ruling::Unknown,
    })
}

/// Each member whose key or index `is_chosen` must meet the condition.
fn chosen_members<'r, E, M: FnMut(usize, &Value, Item<'_>) -> Result<Truth, E>>(
    item: Item<'_>,
    indexes: &mut Tape,
    (slot, condition): (usize, &'r MemberCondition),
    meets: &mut M,
    is_chosen: impl Fn(&mut M, Item<'_>) -> Result<Truth, E>,
) -> Result<Ruling<'r>, E> {
    every(members(item).enumerate().map(|(place, (crumb, member))| {
        let chosen = match crumb {
            Crumb::Key(_) => is_chosen(meets, member.key())?,
            Crumb::Index(index) => match indexes.read_str(itoa::Buffer::new().format(index), Format::Json) {
                Ok(index) => is_chosen(meets, index)?,
                Err(_) => Truth::Unknown,
            },
        };
        if chosen == Truth::No {
            return Ok(Ruling::Holds);
        }
        let condition = condition.at(place);
        Ok(match meets(slot, condition, member)? {
            Truth::No if chosen == Truth::Unknown => Ruling::Unknown,
            truth => demand(truth, Broken::Member(place, condition)),
        })
    }))
}
