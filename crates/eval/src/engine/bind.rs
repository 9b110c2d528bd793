//! From a term to a view: a container's pieces become child vertices.
//!
//! `{a: 1} & {&: integer, b?: 2}` has two pieces. They give the child `a` the conjuncts `1` and `integer`, and the
//! optional child `b` the conjuncts `2` and `integer`. No child is evaluated here.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::store::{Frame, FrameId, Slot, Store};
use super::term::{Base, Body, Part, Piece, Placing, Seal, Taint, Term};
use super::{Conjunct, Engine, Flags, Role, Scope, Source, VertexId};
use crate::error::did_you_mean;
use crate::program::{ExprKind, Literal};
use crate::{Code, Error, Function, Kind, Site, Step};

#[derive(Debug)]
pub(super) enum View {
    /// The term says it all.
    Leaf,
    Container(Bound),
    Choice(super::choice::Branches),
    Conflict(Arc<Error>),
}

#[derive(Debug)]
pub(super) struct Bound {
    pub kind: Kind,
    /// In the order of their steps.
    pub arcs: Vec<Child>,
    pub templates: Vec<Conjunct>,
    pub closed: Option<Site>,
    pub exact: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Child {
    pub vertex: VertexId,
    pub optional: bool,
    pub templated: bool,
    pub site: Site,
}

/// One piece's word on one member.
struct Contribution<'s> {
    step: std::borrow::Cow<'s, Step>,
    optional: bool,
    site: Site,
    conjunct: Conjunct,
}

impl Bound {
    pub fn arc(&self, step: &Step, store: &Store) -> Option<&Child> {
        let index = match (self.kind, step) {
            (Kind::List, _) => step.index()?,
            (_, Step::Index(_)) => return self.arc(&Step::from(&*step.text()), store),
            (_, Step::Key(_)) => {
                self.arcs.binary_search_by(|arc| store.vertex(arc.vertex).step.cmp(step)).ok()?
            }
        };
        self.arcs.get(index)
    }
}

impl<'p> Engine<'p> {
    /// `None` while the view, or the term, is being worked out.
    pub(super) fn view(&mut self, id: VertexId) -> Option<Arc<View>> {
        let term = self.term(id)?;
        let view = match &self.store.vertex(id).view {
            Slot::Done(view) => view.clone(),
            Slot::Busy => return None,
            Slot::Fresh => {
                self.store.edit(id).view = Slot::Busy;
                let view = Arc::new(match &term.base {
                    Base::Conflict(error) => View::Conflict(error.clone()),
                    _ if term.has_choice() => self.nested(id, |engine| engine.choose(&term, id)),
                    Base::Container(kind) if !term.has_recursion() => self.bind(*kind, &term, id),
                    _ => View::Leaf,
                });
                self.store.edit(id).view = Slot::Done(view.clone());
                view
            }
        };
        if let View::Choice(branches) = view.as_ref() {
            self.taint.add(branches.taint);
        }
        Some(view)
    }

    pub(super) fn literal(&self, body: &Body) -> Option<Literal> {
        match body {
            Body::Literal(expr) if let ExprKind::Literal(literal) = self.program.expr(*expr).kind => {
                Some(literal)
            }
            _ => None,
        }
    }

    pub(super) fn place(&mut self, placing: Placing, vertex: VertexId) -> FrameId {
        let Placing { scope, homes, pinned, .. } = placing;
        let Frame { hole, subject, .. } = *self.store.frame(scope.frame);
        self.store.add_frame(Frame {
            vertex: Some(vertex),
            outer: scope.frame,
            trail: scope.trail,
            homes,
            pinned,
            hole,
            subject,
        })
    }

    fn bind(&mut self, kind: Kind, term: &Term, id: VertexId) -> View {
        let (mut contributions, mut templates) = (Vec::new(), Vec::new());
        let mut lengths = SmallVec::<[(Flags, Option<usize>); 2]>::new();
        for piece in term.pieces().filter(|piece| !matches!(piece.body, Body::Write(..))) {
            let before = (contributions.len(), templates.len());
            self.contribute(piece, id, &mut contributions, &mut templates);
            lengths.push((
                piece.placing.flags,
                (templates.len() == before.1).then_some(contributions.len() - before.0),
            ));
        }
        if templates.len() > 1 {
            self.drop_repeated_templates(&mut templates, id);
        }
        if let Err(error) = self.spend(contributions.len().saturating_mul(1 + templates.len()), id) {
            return View::Conflict(error);
        }
        if lengths.len() > 1 {
            contributions.sort_by(|a, b| a.step.cmp(&b.step));
        }
        let plain_templates = templates.len();
        templates.extend(self.member_links(term));
        if let Some(limits) = term.limits.as_ref().filter(|limits| limits.domain().is_some()) {
            let on_members = Term { limits: Some(Arc::new(limits.on_members())), ..Term::top(term.site) };
            if templates.len() == plain_templates {
                return View::Conflict(Arc::new(self.error(
                    Code::Constraint,
                    id,
                    term.site,
                    format!("{} is about strings, and this is {}", on_members.describe(), term.describe()),
                )));
            }
            templates.push(Conjunct::new(Source::Term(Arc::new(on_members)), Scope::ROOT));
        }

        let mut arcs = Vec::with_capacity(contributions.len());
        for group in contributions.chunk_by(|a, b| a.step == b.step) {
            let mut conjuncts = SmallVec::with_capacity(templates.len() + group.len());
            templates
                .iter()
                .chain(group.iter().map(|one| &one.conjunct))
                .for_each(|one| conjuncts.push(one.clone()));
            let vertex = self.store.add_child(id, group[0].step.clone().into_owned(), Role::Place, conjuncts);
            let optional = group.iter().all(|one| one.optional);
            let templated = group.iter().all(|one| one.conjunct.flags.has(Flags::TEMPLATED));
            arcs.push(Child { vertex, optional, templated, site: group[0].site });
        }
        let exact = lengths.iter().any(|(flags, _)| flags.has(Flags::FIXED_LENGTH));
        if exact && lengths.iter().any(|(_, length)| length.is_some_and(|length| length != arcs.len())) {
            return View::Conflict(Arc::new(self.error(
                Code::List,
                id,
                term.site,
                "in an alternative, a list without a template has exactly its own length",
            )));
        }
        let mut bound = Bound { kind, arcs, templates, closed: None, exact };
        for part in &term.parts {
            match part {
                Part::Seal(seal) => {
                    bound.closed.get_or_insert(seal.site);
                    if lengths.len() > 1 {
                        self.enforce(seal, &bound);
                    }
                }
                Part::Piece(Piece { body: Body::Write(write, steps), placing }) => {
                    self.pass_on(*write, *steps, placing.flags, &bound)
                }
                _ => {}
            }
        }
        self.recall_values(&bound, id);
        match self.early_read_was_wrong(&bound, id) {
            Some(error) => View::Conflict(Arc::new(error)),
            None => View::Container(bound),
        }
    }

    fn contribute<'s>(
        &mut self,
        piece: &'s Piece,
        id: VertexId,
        out: &mut Vec<Contribution<'s>>,
        templates: &mut Vec<Conjunct>,
    ) where
        'p: 's,
    {
        use std::borrow::Cow;
        let program = self.program;
        let scope = Scope::of(self.place(piece.placing, id));
        let inherited = piece.placing.flags.inherited();
        let flags =
            if piece.placing.flags.has(Flags::PREFER) { inherited.and(Flags::PREFER) } else { inherited };
        if let Some(literal) = self.literal(&piece.body) {
            let conjunct = |expr| Conjunct::new(Source::Expr(expr), scope);
            out.extend(program.entries(literal).iter().map(|entry| Contribution {
                step: Cow::Borrowed(&entry.step),
                optional: entry.optional,
                site: entry.site,
                conjunct: conjunct(entry.value).with(flags),
            }));
            let written = program.operands(literal.templates).iter();
            templates
                .extend(written.map(|expr| {
                    conjunct(*expr).with(inherited).with(Flags::TEMPLATE).with(Flags::TEMPLATED)
                }));
        }
        match &piece.body {
            Body::Literal(_) | Body::Write(..) => {}
            Body::Built(built) => {
                for entry in &built.entries {
                    let scope = entry.hole.map_or(scope, |hole| self.store.with_hole(scope, hole));
                    let conjunct =
                        Conjunct { source: entry.source.clone(), scope, flags: flags.and(entry.flags) };
                    out.push(Contribution {
                        step: Cow::Borrowed(&entry.step),
                        optional: entry.optional,
                        site: entry.site,
                        conjunct,
                    });
                }
                templates.extend(built.templates.iter().map(|template| template.clone().with(inherited)));
            }
        }
    }

    fn recall_values(&mut self, bound: &Bound, id: VertexId) {
        let vertex = self.store.vertex(id);
        let (Slot::Done(value), true) = (&vertex.value, vertex.is_forgotten) else { return };
        let value = value.clone();
        for arc in &bound.arcs {
            if let Some(child) = value.child(&self.store.vertex(arc.vertex).step) {
                let vertex = self.store.edit(arc.vertex);
                (vertex.value, vertex.is_forgotten) = (Slot::Done(child.clone()), true);
            }
        }
    }

    /// A template that many statements repeat is met into each child once.
    fn drop_repeated_templates(&mut self, templates: &mut Vec<Conjunct>, id: VertexId) {
        let mut identity = |template: &Conjunct| {
            let expr = template.expr()?;
            let (text, frame) = (self.written(expr, id), self.store.frame(template.scope.frame));
            let is_bound_here =
                frame.vertex == Some(id) && frame.hole.is_none() && self.program.reach(expr) <= 1;
            // An alias is written out in the text, where its `.name` would pass for a sibling.
            (is_bound_here || self.program.expr(expr).uses.is_plain())
                .then(|| (text.text().clone(), template.flags, self.program.aliases_in(&[expr])))
        };
        let mut known: Vec<_> = templates.drain(..).map(|template| (identity(&template), template)).collect();
        // Those of one map print as they are written, so if one map has them all, its own are kept.
        let count = |group: &[(_, Conjunct)]| {
            group.iter().map(|(identity, _)| identity).collect::<FxHashSet<&Option<_>>>().len()
        };
        let all = count(&known);
        let whole =
            known.chunk_by(|a, b| a.1.scope.frame == b.1.scope.frame).find(|group| count(group) == all);
        let whole = whole.and_then(|group| Some(group.first()?.1.scope.frame));
        known.sort_by_key(|(_, template)| Some(template.scope.frame) != whole);
        let mut seen = FxHashSet::default();
        let is_new = |(identity, template): (Option<_>, _)| {
            identity.is_none_or(|identity| seen.insert(identity)).then_some(template)
        };
        templates.extend(known.into_iter().filter_map(is_new));
    }

    /// A `rel()` on a container is a template for its members.
    fn member_links(&self, term: &Term) -> impl Iterator<Item = Conjunct> {
        term.parts.iter().filter_map(|part| match part {
            Part::Link(link)
                if matches!(self.program.call(link.expr), Some((Function::Rel, _)))
                    && !link.placing.flags.has(Flags::LINK_MEMBER) =>
            {
                Some(Conjunct::new(Source::Expr(link.expr), link.placing.scope).with(Flags::LINK_MEMBER))
            }
            _ => None,
        })
    }

    fn pass_on(&mut self, write: u32, steps: u16, flags: Flags, bound: &Bound) {
        let step = self.store.writes[write as usize].path.steps().get(usize::from(steps));
        if let Some(arc) = step.and_then(|step| bound.arc(step, self.store)) {
            let conjunct =
                Conjunct::new(Source::Write(write, steps + 1), Scope::ROOT).with(flags.inherited());
            self.store.edit(arc.vertex).conjuncts.push(conjunct);
        }
    }

    /// The steps of a body, in order.
    pub(super) fn steps_of(&self, body: &Body) -> Vec<Step> {
        let mut steps: Vec<Step> = match body {
            Body::Literal(_) => self
                .literal(body)
                .iter()
                .flat_map(|literal| self.program.entries(*literal))
                .map(|entry| entry.step.clone())
                .collect(),
            Body::Built(built) => built.entries.iter().map(|entry| entry.step.clone()).collect(),
            Body::Write(..) => Vec::new(),
        };
        steps.dedup();
        steps
    }

    /// A member outside the seal is one conflict, whatever else is wrong with it.
    fn enforce(&mut self, seal: &Seal, bound: &Bound) {
        let mut sealed: Vec<Step> = seal.bodies.iter().flat_map(|body| self.steps_of(body)).collect();
        sealed.sort();
        sealed.dedup();
        self.store.work += bound.arcs.len() as u64;
        if sealed.len() == bound.arcs.len() {
            return;
        }
        for arc in &bound.arcs {
            if sealed.binary_search(&self.store.vertex(arc.vertex).step).is_ok() || self.exhausted.is_some() {
                continue;
            }
            let suggested = if self.may_suggest(sealed.len()) { sealed.as_slice() } else { &[] };
            let keys = suggested
                .iter()
                .filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None });
            let vertex = self.store.vertex(arc.vertex);
            let (detail, note) = match &vertex.step {
                Step::Key(key) => {
                    (format!("the map is closed, and has no key {key:?}"), did_you_mean(key, keys))
                }
                Step::Index(_) => (format!("the list is closed at {} items", sealed.len()), None),
            };
            let error = Error::new(Code::Closed, self.store.path(arc.vertex), detail)
                .at(arc.site, "")
                .at(seal.site, "close()")
                .with_note(note);
            let error = Error { in_copy: self.store.is_copy(arc.vertex), ..error };
            self.store.edit(arc.vertex).term =
                Slot::Done(Arc::new(Term { taint: Taint::NONE, ..Term::conflict(error) }));
        }
    }

    fn early_read_was_wrong(&self, bound: &Bound, id: VertexId) -> Option<Error> {
        let origin = self.store.origin(id);
        let read = [origin, id].into_iter().filter_map(|id| self.store.read_early.get(&id));
        let is_stand_in = || matches!(self.store.vertex(origin).term, Slot::Busy);
        let changed = |(step, seen): (&Step, &usize)| {
            bound.arc(step, self.store).filter(|arc| self.store.vertex(arc.vertex).conjuncts.len() != *seen)
        };
        let arc = read.filter(|_| !is_stand_in()).flat_map(|reads| &reads.fields).find_map(changed)?;
        Some(self.error(
            Code::UnifyCycle,
            arc.vertex,
            arc.site,
            "this field is read to work out what is added to it",
        ))
    }
}
