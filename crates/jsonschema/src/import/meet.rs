//! Intersection. Whatever cannot be merged is kept as a condition, so the result is always exact.

use std::collections::HashSet;

use super::graph::{ANY, Condition, Field, Graph, Id, Kinds, List, Map, NEVER, Node, Plain};

/// A definition is merged in only this near the top of a meet, which ends the meet of recursive ones.
const INLINE_DEPTH: usize = 4;
/// Beyond this depth nothing is merged, which bounds the stack.
const MERGE_DEPTH: usize = 64;
/// How far `are_disjoint` looks through fields, names and choices.
const DISJOINT_DEPTH: usize = 8;

impl<'a> Graph<'a> {
    pub fn meet(&mut self, a: Id, b: Id) -> Id {
        self.meet_at(a, b, 0)
    }

    /// A meet copies its operands, so many parts are met by halves.
    pub fn meet_all(&mut self, first: Id, parts: &[Id]) -> Id {
        if parts.len() <= 8 {
            return parts.iter().fold(first, |met, &part| self.meet(met, part));
        }
        let (left, right) = parts.split_at(parts.len() / 2);
        let (left, right) = (self.meet_all(first, left), self.meet_all(ANY, right));
        self.meet(left, right)
    }

    /// Whether it is plain to see that the node admits every value of these kinds.
    pub fn admits_every(&self, id: Id, kinds: Kinds) -> bool {
        let node = self.node(self.bare(id));
        matches!(&*node, Node::Plain(plain) if plain.is_only_kinds() && plain.kinds & kinds == kinds)
    }

    fn meet_at(&mut self, a: Id, b: Id, depth: usize) -> Id {
        match (a, b) {
            (ANY, other) | (other, ANY) => return other,
            (NEVER, _) | (_, NEVER) => return NEVER,
            _ if a == b || !self.spend(1) => return a,
            _ => {}
        }
        let deeper = depth + 1;
        match (&*self.node(a), &*self.node(b)) {
            (Node::Noted(inner, notes), _) => {
                let met = self.meet_at(*inner, b, depth);
                self.noted(met, notes.clone())
            }
            (_, Node::Noted(inner, notes)) => {
                let met = self.meet_at(a, *inner, depth);
                self.noted(met, notes.clone())
            }
            (Node::Plain(plain), _) if self.adds_nothing(plain, b) => b,
            (_, Node::Plain(plain)) if self.adds_nothing(plain, a) => a,
            _ if depth > MERGE_DEPTH => {
                let conditions = [a, b].map(|side| Condition::any_of(vec![side])).into();
                self.plain(Plain { conditions, ..Plain::default() })
            }
            (Node::Named(index), _) => {
                let body = self.body_or_condition(a, *index, depth);
                self.meet_at(body, b, deeper)
            }
            (_, Node::Named(index)) => {
                let body = self.body_or_condition(b, *index, depth);
                self.meet_at(a, body, deeper)
            }
            (Node::Plain(a), Node::Plain(b)) => self.merge(a.as_ref().clone(), b, deeper),
            (Node::Choice(alternatives), Node::Plain(plain)) if plain.is_flat() => {
                self.distribute(alternatives, b, deeper)
            }
            (Node::Plain(plain), Node::Choice(alternatives)) if plain.is_flat() => {
                self.distribute(alternatives, a, deeper)
            }
            (Node::Choice(alternatives), _) => {
                let condition = self.condition(Condition::any_of(alternatives.clone()));
                self.meet_at(condition, b, deeper)
            }
            (_, Node::Choice(alternatives)) => {
                let condition = self.condition(Condition::any_of(alternatives.clone()));
                self.meet_at(a, condition, deeper)
            }
        }
    }

    fn adds_nothing(&self, plain: &Plain, other: Id) -> bool {
        plain.is_only_kinds() && self.kinds(other, 3).without(plain.kinds) == Kinds::NONE
    }

    fn body_or_condition(&mut self, named: Id, index: usize, depth: usize) -> Id {
        match self.definitions[index].body {
            Some(body) if depth < INLINE_DEPTH => body,
            _ => self.condition(Condition::any_of(vec![named])),
        }
    }

    fn distribute(&mut self, alternatives: &[Id], other: Id, depth: usize) -> Id {
        let met = alternatives.iter().map(|&alternative| self.meet_at(alternative, other, depth)).collect();
        self.choice(met)
    }

    fn merge(&mut self, mut a: Plain<'a>, b: &Plain<'a>, depth: usize) -> Id {
        for side in [&a, b] {
            let conditions = side.conditions.len() + side.list.conditions.len() + side.map.conditions.len();
            let atoms = side.values.as_ref().map_or(0, Vec::len) + side.multiples.len();
            let texts = side.patterns.len() + side.refused_patterns.len() + side.formats.len();
            self.spend(conditions + atoms + texts + side.map.fields.len() + side.list.prefix.len());
        }
        a.kinds = a.kinds & b.kinds;
        match (&mut a.values, &b.values) {
            (Some(mine), Some(theirs)) => {
                let theirs: HashSet<_> = theirs.iter().collect();
                mine.retain(|value| theirs.contains(value));
            }
            (mine @ None, theirs) => mine.clone_from(theirs),
            (Some(_), None) => {}
        }
        a.bounds.tighten(&b.bounds);
        a.multiples.extend_from_slice(&b.multiples);
        a.characters.tighten(&b.characters);
        a.patterns.extend_from_slice(&b.patterns);
        a.refused_patterns.extend_from_slice(&b.refused_patterns);
        a.formats.extend_from_slice(&b.formats);
        a.conditions.extend_from_slice(&b.conditions);
        self.merge_lists(&mut a.list, &b.list, depth);
        self.merge_maps(&mut a.map, &b.map, depth);
        self.plain(a)
    }

    fn merge_lists(&mut self, a: &mut List, b: &List, depth: usize) {
        let width = a.prefix.len().max(b.prefix.len());
        a.prefix = (0..width).map(|index| self.meet_at(a.item(index), b.item(index), depth)).collect();
        a.others = self.meet_at(a.others, b.others, depth);
        a.length.tighten(&b.length);
        a.unique |= b.unique;
        a.conditions.extend_from_slice(&b.conditions);
    }

    fn merge_maps(&mut self, a: &mut Map<'a>, b: &Map<'a>, depth: usize) {
        for key in b.fields.keys() {
            a.fields.entry(key).or_insert(Field { required: false, value: a.others });
        }
        for (key, mine) in &mut a.fields {
            let theirs = b.field(key);
            mine.required |= theirs.required;
            mine.value = self.meet_at(mine.value, theirs.value, depth);
        }
        a.others = self.meet_at(a.others, b.others, depth);
        a.length.tighten(&b.length);
        a.conditions.extend_from_slice(&b.conditions);
        a.listing = a.listing.max(b.listing);
    }

    /// Whether it is plain to see that no value meets two of the nodes.
    pub fn are_disjoint(&self, nodes: &[Id]) -> bool {
        let mut effort = 10_000 + 500 * nodes.len();
        let mut pairs = (0..nodes.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        pairs.all(|(first, second)| self.disjoint(nodes[first], nodes[second], DISJOINT_DEPTH, &mut effort))
    }

    fn disjoint(&self, a: Id, b: Id, depth: usize, effort: &mut usize) -> bool {
        if depth == 0 || *effort == 0 {
            return false;
        }
        *effort -= 1;
        let (a_node, b_node) = (self.node(a), self.node(b));
        let (Node::Plain(a), Node::Plain(b)) = (&*a_node, &*b_node) else {
            let (split, other) = if matches!(*a_node, Node::Plain(_)) { (b, a) } else { (a, b) };
            let parts = self.in_place(split);
            return !parts.is_empty()
                && parts.iter().all(|&part| self.disjoint(part, other, depth - 1, effort));
        };
        let mut lacks_a_field = |mine: &Map, theirs: &Map| {
            let mut required = mine.fields.iter().filter(|(_, field)| field.required);
            required
                .any(|(key, field)| self.disjoint(field.value, theirs.field(key).value, depth - 1, effort))
        };
        match (a.kinds & b.kinds, &a.values, &b.values) {
            (Kinds::NONE, ..) => true,
            (_, Some(mine), Some(theirs)) => {
                let theirs: HashSet<_> = theirs.iter().collect();
                !mine.iter().any(|value| theirs.contains(value))
            }
            (Kinds::MAP, ..) => lacks_a_field(&a.map, &b.map) || lacks_a_field(&b.map, &a.map),
            _ => false,
        }
    }
}
