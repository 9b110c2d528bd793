//! The one relay behind `proxy` and `gateway`. A door hands it each message of a client on a [`Channel`], and it
//! answers there, or sends the message over a [`Link`] to a server.
//!
//! Nothing here waits for a peer. A request that is sent on is kept by its link as an `Exchange`, and whichever thread
//! reads the answer judges it and gives it to the client. Only what takes several requests, such as gathering a list,
//! is a task.

mod approval;
mod asking;
mod calls;
mod changes;
mod client;
mod drift;
mod from_client;
mod from_server;
mod greeting;
mod link;
mod lists;
mod offers;
mod pool;
mod questions;
mod results;

use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use aontu_guard::Guard;
use aontu_net::Metrics;
pub use client::{Abilities, Channel, Client, Outlet, Owner};
pub use from_client::check_modern;
pub use link::{Era, GRACE, Link};
pub use lists::List;
pub use pool::{Limits, Pool};
pub use questions::Questions;

use crate::log;
use crate::upstream::Server;

/// How often the registry's files and the servers' processes are looked at when nothing else happens.
pub const TICK: Duration = Duration::from_millis(100);

pub struct Relay {
    pub guard: Guard,
    upstream: Upstream,
    listeners: changes::Listeners,
    pub questions: questions::Questions,
    drift: drift::Drift,
    metrics: Option<Arc<Metrics>>,
    /// The thread that calls `tick`.
    pub clock: OnceLock<Thread>,
}

pub enum Upstream {
    /// One client speaks with one server. The handshake and the ids are theirs, and what is not judged passes.
    Direct(Arc<Link>),
    /// The relay is the server of its clients, and the client of its servers.
    Pooled(Pool),
}

impl Relay {
    pub fn new(
        guard: Guard,
        metrics: Option<Arc<Metrics>>,
        upstream: impl FnOnce(&std::sync::Weak<Relay>) -> Upstream,
    ) -> Arc<Relay> {
        let (listeners, questions, drift, clock) = Default::default();
        Arc::new_cyclic(|relay| Relay {
            guard,
            upstream: upstream(relay),
            listeners,
            questions,
            drift,
            metrics,
            clock,
        })
    }

    /// Does what time alone makes due. The answer is how long the next look can wait.
    pub fn tick(&self) -> Duration {
        let now = Instant::now();
        let next = self.links(None).iter().filter_map(|link| link.tick(now)).min();
        self.questions.expire(now);
        if let Upstream::Pooled(pool) = &self.upstream {
            pool.sweep(now, |owner| self.listeners.has(owner));
        }
        next.map_or(TICK, |next| next.saturating_duration_since(Instant::now()).min(TICK))
    }

    pub fn wake_clock(&self) {
        self.clock.get().into_iter().for_each(Thread::unpark);
    }

    pub fn take_up_edits(&self) {
        let before = self.guard.registry();
        match self.guard.refresh() {
            Ok(false) => {}
            Ok(true) => {
                log("took up the edited registry");
                self.announce_edit(&before);
            }
            Err(unusable) => {
                log(format!("the edited registry is unusable, so the last good one stays:\n{unusable}"))
            }
        }
    }

    /// Those that may hold requests of this owner's, or all.
    pub fn links(&self, owner: Option<Owner>) -> Vec<Arc<Link>> {
        match &self.upstream {
            Upstream::Direct(link) => vec![link.clone()],
            Upstream::Pooled(pool) => pool.links(owner),
        }
    }

    /// Ends every server, and fails what it still owes.
    pub fn stop(&self) {
        let links = self.links(None);
        links.iter().for_each(|link| link.close("was stopped before it answered"));
        std::thread::scope(|scope| {
            for link in links.iter().filter(|link| link.has_process()) {
                let _ = std::thread::Builder::new().spawn_scoped(scope, || link.reap(link::GRACE));
            }
        });
        let stopped = Instant::now();
        while links.iter().any(|link| link.has_session()) && stopped.elapsed() < link::GRACE {
            std::thread::sleep(TICK / 20);
        }
    }

    fn direct(&self) -> Option<&Arc<Link>> {
        if let Upstream::Direct(link) = &self.upstream { Some(link) } else { None }
    }

    /// The server of the tool or prompt that a client knows by this name, and the name that the server knows.
    fn owning<'n>(&self, name: &'n str) -> Option<(&Arc<Server>, &'n str)> {
        match &self.upstream {
            Upstream::Direct(link) => Some((&link.server, name)),
            Upstream::Pooled(pool) => pool.servers.owning(name),
        }
    }

    fn link(&self, server: &Arc<Server>, asker: &client::Asker) -> Arc<Link> {
        match &self.upstream {
            Upstream::Direct(link) => link.clone(),
            Upstream::Pooled(pool) => pool.link(server, asker.client().owner, asker.era),
        }
    }
}
