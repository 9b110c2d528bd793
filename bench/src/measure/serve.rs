//! `aontu serve` on the refund desk, under a closed loop of keep-alive connections on loopback. Every run
//! is bounded in requests and in time. The server's CPU time and memory come from /proc, so it needs Linux.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::table::{heading, ratio, row, seconds};
use crate::{Bench, Outcome, programs};

const CONNECTIONS: usize = 32;
const ROUNDS: usize = 5;
const LONGEST_RUN: Duration = Duration::from_secs(2);

const CREATE: &str =
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(open(sys.argv[2]).read())";

struct Server(Child);

struct Load {
    name: &'static str,
    request: String,
    /// What every answer must hold.
    expected: &'static str,
    connections: usize,
    requests: usize,
}

#[derive(Clone, Copy)]
struct Sample {
    per_second: f64,
    cpu: f64,
}

pub fn measure(bench: &Bench) -> Outcome {
    let (server, address) = Server::start(bench)?;
    let post = |route: &str, body: &str| {
        let head = "HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer session-sofia\r\ncontent-type: application/json";
        format!("POST /db/support/{route} {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    };
    let health = "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n".to_owned();
    let read = post("query/openOrders", r#"{"args":{}}"#);
    let write = post("execute/requestRefund", r#"{"args":{"orderId":1,"reason":"Arrived damaged"}}"#);
    let load = |name, request: &String, expected, connections, requests| Load {
        name,
        request: request.clone(),
        expected,
        connections,
        requests: bench.scaled(requests),
    };
    let loads = [
        load("`/health`", &health, r#""status":"ok""#, CONNECTIONS, 100_000),
        load("a read of two rows", &read, r#""id":2"#, CONNECTIONS, 100_000),
        load("a durable write", &write, r#""changes":1"#, 1, 3_000),
        load("a durable write", &write, r#""changes":1"#, CONNECTIONS, 40_000),
    ];
    let mut samples = vec![Vec::new(); loads.len()];
    for _ in 0..ROUNDS {
        for (load, samples) in loads.iter().zip(&mut samples) {
            let (cpu, start) = (server.cpu()?, Instant::now());
            let answered = load.run(address)? as f64;
            samples.push(Sample {
                per_second: answered / start.elapsed().as_secs_f64(),
                cpu: (server.cpu()? - cpu) / answered,
            });
        }
    }
    let median = |index: usize, part: fn(&Sample) -> f64| {
        let mut values: Vec<f64> = samples[index].iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let (rate, cpu) = (|index| median(index, |one| one.per_second), |index| median(index, |one| one.cpu));
    heading(
        "The server: the refund desk over loopback",
        &["Call", "Connections", "Calls a second", "Server CPU a call"],
    );
    for (index, load) in loads.iter().enumerate() {
        row(&[
            load.name,
            &load.connections.to_string(),
            &format!("{:.0}", rate(index)),
            &seconds(cpu(index)),
        ]);
    }
    heading("The server against its targets", &["Figure", "Measured", "Target"]);
    row(&["A read's CPU against `/health`", &ratio(cpu(1), cpu(0)), "at most 2x"]);
    row(&["Durable writes, 32 connections against one", &ratio(rate(3), rate(2)), "at least 10x"]);
    row(&["Peak resident memory", &format!("{:.1} MiB", server.peak_kibibytes()? / 1024.0), "under 30 MiB"]);
    Ok(())
}

impl Server {
    fn start(bench: &Bench) -> Outcome<(Server, SocketAddr)> {
        let (desk, folder) = (programs::home().join("../use-cases/refund-desk"), bench.folder.join("serve"));
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        let database = folder.join("support.db");
        if !Command::new("python3")
            .args(["-c", CREATE])
            .args([&database, &desk.join("schema.sql")])
            .status()?
            .success()
        {
            return Err("python3 could not create the database".into());
        }
        let mut command = Command::new(&bench.programs.aontu);
        command.arg("serve").arg(desk.join("registry.aon")).arg("--db").arg(database);
        command.arg("--tokens").arg(desk.join("tokens.json")).args(["--listen", "127.0.0.1:0"]);
        let mut server = Server(command.stderr(Stdio::piped()).spawn()?);
        let mut line = String::new();
        BufReader::new(server.0.stderr.take().ok_or("no log")?).read_line(&mut line)?;
        let (_, address) =
            line.split_once("http://").ok_or_else(|| format!("the server did not start: {line}"))?;
        Ok((server, address.trim().parse()?))
    }

    /// Seconds on a core, over all threads, the kernel's part included.
    fn cpu(&self) -> Outcome<f64> {
        let mut total = 0.0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.0.id()))? {
            let counters = fs::read_to_string(thread?.path().join("schedstat"))?;
            total += counters.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9;
        }
        Ok(total)
    }

    fn peak_kibibytes(&self) -> Outcome<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
        Ok(peak.trim_end_matches("kB").trim().parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Load {
    /// The number of calls answered. Each connection sends its next call when it has the last answer.
    fn run(&self, address: SocketAddr) -> Outcome<usize> {
        let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(self.connections));
        let mut connections = Vec::new();
        for index in 0..self.connections {
            let mut stream = std::net::TcpStream::connect(address)?;
            stream.set_nodelay(true)?;
            stream.write_all(self.request.as_bytes())?;
            stream.set_nonblocking(true)?;
            let mut stream = TcpStream::from_std(stream);
            poll.registry().register(&mut stream, Token(index), Interest::READABLE)?;
            connections.push((stream, String::new()));
        }
        let (start, mut sent, mut answered) = (Instant::now(), self.connections, 0);
        let mut buffer = [0; 4096];
        while answered < sent {
            poll.poll(&mut events, Some(Duration::from_secs(10)))?;
            if events.is_empty() {
                return Err("the server stopped answering".into());
            }
            for event in &events {
                let (stream, answer) = &mut connections[event.token().0];
                match stream.read(&mut buffer) {
                    Ok(0) => return Err("the server closed a connection".into()),
                    Ok(length) => answer.push_str(std::str::from_utf8(&buffer[..length])?),
                    Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                    Err(error) => return Err(error.into()),
                }
                if !is_whole(answer) {
                    continue;
                }
                if !answer.starts_with("HTTP/1.1 200") || !answer.contains(self.expected) {
                    return Err(format!("{} got a wrong answer: {answer}", self.name).into());
                }
                answer.clear();
                answered += 1;
                if sent < self.requests && start.elapsed() < LONGEST_RUN {
                    stream.write_all(self.request.as_bytes())?;
                    sent += 1;
                }
            }
        }
        Ok(answered)
    }
}

fn is_whole(answer: &str) -> bool {
    let Some((head, body)) = answer.split_once("\r\n\r\n") else { return false };
    head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()) == Some(body.len())
}
