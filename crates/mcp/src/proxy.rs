//! The relay for one client on standard input and output.

use std::borrow::Cow;
use std::io;
use std::process::ExitStatus;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use aontu_guard::Conversation;

use crate::Servers;
use crate::relay::{Channel, Client, GRACE, Limits, Link, Outlet, Pool, Relay, TICK, Upstream};
use crate::wire::pipe::{self, Pipe, Received};
use crate::wire::rpc::{Fault, Message};
use crate::wire::text;

/// How long servers that still owe answers are waited for, once the client has closed its end.
const GRACE_WHEN_BUSY: Duration = Duration::from_secs(5);

pub struct Proxy {
    pub conversation: Conversation,
    pub servers: Servers,
}

impl Outlet for Arc<Pipe> {
    fn tell(&self, message: &str) -> bool {
        self.send(message).is_ok()
    }

    fn answer(&self, message: Cow<'_, str>, _: Option<i32>) {
        self.tell(&message);
    }
}

impl Proxy {
    /// Lets the client speak with the first server until either ends. The answer is the server's exit status, or
    /// `None` if it had to be stopped.
    pub fn run_direct(self) -> io::Result<Option<ExitStatus>> {
        let server = self.servers.all().first().ok_or(io::ErrorKind::NotFound)?;
        let output = Pipe::stdout();
        let link =
            |relay: &_| Link::direct(server.clone(), std::sync::Weak::clone(relay), Arc::new(output.clone()));
        let relay =
            Relay::new(self.conversation.guard().clone(), None, |relay| Upstream::Direct(link(relay)));
        let link = relay.links(None).pop().ok_or(io::ErrorKind::NotFound)?;
        link.start()?;
        converse(&relay, self.conversation, output, |left| {
            link.has_ended()
                || left.is_some_and(|left| left > if link.is_busy() { GRACE_WHEN_BUSY } else { GRACE })
        })?;
        let status = link.reap(if link.has_ended() { GRACE } else { Duration::ZERO });
        // What it said last is still relayed.
        while !link.has_ended() {
            thread::park_timeout(relay.tick());
        }
        Ok(status)
    }

    /// Is the client's one server, until the client ends.
    pub fn run_pooled(self) -> io::Result<()> {
        let limits = Limits { processes: usize::MAX, idle: None };
        let relay = Pool::relay(self.servers, limits, self.conversation.guard().clone(), None)?;
        let output = Pipe::stdout();
        // Each open request holds the outlet, which holds the pipe.
        let pipe = Arc::downgrade(&output);
        converse(&relay, self.conversation, output, |left| {
            left.is_some_and(|left| left > GRACE_WHEN_BUSY || pipe.strong_count() == 0)
        })?;
        relay.stop();
        Ok(())
    }
}

/// Reads the client on one thread, and keeps time on this one until `is_over`, which is told how long ago the
/// client left.
fn converse(
    relay: &Arc<Relay>,
    conversation: Conversation,
    output: Arc<Pipe>,
    is_over: impl Fn(Option<Duration>) -> bool,
) -> io::Result<()> {
    let _ = relay.clock.set(thread::current());
    let (left_at, pipe) = (Arc::new(OnceLock::new()), Arc::downgrade(&output));
    let (client, left) = (Client::new(relay.clone(), 0), left_at.clone());
    thread::Builder::new().spawn(move || {
        let channel =
            Channel { client: client.clone(), conversation, outlet: Arc::new(output), passed: Vec::new() };
        read_client(&Arc::new(channel));
        client.relay.questions.end();
        client.stop_listening(|_| true);
        client.relay.links(None).iter().filter(|link| link.is_direct()).for_each(|link| link.close_input());
        left.get_or_init(Instant::now);
        client.relay.wake_clock();
    })?;
    loop {
        if pipe.upgrade().is_some_and(|pipe| pipe.is_closed()) {
            left_at.get_or_init(Instant::now);
        }
        if is_over(left_at.get().map(Instant::elapsed)) {
            relay.questions.end();
            return Ok(());
        }
        relay.take_up_edits();
        let next = relay.tick();
        thread::park_timeout(if left_at.get().is_some() { next.min(TICK / 20) } else { next });
    }
}

fn read_client(channel: &Arc<Channel>) {
    let mut has_handshake = false;
    pipe::pump(io::stdin().lock(), |received, has_waited| {
        let line = match received {
            Received::Message(line) => line,
            Received::TooLong(salvaged) => return channel.reject_unread(&salvaged, Fault::too_long()),
        };
        if has_waited {
            // So that a call sent after an edit is judged by the edit.
            channel.client.relay.take_up_edits();
        }
        text::read(line, |read| {
            if !has_handshake
                && let Ok(Message::Request(request)) = read.as_ref().map(|message| Message::of(*message))
                && request.id.is_some()
                && !request.is_modern()
                && request.method != "server/discover"
            {
                has_handshake = true;
                channel.take_unasked();
            }
            channel.receive(line, read);
        });
    });
}
