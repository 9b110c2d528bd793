//! What clients have been asked, and have not answered yet.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aontu_data::Item;
use aontu_guard::{Conversation, json_string};
use tokio::sync::oneshot;

use super::approval::Held;
use super::asking::Enquiry;
use super::{Channel, Client};
use crate::lock;
use crate::wire::rpc::{self, Id};

pub const LIFETIME: Duration = Duration::from_secs(15 * 60);
const MOST_FOR_AN_OWNER: usize = 64;
const MOST_BYTES_FOR_AN_OWNER: usize = 64 << 20;
const PREFIX: &str = "aontu-question-";

/// The oldest first.
#[derive(Default)]
pub struct Questions(Mutex<VecDeque<Question>>);

pub struct Question {
    token: String,
    pub channel: Arc<Channel>,
    asked_at: Instant,
    pub sequel: Sequel,
}

/// Who awaits the answer.
pub enum Sequel {
    Approval(Held),
    Server(Enquiry),
    /// It gets the `result`.
    Task(oneshot::Sender<String>),
}

impl Sequel {
    /// `response` is `None` if none will come.
    fn settle(self, response: Option<Item<'_>>) {
        match self {
            Sequel::Approval(held) => held.settle(response),
            Sequel::Server(enquiry) => enquiry.settle(response),
            Sequel::Task(task) => {
                if let Some(result) = response.and_then(|response| response.get("result")) {
                    let _ = task.send(result.raw().into());
                }
            }
        }
    }
}

impl Question {
    fn take_back(&self, reason: &str) {
        self.channel.outlet.tell(&rpc::cancellation(&json_string(&self.token), reason));
    }

    fn lapse(self) {
        self.take_back("the question has expired");
        self.sequel.settle(None);
    }
}

impl Questions {
    pub fn own_token(token: Option<Item<'_>>) -> Option<&str> {
        token?.as_str().filter(|token| token.starts_with(PREFIX))
    }

    /// Sends a request to a client of the era of handshakes.
    pub(super) fn ask(&self, channel: &Arc<Channel>, method: &str, params: &str, sequel: Sequel) {
        let Some(token) = self.add(channel.clone(), sequel) else { return };
        if !channel.outlet.tell(&rpc::request(&json_string(&token), method, params)) {
            self.take(|question| question.token == token).into_iter().for_each(Question::lapse);
        }
    }

    /// The answer is the question's token. With none, it has been settled already.
    pub(super) fn add(&self, channel: Arc<Channel>, sequel: Sequel) -> Option<String> {
        let Ok(secret) = aontu_guard::secret() else {
            sequel.settle(None);
            return None;
        };
        let (token, owner) = (format!("{PREFIX}{secret}"), channel.client.owner);
        let mut questions = lock(&self.0);
        questions.push_back(Question { token: token.clone(), channel, asked_at: Instant::now(), sequel });
        let (mut count, mut bytes, mut excess) = (0, 0, Vec::new());
        for (at, own) in questions.iter().enumerate().rev().filter(|(_, it)| it.channel.client.owner == owner)
        {
            count += 1;
            bytes += if let Sequel::Approval(held) = &own.sequel { held.call.len() } else { 0 };
            if count > MOST_FOR_AN_OWNER || (count > 1 && bytes > MOST_BYTES_FOR_AN_OWNER) {
                excess.push(at);
            }
        }
        let oldest: Vec<_> = excess.into_iter().filter_map(|at| questions.remove(at)).collect();
        drop(questions);
        oldest.into_iter().for_each(Question::lapse);
        Some(token)
    }

    pub(super) fn take(&self, is_wanted: impl Fn(&Question) -> bool) -> Vec<Question> {
        let mut questions = lock(&self.0);
        if !questions.iter().any(&is_wanted) {
            return Vec::new();
        }
        let (taken, kept): (Vec<_>, Vec<_>) = questions.drain(..).partition(is_wanted);
        *questions = kept.into();
        taken
    }

    /// The question with this token, if it was put to the same conversation as this channel's.
    pub(super) fn take_for(&self, channel: &Channel, token: &str) -> Option<Question> {
        let is_same = |other: &Channel| {
            other.client.owner == channel.client.owner && other.conversation.id() == channel.conversation.id()
        };
        let is_enquiry = |question: &Question| matches!(question.sequel, Sequel::Server(_));
        self.take(|question| question.token == token && is_enquiry(question) && is_same(&question.channel))
            .pop()
    }

    /// Whether the response answers a question that this client was asked.
    pub fn take_reply(&self, client: &Arc<Client>, response: Item<'_>) -> bool {
        let Some(token) = Questions::own_token(response.get("id")) else { return false };
        let asked = self
            .take(|question| question.token == token && Arc::ptr_eq(&question.channel.client, client))
            .pop();
        asked.map(|question| question.sequel.settle(Some(response))).is_some()
    }

    pub fn has(&self, token: &str) -> bool {
        lock(&self.0).iter().any(|question| question.token == token)
    }

    /// The token of each, with who was asked.
    pub fn open(&self) -> Vec<(String, Arc<Client>, Conversation)> {
        let about = |question: &Question| {
            (question.token.clone(), question.channel.client.clone(), question.channel.conversation.clone())
        };
        lock(&self.0).iter().map(about).collect()
    }

    /// Takes back the question about a call that the client has cancelled, or with no id, all of its questions.
    pub(super) fn withdraw(&self, client: &Arc<Client>, id: Option<&Id>) {
        let is_about = |question: &Question| match &question.sequel {
            Sequel::Approval(held) => held.asker.is(client, id),
            Sequel::Server(_) | Sequel::Task(_) => {
                id.is_none() && Arc::ptr_eq(&question.channel.client, client)
            }
        };
        for question in self.take(is_about) {
            question.take_back("the call was cancelled");
            if let Sequel::Server(enquiry) = question.sequel {
                enquiry.settle(None);
            }
        }
    }

    pub(super) fn drop_enquiries(&self, is_over: impl Fn(&Enquiry) -> bool) {
        let over =
            self.take(|question| matches!(&question.sequel, Sequel::Server(enquiry) if is_over(enquiry)));
        over.iter().for_each(|question| question.take_back("the server no longer asks"));
    }

    pub(super) fn expire(&self, now: Instant) {
        self.take(|question| now.saturating_duration_since(question.asked_at) > LIFETIME)
            .into_iter()
            .for_each(Question::lapse);
    }

    /// No answer can come any more.
    pub fn end(&self) {
        self.take(|_| true).into_iter().for_each(Question::lapse);
    }
}
