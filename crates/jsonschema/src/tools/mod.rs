//! Tools as the list that a model is given.

mod branches;
mod limits;
mod listing;
mod patterns;
mod root;
mod subset;

use std::sync::Arc;

use aontu_eval::Value;
use indexmap::IndexMap;

use crate::export::export_arguments;
use crate::json::{Json, Object, object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Mcp,
    /// OpenAI's Chat Completions API.
    OpenAi,
    OpenAiResponses,
    Anthropic,
    Gemini,
    /// Amazon Bedrock's Converse API.
    Bedrock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub provider: Provider,
    /// Keep to the subset that the provider can hold a model to. MCP and Gemini have no such mode.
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
    /// Its entry under `tools`, for the rest of what MCP lists.
    pub policy: Option<&'t Value>,
}

pub struct Entry {
    pub json: Json,
    /// Where a strict schema keeps the model from sending what the registry admits.
    pub warnings: Vec<String>,
    namespace: Option<String>,
    load: limits::Load,
}

impl Provider {
    pub const NAMED: [(&str, Provider); 6] = [
        ("mcp", Provider::Mcp),
        ("openai", Provider::OpenAi),
        ("openai-responses", Provider::OpenAiResponses),
        ("anthropic", Provider::Anthropic),
        ("gemini", Provider::Gemini),
        ("bedrock", Provider::Bedrock),
    ];

    fn name(self) -> &'static str {
        match self {
            Provider::Mcp => "MCP",
            Provider::OpenAi | Provider::OpenAiResponses => "OpenAI",
            Provider::Anthropic => "Anthropic",
            Provider::Gemini => "Gemini",
            Provider::Bedrock => "Bedrock",
        }
    }

    fn is_openai(self) -> bool {
        matches!(self, Provider::OpenAi | Provider::OpenAiResponses)
    }
}

impl Target {
    /// By the name that `tools export --for` takes.
    pub fn named(name: &str, strict: bool) -> Result<Target, String> {
        let Some((_, provider)) = Provider::NAMED.into_iter().find(|(own, _)| *own == name) else {
            return Err(format!("the providers are {}", Provider::NAMED.map(|(name, _)| name).join(", ")));
        };
        match provider {
            Provider::Mcp if strict => Err("MCP has no strict mode".into()),
            Provider::Gemini if strict => Err("Gemini has no strict mode".into()),
            _ => Ok(Target { provider, strict }),
        }
    }

    pub const MCP: Target = Target { provider: Provider::Mcp, strict: false };

    /// The entries as the array of one request, or a sentence for each limit that it would break.
    pub fn list(self, entries: Vec<Entry>) -> Result<Json, Vec<String>> {
        let loads: Vec<_> = entries.iter().map(|entry| entry.load).collect();
        let (mut list, mut namespaces) = (Vec::new(), IndexMap::<String, Vec<Json>>::new());
        for entry in entries {
            match entry.namespace {
                Some(namespace) => namespaces.entry(namespace).or_default().push(entry.json),
                None => list.push(entry.json),
            }
        }
        for (name, tools) in namespaces {
            let description = Json::Text(format!("The tools of {name}."));
            let members = [
                ("type", "namespace".into()),
                ("name", Json::Text(name)),
                ("description", description),
                ("tools", Json::List(tools)),
            ];
            list.push(object(members).into());
        }
        let broken = limits::check_request(list.len(), &loads, self);
        if broken.is_empty() { Ok(Json::List(list)) } else { Err(broken) }
    }
}

impl Tool<'_> {
    /// The error is a sentence that says what the provider would refuse. MCP refuses nothing.
    pub fn entry(&self, target: Target) -> Result<Entry, String> {
        let Target { provider, strict } = target;
        let (namespace, name) = match self.name.split_once('.') {
            Some((namespace, name)) if provider == Provider::OpenAiResponses => (Some(namespace), name),
            _ => (None, self.name),
        };
        namespace.into_iter().chain([name]).try_for_each(|name| limits::check_name(name, provider))?;
        let mut schema = export_arguments(self.arguments, self.withheld);
        root::make_object(&mut schema, target);
        let warnings = subset::restrict(&mut schema, target);
        patterns::make_portable(&mut schema, provider);
        let load = limits::check_schema(&mut schema, target)?;
        let mut entry = object([("name", name.into())]);
        entry.extend(self.description.map(|text| ("description".into(), text.into())));
        let (key, schema) = match provider {
            Provider::Mcp => {
                self.policy.inspect(|policy| listing::mark_headers(&mut schema, policy));
                ("inputSchema", schema)
            }
            Provider::OpenAi | Provider::OpenAiResponses => ("parameters", schema),
            Provider::Anthropic => ("input_schema", schema),
            Provider::Gemini => ("parametersJsonSchema", schema),
            Provider::Bedrock => ("inputSchema", object([("json", schema.into())])),
        };
        entry.insert(key.into(), schema.into());
        // Left out, `strict` is on in one of OpenAI's APIs and off in the other.
        if strict || provider.is_openai() {
            entry.insert("strict".into(), strict.into());
        }
        match provider {
            Provider::Mcp => {
                entry.extend(self.policy.map(listing::members).unwrap_or_default());
                if !self.hints.is_empty() {
                    let hints = self.hints.iter().map(|&(name, value)| (name.into(), value.into()));
                    entry.insert("annotations".into(), Json::Object(hints.collect()));
                }
            }
            Provider::OpenAi => entry = object([("type", "function".into()), ("function", entry.into())]),
            Provider::OpenAiResponses => _ = entry.shift_insert(0, "type".into(), "function".into()),
            Provider::Bedrock => entry = object([("toolSpec", entry.into())]),
            Provider::Anthropic | Provider::Gemini => {}
        }
        Ok(Entry { json: entry.into(), warnings, namespace: namespace.map(str::to_owned), load })
    }
}

fn has_type(schema: &Object, name: &str) -> bool {
    schema.get("type").and_then(Json::as_str) == Some(name)
}

fn lists_properties(schema: &Object) -> bool {
    schema.get("properties").and_then(Json::as_object).is_some_and(|properties| !properties.is_empty())
}

fn definitions(root: &Object) -> Object {
    root.get("$defs").and_then(Json::as_object).cloned().unwrap_or_default()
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
        (
            "items" | "additionalProperties" | "contains" | "not" | "if" | "then" | "else" | "propertyNames",
            part,
        ) => {
            vec![(None, part)]
        }
        _ => Vec::new(),
    };
    named
        .into_iter()
        .filter_map(|(name, part)| if let Json::Object(part) = part { Some((name, part)) } else { None })
        .collect()
}
