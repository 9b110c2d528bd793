//! The server's messages. All pass untouched but its tool list, its word on whether that list can change, and
//! a result that is withheld.

use aontu_data::{Format, Item, Kind, Tape};
use aontu_jsonschema::{Json, Target};

use super::log;
use super::relay::{Outbox, Relay};
use super::requests::{Id, Purpose};
use super::results::may_hide_result;
use super::salvage::Salvaged;
use super::text::{at, edited, with};
use crate::lines::MAX_LINE;
use crate::rpc::{Fault, INTERNAL_ERROR};

impl Relay {
    pub fn server_sent(&mut self, line: &[u8], tape: &mut Tape, out: &mut Outbox) {
        match tape.read(line, Format::Json) {
            Ok(message) if message.kind() == Kind::Map => self.server_message(message, out),
            Ok(batch) if !batch.is_empty() && batch.items().all(|message| message.kind() == Kind::Map) => {
                batch.items().for_each(|message| self.server_message(message, out))
            }
            // A result with half a surrogate pair in it, say, is still the client's to read.
            Err(error) if line.starts_with(b"{") => match self.answered_by(&Salvaged::from(line)) {
                Some(id)
                    if self
                        .requests
                        .purpose_mut(&id)
                        .is_some_and(|purpose| *purpose == Purpose::ListTools) =>
                {
                    self.fail(&id, format!("the server's tool list is not strict JSON: {error}"), out)
                }
                Some(id) if self.checks_results() => {
                    self.fail(&id, format!("the server's answer is not strict JSON: {error}"), out)
                }
                Some(id) => self.pass_answer(&id, line, None, out),
                None if self.checks_results() => {
                    log("dropped a message of the server's that is not strict JSON")
                }
                None => out.tell_client(line),
            },
            _ => log(format!("the server printed {:?}", String::from_utf8_lossy(line))),
        }
    }

    pub fn server_sent_too_much(&mut self, salvaged: Salvaged, out: &mut Outbox) {
        let cause = format!("the server sent a message longer than the limit of {} MiB", MAX_LINE >> 20);
        log(&cause);
        self.answered_by(&salvaged).into_iter().for_each(|id| self.fail(&id, cause.clone(), out));
    }

    fn answered_by(&self, salvaged: &Salvaged) -> Option<Id> {
        salvaged.id().filter(|_| !salvaged.has_method).map(|(id, _)| id)
    }

    fn fail(&mut self, id: &Id, cause: String, out: &mut Outbox) {
        if let Some((asker, _)) = self.requests.close(id) {
            match self.observe(&asker, None) {
                Ok(()) => self.requests.fail(asker, Fault::new(INTERNAL_ERROR, cause), out),
                Err(withheld) => self.refuse(asker, &withheld, out),
            }
        }
    }

    fn pass_answer(&mut self, id: &Id, answer: &[u8], read: Option<Item<'_>>, out: &mut Outbox) {
        match self.requests.close(id) {
            Some((asker, _)) => match self.observe(&asker, read) {
                Ok(()) => self.requests.answer(asker, answer, out),
                Err(withheld) => self.refuse(asker, &withheld, out),
            },
            None if self.requests.was_abandoned(id) => {}
            None => out.tell_client(answer),
        }
    }

    fn server_message(&mut self, message: Item<'_>, out: &mut Outbox) {
        let id = message.get("id").and_then(Id::of);
        if self.checks_results() {
            if may_hide_result(message) {
                let cause = "the server's answer could be read in two ways";
                log(cause);
                return id.into_iter().for_each(|id| self.fail(&id, cause.into(), out));
            }
            // Some clients would take "7" for 7.
            if message.get("result").is_some() && !id.as_ref().is_some_and(|id| self.requests.is_open(id)) {
                return log("dropped a result that answers no open request");
            }
        }
        if let Some(method) = message.get("method") {
            let is_acknowledgement = method.as_str() == Some("notifications/subscriptions/acknowledged");
            let changed = if is_acknowledgement { self.acknowledged(message) } else { None };
            return out.tell_client(changed.as_deref().unwrap_or(message.raw()));
        }
        let changed = match id.as_ref().and_then(|id| self.requests.purpose_mut(id)).copied() {
            // A list may also come after its request was cancelled, or under an id that the server has rounded.
            Some(Purpose::ListTools) | None => self.filtered(message),
            Some(Purpose::Greeting) => {
                self.promising_changes(message, &["result", "capabilities", "tools", "listChanged"])
            }
            Some(_) => None,
        };
        let answer = changed.as_deref().unwrap_or(message.raw());
        match id {
            Some(id) => self.pass_answer(&id, answer.as_bytes(), Some(message), out),
            None => out.tell_client(answer),
        }
    }

    fn acknowledged(&mut self, message: Item<'_>) -> Option<String> {
        let id = Id::of(at(message, &["params", "_meta", "io.modelcontextprotocol/subscriptionId"])?)?;
        let Purpose::Listen { is_acknowledged } = self.requests.purpose_mut(&id)? else { return None };
        *is_acknowledged = true;
        self.promising_changes(message, &["params", "notifications", "toolsListChanged"])
    }

    /// An edit of the registry changes the list, whatever the server says of its own.
    fn promising_changes(&self, message: Item<'_>, flag: &[&str]) -> Option<String> {
        let is_promised = at(message, flag).and_then(|flag| flag.as_bool()) == Some(true);
        if is_promised || self.conversation.guard().is_pinned() { None } else { with(message, flag, "true") }
    }

    fn filtered(&self, message: Item<'_>) -> Option<String> {
        let result = message.get("result")?;
        let tools: Vec<String> = result.get("tools")?.items().filter_map(|tool| self.listed(tool)).collect();
        let tools = format!("[{}]", tools.join(","));
        let scope = result.get("cacheScope").map(|_| r#""private""#);
        with(message, &["result"], &edited(result, &[("tools", Some(&tools)), ("cacheScope", scope)]))
    }

    /// The server's entry, with all that the registry says in place of what the server says.
    fn listed(&self, offered: Item<'_>) -> Option<String> {
        let (guard, role) = (self.conversation.guard(), self.conversation.session().role());
        let registry = guard.registry();
        let tool = registry.tool(offered.get("name")?.as_str()?);
        // In the shadows the model sees what it always did, but for the arguments that the session fills.
        if guard.is_shadow() && tool.is_none_or(|tool| tool.from_identity.is_empty()) {
            return Some(offered.raw().into());
        }
        let tool = tool.filter(|tool| guard.is_shadow() || tool.admits_role(role))?;
        let entry = registry
            .tool_entry(tool, Target::MCP)
            .map_err(|error| log(format!("{} is left out of the list: {error}", tool.name)))
            .ok()?;
        let mut members = Vec::new();
        for (key, value) in entry.json.as_object()? {
            let json = match (key.as_str(), offered.get(key).map(Json::from), value) {
                ("annotations", Some(Json::Object(mut hints)), Json::Object(stated)) => {
                    hints.extend(stated.clone());
                    Json::Object(hints).to_string()
                }
                _ => value.to_string(),
            };
            members.push((key.as_str(), json));
        }
        Some(edited(
            offered,
            &members.iter().map(|(key, json)| (*key, Some(json.as_str()))).collect::<Vec<_>>(),
        ))
    }
}
