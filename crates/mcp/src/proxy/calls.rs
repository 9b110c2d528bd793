//! `tools/call`: the only way that one reaches the server.

use std::time::Instant;

use aontu_data::{Item, Kind};
use aontu_guard::{Approval, Call, Caller, Decision, Envelope, Refusal, Unpacked};

use super::relay::{Outbox, Relay};
use super::requests::{Asker, Id, Purpose};
use super::{TICK, log, text};

impl Relay {
    /// `asked` is `None` for a call without an id, which gets no answer.
    pub fn call(
        &mut self,
        message: Item<'_>,
        asked: Option<(Id, Asker)>,
        approval: Approval,
        out: &mut Outbox,
    ) {
        let (registry, mut unpacked) = (self.watched.registry(), Unpacked::default());
        let caller = Caller { conversation: self.conversation.as_deref(), ..Caller::from(&self.session) };
        let decision = match Envelope::Mcp.open(message, &mut unpacked) {
            Ok(call) => {
                let call = Call { approval, ..call };
                self.gate.decide_for(registry, caller.sending(Some(message)), call, &mut self.scratch)
            }
            Err(refusal) => Decision::Refuse(self.record_refusal(Some(message), refusal)),
        };
        match (decision, asked) {
            (Decision::Allow(call), asked) => {
                let sent = text::at(message, &["params", "arguments"]);
                if call.is_changed() || sent.is_some_and(|sent| sent.kind() != Kind::Map) {
                    let completed = text::with(message, &["params", "arguments"], call.arguments().raw());
                    completed.iter().for_each(|message| out.tell_server(message));
                } else {
                    out.tell_server(message.raw());
                }
                let timeout = call.tool().timeout;
                out.is_urgent |= timeout.is_some_and(|timeout| timeout < TICK);
                let purpose = timeout.map_or(Purpose::Other, |timeout| Purpose::Timed {
                    deadline: Instant::now() + timeout,
                    timeout,
                });
                asked.into_iter().for_each(|(id, asker)| self.requests.open(id, asker, purpose));
            }
            (Decision::Ask(call, refusal), Some((id, asker))) => {
                let question = call.question();
                self.seek_approval(message, id, asker, &question, refusal, out);
            }
            (Decision::Refuse(refusal), Some((_, asker))) => self.refuse(asker, &refusal, out),
            (Decision::Ask(_, refusal) | Decision::Refuse(refusal), None) => {
                log(format!("dropped a call without an id: {}", refusal.code.name()))
            }
        }
    }

    /// A refusal that the gate did not make. Answer with the result.
    pub fn record_refusal(&self, message: Option<Item<'_>>, refusal: Refusal) -> Refusal {
        let caller = Caller { conversation: self.conversation.as_deref(), ..Caller::from(&self.session) };
        let tool = message.and_then(|message| Envelope::Mcp.tool(message));
        self.gate.refuse_for(self.watched.registry(), Some(caller.sending(message)), tool.as_deref(), refusal)
    }

    pub fn refuse(&mut self, asker: Asker, refusal: &Refusal, out: &mut Outbox) {
        let message = aontu_guard::mcp_refusal(&asker.id, asker.is_stateless, refusal);
        self.requests.answer(asker, message, out);
    }
}
