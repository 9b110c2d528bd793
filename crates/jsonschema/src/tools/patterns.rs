//! Patterns in a form that the target takes. A model API fails the whole request over one that it cannot compile.

use aontu_eval::Pattern;

use super::{Provider, move_to_description, subschemas};
use crate::json::{Json, Object};
use crate::pattern::{from_ecmascript, is_portable};

/// Keywords that must go together, as the first bears on the others. Taking a pattern out from under one of these
/// would change what it refuses.
const WHOLES: [&[&str]; 6] = [
    &["pattern"],
    &["patternProperties", "additionalProperties"],
    &["not"],
    &["oneOf"],
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
];

pub fn make_portable(schema: &mut Object, provider: Provider) {
    let mut moved = Vec::new();
    for (keyword, value) in schema.iter_mut() {
        match WHOLES.iter().find(|whole| whole[0] == keyword) {
            Some(whole) if !respell(keyword, value, provider) => moved.extend_from_slice(whole),
            Some(_) => {}
            None => {
                subschemas(keyword, value).into_iter().for_each(|(_, part)| make_portable(part, provider))
            }
        }
    }
    if !moved.is_empty() {
        move_to_description(schema, |keyword, _| !moved.contains(&keyword));
    }
}

/// Rewrites every pattern under a keyword, and says whether each one could be.
fn respell(keyword: &str, value: &mut Json, provider: Provider) -> bool {
    let rewritten = match (keyword, &*value) {
        ("pattern", Json::Text(source)) => portable(source, provider).map(Json::Text),
        ("patternProperties", Json::Object(members)) => {
            let each =
                members.iter().map(|(source, member)| Some((portable(source, provider)?, member.clone())));
            each.collect::<Option<Object>>().filter(|all| all.len() == members.len()).map(Json::Object)
        }
        _ => return respell_within(keyword, value, provider),
    };
    rewritten.map(|rewritten| *value = rewritten).is_some() && respell_within(keyword, value, provider)
}

fn respell_within(keyword: &str, value: &mut Json, provider: Provider) -> bool {
    let mut members = subschemas(keyword, value).into_iter().flat_map(|(_, part)| part);
    members.all(|(keyword, value)| respell(keyword, value, provider))
}

/// MCP's patterns are ECMAScript's, which has Unicode properties. Spelt out, one fills pages.
fn portable(source: &str, provider: Provider) -> Option<String> {
    let is_mcp = provider == Provider::Mcp;
    if is_portable(source, if is_mcp { "pP" } else { "" }) {
        return Some(source.to_owned());
    }
    let spelt = Pattern::new(&from_ecmascript(source)).ok()?.spelt_out()?;
    (is_mcp || spelt.len() <= 4 * source.len() + 200).then_some(spelt)
}
