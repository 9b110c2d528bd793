//! Asking the client's user to approve a call, through elicitation.
//!
//! With a handshake, the call is held while the relay sends a request of its own. Without one, the call is answered
//! with `input_required`, and the client sends it again with the user's answer, perhaps to another replica. So there
//! the question is a record in the guard's store. Either way it has a token that nobody can guess, and serves once,
//! for one call of one principal.

use std::sync::Arc;

use aontu_data::Item;
use aontu_guard::{Approval, Refusal, RefusalCode, Registry, json_string};

use super::client::Asker;
use super::questions::{LIFETIME, Sequel};
use super::{Era, asking, calls};
use crate::wire::rpc::Request;
use crate::wire::text::{self, at, edited, object};

/// The key of the question among `inputRequests`.
const KEY: &str = "aontu-approval";
const PREFIX: &str = "aontu-approval-";
const METHOD: &str = "elicitation/create";
/// What the repeat of a call replaces.
const REPLACED: [&str; 2] = ["requestState", "inputResponses"];

/// A call that waits for the user.
pub struct Held {
    pub asker: Asker,
    pub call: String,
    /// Under another, the call may no longer be what the user was shown.
    registry: Arc<Registry>,
}

fn is_accepted(answer: Option<Item<'_>>) -> bool {
    answer.and_then(|answer| answer.get("action")?.as_str()) == Some("accept")
}

fn tool_and_arguments(message: Item<'_>) -> (&str, Option<Item<'_>>) {
    let tool = at(message, &["params", "name"]).and_then(|name| name.as_str());
    (tool.unwrap_or_default(), at(message, &["params", "arguments"]))
}

pub fn seek(asker: Asker, message: Item<'_>, question: &str, mut refusal: Refusal) {
    if !asker.abilities().forms {
        refusal.message.push_str(" This client cannot ask for approval.");
        return asker.refuse(&refusal);
    }
    let (question, form) = (json_string(question), r#""requestedSchema":{"type":"object","properties":{}}"#);
    let params = format!(r#"{{"mode":"form","message":{question},{form}}}"#);
    if asker.era == Era::Legacy {
        let (channel, registry) = (asker.channel.clone(), asker.relay().guard.registry());
        let held = Sequel::Approval(Held { asker, call: message.raw().into(), registry });
        return channel.client.relay.questions.ask(&channel, METHOD, &params, held);
    }
    let servers_own =
        object(REPLACED.map(|key| (key, at(message, &["params", key]).map(|value| value.raw()))));
    let (tool, arguments) = tool_and_arguments(message);
    match asker.conversation().issue_approval(tool, arguments, &servers_own, LIFETIME) {
        Ok(token) => asking::require_input(asker, KEY, METHOD, &params, &format!("{PREFIX}{token}")),
        Err(failure) => asker.refuse(&failure),
    }
}

impl Held {
    /// `response` is `None` if the question has lapsed.
    pub fn settle(self, response: Option<Item<'_>>) {
        let is_accepted =
            response.is_some_and(|it| is_accepted(it.get("result")) && it.get("error").is_none());
        let is_current = Arc::ptr_eq(&self.registry, &self.asker.relay().guard.registry());
        text::reread(&self.call, |call| match (is_accepted, is_current) {
            (true, true) => calls::call(self.asker, Request::of(call), Approval::Given),
            (true, false) => calls::call(self.asker, Request::of(call), Approval::NotGiven),
            (false, _) => decline(self.asker, call),
        });
    }
}

/// A call that may be the repeat of one that was asked about.
pub fn modern_call(asker: Asker, request: Request<'_>) {
    let message = request.message;
    let token = request.param("requestState").and_then(|state| state.as_str()?.strip_prefix(PREFIX));
    let Some((params, token)) = request.params.zip(token) else {
        return calls::call(asker, request, Approval::NotGiven);
    };
    let (tool, arguments) = tool_and_arguments(message);
    let servers_own = match asker.conversation().redeem_approval(token, tool, arguments) {
        Ok(servers_own) => servers_own,
        Err(failure) => {
            return asker.clone().refuse(&calls::record_refusal(&asker.channel, Some(message), failure));
        }
    };
    let approval = match at(params, &["inputResponses", KEY]) {
        Some(answer) if !is_accepted(Some(answer)) => return decline(asker, message),
        Some(_) if servers_own.is_some() => Approval::Given,
        _ => Approval::NotGiven,
    };
    // The server gets the state and the answers that were its own, if the first call had any.
    let restore =
        |own: Item<'_>| edited(params, &REPLACED.map(|key| (key, own.get(key).map(|value| value.raw()))));
    let params = text::reread(servers_own.as_deref().unwrap_or("{}"), restore);
    text::read(edited(message, &[("params", params.as_deref())]).as_bytes(), |restored| match restored {
        Ok(message) => calls::call(asker, Request::of(message), approval),
        Err(error) => asker.refuse(&Refusal::malformed(&error)),
    });
}

fn decline(asker: Asker, call: Item<'_>) {
    let refusal =
        Refusal::new(RefusalCode::ApprovalRequired, "The user was asked, and did not approve this call.");
    let refusal = calls::record_refusal(&asker.channel, Some(call), refusal);
    asker.refuse(&refusal);
}
