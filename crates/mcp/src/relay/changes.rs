//! Telling clients that a list or a resource has changed. The relay makes the promise, so it keeps it whether or not
//! a server takes subscriptions.

use std::sync::{Arc, Mutex};

use aontu_data::Item;
use aontu_guard::{Offer, Registry, json_string};

use super::client::{Asker, LogLevel};
use super::link::Outgoing;
use super::offers::{self, LONGEST_WATCHED, MOST_WATCHED};
use super::results::{Exchange, Purpose};
use super::{Channel, Client, List, Owner, Relay, Upstream};
use crate::lock;
use crate::wire::rpc::{self, Fault, Id, Request};
use crate::wire::text::{self, object};

const MOST_FOR_AN_OWNER: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Change<'c> {
    List(List),
    Resource(&'c str),
    /// The parameters of a log message that is about no request.
    Log(Item<'c>),
}

#[derive(Default)]
pub struct Listeners(Mutex<foldhash::HashMap<Owner, Vec<Arc<Listener>>>>);

enum Listener {
    /// In the era of handshakes, notifications come unasked.
    Unasked(Arc<Channel>),
    Subscription {
        asker: Asker,
        lists: Vec<List>,
        resources: Vec<String>,
    },
}

impl Listener {
    fn channel(&self) -> &Arc<Channel> {
        match self {
            Listener::Unasked(channel) => channel,
            Listener::Subscription { asker, .. } => &asker.channel,
        }
    }

    fn tell(&self, change: Change<'_>) {
        let is_wanted = match (self, change) {
            (Listener::Unasked(_), Change::List(_)) => true,
            (Listener::Unasked(channel), Change::Resource(uri)) => {
                lock(&channel.client.said).watched.contains(uri)
            }
            (Listener::Subscription { lists, .. }, Change::List(list)) => lists.contains(&list),
            (Listener::Subscription { resources, .. }, Change::Resource(uri)) => {
                resources.iter().any(|own| own == uri)
            }
            (Listener::Unasked(channel), Change::Log(params)) => {
                LogLevel::of(params.get("level"))
                    >= Some(lock(&channel.client.said).log_level.unwrap_or_default())
            }
            (Listener::Subscription { .. }, Change::Log(_)) => false,
        };
        if !is_wanted {
            return;
        }
        let (method, uri) = match change {
            Change::List(list) => (format!("notifications/{}/list_changed", list.key()), None),
            Change::Resource(uri) => ("notifications/resources/updated".into(), Some(json_string(uri))),
            Change::Log(params) => {
                self.channel().outlet.tell(&rpc::notification("notifications/message", params.raw()));
                return;
            }
        };
        let meta = if let Listener::Subscription { asker, .. } = self { Some(meta_of(asker)) } else { None };
        let params = object([("uri", uri.as_deref()), ("_meta", meta.as_deref())]);
        self.channel().outlet.tell(&rpc::notification(&method, &params));
    }
}

fn meta_of(subscription: &Asker) -> String {
    object([(rpc::META_SUBSCRIPTION, Some(&*subscription.id))])
}

impl Listeners {
    pub fn has(&self, owner: Option<Owner>) -> bool {
        let listeners = lock(&self.0);
        owner.map_or(!listeners.is_empty(), |owner| listeners.contains_key(&owner))
    }

    fn add(&self, listener: Listener) {
        lock(&self.0).entry(listener.channel().client.owner).or_default().push(Arc::new(listener));
    }

    fn take(&self, owner: Owner, is_wanted: impl Fn(&Listener) -> bool) -> Vec<Arc<Listener>> {
        let mut listeners = lock(&self.0);
        let Some(own) = listeners.get_mut(&owner) else { return Vec::new() };
        let taken = own.extract_if(.., |listener| is_wanted(listener)).collect();
        if own.is_empty() {
            listeners.remove(&owner);
        }
        taken
    }

    pub fn cancel(&self, client: &Arc<Client>, id: Option<&Id>) {
        self.take(client.owner, |listener| match listener {
            Listener::Unasked(channel) => id.is_none() && Arc::ptr_eq(&channel.client, client),
            Listener::Subscription { asker, .. } => asker.is(client, id),
        });
    }

    /// To one owner's clients, or to all.
    pub fn announce(&self, owner: Option<Owner>, change: Change<'_>) {
        let listeners: Vec<_> = match owner {
            Some(owner) => lock(&self.0).get(&owner).cloned().unwrap_or_default(),
            None => lock(&self.0).values().flatten().cloned().collect(),
        };
        listeners.iter().for_each(|listener| listener.tell(change));
    }
}

impl Channel {
    /// Makes this the one way by which its client gets what it did not ask for.
    pub fn take_unasked(self: &Arc<Self>) {
        let listeners = &self.client.relay.listeners;
        listeners.take(
            self.client.owner,
            |it| matches!(it, Listener::Unasked(own) if Arc::ptr_eq(&own.client, &self.client)),
        );
        listeners.add(Listener::Unasked(self.clone()));
    }
}

impl Client {
    /// Ends all that listens through this outlet. A subscription gets its answer.
    pub fn stop_listening(&self, is_outlet: impl Fn(&Arc<dyn super::Outlet>) -> bool) {
        for listener in
            self.relay.listeners.take(self.owner, |listener| is_outlet(&listener.channel().outlet))
        {
            if let Listener::Subscription { asker, .. } = &*listener {
                asker.clone().complete(&[("_meta", Some(&meta_of(asker)))]);
            }
        }
    }
}

impl Relay {
    pub(super) fn announce_edit(&self, before: &Registry) {
        let after = self.guard.registry();
        let has_entries =
            |offer| [before, &after].iter().any(|it| it.policy().offers.constraint(offer).is_some());
        for list in List::CHANGING.into_iter().filter(|list| list.offer().is_none_or(has_entries)) {
            self.listeners.announce(None, Change::List(list));
        }
    }
}

pub fn listen(asker: Asker, request: Request<'_>) {
    let relay = asker.relay().clone();
    if lock(&relay.listeners.0).get(&asker.client().owner).is_some_and(|own| own.len() >= MOST_FOR_AN_OWNER) {
        return asker
            .fail(Fault::internal(format!("the limit of {MOST_FOR_AN_OWNER} subscriptions is reached")));
    }
    let wanted = request.param("notifications");
    let is_wanted = |list: &List| wanted.and_then(|wanted| wanted.get(&list.flag())?.as_bool()) == Some(true);
    let lists: Vec<_> = List::CHANGING.into_iter().filter(is_wanted).collect();
    let uris = wanted.and_then(|wanted| wanted.get("resourceSubscriptions"));
    let is_admitted =
        |uri: &&str| uri.len() <= LONGEST_WATCHED && asker.conversation().admits(Offer::Resource, uri);
    let resources = uris.iter().flat_map(Item::items).take(MOST_WATCHED).filter_map(|uri| uri.as_str());
    let resources: Vec<_> = resources.filter(is_admitted).map(String::from).collect();

    let flags: Vec<_> = lists.iter().map(|list| list.flag()).collect();
    let uris = (!resources.is_empty())
        .then(|| text::list(&resources.iter().map(|uri| json_string(uri)).collect::<Vec<_>>()));
    let granted = object(
        flags
            .iter()
            .map(|flag| (flag.as_str(), Some("true")))
            .chain([("resourceSubscriptions", uris.as_deref())]),
    );
    let params = object([("notifications", Some(&*granted)), ("_meta", Some(&*meta_of(&asker)))]);
    asker.tell(&rpc::notification("notifications/subscriptions/acknowledged", &params));
    relay.listeners.add(Listener::Subscription { asker: asker.clone(), lists, resources: resources.clone() });
    match &relay.upstream {
        Upstream::Direct(link) => {
            let outgoing = Outgoing { request: &request, changes: &[("notifications", Some(&granted))] };
            link.forward(outgoing, Exchange::new(asker, Purpose::Listen));
        }
        Upstream::Pooled(pool) => {
            // A server that is not running has no changes to tell.
            pool.servers.all().iter().for_each(|server| _ = relay.link(server, &asker));
            let (relay, away) = (relay.clone(), asker.away());
            pool.runtime.spawn(async move {
                let Upstream::Pooled(pool) = &relay.upstream else { return };
                for uri in resources {
                    if let Some(link) = offers::holder(pool, &away, &uri).await {
                        let _ = link.watch(uri).await;
                    }
                }
            });
        }
    }
}
