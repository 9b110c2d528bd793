//! Whether two values mean the same. Equal text is not enough, since a reference in it may lead to
//! different values in the two documents.

use std::collections::HashSet;
use std::sync::Arc;

use aontu_eval::{Shape, Step, Value};
use aontu_syntax::ast::Origin;

use super::expression::{Input, inputs};
use super::place::At;

type Key = (*const Value, *const Value);

pub struct Identities {
    roots: (At, At),
    proven: HashSet<Key>,
}

/// The pairs that must all be identical, and whether their texts are still to be compared.
type Agenda = Vec<(At, At, bool)>;

impl Identities {
    pub fn new(general_root: At, specific_root: At) -> Identities {
        Identities { roots: (general_root, specific_root), proven: HashSet::new() }
    }

    pub fn same(&mut self, general: &At, specific: &At) -> bool {
        self.prove(vec![(general.clone(), specific.clone(), true)])
    }

    /// Whether the expression reads the same things at both places.
    pub fn same_inputs(&mut self, expression: &str, general: &At, specific: &At) -> bool {
        let mut agenda = Vec::new();
        self.add_inputs(expression, general, specific, &mut agenda).is_some() && self.prove(agenda)
    }

    fn prove(&mut self, mut agenda: Agenda) -> bool {
        let mut visited = HashSet::new();
        while let Some((general, specific, unread)) = agenda.pop() {
            let key = (Arc::as_ptr(&general.value), Arc::as_ptr(&specific.value));
            if self.proven.contains(&key) || !visited.insert(key) {
                continue;
            }
            if (unread && general.value.canon_with_wrappers() != specific.value.canon_with_wrappers())
                || self.add_parts(&general, &specific, &mut agenda).is_none()
            {
                return false;
            }
        }
        self.proven.extend(visited);
        true
    }

    /// The two have the same text. This adds what that text leaves unsaid.
    fn add_parts(&self, general: &At, specific: &At, agenda: &mut Agenda) -> Option<()> {
        let beside = |one, other, unread| (general.beside(one), specific.beside(other), unread);
        let conditions = |at: &'_ At| -> Vec<Arc<Value>> {
            at.value.checks.iter().flat_map(|check| check.rule.conditions()).cloned().collect()
        };
        let (ours, theirs) = (conditions(general), conditions(specific));
        agenda.extend(ours.iter().zip(&theirs).map(|(one, other)| beside(one, other, true)));
        let templates = match (&general.value.shape, &specific.value.shape) {
            // Data may mend such a conflict, and its text does not say how.
            (Shape::Conflict(_), Shape::Conflict(_))
                if !general.value.may_vary() && !specific.value.may_vary() =>
            {
                None
            }
            (Shape::Absent, Shape::Absent)
            | (Shape::Scalar(_), Shape::Scalar(_))
            | (Shape::Kind(_), Shape::Kind(_)) => None,
            (Shape::Map(one), Shape::Map(other)) => one.template.as_ref().zip(other.template.as_ref()),
            (Shape::List(one), Shape::List(other)) if one.exact == other.exact => {
                one.template.as_ref().zip(other.template.as_ref())
            }
            (Shape::Choice(one), Shape::Choice(other))
                if one.alternatives.len() == other.alternatives.len() =>
            {
                let pairs = one.alternatives.iter().zip(other.alternatives.iter());
                agenda.extend(pairs.map(|(one, other)| beside(&one.value, &other.value, true)));
                None
            }
            (Shape::Recursion(one), Shape::Recursion(other)) => {
                one.target().zip(other.target())?;
                agenda.push((general.unrolled(), specific.unrolled(), true));
                None
            }
            (Shape::Waiting(one), Shape::Waiting(other)) => {
                agenda.push(beside(&one.known, &other.known, true));
                for expression in one.expressions() {
                    self.add_inputs(&expression, general, specific, agenda)?;
                }
                None
            }
            _ => return None,
        };
        agenda.extend(templates.map(|(one, other)| {
            (general.member(&one.value, true), specific.member(&other.value, true), true)
        }));
        for (step, _) in general.value.children() {
            let (general, specific) = (general.child(&step)?, specific.child(&step)?);
            // A copy of a recursive definition was printed as its name alone.
            let unread = general.value.name.is_some() || specific.value.name.is_some();
            agenda.push((general, specific, unread));
        }
        Some(())
    }

    fn add_inputs(&self, expression: &str, general: &At, specific: &At, agenda: &mut Agenda) -> Option<()> {
        for input in inputs(expression)? {
            let (general, specific) = match input {
                Input::Path(origin, steps) => self.follow(origin, &steps, general, specific)?,
                Input::Own => (general.clone(), specific.clone()),
            };
            agenda.push((general, specific, true));
        }
        Some(())
    }

    /// What a reference names in each document, or else the nearest value that holds it in both.
    fn follow(&self, origin: Origin, steps: &[Step], general: &At, specific: &At) -> Option<(At, At)> {
        let (mut general, mut specific) = match origin {
            Origin::Root => self.roots.clone(),
            Origin::Up(levels) => (0..=levels)
                .try_fold((general.clone(), specific.clone()), |(one, other), _| {
                    one.up.clone().zip(other.up.clone())
                })?,
        };
        for step in steps {
            let is_container = |at: &At| matches!(at.value.shape, Shape::Map(_) | Shape::List(_));
            match general.child(step).zip(specific.child(step)) {
                Some(children) if is_container(&general) && is_container(&specific) => {
                    (general, specific) = children
                }
                _ => break,
            }
        }
        // Marks decide whether a reference reads the data, and presence whether a value is filled in.
        let way = |at: &At| -> Vec<_> {
            std::iter::successors(Some(at), |at| at.up.as_ref())
                .map(|at| (at.optional, at.marks.any()))
                .collect()
        };
        (way(&general) == way(&specific)).then_some((general, specific))
    }
}
