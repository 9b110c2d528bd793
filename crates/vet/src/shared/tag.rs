//! Narrowing a union before descending into it: by the kind of the data, and by a tag.

use std::sync::Arc;

use aontu_data::{Datum, Item, Spelling};
use aontu_eval::{Alternative, Choice, Kind, Map, Scalar, Shape, Text, Value};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::Literals;

/// A required key that holds literals of its own in each alternative that is a map.
#[derive(Debug)]
pub struct Tag {
    pub key: Text,
    /// In the order of the alternatives.
    pub values: Vec<Scalar>,
    /// How a map starts whose first key this is.
    pub spelling: Spelling,
    pub alternatives: Literals,
}

/// What narrows one union.
#[derive(Debug)]
pub struct Union {
    pub tag: Option<Tag>,
    /// The alternatives that are plain literals, and the places of all the others.
    pub literals: Literals,
    pub others: Vec<usize>,
    /// Holding them keeps their address from being used again.
    _alternatives: Arc<[Alternative]>,
}

/// The unions that a thread has met, by the address of their alternatives.
#[derive(Debug, Default)]
pub struct Unions(HashMap<usize, Arc<Union>>);

pub enum Pick {
    Alternative(usize),
    /// No alternative has this tag.
    Unknown,
    /// The data has no tag.
    Untagged,
}

/// The value that a recursive use stands for, or else the value itself.
pub fn resolved(value: &Arc<Value>) -> Arc<Value> {
    match &value.shape {
        Shape::Recursion(recursion) => recursion.target().unwrap_or_else(|| value.clone()),
        _ => value.clone(),
    }
}

/// False if the value's shape alone refuses every container of this kind, `Kind::Map` or `Kind::List`.
pub fn may_admit(value: &Arc<Value>, container: Kind) -> bool {
    let by_shape = |value: &Value| match &value.shape {
        Shape::Scalar(_) => false,
        Shape::Kind(kind) => kind.covers(container),
        Shape::Map(_) => container == Kind::Map,
        Shape::List(_) => container == Kind::List,
        Shape::Conflict(_) | Shape::Absent | Shape::Choice(_) | Shape::Recursion(_) | Shape::Waiting(_) => {
            true
        }
    };
    if matches!(value.shape, Shape::Recursion(_)) { by_shape(&resolved(value)) } else { by_shape(value) }
}

impl Unions {
    const KEPT: usize = 1024;

    pub fn of(&mut self, choice: &Choice) -> Arc<Union> {
        if self.0.len() > Unions::KEPT {
            self.0.clear();
        }
        let known = self.0.entry(choice.alternatives.as_ptr().addr());
        known.or_insert_with(|| Arc::new(Union::of(choice))).clone()
    }
}

impl Union {
    fn of(choice: &Choice) -> Union {
        let (mut literals, mut others) = (Vec::new(), Vec::with_capacity(choice.alternatives.len()));
        let mut seen = HashSet::with_capacity(choice.alternatives.len());
        for (index, Alternative { value, .. }) in choice.alternatives.iter().enumerate() {
            match &value.shape {
                Shape::Scalar(scalar) if seen.insert(as_datum(scalar)) => {
                    literals.push((scalar.clone(), index))
                }
                _ => others.push(index),
            }
        }
        Union {
            tag: Tag::of(choice),
            literals: Literals::new(literals),
            others,
            _alternatives: choice.alternatives.clone(),
        }
    }
}

impl Tag {
    pub fn of(choice: &Choice) -> Option<Tag> {
        let arms = choice.alternatives.iter().enumerate().filter(|(_, arm)| may_admit(&arm.value, Kind::Map));
        let arms: Vec<_> = arms.map(|(index, arm)| (index, resolved(&arm.value))).collect();
        let maps = arms
            .iter()
            .map(|(index, arm)| if let Shape::Map(map) = &arm.shape { Some((*index, map)) } else { None });
        let maps: Vec<_> = maps.collect::<Option<_>>()?;
        let [(_, first), _, ..] = maps.as_slice() else { return None };
        first.fields.iter().find_map(|field| Tag::on(&field.key, &maps))
    }

    fn on(key: &Text, maps: &[(usize, &Map)]) -> Option<Tag> {
        let mut owners = HashMap::with_capacity(maps.len());
        let mut literals = Vec::with_capacity(maps.len());
        for &(index, map) in maps {
            let field = map.field(key).filter(|field| !field.optional && !field.value.marks.any())?;
            let values: Vec<_> = match &field.value.shape {
                Shape::Choice(choice) => {
                    choice.alternatives.iter().map(|alternative| &alternative.value).collect()
                }
                _ => vec![&field.value],
            };
            for value in values {
                let Shape::Scalar(scalar) = &value.shape else { return None };
                if *owners.entry(as_datum(scalar)).or_insert(index) != index {
                    return None;
                }
                literals.push((scalar.clone(), index));
            }
        }
        let values = literals.iter().map(|(scalar, _)| scalar.clone()).collect();
        Some(Tag {
            key: key.clone(),
            spelling: Spelling::of_key("{", key),
            values,
            alternatives: Literals::new(literals),
        })
    }

    #[inline]
    pub fn pick(&self, map: Item<'_>) -> Pick {
        match map.get(&self.key) {
            Some(tag) => self.alternatives.find(tag).map_or(Pick::Unknown, Pick::Alternative),
            None => Pick::Untagged,
        }
    }
}

/// Data tells `1` from `1.0` no more than this does.
fn as_datum(scalar: &Scalar) -> Datum<'_> {
    match scalar {
        Scalar::Null => Datum::Null,
        Scalar::Bool(truth) => Datum::Bool(*truth),
        Scalar::Number(number) => Datum::Number(number.value().clone()),
        Scalar::Text(text) | Scalar::Address(text) => Datum::Text(text),
    }
}
