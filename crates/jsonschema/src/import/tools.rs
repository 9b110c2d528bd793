//! A tool list, in any provider's shape, as a registry.

use std::collections::HashMap;

use aontu_data::{Item, Kind};
use aontu_syntax::{Visible, quote};

use super::graph::{Kinds, NEVER, Plain};
use super::print::{Aliases, Printer};
use super::read::{MAX_DEPTH, Reader};
use super::{ImportError, Objects, Outcome, formatted, literal};

const ADVICE: &str = "Keep policy in a file that includes this one,\n\
                      # and bring this one up to date with `aontu tools import --update`.";
const GUARD: &str = "guard: pack($.argschemas, close({tool: key(), arguments: _}))";

#[derive(Debug)]
pub struct Imported {
    /// A formatted registry. `None` when every tool is left out.
    pub text: Option<String>,
    /// The tools that cannot be expressed, and that the registry therefore refuses. Each message names its tool.
    pub left_out: Vec<ImportError>,
}

impl Imported {
    /// How every imported registry starts.
    pub const HEADER: &str = "# Written by `aontu tools import`.";
    /// All that an import writes under `tools`.
    pub const FIELDS: [&str; 7] =
        ["description", "execution", "mcp_headers", "output_schema", "shut", "side_effect", "title"];
}

/// One tool of the list.
struct Listed<'a> {
    /// Empty if it has none.
    name: String,
    /// What holds its description and schema.
    tool: Item<'a>,
    /// Its provider takes a missing schema for "no arguments".
    may_lack_schema: bool,
}

/// `list` is an array of tools, or an object that holds one. The tools whose names `is_shut` picks arrive shut.
pub fn import_tools(
    list: Item,
    objects: Objects,
    is_shut: impl Fn(&str) -> bool,
) -> Result<Imported, ImportError> {
    let tools = listed(list)?;
    let mut uses = HashMap::<&str, usize>::new();
    tools.iter().for_each(|listed| *uses.entry(&listed.name).or_default() += 1);
    let (mut aliases, mut left_out) = (Aliases::default(), Vec::new());
    let (mut schemas, mut policies) = (Vec::new(), Vec::new());
    for listed @ Listed { name, tool, .. } in &tools {
        let declared = aliases.declarations.len();
        let texts = match uses[name.as_str()] {
            _ if name.is_empty() => Err(ImportError::new(*tool, "a tool must have a `name`")),
            1 => arguments(listed, objects, &mut aliases)
                .and_then(|text| Ok((text, policy(*tool, is_shut(name))?))),
            _ => Err(ImportError::new(*tool, "two tools have this name")),
        };
        match texts {
            Ok((arguments, policy)) => {
                schemas.push(format!("{}: {arguments}", literal::key(name)));
                policies.push(format!("{}: {{{policy}}}", literal::key(name)));
            }
            Err(error) => {
                aliases.declarations.truncate(declared);
                let message = format!("tool {} is left out: {}", quote(name), error.message);
                left_out.push(ImportError { message, ..error });
            }
        }
    }
    if schemas.is_empty() {
        return Ok(Imported { text: None, left_out });
    }
    let comments: String =
        left_out.iter().map(|error| format!("# The {}\n", Visible(&error.message))).collect();
    let text = format!(
        "{} {ADVICE}\n\n{comments}\n{}argschemas: type(close({{\n{}\n}}))\n\ntools: {{\n{}\n}}\n\n{GUARD}\n",
        Imported::HEADER,
        aliases.declarations,
        schemas.join("\n\n"),
        policies.join("\n\n"),
    );
    Ok(Imported { text: Some(formatted(list, &text)?), left_out })
}

/// The first of these keys that has a value. SDKs write what is not set as null, and some use snake case.
fn member<'a>(object: Item<'a>, keys: &[&str]) -> Option<Item<'a>> {
    keys.iter().filter_map(|key| object.get(key)).find(|value| value.kind() != Kind::Null)
}

fn text<'a>(object: Item<'a>, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str().filter(|text| !text.trim().is_empty())
}

fn listed(list: Item<'_>) -> Outcome<Vec<Listed<'_>>> {
    let list = member(list, &["result", "toolConfig"]).unwrap_or(list);
    if let Some(cursor) =
        member(list, &["nextCursor", "next_cursor"]).filter(|cursor| cursor.as_str() != Some(""))
    {
        let message = "this is one page of a longer list; import from the running server to get all of it";
        return Err(ImportError::new(cursor, message));
    }
    let declarations = |group| member(group, &["functionDeclarations", "function_declarations"]);
    let entries = match list.get("tools").unwrap_or(list) {
        entries if entries.kind() == Kind::List => entries.items().collect(),
        group if declarations(group).is_some() => vec![group],
        other => {
            return Err(ImportError::new(
                other,
                "expected a list of tools, or an object with one under `tools`",
            ));
        }
    };
    let mut tools = Vec::new();
    for entry in entries {
        let (namespace, members) = match (declarations(entry), text(entry, "type"), entry.get("tools")) {
            (Some(members), ..) => (None, members.items().collect()),
            (None, Some("namespace"), Some(members)) => (text(entry, "name"), members.items().collect()),
            _ => (None, vec![entry]),
        };
        for item in members {
            let tool = member(item, &["function", "toolSpec"]).unwrap_or(item);
            let name = match (namespace, text(tool, "name")) {
                (Some(namespace), Some(name)) => format!("{namespace}.{name}"),
                (_, name) => name.unwrap_or_default().to_owned(),
            };
            let may_lack_schema = text(item, "type") == Some("function") || declarations(entry).is_some();
            tools.push(Listed { name, tool, may_lack_schema });
        }
    }
    if tools.is_empty() { Err(ImportError::new(list, "the list holds no tools")) } else { Ok(tools) }
}

fn schema_of(tool: Item<'_>) -> Option<Item<'_>> {
    let keys =
        ["inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema", "parameters"];
    let schema = member(tool, &keys)?;
    // Bedrock wraps it.
    Some(schema.get("json").filter(|_| schema.len() == 1).unwrap_or(schema))
}

fn arguments(listed: &Listed, objects: Objects, aliases: &mut Aliases) -> Outcome<String> {
    let Some(schema) = schema_of(listed.tool) else {
        return match objects {
            _ if !listed.may_lack_schema => {
                Err(ImportError::new(listed.tool, "it has no `inputSchema`, `input_schema` or `parameters`"))
            }
            Objects::Closed => Ok("close({})".to_owned()),
            Objects::Open => Ok("map()".to_owned()),
        };
    };
    let mut reader = Reader::new(schema)?;
    reader.asserts_formats = objects == Objects::Closed;
    let root = reader.read_root()?;
    let object = reader.graph.plain(Plain::of(Kinds::MAP));
    let arguments = reader.graph.meet(root, object);
    reader.spend(schema)?;
    if arguments == NEVER && !reader.graph.kinds(root, 4).overlaps(Kinds::MAP) && root != NEVER {
        return Err(ImportError::new(schema, "its `type` must be object"));
    }
    Printer::new(&reader.graph, aliases, &listed.name)
        .document(arguments, objects)
        .map_err(|message| ImportError::new(schema, message))
}

/// What the server says of a tool is written as defaults, so that a policy can correct it.
fn policy(tool: Item, is_shut: bool) -> Outcome<String> {
    let annotations = tool.get("annotations");
    let hint = |names| member(annotations?, names)?.as_bool();
    let side_effect =
        match (hint(&["readOnlyHint", "read_only_hint"]), hint(&["destructiveHint", "destructive_hint"])) {
            (Some(true), _) => "readonly",
            (_, Some(false)) => "write",
            _ => "destructive",
        };
    let mut fields = Vec::new();
    if is_shut {
        fields.push("shut: *true".to_owned());
    }
    if let Some(title) = text(tool, "title").or_else(|| text(annotations?, "title")) {
        fields.push(format!("title: *{}", quote(title)));
    }
    if let Some(description) = text(tool, "description") {
        fields.push(format!("description: *{}", quote(description)));
    }
    fields.push(format!("side_effect: *{side_effect}"));
    for (field, key) in [("execution", "execution"), ("output_schema", "outputSchema")] {
        if let Some(value) = member(tool, &[key, field]).filter(|value| value.kind() == Kind::Map) {
            let too_much =
                || ImportError::new(value, format!("`{key}` has too long a number, or too many levels"));
            fields.push(format!("{field}: {}", literal::data(value).ok_or_else(too_much)?));
        }
    }
    if let Some(headers) = schema_of(tool).and_then(|schema| headers(schema, 0)) {
        fields.push(format!("mcp_headers: {headers}"));
    }
    Ok(fields.join(", "))
}

/// The `x-mcp-header` of each argument that has one, nested as the arguments are.
fn headers(schema: Item, depth: usize) -> Option<String> {
    let properties = schema.get("properties").filter(|_| depth < MAX_DEPTH)?;
    let marked = properties.entries().filter_map(|(key, property)| {
        let header = text(property, "x-mcp-header").map(quote).or_else(|| headers(property, depth + 1))?;
        Some(format!("{}: {header}", literal::key(key)))
    });
    let marked: Vec<_> = marked.collect();
    (!marked.is_empty()).then(|| format!("{{{}}}", marked.join(", ")))
}
