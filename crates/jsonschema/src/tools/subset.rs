//! Schemas cut down to what each provider's strict mode takes.

use super::branches::{
    INHERITED, definitions_used, gather_items, gather_properties, has_branch_of_type, inherit,
};
use super::{Target, definitions, has_type, lists_properties, move_to_description, subschemas};
use crate::export::{any_of, describe, nothing, typed};
use crate::json::{Json, Object, object};

/// Those that both providers know. Anthropic also knows `uri`.
const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// Past this many subschemas, which is past every provider's limit, no more definitions are copied in.
const MAX_VISITS: usize = 20_000;

/// Returns a warning for each place where the result admits less than a caller may need.
pub fn restrict(schema: &mut Object, target: Target) -> Vec<String> {
    let is_openai = target.provider.is_openai();
    if !target.strict {
        if is_openai {
            give_arrays_items(schema);
        }
        return Vec::new();
    }
    let mut strict = Strict {
        is_openai,
        definitions: definitions(schema),
        visits: 0,
        path: Vec::new(),
        warnings: Vec::new(),
    };
    strict.schema(schema);
    strict.warnings.dedup();
    strict.warnings
}

/// OpenAI refuses an array without `items`, strict or not.
fn give_arrays_items(schema: &mut Object) {
    if has_type(schema, "array") {
        schema.entry("items".into()).or_insert(Object::new().into());
    }
    for (keyword, value) in schema {
        subschemas(keyword, value).into_iter().for_each(|(_, part)| give_arrays_items(part));
    }
}

struct Strict {
    is_openai: bool,
    /// The root's `$defs`, as they were before any was cut down.
    definitions: Object,
    visits: usize,
    path: Vec<String>,
    warnings: Vec<String>,
}

impl Strict {
    fn schema(&mut self, schema: &mut Object) {
        self.settle_type(schema);
        self.visits += 1;
        if self.visits > MAX_VISITS {
            self.definitions.clear();
        }
        let is_container = has_type(schema, "object") || has_type(schema, "array");
        let used = if is_container { definitions_used(schema, &self.definitions) } else { Vec::new() };
        if has_type(schema, "object") {
            gather_properties(schema, &self.definitions);
            self.close(schema);
        } else if has_type(schema, "array") {
            self.unify_items(schema);
        }
        if let Some(Json::List(inherited)) = schema.shift_remove(INHERITED)
            && !schema.contains_key("type")
            && let Some(arms) = schema.get_mut("anyOf")
        {
            for (_, arm) in subschemas("anyOf", arms) {
                inherit(arm, inherited.iter().filter_map(Json::as_object).cloned().collect());
            }
        }
        if let Some(only) = schema.shift_remove("const") {
            schema.insert("enum".into(), Json::List(vec![only]));
        }
        // Copied in again below, a recursive definition would never end.
        let used: Vec<_> = used.iter().filter_map(|name| self.definitions.swap_remove_entry(name)).collect();
        let is_choice = !schema.contains_key("type");
        move_to_description(schema, |keyword, value| {
            self.keeps(keyword, value) && (is_choice || keyword != "anyOf")
        });
        for (keyword, value) in schema.iter_mut() {
            for (name, part) in subschemas(keyword, value) {
                self.path.extend(name.map(str::to_owned));
                self.schema(part);
                self.path.truncate(self.path.len() - usize::from(name.is_some()));
            }
        }
        self.definitions.extend(used);
        if self.is_openai {
            require_all(schema);
        }
        // A reference may have nothing beside it.
        if schema.len() > 1
            && let Some(reference) = schema.shift_remove("$ref")
        {
            schema.insert("anyOf".into(), Json::from_iter([object([("$ref", reference)])]));
        }
    }

    fn keeps(&self, keyword: &str, value: &Json) -> bool {
        match keyword {
            "type"
            | "description"
            | "properties"
            | "required"
            | "additionalProperties"
            | "items"
            | "enum"
            | "anyOf"
            | "$ref"
            | "$defs" => true,
            "format" => value
                .as_str()
                .is_some_and(|name| FORMATS.contains(&name) || (name == "uri" && !self.is_openai)),
            "minItems" => self.is_openai || [0.into(), Json::from(1)].contains(value),
            "pattern" | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "maxItems" => self.is_openai,
            _ => false,
        }
    }

    /// Leaves the schema with one `type`, an `anyOf` or a `$ref`.
    fn settle_type(&mut self, schema: &mut Object) {
        let is_condition =
            |keyword: &str| ["anyOf", "oneOf", "allOf", "if", "then", "else"].contains(&keyword);
        let conditions: Vec<_> = schema.keys().filter(|keyword| is_condition(keyword)).cloned().collect();
        let is_typed = schema.contains_key("type") || schema.contains_key("$ref");
        let is_bare_object = has_type(schema, "object") && !lists_properties(schema);
        match &conditions[..] {
            [choice] if choice.ends_with("Of") && choice != "allOf" && (!is_typed || is_bare_object) => {
                schema.retain(|keyword, _| !matches!(keyword.as_str(), "type" | "properties"));
                let Some(mut arms) = schema.shift_remove(choice) else { return };
                for (_, arm) in subschemas("anyOf", &mut arms) {
                    if is_bare_object && !arm.contains_key("$ref") {
                        arm.entry("type".into()).or_insert("object".into());
                    }
                }
                move_to_description(schema, |keyword, _| keyword != "additionalProperties");
                schema.insert("anyOf".into(), arms);
            }
            _ if is_typed && schema.get("type").is_none_or(|name| name.as_str().is_some()) => {}
            _ => {
                let is_structure = |keyword: &str| {
                    is_condition(keyword)
                        || ["properties", "items", "prefixItems", INHERITED].contains(&keyword)
                };
                let structure: Object =
                    schema.clone().into_iter().filter(|(keyword, _)| is_structure(keyword)).collect();
                let mut arms = self.arms_by_type(schema);
                // What the conditions say of members is listed on the containers, and is told once, here.
                for arm in arms.iter_mut().filter(|arm| has_type(arm, "object") || has_type(arm, "array")) {
                    arm.insert(INHERITED.into(), Json::from_iter([structure.clone()]));
                }
                schema.shift_remove(INHERITED);
                move_to_description(schema, |keyword, _| keyword == "description");
                schema.extend(any_of(arms));
            }
        }
    }

    /// One alternative for each type that a schema with several, or with none, admits.
    fn arms_by_type(&mut self, schema: &mut Object) -> Vec<Object> {
        if let Some(values) = schema.shift_remove("enum") {
            return enum_by_type(values.items());
        }
        if let Some(names) = schema.shift_remove("type") {
            return names.items().iter().filter_map(Json::as_str).map(typed).collect();
        }
        self.warn(
            "has no type, so strict mode lets the model send only a scalar, or what a condition describes",
        );
        let containers = ["object", "array"]
            .into_iter()
            .filter(|name| has_branch_of_type(schema, name, &self.definitions));
        ["string", "number", "boolean", "null"].into_iter().chain(containers).map(typed).collect()
    }

    fn close(&mut self, schema: &mut Object) {
        if let Json::Object(properties) = schema.entry("properties".into()).or_insert(Object::new().into()) {
            properties
                .retain(|_, property| property.as_object().is_some_and(|property| *property != nothing()));
        }
        let required = schema.get("required").map(Json::items).unwrap_or_default();
        let listed = schema.get("properties").and_then(Json::as_object);
        let is_listed =
            |name: &&Json| name.as_str().zip(listed).is_some_and(|(name, listed)| listed.contains_key(name));
        let required: Json = required.iter().filter(is_listed).cloned().collect();
        schema.entry("required".into()).and_modify(|names| *names = required);
        let others = schema.insert("additionalProperties".into(), false.into());
        let has_rule = matches!(others, Some(Json::Object(_))) || schema.contains_key("patternProperties");
        if has_rule || (others.is_none() && !lists_properties(schema) && !self.path.is_empty()) {
            self.warn("takes keys that it does not list, which strict mode keeps the model from sending");
        }
    }

    /// Strict modes have no tuples.
    fn unify_items(&mut self, schema: &mut Object) {
        let prefix = schema.get("prefixItems").map(Json::items).unwrap_or_default();
        let (prefix_length, others) = (prefix.len(), schema.get("items").cloned());
        let mut arms: Vec<Object> =
            prefix.iter().chain(&others).filter_map(Json::as_object).cloned().collect();
        arms.dedup();
        if others == Some(false.into()) {
            schema.entry("maxItems".into()).or_insert(prefix_length.into());
        }
        let is_open = others.is_none() && !arms.is_empty();
        let inherited = gather_items(schema, &self.definitions);
        let has_room = schema.get("maxItems").is_none_or(|most| *most != prefix_length.into());
        arms.extend((is_open && has_room).then(Object::new));
        let mut items = if arms.is_empty() { Object::new() } else { any_of(arms) };
        inherit(&mut items, inherited);
        schema.insert("items".into(), items.into());
    }

    fn warn(&mut self, problem: &str) {
        self.warnings.push(format!("argument {} {problem}", Json::Text(self.path.join("."))));
    }
}

/// OpenAI wants every property required, with null standing for one that is left out.
fn require_all(schema: &mut Object) {
    let required = schema.shift_remove("required").unwrap_or(Json::Null);
    let required: std::collections::HashSet<_> = required.items().iter().filter_map(Json::as_str).collect();
    let Some(properties) = schema.get_mut("properties") else { return };
    let mut names = Vec::new();
    for (name, property) in subschemas("properties", properties) {
        names.extend(name.map(Json::from));
        if name.is_some_and(|name| !required.contains(name)) && !admits_null(property) {
            add_null(property);
            describe(property, "Send null to leave it out.");
        }
    }
    schema.insert("required".into(), Json::List(names));
}

fn add_null(schema: &mut Object) {
    if let Some(Json::List(values)) = schema.get_mut("enum") {
        values.push(Json::Null);
    }
    if let Some(name) = schema.get_mut("type") {
        *name = Json::List(vec![name.clone(), "null".into()]);
    } else if let Some(Json::List(arms)) = schema.get_mut("anyOf") {
        arms.push(typed("null").into());
    } else {
        *schema = any_of(vec![std::mem::take(schema), typed("null")]);
    }
}

fn admits_null(schema: &Object) -> bool {
    let arms = schema.get("anyOf").map(Json::items).unwrap_or_default();
    has_type(schema, "null") || arms.iter().filter_map(Json::as_object).any(admits_null)
}

fn enum_by_type(values: &[Json]) -> Vec<Object> {
    let type_of = |value: &Json| match value {
        Json::Text(_) => "string",
        Json::Number(_) => "number",
        Json::Bool(_) => "boolean",
        Json::Null | Json::List(_) | Json::Object(_) => "null",
    };
    let arm = |name: &str| {
        let values: Json = values.iter().filter(|value| type_of(value) == name).cloned().collect();
        let is_used = !values.items().is_empty();
        is_used.then(|| {
            if name == "null" { typed(name) } else { object([("type", name.into()), ("enum", values)]) }
        })
    };
    ["string", "number", "boolean", "null"].into_iter().filter_map(arm).collect()
}
