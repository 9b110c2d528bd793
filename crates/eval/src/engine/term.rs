//! A value one level deep, not yet bound to a position.

use std::sync::Arc;

use smallvec::SmallVec;

use super::store::{Conjunct, Flags, FrameId, Scope, VertexId};
use crate::program::ExprId;
use crate::value::{Summary, Written};
use crate::{Error, Kind, Limits, Marks, Notes, Scalar, Site, Step};

#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub base: Base,
    pub site: Site,
    pub limits: Option<Arc<Limits>>,
    pub marks: Marks,
    pub taint: Taint,
    /// Nothing is said here but what waits, so it is absent if all of that comes to be.
    pub may_vanish: bool,
    /// It is another vertex's term and nothing more, so the two may share one value.
    pub copy_of: Option<CopyOf>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(crate) enum Base {
    Absent,
    Kind(Kind),
    Scalar(Scalar),
    /// `Kind::Map` or `Kind::List`, with its contents in the pieces.
    Container(Kind),
    Conflict(Arc<Error>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CopyOf {
    pub vertex: VertexId,
    /// The reference or alias that named it.
    pub expr: Option<ExprId>,
    pub flags: Flags,
}

/// What a meet only collects, to be worked out once the term has a position.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    Piece(Piece),
    Seal(Seal),
    Choice(Arc<Options>),
    Recursion(Arc<Deferred>),
    /// An atom that holds conditions.
    Check(Closure),
    Link(Closure),
    /// A call with a `_` that no generator binds: it takes the rest of the term as that operand.
    Hole(Closure),
    /// A call that waits for an argument.
    Stuck(Arc<Stuck>),
    Notes(Arc<Notes>),
}

#[derive(Clone, Debug)]
pub(crate) struct Stuck {
    pub closure: Closure,
    /// Where it was evaluated, which `key()` answers for.
    pub at: VertexId,
    pub text: Written,
    /// What is to be done with its result, innermost first.
    pub wrappers: Vec<Wrapper>,
}

#[derive(Clone, Debug)]
pub(crate) enum Wrapper {
    Close(Seal),
    Open,
    Pref,
    Super,
    /// It is an alternative, which drops out if it is absent.
    Alternative,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Closure {
    pub expr: ExprId,
    pub placing: Placing,
}

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub body: Body,
    pub placing: Placing,
}

/// What a closure needs for the frame that it gets when it is bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placing {
    pub scope: Scope,
    pub homes: [Option<VertexId>; 2],
    pub pinned: Option<VertexId>,
    pub flags: Flags,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Literal(ExprId),
    Built(Arc<Built>),
    Write(u32, u16),
}

/// A container that a function made.
#[derive(Debug, Default)]
pub(crate) struct Built {
    /// In the order of their steps.
    pub entries: Vec<BuiltEntry>,
    pub templates: Vec<Conjunct>,
}

#[derive(Debug)]
pub(crate) struct BuiltEntry {
    pub step: Step,
    pub optional: bool,
    pub site: Site,
    pub source: super::Source,
    pub flags: Flags,
    pub hole: Option<VertexId>,
}

/// The keys that `close()` saw.
#[derive(Clone, Debug)]
pub(crate) struct Seal {
    pub bodies: SmallVec<[Body; 1]>,
    pub site: Site,
}

#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub candidates: Vec<Candidate>,
    /// A default that stands alone, and not among alternatives.
    pub lone: bool,
    /// No candidate holds a part or a mark, so a copy need not look inside.
    pub flat: bool,
    /// The number of terms and parts in it, at every depth.
    pub bulk: usize,
    /// The union as it is written, unless it has been changed. It is met once, however often that is.
    pub expr: Option<ExprId>,
    /// The marks in that expression have been cleared.
    pub is_unmarked: bool,
    pub site: Site,
}

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub rank: u8,
    pub term: Term,
    /// What a default admits when it is overridden, and the rank that is left then.
    pub gate: Option<(u8, Term)>,
}

/// A recursive reference, unfolded only when data meets it.
#[derive(Clone, Debug)]
pub(crate) struct Deferred {
    pub target: VertexId,
    pub expr: ExprId,
    pub trail: FrameId,
    pub flags: Flags,
    pub opened: bool,
    pub seal: Option<Seal>,
}

/// What an evaluation has read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Taint(u8);

impl Taint {
    pub const NONE: Taint = Taint(0);
    /// A relative reference, which data met with a copy may answer differently.
    pub const LOCAL: Taint = Taint(1);
    /// Its own position.
    pub const PLACED: Taint = Taint(1 << 1);
    /// Data, under a `maybe()`.
    pub const FORGIVING: Taint = Taint(1 << 2);
    /// An operand that data may still change: a default, or a container that may grow.
    pub const UNSURE: Taint = Taint(1 << 3);
    /// Any reference or alias.
    pub const REFERENCE: Taint = Taint(1 << 4);

    pub fn has(self, other: Taint) -> bool {
        self.0 & other.0 != 0
    }

    const IN_SUMMARY: [(Taint, u32); 3] = [
        (Taint::LOCAL, Summary::DYNAMIC),
        (Taint::PLACED, Summary::PLACED),
        (Taint::REFERENCE, Summary::REFERS),
    ];

    pub fn of(summary: Summary) -> Taint {
        Taint(
            Taint::IN_SUMMARY
                .iter()
                .filter(|(_, flag)| summary.has(*flag))
                .fold(0, |all, (taint, _)| all | taint.0),
        )
    }

    /// As the flags of a value's summary.
    pub fn flags(self) -> u32 {
        Taint::IN_SUMMARY.iter().filter(|(taint, _)| self.has(*taint)).fold(0, |all, (_, flag)| all | flag)
    }

    pub fn add(&mut self, other: Taint) {
        self.0 |= other.0;
    }
}

impl Placing {
    pub fn new(scope: Scope) -> Placing {
        Placing { scope, homes: [None; 2], pinned: None, flags: Flags::NONE }
    }
}

impl Candidate {
    pub fn plain(term: Term) -> Candidate {
        Candidate { rank: 0, term, gate: None }
    }

    pub fn terms_mut(&mut self) -> impl Iterator<Item = &mut Term> {
        std::iter::once(&mut self.term).chain(self.gate.as_mut().map(|(_, gate)| gate))
    }
}

impl Options {
    pub fn new(candidates: Vec<Candidate>, lone: bool, expr: Option<ExprId>, site: Site) -> Options {
        let is_flat = |term: &Term| term.parts.is_empty() && !term.marks.any();
        let flat = candidates.iter().all(|candidate| {
            is_flat(&candidate.term) && candidate.gate.iter().all(|(_, gate)| is_flat(gate))
        });
        let bulk = candidates
            .iter()
            .map(|candidate| {
                candidate.term.bulk() + candidate.gate.as_ref().map_or(0, |(_, gate)| gate.bulk())
            })
            .sum();
        Options { candidates, lone, flat, bulk, expr, is_unmarked: false, site }
    }
}

impl Term {
    pub fn new(base: Base, site: Site) -> Term {
        let marks = Marks::default();
        Term {
            may_vanish: matches!(base, Base::Absent),
            base,
            site,
            limits: None,
            marks,
            taint: Taint::NONE,
            copy_of: None,
            parts: Vec::new(),
        }
    }

    pub fn top(site: Site) -> Term {
        Term::new(Base::Kind(Kind::Top), site)
    }

    pub fn scalar(scalar: Scalar, site: Site) -> Term {
        Term::new(Base::Scalar(scalar), site)
    }

    pub fn conflict(error: impl Into<Arc<Error>>) -> Term {
        let error = error.into();
        let site = error.sites.first().map_or(Site::NONE, |(site, _)| *site);
        Term::new(Base::Conflict(error), site)
    }

    pub fn of_part(part: Part, site: Site) -> Term {
        // With room for a seal, or for one more atom.
        let mut parts = Vec::with_capacity(2);
        parts.push(part);
        Term { parts, ..Term::top(site) }
    }

    pub fn container(kind: Kind, body: Body, scope: Scope, site: Site) -> Term {
        Term {
            base: Base::Container(kind),
            ..Term::of_part(Part::Piece(Piece { body, placing: Placing::new(scope) }), site)
        }
    }

    /// Says of a new container whether it has a template.
    pub fn open_ended(mut self, has_template: bool) -> Term {
        if let (true, [Part::Piece(piece)]) = (has_template, self.parts.as_mut_slice()) {
            piece.placing.flags = Flags::OPEN_ENDED;
        }
        self
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.parts.iter().filter_map(|part| if let Part::Piece(piece) = part { Some(piece) } else { None })
    }

    pub fn has_choice(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Choice(_)))
    }

    pub fn has_marked_alternative(&self) -> bool {
        let is_marked =
            |options: &Options| !options.flat && options.candidates.iter().any(|one| one.term.marks.any());
        self.parts.iter().any(|part| matches!(part, Part::Choice(options) if is_marked(options)))
    }

    /// Some part has yet to say what it adds.
    pub fn waits(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Stuck(_) | Part::Hole(_) | Part::Recursion(_)))
    }

    pub fn stuck(&self) -> impl Iterator<Item = &Arc<Stuck>> {
        self.parts.iter().filter_map(|part| if let Part::Stuck(stuck) = part { Some(stuck) } else { None })
    }

    pub fn has_recursion(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Recursion(_)))
    }

    /// It admits everything, though it may carry marks and notes.
    pub fn is_blank(&self) -> bool {
        matches!(self.base, Base::Kind(Kind::Top) | Base::Absent)
            && self.limits.is_none()
            && self.parts.iter().all(|part| matches!(part, Part::Notes(_)))
    }

    /// Its alternatives, if it is one choice and nothing else.
    pub fn sole_choice(&self) -> Option<&Arc<Options>> {
        match (&self.base, &self.limits, self.parts.as_slice()) {
            (Base::Kind(Kind::Top), None, [Part::Choice(options)]) if !self.marks.any() => Some(options),
            _ => None,
        }
    }

    /// Removes and returns what `pick` picks.
    pub fn take_parts<T>(&mut self, mut pick: impl FnMut(&Part) -> Option<T>) -> Vec<T> {
        let mut taken = Vec::new();
        self.parts.retain(|part| pick(part).map(|picked| taken.push(picked)).is_none());
        taken
    }

    /// One side of a conflict, in few words.
    pub fn describe(&self) -> String {
        match &self.base {
            Base::Scalar(scalar) => scalar.canon(),
            Base::Container(Kind::Map) => "{...}".into(),
            Base::Container(_) => "[...]".into(),
            Base::Kind(kind) => crate::value::describe_kind(*kind, self.limits.as_deref()),
            Base::Absent => "maybe()".into(),
            Base::Conflict(_) => "nil".into(),
        }
    }
}
