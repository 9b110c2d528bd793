//! OpenAI's strict mode has no optional keys: the model sends a null where it means "not given".
//!
//! The result is vetted afterwards, so a wrong guess here can refuse a call but never admit one.

use std::sync::Arc;

use aontu_data::{Item, Kind};
use aontu_eval::{Field, Map, Shape, Value};
use aontu_vet::meets;

/// Writes `"key":value` without the nulls in it that mean "not given". The answer says whether there were any.
pub fn write_member(maps: &[Map], key: &str, value: Item<'_>, out: &mut String) -> bool {
    value.key().write_json(out);
    out.push(':');
    let schema = |map: &Map| {
        let declared = map.field(key).map(|field| &field.value);
        declared.or(map.template.as_ref().map(|template| &template.value)).cloned()
    };
    write_value(&maps.iter().filter_map(schema).collect::<Vec<_>>(), value, out)
}

pub fn means_absent(maps: &[Map], key: &str, value: Item<'_>) -> bool {
    let fields = || maps.iter().filter_map(|map| map.field(key));
    value.kind() == Kind::Null
        && fields().any(may_be_left_out)
        && fields().all(|field| meets(known(&field.value), value) == Some(false))
}

/// The maps among the schemas and their alternatives, less those whose tag the object contradicts.
pub fn maps_for(schemas: &[Arc<Value>], object: Item<'_>) -> Vec<Map> {
    let contradicts = |field: &Field| match (&field.value.shape, object.get(&field.key)) {
        (Shape::Scalar(tag), Some(sent)) => !field.optional && !tag.equals_datum(&sent.datum()),
        _ => false,
    };
    let maps = alternatives(schemas).into_iter().filter_map(|value| match &value.shape {
        Shape::Map(map) if !map.fields.iter().any(contradicts) => Some(map.clone()),
        _ => None,
    });
    maps.collect()
}

fn write_value(schemas: &[Arc<Value>], value: Item<'_>, out: &mut String) -> bool {
    let (mut dropped, start) = (false, out.len() + 1);
    let separate = |out: &mut String| out.push_str(if out.len() > start { "," } else { "" });
    match value.kind() {
        Kind::Map if !schemas.is_empty() => {
            let maps = maps_for(schemas, value);
            out.push('{');
            for (key, member) in value.entries() {
                if means_absent(&maps, key, member) {
                    dropped = true;
                } else {
                    separate(out);
                    dropped |= write_member(&maps, key, member, out);
                }
            }
            out.push('}');
        }
        Kind::List if !schemas.is_empty() => {
            let lists = alternatives(schemas);
            out.push('[');
            for (index, item) in value.items().enumerate() {
                let schema = |list: &Arc<Value>| match &list.shape {
                    Shape::List(list) => list
                        .items
                        .get(index)
                        .or(list.template.as_ref().map(|template| &template.value))
                        .cloned(),
                    _ => None,
                };
                separate(out);
                dropped |= write_value(&lists.iter().filter_map(schema).collect::<Vec<_>>(), item, out);
            }
            out.push(']');
        }
        _ => value.write_json(out),
    }
    dropped
}

/// Each once, with choices and recursions opened.
fn alternatives(schemas: &[Arc<Value>]) -> Vec<Arc<Value>> {
    let (mut pending, mut found) = (schemas.to_vec(), Vec::new());
    let mut seen = std::collections::BTreeSet::new();
    while let Some(value) = pending.pop() {
        match &value.shape {
            _ if !seen.insert(Arc::as_ptr(&value)) => {}
            Shape::Choice(choice) => pending.extend(choice.alternatives.iter().map(|one| one.value.clone())),
            Shape::Recursion(recursion) => pending.extend(recursion.target()),
            Shape::Waiting(waiting) => pending.push(waiting.known.clone()),
            Shape::Map(_) | Shape::List(_) => found.push(value),
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) => {}
        }
    }
    found
}

fn known(value: &Value) -> &Value {
    if let Shape::Waiting(waiting) = &value.shape { &waiting.known } else { value }
}

/// It is optional, or the schema may fill it.
fn may_be_left_out(field: &Field) -> bool {
    field.optional
        || field.value.marks.any()
        || match &field.value.shape {
            Shape::Choice(choice) => choice.default().is_some(),
            Shape::Waiting(_) => true,
            Shape::Map(map) => !map.fields.is_empty() && map.fields.iter().all(may_be_left_out),
            _ => false,
        }
}
