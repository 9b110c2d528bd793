//! The client's messages. Only what is fully understood to be no tool call passes unjudged.

use aontu_data::{Format, Item, Kind, Tape};
use aontu_guard::{Approval, Refusal, RefusalCode, same_but_for_case};

use super::approval::can_ask_user;
use super::relay::{Outbox, Relay};
use super::requests::{Batch, Id, Purpose};
use super::salvage::Salvaged;
use super::text::at;
use crate::rpc::{Fault, INVALID_REQUEST, Message, PARSE_ERROR, Request};

const LONGEST_BATCH: usize = 1000;
const CALL: &str = "tools/call";

impl Relay {
    pub fn client_sent(&mut self, line: &[u8], tape: &mut Tape, out: &mut Outbox) {
        match tape.read(line, Format::Json) {
            Ok(batch) if batch.kind() == Kind::List && (1..=LONGEST_BATCH).contains(&batch.len()) => {
                let begun = self.requests.begin_batch();
                batch.items().for_each(|message| self.client_message(message, Some(begun), out));
                self.requests.end_batch(begun, out);
            }
            Ok(batch) if batch.kind() == Kind::List => self.reject(
                "null",
                None,
                Fault::new(INVALID_REQUEST, format!("a batch holds 1 to {LONGEST_BATCH} messages")),
                out,
            ),
            Ok(message) => self.client_message(message, None, out),
            Err(error) => self.reject_line(
                &Salvaged::from(line),
                Fault::new(PARSE_ERROR, Refusal::malformed(&error).message),
                out,
            ),
        }
    }

    pub fn client_sent_too_much(&mut self, salvaged: Salvaged, out: &mut Outbox) {
        self.reject_line(&salvaged, Fault::too_long(), out);
    }

    fn reject_line(&mut self, salvaged: &Salvaged, fault: Fault, out: &mut Outbox) {
        let id = salvaged.id().map_or("null", |(_, written)| written);
        // Without a method, the id is that of a request of the server's.
        self.reject(if salvaged.has_method { id } else { "null" }, None, fault, out);
    }

    /// It may have been meant as a call, so it is recorded like one.
    fn reject(&mut self, id: &str, batch: Option<Batch>, fault: Fault, out: &mut Outbox) {
        let code =
            if fault.code == PARSE_ERROR { RefusalCode::InvalidJson } else { RefusalCode::InvalidRequest };
        let message = self.record_refusal(None, Refusal::new(code, fault.message)).message;
        let asker = self.requests.asker(id, false, batch);
        self.requests.fail(asker, Fault { message, ..fault }, out);
    }

    fn client_message(&mut self, message: Item<'_>, batch: Option<Batch>, out: &mut Outbox) {
        let invalid = |cause| Fault::new(INVALID_REQUEST, cause);
        let (id, handled) = match Message::of(message) {
            Message::Invalid { id } => (id, Err(invalid("this is not a JSON-RPC 2.0 message"))),
            Message::Response if is_ambiguous(message, &["id", "method"]) => (None, Err(invalid(AMBIGUOUS))),
            Message::Response => {
                if !self.take_reply_to_question(message, out) {
                    out.tell_server(message.raw());
                }
                return;
            }
            Message::Request(request) if could_be_misread(message, request) => {
                (request.id, Err(invalid(AMBIGUOUS)))
            }
            Message::Request(request) => (request.id, self.request(message, request, batch, out)),
        };
        if let Err(fault) = handled {
            self.reject(id.map_or("null", |id| id.raw()), batch, fault, out);
        }
    }

    fn request(
        &mut self,
        message: Item<'_>,
        request: Request<'_>,
        batch: Option<Batch>,
        out: &mut Outbox,
    ) -> Result<(), Fault> {
        let is_stateless = request.version().is_some();
        let asked = match request.id.and_then(|written| Some((Id::of(written)?, written))) {
            Some((id, written)) => {
                self.requests.has_room_for(&id)?;
                self.takes_notifications |= !is_stateless && request.method != "server/discover";
                Some((id, self.requests.asker(written.raw(), is_stateless, batch)))
            }
            None => None,
        };
        let purpose = match request.method {
            CALL => {
                match asked {
                    Some((id, asker)) if is_stateless => self.stateless_call(message, id, asker, out),
                    asked => self.call(message, asked, Approval::NotGiven, out),
                }
                return Ok(());
            }
            "tools/list" => Purpose::ListTools,
            "server/discover" => Purpose::Greeting,
            "initialize" => {
                self.takes_questions = can_ask_user(request.param("capabilities"));
                Purpose::Greeting
            }
            "subscriptions/listen"
                if at(message, &["params", "notifications", "toolsListChanged"])
                    .and_then(|wanted| wanted.as_bool())
                    == Some(true) =>
            {
                Purpose::Listen { is_acknowledged: false }
            }
            "notifications/cancelled" => {
                request.param("requestId").and_then(Id::of).into_iter().for_each(|id| self.cancel(&id, out));
                Purpose::Other
            }
            _ => Purpose::Other,
        };
        asked.into_iter().for_each(|(id, asker)| self.requests.open(id, asker, purpose));
        out.tell_server(message.raw());
        Ok(())
    }

    /// A cancelled request may never be answered.
    fn cancel(&mut self, id: &Id, out: &mut Outbox) {
        if let Some((asker, purpose)) = self.requests.close(id) {
            if purpose == Purpose::Held {
                self.approvals.withdraw(id, out);
            }
            self.requests.forget(asker, out);
        }
    }
}

const AMBIGUOUS: &str = "a key or the method is spelt so that a server could read it in two ways";

/// Whether a lenient server could find another method, tool or arguments in the message than are judged here.
fn could_be_misread(message: Item<'_>, request: Request<'_>) -> bool {
    let stem = request.method.split('\0').next().unwrap_or_default().trim();
    is_ambiguous(message, &["id", "method", "params"])
        || match request.method {
            CALL => request.params.is_some_and(|params| is_ambiguous(params, &["name", "arguments"])),
            _ => same_but_for_case(stem, CALL),
        }
}

fn is_ambiguous(object: Item<'_>, keys: &[&str]) -> bool {
    object
        .entries()
        .any(|(key, _)| !keys.contains(&key) && keys.iter().any(|known| same_but_for_case(known, key)))
}
