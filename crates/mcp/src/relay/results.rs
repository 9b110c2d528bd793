//! A request that has gone to a server, and its answer, which the guard sees before the client does.

use std::sync::Arc;
use std::time::Duration;

use aontu_data::{Item, Kind};
use aontu_guard::{
    Offer, Refusal, RefusalCode, Ruling, ToolResult, json_string, mcp_failure, same_but_for_case,
};

use super::client::Asker;
use super::{Era, Link, List, asking, greeting, lists, offers};
use crate::wire::rpc::{self, Fault};
use crate::wire::text::{self, edited, object};

/// What the era of handshakes calls a resource that is not there.
pub const NO_RESOURCE: i32 = -32002;

/// A result that has one of these is judged, whatever it calls itself.
const PAYLOADS: [&str; 3] = ["content", "contents", "structuredContent"];

pub struct Exchange {
    pub asker: Asker,
    pub purpose: Purpose,
    pub timeout: Option<Duration>,
    /// The request, if the relay may have to repeat it for the client, and how often it has.
    pub repeatable: Option<String>,
    pub rounds: u8,
}

pub enum Purpose {
    /// With its ruling, if there is a result to learn from or an update to take back.
    Call(Option<Box<Ruling>>),
    Read(Offer),
    List(List),
    Greeting,
    /// The relay answers it itself, whatever the server says.
    Listen,
    Other,
}

#[derive(Clone, Copy)]
pub enum Outcome<'m> {
    Response(Item<'m>),
    /// `result` or `error`, and its text, of a response that is whole but not strict JSON.
    Loose(&'static str, &'m str),
    /// Each of these says why.
    Unreadable(&'m str),
    Lost(&'m str),
    /// Nothing reached the server.
    Unsent(&'m str),
    Overdue,
}

impl Exchange {
    pub fn new(asker: Asker, purpose: Purpose) -> Exchange {
        Exchange { asker, purpose, timeout: None, repeatable: None, rounds: 0 }
    }

    fn ruling(&self) -> Option<&Ruling> {
        if let Purpose::Call(ruling) = &self.purpose { ruling.as_deref() } else { None }
    }

    /// Whether `finish` may have to wait for the guard's store.
    pub fn may_wait(&self) -> bool {
        !matches!(self.purpose, Purpose::Call(None) | Purpose::Other)
            && self.asker.relay().guard.has_remote_state()
    }

    pub fn finish(self, link: &Arc<Link>, outcome: Outcome<'_>) {
        match (outcome, &self.purpose) {
            (_, Purpose::Listen) => {}
            (Outcome::Response(response), _) => {
                match response.get("result").filter(|it| it.kind() != Kind::Null) {
                    Some(result) => self.succeed(link, response, result),
                    None => self.relay_error(link, response),
                }
            }
            (Outcome::Loose(key, json), Purpose::Call(_) | Purpose::Read(Offer::Prompt) | Purpose::Other)
                if !self.checks_results() =>
            {
                let _ = self.observe(ToolResult::Unreadable);
                let members = json.strip_prefix('{').filter(|_| key == "result" && self.is_ahead_of(link));
                let typed = members.map(|members| format!(r#"{{"resultType":"complete",{members}"#));
                let (id, json) = (&self.asker.id, typed.as_deref().unwrap_or(json));
                let response = format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{json}}}"#);
                self.asker.answer(response, None);
            }
            (Outcome::Loose(..), _) => self.unreadable("the server's answer is not strict JSON"),
            (Outcome::Unreadable(cause), _) => self.unreadable(cause),
            (Outcome::Lost(cause), _) => self.asker.fail(Fault::internal(cause)),
            (Outcome::Unsent(cause), _) => {
                // If this fails, the call still counts.
                let _ =
                    self.ruling().filter(|_| self.rounds == 0).map(|it| self.asker.conversation().undo(it));
                self.asker.fail(Fault::internal(cause));
            }
            (Outcome::Overdue, _) => {
                let text = format!(
                    "The tool timed out (TIMEOUT). It gave no answer within {} ms and was cancelled, but it may have \
                     taken effect.",
                    self.timeout.unwrap_or_default().as_millis()
                );
                let failure = mcp_failure(&self.asker.id, self.asker.era == Era::Modern, &text);
                self.asker.answer(failure, None);
            }
        }
    }

    /// Whether nothing that could be a result may reach the client unread.
    fn checks_results(&self) -> bool {
        let guard = &self.asker.relay().guard;
        !guard.is_shadow() && (guard.registry().reads_results() || self.has_returns())
    }

    fn has_returns(&self) -> bool {
        self.ruling().and_then(Ruling::policy).is_some_and(|tool| tool.rules.has_returns())
    }

    /// Whether the client is modern and the server is not.
    fn is_ahead_of(&self, link: &Link) -> bool {
        self.asker.era == Era::Modern && link.era() == Some(Era::Legacy)
    }

    fn observe(&self, result: ToolResult<'_>) -> Result<(), Refusal> {
        let Some(ruling) = self.ruling() else { return Ok(()) };
        self.asker.conversation().observe(ruling, result).inspect_err(|withheld| {
            let metrics = self.asker.relay().metrics.iter();
            metrics.for_each(|metrics| metrics.decided(ruling.tool(), withheld.code.name()));
        })
    }

    fn unreadable(self, cause: &str) {
        match self.observe(ToolResult::Unreadable) {
            Err(withheld) => self.asker.refuse(&withheld),
            Ok(()) if matches!(self.purpose, Purpose::Call(_)) && self.checks_results() => {
                self.asker.refuse(&Refusal::new(RefusalCode::ResultWithheld, "It could not be read."))
            }
            Ok(()) => self.asker.fail(Fault::internal(cause)),
        }
    }

    fn relay_error(self, link: &Link, response: Item<'_>) {
        if let Err(withheld) = self.observe(ToolResult::Failed) {
            return self.asker.refuse(&withheld);
        }
        let error = response.get("error");
        let fault = error.map_or_else(|| Fault::internal("the server's answer holds no result"), Fault::of);
        match (fault.code, error) {
            (code, _) if link.is_direct() => self.asker.answer(response.raw(), Some(code)),
            // These are about our request, and a client would take them for its own fault.
            (rpc::HEADER_MISMATCH | rpc::UNSUPPORTED_VERSION, _) => {
                link.outdate();
                self.asker.fail(Fault::internal(format!(
                    "{} refused the request: {}",
                    link.server.title, fault.message
                )));
            }
            (NO_RESOURCE, _) if self.is_ahead_of(link) => {
                self.asker.fail(Fault { code: rpc::INVALID_PARAMS, ..fault })
            }
            (code, Some(error)) => {
                let response =
                    format!(r#"{{"jsonrpc":"2.0","id":{},"error":{}}}"#, self.asker.id, error.raw());
                let code = Some(code).filter(|_| self.asker.era == Era::Modern);
                self.asker.answer(response, code);
            }
            (_, None) => self.asker.fail(fault),
        }
    }

    fn succeed(mut self, link: &Arc<Link>, response: Item<'_>, result: Item<'_>) {
        // The server wants more from the user, and the request will be made again.
        let is_interim = result.get("resultType").and_then(|kind| kind.as_str()) == Some("input_required")
            && result
                .entries()
                .all(|(key, _)| !PAYLOADS.iter().any(|payload| same_but_for_case(key, payload)));
        if is_interim && let Some(request) = self.repeatable.take() {
            self.rounds += 1;
            if self.rounds > asking::MOST_ROUNDS {
                return self.asker.fail(Fault::internal("the server kept asking for input"));
            }
            return asking::gather_input(link, self, request, result);
        }
        if let Err(withheld) =
            self.observe(if is_interim { ToolResult::Failed } else { ToolResult::Mcp(result) })
        {
            return self.asker.refuse(&withheld);
        }
        let mut changes: Vec<(&str, String)> = Vec::new();
        match self.purpose {
            Purpose::List(list) => return lists::page(self.asker, link, list, result),
            Purpose::Greeting => return greeting::relay(self.asker, result),
            Purpose::Call(_) if !is_interim && self.has_returns() && self.checks_results() => {
                changes.extend(only_what_was_judged(result).map(|content| ("content", content)))
            }
            Purpose::Read(Offer::Resource) if !is_interim => changes = offers::contents(&self.asker, result),
            Purpose::Call(_) | Purpose::Read(_) | Purpose::Listen | Purpose::Other => {}
        }
        if self.is_ahead_of(link) {
            changes.push(("resultType", r#""complete""#.into()));
            if result.get("_meta").is_none() {
                changes.push(("_meta", object([(rpc::META_SERVER, Some(rpc::IMPLEMENTATION))])));
            }
        }
        if changes.is_empty() && link.is_direct() {
            return self.asker.answer(response.raw(), None);
        }
        let changes: Vec<_> = changes.iter().map(|(key, json)| (*key, Some(json.as_str()))).collect();
        let changed = (!changes.is_empty()).then(|| edited(result, &changes));
        let response = rpc::response(&self.asker.id, changed.as_deref().unwrap_or(result.raw()));
        self.asker.answer(response, None);
    }
}

/// The `content` for a result that has met `returns`, unless its own holds nothing but what was judged. A model is
/// often given the blocks alone, and they need not say what `structuredContent` does.
fn only_what_was_judged(result: Item<'_>) -> Option<String> {
    if result.get("isError").and_then(|flag| flag.as_bool()) == Some(true) {
        return None;
    }
    let content = result.get("content").filter(|content| content.kind() != Kind::Null)?;
    fn text_of(block: Item<'_>) -> Option<&str> {
        let is_text = block.get("type")?.as_str()? == "text"
            && !super::from_client::is_ambiguous(block, &["type", "text"]);
        block.get("text")?.as_str().filter(|_| is_text)
    }
    let block = |text: &str| object([("type", Some(r#""text""#)), ("text", Some(&*json_string(text)))]);
    match result.get("structuredContent").filter(|value| value.kind() != Kind::Null) {
        Some(judged) => {
            let is_copy = |text: &str| text::reread(text, |copy| copy == judged) == Some(true);
            let is_sound =
                content.kind() == Kind::List && content.items().all(|it| text_of(it).is_some_and(is_copy));
            (!is_sound).then(|| text::list(&[block(&judged.to_json())]))
        }
        None if content.items().all(|block| text_of(block).is_some()) => None,
        None => {
            let is_text = |block: &Item<'_>| block.get("type").and_then(|kind| kind.as_str()) == Some("text");
            let texts = content.items().filter(is_text).filter_map(|block| block.get("text")?.as_str());
            Some(text::list(&texts.map(block).collect::<Vec<_>>()))
        }
    }
}
