//! The operations as MCP tools, for one conversation.

use std::io::{ErrorKind, Read, Write};

use aontu_data::Item;
use aontu_guard::{Conversation, Envelope, RefusalCode, Unpacked, call_id};
use aontu_jsonschema::Json;
use aontu_mcp::{Called, Tools};

use crate::refusal::{Answer, Code};
use crate::service::{Caller, Request, Service};
use crate::{Backing, Fault};

struct Operations {
    service: Service,
    conversation: Conversation,
}

/// Answers each request in turn, until the input ends.
pub fn serve_stdio(
    backing: Backing<'_>,
    conversation: Conversation,
    input: impl Read,
    output: impl Write,
) -> Result<(), Fault> {
    let (service, threads) = Service::open(backing)?;
    let served = aontu_mcp::serve(&mut Operations { service, conversation }, input, output);
    threads.join();
    match served {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

impl Operations {
    fn run(&self, message: Item<'_>) -> Answer {
        let mut unpacked = Unpacked::default();
        let caller = Caller { conversation: &self.conversation, call_id: call_id(message) };
        let call = Envelope::Mcp.open(message, &mut unpacked);
        let call =
            call.map_err(|refusal| self.service.refuse_for(caller, None, refusal.code, refusal.message))?;
        let request = Request { name: call.tool, kind: None, arguments: call.arguments };
        self.service.database.run(self.service.admit(caller, request)?)
    }
}

impl Tools for Operations {
    const INSTRUCTIONS: &str = "Each tool is a read or a write on one database. The server knows who is calling. \
        When a call is refused, its message says what to change.";
    const IS_PUBLIC: bool = false;

    fn list(&self) -> String {
        let is_served = |entry: &&Json| {
            let name = entry.as_object().and_then(|entry| entry.get("name")?.as_str());
            name.and_then(|name| self.service.registry.tool(name)).is_some_and(|tool| !tool.sql.is_empty())
        };
        let callable = self.service.registry.tool_list(self.conversation.session());
        // A client refuses a result that is only text from a tool with an output schema, and no call here is a task.
        let served = callable.items().iter().filter(is_served).filter_map(Json::as_object).cloned().map(
            |mut entry| {
                entry.retain(|key, _| key != "outputSchema" && key != "execution");
                entry
            },
        );
        served.collect::<Json>().to_string()
    }

    fn call(&mut self, message: Item<'_>) -> Called {
        match self.run(message) {
            Ok(json) => Called::Done(json),
            Err(refusal) => {
                let text = format!("{}: {}", refusal.code.name(), refusal.message);
                let is_unknown = refusal.code == Code::Gate(RefusalCode::UnknownQuery)
                    || Envelope::Mcp.tool(message).is_none();
                if is_unknown { Called::NoSuchTool(text) } else { Called::Failed(text) }
            }
        }
    }
}
