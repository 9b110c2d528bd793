//! The tools as a model is told of them.

use std::sync::Arc;

use aontu_eval::{Text, Value, nearest};
use aontu_jsonschema::{Entry, Json, Target, value_at};

use crate::{Registry, Session, SideEffect, Tool, quoted};

/// Words that make the next one an argument to send.
const SENDING: [&str; 7] = ["give", "include", "pass", "provide", "send", "specify", "supply"];
/// Words that make the one before them an argument.
const ARGUMENT: [&str; 3] = ["argument", "field", "parameter"];

impl Registry {
    /// MCP's `tools` array for a session: the tools that it may call, in the author's order.
    pub fn tool_list(&self, session: &Session) -> Json {
        let tools = self.in_written_order().into_iter().filter(|tool| tool.admits_role(session.role()));
        tools.filter_map(|tool| self.tool_entry(tool, Target::MCP).ok()).map(|entry| entry.json).collect()
    }

    /// The same in a provider's shape. The errors are sentences.
    pub fn tools_for(&self, session: &Session, target: Target) -> Result<Json, Vec<String>> {
        let tools = self.in_written_order().into_iter().filter(|tool| tool.admits_role(session.role()));
        let entry = |tool: &Tool| {
            self.tool_entry(tool, target)
                .map_err(|error| vec![format!("tool {}: {error}", quoted(&tool.name))])
        };
        target.list(tools.map(entry).collect::<Result<_, _>>()?)
    }

    /// A list that is fit to hand to a provider, for one role or with every tool that some session may call, and
    /// warnings. They and the errors are sentences.
    pub fn export_tools(
        &self,
        target: Target,
        role: Option<&str>,
    ) -> Result<(Json, Vec<String>), Vec<String>> {
        let (mut entries, mut warnings, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let is_callable = |tool: &&Tool| match role {
            Some(_) => tool.admits_role(role),
            None => !tool.is_withdrawn(),
        };
        for tool in self.in_written_order().into_iter().filter(is_callable) {
            let about = |sentence: String| format!("tool {}: {sentence}", quoted(&tool.name));
            if tool.description.as_ref().is_none_or(|text| text.trim().is_empty()) {
                errors.push(about("it has no description; give it one under `tools`".into()));
            }
            match self.tool_entry(tool, target) {
                Ok(entry) => {
                    errors.extend(misleading_descriptions(tool, &entry.json).map(about));
                    warnings.extend(entry.warnings.iter().cloned().map(about));
                    entries.push(entry);
                }
                Err(error) => errors.push(about(error)),
            }
        }
        let listed =
            self.tools().iter().flat_map(|tool| tool.allowed_roles.iter().flatten()).map(Text::as_str);
        if let Some(role) = role
            && let Some(near) = nearest(role, listed).filter(|near| *near != role)
        {
            warnings.push(format!("no tool lists the role {}; did you mean {}?", quoted(role), quoted(near)));
        }
        match target.list(entries) {
            Ok(list) if errors.is_empty() => Ok((list, warnings)),
            list => Err([errors, list.err().unwrap_or_default()].concat()),
        }
    }

    /// One tool in the target's shape, without the arguments that the session fills.
    pub fn tool_entry(&self, tool: &Tool, target: Target) -> Result<Entry, String> {
        let arguments = self.offered(tool)?;
        let withheld: Vec<_> = tool.from_identity.iter().map(|filled| filled.argument.as_str()).collect();
        let hints: &[_] = match tool.side_effect {
            None => &[],
            Some(SideEffect::Readonly) => &[("readOnlyHint", true)],
            Some(SideEffect::Write) => &[("readOnlyHint", false), ("destructiveHint", false)],
            Some(SideEffect::Destructive) => &[("readOnlyHint", false), ("destructiveHint", true)],
        };
        let rules = tool.notices().into_iter().map(|notice| format!("Rule: {notice}"));
        let lines: Vec<_> = tool.description.iter().map(Text::to_string).chain(rules).collect();
        let (name, text) = (&tool.name, lines.join("\n"));
        let description = (!lines.is_empty()).then_some(text.as_str());
        let policy = self.policy_of(tool);
        aontu_jsonschema::Tool { name, description, arguments, withheld: &withheld, hints, policy }
            .entry(target)
    }

    /// The tool's entry in MCP's list, as JSON. It is written once.
    pub fn mcp_entry<'t>(&self, tool: &'t Tool) -> Result<&'t str, &'t str> {
        let listed = tool.listed.get_or_init(|| Ok(self.tool_entry(tool, Target::MCP)?.json.to_string()));
        listed.as_deref().map_err(String::as_str)
    }

    /// The schema that a model is told of: that of the arguments, with each rule that reads the call unsettled.
    pub(crate) fn offered<'t>(&self, tool: &'t Tool) -> Result<&'t Arc<Value>, String> {
        let offered = tool.offered.get_or_init(|| {
            let path = ["argschemas", &tool.name].into_iter().map(Into::into).collect();
            value_at(self.model(), &path).map_err(|error| error.to_string())
        });
        offered.as_ref().map_err(String::clone)
    }

    /// The tool's entry under `tools`.
    pub fn policy_of(&self, tool: &Tool) -> Option<&Value> {
        Some(self.model().root().child(&"tools".into())?.child(&tool.name.as_str().into())?)
    }

    fn in_written_order(&self) -> Vec<&Tool> {
        let mut tools: Vec<_> = self.tools().iter().collect();
        tools.sort_by_key(|tool| tool.site);
        tools
    }
}

impl Tool {
    /// What a model is told of the rules, each once.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for notice in self.rules.all.iter().filter_map(|rule| rule.notice(&self.rules.private_arguments)) {
            if !notices.contains(&notice) {
                notices.push(notice);
            }
        }
        notices
    }
}

/// A model that is told of an identity-filled argument will send it, and be refused every time.
fn misleading_descriptions(tool: &Tool, entry: &Json) -> impl Iterator<Item = String> {
    let (mut pending, mut descriptions) = (vec![entry], Vec::new());
    while let Some(json) = pending.pop() {
        descriptions.extend(json.as_object().and_then(|object| object.get("description")?.as_str()));
        pending.extend(json.as_object().into_iter().flat_map(|object| object.values()).chain(json.items()));
    }
    let filled = tool.from_identity.iter().map(|filled| &filled.argument);
    filled.filter(move |name| descriptions.iter().any(|text| names_argument(text, name))).map(|name| {
        format!("a description names {}, which the session fills and the model may not send", quoted(name))
    })
}

/// A name such as `customerId` can only be the argument. A plain word such as `user` may be just prose.
fn names_argument(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_plain = name.chars().all(char::is_lowercase);
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let previous =
            before.split_whitespace().rev().find(|word| !["the", "a", "an", "your"].contains(word));
        let next = after.split_whitespace().next().map(|word| word.trim_end_matches(|c| !is_word(c)));
        let is_marked = before.ends_with(['`', '"', '\''])
            || (previous.is_some_and(|word| SENDING.contains(&&*word.to_lowercase()))
                && !after.starts_with(['\'', '’']))
            || next.is_some_and(|word| ARGUMENT.contains(&word));
        !before.ends_with(is_word) && !after.starts_with(is_word) && (!is_plain || is_marked)
    })
}
