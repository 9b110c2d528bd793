//! JSON Schema as TypeScript types. A type admits all that its schema does; bounds, patterns and conditions
//! are left to the server.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use aontu_data::write_json_string;
use aontu_jsonschema::{Json, Object};

use crate::values::BYTES_TAG;

/// Words that cannot name a constant, and the names that the generated file uses itself.
const TAKEN: &str = "arguments await break case catch class const continue debugger default delete do else enum \
    eval export extends false finally for function if implements import in instanceof interface let new null \
    package private protected public return static super switch this throw true try typeof undefined var void \
    while with yield exports require globalThis Object OperationRef registryDigest";

/// The identifiers of one file.
pub struct Names(HashSet<String>);

impl Default for Names {
    fn default() -> Names {
        Names(TAKEN.split_whitespace().map(String::from).collect())
    }
}

impl Names {
    /// An identifier as near to `wanted` as is legal and free.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name: String =
            wanted.chars().map(|letter| if is_word(letter) { letter } else { '_' }).collect();
        if !is_identifier(&name) {
            name.insert(0, '_');
        }
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}

/// The identifier of each of one schema's `$defs`, by the reference to it.
pub struct Types(HashMap<String, String>);

#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    /// Among the arguments themselves, an undeclared key is a slip even where the schema is open.
    is_root: bool,
}

impl Types {
    /// Declares the schema's type and those that it refers to, and gives its name.
    pub fn declare(schema: &Json, wanted: &str, names: &mut Names, out: &mut String) -> String {
        let name = names.claim(wanted);
        let definitions = schema.as_object().and_then(|schema| schema.get("$defs")?.as_object());
        let definitions: Vec<_> = (definitions.into_iter().flatten())
            .map(|(key, schema)| {
                (format!("#/$defs/{key}"), names.claim(&(name.clone() + &pascal(key))), schema)
            })
            .collect();
        let types =
            Types(definitions.iter().map(|(reference, name, _)| (reference.clone(), name.clone())).collect());
        let inner = definitions.iter().map(|(_, name, schema)| (name, *schema, false));
        for (name, schema, is_root) in std::iter::once((&name, schema, true)).chain(inner) {
            let _ = writeln!(out, "\nexport type {name} = {}", types.of(schema, Place { depth: 0, is_root }));
        }
        name
    }

    fn of(&self, schema: &Json, place: Place) -> String {
        union(self.alternatives(schema, place))
    }

    fn alternatives(&self, schema: &Json, place: Place) -> Vec<String> {
        let Some(schema) = schema.as_object() else {
            return if *schema == Json::Bool(false) { Vec::new() } else { vec!["unknown".into()] };
        };
        let scalar = |value: &Json| match value {
            Json::List(_) | Json::Object(_) => "unknown".into(),
            Json::Null | Json::Bool(_) | Json::Number(_) | Json::Text(_) => value.to_string(),
        };
        let has_properties =
            schema.get("properties").and_then(Json::as_object).is_some_and(|own| !own.is_empty());
        if let Some(name) = schema.get("$ref").and_then(|reference| self.0.get(reference.as_str()?)) {
            vec![name.clone()]
        } else if let Some(value) = schema.get("const") {
            vec![scalar(value)]
        } else if let Some(values) = schema.get("enum") {
            values.items().iter().map(scalar).collect()
        } else if let Some(arms) = schema.get("anyOf").filter(|_| !has_properties) {
            arms.items().iter().flat_map(|arm| self.alternatives(arm, place)).collect()
        } else {
            match schema.get("type") {
                Some(Json::List(kinds)) => kinds.iter().map(|kind| self.kind(kind, schema, place)).collect(),
                Some(kind) => vec![self.kind(kind, schema, place)],
                None => vec!["unknown".into()],
            }
        }
    }

    fn kind(&self, kind: &Json, schema: &Object, place: Place) -> String {
        match kind.as_str() {
            Some("integer" | "number") => "number".into(),
            Some(same @ ("string" | "boolean" | "null")) => same.into(),
            Some("array") => self.list(schema, Place { is_root: false, ..place }),
            Some("object") => self.map(schema, place),
            _ => "unknown".into(),
        }
    }

    fn list(&self, schema: &Object, place: Place) -> String {
        let rest =
            schema.get("items").map_or(vec!["unknown".into()], |items| self.alternatives(items, place));
        let least =
            if let Some(Json::Number(least)) = schema.get("minItems") { least.to_i64() } else { None };
        let prefix = schema.get("prefixItems").map(Json::items).unwrap_or_default();
        let is_closed = rest.is_empty();
        let rest = if rest.len() > 1 { format!("({})[]", union(rest)) } else { union(rest) + "[]" };
        if prefix.is_empty() {
            return format!("readonly {rest}");
        }
        let member = |(item, index)| match self.of(item, place) {
            written if index < least.unwrap_or(0) => written,
            written => format!("({written})?"),
        };
        let members = prefix.iter().zip(0..).map(member).chain((!is_closed).then(|| format!("...{rest}")));
        format!("readonly [{}]", members.collect::<Vec<_>>().join(", "))
    }

    fn map(&self, schema: &Object, place: Place) -> String {
        let properties: Vec<_> =
            schema.get("properties").and_then(Json::as_object).into_iter().flatten().collect();
        if !place.is_root && matches!(properties[..], [(only, _)] if only == BYTES_TAG) {
            return "Uint8Array".into();
        }
        let (inner, indent) =
            (Place { depth: place.depth + 1, is_root: false }, "  ".repeat(place.depth + 1));
        let others = match schema.get("additionalProperties") {
            _ if place.is_root => None,
            _ if schema.contains_key("patternProperties") => Some("unknown".into()),
            Some(Json::Bool(false)) => None,
            // An index signature must also admit every named member.
            Some(others) if properties.is_empty() => Some(self.of(others, inner)),
            _ => Some("unknown".into()),
        };
        if properties.is_empty() && others.is_none() {
            return "Record<string, never>".into();
        }
        let required = schema.get("required").map(Json::items).unwrap_or_default();
        let mut out = String::from("{\n");
        for (name, property) in properties {
            let description = property.as_object().and_then(|property| property.get("description")?.as_str());
            out.extend(description.map(|text| comment(text, &indent)));
            let mark = if required.iter().any(|listed| listed.as_str() == Some(name)) { "" } else { "?" };
            let _ = writeln!(out, "{indent}{}{mark}: {}", key(name), self.of(property, inner));
        }
        out.extend(others.map(|others| format!("{indent}[key: string]: {others}\n")));
        out + &"  ".repeat(place.depth) + "}"
    }
}

fn union(mut alternatives: Vec<String>) -> String {
    let mut seen = HashSet::new();
    alternatives.retain(|alternative| seen.insert(alternative.clone()));
    if alternatives.is_empty() { "never".into() } else { alternatives.join(" | ") }
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$')
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|letter: char| !letter.is_ascii_digit()) && name.chars().all(is_word)
}

pub fn pascal(name: &str) -> String {
    let parts = name
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter_map(|part| part.split_at_checked(1));
    parts.map(|(first, rest)| first.to_ascii_uppercase() + rest).collect()
}

pub fn literal(text: &str) -> String {
    let mut out = String::new();
    write_json_string(&mut out, text);
    out
}

pub fn key(name: &str) -> String {
    if is_identifier(name) { name.into() } else { literal(name) }
}

/// A documentation comment on one line, which the text can neither end nor fill with directives.
pub fn comment(text: &str, indent: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{indent}/** {} */\n", text.replace("*/", "*\\/").replace('@', "\\@"))
}
