//! The root of an argument schema: always an object, and for a model API one with no combinator.

use indexmap::IndexMap;

use super::{Provider, move_to_description};
use crate::export::{any_of, describe};
use crate::json::{Json, Object, object};

pub fn make_object(schema: &mut Object, provider: Provider) {
    schema.shift_insert(0, "type".into(), "object".into());
    if provider != Provider::Mcp {
        for keyword in ["anyOf", "oneOf"] {
            flatten(schema, keyword);
        }
        move_to_description(schema, |keyword, _| {
            !matches!(keyword, "anyOf" | "oneOf" | "allOf" | "not" | "enum")
        });
    }
    schema.entry("properties".into()).or_insert(Object::new().into());
}

/// Lists the properties of all the alternatives together, where the root has none of its own to list.
fn flatten(schema: &mut Object, keyword: &str) {
    if schema.get("properties").and_then(Json::as_object).is_some_and(|own| !own.is_empty()) {
        return;
    }
    let Some(choice) = schema.shift_remove(keyword) else { return };
    let definitions = schema.get("$defs").and_then(Json::as_object);
    let arms: Vec<_> = choice.items().iter().filter_map(|arm| resolved(arm, definitions)).collect();
    let mut properties: IndexMap<&String, Vec<Object>> = IndexMap::new();
    for (name, property) in arms.iter().filter_map(|arm| arm.get("properties")?.as_object()).flatten() {
        let known = properties.entry(name).or_default();
        known.extend(property.as_object().filter(|property| !known.contains(property)).cloned());
    }
    let is_required = |name: &&String| {
        arms.iter()
            .all(|arm| arm.get("required").is_some_and(|names| names.items().contains(&name.as_str().into())))
    };
    let required: Json = properties.keys().copied().filter(is_required).map(String::as_str).collect();
    let closed = arms.iter().all(|arm| arm.get("additionalProperties") == Some(&false.into()));
    let forms: Json = arms.iter().map(|arm| outline(arm)).collect();
    let properties: Object =
        properties.into_iter().map(|(name, arms)| (name.clone(), any_of(arms).into())).collect();
    schema.extend(object([("properties", properties.into())]));
    schema.extend((!required.items().is_empty()).then(|| ("required".into(), required)));
    schema.extend(closed.then(|| ("additionalProperties".into(), false.into())));
    describe(schema, &format!("The arguments must take one of these forms: {forms}."));
}

fn resolved<'j>(arm: &'j Json, definitions: Option<&'j Object>) -> Option<&'j Object> {
    let arm = arm.as_object()?;
    match arm.get("$ref").and_then(Json::as_str) {
        Some(reference) => definitions?.get(reference.trim_start_matches("#/$defs/"))?.as_object(),
        None => Some(arm),
    }
}

/// An alternative without the descriptions that its properties already carry.
fn outline(arm: &Object) -> Object {
    let mut arm = arm.clone();
    arm.shift_remove("type");
    for (_, property) in
        arm.get_mut("properties").map(|listed| super::subschemas("properties", listed)).unwrap_or_default()
    {
        property.shift_remove("description");
    }
    arm
}
