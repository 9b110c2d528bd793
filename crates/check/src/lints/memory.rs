//! Memory that does less than it seems to.

use aontu_eval::{Code, Function, Path, Shape, Step};
use aontu_guard::rules::Updating;
use aontu_guard::{Policy, PrincipalFields, Tool};
use aontu_syntax::quote;

use super::Lints;

impl Lints<'_> {
    pub(super) fn memory(&mut self, policy: &Policy) {
        if let (Some(first), PrincipalFields::Implied(_)) = (policy.memories.first(), &policy.principal) {
            let detail = "with no `principal`, callers whose sessions have no `sub` may share their memory: name the \
                          session's fields, as in `principal: [user]`, or write `principal: []` for one caller";
            self.warn(Code::MemorySlip, &Path::from_iter([Step::from("memory")]), first.site, detail);
        }
        let written = |section: fn(&Tool) -> &[Updating]| {
            let mut is_written = vec![false; policy.memories.len()];
            policy.tools.iter().flat_map(section).for_each(|updating| is_written[updating.memory] = true);
            is_written
        };
        let (mut on_call, on_result) =
            (written(|tool| &tool.rules.on_call), written(|tool| &tool.rules.on_result));
        policy.offers.rules.on_call.iter().for_each(|updating| on_call[updating.memory] = true);
        for tool in &policy.tools {
            let path = Path::from_iter(["tools", &tool.name].map(Step::from));
            for read in tool.rules.reads.iter().filter(|read| !on_call[read.memory]) {
                let memory = &policy.memories[read.memory];
                let name = quote(&memory.name);
                if !on_result[read.memory] {
                    let detail =
                        format!("no `on_call` or `on_result` writes {name}, so it stays as it starts");
                    self.warn(Code::MemorySlip, &path, read.site, detail);
                } else if read.switches_a_rule && memory.keep == aontu_guard::memory::Keep::Flag {
                    let detail = format!(
                        "only `on_result` sets {name}, but the model reads a failed result too: set it in `on_call`"
                    );
                    self.warn(Code::MemorySlip, &path, read.site, detail);
                }
            }
            self.unknown_arguments(tool);
        }
    }

    /// `argument(amout)` is unknown, and under `maybe()` it is just never there.
    fn unknown_arguments(&mut self, tool: &Tool) {
        let Shape::Map(declared) = &tool.arguments.shape else { return };
        for clause in tool.rules.clauses().filter(|_| declared.closed.is_some()) {
            for residual in clause.schema().all_residuals() {
                if let Some((Function::Argument, [key, ..])) = residual.call()
                    && let Some(key) = key.scalar().and_then(|key| key.as_text())
                    && declared.field(key).is_none()
                    && let Some(near) =
                        aontu_eval::nearest(key, declared.fields.iter().map(|field| field.key.as_str()))
                {
                    let detail =
                        format!("the tool has no argument {}: did you mean {}?", quote(key), quote(near));
                    self.warn(Code::DeadRule, clause.path(), residual.site, detail);
                }
            }
        }
    }
}
