//! A server that asks something of the client, when the two may be of different eras.
//!
//! A legacy server sends a request and waits. A modern client can only be told so in an answer, `input_required`, so
//! the call stays open at the server until the client repeats it. A modern server gives such an answer itself, and
//! for a legacy client the relay does the asking and the repeating.

use std::sync::Arc;

use aontu_data::Item;
use aontu_guard::json_string;
use tokio::sync::oneshot;

use super::client::Asker;
use super::link::Outgoing;
use super::questions::{Questions, Sequel};
use super::results::Exchange;
use super::{Era, Link};
use crate::wire::rpc::{self, Fault, INVALID_PARAMS, Id, METHOD_NOT_FOUND, Request};
use crate::wire::text::{self, at, edited, object};

/// The key of a legacy server's request among `inputRequests`.
const KEY: &str = "input";
/// How often a modern server may send a legacy client's request back.
pub const MOST_ROUNDS: u8 = 16;

/// A legacy server's request.
pub struct Enquiry {
    pub link: Arc<Link>,
    pub id: Id,
    /// The request that it was made for.
    during: Id,
}

fn can_take(asker: &Asker, method: &str, params: Option<Item<'_>>) -> bool {
    let mode = params.and_then(|params| params.get("mode")?.as_str());
    match method {
        "elicitation/create" => asker.abilities().forms && mode.is_none_or(|mode| mode == "form"),
        "sampling/createMessage" => asker.abilities().sampling,
        "roots/list" => asker.abilities().roots,
        _ => false,
    }
}

fn unable(method: &str) -> Fault {
    Fault::new(METHOD_NOT_FOUND, format!("the client cannot be asked for {method:?}"))
}

pub fn require_input(asker: Asker, key: &str, method: &str, params: &str, state: &str) {
    let request = object([("method", Some(&*json_string(method))), ("params", Some(params))]);
    asker.complete(&[
        ("resultType", Some(r#""input_required""#)),
        ("inputRequests", Some(&object([(key, Some(&*request))]))),
        ("requestState", Some(&json_string(state))),
    ]);
}

/// `during` is the request on whose stream this came.
pub fn server_asks(link: &Arc<Link>, id: Id, request: Request<'_>, during: Option<&Id>) {
    if request.method == "ping" {
        return link.tell(&rpc::response(&id.to_string(), "{}"));
    }
    let asked = link.concerned(during).filter(|(_, asker)| can_take(asker, request.method, request.params));
    let Some((during, asker)) = asked else {
        return link.tell(&unable(request.method).response(&id.to_string()));
    };
    let (relay, params) = (asker.relay().clone(), request.params.map_or("{}", |params| params.raw()));
    let enquiry = Enquiry { link: link.clone(), id, during: during.clone() };
    if asker.era == Era::Legacy {
        return relay.questions.ask(&asker.channel, request.method, params, Sequel::Server(enquiry));
    }
    let away = asker.away();
    if link.replace_asker(&during, away.clone()).is_err() {
        return enquiry.settle(None);
    }
    match relay.questions.add(away.channel, Sequel::Server(enquiry)) {
        Some(token) => require_input(asker, KEY, request.method, params, &token),
        None => asker.fail(Fault::internal("the server's question could not be kept")),
    }
}

impl Enquiry {
    pub fn settle(self, response: Option<Item<'_>>) {
        let id = self.id.to_string();
        self.link.tell(&match response.map(|response| (response.get("error"), response.get("result"))) {
            Some((Some(error), _)) => Fault::of(error).response(&id),
            Some((None, Some(result))) => rpc::response(&id, result.raw()),
            _ => Fault::internal("the client did not answer").response(&id),
        });
    }
}

pub fn own_state(request: Request<'_>) -> Option<&str> {
    Questions::own_token(request.param("requestState"))
}

/// Takes the repeat of a request that is still open at a legacy server. Nothing of it but the answer is sent on.
pub fn resume(asker: Asker, token: &str, request: Request<'_>) {
    let lapsed = || {
        let cause =
            "the server's question has lapsed, or was put by another replica; the call may have taken effect";
        Fault::new(INVALID_PARAMS, cause)
    };
    let question = asker.relay().questions.take_for(&asker.channel, token);
    let Some(Sequel::Server(enquiry)) = question.map(|question| question.sequel) else {
        return asker.fail(lapsed());
    };
    let answer = request.params.and_then(|params| at(params, &["inputResponses", KEY]));
    match (enquiry.link.replace_asker(&enquiry.during, asker), answer) {
        (Err(asker), _) => asker.fail(lapsed()),
        (Ok(()), Some(answer)) => enquiry.link.tell(&rpc::response(&enquiry.id.to_string(), answer.raw())),
        (Ok(()), None) => enquiry.settle(None),
    }
}

/// Gets from a legacy client what a modern server's `input_required` asks for, and sends the request again. It is
/// the call that was allowed, so it is not decided or counted again.
pub fn gather_input(link: &Arc<Link>, exchange: Exchange, request: String, result: Item<'_>) {
    let mut wanted = Vec::new();
    for (key, asked) in result.get("inputRequests").iter().flat_map(Item::entries) {
        let (method, params) =
            (asked.get("method").and_then(|it| it.as_str()).unwrap_or_default(), asked.get("params"));
        if !can_take(&exchange.asker, method, params) {
            return exchange.asker.fail(Fault::internal(unable(method).message));
        }
        wanted.push([key, method, params.map_or("{}", |params| params.raw())].map(String::from));
    }
    let (state, own) = (result.get("requestState").map(|state| state.raw().to_owned()), link.clone());
    link.spawn(async move {
        let mut answers = Vec::new();
        for [key, method, params] in wanted {
            let (sender, answer) = oneshot::channel();
            exchange.asker.relay().questions.ask(
                &exchange.asker.channel,
                &method,
                &params,
                Sequel::Task(sender),
            );
            match answer.await {
                Ok(answer) => answers.push((key, answer)),
                Err(_) => {
                    return exchange
                        .asker
                        .fail(Fault::internal("the client did not answer the server's question"));
                }
            }
        }
        let answers = object(answers.iter().map(|(key, answer)| (key.as_str(), Some(answer.as_str()))));
        let changes = [("requestState", state.as_deref()), ("inputResponses", Some(&*answers))];
        let repeat = text::reread(&request, |message| {
            edited(
                message,
                &[("params", message.get("params").map(|params| edited(params, &changes)).as_deref())],
            )
        });
        text::read(repeat.unwrap_or_default().as_bytes(), |repeat| match repeat {
            Ok(message) => own.forward(Outgoing::of(&Request::of(message)), exchange),
            Err(error) => exchange.asker.fail(Fault::internal(error.message)),
        });
    });
}
