//! All that the proxy remembers, and what time alone makes it do.

use std::time::{Duration, Instant};

use aontu_guard::{Conversation, mcp_failure};

use super::approval::Approvals;
use super::requests::{Purpose, Requests};
use super::{Proxy, log, text};

/// An outbox is emptied when it holds this much, and gives back what a longer message made it take.
const ROOM: usize = 256 << 10;
const LIST_CHANGED: &str = r#""jsonrpc":"2.0","method":"notifications/tools/list_changed""#;

pub struct Relay {
    pub conversation: Conversation,
    pub requests: Requests,
    pub approvals: Approvals,
    /// The client speaks a version with a handshake, in which notifications come unasked.
    pub takes_notifications: bool,
    /// It said in the handshake that it can put a question to its user.
    pub takes_questions: bool,
}

/// Whole lines, still to be written.
#[derive(Default)]
pub struct Outbox {
    pub client: Vec<u8>,
    pub server: Vec<u8>,
    /// A deadline was set that may fall before the clock next looks.
    pub is_urgent: bool,
}

impl Outbox {
    pub fn tell_client(&mut self, message: impl AsRef<[u8]>) {
        self.client.extend_from_slice(message.as_ref());
        self.client.push(b'\n');
    }

    /// JSON takes a carriage return for space, but some servers take it for the end of a line, and would find a
    /// message there that was never judged.
    pub fn tell_server(&mut self, message: &str) {
        if message.contains('\r') {
            return self.tell_server(&message.replace('\r', " "));
        }
        self.server.extend_from_slice(message.as_bytes());
        self.server.push(b'\n');
    }

    pub fn is_large(&self) -> bool {
        self.client.len() + self.server.len() > ROOM
    }

    pub fn clear(&mut self) {
        for lines in [&mut self.client, &mut self.server] {
            lines.clear();
            lines.shrink_to(2 * ROOM);
        }
    }
}

impl Relay {
    pub fn new(Proxy { conversation }: Proxy) -> Relay {
        let (requests, approvals) = Default::default();
        Relay { conversation, requests, approvals, takes_notifications: false, takes_questions: false }
    }

    /// The answer is the time until the next deadline.
    pub fn tick(&mut self, out: &mut Outbox) -> Duration {
        self.take_up_edits(out);
        let now = Instant::now();
        for (asker, timeout) in self.requests.take_overdue(now) {
            out.tell_server(&text::cancellation(&asker.id, "timed out"));
            let text = format!(
                "The tool timed out (TIMEOUT). It gave no answer within {} ms and was cancelled, but it may have taken effect.",
                timeout.as_millis()
            );
            let message = mcp_failure(&asker.id, asker.is_stateless, &text);
            self.requests.answer(asker, message, out);
        }
        self.expire_questions(now, out);
        let left = |(_, purpose)| {
            if let Purpose::Timed { deadline, .. } = purpose { Some(deadline - now) } else { None }
        };
        self.requests.all().filter_map(left).min().unwrap_or(Duration::MAX)
    }

    pub fn take_up_edits(&mut self, out: &mut Outbox) {
        match self.conversation.guard().refresh() {
            Ok(false) => {}
            Ok(true) => {
                log("took up the edited registry");
                self.approvals.void();
                if self.takes_notifications {
                    out.tell_client(format!("{{{LIST_CHANGED}}}"));
                }
                for (asker, _) in self
                    .requests
                    .all()
                    .filter(|(_, purpose)| *purpose == Purpose::Listen { is_acknowledged: true })
                {
                    let meta = format!(r#"{{"io.modelcontextprotocol/subscriptionId":{}}}"#, asker.id);
                    out.tell_client(format!(r#"{{{LIST_CHANGED},"params":{{"_meta":{meta}}}}}"#));
                }
            }
            Err(unusable) => {
                log(format!("the edited registry is unusable, so the last good one stays:\n{unusable}"))
            }
        }
    }
}
