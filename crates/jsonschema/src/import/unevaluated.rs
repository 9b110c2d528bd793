//! `unevaluatedProperties` and `unevaluatedItems`.
//!
//! A member counts as evaluated if a subschema that the value meets speaks of it. Which subschemas those
//! are depends on the value, so each way of covering members is gathered with the condition under which
//! it counts.

use aontu_data::{Datum, Item, Kind};
use indexmap::{IndexMap, IndexSet};

use super::document::{Dialect, Place};
use super::graph::{ANY, Condition, Field, Id, Kinds, List, Listing, Map, NEVER, Plain};
use super::keyword::{entries, items};
use super::read::{MAX_DEPTH, Reader};
use super::{ImportError, Outcome};

/// Each pattern or `contains` that counts only sometimes doubles the result.
const MAX_CONDITIONAL_SETS: usize = 8;

#[derive(Clone)]
enum Cover<'a> {
    /// A key, or an index.
    Member(Datum<'a>),
    /// The keys that a node admits.
    Keys(Id),
    /// The items that a node admits.
    Values(Id),
    Everything,
}

/// The covers of one keyword, each with the condition under which it counts.
struct Coverage<'a> {
    kind: Kinds,
    keyword: &'static str,
    covers: Vec<(Id, Cover<'a>)>,
}

impl<'a> Reader<'a> {
    pub fn unevaluated(&mut self, place: &Place<'a>) -> Outcome<Vec<Id>> {
        let mut parts = Vec::new();
        for (kind, keyword) in [(Kinds::MAP, "unevaluatedProperties"), (Kinds::LIST, "unevaluatedItems")] {
            let Some(schema) = place.get(keyword) else { continue };
            let value = self.subschema(place, schema)?;
            let mut coverage = Coverage { kind, keyword, covers: Vec::new() };
            if value != ANY {
                self.gather(&mut coverage, place, ANY, 0)?;
            }
            let (sets, members): (Vec<_>, Vec<_>) =
                (coverage.covers.into_iter()).partition(|(guard, cover)| {
                    *guard != ANY && matches!(cover, Cover::Keys(_) | Cover::Values(_))
                });
            if sets.len() > MAX_CONDITIONAL_SETS {
                let message = format!(
                    "`{keyword}` cannot be expressed beside more than {MAX_CONDITIONAL_SETS} conditional uses of \
                     `patternProperties` or `contains`"
                );
                return Err(ImportError::new(schema, message));
            }
            parts.push(self.branch(kind, value, &sets, members));
        }
        Ok(parts)
    }

    /// Adds what `place` evaluates, given that the value meets `guard`.
    fn gather(
        &mut self,
        coverage: &mut Coverage<'a>,
        place: &Place<'a>,
        guard: Id,
        depth: usize,
    ) -> Outcome<()> {
        self.spend(place.item)?;
        if depth > MAX_DEPTH {
            let message = format!(
                "`{}` cannot be expressed: its `$ref`s never end, or nest too deeply",
                coverage.keyword
            );
            return Err(ImportError::new(place.item, message));
        }
        if guard == NEVER {
            return Ok(());
        }
        let mut covers =
            if coverage.kind == Kinds::MAP { self.property_covers(place)? } else { self.item_covers(place)? };
        covers.extend(place.get(coverage.keyword).filter(|_| depth > 0).map(|_| Cover::Everything));
        self.graph.spend(covers.len());
        coverage.covers.extend(covers.into_iter().map(|cover| (guard, cover)));
        for keyword in ["$ref", "$dynamicRef"] {
            if let Some(reference) = place.get(keyword) {
                let (target, _) = self.document.follow(place, keyword, reference)?;
                self.gather(coverage, &target, guard, depth + 1)?;
            }
        }
        for (condition, schema) in self.conditional_subschemas(place)? {
            let guard = self.graph.meet(guard, condition);
            self.gather(coverage, &self.document.child(place, schema), guard, depth + 1)?;
        }
        Ok(())
    }

    /// The subschemas that judge the same value, each with the condition under which it applies and holds.
    fn conditional_subschemas(&mut self, place: &Place<'a>) -> Outcome<Vec<(Id, Item<'a>)>> {
        let mut found = Vec::new();
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for schema in place.get(keyword).map(items).transpose()?.into_iter().flatten() {
                found.push((if keyword == "allOf" { ANY } else { self.subschema(place, schema)? }, schema));
            }
        }
        if let Some(schema) = place.get("if") {
            let condition = self.subschema(place, schema)?;
            found.push((condition, schema));
            found.extend(place.get("then").map(|then| (condition, then)));
            found.extend(place.get("else").map(|otherwise| (self.graph.not(condition), otherwise)));
        }
        for keyword in ["dependentSchemas", "dependencies"] {
            for (key, schema) in place.get(keyword).map(entries).transpose()?.into_iter().flatten() {
                found.push((self.graph.requiring([key], Kinds::MAP), schema));
            }
        }
        Ok(found)
    }

    fn property_covers(&mut self, place: &Place<'a>) -> Outcome<Vec<Cover<'a>>> {
        let members = |keyword| place.get(keyword).into_iter().flat_map(|map| map.entries());
        let mut covers: Vec<_> =
            members("properties").map(|(key, _)| Cover::Member(Datum::Text(key))).collect();
        for (_, schema) in members("patternProperties") {
            covers.push(Cover::Keys(self.key_pattern(schema)?));
        }
        covers.extend(place.get("additionalProperties").map(|_| Cover::Everything));
        Ok(covers)
    }

    fn item_covers(&mut self, place: &Place<'a>) -> Outcome<Vec<Cover<'a>>> {
        let (prefix, others) = match place.get("items") {
            Some(tuple) if tuple.kind() == Kind::List => (Some(tuple), place.get("additionalItems")),
            others => (place.get("prefixItems"), others),
        };
        let indices = 0..prefix.map_or(0, |prefix| prefix.len() as i64);
        let mut covers: Vec<_> = indices.map(|index| Cover::Member(Datum::Number(index.into()))).collect();
        covers.extend(others.map(|_| Cover::Everything));
        if let Some(schema) = place.get("contains").filter(|_| place.dialect >= Dialect::Draft2020) {
            covers.push(Cover::Values(self.subschema(place, schema)?));
        }
        Ok(covers)
    }

    /// Splits on each conditional set in turn, until every set that is left always counts.
    fn branch(
        &mut self,
        kind: Kinds,
        value: Id,
        sets: &[(Id, Cover<'a>)],
        mut covers: Vec<(Id, Cover<'a>)>,
    ) -> Id {
        let Some(((guard, set), sets)) = sets.split_first() else {
            return self.leftovers(kind, value, covers);
        };
        let otherwise = self.branch(kind, value, sets, covers.clone());
        covers.push((ANY, set.clone()));
        let then = self.branch(kind, value, sets, covers);
        self.graph.condition(Condition::When(*guard, then, otherwise))
    }

    /// The containers in which every member that is not covered meets `value`.
    fn leftovers(&mut self, kind: Kinds, value: Id, covers: Vec<(Id, Cover<'a>)>) -> Id {
        self.graph.spend(covers.len());
        let mut members: IndexMap<Datum, IndexSet<Id>> = IndexMap::new();
        let (mut patterns, mut values, mut escapes) = (Vec::new(), vec![value], Vec::new());
        for (guard, cover) in covers {
            match cover {
                Cover::Member(member) => _ = members.entry(member).or_default().insert(guard),
                Cover::Keys(keys) => patterns.push(keys),
                Cover::Values(admitted) => values.push(admitted),
                Cover::Everything => escapes.push(guard),
            }
        }
        let value = self.graph.choice(values);
        let mut conditions = Vec::new();
        for (member, guards) in &members {
            let key = self.graph.scalars(vec![member.clone()]);
            if !guards.contains(&ANY)
                && patterns.iter().all(|&pattern| self.graph.meet(key, pattern) == NEVER)
            {
                let covered = self.graph.choice(guards.iter().copied().collect());
                let judged = self.graph.plain(container(kind, vec![Condition::Members { key, value }]));
                conditions.push(Condition::When(covered, ANY, judged));
            }
        }
        let named = members.len();
        let others = if patterns.is_empty() { value } else { ANY };
        if others != value {
            patterns.extend((named > 0).then(|| self.graph.scalars(members.keys().cloned().collect())));
            conditions.push(Condition::Rest { value, covered: patterns });
        }
        let mut plain = container(kind, conditions);
        if kind == Kinds::MAP {
            let names =
                members.keys().filter_map(|key| if let Datum::Text(key) = key { Some(*key) } else { None });
            let fields = names.map(|key| (key, Field { required: false, value: ANY })).collect();
            plain.map = Map { fields, others, listing: Listing::Others, ..plain.map };
        } else {
            // Every prefix starts at 0, so the named indices are the first ones.
            plain.list = List { prefix: vec![ANY; named], others, ..plain.list };
        }
        let (judged, escape) = (self.graph.plain(plain), self.graph.choice(escapes));
        self.graph.condition(Condition::When(escape, ANY, judged))
    }
}

fn container<'a>(kind: Kinds, conditions: Vec<Condition>) -> Plain<'a> {
    let mut plain = Plain::default();
    *(if kind == Kinds::MAP { &mut plain.map.conditions } else { &mut plain.list.conditions }) = conditions;
    plain
}
