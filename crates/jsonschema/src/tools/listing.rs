//! What an MCP list says of a tool besides its description and arguments.

use aontu_eval::{Shape, Value};

use super::has_type;
use crate::export::data;
use crate::json::{Json, Object};

/// Each field of a policy that is passed on as it is, and its key in the list.
const PASSED_ON: [(&str, &str); 3] =
    [("title", "title"), ("output_schema", "outputSchema"), ("execution", "execution")];

pub fn members(policy: &Value) -> Object {
    PASSED_ON.into_iter().filter_map(|(name, key)| Some((key.to_owned(), field(policy, name)?))).collect()
}

pub fn mark_headers(schema: &mut Object, policy: &Value) {
    if let Some(Json::Object(headers)) = field(policy, "mcp_headers") {
        mark(schema, &headers);
    }
}

/// A client drops a tool whose mark stands anywhere but on a property of one of these types.
fn mark(schema: &mut Object, headers: &Object) {
    let Some(Json::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, header) in headers {
        let Some(Json::Object(property)) = properties.get_mut(name) else { continue };
        if let Json::Object(inner) = header {
            mark(property, inner);
        } else if let Some(name) =
            ["string", "integer", "boolean"].into_iter().find(|name| is_always(property, name))
        {
            property.insert("type".into(), name.into());
            property.insert("x-mcp-header".into(), header.clone());
        }
    }
}

fn is_always(schema: &Object, name: &str) -> bool {
    let is_each =
        |arms: &Json| arms.items().iter().filter_map(Json::as_object).all(|arm| is_always(arm, name));
    has_type(schema, name) || schema.get("anyOf").is_some_and(is_each)
}

fn field(policy: &Value, name: &str) -> Option<Json> {
    in_written_order(policy.child(&name.into())?)
}

fn in_written_order(value: &Value) -> Option<Json> {
    match &value.settled().shape {
        Shape::Map(map) => {
            let mut fields: Vec<_> = map.fields.iter().collect();
            fields.sort_by_key(|field| field.site);
            let members = fields
                .iter()
                .filter_map(|field| Some((field.key.to_string(), in_written_order(&field.value)?)));
            Some(Json::Object(members.collect()))
        }
        Shape::List(list) => list.items.iter().map(|item| in_written_order(item)).collect(),
        _ => data(value),
    }
}
