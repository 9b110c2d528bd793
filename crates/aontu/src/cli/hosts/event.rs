//! One event, whichever host sent it. Hosts load each other's settings, so the event itself says whose it is.

use std::path::Path;

use aontu_data::{Format, Item, Kind, Tape};
use aontu_guard::{Refusal, RefusalCode, ToolResult};

use super::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Prompt,
    Before,
    After,
    AfterFailure,
    Other,
}

#[derive(Clone, Copy)]
pub struct Event<'e> {
    pub host: Host,
    pub stage: Stage,
    pub(super) name: &'e str,
    /// `None` for text that is no JSON.
    body: Option<Item<'e>>,
}

/// What a result borrows, where the event does not hold it as it is.
#[derive(Default)]
pub struct Room {
    parsed: Tape,
    wrapped: String,
    wrapped_tape: Tape,
}

pub fn not_a_call(cause: &str) -> Refusal {
    Refusal::new(RefusalCode::InvalidRequest, format!("This is not one tool call: {cause}."))
}

impl<'e> Event<'e> {
    pub fn new(body: Option<Item<'e>>, host: Option<Host>) -> Event<'e> {
        let has = |key| body.is_some_and(|body| body.get(key).is_some());
        let name = match body.and_then(|body| body.get("hook_event_name")) {
            Some(name) => name.as_str().unwrap_or_default(),
            // Copilot's own spelling names no event.
            None if has("toolResult") || has("tool_response") => "PostToolUse",
            None if has("toolName") && has("error") => "PostToolUseFailure",
            None if has("prompt") && !has("toolName") && !has("tool_name") => "UserPromptSubmit",
            None => "PreToolUse",
        };
        let sender = match name {
            _ if has("toolName") || has("sessionId") => Host::Copilot,
            _ if has("cursor_version") || has("generation_id") || name.starts_with(char::is_lowercase) => {
                Host::Cursor
            }
            "BeforeTool" | "AfterTool" | "BeforeAgent" => Host::Gemini,
            _ if has("turn_id") => Host::Codex,
            _ if has("timestamp") => Host::Copilot,
            _ => Host::ClaudeCode,
        };
        let stage = match name {
            "UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt" => Stage::Prompt,
            "PreToolUse" | "BeforeTool" | "preToolUse" | "beforeShellExecution" | "beforeMCPExecution" => {
                Stage::Before
            }
            "PostToolUse" | "AfterTool" | "postToolUse" | "afterShellExecution" | "afterMCPExecution" => {
                Stage::After
            }
            "PostToolUseFailure" | "postToolUseFailure" => Stage::AfterFailure,
            _ => Stage::Other,
        };
        Event { host: host.unwrap_or(sender), stage, name, body }
    }

    /// The first of these keys that the event has.
    pub(super) fn field(self, keys: &[&str]) -> Option<Item<'e>> {
        keys.iter().find_map(|key| self.body?.get(key))
    }

    fn text(self, keys: &[&str]) -> Option<&'e str> {
        keys.iter().find_map(|key| self.body?.get(key)?.as_str().filter(|text| !text.is_empty()))
    }

    /// Cursor has events of their own for its shell and for MCP. They can ask, and cannot rewrite.
    fn is_execution(self) -> bool {
        self.name.ends_with("Execution")
    }

    fn is_shell_execution(self) -> bool {
        self.name.ends_with("ShellExecution")
    }

    pub fn can_ask(self) -> bool {
        match self.host {
            Host::ClaudeCode | Host::Gemini | Host::Copilot => true,
            Host::Codex => false,
            Host::Cursor => self.is_execution(),
        }
    }

    pub fn can_rewrite(self) -> bool {
        !self.is_execution()
    }

    pub fn can_replace_results(self) -> bool {
        self.host != Host::Cursor
    }

    pub fn conversation(self) -> Option<&'e str> {
        self.text(&["conversation_id", "session_id", "sessionId"])
    }

    pub fn call_id(self) -> Option<&'e str> {
        self.text(&["tool_use_id"])
    }

    /// The user's own words. A subagent's prompt is the model's.
    pub fn prompt(self) -> Option<&'e str> {
        self.text(&["prompt"]).filter(|_| self.text(&["agent_id"]).is_none())
    }

    /// As the host spells it.
    pub fn tool(self) -> Option<&'e str> {
        if self.is_shell_execution() { Some("Shell") } else { self.text(&["tool_name", "toolName"]) }
    }

    /// Where the tool runs. Some hosts let the model send its shell to another folder.
    pub fn folder(self, arguments: Option<Item<'_>>) -> Option<String> {
        let reported =
            self.text(&["cwd"]).or_else(|| self.field(&["workspace_roots"])?.items().next()?.as_str());
        let keys = ["dir_path", "directory", "workdir", "working_directory", "cwd"];
        let is_shell = self.tool().is_some_and(|tool| super::names::SHELLS.contains(&tool));
        let chosen = keys
            .iter()
            .filter(|_| is_shell)
            .find_map(|key| arguments?.get(key)?.as_str().filter(|text| !text.is_empty()));
        match (reported, chosen) {
            (Some(reported), Some(chosen)) if !chosen.starts_with('~') => {
                Path::new(reported).join(chosen).to_str().map(String::from)
            }
            _ => chosen.or(reported).map(String::from),
        }
    }

    pub fn arguments<'r>(self, room: &'r mut Room) -> Result<Option<Item<'r>>, Refusal>
    where
        'e: 'r,
    {
        if self.is_shell_execution() {
            let command =
                self.field(&["command"]).ok_or_else(|| not_a_call("the event has no \"command\""))?;
            return room
                .wrapped_in("command", command)
                .map(Some)
                .ok_or_else(|| not_a_call("its command is too long"));
        }
        let sent = self
            .field(&["tool_input", "toolArgs"])
            .ok_or_else(|| not_a_call("the event has no \"tool_input\""))?;
        let arguments = match sent.as_str() {
            Some(text) if text.trim_ascii().is_empty() => return Ok(None),
            Some(json) if matches!(self.host, Host::Cursor | Host::Copilot) => {
                room.parsed.read_str(json, Format::Json).map_err(|error| Refusal::malformed(&error))?
            }
            _ => sent,
        };
        Ok(Some(arguments).filter(|arguments| arguments.kind() != Kind::Null))
    }

    /// `None` where the host says that the tool did not run.
    pub fn result<'r>(self, room: &'r mut Room) -> Option<ToolResult<'r>>
    where
        'e: 'r,
    {
        if self.stage == Stage::AfterFailure {
            return (self.text(&["failure_type"]) != Some("permission_denied")).then_some(ToolResult::Failed);
        }
        let keys = ["tool_response", "toolResult", "tool_result", "tool_output", "result_json", "output"];
        let Some(response) = self.field(&keys) else { return Some(ToolResult::Unreadable) };
        let part = |keys: [&str; 2]| keys.into_iter().find_map(|key| response.get(key)?.as_str());
        Some(match self.host {
            Host::Copilot => match part(["resultType", "result_type"]) {
                Some("denied" | "rejected") => return None,
                Some("success") | None => part(["textResultForLlm", "text_result_for_llm"])
                    .map_or(ToolResult::Unreadable, ToolResult::Text),
                Some(_) => ToolResult::Failed,
            },
            Host::Gemini if response.get("error").is_some_and(|error| error.kind() != Kind::Null) => {
                ToolResult::Failed
            }
            Host::Gemini if let Some(content) = response.get("llmContent") => {
                let text = |part: Item<'e>| part.as_str().or_else(|| part.get("text")?.as_str());
                let parts = if content.kind() == Kind::List {
                    Vec::from_iter(content.items())
                } else {
                    vec![content]
                };
                match parts.into_iter().filter_map(text).collect::<Vec<_>>()[..] {
                    [] => ToolResult::Unreadable,
                    ref texts => {
                        room.wrapped = texts.join("\n");
                        ToolResult::Text(&room.wrapped)
                    }
                }
            }
            Host::ClaudeCode | Host::Codex | Host::Gemini | Host::Cursor => room.result(response),
        })
    }
}

/// Whether it is MCP's `content`.
pub(super) fn is_blocks(list: Item<'_>) -> bool {
    let kinds = ["text", "image", "audio", "resource", "resource_link"];
    let is_block = |block: Item<'_>| {
        block.get("type").and_then(|kind| kind.as_str()).is_some_and(|kind| kinds.contains(&kind))
    };
    list.kind() == Kind::List && list.items().all(is_block)
}

impl Room {
    fn wrapped_in(&mut self, key: &str, value: Item<'_>) -> Option<Item<'_>> {
        self.wrapped = format!("{{\"{key}\":{}}}", value.raw());
        self.wrapped_tape.read_str(&self.wrapped, Format::Json).ok()
    }

    /// A host hands on an MCP result whole, or its blocks, or its text, and any of those perhaps as a string of JSON.
    fn result<'r>(&'r mut self, response: Item<'r>) -> ToolResult<'r> {
        let is_whole = |result: Item<'_>| {
            result.get("structuredContent").is_some() || result.get("content").is_some_and(is_blocks)
        };
        match response.as_str() {
            Some(text) => match self.parsed.read_str(text, Format::Json) {
                Ok(result) if is_whole(result) => ToolResult::Mcp(result),
                _ => ToolResult::Text(text),
            },
            None if is_whole(response) => ToolResult::Mcp(response),
            None if is_blocks(response) && !response.is_empty() => {
                self.wrapped_in("content", response).map_or(ToolResult::Unreadable, ToolResult::Mcp)
            }
            None => ToolResult::Value(response),
        }
    }
}
