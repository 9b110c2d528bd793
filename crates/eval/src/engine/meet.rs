//! The meet of two terms. Scalars, kinds and limits are decided here; every other part is collected.

use std::sync::Arc;

use super::term::{Base, CopyOf, Taint, Term};
use super::{Engine, Flags, VertexId};
use crate::{Breach, Code, Error, Kind, Leaf, Scalar, Site};

impl Engine<'_> {
    pub(super) fn meet(&mut self, mut left: Term, mut right: Term, at: VertexId) -> Term {
        self.store.work += 1 + right.parts.len() as u64;
        left.taint.add(right.taint);
        let failed = match (&left.base, &right.base) {
            (Base::Conflict(mine), Base::Conflict(theirs))
                if theirs.code.is_fault() && !mine.code.is_fault() =>
            {
                Some(theirs.clone())
            }
            (Base::Conflict(error), _) | (_, Base::Conflict(error)) => Some(error.clone()),
            _ => None,
        };
        if let Some(error) = failed {
            return Term { taint: left.taint, ..Term::conflict(error) };
        }
        let copy_of = match (left.copy_of, right.copy_of) {
            (Some(mine), Some(theirs))
                if mine.vertex == theirs.vertex
                    && mine.flags.has(Flags::UNMARKED) == theirs.flags.has(Flags::UNMARKED) =>
            {
                Some(CopyOf { flags: mine.flags.and(theirs.flags), ..mine })
            }
            (_, theirs) if left.is_blank() => theirs,
            (mine, _) => mine.filter(|_| right.is_blank()),
        };
        let base = match meet_bases(&left.base, &right.base) {
            Ok(base) => base,
            // An atom takes its kind in with it, and the failure is then the atom's.
            Err(_) if has_atoms(&left) || has_atoms(&right) => {
                return self.mismatch(Code::Constraint, &left, &right, at);
            }
            Err(code) => return self.mismatch(code, &left, &right, at),
        };
        let limits = match (&left.limits, &right.limits) {
            (Some(mine), Some(theirs)) if !Arc::ptr_eq(mine, theirs) => {
                self.store.work += (mine.excluded.len() + mine.patterns.len()) as u64;
                let mut both = mine.as_ref().clone();
                if !both.tighten(theirs) {
                    return self.mismatch(Code::Constraint, &left, &right, at);
                }
                Some(Arc::new(both))
            }
            (mine, theirs) => mine.as_ref().or(theirs.as_ref()).cloned(),
        };
        if let Some(limits) = &limits {
            let broken = match &base {
                Base::Scalar(scalar) => limits.check_scalar(scalar).err().map(Breach::site),
                // Under a `rel()`, which may be yet to come, atoms on strings are about the members.
                Base::Container(_) if self.program.has_links && limits.domain() == Some(Kind::String) => None,
                Base::Kind(kind) | Base::Container(kind) => (!limits.can_hold(*kind)).then_some(None),
                Base::Absent | Base::Conflict(_) => None,
            };
            if let Some(atom) = broken {
                let limited = if has_atoms(&left) { &mut left } else { &mut right };
                limited.site = atom.unwrap_or(limited.site);
                return self.mismatch(Code::Constraint, &left, &right, at);
            }
        }
        if weight(&right) > weight(&left) {
            left.site = right.site;
        }
        if left.parts.is_empty() {
            left.parts = right.parts
        } else {
            left.parts.append(&mut right.parts)
        }
        left.marks.typed |= right.marks.typed;
        left.marks.hidden |= right.marks.hidden;
        Term { base, limits, copy_of, may_vanish: left.may_vanish && right.may_vanish, ..left }
    }

    fn mismatch(&self, code: Code, left: &Term, right: &Term, at: VertexId) -> Term {
        // What is said beside a choice is said of each alternative, and none is left.
        let is_about_choice = (left.has_choice() || right.has_choice())
            && !matches!(code, Code::ScalarValue | Code::ScalarKind);
        let code = if is_about_choice { Code::Empty } else { code };
        let (mine, theirs) = (left.describe(), right.describe());
        let mut error =
            Error::new(code, self.store.path(at), format!("{mine} and {theirs} have no value in common"));
        if code == Code::Constraint {
            let (expected, actual) = if has_atoms(left) { (&mine, &theirs) } else { (&theirs, &mine) };
            (error.expected, error.actual) = (Some(expected.clone()), Some(actual.clone()));
        }
        error.in_copy = self.store.is_copy(at);
        error.provisional = left.taint.has(Taint::UNSURE) || self.taint.has(Taint::UNSURE);
        Term { taint: left.taint, ..Term::conflict(error.at(left.site, mine).at(right.site, theirs)) }
    }
}

fn has_atoms(term: &Term) -> bool {
    term.limits.is_some() && matches!(term.base, Base::Kind(_))
}

/// The term that says most gives the meet its site.
fn weight(term: &Term) -> u8 {
    match term.base {
        _ if term.site == Site::NONE => 0,
        Base::Scalar(_) | Base::Container(_) => 3,
        _ if term.is_blank() => 1,
        _ => 2,
    }
}

pub(super) fn meet_bases(left: &Base, right: &Base) -> Result<Base, Code> {
    let named = |kind: Kind, otherwise: Code| match kind {
        Kind::Map => Code::Map,
        Kind::List => Code::List,
        _ => otherwise,
    };
    match (left, right) {
        (Base::Conflict(_), _) => Ok(left.clone()),
        (_, Base::Conflict(_)) => Ok(right.clone()),
        (Base::Absent, other) | (other, Base::Absent) => Ok(other.clone()),
        (Base::Kind(mine), Base::Kind(theirs)) => {
            mine.meet(*theirs).map(Base::Kind).ok_or(named(*mine, named(*theirs, Code::ScalarType)))
        }
        (Base::Kind(kind), Base::Scalar(scalar)) | (Base::Scalar(scalar), Base::Kind(kind)) => {
            if kind.admits(scalar) {
                Ok(Base::Scalar(scalar.clone()))
            } else {
                Err(named(*kind, Code::NoScalarUnify))
            }
        }
        (Base::Kind(kind), Base::Container(container)) | (Base::Container(container), Base::Kind(kind)) => {
            if kind.covers(*container) {
                Ok(Base::Container(*container))
            } else {
                Err(named(*kind, Code::NotScalarType))
            }
        }
        (Base::Scalar(mine), Base::Scalar(theirs)) => {
            meet_scalars(mine, theirs).map(|scalar| Base::Scalar(scalar.clone()))
        }
        (Base::Container(mine), Base::Container(theirs)) if mine == theirs => Ok(left.clone()),
        (Base::Container(kind), Base::Container(_) | Base::Scalar(_)) => Err(named(*kind, Code::ScalarKind)),
        (Base::Scalar(_), Base::Container(_)) => Err(Code::ScalarKind),
    }
}

pub(super) fn meet_scalars<'s>(left: &'s Scalar, right: &'s Scalar) -> Result<&'s Scalar, Code> {
    let leads_to =
        |short: &str, long: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with('.'));
    match (left, right) {
        _ if left == right => Ok(left),
        (Scalar::Address(mine), Scalar::Address(theirs)) if leads_to(mine, theirs) => Ok(right),
        (Scalar::Address(mine), Scalar::Address(theirs)) if leads_to(theirs, mine) => Ok(left),
        (Scalar::Number(mine), Scalar::Number(theirs)) if mine.leaf().agrees(theirs.leaf()) => {
            let from_data = if mine.leaf() == Leaf::Data { left } else { right };
            if mine.value() == theirs.value() { Ok(from_data) } else { Err(Code::ScalarValue) }
        }
        _ if left.kind() == right.kind() => Err(Code::ScalarValue),
        _ => Err(Code::ScalarKind),
    }
}
