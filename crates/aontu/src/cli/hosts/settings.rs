//! A host's settings for the hook, put into what the user has. Nothing that is there is changed or moved.

use std::path::Path;

use aontu_data::{Format, Item, Kind, Tape};
use serde_json::{Value as Json, json};

use super::Host;

/// A host blocks only on exit 2 with a reason, and an executable that is missing or killed gives neither.
const OR_BLOCK: &str = " || { [ $? = 2 ] || echo 'aontu hook did not run' >&2; exit 2; }";

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Host::ClaudeCode => "claude-code",
            Host::Codex => "codex",
            Host::Gemini => "gemini",
            Host::Cursor => "cursor",
            Host::Copilot => "copilot",
        }
    }

    /// From the project's folder.
    pub fn settings_file(self) -> &'static str {
        match self {
            Host::ClaudeCode => ".claude/settings.json",
            Host::Codex => ".codex/hooks.json",
            Host::Gemini => ".gemini/settings.json",
            Host::Cursor => ".cursor/hooks.json",
            Host::Copilot => ".github/hooks/aontu.json",
        }
    }

    /// Cursor tells of its shell and of MCP twice, and each call must be decided once.
    fn events(self) -> &'static [&'static str] {
        match self {
            Host::ClaudeCode => &["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"],
            Host::Codex => &["UserPromptSubmit", "PreToolUse", "PostToolUse"],
            Host::Gemini => &["BeforeAgent", "BeforeTool", "AfterTool"],
            Host::Cursor => &[
                "beforeSubmitPrompt",
                "preToolUse",
                "beforeShellExecution",
                "beforeMCPExecution",
                "postToolUse",
                "postToolUseFailure",
                "afterShellExecution",
                "afterMCPExecution",
            ],
            Host::Copilot => &["userPromptSubmitted", "preToolUse", "postToolUse", "postToolUseFailure"],
        }
    }

    fn entry(self, event: &str, command: &str) -> Json {
        match self {
            Host::ClaudeCode | Host::Codex | Host::Gemini => {
                json!({"hooks": [{"type": "command", "command": command}]})
            }
            Host::Cursor if event.contains("ToolUse") => {
                json!({"command": command, "failClosed": true, "matcher": "^(?!Shell$|MCP:)"})
            }
            Host::Cursor => json!({"command": command, "failClosed": true}),
            Host::Copilot => json!({"type": "command", "bash": command, "cwd": "."}),
        }
    }

    /// The settings with a hook on each event that has none for this registry. `registry` is a path in `project`,
    /// which is absolute. The error says why the settings cannot be read.
    pub fn with_hooks(
        self,
        settings: &str,
        program: &str,
        project: &Path,
        registry: &str,
    ) -> Result<String, String> {
        // Where the host can say where the project is, the settings hold for every checkout.
        let project = match self {
            Host::ClaudeCode => "\"${CLAUDE_PROJECT_DIR:-.}\"".to_owned(),
            Host::Codex => quoted(&project.to_string_lossy()),
            Host::Gemini | Host::Cursor | Host::Copilot => ".".to_owned(),
        };
        let command = format!(
            "{} hook {project}/{registry} --project {project} --unlisted ask{OR_BLOCK}",
            quoted(program)
        );
        let mut text = if settings.trim().is_empty() { "{}\n".to_owned() } else { settings.to_owned() };
        add(&mut text, &[], "hooks", &json!({}))?;
        if matches!(self, Host::Cursor | Host::Copilot) {
            add(&mut text, &[], "version", &json!(1))?;
        }
        for event in self.events().iter().rev() {
            add(&mut text, &["hooks"], event, &json!([]))?;
            let is_there =
                |list: Item<'_>| list.items().any(|entry| entry.to_json().contains(&format!("/{registry} ")));
            insert(
                &mut text,
                &["hooks", event],
                Kind::List,
                is_there,
                &format!("{:#}", self.entry(event, &command)),
            )?;
        }
        Ok(text)
    }
}

fn add(text: &mut String, path: &[&str], key: &str, value: &Json) -> Result<(), String> {
    insert(text, path, Kind::Map, |map| map.get(key).is_some(), &format!("{}: {value}", json!(key)))
}

/// Puts a member first in the container at `path`, where no comment or trailing comma is in the way.
fn insert(
    text: &mut String,
    path: &[&str],
    kind: Kind,
    is_there: impl Fn(Item<'_>) -> bool,
    member: &str,
) -> Result<(), String> {
    let mut tape = Tape::default();
    let root = tape.read_str(text, Format::Jsonc).map_err(|error| error.to_string())?;
    let container =
        path.iter().try_fold(root, |item, key| item.get(key)).filter(|container| container.kind() == kind);
    let wanted = if kind == Kind::Map { "an object" } else { "a list" };
    let container = container.ok_or_else(|| format!("{} is not {wanted}", path.last().unwrap_or(&"it")))?;
    if !is_there(container) {
        let line = |depth: usize| {
            format!("{}{}", if text.contains("\r\n") { "\r\n" } else { "\n" }, "  ".repeat(depth))
        };
        let end = if container.is_empty() { line(path.len()) } else { ",".to_owned() };
        let member = format!("\n{member}").replace('\n', &line(path.len() + 1)) + &end;
        let at = container.raw().as_ptr().addr() - text.as_ptr().addr() + 1;
        text.insert_str(at, &member);
    }
    Ok(())
}
