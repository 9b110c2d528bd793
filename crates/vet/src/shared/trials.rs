//! The memory and the budget that keep alternatives and conditions from multiplying the work.

use aontu_data::Item;
use foldhash::HashMap;

use super::{Fit, Setting, is_container};

/// The most schema values that may be open at once. Only a schema that recurs without reading any deeper
/// into the data comes near it.
pub const MAX_DEPTH: usize = 8192;
/// Steps that any document may take, and further steps for each value and key in it.
const BUDGET_FLOOR: u64 = 5_000_000;
const BUDGET_PER_NODE: u64 = 256;
/// Fuel is the work on residuals, at some ten nanoseconds a unit. A document has this much, and for each of its
/// values and keys a little more than it takes to work every residual out once.
const FUEL_FLOOR: u64 = 500_000;
const FUEL_PER_NODE: u64 = 6;
const FUEL_PER_NODE_AND_RESIDUAL: u64 = 2;
/// Fewer answers than this are not worth forgetting.
const FEW_ANSWERS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrialKey {
    schema: usize,
    document: u32,
    item: u32,
    mode: u8,
    /// See `Scope::context`.
    context: u64,
}

#[derive(Debug, Default)]
pub struct Trials {
    answers: HashMap<TrialKey, Fit>,
    /// The last item of the data that has an answer.
    furthest: u32,
    /// How many trials are under way.
    open: usize,
    /// 0 for the data itself, and a new number for each completed copy of a part of it.
    document: u32,
    documents: u32,
    pub steps: u64,
    budget: u64,
    pub fuel_used: u64,
    fuel: u64,
    /// The address of the data's own text.
    source: usize,
    frames: u32,
}

impl Trials {
    #[inline]
    pub fn reset(&mut self, item: Item<'_>, setting: &Setting) {
        if !self.answers.is_empty() {
            self.forget();
        }
        (self.open, self.document, self.documents, self.steps) = (0, 0, 0, 0);
        self.budget = (BUDGET_FLOOR + BUDGET_PER_NODE * u64::from(item.node_count() as u32))
            .saturating_add(setting.schema_work);
        self.source = item.source().as_ptr().addr();
        if setting.reads_data {
            self.fuel = FUEL_FLOOR;
            self.add_fuel_for(item, setting);
        } else {
            self.fuel = self.budget;
        }
        (self.fuel_used, self.frames) = (0, 0);
    }

    #[inline]
    pub fn add_fuel_for(&mut self, item: Item<'_>, setting: &Setting) {
        let nodes = (item.node_count() + item.source().len() / 16) as u64;
        self.fuel += nodes * (FUEL_PER_NODE + FUEL_PER_NODE_AND_RESIDUAL * setting.residuals as u64);
    }

    pub fn is_spent(&self) -> bool {
        self.steps > self.budget
    }

    #[inline]
    pub fn is_out_of_fuel(&self) -> bool {
        self.fuel_used > self.fuel
    }

    pub fn fuel_left(&self) -> usize {
        usize::try_from(self.fuel.saturating_sub(self.fuel_used)).unwrap_or(usize::MAX)
    }

    /// A number for a new frame.
    #[inline]
    pub fn next_frame(&mut self) -> u32 {
        self.frames = self.frames.wrapping_add(1);
        self.frames
    }

    /// `None` for a scalar, which is as quick to try again.
    #[inline]
    pub fn key(&self, schema: usize, item: Item<'_>, mode: u8, context: u64) -> Option<TrialKey> {
        is_container(item).then_some(TrialKey {
            schema,
            document: self.document,
            item: item.id(),
            mode,
            context,
        })
    }

    #[inline]
    pub fn recall(&mut self, key: Option<TrialKey>) -> Option<Fit> {
        let key = key.filter(|_| !self.answers.is_empty())?;
        // Outside every trial the walk only moves on, so a long list does not pile up answers.
        if self.open == 0
            && self.answers.len() > FEW_ANSWERS
            && (key.document > 0 || key.item > self.furthest)
        {
            self.forget();
        }
        self.answers.get(&key).copied()
    }

    #[inline]
    pub fn begin(&mut self) {
        self.open += 1;
    }

    /// Only a trial inside another can be asked for again and again.
    #[inline]
    pub fn end(&mut self, key: Option<TrialKey>, fit: Fit) {
        self.open -= 1;
        if let Some(key) = key.filter(|_| self.open > 0) {
            self.furthest = self.furthest.max(if key.document == 0 { key.item } else { 0 });
            self.answers.insert(key, fit);
        }
    }

    /// Items now belong to this one's document. `leave` takes what this returns.
    #[inline]
    pub fn enter(&mut self, item: Item<'_>) -> u32 {
        self.documents = self.documents.wrapping_add(1).max(1);
        let is_sent = item.source().as_ptr().addr() == self.source;
        std::mem::replace(&mut self.document, if is_sent { 0 } else { self.documents })
    }

    #[inline]
    pub fn leave(&mut self, outer: u32) {
        self.document = outer;
    }

    fn forget(&mut self) {
        self.answers.clear();
        // Clearing costs the whole capacity, which one large document must not leave to every later one.
        self.answers.shrink_to(2 * FEW_ANSWERS);
        self.furthest = 0;
    }
}
