//! `initialize` and `server/discover`. No sentence of a server's is in the answer, as clients give `instructions`
//! and titles to the model, and neither is a capability that the relay does not guard.

use aontu_data::Item;
use aontu_guard::json_string;

use super::client::Asker;
use super::link::Outgoing;
use super::lists::UNCACHED;
use super::results::{Exchange, Purpose};
use crate::wire::rpc::{self, Fault, Request};
use crate::wire::text::{self, at, edited, object};

const LONGEST_NAME: usize = 48;

pub fn greet(asker: Asker, request: Request<'_>) {
    if let Some(link) = asker.relay().direct().cloned() {
        return link.forward(Outgoing::of(&request), Exchange::new(asker, Purpose::Greeting));
    }
    // An edit may admit any of these later, and no server needs to be started to say so.
    let capabilities = r#"{"tools":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"prompts":{"listChanged":true},"logging":{},"completions":{}}"#;
    let capabilities = ("capabilities", Some(capabilities));
    if request.method == "initialize" {
        let version = json_string(rpc::negotiated(request.params));
        asker.complete(&[
            ("protocolVersion", Some(&version)),
            capabilities,
            ("serverInfo", Some(rpc::IMPLEMENTATION)),
        ]);
    } else if request.is_modern() {
        let versions = text::list(&rpc::VERSIONS.map(json_string));
        asker.complete(&[("supportedVersions", Some(&versions)), capabilities, UNCACHED[0], UNCACHED[1]]);
    } else {
        asker.fail(Fault::lacking(rpc::META_VERSION));
    }
}

/// The answer of the one server that a client speaks with.
pub fn relay(asker: Asker, result: Item<'_>) {
    let guard = &asker.relay().guard;
    let declared = |kind: &str, flags: &[&'static str]| {
        let own = at(result, &["capabilities", kind])?;
        // An edit of the registry changes a list, whatever the server says of its own.
        let flag = |flag| match own.get(flag).and_then(|flag| flag.as_bool()) {
            _ if flag == "listChanged" && !guard.is_pinned() => Some("true"),
            stated => stated.map(|stated| if stated { "true" } else { "false" }),
        };
        Some(object(flags.iter().map(|name| (*name, flag(name)))))
    };
    let kinds = [
        ("tools", &["listChanged"][..]),
        ("resources", &["subscribe", "listChanged"]),
        ("prompts", &["listChanged"]),
        ("logging", &[]),
        ("completions", &[]),
    ];
    let capabilities = kinds.map(|(kind, flags)| (kind, declared(kind, flags)));
    let capabilities = object(capabilities.iter().map(|(kind, json)| (*kind, json.as_deref())));
    if guard.is_shadow() {
        let response = rpc::response(&asker.id, &edited(result, &[("capabilities", Some(&capabilities))]));
        return asker.answer(response, None);
    }
    let identity = |info: Item<'_>| {
        let [name, version] = [("name", r#""server""#), ("version", r#""0""#)]
            .map(|(key, otherwise)| (key, Some(word(info.get(key)).unwrap_or(otherwise))));
        object([name, version])
    };
    let meta = at(result, &["_meta", rpc::META_SERVER])
        .map(|info| object([(rpc::META_SERVER, Some(&*identity(info)))]));
    let versions = result.get("supportedVersions");
    let versions =
        versions.map(|all| text::list(&all.items().filter_map(|one| word(Some(one))).collect::<Vec<_>>()));
    let caching = UNCACHED.map(|(key, json)| (key, json.filter(|_| versions.is_some())));
    let members = object([
        ("resultType", word(result.get("resultType"))),
        ("protocolVersion", word(result.get("protocolVersion"))),
        ("supportedVersions", versions.as_deref()),
        ("capabilities", Some(&capabilities)),
        ("serverInfo", result.get("serverInfo").map(identity).as_deref()),
        ("_meta", meta.as_deref()),
        caching[0],
        caching[1],
    ]);
    let response = rpc::response(&asker.id, &members);
    asker.answer(response, None);
}

/// The JSON of a string that is a name or a version, and no sentence.
fn word(text: Option<Item<'_>>) -> Option<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./@+".contains(&byte);
    let is_word = |word: &str| word.len() <= LONGEST_NAME && word.bytes().all(is_plain);
    text.filter(|text| text.as_str().is_some_and(is_word)).map(|text| text.raw())
}
