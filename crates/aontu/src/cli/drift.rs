//! An imported registry, and how a new import differs from it.

use std::path::Path;

use aontu_eval::{NoIncludes, Scalar, Source, Value};
use aontu_guard::{Registry, Tool};
use aontu_jsonschema::{Imported, Json, Object, Target};
use aontu_syntax::{Visible, is_bare_key, quote};

use super::reply::{Reply, exit};

/// Shown of a value that has changed, in bytes.
const LONGEST: usize = 2000;

pub fn load(source: Source) -> Result<Registry, Reply> {
    Registry::load(source, &mut NoIncludes).map_err(|failure| Reply::failure(exit::ERROR, &failure))
}

/// The registry in a file that is safe to write again: one with no policy in it that would be lost.
pub fn load_imported(file: &Path) -> Result<Registry, Reply> {
    let source = aontu_files::read_source(file)?;
    let refuse = |cause: &str| {
        let advice = "keep policy in a file that includes the imported one, and name the imported one here";
        Reply::complain(exit::ERROR, format!("{} {cause}; {advice}", file.display()))
    };
    if !aontu_data::decode(&source.bytes).is_ok_and(|text| text.starts_with(Imported::HEADER)) {
        return Err(refuse("was not written by `aontu tools import`"));
    }
    let registry = load(source)?;
    let other_than = |value: &Value, written: &[&str]| {
        value
            .declared_fields()
            .into_iter()
            .map(|field| field.key)
            .find(|key| !written.contains(&key.as_str()))
    };
    let mut policies = registry.tools().iter().filter_map(|tool| registry.policy_of(tool));
    let own = other_than(registry.model().root(), &["argschemas", "guard", "tools"])
        .or_else(|| policies.find_map(|policy| other_than(policy, &Imported::FIELDS)));
    match own {
        Some(key) => Err(refuse(&format!("has {}, which importing again would lose", quote(&key)))),
        None => Ok(registry),
    }
}

/// Whether the tool is there, and did not arrive shut.
pub fn is_open(registry: &Registry, name: &str) -> bool {
    let shut = |tool| registry.policy_of(tool)?.child(&"shut".into())?.scalar();
    registry.tool(name).is_some_and(|tool| shut(tool) != Some(&Scalar::Bool(true)))
}

/// One line for each difference in what the tools take or say.
pub fn changes(old: &Registry, new: &Registry) -> Vec<String> {
    let mut lines = Vec::new();
    for tool in old.tools().iter().filter(|tool| new.tool(&tool.name).is_none()) {
        lines.push(format!("removed {}", key(&tool.name)));
    }
    let entry = |registry: &Registry, tool: &Tool| {
        registry.tool_entry(tool, Target::MCP).ok().map(|entry| entry.json)
    };
    for tool in new.tools() {
        let name = key(&tool.name);
        match old.tool(&tool.name) {
            Some(before) => {
                compare(&name, entry(old, before).as_ref(), entry(new, tool).as_ref(), &mut lines)
            }
            None => {
                lines.push(format!("new {name}: shut until your policy has `tools: {name}: shut: false`"))
            }
        }
    }
    lines
}

fn compare(path: &str, old: Option<&Json>, new: Option<&Json>, lines: &mut Vec<String>) {
    match (old, new) {
        (Some(Json::Object(old)), Some(Json::Object(new))) => compare_members(path, old, new, lines),
        (Some(Json::List(old)), Some(Json::List(new)))
            if path.ends_with(".required") || path.ends_with(".enum") =>
        {
            let [old, new] =
                [old, new].map(|items| items.iter().map(shown).collect::<std::collections::BTreeSet<_>>());
            lines.extend(old.difference(&new).map(|item| format!("removed from {path}: {item}")));
            lines.extend(new.difference(&old).map(|item| format!("added to {path}: {item}")));
        }
        (Some(Json::List(old)), Some(Json::List(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}.{index}"), Some(old), Some(new), lines);
            }
        }
        (Some(old), Some(new)) if old != new => {
            lines.push(format!("changed {path}: {} -> {}", shown(old), shown(new)))
        }
        (Some(old), None) => lines.push(format!("removed {path}: {}", shown(old))),
        (None, Some(new)) => lines.push(format!("added {path}: {}", shown(new))),
        _ => {}
    }
}

fn compare_members(path: &str, old: &Object, new: &Object, lines: &mut Vec<String>) {
    for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
        compare(&format!("{path}.{}", key(name)), old.get(name), new.get(name), lines);
    }
}

fn key(name: &str) -> String {
    if is_bare_key(name) { name.to_owned() } else { quote(name) }
}

fn shown(json: &Json) -> String {
    let text = json.to_string();
    match text.split_at(text.floor_char_boundary(LONGEST)) {
        (whole, "") => Visible(whole).to_string(),
        (start, rest) => format!("{}... ({} more bytes)", Visible(start), rest.len()),
    }
}
