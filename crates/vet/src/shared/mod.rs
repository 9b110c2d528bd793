//! What the judge and the compiled checker both use, so that each rule is written once.

mod computed;
mod fills;
mod lookup;
mod place;
mod rules;
mod scope;
mod tag;
mod trials;
mod unique;

use aontu_data::{Item, Kind, Tape};
use aontu_eval::{
    Breach, Doubt, Error, FrameRead, Leaf, Limits, Link, List, Model, Path, Pattern, Schema, Shape, Summary,
};
pub use computed::{Computed, Document, member_at};
pub use fills::{Fills, Supplied};
pub use lookup::{Keys, Literals};
pub use place::{Crumb, Place, members};
pub use rules::{Entry, apply_rule};
pub use scope::{Frame, Scope};
pub use tag::{Pick, Tag, Union, Unions, may_admit, resolved};
pub use trials::{MAX_DEPTH, Trials};
pub use unique::{Clash, Sightings};

use crate::Inputs;

/// How well data fits a value, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Admitted as it was sent.
    Met,
    /// Admitted once the schema has filled something in.
    Filled,
    /// An expression that judges it could not be settled.
    Undecided(Doubt),
    Incomplete,
    Conflict,
}

/// The buffers of one thread.
#[derive(Debug, Default)]
pub struct Workspace {
    pub fills: Fills,
    pub trials: Trials,
    pub unions: Unions,
    pub sightings: Sightings,
    /// For values that are written out to be judged: one with its fills, or one that was worked out.
    pub spare: Vec<Document>,
    pub supplied: Supplied,
    /// The last computation that failed.
    pub failure: Option<std::sync::Arc<Error>>,
    /// The last pattern that was compiled from data.
    pub pattern: Option<Pattern>,
    /// The matches and the defaults that a reference is working out, by address.
    pub under_way: Vec<usize>,
    /// One of those needed itself and was taken on trust, so the completed data has to be judged again.
    pub has_assumed: bool,
    /// The compiled checker has met something that only the judge can tell.
    pub has_deferred: bool,
    /// The message of each `must` that was found broken aloud.
    pub own_words: Vec<aontu_eval::Text>,
    /// List indexes as data, for the conditions that choose members.
    pub indexes: Tape,
    /// Spares a debug build from having the judge confirm what the compiled checker accepts.
    pub is_trusted: bool,
}

/// What is fixed for an anchor.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    pub path: Path,
    pub filling: crate::Filling,
    /// What evaluating the schema took, which adds to each document's budget.
    pub schema_work: u64,
    pub residuals: usize,
    pub recursion_reads_frames: bool,
    /// A conflict in it may be the data's doing.
    pub reads_data: bool,
    /// The data that rules read may hold a private value.
    pub holds_private: bool,
    /// A bound or a pattern that is given another kind of value is unknown.
    pub is_policy: bool,
    pub views: crate::judge::Views,
}

impl Setting {
    pub fn of(schema: &Schema, model: &Model, path: Path) -> Setting {
        Setting {
            path,
            schema_work: model.work(),
            residuals: schema.residuals,
            recursion_reads_frames: schema.recursion_reads_frames(),
            reads_data: true,
            holds_private: schema.summary().holds_private(),
            ..Setting::default()
        }
    }

    #[inline]
    pub fn nearest_frame(&self, summary: Summary) -> Option<FrameRead> {
        if self.recursion_reads_frames && summary.is_recursive() {
            return Some(FrameRead { up: 0, is_per_member: true });
        }
        summary.nearest_frame()
    }
}

impl Fit {
    pub fn admits(self) -> bool {
        self <= Fit::Filled
    }
}

impl Workspace {
    #[inline]
    pub fn reset(&mut self, item: Item<'_>, setting: &Setting) {
        self.fills.truncate(0);
        self.start_part(item, setting);
    }

    /// `reset`, but the fills stay.
    #[inline]
    pub fn start_part(&mut self, item: Item<'_>, setting: &Setting) {
        (self.has_assumed, self.has_deferred) = (false, false);
        self.trials.reset(item, setting);
    }

    /// The frame above the anchor. Rules may work through the inputs as they do through the data.
    #[inline]
    pub fn first_frame<'f, 'd>(
        &mut self,
        schema: Option<&'f aontu_eval::Value>,
        sent: Option<Item<'d>>,
        inputs: &'d Inputs<'d>,
        setting: &Setting,
    ) -> Frame<'f, 'd> {
        self.own_words.clear();
        for input in [inputs.session, inputs.arguments, inputs.result].into_iter().flatten() {
            self.trials.add_fuel_for(input, setting);
        }
        Frame::first(schema, sent, inputs)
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
    let is_unasked =
        |item: &std::sync::Arc<aontu_eval::Value>| item.marks.any() || matches!(item.shape, Shape::Absent);
    list.items.get(length..).is_some_and(|rest| rest.iter().all(is_unasked))
}
