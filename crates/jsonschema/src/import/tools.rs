//! A tool list, in any provider's shape, as a registry.

use std::collections::HashSet;

use aontu_data::{Item, Kind};
use aontu_syntax::quote;

use super::graph::{Kinds, NEVER, Plain};
use super::print::{Aliases, Printer};
use super::read::Reader;
use super::{ImportError, Objects, Outcome, formatted, literal};

/// A formatted registry. `list` is an array of tools, or an object that holds one under `tools`.
pub fn import_tools(list: Item, objects: Objects) -> Result<String, ImportError> {
    let list = list.get("result").unwrap_or(list);
    if let Some(cursor) = list.get("nextCursor").filter(|cursor| cursor.kind() != Kind::Null) {
        let message = "this is one page of a longer list; import from the running server to get all of it";
        return Err(ImportError::new(cursor, message));
    }
    let tools = list.get("tools").unwrap_or(list);
    if tools.kind() != Kind::List {
        return Err(ImportError::new(tools, "expected a list of tools, or an object with one under `tools`"));
    }
    if tools.is_empty() {
        return Err(ImportError::new(tools, "the list holds no tools"));
    }
    let (mut aliases, mut names) = (Aliases::default(), HashSet::new());
    let (mut schemas, mut policies) = (Vec::new(), Vec::new());
    for entry in tools.items() {
        let tool = entry.get("function").unwrap_or(entry);
        let name = tool.get("name").and_then(|name| name.as_str()).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| ImportError::new(entry, "a tool must have a `name`"))?;
        if !names.insert(name) {
            return Err(ImportError::new(entry, format!("two tools are named {}", quote(name))));
        }
        let in_tool = |error: ImportError| ImportError {
            message: format!("tool {}: {}", quote(name), error.message),
            ..error
        };
        let arguments = arguments(entry, tool, name, objects, &mut aliases).map_err(in_tool)?;
        schemas.push(format!("{}: {arguments}", literal::key(name)));
        policies.push(format!("{}: {{{}}}", literal::key(name), policy(tool)));
    }
    let text = format!(
        "{HEADER}\n{}argschemas: type(close({{\n{}\n}}))\n\ntools: {{\n{}\n}}\n\n{GUARD}\n",
        aliases.declarations,
        schemas.join("\n\n"),
        policies.join("\n\n"),
    );
    formatted(list, &text)
}

const HEADER: &str = "# Written by `aontu tools import`. Keep policy in a file that includes this one,\n\
                      # so that importing again loses none of it.\n";
const GUARD: &str = "guard: pack($.argschemas, close({tool: key(), arguments: _}))";

fn arguments(
    entry: Item,
    tool: Item,
    name: &str,
    objects: Objects,
    aliases: &mut Aliases,
) -> Outcome<String> {
    let keys = ["inputSchema", "input_schema", "parameters"];
    let Some(schema) = keys.iter().filter_map(|key| tool.get(key)).find(|schema| schema.kind() != Kind::Null)
    else {
        // Only OpenAI lets a function leave its schema out, and then it takes no arguments.
        return match (entry.get("type").and_then(|kind| kind.as_str()), objects) {
            (Some("function"), Objects::Closed) => Ok("close({})".to_owned()),
            (Some("function"), Objects::Open) => Ok("map()".to_owned()),
            _ => Err(ImportError::new(entry, "it has no `inputSchema`, `input_schema` or `parameters`")),
        };
    };
    let mut reader = Reader::new(schema)?;
    let root = reader.read_root()?;
    let object = reader.graph.plain(Plain::of(Kinds::MAP));
    let arguments = reader.graph.meet(root, object);
    reader.spend(schema)?;
    if arguments == NEVER && !reader.graph.kinds(root, 4).overlaps(Kinds::MAP) && root != NEVER {
        return Err(ImportError::new(schema, "its `type` must be object"));
    }
    Printer::new(&reader.graph, aliases, name)
        .document(arguments, objects)
        .map_err(|message| ImportError::new(schema, message))
}

fn policy(tool: Item) -> String {
    let hint = |name| tool.get("annotations")?.get(name)?.as_bool();
    let side_effect = match (hint("readOnlyHint"), hint("destructiveHint")) {
        (Some(true), _) => "readonly",
        (_, Some(false)) => "write",
        _ => "destructive",
    };
    match tool.get("description").and_then(|text| text.as_str()).filter(|text| !text.trim().is_empty()) {
        Some(text) => format!("description: {}, side_effect: {side_effect}", quote(text)),
        None => format!("side_effect: {side_effect}"),
    }
}
