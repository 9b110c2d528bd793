//! The language server.
//!
//! What a cursor points at comes from the `outline`, which is read from tokens and so exists for broken
//! text too. What it is worth comes from the last evaluation that succeeded.

mod client;
mod completion;
mod cursor;
mod definition;
mod diagnostics;
mod hover;
mod outline;
mod symbols;
mod text;
mod transport;
mod uri;
mod workspace;

use std::io;

use aontu_files::Trust;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value as Json, json};

use client::Client;
use cursor::Cursor;
use symbols::Layout;
use workspace::Workspace;

/// A result as JSON text, or why there is none.
type Answer = Result<String, (ErrorCode, String)>;

/// Serves one editor on standard input and output. Gives whether it asked for a shutdown before it left.
/// `trust` overrides what the editor says about includes.
pub fn serve(trust: Option<Trust>) -> io::Result<bool> {
    let incoming = transport::incoming();
    let mut server = Server { trust, ..Server::default() };
    loop {
        // Evaluation waits until no message does, so that a burst of edits costs one.
        let mut message = incoming.try_recv().ok();
        if message.is_none() {
            server.publish()?;
            message = incoming.recv().ok();
        }
        match message.transpose()? {
            Some(Message::Request(request)) => match server.answer(&request.method, &request.params) {
                Ok(result) => transport::send_result(&request.id, &result)?,
                Err((code, message)) => transport::send(Response::new_err(request.id, code as i32, message))?,
            },
            Some(Message::Notification(note)) => match note.method.as_str() {
                "exit" => break,
                "initialized" => server.watch_files()?,
                method => _ = server.take_note(method, &note.params),
            },
            Some(Message::Response(_)) => {}
            None => break,
        }
    }
    Ok(server.phase == Phase::ShutDown)
}

#[derive(Default)]
struct Server {
    phase: Phase,
    trust: Option<Trust>,
    client: Client,
    workspace: Workspace,
    published: diagnostics::Published,
}

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Starting,
    Running,
    ShutDown,
}

impl Server {
    fn initialize(&mut self, editor: &Json) -> Answer {
        let asked = editor["initializationOptions"]["aontu"]["trust"]["include"].as_str().map(str::parse);
        let asked = asked
            .transpose()
            .map_err(|why| (ErrorCode::InvalidParams, format!("aontu.trust.include: {why}")))?;
        let listed = editor["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        let folders = listed.chain([&editor["rootUri"]]).filter_map(|folder| uri::to_path(folder.as_str()?));
        self.workspace = Workspace::new(folders.collect(), self.trust.take().or(asked));
        self.client = Client::new(&editor["capabilities"]);
        self.phase = Phase::Running;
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
        Ok(json!({ "capabilities": capabilities, "serverInfo": info }).to_string())
    }

    /// Asks to be told when a file that may be included changes on disk.
    fn watch_files(&self) -> io::Result<()> {
        if !self.client.watches_files() {
            return Ok(());
        }
        let watchers =
            json!([{ "globPattern": "**/*.{aon,aontu,json,jsonc,json5,jsonld,yaml,yml,toml,txt}" }]);
        let method = "workspace/didChangeWatchedFiles";
        let registration =
            json!({ "id": method, "method": method, "registerOptions": { "watchers": watchers } });
        let params = json!({ "registrations": [registration] });
        transport::send(Request::new(0.into(), "client/registerCapability".into(), params))
    }

    fn publish(&mut self) -> io::Result<()> {
        if self.phase == Phase::Running && self.workspace.take_changes() {
            let outdated = self.workspace.evaluate();
            for params in self.published.update(&self.workspace) {
                let params = self.client.diagnostics(params);
                transport::send(Notification { method: "textDocument/publishDiagnostics".into(), params })?;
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

    fn answer(&mut self, method: &str, params: &Json) -> Answer {
        match (&self.phase, method) {
            (Phase::Starting, "initialize") => self.initialize(params),
            (Phase::Starting, _) => Err((ErrorCode::ServerNotInitialized, "initialize comes first".into())),
            (Phase::ShutDown, _) => Err((ErrorCode::InvalidRequest, "the server is shut down".into())),
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok("null".into())
            }
            (_, "textDocument/hover") => {
                self.feature(params, |cursor, client| Some(client.hover(hover::hover(cursor)?)))
            }
            (_, "textDocument/definition") => {
                self.feature(params, |cursor, _| definition::definition(cursor))
            }
            (_, "textDocument/completion") => {
                self.feature(params, |cursor, _| completion::completion(cursor))
            }
            (_, "textDocument/signatureHelp") => {
                self.feature(params, |cursor, client| Some(client.signature(completion::signature(cursor)?)))
            }
            (_, "textDocument/formatting") => self.feature(params, |cursor, _| formatting(cursor)),
            (_, "textDocument/documentSymbol") => {
                let uri = params["textDocument"]["uri"].to_string();
                let layout = if self.client.takes_symbol_trees() { Layout::Tree } else { Layout::List(&uri) };
                Ok(symbols::symbols(&self.cursor(params)?, layout))
            }
            _ => Err((ErrorCode::MethodNotFound, format!("{method} is not supported"))),
        }
    }

    fn feature(&mut self, params: &Json, feature: fn(&Cursor, &Client) -> Option<Json>) -> Answer {
        // What is asked of a whole document needs only its text.
        if params.get("position").is_some() {
            self.workspace.evaluate();
        }
        Ok(feature(&self.cursor(params)?, &self.client).unwrap_or_default().to_string())
    }

    fn cursor(&self, params: &Json) -> Result<Cursor<'_>, (ErrorCode, String)> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        Cursor::new(&self.workspace, uri, &params["position"])
            .ok_or_else(|| (ErrorCode::InvalidParams, format!("{uri:?} is not open")))
    }
}

/// Text that does not parse is left alone: its diagnostics say why.
fn formatting(cursor: &Cursor) -> Option<Json> {
    let formatted = aontu_syntax::format(cursor.text()).ok()?;
    let edit = json!({ "range": cursor.lines.range(0..cursor.text().len()), "newText": formatted });
    Some(Json::from_iter((formatted != cursor.text()).then_some(edit)))
}
