//! Answers, in the form that each host obeys.

use aontu_data::{Item, Kind};
use aontu_guard::json_string;
use serde_json::{Value as Json, json};

use super::event::is_blocks;
use super::{Event, Host, Stage};
use crate::cli::reply::Reply;

/// The one exit code with which every host blocks a call.
const BLOCK: u8 = 2;

fn object(members: impl IntoIterator<Item = Option<(&'static str, String)>>) -> String {
    let members = members.into_iter().flatten().map(|(key, json)| format!("\"{key}\":{json}"));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

fn text(key: &'static str, value: &str) -> Option<(&'static str, String)> {
    Some((key, json_string(value)))
}

impl Event<'_> {
    /// No objection. To say `allow` would also skip the user's own permission rules, but Cursor must have an answer.
    pub fn silence(self) -> Reply {
        match (self.host, self.stage) {
            (Host::Cursor, Stage::Before) => Reply::line(object([text("permission", "allow")])),
            (Host::Cursor, Stage::Prompt) => Reply::line(json!({"continue": true}).to_string()),
            (Host::Cursor, _) => Reply::line(object([])),
            _ => Reply::default(),
        }
    }

    /// Lets the call run, once the user has said yes to the question, and with these arguments for its own.
    pub fn permit(self, question: Option<&str>, arguments: Option<&str>) -> Reply {
        if question.is_none() && arguments.is_none() {
            return self.silence();
        }
        let (asked, ask) = (|key| text(key, question?), |key| question.and(text(key, "ask")));
        let input = |key| Some((key, arguments?.to_owned()));
        let specific = |event, members: Vec<_>| {
            Some(("hookSpecificOutput", object([text("hookEventName", event)].into_iter().chain(members))))
        };
        Reply::line(match self.host {
            Host::ClaudeCode => object([specific(
                "PreToolUse",
                vec![ask("permissionDecision"), asked("permissionDecisionReason"), input("updatedInput")],
            )]),
            // It takes new arguments only beside `allow`.
            Host::Codex => object([specific(
                "PreToolUse",
                vec![text("permissionDecision", "allow"), input("updatedInput")],
            )]),
            Host::Gemini => object([
                ask("decision"),
                asked("systemMessage"),
                arguments.and(specific("BeforeTool", vec![input("tool_input")])),
            ]),
            Host::Cursor => object([
                ask("permission").or(text("permission", "allow")),
                asked("user_message"),
                input("updated_input"),
            ]),
            Host::Copilot => {
                object([ask("permissionDecision"), asked("permissionDecisionReason"), input("modifiedArgs")])
            }
        })
    }

    /// Stops the call or the prompt, or keeps the result from the model, for the reason on `failure`'s standard error.
    pub fn block(self, failure: Reply) -> Reply {
        let reason = failure.stderr.trim_end();
        // Where the answer is a new result, a host reads it only on exit 0.
        let (exit, answer) = match (self.stage, self.host) {
            (Stage::Prompt, Host::Cursor) => (BLOCK, json!({"continue": false, "user_message": reason})),
            (Stage::Prompt | Stage::AfterFailure, _) => return failure.with_exit(BLOCK),
            (Stage::After, Host::ClaudeCode) => {
                let output = self
                    .field(&["tool_response"])
                    .map_or(json!(reason), |result| in_place_of(result, reason));
                let specific = json!({"hookEventName": "PostToolUse", "updatedToolOutput": output, "additionalContext": reason});
                (0, json!({"hookSpecificOutput": specific}))
            }
            (Stage::After, Host::Codex) => (BLOCK, json!({"decision": "block", "reason": reason})),
            (Stage::After, Host::Cursor) => {
                let output = json!({"content": [{"type": "text", "text": reason}]});
                (0, json!({"updated_mcp_tool_output": output, "additional_context": reason}))
            }
            (Stage::After, Host::Copilot) => {
                (0, json!({"modifiedResult": {"resultType": "success", "textResultForLlm": reason}}))
            }
            (_, Host::Gemini) => (BLOCK, json!({"decision": "deny", "reason": reason})),
            (_, Host::ClaudeCode | Host::Codex) => {
                let specific = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
                (BLOCK, json!({"hookSpecificOutput": specific}))
            }
            (_, Host::Cursor) => {
                (BLOCK, json!({"permission": "deny", "agent_message": reason, "user_message": reason}))
            }
            (_, Host::Copilot) => {
                (BLOCK, json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
            }
        };
        Reply { exit, stdout: format!("{answer}\n"), stderr: failure.stderr }
    }
}

/// Claude Code keeps the real result unless the new one has its shape. This one has none of its content.
fn in_place_of(result: Item<'_>, reason: &str) -> Json {
    match result.kind() {
        Kind::Text => json!(reason),
        Kind::List if is_blocks(result) => json!([{"type": "text", "text": reason}]),
        Kind::List => json!([]),
        Kind::Number => json!(0),
        Kind::Bool => json!(false),
        Kind::Null => Json::Null,
        Kind::Map => {
            // The words that tell one of a built-in's shapes from another.
            let tags = [
                "text",
                "image",
                "notebook",
                "pdf",
                "create",
                "update",
                "content",
                "count",
                "files_with_matches",
                "completed",
            ];
            let member = |(key, value): (&str, Item<'_>)| match value.as_str() {
                Some(tag) if matches!(key, "type" | "mode" | "status") && tags.contains(&tag) => {
                    (key.to_owned(), json!(tag))
                }
                _ if key == "structuredContent" => (key.to_owned(), json!({})),
                _ => (key.to_owned(), in_place_of(value, reason)),
            };
            // A key that is not a plain name is content too.
            let is_name =
                |key: &str| key.len() <= 32 && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
            Json::Object(result.entries().filter(|(key, _)| is_name(key)).map(member).collect())
        }
    }
}
