//! The links of a relay that has servers of its own: one for each server and owner, opened on first use.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use aontu_guard::Guard;
use aontu_net::Metrics;
use tokio::runtime::Handle;

use super::{Era, Link, Owner, Relay, Upstream};
use crate::upstream::{Server, Servers};
use crate::{lock, log};

/// How long a server that could not be started is not tried again.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most stdio servers that run at once.
    pub processes: usize,
    /// How long a server is kept with nothing to do.
    pub idle: Option<Duration>,
}

pub struct Pool {
    pub servers: Servers,
    limits: Limits,
    relay: Weak<Relay>,
    /// For the work of threads that have none.
    pub runtime: Handle,
    /// Under no owner are those that are shared.
    links: Mutex<foldhash::HashMap<Option<Owner>, Vec<Entry>>>,
}

/// With the era that the link was to try first.
type Entry = (Era, Arc<Link>);

impl Pool {
    /// A relay before these servers, and a thread for its tasks.
    pub fn relay(
        servers: Servers,
        limits: Limits,
        guard: Guard,
        metrics: Option<Arc<Metrics>>,
    ) -> io::Result<Arc<Relay>> {
        let own = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let runtime = own.handle().clone();
        std::thread::Builder::new()
            .name("relay".into())
            .spawn(move || own.block_on(std::future::pending::<()>()))?;
        let pool = |relay: &Weak<Relay>| Pool {
            servers,
            limits,
            relay: relay.clone(),
            runtime,
            links: Mutex::default(),
        };
        Ok(Relay::new(guard, metrics, |relay| Upstream::Pooled(pool(relay))))
    }

    /// If none can be opened, the link is a closed one, which fails each request with the cause.
    pub(super) fn link(&self, server: &Arc<Server>, owner: Owner, era: Era) -> Arc<Link> {
        let owner = (!server.is_shared).then_some(owner);
        // A process speaks one era, and every one answers `initialize`, if only with an error.
        let era = if server.is_stdio() { Era::Legacy } else { era };
        let is_wanted = |(first, link): &Entry| *first == era && Arc::ptr_eq(&link.server, server);
        let mut links = lock(&self.links);
        if let Some((_, link)) = links.get(&owner).and_then(|own| own.iter().find(|entry| is_wanted(entry)))
            && (link.take_up() || (server.is_stdio() && link.failed_to_open_within(PAUSE)))
        {
            return link.clone();
        }
        let link = Link::new(server.clone(), owner, self.relay.clone(), Some(self.runtime.clone()));
        let running =
            || links.values().flatten().map(|(_, link)| link).filter(|link| link.is_running_process());
        let mut evicted = None;
        if server.is_stdio() && running().count() >= self.limits.processes {
            let idle = running().filter_map(|link| Some((link.idle_since()?, link)));
            evicted = idle.min_by_key(|(since, _)| *since).map(|(_, link)| link.clone());
            if !evicted.as_ref().is_some_and(|link| link.close_if_idle()) {
                link.close(&format!(
                    "cannot be started, as {} servers are running and busy",
                    self.limits.processes
                ));
                return link;
            }
        }
        let own = links.entry(owner).or_default();
        own.retain(|entry| !is_wanted(entry));
        own.push((era, link.clone()));
        let opening = link.clone();
        link.spawn(async move {
            if let Some(evicted) = evicted {
                let _ = tokio::task::spawn_blocking(move || evicted.reap(super::link::GRACE)).await;
            }
            if let Err(cause) = opening.open(era).await {
                log(cause);
            }
        });
        link
    }

    pub(super) fn links(&self, owner: Option<Owner>) -> Vec<Arc<Link>> {
        let links = lock(&self.links);
        let link = |(_, link): &Entry| link.clone();
        match owner {
            Some(_) => {
                [owner, None].iter().filter_map(|owner| links.get(owner)).flatten().map(link).collect()
            }
            None => links.values().flatten().map(link).collect(),
        }
    }

    /// Stops the idle servers. One whose resources are watched stays while its owner `is_listening`.
    pub(super) fn sweep(&self, now: Instant, is_listening: impl Fn(Option<Owner>) -> bool) {
        let is_due = |link: &Link| {
            let has_lasted =
                |limit| link.idle_since().is_some_and(|since| now.saturating_duration_since(since) >= limit);
            link.is_outdated()
                || (self.limits.idle.is_some_and(has_lasted)
                    && !(link.is_watched() && is_listening(link.owner)))
        };
        let mut links = lock(&self.links);
        for (_, link) in links.values().flatten() {
            if is_due(link) && link.close_if_idle() && link.has_process() {
                let link = link.clone();
                self.runtime.spawn_blocking(move || link.reap(super::link::GRACE));
            }
        }
        links.retain(|_, own| {
            own.retain(|(_, link)| !link.is_closed() || link.failed_to_open_within(PAUSE));
            !own.is_empty()
        });
    }
}
