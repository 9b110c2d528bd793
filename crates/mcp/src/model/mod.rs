//! The model server: the verbs as MCP tools.

mod call;
mod catalogue;
mod shelf;
mod tools;

use std::io::{self, Read, Write};
use std::path::PathBuf;

use aontu_data::{Format, Item, Kind, Tape};
use call::Call;
use catalogue::TOOLS;
use serde_json::{Value as Json, json};
use shelf::Shelf;

use crate::lines::{Line, Lines};
use crate::rpc::{self, Fault, Message, Request};

const INSTRUCTIONS: &str = "aontu documents are schemas and data in one language. Start with `summary` to see what \
    a document holds, read it with `get` and `why`, and check data with `vet`. A refusal is an ordinary result: \
    read its `verdict` and the `repair` of each finding. No tool writes a file.";
/// The tools never change while the server runs, so a client may keep their list this long.
const LIST_LIFETIME_MS: u32 = 3_600_000;

pub struct ModelServer {
    shelf: Shelf,
}

impl ModelServer {
    /// With no root it reads no file, and with one none outside it.
    pub fn new(root: Option<PathBuf>) -> ModelServer {
        ModelServer { shelf: Shelf::new(root) }
    }

    /// Answers each request in turn, until the input ends.
    pub fn serve(&mut self, input: impl Read, mut output: impl Write) -> io::Result<()> {
        let (mut lines, mut tape) = (Lines::new(input), Tape::default());
        while let Some(line) = lines.read()? {
            let answer = match line {
                Line::TooLong => Some(rpc::response(None, Err(Fault::too_long()))),
                Line::Message(bytes) => match tape.read(bytes, Format::Json) {
                    Ok(batch) if batch.kind() == Kind::List && !batch.is_empty() => {
                        let answers: Vec<String> =
                            batch.items().filter_map(|message| self.answer(message)).collect();
                        (!answers.is_empty()).then(|| format!("[{}]", answers.join(",")))
                    }
                    Ok(message) => self.answer(message),
                    Err(error) => {
                        Some(rpc::response(None, Err(Fault::new(rpc::PARSE_ERROR, error.to_string()))))
                    }
                },
            };
            if let Some(answer) = answer {
                output.write_all((answer + "\n").as_bytes())?;
                output.flush()?;
            }
        }
        Ok(())
    }

    fn answer(&mut self, message: Item<'_>) -> Option<String> {
        match Message::of(message) {
            Message::Request(request @ Request { id: Some(_), .. }) => {
                Some(rpc::response(request.id, self.result(request)))
            }
            Message::Request(_) | Message::Response => None,
            Message::Invalid { id } => Some(rpc::response(
                id,
                Err(Fault::new(rpc::INVALID_REQUEST, "this is not a JSON-RPC 2.0 request")),
            )),
        }
    }

    /// The server keeps no session, so it serves every version at once and needs no handshake.
    fn result(&mut self, request: Request<'_>) -> Result<Json, Fault> {
        if let Some(version) = request.version().filter(|version| !rpc::VERSIONS.contains(version)) {
            let data = Some(json!({ "supported": rpc::VERSIONS, "requested": version }));
            return Err(Fault {
                data,
                ..Fault::new(rpc::UNSUPPORTED_VERSION, "unsupported protocol version")
            });
        }
        let is_stateless = request.version() == Some(rpc::STATELESS) || request.method == "server/discover";
        let server = || json!({ "name": "aontu", "version": env!("CARGO_PKG_VERSION") });
        let mut result = match request.method {
            "initialize" => {
                let asked = request.param("protocolVersion").and_then(|version| version.as_str());
                let version = asked.filter(|asked| rpc::VERSIONS.contains(asked) && *asked != rpc::STATELESS);
                let version = version.unwrap_or(rpc::LAST_WITH_HANDSHAKE);
                json!({ "protocolVersion": version, "capabilities": { "tools": {} }, "serverInfo": server(), "instructions": INSTRUCTIONS })
            }
            "server/discover" => {
                json!({ "supportedVersions": rpc::VERSIONS, "capabilities": { "tools": {} }, "instructions": INSTRUCTIONS })
            }
            "ping" if !is_stateless => json!({}),
            "tools/list" => {
                json!({ "tools": TOOLS.iter().map(|tool| tool.listing(self.shelf.has_root())).collect::<Json>() })
            }
            "tools/call" => self.call(request)?,
            other => return Err(Fault::new(rpc::METHOD_NOT_FOUND, format!("there is no method {other:?}"))),
        };
        if is_stateless {
            result["resultType"] = json!("complete");
            result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": server() });
            if matches!(request.method, "server/discover" | "tools/list") {
                (result["ttlMs"], result["cacheScope"]) = (json!(LIST_LIFETIME_MS), json!("public"));
            }
        }
        Ok(result)
    }

    fn call(&mut self, request: Request<'_>) -> Result<Json, Fault> {
        let Some(name) = request.param("name").and_then(|name| name.as_str()) else {
            return Err(Fault::new(rpc::INVALID_PARAMS, "a call needs the name of a tool"));
        };
        let report = match TOOLS.iter().find(|tool| tool.name == name) {
            Some(tool) => Call::new(tool, request.param("arguments"), &mut self.shelf)
                .and_then(|mut call| (tool.run)(&mut call)),
            None => Err(format!(
                "There is no tool {name:?}. The tools are {}.",
                TOOLS.map(|tool| tool.name).join(", ")
            )),
        };
        let is_error = report.is_err();
        let text = report.map_or_else(|sentence| sentence, |report| report.to_string());
        Ok(json!({ "content": [{ "type": "text", "text": text }], "isError": is_error }))
    }
}
