//! JSON-RPC messages, and what the versions of MCP ask of them. An id is handed back as it was written.

use aontu_data::{Item, Kind};
use serde_json::{Value as Json, json};

use crate::lines::MAX_LINE;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const UNSUPPORTED_VERSION: i32 = -32022;

/// The newest first.
pub const VERSIONS: [&str; 5] = [STATELESS, LAST_WITH_HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05"];
/// It has no handshake: each request names it, and each result has a `resultType`.
pub const STATELESS: &str = "2026-07-28";
pub const LAST_WITH_HANDSHAKE: &str = "2025-11-25";

pub enum Message<'m> {
    /// With no id it is a notification, which gets no answer.
    Request(Request<'m>),
    Response,
    Invalid {
        id: Option<Item<'m>>,
    },
}

#[derive(Clone, Copy)]
pub struct Request<'m> {
    pub id: Option<Item<'m>>,
    pub method: &'m str,
    pub params: Option<Item<'m>>,
}

/// A JSON-RPC error.
pub struct Fault {
    pub code: i32,
    pub message: String,
    pub data: Option<Json>,
}

impl<'m> Message<'m> {
    /// Reads one message, or one member of a batch.
    pub fn of(item: Item<'m>) -> Message<'m> {
        let written_id = item.get("id");
        let id = written_id.filter(|id| matches!(id.kind(), Kind::Text | Kind::Number));
        let is_sound = item.get("jsonrpc").and_then(|version| version.as_str()) == Some("2.0")
            && id.is_some() == written_id.is_some();
        match item.get("method").map(|method| method.as_str()) {
            Some(Some(method)) if is_sound => {
                Message::Request(Request { id, method, params: item.get("params") })
            }
            None if item.get("result").or(item.get("error")).is_some() => Message::Response,
            _ => Message::Invalid { id },
        }
    }
}

impl<'m> Request<'m> {
    pub fn param(&self, name: &str) -> Option<Item<'m>> {
        self.params?.get(name)
    }

    /// The protocol version that the request names for itself, as those of the stateless version do.
    pub fn version(&self) -> Option<&'m str> {
        self.param("_meta")?.get("io.modelcontextprotocol/protocolVersion")?.as_str()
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

    pub fn too_long() -> Fault {
        Fault::new(INVALID_REQUEST, format!("the message is longer than the limit of {} MiB", MAX_LINE >> 20))
    }
}
