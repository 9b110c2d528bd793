//! Alternatives and defaults.
//!
//! A term keeps its choices apart until it has a position. All that is certain is met first, and only then is
//! each choice multiplied in, so the order in which they were written cannot matter.
//!
//! In `({k: a} | {k: b}) & {k: b} & ({n: 1} | {n: 2})`, the certain part `{k: b}` leaves the first union one way
//! out, so that is certain too. Only the second is multiplied, into two branches and not four.

use std::mem::discriminant;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::bind::View;
use super::meet::{meet_bases, meet_scalars};
use super::reference::Miss;
use super::term::{Base, Candidate, Options, Part, Taint, Term};
use super::{Engine, Flags, Flow, Halt, Role, Scope, VertexId};
use crate::program::{ExprId, ExprKind, Uses};
use crate::value::Summary;
use crate::{Code, Error, Marks, Scalar, Shape, Site, Step, Value};

#[derive(Debug)]
pub(super) struct Branches {
    pub all: Vec<Branch>,
    /// They are what is left of a meet of several unions, so their order means nothing.
    pub multiplied: bool,
    /// What the trials read, the failed ones included.
    pub taint: Taint,
    /// An alternative failed only on values that data may change.
    pub revivable: bool,
    /// Those that were dropped as equal to another, though data may yet tell them apart.
    pub twins: Vec<Branch>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Branch {
    pub rank: u8,
    pub implied: bool,
    pub vertex: VertexId,
}

impl Branches {
    /// The strongest default, or the only alternative.
    pub fn chosen(&self) -> Option<&Branch> {
        match self.all.as_slice() {
            [only] => Some(only),
            all => all
                .iter()
                .filter(|branch| branch.rank > 0 && !branch.implied)
                .min_by_key(|branch| branch.rank),
        }
    }
}

impl Options {
    /// Whether a meet with the scalar leaves just the scalar, as it does for nearly every enum: some
    /// alternative admits it, and no default does.
    pub(super) fn plainly_admits(&self, scalar: &Scalar) -> bool {
        let base = Base::Scalar(scalar.clone());
        let admits = |term: &Term| {
            meet_bases(&base, &term.base).is_ok()
                && term.limits.as_ref().is_none_or(|limits| limits.check_scalar(scalar).is_ok())
        };
        // A meet of addresses may give another address.
        let mut admitting = self.candidates.iter().filter(|one| admits(&one.term)).peekable();
        self.flat
            && !matches!(scalar, Scalar::Address(_))
            && admitting.peek().is_some()
            && admitting.all(|one| one.rank == 0)
    }
}

/// The stronger of two ranks, where 0 is no default.
fn stronger(a: u8, b: u8) -> u8 {
    if a == 0 || b == 0 { a.max(b) } else { a.min(b) }
}

impl Engine<'_> {
    /// `a | b | c`.
    pub(super) fn alternatives(
        &mut self,
        operands: &[ExprId],
        expr: ExprId,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Term> {
        let mut candidates = Vec::with_capacity(operands.len());
        for operand in operands {
            let term = self.evaluate(*operand, scope, at);
            let term = self.as_alternative(term, *operand, scope, at);
            let mut term = self.without_itself(term, at, "one of its own alternatives")?;
            term.inherit(Flags::EXACT);
            match (&term.base, term.sole_choice()) {
                (Base::Conflict(error), _) if !self.is_excused(error, at) => {
                    return Err(error.clone().into());
                }
                (Base::Conflict(_) | Base::Absent, _) => {}
                (_, Some(options)) => {
                    self.spend(options.candidates.len(), at)?;
                    candidates.extend(options.candidates.iter().cloned().map(|mut candidate| {
                        // Among alternatives, only a map or a list admits more as a default than it does alone.
                        let is_container = matches!(candidate.term.base, Base::Container(_));
                        candidate.gate = candidate.gate.filter(|_| is_container);
                        candidate
                    }));
                }
                _ => candidates.push(Candidate::plain(term)),
            }
        }
        let site = self.program.site(expr);
        Ok(Term::of_part(Part::Choice(Arc::new(Options::new(candidates, false, Some(expr), site))), site))
    }

    /// Whether an alternative with this error just drops out. In a condition, a failure that did would be "not met".
    fn is_excused(&self, error: &Error, at: VertexId) -> bool {
        !(error.code.is_fault() || (error.code.is_failure() && self.store.vertex(at).within.condition))
    }

    pub(super) fn choose(&mut self, term: &Term, id: VertexId) -> View {
        let outer = std::mem::replace(&mut self.taint, term.taint);
        let branches = self.branches(term, id);
        let taint = std::mem::replace(&mut self.taint, outer);
        match branches {
            Ok(branches) => View::Choice(Branches { taint, ..branches }),
            Err(error) => View::Conflict(error),
        }
    }

    fn branches(&mut self, term: &Term, id: VertexId) -> Result<Branches, Arc<Error>> {
        if let Some(options) = term.sole_choice().filter(|options| options.flat) {
            self.spend(options.candidates.len(), id)?;
            return self.try_all(options.candidates.iter().cloned(), false, id)?.ok_or_else(|| {
                Arc::new(self.none_left(&Term::top(term.site), std::slice::from_ref(options), id))
            });
        }
        let mut certain = Term { marks: Marks::default(), copy_of: None, ..term.clone() };
        certain.parts.retain(|part| !matches!(part, Part::Notes(_)));
        let choices = certain
            .take_parts(|part| if let Part::Choice(options) = part { Some(options.clone()) } else { None });
        let choices = self.order_choices(choices, id)?;
        let multiplied = choices.iter().filter(|options| !options.lone).count() > 1;

        // A choice that the certain part leaves one way out of is certain too. That keeps a stack of
        // tagged unions linear.
        let tags: FxHashMap<_, _> =
            self.written_tags(&certain).map(|(step, scalar, _)| (step, scalar)).collect();
        let (mut met, mut open) = (certain.clone(), Vec::new());
        for options in &choices {
            self.spend(options.candidates.len(), id)?;
            let mut left: Vec<_> = options
                .candidates
                .iter()
                .filter(|one| one.gate.is_some() || !self.clashes(&certain, &tags, &one.term))
                .collect();
            match left.as_slice() {
                [only] if only.rank == 0 && only.gate.is_none() && !only.term.has_choice() => {
                    met = self.meet(met, only.term.clone(), id)
                }
                _ => open.push((std::mem::take(&mut left), options.lone)),
            }
        }
        let mut live = vec![Candidate::plain(met)];
        for (index, (candidates, lone)) in open.iter().enumerate() {
            if index > 0 && live.len() > 1 {
                live = self.prune(live, id);
            }
            live = self.multiply(&live, candidates, *lone, id)?;
        }

        if let Some(branches) = self.try_all(live.into_iter(), multiplied, id)? {
            return Ok(branches);
        }
        // The author's own message says more than that no alternative is left.
        let is_checked = matches!(certain.base, Base::Container(_))
            && certain.parts.iter().any(|part| matches!(part, Part::Check(_)));
        let alone = is_checked.then(|| self.hold_as(certain.clone(), Role::Alternative(id), id));
        let broken = alone.and_then(|alone| {
            self.freeze(alone).errors(false).into_iter().find(|error| error.code == Code::Must)
        });
        Err(broken.unwrap_or_else(|| {
            let mut error = self.none_left(&certain, &choices, id);
            if let Some(cause) = self.nearest_miss(&certain, &choices, id) {
                error.detail =
                    format!("{}; in the nearest, at {}: {}", error.detail, cause.path, cause.detail);
                error.note.clone_from(&cause.note);
            }
            Arc::new(error)
        }))
    }

    /// `None` when every candidate fails.
    fn try_all(
        &mut self,
        candidates: impl ExactSizeIterator<Item = Candidate>,
        multiplied: bool,
        id: VertexId,
    ) -> Result<Option<Branches>, Arc<Error>> {
        let mut branches = Branches {
            all: Vec::with_capacity(candidates.len()),
            multiplied,
            taint: Taint::NONE,
            revivable: false,
            twins: Vec::new(),
        };
        for Candidate { rank, term, gate } in candidates {
            let holds = self.try_branch(term, rank, false, id, &mut branches)?;
            if let Some((rank_left, gate)) = gate {
                self.try_branch(gate, if holds { 0 } else { rank_left }, holds, id, &mut branches)?;
            }
        }
        self.merge_defaults(&mut branches.all, id)?;
        self.drop_equal(&mut branches, id)?;
        Ok(Some(branches).filter(|branches| !branches.all.is_empty()))
    }

    /// The unions, each once, and then what the lone defaults come to: the strongest, met with each other.
    fn order_choices(
        &mut self,
        choices: Vec<Arc<Options>>,
        id: VertexId,
    ) -> Result<Vec<Arc<Options>>, Arc<Error>> {
        if choices.len() == 1 {
            return Ok(choices);
        }
        let (lone, mut unions): (Vec<_>, Vec<_>) = choices.into_iter().partition(|options| options.lone);
        let (program, mut texts) = (self.program, FxHashSet::default());
        let is_plain = |expr: &ExprId| program.expr(*expr).uses.is_plain();
        unions.retain(|options| {
            options.expr.filter(is_plain).is_none_or(|expr| {
                let has_lost_marks = options.is_unmarked && program.expr(expr).uses.has(Uses::MARK);
                texts.insert((self.written(expr, id).text().clone(), has_lost_marks))
            })
        });
        // Their order decides which alternatives are ever tried, and so what the value is seen to read.
        if unions.len() > 1 && !unions.iter().filter_map(|options| options.expr).all(|expr| is_plain(&expr)) {
            unions.sort_by_cached_key(|options| options.expr.map(|expr| self.written(expr, id)));
        }
        let defaults = || {
            lone.iter()
                .flat_map(|options| options.candidates.iter().map(|candidate| (candidate, options.site)))
        };
        let strongest = defaults().map(|(candidate, _)| candidate.rank).min();
        let mut strongest = defaults().filter(|(candidate, _)| Some(candidate.rank) == strongest);
        if let Some((first, site)) = strongest.next() {
            let mut merged = first.clone();
            for (other, _) in strongest {
                merged.term = self.meet_defaults(merged.term, other.term.clone(), id)?;
                merged.gate = merged
                    .gate
                    .zip(other.gate.clone())
                    .map(|((_, mine), (_, theirs))| (0, self.meet(mine, theirs, id)));
            }
            unions.push(Arc::new(Options::new(vec![merged], true, None, site)));
        }
        Ok(unions)
    }

    fn meet_defaults(&mut self, mine: Term, theirs: Term, id: VertexId) -> Result<Term, Arc<Error>> {
        let sides = [(mine.site, mine.describe()), (theirs.site, theirs.describe())];
        let met = self.meet(mine.clone(), theirs.clone(), id);
        if !self.fails(&met, id) || (self.fails(&mine, id) && self.fails(&theirs, id)) {
            return Ok(met);
        }
        let detail =
            format!("the defaults {} and {} have the same rank and disagree", sides[0].1, sides[1].1);
        Err(Arc::new(Error {
            sites: sides.into(),
            ..self.error(Code::PrefRankClash, id, Site::NONE, detail)
        }))
    }

    /// A quick "no", before anything is evaluated.
    fn clashes(&self, certain: &Term, tags: &FxHashMap<&Step, &Scalar>, other: &Term) -> bool {
        let differs =
            |(step, scalar, _)| tags.get(step).is_some_and(|tag| meet_scalars(tag, scalar).is_err());
        meet_bases(&certain.base, &other.base).is_err()
            || (!tags.is_empty() && self.written_tags(other).any(differs))
    }

    fn multiply(
        &mut self,
        live: &[Candidate],
        next: &[&Candidate],
        lone: bool,
        id: VertexId,
    ) -> Result<Vec<Candidate>, Arc<Error>> {
        // Two long enums meet by look-up, and not pair by pair.
        let key = |candidate: &Candidate| match &candidate.term.base {
            Base::Scalar(Scalar::Text(text)) if candidate.gate.is_none() => Some(Ok(text.clone())),
            Base::Scalar(Scalar::Number(number)) if candidate.gate.is_none() => {
                Some(Err(number.value().clone()))
            }
            _ => None,
        };
        let mut by_key: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        if live.len() > 1 {
            live.iter()
                .enumerate()
                .for_each(|(index, candidate)| by_key.entry(key(candidate)).or_default().push(index));
        }
        let mut products = Vec::with_capacity(next.len());
        for theirs in next {
            let partners: smallvec::SmallVec<[usize; 4]> = match key(theirs) {
                Some(key) if live.len() > 1 => {
                    [Some(key), None].iter().filter_map(|key| by_key.get(key)).flatten().copied().collect()
                }
                _ => (0..live.len()).collect(),
            };
            for mine in partners.into_iter().map(|index| &live[index]) {
                self.spend(mine.term.bulk() + theirs.term.bulk(), id)?;
                products.extend(self.combine(mine, theirs, lone, id));
            }
        }
        Ok(products)
    }

    fn combine(
        &mut self,
        mine: &Candidate,
        theirs: &Candidate,
        lone: bool,
        id: VertexId,
    ) -> Option<Candidate> {
        let mut meet = |a: &Term, b: &Term| {
            let met = meet_bases(&a.base, &b.base).is_ok().then(|| self.meet(a.clone(), b.clone(), id));
            met.filter(|met| !matches!(&met.base, Base::Conflict(error) if !error.code.is_fault()))
        };
        let overridden = |candidate: &'_ Candidate| {
            candidate.gate.clone().unwrap_or_else(|| (candidate.rank, candidate.term.clone()))
        };
        let gate =
            (mine.gate.is_some() || theirs.gate.is_some()).then(|| (overridden(mine), overridden(theirs)));
        let gate = gate
            .and_then(|((my_rank, a), (their_rank, b))| Some((stronger(my_rank, their_rank), meet(&a, &b)?)));
        match (meet(&mine.term, &theirs.term), gate) {
            (Some(term), gate) => Some(Candidate { rank: stronger(mine.rank, theirs.rank), term, gate }),
            // A lone default takes the place of an alternative's default, unless that one is the stronger.
            (None, Some(_)) if lone && mine.rank >= theirs.rank => None,
            (None, gate) => gate.map(|(rank, term)| Candidate { rank, term, gate: None }),
        }
    }

    fn fails(&mut self, term: &Term, id: VertexId) -> bool {
        if term.parts.is_empty() {
            return matches!(term.base, Base::Conflict(_));
        }
        let trial = self.hold_as(term.clone(), Role::Alternative(id), id);
        let summary = self.freeze(trial).summary;
        let fails = summary.has(Summary::CONFLICT) && !summary.has(Summary::FAULT);
        // What holds is tried again or ruled out later, and which of the two depends on the order of the unions.
        self.taint.add(if fails { Taint::of(summary) } else { Taint::NONE });
        fails
    }

    /// Drops what has failed, and repeats, before the next choice multiplies it.
    fn prune(&mut self, mut live: Vec<Candidate>, id: VertexId) -> Vec<Candidate> {
        let mut seen = FxHashSet::default();
        live.retain(|one| {
            one.gate.is_some()
                || !one.term.parts.is_empty()
                || seen.insert((one.rank, one.term.marks, one.term.describe()))
        });
        live.retain(|one| one.gate.is_some() || !self.fails(&one.term, id));
        live
    }

    /// Adds the branches that the term leaves, and says whether it left any.
    fn try_branch(
        &mut self,
        term: Term,
        rank: u8,
        implied: bool,
        id: VertexId,
        branches: &mut Branches,
    ) -> Result<bool, Arc<Error>> {
        let vertex = self.hold_as(term, Role::Alternative(id), id);
        let value = self.freeze(vertex);
        self.taint.add(Taint::of(value.summary));
        if value.summary.has(Summary::CONFLICT) {
            let errors = value.errors(false);
            if errors.iter().all(|error| error.provisional) {
                branches.revivable = true;
                self.taint.add(Taint::UNSURE);
            }
            return errors.into_iter().find(|error| !self.is_excused(error, id)).map_or(Ok(false), Err);
        }
        let nested =
            if rank == 0 && matches!(value.shape, Shape::Choice(_)) { self.view(vertex) } else { None };
        match nested.as_deref() {
            Some(View::Choice(inner)) => {
                branches.multiplied |= inner.multiplied;
                branches.revivable |= inner.revivable;
                branches.twins.extend(&inner.twins);
                branches.all.extend(
                    inner.all.iter().map(|branch| Branch { implied: implied || branch.implied, ..*branch }),
                );
            }
            _ => branches.all.push(Branch { rank, implied, vertex }),
        }
        Ok(true)
    }

    /// Why a container does not fit the alternative that was most likely meant: the one whose tags it has, or
    /// else the one that declares most of its members.
    fn nearest_miss(&mut self, certain: &Term, choices: &[Arc<Options>], id: VertexId) -> Option<Arc<Error>> {
        // Nobody reads why an alternative or a condition failed.
        let is_tried = |id| {
            matches!(self.store.vertex(id).role, Role::Alternative(_) | Role::Condition(_) | Role::Pattern(_))
        };
        let ([options], Base::Container(_), false) =
            (choices, &certain.base, self.store.lineage(id).any(is_tried))
        else {
            return None;
        };
        let tags: FxHashMap<_, _> =
            self.written_tags(certain).map(|(step, scalar, _)| (step, scalar)).collect();
        let steps = |term: &Term| {
            term.pieces().flat_map(|piece| self.steps_of(&piece.body)).collect::<FxHashSet<_>>()
        };
        let given = steps(certain);
        let fitting = options.candidates.iter().filter(|one| !self.clashes(certain, &tags, &one.term));
        let mut ranked: Vec<_> =
            fitting.map(|one| (steps(&one.term).intersection(&given).count(), one)).collect();
        ranked.sort_by_key(|(shared, _)| *shared);
        let nearest = match ranked[..] {
            [(_, only)] => only,
            [.., (second, _), (first, nearest)] if first > second => nearest,
            _ => return None,
        };
        let (taint, met) = (self.taint, self.meet(certain.clone(), nearest.term.clone(), id));
        let trial = self.hold_as(met, Role::Alternative(id), id);
        let cause = self.freeze(trial).errors(false).into_iter().next();
        self.taint = taint;
        cause
    }

    fn none_left(&mut self, certain: &Term, choices: &[Arc<Options>], id: VertexId) -> Error {
        const MOST_SHOWN: usize = 12;
        let mut sites = Vec::new();
        for options in choices.iter().take(2) {
            let shown = options
                .candidates
                .iter()
                .take(MOST_SHOWN)
                .map(|one| "*".repeat(one.rank.into()) + &one.term.describe());
            let more = (options.candidates.len() > MOST_SHOWN).then(|| "...".to_owned());
            sites.push((options.site, shown.chain(more).collect::<Vec<_>>().join("|")));
        }
        let allowed = sites.first().map(|(_, text)| text.clone()).unwrap_or_default();
        let detail = if certain.is_blank() {
            "no alternative is left".to_owned()
        } else {
            sites.push((certain.site, certain.describe()));
            format!("{} fits none of {allowed}", certain.describe())
        };
        Error { sites, ..self.error(Code::Empty, id, Site::NONE, detail) }
    }

    /// Equal alternatives collapse onto the first, and an implied one onto any that is written.
    fn drop_equal(
        &mut self,
        Branches { all: branches, twins, .. }: &mut Branches,
        id: VertexId,
    ) -> Result<(), Arc<Error>> {
        #[derive(PartialEq, Eq, Hash, Clone)]
        enum Identity {
            Scalar(Scalar),
            Text(String),
            /// Nothing else has its outline, so there is no need to print it.
            Alone(VertexId),
        }
        const FEW: usize = 12;
        if branches.len() == 1 {
            return Ok(());
        }
        let values: Vec<_> = branches.iter().map(|branch| self.freeze(branch.vertex)).collect();
        let awaits_data = self.awaits_data();
        let varies = |value: &Value| awaits_data && value.may_vary();
        let may_be_equal = |a: &Value, b: &Value| match (&a.shape, &b.shape) {
            (Shape::Scalar(a), Shape::Scalar(b)) => a == b,
            _ if varies(a) || varies(b) => false,
            (Shape::Kind(mine), Shape::Kind(theirs)) => mine == theirs || a.limits.is_some(),
            (a, b) => discriminant(a) == discriminant(b),
        };
        if values.len() <= FEW
            && values.iter().enumerate().all(|(index, a)| !values[..index].iter().any(|b| may_be_equal(a, b)))
        {
            return Ok(());
        }
        let outline = |value: &Value| (value.summary.size, value.sketch(3));
        let is_scalar = |value: &Value| matches!(value.shape, Shape::Scalar(_));
        let outlines: Vec<_> =
            values.iter().map(|value| (!is_scalar(value)).then(|| outline(value))).collect();
        let mut alike = FxHashMap::<_, usize>::with_capacity_and_hasher(values.len(), FxBuildHasher);
        outlines.iter().flatten().for_each(|outline| *alike.entry(outline).or_default() += 1);
        let mut identities = Vec::with_capacity(values.len());
        for ((value, branch), outline) in values.iter().zip(branches.iter()).zip(&outlines) {
            identities.push(match &value.shape {
                Shape::Scalar(scalar) if value.notes.is_none() => Identity::Scalar(scalar.clone()),
                _ if outline.as_ref().is_some_and(|outline| alike.get(outline) == Some(&1))
                    || varies(value) =>
                {
                    Identity::Alone(branch.vertex)
                }
                _ => {
                    self.spend(value.summary.size as usize / 4, id)?;
                    Identity::Text(value.identity())
                }
            });
        }
        let has_implied = branches.iter().any(|branch| branch.implied);
        let written = branches.iter().zip(&identities).filter(|(branch, _)| has_implied && !branch.implied);
        let written: FxHashSet<_> = written.map(|(_, identity)| identity).collect();
        let mut seen = FxHashSet::with_capacity_and_hasher(values.len(), FxBuildHasher);
        let mut rest = identities.iter().zip(&values);
        branches.retain(|branch| {
            rest.next().is_some_and(|(identity, value)| {
                let is_new =
                    !(branch.implied && written.contains(identity)) && seen.insert((branch.rank, identity));
                twins.extend((!is_new && value.summary.has(Summary::REFERS)).then_some(*branch));
                is_new
            })
        });
        Ok(())
    }

    /// Defaults of one rank are met into one.
    fn merge_defaults(&mut self, branches: &mut Vec<Branch>, id: VertexId) -> Result<(), Arc<Error>> {
        let mut index = 0;
        while let Some(&Branch { rank, implied, vertex }) = branches.get(index) {
            let is_twin = |other: &Branch| other.rank == rank && !other.implied;
            let first = if rank > 0 && !implied { branches[..index].iter().position(is_twin) } else { None };
            let Some(first) = first else {
                index += 1;
                continue;
            };
            let (mine, theirs) =
                (self.copy(branches[first].vertex, Scope::ROOT, id), self.copy(vertex, Scope::ROOT, id));
            let met = self.meet_defaults(mine, theirs, id)?;
            branches[first].vertex = self.hold_as(met, Role::Alternative(id), id);
            branches.remove(index);
        }
        Ok(())
    }

    /// What is left of a term's alternatives, without the implied ones.
    pub(super) fn surviving_candidates(
        &mut self,
        term: Term,
        at: VertexId,
    ) -> Result<Vec<Candidate>, Arc<Error>> {
        let holder = self.hold(term.clone(), at);
        let written = self.branches(&term, holder)?.all.into_iter().filter(|branch| !branch.implied);
        Ok(written
            .filter_map(|branch| {
                Some(Candidate {
                    rank: branch.rank,
                    term: self.term(branch.vertex)?.as_ref().clone(),
                    gate: None,
                })
            })
            .collect())
    }

    /// A path enters a choice by its default or its only alternative.
    pub(super) fn step_into_choice(
        &mut self,
        from: VertexId,
        branches: &Branches,
        step: &Step,
        at: VertexId,
    ) -> Result<VertexId, Miss> {
        let found = match branches.chosen() {
            Some(branch) => {
                if branches.all.len() > 1 {
                    self.taint.add(Taint::UNSURE);
                }
                self.step(branch.vertex, step, at)
            }
            None if branches.all.iter().any(|branch| self.step(branch.vertex, step, at).is_ok()) => {
                Err(Miss::Halt(Halt::Stuck))
            }
            None => Err(Miss::NoMember(from, step.clone())),
        };
        match found {
            // Data may bring back an alternative that has the member.
            Err(Miss::NoMember(..)) if branches.revivable => Err(Miss::Halt(Halt::Stuck)),
            found => found,
        }
    }
}

impl<'p> Engine<'p> {
    /// Each key to which a written map of the term gives a scalar, and whether it is optional there.
    pub(super) fn written_tags(&self, term: &Term) -> impl Iterator<Item = (&'p Step, &'p Scalar, bool)> {
        let program = self.program;
        let literals = term
            .pieces()
            .filter_map(|piece| self.literal(&piece.body))
            .filter(move |_| !program.has_free_holes);
        literals.flat_map(move |literal| program.entries(literal)).filter_map(move |entry| {
            match &program.expr(entry.value).kind {
                ExprKind::Scalar(scalar) => Some((&entry.step, scalar, entry.optional)),
                _ => None,
            }
        })
    }
}
