//! The proxy as a process. Its child only joins it to two named pipes, so that a test can be the server too.

mod lines;
mod process;
mod real;
mod results;
mod words;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::support::Folder;

const REGISTRY: &str = r#"
argschemas: type(close({
  echo: close({ text?: string, n?: integer })
  mine: close({ limit: *10 | integer & max(50), user: string })
  purge: close({ table: string })
  secret: close({})
  slow: close({})
  wait: close({})
  roots: close({})
}))
tools: echo: { description: "Says it back.", side_effect: readonly }
tools: mine: from_identity: user: id
tools: purge: requires_approval: true
tools: secret: allowed_roles: [admin]
tools: slow: timeout_ms: 50
"#;
/// It ends when the test closes the server's output.
const BRIDGE: &str = "exec 3<&0; cat <&3 >to-server & cat from-server; exit 7";
/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// One end of a conversation.
struct End {
    output: Option<Box<dyn Write + Send>>,
    lines: Receiver<String>,
}

fn folder() -> Folder {
    Folder::with(&[("r.aon", REGISTRY), ("s.json", r#"{"role": "support", "id": "u_7"}"#)])
}

/// The proxy, and the server's input and output.
fn start(folder: &Folder, options: &[&str]) -> (Child, File, File) {
    let proxy = spawn(folder, options);
    (proxy, File::open(folder.path("to-server")).unwrap(), File::create(folder.path("from-server")).unwrap())
}

fn spawn(folder: &Folder, options: &[&str]) -> Child {
    assert!(
        Command::new("mkfifo")
            .args(["to-server", "from-server"].map(|name| folder.path(name)))
            .status()
            .unwrap()
            .success()
    );
    folder.write(
        "servers.json",
        &json!({"mcpServers": {"s": {"command": "sh", "args": ["-c", BRIDGE]}}}).to_string(),
    );
    let command: &[&str] = if options.contains(&"--servers") { &[] } else { &["--", "sh", "-c", BRIDGE] };
    let arguments = [&["proxy", "--session", "s.json"], options, command].concat();
    folder.command(&arguments).stderr(File::create(folder.path("stderr")).unwrap()).spawn().unwrap()
}

fn call(id: impl Into<Json>, tool: &str, arguments: Json) -> Json {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

fn hello(capabilities: Json) -> Json {
    let client = json!({"name": "t", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client});
    json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params})
}

fn text(answer: &Json) -> &str {
    answer["result"]["content"][0]["text"].as_str().unwrap()
}

impl End {
    fn new(input: impl Read + Send + 'static, output: impl Write + Send + 'static) -> End {
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(input).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        End { output: Some(Box::new(output)), lines }
    }

    fn client_of(proxy: &mut Child) -> End {
        End::new(proxy.stdout.take().unwrap(), proxy.stdin.take().unwrap())
    }

    fn send(&mut self, line: impl ToString) {
        self.output.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn line(&self) -> String {
        self.lines.recv_timeout(PATIENCE).unwrap()
    }

    fn next(&self) -> Json {
        serde_json::from_str(&self.line()).unwrap()
    }

    fn ask(&mut self, line: impl ToString) -> Json {
        self.send(line);
        self.next()
    }
}
