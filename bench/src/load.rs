//! Servers on loopback, and a closed loop of keep-alive connections to load them with. Every run is bounded in
//! requests and in time. A server's CPU time and memory come from /proc, so it needs Linux.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};

use crate::Outcome;

const LONGEST_RUN: Duration = Duration::from_secs(2);

pub struct Server {
    child: Child,
    pub address: SocketAddr,
}

#[derive(Clone, Copy)]
pub struct Load<'l> {
    /// From the number of the connection, and one that no other request of the run has.
    pub request: &'l dyn Fn(usize, usize) -> String,
    /// What every answer must hold.
    pub expected: &'l str,
    pub connections: usize,
    pub requests: usize,
}

impl Server {
    /// The command is made for a port that is free.
    pub fn start(command: impl FnOnce(SocketAddr) -> Outcome<Command>) -> Outcome<Server> {
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = command(address)?;
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let (mut server, start) = (Server { child, address }, Instant::now());
        while std::net::TcpStream::connect(address).is_err() {
            if server.child.try_wait()?.is_some() || start.elapsed() > Duration::from_secs(60) {
                return Err(format!("it did not start: {command:?}").into());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// A line of /proc's `status`, such as `VmRSS:`.
    pub fn kibibytes(&self, field: &str) -> Outcome<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id()))?;
        let size = status.lines().find_map(|line| line.strip_prefix(field)).ok_or("no such field")?;
        Ok(size.trim_end_matches("kB").trim().parse()?)
    }

    /// The head of the answer, and the connection.
    pub fn ask(&self, request: &str) -> Outcome<(String, std::net::TcpStream)> {
        let mut stream = std::net::TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(Duration::from_secs(30)))?;
        stream.write_all(request.as_bytes())?;
        let lines =
            BufReader::new(&stream).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let head = lines.collect::<io::Result<Vec<_>>>()?.join("\n");
        if !head.starts_with("HTTP/1.1 20") {
            return Err(format!("{request} was answered {head}").into());
        }
        Ok((head, stream))
    }
}

impl Drop for Server {
    /// It must have the chance to stop its own children.
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = Command::new("sh").args(["-c", "kill $0", &self.id().to_string()]).status();
            let _ = self.child.wait();
        }
    }
}

/// Seconds on a core, the kernel's part included, to the nearest 10 ms. Threads that have ended count too.
pub fn cpu(process: u32, with_children: bool) -> Outcome<f64> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
    let ticks = fields.skip(11).take(if with_children { 4 } else { 2 }).map(str::parse::<f64>);
    let mut total = ticks.sum::<Result<f64, _>>()? / 100.0;
    if with_children {
        for child in
            fs::read_to_string(format!("/proc/{process}/task/{process}/children"))?.split_whitespace()
        {
            total += cpu(child.parse()?, true).unwrap_or_default();
        }
    }
    Ok(total)
}

impl Load<'_> {
    /// The number of calls answered. Each connection sends its next call when it has the last answer.
    pub fn run(&self, address: SocketAddr) -> Outcome<usize> {
        let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(self.connections));
        let mut connections = Vec::new();
        for index in 0..self.connections {
            let mut stream = std::net::TcpStream::connect(address)?;
            stream.set_nodelay(true)?;
            stream.write_all((self.request)(index, index).as_bytes())?;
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
                    return Err(format!("{} gave a wrong answer: {answer}", address).into());
                }
                answer.clear();
                answered += 1;
                if sent < self.requests && start.elapsed() < LONGEST_RUN {
                    stream.write_all((self.request)(event.token().0, sent).as_bytes())?;
                    sent += 1;
                }
            }
        }
        Ok(answered)
    }
}

fn is_whole(answer: &str) -> bool {
    let Some((head, body)) = answer.split_once("\r\n\r\n") else { return false };
    match header(head, "content-length") {
        Some(length) => length.parse() == Ok(body.len()),
        None => answer.ends_with("\r\n0\r\n\r\n"),
    }
}

pub fn header<'h>(head: &'h str, name: &str) -> Option<&'h str> {
    let mut fields = head.lines().filter_map(|line| line.split_once(": "));
    fields.find(|(field, _)| field.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
