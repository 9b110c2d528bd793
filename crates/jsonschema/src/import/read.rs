//! Keywords to nodes of the graph.

use std::collections::{HashMap, HashSet};

use aontu_data::{Datum, Item, Kind};
use indexmap::IndexSet;

use super::document::{Document, Place, PlaceKey};
use super::graph::{
    ANY, Condition, Definition, Field, Graph, Id, Kinds, List, Listing, Map, NEVER, Node, Plain,
};
use super::keyword::{
    assertion, entries, is_annotation, items, kinds, least, malformed, most, names, number,
};
use super::range::Range;
use super::{ImportError, Outcome};

/// How deeply subschemas may nest.
pub const MAX_DEPTH: usize = 128;
/// Up to this depth a reference's target is read at once, so that it can be merged. Further down it
/// waits its turn, which lets a chain of references be any length.
const EAGER_DEPTH: usize = 32;

pub struct Reader<'a> {
    pub graph: Graph<'a>,
    pub document: Document<'a>,
    /// Unevaluated keywords read their sibling subschemas again, as conditions. `None` while one is being read.
    done: HashMap<PlaceKey<'a>, Option<Id>>,
    named: HashMap<PlaceKey<'a>, Id>,
    unread: Vec<(usize, Place<'a>)>,
    /// The schemas that stand directly under `properties`.
    properties: HashSet<u32>,
    /// Whether `format` refuses a string, and does not only annotate it.
    pub asserts_formats: bool,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(root: Item<'a>) -> Outcome<Reader<'a>> {
        let graph = Graph::new(500_000 + 4 * root.span().len());
        let (done, named, unread, properties) = Default::default();
        Ok(Reader {
            graph,
            document: Document::new(root)?,
            done,
            named,
            unread,
            properties,
            asserts_formats: false,
            depth: 0,
        })
    }

    pub fn read_root(&mut self) -> Outcome<Id> {
        let root = self.document.root();
        let named = self.define(root.clone(), String::new())?;
        while let Some((index, place)) = self.unread.pop() {
            self.graph.definitions[index].body = Some(self.read(&place)?);
        }
        self.spend(root.item)?;
        self.refuse_endless_references()?;
        Ok(self.graph.in_place(named).first().copied().unwrap_or(named))
    }

    pub fn spend(&mut self, place: Item) -> Outcome<()> {
        let message = "the schema multiplies out past the limit on work";
        if self.graph.spend(1) { Ok(()) } else { Err(ImportError::new(place, message)) }
    }

    fn define(&mut self, place: Place<'a>, name: String) -> Outcome<Id> {
        if let Some(&named) = self.named.get(&place.key()) {
            return Ok(named);
        }
        let index = self.graph.definitions.len();
        self.graph.definitions.push(Definition { name, schema: place.item, body: None });
        let named = self.graph.add(Node::Named(index));
        self.named.insert(place.key(), named);
        if self.depth < EAGER_DEPTH && self.done.get(&place.key()) != Some(&None) {
            self.graph.definitions[index].body = Some(self.read(&place)?);
        } else {
            self.unread.push((index, place));
        }
        Ok(named)
    }

    /// A reference that comes back to itself on the same value has no answer.
    fn refuse_endless_references(&self) -> Outcome<()> {
        let mut finished = HashMap::new();
        for definition in &self.graph.definitions {
            let mut stack: Vec<_> = definition.body.map(|body| (body, false)).into_iter().collect();
            while let Some((id, leaving)) = stack.pop() {
                match finished.insert(id, leaving) {
                    None => stack.extend(
                        [(id, true)]
                            .into_iter()
                            .chain(self.graph.in_place(id).into_iter().map(|id| (id, false))),
                    ),
                    Some(false) if !leaving => {
                        let message = "a `$ref` leads back to itself without entering a property or an item";
                        return Err(ImportError::new(definition.schema, message));
                    }
                    Some(_) => _ = finished.insert(id, true),
                }
            }
        }
        Ok(())
    }

    pub fn subschema(&mut self, parent: &Place<'a>, item: Item<'a>) -> Outcome<Id> {
        self.read(&self.document.child(parent, item))
    }

    fn optional_subschema(&mut self, parent: &Place<'a>, keyword: &str) -> Outcome<Id> {
        parent.get(keyword).map_or(Ok(ANY), |item| self.subschema(parent, item))
    }

    fn subschemas(&mut self, parent: &Place<'a>, list: Item<'a>) -> Outcome<Vec<Id>> {
        items(list)?.map(|item| self.subschema(parent, item)).collect()
    }

    fn read(&mut self, place: &Place<'a>) -> Outcome<Id> {
        match place.item.datum() {
            Datum::Bool(admits) => return Ok(if admits { ANY } else { NEVER }),
            Datum::Map if self.depth < MAX_DEPTH => self.spend(place.item)?,
            Datum::Map => {
                let message = format!("subschemas are nested deeper than the limit of {MAX_DEPTH}");
                return Err(ImportError::new(place.item, message));
            }
            _ => return Err(ImportError::new(place.item, "a schema must be an object, true or false")),
        }
        match self.done.get(&place.key()) {
            Some(Some(id)) => return Ok(*id),
            Some(None) => return self.define(place.clone(), String::new()),
            None => _ = self.done.insert(place.key(), None),
        }
        self.depth += 1;
        let id = self.keywords(place)?;
        self.depth -= 1;
        self.done.insert(place.key(), Some(id));
        Ok(id)
    }

    fn keywords(&mut self, place: &Place<'a>) -> Outcome<Id> {
        let mut plain = Box::<Plain>::default();
        let (mut parts, mut notes) = (Vec::new(), Vec::new());
        for (keyword, value) in place.item.entries() {
            if is_annotation(keyword, value) {
                notes.push((keyword, value));
            } else if place.heeds(keyword, value) {
                assertion(&mut plain, place, keyword, value)?;
                self.member_applicator(&mut plain, place, keyword, value)?;
                self.applicator(&mut parts, place, keyword, value)?;
            }
        }
        self.remaining_members(&mut plain, place)?;
        self.strings(&mut plain, &mut parts, &mut notes, place)?;
        let own = self.graph.plain(*plain);
        parts.extend(self.unevaluated(place)?);
        let mut met = self.graph.meet_all(own, &parts);
        // OpenAPI's spelling. Its generators put it beside `enum` and `$ref` too, and mean "or null" there.
        if place.item.get("nullable").and_then(|flag| flag.as_bool()) == Some(true) {
            let null = self.graph.plain(Plain::of(Kinds::NULL));
            met = self.graph.choice(vec![met, null]);
        }
        Ok(self.graph.noted(met, notes))
    }

    /// Keywords whose subschemas judge items, keys and properties.
    fn member_applicator(
        &mut self,
        plain: &mut Plain<'a>,
        place: &Place<'a>,
        keyword: &str,
        value: Item<'a>,
    ) -> Outcome<()> {
        match keyword {
            "prefixItems" => plain.list.prefix = self.subschemas(place, value)?,
            "items" if value.kind() != Kind::List => plain.list.others = self.subschema(place, value)?,
            "items" if place.get("prefixItems").is_some() => return Err(malformed(value, "a schema")),
            "items" => {
                plain.list.prefix = self.subschemas(place, value)?;
                plain.list.others = self.optional_subschema(place, "additionalItems")?;
            }
            "contains" => {
                let mut count = place.get("minContains").map_or(Ok(Range::at_least(1)), least)?;
                count.tighten(&place.get("maxContains").map_or(Ok(Range::default()), most)?);
                if count.is_empty() {
                    plain.list.length.tighten(&count);
                } else if !count.is_unbounded() {
                    plain.list.conditions.push(Condition::Contains(self.subschema(place, value)?, count));
                }
            }
            "properties" => {
                for (key, schema) in entries(value)? {
                    self.properties.insert(schema.id());
                    let required = schema.get("required").and_then(|flag| flag.as_bool()) == Some(true);
                    plain.map.fields.insert(key, Field { required, value: self.subschema(place, schema)? });
                }
                // Below the root, `"properties": {}` is how generators spell a free-form object.
                if !value.is_empty() || place.item.id() == self.document.root().item.id() {
                    plain.map.listing = Listing::Properties;
                }
            }
            "propertyNames" => {
                let keys = self.subschema(place, value)?;
                if !self.graph.admits_every(keys, Kinds::STRING) {
                    plain.map.conditions.push(Condition::Keys(keys));
                }
            }
            "dependentRequired" | "dependentSchemas" | "dependencies" => {
                for (key, demand) in entries(value)? {
                    let then = match demand.kind() {
                        Kind::List if keyword != "dependentSchemas" => {
                            self.graph.requiring(names(demand)?, Kinds::ALL)
                        }
                        _ if keyword == "dependentRequired" => {
                            return Err(malformed(demand, "a list of strings"));
                        }
                        _ => self.subschema(place, demand)?,
                    };
                    if then != ANY {
                        plain.map.conditions.push(Condition::When(
                            self.graph.requiring([key], Kinds::MAP),
                            then,
                            ANY,
                        ));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The keywords that depend on what `properties` lists.
    fn remaining_members(&mut self, plain: &mut Plain<'a>, place: &Place<'a>) -> Outcome<()> {
        let map = &mut plain.map;
        let mut covered = Vec::new();
        if let Some(patterns) = place.get("patternProperties") {
            for (_, schema) in entries(patterns)? {
                let (key, value) = (self.key_pattern(schema)?, self.subschema(place, schema)?);
                map.conditions.extend((value != ANY).then_some(Condition::Members { key, value }));
                covered.push(key);
            }
        }
        if !covered.is_empty() || place.get("additionalProperties").is_some() {
            map.listing = Listing::Others;
        }
        let value = self.optional_subschema(place, "additionalProperties")?;
        if covered.is_empty() {
            map.others = value;
        } else if value != ANY {
            let listed = self.graph.scalars(map.fields.keys().copied().map(Datum::Text).collect());
            covered.extend((listed != NEVER).then_some(listed));
            map.conditions.push(Condition::Rest { value, covered });
        }
        // In draft-03 a property says for itself whether it is required.
        let may_be_flag =
            self.properties.contains(&place.item.id()) || place.item.id() == self.document.root().item.id();
        let required = place.get("required").filter(|names| !(may_be_flag && names.kind() == Kind::Bool));
        for key in required.map_or(Ok(Vec::new()), names)? {
            map.fields.entry(key).or_insert(Field { required: true, value: map.others }).required = true;
        }
        Ok(())
    }

    /// Keywords that give another set for the value itself to be in.
    fn applicator(
        &mut self,
        parts: &mut Vec<Id>,
        place: &Place<'a>,
        keyword: &str,
        value: Item<'a>,
    ) -> Outcome<()> {
        match keyword {
            "$ref" | "$dynamicRef" => {
                let (target, name) = self.document.follow(place, keyword, value)?;
                parts.push(self.define(target, name)?);
            }
            "$recursiveRef" => {
                return Err(ImportError::new(
                    value,
                    "`$recursiveRef` cannot be imported; use `$ref` or `$dynamicRef`",
                ));
            }
            "const" => parts.push(self.constants([value].into_iter(), self.depth)?),
            "enum" => parts.push(self.constants(items(value)?, self.depth)?),
            "allOf" => parts.extend(self.subschemas(place, value)?),
            "anyOf" | "oneOf" => {
                let mut branches = self.subschemas(place, value)?;
                let kinds = place.get("type").map_or(Ok(Kinds::ALL), kinds)?;
                let own = self.graph.plain(Plain::of(kinds));
                if keyword == "oneOf" {
                    branches = branches.into_iter().map(|branch| self.graph.meet(branch, own)).collect();
                }
                parts.push(match keyword == "anyOf" || self.graph.are_disjoint(&branches) {
                    true => self.graph.choice(branches),
                    false => self.graph.condition(Condition::Count(Range::exactly(1), branches)),
                });
            }
            "not" => {
                let refused = self.subschema(place, value)?;
                parts.push(self.graph.not(refused));
            }
            "if" => {
                let (then, otherwise) =
                    (self.optional_subschema(place, "then")?, self.optional_subschema(place, "else")?);
                let condition = self.subschema(place, value)?;
                parts.push(self.graph.condition(Condition::When(condition, then, otherwise)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Exactly these values.
    fn constants(&mut self, values: impl Iterator<Item = Item<'a>>, depth: usize) -> Outcome<Id> {
        let (mut scalars, mut alternatives) = (IndexSet::new(), Vec::new());
        for value in values {
            let mut plain = Plain::of(Kinds::of(&value.datum()));
            match value.datum() {
                Datum::List | Datum::Map if depth >= MAX_DEPTH => {
                    let message = format!("the value is nested deeper than the limit of {MAX_DEPTH}");
                    return Err(ImportError::new(value, message));
                }
                Datum::List => {
                    let prefix = value.items().map(|item| self.constants([item].into_iter(), depth + 1));
                    let prefix = prefix.collect::<Outcome<_>>()?;
                    plain.list = List { prefix, length: Range::exactly(value.len()), ..List::default() };
                }
                Datum::Map => {
                    plain.map = Map { others: NEVER, ..Map::default() };
                    for (key, member) in value.entries() {
                        let value = self.constants([member].into_iter(), depth + 1)?;
                        plain.map.fields.insert(key, Field { required: true, value });
                    }
                }
                scalar => {
                    value.as_number().map(|_| number(value)).transpose()?;
                    scalars.insert(scalar);
                    continue;
                }
            }
            alternatives.push(self.graph.plain(plain));
        }
        alternatives.insert(0, self.graph.scalars(scalars.into_iter().collect()));
        Ok(self.graph.choice(alternatives))
    }
}
