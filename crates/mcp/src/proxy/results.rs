//! The results of calls, which the guard sees before the client does.

use aontu_data::{Item, Kind};
use aontu_guard::{Refusal, RefusalCode, ToolResult, same_but_for_case};

use super::relay::Relay;
use super::requests::Asker;

impl Relay {
    /// Whether nothing that could be a result may reach the client unread.
    pub fn checks_results(&self) -> bool {
        let guard = self.conversation.guard();
        !guard.is_shadow() && guard.registry().reads_results()
    }

    /// Learns from the response to a request, if that was a call. `response` is `None` if it cannot be read.
    pub fn observe(&self, asker: &Asker, response: Option<Item<'_>>) -> Result<(), Refusal> {
        let Some(ruling) = &asker.ruling else { return Ok(()) };
        self.conversation.observe(ruling, response.map_or(ToolResult::Unreadable, result_in))?;
        if response.is_none() && self.checks_results() {
            return Err(Refusal::new(RefusalCode::ResultWithheld, "It could not be read."));
        }
        Ok(())
    }
}

/// Whether a lenient client could take the message for a result, and for that of another request than it seems.
pub fn may_hide_result(message: Item<'_>) -> bool {
    let is_respelt =
        |key: &str| ["id", "result"].iter().any(|own| key != *own && same_but_for_case(key, own));
    message.entries().any(|(key, _)| is_respelt(key))
        || message.get("method").and(message.get("result")).is_some()
}

fn result_in(response: Item<'_>) -> ToolResult<'_> {
    let Some(result) = response.get("result").filter(|result| result.kind() != Kind::Null) else {
        return ToolResult::Failed;
    };
    // The server wants more from the user, and the call will be made again.
    let is_interim = result.get("resultType").and_then(|kind| kind.as_str()) == Some("input_required")
        && result.get("content").or(result.get("structuredContent")).is_none();
    if is_interim { ToolResult::Failed } else { ToolResult::Mcp(result) }
}
