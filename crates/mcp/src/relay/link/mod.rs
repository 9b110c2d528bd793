//! The relay's connection to one server, and the requests that are open on it.

mod http;
mod opening;
mod outgoing;
mod stdio;

use std::collections::HashSet;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use aontu_net::LARGE;
pub use outgoing::Outgoing;
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};

use super::client::Asker;
use super::results::{Exchange, Outcome, Purpose};
use super::{Outlet, Owner, Relay};
use crate::lock;
use crate::upstream::{Process, Server};
use crate::wire::pipe::Pipe;
use crate::wire::rpc::{self, Fault, INVALID_REQUEST, Id};

/// How long a server may take over each answer that the relay asks for itself.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// How long a server may take to exit once its input has ended.
pub const GRACE: Duration = Duration::from_secs(2);
const MOST_OPEN: usize = 100_000;
/// Of the requests that are held until their answers come.
const MOST_HELD: usize = 128 << 20;
/// This many short ones cannot come near that.
const FEW: usize = MOST_HELD / LARGE / 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// To 2025-11-25: a handshake, and requests in both directions.
    Legacy,
    Modern,
}

pub struct Link {
    pub server: Arc<Server>,
    /// `None` if it serves everyone.
    pub owner: Option<Owner>,
    pub(super) relay: Weak<Relay>,
    /// The way to the one client of a direct link.
    pub(super) client: Option<Arc<dyn Outlet>>,
    /// A direct link has no tasks.
    runtime: Option<Handle>,
    pub patience: Duration,
    era: OnceLock<Era>,
    last_id: AtomicI64,
    state: Mutex<State>,
    /// It ticks when the link opens, and when it closes.
    phase_changes: watch::Sender<()>,
    /// It is closed, and all that was open has been answered.
    has_ended: AtomicBool,
    is_outdated: AtomicBool,

    input: OnceLock<Arc<Pipe>>,
    /// All that the process has said so far has been relayed.
    is_caught_up: AtomicBool,
    process: Mutex<Option<Process>>,
    exit: OnceLock<(Instant, Option<ExitStatus>)>,

    session: Mutex<http::Session>,
    renewal: tokio::sync::Mutex<()>,
}

struct State {
    phase: Phase,
    open: foldhash::HashMap<Id, Pending>,
    used_at: Instant,
    watched: HashSet<String>,
}

#[derive(Clone)]
enum Phase {
    Opening,
    Open,
    Closed { cause: Arc<str>, at: Instant, was_open: bool },
}

struct Pending {
    waiter: Waiter,
    deadline: Option<Instant>,
    /// The request, while it waits for the link to open.
    queued: Option<String>,
    /// The length of the request, unless a pipe has taken it.
    held: usize,
    /// Ends its POST.
    hang_up: Option<oneshot::Sender<()>>,
}

enum Waiter {
    Client(Exchange),
    /// The relay itself, which gets the `result`.
    Own {
        answer: oneshot::Sender<Result<String, Fault>>,
        is_standing: bool,
    },
}

impl Pending {
    fn new(waiter: Waiter) -> Pending {
        Pending { waiter, deadline: None, queued: None, held: 0, hang_up: None }
    }

    fn exchange(&self) -> Option<&Exchange> {
        if let Waiter::Client(exchange) = &self.waiter { Some(exchange) } else { None }
    }

    /// A subscription is open for ever, and keeps nobody waiting.
    fn is_standing(&self) -> bool {
        match &self.waiter {
            Waiter::Client(exchange) => matches!(exchange.purpose, Purpose::Listen),
            Waiter::Own { is_standing, .. } => *is_standing,
        }
    }

    fn finish(self, link: &Arc<Link>, outcome: Outcome<'_>) {
        let answer = match self.waiter {
            Waiter::Client(exchange) => return exchange.finish(link, outcome),
            Waiter::Own { answer, .. } => answer,
        };
        let _ = answer.send(match outcome {
            Outcome::Response(response) => match response.get("result") {
                Some(result) => Ok(result.raw().into()),
                None => Err(Fault::of(response.get("error").unwrap_or(response))),
            },
            Outcome::Unreadable(cause) | Outcome::Lost(cause) | Outcome::Unsent(cause) => {
                Err(Fault::internal(cause))
            }
            Outcome::Loose(..) | Outcome::Overdue => {
                Err(Fault::internal("the server's answer is not strict JSON"))
            }
        });
    }
}

impl State {
    fn has_room_for(&self, pending: &Pending) -> bool {
        let is_slight = pending.held == 0 || (pending.held < LARGE && self.open.len() < FEW);
        self.open.len() < MOST_OPEN
            && (is_slight
                || self.open.values().chain([pending]).map(|one| one.held).sum::<usize>() <= MOST_HELD)
    }

    fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Opening) || self.open.values().any(|pending| !pending.is_standing())
    }
}

impl Link {
    /// It keeps requests until it is opened.
    pub fn new(
        server: Arc<Server>,
        owner: Option<Owner>,
        relay: Weak<Relay>,
        runtime: Option<Handle>,
    ) -> Arc<Link> {
        Arc::new(Link::unopened(server, owner, relay, runtime))
    }

    pub fn unopened(
        server: Arc<Server>,
        owner: Option<Owner>,
        relay: Weak<Relay>,
        runtime: Option<Handle>,
    ) -> Link {
        let state = State {
            phase: Phase::Opening,
            open: Default::default(),
            used_at: Instant::now(),
            watched: HashSet::new(),
        };
        Link {
            server,
            owner,
            relay,
            client: None,
            runtime,
            patience: PATIENCE,
            era: OnceLock::new(),
            last_id: AtomicI64::new(0),
            state: Mutex::new(state),
            phase_changes: watch::Sender::new(()),
            has_ended: AtomicBool::new(false),
            is_outdated: AtomicBool::new(false),
            input: OnceLock::new(),
            is_caught_up: AtomicBool::new(true),
            process: Mutex::default(),
            exit: OnceLock::new(),
            session: Mutex::default(),
            renewal: tokio::sync::Mutex::default(),
        }
    }

    /// One on which a client holds the handshake itself. It is open once its process is started.
    pub fn direct(server: Arc<Server>, relay: Weak<Relay>, client: Arc<dyn Outlet>) -> Arc<Link> {
        let link = Link { client: Some(client), ..Link::unopened(server, None, relay, None) };
        lock(&link.state).phase = Phase::Open;
        Arc::new(link)
    }

    pub fn is_direct(&self) -> bool {
        self.client.is_some()
    }

    /// `None` for a direct link, and until it is open.
    pub fn era(&self) -> Option<Era> {
        self.era.get().copied()
    }

    /// On this thread's runtime if it has one, so that a call stays on its core.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(own) = &self.runtime {
            Handle::try_current().as_ref().unwrap_or(own).spawn(task);
        }
    }

    /// Two requests under one id could not be told apart by their answers.
    pub(super) fn has_room_for(&self, id: &Id) -> Result<(), Fault> {
        if lock(&self.state).open.contains_key(id) {
            return Err(Fault::new(INVALID_REQUEST, "a request with this id is still open"));
        }
        Ok(())
    }

    /// Does nothing if the request is not open, as after its time-out.
    pub(super) fn finish(self: &Arc<Self>, id: &Id, outcome: Outcome<'_>) {
        let pending = {
            let mut state = lock(&self.state);
            let is_sent = state.open.get(id).is_some_and(|pending| pending.queued.is_none());
            if is_sent { state.open.remove(id) } else { None }
        };
        pending.into_iter().for_each(|pending| pending.finish(self, outcome));
    }

    /// The client's request that a server's message is about. Where the transport does not tell, that is the newest,
    /// unless it could be another owner's.
    pub(super) fn concerned(&self, during: Option<&Id>) -> Option<(Id, Asker)> {
        let state = lock(&self.state);
        let number = |id: &Id| if let Id::Integer(number) = id { *number } else { 0 };
        let (id, pending) = match during {
            Some(id) => state.open.get_key_value(id)?,
            None if self.owner.is_none() => return None,
            None => state
                .open
                .iter()
                .filter(|(_, it)| it.exchange().is_some())
                .max_by_key(|(id, _)| number(id))?,
        };
        Some((id.clone(), pending.exchange()?.asker.clone()))
    }

    /// The asker comes back if the request is no longer open.
    pub(super) fn replace_asker(&self, id: &Id, asker: Asker) -> Result<(), Asker> {
        let mut state = lock(&self.state);
        let Some(Pending { waiter: Waiter::Client(exchange), .. }) = state.open.get_mut(id) else {
            return Err(asker);
        };
        let replaced = std::mem::replace(&mut exchange.asker, asker);
        drop(state);
        drop(replaced);
        Ok(())
    }

    /// Gives up clients' requests, without answering them.
    pub(super) fn cancel(self: &Arc<Self>, is_cancelled: impl Fn(&Asker) -> bool) {
        let is_cancelled =
            |pending: &Pending| pending.exchange().is_some_and(|exchange| is_cancelled(&exchange.asker));
        let cancelled: Vec<_> =
            lock(&self.state).open.extract_if(|_, pending| is_cancelled(pending)).collect();
        // On a direct link, the client's own notification follows.
        for (id, mut pending) in cancelled.into_iter().filter(|_| !self.is_direct()) {
            self.abandon(&id, &mut pending, "the client cancelled it");
        }
    }

    fn abandon(self: &Arc<Self>, id: &Id, pending: &mut Pending, reason: &str) {
        let has_hung_up = pending.hang_up.take().is_some_and(|post| post.send(()).is_ok());
        if pending.queued.is_none() && !(has_hung_up && self.era() == Some(Era::Modern)) {
            self.tell(&rpc::cancellation(&id.to_string(), reason));
        }
    }

    /// Fails the calls whose time is up, and gives the next deadline.
    pub(super) fn tick(self: &Arc<Self>, now: Instant) -> Option<Instant> {
        let (overdue, next) = {
            let mut state = lock(&self.state);
            if state.is_busy() {
                state.used_at = now;
            }
            let overdue: Vec<_> =
                state.open.extract_if(|_, it| it.deadline.is_some_and(|due| due <= now)).collect();
            (overdue, state.open.values().filter_map(|pending| pending.deadline).min())
        };
        for (id, mut pending) in overdue {
            self.abandon(&id, &mut pending, "timed out");
            pending.finish(self, Outcome::Overdue);
        }
        self.look_after_process(now);
        next
    }

    /// Fails all that is open. `cause` follows the server's title.
    pub fn close(self: &Arc<Self>, cause: &str) {
        self.close_if(cause, |_| true);
    }

    pub(super) fn close_if_idle(self: &Arc<Self>) -> bool {
        self.close_if("was stopped, as it had nothing to do", |state| !state.is_busy())
    }

    fn close_if(self: &Arc<Self>, cause: &str, is_due: impl FnOnce(&State) -> bool) -> bool {
        let cause: Arc<str> = format!("{} {cause}", self.server.title).into();
        let open = {
            let mut state = lock(&self.state);
            if matches!(state.phase, Phase::Closed { .. }) || !is_due(&state) {
                return false;
            }
            let was_open = matches!(state.phase, Phase::Open);
            state.phase = Phase::Closed { cause: cause.clone(), at: Instant::now(), was_open };
            std::mem::take(&mut state.open)
        };
        self.phase_changes.send_replace(());
        for mut pending in open.into_values() {
            pending.hang_up.take().into_iter().for_each(|post| _ = post.send(()));
            let outcome =
                if pending.queued.is_some() { Outcome::Unsent(&cause) } else { Outcome::Lost(&cause) };
            pending.finish(self, outcome);
        }
        self.close_input();
        self.end_session();
        self.has_ended.store(true, std::sync::atomic::Ordering::Release);
        true
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(std::sync::atomic::Ordering::Acquire)
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(lock(&self.state).phase, Phase::Closed { .. })
    }

    /// Whether it can take a request. It is then not idle.
    pub(super) fn take_up(&self) -> bool {
        let mut state = lock(&self.state);
        state.used_at = Instant::now();
        !matches!(state.phase, Phase::Closed { .. })
    }

    pub(super) fn failed_to_open_within(&self, time: Duration) -> bool {
        matches!(lock(&self.state).phase, Phase::Closed { at, was_open: false, .. } if at.elapsed() < time)
    }

    pub fn is_busy(&self) -> bool {
        lock(&self.state).is_busy()
    }

    pub(super) fn idle_since(&self) -> Option<Instant> {
        let state = lock(&self.state);
        (!state.is_busy()).then_some(state.used_at)
    }

    pub(super) fn is_watched(&self) -> bool {
        !lock(&self.state).watched.is_empty()
    }

    /// The server has changed what it wants of a request, so the link is to be opened anew.
    pub(super) fn outdate(&self) {
        lock(&self.server.marks).take();
        self.is_outdated.store(true, Relaxed);
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.is_outdated.load(Relaxed)
    }
}
