//! A guard that stands between an MCP client and a stdio server.
//!
//! `Relay` decides what becomes of each message and does no I/O. Here one thread feeds it from each side, and
//! a third keeps its time. Each writes only after letting go of it, so neither side ever waits on the other.

mod approval;
mod calls;
mod child;
mod from_client;
mod from_server;
mod relay;
mod requests;
mod results;
pub(crate) mod salvage;
mod text;

use std::io::{self, Read, Write};
use std::process::{ChildStdin, Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use aontu_data::Tape;
use aontu_guard::Conversation;

use crate::lines::{Line, Lines};
use child::Server;
use relay::{Outbox, Relay};
use salvage::Salvaged;

/// How often the registry's files and the server's process are looked at when nothing else happens.
const TICK: Duration = Duration::from_millis(100);
/// How long the server may take to exit once its input has ended, and how long if it still owes answers.
const GRACE: Duration = Duration::from_secs(2);
const GRACE_WHEN_BUSY: Duration = Duration::from_secs(5);
/// How long the output of a server that has exited is still relayed, should another process hold the pipe.
const LINGER: Duration = Duration::from_millis(500);

pub struct Proxy {
    pub conversation: Conversation,
}

struct Shared {
    relay: Mutex<Relay>,
    /// `None` once it is closed.
    to_server: Mutex<Option<ChildStdin>>,
    /// When the client went, and when the server's output ended.
    client_left: OnceLock<Instant>,
    server_left: OnceLock<Instant>,
    clock: Thread,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Client,
    Server,
}

/// A panic that the guard does not catch ends the process, so a poisoned lock is never met.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A remark on standard error, which is the server's too.
fn log(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("aontu: {message}\n").as_bytes());
}

impl Proxy {
    /// Serves this process's standard input and output until either side ends. The answer is the server's exit
    /// status, or `None` if it had to be stopped.
    pub fn run(self, command: Command) -> io::Result<Option<ExitStatus>> {
        let (mut server, input, output) = Server::start(command)?;
        let shared = Arc::new(Shared {
            relay: Mutex::new(Relay::new(self)),
            to_server: Mutex::new(Some(input)),
            client_left: OnceLock::new(),
            server_left: OnceLock::new(),
            clock: thread::current(),
        });
        let (cancel, cancellations) = mpsc::channel::<Vec<u8>>();
        let [client, replies, canceller] = std::array::from_fn(|_| shared.clone());
        thread::Builder::new().spawn(move || client.pump(Side::Client, io::stdin().lock()))?;
        thread::Builder::new().spawn(move || replies.pump(Side::Server, output))?;
        // A server that has stopped reading must not stop the clock.
        thread::Builder::new()
            .spawn(move || cancellations.iter().for_each(|lines| canceller.send_to_server(&lines)))?;

        let mut out = Outbox::default();
        let status = loop {
            let (next, is_busy) = {
                let mut relay = lock(&shared.relay);
                (relay.tick(&mut out), relay.requests.awaits_server())
            };
            if !out.server.is_empty() {
                let _ = cancel.send(std::mem::take(&mut out.server));
            }
            shared.deliver(&mut out);
            let left = shared.client_left.get().into_iter().chain(shared.server_left.get()).min();
            let grace = if is_busy && shared.server_left.get().is_none() { GRACE_WHEN_BUSY } else { GRACE };
            match server.exited()? {
                None if left.is_none_or(|left| left.elapsed() < grace) => {
                    thread::park_timeout(next.min(if left.is_some() { TICK / 20 } else { TICK }))
                }
                status => break status,
            }
        };
        server.stop();
        let stopped = Instant::now();
        while shared.server_left.get().is_none() && stopped.elapsed() < LINGER {
            thread::park_timeout(LINGER);
        }
        lock(&shared.relay).requests.fail_all(&mut out);
        shared.deliver(&mut out);
        Ok(status)
    }
}

impl Shared {
    /// Relays one side's messages until it ends.
    fn pump(&self, side: Side, input: impl Read) {
        let (mut lines, mut tape, mut out) = (Lines::new(input), Tape::default(), Outbox::default());
        let mut has_waited = true;
        while let Ok(Some(line)) = lines.read() {
            match (line, side) {
                (Line::Message(line), Side::Client) => {
                    let mut relay = lock(&self.relay);
                    if has_waited {
                        // So that a call sent after an edit is judged by the edit.
                        relay.take_up_edits(&mut out);
                    }
                    relay.client_sent(line, &mut tape, &mut out);
                }
                (Line::Message(line), Side::Server) => {
                    lock(&self.relay).server_sent(line, &mut tape, &mut out)
                }
                (Line::TooLong, _) => {
                    let salvaged = Salvaged::from(lines.overlong());
                    match side {
                        Side::Client => lock(&self.relay).client_sent_too_much(salvaged, &mut out),
                        Side::Server => lock(&self.relay).server_sent_too_much(salvaged, &mut out),
                    }
                }
            }
            has_waited = !lines.has_another();
            if has_waited || out.is_large() {
                self.deliver(&mut out);
            }
        }
        if side == Side::Client {
            self.client_left.get_or_init(Instant::now);
            lock(&self.to_server).take();
        } else {
            self.server_left.get_or_init(Instant::now);
        }
        self.clock.unpark();
    }

    fn deliver(&self, out: &mut Outbox) {
        if std::mem::take(&mut out.is_urgent) {
            self.clock.unpark();
        }
        // Standard output is line-buffered, so whole lines leave at once.
        if !out.client.is_empty() && io::stdout().lock().write_all(&out.client).is_err() {
            self.client_left.get_or_init(Instant::now);
        }
        if !out.server.is_empty() {
            self.send_to_server(&out.server);
        }
        out.clear();
    }

    /// A server that has gone shows as its exit, and its open requests are answered then.
    fn send_to_server(&self, lines: &[u8]) {
        if let Some(input) = lock(&self.to_server).as_mut() {
            let _ = input.write_all(lines);
        }
    }
}
