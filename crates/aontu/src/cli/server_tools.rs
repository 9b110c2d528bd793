//! Asking a stdio MCP server for its tools.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use aontu_data::{Format, Kind, MAX_BYTES, Tape};
use serde_json::{Value as Json, json};

use super::VERSION;

const LINE_LIMIT: usize = 16 << 20;
const PAGE_LIMIT: usize = 10_000;
const PRINTED_LINES: usize = 20;
/// How long a server may take to exit once its input is closed.
const GRACE: Duration = Duration::from_secs(1);

/// Runs the server and returns every page of its tools as one JSON array. The error is a sentence.
pub fn list(program: &OsString, arguments: &[OsString], timeout: Duration) -> Result<String, String> {
    let mut server = Server::start(program, arguments, timeout)?;
    pages(&mut server).map_err(|failure| server.with_last_words(failure))
}

fn pages(server: &mut Server) -> Result<String, String> {
    let mut params = server.open()?;
    let (mut tools, mut cursors, mut tape) = (String::from("["), HashSet::new(), Tape::default());
    loop {
        let page =
            server.request("tools/list", &params)?.map_err(|error| format!("tools/list failed: {error}"))?;
        let page = tape.read_str(&page, Format::Json).map_err(|error| error.message)?;
        let listed = page.get("tools").filter(|tools| tools.kind() == Kind::List);
        for tool in listed.ok_or("the answer to tools/list holds no list of tools")?.items() {
            tools.extend((tools.len() > 1).then_some(','));
            tool.write_json(&mut tools);
        }
        let Some(cursor) = page
            .get("nextCursor")
            .filter(|cursor| cursor.kind() != Kind::Null && cursor.as_str() != Some(""))
        else {
            return Ok(tools + "]");
        };
        let cursor = cursor.as_str().ok_or("the server gave a cursor that is no string")?;
        if !cursors.insert(cursor.to_owned()) {
            return Err(format!("the server gave the cursor {cursor:?} twice, so its list would never end"));
        }
        if cursors.len() >= PAGE_LIMIT || tools.len() > MAX_BYTES {
            return Err(format!(
                "the list is longer than the limit of {PAGE_LIMIT} pages or {} MiB",
                MAX_BYTES >> 20
            ));
        }
        params["cursor"] = cursor.into();
    }
}

/// Threads do the reading and writing, so that a server that does neither cannot outlast the timeout.
struct Server {
    child: Child,
    input: Option<Sender<String>>,
    lines: Receiver<Vec<u8>>,
    timeout: Duration,
    last_id: i64,
    /// Its error for `initialize`, which is no failure if it then lists its tools.
    refusal: Option<String>,
    /// The last lines of its output that were not JSON.
    printed: VecDeque<String>,
}

impl Server {
    fn start(program: &OsString, arguments: &[OsString], timeout: Duration) -> Result<Server, String> {
        let spawned =
            Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| format!("cannot start {}: {error}", program.display()))?;
        let ((input, messages), (sender, lines)) = (mpsc::channel::<String>(), mpsc::sync_channel(1));
        if let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) {
            thread::spawn(move || {
                messages.iter().try_for_each(|message| stdin.write_all(message.as_bytes()))
            });
            thread::spawn(move || read_lines(stdout, &sender));
        }
        Ok(Server {
            child,
            input: Some(input),
            lines,
            timeout,
            last_id: 0,
            refusal: None,
            printed: VecDeque::new(),
        })
    }

    /// Returns the parameters that each request needs. The handshake comes first because every server
    /// answers it, if only with an error, while an older one may meet anything else with silence.
    fn open(&mut self) -> Result<Json, String> {
        let client = json!({"name": "aontu", "version": VERSION});
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        self.refusal = self.request("initialize", &hello)?.err();
        if self.refusal.is_none() {
            self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
            return Ok(json!({}));
        }
        Ok(json!({"_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": client,
        }}))
    }

    /// Adds what the server itself said. Its standard error has gone straight to ours.
    fn with_last_words(&mut self, mut failure: String) -> String {
        if let Some(status) = self.close().filter(|status| !status.success()) {
            failure += &format!(" ({status})");
        }
        if let Some(refusal) = &self.refusal {
            failure += &format!("\n  it answered initialize with: {refusal}");
        }
        self.printed.iter().fold(failure, |failure, line| format!("{failure}\n  it printed: {line}"))
    }

    /// Ends its input, and gives its status if it then exits.
    fn close(&mut self) -> Option<ExitStatus> {
        let (grace, closed) = (self.input.take().map_or(Duration::ZERO, |_| GRACE), Instant::now());
        while matches!(self.child.try_wait(), Ok(None)) && closed.elapsed() < grace {
            thread::sleep(Duration::from_millis(1));
        }
        self.child.try_wait().ok().flatten()
    }

    /// A server that has gone shows as the end of its output.
    fn send(&self, message: String) {
        self.input.iter().for_each(|input| _ = input.send(format!("{message}\n")));
    }

    /// The JSON text of the answer's `result`, or of its `error`.
    fn request(&mut self, method: &str, params: &Json) -> Result<Result<String, String>, String> {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}).to_string(),
        );
        let (started, mut tape) = (Instant::now(), Tape::default());
        loop {
            let left = self.timeout.checked_sub(started.elapsed()).ok_or(RecvTimeoutError::Timeout);
            let line = left.and_then(|left| self.lines.recv_timeout(left)).map_err(|error| match error {
                RecvTimeoutError::Timeout => {
                    format!("the server did not answer {method} within {:?}", self.timeout)
                }
                RecvTimeoutError::Disconnected => format!("the server ended before it answered {method}"),
            })?;
            if line.len() > LINE_LIMIT {
                return Err(format!(
                    "the server sent a line longer than the limit of {} MiB",
                    LINE_LIMIT >> 20
                ));
            }
            let message = match tape.read(&line, Format::Json) {
                Ok(message) => message,
                Err(error) if line.starts_with(b"{") => {
                    return Err(format!("the server sent bad JSON: {error}"));
                }
                // Many servers print a banner where they should not.
                Err(_) => {
                    self.printed.drain(..self.printed.len().saturating_sub(PRINTED_LINES - 1));
                    self.printed.push_back(
                        String::from_utf8_lossy(line.trim_ascii_end()).chars().take(500).collect(),
                    );
                    continue;
                }
            };
            let Some(id) = message.get("id") else { continue };
            if let Some(asked) = message.get("method") {
                let answer = match asked.as_str() {
                    Some("ping") => r#""result":{}"#,
                    _ => r#""error":{"code":-32601,"message":"Method not found"}"#,
                };
                self.send(format!(r#"{{"jsonrpc":"2.0","id":{},{answer}}}"#, id.raw()));
            } else if id.as_i64() == Some(self.last_id) || id.kind() == Kind::Null {
                let error = || message.get("error").unwrap_or(message).to_json();
                return Ok(message.get("result").map(|result| result.raw().to_owned()).ok_or_else(error));
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.close();
        // Killing fails only if it has already exited.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_lines(stdout: ChildStdout, sender: &SyncSender<Vec<u8>>) {
    let mut reader = BufReader::new(stdout);
    loop {
        let mut line = Vec::new();
        let read = reader.by_ref().take(LINE_LIMIT as u64 + 1).read_until(b'\n', &mut line);
        if !matches!(read, Ok(1..)) || sender.send(line).is_err() {
            return;
        }
    }
}
