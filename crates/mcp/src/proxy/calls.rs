//! `tools/call`: the only way that one reaches the server.

use std::time::Instant;

use aontu_data::{Item, Kind};
use aontu_guard::{Answer, Approval, Call, Envelope, Refusal, RefusalCode, Ruling, Unpacked, call_id};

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
        let mut unpacked = Unpacked::default();
        let ruling = match Envelope::Mcp.open(message, &mut unpacked) {
            Ok(call) if self.hides_result(message, call) => {
                let cause = "This tool's result must be checked, so it cannot run as a task. Call it without \"task\".";
                self.rule_out(Some(message), Refusal::new(RefusalCode::InvalidRequest, cause))
            }
            Ok(call) => self.conversation.decide(Call { approval, ..call }),
            Err(refusal) => self.rule_out(Some(message), refusal),
        };
        match (ruling.refusal(), asked) {
            (None, asked) => self.forward(message, ruling, asked, out),
            (Some(refusal), Some((id, asker))) if ruling.answer() == Answer::Ask => {
                self.seek_approval(message, id, asker, &ruling.question(), refusal.clone(), out);
            }
            (Some(refusal), Some((_, asker))) => self.refuse(asker, refusal, out),
            (Some(refusal), None) => log(format!("dropped a call without an id: {}", refusal.code.name())),
        }
    }

    fn forward(&mut self, message: Item<'_>, ruling: Ruling, asked: Option<(Id, Asker)>, out: &mut Outbox) {
        let sent = text::at(message, &["params", "arguments"]);
        if ruling.is_changed() || sent.is_some_and(|sent| sent.kind() != Kind::Map) {
            let completed =
                ruling.arguments().and_then(|json| text::with(message, &["params", "arguments"], json));
            completed.iter().for_each(|message| out.tell_server(message));
        } else {
            out.tell_server(message.raw());
        }
        let Some((id, mut asker)) = asked else { return };
        let timeout =
            ruling.policy().and_then(|tool| tool.timeout).filter(|_| !self.conversation.guard().is_shadow());
        out.is_urgent |= timeout.is_some_and(|timeout| timeout < TICK);
        let purpose = timeout
            .map_or(Purpose::Other, |timeout| Purpose::Timed { deadline: Instant::now() + timeout, timeout });
        if self.conversation.awaits_result(&ruling) || self.checks_results() {
            asker.ruling = Some(Box::new(ruling));
        }
        self.requests.open(id, asker, purpose);
    }

    /// A task's result is fetched by another request, which is not tied to the call.
    fn hides_result(&self, message: Item<'_>, call: Call<'_>) -> bool {
        text::at(message, &["params", "task"]).is_some_and(|task| task.kind() != Kind::Null)
            && self.checks_results()
            && self
                .conversation
                .guard()
                .registry()
                .tool(call.tool)
                .is_some_and(|tool| tool.rules.reads_results())
    }

    fn rule_out(&self, message: Option<Item<'_>>, refusal: Refusal) -> Ruling {
        let tool = message.and_then(|message| Envelope::Mcp.tool(message));
        self.conversation.refuse(tool.as_deref(), message.and_then(call_id), refusal)
    }

    /// A refusal that the guard did not make. Answer with the result.
    pub fn record_refusal(&self, message: Option<Item<'_>>, refusal: Refusal) -> Refusal {
        self.rule_out(message, refusal.clone()).refusal().cloned().unwrap_or(refusal)
    }

    pub fn refuse(&mut self, asker: Asker, refusal: &Refusal, out: &mut Outbox) {
        let message = aontu_guard::mcp_refusal(&asker.id, asker.is_stateless, refusal);
        self.requests.answer(asker, message, out);
    }
}
