//! Sets of JSON values, in a form that is closed under intersection.

use std::ops::{BitAnd, BitOr};
use std::rc::Rc;

use aontu_data::{Datum, Decimal, Item};
use aontu_eval::{Pattern, StringFormat};
use indexmap::IndexMap;

use super::range::Range;

/// A node of the graph. The default is the one that admits everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(usize);

pub const ANY: Id = Id(0);
pub const NEVER: Id = Id(1);

pub struct Graph<'a> {
    nodes: Vec<Rc<Node<'a>>>,
    pub definitions: Vec<Definition<'a>>,
    /// The steps that may still be taken. Once they run out the results mean nothing.
    fuel: usize,
}

/// The target of a reference.
pub struct Definition<'a> {
    pub name: String,
    pub schema: Item<'a>,
    /// `None` until it has been read.
    pub body: Option<Id>,
}

pub enum Node<'a> {
    Plain(Box<Plain<'a>>),
    Choice(Vec<Id>),
    /// An index into `definitions`.
    Named(usize),
    /// Annotations, by keyword.
    Noted(Id, Vec<(&'a str, Item<'a>)>),
}

/// Values of some kinds. Each constraint speaks of one kind and lets the others pass, as in JSON Schema.
#[derive(Clone, Default)]
pub struct Plain<'a> {
    pub kinds: Kinds,
    /// The only values admitted, all of them scalars.
    pub values: Option<Vec<Datum<'a>>>,
    pub bounds: Range,
    pub multiples: Vec<Decimal>,
    pub characters: Range,
    pub patterns: Vec<Pattern>,
    /// A string may match none of these.
    pub refused_patterns: Vec<Pattern>,
    pub formats: Vec<StringFormat>,
    pub list: List,
    pub map: Map<'a>,
    /// Conditions on values of every kind.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Default)]
pub struct List {
    /// What the first items must meet, if they are there.
    pub prefix: Vec<Id>,
    pub others: Id,
    pub length: Range,
    pub unique: bool,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Default)]
pub struct Map<'a> {
    pub fields: IndexMap<&'a str, Field>,
    pub others: Id,
    pub length: Range,
    pub conditions: Vec<Condition>,
    pub listing: Listing,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub required: bool,
    pub value: Id,
}

/// What the author said of an object's keys, which decides whether it may be closed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Listing {
    #[default]
    Nothing,
    Properties,
    /// A keyword speaks of the keys that are not listed.
    Others,
}

/// The language's atoms that hold conditions.
#[derive(Clone, PartialEq)]
pub enum Condition {
    Count(Range, Vec<Id>),
    When(Id, Id, Id),
    Contains(Id, Range),
    Keys(Id),
    Members { key: Id, value: Id },
    Rest { value: Id, covered: Vec<Id> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const NULL: Kinds = Kinds(1);
    pub const BOOLEAN: Kinds = Kinds(2);
    pub const INTEGER: Kinds = Kinds(4);
    pub const FRACTION: Kinds = Kinds(8);
    pub const NUMBER: Kinds = Kinds(4 | 8);
    pub const STRING: Kinds = Kinds(16);
    pub const LIST: Kinds = Kinds(32);
    pub const MAP: Kinds = Kinds(64);
    pub const ALL: Kinds = Kinds(127);

    pub fn of(datum: &Datum) -> Kinds {
        match datum {
            Datum::Null => Kinds::NULL,
            Datum::Bool(_) => Kinds::BOOLEAN,
            Datum::Number(number) if number.is_whole() => Kinds::INTEGER,
            Datum::Number(_) => Kinds::FRACTION,
            Datum::Text(_) => Kinds::STRING,
            Datum::List => Kinds::LIST,
            Datum::Map => Kinds::MAP,
        }
    }

    pub fn overlaps(self, other: Kinds) -> bool {
        self & other != Kinds::NONE
    }

    pub fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }
}

impl Default for Kinds {
    fn default() -> Kinds {
        Kinds::ALL
    }
}

impl BitAnd for Kinds {
    type Output = Kinds;

    fn bitand(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }
}

impl BitOr for Kinds {
    type Output = Kinds;

    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

impl Condition {
    pub fn any_of(nodes: Vec<Id>) -> Condition {
        Condition::Count(Range::at_least(1), nodes)
    }

    /// The nodes that judge the value itself, and not its members.
    pub fn in_place(&self) -> Vec<Id> {
        match self {
            Condition::Count(_, nodes) => nodes.clone(),
            Condition::When(condition, then, otherwise) => vec![*condition, *then, *otherwise],
            Condition::Contains(..)
            | Condition::Keys(_)
            | Condition::Members { .. }
            | Condition::Rest { .. } => Vec::new(),
        }
    }
}

impl List {
    pub fn item(&self, index: usize) -> Id {
        self.prefix.get(index).copied().unwrap_or(self.others)
    }

    fn is_free(&self) -> bool {
        self.prefix.is_empty()
            && self.others == ANY
            && self.length.is_unbounded()
            && !self.unique
            && self.conditions.is_empty()
    }
}

impl Map<'_> {
    pub fn field(&self, key: &str) -> Field {
        self.fields.get(key).copied().unwrap_or(Field { required: false, value: self.others })
    }

    fn is_free(&self) -> bool {
        self.fields.is_empty()
            && self.others == ANY
            && self.length.is_unbounded()
            && self.conditions.is_empty()
            && self.listing == Listing::Nothing
    }
}

impl<'a> Plain<'a> {
    pub fn of(kinds: Kinds) -> Plain<'a> {
        Plain { kinds, ..Plain::default() }
    }

    /// Whether it says nothing of containers but that they are admitted or not.
    pub fn is_flat(&self) -> bool {
        self.list.is_free() && self.map.is_free() && self.conditions.is_empty()
    }

    pub fn is_only_kinds(&self) -> bool {
        self.is_flat()
            && self.values.is_none()
            && self.bounds.is_unbounded()
            && self.multiples.is_empty()
            && self.characters.is_unbounded()
            && self.patterns.is_empty()
            && self.refused_patterns.is_empty()
            && self.formats.is_empty()
    }

    /// Whether a scalar passes all but `values` and the conditions.
    fn passes(&self, value: &Datum) -> bool {
        self.kinds.overlaps(Kinds::of(value))
            && match value {
                Datum::Number(number) => {
                    self.bounds.admits(number)
                        && self.multiples.iter().all(|factor| number.is_multiple_of(factor))
                }
                Datum::Text(text) => {
                    self.characters.admits_count(text.chars().count())
                        && self.patterns.iter().all(|pattern| pattern.is_match(text))
                        && !self.refused_patterns.iter().any(|pattern| pattern.is_match(text))
                        && self.formats.iter().all(|format| format.admits(text))
                }
                Datum::Null | Datum::Bool(_) | Datum::List | Datum::Map => true,
            }
    }

    /// Drops each kind whose constraints cannot hold: the evaluator would call those a conflict.
    fn settle(&mut self) {
        if let Some(mut values) = self.values.take() {
            values.retain(|value| self.passes(value));
            let kinds = values.iter().map(Kinds::of).fold(Kinds::NONE, BitOr::bitor);
            let conditions = std::mem::take(&mut self.conditions);
            *self = Plain { kinds, values: Some(values), conditions, ..Plain::default() };
            return;
        }
        let list = &mut self.list;
        if let Some(end) = (0..=list.prefix.len()).find(|&index| list.item(index) == NEVER) {
            list.prefix.truncate(end);
            list.others = ANY;
            list.length.tighten(&Range::at_most(end));
        }
        while list.prefix.last() == Some(&list.others) {
            list.prefix.pop();
        }
        let bounds =
            if self.kinds.overlaps(Kinds::FRACTION) { self.bounds.clone() } else { self.bounds.whole() };
        let no_number = bounds.is_empty()
            || bounds.point().is_some_and(|only| !self.passes(&Datum::Number(only.clone())));
        let required = self.map.fields.values().filter(|field| field.required).count();
        let most =
            (self.map.others == NEVER).then(|| self.map.fields.values().filter(|f| f.value != NEVER).count());
        let no_map = !self.map.length.overlaps(&Range::at_least(required))
            || most.is_some_and(|most| !self.map.length.overlaps(&Range::at_most(most)));
        let impossible = [
            (Kinds::NUMBER, no_number),
            (Kinds::STRING, self.characters.is_empty()),
            (Kinds::LIST, self.list.length.is_empty()),
            (Kinds::MAP, no_map),
        ];
        self.kinds =
            impossible.iter().filter(|(_, is)| *is).fold(self.kinds, |kinds, (kind, _)| kinds.without(*kind));
    }
}

impl<'a> Graph<'a> {
    pub fn new(fuel: usize) -> Graph<'a> {
        let nodes = [Kinds::ALL, Kinds::NONE].map(|kinds| Rc::new(Node::Plain(Box::new(Plain::of(kinds)))));
        Graph { nodes: nodes.into(), definitions: Vec::new(), fuel }
    }

    /// False once the fuel has run out.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps);
        self.fuel > 0
    }

    pub fn node(&self, id: Id) -> Rc<Node<'a>> {
        Rc::clone(&self.nodes[id.0])
    }

    pub fn add(&mut self, node: Node<'a>) -> Id {
        self.nodes.push(Rc::new(node));
        Id(self.nodes.len() - 1)
    }

    pub fn plain(&mut self, mut plain: Plain<'a>) -> Id {
        plain.settle();
        match plain.kinds {
            Kinds::NONE => NEVER,
            Kinds::ALL if plain.is_only_kinds() => ANY,
            _ => self.add(Node::Plain(Box::new(plain))),
        }
    }

    pub fn scalars(&mut self, values: Vec<Datum<'a>>) -> Id {
        self.plain(Plain { values: Some(values), ..Plain::default() })
    }

    pub fn condition(&mut self, condition: Condition) -> Id {
        match condition {
            Condition::When(ANY, taken, _) | Condition::When(NEVER, _, taken) => taken,
            Condition::When(_, ANY, ANY) => ANY,
            _ => self.plain(Plain { conditions: vec![condition], ..Plain::default() }),
        }
    }

    pub fn not(&mut self, node: Id) -> Id {
        match node {
            ANY => NEVER,
            NEVER => ANY,
            _ => self.condition(Condition::Count(Range::exactly(0), vec![node])),
        }
    }

    /// Maps that hold all of these keys, and any value that is no map.
    pub fn requiring(&mut self, keys: impl IntoIterator<Item = &'a str>, kinds: Kinds) -> Id {
        let fields = keys.into_iter().map(|key| (key, Field { required: true, value: ANY })).collect();
        self.plain(Plain { kinds, map: Map { fields, ..Map::default() }, ..Plain::default() })
    }

    pub fn choice(&mut self, mut alternatives: Vec<Id>) -> Id {
        alternatives.retain(|&alternative| self.bare(alternative) != NEVER);
        match alternatives[..] {
            [] => NEVER,
            [only] => only,
            _ if alternatives.iter().any(|&alternative| self.bare(alternative) == ANY) => ANY,
            _ => self.add(Node::Choice(alternatives)),
        }
    }

    /// The node under any annotations.
    pub fn bare(&self, id: Id) -> Id {
        match *self.nodes[id.0] {
            Node::Noted(inner, _) => inner,
            _ => id,
        }
    }

    /// Adds annotations, which win over any of the same keyword that the node has.
    pub fn noted(&mut self, id: Id, mut notes: Vec<(&'a str, Item<'a>)>) -> Id {
        if notes.is_empty() || id == NEVER {
            return id;
        }
        if let Node::Noted(_, inner) = &*self.nodes[id.0] {
            let kept: Vec<_> =
                inner.iter().filter(|(name, _)| notes.iter().all(|note| note.0 != *name)).collect();
            notes.extend(kept);
        }
        self.add(Node::Noted(self.bare(id), notes))
    }

    /// The nodes that judge the same value as this one.
    pub fn in_place(&self, id: Id) -> Vec<Id> {
        match &*self.nodes[id.0] {
            Node::Plain(plain) => {
                let conditions =
                    plain.conditions.iter().chain(&plain.list.conditions).chain(&plain.map.conditions);
                conditions.flat_map(Condition::in_place).collect()
            }
            Node::Choice(alternatives) => alternatives.clone(),
            Node::Named(index) => self.definitions[*index].body.into_iter().collect(),
            Node::Noted(inner, _) => vec![*inner],
        }
    }

    /// Kinds that cover all that the node admits, as far as `depth` levels show.
    pub fn kinds(&self, id: Id, depth: usize) -> Kinds {
        if let Node::Plain(plain) = &*self.nodes[id.0] {
            return plain.kinds;
        }
        let parts = if depth == 0 { Vec::new() } else { self.in_place(id) };
        parts.iter().map(|&part| self.kinds(part, depth - 1)).reduce(BitOr::bitor).unwrap_or(Kinds::ALL)
    }
}
