//! The text report of `replay`.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use aontu_analysis::shorten;
use aontu_eval::Text;
use aontu_guard::{Answer, Registry, Replayed};

use super::frames::harmless;

const EXAMPLES: usize = 3;
const MOST_UNMET: usize = 50;
const LONGEST_NAME: usize = 60;
const LONGEST_MESSAGE: usize = 160;

#[derive(Default)]
pub struct Tally {
    tools: BTreeMap<Text, OfTool>,
    unmet: Vec<String>,
    unmet_count: usize,
}

#[derive(Default)]
struct OfTool {
    /// Allowed, asked about and refused.
    answers: [u64; 3],
    /// By the rule, or else the code, that held a call back.
    causes: BTreeMap<String, Cause>,
    fired: HashSet<String>,
}

#[derive(Default)]
struct Cause {
    count: u64,
    examples: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, call: Replayed, file: &str, line: u64) {
        let message = || {
            let message = call.refusal.as_ref().map_or("", |refusal| &refusal.message);
            shorten(&message.replace('\n', " "), LONGEST_MESSAGE)
        };
        if let Some(expected) = call.unmet {
            self.unmet_count += 1;
            if self.unmet.len() < MOST_UNMET {
                let (tool, answer) = (shorten(&call.tool, LONGEST_NAME), call.answer.name());
                let why =
                    call.refusal.as_ref().map(|refusal| format!(" ({}): {}", refusal.code.name(), message()));
                let why = why.unwrap_or_default();
                self.unmet.push(format!("{file}:{line}: {tool}: expected {expected}, got {answer}{why}"));
            }
        }
        let tool = self.tools.entry(call.tool.clone()).or_default();
        tool.answers[match call.answer {
            Answer::Allow => 0,
            Answer::Ask => 1,
            Answer::Refuse => 2,
        }] += 1;
        if let Some(refusal) = &call.refusal {
            let mut causes: Vec<_> = refusal.rules.iter().map(|rule| format!("rule {rule}")).collect();
            if causes.is_empty() {
                causes.push(refusal.code.name().into());
            }
            for cause in causes {
                let cause = tool.causes.entry(cause).or_default();
                cause.count += 1;
                if cause.examples.len() < EXAMPLES {
                    cause.examples.push(format!("{file}:{line}: {}: {}", call.answer.name(), message()));
                }
            }
        }
        tool.fired.extend(call.fired);
    }

    pub fn add_allowed(&mut self, tool: &Text, count: u64) {
        self.tools.entry(tool.clone()).or_default().answers[0] += count;
    }

    pub fn has_unmet(&self) -> bool {
        self.unmet_count > 0
    }

    /// The expectations that were not met, a line each.
    pub fn unmet(&self) -> String {
        let mut text: String = self.unmet.iter().map(|line| harmless(line) + "\n").collect();
        if self.unmet_count > MOST_UNMET {
            let _ = writeln!(text, "... and {} more", self.unmet_count - MOST_UNMET);
        }
        text
    }

    pub fn report(&self, registry: &Registry) -> String {
        let counts = |[allowed, asked, refused]: [u64; 3]| {
            let calls = allowed + asked + refused;
            let plural = if calls == 1 { "" } else { "s" };
            format!("{calls} call{plural}: {allowed} allowed, {asked} asked about, {refused} refused")
        };
        let all = [0, 1, 2].map(|answer| self.tools.values().map(|tool| tool.answers[answer]).sum());
        let mut lines = vec![counts(all), String::new()];
        for (name, tool) in &self.tools {
            lines.push(format!("{}: {}", shorten(name, LONGEST_NAME), counts(tool.answers)));
            for (name, cause) in &tool.causes {
                lines.push(format!("  {name}: {}", cause.count));
                lines.extend(cause.examples.iter().map(|example| format!("    {example}")));
            }
        }
        let mut idle = Vec::new();
        for tool in registry.tools() {
            let has_fired =
                |rule: &&str| self.tools.get(&*tool.name).is_some_and(|tool| tool.fired.contains(*rule));
            idle.extend(
                tool.rules
                    .names()
                    .filter(|rule| !has_fired(rule))
                    .map(|rule| format!("  {}: {rule}", tool.name)),
            );
        }
        if !idle.is_empty() {
            lines.extend([String::new(), "Rules that never fired:".into()].into_iter().chain(idle));
        }
        if self.has_unmet() {
            lines.extend([String::new(), format!("Expectations not met: {}", self.unmet_count)]);
        }
        lines.iter().map(|line| harmless(line) + "\n").collect::<String>() + &self.unmet()
    }
}
