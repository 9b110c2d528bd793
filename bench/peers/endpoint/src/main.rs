//! With an address it serves HTTP there, in both eras and without sessions. With none it is a 2025-11-25 server on stdio.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    let Some(address) = std::env::args().nth(1) else {
        for line in io::stdin().lines() {
            if let Some(answer) = answer(line?.as_bytes(), false) {
                io::stdout().write_all(format!("{answer}\n").as_bytes())?;
            }
        }
        return Ok(());
    };
    for stream in TcpListener::bind(address)?.incoming().flatten() {
        std::thread::spawn(move || converse(&stream));
    }
    Ok(())
}

fn answer(request: &[u8], knows_modern: bool) -> Option<Value> {
    let request: Value = serde_json::from_slice(request).ok()?;
    let (id, capabilities) = (request.get("id")?, json!({"tools": {}}));
    let mut result = match request["method"].as_str()? {
        "initialize" => {
            let about = json!({"name": "endpoint", "version": "1"});
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": about})
        }
        "server/discover" if knows_modern => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities})
        }
        "tools/list" => json!({"tools": [{"name": "search", "inputSchema": {"type": "object"}}]}),
        "tools/call" => json!({"content": [{"type": "text", "text": "done"}]}),
        _ => {
            return Some(
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Unknown."}}),
            );
        }
    };
    if request["params"]["_meta"].get("io.modelcontextprotocol/protocolVersion").is_some() {
        result["resultType"] = "complete".into();
    }
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn converse(mut stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut line, mut length) = (BufReader::new(stream), String::new(), 0);
    while input.read_line(&mut line)? > 0 {
        if let Some(given) = line.to_ascii_lowercase().strip_prefix("content-length:") {
            length = given.trim().parse().map_err(io::Error::other)?;
        } else if line == "\r\n" {
            let mut request = vec![0; std::mem::take(&mut length)];
            input.read_exact(&mut request)?;
            let (status, body) = match answer(&request, true) {
                Some(answer) => ("200 OK", answer.to_string()),
                None if request.is_empty() => ("405 Method Not Allowed", String::new()),
                None => ("202 Accepted", String::new()),
            };
            let head = format!("content-type: application/json\r\ncontent-length: {}", body.len());
            stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}").as_bytes())?;
        }
        line.clear();
    }
    Ok(())
}
