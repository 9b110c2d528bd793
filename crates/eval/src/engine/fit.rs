//! Reading a vertex as an operand: its members, and whether it already satisfies a pattern.

use rustc_hash::FxHashSet;

use super::bind::{Bound, View};
use super::meet::meet_scalars;
use super::term::{Base, Taint};
use super::{Engine, Flow, Halt, VertexId};
use crate::value::Summary;
use crate::{Code, Doubt, Kind, Limits, Shape, Site, Step, Truth, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    /// The value is not concrete enough to say.
    Maybe,
    /// The value is an open choice, and one of its alternatives fits.
    Possibly,
    Yes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strictness {
    /// The meet would hold and change nothing.
    Satisfies,
    /// The meet would hold, perhaps by adding members.
    Meets,
    /// The meet could still hold, whatever else comes to be met with the value.
    CouldMeet,
}

impl Fit {
    pub fn of(fits: bool) -> Fit {
        if fits { Fit::Yes } else { Fit::No }
    }

    pub fn truth(self) -> Truth {
        match self {
            Fit::No => Truth::NotMet,
            Fit::Yes => Truth::Met,
            Fit::Maybe | Fit::Possibly => Truth::Unknown(Doubt::Absent),
        }
    }

    pub fn all(mut fits: impl Iterator<Item = Fit>) -> Fit {
        fits.try_fold(Fit::Yes, |all, fit| (fit != Fit::No).then_some(all.min(fit))).unwrap_or(Fit::No)
    }

    pub fn any(mut fits: impl Iterator<Item = Fit>) -> Fit {
        fits.try_fold(Fit::No, |any, fit| (fit != Fit::Yes).then_some(any.max(fit))).unwrap_or(Fit::Yes)
    }
}

impl From<Truth> for Fit {
    fn from(truth: Truth) -> Fit {
        match truth {
            Truth::Met => Fit::Yes,
            Truth::NotMet => Fit::No,
            Truth::Unknown(_) => Fit::Maybe,
        }
    }
}

impl Engine<'_> {
    /// The vertex that holds the value as an operand sees it: through its default, or its only alternative.
    pub(super) fn settled(&mut self, mut id: VertexId) -> Flow<VertexId> {
        loop {
            let Some(view) = self.view(id) else {
                return self.refuse(
                    Code::PathCycle,
                    id,
                    Site::NONE,
                    "this value is needed to work itself out",
                );
            };
            match view.as_ref() {
                View::Conflict(error) => return Err(error.clone().into()),
                View::Choice(branches) if let Some(branch) = branches.chosen() => {
                    if branches.all.len() > 1 {
                        self.taint.add(Taint::UNSURE);
                    }
                    id = branch.vertex;
                }
                View::Leaf | View::Container(_) | View::Choice(_) => return Ok(id),
            }
        }
    }

    /// The children that generation would keep.
    pub(super) fn members(&mut self, bound: &Bound, at: VertexId) -> Flow<Vec<VertexId>> {
        self.spend(bound.arcs.len(), at)?;
        if !bound.templates.is_empty() {
            self.taint.add(Taint::UNSURE);
        }
        let mut members = Vec::with_capacity(bound.arcs.len());
        for arc in &bound.arcs {
            if self.is_member(arc)? {
                members.push(arc.vertex);
            }
        }
        Ok(members)
    }

    pub(super) fn is_member(&mut self, arc: &super::bind::Child) -> Flow<bool> {
        let Some(term) = self.term(arc.vertex) else {
            return self.refuse(
                Code::PathCycle,
                arc.vertex,
                arc.site,
                "this value reads the container that holds it",
            );
        };
        if term.marks.any() || matches!(term.base, Base::Absent) {
            return Ok(false);
        }
        if term.has_marked_alternative() && self.freeze(arc.vertex).marks.any() {
            return Ok(false);
        }
        if self.awaits_data() && term.waits() && (arc.optional || term.taint.has(Taint::FORGIVING)) {
            return Err(Halt::Stuck);
        }
        if !arc.optional {
            return Ok(true);
        }
        self.taint.add(Taint::UNSURE);
        let value = self.freeze(arc.vertex);
        self.spend(value.summary.size as usize / 4, arc.vertex)?;
        Ok(value.summary.has(Summary::CONFLICT) || value.fills_an_optional_key())
    }

    pub(super) fn over_members(
        &mut self,
        id: VertexId,
        kind: Kind,
        judge: impl FnOnce(&mut Self, &[VertexId]) -> Fit,
    ) -> Fit {
        match self.view(id).as_deref() {
            Some(View::Container(bound)) if kind.covers(bound.kind) => {
                self.members(bound, id).map_or(Fit::Maybe, |members| judge(self, &members))
            }
            _ => Fit::No,
        }
    }

    pub(super) fn fit(&mut self, id: VertexId, pattern: &Value, strictness: Strictness) -> Fit {
        // Conditions that name each other without descending would never end.
        if self.spend(2, id).is_err() {
            return Fit::Maybe;
        }
        self.nested(id, |engine| engine.fit_here(id, pattern, strictness))
    }

    fn fit_here(&mut self, id: VertexId, pattern: &Value, strictness: Strictness) -> Fit {
        let is_final = strictness != Strictness::CouldMeet;
        let Ok(id) = (if is_final { self.settled(id) } else { Ok(id) }) else { return Fit::Maybe };
        let (Some(term), Some(view)) = (self.term(id), self.view(id)) else { return Fit::Maybe };
        if let View::Choice(branches) = view.as_ref() {
            let fits: Vec<Fit> =
                branches.all.iter().map(|branch| self.fit(branch.vertex, pattern, strictness)).collect();
            return if Fit::all(fits.iter().copied()) == Fit::Yes {
                Fit::Yes
            } else {
                Fit::any(fits.into_iter()).min(Fit::Possibly)
            };
        }
        let shape = match (&pattern.shape, &term.base, view.as_ref()) {
            (Shape::Conflict(error), ..) => {
                return if error.code.is_failure() { Fit::Maybe } else { Fit::No };
            }
            (Shape::Absent, ..) => return Fit::Yes,
            (Shape::Waiting(waiting), ..) => return self.fit(id, &waiting.known, strictness).min(Fit::Maybe),
            (Shape::Choice(choice), ..) => {
                return Fit::any(
                    choice
                        .alternatives
                        .iter()
                        .map(|alternative| self.fit(id, &alternative.value, strictness)),
                );
            }
            (Shape::Recursion(recursion), ..) => {
                let target = VertexId(recursion.vertex);
                if self.is_busy(target) {
                    return Fit::Maybe;
                }
                let target = self.freeze(target);
                let names_itself =
                    matches!(&target.shape, Shape::Recursion(next) if next.vertex == recursion.vertex);
                return if names_itself { Fit::Maybe } else { self.fit(id, &target, strictness) };
            }
            (Shape::Kind(Kind::Top), ..) if pattern.limits.is_none() && pattern.checks.is_empty() => {
                return Fit::Yes;
            }
            (_, base, _) if term.waits() && !matches!(base, Base::Scalar(_)) => return Fit::Maybe,
            (_, Base::Kind(kind), _) => {
                let implied = term.limits.as_ref().and_then(|limits| kind.meet(limits.domain()?));
                return fit_of_kind(implied.unwrap_or(*kind), pattern);
            }
            (Shape::Scalar(wanted), Base::Scalar(scalar), _) => Fit::of(
                meet_scalars(scalar, wanted) == Ok(scalar)
                    || scalar.as_number().is_some() && meet_scalars(scalar, wanted).is_ok(),
            ),
            (Shape::Kind(kind), Base::Scalar(scalar), _) => Fit::of(kind.admits(scalar)),
            (Shape::Kind(kind), Base::Container(container), _) => Fit::of(kind.covers(*container)),
            (Shape::Map(_), _, View::Container(bound)) if bound.kind == Kind::Map => {
                self.container_fit(bound, pattern, strictness)
            }
            (Shape::List(_), _, View::Container(bound)) if bound.kind == Kind::List => {
                self.container_fit(bound, pattern, strictness)
            }
            _ => Fit::No,
        };
        if shape == Fit::No || !(is_final || matches!(term.base, Base::Scalar(_))) {
            return shape;
        }
        let limits = pattern.limits.as_ref().map_or(Fit::Yes, |limits| self.within_limits(id, limits));
        Fit::all(
            [shape, limits]
                .into_iter()
                .chain(pattern.checks.iter().map(|check| self.passes(id, &check.rule, strictness))),
        )
    }

    /// Looks only at the members that the pattern speaks of, so a map can test itself from the inside.
    fn container_fit(&mut self, bound: &Bound, pattern: &Value, strictness: Strictness) -> Fit {
        let (template, is_closed, is_exact) = match &pattern.shape {
            Shape::Map(map) => (&map.template, map.closed.is_some(), false),
            Shape::List(list) => (&list.template, list.closed.is_some(), list.exact),
            _ => return Fit::No,
        };
        let may_grow = strictness == Strictness::CouldMeet && pattern.children().len() > bound.arcs.len();
        let mut fit = Fit::of(!is_exact || may_grow || pattern.children().len() == bound.arcs.len());
        for (step, wanted) in pattern.children() {
            let is_optional = matches!((&pattern.shape, &step), (Shape::Map(map), Step::Key(key)) if map.field(key).is_some_and(|field| field.optional));
            let may_be_absent = is_optional || wanted.marks.any() || matches!(wanted.shape, Shape::Absent);
            fit = fit.min(match bound.arc(&step, self.store).map(|arc| (arc.vertex, self.is_member(arc))) {
                Some((member, Ok(true))) => self.fit(member, wanted, strictness),
                Some((_, Err(_))) => Fit::Maybe,
                Some(_) if strictness == Strictness::CouldMeet => Fit::Maybe,
                Some((member, Ok(false))) if strictness == Strictness::Meets => {
                    Fit::of(self.fit(member, wanted, strictness) != Fit::No)
                }
                _ if strictness != Strictness::Satisfies => Fit::of(bound.closed.is_none() || may_be_absent),
                _ => {
                    self.taint.add(Taint::UNSURE);
                    Fit::of(may_be_absent)
                }
            });
            if fit == Fit::No {
                return fit;
            }
        }
        if template.is_none() && !is_closed {
            return fit;
        }
        let others = bound.arcs.iter().map(|arc| {
            match (pattern.child(&self.store.vertex(arc.vertex).step), template) {
                (Some(_), _) => Fit::Yes,
                _ if matches!(self.is_member(arc), Ok(false)) => Fit::Yes,
                (None, Some(template)) if !is_closed => self.fit(arc.vertex, &template.value, strictness),
                (None, _) => Fit::No,
            }
        });
        fit.min(Fit::all(others))
    }

    pub(super) fn within_limits(&mut self, id: VertexId, limits: &Limits) -> Fit {
        if let Some(Base::Scalar(scalar)) = self.term(id).as_ref().map(|term| &term.base) {
            return Fit::of(limits.check_scalar(scalar).is_ok());
        }
        self.over_members(id, Kind::Top, |engine, members| {
            let length = Fit::of(limits.check_container(members.len()).is_ok());
            Fit::all(
                std::iter::once(length)
                    .chain(limits.unique.iter().map(|(key, _)| engine.all_differ(members, key.as_deref()))),
            )
        })
    }

    fn all_differ(&mut self, members: &[VertexId], key: Option<&str>) -> Fit {
        let mut seen = FxHashSet::default();
        Fit::all(members.iter().map(|member| {
            let value = self.freeze(*member);
            let Some(value) = key.map_or(Some(&value), |key| value.child(&Step::from(key))) else {
                return Fit::No;
            };
            match self.spend(value.summary.size as usize, *member).ok().and_then(|()| value.concrete_canon())
            {
                Some(text) => Fit::of(seen.insert(text)),
                None => Fit::Maybe,
            }
        }))
    }

    /// A pattern's value, or the fault or the failure in it.
    pub(super) fn pattern(&mut self, vertex: VertexId) -> Flow<std::sync::Arc<Value>> {
        let pattern = self.freeze(vertex);
        let failure = || pattern.errors(false).into_iter().find(|error| error.code.is_failure());
        match (pattern.fault(), failure()) {
            // It failed on a default, or on a container that is still empty, and data may mend that.
            (None, Some(failure)) if failure.provisional && !self.awaits_data() => Err(Halt::Stuck),
            (Some(error), _) | (None, Some(error)) => Err(Halt::Error(error)),
            (None, None) => Ok(pattern),
        }
    }
}

/// For a value that is still only a kind.
fn fit_of_kind(kind: Kind, pattern: &Value) -> Fit {
    let wanted = match &pattern.shape {
        Shape::Kind(wanted)
            if wanted.covers(kind) && pattern.limits.is_none() && pattern.checks.is_empty() =>
        {
            return Fit::Yes;
        }
        Shape::Kind(wanted) => *wanted,
        Shape::Scalar(scalar) => scalar.kind(),
        Shape::Map(_) => Kind::Map,
        Shape::List(_) => Kind::List,
        _ => Kind::Top,
    };
    // Inert data has no leaves, so any kind of number may come to fit any other.
    let both_numbers = Kind::Number.covers(kind) && Kind::Number.covers(wanted);
    if both_numbers || kind.meet(wanted).is_some() { Fit::Maybe } else { Fit::No }
}
