//! Which members a key condition of `members` or `rest` picks, in terms that JSON Schema has.

use std::sync::Arc;

use aontu_data::Decimal;
use aontu_eval::{Kind, Leaf, Scalar, Shape, Value};

use crate::pattern;

/// The longest `prefixItems` that an index condition may need.
const MAX_HORIZON: usize = 1000;

#[derive(Default)]
pub struct Keys {
    pub names: Vec<String>,
    pub patterns: Vec<String>,
}

/// The keys that meet any of the conditions, if names and patterns can say that.
pub fn keys(conditions: &[Arc<Value>]) -> Option<Keys> {
    let mut keys = Keys::default();
    for leaf in leaves(conditions)? {
        match (&leaf.shape, leaf.limits.as_deref()) {
            (Shape::Scalar(Scalar::Text(name)), _) => keys.names.push(name.to_string()),
            (Shape::Kind(Kind::Top | Kind::String), None) => keys.patterns.push(String::new()),
            (Shape::Kind(Kind::Top | Kind::String), Some(limits))
                if limits.domain() != Some(Kind::Number) =>
            {
                let [(only, _)] = &limits.patterns[..] else { return None };
                let bounded = limits.lower.is_some() || limits.upper.is_some() || limits.length.is_some();
                if bounded || !limits.excluded.is_empty() || !limits.formats.is_empty() {
                    return None;
                }
                keys.patterns.push(pattern::to_ecmascript(only.source()));
            }
            _ => {}
        }
    }
    Some(keys)
}

/// For each index from 0, whether it meets any of the conditions. The last answer holds for all later ones.
pub fn indices(conditions: &[Arc<Value>]) -> Option<Vec<bool>> {
    let leaves = leaves(conditions)?;
    let mut horizon = 0;
    for leaf in &leaves {
        let limits = leaf.limits.as_deref();
        if limits.is_some_and(|limits| !limits.multiples.is_empty()) {
            return None;
        }
        let bounds = limits
            .into_iter()
            .flat_map(|limits| limits.lower.iter().chain(&limits.upper).map(|bound| &bound.value));
        let excluded = limits.into_iter().flat_map(|limits| limits.excluded.iter().map(|(scalar, _)| scalar));
        for number in bounds.chain(excluded).chain(leaf.scalar()).filter_map(Scalar::as_number) {
            let edge = usize::try_from(number.value().ceil().to_i64()?).unwrap_or(0);
            horizon = horizon.max(edge + 1);
        }
    }
    let meets = |leaf: &Value, index: &Decimal| match &leaf.shape {
        Shape::Scalar(scalar) => scalar.as_number().is_some_and(|number| number.value() == index),
        Shape::Kind(kind) => {
            kind.admits_datum(&aontu_data::Datum::Number(index.clone()))
                && leaf.limits.iter().all(|limits| limits.check_number(index, Leaf::Data).is_ok())
        }
        _ => false,
    };
    let picked = |index: usize| leaves.iter().any(|leaf| meets(leaf, &(index as i64).into()));
    (horizon <= MAX_HORIZON).then(|| (0..=horizon).map(picked).collect())
}

/// The conditions' alternatives, if each can be judged at a glance.
fn leaves(conditions: &[Arc<Value>]) -> Option<Vec<&Value>> {
    let mut leaves = Vec::new();
    for condition in conditions {
        match &condition.shape {
            Shape::Choice(choice) => {
                leaves.extend(choice.alternatives.iter().map(|alternative| &*alternative.value))
            }
            _ => leaves.push(&**condition),
        }
    }
    let is_plain = |leaf: &&Value| {
        leaf.checks.is_empty()
            && !matches!(leaf.shape, Shape::Choice(_) | Shape::Recursion(_) | Shape::Waiting(_))
    };
    leaves.iter().all(is_plain).then_some(leaves)
}
