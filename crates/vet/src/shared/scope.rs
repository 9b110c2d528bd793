//! What residuals can read: a frame for each container that the walk is in, linked through the call stack.

use std::cell::{Cell, OnceCell, RefCell};

use aontu_data::Item;
use aontu_eval::functions::Flow;
use aontu_eval::{FrameRead, Step, Value};
use foldhash::fast::FixedState;

use super::{Computed, Crumb, member_at, members};
use crate::Inputs;

/// Where in the frames a value is judged. `'d` is the life of the data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'f, 'd> {
    pub frame: Option<&'f Frame<'f, 'd>>,
    /// The member of that frame which the walk has come to.
    pub key: Option<Crumb<'f>>,
    /// What `_` is there.
    pub hole: Option<&'f Computed<'d>>,
    /// Tells this visit to a member from the others.
    visit: u32,
}

/// The outermost one stands above the anchor, with the anchor's value and all the data.
#[derive(Debug)]
pub struct Frame<'f, 'd> {
    pub outer: Scope<'f, 'd>,
    anchor: Option<&'f Frame<'f, 'd>>,
    /// What fills and marks its members. `None` in a condition, whose data is complete already.
    pub schema: Option<&'f Value>,
    pub sent: Option<Item<'d>>,
    /// Those of the outermost frame count.
    inputs: &'d Inputs<'d>,
    serial: u32,
    visits: Cell<u32>,
    searches: Cell<u32>,
    /// The ids of what was sent: a list's in order, and a map's in the order of their keys.
    index: OnceCell<Box<[u32]>>,
    /// Costly results that depend on nothing further in, by the residual's address and the visit.
    pub kept: RefCell<std::collections::HashMap<usize, (u32, Kept), FixedState>>,
}

/// `None` after a first time, as keeping a container means copying it.
pub type Kept = Option<Flow<Option<Computed<'static>>>>;

impl<'f, 'd> Frame<'f, 'd> {
    #[inline]
    pub fn new(outer: Scope<'f, 'd>, schema: Option<&'f Value>, sent: Option<Item<'d>>, serial: u32) -> Self {
        let anchor = outer.frame.map(|frame| frame.anchor.unwrap_or(frame));
        let (visits, searches, index, kept) = Default::default();
        Frame { outer, anchor, schema, sent, inputs: &Inputs::NONE, serial, visits, searches, index, kept }
    }

    #[inline]
    pub fn first(schema: Option<&'f Value>, sent: Option<Item<'d>>, inputs: &'d Inputs<'d>) -> Self {
        Frame { inputs, ..Frame::new(Scope::default(), schema, sent, 0) }
    }

    /// The member that was sent at a step, and the fuel that the search took. A container that is searched again
    /// and again gets an index.
    pub fn find(&self, step: &Step) -> (Option<Item<'d>>, usize) {
        const FEW_SEARCHES: u32 = 4;
        let Some(container) = self.sent else { return (None, 0) };
        if self.searches.get() < FEW_SEARCHES {
            self.searches.set(self.searches.get() + 1);
            return (member_at(container, step), container.len() / 4);
        }
        let (is_map, mut fuel) = (container.kind() == aontu_data::Kind::Map, 1);
        let key_of = |id: &u32| container.at(*id).key().as_str();
        let index = self.index.get_or_init(|| {
            let mut ids: Box<[u32]> = members(container).map(|(_, member)| member.id()).collect();
            if is_map {
                ids.sort_unstable_by_key(key_of);
            }
            fuel = ids.len();
            ids
        });
        let position =
            if is_map { index.binary_search_by_key(&Some(&*step.text()), key_of).ok() } else { step.index() };
        (position.and_then(|position| index.get(position)).map(|id| container.at(*id)), fuel)
    }

    #[inline]
    pub fn scope(&'f self, key: Option<Crumb<'f>>) -> Scope<'f, 'd> {
        self.visits.set(self.visits.get().wrapping_add(1));
        Scope { frame: Some(self), key, hole: None, visit: self.visits.get() }
    }

    #[inline]
    pub fn with_hole(&'f self, key: Option<Crumb<'f>>, hole: &'f Computed<'d>) -> Scope<'f, 'd> {
        Scope { hole: Some(hole), ..self.scope(key) }
    }
}

impl<'f, 'd> Scope<'f, 'd> {
    /// The scope this many frames further out, or else how many levels above the anchor that would be.
    #[inline]
    pub fn up(&self, levels: usize) -> Result<&Scope<'f, 'd>, usize> {
        let mut scope = self;
        for level in 0..=levels {
            match scope.frame.filter(|frame| frame.anchor.is_some()) {
                None => return Err(levels - level),
                Some(frame) if level < levels => scope = &frame.outer,
                Some(_) => {}
            }
        }
        Ok(scope)
    }

    pub fn anchor(&self) -> Option<&'f Frame<'f, 'd>> {
        self.frame.map(|frame| frame.anchor.unwrap_or(frame))
    }

    #[inline]
    pub fn inputs(&self) -> &'d Inputs<'d> {
        self.anchor().map_or(&Inputs::NONE, |anchor| anchor.inputs)
    }

    /// The frame that fixes all that something reads, and the visit if that matters too.
    #[inline]
    pub fn fixing(&self, nearest: Option<FrameRead>) -> Option<(&'f Frame<'f, 'd>, u32)> {
        match nearest.and_then(|read| Some((self.up(read.up).ok()?, read.is_per_member))) {
            Some((scope, is_per_member)) => Some((scope.frame?, if is_per_member { scope.visit } else { 0 })),
            None => Some((self.anchor()?, 0)),
        }
    }

    /// The same wherever what reads no nearer frame comes out the same.
    #[inline]
    pub fn context(&self, nearest: Option<FrameRead>) -> u64 {
        let fixing = nearest.and_then(|_| self.fixing(nearest));
        fixing.map_or(0, |(frame, visit)| u64::from(frame.serial) << 32 | u64::from(visit))
    }
}
