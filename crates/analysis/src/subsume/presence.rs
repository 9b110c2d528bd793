//! What a container asks of its members, and what it supplies for those that data leaves out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aontu_eval::{Shape, Step, Value};
use aontu_vet::Absence;

use super::numbers::Numbers;
use super::place::At;

/// A map, a list, or a kind that admits one, seen in one way.
pub struct Bag {
    pub at: At,
    pub is_list: bool,
    /// Fields by key, or items in order.
    pub members: Vec<Member>,
    /// What any other member must meet. `None` when there may be no other.
    pub rest: Option<At>,
}

pub struct Member {
    pub step: Step,
    pub at: At,
    /// What `vet` makes of its absence. `None` where that depends on the rest of the data.
    pub absence: Option<Absence>,
}

/// Questions about all that lies in a value, each answered once.
#[derive(Default)]
pub struct Fillers {
    fills: HashMap<*const Value, bool>,
    waits: HashMap<*const Value, bool>,
}

impl Bag {
    pub fn new(at: &At, is_list: bool, fillers: &mut Fillers) -> Bag {
        let (template, open) = match &at.value.shape {
            Shape::Map(map) => (map.template.as_ref(), map.closed.is_none()),
            Shape::List(list) => (list.template.as_ref(), list.closed.is_none() && !list.exact),
            _ => (None, true),
        };
        let absences = aontu_vet::absences(&at.value);
        let members = at.value.children().into_iter().zip(absences).filter_map(|((step, value), absence)| {
            let absence = absence.filter(|_| !fillers.waits(value));
            Some(Member { at: at.child(&step)?, step, absence })
        });
        let rest = open
            .then(|| at.member(&template.map_or_else(Value::top, |template| template.value.clone()), true));
        Bag { at: at.clone(), is_list, members: members.collect(), rest }
    }

    pub fn member(&self, step: &Step) -> Option<&Member> {
        self.members
            .binary_search_by(|member| member.step.cmp(step))
            .ok()
            .and_then(|index| self.members.get(index))
    }

    /// The members that may make the count of what is dispatched differ from that of what was sent.
    pub fn irregular(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| matches!(member.absence, None | Some(Absence::Filled)))
    }

    /// How many members data may send.
    pub fn counts(&self) -> Numbers {
        let is_needed = |member: &Member| member.absence == Some(Absence::Missing);
        let least = if self.is_list {
            self.members.iter().rposition(is_needed).map_or(0, |last| last + 1)
        } else {
            self.members.iter().filter(|member| is_needed(member)).count()
        };
        let most = self.rest.is_none().then_some(self.members.len());
        match self.irregular().next() {
            None => Numbers::lengths(&self.at.value).within(least, most),
            Some(_) => Numbers::counts(least, most),
        }
    }
}

impl Fillers {
    /// Whether `vet` might add anything to data that meets this value, or supply the value itself.
    pub fn fills(&mut self, value: &Arc<Value>) -> bool {
        *self.fills.entry(Arc::as_ptr(value)).or_insert_with(|| {
            any_within(value, true, |value| match &value.shape {
                Shape::Choice(choice) => choice.default().is_some(),
                Shape::Waiting(_) => !super::expression::only_restricts(value),
                Shape::Conflict(_) => value.may_vary(),
                _ => false,
            })
        })
    }

    /// Whether data may make the value fail, or compute it, without sending it.
    pub fn waits(&mut self, value: &Arc<Value>) -> bool {
        *self.waits.entry(Arc::as_ptr(value)).or_insert_with(|| {
            any_within(value, false, |value| {
                matches!(value.shape, Shape::Waiting(_) | Shape::Conflict(_)) && value.may_vary()
                    || value
                        .checks
                        .iter()
                        .flat_map(|check| check.rule.conditions())
                        .any(|condition| condition.may_vary())
            })
        })
    }
}

/// Templates and recursive uses apply only to what data sends, and are searched only `as_sent`.
pub fn any_within(value: &Arc<Value>, as_sent: bool, test: impl Fn(&Value) -> bool) -> bool {
    let mut seen = HashSet::new();
    let mut open = vec![value.clone()];
    while let Some(value) = open.pop() {
        if test(&value) {
            return true;
        }
        if !seen.insert(Arc::as_ptr(&value)) {
            continue;
        }
        open.extend(value.children().into_iter().map(|(_, child)| child.clone()));
        match &value.shape {
            Shape::Map(map) if as_sent => {
                open.extend(map.template.iter().map(|template| template.value.clone()))
            }
            Shape::List(list) if as_sent => {
                open.extend(list.template.iter().map(|template| template.value.clone()))
            }
            Shape::Recursion(recursion) if as_sent => open.extend(recursion.target()),
            Shape::Choice(choice) => {
                open.extend(choice.alternatives.iter().map(|alternative| alternative.value.clone()))
            }
            Shape::Waiting(waiting) => open.push(waiting.known.clone()),
            _ => {}
        }
    }
    false
}
