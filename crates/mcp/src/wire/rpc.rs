//! JSON-RPC messages, and what the versions of MCP ask of them. An id is handed back as it was written.

use aontu_data::{Datum, Decimal, Item, Kind};
use serde_json::{Value as Json, json};

use crate::wire::lines::MAX_LINE;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const HEADER_MISMATCH: i32 = -32020;
pub const MISSING_CAPABILITY: i32 = -32021;
pub const UNSUPPORTED_VERSION: i32 = -32022;

/// The newest first.
pub const VERSIONS: [&str; 5] = [STATELESS, LAST_WITH_HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05"];
/// It has no handshake: each request names it, and each result has a `resultType`.
pub const STATELESS: &str = "2026-07-28";
pub const LAST_WITH_HANDSHAKE: &str = "2025-11-25";

/// Keys of `_meta` in that version.
pub const META_PREFIX: &str = "io.modelcontextprotocol/";
pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const META_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const META_CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub const META_LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
pub const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// How we name ourselves, as a client and as a server.
pub const IMPLEMENTATION: &str =
    concat!(r#"{"name":"aontu","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// An id by value, as a peer may spell it anew.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Integer(i64),
    Number(Decimal),
    Text(String),
}

#[expect(clippy::large_enum_variant, reason = "nearly all are requests, and none is kept")]
pub enum Message<'m> {
    /// With no id it is a notification, which gets no answer.
    Request(Request<'m>),
    Response,
    Invalid {
        id: Option<Item<'m>>,
    },
}

/// What the usual call has is found in one pass, as each search of an object costs about as much.
#[derive(Clone, Copy)]
pub struct Request<'m> {
    pub message: Item<'m>,
    pub id: Option<Item<'m>>,
    pub method: &'m str,
    pub params: Option<Item<'m>>,
    name: Option<Item<'m>>,
    arguments: Option<Item<'m>>,
    meta: Option<Item<'m>>,
    capabilities: Option<Item<'m>>,
    version: Option<&'m str>,
    /// Whether the message or its `params` have any key but those above.
    pub has_other_keys: bool,
    has_other_meta: bool,
    is_sound: bool,
}

/// A JSON-RPC error.
#[derive(Clone, Debug)]
pub struct Fault {
    pub code: i32,
    pub message: String,
    pub data: Option<Json>,
}

impl Id {
    pub fn of(item: Item<'_>) -> Option<Id> {
        if let Some(integer) = item.as_i64() {
            return Some(Id::Integer(integer));
        }
        match item.datum() {
            Datum::Number(number) => Some(Id::Number(number)),
            Datum::Text(text) => Some(Id::Text(text.into())),
            Datum::Null | Datum::Bool(_) | Datum::List | Datum::Map => None,
        }
    }
}

/// As JSON.
impl std::fmt::Display for Id {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Id::Integer(integer) => integer.fmt(out),
            Id::Number(number) => number.fmt(out),
            Id::Text(text) => out.write_str(&aontu_guard::json_string(text)),
        }
    }
}

impl<'m> Message<'m> {
    /// Reads one message, or one member of a batch.
    pub fn of(item: Item<'m>) -> Message<'m> {
        let request = Request::of(item);
        if request.is_sound {
            Message::Request(request)
        } else if item.get("method").is_none() && item.get("result").or(item.get("error")).is_some() {
            Message::Response
        } else {
            Message::Invalid { id: request.id }
        }
    }
}

impl<'m> Request<'m> {
    /// As far as it is one.
    pub fn of(message: Item<'m>) -> Request<'m> {
        let [mut jsonrpc, mut written_id, mut method, mut params] = [None; 4];
        let [mut name, mut arguments, mut meta, mut capabilities] = [None; 4];
        let (mut version, mut has_other_keys, mut has_other_meta) = (None, false, false);
        for (key, value) in message.entries() {
            match key {
                "jsonrpc" => jsonrpc = Some(value),
                "id" => written_id = Some(value),
                "method" => method = Some(value),
                "params" => params = Some(value),
                _ => has_other_keys = true,
            }
        }
        for (key, value) in params.iter().flat_map(Item::entries) {
            match key {
                "name" => name = Some(value),
                "arguments" => arguments = Some(value),
                "_meta" => meta = Some(value),
                _ => has_other_keys = true,
            }
        }
        for (key, value) in meta.iter().flat_map(Item::entries) {
            match key {
                META_VERSION => version = value.as_str(),
                META_CAPABILITIES => capabilities = Some(value),
                META_CLIENT => {}
                _ => has_other_meta = true,
            }
        }
        let id = written_id.filter(|id| matches!(id.kind(), Kind::Text | Kind::Number));
        let method = method.and_then(|method| method.as_str());
        let is_sound = jsonrpc.and_then(|jsonrpc| jsonrpc.as_str()) == Some("2.0")
            && id.is_some() == written_id.is_some()
            && method.is_some();
        let method = method.unwrap_or_default();
        Request {
            message,
            id,
            method,
            params,
            name,
            arguments,
            meta,
            capabilities,
            version,
            has_other_keys,
            has_other_meta,
            is_sound,
        }
    }

    #[inline]
    pub fn param(&self, key: &str) -> Option<Item<'m>> {
        match key {
            "name" => self.name,
            "arguments" => self.arguments,
            "_meta" => self.meta,
            _ if self.has_other_keys => self.params?.get(key),
            _ => None,
        }
    }

    /// The protocol version that the request names for itself, as those of the stateless version do.
    pub fn version(&self) -> Option<&'m str> {
        self.version
    }

    #[inline]
    pub fn meta(&self, key: &str) -> Option<Item<'m>> {
        match key {
            META_CAPABILITIES => self.capabilities,
            _ if self.has_other_meta || [META_VERSION, META_CLIENT].contains(&key) => self.meta?.get(key),
            _ => None,
        }
    }

    /// Whether it is of the era that has no handshake.
    pub fn is_modern(&self) -> bool {
        self.version().is_some_and(|version| !has_handshake(version))
    }
}

impl Fault {
    pub fn new(code: i32, message: impl Into<String>) -> Fault {
        Fault { code, message: message.into(), data: None }
    }

    /// The text of the response to the request with this id, which is JSON. MCP has no null id, and its
    /// clients drop a message with one, so an id that is not known is left out.
    pub fn response(self, id: &str) -> String {
        let mut error = json!({ "code": self.code, "message": self.message });
        if let Some(data) = self.data {
            error["data"] = data;
        }
        match id {
            "null" => format!(r#"{{"jsonrpc":"2.0","error":{error}}}"#),
            _ => format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#),
        }
    }

    pub fn internal(cause: impl Into<String>) -> Fault {
        Fault::new(INTERNAL_ERROR, cause)
    }

    pub fn no_method(method: &str) -> Fault {
        Fault::new(METHOD_NOT_FOUND, format!("there is no method {method:?}"))
    }

    pub fn lacking(key: &str) -> Fault {
        Fault::new(INVALID_PARAMS, format!("`_meta` lacks {key}"))
    }

    pub fn unsupported(version: &str) -> Fault {
        let data = Some(json!({ "supported": VERSIONS, "requested": version }));
        Fault { data, ..Fault::new(UNSUPPORTED_VERSION, "unsupported protocol version") }
    }

    /// A peer's `error`.
    pub fn of(error: Item<'_>) -> Fault {
        let code = error.get("code").and_then(|code| code.as_i64()?.try_into().ok());
        let message = error.get("message").and_then(|message| message.as_str());
        Fault::new(code.unwrap_or(INTERNAL_ERROR), message.unwrap_or(error.raw()))
    }

    pub fn too_long() -> Fault {
        Fault::new(INVALID_REQUEST, format!("the message is longer than the limit of {} MiB", MAX_LINE >> 20))
    }
}

pub fn has_handshake(version: &str) -> bool {
    version != STATELESS && VERSIONS.contains(&version)
}

/// The version that answers an `initialize` with these parameters.
pub fn negotiated(hello: Option<Item<'_>>) -> &'static str {
    let asked = hello.and_then(|hello| hello.get("protocolVersion")?.as_str());
    let known = VERSIONS.into_iter().find(|version| has_handshake(version) && Some(*version) == asked);
    known.unwrap_or(LAST_WITH_HANDSHAKE)
}

/// Here and below, all but a method is JSON.
pub fn response(id: &str, result: &str) -> String {
    [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#, result, "}"].concat()
}

pub fn request(id: &str, method: &str, params: &str) -> String {
    [r#"{"jsonrpc":"2.0","id":"#, id, r#","method":""#, method, r#"","params":"#, params, "}"].concat()
}

pub fn notification(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#)
}

pub fn cancellation(id: &str, reason: &str) -> String {
    let reason = aontu_guard::json_string(reason);
    notification("notifications/cancelled", &format!(r#"{{"requestId":{id},"reason":{reason}}}"#))
}
