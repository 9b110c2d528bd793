//! Messages on standard input and output.
//!
//! `lsp_server::Connection` sends only JSON trees, and building one for a large registry's symbols takes
//! several times as long as evaluating it. So results travel as text.

use std::io::{self, Write};
use std::sync::mpsc::{Receiver, channel};

use lsp_server::{Message, RequestId};

/// Read ahead on a thread, so that the server can see whether more edits are waiting.
pub fn incoming() -> Receiver<io::Result<Message>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = Message::read(&mut input).transpose() {
            if sender.send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

pub fn send_result(id: &RequestId, json: &str) -> io::Result<()> {
    let head = format!(r#"{{"jsonrpc":"2.0","id":{},"result":"#, serde_json::to_string(id)?);
    let mut output = io::stdout().lock();
    write!(output, "Content-Length: {}\r\n\r\n{head}{json}}}", head.len() + json.len() + 1)?;
    output.flush()
}
