//! The root of an argument schema: always an object, and for a model API one with no combinator.

use super::branches::{INHERITED, gather_properties, target};
use super::{Provider, Target, definitions, lists_properties, move_to_description, subschemas};
use crate::export::describe;
use crate::json::{Json, Object};

pub fn make_object(schema: &mut Object, Target { provider, strict }: Target) {
    schema.shift_insert(0, "type".into(), "object".into());
    let is_combinator = |keyword: &str| matches!(keyword, "anyOf" | "oneOf" | "allOf" | "not" | "enum");
    if provider != Provider::Mcp && schema.keys().any(|keyword| is_combinator(keyword)) {
        let (definitions, is_only_a_choice) = (definitions(schema), !lists_properties(schema));
        gather_properties(schema, &definitions);
        if !strict {
            each_property(schema, |property| _ = property.shift_remove(INHERITED));
        }
        if is_only_a_choice {
            ["anyOf", "oneOf"].into_iter().for_each(|keyword| tell_forms(schema, keyword, &definitions));
        }
        move_to_description(schema, |keyword, _| !is_combinator(keyword));
    }
    schema.entry("properties".into()).or_insert(Object::new().into());
}

/// Takes a choice out, and keeps what all of its alternatives ask for.
fn tell_forms(schema: &mut Object, keyword: &str, definitions: &Object) {
    let Some(choice) = schema.shift_remove(keyword) else { return };
    let arms = choice.items().iter().filter_map(Json::as_object);
    let arms: Vec<_> = arms
        .map(|arm| arm.get("$ref").and_then(|to| target(to, definitions)?.as_object()).unwrap_or(arm))
        .collect();
    let is_required = |name: &Json| {
        arms.iter().all(|arm| arm.get("required").is_some_and(|names| names.items().contains(name)))
    };
    let listed = schema.get("properties").and_then(Json::as_object).into_iter().flat_map(Object::keys);
    let required: Json = listed.map(|name| Json::from(name.as_str())).filter(is_required).collect();
    if !required.items().is_empty() {
        schema.insert("required".into(), required);
    }
    if arms.iter().all(|arm| arm.get("additionalProperties") == Some(&false.into())) {
        schema.insert("additionalProperties".into(), false.into());
    }
    let forms: Json = arms.into_iter().map(outline).collect();
    describe(schema, &format!("The arguments must take one of these forms: {forms}."));
}

/// An alternative without the descriptions that its properties already carry.
fn outline(arm: &Object) -> Object {
    let mut arm = arm.clone();
    arm.shift_remove("type");
    each_property(&mut arm, |property| _ = property.shift_remove("description"));
    arm
}

fn each_property(schema: &mut Object, change: impl Fn(&mut Object)) {
    if let Some(listed) = schema.get_mut("properties") {
        subschemas("properties", listed).into_iter().for_each(|(_, property)| change(property));
    }
}
