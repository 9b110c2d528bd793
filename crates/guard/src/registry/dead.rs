//! Rules that can never apply, because they speak of a key or a value that the schema beside them does not have.
//!
//! In `close({amount: number}) & when({amout: above(100)}, ...)` the condition is never met, so nothing is ever
//! asked of a large amount.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use aontu_eval::{Code, Error, Field, Kind, Map, Path, Rule, Scalar, Shape, Step, Text, Value, deeper};

use super::{Spot, spelling, walk};
use crate::quoted;

/// What YAML, Python and a stray pair of quotes make of a boolean.
const TRUTHS: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];

pub struct DeadRules<'r> {
    root: &'r Value,
    /// The keys of all the tools. A rule that several tools share may name a key that only some have.
    declared: OnceCell<HashSet<Text>>,
    /// With the code `Registry` where the slip is plain, and otherwise `DeadRule`.
    pub found: Vec<Error>,
}

impl<'r> DeadRules<'r> {
    pub fn new(root: &'r Value) -> DeadRules<'r> {
        DeadRules { root, declared: OnceCell::new(), found: Vec::new() }
    }

    /// The conditions on one value.
    pub fn visit(&mut self, spot: Spot<'_>) {
        // Each alternative holds a copy of the choice's conditions, which may speak of another.
        if spot.value.checks.is_empty()
            || spot.choice.is_some_and(|choice| only_alternative(choice).is_none())
        {
            return;
        }
        for check in &spot.value.checks {
            match (&check.rule, template(spot.value)) {
                (Rule::Must { .. } | Rule::Nof { .. } | Rule::When { .. }, _) => {
                    for condition in check.rule.conditions() {
                        self.compare(condition, spot.value, spot.path, 0);
                    }
                }
                (Rule::Contains { condition, .. }, Some(member)) => {
                    self.compare(condition, member, spot.path, 0);
                }
                _ => {}
            }
        }
    }

    /// Looks for the parts of `rule` that nothing which meets `subject` can reach.
    pub fn compare(&mut self, rule: &Value, subject: &Value, path: &Path, depth: usize) {
        let Some(subject) = only_alternative(subject).or_else(|| is_scalar(rule).then_some(subject)) else {
            return;
        };
        if std::ptr::eq(rule, subject) {
            return;
        }
        match (&rule.shape, &subject.shape) {
            (Shape::Choice(choice), _) => {
                for arm in
                    choice.written().filter(|arm| !matches!(arm.value.shape, Shape::Scalar(Scalar::Null)))
                {
                    deeper(depth, || self.compare(&arm.value, subject, path, depth + 1));
                }
            }
            (Shape::Map(theirs), Shape::Map(declared)) if Arc::ptr_eq(&theirs.fields, &declared.fields) => {}
            (Shape::Map(theirs), Shape::Map(declared)) => {
                for field in theirs.fields.iter().filter(|field| !field.value.marks.any()) {
                    match declared.field(&field.key) {
                        Some(own) if is_same(&field.value, &own.value) => {}
                        Some(own) => {
                            let path = path.join(Step::Key(field.key.clone()));
                            deeper(depth, || self.compare(&field.value, &own.value, &path, depth + 1));
                        }
                        None => self.undeclared(field, declared, path),
                    }
                }
            }
            (Shape::Scalar(scalar), _) if !may_be(subject, scalar, 0) => {
                let is_truth = |text: &str| TRUTHS.iter().any(|word| text.eq_ignore_ascii_case(word));
                let (code, advice) = if scalar.as_text().is_some_and(is_truth) && may_be_boolean(subject) {
                    (Code::Registry, ": a boolean is `true` or `false`, without quotes")
                } else {
                    (Code::DeadRule, "")
                };
                let detail = format!("the value here can never be {}{advice}", rule.canon());
                self.found.push(Error::new(code, path.clone(), detail).at(rule.site, ""));
            }
            _ => {
                if let Some((asked, held)) =
                    kind(rule).zip(kind(subject)).filter(|(a, b)| a.meet(*b).is_none())
                {
                    let detail =
                        format!("this speaks of a {}, and the value is a {}", asked.name(), held.name());
                    self.found.push(Error::new(Code::DeadRule, path.clone(), detail).at(rule.site, ""));
                }
            }
        }
    }

    fn undeclared(&mut self, field: &Field, map: &Map, path: &Path) {
        let keys: Vec<&str> = map.fields.iter().map(|field| field.key.as_str()).collect();
        let meant = spelling::meant(&field.key, &keys, |_| false);
        if (meant.is_none() && map.closed.is_none()) || self.declared().contains(&field.key) {
            return;
        }
        let code = if meant.is_some() && map.closed.is_some() { Code::Registry } else { Code::DeadRule };
        let detail = format!("this rule speaks of {}, which the schema does not declare", quoted(&field.key));
        let note = meant.map(|meant| format!("did you mean {}?", quoted(meant)));
        self.found.push(Error::new(code, path.clone(), detail).at(field.site, "").with_note(note));
    }

    fn declared(&self) -> &HashSet<Text> {
        self.declared.get_or_init(|| {
            let mut keys = HashSet::new();
            walk(self.root, &["argschemas"], &mut |spot| {
                if let (Shape::Map(map), super::Stance::Declares) = (&spot.value.shape, spot.stance) {
                    keys.extend(map.fields.iter().map(|field| field.key.clone()));
                }
            });
            keys
        })
    }
}

fn is_scalar(value: &Value) -> bool {
    match &value.shape {
        Shape::Choice(choice) => choice.written().all(|arm| matches!(arm.value.shape, Shape::Scalar(_))),
        shape => matches!(shape, Shape::Scalar(_)),
    }
}

/// A copy that `pack` made needs no second look.
fn is_same(a: &Value, b: &Value) -> bool {
    std::ptr::eq(a, b) || (a.site == b.site && !matches!(a.shape, Shape::Map(_)))
}

fn template(value: &Value) -> Option<&Value> {
    match &value.shape {
        Shape::List(list) => Some(&list.template.as_ref()?.value),
        _ => None,
    }
}

/// The value itself, or the one alternative of it that is not null.
fn only_alternative(value: &Value) -> Option<&Value> {
    let Shape::Choice(choice) = &value.shape else { return Some(value) };
    let mut arms =
        choice.alternatives.iter().filter(|arm| !matches!(arm.value.shape, Shape::Scalar(Scalar::Null)));
    arms.next().filter(|_| arms.next().is_none()).map(|arm| &*arm.value)
}

/// The one kind of JSON value that it admits, if there is one.
fn kind(value: &Value) -> Option<Kind> {
    match &value.shape {
        Shape::Map(_) => Some(Kind::Map),
        Shape::List(_) => Some(Kind::List),
        Shape::Kind(Kind::Top) => value.limits.as_ref()?.domain(),
        Shape::Kind(kind) => Some(if Kind::Number.covers(*kind) { Kind::Number } else { *kind }),
        _ => None,
    }
}

fn may_be_boolean(value: &Value) -> bool {
    let is_boolean =
        |value: &Value| matches!(value.shape, Shape::Kind(Kind::Boolean) | Shape::Scalar(Scalar::Bool(_)));
    match &value.shape {
        Shape::Choice(choice) => choice.written().any(|arm| is_boolean(&arm.value)),
        _ => is_boolean(value),
    }
}

/// By its kind and its listed values alone: a rule may well repeat what a bound already refuses.
fn may_be(value: &Value, scalar: &Scalar, depth: usize) -> bool {
    match (&value.shape, scalar) {
        (Shape::Choice(choice), _) => {
            choice.alternatives.iter().any(|arm| deeper(depth, || may_be(&arm.value, scalar, depth + 1)))
        }
        (Shape::Scalar(Scalar::Number(own)), Scalar::Number(other)) => own.value() == other.value(),
        (Shape::Scalar(own), _) => own.compare(scalar).is_eq(),
        (_, Scalar::Null) => true,
        (_, Scalar::Number(_)) => kind(value).is_none_or(|kind| kind == Kind::Number),
        _ => kind(value).is_none_or(|kind| kind.admits(scalar)),
    }
}
