//! A server of tools, in every version of the protocol.

use std::io::{self, Read, Write};

use aontu_data::{Format, Item, Kind, Tape};
use serde_json::json;

use crate::wire::lines::{Line, Lines};
use crate::wire::rpc::{self, Fault, Message, Request};
use crate::wire::salvage::Salvaged;

/// The tools never change while the server runs, so a client may keep their list this long.
const LIST_LIFETIME_MS: u32 = 3_600_000;

pub trait Tools {
    const INSTRUCTIONS: &str;
    /// Every caller gets the same list.
    const IS_PUBLIC: bool;

    /// A JSON array, as text so that its numbers and the order of its keys are kept.
    fn list(&self) -> String;

    /// `message` is the whole `tools/call` request.
    fn call(&mut self, message: Item<'_>) -> Called;
}

/// The text that answers a call.
pub enum Called {
    Done(String),
    /// A result with `isError`, which the model reads.
    Failed(String),
    /// An error of the protocol.
    NoSuchTool(String),
}

/// Answers each request in turn, until the input ends.
pub fn serve(tools: &mut impl Tools, input: impl Read, mut output: impl Write) -> io::Result<()> {
    let (mut lines, mut tape) = (Lines::new(input), Tape::default());
    while let Some(line) = lines.read()? {
        let reply = match line {
            Line::TooLong => Some(refuse_line(lines.overlong(), Fault::too_long())),
            Line::Message(bytes) => match tape.read(bytes, Format::Json) {
                Ok(batch) if batch.kind() == Kind::List && !batch.is_empty() => {
                    let answers: Vec<String> =
                        batch.items().filter_map(|message| answer(tools, message)).collect();
                    (!answers.is_empty()).then(|| format!("[{}]", answers.join(",")))
                }
                Ok(message) => answer(tools, message),
                Err(error) => Some(refuse_line(bytes, Fault::new(rpc::PARSE_ERROR, error.to_string()))),
            },
        };
        if let Some(reply) = reply {
            output.write_all((reply + "\n").as_bytes())?;
            output.flush()?;
        }
    }
    Ok(())
}

/// The client waits for an answer under its id, so that is read if it can be.
fn refuse_line(line: impl Read, fault: Fault) -> String {
    fault.response(Salvaged::from(line).id().map_or("null", |(_, written)| written))
}

fn answer(tools: &mut impl Tools, message: Item<'_>) -> Option<String> {
    match Message::of(message) {
        Message::Request(request @ Request { id: Some(id), .. }) => {
            Some(match result(tools, message, request) {
                Ok(result) => rpc::response(id.raw(), &result),
                Err(fault) => fault.response(id.raw()),
            })
        }
        Message::Request(_) | Message::Response => None,
        Message::Invalid { id } => {
            let fault = Fault::new(rpc::INVALID_REQUEST, "this is not a JSON-RPC 2.0 request");
            Some(fault.response(id.map_or("null", |id| id.raw())))
        }
    }
}

/// The server keeps no session, so it serves every version at once and needs no handshake.
fn result<T: Tools>(tools: &mut T, message: Item<'_>, request: Request<'_>) -> Result<String, Fault> {
    if let Some(version) = request.version().filter(|version| !rpc::VERSIONS.contains(version)) {
        return Err(Fault::unsupported(version));
    }
    let is_stateless = request.version() == Some(rpc::STATELESS) || request.method == "server/discover";
    let server = || json!({ "name": "aontu", "version": env!("CARGO_PKG_VERSION") });
    let mut result = match request.method {
        "initialize" => {
            let version = rpc::negotiated(request.params);
            json!({ "protocolVersion": version, "capabilities": { "tools": {} }, "serverInfo": server(), "instructions": T::INSTRUCTIONS })
        }
        "server/discover" => {
            json!({ "supportedVersions": rpc::VERSIONS, "capabilities": { "tools": {} }, "instructions": T::INSTRUCTIONS })
        }
        "ping" if !is_stateless => json!({}),
        "tools/list" => json!({}),
        "tools/call" => {
            let (text, is_error) = match tools.call(message) {
                Called::Done(text) => (text, false),
                Called::Failed(text) => (text, true),
                Called::NoSuchTool(text) => return Err(Fault::new(rpc::INVALID_PARAMS, text)),
            };
            json!({ "content": [{ "type": "text", "text": text }], "isError": is_error })
        }
        other => return Err(Fault::no_method(other)),
    };
    if is_stateless {
        result["resultType"] = json!("complete");
        result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": server() });
        if matches!(request.method, "server/discover" | "tools/list") {
            (result["ttlMs"], result["cacheScope"]) =
                (json!(LIST_LIFETIME_MS), json!(if T::IS_PUBLIC { "public" } else { "private" }));
        }
    }
    let mut text = result.to_string();
    if request.method == "tools/list" {
        text.insert_str(1, &format!(r#""tools":{}{}"#, tools.list(), if text == "{}" { "" } else { "," }));
    }
    Ok(text)
}
