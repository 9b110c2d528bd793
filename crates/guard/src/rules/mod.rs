//! A tool's `rules`, `returns`, `on_call` and `on_result`.

use aontu_data::Item;

use crate::memory::{Recollection, Update};
use crate::{Inputs, Registry};

#[derive(Debug, Default)]
pub struct Rules;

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

impl Rules {
    /// The tool has none of the four, so that neither `judge` nor `observe` is called.
    pub fn is_empty(&self) -> bool {
        true
    }

    /// It has `on_result`, so that its decisions must be put in order.
    pub fn learns_from_results(&self) -> bool {
        false
    }

    pub fn has_returns(&self) -> bool {
        false
    }

    pub fn reads_results(&self) -> bool {
        self.learns_from_results() || self.has_returns()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }

    /// Whether anything here has `said()`.
    pub fn hears_user(&self) -> bool {
        false
    }

    /// The arguments are complete. They are also valid, except for a call that runs in spite of its decision.
    pub fn judge(
        &self,
        _registry: &Registry,
        _arguments: Item<'_>,
        _inputs: &Inputs<'_>,
        _memory: &Recollection<'_>,
    ) -> Judged {
        Judged::default()
    }

    /// `result` is `None` if it cannot be read.
    pub fn observe(
        &self,
        _registry: &Registry,
        _arguments: Item<'_>,
        _result: Option<Item<'_>>,
        _inputs: &Inputs<'_>,
        _memory: &Recollection<'_>,
    ) -> Observed {
        Observed::default()
    }
}
