//! The one function that decides. `examine` changes nothing and returns its effects, and `Gate::commit` makes them.

use std::io;

use aontu_data::{Format, Item, Tape};
use aontu_eval::nearest;

use crate::audit::Record;
use crate::caller::Caller;
use crate::memory::{CallKey, Made, Memory, Origin, Recollection, Update};
use crate::rules::{Fired, Judged};
use crate::scope::Reach;
use crate::{
    Approval, Audit, Buckets, Call, Decision, Inputs, Refusal, RefusalCode, Registry, Scratch, Session, Tool,
    Vetted, arguments, fingerprint, quoted, rate, rounding, session,
};

/// What outlasts a reload of the registry. Any number of threads may share one.
///
/// It lends its decisions, and knows one conversation for each principal. A [`Guard`](crate::Guard) does the rest.
#[derive(Debug, Default)]
pub struct Gate {
    pub buckets: Buckets,
    pub audit: Option<Audit>,
    pub memory: Memory,
}

/// What a decision leaves for later.
#[derive(Debug, Default)]
pub(crate) struct Sequel {
    pub made: Made,
    /// The rules that asked, whatever the answer was.
    pub asking: Vec<Fired>,
}

/// A call with nothing wrong in it. Its updates are drafted in the recollection that it was examined with.
struct Examined<'d> {
    vetted: Vetted<'d>,
    /// Why a person must be asked first.
    question: Option<Refusal>,
    /// It may run without the guard hearing of it again, so it is counted now.
    may_run: bool,
}

/// A result, as far as the policy cares.
#[derive(Clone, Copy)]
pub(crate) enum Seen<'s> {
    Value(Item<'s>),
    Unreadable,
    Failed,
}

impl Gate {
    pub fn decide<'d>(
        &self,
        registry: &'d Registry,
        session: &Session,
        call: Call<'_>,
        scratch: &'d mut Scratch,
    ) -> Decision<'d> {
        self.decide_for(registry, session.into(), call, scratch, &mut Sequel::default())
    }

    pub(crate) fn decide_for<'d>(
        &self,
        registry: &'d Registry,
        caller: Caller<'_>,
        call: Call<'_>,
        scratch: &'d mut Scratch,
        sequel: &mut Sequel,
    ) -> Decision<'d> {
        let record = |decision, refusal: Option<&Refusal>| {
            let (caller, tool, call_id, call) = (Some(caller), Some(call.tool), call.id, Some(call));
            self.record(Record { registry, caller, tool, call_id, call, decision, refusal })
        };
        let Examined { vetted, question, may_run } =
            match self.commit(registry, caller, call, scratch, sequel) {
                Ok(examined) => examined,
                Err(refusal) => {
                    sequel.made = Made::default();
                    return Decision::Refuse(record("refuse", Some(&refusal)).err().unwrap_or(refusal));
                }
            };
        match (record(if question.is_some() { "ask" } else { "allow" }, question.as_ref()), question) {
            (Ok(audit_id), None) => Decision::Allow(Vetted { audit_id, ..vetted }),
            (Ok(audit_id), Some(question)) => Decision::Ask(Vetted { audit_id, ..vetted }, question),
            (Err(unrecorded), _) => {
                if may_run {
                    // If this fails too, the call still counts.
                    let _ = with(&self.memory, registry, caller, Reach::Decision(call.tool), |memory| {
                        self.buckets
                            .refund(&rate::Charge { registry, tool: vetted.tool, caller }, Some(memory));
                        Ok(memory.undo(&std::mem::take(&mut sequel.made))?)
                    });
                }
                Decision::Refuse(unrecorded)
            }
        }
    }

    pub(crate) fn would_ask(
        &self,
        registry: &Registry,
        caller: Caller<'_>,
        call: Call<'_>,
        scratch: &mut Scratch,
    ) -> bool {
        let (owners, scope) =
            (|| caller.owners(registry), || Reach::Decision(call.tool).scope(registry, caller));
        let mut memory = self.memory.recollect(registry.memories(), &owners, &scope, caller.inputs.now);
        let examined = examine(registry, caller, call, scratch, &mut memory, &mut Sequel::default());
        examined.is_ok_and(|examined| examined.question.is_some())
    }

    /// Examines the call, and makes all of its effects or none.
    fn commit<'d>(
        &self,
        registry: &'d Registry,
        caller: Caller<'_>,
        call: Call<'_>,
        scratch: &'d mut Scratch,
        sequel: &mut Sequel,
    ) -> Result<Examined<'d>, Refusal> {
        let (owners, scope) =
            (|| caller.owners(registry), || Reach::Decision(call.tool).scope(registry, caller));
        let mut memory = self.memory.recollect(registry.memories(), &owners, &scope, caller.inputs.now);
        let examined = examine(registry, caller, call, scratch, &mut memory, sequel);
        memory.check()?;
        let Ok(Examined { vetted, may_run: true, .. }) = examined else {
            // Reading may have cleared away what has lapsed, which is work not to do twice.
            if sequel.made.origin().is_none() {
                memory.commit()?;
            }
            return examined;
        };
        let charge = rate::Charge { registry, tool: vetted.tool, caller };
        self.buckets.spend(&charge, &mut memory)?;
        memory.commit().inspect_err(|_| self.buckets.refund(&charge, None))?;
        examined
    }

    /// Counts a call that runs although it was not allowed, and completes its arguments as far as can be.
    pub(crate) fn overrule<'d>(
        &self,
        registry: &Registry,
        tool: &'d Tool,
        caller: Caller<'_>,
        call: Call<'_>,
        scratch: &'d mut Scratch,
    ) -> Result<(Vetted<'d>, Made), Refusal> {
        with(&self.memory, registry, caller, Reach::Result(tool), |memory| {
            let vetted = arguments::complete(registry, tool, &caller.inputs, memory, call, scratch)?;
            if tool.rules.is_empty() || registry.policy().principal.of(caller.inputs.session).is_err() {
                return Ok((vetted, Made::default()));
            }
            let Judged { updates, .. } = tool.rules.judge(registry, vetted.arguments, &caller.inputs, memory);
            let (made, _) = draft_updates(memory, caller, vetted, call.id, &updates, false)?;
            Ok((vetted, made))
        })
    }

    /// Learns from a call that has run. With no `made`, another process decided it.
    pub(crate) fn observe(
        &self,
        registry: &Registry,
        caller: Caller<'_>,
        (vetted, call_id): (Vetted<'_>, Option<&str>),
        made: Option<&Made>,
        seen: Seen<'_>,
    ) -> Result<(), Refusal> {
        let Vetted { tool, arguments, .. } = vetted;
        let is_withheld = with(&self.memory, registry, caller, Reach::Result(tool), |memory| {
            let origin: Option<Origin> = match made {
                Some(made) => memory.confirm(made).map(|()| made.origin())?,
                None if registry.memories().is_empty() => None,
                None => memory.take_awaited(call_key(vetted, call_id))?,
            };
            let result = match seen {
                Seen::Value(value) if tool.rules.reads_results() => Some(value),
                Seen::Unreadable if tool.rules.reads_results() => None,
                Seen::Value(_) | Seen::Unreadable | Seen::Failed => return Ok(false),
            };
            let observed = tool.rules.observe(arguments, result, &caller.inputs, memory);
            memory.check()?;
            memory.update_on_result(&observed.updates, origin)?;
            Ok(observed.withheld || result.is_none())
        });
        let cause = match (is_withheld, seen) {
            (Ok(false), _) => return Ok(()),
            (Ok(true), Seen::Unreadable) => "It could not be read.".into(),
            (Ok(true), _) => format!("It is not what the registry says that {} returns.", quoted(&tool.name)),
            // The model must not act on what the guard could not take note of.
            (Err(failure), _) => failure.message,
        };
        let refusal = Refusal::new(RefusalCode::ResultWithheld, cause);
        let (caller, tool, decision) = (Some(caller), Some(tool.name.as_str()), "withhold");
        let record =
            Record { registry, caller, tool, call_id, call: None, decision, refusal: Some(&refusal) };
        // It is withheld whether or not that can be recorded.
        let _ = self.record(record);
        Err(refusal)
    }

    pub(crate) fn undo(&self, registry: &Registry, caller: Caller<'_>, made: &Made) -> Result<(), Refusal> {
        self.with_memory(registry, caller, |memory| Ok(memory.undo(made)?))
    }

    /// `with`, for a step that may touch any memory.
    pub(crate) fn with_memory<T>(
        &self,
        registry: &Registry,
        caller: Caller<'_>,
        change: impl FnOnce(&mut Recollection<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        with(&self.memory, registry, caller, Reach::Everything, change)
    }

    /// Records a refusal that a door made itself, such as of text that is not a call. Answer with the result.
    #[must_use]
    pub fn refuse(&self, registry: &Registry, tool: Option<&str>, refusal: Refusal) -> Refusal {
        self.refuse_for(registry, None, tool, None, refusal)
    }

    pub(crate) fn refuse_for(
        &self,
        registry: &Registry,
        caller: Option<Caller<'_>>,
        tool: Option<&str>,
        call_id: Option<&str>,
        refusal: Refusal,
    ) -> Refusal {
        let record = Record {
            registry,
            caller,
            tool,
            call_id,
            call: None,
            decision: "refuse",
            refusal: Some(&refusal),
        };
        self.record(record).err().unwrap_or(refusal)
    }

    fn record(&self, record: Record<'_>) -> Result<u64, Refusal> {
        self.audit.as_ref().map_or(Ok(0), |audit| audit.record(record)).map_err(|error| {
            Refusal::new(RefusalCode::InternalError, format!("The audit log cannot be written: {error}."))
        })
    }
}

/// Commits what `change` drafts, unless it fails.
pub(crate) fn with<T>(
    memory: &Memory,
    registry: &Registry,
    caller: Caller<'_>,
    reach: Reach<'_>,
    change: impl FnOnce(&mut Recollection<'_>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let (owners, scope) = (|| caller.owners(registry), || reach.scope(registry, caller));
    let mut memory = memory.recollect(registry.memories(), &owners, &scope, caller.inputs.now);
    let answer = change(&mut memory)?;
    Ok(memory.commit().map(|()| answer)?)
}

fn examine<'d>(
    registry: &'d Registry,
    caller: Caller<'_>,
    call: Call<'_>,
    scratch: &'d mut Scratch,
    memory: &mut Recollection<'_>,
    sequel: &mut Sequel,
) -> Result<Examined<'d>, Refusal> {
    let (inputs, session) = (&caller.inputs, caller.inputs.session);
    arguments::require_an_object(call.arguments)?;
    let tool = registry.tool(call.tool).ok_or_else(|| Refusal::unknown_tool(registry, session, call.tool))?;
    if !tool.admits_role(session.role()) {
        return Err(wrong_role(tool, session));
    }
    let (vetted, mut judged) = judge(registry, tool, inputs, memory, call, scratch)?;
    if let Some(rounded) = call.arguments.and_then(rounding::rounded) {
        judged = rounding::either(judged, judge_rounded(registry, tool, inputs, memory, call, &rounded)?);
    }
    let Judged { mut broken, asking, updates } = judged;
    sequel.asking = asking;
    if broken.is_empty() {
        let unknown = updates.iter().filter(|(_, update)| !update.is_known());
        broken.extend(unknown.map(|(index, update)| uncounted(registry, *index, Some(update))));
    }
    if !broken.is_empty() {
        return Err(Refusal::of_rules(RefusalCode::RuleBroken, &broken));
    }
    let is_asked = call.approval != Approval::Given && (tool.requires_approval || !sequel.asking.is_empty());
    let may_run = !is_asked || call.approval == Approval::LeftToHost;
    if may_run && !tool.rules.is_empty() {
        memory.check()?;
        let (made, missed) = draft_updates(memory, caller, vetted, call.id, &updates, is_asked)?;
        sequel.made = made;
        if let Some(index) = missed.first() {
            return Err(Refusal::of_rules(RefusalCode::RuleBroken, &[uncounted(registry, *index, None)]));
        }
    }
    Ok(Examined { vetted, question: is_asked.then(|| question(tool, &sequel.asking)), may_run })
}

fn judge<'d>(
    registry: &Registry,
    tool: &'d Tool,
    inputs: &Inputs<'_>,
    memory: &Recollection<'_>,
    call: Call<'_>,
    scratch: &'d mut Scratch,
) -> Result<(Vetted<'d>, Judged), Refusal> {
    let vetted = arguments::vet(registry, tool, inputs, memory, call, scratch)?;
    if tool.rules.is_empty() {
        return Ok((vetted, Judged::default()));
    }
    Ok((vetted, tool.rules.judge(registry, vetted.arguments, inputs, memory)))
}

#[cold]
fn judge_rounded(
    registry: &Registry,
    tool: &Tool,
    inputs: &Inputs<'_>,
    memory: &Recollection<'_>,
    call: Call<'_>,
    rounded: &str,
) -> Result<Judged, Refusal> {
    let (mut tape, mut scratch) = (Tape::default(), Scratch::default());
    let arguments = Some(tape.read_str(rounded, Format::Json).map_err(|error| Refusal::malformed(&error))?);
    match judge(registry, tool, inputs, memory, Call { arguments, ..call }, &mut scratch) {
        Ok((_, judged)) => Ok(judged),
        Err(refusal) => {
            let cause =
                "A tool may round a number to the nearest 64-bit float, and the call would then be wrong.";
            Err(Refusal { message: format!("{}\n{cause}", refusal.message), ..refusal })
        }
    }
}

/// With the memories whose updates are missed.
fn draft_updates(
    memory: &mut Recollection<'_>,
    caller: Caller<'_>,
    vetted: Vetted<'_>,
    call_id: Option<&str>,
    updates: &[(usize, Update)],
    is_asked: bool,
) -> io::Result<(Made, Vec<usize>)> {
    let awaits_result = vetted.tool.rules.learns_from_results();
    if updates.is_empty() && !awaits_result {
        return Ok(Default::default());
    }
    let (made, missed) = memory.update_on_call(updates, is_asked)?;
    if caller.is_passing && (awaits_result || !made.asked().is_empty()) {
        memory.await_result(call_key(vetted, call_id), &made)?;
    }
    Ok((made, missed))
}

pub(crate) fn call_key(vetted: Vetted<'_>, id: Option<&str>) -> CallKey {
    let content = session::fingerprint("call", [(&*vetted.tool.name, vetted.arguments.raw())].into_iter());
    CallKey { content, id: id.map(|id| fingerprint("call id", &[id])) }
}

#[cold]
fn uncounted(registry: &Registry, memory: usize, update: Option<&Update>) -> Fired {
    let name = registry.memories().get(memory).map_or("", |declared| &declared.name);
    let message = match update {
        Some(Update::Add(_)) => format!("A negative amount cannot be added to {}.", quoted(name)),
        _ => format!("This call must be counted in {}, and what it adds cannot be worked out.", quoted(name)),
    };
    Fired { name: format!("on_call.{name}"), message }
}

fn question(tool: &Tool, asking: &[Fired]) -> Refusal {
    let mut question = Refusal::of_rules(RefusalCode::ApprovalRequired, asking);
    if !asking.is_empty() {
        question.message.push('\n');
    }
    let calls = if tool.requires_approval { "each call" } else { "this call" };
    question.message += &format!("A person must approve {calls} of {}.", quoted(&tool.name));
    question
}

/// The store has failed.
impl From<io::Error> for Refusal {
    #[cold]
    fn from(error: io::Error) -> Refusal {
        Refusal::new(RefusalCode::InternalError, format!("The guard's memory cannot be used: {error}."))
    }
}

impl Refusal {
    /// It suggests only a tool that the session may call.
    #[cold]
    pub fn unknown_tool(registry: &Registry, session: &Session, name: &str) -> Refusal {
        let callable = registry.tools().iter().filter(|tool| tool.admits_role(session.role()));
        let mut message = format!("There is no tool {}.", quoted(name));
        let near = nearest(name, callable.map(|tool| tool.name.as_str()).filter(|other| *other != name));
        message.extend(near.map(|near| format!(" Did you mean {}?", quoted(near))));
        Refusal::new(RefusalCode::UnknownQuery, message)
    }

    #[cold]
    fn of_rules(code: RefusalCode, fired: &[Fired]) -> Refusal {
        let mut messages: Vec<&str> = fired.iter().map(|rule| rule.message.as_str()).collect();
        messages.dedup();
        let rules = fired.iter().map(|rule| rule.name.clone()).collect();
        Refusal { rules, ..Refusal::new(code, messages.join("\n")) }
    }
}

#[cold]
fn wrong_role(tool: &Tool, session: &Session) -> Refusal {
    let who = match session.role() {
        _ if tool.is_withdrawn() => "No session may",
        Some(_) => "This session's role may not",
        None => "A session with no role may not",
    };
    let message = format!("{who} call {}, whatever the arguments.", quoted(&tool.name));
    Refusal::new(RefusalCode::RoleNotAllowed, message)
}
