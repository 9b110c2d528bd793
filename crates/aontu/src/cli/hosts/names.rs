//! From a host's name for a tool to the registry's.

use aontu_guard::Registry;

use super::{Event, Host};

/// Each host's name for its shell.
pub const SHELLS: [&str; 4] = ["Bash", "Shell", "bash", "run_shell_command"];

/// Built-ins whose names are off limits to MCP on every host, as one registry may serve several.
const BUILT_IN: &str = "Agent AskUserQuestion BashOutput Delete Edit EnterPlanMode ExitPlanMode Glob Grep KillShell LS \
    Monitor MultiEdit NotebookEdit NotebookRead PowerShell Read Skill Task TaskCreate TaskGet TaskList TaskOutput TaskStop \
    TaskUpdate TodoWrite ToolSearch WebFetch WebSearch Write apply_patch";
const BUILT_INTO_CODEX: &str = "spawn_agent update_plan view_image";
const BUILT_INTO_GEMINI: &str = "activate_skill ask_user enter_plan_mode exit_plan_mode glob google_web_search grep_search \
    list_directory read_file read_many_files replace save_memory search_file_content web_fetch write_file write_todos";
const BUILT_INTO_COPILOT: &str = "ask_user create edit glob grep powershell report_intent rg str_replace_editor task \
    update_todo view web_fetch web_search";

pub enum Found<'r> {
    Tool(&'r str),
    /// With the name to refuse it under, which is no entry's.
    Unlisted(String),
    /// The host would spell more than one entry so, or the entry may be a built-in's.
    Several,
}

impl Host {
    fn has_built_in(self, name: &str) -> bool {
        let own = match self {
            Host::ClaudeCode | Host::Cursor => "",
            Host::Codex => BUILT_INTO_CODEX,
            Host::Gemini => BUILT_INTO_GEMINI,
            Host::Copilot => BUILT_INTO_COPILOT,
        };
        is_built_in_everywhere(name) || own.split(' ').any(|built_in| built_in == name)
    }
}

fn is_built_in_everywhere(name: &str) -> bool {
    SHELLS.contains(&name) || BUILT_IN.split(' ').any(|built_in| built_in == name)
}

/// Whether a host may send `name` as `sent`, with `_` for each character that a model's API does not take.
fn is_respelt(name: &str, sent: &str) -> bool {
    let fits = |(own, sent): (char, char)| own == sent || (sent == '_' && !own.is_ascii_alphanumeric());
    name.chars().count() == sent.chars().count() && name.chars().zip(sent.chars()).all(fits)
}

impl<'e> Event<'e> {
    /// An MCP tool's name on its server, where the event gives it or `prefix` names that server.
    fn on_server(self, sent: &'e str, prefix: &str) -> Option<&'e str> {
        // The prefix may be in another host's spelling.
        let server = prefix.trim_start_matches("mcp_").trim_matches(['_', '-']);
        let rest = sent.strip_prefix(prefix).filter(|_| !prefix.is_empty());
        if let Some(context) = self.field(&["mcp_context"]).filter(|context| !context.is_empty()) {
            let part = |key| context.get(key)?.as_str();
            let is_meant = prefix.is_empty()
                || part("server_name")
                    .map_or(rest.is_some(), |name| name == server || is_respelt(name, server));
            return part("tool_name").filter(|_| is_meant);
        }
        rest.or_else(|| match self.host {
            Host::Cursor => {
                match sent.strip_prefix("MCP:").or(self.name.ends_with("MCPExecution").then_some(sent))? {
                    name if let Some((own, name)) = name.split_once(':') => {
                        (prefix.is_empty() || own == server).then_some(name)
                    }
                    name => Some(name),
                }
            }
            Host::Copilot if !prefix.is_empty() => sent.strip_prefix(server)?.strip_prefix('-'),
            Host::ClaudeCode | Host::Codex | Host::Gemini | Host::Copilot => None,
        })
    }

    pub fn find<'r>(self, registry: &'r Registry, sent: &'e str, prefix: &str) -> Found<'r> {
        let names = || registry.tools().iter().map(|tool| tool.name.as_str());
        let exactly = |name| registry.tool(name).map(|tool| tool.name.as_str());
        let (on_server, is_bare) = (self.on_server(sent, prefix), self.name.ends_with("MCPExecution"));
        let is_mcp = on_server.is_some()
            || is_bare
            || sent.starts_with("mcp_")
            || self.field(&["mcp_context"]).is_some_and(|context| !context.is_empty())
            || (self.host == Host::Copilot && sent.contains('-'));
        if !is_mcp {
            let mut shells = names().filter(|name| SHELLS.contains(&sent) && SHELLS.contains(name));
            return match (exactly(sent), shells.next(), shells.next()) {
                (Some(name), ..) | (None, Some(name), None) => Found::Tool(name),
                (None, Some(_), Some(_)) => Found::Several,
                (None, None, _) => Found::Unlisted(sent.to_owned()),
            };
        }
        let is_exact = self.host == Host::Cursor || self.field(&["mcp_context"]).is_some();
        for name in on_server.into_iter().chain([sent]) {
            // Only Codex respells a hyphen, so elsewhere `a-b` does not stand in the way of `a_b`.
            let is_rival =
                |own: &str| self.host == Host::Codex || own.matches('-').count() == name.matches('-').count();
            let mut fitting =
                Vec::from_iter(names().filter(|own| is_respelt(own, name) && !self.host.has_built_in(own)));
            if fitting.contains(&name) {
                fitting.retain(|own| *own == name || (!is_exact && is_rival(own)));
            }
            match fitting[..] {
                [] => {}
                [only] => return Found::Tool(only),
                _ => return Found::Several,
            }
        }
        let name = on_server.unwrap_or(sent);
        // Where the prefix names this server, its author may have meant the entry, so the call must not pass.
        let is_disputed = !prefix.is_empty() && on_server.is_some() && !is_built_in_everywhere(name);
        if is_disputed && exactly(name).is_some() {
            return Found::Several;
        }
        Found::Unlisted(if exactly(name).is_some() { format!("MCP:{name}") } else { name.to_owned() })
    }
}
