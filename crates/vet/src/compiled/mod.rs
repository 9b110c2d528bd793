//! The compiled checker: the path that a valid call takes. It accepts or defers, and never explains.
//!
//! A schema becomes one array of nodes that point at each other by index, with recursion resolved, keys
//! indexed and bounds turned into machine integers. Whatever is rare is left to the judge.

mod across;
mod compile;
mod run;
mod skim;

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use aontu_data::Spelling;
use aontu_eval::{FrameRead, Kind, Limits, Value};

pub use skim::{Purpose, Skimmed, leading};

use self::across::Across;
use crate::shared::{Fit, Keys, Literals, Setting, Supplied, Tag};

type NodeId = usize;

/// The root is the first node.
#[derive(Debug)]
pub struct Program {
    nodes: Vec<Node>,
    /// For each node, the nearest frame that it reads. Empty if there is no residual.
    frames: Vec<Option<FrameRead>>,
    /// For each node, whether there is any residual in it. Empty if none has one.
    framed: Vec<bool>,
    /// Each value's node, by its address and whether it is closed from outside.
    known: foldhash::HashMap<(usize, bool), NodeId>,
    lead: Option<skim::Lead>,
    pub setting: Setting,
}

impl Program {
    fn needs_frames(&self, id: NodeId) -> bool {
        self.framed.get(id).copied().unwrap_or(self.setting.residuals > 0)
    }
}

/// With a plain tag, which is quicker to read than one folded into a field.
#[derive(Debug)]
#[repr(u8)]
enum Node {
    /// Only the judge can tell.
    Defer,
    Boolean,
    Kind(Kind),
    /// A string that has only a range of lengths, patterns and formats to pass.
    Text {
        length: RangeInclusive<usize>,
        /// The limits, if there is any pattern or format among them.
        form: Option<Arc<Limits>>,
    },
    /// A number. Any whole one in the range passes; for another, the kind and the limits decide.
    Number {
        whole: RangeInclusive<i64>,
        kind: Kind,
        limits: Option<Arc<Limits>>,
    },
    Literals(Box<Literals>),
    Map(Box<MapNode>),
    List(Box<ListNode>),
    /// A map or a list that residuals may read.
    FramedMap(Box<MapNode>),
    FramedList(Box<ListNode>),
    /// The judge works out its residuals, and hands back the values in them.
    Waiting {
        value: Arc<Value>,
        known: NodeId,
    },
    Choice(Box<ChoiceNode>),
    Atoms(Box<AtomsNode>),
    /// A recursive use.
    Alias(NodeId),
    /// Using it draws a warning, which only the judge can give.
    Deprecated(NodeId),
}

/// What a member that is not declared must meet.
#[derive(Clone, Copy, Debug)]
enum Others {
    Admitted,
    Refused,
    Template(NodeId),
}

#[derive(Debug)]
struct MapNode {
    fields: Keys<FieldNode>,
    /// The same in the order of their declaration, which most callers keep to.
    written: Vec<(Spelling, FieldNode)>,
    others: Others,
    /// The fields that are required or have a default.
    expected: Vec<Expected>,
    /// The `place` of each of those.
    expected_places: u64,
    /// Once this many of them are seen, no other member matters, as in most conditions.
    enough: usize,
    /// For a map with checks or a frame, if it can be skimmed.
    across: Option<Box<Across>>,
    value: Arc<Value>,
}

#[derive(Clone, Copy, Debug)]
struct FieldNode {
    node: NodeId,
    /// Its bit among the fields, of which the `expected` come first. Those past the 63rd share the last.
    place: u64,
    /// Where the next field is in `written`.
    next: u32,
    is_expected: bool,
}

impl FieldNode {
    #[inline(always)]
    fn sibling(&self) -> across::Sibling {
        self.place.trailing_zeros() as usize
    }
}

#[derive(Debug)]
struct Expected {
    field: usize,
    /// What the judge makes of its absence in a condition, and elsewhere. `None` defers.
    absence: [OnceLock<Option<(Fit, Supplied)>>; 2],
}

#[derive(Debug)]
struct ListNode {
    items: Vec<NodeId>,
    others: Others,
    /// As in `Expected`, with `field` as an index.
    expected: Vec<Expected>,
    value: Arc<Value>,
}

#[derive(Debug)]
struct ChoiceNode {
    /// The plain literals among the alternatives.
    literals: Literals,
    /// The alternatives that may admit a scalar, a list and a map.
    scalars: Vec<NodeId>,
    lists: Vec<NodeId>,
    maps: Vec<NodeId>,
    /// With the node of every alternative.
    tag: Option<(Tag, Vec<NodeId>)>,
}

#[derive(Debug)]
struct AtomsNode {
    shape: NodeId,
    value: Arc<Value>,
    /// For a container whose only limits are on its length and on uniqueness.
    length: Option<RangeInclusive<usize>>,
    /// For each check, the nodes of its `Rule::conditions`.
    conditions: Vec<Vec<NodeId>>,
}
