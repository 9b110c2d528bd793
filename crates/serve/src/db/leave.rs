//! The guard's leave to run a call, and telling the guard what came of it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use aontu_data::Item;
use aontu_guard::{Approval, Conversation, Fate, Receipt, RefusalCode, Ruling, ToolResult};

use super::Kind;
use crate::log;
use crate::refusal::{Answer, Code, Refusal};

pub struct Leave {
    conversation: Conversation,
    ruling: Ruling,
    receipt: Option<Receipt>,
    /// The arguments as they were sent, if the tool has rules that may judge them differently another time.
    sent: Option<String>,
    is_used: AtomicBool,
}

impl Leave {
    pub fn new(conversation: &Conversation, ruling: Ruling, sent: Option<Item<'_>>) -> Leave {
        let has_rules = ruling.policy().is_some_and(|tool| !tool.rules.is_empty());
        let sent = has_rules.then(|| sent.map(|sent| sent.to_json()).unwrap_or_default());
        let receipt = conversation.receipt(&ruling);
        Leave { conversation: conversation.clone(), ruling, receipt, sent, is_used: AtomicBool::new(false) }
    }

    /// The same for all calls that are under way with one token.
    pub fn caller(&self) -> usize {
        std::sync::Arc::as_ptr(self.conversation.session()).addr()
    }

    /// Whether telling the guard anything of this call may mean waiting for the network.
    pub fn may_wait(&self) -> bool {
        self.sent.is_some() && self.conversation.guard().has_remote_state()
    }

    pub fn may_wait_to_conclude(&self, answer: &Answer) -> bool {
        !self.is_used.load(Relaxed) && (answer.is_err() || self.conversation.awaits_result(&self.ruling))
    }

    /// What the caller may have of the first answer. A live query's later runs go through `renew`.
    pub fn conclude(&self, kind: Kind, answer: Answer) -> Answer {
        if self.is_used.swap(true, Relaxed) {
            return answer;
        }
        match answer {
            Ok(json) => {
                self.record(Fate::Done);
                self.conversation.observe(&self.ruling, ToolResult::Text(&json))?;
                Ok(json)
            }
            Err(refusal) if refusal.code == Code::Gate(RefusalCode::InternalError) => {
                self.record(Fate::Unknown);
                Err(refusal)
            }
            // A write that fails is rolled back.
            Err(refusal) if kind == Kind::Write || refusal.code == Code::Overloaded => {
                Err(self.never_ran(refusal))
            }
            Err(refusal) => {
                self.record(Fate::Failed(refusal.code.name()));
                Err(refusal)
            }
        }
    }

    /// Takes back the call's updates.
    pub fn never_ran(&self, refusal: Refusal) -> Refusal {
        self.record(Fate::Failed(refusal.code.name()));
        if let Err(failure) = self.conversation.undo(&self.ruling) {
            log(format_args!("a call that did not run still counts: {}", failure.message));
        }
        refusal
    }

    /// To send a live query's new rows is to read them, and so it is judged and counted as a read is.
    pub fn renew(&self, rows: String) -> Answer {
        let (Some(tool), Some(sent)) = (self.ruling.tool(), &self.sent) else { return Ok(rows) };
        let ruling = self.conversation.decide_json(tool, sent.as_bytes(), Approval::NotGiven);
        match ruling.refusal() {
            Some(refusal) => Err(refusal.clone().into()),
            None => Leave::new(&self.conversation, ruling, None).conclude(Kind::Read, Ok(rows)),
        }
    }

    fn record(&self, fate: Fate<'_>) {
        // It is too late to refuse, and a caller that is told of a failure would repeat the write.
        if let Some(Err(error)) = self.receipt.as_ref().map(|receipt| receipt.close(fate)) {
            log(format_args!("cannot write an outcome to the audit log: {error}"));
        }
    }
}
