//! The lists of tools, resources and prompts. A server only says which tools it has: their entries are the registry's.

use std::sync::Arc;
use std::time::Duration;

use aontu_data::Item;
use aontu_guard::{Offer, Registry, Tool, json_string};
use tokio::time::{Instant, timeout_at};

use super::client::Asker;
use super::link::{Outgoing, PATIENCE};
use super::results::{Exchange, Purpose};
use super::{Era, Link, Pool, Upstream};
use crate::log;
use crate::upstream::Server;
use crate::wire::rpc::{Fault, INVALID_PARAMS, METHOD_NOT_FOUND, Request};
use crate::wire::text::{self, edited};

/// An answer depends on the caller, and an edit of the registry may change it at any time.
pub const UNCACHED: [(&str, Option<&str>); 2] = [("ttlMs", Some("0")), ("cacheScope", Some(r#""private""#))];
/// How long one of several servers may keep the others' entries from the client.
const PATIENCE_AMONG_MANY: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Tools,
    Resources,
    Templates,
    Prompts,
}

/// A server's entries as a JSON array, or `None` if it is slow.
pub type Listing = (Arc<Link>, Option<Result<String, Fault>>);

impl List {
    /// Those that have a notification of their own.
    pub const CHANGING: [List; 3] = [List::Tools, List::Resources, List::Prompts];

    pub fn of(method: &str) -> Option<List> {
        [List::Tools, List::Resources, List::Templates, List::Prompts]
            .into_iter()
            .find(|list| list.method() == method)
    }

    pub fn changed_by(notification: &str) -> Option<List> {
        let key = notification.strip_prefix("notifications/")?.strip_suffix("/list_changed")?;
        List::CHANGING.into_iter().find(|list| list.key() == key)
    }

    pub fn method(self) -> &'static str {
        self.row().0
    }

    /// Where a result has the entries.
    pub fn key(self) -> &'static str {
        self.row().1
    }

    /// What a subscription to its changes calls it.
    pub fn flag(self) -> String {
        format!("{}ListChanged", self.key())
    }

    /// Where an entry has what it is known by.
    pub fn naming_key(self) -> &'static str {
        self.row().2
    }

    pub fn offer(self) -> Option<Offer> {
        self.row().3
    }

    fn row(self) -> (&'static str, &'static str, &'static str, Option<Offer>) {
        match self {
            List::Tools => ("tools/list", "tools", "name", None),
            List::Resources => ("resources/list", "resources", "uri", Some(Offer::Resource)),
            List::Templates => {
                ("resources/templates/list", "resourceTemplates", "uriTemplate", Some(Offer::Resource))
            }
            List::Prompts => ("prompts/list", "prompts", "name", Some(Offer::Prompt)),
        }
    }
}

pub fn list(asker: Asker, request: Request<'_>, list: List) {
    let relay = asker.relay().clone();
    let is_shut = |offer| relay.guard.registry().policy().offers.constraint(offer).is_none();
    if list.offer().is_some_and(is_shut) && !relay.guard.is_shadow() {
        return complete(asker, list, &[], None);
    }
    match &relay.upstream {
        Upstream::Direct(link) => {
            link.forward(Outgoing::of(&request), Exchange::new(asker, Purpose::List(list)))
        }
        Upstream::Pooled(_) if request.param("cursor").is_some_and(|cursor| cursor.as_str().is_some()) => {
            asker.fail(Fault::new(INVALID_PARAMS, "this list has one page, and so no cursor"))
        }
        Upstream::Pooled(pool) => {
            let listings = gather(pool, &asker, list);
            pool.runtime.spawn(async move {
                let listings = listings.await;
                tokio::task::spawn_blocking(move || merge(asker, list, listings));
            });
        }
    }
}

/// Asks all servers at once.
pub fn gather(pool: &Pool, asker: &Asker, list: List) -> impl Future<Output = Vec<Listing>> + use<> {
    let ask = |server| {
        let link = pool.link(server, asker.client().owner, asker.era);
        (link.clone(), pool.runtime.spawn(async move { link.list(list).await }))
    };
    let asked: Vec<_> = pool.servers.all().iter().map(ask).collect();
    async move {
        let deadline = Instant::now() + if asked.len() > 1 { PATIENCE_AMONG_MANY } else { 2 * PATIENCE };
        let mut listings = Vec::new();
        for (link, task) in asked {
            listings.push((link, timeout_at(deadline, task).await.ok().and_then(Result::ok)));
        }
        listings
    }
}

fn merge(asker: Asker, list: List, listings: Vec<Listing>) {
    let (mut entries, mut faults, count) = (Vec::new(), Vec::new(), listings.len());
    let registry = asker.relay().guard.registry();
    for (link, listing) in listings {
        match listing {
            Some(Ok(listed)) => {
                _ = text::reread(&listed, |listed| {
                    entries.extend(admitted(&asker, &link.server, list, listed))
                })
            }
            Some(Err(fault)) if fault.code == METHOD_NOT_FOUND => {}
            Some(Err(fault)) => {
                log(format!("{} is left out of a list: {}", link.server.title, json_string(&fault.message)));
                faults.push(format!("{} gave no list", link.server.title));
            }
            // It may only be slow to start, and many clients never ask a second time.
            None if list == List::Tools => {
                let own = registry.tools().iter().filter(|tool| tool.name.starts_with(&link.server.prefix));
                entries.extend(own.filter_map(|tool| registered(&asker, &registry, tool)));
            }
            None => {}
        }
    }
    if faults.len() == count {
        return asker.fail(Fault::internal(faults.join("; ")));
    }
    complete(asker, list, &entries, None);
}

/// One page of the one server that a client speaks with.
pub fn page(asker: Asker, link: &Link, list: List, result: Item<'_>) {
    let entries = result.get(list.key()).map(|listed| admitted(&asker, &link.server, list, listed));
    let cursor = result.get("nextCursor").filter(|cursor| cursor.as_str().is_some());
    complete(asker, list, &entries.unwrap_or_default(), cursor.map(|cursor| cursor.raw()));
}

fn complete(asker: Asker, list: List, entries: &[String], cursor: Option<&str>) {
    let [lifetime, scope] = UNCACHED.map(|(key, json)| (key, json.filter(|_| asker.era == Era::Modern)));
    asker.complete(&[(list.key(), Some(&text::list(entries))), ("nextCursor", cursor), lifetime, scope]);
}

fn admitted(asker: &Asker, server: &Server, list: List, listed: Item<'_>) -> Vec<String> {
    let (relay, registry) = (asker.relay(), asker.relay().guard.registry());
    let entry = |offered: Item<'_>| {
        let own_name = offered.get(list.naming_key())?.as_str()?;
        let name =
            [if list.offer() == Some(Offer::Resource) { "" } else { &server.prefix }, own_name].concat();
        let as_offered =
            || Some(edited(offered, &[(list.naming_key(), Some(&json_string(&name))), ("execution", None)]));
        if let Some(offer) = list.offer() {
            return as_offered().filter(|_| asker.conversation().admits(offer, &name));
        }
        let tool = registry.tool(&name);
        relay.drift.check(server, &name, offered, &registry);
        // In the shadows the model sees what it always did, but for the arguments that the session fills.
        if relay.guard.is_shadow() && tool.is_none_or(|tool| tool.from_identity.is_empty()) {
            return as_offered();
        }
        registered(asker, &registry, tool?)
    };
    listed.items().filter_map(entry).collect()
}

fn registered(asker: &Asker, registry: &Registry, tool: &Tool) -> Option<String> {
    if !asker.relay().guard.is_shadow() && !tool.admits_role(asker.conversation().session().role()) {
        return None;
    }
    let entry = registry
        .mcp_entry(tool)
        .map_err(|error| log(format!("{} is left out of the list: {error}", tool.name)));
    // It says how the tool runs as a task.
    text::reread(entry.ok()?, |entry| edited(entry, &[("execution", None)]))
}
