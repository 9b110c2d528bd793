//! Facts about a value and all that it holds, kept with it so that no question needs a walk.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::residual::Usage;
use super::{Alternative, Check, Field, Marks, Op, Read, Rule, Shape, Template, Value};
use crate::{Error, Operation, Residual, Scalar, Site};

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub(crate) flags: u32,
    /// The frames around the value that its residuals read, two bits for each from the nearest outwards: one
    /// for the member that the walk has come to, and one for the container. The last bit stands for all beyond.
    frames: u32,
    /// The number of values when written out, shared ones counted each time and long strings as several.
    pub(crate) size: u32,
    pub(crate) height: u16,
}

/// A frame that something reads.
#[derive(Clone, Copy, Debug)]
pub struct FrameRead {
    pub up: usize,
    /// It reads `_` or `key()` there, which differ from member to member.
    pub is_per_member: bool,
}

impl Summary {
    /// A conflict outside every template and condition.
    pub(crate) const CONFLICT: u32 = 1;
    /// A conflict anywhere.
    pub(crate) const LATENT: u32 = 1 << 1;
    /// Among the conflicts outside templates is a mistake of the author's.
    pub(crate) const FAULT: u32 = 1 << 2;
    /// A relative reference was read, or an expression waits.
    pub(crate) const DYNAMIC: u32 = 1 << 3;
    /// `key()` was used, so a copy elsewhere may differ.
    pub(crate) const PLACED: u32 = 1 << 4;
    pub(crate) const MARKED_INSIDE: u32 = 1 << 5;
    /// A list without a template, which an alternative would hold to its length.
    pub(crate) const TUPLE: u32 = 1 << 6;
    pub(crate) const RECURSIVE: u32 = 1 << 7;
    pub(crate) const LINKED: u32 = 1 << 8;
    /// Something other than plain data: a kind, a choice, a template, an optional key.
    pub(crate) const OPEN: u32 = 1 << 9;
    /// A reference or an alias was read.
    pub(crate) const REFERS: u32 = 1 << 10;
    pub(crate) const WAITING: u32 = 1 << 11;
    /// In a form: the text of an expression, printed here, would not mean what it does.
    pub(crate) const MISSPELT: u32 = 1 << 12;

    /// A map or a list that admits more members.
    pub(crate) const GROWS: u32 = 1 << 13;

    /// More than kinds, atoms, containers and unions with a scalar default, whose text always reads back as it is.
    pub(crate) const INTRICATE: u32 = 1 << 14;

    /// A default or a computed value, outside every condition.
    pub(crate) const FILLS: u32 = 1 << 15;
    /// A `maybe()` that reads the data.
    pub(crate) const FORGIVES: u32 = 1 << 16;
    /// It is itself a map of nothing but definitions. No container takes this on from a member.
    pub(crate) const DEFINITIONS: u32 = 1 << 17;

    /// A `key()` that waits for data.
    pub(crate) const KEYED: u32 = 1 << 19;
    /// A kind with atoms.
    pub(crate) const LIMITED: u32 = 1 << 18;

    /// It reads an input that no finding may show.
    const PRIVATE: u32 = 1 << 20;
    /// What it fills in, or keeps under a marked key, may be private.
    const HOLDS_PRIVATE: u32 = 1 << 21;
    /// An atom with conditions.
    const CHECKED: u32 = 1 << 22;
    const MUST: u32 = 1 << 23;
    const VIEWS: u32 = 1 << 24;

    /// Whether it holds no more than kinds, limits, scalars, maps, lists with a template and plain alternatives.
    pub fn is_simple(self) -> bool {
        !self.has(Summary::TUPLE | Summary::INTRICATE | Summary::CHECKED)
    }

    /// Whether it holds no more than scalars, maps and lists.
    pub(crate) fn is_data(self) -> bool {
        !self.has(!(Summary::TUPLE | Summary::GROWS))
    }

    /// Whether a walk should note that it has been here. Values are shared, but a small one is as quickly walked again.
    pub fn is_large(self) -> bool {
        self.size > 32 || self.has(Summary::RECURSIVE | Summary::WAITING)
    }

    pub fn has_must(self) -> bool {
        self.has(Summary::MUST)
    }

    fn note_check(&mut self, check: &Check) {
        self.flags |=
            Summary::CHECKED | if matches!(check.rule, Rule::Must { .. }) { Summary::MUST } else { 0 };
    }

    pub fn has_views(self) -> bool {
        self.has(Summary::VIEWS)
    }

    #[inline]
    pub fn is_private(self) -> bool {
        self.has(Summary::PRIVATE)
    }

    pub fn holds_private(self) -> bool {
        self.has(Summary::HOLDS_PRIVATE)
    }

    /// Whether some expression in it waits for data.
    #[inline]
    pub fn waits(self) -> bool {
        self.has(Summary::WAITING)
    }

    #[inline]
    pub fn is_recursive(self) -> bool {
        self.has(Summary::RECURSIVE)
    }

    /// Whether the schema may add to data that meets it.
    #[inline]
    pub fn may_fill(self) -> bool {
        self.has(Summary::FILLS | Summary::RECURSIVE)
    }

    /// Whether some member of it, at any depth, is marked.
    #[inline]
    pub fn hides(self) -> bool {
        self.has(Summary::MARKED_INSIDE)
    }

    #[inline]
    pub fn reads_keys(self) -> bool {
        self.has(Summary::KEYED | Summary::RECURSIVE)
    }

    /// Whether some part of it may come to be absent.
    #[inline]
    pub fn forgives(self) -> bool {
        self.has(Summary::FORGIVES)
    }

    #[inline]
    pub fn nearest_frame(self) -> Option<FrameRead> {
        let bit = self.frames.trailing_zeros() as usize;
        (self.frames != 0).then_some(FrameRead { up: bit / 2, is_per_member: bit.is_multiple_of(2) })
    }

    fn read(&mut self, FrameRead { up, is_per_member }: FrameRead) {
        self.frames |= 1 << (2 * up + usize::from(!is_per_member)).min(31);
    }

    pub(super) fn of_residual(op: &Op) -> Summary {
        let mut summary = Summary::default();
        for (value, usage, frames) in op.values() {
            let supplied = Summary::FILLS | Summary::MARKED_INSIDE | Summary::HOLDS_PRIVATE;
            let unused = if usage == Usage::Input { supplied } else { 0 };
            summary.hold_framed(value, frames, Summary::CONFLICT | unused);
        }
        match op {
            Op::Read(Read { up: Some(up), .. }) => summary.read(FrameRead { up: *up, is_per_member: false }),
            Op::Check { check, .. } => summary.note_check(check),
            Op::Hole { up } | Op::Key { up } => summary.read(FrameRead { up: *up, is_per_member: true }),
            Op::Call { operation: Operation::Function(function), .. } if function.is_view() => {
                summary.flags |= Summary::VIEWS
            }
            Op::Call { operation: Operation::Function(function), .. } if function.is_private() => {
                summary.flags |= Summary::PRIVATE
            }
            Op::Match { .. }
                if op.picks_privately() && summary.has(Summary::FILLS | Summary::MARKED_INSIDE) =>
            {
                summary.flags |= Summary::HOLDS_PRIVATE
            }
            _ => {}
        }
        summary.flags |= if matches!(op, Op::Key { .. }) { Summary::KEYED } else { 0 };
        if let Op::Read(Read { is_forgiving: true, .. }) | Op::Member { is_forgiving: true, .. } = op {
            summary.flags |= Summary::FORGIVES;
        }
        summary
    }

    pub(crate) fn has(self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    /// With the flags of both.
    pub(crate) fn with(self, other: Summary) -> Summary {
        Summary { flags: self.flags | other.flags, ..self }
    }

    /// Takes on the flags of a value that lies this many frames further in.
    fn hold_framed(&mut self, inner: &Value, frames: u32, without: u32) {
        let marked = if inner.marks.any() { Summary::MARKED_INSIDE } else { 0 };
        self.flags |= (inner.summary.flags | marked) & !(without | Summary::DEFINITIONS);
        self.frames |= (inner.summary.frames.cast_signed() >> (2 * frames)).cast_unsigned();
    }

    fn hold(&mut self, inner: &Value, levels: u16, frames: u32, without: u32) {
        self.hold_framed(inner, frames, without);
        self.height = self.height.max(inner.summary.height.saturating_add(levels));
        self.size = self.size.saturating_add(inner.summary.size);
    }

    fn hold_template(&mut self, template: &Option<Template>) {
        if let Some(template) = template {
            self.hold(&template.value, 1, 1, Summary::CONFLICT | Summary::FAULT);
            self.flags |= Summary::OPEN;
        }
    }

    fn of(shape: &Shape) -> Summary {
        let mut summary = Summary { size: 1, ..Summary::default() };
        match shape {
            Shape::Conflict(error) => {
                summary.flags = Summary::CONFLICT | Summary::LATENT;
                summary.flags |= if error.code.is_fault() { Summary::FAULT } else { 0 };
                // Data may mend it.
                summary.flags |= if error.provisional { Summary::DYNAMIC } else { 0 };
            }
            Shape::Scalar(Scalar::Text(text)) => summary.size += (text.len() / 64) as u32,
            Shape::Absent | Shape::Scalar(_) => {}
            Shape::Kind(_) => summary.flags = Summary::OPEN,
            Shape::Map(map) => {
                for field in map.fields.iter() {
                    summary.hold(&field.value, 1, 1, 0);
                    summary.flags |= if field.optional { Summary::OPEN } else { 0 };
                }
                summary.hold_template(&map.template);
                summary.flags |= if map.closed.is_none() { Summary::GROWS } else { 0 };
                let defines = |field: &Field| field.value.marks.typed || field.value.holds_only_definitions();
                if map.template.is_none() && !map.fields.is_empty() && map.fields.iter().all(defines) {
                    summary.flags |= Summary::DEFINITIONS;
                }
            }
            Shape::List(list) => {
                list.items.iter().for_each(|item| summary.hold(item, 1, 1, 0));
                summary.hold_template(&list.template);
                summary.flags |= if list.closed.is_none() && !list.exact { Summary::GROWS } else { 0 };
                summary.flags |= if list.template.is_none() && !list.exact { Summary::TUPLE } else { 0 };
            }
            Shape::Choice(choice) => {
                // Only a default can hold another choice, and that nesting counts toward the limit too.
                let levels = |inner: &Value| u16::from(matches!(inner.shape, Shape::Choice(_)));
                choice.alternatives.iter().for_each(|one| summary.hold(&one.value, levels(&one.value), 0, 0));
                summary.flags |= Summary::OPEN | if choice.default().is_some() { Summary::FILLS } else { 0 };
                if choice.alternatives.iter().any(|one| one.rank > 0 && one.value.summary.is_private()) {
                    summary.flags |= Summary::HOLDS_PRIVATE;
                }
            }
            Shape::Recursion(_) => summary.flags = Summary::RECURSIVE | Summary::OPEN,
            Shape::Waiting(waiting) => {
                summary.hold(&waiting.known, 0, 0, 0);
                summary.flags |= Summary::DYNAMIC | Summary::OPEN | Summary::WAITING;
                for residual in &waiting.residuals {
                    summary.flags |=
                        residual.summary.flags | if residual.is_computed { Summary::FILLS } else { 0 };
                    summary.frames |= residual.summary.frames;
                    if residual.summary.is_private() && residual.gives_a_value() {
                        summary.flags |= Summary::HOLDS_PRIVATE;
                    }
                }
            }
        }
        summary.flags |= if is_intricate(shape) { Summary::INTRICATE } else { 0 };
        summary
    }
}

fn is_intricate(shape: &Shape) -> bool {
    match shape {
        Shape::Scalar(_) | Shape::Kind(_) => false,
        Shape::Map(map) => map.template.is_some() && !map.fields.is_empty(),
        Shape::List(list) => list.exact || (list.template.is_some() && !list.items.is_empty()),
        Shape::Choice(choice) => {
            let is_plain = |Alternative { rank, implied, value }: &Alternative| {
                let may_be_default = matches!(value.shape, Shape::Scalar(_));
                (*rank == 0 || may_be_default)
                    && !implied
                    && !value.marks.any()
                    && !value.summary.has(Summary::TUPLE)
            };
            choice.alternatives.len() < 2 || !choice.alternatives.iter().all(is_plain)
        }
        Shape::Conflict(_) | Shape::Absent | Shape::Recursion(_) | Shape::Waiting(_) => true,
    }
}

impl Value {
    pub(crate) fn new(shape: Shape, site: Site) -> Value {
        let (summary, marks) = (Summary::of(&shape), Marks::default());
        Value {
            shape,
            limits: None,
            checks: Vec::new(),
            marks,
            notes: None,
            link: None,
            site,
            name: None,
            unmet: None,
            summary,
        }
    }

    pub(crate) fn with_shape(&self, shape: Shape) -> Value {
        let inner = Summary::of(&shape);
        let summary = Summary {
            flags: self.summary.flags | inner.flags,
            frames: self.summary.frames | inner.frames,
            height: self.summary.height.max(inner.height),
            size: self.summary.size.max(inner.size),
        };
        Value { shape, summary, ..self.clone() }
    }

    pub(crate) fn note_spelling(&mut self, is_right: bool) {
        self.summary.flags |= if is_right { 0 } else { Summary::MISSPELT };
    }

    pub(crate) fn add_check(&mut self, check: Check) {
        for (condition, frames) in check.rule.framed_conditions() {
            let unused = Summary::CONFLICT | Summary::OPEN | Summary::FILLS | Summary::HOLDS_PRIVATE;
            self.summary.hold(condition, 1, frames, unused);
        }
        self.summary.note_check(&check);
        self.checks.push(check);
    }

    /// The value that admits everything. It was written nowhere.
    pub fn top() -> Arc<Value> {
        static TOP: std::sync::OnceLock<Arc<Value>> = std::sync::OnceLock::new();
        TOP.get_or_init(|| Arc::new(Value::new(Shape::Kind(crate::Kind::Top), Site::NONE))).clone()
    }

    pub fn is_top(&self) -> bool {
        matches!(self.shape, Shape::Kind(crate::Kind::Top))
            && self.limits.is_none()
            && self.checks.is_empty()
            && self.link.is_none()
    }

    /// Whether some part of it may come out otherwise once there is data.
    pub fn may_vary(&self) -> bool {
        self.summary.has(Summary::DYNAMIC)
    }

    #[inline]
    pub fn summary(&self) -> Summary {
        self.summary
    }

    /// The first conflict in this value or in its fields and items, at any depth.
    pub fn first_conflict(&self) -> Option<&Error> {
        let (mut value, mut pending) = (self, Vec::new());
        while value.summary.has(Summary::CONFLICT) {
            if let Shape::Conflict(error) = &value.shape {
                return Some(error);
            }
            let members = value.inner().into_iter().rev().filter(|(_, place)| *place == Place::Member);
            pending.extend(
                members.map(|(member, _)| member).filter(|member| member.summary.has(Summary::CONFLICT)),
            );
            value = pending.pop()?;
        }
        None
    }

    /// What waits at this very place.
    pub fn residuals(&self) -> &[Residual] {
        if let Shape::Waiting(waiting) = &self.shape { &waiting.residuals } else { &[] }
    }

    /// The values directly inside this one.
    pub fn values(&self) -> impl Iterator<Item = &Arc<Value>> {
        self.inner().into_iter().map(|(value, _)| value)
    }

    /// The values directly inside this one, and whether each is only tried and need not hold.
    pub(crate) fn inner(&self) -> Vec<(&Arc<Value>, Place)> {
        let mut inner = Vec::new();
        self.for_each_inner(|value, place| inner.push((value, place)));
        inner
    }

    #[inline]
    pub(crate) fn for_each_inner<'v>(&'v self, mut visit: impl FnMut(&'v Arc<Value>, Place)) {
        match &self.shape {
            Shape::Map(map) => {
                map.fields.iter().for_each(|field| visit(&field.value, Place::Member));
                map.template.iter().for_each(|template| visit(&template.value, Place::Template));
            }
            Shape::List(list) => {
                list.items.iter().for_each(|item| visit(item, Place::Member));
                list.template.iter().for_each(|template| visit(&template.value, Place::Template));
            }
            Shape::Choice(choice) => {
                choice.alternatives.iter().for_each(|one| visit(&one.value, Place::Trial))
            }
            Shape::Waiting(waiting) => {
                waiting
                    .residuals
                    .iter()
                    .flat_map(Residual::values)
                    .for_each(|value| visit(value, Place::Trial));
                visit(&waiting.known, Place::Member);
            }
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) | Shape::Recursion(_) => {}
        }
        for check in &self.checks {
            check.rule.conditions().into_iter().for_each(|condition| visit(condition, Place::Trial));
        }
    }

    /// The errors in it, in the order of their paths, each mistake once. With `latent`, also those in templates.
    pub(crate) fn errors(&self, latent: bool) -> Vec<Arc<Error>> {
        let wanted = if latent { Summary::LATENT } else { Summary::CONFLICT | Summary::FAULT };
        let (mut pending, mut errors) = (vec![(self, false)], Vec::new());
        let mut visited = FxHashSet::default();
        while let Some((value, on_trial)) = pending.pop() {
            if !value.summary.has(wanted) || !visited.insert((std::ptr::from_ref(value), on_trial)) {
                continue;
            }
            if let Shape::Conflict(error) = &value.shape
                && (!on_trial || error.code.is_fault())
            {
                errors.push(error.clone());
            }
            let inner =
                value.inner().into_iter().rev().filter(|(_, place)| latent || *place != Place::Template);
            pending.extend(inner.map(|(inner, place)| (inner.as_ref(), on_trial || place == Place::Trial)));
        }
        crate::error::one_per_mistake(&mut errors);
        errors
    }

    pub(crate) fn fault(&self) -> Option<Arc<Error>> {
        self.summary
            .has(Summary::FAULT)
            .then(|| self.errors(false).into_iter().find(|error| error.code.is_fault()))?
    }
}

/// How one value lies in another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Member,
    Template,
    /// An alternative or a condition.
    Trial,
}
