//! Inert data at an anchor. It is no conjunct: the judge compares it with the value that comes out.
//! Here it only answers references, names members for templates, and unfolds recursion.

use std::sync::Arc;

use aontu_data::{Datum, Item};

use super::bind::{Bound, View};
use super::store::Slot;
use super::term::{Base, Body, Taint, Term};
use super::{Conjunct, Engine, Flags, Flow, Halt, Role, Scope, Source, VertexId};
use crate::builtins::Mode;
use crate::program::ExprId;
use crate::{Function, Kind, Number, Scalar, Site, Step, Value};

impl<'p> Engine<'p> {
    /// The anchor's copy, met with the inert data or with more conjuncts.
    pub fn anchor_copy(&mut self, anchor: VertexId, flags: Flags, more: Option<Conjunct>) -> VertexId {
        let conjuncts =
            std::iter::once(Conjunct::new(Source::Copy(anchor), Scope::ROOT).with(flags)).chain(more);
        let copy = self.store.add_beside(anchor, Role::Anchor(anchor), conjuncts);
        self.store.edit(copy).data = self.data.map(|data| data.id());
        self.store.anchor = Some((anchor, copy));
        copy
    }

    fn item(&self, node: u32) -> Option<Item<'p>> {
        Some(self.data?.at(node))
    }

    pub(super) fn data_term(&mut self, node: u32) -> Term {
        self.taint.add(Taint::DATA);
        let scalar = match self.item(node).map(|item| item.datum()) {
            None => return Term::top(Site::NONE),
            Some(Datum::Map) => return Term::container(Kind::Map, Body::Data(node), Scope::ROOT, Site::NONE),
            Some(Datum::List) => {
                return Term::container(Kind::List, Body::Data(node), Scope::ROOT, Site::NONE);
            }
            Some(Datum::Null) => Scalar::Null,
            Some(Datum::Bool(value)) => Scalar::Bool(value),
            Some(Datum::Number(value)) => Scalar::Number(Number::data(value)),
            Some(Datum::Text(text)) => Scalar::Text(text.into()),
        };
        Term::scalar(scalar, Site::NONE)
    }

    /// In source order.
    pub(super) fn data_members(&self, node: u32) -> Vec<(Step, u32)> {
        let Some(item) = self.item(node) else { return Vec::new() };
        match item.datum() {
            Datum::Map => item.entries().map(|(key, member)| (Step::from(key), member.id())).collect(),
            Datum::List => {
                item.items().zip(0..).map(|(member, index)| (Step::Index(index), member.id())).collect()
            }
            Datum::Null | Datum::Bool(_) | Datum::Number(_) | Datum::Text(_) => Vec::new(),
        }
    }

    /// The members of the vertex's data, if that is a container of this kind.
    pub(super) fn members_sent(&self, id: VertexId, kind: Kind) -> Option<Vec<(Step, u32)>> {
        let node = self.store.vertex(id).data?;
        kind.admits_datum(&self.item(node)?.datum()).then(|| self.data_members(node))
    }

    pub(super) fn hand_out_data(&mut self, bound: &Bound, id: VertexId) {
        for (step, node) in self.members_sent(id, bound.kind).unwrap_or_default() {
            if let Some(arc) = bound.arc(&step, self.store) {
                self.store.edit(arc.vertex).data = Some(node);
            }
        }
    }

    /// An alternative whose tag the data lacks is refused whatever else it holds, so it need not descend.
    pub(super) fn drop_data_that_cannot_fit(&mut self, term: &Term, id: VertexId) {
        let vertex = self.store.vertex(id);
        let (Role::Alternative(_), Some(item)) = (vertex.role, vertex.data.and_then(|node| self.item(node)))
        else {
            return;
        };
        let differs = |(step, tag, _): (&Step, &Scalar, bool)| {
            item.get(&step.text()).is_some_and(|sent| !tag.equals_datum(&sent.datum()))
        };
        if matches!(item.datum(), Datum::Map) && self.written_tags(term).any(differs) {
            self.store.edit(id).data = None;
        }
    }

    /// A vertex for a member that only the data names.
    pub(super) fn data_member(&mut self, id: VertexId, step: &Step) -> Option<VertexId> {
        let item = self.item(self.store.vertex(id).data?)?;
        let (member, passed) = match item.datum() {
            Datum::Map => (item.get(&step.text())?, item.len()),
            Datum::List => (item.items().nth(step.index()?)?, step.index()?),
            Datum::Null | Datum::Bool(_) | Datum::Number(_) | Datum::Text(_) => return None,
        };
        self.store.work += passed as u64 / 16;
        let templates = match self.view(id).as_deref() {
            Some(View::Container(bound)) => bound.templates.clone(),
            _ => Vec::new(),
        };
        // One vertex for each, or a template that reads the member that it meets would never end.
        let key = (id, member.id(), templates.len());
        if let Some(known) = self.store.named_members.get(&key) {
            return Some(*known);
        }
        let vertex = self.add_member(id, step.clone(), member.id(), &templates);
        self.store.named_members.insert(key, vertex);
        Some(vertex)
    }

    pub(super) fn add_member(
        &mut self,
        parent: VertexId,
        step: Step,
        node: u32,
        conjuncts: &[Conjunct],
    ) -> VertexId {
        let member = self.store.add_child(parent, step, Role::Member, conjuncts.iter().cloned().collect());
        self.store.edit(member).data = Some(node);
        member
    }

    /// A reference into the anchor reads what was sent there, unless its target holds the reference or lies
    /// under a marked key: data cannot move a limit that the schema keeps in one.
    pub(super) fn may_read_data(
        &mut self,
        target: VertexId,
        expr: ExprId,
        scope: Scope,
        at: VertexId,
    ) -> bool {
        if self.store.given_from.is_some_and(|start| self.program.site(expr) >= start) {
            return true;
        }
        let inside: Vec<VertexId> =
            self.store.lineage(target).take_while(|id| self.store.vertex(*id).within.anchor).collect();
        let sent = self.store.vertex(target).data.and_then(|node| self.item(node));
        // A scalar holds nothing, so `{&: must(max(.limit), m)}` reads the limit at `limit` too.
        let is_own_scalar = sent.is_some_and(|item| !matches!(item.datum(), Datum::Map | Datum::List))
            && self.conditions_around(at).any(|(_, subject)| subject == self.store.origin(target));
        !inside.into_iter().any(|id| self.is_marked(id))
            && (is_own_scalar || !self.holds_scope(target, scope))
    }

    fn holds_scope(&mut self, target: VertexId, scope: Scope) -> bool {
        let Slot::Done(term) = self.store.vertex(target).term.clone() else { return false };
        // A copy of a definition remembers the definition outside the anchor's copy as its home.
        let path = self.store.path(target);
        let outside = self.vertex_at(&path);
        [Some(target), outside].into_iter().flatten().any(|id| self.is_on_trail(id, &term, scope))
    }

    pub(super) fn is_marked(&mut self, id: VertexId) -> bool {
        let origin = match self.store.vertex(id).role {
            Role::Alternative(of) => self.is_marked(of),
            _ => false,
        };
        // Only the marks are wanted here, and not what the term has read.
        let taint = self.taint;
        let term = self.term(id);
        self.taint = taint;
        origin
            || match term {
                Some(term) if !matches!(term.base, Base::Conflict(_)) => term.marks.any(),
                _ => {
                    let conjuncts = self
                        .store
                        .vertex(id)
                        .conjuncts
                        .iter()
                        .filter(|conjunct| !conjunct.flags.has(Flags::UNMARKED));
                    conjuncts.filter_map(Conjunct::expr).any(|expr| self.may_mark(expr))
                }
            }
    }

    /// For a vertex that has no term to ask.
    fn may_mark(&self, expr: ExprId) -> bool {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            for operand in self.program.meet_operands(expr) {
                match self.program.call(operand) {
                    Some((Function::Type | Function::Hide, _)) => return true,
                    Some((function, arguments)) => {
                        let passed_on = |(index, _): &(usize, &ExprId)| {
                            matches!(function.mode(*index), Mode::Wrapped | Mode::Arm)
                        };
                        pending.extend(
                            arguments.iter().enumerate().filter(passed_on).map(|(_, argument)| *argument),
                        );
                    }
                    None => {}
                }
            }
        }
        false
    }

    /// What was sent at the target, as it would be dispatched. `None` where nothing was, and the schema answers.
    pub(super) fn read_data(&mut self, target: VertexId, scope: Scope, at: VertexId) -> Option<Term> {
        self.taint.add(Taint::DATA);
        let sent = self.data_term(self.store.vertex(target).data?);
        if !matches!(sent.base, Base::Container(_)) || self.term(target).is_none() {
            return Some(sent);
        }
        let schema = Term { computed: false, ..self.member_copy(target, scope, at) };
        Some(self.meet(schema, sent, at))
    }

    /// An optional key that the data leaves out is not there, whatever the schema would generate for it:
    /// `admin?: true` does not make every caller an admin. A bare kind says nothing, and may still be read.
    pub(super) fn refuse_if_left_out(&mut self, target: VertexId, forgiving: bool) -> Flow<()> {
        let unsent: Vec<VertexId> =
            self.store.lineage(target).take_while(|id| self.store.vertex(*id).data.is_none()).collect();
        if !unsent.into_iter().any(|id| self.is_optional(id) && self.is_left_out(id)) {
            return Ok(());
        }
        self.taint.add(Taint::DATA);
        match self.term(target) {
            _ if forgiving => Err(Halt::Absent),
            Some(term) if matches!(term.base, Base::Kind(_)) && term.parts.is_empty() => Ok(()),
            _ => Err(Halt::Stuck),
        }
    }

    /// For an optional key: it lies in the data's map, and no default fills it.
    pub(super) fn is_left_out(&mut self, id: VertexId) -> bool {
        let vertex = self.store.vertex(id);
        let (is_inside, parent) = (vertex.within.anchor, vertex.parent);
        if self.data.is_none() || vertex.data.is_some() {
            return false;
        }
        let is_read = |term: Arc<Term>| term.pieces().any(|piece| matches!(piece.body, Body::Data(_)));
        let has_default = |view: Arc<View>| matches!(&*view, View::Choice(branches) if branches.all.iter().any(|branch| branch.rank > 0));
        (is_inside || parent.and_then(|parent| self.term(parent)).is_some_and(is_read))
            && !self.view(id).is_some_and(has_default)
    }

    /// A container that is worked out from the data is final, unless the data sends it too. What is sent
    /// under a marked key does not count, or it could mend a rule that the schema keeps there.
    pub(super) fn is_settled_by_data(&mut self, term: &Term, id: VertexId) -> bool {
        let inside: Vec<VertexId> =
            self.store.lineage(id).take_while(|id| self.store.vertex(*id).within.anchor).collect();
        term.taint.has(Taint::DATA)
            && (self.store.vertex(id).data.is_none() || inside.into_iter().any(|id| self.is_marked(id)))
    }

    /// The values of these conjuncts for each of the given members of the vertex's data.
    pub(super) fn instances(
        &mut self,
        id: VertexId,
        members: Vec<(Step, u32)>,
        conjuncts: &[Conjunct],
    ) -> Vec<(Step, Arc<Value>)> {
        let instance = |(step, node): (Step, u32)| {
            let member = self.add_member(id, step.clone(), node, conjuncts);
            (step, self.freeze(member))
        };
        members.into_iter().map(instance).collect()
    }
}
