//! The one function that decides.

use aontu_eval::nearest;

use crate::{
    Approval, Audit, Buckets, Call, Decision, Refusal, RefusalCode, Registry, Scratch, Session, Tool, Vetted,
    arguments, quoted,
};

/// What outlasts a reload of the registry. Any number of threads may share one.
#[derive(Debug, Default)]
pub struct Gate {
    pub buckets: Buckets,
    pub audit: Option<Audit>,
}

impl Gate {
    pub fn decide<'d>(
        &self,
        registry: &'d Registry,
        session: &Session,
        call: Call<'_>,
        scratch: &'d mut Scratch,
    ) -> Decision<'d> {
        let (vetted, is_approved) = match self.examine(registry, session, call, scratch) {
            Ok(examined) => examined,
            Err(refusal) => return Decision::Refuse(self.refuse(registry, Some(call.tool), refusal)),
        };
        let (word, code) =
            if is_approved { ("allow", None) } else { ("ask", Some(RefusalCode::ApprovalRequired)) };
        if let Err(unrecorded) = self.record(registry, Some(call.tool), word, code) {
            return Decision::Refuse(unrecorded);
        }
        if is_approved {
            return Decision::Allow(vetted);
        }
        let message = format!("A person must approve each call of {}.", quoted(call.tool));
        Decision::Ask(vetted, Refusal::new(RefusalCode::ApprovalRequired, message))
    }

    /// Records a refusal that a door made itself, such as of text that is not a call. Answer with the result.
    #[must_use]
    pub fn refuse(&self, registry: &Registry, tool: Option<&str>, refusal: Refusal) -> Refusal {
        self.record(registry, tool, "refuse", Some(refusal.code)).err().unwrap_or(refusal)
    }

    /// The call if nothing is wrong with it, and whether it has all the approval that it needs.
    fn examine<'d>(
        &self,
        registry: &'d Registry,
        session: &Session,
        call: Call<'_>,
        scratch: &'d mut Scratch,
    ) -> Result<(Vetted<'d>, bool), Refusal> {
        arguments::require_an_object(call.arguments)?;
        let tool =
            registry.tool(call.tool).ok_or_else(|| Refusal::unknown_tool(registry, session, call.tool))?;
        if !tool.admits_role(session.role()) {
            return Err(wrong_role(tool, session));
        }
        let vetted = arguments::vet(registry, tool, session, call, scratch)?;
        let is_approved = !tool.requires_approval || call.approval == Approval::Given;
        if let Some(limit) = tool.rate_limit.filter(|_| is_approved || call.approval == Approval::LeftToHost)
        {
            self.buckets.spend(registry.bucket_key(tool, session), limit, &tool.name)?;
        }
        Ok((vetted, is_approved))
    }

    fn record(
        &self,
        registry: &Registry,
        tool: Option<&str>,
        decision: &str,
        code: Option<RefusalCode>,
    ) -> Result<(), Refusal> {
        let recorded =
            self.audit.as_ref().map_or(Ok(()), |audit| audit.record(registry, tool, decision, code));
        recorded.map_err(|error| {
            Refusal::new(RefusalCode::InternalError, format!("The audit log cannot be written: {error}."))
        })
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
}

#[cold]
fn wrong_role(tool: &Tool, session: &Session) -> Refusal {
    let who = match session.role() {
        _ if tool.allowed_roles.as_ref().is_some_and(Vec::is_empty) => "No session may",
        Some(_) => "This session's role may not",
        None => "A session with no role may not",
    };
    let message = format!("{who} call {}, whatever the arguments.", quoted(&tool.name));
    Refusal::new(RefusalCode::RoleNotAllowed, message)
}
