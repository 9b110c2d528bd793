//! The one function that decides.

use aontu_eval::nearest;

use crate::audit::Record;
use crate::{
    Approval, Audit, Buckets, Call, Caller, Decision, Receipt, Refusal, RefusalCode, Registry, Scratch,
    Session, Tool, Vetted, arguments, quoted, rate,
};

/// What outlasts a reload of the registry. Any number of threads may share one.
#[derive(Debug, Default)]
pub struct Gate {
    pub buckets: Buckets,
    pub audit: Option<Audit>,
}

/// A call with nothing wrong in it. Finding that out has changed nothing.
struct Examined<'d, 's> {
    vetted: Vetted<'d>,
    /// It has all the approval that it needs.
    is_approved: bool,
    /// The token that it must pay.
    charge: Option<rate::Charge<'s>>,
}

impl Gate {
    /// `decide_for`, where nothing is known of the caller but its session.
    pub fn decide<'d>(
        &self,
        registry: &'d Registry,
        session: &Session,
        call: Call<'_>,
        scratch: &'d mut Scratch,
    ) -> Decision<'d> {
        self.decide_for(registry, session.into(), call, scratch)
    }

    pub fn decide_for<'d>(
        &self,
        registry: &'d Registry,
        caller: Caller<'_>,
        call: Call<'_>,
        scratch: &'d mut Scratch,
    ) -> Decision<'d> {
        let record = |decision, refusal: Option<&Refusal>| {
            let (caller, tool, call) = (Some(caller), Some(call.tool), Some(call));
            self.record(Record { registry, caller, tool, call, decision, refusal })
        };
        let paid = examine(registry, caller.session, call, scratch).and_then(|examined| {
            examined.charge.as_ref().map_or(Ok(()), |charge| self.buckets.spend(charge)).map(|()| examined)
        });
        let Examined { vetted, is_approved, charge } = match paid {
            Ok(examined) => examined,
            Err(refusal) => {
                return Decision::Refuse(record("refuse", Some(&refusal)).err().unwrap_or(refusal));
            }
        };
        let question = (!is_approved).then(|| {
            let message = format!("A person must approve each call of {}.", quoted(call.tool));
            Refusal::new(RefusalCode::ApprovalRequired, message)
        });
        match (record(if is_approved { "allow" } else { "ask" }, question.as_ref()), question) {
            (Ok(audit_id), None) => Decision::Allow(Vetted { audit_id, ..vetted }),
            (Ok(_), Some(question)) => Decision::Ask(vetted, question),
            (Err(unrecorded), _) => {
                charge.iter().for_each(|charge| self.buckets.refund(charge));
                Decision::Refuse(unrecorded)
            }
        }
    }

    /// `refuse_for`, where the caller is not known.
    #[must_use]
    pub fn refuse(&self, registry: &Registry, tool: Option<&str>, refusal: Refusal) -> Refusal {
        self.refuse_for(registry, None, tool, refusal)
    }

    /// Records a refusal that a door made itself, such as of text that is not a call. Answer with the result.
    #[must_use]
    pub fn refuse_for(
        &self,
        registry: &Registry,
        caller: Option<Caller<'_>>,
        tool: Option<&str>,
        refusal: Refusal,
    ) -> Refusal {
        let record =
            Record { registry, caller, tool, call: None, decision: "refuse", refusal: Some(&refusal) };
        self.record(record).err().unwrap_or(refusal)
    }

    /// The means to record what becomes of a call that was just allowed, if there is an audit log.
    pub fn receipt(&self, registry: &Registry, caller: Caller<'_>, allowed: Vetted<'_>) -> Option<Receipt> {
        self.audit.as_ref()?.receipt(registry, caller, &allowed.tool.name, allowed.audit_id)
    }

    fn record(&self, record: Record<'_>) -> Result<u64, Refusal> {
        self.audit.as_ref().map_or(Ok(0), |audit| audit.record(record)).map_err(|error| {
            Refusal::new(RefusalCode::InternalError, format!("The audit log cannot be written: {error}."))
        })
    }
}

fn examine<'d: 's, 's>(
    registry: &'d Registry,
    session: &'s Session,
    call: Call<'_>,
    scratch: &'d mut Scratch,
) -> Result<Examined<'d, 's>, Refusal> {
    arguments::require_an_object(call.arguments)?;
    let tool = registry.tool(call.tool).ok_or_else(|| Refusal::unknown_tool(registry, session, call.tool))?;
    if !tool.admits_role(session.role()) {
        return Err(wrong_role(tool, session));
    }
    let vetted = arguments::vet(registry, tool, session, call, scratch)?;
    let is_approved = !tool.requires_approval || call.approval == Approval::Given;
    let is_charged = is_approved || call.approval == Approval::LeftToHost;
    let charge =
        tool.rate_limit.filter(|_| is_charged).map(|limit| rate::Charge { registry, tool, session, limit });
    Ok(Examined { vetted, is_approved, charge })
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
