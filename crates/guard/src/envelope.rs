//! The shapes in which calls arrive, and in which refusals go back to the model.

use std::borrow::Cow;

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
    /// A part with a `functionCall`.
    Gemini,
    /// A content block of the Converse API, with a `toolUse`.
    Bedrock,
    /// What a coding agent gives its pre-tool-use hook.
    Hook,
}

/// What a call borrows, where its envelope does not hold that as it is.
#[derive(Debug, Default)]
pub struct Unpacked {
    name: String,
    arguments: Tape,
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
            Envelope::Gemini => (None, Some("functionCall"), "name", "args"),
            Envelope::Bedrock => (None, Some("toolUse"), "name", "input"),
            Envelope::Hook => (Some(("hook_event_name", "PreToolUse")), None, "tool_name", "tool_input"),
        };
        Layout { tag, holder, name, arguments }
    }

    fn holder(self, message: Item<'_>) -> Option<Item<'_>> {
        match self.layout().holder {
            Some(_) if self == Envelope::Mcp && message.get("method").or(message.get("params")).is_none() => {
                Some(message)
            }
            // Google's Python package writes snake case. A part with both would be two calls.
            Some(key) if self == Envelope::Gemini => given(message, key).xor(given(message, "function_call")),
            Some(key) => message.get(key),
            None => Some(message),
        }
    }

    /// The key that names the tool's namespace, and its value.
    fn namespace(self, message: Item<'_>) -> Option<(&'static str, Item<'_>)> {
        let key = match self {
            Envelope::OpenAiResponses => "namespace",
            Envelope::Anthropic => "toolset_name",
            _ => return None,
        };
        Some((key, given(message, key).filter(|namespace| namespace.as_str() != Some(""))?))
    }

    fn own_name(self, message: Item<'_>) -> Option<&str> {
        self.holder(message)?.get(self.layout().name)?.as_str()
    }

    /// The name of the tool, even of a call that is malformed in some other way. In a namespace it is
    /// `NAMESPACE.NAME`.
    pub fn tool(self, message: Item<'_>) -> Option<Cow<'_, str>> {
        let name = self.own_name(message)?;
        match self.namespace(message) {
            Some((_, namespace)) => Some(format!("{}.{name}", namespace.as_str()?).into()),
            None => Some(name.into()),
        }
    }

    /// Why the message is not a whole call for the host to run. The first piece of a streamed call looks
    /// much like a call with no arguments.
    fn shortcoming(self, message: Item<'_>) -> Option<&'static str> {
        const STREAMED: &str = "it is a piece of a streamed call; join the pieces first";
        let call = self.holder(message)?;
        let sent = given(call, self.layout().arguments);
        let is_blank = sent.is_none_or(|sent| sent.as_str().is_some_and(|text| text.trim_ascii().is_empty()));
        let is_set = |key| given(call, key).is_some_and(|flag| flag.as_bool() != Some(false));
        match self {
            Envelope::OpenAi if is_blank && given(message, "index").is_some() => Some(STREAMED),
            Envelope::OpenAiResponses
                if given(call, "status").is_some_and(|is| is.as_str() != Some("completed")) =>
            {
                Some(r#"its "status" is not "completed", so its arguments may be unfinished"#)
            }
            Envelope::Anthropic if is_set("partial_json") => Some(STREAMED),
            Envelope::Gemini
                if ["willContinue", "will_continue", "partialArgs", "partial_args"]
                    .into_iter()
                    .any(is_set) =>
            {
                Some(STREAMED)
            }
            Envelope::Bedrock if is_blank => Some(STREAMED),
            Envelope::Bedrock
                if given(call, "type").and_then(|kind| kind.as_str()) == Some("server_tool_use") =>
            {
                Some("the provider runs this tool itself")
            }
            _ => None,
        }
    }

    /// The call in a message.
    pub fn open<'c>(self, message: Item<'c>, unpacked: &'c mut Unpacked) -> Result<Call<'c>, Refusal> {
        let layout = self.layout();
        let not_a_call =
            |cause| Refusal::new(RefusalCode::InvalidRequest, format!("This is not one tool call: {cause}."));
        if let Some((key, wanted)) = layout.tag
            && message.get(key).is_some_and(|tag| tag.as_str() != Some(wanted))
        {
            return Err(not_a_call(format!("its {} is not {}", quoted(key), quoted(wanted))));
        }
        if let Some(cause) = self.shortcoming(message) {
            return Err(not_a_call(cause.into()));
        }
        let tool = self.tool(message).ok_or_else(|| {
            let within = layout.holder.map(|holder| format!(" under {}", quoted(holder))).unwrap_or_default();
            not_a_call(format!(
                "it must be an object with the tool's name as the string {}{within}",
                quoted(layout.name)
            ))
        })?;
        let tool = match tool {
            Cow::Borrowed(name) => name,
            Cow::Owned(name) => {
                unpacked.name = name;
                &unpacked.name
            }
        };
        let is_openai = matches!(self, Envelope::OpenAi | Envelope::OpenAiResponses);
        let sent = self.holder(message).and_then(|holder| holder.get(layout.arguments));
        let arguments = match sent.map(|sent| (sent, sent.as_str())) {
            Some((_, Some(text))) if text.trim_ascii().is_empty() => None,
            Some((_, Some(json))) if is_openai => Some(
                unpacked
                    .arguments
                    .read_str(json, Format::Json)
                    .map_err(|error| Refusal::malformed(&error))?,
            ),
            sent => sent.map(|(sent, _)| sent),
        };
        let arguments = arguments.filter(|arguments| arguments.kind() != Kind::Null);
        Ok(Call {
            tool,
            arguments,
            approval: Approval::NotGiven,
            null_is_absent: is_openai,
            id: call_id(message),
        })
    }

    /// The JSON that tells the model of a refusal, if the envelope has such a form. `message` is the call's, if
    /// it could be read.
    pub fn reply(self, message: Option<Item<'_>>, refusal: &Refusal) -> Option<String> {
        let id = |key| message.and_then(|message| message.get(key)).map_or("null".into(), |id| id.to_json());
        let call = message.and_then(|message| self.holder(message));
        let inner_id = |key| call.and_then(|call| given(call, key)).map(|id| id.to_json());
        let name = json_string(message.and_then(|message| self.own_name(message)).unwrap_or_default());
        let namespace = message.and_then(|message| self.namespace(message));
        let namespace = namespace.map(|(key, namespace)| format!(r#","{key}":{}"#, namespace.to_json()));
        let text = json_string(&refusal.to_string());
        Some(match self {
            Envelope::Plain | Envelope::Hook => return None,
            Envelope::Mcp => mcp_refusal(&id("id"), call.is_some_and(is_stateless_mcp), refusal),
            Envelope::OpenAi => format!(r#"{{"role":"tool","tool_call_id":{},"content":{text}}}"#, id("id")),
            Envelope::OpenAiResponses => {
                let names =
                    namespace.map(|namespace| format!(r#","name":{name}{namespace}"#)).unwrap_or_default();
                format!(
                    r#"{{"type":"function_call_output","call_id":{}{names},"output":{text}}}"#,
                    id("call_id")
                )
            }
            Envelope::Anthropic => {
                let (id, namespace) = (id("id"), namespace.unwrap_or_default());
                format!(
                    r#"{{"type":"tool_result","tool_use_id":{id}{namespace},"content":{text},"is_error":true}}"#
                )
            }
            Envelope::Gemini => {
                let id = inner_id("id").map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
                format!(r#"{{"functionResponse":{{{id}"name":{name},"response":{{"error":{text}}}}}}}"#)
            }
            Envelope::Bedrock => {
                let id = inner_id("toolUseId").unwrap_or("null".into());
                format!(
                    r#"{{"toolResult":{{"toolUseId":{id},"content":[{{"text":{text}}}],"status":"error"}}}}"#
                )
            }
        })
    }
}

/// The id that a call has in its envelope.
pub fn call_id(message: Item<'_>) -> Option<&str> {
    let holders = ["toolUse", "functionCall", "function_call"].into_iter().filter_map(|key| message.get(key));
    // Where an envelope has two ids, the reply repeats the earlier of these.
    let keys = ["call_id", "tool_use_id", "toolUseId", "id"];
    let id = holders.chain([message]).find_map(|holder| keys.into_iter().find_map(|key| holder.get(key)))?;
    id.as_str().or_else(|| (id.kind() == Kind::Number).then(|| id.raw()))
}

/// SDKs write a field that is not set as null.
fn given<'m>(object: Item<'m>, key: &str) -> Option<Item<'m>> {
    object.get(key).filter(|value| value.kind() != Kind::Null)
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
