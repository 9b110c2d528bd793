//! From a view to a value, to every depth.

use std::sync::{Arc, OnceLock};

use super::bind::{Bound, Child, View};
use super::choice::Branches;
use super::store::Slot;
use super::term::{Base, Candidate, CopyOf, Deferred, Part, Taint, Term};
use super::{Conjunct, Engine, Flags, Role, VertexId};
use crate::program::{ExprId, ExprKind, Origin, Uses};
use crate::value::{Printer, Summary, Written};
use crate::{
    Alternative, Choice, Code, Error, Field, Function, Kind, List, MAX_NESTING, Map, Notes, Op, Recursion,
    Residual, Shape, Site, Step, Template, Value, Waiting,
};

/// A recursive definition with more values than this stays a name where it is used.
const LARGEST_UNFOLDED: u32 = 500;

impl Engine<'_> {
    pub fn freeze(&mut self, id: VertexId) -> Arc<Value> {
        match &self.store.vertex(id).value {
            Slot::Done(value) => return value.clone(),
            Slot::Fresh if !self.is_busy(id) => {}
            Slot::Fresh | Slot::Busy => {
                let error =
                    self.error(Code::UnifyCycle, id, Site::NONE, "this value is needed to work itself out");
                return Arc::new(Value::conflict(Arc::new(error)));
            }
        }
        self.store.edit(id).value = Slot::Busy;
        let mut value = self.nested(id, |engine| engine.freeze_fresh(id));
        if usize::from(value.summary.height) > MAX_NESTING {
            self.exhaust(
                Code::RecursionBudget,
                id,
                "the document is nested deeper than the limit of 1,000 levels",
            );
        } else if u64::from(value.summary.size) > self.size_limit {
            self.exhaust(
                Code::WorkBudget,
                id,
                "written out, this value is larger than the limit for a document of this size",
            );
        }
        if let Some(error) = &self.exhausted {
            value = Arc::new(Value::conflict(error.clone()));
        }
        self.store.edit(id).value = Slot::Done(value.clone());
        value
    }

    pub(super) fn is_busy(&self, id: VertexId) -> bool {
        let vertex = self.store.vertex(id);
        matches!(vertex.term, Slot::Busy)
            || matches!(vertex.view, Slot::Busy)
            || matches!(vertex.value, Slot::Busy)
    }

    fn freeze_fresh(&mut self, id: VertexId) -> Arc<Value> {
        let Some(term) = self.term(id) else { return Arc::new(Value::new(Shape::Absent, Site::NONE)) };
        if let Some(shared) = term.copy_of.and_then(|copy| self.share(copy, &term, id)) {
            return shared;
        }
        if term.parts.is_empty() {
            return Arc::new(freeze_leaf(&term));
        }
        if let Some(value) = freeze_enum(&term) {
            return Arc::new(value);
        }
        if self.awaits_data()
            && let Some(mut value) = self.freeze_match(&term, id)
        {
            decorate(&mut value, &term, term.taint);
            return Arc::new(value);
        }
        let mark = matches!(self.store.vertex(id).view, Slot::Fresh).then(|| self.store.mark(id));
        let mut taint = term.taint;
        let written = self.freeze_written_map(&term, id);
        let view = if written.is_some() { None } else { self.view(id) };
        let mut value = match view.as_deref() {
            Some(View::Conflict(error)) => Value::conflict(error.clone()),
            Some(View::Choice(branches)) => {
                taint.add(branches.taint);
                self.freeze_choice(branches, term.site)
            }
            Some(View::Container(bound)) => {
                let value = self.freeze_container(bound, term.site, id);
                self.add_parts(value, &term, id)
            }
            Some(View::Leaf) if self.awaits_data() && term.has_recursion() => {
                let value = self.fold(&term, id);
                self.add_parts(value, &term, id)
            }
            Some(View::Leaf) | None => written.unwrap_or_else(|| self.add_parts(leaf(&term), &term, id)),
        };
        decorate(&mut value, &term, taint);
        if let Some(mark) = mark {
            self.store.forget_below(id, mark, &value);
        }
        Arc::new(value)
    }

    /// A plain copy has its source's value, unless something in it depends on the place.
    fn share(&mut self, copy: CopyOf, term: &Term, id: VertexId) -> Option<Arc<Value>> {
        if !self.store.writes.is_empty() || term.waits() {
            return None;
        }
        let source = (!self.is_busy(copy.vertex)).then(|| self.freeze(copy.vertex));
        // Definitions that all use each other would double in size with each one, were they written out.
        let is_large =
            |source: &Value| source.summary.has(Summary::RECURSIVE) && source.summary.size > LARGEST_UNFOLDED;
        // Residuals count the frames around them, so they cannot move.
        let varies = |source: &Arc<Value>| source.summary.has(Summary::DYNAMIC | Summary::RECURSIVE);
        if self.awaits_data() && source.as_ref().is_none_or(varies) {
            let stays_folded = source.is_none_or(|source| is_large(&source)) && self.may_end(id);
            let expr = copy.expr.filter(|_| stays_folded)?;
            let (target, flags, trail) = (copy.vertex, copy.flags, super::Scope::ROOT.trail);
            let name = Deferred { target, expr, trail, flags, opened: false, seal: None };
            let folded = self.fold(&Term::of_part(Part::Recursion(Arc::new(name)), term.site), id);
            return Some(Arc::new(as_copy(&folded, term)));
        }
        if source.as_ref().is_some_and(|source| !copy.keeps(source)) {
            return None;
        }
        let source = match source
            .filter(|source| !(is_large(source) && copy.expr.is_some() && self.may_end(id)))
        {
            Some(source) => source,
            None => {
                Arc::new(Value::new(Shape::Recursion(self.recursion(copy.vertex, copy.expr?, id)), term.site))
            }
        };
        let names_itself =
            source.summary.has(Summary::RECURSIVE) && self.store.recursive.contains(&copy.vertex);
        let name = copy.expr.filter(|expr| {
            names_itself && matches!(self.program.expr(*expr).kind, ExprKind::Reference(Origin::Root, _))
        });
        let name = name.map(|expr| self.written(expr, id).text().clone());
        Some(Arc::new(Value { name, ..as_copy(&source, term) }))
    }

    /// Whether a recursion could end here: the position is optional, or only tried.
    pub(super) fn may_end(&self, id: VertexId) -> bool {
        self.is_optional(id)
            || matches!(
                self.store.vertex(id).role,
                Role::Alternative(_) | Role::Condition(_) | Role::Pattern(_) | Role::Instance
            )
    }

    pub(super) fn is_optional(&self, id: VertexId) -> bool {
        let vertex = self.store.vertex(id);
        match vertex.parent.map(|parent| &self.store.vertex(parent).view) {
            Some(Slot::Done(view)) if let View::Container(bound) = view.as_ref() => {
                bound.arc(&vertex.step, self.store).is_some_and(|arc| arc.optional && arc.vertex == id)
            }
            _ => false,
        }
    }

    fn freeze_choice(&mut self, branches: &Branches, site: Site) -> Value {
        if let [only] = branches.all.as_slice()
            && only.rank == 0
        {
            return self.freeze(only.vertex).as_ref().clone();
        }
        let alternative = |branch: &super::choice::Branch| Alternative {
            rank: branch.rank,
            implied: branch.implied,
            value: self.freeze(branch.vertex),
        };
        let alternatives = branches.all.iter().map(alternative).collect();
        Value::new(Shape::Choice(Choice { alternatives, multiplied: branches.multiplied }), site)
    }

    fn freeze_container(&mut self, bound: &Bound, site: Site, id: VertexId) -> Value {
        let template = self.freeze_template(&bound.templates, id);
        let closed = bound.closed;
        let shape = if bound.kind == Kind::List {
            let items = bound.arcs.iter().map(|arc| self.freeze(arc.vertex)).collect();
            Shape::List(List { items, template, closed, exact: bound.exact })
        } else {
            let fields = bound.arcs.iter().map(|arc| self.freeze_field(arc)).collect();
            Shape::Map(Map { fields, template, closed })
        };
        Value::new(shape, site)
    }

    pub(super) fn freeze_field(&mut self, &Child { vertex, optional, templated, site }: &Child) -> Field {
        let (key, value) = (self.store.vertex(vertex).step.key(), self.freeze(vertex));
        let own_defaults = if optional && value.notes.is_some() { self.own_defaults(vertex) } else { None };
        Field { key, optional, templated, site, value, own_defaults }
    }

    fn freeze_template(&mut self, templates: &[Conjunct], id: VertexId) -> Option<Template> {
        if templates.is_empty() {
            return None;
        }
        let instance =
            self.store.add_child(id, Step::from("&"), Role::Instance, templates.iter().cloned().collect());
        let mut value = self.freeze(instance);
        let has_lost_marks = |template: &Conjunct| {
            template.flags.has(Flags::UNMARKED)
                && template.expr().is_some_and(|expr| self.program.expr(expr).uses.has(Uses::MARK))
        };
        if templates.iter().any(has_lost_marks) {
            Arc::make_mut(&mut value).summary.flags |= Summary::INTRICATE;
        }
        let texts =
            templates.iter().map(|template| self.template_text(template, id)).collect::<Option<Vec<_>>>();
        let text = match texts.as_deref() {
            Some([only]) => only.clone(),
            // Templates from several places print as what they come to, which no order of statements changes.
            Some(several)
                if value.summary.has(Summary::REFERS | Summary::CONFLICT) || same_place(templates) =>
            {
                join(several.to_vec())
            }
            _ => Written::new(crate::program::reprint(Printer::hash_form().text(&value))),
        };
        Some(Template { value, text })
    }

    /// `None` for a template that is no longer as it was written.
    fn template_text(&mut self, template: &Conjunct, id: VertexId) -> Option<Written> {
        let expr = template.expr().filter(|_| !template.flags.has(Flags::LIFT))?;
        if self.program.expr(expr).uses.has(Uses::HOLE)
            && self.store.frame(template.scope.frame).hole.is_some()
        {
            return None;
        }
        Some(self.written_as(expr, template.flags, id))
    }

    /// On a member, its container's `rel()` is a `refer()`.
    pub(super) fn written_as(&mut self, expr: ExprId, flags: Flags, id: VertexId) -> Written {
        let text = self.written_later(expr, id);
        if flags.has(Flags::LINK_MEMBER)
            && let Some(arguments) = text.text().strip_prefix(Function::Rel.builtin().name)
        {
            return Written::new(format!("refer{arguments}"));
        }
        text
    }

    /// Atoms, links, and the parts that still wait.
    pub(super) fn add_parts(&mut self, mut value: Value, term: &Term, id: VertexId) -> Value {
        if matches!(value.shape, Shape::Conflict(_)) {
            return value;
        }
        value.take_limits(term);
        if term.parts.iter().all(|part| matches!(part, Part::Piece(_) | Part::Seal(_) | Part::Notes(_)))
            && value.limits.is_none()
            || term.parts.is_empty()
        {
            return value;
        }
        let mut waiting = Vec::new();
        if let Err(error) = self
            .add_links(&mut value, term, id)
            .and_then(|()| self.add_checks(&mut value, term, id, &mut waiting))
        {
            // An author's mistake inside must not vanish with the alternative that holds it.
            let error = value.fault().unwrap_or(error);
            return Value {
                summary: value.summary.with(Value::conflict(error.clone()).summary),
                ..Value::conflict(error)
            };
        }
        for part in &term.parts {
            match part {
                Part::Stuck(stuck) if self.awaits_data() => match self.residual(stuck, id) {
                    Ok(residual) => waiting.push(residual),
                    Err(error) => return Value::conflict(error),
                },
                Part::Hole(closure) if self.awaits_data() => waiting.push(self.free_hole(*closure, id)),
                Part::Recursion(_) if self.awaits_data() => {}
                Part::Stuck(stuck) => waiting.push(Residual::open(stuck.text.clone())),
                Part::Hole(closure) => waiting.push(Residual::open(self.written(closure.expr, id))),
                Part::Recursion(deferred) => match self.plain_recursion(deferred, term, id) {
                    Some(recursion) => return Value::new(Shape::Recursion(recursion), term.site),
                    None => {
                        waiting.push(Residual::open(self.deferred_text(deferred, id)));
                        waiting.extend(self.folded_pieces(term, id).into_iter().map(Residual::open));
                    }
                },
                Part::Piece(_)
                | Part::Seal(_)
                | Part::Choice(_)
                | Part::Check(_)
                | Part::Link(_)
                | Part::Notes(_) => {}
            }
        }
        if waiting.is_empty() {
            return value;
        }
        if self.awaits_data() && term.may_vanish {
            value = Value::new(Shape::Absent, term.site);
        }
        Value::waiting(waiting, Arc::new(value), term.site)
    }

    fn plain_recursion(&mut self, deferred: &Deferred, term: &Term, id: VertexId) -> Option<Recursion> {
        let is_same = |part: &Part| match part {
            Part::Recursion(other) => {
                other.target == deferred.target && !other.opened && other.seal.is_none()
            }
            Part::Notes(_) => true,
            _ => false,
        };
        let is_plain = matches!(term.base, Base::Kind(Kind::Top))
            && term.limits.is_none()
            && term.parts.iter().all(is_same);
        is_plain.then(|| self.recursion(deferred.target, deferred.expr, id))
    }

    pub(super) fn recursion(&mut self, target: VertexId, expr: ExprId, id: VertexId) -> Recursion {
        let text = self.written_name(expr, id);
        let cell = Arc::new(OnceLock::new());
        self.store.recursive.insert(target);
        self.store.recursions.push((target, Arc::clone(&cell)));
        Recursion {
            name: crate::value::without_mentions(&text).into(),
            text: Written::new(text),
            vertex: target.0,
            target: cell,
        }
    }

    fn deferred_text(&mut self, deferred: &Deferred, id: VertexId) -> Written {
        let mut text = self.written_name(deferred.expr, id);
        for (applies, wrapper) in [(deferred.opened, "open"), (deferred.seal.is_some(), "close")] {
            if applies {
                text = format!("{wrapper}({text})");
            }
        }
        Written::new(text)
    }

    /// The maps and lists that are met with a recursion that stays folded.
    fn folded_pieces(&mut self, term: &Term, id: VertexId) -> Vec<Written> {
        let literals = term.pieces().filter_map(|piece| {
            if let super::term::Body::Literal(expr) = piece.body { Some(expr) } else { None }
        });
        let is_closed = term.parts.iter().any(|part| matches!(part, Part::Seal(_)));
        let texts = literals.map(|expr| self.written(expr, id));
        texts
            .map(|text| if is_closed { Written::new(format!("close({})", text.text())) } else { text })
            .collect()
    }

    /// Points each recursive use at its target's value. The caller keeps what is returned alive.
    pub fn tie_recursions(
        &mut self,
        mut value_of: impl FnMut(&mut Self, VertexId) -> Arc<Value>,
    ) -> Vec<Arc<Value>> {
        let mut targets = Vec::new();
        while let Some((target, cell)) = self.store.recursions.pop() {
            let value = value_of(self, target);
            let _ = cell.set(Arc::downgrade(&value));
            targets.push(value);
        }
        targets
    }

    /// Freezes every alias, in an order that statements do not change.
    pub fn freeze_aliases(&mut self) -> Vec<Arc<Value>> {
        let mut order: Vec<u32> = (0..self.program.aliases.len() as u32).collect();
        order.sort_by_key(|alias| &self.program.aliases[*alias as usize].name);
        order.iter().for_each(|alias| drop(self.freeze(self.store.alias(*alias))));
        (0..order.len() as u32).map(|alias| self.freeze(self.store.alias(alias))).collect()
    }
}

fn same_place(templates: &[Conjunct]) -> bool {
    templates.windows(2).all(|pair| pair[0].scope.frame == pair[1].scope.frame)
        && templates.iter().all(|template| template.expr().is_some())
}

fn join(mut texts: Vec<Written>) -> Written {
    texts.sort();
    texts.dedup();
    Written::new(crate::value::meet_of(&texts))
}

/// A few scalars and kinds that plainly differ, with at most one default, need no trials. Most choices are such.
pub(super) fn freeze_enum(term: &Term) -> Option<Value> {
    let options = term.sole_choice().filter(|options| options.flat)?;
    let candidates = options.candidates.as_slice();
    let is_new = |(index, one): (usize, &Candidate)| {
        let differs =
            |other: &Candidate| (one.rank == 0 || other.rank == 0) && differ(&one.term, &other.term);
        one.gate.is_none() && candidates[..index].iter().all(differs)
    };
    if !(2..=32).contains(&candidates.len()) || !candidates.iter().enumerate().all(is_new) {
        return None;
    }
    let alternative = |Candidate { rank, term, .. }: &Candidate| Alternative {
        rank: *rank,
        implied: false,
        value: Arc::new(freeze_leaf(term)),
    };
    let alternatives = candidates.iter().map(alternative).collect();
    let mut value = Value::new(Shape::Choice(Choice { alternatives, multiplied: false }), term.site);
    decorate(&mut value, term, term.taint);
    Some(value)
}

/// True only of scalars and kinds that cannot be the same value.
fn differ(one: &Term, other: &Term) -> bool {
    fn pattern(term: &Term) -> Option<&str> {
        Some(term.limits.as_ref()?.patterns.first()?.0.source())
    }
    match (&one.base, &other.base) {
        (Base::Scalar(mine), Base::Scalar(theirs)) => mine != theirs,
        (Base::Scalar(_), Base::Kind(_)) | (Base::Kind(_), Base::Scalar(_)) => true,
        (Base::Kind(mine), Base::Kind(theirs)) => {
            mine.meet(*theirs).is_none() || pattern(one) != pattern(other)
        }
        _ => false,
    }
}

/// The whole value of a term that has no parts.
pub(super) fn freeze_leaf(term: &Term) -> Value {
    let mut value = leaf(term);
    value.take_limits(term);
    decorate(&mut value, term, term.taint);
    value
}

pub(super) fn leaf(term: &Term) -> Value {
    match &term.base {
        Base::Conflict(error) => Value::conflict(error.clone()),
        Base::Absent => Value::new(Shape::Absent, term.site),
        Base::Scalar(scalar) => Value::new(Shape::Scalar(scalar.clone()), term.site),
        Base::Kind(kind) | Base::Container(kind) => Value::new(Shape::Kind(*kind), term.site),
    }
}

/// Marks, notes, and what the term has read.
fn decorate(value: &mut Value, term: &Term, taint: Taint) {
    value.marks.typed |= term.marks.typed;
    value.marks.hidden |= term.marks.hidden;
    for part in &term.parts {
        if let Part::Notes(notes) = part {
            let sizes = notes.meta.iter().map(|(_, note)| note.summary.size);
            value.summary.size = sizes.fold(value.summary.size, u32::saturating_add);
            value.notes = Some(
                value
                    .notes
                    .take()
                    .map_or_else(|| notes.clone(), |mine| Arc::new(Notes::merged(&mine, notes))),
            );
        }
    }
    value.summary.flags |= taint.flags();
}

impl Value {
    fn take_limits(&mut self, term: &Term) {
        self.limits = match (&self.shape, &term.limits) {
            (Shape::Scalar(_) | Shape::Conflict(_), _) => None,
            (Shape::Map(_) | Shape::List(_), Some(limits)) if limits.domain().is_some() => {
                limits.on_container().map(Arc::new)
            }
            (_, limits) => limits.clone(),
        };
        self.summary.flags |= if self.limits.is_some() { Summary::LIMITED } else { 0 };
    }

    pub(super) fn conflict(error: Arc<Error>) -> Value {
        let site = error.sites.first().map_or(Site::NONE, |(site, _)| *site);
        Value::new(Shape::Conflict(error), site)
    }

    pub(super) fn waiting(mut residuals: Vec<Residual>, known: Arc<Value>, site: Site) -> Value {
        residuals.sort_by(|a, b| a.text.cmp(&b.text));
        // Those that nothing can settle are there only to be printed.
        residuals.dedup_by(|a, b| matches!((&a.op, &b.op), (Op::Open, Op::Open)) && a.text == b.text);
        let is_unsaid =
            matches!(known.shape, Shape::Absent) && residuals.iter().any(|one| !matches!(one.op, Op::Open));
        let rest = if is_unsaid { Value::top() } else { known.clone() };
        Value::new(Shape::Waiting(Waiting { residuals, rest, known, is_exact: false }), site)
    }
}

pub(super) fn as_copy(source: &Value, term: &Term) -> Value {
    let mut value = Value { marks: term.marks, ..source.clone() };
    // The term holds the source's notes too, unless it has overridden them.
    value.notes = value.notes.filter(|_| !term.parts.iter().any(|part| matches!(part, Part::Notes(_))));
    decorate(&mut value, term, term.taint);
    value
}

impl CopyOf {
    /// Whether the copy's value is the source's.
    pub(super) fn keeps(self, source: &Value) -> bool {
        !(source.summary.has(Summary::PLACED | Summary::LINKED)
            || (self.flags.has(Flags::UNMARKED) && source.summary.has(Summary::MARKED_INSIDE))
            || (self.flags.has(Flags::EXACT) && source.summary.has(Summary::TUPLE)))
    }
}
