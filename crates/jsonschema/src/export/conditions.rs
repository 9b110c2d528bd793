//! The atoms that hold conditions.

use std::sync::Arc;

use aontu_eval::{Limits, Rule, Shape, Style, Value};

use super::{Exporter, all_of, any_of, conjoin, not, nothing, push_all_of};
use crate::json::{Json, Object, object};

/// Up to this many conditions, any count can be spelt by listing the ways to reach it.
const MAX_ENUMERATED: usize = 6;

impl Exporter {
    pub(super) fn checks(&mut self, schema: &mut Object, value: &Value, withheld: &[&str]) {
        self.map_members(schema, value);
        for check in value.checks.iter().filter(|check| !speaks_of(&check.rule, withheld)) {
            if negates_what_waits(&check.rule) {
                let (rule, reason) =
                    (check.print(Style::default()), "it negates what only the guard can judge");
                if self.withheld.iter().any(|name| rule.contains(&format!(".{name}"))) {
                    self.report("unresolved", reason);
                } else {
                    self.lose(schema, "unresolved", reason, || format!("Must meet `{rule}`."));
                }
                continue;
            }
            match &check.rule {
                Rule::Must { condition, message } => {
                    push_all_of(schema, self.condition(condition));
                    let remark = || format!("Rule: {}.", message.trim_end_matches('.'));
                    self.lose(schema, "must", "its condition is kept but its message is not", remark);
                }
                Rule::Nof { count, conditions } => self.nof(schema, count, conditions),
                Rule::When { condition, then, otherwise } => {
                    let parts = [("if", Some(condition)), ("then", Some(then)), ("else", otherwise.as_ref())];
                    let parts = parts
                        .into_iter()
                        .filter_map(|(keyword, part)| Some((keyword.into(), self.condition(part?).into())));
                    conjoin(schema, parts.collect());
                }
                Rule::Contains { condition, count } => self.contains(schema, condition, count),
                Rule::Keys(condition) => {
                    conjoin(schema, object([("propertyNames", self.condition(condition).into())]))
                }
                Rule::Members { .. } | Rule::Rest { .. } => {}
            }
        }
    }

    pub(super) fn condition(&mut self, value: &Arc<Value>) -> Object {
        let outer = std::mem::replace(&mut self.in_condition, true);
        let schema = self.schema(value);
        self.in_condition = outer;
        schema
    }

    fn nof(&mut self, schema: &mut Object, count: &Limits, conditions: &[Arc<Value>]) {
        let total = conditions.len();
        let allowed: Vec<_> = (0..=total).filter(|&met| count.admits_count(met)).collect();
        let parts: Vec<_> = conditions.iter().map(|condition| self.condition(condition)).collect();
        let listed = |keyword, parts: Vec<Object>| object([(keyword, parts.into_iter().collect())]);
        let keywords = match allowed[..] {
            _ if allowed.len() > total => return,
            [] => nothing(),
            [0] => not(any_of(parts)),
            [all] if all == total => return parts.into_iter().for_each(|part| push_all_of(schema, part)),
            [1] => listed("oneOf", parts),
            [1, ..] if allowed.len() == total => listed("anyOf", parts),
            [.., last] if allowed.len() == total && last < total => not(all_of(parts)),
            [0, 1] => any_of(vec![listed("oneOf", parts.clone()), not(any_of(parts))]),
            _ if total <= MAX_ENUMERATED => {
                let way = |met: u32| {
                    let sides = parts
                        .iter()
                        .cloned()
                        .zip(0..)
                        .map(|(part, bit)| if met >> bit & 1 == 1 { part } else { not(part) });
                    all_of(sides.collect())
                };
                let ways = (0..1u32 << total).filter(|met| allowed.contains(&(met.count_ones() as usize)));
                return push_all_of(schema, any_of(ways.map(way).collect()));
            }
            _ => {
                let remark = || {
                    format!(
                        "The number of these schemas that it meets must be one of {allowed:?}: {}.",
                        Json::from_iter(parts)
                    )
                };
                return self.lose(schema, "nof", "JSON Schema cannot count so many conditions", remark);
            }
        };
        conjoin(schema, keywords);
    }

    fn contains(&mut self, schema: &mut Object, condition: &Arc<Value>, count: &Limits) {
        let (least, most) = count.whole_range();
        let mut keywords = object([("contains", self.condition(condition).into())]);
        let least = least.filter(|least| !least.is_negative()).unwrap_or(0.into());
        keywords.extend((least != 1.into()).then(|| ("minContains".into(), Json::Number(least))));
        keywords.extend(most.map(|most| ("maxContains".into(), Json::Number(most))));
        conjoin(schema, keywords);
        if !count.excluded.is_empty() || !count.multiples.is_empty() {
            let remark = || "Not every number of matching items within those bounds is allowed.".to_owned();
            self.lose(schema, "contains", "JSON Schema has only bounds on the count", remark);
        }
    }
}

/// A condition that waits goes out looser than it is, so its negation would refuse valid data.
fn negates_what_waits(rule: &Rule) -> bool {
    let waits = |condition: &Arc<Value>| condition.summary().waits();
    match rule {
        Rule::Nof { count, conditions } => {
            let has_a_cap =
                (0..conditions.len()).any(|met| count.admits_count(met) && !count.admits_count(met + 1));
            has_a_cap && conditions.iter().any(waits)
        }
        Rule::When { condition, .. } => waits(condition),
        Rule::Contains { condition, count } => count.upper.is_some() && waits(condition),
        Rule::Must { .. } | Rule::Keys(_) | Rule::Members { .. } | Rule::Rest { .. } => false,
    }
}

/// Whether a rule turns on an argument that the caller cannot see.
fn speaks_of(rule: &Rule, withheld: &[&str]) -> bool {
    !withheld.is_empty() && rule.conditions().into_iter().any(|condition| names_any(condition, withheld))
}

fn names_any(value: &Value, keys: &[&str]) -> bool {
    let named = match &value.shape {
        Shape::Map(map) => keys.iter().any(|key| map.field(key).is_some()),
        Shape::Choice(choice) => {
            choice.alternatives.iter().any(|alternative| names_any(&alternative.value, keys))
        }
        Shape::Waiting(waiting) => names_any(&waiting.known, keys),
        Shape::Recursion(_) => true,
        Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) | Shape::List(_) => false,
    };
    named || value.checks.iter().any(|check| speaks_of(&check.rule, keys))
}
