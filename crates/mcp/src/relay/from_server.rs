//! A server's messages. A result reaches a client only as the answer to a request that is open.

use std::sync::Arc;

use aontu_data::{Item, Kind};
use aontu_guard::json_string;

use super::changes::Change;
use super::client::LogLevel;
use super::from_client::is_ambiguous;
use super::results::Outcome;
use super::{Era, Link, List, asking};
use crate::log;
use crate::wire::lines::MAX_LINE;
use crate::wire::rpc::{self, Id, Request};
use crate::wire::salvage::{Salvaged, loose_outcome};
use crate::wire::text::{self, edited};

/// Shown of a line that is no message.
const LONGEST_PRINTED: usize = 2000;

impl Link {
    /// `during` is the request in whose response this came, where the transport tells.
    pub(super) fn receive(self: &Arc<Self>, bytes: &[u8], during: Option<&Id>) {
        let is_object = |message: Item<'_>| message.kind() == Kind::Map;
        text::read(bytes, |read| match read {
            Ok(message) if is_object(message) => self.message(message, during),
            Ok(batch) if !batch.is_empty() && batch.items().all(is_object) && batch.kind() == Kind::List => {
                batch.items().for_each(|message| self.message(message, during))
            }
            Err(error) if bytes.starts_with(b"{") => {
                let cause = format!(
                    "{} sent a message that is cut off or not strict JSON: {error}",
                    self.server.title
                );
                match (answered_by(&Salvaged::from(bytes)), loose_outcome(bytes)) {
                    (Some(id), Some((key, json))) => self.finish(&id, Outcome::Loose(key, json)),
                    (Some(id), None) => self.finish(&id, Outcome::Unreadable(&cause)),
                    (None, _) => log(cause),
                }
            }
            _ => {
                let printed = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_PRINTED)]);
                log(format!("{} printed {}", self.server.title, json_string(&printed)));
            }
        });
    }

    pub(super) fn receive_too_much(self: &Arc<Self>, salvaged: &Salvaged) {
        let cause =
            format!("{} sent a message longer than the limit of {} MiB", self.server.title, MAX_LINE >> 20);
        log(&cause);
        answered_by(salvaged).into_iter().for_each(|id| self.finish(&id, Outcome::Unreadable(&cause)));
    }

    fn message(self: &Arc<Self>, message: Item<'_>, during: Option<&Id>) {
        let ([mut id, mut method, mut result], mut has_other_keys) = ([None; 3], false);
        for (key, value) in message.entries() {
            match key {
                "id" => id = Some(value),
                "method" => method = Some(value),
                "result" => result = Some(value),
                other => has_other_keys |= other != "jsonrpc",
            }
        }
        let id = id.and_then(Id::of);
        // A lenient client could take it for a result, and for that of another request than it seems.
        if (has_other_keys && is_ambiguous(message, &["id", "result"])) || method.and(result).is_some() {
            let cause = format!("{} sent an answer that could be read in two ways", self.server.title);
            log(&cause);
            return id.into_iter().for_each(|id| self.finish(&id, Outcome::Unreadable(&cause)));
        }
        if method.is_none() {
            return match id.as_ref().or_else(|| during.filter(|_| message.get("jsonrpc").is_some())) {
                Some(id) => self.finish(id, Outcome::Response(message)),
                None if result.is_none() && self.is_direct() => self.pass_to_client(message),
                None => {}
            };
        }
        let request = Request::of(message);
        match (id, request.method) {
            // The relay has made its own.
            (None, "notifications/subscriptions/acknowledged") => {}
            (None, "notifications/resources/updated") => self.announce(Change::Resource(
                request.param("uri").and_then(|uri| uri.as_str()).unwrap_or_default(),
            )),
            _ if self.is_direct() => self.pass_to_client(message),
            (Some(id), _) => asking::server_asks(self, id, request, during),
            (None, _) => self.notification(request, during),
        }
    }

    fn notification(self: &Arc<Self>, request: Request<'_>, during: Option<&Id>) {
        if let Some(list) = List::changed_by(request.method) {
            return self.announce(Change::List(list));
        }
        let Some(params) = request.params else { return };
        match request.method {
            "notifications/progress" => {
                // The token that a server gets is the id of its request.
                let asked =
                    params.get("progressToken").and_then(Id::of).and_then(|id| self.concerned(Some(&id)));
                if let Some((_, asker)) = asked
                    && let Some(token) = &asker.progress_token
                {
                    asker.tell(&rpc::notification(
                        request.method,
                        &edited(params, &[("progressToken", Some(token))]),
                    ));
                }
            }
            "notifications/message" => {
                let Some((_, asker)) = self.concerned(during) else {
                    if self.owner.is_some() && during.is_none() {
                        self.announce(Change::Log(params));
                    }
                    return;
                };
                let least = asker.log_level().or((asker.era == Era::Legacy).then(LogLevel::default));
                if least.is_some() && LogLevel::of(params.get("level")) >= least {
                    asker.tell(&rpc::notification(request.method, params.raw()));
                }
            }
            "notifications/cancelled" => {
                if let Some((relay, id)) = self.relay.upgrade().zip(params.get("requestId").and_then(Id::of))
                {
                    relay
                        .questions
                        .drop_enquiries(|enquiry| Arc::ptr_eq(&enquiry.link, self) && enquiry.id == id);
                }
            }
            _ => {}
        }
    }

    fn announce(&self, change: Change<'_>) {
        self.relay.upgrade().into_iter().for_each(|relay| relay.listeners.announce(self.owner, change));
    }

    fn pass_to_client(&self, message: Item<'_>) {
        self.client.iter().for_each(|outlet| _ = outlet.tell(message.raw()));
    }
}

fn answered_by(salvaged: &Salvaged) -> Option<Id> {
    salvaged.id().filter(|_| !salvaged.has_method).map(|(id, _)| id)
}
