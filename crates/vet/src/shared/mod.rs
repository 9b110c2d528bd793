//! What the judge and the compiled checker both use, so that each rule is written once.

mod fills;
mod lookup;
mod place;
mod rules;
mod tag;
mod trials;
mod unique;

use aontu_data::{Item, Kind, Tape};
use aontu_eval::{Breach, Leaf, Limits, Link, List};
pub use fills::{Fills, Supplied};
pub use lookup::{Keys, Literals};
pub use place::{Crumb, Place, members};
pub use rules::{Broken, Ruling, Truth, apply_rule};
pub use tag::{Pick, Tag, Tags, may_admit, resolved};
pub use trials::{MAX_DEPTH, Trials};
pub use unique::{Clash, Sightings};

/// How well data fits a value, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Admitted as it was sent.
    Met,
    /// Admitted once the schema has filled something in.
    Filled,
    /// An expression that judges it could not be settled.
    Undecided,
    Incomplete,
    Conflict,
}

/// The buffers of one thread.
#[derive(Debug, Default)]
pub struct Workspace {
    pub fills: Fills,
    pub trials: Trials,
    pub tags: Tags,
    pub sightings: Sightings,
    /// A value with its fills, for the atoms that judge it as dispatched.
    pub completed: (String, Tape),
    /// List indexes as data, for the conditions that choose members.
    pub indexes: Tape,
    /// Spares a debug build from having the judge confirm what the compiled checker accepts.
    pub is_trusted: bool,
}

impl Fit {
    pub fn admits(self) -> bool {
        self <= Fit::Filled
    }
}

impl Workspace {
    #[inline]
    pub fn reset(&mut self, item: Item<'_>, schema_work: u64) {
        self.fills.truncate(0);
        self.trials.reset(item, schema_work);
    }
}

pub fn is_container(item: Item<'_>) -> bool {
    matches!(item.kind(), Kind::List | Kind::Map)
}

/// Every atom of `limits` but `unique`.
pub fn check_limits<'l>(limits: &'l Limits, item: Item<'_>) -> Result<(), Breach<'l>> {
    match item.kind() {
        Kind::Text => limits.check_text(item.as_str().ok_or(Breach::Domain)?),
        Kind::Number => limits.check_number(&item.as_number().ok_or(Breach::Domain)?, Leaf::Data),
        Kind::List | Kind::Map => limits.check_container(item.len()),
        Kind::Null | Kind::Bool => Err(Breach::Domain),
    }
}

/// Inert data holds no address, so a relation admits only an empty container.
pub fn link_admits(link: &Link, item: Item<'_>) -> bool {
    !link.refer && (!link.relation || (is_container(item) && item.is_empty()))
}

/// Whether a list that admits only its own length admits this one. Marked items at its end may be left out.
pub fn fits_exact_length(list: &List, length: usize) -> bool {
    list.items.get(length..).is_some_and(|rest| rest.iter().all(|item| is_unasked(item)))
}

/// Whether data need never supply this value.
pub fn is_unasked(value: &aontu_eval::Value) -> bool {
    value.marks.any() || matches!(value.shape, aontu_eval::Shape::Absent)
}
