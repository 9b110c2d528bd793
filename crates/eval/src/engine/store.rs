//! The arenas of an evaluation: vertices, and the frames that give conjuncts their scope.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::bind::View;
use super::term::Term;
use crate::program::{ExprId, Program};
use crate::value::{Summary, Written};
use crate::{Path, Step, Text, Value};

const FIRST_VERTICES: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VertexId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FrameId(u32);

#[derive(Clone, Debug, Default)]
pub(crate) struct Store {
    vertices: Vec<Vertex>,
    frames: Vec<Frame>,
    pub root: VertexId,
    /// The first of the aliases' vertices, which lie in the program's order.
    first_alias: u32,
    /// The anchor, and its copy that meets data.
    pub anchor: Option<(VertexId, VertexId)>,
    /// Where the text of that data starts, if it is language text.
    pub given_from: Option<crate::Site>,
    /// Set if the data is inert and yet to come.
    pub(super) residuals: Option<super::residual::Residuals>,
    /// What links and moves add to other positions.
    pub writes: Vec<Write>,
    pub moved: Vec<Path>,
    /// The maps whose fields were read before they were whole.
    pub(super) read_early: FxHashMap<VertexId, EarlyReads>,
    pub(super) recursions: Vec<(VertexId, Arc<OnceLock<Weak<Value>>>)>,
    /// The targets of recursive uses.
    pub(super) recursive: FxHashSet<VertexId>,
    pub(super) texts: FxHashMap<ExprId, Written>,
    pub(super) constants: FxHashMap<ExprId, Term>,
    pub work: u64,
    checkpoint: Checkpoint,
    /// The oldest vertex that has changed since the innermost `mark`.
    oldest_changed: u32,
    /// The vertex of that mark.
    marked: Option<VertexId>,
}

#[derive(Clone, Debug)]
pub(super) struct EarlyReads {
    /// The meet of the maps that are written there.
    pub stand_in: VertexId,
    /// Each field, with the number of contributions seen then.
    pub fields: BTreeMap<Step, usize>,
}

/// The state before a vertex is bound, for `forget_below`.
pub(super) struct Mark {
    vertices: usize,
    frames: usize,
    /// Lists that hold vertices' numbers.
    listed: usize,
    oldest_changed: u32,
    marked: Option<VertexId>,
}

/// What `roll_back` needs: the arenas' lengths, and the older vertices as they were.
#[derive(Clone, Debug, Default)]
struct Checkpoint {
    vertices: u32,
    frames: usize,
    changed: Vec<(VertexId, Vertex)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub path: Path,
    /// `None` hides the position.
    pub conjunct: Option<Conjunct>,
}

#[derive(Clone, Debug)]
pub(super) struct Vertex {
    pub parent: Option<VertexId>,
    pub step: Step,
    pub role: Role,
    /// The role of the first vertex at this position, which says whether `key()` is known here.
    pub keyed_as: Role,
    pub within: Within,
    pub depth: u16,
    /// Its children were freed once it was frozen. When they are bound again, their values are known.
    pub is_forgotten: bool,
    pub conjuncts: SmallVec<[Conjunct; 2]>,
    pub term: Slot<Arc<Term>>,
    pub view: Slot<Arc<View>>,
    pub value: Slot<Arc<Value>>,
}

#[derive(Clone, Debug)]
pub(super) enum Slot<T> {
    Fresh,
    Busy,
    Done(T),
}

/// Why a vertex exists. All but a `Place`, an `Instance` and a `Hole` share the position of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Place,
    /// Any member of what a generator reads from data.
    Hole,
    /// A condition on data from elsewhere, with the vertex that describes that data if one does.
    Pattern(Option<VertexId>),
    /// One level of a recursive value, which stands for every level like it.
    Unfolding,
    /// A template or an alias on its own: its key is not known.
    Instance,
    Alternative(VertexId),
    /// The copy of the anchor that data is met with.
    Anchor(VertexId),
    Argument,
    /// A condition on the value of another vertex.
    Condition(VertexId),
}

/// What a vertex lies in.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Within {
    /// An instance, where more keys are still to come.
    pub instance: bool,
    pub condition: bool,
    /// Strictly inside the anchor's copy.
    pub anchor: bool,
}

/// One placing of a map or a list.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// What `.name` looks in.
    pub vertex: Option<VertexId>,
    /// The frame of the text around it.
    pub outer: FrameId,
    /// The frame of the conjunct that brought it here. A reference to anything on this trail is recursive.
    pub trail: FrameId,
    /// The first and the last vertex that a reference took it from.
    pub homes: [Option<VertexId>; 2],
    /// Where `key()` answers for, if the value was final before it came here.
    pub pinned: Option<VertexId>,
    pub hole: Option<VertexId>,
    /// In a rule of `emit`: the member whose fields `.name` reads.
    pub subject: Option<VertexId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    pub frame: FrameId,
    pub trail: FrameId,
}

#[derive(Clone, Debug)]
pub(crate) struct Conjunct {
    pub source: Source,
    pub scope: Scope,
    pub flags: Flags,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Expr(ExprId),
    /// The term of another vertex, placed anew.
    Copy(VertexId),
    /// The final value of a member that a function read.
    Member(VertexId),
    Term(Arc<Term>),
    /// The meet of several, which flags change as a whole.
    All(Arc<[Conjunct]>),
    /// A write on its way down, and how many steps it has taken.
    Write(u32, u16),
}

/// What is done to a conjunct's term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Flags(u16);

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// It came through a reference, which clears marks at every depth.
    pub const UNMARKED: Flags = Flags(1);
    /// It lies in an alternative, where a list without a template has exactly its length.
    pub const EXACT: Flags = Flags(1 << 1);
    pub const TEMPLATED: Flags = Flags(1 << 2);
    /// It lies in an unfolded recursion, so it is no reason to unfold another.
    pub const CYCLIC: Flags = Flags(1 << 3);
    /// The flags above reach every depth, and those below only the conjunct itself.
    pub const INHERITED: Flags = Flags(0b1111);
    pub const TEMPLATE: Flags = Flags(1 << 4);
    pub const CLOSE: Flags = Flags(1 << 5);
    pub const PREFER: Flags = Flags(1 << 6);
    pub const LIFT: Flags = Flags(1 << 7);
    /// A `rel()` handed down to one member of its container.
    pub const LINK_MEMBER: Flags = Flags(1 << 8);
    /// A piece that has a template.
    pub const OPEN_ENDED: Flags = Flags(1 << 9);
    /// A list that `EXACT` holds to its length.
    pub const FIXED_LENGTH: Flags = Flags(1 << 10);

    pub fn has(self, other: Flags) -> bool {
        self.0 & other.0 != 0
    }

    pub fn and(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }

    pub fn inherited(self) -> Flags {
        Flags(self.0 & Flags::INHERITED.0)
    }
}

impl FrameId {
    /// Outside every map.
    pub const NONE: FrameId = FrameId(0);
}

impl Scope {
    pub const ROOT: Scope = Scope::of(FrameId::NONE);

    pub const fn of(frame: FrameId) -> Scope {
        Scope { frame, trail: frame }
    }
}

impl Conjunct {
    pub fn new(source: Source, scope: Scope) -> Conjunct {
        Conjunct { source, scope, flags: Flags::NONE }
    }

    pub fn with(mut self, flags: Flags) -> Conjunct {
        self.flags = self.flags.and(flags);
        self
    }

    pub fn expr(&self) -> Option<ExprId> {
        match self.source {
            Source::Expr(expr) => Some(expr),
            _ => None,
        }
    }
}

impl Frame {
    const NONE: Frame = Frame {
        vertex: None,
        outer: FrameId::NONE,
        trail: FrameId::NONE,
        homes: [None; 2],
        pinned: None,
        hole: None,
        subject: None,
    };
}

impl Store {
    /// An empty one for the same program, which need not print anything again.
    pub fn with_same_texts(&self) -> Store {
        Store { texts: self.texts.clone(), ..Store::default() }
    }

    /// Enough to evaluate what is plain.
    pub fn with_bare_root() -> Store {
        let mut store = Store { frames: vec![Frame::NONE], ..Store::default() };
        store.root = store.push(None, Step::Index(0), Role::Place, Within::default(), SmallVec::new());
        store
    }

    /// Begins an evaluation of a root with these conjuncts. Earlier vertices stay, as writes point into them.
    pub fn restart(&mut self, program: &Program, conjuncts: &[Conjunct]) {
        if self.frames.is_empty() {
            self.frames.push(Frame::NONE);
            // Growing from nothing would copy the arena many times.
            self.vertices.reserve(program.size().min(FIRST_VERTICES));
        }
        let writes =
            (0..self.writes.len() as u32).map(|write| Conjunct::new(Source::Write(write, 0), Scope::ROOT));
        let conjuncts = conjuncts.iter().cloned().chain(writes).collect();
        self.root = self.push(None, Step::Index(0), Role::Place, Within::default(), conjuncts);
        self.recursions.clear();
        let scope = Scope {
            frame: self.add_frame(Frame { vertex: Some(self.root), ..Frame::NONE }),
            trail: FrameId::NONE,
        };
        self.first_alias = self.vertices.len() as u32;
        for alias in &program.aliases {
            let conjuncts = alias
                .declarations
                .iter()
                .map(|expr| Conjunct::new(Source::Expr(*expr), scope).with(Flags::UNMARKED))
                .collect();
            self.add_child(
                self.root,
                Step::Key(Text::from_iter(["%", &alias.name])),
                Role::Instance,
                conjuncts,
            );
        }
    }

    /// Takes over from an earlier evaluation each alias that is plain data, which no data can change.
    pub fn recall_aliases(&mut self, program: &Program, values: &[Arc<Value>]) {
        for (index, (alias, value)) in (0..).zip(program.aliases.iter().zip(values)) {
            let is_plain = alias.declarations.iter().all(|expr| program.expr(*expr).uses.is_plain());
            if is_plain && value.summary.is_data() {
                let vertex = self.edit(self.alias(index));
                (vertex.value, vertex.is_forgotten) = (Slot::Done(value.clone()), true);
            }
        }
    }

    pub fn alias(&self, alias: u32) -> VertexId {
        VertexId(self.first_alias + alias)
    }

    pub(super) fn vertex(&self, id: VertexId) -> &Vertex {
        &self.vertices[id.0 as usize]
    }

    #[inline]
    pub(super) fn edit(&mut self, id: VertexId) -> &mut Vertex {
        if id.0 < self.checkpoint.vertices {
            self.remember(id);
        }
        // What the marked vertex points at is forgotten with its children.
        if self.marked != Some(id) {
            self.oldest_changed = self.oldest_changed.min(id.0);
        }
        &mut self.vertices[id.0 as usize]
    }

    #[cold]
    fn remember(&mut self, id: VertexId) {
        self.checkpoint.changed.push((id, self.vertex(id).clone()));
    }

    pub(super) fn mark(&mut self, id: VertexId) -> Mark {
        let oldest_changed = std::mem::replace(&mut self.oldest_changed, u32::MAX);
        Mark {
            vertices: self.vertices.len(),
            frames: self.frames.len(),
            listed: self.listed(),
            oldest_changed,
            marked: self.marked.replace(id),
        }
    }

    fn listed(&self) -> usize {
        self.recursions.len() + self.read_early.len() + self.residuals.as_ref().map_or(0, |all| all.listed())
    }

    /// Frees the vertices that freezing `id` has made, if nothing older points at them. Most of a document is
    /// never referred to, and reusing the memory is quicker than asking the system for more.
    pub(super) fn forget_below(&mut self, id: VertexId, mark: Mark, value: &Value) {
        let is_unreachable = self.oldest_changed as usize >= mark.vertices && self.listed() == mark.listed;
        self.oldest_changed = self.oldest_changed.min(mark.oldest_changed);
        self.marked = mark.marked;
        // The demands of links hold frames.
        if is_unreachable && self.vertices.len() > mark.vertices && !value.summary.has(Summary::LINKED) {
            self.vertices.truncate(mark.vertices);
            self.frames.truncate(mark.frames);
            let vertex = self.edit(id);
            (vertex.view, vertex.is_forgotten) = (Slot::Fresh, true);
        }
    }

    pub(super) fn frame(&self, id: FrameId) -> &Frame {
        &self.frames[id.0 as usize]
    }

    pub(super) fn add_frame(&mut self, frame: Frame) -> FrameId {
        self.frames.push(frame);
        FrameId(self.frames.len() as u32 - 1)
    }

    /// The same scope, with `_` bound.
    pub(super) fn with_hole(&mut self, scope: Scope, hole: VertexId) -> Scope {
        Scope {
            frame: self.add_frame(Frame { hole: Some(hole), ..*self.frame(scope.frame) }),
            trail: scope.trail,
        }
    }

    pub(super) fn add_child(
        &mut self,
        parent: VertexId,
        step: Step,
        role: Role,
        conjuncts: SmallVec<[Conjunct; 2]>,
    ) -> VertexId {
        let mut within = self.vertex(parent).within;
        within.anchor |= self.anchor.is_some_and(|(_, copy)| self.first_of_position(parent, copy));
        self.push(Some(parent), step, role, within, conjuncts)
    }

    /// A vertex at the position of another.
    pub fn add_beside(
        &mut self,
        other: VertexId,
        role: Role,
        conjuncts: impl IntoIterator<Item = Conjunct>,
    ) -> VertexId {
        let Vertex { parent, ref step, mut within, .. } = *self.vertex(other);
        within.anchor |= matches!(role, Role::Condition(_))
            && self.anchor.is_some_and(|(_, copy)| self.first_of_position(other, copy));
        within.anchor &= role != Role::Argument;
        let id = self.push(parent, step.clone(), role, within, conjuncts.into_iter().collect());
        if role != Role::Unfolding {
            self.edit(id).keyed_as = self.vertex(other).keyed_as;
        }
        id
    }

    /// Whether the vertex is `first`, or an alternative of it.
    fn first_of_position(&self, mut vertex: VertexId, first: VertexId) -> bool {
        while let Role::Alternative(of) = self.vertex(vertex).role {
            vertex = of;
        }
        vertex == first
    }

    fn push(
        &mut self,
        parent: Option<VertexId>,
        step: Step,
        role: Role,
        mut within: Within,
        conjuncts: SmallVec<[Conjunct; 2]>,
    ) -> VertexId {
        within.instance |= matches!(role, Role::Instance | Role::Pattern(_) | Role::Unfolding);
        within.condition |= matches!(role, Role::Condition(_) | Role::Pattern(_));
        let depth = parent.map_or(0, |parent| self.vertex(parent).depth.saturating_add(1));
        let (term, view, value) = (Slot::Fresh, Slot::Fresh, Slot::Fresh);
        self.vertices.push(Vertex {
            parent,
            step,
            role,
            keyed_as: role,
            within,
            depth,
            is_forgotten: false,
            conjuncts,
            term,
            view,
            value,
        });
        self.work += 4;
        VertexId(self.vertices.len() as u32 - 1)
    }

    /// The vertex that this one is an alternative or the anchor's copy of, or else itself.
    pub(super) fn origin(&self, mut id: VertexId) -> VertexId {
        while let Role::Alternative(of) | Role::Anchor(of) = self.vertex(id).role {
            id = of;
        }
        id
    }

    /// `origin`, and for a condition that of the value which it judges.
    pub(super) fn position(&self, mut id: VertexId) -> VertexId {
        while let Role::Alternative(of) | Role::Anchor(of) | Role::Condition(of) = self.vertex(id).role {
            id = of;
        }
        id
    }

    /// Whether the two stand under the same key of the same vertex.
    pub(super) fn is_beside(&self, one: VertexId, other: VertexId) -> bool {
        let (one, other) = (self.vertex(one), self.vertex(other));
        one.parent == other.parent && one.step == other.step
    }

    /// Whether all that is said of the vertex was brought by a reference, or handed on by a function.
    pub(super) fn is_copy(&self, id: VertexId) -> bool {
        let is_brought =
            |conjunct: &Conjunct| self.trail(conjunct.scope).any(|frame| frame.homes[0].is_some());
        self.vertex(self.origin(id)).conjuncts.iter().all(is_brought)
    }

    /// The frames that a conjunct came through, the nearest first.
    pub(super) fn trail(&self, scope: Scope) -> impl Iterator<Item = &Frame> {
        let ids = std::iter::successors(Some(scope.trail), |id| Some(self.frame(*id).trail));
        ids.take_while(|id| *id != FrameId::NONE).map(|id| self.frame(id))
    }

    /// The vertex, then its parent, and so on up to the root.
    pub(super) fn lineage(&self, id: VertexId) -> impl Iterator<Item = VertexId> {
        std::iter::successors(Some(id), |id| self.vertex(*id).parent)
    }

    pub fn path(&self, id: VertexId) -> Path {
        let below_root = self.lineage(id).map(|id| self.vertex(id)).filter(|vertex| vertex.parent.is_some());
        let steps: Vec<Step> = below_root.map(|vertex| vertex.step.clone()).collect();
        steps.into_iter().rev().collect()
    }

    /// Remembers the present state, for `roll_back`.
    pub fn checkpoint(&mut self) {
        self.checkpoint = Checkpoint {
            vertices: self.vertices.len() as u32,
            frames: self.frames.len(),
            changed: Vec::new(),
        };
    }

    pub fn roll_back(&mut self) {
        self.vertices.truncate(self.checkpoint.vertices as usize);
        self.frames.truncate(self.checkpoint.frames);
        for (id, vertex) in self.checkpoint.changed.drain(..).rev() {
            self.vertices[id.0 as usize] = vertex;
        }
        (self.anchor, self.residuals) = (None, None);
        self.recursions.clear();
        self.moved.clear();
        self.recursive.clear();
        self.read_early.retain(|_, reads| reads.stand_in.0 < self.checkpoint.vertices);
    }
}
