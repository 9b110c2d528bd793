//! The shapes in which calls arrive, and in which refusals go back to the model.

use aontu_data::{DataError, DataErrorKind, Format, Item, Kind, Tape, write_json_string};

use crate::{Approval, Call, Refusal, RefusalCode, quoted};

/// Under `_meta`, it marks a request of MCP 2026-07-28 or later.
const MCP_VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Envelope {
    /// `{"tool": ..., "arguments": {...}}`
    Plain,
    /// A `tools/call` request, or its `params` alone.
    Mcp,
    /// An item of a Chat Completions message's `tool_calls`.
    OpenAi,
    /// A `function_call` item.
    OpenAiResponses,
    /// A `tool_use` block.
    Anthropic,
    /// What a coding agent gives its pre-tool-use hook.
    Hook,
}

/// The way to one envelope's call.
struct Layout {
    /// A key that says what the message is, and its value for a call.
    tag: Option<(&'static str, &'static str)>,
    /// The key that holds the name and the arguments, if they are not at the top.
    holder: Option<&'static str>,
    name: &'static str,
    arguments: &'static str,
}

impl Envelope {
    fn layout(self) -> Layout {
        let (tag, holder, name, arguments) = match self {
            Envelope::Plain => (None, None, "tool", "arguments"),
            Envelope::Mcp => (Some(("method", "tools/call")), Some("params"), "name", "arguments"),
            Envelope::OpenAi => (Some(("type", "function")), Some("function"), "name", "arguments"),
            Envelope::OpenAiResponses => (Some(("type", "function_call")), None, "name", "arguments"),
            Envelope::Anthropic => (Some(("type", "tool_use")), None, "name", "input"),
            Envelope::Hook => (Some(("hook_event_name", "PreToolUse")), None, "tool_name", "tool_input"),
        };
        Layout { tag, holder, name, arguments }
    }

    fn holder(self, message: Item<'_>) -> Option<Item<'_>> {
        match self.layout().holder {
            Some(_) if self == Envelope::Mcp && message.get("method").or(message.get("params")).is_none() => {
                Some(message)
            }
            Some(key) => message.get(key),
            None => Some(message),
        }
    }

    /// The name of the tool, even of a call that is malformed in some other way.
    pub fn tool(self, message: Item<'_>) -> Option<&str> {
        self.holder(message)?.get(self.layout().name)?.as_str()
    }

    /// The call in a message. `tape` takes arguments that come as a string of JSON.
    pub fn open<'c>(self, message: Item<'c>, tape: &'c mut Tape) -> Result<Call<'c>, Refusal> {
        let layout = self.layout();
        let not_a_call =
            |cause| Refusal::new(RefusalCode::InvalidRequest, format!("This is not one tool call: {cause}."));
        if let Some((key, wanted)) = layout.tag
            && message.get(key).is_some_and(|tag| tag.as_str() != Some(wanted))
        {
            return Err(not_a_call(format!("its {} is not {}", quoted(key), quoted(wanted))));
        }
        let tool = self.tool(message).ok_or_else(|| {
            let within = layout.holder.map(|holder| format!(" under {}", quoted(holder))).unwrap_or_default();
            not_a_call(format!(
                "it must be an object with the tool's name as the string {}{within}",
                quoted(layout.name)
            ))
        })?;
        let is_openai = matches!(self, Envelope::OpenAi | Envelope::OpenAiResponses);
        let sent = self.holder(message).and_then(|holder| holder.get(layout.arguments));
        let arguments = match sent.map(|sent| (sent, sent.as_str())) {
            Some((_, Some(text))) if text.trim_ascii().is_empty() => None,
            Some((_, Some(json))) if is_openai => {
                Some(tape.read_str(json, Format::Json).map_err(|error| Refusal::malformed(&error))?)
            }
            sent => sent.map(|(sent, _)| sent),
        };
        let arguments = arguments.filter(|arguments| arguments.kind() != Kind::Null);
        Ok(Call { tool, arguments, approval: Approval::NotGiven, null_is_absent: is_openai })
    }

    /// The JSON that tells the model of a refusal, if the envelope has such a form. `message` is the call's, if
    /// it could be read.
    pub fn reply(self, message: Option<Item<'_>>, refusal: &Refusal) -> Option<String> {
        let id = |key| message.and_then(|message| message.get(key)).map_or("null".into(), |id| id.to_json());
        let text = json_string(&refusal.to_string());
        Some(match self {
            Envelope::Plain | Envelope::Hook => return None,
            Envelope::Mcp => {
                let is_stateless =
                    message.and_then(|message| self.holder(message)).is_some_and(is_stateless_mcp);
                mcp_refusal(&id("id"), is_stateless, refusal)
            }
            Envelope::OpenAi => format!(r#"{{"role":"tool","tool_call_id":{},"content":{text}}}"#, id("id")),
            Envelope::OpenAiResponses => {
                format!(r#"{{"type":"function_call_output","call_id":{},"output":{text}}}"#, id("call_id"))
            }
            Envelope::Anthropic => {
                format!(
                    r#"{{"type":"tool_result","tool_use_id":{},"content":{text},"is_error":true}}"#,
                    id("id")
                )
            }
        })
    }
}

/// Whether a request with these `params` is of the era that has no handshake.
pub fn is_stateless_mcp(params: Item<'_>) -> bool {
    params.get("_meta").is_some_and(|meta| meta.get(MCP_VERSION_KEY).is_some())
}

/// An MCP result that a model reads as a failed call. `id` is JSON.
pub fn mcp_failure(id: &str, is_stateless: bool, text: &str) -> String {
    let (kind, text) = (if is_stateless { r#""resultType":"complete","# } else { "" }, json_string(text));
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"result":{{{kind}"content":[{{"type":"text","text":{text}}}],"isError":true}}}}"#
    )
}

/// What the model can act on is a result. A malformed request or an unknown tool is a protocol error.
pub fn mcp_refusal(id: &str, is_stateless: bool, refusal: &Refusal) -> String {
    let number = match refusal.code {
        RefusalCode::InvalidJson => -32700,
        RefusalCode::InvalidRequest | RefusalCode::UnknownQuery => -32602,
        _ => return mcp_failure(id, is_stateless, &refusal.to_string()),
    };
    let (text, code) = (json_string(&refusal.to_string()), refusal.code.name());
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{number},"message":{text},"data":{{"code":"{code}"}}}}}}"#
    )
}

pub fn json_string(text: &str) -> String {
    let mut json = String::with_capacity(text.len() + 2);
    write_json_string(&mut json, text);
    json
}

impl Refusal {
    /// The refusal of text that is not one JSON value.
    #[cold]
    pub fn malformed(error: &DataError) -> Refusal {
        let advice = if error.kind == DataErrorKind::CutOff {
            "Send the whole call again"
        } else {
            "Send well-formed JSON"
        };
        Refusal::new(RefusalCode::InvalidJson, format!("{advice}: {error}."))
    }
}
