//! The ways in which a container can be meant: one alternative of each choice, and one side of each `when`.

use std::collections::HashSet;
use std::sync::Arc;

use aontu_data::{Format, Item, Kind, Tape};
use aontu_eval::{Field, Rule, Shape, Value};
use aontu_jsonschema::may_be_left_out;
use aontu_vet::meets;

/// Values that must all be met.
pub type Schemas = [Arc<Value>];
/// Sets of values, one of which must be met.
pub type Fork = Vec<Vec<Arc<Value>>>;

const MAX_READINGS: usize = 64;

/// What one value says of one member.
pub struct Declaration {
    pub value: Arc<Value>,
    /// It speaks of this key, and not of any that fits a pattern or a template.
    pub is_named: bool,
    pub is_optional: bool,
}

/// Each reading holds no choice. Those whose kind or tag the item contradicts are left out.
pub fn readings(fork: Fork, item: Item<'_>, budget: &mut usize) -> Vec<Vec<Arc<Value>>> {
    let mut complete = Vec::new();
    let mut open = vec![(Vec::new(), vec![fork])];
    'readings: while let Some((mut reading, mut pending)) = open.pop() {
        while let Some(mut fork) = pending.pop() {
            fork.retain(|values: &Vec<_>| values.iter().all(|value| may_fit(value, item)));
            if *budget == 0 {
                fork.truncate(1);
            }
            while fork.len() > 1 {
                *budget = budget.saturating_sub(1 + reading.len() + pending.len());
                open.push((reading.clone(), [&pending[..], &[fork.split_off(fork.len() - 1)]].concat()));
            }
            let Some(values) = fork.pop() else { continue 'readings };
            for value in values {
                *budget = budget.saturating_sub(1);
                pending.extend(forks(&value));
                reading.push(value);
            }
        }
        complete.push(reading);
        if complete.len() == MAX_READINGS {
            break;
        }
    }
    complete
}

/// Every value of every reading, whatever the data.
pub fn containers(schemas: &Schemas) -> Vec<Arc<Value>> {
    let (mut pending, mut seen, mut found) = (schemas.to_vec(), HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if seen.insert(Arc::as_ptr(&value)) {
            pending.extend(forks(&value).into_iter().flatten().flatten());
            found.push(value);
        }
    }
    found
}

/// What else must hold of data that meets the value.
fn forks(value: &Value) -> Vec<Fork> {
    let one_of =
        |values: &mut dyn Iterator<Item = &Arc<Value>>| values.map(|value| vec![value.clone()]).collect();
    let mut forks: Vec<Fork> = match &value.shape {
        Shape::Choice(choice) => vec![one_of(&mut choice.alternatives.iter().map(|one| &one.value))],
        Shape::Recursion(recursion) => vec![one_of(&mut recursion.target().iter())],
        Shape::Waiting(waiting) => vec![vec![vec![waiting.known.clone()]]],
        Shape::Conflict(_)
        | Shape::Absent
        | Shape::Scalar(_)
        | Shape::Kind(_)
        | Shape::Map(_)
        | Shape::List(_) => Vec::new(),
    };
    for check in &value.checks {
        forks.push(match &check.rule {
            Rule::Must { condition, .. } => vec![vec![condition.clone()]],
            Rule::Nof { count, conditions } => {
                let counts: Vec<_> = (0..=conditions.len()).filter(|met| count.admits_count(*met)).collect();
                match counts[..] {
                    [] | [0] => continue,
                    [all] if all == conditions.len() => vec![conditions.clone()],
                    [0, ..] => [vec![Vec::new()], one_of(&mut conditions.iter())].concat(),
                    _ => one_of(&mut conditions.iter()),
                }
            }
            Rule::When { condition, then, otherwise } => {
                vec![Vec::from_iter(otherwise.clone()), vec![condition.clone(), then.clone()]]
            }
            Rule::Contains { .. } | Rule::Keys(_) | Rule::Members { .. } | Rule::Rest { .. } => continue,
        });
    }
    forks
}

fn may_fit(value: &Value, item: Item<'_>) -> bool {
    let contradicts = |field: &Field| match &field.value.shape {
        Shape::Scalar(tag) if !field.optional => {
            item.get(&field.key).is_some_and(|sent| !tag.equals_datum(&sent.datum()))
        }
        _ => false,
    };
    match &value.shape {
        Shape::Map(map) => item.kind() == Kind::Map && !map.fields.iter().any(contradicts),
        Shape::List(_) => item.kind() == Kind::List,
        Shape::Kind(kind) => kind.admits_datum(&item.datum()),
        Shape::Scalar(_) | Shape::Conflict(_) => false,
        Shape::Absent | Shape::Choice(_) | Shape::Recursion(_) | Shape::Waiting(_) => true,
    }
}

/// What the values say of the container's member at this place.
pub fn declarations(
    values: &Schemas,
    container: Item<'_>,
    index: usize,
    member: Item<'_>,
) -> Vec<Declaration> {
    let key = (container.kind() == Kind::Map).then(|| member.key());
    let picks = |condition: &Arc<Value>| match key {
        Some(key) => meets(condition, key) == Some(true),
        None => Tape::default()
            .read_str(&index.to_string(), Format::Json)
            .is_ok_and(|index| meets(condition, index) == Some(true)),
    };
    let unnamed =
        |value: &Arc<Value>| Declaration { value: value.clone(), is_named: false, is_optional: true };
    let mut found = Vec::new();
    for value in values {
        match (&value.shape, key.and_then(|key| key.as_str())) {
            (Shape::Map(map), Some(key)) => found.extend(match map.field(key) {
                Some(field) => Some(Declaration {
                    is_named: true,
                    is_optional: may_be_left_out(field),
                    ..unnamed(&field.value)
                }),
                None => map.template.as_ref().map(|template| unnamed(&template.value)),
            }),
            (Shape::List(list), None) => found.extend(
                list.items.get(index).or(list.template.as_ref().map(|template| &template.value)).map(unnamed),
            ),
            _ => {}
        }
        for check in &value.checks {
            match &check.rule {
                Rule::Members { key, condition } if picks(key) => {
                    let is_named = matches!(key.shape, Shape::Scalar(_) | Shape::Choice(_));
                    found.push(Declaration { is_named, ..unnamed(condition) });
                }
                Rule::Rest { condition, covered } if !covered.iter().any(picks) => {
                    found.push(unnamed(condition))
                }
                _ => {}
            }
        }
    }
    found
}
