//! The language server.
//!
//! What a cursor points at comes from the `outline`, which is read from tokens and so exists for broken
//! text too. What it is worth comes from the last evaluation that succeeded.

mod completion;
mod cursor;
mod definition;
mod diagnostics;
mod hover;
mod outline;
mod symbols;
mod text;
mod uri;
mod workspace;

use std::error::Error;

use aontu_files::Trust;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value as Json, json};

use cursor::Cursor;
use workspace::Workspace;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Serves one editor on standard input and output. Gives whether it asked for a shutdown before it left.
/// `trust` overrides what the editor says about includes.
pub fn serve(trust: Option<Trust>) -> Outcome<bool> {
    let (connection, threads) = Connection::stdio();
    let mut server = Server::start(connection, trust)?;
    let orderly = server.run()?;
    drop(server);
    threads.join()?;
    Ok(orderly)
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    published: diagnostics::Published,
    shutting_down: bool,
}

impl Server {
    fn start(connection: Connection, trust: Option<Trust>) -> Outcome<Server> {
        let (id, client) = connection.initialize_start()?;
        let asked = client["initializationOptions"]["aontu"]["trust"]["include"].as_str();
        let trust = match asked.map(str::parse::<Trust>).transpose() {
            Ok(asked) => trust.or(asked),
            Err(expected) => {
                let message = format!("aontu.trust.include: {expected}");
                connection
                    .sender
                    .send(Response::new_err(id, ErrorCode::InvalidParams as i32, message.clone()).into())?;
                return Err(message.into());
            }
        };
        let capabilities = json!({
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": 2, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": [".", "%"] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
            "documentFormattingProvider": true,
            "documentSymbolProvider": true,
        });
        let info = json!({ "name": "aontu", "version": env!("CARGO_PKG_VERSION") });
        connection.initialize_finish(id, json!({ "capabilities": capabilities, "serverInfo": info }))?;
        if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
            let watchers =
                json!([{ "globPattern": "**/*.{aon,aontu,json,jsonc,json5,jsonld,yaml,yml,toml,txt}" }]);
            let registration = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": { "watchers": watchers } });
            let params = json!({ "registrations": [registration] });
            connection
                .sender
                .send(Request::new(0.into(), "client/registerCapability".into(), params).into())?;
        }
        let listed = client["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let folders = listed.chain([&client["rootUri"]]).filter_map(|folder| uri::to_path(folder.as_str()?));
        let workspace = Workspace::new(folders.collect(), trust);
        Ok(Server { connection, workspace, published: Default::default(), shutting_down: false })
    }

    fn run(&mut self) -> Outcome<bool> {
        loop {
            // Evaluation waits until no message does, so that a burst of edits costs one.
            let message = match self.connection.receiver.try_recv() {
                Ok(message) => message,
                Err(_) => {
                    self.publish()?;
                    let Ok(message) = self.connection.receiver.recv() else { return Ok(self.shutting_down) };
                    message
                }
            };
            match message {
                Message::Request(request) => {
                    let response = match self.answer(&request.method, &request.params) {
                        Ok(result) => Response { id: request.id, response_result: Ok(result) },
                        Err((code, message)) => Response::new_err(request.id, code as i32, message),
                    };
                    self.connection.sender.send(response.into())?;
                }
                Message::Notification(note) if note.method == "exit" => return Ok(self.shutting_down),
                Message::Notification(note) => _ = self.take_note(&note.method, &note.params),
                Message::Response(_) => {}
            }
        }
    }

    fn publish(&mut self) -> Outcome<()> {
        if !self.shutting_down && self.workspace.take_changes() {
            let outdated = self.workspace.evaluate();
            for params in self.published.update(&self.workspace) {
                let method = "textDocument/publishDiagnostics".into();
                self.connection.sender.send(Notification { method, params }.into())?;
            }
            // Freeing a large model takes a while, and the editor need not wait for that.
            drop(outdated);
        }
        Ok(())
    }

    /// `None` for a malformed notification, which has no one to answer to.
    fn take_note(&mut self, method: &str, params: &Json) -> Option<()> {
        let document = &params["textDocument"];
        let (uri, version) = (document["uri"].as_str(), document["version"].as_i64());
        match method {
            "textDocument/didOpen" => self.workspace.open(uri?, version, document["text"].as_str()?),
            "textDocument/didChange" => {
                self.workspace.edit(uri?, version, params["contentChanges"].as_array()?)
            }
            "textDocument/didClose" => self.workspace.close(uri?),
            "textDocument/didSave" | "workspace/didChangeWatchedFiles" => self.workspace.disk_changed(),
            _ => {}
        }
        Some(())
    }

    fn answer(&mut self, method: &str, params: &Json) -> Result<Json, (ErrorCode, String)> {
        let feature: fn(&Cursor) -> Option<Json> = match method {
            _ if self.shutting_down => {
                return Err((ErrorCode::InvalidRequest, "the server is shut down".into()));
            }
            "shutdown" => {
                self.shutting_down = true;
                return Ok(Json::Null);
            }
            "textDocument/hover" => hover::hover,
            "textDocument/definition" => definition::definition,
            "textDocument/completion" => completion::completion,
            "textDocument/signatureHelp" => completion::signature,
            "textDocument/documentSymbol" => symbols::symbols,
            "textDocument/formatting" => formatting,
            _ => return Err((ErrorCode::MethodNotFound, format!("{method} is not supported"))),
        };
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        if params.get("position").is_some() {
            self.workspace.evaluate();
        }
        let cursor = Cursor::new(&self.workspace, uri, &params["position"]);
        let cursor = cursor.ok_or_else(|| (ErrorCode::InvalidParams, format!("{uri:?} is not open")))?;
        Ok(feature(&cursor).unwrap_or_default())
    }
}

/// Text that does not parse is left alone: its diagnostics say why.
fn formatting(cursor: &Cursor) -> Option<Json> {
    let formatted = aontu_syntax::format(cursor.text()).ok()?;
    let edit = json!({ "range": cursor.lines.range(0..cursor.text().len()), "newText": formatted });
    Some(Json::from_iter((formatted != cursor.text()).then_some(edit)))
}
