//! What a call costs the gateway, beside nginx and the two packages named `mcp-proxy`; its memory; and its stores.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Map, Value, json};

use crate::load::{self, Load, Server};
use crate::programs::{self, on_path};
use crate::table::{heading, megabytes, ratio, row, seconds};
use crate::{Bench, Outcome};

/// The servers take turns this often, so that a change in the machine's load falls on each alike.
const TURNS: usize = 10;
const CONNECTIONS: usize = 32;
const SESSIONS: usize = 1000;
const REGISTRY: &str = r#"namespace: bench
principal: [user]
memory: spent: { keep: total, per: principal }
argschemas: search: close({ query: string & length(max(200)), limit?: integer & min(1) & max(50) })
argschemas: pay: $.argschemas.search
tools: search: description: "Search."
tools: pay: { on_call: spent: argument(limit), rules: cap: require: limit: max(sub(1000000000, recall(spent))) }
"#;
const ARGUMENTS: &str = r#""arguments":{"query":"how to renew the wiki certificate","limit":10}"#;

struct Stage<'b> {
    bench: &'b Bench,
    folder: PathBuf,
    endpoint: PathBuf,
    upstream: Server,
}

/// A server, and the calls that it is sent.
struct Trial<'t> {
    server: &'t Server,
    /// For each connection, the headers of a 2025-11-25 session. With none, the calls are of 2026-07-28.
    sessions: Vec<String>,
    tool: &'static str,
    users: usize,
    connections: usize,
    /// nginx works in child processes. The others' children are the server behind them.
    has_workers: bool,
    calls: f64,
    wall: f64,
    cpu: f64,
}

pub fn measure(bench: &Bench) -> Outcome {
    let stage = Stage::new(bench)?;
    beside_nginx(&stage)?;
    beside_packages(&stage)?;
    memory(&stage)?;
    stores(&stage)
}

fn beside_nginx(stage: &Stage) -> Outcome {
    let Some(nginx) = on_path("nginx") else {
        eprintln!("left out nginx: put it on the PATH");
        return Ok(());
    };
    let nginx = Server::start(|address| {
        let folders =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path temp;"));
        let (folders, upstream) = (folders.join(" "), stage.upstream.address);
        let settings = format!(
            "daemon off; worker_processes auto; pid nginx.pid; events {{}}
            http {{ access_log off; keepalive_requests 10000000; {folders}
              upstream mcp {{ server {upstream}; keepalive 64; keepalive_requests 10000000; }}
              server {{ listen {address} reuseport;
                location / {{ proxy_pass http://mcp; proxy_http_version 1.1; proxy_set_header Connection ''; }} }} }}"
        );
        fs::write(stage.folder.join("nginx.conf"), settings)?;
        let mut command = Command::new(nginx);
        command.arg("-p").arg(&stage.folder).args(["-e", "stderr", "-c", "nginx.conf"]);
        Ok(command)
    })?;
    let gateway = stage.gateway("http.json", &[])?;
    heading(
        "CPU for a call to an HTTP server (target: at most 1.5x)",
        &["Connections", "nginx", "Gateway, 2026-07-28", "Ratio", "Gateway, 2025-11-25", "Ratio"],
    );
    for connections in [1, CONNECTIONS] {
        let new = |server| Trial::new(server, connections);
        let mut trials =
            [Trial { has_workers: true, ..new(&nginx) }, new(&gateway), new(&gateway).in_sessions()?];
        stage.take_turns(&mut trials)?;
        let [nginx, modern, legacy] = trials.map(|trial| trial.cpu / trial.calls);
        let costs =
            [seconds(nginx), seconds(modern), ratio(modern, nginx), seconds(legacy), ratio(legacy, nginx)];
        row(&[&connections.to_string(), &costs.join(" | ")]);
    }
    Ok(())
}

fn beside_packages(stage: &Stage) -> Outcome {
    let gateway = stage.gateway("stdio.json", &[])?;
    heading(
        "CPU for a call to a stdio server (target: at least 20x)",
        &["Peer", "Connections", "Peer", "Gateway", "Peer against gateway"],
    );
    let peers = programs::home().join("peers");
    for (name, program, remedy) in [
        ("npm", "node/node_modules/.bin/mcp-proxy", "run `npm install` in bench/peers/node"),
        (
            "PyPI",
            "../target/mcp-proxy/bin/mcp-proxy",
            "install it in a virtual environment, bench/target/mcp-proxy",
        ),
    ] {
        if !peers.join(program).exists() {
            eprintln!("left out {name}'s mcp-proxy: {remedy}");
            continue;
        }
        let peer = Server::start(|address| {
            let mut command = Command::new(peers.join(program));
            command.args(["--host", "127.0.0.1", "--port", &address.port().to_string()]);
            if name == "PyPI" {
                command.args(["--log-level", "ERROR"]);
            }
            command.arg("--").arg(&stage.endpoint);
            Ok(command)
        })?;
        for connections in [1, CONNECTIONS] {
            let new = |server| Trial::new(server, connections).in_sessions();
            let mut trials = [new(&peer)?, new(&gateway)?];
            stage.take_turns(&mut trials)?;
            let [peer, own] = trials.map(|trial| trial.cpu / trial.calls);
            let name = format!("`mcp-proxy` of {name}");
            row(&[&name, &connections.to_string(), &seconds(peer), &seconds(own), &ratio(peer, own)]);
        }
    }
    Ok(())
}

fn memory(stage: &Stage) -> Outcome {
    heading("The gateway's resident memory", &["Server", "When", "Memory"]);
    for (kind, servers) in [("HTTP", "http.json"), ("stdio, shared", "stdio.json")] {
        let report = |gateway: &Server, when: &str| -> Outcome {
            row(&[kind, when, &megabytes(gateway.kibibytes("VmRSS:")? * 1024.0)]);
            Ok(())
        };
        let gateway = stage.gateway(servers, &[])?;
        let (mut trial, mut streams) = (Trial::new(&gateway, SESSIONS).in_sessions()?, Vec::new());
        for (user, session) in trial.sessions.iter().enumerate() {
            streams.push(gateway.ask(&request("GET", user, session, ""))?);
            gateway.ask(&trial.request(user, 1))?;
        }
        report(
            &gateway,
            "1,000 users, each with a session, an open stream and one call (target: under 100 MB)",
        )?;

        let gateway = stage.gateway(servers, &[])?;
        trial = Trial::new(&gateway, CONNECTIONS);
        for calls in [100_000, 1_000_000].map(|calls| stage.bench.scaled(calls)) {
            while trial.calls < calls as f64 {
                trial.turn(calls - trial.calls as usize)?;
            }
            report(&gateway, &format!("after {calls} calls"))?;
        }
    }
    Ok(())
}

fn stores(stage: &Stage) -> Outcome {
    let mut cluster = Command::new("python3");
    cluster.arg(programs::home().join("../use-cases/team-gateway/cluster.py"));
    let mut cluster = cluster.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut line = String::new();
    BufReader::new(cluster.stdout.take().ok_or("no output")?).read_line(&mut line)?;
    let Some((postgres, url)) = line.trim().split_once(' ') else {
        eprintln!("left out PostgreSQL: install it");
        return Ok(());
    };
    let postgres = postgres.parse()?;
    let (embedded, remote) =
        (stage.gateway("http.json", &[])?, stage.gateway("http.json", &["--state", url])?);
    heading(
        "A call that reads and adds to its user's total",
        &["Store", "Connections", "Users", "Calls a second", "Gateway's CPU", "PostgreSQL's CPU"],
    );
    for (connections, users) in [(1, 1), (CONNECTIONS, 1), (CONNECTIONS, CONNECTIONS)] {
        let mut trials =
            [&embedded, &remote].map(|it| Trial { tool: "pay", users, ..Trial::new(it, connections) });
        let before = load::cpu(postgres, true)?;
        stage.take_turns(&mut trials)?;
        let database = seconds((load::cpu(postgres, true)? - before) / trials[1].calls);
        for ((store, database), trial) in
            [("embedded", ""), ("PostgreSQL", &database)].into_iter().zip(trials)
        {
            let (rate, cpu) = (format!("{:.0}", trial.calls / trial.wall), seconds(trial.cpu / trial.calls));
            row(&[store, &connections.to_string(), &users.to_string(), &rate, &cpu, database]);
        }
    }
    drop(remote);
    cluster.wait()?;
    Ok(())
}

impl Stage<'_> {
    fn new(bench: &Bench) -> Outcome<Stage<'_>> {
        let (folder, endpoint) =
            (bench.folder.join("gateway"), programs::build(programs::home(), "endpoint", "peer")?);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        let upstream = Server::start(|address| {
            let mut command = Command::new(&endpoint);
            command.arg(address.to_string());
            Ok(command)
        })?;
        let servers = |entry: Value| json!({"mcpServers": {"endpoint": entry}}).to_string();
        let tokens: Map<_, _> =
            (0..SESSIONS).map(|user| (format!("token-{user}"), json!({"user": user}))).collect();
        fs::write(
            folder.join("http.json"),
            servers(json!({"url": format!("http://{}/mcp", upstream.address)})),
        )?;
        fs::write(folder.join("stdio.json"), servers(json!({"command": endpoint, "shared": true})))?;
        fs::write(folder.join("tokens.json"), json!(tokens).to_string())?;
        fs::write(folder.join("registry.aon"), REGISTRY)?;
        Ok(Stage { bench, folder, endpoint, upstream })
    }

    fn gateway(&self, servers: &str, flags: &[&str]) -> Outcome<Server> {
        Server::start(|address: SocketAddr| {
            let mut command = Command::new(&self.bench.programs.aontu);
            command.current_dir(&self.folder).env("XDG_STATE_HOME", &self.folder);
            command.args(["gateway", "registry.aon", "--tokens", "tokens.json", "--servers", servers]);
            command.args(["--listen", &address.to_string()]).args(flags);
            Ok(command)
        })
    }

    /// A first turn warms each server, and does not count.
    fn take_turns(&self, trials: &mut [Trial]) -> Outcome {
        for turn in 0..=self.bench.scaled(TURNS) {
            for trial in &mut *trials {
                if turn == 1 {
                    (trial.calls, trial.wall, trial.cpu) = (0.0, 0.0, 0.0);
                }
                trial.turn(20_000)?;
            }
        }
        Ok(())
    }
}

impl Trial<'_> {
    fn new(server: &Server, connections: usize) -> Trial<'_> {
        let (sessions, has_workers, calls, wall, cpu) = Default::default();
        Trial {
            server,
            sessions,
            tool: "search",
            users: connections,
            connections,
            has_workers,
            calls,
            wall,
            cpu,
        }
    }

    fn in_sessions(mut self) -> Outcome<Self> {
        let about = json!({"name": "bench", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
        let hello =
            json!({"jsonrpc": "2.0", "id": "hello", "method": "initialize", "params": params}).to_string();
        for user in 0..self.connections {
            let (head, _) = self.server.ask(&request("POST", user, "", &hello))?;
            let id = load::header(&head, "mcp-session-id").ok_or("no session")?;
            let session = format!("mcp-protocol-version: 2025-11-25\r\nmcp-session-id: {id}\r\n");
            let ready = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
            self.server.ask(&request("POST", user, &session, ready))?;
            self.sessions.push(session);
        }
        Ok(self)
    }

    fn request(&self, connection: usize, id: usize) -> String {
        let (tool, user) = (self.tool, connection % self.users);
        let call = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"{tool}",{ARGUMENTS}"#
        );
        if let Some(session) = self.sessions.get(connection) {
            return request("POST", user, session, &format!("{call}}}}}"));
        }
        let headers =
            format!("mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}\r\n");
        let version = r#""io.modelcontextprotocol/protocolVersion":"2026-07-28""#;
        let meta = format!(r#"{version},"io.modelcontextprotocol/clientCapabilities":{{}}"#);
        request("POST", user, &headers, &format!(r#"{call},"_meta":{{{meta}}}}}}}"#))
    }

    fn turn(&mut self, requests: usize) -> Outcome {
        let (cpu, start) = (load::cpu(self.server.id(), self.has_workers)?, Instant::now());
        let request = &|connection, id| self.request(connection, id + self.calls as usize + 2);
        let load = Load { request, expected: r#""text":"done""#, connections: self.connections, requests };
        self.calls += load.run(self.server.address)? as f64;
        self.wall += start.elapsed().as_secs_f64();
        self.cpu += load::cpu(self.server.id(), self.has_workers)? - cpu;
        Ok(())
    }
}

fn request(method: &str, user: usize, headers: &str, body: &str) -> String {
    let kinds = "content-type: application/json\r\naccept: application/json, text/event-stream";
    let head = format!("host: localhost\r\nauthorization: Bearer token-{user}\r\n{kinds}\r\n{headers}");
    format!("{method} /mcp HTTP/1.1\r\n{head}content-length: {}\r\n\r\n{body}", body.len())
}
