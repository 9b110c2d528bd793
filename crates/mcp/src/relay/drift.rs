//! Telling the operator when a server's tool is no longer what the registry was written for.
//!
//! A registry is meant to be stricter than its server. So this looks for what no tightening explains: a call that the
//! registry admits and the server's schema does not, and a tool or an argument that only one of them knows.

use std::hash::BuildHasher;
use std::sync::Mutex;

use aontu_data::Item;
use aontu_guard::Registry;
use aontu_syntax::quote;

use crate::upstream::Server;
use crate::wire::text;
use crate::{lock, log};

const MOST_REMEMBERED: usize = 100_000;
const MOST_SHOWN: usize = 10;
const LONGEST_NAME: usize = 128;
/// Each keyword, and whether a greater value admits more.
const BOUNDS: [(&str, bool); 6] = [
    ("maximum", true),
    ("maxLength", true),
    ("maxItems", true),
    ("minimum", false),
    ("minLength", false),
    ("minItems", false),
];

/// The pairs of entries that have been compared, so that each is told once.
#[derive(Default)]
pub struct Drift(Mutex<foldhash::HashSet<u64>>);

impl Drift {
    pub fn check(&self, server: &Server, name: &str, offered: Item<'_>, registry: &Registry) {
        let tool = registry.tool(name);
        let entry = tool.and_then(|tool| registry.mcp_entry(tool).ok());
        let theirs = offered.get("inputSchema");
        {
            let mut seen = lock(&self.0);
            let pair = seen.hasher().hash_one((name, entry, theirs.map(|schema| schema.raw())));
            if seen.len() >= MOST_REMEMBERED || !seen.insert(pair) {
                return;
            }
        }
        let (title, name) = (&server.title, shown(name));
        let Some((tool, entry)) = tool.zip(entry) else {
            return log(format!("drift: {title} has a tool {name} that the registry lacks"));
        };
        let mut found = Vec::new();
        text::reread(entry, |entry| {
            if let Some((ours, theirs)) = entry.get("inputSchema").zip(theirs) {
                compare("", ours, theirs, &|argument| tool.fills_from_identity(argument), &mut found);
            }
        });
        if !found.is_empty() {
            found.truncate(MOST_SHOWN);
            log(format!(
                "drift: the schema of {name} at {title} has drifted from the registry: {}",
                found.join("; ")
            ));
        }
    }
}

fn shown(name: &str) -> String {
    quote(&name[..name.floor_char_boundary(LONGEST_NAME)])
}

fn types(schema: Item<'_>) -> Vec<&str> {
    schema
        .get("type")
        .iter()
        .flat_map(|own| own.items().chain([*own]))
        .filter_map(|name| name.as_str())
        .collect()
}

fn compare(
    path: &str,
    ours: Item<'_>,
    theirs: Item<'_>,
    is_filled: &dyn Fn(&str) -> bool,
    found: &mut Vec<String>,
) {
    let their_types = types(theirs);
    let is_taken =
        |name: &&str| their_types.contains(name) || (*name == "integer" && their_types.contains(&"number"));
    if !their_types.is_empty() && !types(ours).iter().all(is_taken) {
        return found.push(format!("{} has another type", shown(path)));
    }
    let lacks_a_value = |all: Item<'_>| match (ours.get("enum"), ours.get("const")) {
        (None, None) => matches!(types(ours)[..], ["string"]),
        (some, one) => {
            some.iter().flat_map(Item::items).chain(one).any(|own| all.items().all(|it| it != own))
        }
    };
    if theirs.get("enum").is_some_and(lacks_a_value) {
        found.push(format!("{} takes fewer values", shown(path)));
    }
    for (keyword, is_upper) in BOUNDS {
        if let [Some(own), Some(their)] = [ours, theirs].map(|schema| schema.get(keyword)?.as_number())
            && (if is_upper { their < own } else { their > own })
        {
            found.push(format!("{} has the {keyword} {their}", shown(path)));
        }
    }
    if let Some((ours, theirs)) = ours.get("items").zip(theirs.get("items")) {
        compare(&format!("{path}[]"), ours, theirs, &|_| false, found);
    }
    // One of the two may keep them in a reference or a choice.
    let is_plain =
        |schema: Item<'_>| ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|key| schema.get(key).is_none());
    if !is_plain(ours) || !is_plain(theirs) {
        return;
    }
    let inner = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    let requires = |schema: Item<'_>, key| {
        schema.get("required").iter().flat_map(Item::items).any(|it| it.as_str() == Some(key))
    };
    let (own_properties, their_properties) = (ours.get("properties"), theirs.get("properties"));
    for (key, their) in their_properties.iter().flat_map(Item::entries).filter(|(key, _)| !is_filled(key)) {
        match own_properties.and_then(|properties| properties.get(key)) {
            Some(own) if requires(theirs, key) && !requires(ours, key) && own.get("default").is_none() => {
                found.push(format!("{} is now required", shown(&inner(key))))
            }
            Some(own) => compare(&inner(key), own, their, &|_| false, found),
            None if requires(theirs, key) => {
                found.push(format!("{} is new, and required", shown(&inner(key))))
            }
            None => found.push(format!("{} is not in the registry", shown(&inner(key)))),
        }
    }
    let is_gone = |key: &&str| their_properties.is_some_and(|properties| properties.get(key).is_none());
    let gone = own_properties.iter().flat_map(Item::entries).map(|(key, _)| key).filter(is_gone);
    found.extend(gone.map(|key| format!("{} is gone", shown(&inner(key)))));
}
