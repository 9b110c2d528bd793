//! A tool's `rules`, `returns`, `on_call` and `on_result`, judged on a call. `registry::rules` reads them.

mod recall;
mod rule;
mod updates;
mod why;

use std::cell::Cell;

use aontu_data::Item;
use aontu_eval::{Site, Text};
use aontu_vet::{Clause, Scratch};
pub use rule::{Message, Otherwise, Rule};
pub use updates::{Source, Updating};
pub use why::why;

use crate::memory::{Recollection, Update};
use crate::{Inputs, Registry};

#[derive(Debug, Default)]
pub struct Rules {
    /// In the author's order.
    pub all: Vec<Rule>,
    pub returns: Option<Box<Clause>>,
    pub on_call: Vec<Updating>,
    pub on_result: Vec<Updating>,
    /// Each `recall()` in them.
    pub reads: Vec<Recall>,
    /// The arguments whose values may come from the session.
    pub(crate) private_arguments: Vec<Text>,
    /// They or the tool's schema have `said()`.
    pub(crate) hears_user: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Recall {
    pub memory: usize,
    pub site: Site,
    /// It stands in a rule's `if`.
    pub switches_a_rule: bool,
}

/// A rule that a call does not meet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fired {
    pub name: String,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Judged {
    pub broken: Vec<Fired>,
    pub asking: Vec<Fired>,
    /// Those of `on_call`, whether or not a rule is broken.
    pub updates: Vec<(usize, Update)>,
}

#[derive(Debug, Default)]
pub struct Observed {
    /// The result breaks `returns`, or cannot be read.
    pub withheld: bool,
    /// Those of `on_result`. They are missed if the result is withheld.
    pub updates: Vec<(usize, Update)>,
}

/// The call's own scratch space still holds its arguments.
fn with_scratch<T>(run: impl FnOnce(&mut Scratch) -> T) -> T {
    thread_local!(static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });
    let mut scratch = SPARE.take().unwrap_or_default();
    let result = run(&mut scratch);
    SPARE.set(Some(scratch));
    result
}

impl Rules {
    /// The tool has none of the four, so that neither `judge` nor `observe` is called.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty() && self.on_call.is_empty() && !self.reads_results()
    }

    /// It has `on_result`, so that its decisions must be put in order.
    pub fn learns_from_results(&self) -> bool {
        !self.on_result.is_empty()
    }

    pub fn has_returns(&self) -> bool {
        self.returns.is_some()
    }

    pub fn reads_results(&self) -> bool {
        self.learns_from_results() || self.has_returns()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|rule| rule.name.as_str())
    }

    /// Every expression but the messages.
    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        let updates = self.on_call.iter().chain(&self.on_result).flat_map(|one| one.source.clauses());
        self.all.iter().flat_map(Rule::clauses).chain(self.returns.as_deref()).chain(updates)
    }

    pub fn hears_user(&self) -> bool {
        self.hears_user
    }

    /// The arguments are complete. They are also valid, except for a call that runs in spite of its decision.
    pub fn judge(
        &self,
        registry: &Registry,
        arguments: Item<'_>,
        inputs: &Inputs<'_>,
        memory: &Recollection<'_>,
    ) -> Judged {
        let inputs = aontu_vet::Inputs { arguments: Some(arguments), ..inputs.with(memory) };
        with_scratch(|scratch| {
            let mut judged = Judged::default();
            for rule in &self.all {
                match rule.judge(registry.model(), &self.private_arguments, &inputs, scratch) {
                    Some((Otherwise::Refuse, fired)) => judged.broken.push(fired),
                    Some((Otherwise::Ask, fired)) => judged.asking.push(fired),
                    None => {}
                }
            }
            judged.updates.extend(self.on_call.iter().filter_map(|one| one.update(&inputs, scratch)));
            judged
        })
    }

    /// `result` is `None` if it cannot be read.
    pub fn observe(
        &self,
        arguments: Item<'_>,
        result: Option<Item<'_>>,
        inputs: &Inputs<'_>,
        memory: &Recollection<'_>,
    ) -> Observed {
        let inputs = aontu_vet::Inputs { arguments: Some(arguments), ..inputs.with(memory) };
        with_scratch(|scratch| {
            let is_admitted = |result: &Item<'_>| {
                self.returns.as_ref().is_none_or(|schema| schema.admits(*result, &inputs, scratch))
            };
            let result = result.filter(is_admitted);
            let inputs = aontu_vet::Inputs { result, ..inputs };
            let update = |one: &Updating| match (result, one.update(&inputs, scratch)) {
                (None, update) => Some(one.missed(update)),
                // No call is left to refuse.
                (Some(_), Some((_, Update::Add(amount)))) if amount.is_negative() => Some(one.missed(None)),
                (Some(_), update) => update,
            };
            Observed {
                withheld: result.is_none(),
                updates: self.on_result.iter().filter_map(update).collect(),
            }
        })
    }
}
