//! Fields that are compared with a sibling, as in `to: min(.from)`.

use std::cmp::Ordering;

use aontu_data::Item;
use aontu_eval::{Comparison, Field, Operator, Text, Waiting};

use super::NodeId;

#[derive(Debug)]
pub struct Compared {
    key: Text,
    comparisons: Vec<Comparison>,
    /// What the field must meet besides.
    pub node: NodeId,
    /// It may be left out wherever the sibling meets that too, as some value is then sure to fit.
    may_be_left_out: bool,
}

impl Compared {
    pub fn new(field: &Field, waiting: &Waiting, node: NodeId) -> Compared {
        let is_bounded = waiting
            .known
            .limits
            .as_ref()
            .is_some_and(|limits| limits.lower.is_some() || limits.upper.is_some());
        let has_room = match waiting.comparisons.as_slice() {
            [Comparison { operator: Operator::Min | Operator::Max, .. }] => true,
            [_] => !is_bounded && waiting.known.scalar().is_none(),
            _ => false,
        };
        Compared {
            key: field.key.clone(),
            comparisons: waiting.comparisons.clone(),
            node,
            may_be_left_out: field.optional && has_room,
        }
    }

    /// Whether the rule is sure to hold in this map. A field that is left out breaks it if no value could fit.
    pub fn holds(&self, map: &Item<'_>, mut meets_node: impl FnMut(&Item<'_>) -> bool) -> bool {
        let own = map.get(&self.key);
        self.comparisons.iter().all(|Comparison { operator, sibling }| match (own, map.get(sibling)) {
            (Some(own), Some(other)) => compare(&own, &other).is_some_and(|side| operator.holds(side)),
            (None, Some(other)) => {
                self.may_be_left_out && compare(&other, &other).is_some() && meets_node(&other)
            }
            (own, None) => own.is_none(),
        })
    }
}

/// `None` unless they are two numbers or two strings.
fn compare(own: &Item<'_>, other: &Item<'_>) -> Option<Ordering> {
    match (own.as_plain_integer(), other.as_plain_integer(), own.as_bytes()) {
        (Some(own), Some(other), _) => Some(own.cmp(&other)),
        (.., Some(own)) => Some(own.cmp(other.as_bytes()?)),
        _ => Some(own.as_number()?.cmp(&other.as_number()?)),
    }
}
