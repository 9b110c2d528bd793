//! Resources and prompts. A client can offer them to the model, so they pass only as the registry admits.

use std::sync::Arc;

use aontu_data::Item;
use aontu_guard::{Offer, RefusalCode, json_string};

use super::client::Asker;
use super::from_client::is_ambiguous;
use super::link::Outgoing;
use super::results::{Exchange, NO_RESOURCE, Purpose};
use super::{Era, Link, List, Upstream, lists};
use crate::lock;
use crate::wire::rpc::{Fault, INTERNAL_ERROR, INVALID_PARAMS, Request};
use crate::wire::text::{self, at, edited};

pub const MOST_WATCHED: usize = 1000;
pub const LONGEST_WATCHED: usize = 4096;

pub fn named(message: Item<'_>, offer: Offer) -> Option<&str> {
    at(message, &["params", offer.key()])?.as_str()
}

fn not_there(asker: Asker, offer: Offer, name: &str) {
    let (code, what) = match offer {
        Offer::Resource => (if asker.era == Era::Legacy { NO_RESOURCE } else { INVALID_PARAMS }, "resource"),
        Offer::Prompt => (INVALID_PARAMS, "prompt"),
    };
    let data = Some(serde_json::json!({ offer.key(): name }));
    asker.fail(Fault {
        data,
        ..Fault::new(code, format!("there is no such {what}, or the registry does not admit it"))
    });
}

pub fn read(asker: Asker, message: Item<'_>, offer: Offer) {
    let Some(name) = named(message, offer) else { return not_there(asker, offer, "") };
    let decided = asker.conversation().read(offer, name);
    if let Some(metrics) = &asker.relay().metrics {
        metrics
            .decided(None, decided.as_ref().err().map_or(aontu_net::ALLOWED, |refusal| refusal.code.name()));
    }
    match decided {
        Ok(()) => route(asker, message, offer, name, move |asker, message, link, own_name| {
            let changes = Vec::from_iter(own_name.map(|name| (offer.key(), Some(name))));
            link.forward(
                Outgoing { request: &Request::of(message), changes: &changes },
                Exchange::new(asker, Purpose::Read(offer)),
            );
        }),
        Err(refusal) if refusal.code == RefusalCode::UnknownQuery => not_there(asker, offer, name),
        Err(refusal) => asker.fail(Fault::internal(format!("{}: {}", refusal.code.name(), refusal.message))),
    }
}

/// What must change in the result of reading a resource. A folder's may hold others than the one that was asked for.
pub fn contents(asker: &Asker, result: Item<'_>) -> Vec<(&'static str, String)> {
    let is_admitted = |one: &Item<'_>| {
        one.get("uri")
            .and_then(|uri| uri.as_str())
            .is_some_and(|uri| asker.conversation().admits(Offer::Resource, uri))
    };
    let mut changes = Vec::new();
    if let Some(all) = result.get("contents") {
        let admitted: Vec<_> = all.items().filter(is_admitted).map(|one| one.raw()).collect();
        if admitted.len() < all.len() {
            changes.push(("contents", text::list(&admitted)));
        }
    }
    // A copy that a client kept could reach a model with no `on_read`.
    if asker.era == Era::Modern {
        changes.extend(lists::UNCACHED.into_iter().filter_map(|(key, json)| Some((key, json?.to_owned()))));
    }
    changes
}

pub fn complete(asker: Asker, message: Item<'_>) {
    let reference = at(message, &["params", "ref"]).filter(|it| !is_ambiguous(*it, &["type", "name", "uri"]));
    let offer = match reference.and_then(|reference| reference.get("type")?.as_str()) {
        Some("ref/prompt") => Offer::Prompt,
        Some("ref/resource") => Offer::Resource,
        _ => return asker.fail(Fault::new(INVALID_PARAMS, "`ref` must name a prompt or a resource")),
    };
    let name = reference.and_then(|reference| reference.get(offer.key())?.as_str()).unwrap_or_default();
    if !asker.conversation().admits(offer, name) {
        return not_there(asker, offer, name);
    }
    route(asker, message, offer, name, |asker, message, link, own_name| {
        let renamed = at(message, &["params", "ref"])
            .zip(own_name)
            .map(|(it, name)| edited(it, &[("name", Some(name))]));
        let changes = Vec::from_iter(renamed.as_deref().map(|reference| ("ref", Some(reference))));
        link.forward(
            Outgoing { request: &Request::of(message), changes: &changes },
            Exchange::new(asker, Purpose::Other),
        );
    });
}

pub fn subscribe(asker: Asker, message: Item<'_>) {
    let uri = named(message, Offer::Resource).unwrap_or_default();
    if uri.len() > LONGEST_WATCHED || !asker.conversation().admits(Offer::Resource, uri) {
        return not_there(asker, Offer::Resource, uri);
    }
    if lock(&asker.client().said).watched.len() >= MOST_WATCHED {
        return asker.fail(Fault::internal(format!("the limit of {MOST_WATCHED} subscriptions is reached")));
    }
    lock(&asker.client().said).watched.insert(uri.into());
    route(asker, message, Offer::Resource, uri, |asker, message, link, _| {
        if link.is_direct() {
            return link.forward(Outgoing::of(&Request::of(message)), Exchange::new(asker, Purpose::Other));
        }
        let (uri, own) = (named(message, Offer::Resource).unwrap_or_default().to_owned(), link.clone());
        link.spawn(async move {
            match own.watch(uri).await {
                Ok(()) => asker.complete(&[]),
                Err(fault) if fault.code != INTERNAL_ERROR => asker.fail(fault),
                Err(fault) => {
                    crate::log(format!(
                        "a subscription at {} failed: {}",
                        own.server.title,
                        json_string(&fault.message)
                    ));
                    asker.fail(Fault::internal("the subscription could not be made"));
                }
            }
        });
    });
}

/// Finds the server that has this, and gives `send` its link, and the JSON of the name if it has another there.
fn route(
    asker: Asker,
    message: Item<'_>,
    offer: Offer,
    name: &str,
    send: impl FnOnce(Asker, Item<'_>, &Arc<Link>, Option<&str>) + Send + 'static,
) {
    let relay = asker.relay().clone();
    if offer == Offer::Resource
        && let Upstream::Pooled(pool) = &relay.upstream
    {
        let (found, message, uri) = (holder(pool, &asker, name), message.raw().to_owned(), name.to_owned());
        pool.runtime.spawn(async move {
            let found = found.await;
            tokio::task::spawn_blocking(move || match found {
                Some(link) => _ = text::reread(&message, |message| send(asker, message, &link, None)),
                None => not_there(asker, offer, &uri),
            });
        });
        return;
    }
    let Some((server, own_name)) = relay.owning(name) else { return not_there(asker, offer, name) };
    let link = relay.link(server, &asker);
    send(asker, message, &link, (own_name != name).then(|| json_string(own_name)).as_deref());
}

/// A URI does not name its server. So it goes to the one that lists it, or else lists the URI or the template that
/// starts most like it, scheme and all. No other server learns of it.
pub fn holder(
    pool: &super::Pool,
    asker: &Asker,
    uri: &str,
) -> impl Future<Output = Option<Arc<Link>>> + use<> {
    let (only, lists) = match pool.servers.all() {
        [only] => (Some(pool.link(only, asker.client().owner, asker.era)), &[][..]),
        _ => (None, &[List::Resources, List::Templates][..]),
    };
    let gathered: Vec<_> = lists.iter().map(|list| (*list, lists::gather(pool, asker, *list))).collect();
    let uri = uri.to_owned();
    async move {
        let likeness =
            |listed: &str| match listed.bytes().zip(uri.bytes()).take_while(|(a, b)| a == b).count() {
                _ if listed == uri => usize::MAX,
                // A template whose fixed start fits comes before a neighbour.
                shared => 2 * shared + usize::from(listed.as_bytes().get(shared) == Some(&b'{')),
            };
        let (mut found, mut best) = (only, 2 * uri.find(':').unwrap_or(uri.len()) + 1);
        for (list, listings) in gathered {
            for (link, listing) in listings.await {
                let nearest = |all: Item<'_>| {
                    all.items().filter_map(|it| it.get(list.naming_key())?.as_str()).map(likeness).max()
                };
                let own = listing.and_then(|listing| text::reread(&listing.ok()?, nearest)?).unwrap_or(0);
                if own > best {
                    (found, best) = (Some(link), own);
                }
            }
        }
        found
    }
}
