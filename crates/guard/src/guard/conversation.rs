//! One principal's calls under one name, and what the user said between them.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use aontu_data::{Format, Kind, Tape};
use aontu_jsonschema::{Json, Target};

use super::result::Unwrapped;
use super::{Answer, Guard, Ruling, Stay, ToolResult, shielded};
use crate::caller::Caller;
use crate::gate::{Seen, Sequel};
use crate::memory::Made;
use crate::trace::Ending;
use crate::{
    Approval, Call, Decision, Gate, Inputs, Receipt, Refusal, RefusalCode, Registry, Scratch, Session,
    Vetted, arguments, quoted, same_but_for_case,
};

/// It holds no state of its own: a clone, or another with the same principal and id, is the same conversation.
#[derive(Clone, Debug)]
pub struct Conversation {
    guard: Guard,
    session: Arc<Session>,
    id: Option<Arc<str>>,
    cwd: Option<Arc<str>>,
    /// The clock of a trace that is being replayed.
    pub(crate) time: Option<SystemTime>,
    is_remote: bool,
    runs_elsewhere: bool,
}

thread_local! {
    pub(super) static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
    static TAPE: Cell<Option<Box<Tape>>> = const { Cell::new(None) };
}

/// Lends this thread's buffer. A panic drops it.
fn borrow<B: Default, T>(
    buffer: &'static std::thread::LocalKey<Cell<Option<Box<B>>>>,
    step: impl FnOnce(&mut B) -> T,
) -> T {
    let mut taken = buffer.take().unwrap_or_default();
    let answer = step(&mut taken);
    buffer.set(Some(taken));
    answer
}

#[inline]
fn with_scratch<T>(step: impl FnOnce(&mut Scratch) -> T) -> T {
    borrow(&SCRATCH, step)
}

#[inline]
fn with_arguments<T>(call: Call<'_>, json: &[u8], step: impl FnOnce(Result<Call<'_>, Refusal>) -> T) -> T {
    if json.trim_ascii().is_empty() {
        return step(Ok(Call { arguments: None, ..call }));
    }
    borrow(&TAPE, |tape| {
        step(match tape.read(json, Format::Json) {
            Ok(sent) => Ok(Call { arguments: (sent.kind() != Kind::Null).then_some(sent), ..call }),
            Err(error) => Err(Refusal::malformed(&error)),
        })
    })
}

impl Conversation {
    pub(super) fn new(guard: Guard, session: Arc<Session>, id: Option<&str>) -> Conversation {
        Conversation {
            is_remote: guard.0.is_remote,
            guard,
            session,
            id: id.filter(|id| !id.is_empty()).map(Arc::from),
            cwd: None,
            time: None,
            runs_elsewhere: false,
        }
    }

    /// With the working directory that the host reports.
    #[must_use]
    pub fn in_folder(self, cwd: &str) -> Conversation {
        Conversation { cwd: Some(cwd.into()), ..self }
    }

    /// For a tool that is started in this folder. If the session names another, no relative path can be judged.
    #[must_use]
    pub fn started_in(self, folder: &str) -> Conversation {
        match self.session.cwd() {
            Some(cwd) => Conversation { runs_elsewhere: std::path::Path::new(cwd) != folder, ..self },
            None => self.in_folder(folder),
        }
    }

    /// For tools that do not share this file system, so that no symbolic link is followed for them.
    #[must_use]
    pub fn remote(self) -> Conversation {
        Conversation { is_remote: true, ..self }
    }

    pub(crate) fn at(self, time: SystemTime) -> Conversation {
        Conversation { time: Some(time), ..self }
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Takes note of the user's own words. Give it nothing that a tool or the model wrote.
    pub fn said(&self, text: &str) -> Result<(), Refusal> {
        let (registry, caller) = (self.guard.registry(), self.caller());
        shielded(|| {
            if registry.hears_user() {
                self.require_principal(&registry)?;
                self.gate().with_memory(&registry, caller, |memory| Ok(memory.hear(text)?))?;
            }
            self.guard.0.recorder.as_ref().map_or(Ok(()), |recorder| recorder.said(caller, text))
        })?
    }

    /// Run the tool only if the ruling allows it, and with the ruling's arguments.
    pub fn decide(&self, call: Call<'_>) -> Ruling {
        let json = call.arguments.map_or("{}", |sent| sent.raw());
        self.usual_or(&call, json.as_bytes(), || self.decide_at_gate(call))
    }

    fn decide_at_gate(&self, call: Call<'_>) -> Ruling {
        shielded(|| self.rule(call)).unwrap_or_else(|failure| self.refuse(Some(call.tool), call.id, failure))
    }

    /// `decide`, for arguments that are JSON text. An empty text is `{}`.
    #[inline]
    pub fn decide_json(&self, tool: &str, arguments: &[u8], approval: Approval) -> Ruling {
        self.decide_text(Call { approval, ..Call::new(tool, None) }, arguments)
    }

    /// `decide_json`, for a call whose own `arguments` are passed over.
    pub fn decide_text(&self, call: Call<'_>, arguments: &[u8]) -> Ruling {
        self.usual_or(&call, arguments, || self.decide_text_at_gate(call, arguments))
    }

    #[inline(never)]
    fn decide_text_at_gate(&self, call: Call<'_>, arguments: &[u8]) -> Ruling {
        with_arguments(call, arguments, |read| match read {
            Ok(call) => self.decide_at_gate(call),
            Err(malformed) => self.refuse(Some(call.tool), call.id, malformed),
        })
    }

    /// Whether `decide_text` would now ask for approval. Nothing is counted or recorded.
    pub fn would_ask(&self, call: Call<'_>, arguments: &[u8]) -> bool {
        let would_ask = |call: Call<'_>| {
            let registry = self.guard.registry();
            with_scratch(|scratch| self.gate().would_ask(&registry, self.caller(), call, scratch))
        };
        let answer = || with_arguments(call, arguments, |read| read.is_ok_and(would_ask));
        !self.guard.is_shadow() && shielded(answer).unwrap_or(false)
    }

    /// Whether the tool is on this session's list.
    pub fn may_call(&self, tool: &str) -> bool {
        self.guard.registry().tool(tool).is_some_and(|tool| tool.admits_role(self.session.role()))
    }

    /// Records a refusal that a door made itself, such as of text that is not a call.
    pub fn refuse(&self, tool: Option<&str>, call_id: Option<&str>, refusal: Refusal) -> Ruling {
        let registry = self.guard.registry();
        let recorded =
            shielded(|| self.gate().refuse_for(&registry, Some(self.caller()), tool, call_id, refusal));
        Ruling::new(registry, tool, call_id, Decision::Refuse(recorded.unwrap_or_else(|failure| failure)))
    }

    /// Whether `observe` has any use for the result of a call that this conversation decided.
    pub fn awaits_result(&self, ruling: &Ruling) -> bool {
        self.guard.0.recorder.is_some()
            || !ruling.sequel.made.asked().is_empty()
            || (ruling.registry.reads_results()
                && ruling.policy().is_some_and(|tool| tool.rules.reads_results()))
    }

    /// Learns from the result of a call that this conversation decided. The model may have the result only if this
    /// succeeds. A call has one result.
    pub fn observe(&self, ruling: &Ruling, result: ToolResult<'_>) -> Result<(), Refusal> {
        if !ruling.may_run || ruling.is_settled.swap(true, Relaxed) {
            let message = "This call was not allowed, or has had its result already.";
            return Err(Refusal::new(RefusalCode::InvalidRequest, message));
        }
        if !self.awaits_result(ruling) {
            return Ok(());
        }
        self.withholding(|| {
            borrow(&TAPE, |tape| {
                let Some(vetted) = ruling.vetted(tape) else { return Ok(()) };
                let call = (vetted, ruling.call_id.as_deref());
                self.learn(&ruling.registry, call, Some(&ruling.sequel.made), result)
            })
        })
    }

    /// `observe`, for a call that another process decided under [`Stay::OneCall`]. Its arguments may be those that
    /// were sent, or those that were dispatched. Call it for a failed call too: that confirms what the host asked.
    pub fn observe_call(&self, call: Call<'_>, result: ToolResult<'_>) -> Result<(), Refusal> {
        let registry = self.guard.registry();
        let Some(tool) = registry.tool(call.tool) else {
            return self.withholding(|| Err(Refusal::unknown_tool(&registry, &self.session, call.tool)));
        };
        if tool.rules.is_empty() && self.guard.0.recorder.is_none() {
            return Ok(());
        }
        self.withholding(|| {
            self.require_principal(&registry)?;
            arguments::require_an_object(call.arguments)?;
            let (caller, mut scratch) = (self.caller(), Scratch::default());
            let vetted = self.gate().with_memory(&registry, caller, |memory| {
                arguments::complete(&registry, tool, &caller.inputs, memory, call, &mut scratch)
            })?;
            self.learn(&registry, (vetted, call.id), None, result)
        })
    }

    /// Takes back the updates of a call that this conversation allowed. Use it only where nothing ran for certain:
    /// a call that failed or timed out still counts.
    pub fn undo(&self, ruling: &Ruling) -> Result<(), Refusal> {
        if !ruling.may_run || ruling.is_settled.swap(true, Relaxed) {
            return Ok(());
        }
        shielded(|| {
            self.gate().undo(&ruling.registry, self.caller(), &ruling.sequel.made)?;
            match (&self.guard.0.recorder, ruling.vetted(&mut Tape::default())) {
                (Some(recorder), Some(vetted)) => {
                    recorder.end(self.caller(), (vetted, ruling.call_id.as_deref()), Ending::Undone)
                }
                _ => Ok(()),
            }
        })?
    }

    /// Ends the conversation. One with its id starts anew. What is kept for the principal or for everyone stays.
    /// The answer says whether anything had been kept of it.
    pub fn forget(&self) -> Result<bool, Refusal> {
        let registry = self.guard.registry();
        self.require_principal(&registry)?;
        shielded(|| self.gate().with_memory(&registry, self.caller(), |memory| Ok(memory.forget()?)))?
    }

    /// The list that this session's model gets. The errors are sentences on what the provider would refuse.
    pub fn tools(&self, target: Target) -> Result<Json, Vec<String>> {
        self.guard.registry().tools_for(&self.session, target)
    }

    /// The means to record what becomes of an allowed call, if there is an audit log.
    pub fn receipt(&self, ruling: &Ruling) -> Option<Receipt> {
        let audit = self.gate().audit.as_ref()?;
        audit.receipt(&ruling.registry, self.caller(), ruling)
    }

    pub(super) fn gate(&self) -> &Gate {
        &self.guard.0.gate
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        let inputs = Inputs {
            session: &self.session,
            now: self.time.unwrap_or_else(SystemTime::now),
            cwd: self.cwd.as_deref().or(self.session.cwd()),
            follows_links: !self.is_remote,
            runs_elsewhere: self.runs_elsewhere,
        };
        Caller {
            inputs,
            conversation: self.id(),
            is_replayed: self.time.is_some(),
            is_passing: self.guard.0.stay == Stay::OneCall,
            is_shadow: self.guard.0.is_shadow,
        }
    }

    fn rule(&self, call: Call<'_>) -> Ruling {
        let (registry, caller, mut sequel) = (self.guard.registry(), self.caller(), Sequel::default());
        // In the shadows nobody is asked, so nothing waits for an answer.
        let is_left_to_host = call.approval == Approval::LeftToHost;
        let call = if caller.is_shadow && is_left_to_host {
            Call { approval: Approval::NotGiven, ..call }
        } else {
            call
        };
        let mut ruling = with_scratch(|scratch| {
            let decision = self.gate().decide_for(&registry, caller, call, scratch, &mut sequel);
            Ruling::new(registry.clone(), Some(call.tool), call.id, decision)
        });
        ruling.sequel = sequel;
        ruling.may_run |= ruling.answer == Answer::Ask && call.approval == Approval::LeftToHost;
        if caller.is_shadow && !ruling.may_run && self.may_overrule(&ruling) {
            match self.overrule(&mut ruling, call) {
                Ok(()) => {}
                Err(failure) => return self.refuse(Some(call.tool), call.id, failure),
            }
        }
        if let Some(recorder) = &self.guard.0.recorder
            && let Err(failure) = recorder.call(caller, call, &ruling)
        {
            // If this fails too, the call still counts.
            let _ = self.gate().undo(&registry, caller, &ruling.sequel.made);
            return self.refuse(Some(call.tool), call.id, failure);
        }
        if caller.is_shadow && ruling.may_run {
            ruling.answer = Answer::Allow;
        }
        ruling
    }

    /// Whether only a schema, rule, role or limit stops the call.
    fn may_overrule(&self, ruling: &Ruling) -> bool {
        use RefusalCode::{IdentityRequired, InternalError, InvalidJson, InvalidRequest};
        let code = ruling.refusal.as_ref().map(|refusal| refusal.code);
        let has_identity = match ruling.policy() {
            Some(tool) => {
                tool.from_identity.iter().all(|one| self.session.field(&one.session_field).is_some())
            }
            // A server may take it for a tool whose identity must be filled.
            None => !ruling.registry.tools().iter().any(|tool| {
                !tool.from_identity.is_empty()
                    && same_but_for_case(&tool.name, ruling.tool().unwrap_or_default().trim())
            }),
        };
        has_identity
            && self.require_principal(&ruling.registry).is_ok()
            && !matches!(code, Some(IdentityRequired | InternalError | InvalidJson | InvalidRequest))
    }

    /// The call runs although it was not allowed, and so it counts.
    pub(crate) fn overrule(&self, ruling: &mut Ruling, call: Call<'_>) -> Result<(), Refusal> {
        let registry = ruling.registry.clone();
        if let Some(tool) =
            registry.tool(call.tool).filter(|_| arguments::require_an_object(call.arguments).is_ok())
        {
            with_scratch(|scratch| {
                let (vetted, made) = self.gate().overrule(&registry, tool, self.caller(), call, scratch)?;
                (ruling.arguments, ruling.is_changed) =
                    (Some(vetted.arguments.raw().into()), vetted.is_changed);
                ruling.sequel.made = made;
                Ok::<_, Refusal>(())
            })?;
        } else {
            ruling.arguments = Some(call.arguments.map_or("{}".into(), |sent| sent.to_json()));
        }
        ruling.may_run = true;
        Ok(())
    }

    fn learn(
        &self,
        registry: &Registry,
        call: (Vetted<'_>, Option<&str>),
        made: Option<&Made>,
        result: ToolResult<'_>,
    ) -> Result<(), Refusal> {
        let (caller, mut room) = (self.caller(), Unwrapped::default());
        let seen: Seen<'_> = result.read(&mut room);
        let observed = self.gate().observe(registry, caller, call, made, seen);
        let recorder = self.guard.0.recorder.as_ref();
        observed.and(recorder.map_or(Ok(()), |recorder| recorder.end(caller, call, Ending::Ran(seen))))
    }

    /// Whatever goes wrong once the tool has run, its result is withheld and the model is told that it ran.
    fn withholding(&self, step: impl FnOnce() -> Result<(), Refusal>) -> Result<(), Refusal> {
        match shielded(step).flatten() {
            Err(refusal) if !self.guard.0.is_shadow => {
                Err(Refusal { code: RefusalCode::ResultWithheld, ..refusal })
            }
            _ => Ok(()),
        }
    }

    pub(super) fn require_principal(&self, registry: &Registry) -> Result<(), Refusal> {
        registry.policy().principal.of(&self.session).map(drop).map_err(|field| {
            let message =
                format!("The session has no {}, which says whose conversation this is.", quoted(field));
            Refusal::new(RefusalCode::IdentityRequired, message)
        })
    }
}
