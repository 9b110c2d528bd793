//! Listing on an object the properties that only its branches name.
//!
//! A strict mode closes every object and has no `oneOf`, `allOf` or `if`, and no model API takes a choice at the
//! root. So `{oneOf: [{properties: {id}}, {properties: {name}}]}` must list `id` and `name` itself, or the model
//! could send neither.

use indexmap::IndexMap;

use crate::export::any_of;
use crate::json::{Json, Object, object};

/// Under this key a member holds what its container's branches say of it, until its own turn comes.
pub const INHERITED: &str = "x-branches";
/// Branches within branches, and references among them.
const MAX_DEPTH: usize = 16;

struct Branch<'j> {
    schema: &'j Object,
    /// It holds for some values only, and nothing stands in its place for the others.
    is_conditional: bool,
}

/// Every schema that may judge the same value.
fn branches<'j>(schema: &'j Object, definitions: &'j Object) -> Vec<Branch<'j>> {
    let mut found: Vec<Branch> = Vec::new();
    let mut pending = vec![(schema, false, 0)];
    while let Some((own, is_conditional, depth)) = pending.pop() {
        if depth > 0 {
            found.push(Branch { schema: own, is_conditional });
        }
        for (keyword, value) in own.iter().rev().filter(|_| depth < MAX_DEPTH) {
            let (parts, is_conditional): (Vec<_>, _) = match keyword.as_str() {
                "anyOf" | "oneOf" | "allOf" | INHERITED => {
                    (value.items().iter().rev().collect(), is_conditional)
                }
                "if" | "then" | "else" => (vec![value], true),
                "$ref" => (Vec::from_iter(target(value, definitions)), is_conditional),
                _ => continue,
            };
            let is_new = |part: &&Object| {
                keyword != "$ref" || !found.iter().any(|seen| std::ptr::eq(seen.schema, *part))
            };
            let parts = parts.into_iter().filter_map(Json::as_object).filter(is_new);
            pending.extend(parts.map(|part| (part, is_conditional, depth + 1)));
        }
    }
    found
}

pub fn target<'j>(reference: &Json, definitions: &'j Object) -> Option<&'j Json> {
    definitions.get(name_in(reference)?)
}

fn name_in(reference: &Json) -> Option<&str> {
    reference.as_str()?.strip_prefix("#/$defs/")
}

/// The names of the definitions that are among the schema's branches.
pub fn definitions_used(schema: &Object, definitions: &Object) -> Vec<String> {
    let holders = branches(schema, definitions).into_iter().map(|branch| branch.schema).chain([schema]);
    holders.filter_map(|holder| Some(name_in(holder.get("$ref")?)?.to_owned())).collect()
}

/// Whether some branch asks for a value of this type.
pub fn has_branch_of_type(schema: &Object, name: &str, definitions: &Object) -> bool {
    branches(schema, definitions).iter().any(|branch| super::has_type(branch.schema, name))
}

pub fn gather_properties(schema: &mut Object, definitions: &Object) {
    let mut gathered: IndexMap<String, Vec<Object>> = IndexMap::new();
    for Branch { schema: branch, is_conditional } in branches(schema, definitions) {
        for (name, property) in branch.get("properties").and_then(Json::as_object).into_iter().flatten() {
            let known = gathered.entry(name.clone()).or_default();
            let anything = is_conditional.then(Object::new);
            for property in property.as_object().cloned().into_iter().chain(anything) {
                if !known.contains(&property) && property != crate::export::nothing() {
                    known.push(property);
                }
            }
        }
    }
    let unlisted = schema.get("additionalProperties").cloned().unwrap_or(Object::new().into());
    let Json::Object(properties) = schema.entry("properties".into()).or_insert(Object::new().into()) else {
        return;
    };
    for (name, schemas) in gathered.into_iter().filter(|(_, schemas)| !schemas.is_empty()) {
        if (unlisted.as_object().is_some() || properties.contains_key(&name))
            && let Json::Object(property) = properties.entry(name).or_insert_with(|| unlisted.clone())
        {
            inherit(property, schemas);
        }
    }
}

/// What the branches of an array say of its items.
pub fn gather_items(schema: &Object, definitions: &Object) -> Vec<Object> {
    let branches = branches(schema, definitions);
    let listed = branches.iter().flat_map(|branch| branch.schema.get("prefixItems")).flat_map(Json::items);
    let others = branches.iter().filter_map(|branch| branch.schema.get("items"));
    let anything = branches.iter().any(|branch| branch.is_conditional).then(Object::new);
    let mut items: Vec<_> = listed.chain(others).filter_map(Json::as_object).cloned().collect();
    if !items.is_empty() {
        items.extend(anything);
    }
    items
}

/// A member with no type of its own takes those that the branches give it.
pub fn inherit(member: &mut Object, schemas: Vec<Object>) {
    if schemas.iter().all(Object::is_empty) {
        return;
    }
    if ["type", "enum", "anyOf", "oneOf", "allOf", "if", "$ref"]
        .iter()
        .any(|keyword| member.contains_key(*keyword))
    {
        let earlier = member.get(INHERITED).map(Json::items).unwrap_or_default().to_vec();
        member.extend(object([(
            INHERITED,
            earlier.into_iter().chain(schemas.into_iter().map(Json::from)).collect(),
        )]));
    } else {
        for (keyword, value) in any_of(schemas) {
            member.entry(keyword).or_insert(value);
        }
    }
}
