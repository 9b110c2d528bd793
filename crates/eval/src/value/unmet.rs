//! Atoms on a container: which breaches growth cannot undo, and how a breach is told.

use rustc_hash::FxHashSet;

use super::{Check, Limits, Rule, Shape, Unmet, Value, shorten};
use crate::{Code, Error, Path, Step};

impl Value {
    /// The members that stay members whatever else is met with the container.
    pub(super) fn certain_members(&self) -> Vec<&Value> {
        let members: Vec<&Value> = match &self.shape {
            Shape::Map(map) => {
                map.fields.iter().filter(|field| !field.optional).map(|field| field.value.as_ref()).collect()
            }
            Shape::List(list) => list.items.iter().map(AsRef::as_ref).collect(),
            _ => Vec::new(),
        };
        members
            .into_iter()
            .filter(|member| !member.marks.any() && !matches!(member.shape, Shape::Absent))
            .collect()
    }

    /// Too many members, too few in a list that cannot grow, or a scalar twice.
    pub(crate) fn breaks_for_good(&self, limits: &Limits) -> bool {
        let members = self.certain_members();

        let is_final = matches!(&self.shape, Shape::List(list) if list.exact);
        let wrong_size = limits.length.as_ref().is_some_and(|(count, _)| {
            let too_many = count.whole_range().1.and_then(|most| most.to_i64()).is_some_and(|most| {
                members.len() as i64 > most
                    && members.iter().filter(|member| member.generates()).count() as i64 > most
            });
            too_many || (is_final && !count.admits_count(members.len()))
        });
        wrong_size
            || limits.unique.iter().any(|(key, _)| {
                let step = key.as_deref().map(Step::from);
                let compared = members.iter().filter_map(|member| {
                    step.as_ref().map_or(Some(*member), |step| member.child(step).map(AsRef::as_ref))
                });
                let mut seen = FxHashSet::default();
                compared
                    .into_iter()
                    .any(|value| matches!(&value.shape, Shape::Scalar(scalar) if !seen.insert(scalar)))
            })
    }

    /// The value without its atoms, cut short.
    fn bare_canon(&self) -> String {
        shorten(Value { limits: None, checks: Vec::new(), notes: None, ..self.clone() }.canon())
    }

    pub(crate) fn limits_error(&self, path: Path) -> Error {
        let (expected, actual) =
            (self.limits.as_ref().map(|limits| limits.canon()).unwrap_or_default(), self.bare_canon());
        let atom = self
            .limits
            .iter()
            .flat_map(|limits| {
                limits.length.iter().map(|(_, site)| site).chain(limits.unique.iter().map(|(_, site)| site))
            })
            .next();
        let error = Error::new(Code::Constraint, path, format!("{actual} does not pass {expected}"));
        let error = error.at(self.site, &actual).at(atom.copied().unwrap_or(self.site), &expected);
        Error { expected: Some(expected), actual: Some(actual), ..error }
    }

    pub(super) fn unmet_error(&self, path: &Path) -> Option<Error> {
        match self.unmet? {
            Unmet::Limits => Some(self.limits_error(path.clone())),
            Unmet::Check(index) => Some(self.checks.get(index as usize)?.error(self, path.clone(), false)),
        }
    }
}

impl Check {
    pub(crate) fn error(&self, value: &Value, path: Path, provisional: bool) -> Error {
        let (code, expected, note) = match &self.rule {
            Rule::Must { condition, message } => (Code::Must, condition.canon(), Some(message.to_string())),
            _ => (Code::Constraint, self.canon(), None),
        };
        let actual = value.bare_canon();
        let error = Error::new(code, path, format!("{actual} does not meet {}", shorten(expected.clone())));
        Error {
            expected: Some(expected.clone()),
            actual: Some(actual.clone()),
            note,
            provisional,
            ..error.at(value.site, actual).at(self.site, expected)
        }
    }
}
