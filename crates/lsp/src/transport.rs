//! Messages on standard input and output.
//!
//! `lsp_server::Connection` sends only JSON trees, and building one for a large registry's symbols takes
//! several times as long as evaluating it. So results travel as text.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{Receiver, channel};

use lsp_server::{ErrorCode, Message, RequestId};
use serde_json::{Value as Json, json};

/// Read ahead on a thread, so that the server can see whether more edits are waiting.
pub fn incoming() -> Receiver<io::Result<Message>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = next_message(&mut input).transpose() {
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

/// A malformed message is answered with an error, and passed over.
fn next_message(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    while let Some(body) = next_body(input)? {
        let error = match serde_json::from_slice(&body) {
            Ok(message) => return Ok(Some(message)),
            Err(error) => error,
        };
        let (id, code) = match serde_json::from_slice::<Json>(&body) {
            Ok(json) => (json.get("id").cloned(), ErrorCode::InvalidRequest),
            Err(_) => (None, ErrorCode::ParseError),
        };
        let id = id.filter(|id| id.is_string() || id.is_number());
        let error = json!({ "code": code as i32, "message": format!("the message is malformed: {error}") });
        send_text(&[&json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()])?;
    }
    Ok(None)
}

/// After a wrong or missing length, the rest of that message stands before the next header, on its line.
fn next_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let (mut line, mut length) = (Vec::new(), None);
    while input.read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = text.rsplit_once("content-length:") {
            length = value.trim().parse().ok();
        } else if let Some(length) = length.filter(|_| text.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            return Ok(Some(body));
        }
        line.clear();
    }
    Ok(None)
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

pub fn send_result(id: &RequestId, json: &str) -> io::Result<()> {
    send_text(&[r#"{"jsonrpc":"2.0","id":"#, &serde_json::to_string(id)?, r#","result":"#, json, "}"])
}

fn send_text(parts: &[&str]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    write!(output, "Content-Length: {}\r\n\r\n", parts.iter().map(|part| part.len()).sum::<usize>())?;
    parts.iter().try_for_each(|part| output.write_all(part.as_bytes()))?;
    output.flush()
}
