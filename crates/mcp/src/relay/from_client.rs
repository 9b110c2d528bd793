//! A client's messages. Only what is fully understood to need no decision passes without one.

use std::sync::Arc;

use aontu_data::{DataError, Item, Kind};
use aontu_guard::{Offer, Refusal, RefusalCode, same_but_for_case};

use super::client::{Abilities, Asker, LogLevel};
use super::link::Outgoing;
use super::results::{Exchange, Purpose};
use super::{Channel, Client, Era, List, approval, asking, calls, changes, greeting, lists, offers};
use crate::wire::rpc::{self, Fault, INVALID_PARAMS, INVALID_REQUEST, Id, Message, PARSE_ERROR, Request};
use crate::wire::salvage::Salvaged;
use crate::{lock, log};

const LONGEST_BATCH: usize = 1000;
const AMBIGUOUS: &str = "a key or the method is spelt so that a server could read it in two ways";
/// The methods that are decided, or whose answers are filtered.
const GUARDED: [&str; 12] = [
    "tools/call",
    "tools/list",
    "resources/read",
    "resources/subscribe",
    "resources/list",
    "resources/templates/list",
    "prompts/get",
    "prompts/list",
    "completion/complete",
    "subscriptions/listen",
    "initialize",
    "server/discover",
];
/// Their parameters that are read here.
const PARAMETERS: [&str; 7] = ["name", "arguments", "uri", "ref", "task", "notifications", "_meta"];

impl Channel {
    /// `read` is what became of `text`.
    pub fn receive(self: &Arc<Self>, text: &[u8], read: Result<Item<'_>, DataError>) {
        match read {
            Ok(batch) if batch.kind() == Kind::List && (1..=LONGEST_BATCH).contains(&batch.len()) => {
                let channel = self.for_batch();
                batch.items().for_each(|message| channel.message(message));
            }
            Ok(batch) if batch.kind() == Kind::List => self.reject(
                "null",
                Fault::new(INVALID_REQUEST, format!("a batch holds 1 to {LONGEST_BATCH} messages")),
            ),
            Ok(message) => self.message(message),
            Err(error) => self.reject_unread(
                &Salvaged::from(text),
                Fault::new(PARSE_ERROR, Refusal::malformed(&error).message),
            ),
        }
    }

    pub fn reject_unread(&self, salvaged: &Salvaged, fault: Fault) {
        let id = salvaged.id().map_or("null", |(_, written)| written);
        // Without a method, the id is that of a request of the server's.
        self.reject(if salvaged.has_method { id } else { "null" }, fault);
    }

    /// It may have been meant as a call, so it is recorded like one.
    pub fn reject(&self, id: &str, fault: Fault) {
        let code =
            if fault.code == PARSE_ERROR { RefusalCode::InvalidJson } else { RefusalCode::InvalidRequest };
        let message = calls::record_refusal(self, None, Refusal::new(code, fault.message)).message;
        self.fail(id, Fault { message, ..fault });
    }

    fn message(self: &Arc<Self>, message: Item<'_>) {
        let invalid = |id: Option<Item<'_>>, cause| {
            self.reject(id.map_or("null", |id| id.raw()), Fault::new(INVALID_REQUEST, cause))
        };
        match Message::of(message) {
            Message::Invalid { id } => invalid(id, "this is not a JSON-RPC 2.0 message"),
            Message::Response if is_ambiguous(message, &["id", "method"]) => invalid(None, AMBIGUOUS),
            Message::Response => {
                if !self.client.relay.questions.take_reply(&self.client, message) {
                    // It may be for another proxy further on, and a server ignores an id that it does not know.
                    self.pass_on(message);
                }
            }
            Message::Request(request) => self.request(request),
        }
    }

    pub fn request(self: &Arc<Self>, request: Request<'_>) {
        if could_be_misread(&request) {
            return self
                .reject(request.id.map_or("null", |id| id.raw()), Fault::new(INVALID_REQUEST, AMBIGUOUS));
        }
        let Some(id) = request.id else { return self.notification(request) };
        let link = self.client.relay.direct().and_then(|link| Some((link, Id::of(id)?)));
        match link.map_or(Ok(()), |(link, id)| link.has_room_for(&id)) {
            Ok(()) => dispatch(Asker::new(self, id, request), request),
            Err(fault) => self.reject(id.raw(), fault),
        }
    }

    fn notification(&self, request: Request<'_>) {
        let message = request.message;
        if GUARDED.contains(&request.method) {
            let refusal = Refusal::new(RefusalCode::InvalidRequest, "A request must have an id.");
            calls::record_refusal(self, Some(message), refusal);
            return log(format!("dropped a {} without an id", request.method));
        }
        if request.method == "notifications/cancelled"
            && let Some(id) = request.param("requestId").and_then(Id::of)
        {
            self.client.cancel(Some(&id));
        }
        self.pass_on(message);
    }

    fn pass_on(&self, message: Item<'_>) {
        self.client.relay.direct().into_iter().for_each(|link| link.tell(message.raw()));
    }
}

impl Client {
    /// Gives up one request, or all. None of them is answered.
    pub fn cancel(self: &Arc<Self>, id: Option<&Id>) {
        self.relay.questions.withdraw(self, id);
        self.relay.listeners.cancel(self, id);
        for link in self.relay.links(Some(self.owner)) {
            link.cancel(|asker| asker.is(self, id));
        }
    }
}

fn dispatch(asker: Asker, request: Request<'_>) {
    let message = request.message;
    let (is_direct, is_legacy) = (asker.relay().direct().is_some(), asker.era == Era::Legacy);
    if !is_direct && !is_legacy {
        if let Err(fault) = check_modern(request) {
            return asker.fail(fault);
        }
        if let Some(token) = asking::own_state(request) {
            return asking::resume(asker, token, request);
        }
    }
    match request.method {
        "tools/call" if is_legacy => calls::call(asker, request, aontu_guard::Approval::NotGiven),
        "tools/call" => approval::modern_call(asker, request),
        "resources/read" => offers::read(asker, message, Offer::Resource),
        "prompts/get" => offers::read(asker, message, Offer::Prompt),
        "completion/complete" => offers::complete(asker, message),
        "resources/subscribe" if is_legacy => offers::subscribe(asker, message),
        "subscriptions/listen" if !is_legacy => changes::listen(asker, request),
        method if let Some(list) = List::of(method) => lists::list(asker, request, list),
        "initialize" if is_legacy || is_direct => {
            lock(&asker.client().said).abilities = Abilities::of(request.param("capabilities"));
            greeting::greet(asker, request);
        }
        "server/discover" => greeting::greet(asker, request),
        // A task's result would be fetched by a request that is not tied to its call, so none is ever made.
        method if GUARDED.contains(&method) || method.starts_with("tasks/") => {
            asker.fail(Fault::no_method(method))
        }
        method => {
            if method == "resources/unsubscribe" {
                lock(&asker.client().said)
                    .watched
                    .remove(offers::named(message, Offer::Resource).unwrap_or_default());
            }
            match (asker.relay().direct().cloned(), method) {
                (Some(link), _) => link.forward(Outgoing::of(&request), Exchange::new(asker, Purpose::Other)),
                (None, "ping" | "resources/unsubscribe") if is_legacy => asker.complete(&[]),
                (None, "logging/setLevel") if is_legacy => match LogLevel::of(request.param("level")) {
                    Some(level) => {
                        lock(&asker.client().said).log_level = Some(level);
                        asker.complete(&[]);
                    }
                    None => asker.fail(Fault::new(INVALID_PARAMS, "there is no such level")),
                },
                (None, _) => asker.fail(Fault::no_method(method)),
            }
        }
    }
}

pub fn check_modern(request: Request<'_>) -> Result<(), Fault> {
    match (request.version(), request.meta(rpc::META_CAPABILITIES).map(|capabilities| capabilities.kind())) {
        (Some(rpc::STATELESS), Some(Kind::Map)) => Ok(()),
        (Some(rpc::STATELESS), _) => Err(Fault::lacking(rpc::META_CAPABILITIES)),
        (Some(version), _) => Err(Fault::unsupported(version)),
        (None, _) => Err(Fault::lacking(rpc::META_VERSION)),
    }
}

/// Whether a lenient server could find another method or other parameters in the message than are judged here.
fn could_be_misread(request: &Request<'_>) -> bool {
    if request.has_other_keys && is_ambiguous(request.message, &["id", "method", "params"]) {
        return true;
    }
    if GUARDED.contains(&request.method) {
        return request.has_other_keys
            && request.params.is_some_and(|params| is_ambiguous(params, &PARAMETERS));
    }
    let stem = request.method.split('\0').next().unwrap_or_default().trim();
    GUARDED.iter().any(|guarded| same_but_for_case(stem, guarded))
}

pub fn is_ambiguous(object: Item<'_>, keys: &[&str]) -> bool {
    object
        .entries()
        .any(|(key, _)| !keys.contains(&key) && keys.iter().any(|known| same_but_for_case(known, key)))
}
