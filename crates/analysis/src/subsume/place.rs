//! A value together with where it stands, and the plain alternatives that it offers.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use aontu_eval::{Kind, Marks, Scalar, Shape, Step, Value};

use super::expression::only_restricts;

pub type At = Rc<Place>;

pub struct Place {
    pub value: Arc<Value>,
    /// The container, where a relative reference starts. Unknown inside a recursive use.
    pub up: Option<At>,
    pub optional: bool,
    pub marks: Marks,
    /// This value or one around it is deprecated.
    pub deprecated: bool,
}

/// One way to meet a value: a scalar, a kind, a map or a list.
#[derive(Clone)]
pub struct Arm {
    pub at: At,
    /// What else must hold, and cannot be read off a shape: `at` admits at least as much as the arm does.
    pub pending: Vec<At>,
}

/// The kinds of value that data can hold, and addresses, which only language text can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Number,
    Text,
    Boolean,
    Null,
    Map,
    List,
    Address,
}

impl Place {
    pub fn root(value: &Arc<Value>) -> At {
        let deprecated = value.deprecation().is_some();
        Rc::new(Place { value: value.clone(), up: None, optional: false, marks: value.marks, deprecated })
    }

    pub fn member(self: &At, value: &Arc<Value>, optional: bool) -> At {
        let deprecated = self.deprecated || value.deprecation().is_some();
        Rc::new(Place {
            value: value.clone(),
            up: Some(self.clone()),
            optional,
            marks: value.marks,
            deprecated,
        })
    }

    /// Another value at the same position: an alternative or a condition.
    pub fn beside(self: &At, value: &Arc<Value>) -> At {
        Rc::new(Place { value: value.clone(), up: self.up.clone(), ..**self })
    }

    /// The declared field or item.
    pub fn child(self: &At, step: &Step) -> Option<At> {
        let optional = matches!(&self.value.shape, Shape::Map(map) if map.field(&step.text()).is_some_and(|field| field.optional));
        Some(self.member(self.value.child(step)?, optional))
    }

    /// What a recursive use stands for, or else the place itself.
    pub fn unrolled(self: &At) -> At {
        let Shape::Recursion(recursion) = &self.value.shape else { return self.clone() };
        recursion.target().map_or_else(|| self.clone(), |value| Rc::new(Place { value, up: None, ..**self }))
    }

    /// No arm at all means that the value admits nothing.
    pub fn arms(self: &At) -> Vec<Arm> {
        let mut arms = Vec::new();
        let mut entered = HashSet::new();
        let mut open = vec![Arm { at: self.clone(), pending: Vec::new() }];
        while let Some(Arm { at, mut pending }) = open.pop() {
            let next = match &at.value.shape {
                Shape::Conflict(_) if !at.value.may_vary() => continue,
                Shape::Conflict(_) => {
                    pending.push(at.clone());
                    at.beside(&Value::top())
                }
                Shape::Scalar(_) | Shape::Kind(_) | Shape::Map(_) | Shape::List(_) => {
                    arms.push(Arm { at, pending });
                    continue;
                }
                Shape::Choice(choice) => {
                    let alternatives = choice.alternatives.iter().rev();
                    open.extend(
                        alternatives.map(|one| Arm { at: at.beside(&one.value), pending: pending.clone() }),
                    );
                    continue;
                }
                Shape::Absent => at.beside(&Value::top()),
                Shape::Recursion(recursion) => match recursion.target() {
                    Some(target) if !has_atoms(&at.value) && entered.insert(Arc::as_ptr(&target)) => {
                        at.unrolled()
                    }
                    _ => {
                        pending.push(at.clone());
                        at.beside(&Value::top())
                    }
                },
                Shape::Waiting(waiting) => {
                    pending.push(at.clone());
                    // An expression may bring defaults, which let data leave out what a known map asks for.
                    let bounds = only_restricts(&at.value)
                        || matches!(waiting.known.shape, Shape::Scalar(_) | Shape::Kind(_));
                    at.beside(&if bounds { waiting.known.clone() } else { Value::top() })
                }
            };
            open.push(Arm { at: next, pending });
        }
        arms
    }
}

pub fn has_atoms(value: &Value) -> bool {
    value.limits.is_some() || !value.checks.is_empty() || value.link.is_some()
}

impl Arm {
    pub fn value(&self) -> &Arc<Value> {
        &self.at.value
    }

    /// Whether its shape and limits say all that there is to say.
    pub fn is_plain(&self) -> bool {
        self.pending.is_empty() && self.value().checks.is_empty() && self.value().link.is_none()
    }
}

impl Class {
    pub const ALL: [Class; 7] =
        [Class::Number, Class::Text, Class::Boolean, Class::Null, Class::Map, Class::List, Class::Address];

    /// Whether an arm's kind and limits leave room for this class.
    pub fn fits(self, value: &Value) -> bool {
        let kind = match &value.shape {
            Shape::Scalar(scalar) => return self == Class::of(scalar),
            Shape::Kind(kind) => *kind,
            Shape::Map(_) => Kind::Map,
            Shape::List(_) => Kind::List,
            Shape::Conflict(_)
            | Shape::Absent
            | Shape::Choice(_)
            | Shape::Recursion(_)
            | Shape::Waiting(_) => return false,
        };
        let limits = value.limits.as_deref();
        let domain = limits.and_then(|limits| limits.domain());
        let unique = limits.is_some_and(|limits| !limits.unique.is_empty());
        let sized = unique || limits.is_some_and(|limits| limits.length.is_some());
        match self {
            Class::Null => kind.covers(Kind::Null) && limits.is_none(),
            Class::Boolean => kind.covers(Kind::Boolean) && limits.is_none(),
            Class::Number => kind.meet(Kind::Number).is_some() && domain != Some(Kind::String) && !sized,
            Class::Text => kind.covers(Kind::String) && domain != Some(Kind::Number) && !unique,
            Class::Map => kind.covers(Kind::Map) && domain.is_none(),
            Class::List => kind.covers(Kind::List) && domain.is_none(),
            Class::Address => kind == Kind::Address,
        }
    }

    fn of(scalar: &Scalar) -> Class {
        match scalar {
            Scalar::Null => Class::Null,
            Scalar::Bool(_) => Class::Boolean,
            Scalar::Number(_) => Class::Number,
            Scalar::Text(_) => Class::Text,
            Scalar::Address(_) => Class::Address,
        }
    }
}

/// Whether an arm's kind and limits admit the scalar as data would hold it.
pub fn admits(value: &Value, scalar: &Scalar) -> bool {
    let scalar = match scalar {
        Scalar::Number(number) => &Scalar::Number(aontu_eval::Number::data(number.value().clone())),
        other => other,
    };
    match (&value.shape, scalar) {
        (Shape::Scalar(Scalar::Number(own)), Scalar::Number(number)) => own.value() == number.value(),
        (Shape::Scalar(own), _) => own == scalar,
        (Shape::Kind(kind), _) => {
            kind.admits(scalar)
                && value.limits.as_ref().is_none_or(|limits| limits.check_scalar(scalar).is_ok())
        }
        _ => false,
    }
}
