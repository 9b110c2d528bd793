//! A schema document's dialects and identifiers, and where its references lead.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use aontu_data::{Item, Kind};
use fluent_uri::{Iri, IriRef};
use percent_encoding::percent_decode_str;

use super::{ImportError, Outcome};

/// The base of a document that gives itself no `$id`.
const DEFAULT_BASE: &str = "local:/schema";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Draft4,
    Draft6,
    Draft7,
    Draft2019,
    Draft2020,
    /// 2020-12, known by the capitals of its root's `type`.
    Gemini,
}

pub struct Document<'a> {
    resources: Vec<Resource<'a>>,
    by_uri: HashMap<String, usize>,
    /// Resources by the id of their root.
    by_root: HashMap<u32, usize>,
    /// The members of each container that a pointer has stepped through.
    members: HashMap<u32, HashMap<String, Item<'a>>>,
}

/// A schema with a base URI of its own.
struct Resource<'a> {
    uri: String,
    root: Item<'a>,
    dialect: Dialect,
    anchors: HashMap<&'a str, Item<'a>>,
    dynamic_anchors: HashMap<&'a str, Item<'a>>,
}

/// A schema, as it was reached.
#[derive(Clone)]
pub struct Place<'a> {
    pub item: Item<'a>,
    pub dialect: Dialect,
    resource: usize,
    scope: Scope<'a>,
}

/// For each dynamic anchor, the outermost resource on the way here that declares it.
type Scope<'a> = Rc<BTreeMap<&'a str, usize>>;

/// Equal for two places that admit the same values.
pub type PlaceKey<'a> = (u32, Scope<'a>);

impl<'a> Place<'a> {
    pub fn key(&self) -> PlaceKey<'a> {
        (self.item.id(), Rc::clone(&self.scope))
    }

    /// A keyword's value, unless the dialect ignores it.
    pub fn get(&self, keyword: &str) -> Option<Item<'a>> {
        self.item.get(keyword).filter(|value| self.heeds(keyword, *value))
    }

    pub fn heeds(&self, keyword: &str, value: Item) -> bool {
        // Go and Python write a keyword that is not set as null. Under `type`, YAML's null is a slip for "null".
        let is_unset =
            value.kind() == Kind::Null && !matches!(keyword, "const" | "type") && !keyword.starts_with('$');
        !is_unset && self.dialect.knows(keyword) && (keyword == "$ref" || !self.is_only_reference())
    }

    /// Up to draft-07, `$ref` stands in place of the schema that holds it.
    fn is_only_reference(&self) -> bool {
        self.dialect <= Dialect::Draft7 && self.item.get("$ref").is_some()
    }
}

impl Dialect {
    fn declared(schema: Item) -> Outcome<Option<Dialect>> {
        let Some(uri) = schema.get("$schema") else {
            let is_gemini = schema.get("type").and_then(|name| name.as_str()) == Some("OBJECT");
            return Ok(is_gemini.then_some(Dialect::Gemini));
        };
        let name = uri.as_str().and_then(|uri| uri.trim_end_matches('#').split_once("://json-schema.org/"));
        Ok(Some(match name.map(|(_, name)| name) {
            Some("draft-04/schema") => Dialect::Draft4,
            Some("draft-06/schema") => Dialect::Draft6,
            Some("draft-07/schema") => Dialect::Draft7,
            Some("draft/2019-09/schema") => Dialect::Draft2019,
            Some("draft/2020-12/schema" | "schema") => Dialect::Draft2020,
            _ => return Err(ImportError::new(uri, "`$schema` names no draft from 04 to 2020-12")),
        }))
    }

    /// False for a keyword of another draft.
    fn knows(self, keyword: &str) -> bool {
        match keyword {
            "const" | "contains" | "propertyNames" => self >= Dialect::Draft6,
            "if" | "then" | "else" => self >= Dialect::Draft7,
            "dependentRequired"
            | "dependentSchemas"
            | "minContains"
            | "maxContains"
            | "unevaluatedItems"
            | "unevaluatedProperties" => self >= Dialect::Draft2019,
            "$recursiveRef" => self == Dialect::Draft2019,
            "prefixItems" | "$dynamicRef" => self >= Dialect::Draft2020,
            _ => true,
        }
    }
}

impl<'a> Document<'a> {
    pub fn new(root: Item<'a>) -> Outcome<Document<'a>> {
        let (by_uri, by_root, members) = Default::default();
        let mut document = Document { resources: Vec::new(), by_uri, by_root, members };
        let dialect = Dialect::declared(root)?.unwrap_or(Dialect::Draft2020);
        document.add_resource(DEFAULT_BASE.to_owned(), root, dialect)?;
        let mut pending = vec![(root, 0)];
        while let Some((schema, outer)) = pending.pop() {
            let resource = document.identify(schema, outer)?;
            for (keyword, value) in schema.entries() {
                match keyword {
                    "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas"
                    | "dependencies" => pending.extend(value.entries().map(|(_, schema)| (schema, resource))),
                    "allOf"
                    | "anyOf"
                    | "oneOf"
                    | "prefixItems"
                    | "items"
                    | "additionalItems"
                    | "contains"
                    | "not"
                    | "if"
                    | "then"
                    | "else"
                    | "additionalProperties"
                    | "propertyNames"
                    | "unevaluatedItems"
                    | "unevaluatedProperties"
                    | "contentSchema" => {
                        pending.extend(value.items().chain([value]).map(|schema| (schema, resource)));
                    }
                    _ => {}
                }
            }
        }
        Ok(document)
    }

    /// Records the schema's identifiers, and returns the resource that it belongs to.
    fn identify(&mut self, schema: Item<'a>, mut resource: usize) -> Outcome<usize> {
        let dialect = self.resources[resource].dialect;
        let ignored = dialect <= Dialect::Draft7
            && schema.get("$ref").is_some()
            && schema.id() != self.root().item.id();
        if let Some(id) =
            schema.get(if dialect == Dialect::Draft4 { "id" } else { "$id" }).filter(|_| !ignored)
        {
            let text = id.as_str().ok_or_else(|| ImportError::new(id, "`$id` must be a string"))?;
            let (address, anchor) = text.split_once('#').unwrap_or((text, ""));
            if !address.is_empty() {
                let uri = self.absolute(address, resource);
                resource = self.add_resource(uri, schema, Dialect::declared(schema)?.unwrap_or(dialect))?;
            }
            if !anchor.is_empty() {
                self.resources[resource].anchors.insert(anchor, schema);
            }
        }
        for (keyword, name) in
            schema.entries().filter(|(key, _)| matches!(*key, "$anchor" | "$dynamicAnchor"))
        {
            let Resource { anchors, dynamic_anchors, .. } = &mut self.resources[resource];
            let text = name
                .as_str()
                .ok_or_else(|| ImportError::new(name, format!("`{keyword}` must be a string")))?;
            if anchors.insert(text, schema).is_some_and(|other| other.id() != schema.id()) {
                return Err(ImportError::new(name, format!("two schemas have the same `{keyword}`")));
            }
            if keyword == "$dynamicAnchor" {
                dynamic_anchors.insert(text, schema);
            }
        }
        Ok(resource)
    }

    fn add_resource(&mut self, uri: String, root: Item<'a>, dialect: Dialect) -> Outcome<usize> {
        let index = self.resources.len();
        if self.by_uri.insert(uri.clone(), index).is_some_and(|other| self.resources[other].root != root) {
            return Err(ImportError::new(root, "two different schemas have the same `$id`"));
        }
        self.by_root.insert(root.id(), index);
        self.resources.push(Resource {
            uri,
            root,
            dialect,
            anchors: HashMap::new(),
            dynamic_anchors: HashMap::new(),
        });
        Ok(index)
    }

    /// Generators give names such as `User Input` as an `$id`, so what does not resolve stands for itself.
    fn absolute(&self, address: &str, resource: usize) -> String {
        let base = Iri::parse(self.resources[resource].uri.as_str()).ok();
        let resolved =
            base.zip(IriRef::parse(address).ok()).and_then(|(base, to)| to.resolve_against(&base).ok());
        resolved.map_or_else(|| address.to_owned(), |uri| uri.normalize().into_string())
    }

    pub fn root(&self) -> Place<'a> {
        let item = self.resources[0].root;
        self.enter(Scope::default(), self.by_root.get(&item.id()).copied().unwrap_or(0), item)
    }

    /// A subschema of `parent`.
    pub fn child(&self, parent: &Place<'a>, item: Item<'a>) -> Place<'a> {
        match self.by_root.get(&item.id()) {
            Some(&resource) => self.enter(Rc::clone(&parent.scope), resource, item),
            None => Place { item, ..parent.clone() },
        }
    }

    fn enter(&self, mut scope: Scope<'a>, resource: usize, item: Item<'a>) -> Place<'a> {
        for name in self.resources[resource].dynamic_anchors.keys() {
            if !scope.contains_key(name) {
                Rc::make_mut(&mut scope).insert(name, resource);
            }
        }
        Place { item, dialect: self.resources[resource].dialect, resource, scope }
    }

    /// Where the `$ref` or `$dynamicRef` at `from` leads, and a name for that place.
    pub fn follow(
        &mut self,
        from: &Place<'a>,
        keyword: &str,
        reference: Item<'a>,
    ) -> Outcome<(Place<'a>, String)> {
        let fault =
            |problem: &str| ImportError::new(reference, format!("`{keyword}` {reference:?} {problem}"));
        let text = reference.as_str().ok_or_else(|| fault("is not a string"))?;
        let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let mut resource = match address {
            "" => from.resource,
            _ => *(self.by_uri.get(&self.absolute(address, from.resource))).ok_or_else(|| {
                fault("names another document, which is never fetched; copy it into `$defs`")
            })?,
        };
        let mut item = self.resources[resource].root;
        if let Some(pointer) = fragment.strip_prefix('/') {
            for step in pointer.split('/') {
                item = self
                    .member(item, &step.replace("~1", "/").replace("~0", "~"))
                    .ok_or_else(|| fault("names nothing"))?;
                resource = self.by_root.get(&item.id()).copied().unwrap_or(resource);
            }
        } else if !fragment.is_empty() {
            if keyword == "$dynamicRef" && self.resources[resource].dynamic_anchors.contains_key(&*fragment) {
                resource = from.scope.get(&*fragment).copied().unwrap_or(resource);
            }
            item = *self.resources[resource].anchors.get(&*fragment).ok_or_else(|| fault("names nothing"))?;
        }
        let path = if fragment.is_empty() { address.trim_end_matches(".json") } else { &fragment };
        let name = path.rsplit('/').next().unwrap_or_default().to_owned();
        Ok((self.enter(Rc::clone(&from.scope), resource, item), name))
    }

    fn member(&mut self, container: Item<'a>, step: &str) -> Option<Item<'a>> {
        let members = self.members.entry(container.id()).or_insert_with(|| {
            let items = container.items().enumerate().map(|(index, item)| (index.to_string(), item));
            container.entries().map(|(key, value)| (key.to_owned(), value)).chain(items).collect()
        });
        members.get(step).copied()
    }
}
