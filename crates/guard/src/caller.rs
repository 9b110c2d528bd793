//! Where a call comes from.

use aontu_data::{Item, Kind};

use crate::{Call, Envelope, Refusal, RefusalCode, Session, Unpacked};

/// A session, and what the host says of the occasion. Only the audit log reads the latter.
#[derive(Clone, Copy, Debug)]
pub struct Caller<'c> {
    pub session: &'c Session,
    /// The host names it, and never the model.
    pub conversation: Option<&'c str>,
    pub call_id: Option<&'c str>,
}

impl<'c> From<&'c Session> for Caller<'c> {
    fn from(session: &'c Session) -> Caller<'c> {
        Caller { session, conversation: None, call_id: None }
    }
}

impl<'c> Caller<'c> {
    /// With the id that a call has in its envelope, if the message could be read.
    pub fn sending(self, message: Option<Item<'c>>) -> Caller<'c> {
        let holders = message.into_iter().flat_map(|message| {
            ["toolUse", "functionCall", "function_call"]
                .into_iter()
                .filter_map(move |key| message.get(key))
                .chain([message])
        });
        // Where an envelope has two ids, the reply repeats the earlier of these.
        let keys = ["call_id", "tool_use_id", "toolUseId", "id"];
        let id = holders.flat_map(|holder| keys.into_iter().filter_map(move |key| holder.get(key))).next();
        let text = |id: Item<'c>| id.as_str().or_else(|| (id.kind() == Kind::Number).then(|| id.raw()));
        Caller { call_id: id.and_then(text), ..self }
    }

    /// The caller of a hook's event, whose conversation is the host's session.
    pub fn of_event(session: &'c Session, event: Option<Item<'c>>) -> Caller<'c> {
        let conversation = event.and_then(|event| event.get("session_id")?.as_str());
        Caller { conversation, ..Caller::from(session) }.sending(event)
    }
}

impl<'c> Call<'c> {
    /// The call in a hook's event. The host runs the tool with its own copy of the arguments, so an event that
    /// keeps them under some other key cannot be taken for a call that has none.
    pub fn of_event(event: Item<'c>, unpacked: &'c mut Unpacked) -> Result<Call<'c>, Refusal> {
        let call = Envelope::Hook.open(event, unpacked)?;
        if event.get("tool_input").is_none() {
            let message = "This is not one tool call: the event has no \"tool_input\".";
            return Err(Refusal::new(RefusalCode::InvalidRequest, message));
        }
        Ok(call)
    }
}
