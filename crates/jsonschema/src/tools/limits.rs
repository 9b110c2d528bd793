//! The names and sizes for which a provider fails the whole request.

use std::collections::HashSet;

use super::branches::target;
use super::{Provider, Target, subschemas};
use crate::json::{Json, Object};

#[derive(Default)]
struct Census {
    property_names: Vec<String>,
    levels: usize,
    enum_values: usize,
    /// Of names and enum values.
    characters: usize,
    /// The most in one enum of more than 250 values.
    long_enum_characters: usize,
    load: Load,
}

/// What one tool adds to the counts that are limited for a whole request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    optional_arguments: usize,
    union_arguments: usize,
}

pub fn check_name(name: &str, provider: Provider) -> Result<(), String> {
    let (longest, punctuation, listed) = match provider {
        Provider::Mcp => return Ok(()),
        Provider::OpenAi | Provider::OpenAiResponses | Provider::Bedrock => (64, "_-", "`_` and `-`"),
        Provider::Anthropic => (128, "_-", "`_` and `-`"),
        Provider::Gemini => (128, "_-.:", "`_`, `-`, `.` and `:`, starting with a letter or `_`"),
    };
    let starts_well =
        provider != Provider::Gemini || name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && is_name(name, longest, punctuation) {
        return Ok(());
    }
    Err(format!("{} takes only a name of 1 to {longest} letters, digits, {listed}", provider.name()))
}

pub fn check_schema(schema: &mut Object, Target { provider, strict }: Target) -> Result<Load, String> {
    let mut census = Census::default();
    if provider == Provider::Anthropic || strict {
        census.count(schema, 0);
    }
    if provider == Provider::Anthropic
        && let Some(name) = census.property_names.iter().find(|name| !is_name(name, 64, "_-."))
    {
        let name = Json::from(name.as_str());
        return Err(format!(
            "Anthropic refuses the argument name {name}: it takes 1 to 64 letters, digits, `_`, `-` and `.`"
        ));
    }
    if strict && provider.is_openai() {
        let limits = [
            (census.property_names.len(), 5000, "properties"),
            (census.levels, 10, "levels of nesting"),
            (census.enum_values, 1000, "enum values"),
            (census.characters, 120_000, "characters of names and enum values"),
            (census.long_enum_characters, 15_000, "characters in one enum of more than 250 values"),
        ];
        if let Some((count, limit, what)) = limits.into_iter().find(|(count, limit, _)| count > limit) {
            return Err(format!("OpenAI's strict mode takes at most {limit} {what}, and it has {count}"));
        }
    } else if strict && is_recursive(schema) {
        return Err(format!(
            "{}'s strict mode takes no recursive schema; export without --strict",
            provider.name()
        ));
    }
    Ok(census.load)
}

/// A sentence for each limit that a request with this many entries and these tools would break.
pub fn check_request(entries: usize, loads: &[Load], Target { provider, strict }: Target) -> Vec<String> {
    let total = |count: fn(&Load) -> usize| loads.iter().map(count).sum();
    let limits = match provider {
        Provider::OpenAi | Provider::OpenAiResponses => vec![(entries, 128, "tools")],
        Provider::Gemini => vec![(entries, 512, "tools")],
        Provider::Anthropic | Provider::Bedrock if strict => vec![
            (entries, 20, "strict tools"),
            (total(|load| load.optional_arguments), 24, "optional arguments of strict tools"),
            (total(|load| load.union_arguments), 16, "union arguments of strict tools"),
        ],
        Provider::Mcp | Provider::Anthropic | Provider::Bedrock => Vec::new(),
    };
    let remedy = if strict && !provider.is_openai() { ", or without --strict" } else { "" };
    let sentence = |(count, limit, what)| {
        let name = provider.name();
        format!(
            "{name} takes at most {limit} {what} in a request, and the list has {count}; export fewer with --role{remedy}"
        )
    };
    limits.into_iter().filter(|(count, limit, _)| count > limit).map(sentence).collect()
}

fn is_name(name: &str, longest: usize, punctuation: &str) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// Definitions that refer to none that is left are taken away, until only those in or before a cycle remain.
fn is_recursive(schema: &Object) -> bool {
    let Some(definitions) = schema.get("$defs").and_then(Json::as_object) else { return false };
    let targets = |definition: &Json| {
        let (mut pending, mut targets) = (vec![definition], Vec::new());
        while let Some(json) = pending.pop() {
            let members = json.as_object().into_iter().flatten();
            targets.extend(
                json.as_object()
                    .and_then(|own| target(own.get("$ref")?, definitions))
                    .map(std::ptr::from_ref),
            );
            pending.extend(members.map(|(_, member)| member).chain(json.items()));
        }
        targets
    };
    let mut left: Vec<_> = definitions.values().map(|own| (std::ptr::from_ref(own), targets(own))).collect();
    loop {
        let present: HashSet<_> = left.iter().map(|(own, _)| *own).collect();
        left.retain(|(_, targets)| targets.iter().any(|target| present.contains(target)));
        if left.len() == present.len() {
            return !left.is_empty();
        }
    }
}

impl Census {
    fn count(&mut self, schema: &mut Object, level: usize) {
        let listed = schema.get("properties").and_then(Json::as_object).map_or(0, Object::len);
        let required = schema.get("required").map_or(0, |names| names.items().len());
        self.load.optional_arguments += listed.saturating_sub(required);
        for (keyword, value) in schema {
            if keyword == "enum" {
                let values = value.items();
                let characters =
                    values.iter().filter_map(Json::as_str).map(|text| text.chars().count()).sum();
                self.enum_values += values.len();
                self.characters += characters;
                self.long_enum_characters =
                    self.long_enum_characters.max(if values.len() > 250 { characters } else { 0 });
            }
            let level = level + usize::from(keyword == "properties");
            self.levels = self.levels.max(level);
            for (name, part) in subschemas(keyword, value) {
                self.characters += name.map_or(0, |name| name.chars().count());
                if keyword == "properties" {
                    self.property_names.extend(name.map(str::to_owned));
                    self.load.union_arguments += usize::from(part.contains_key("anyOf"));
                }
                self.count(part, level);
            }
        }
    }
}
