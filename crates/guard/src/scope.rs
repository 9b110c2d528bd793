//! What one step of a call may touch, so that a store with many locks can take all that it needs at once.

use crate::caller::Caller;
use crate::memory::{Declared, Keep, Per, notes};
use crate::rate::Charge;
use crate::store::{Claim, Scope};
use crate::{Registry, Tool};

#[derive(Clone, Copy)]
pub(crate) enum Reach<'r> {
    /// The conversation and every memory.
    Everything,
    /// What the tool of this name reads and updates, and its rate bucket.
    Decision(&'r str),
    /// The same without the bucket.
    Result(&'r Tool),
    /// One of the principal's notes.
    Note { key: u128, is_changed: bool },
}

impl Reach<'_> {
    pub fn scope(self, registry: &Registry, caller: Caller<'_>) -> Scope {
        let (owners, mut scope) = (caller.owners(registry), Scope::default());
        let tool = match self {
            Reach::Note { key, is_changed } => return notes::scope(owners, key, is_changed),
            Reach::Everything => None,
            Reach::Decision(name) => registry.tool(name),
            Reach::Result(tool) => Some(tool),
        };
        let used: Vec<(&Declared, bool)> = (registry.memories().iter().enumerate())
            .filter_map(|(index, declared)| {
                Some((declared, tool.map_or(Some(true), |tool| changes(tool, index, declared))?))
            })
            .collect();
        let of = |per| used.iter().filter(move |(declared, _)| declared.per == per);
        if tool.is_none_or(|tool| tool.rules.hears_user()) || of(Per::Conversation).next().is_some() {
            owners.claim_conversation(&mut scope);
        }
        if let (Reach::Decision(_), Some(tool)) = (self, tool) {
            Charge { registry, tool, caller }.claim(&mut scope);
        }
        for per in [Per::Principal, Per::Everyone].into_iter().filter(|per| of(*per).next().is_some()) {
            scope
                .claims
                .push(Claim { owner: owners.of(per), is_shared: of(per).all(|(_, changes)| !changes) });
        }
        scope.regions.extend(used.iter().flat_map(|(declared, _)| declared.regions(owners)));
        scope
    }
}

pub(crate) fn needs_state(tool: &Tool) -> bool {
    let rules = &tool.rules;
    let has_updates = !rules.on_call.is_empty() || !rules.on_result.is_empty();
    tool.rate_limit.is_some() || has_updates || !rules.reads.is_empty() || rules.hears_user()
}

/// Whether the tool may change the memory. `None` if it does not even read it.
fn changes(tool: &Tool, index: usize, declared: &Declared) -> Option<bool> {
    if tool.rules.on_call.iter().chain(&tool.rules.on_result).any(|update| update.memory == index) {
        return Some(true);
    }
    // Reading a total takes out what has left its window.
    let lapses = declared.keep == Keep::Total && declared.within.is_some();
    tool.rules.reads.iter().any(|read| read.memory == index).then_some(lapses)
}
