//! The memory and the budget that keep alternatives and conditions from multiplying the work.

use aontu_data::Item;
use foldhash::HashMap;

use super::{Fit, is_container};

/// The most schema values that may be open at once. Only a schema that recurs without reading any deeper
/// into the data comes near it.
pub const MAX_DEPTH: usize = 8192;
/// Steps that any document may take, and further steps for each value and key in it.
const BUDGET_FLOOR: u64 = 5_000_000;
const BUDGET_PER_NODE: u64 = 256;
/// Fewer answers than this are not worth forgetting.
const FEW_ANSWERS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TrialKey {
    schema: usize,
    document: u32,
    item: u32,
    mode: u8,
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
}

impl Trials {
    #[inline]
    pub fn reset(&mut self, item: Item<'_>, schema_work: u64) {
        if !self.answers.is_empty() {
            self.forget();
        }
        (self.open, self.document, self.documents, self.steps) = (0, 0, 0, 0);
        self.budget = (BUDGET_FLOOR + BUDGET_PER_NODE * u64::from(item.node_count() as u32))
            .saturating_add(schema_work);
    }

    pub fn is_spent(&self) -> bool {
        self.steps > self.budget
    }

    /// `None` for a scalar, which is as quick to try again.
    #[inline]
    pub fn key(&self, schema: usize, item: Item<'_>, mode: u8) -> Option<TrialKey> {
        is_container(item).then_some(TrialKey { schema, document: self.document, item: item.id(), mode })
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

    /// Items now belong to a copy of this many bytes. `leave` takes what this returns.
    pub fn enter_copy(&mut self, bytes: usize) -> u32 {
        self.steps += bytes as u64 / 16;
        self.documents = self.documents.wrapping_add(1).max(1);
        std::mem::replace(&mut self.document, self.documents)
    }

    pub fn leave_copy(&mut self, outer: u32) {
        self.document = outer;
    }

    fn forget(&mut self) {
        self.answers.clear();
        // Clearing costs the whole capacity, which one large document must not leave to every later one.
        self.answers.shrink_to(2 * FEW_ANSWERS);
        self.furthest = 0;
    }
}
