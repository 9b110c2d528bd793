//! The gateway as a process, before servers of each era and transport.

mod client;
mod guarding;
mod servers;
mod transport;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use client::Client;
use serde_json::{Value as Json, json};

use crate::support::Folder;

/// Two on standard input and two over HTTP, the second of each modern.
const SERVERS: [&str; 4] = ["old", "new", "oldweb", "newweb"];
const TOOLS: &str = r#"
argschemas: {
  S_echo: {}, S_whoami: {}, S_wait: {}, S_slow: {}, S_die: {}, S_purge: {}, S_ask: {}, S_big: {}, S_taint: {}
  S_send: {}, S_grow: {}, S_limited: {}, S_locate: close({ region: *"zürich" | string })
}
tools: S_slow: timeout_ms: 80
tools: S_purge: requires_approval: true
tools: S_taint: on_call: untrusted: true
tools: S_send: rules: clean: { of: recall(untrusted), require: false }
tools: S_grow: allowed_roles: [admin]
tools: S_limited: rate_limit: { per_minute: 0.01, burst: 1 }
tools: S_locate: mcp_headers: region: Region
"#;
const POLICY: &str = r#"
principal: [user]
memory: untrusted: keep: flag
resources: re("://docs/")
prompts: re("review$")
on_read: untrusted: true
"#;
const TOKENS: &str = r#"{
  "ana-token-0123456789": {"user": "ana", "role": "admin"}, "ana-token-2-0123456789": {"user": "ana", "role": "admin"},
  "bob-token-0123456789": {"user": "bob"}, "cyd-token-0123456789": {"user": "cyd", "cwd": "/srv/cyd"},
  "eve-token-0123456789": {"user": "eve"}
}"#;
const JWT_SECRET: &str = "a secret that is at least 32 bytes long";
/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Gateway {
    folder: Folder,
    process: Child,
    address: String,
    /// Each ends with its input.
    remotes: Vec<(Child, String)>,
}

fn registry() -> String {
    SERVERS.iter().fold(POLICY.into(), |text, server| text + &TOOLS.replace("S_", &format!("{server}__")))
}

fn era_of(server: &str) -> &'static str {
    if server.starts_with("new") { "modern" } else { "legacy" }
}

fn start_remote(folder: &Folder, name: &str, port: &str) -> (Child, String) {
    let mut command = Command::new("python3");
    command.args(["server.py", name, era_of(name), port]).current_dir(folder.path(""));
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (server, port)
}

fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Gateway {
    fn start(options: &[&str]) -> Gateway {
        Gateway::with(options, |_| {})
    }

    fn with(options: &[&str], change: impl FnOnce(&mut Json)) -> Gateway {
        let folder = Folder::with(&[
            ("server.py", include_str!("server.py")),
            ("r.aon", &registry()),
            ("t.json", TOKENS),
            ("jwt.key", JWT_SECRET),
        ]);
        let remotes = Vec::from(["oldweb", "newweb"].map(|name| start_remote(&folder, name, "0")));
        let local = |name| json!({"command": "python3", "args": ["server.py", name, era_of(name)], "env": {"OWN": "${NOTHING:-own}"}});
        let remote =
            |port| json!({"url": format!("http://localhost:{port}/mcp"), "headers": {"X-Key": "${SECRET}"}});
        let mut servers = json!({"old": local("old"), "new": local("new"), "oldweb": remote(&remotes[0].1), "newweb": remote(&remotes[1].1)});
        change(&mut servers);
        folder.write("servers.json", &json!({"mcpServers": servers}).to_string());
        let own = ["gateway", "r.aon", "--servers", "servers.json", "--listen", "127.0.0.1:0"];
        let tokens: &[&str] = if options.contains(&"--jwt-key") { &[] } else { &["--tokens", "t.json"] };
        let mut command = folder.command(&[&own, tokens, options].concat());
        let process = command
            .env("SECRET", "theirs")
            .stderr(std::fs::File::create(folder.path("stderr")).unwrap())
            .spawn()
            .unwrap();
        let address = eventually(|| {
            Some(folder.read("stderr").split_once("http://")?.1.split_once("/mcp")?.0.to_owned())
        });
        Gateway { folder, process, address, remotes }
    }

    fn modern(&self, user: &str) -> Client {
        Client {
            address: self.address.clone(),
            token: format!("{user}-0123456789"),
            session: None,
            more: Vec::new(),
        }
    }

    fn legacy(&self, user: &str) -> Client {
        self.modern(user).with_handshake("2025-11-25")
    }

    fn in_both_eras(&self, user: &str) -> [Client; 2] {
        [self.legacy(user), self.modern(user)]
    }

    /// What a server has got with this method, each with its headers.
    fn heard(&self, server: &str, method: &str) -> Vec<Json> {
        let log = std::fs::read_to_string(self.folder.path(&format!("{server}.log"))).unwrap_or_default();
        let lines = log.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
        lines.filter(|line| line["message"]["method"] == method).collect()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.folder.read("stderr"));
        }
        for process in self.remotes.iter_mut().map(|(process, _)| process).chain([&mut self.process]) {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}
