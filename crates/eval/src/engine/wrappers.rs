//! Changes to a whole term: seals, defaults, `pref`, `super`, and the flags that a copy hands down.

use std::sync::Arc;

use super::bind::View;
use super::term::{
    Base, Body, Built, BuiltEntry, Candidate, Options, Part, Placing, Seal, Stuck, Term, Wrapper,
};
use super::{Conjunct, Engine, Flags, Scope, Source, VertexId};
use crate::value::Written;
use crate::{Kind, Limits, Marks, Scalar, Site, deeper};

impl Term {
    /// Visits this term, then the terms of its alternatives at every depth.
    pub(super) fn for_each_term(&mut self, depth: usize, visit: &mut impl FnMut(&mut Term)) {
        visit(self);
        for part in &mut self.parts {
            if let Part::Choice(options) = part
                && !options.flat
            {
                for term in Arc::make_mut(options).candidates.iter_mut().flat_map(Candidate::terms_mut) {
                    deeper(depth + 1, || term.for_each_term(depth + 1, visit));
                }
            }
        }
    }

    pub(super) fn for_each_placing(&mut self, visit: &mut impl FnMut(&mut Placing)) {
        self.for_each_term(0, &mut |term| term.placings().for_each(&mut *visit));
    }

    fn placings(&mut self) -> impl Iterator<Item = &mut Placing> {
        self.parts.iter_mut().filter_map(|part| match part {
            Part::Piece(piece) => Some(&mut piece.placing),
            Part::Check(closure) | Part::Link(closure) | Part::Hole(closure) => Some(&mut closure.placing),
            Part::Stuck(stuck) => Some(&mut Arc::make_mut(stuck).closure.placing),
            Part::Seal(_) | Part::Choice(_) | Part::Recursion(_) | Part::Notes(_) => None,
        })
    }

    /// Hands flags down to everything in the term.
    pub(super) fn inherit(&mut self, flags: Flags) {
        if self.parts.is_empty() && self.copy_of.is_none() && !self.marks.any() {
            return;
        }
        self.for_each_term(0, &mut |term| {
            if flags.has(Flags::UNMARKED) {
                term.marks = Marks::default();
            }
            if let Some(copy) = &mut term.copy_of {
                copy.flags = copy.flags.and(flags);
            }
            let is_fixed = flags.has(Flags::EXACT)
                && matches!(term.base, Base::Container(Kind::List))
                && !term.pieces().any(|piece| piece.placing.flags.has(Flags::OPEN_ENDED));
            let flags = if is_fixed { flags.and(Flags::FIXED_LENGTH) } else { flags };
            term.placings().for_each(|placing| placing.flags = placing.flags.and(flags));
            for part in &mut term.parts {
                match part {
                    Part::Recursion(deferred) => Arc::make_mut(deferred).flags = deferred.flags.and(flags),
                    Part::Choice(options) if flags.has(Flags::UNMARKED) && !options.flat => {
                        Arc::make_mut(options).is_unmarked = true
                    }
                    _ => {}
                }
            }
        });
    }

    pub(super) fn open(&mut self) {
        self.for_each_term(0, &mut |term| {
            term.copy_of = None;
            term.parts.retain(|part| !matches!(part, Part::Seal(_)));
            for part in &mut term.parts {
                match part {
                    Part::Recursion(deferred) => {
                        let deferred = Arc::make_mut(deferred);
                        (deferred.opened, deferred.seal) = (true, None);
                    }
                    Part::Choice(options) if !options.flat => Arc::make_mut(options).expr = None,
                    Part::Stuck(stuck) => {
                        let wrappers = &mut Arc::make_mut(stuck).wrappers;
                        wrappers.retain(|wrapper| !matches!(wrapper, Wrapper::Close(_)));
                        wrappers.push(Wrapper::Open);
                    }
                    _ => {}
                }
            }
        });
    }

    /// The number of terms and parts that a copy has to touch.
    pub(super) fn bulk(&self) -> usize {
        let nested = |part: &Part| match part {
            Part::Choice(options) if !options.flat => options.bulk,
            _ => 1,
        };
        1 + self.parts.iter().map(nested).sum::<usize>()
    }
}

impl Engine<'_> {
    pub(super) fn close(&mut self, term: Term, site: Site, at: VertexId) -> Term {
        self.seal(term, Seal { bodies: Default::default(), site }, at)
    }

    /// `seal` holds the keys from around the term. Each alternative is sealed with those and its own.
    pub(super) fn seal(&mut self, mut term: Term, mut seal: Seal, at: VertexId) -> Term {
        if let Err(error) = self.spend(term.parts.len() + seal.bodies.len(), at) {
            return Term::conflict(error);
        }
        term.copy_of = None;
        for piece in term.pieces().filter(|piece| !matches!(piece.body, Body::Write(..))) {
            seal.bodies.push(piece.body.clone());
        }
        let (program, awaits_data) = (self.program, self.awaits_data());
        let adds_keys = |part: &Part| match part {
            Part::Stuck(stuck) => awaits_data && stuck.gives_a_value(program),
            part => matches!(part, Part::Choice(_) | Part::Recursion(_)),
        };
        let Some(first) = term.parts.iter().position(|part| matches!(part, Part::Choice(_))) else {
            let mut is_deferred = false;
            for part in term.parts.iter_mut().filter(|part| adds_keys(part)) {
                match part {
                    Part::Recursion(deferred) => {
                        _ = Arc::make_mut(deferred).seal.get_or_insert_with(|| seal.clone())
                    }
                    Part::Stuck(stuck) => Arc::make_mut(stuck).wrappers.push(Wrapper::Close(seal.clone())),
                    _ => {}
                }
                is_deferred = true;
            }
            if !is_deferred && !seal.bodies.is_empty() {
                term.parts.push(Part::Seal(seal));
            }
            return term;
        };
        let Part::Choice(options) = term.parts.remove(first) else { return term };
        // Further choices go inside the first, so that each combination gets its own seal.
        let others = term.take_parts(|part| adds_keys(part).then(|| part.clone()));
        let Options { mut candidates, lone, site, .. } = Arc::unwrap_or_clone(options);
        for inner in candidates.iter_mut().flat_map(Candidate::terms_mut) {
            let mut whole = std::mem::replace(inner, Term::top(site));
            whole.parts.extend(others.iter().cloned());
            *inner = self.nested(at, |engine| engine.seal(whole, seal.clone(), at));
        }
        term.parts.push(Part::Choice(Arc::new(Options::new(candidates, lone, None, site))));
        term
    }

    /// `*term`.
    pub(super) fn default(&mut self, mut term: Term, site: Site, scope: Scope, at: VertexId) -> Term {
        if matches!(term.base, Base::Conflict(_) | Base::Absent) {
            return term;
        }
        let candidate = match term
            .sole_choice()
            .filter(|options| options.lone)
            .and_then(|options| options.candidates.first())
        {
            Some(inner) => Candidate { rank: inner.rank.saturating_add(1), ..inner.clone() },
            None => {
                term.inherit(Flags::EXACT);
                let mut gate = self.lift(term.clone(), scope, at);
                gate.inherit(Flags::EXACT);
                Candidate { rank: 1, term, gate: Some((0, gate)) }
            }
        };
        Term::of_part(Part::Choice(Arc::new(Options::new(vec![candidate], true, None, site))), site)
    }

    /// `pref(term)`. A container's children are changed when it is bound, so they still follow it elsewhere.
    pub(super) fn prefer(&mut self, mut term: Term, scope: Scope, at: VertexId) -> Term {
        let site = term.site;
        term.copy_of = None;
        let is_read = |stuck: &Arc<Stuck>| stuck.gives_a_value(self.program) && !stuck.is_match(self.program);
        if term.sole_choice().is_some_and(|options| options.lone)
            || (self.awaits_data() && term.may_vanish && term.stuck().any(is_read))
            || (matches!(term.base, Base::Scalar(_)) && !term.has_choice())
        {
            return Term { marks: term.marks, ..self.default(term, site, scope, at) };
        }
        term.for_each_term(0, &mut |inner| inner.copy_of = None);
        term.for_each_placing(&mut |placing| placing.flags = placing.flags.and(Flags::PREFER));
        for part in &mut term.parts {
            if let Part::Stuck(stuck) = part {
                Arc::make_mut(stuck).wrappers.push(Wrapper::Pref);
            }
            let Part::Choice(options) = part else { continue };
            let options = Arc::make_mut(options);
            options.expr = None;
            // Several scalars cannot all be the default.
            let candidates = options.candidates.iter_mut();
            let scalars: Vec<_> = candidates
                .filter_map(|one| {
                    if let Base::Scalar(scalar) = &one.term.base {
                        Some((scalar, &mut one.rank))
                    } else {
                        None
                    }
                })
                .collect();
            if scalars.windows(2).all(|pair| pair[0].0 == pair[1].0) {
                scalars.into_iter().for_each(|(_, rank)| *rank = rank.saturating_add(1));
            }
        }
        term
    }

    /// `super(term)`.
    pub(super) fn lift(&mut self, mut term: Term, scope: Scope, at: VertexId) -> Term {
        term.copy_of = None;
        if term.has_choice() {
            return self.lift_alternatives(term, scope, at);
        }
        term.parts.retain(|part| !matches!(part, Part::Check(_) | Part::Link(_) | Part::Notes(_)));
        for part in &mut term.parts {
            if let Part::Stuck(stuck) = part {
                let stuck = Arc::make_mut(stuck);
                stuck.text = Written::new(format!("super({})", stuck.text.text()));
                stuck.wrappers.push(Wrapper::Super);
            }
        }
        let limits = term.limits.take();
        term.base = match term.base {
            Base::Container(_) => return self.lift_children(term, scope, at),
            Base::Scalar(Scalar::Null) | Base::Absent | Base::Conflict(_) => return term,
            Base::Scalar(scalar) => Base::Kind(scalar.kind()),
            Base::Kind(Kind::Top) => {
                Base::Kind(limits.as_deref().and_then(Limits::domain).unwrap_or(Kind::Top))
            }
            Base::Kind(kind) if limits.is_some() || (self.awaits_data() && term.stuck().next().is_some()) => {
                Base::Kind(kind)
            }
            Base::Kind(kind) => Base::Kind(kind.parent()),
        };
        term
    }

    fn lift_alternatives(&mut self, term: Term, scope: Scope, at: VertexId) -> Term {
        let (site, marks) = (term.site, term.marks);
        let candidates = match term.sole_choice() {
            Some(options) => options.candidates.clone(),
            None => match self.surviving_candidates(term, at) {
                Ok(candidates) => candidates,
                Err(error) => return Term::conflict(error),
            },
        };
        let lifted = candidates
            .into_iter()
            .map(|one| Candidate::plain(self.nested(at, |engine| engine.lift(one.term, scope, at))));
        let options = Options::new(lifted.collect(), false, None, site);
        Term { marks, ..Term::of_part(Part::Choice(Arc::new(options)), site) }
    }

    /// The same container, with the whole of each child lifted when that is asked for.
    fn lift_children(&mut self, mut term: Term, scope: Scope, at: VertexId) -> Term {
        let holder = self.hold(term.clone(), at);
        let view = self.view(holder);
        let bound = match view.as_deref() {
            Some(View::Container(bound)) => bound,
            Some(View::Conflict(error)) => return Term::conflict(error.clone()),
            _ => return term,
        };
        let entries = bound.arcs.iter().map(|arc| {
            let step = self.store.vertex(arc.vertex).step.clone();
            BuiltEntry {
                step,
                optional: arc.optional,
                site: arc.site,
                source: Source::Copy(arc.vertex),
                flags: Flags::LIFT,
                hole: None,
            }
        });
        let templates = match bound.templates.as_slice() {
            [] => Vec::new(),
            [only] => vec![only.clone().with(Flags::LIFT)],
            all @ [first, ..] => {
                let met = Conjunct::new(Source::All(all.into()), first.scope);
                vec![met.with(Flags::LIFT).with(Flags::TEMPLATED)]
            }
        };
        let body = Body::Built(Arc::new(Built { entries: entries.collect(), templates }));
        term.parts.retain(|part| !matches!(part, Part::Piece(_) | Part::Seal(_) | Part::Recursion(_)));
        term.parts.extend(bound.closed.map(|site| Part::Seal(Seal { bodies: [body.clone()].into(), site })));
        term.parts.append(
            &mut Term::container(bound.kind, body, scope, term.site)
                .open_ended(!bound.templates.is_empty())
                .parts,
        );
        term
    }
}
