//! `model why`, which for a rule also says what it does and who writes the memory that it reads.

use std::fmt::Write;

use aontu_analysis::{Document, Report};
use aontu_eval::{Function, Path, Step};
use aontu_syntax::Visible;
use aontu_vet::memory_name;
use serde_json::json;

use super::Rule;
use crate::{Policy, Reading};

pub fn why(document: &Document, path: &Path) -> Report {
    let mut report = aontu_analysis::why(document, path);
    let steps: Vec<_> = path.steps().iter().map(Step::key).collect();
    if let (Ok(model), [tools, tool, rules, name], 0) = (document, &steps[..], report.exit)
        && (tools.as_str(), rules.as_str()) == ("tools", "rules")
        && let Some(policy) = Reading::of(model).policy
        && let Some(rule) =
            policy.tool(tool).and_then(|tool| tool.rules.all.iter().find(|rule| rule.name == *name))
    {
        let (effect, memories) = (rule.describe(), memories(&policy, rule));
        let _ = writeln!(report.text, "as a rule:\n  {}", Visible(&effect));
        for (name, writers) in &memories {
            let writers = if writers.is_empty() { "nothing".into() } else { writers.join(", ") };
            let _ = writeln!(report.text, "  {} is written by {}", Visible(name), Visible(&writers));
        }
        let memories: serde_json::Map<_, _> =
            memories.into_iter().map(|(name, by)| (name, json!(by))).collect();
        report.json["rule"] = json!({ "effect": effect, "memories": memories });
    }
    report
}

/// Each memory that the rule reads, with the paths of its updates.
fn memories(policy: &Policy, rule: &Rule) -> Vec<(String, Vec<String>)> {
    let residuals = rule.clauses().flat_map(|clause| clause.schema().all_residuals());
    let recalls = residuals
        .filter_map(|residual| residual.call().filter(|(function, _)| *function == Function::Recall));
    let read: Vec<_> = recalls.filter_map(|(_, operands)| memory_name(operands)).collect();
    let mut found = Vec::new();
    for (index, memory) in
        policy.memories.iter().enumerate().filter(|(_, memory)| read.contains(&&*memory.name))
    {
        let mut writers = Vec::new();
        for tool in &policy.tools {
            for (field, updates) in [("on_call", &tool.rules.on_call), ("on_result", &tool.rules.on_result)] {
                if updates.iter().any(|one| one.memory == index) {
                    writers.push(Path::from_iter(["tools", &tool.name, field].map(Step::from)).to_string());
                }
            }
        }
        found.push((memory.name.to_string(), writers));
    }
    found
}
