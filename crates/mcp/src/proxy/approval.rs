//! Asking the client's user to approve a call, through elicitation.
//!
//! With a handshake, the call is held while the proxy sends a request of its own. Without one, the call is
//! answered with `input_required`, and the client sends it again with the user's answer. Either way the question
//! is kept here under a token that nobody can guess, and serves once, for one call.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use aontu_data::{Format, Item, Kind, Tape};
use aontu_guard::{Approval, Refusal, RefusalCode, json_string};

use super::relay::{Outbox, Relay};
use super::requests::Purpose;
use super::requests::{Asker, Id};
use super::text::{self, at};

/// The key of the question among `inputRequests`, and the start of every token.
const NAME: &str = "aontu-approval";
const MOST_QUESTIONS: usize = 64;
const LIFETIME: Duration = Duration::from_secs(15 * 60);

#[derive(Default)]
pub struct Approvals {
    /// The oldest first.
    questions: VecDeque<Question>,
    /// Keyed by the operating system's randomness.
    secret: RandomState,
    asked: u64,
}

struct Question {
    token: String,
    call: String,
    /// The request that waits for the answer, if one does.
    held: Option<Id>,
    asked_at: Instant,
    /// The registry has changed since, so the call may no longer be what the user was shown.
    is_void: bool,
}

/// Whether a client with these capabilities can show a form.
pub fn can_ask_user(capabilities: Option<Item<'_>>) -> bool {
    let modes = capabilities.and_then(|capabilities| capabilities.get("elicitation"));
    modes.is_some_and(|modes| {
        modes.kind() == Kind::Map && (modes.get("form").is_some() || modes.get("url").is_none())
    })
}

fn is_accepted(answer: Option<Item<'_>>) -> bool {
    answer.and_then(|answer| answer.get("action")?.as_str()) == Some("accept")
}

fn own_token(item: Option<Item<'_>>) -> Option<&str> {
    item?.as_str().filter(|token| token.starts_with(NAME))
}

impl Approvals {
    pub fn void(&mut self) {
        self.questions.iter_mut().for_each(|question| question.is_void = true);
    }

    /// Takes back the question about a call that the client has cancelled.
    pub fn withdraw(&mut self, id: &Id, out: &mut Outbox) {
        if let Some(question) = self.take(|question| question.held.as_ref() == Some(id)) {
            out.tell_client(text::cancellation(&json_string(&question.token), "the call was cancelled"));
        }
    }

    fn add(&mut self, call: Item<'_>, held: Option<Id>) -> String {
        self.asked += 1;
        let [high, low] = [0, 1].map(|half| self.secret.hash_one((self.asked, half)));
        let token = format!("{NAME}-{high:016x}{low:016x}");
        let call = call.raw().into();
        self.questions.push_back(Question {
            token: token.clone(),
            call,
            held,
            asked_at: Instant::now(),
            is_void: false,
        });
        token
    }

    fn take(&mut self, is_wanted: impl Fn(&Question) -> bool) -> Option<Question> {
        self.questions.remove(self.questions.iter().position(is_wanted)?)
    }
}

impl Relay {
    pub fn seek_approval(
        &mut self,
        message: Item<'_>,
        id: Id,
        asker: Asker,
        question: &str,
        mut refusal: Refusal,
        out: &mut Outbox,
    ) {
        let capabilities = at(message, &["params", "_meta", "io.modelcontextprotocol/clientCapabilities"]);
        if !if asker.is_stateless { can_ask_user(capabilities) } else { self.takes_questions } {
            refusal.message.push_str(" This client cannot ask for approval.");
            return self.refuse(asker, &refusal, out);
        }
        let (question, form) =
            (json_string(question), r#""requestedSchema":{"type":"object","properties":{}}"#);
        let request = format!(
            r#""method":"elicitation/create","params":{{"mode":"form","message":{question},{form}}}"#
        );
        let token = self.approvals.add(message, (!asker.is_stateless).then(|| id.clone()));
        if asker.is_stateless {
            let result = format!(
                r#"{{"resultType":"input_required","inputRequests":{{"{NAME}":{{{request}}}}},"requestState":"{token}"}}"#
            );
            let answer = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, asker.id);
            self.requests.answer(asker, answer, out);
        } else {
            out.tell_client(format!(r#"{{"jsonrpc":"2.0","id":"{token}",{request}}}"#));
            self.requests.open(id, asker, Purpose::Held);
        }
        self.expire_questions(Instant::now(), out);
    }

    /// Whether the response is to a question of the proxy's own, and so not for the server.
    pub fn take_reply_to_question(&mut self, response: Item<'_>, out: &mut Outbox) -> bool {
        let Some(token) = own_token(response.get("id")) else { return false };
        let Some(question) =
            self.approvals.take(|question| question.token == token && question.held.is_some())
        else {
            // It may be for another proxy further on, and a server ignores an id that it does not know.
            return false;
        };
        let mut tape = Tape::default();
        if let Some((id, (asker, _))) =
            question.held.clone().and_then(|id| self.requests.close(&id).map(|open| (id, open)))
        {
            match tape.read_str(&question.call, Format::Json) {
                Ok(call) if is_accepted(response.get("result")) && response.get("error").is_none() => {
                    let approval = if question.is_void { Approval::NotGiven } else { Approval::Given };
                    self.call(call, Some((id, asker)), approval, out);
                }
                _ => self.decline(&question, asker, out),
            }
        }
        true
    }

    /// A call that may be the repeat of one that was asked about.
    pub fn stateless_call(&mut self, message: Item<'_>, id: Id, asker: Asker, out: &mut Outbox) {
        let Some((params, token)) =
            message.get("params").and_then(|params| Some((params, own_token(params.get("requestState"))?)))
        else {
            return self.call(message, Some((id, asker)), Approval::NotGiven, out);
        };
        let question = self.approvals.take(|question| question.token == token && question.held.is_none());
        let (mut first_tape, mut tape) = (Tape::default(), Tape::default());
        let first = question
            .as_ref()
            .and_then(|question| first_tape.read_str(&question.call, Format::Json).ok()?.get("params"));
        let first =
            first.filter(|first| ["name", "arguments"].iter().all(|key| first.get(key) == params.get(key)));
        let approval = match (&question, first.and(at(params, &["inputResponses", NAME]))) {
            (Some(question), Some(answer)) if !is_accepted(Some(answer)) => {
                return self.decline(question, asker, out);
            }
            (Some(question), Some(_)) if !question.is_void => Approval::Given,
            _ => Approval::NotGiven,
        };
        // The server gets the state and the answers that were its own, if the first call had any.
        let own = ["requestState", "inputResponses"]
            .map(|key| (key, first.and_then(|first| Some(first.get(key)?.raw()))));
        let restored = text::edited(message, &[("params", Some(&text::edited(params, &own)))]);
        match tape.read_str(&restored, Format::Json) {
            Ok(message) => self.call(message, Some((id, asker)), approval, out),
            Err(error) => self.refuse(asker, &Refusal::malformed(&error), out),
        }
    }

    pub fn expire_questions(&mut self, now: Instant, out: &mut Outbox) {
        while let is_full = self.approvals.questions.len() > MOST_QUESTIONS
            && let Some(question) =
                self.approvals.questions.pop_front_if(|oldest| is_full || now - oldest.asked_at > LIFETIME)
        {
            if let Some((asker, _)) = question.held.as_ref().and_then(|id| self.requests.close(id)) {
                out.tell_client(text::cancellation(
                    &json_string(&question.token),
                    "the question has expired",
                ));
                self.decline(&question, asker, out);
            }
        }
    }

    fn decline(&mut self, question: &Question, asker: Asker, out: &mut Outbox) {
        let mut tape = Tape::default();
        let call = tape.read_str(&question.call, Format::Json).ok();
        let refusal =
            Refusal::new(RefusalCode::ApprovalRequired, "The user was asked, and did not approve this call.");
        let refusal = self.record_refusal(call, refusal);
        self.refuse(asker, &refusal, out);
    }
}
