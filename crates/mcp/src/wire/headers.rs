//! The headers of Streamable HTTP, and those that repeat a part of the body.

use std::borrow::Cow;

use aontu_data::{Decimal, Item, Kind};
use aontu_net::hyper::header::{HeaderName, HeaderValue};
use data_encoding::BASE64;

pub static SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub static VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub static METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub static NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const PARAMETER_PREFIX: &str = "mcp-param-";
pub const JSON: &str = "application/json";

/// An argument that a header repeats, as its schema's `x-mcp-header` asks.
pub struct Mark {
    pub header: HeaderName,
    path: Vec<String>,
}

/// The parameter that `Mcp-Name` repeats for this method.
pub fn naming_parameter(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        _ => None,
    }
}

pub fn has_media_type(value: &[u8], wanted: &str) -> bool {
    let media_type = value.split(|byte| *byte == b';').next().unwrap_or_default();
    media_type.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes())
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

pub fn encode(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && encoded_part(text).is_none();
    if is_plain { text.into() } else { format!("=?base64?{}?=", BASE64.encode(text.as_bytes())).into() }
}

pub fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    match encoded_part(text) {
        Some(encoded) => String::from_utf8(BASE64.decode(encoded.as_bytes()).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

impl Mark {
    /// Those of a tool's entry in a list.
    pub fn all_in(tool: Item<'_>) -> Vec<Mark> {
        let (mut marks, mut pending) =
            (Vec::new(), Vec::from_iter(tool.get("inputSchema").map(|root| (root, vec![]))));
        while let Some((schema, path)) = pending.pop() {
            for (key, property) in schema.get("properties").iter().flat_map(Item::entries) {
                let path = [&path[..], &[key.to_owned()]].concat();
                match property.get("x-mcp-header").and_then(|name| name.as_str()) {
                    Some(name) => {
                        let header = HeaderName::try_from(format!("{PARAMETER_PREFIX}{name}"));
                        marks.extend(header.map(|header| Mark { header, path }));
                    }
                    None => pending.push((property, path)),
                }
            }
        }
        marks
    }

    fn argument<'a>(&self, arguments: Option<Item<'a>>) -> Option<Item<'a>> {
        let argument = self.path.iter().try_fold(arguments?, |object, key| object.get(key))?;
        matches!(argument.kind(), Kind::Text | Kind::Number | Kind::Bool).then_some(argument)
    }

    pub fn value<'a>(&self, arguments: Option<Item<'a>>) -> Option<Cow<'a, str>> {
        let argument = self.argument(arguments)?;
        let integer = argument.as_i64().map(|integer| integer.to_string().into());
        Some(integer.unwrap_or_else(|| encode(argument.as_str().unwrap_or(argument.raw()))))
    }

    pub fn agrees(&self, arguments: Option<Item<'_>>, sent: Option<&HeaderValue>) -> bool {
        match (self.argument(arguments), sent.map(decode)) {
            (None, None) => true,
            (Some(number), Some(Some(sent))) if number.kind() == Kind::Number => {
                Decimal::parse(&sent) == number.as_number()
            }
            (Some(argument), Some(Some(sent))) => argument.as_str().unwrap_or(argument.raw()) == sent,
            _ => false,
        }
    }
}
