//! One tool as an entry of the list that a model is given.

mod limits;
mod root;
mod subset;

use std::sync::Arc;

use aontu_eval::Value;

use crate::export::export_arguments;
use crate::json::{Json, Object, object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Mcp,
    /// OpenAI's Chat Completions API.
    OpenAi,
    OpenAiResponses,
    Anthropic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub provider: Provider,
    /// Keep to the subset that the provider can hold a model to. MCP has no such mode.
    pub strict: bool,
}

pub struct Tool<'t> {
    pub name: &'t str,
    pub description: Option<&'t str>,
    pub arguments: &'t Arc<Value>,
    /// Arguments that the caller may not send.
    pub withheld: &'t [&'t str],
    /// MCP's `annotations`.
    pub hints: &'t [(&'t str, bool)],
}

pub struct Entry {
    pub json: Json,
    /// Where a strict schema keeps the model from sending what the registry admits.
    pub warnings: Vec<String>,
}

impl Target {
    pub const MCP: Target = Target { provider: Provider::Mcp, strict: false };
}

impl Tool<'_> {
    /// The error is a sentence that says what the provider would refuse. MCP refuses nothing.
    pub fn entry(&self, target: Target) -> Result<Entry, String> {
        let mut schema = export_arguments(self.arguments, self.withheld);
        root::make_object(&mut schema, target.provider);
        let warnings = subset::restrict(&mut schema, target);
        limits::check(self.name, &mut schema, target)?;
        let mut entry = object([("name", self.name.into())]);
        entry.extend(self.description.map(|text| ("description".into(), text.into())));
        let function = |mut entry: Object, schema: Object| {
            // Left out, `strict` is on in one API and off in the other.
            entry.extend(object([("parameters", schema.into()), ("strict", target.strict.into())]));
            entry
        };
        let entry = match target.provider {
            Provider::Mcp => {
                entry.insert("inputSchema".into(), schema.into());
                let hints: Object =
                    self.hints.iter().map(|&(name, value)| (name.into(), value.into())).collect();
                entry.extend((!hints.is_empty()).then(|| ("annotations".into(), hints.into())));
                entry
            }
            Provider::OpenAi => {
                object([("type", "function".into()), ("function", function(entry, schema).into())])
            }
            Provider::OpenAiResponses => {
                entry.shift_insert(0, "type".into(), "function".into());
                function(entry, schema)
            }
            Provider::Anthropic => {
                entry.insert("input_schema".into(), schema.into());
                entry.extend(target.strict.then(|| ("strict".into(), true.into())));
                entry
            }
        };
        Ok(Entry { json: entry.into(), warnings })
    }
}

/// Takes the keywords that are not `kept` out of a schema, and states them in its description.
fn move_to_description(schema: &mut Object, kept: impl Fn(&str, &Json) -> bool) {
    let mut moved: Object = schema.extract_if(.., |keyword, value| !kept(keyword, value)).collect();
    moved.shift_remove("title");
    let mut sentences = Vec::new();
    let is_told =
        schema.get("description").and_then(Json::as_str).is_some_and(|text| text.contains("Deprecated"));
    sentences.extend(moved.shift_remove("deprecated").filter(|_| !is_told).map(|_| "Deprecated.".to_owned()));
    sentences.extend(moved.shift_remove("default").map(|default| format!("Default: {default}.")));
    sentences.extend(moved.shift_remove("examples").map(|examples| format!("Examples: {examples}.")));
    sentences.extend((!moved.is_empty()).then(|| format!("Must also meet: {}.", Json::Object(moved))));
    sentences.iter().for_each(|sentence| crate::export::describe(schema, sentence));
}

/// The schemas that a keyword holds, each with its name if it has one.
fn subschemas<'j>(keyword: &str, value: &'j mut Json) -> Vec<(Option<&'j str>, &'j mut Object)> {
    let named: Vec<_> = match (keyword, value) {
        ("properties" | "patternProperties" | "$defs", Json::Object(members)) => {
            members.iter_mut().map(|(name, member)| (Some(name.as_str()), member)).collect()
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Json::List(parts)) => {
            parts.iter_mut().map(|part| (None, part)).collect()
        }
        ("items" | "additionalProperties" | "contains" | "not" | "if" | "then" | "else", part) => {
            vec![(None, part)]
        }
        _ => Vec::new(),
    };
    named
        .into_iter()
        .filter_map(|(name, part)| if let Json::Object(part) = part { Some((name, part)) } else { None })
        .collect()
}
