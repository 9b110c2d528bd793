//! The answer for one document.

use std::borrow::Cow;

use aontu_data::Item;

use crate::Finding;
use crate::shared::Fills;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    Valid,
    /// Nothing is wrong, but something is missing.
    Incomplete,
    Invalid,
    /// The data could not be judged.
    Error,
}

/// It borrows the checker, the data and the scratch space, so a valid call allocates nothing.
#[derive(Clone, Debug)]
pub struct Outcome<'a> {
    pub verdict: Verdict,
    /// Errors and warnings, in the order of their places.
    pub findings: Cow<'a, [Finding]>,
    /// There were more findings than `Options::max_findings`.
    pub truncated: bool,
    pub(crate) data: Option<(Item<'a>, &'a Fills)>,
}

impl Verdict {
    pub const ALL: [Verdict; 4] = [Verdict::Valid, Verdict::Incomplete, Verdict::Invalid, Verdict::Error];

    #[inline]
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Valid => "valid",
            Verdict::Incomplete => "incomplete",
            Verdict::Invalid => "invalid",
            Verdict::Error => "error",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Valid => 0,
            Verdict::Invalid => 1,
            Verdict::Incomplete => 3,
            Verdict::Error => 4,
        }
    }
}

impl<'a> Outcome<'a> {
    /// A refusal with one finding, of data that never met the schema.
    pub(crate) fn refusal(verdict: Verdict, finding: Finding) -> Outcome<'a> {
        Outcome { verdict, findings: vec![finding].into(), truncated: false, data: None }
    }

    pub fn is_valid(&self) -> bool {
        self.verdict == Verdict::Valid
    }

    /// The inert data as it was sent, if it could be read.
    pub fn item(&self) -> Option<Item<'a>> {
        self.data.map(|(item, _)| item)
    }

    /// Whether the schema filled anything in.
    pub fn has_filled(&self) -> bool {
        self.data.is_some_and(|(_, fills)| fills.len() > 0)
    }

    /// The data paths that the schema filled in.
    pub fn filled(&self) -> Vec<String> {
        self.data.map(|(item, fills)| fills.paths(item)).unwrap_or_default()
    }

    /// Appends valid inert data as it would be dispatched, in compact JSON: the sender's own text for each
    /// value, and then what was filled. For anything else it appends nothing and answers false.
    pub fn write_dispatched(&self, out: &mut String) -> bool {
        self.data
            .filter(|_| self.is_valid())
            .map(|(item, fills)| fills.write_completed(0, item, out))
            .is_some()
    }

    /// What `write_dispatched` appends.
    pub fn dispatched(&self) -> Option<String> {
        let mut json = String::new();
        self.write_dispatched(&mut json).then_some(json)
    }
}
