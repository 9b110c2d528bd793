//! Maps and lists, and the atoms that pick their members by key or index.

use std::slice;
use std::sync::Arc;

use aontu_eval::{Check, Map, Rule, Shape, Step, Value};

use super::{
    Exporter, Subject, all_of, conjoin, may_be, may_be_left_out, nothing, push_all_of, selection, typed,
};
use crate::json::{Json, Object, object};

/// `members` or `rest`.
struct Picked<'v> {
    atom: &'static str,
    keys: &'v [Arc<Value>],
    condition: &'v Arc<Value>,
}

fn picked(checks: &[Check]) -> Vec<Picked<'_>> {
    let each = checks.iter().filter_map(|check| match &check.rule {
        Rule::Members { key, condition } => {
            Some(Picked { atom: "members", keys: slice::from_ref(key), condition })
        }
        Rule::Rest { condition, covered } => Some(Picked { atom: "rest", keys: covered, condition }),
        _ => None,
    });
    let mut picked: Vec<_> = each.collect();
    // `additionalProperties` must find every `patternProperties` in place.
    picked.sort_by_key(|picked| picked.atom);
    picked
}

impl Exporter {
    pub(super) fn map(&mut self, map: &Map, withheld: &[&str]) -> Object {
        let mut fields: Vec<_> =
            map.fields.iter().filter(|field| !withheld.contains(&field.key.as_str())).collect();
        let as_sent = self.subject == Subject::Arguments;
        if as_sent {
            fields.sort_by_key(|field| field.site);
        }
        let (mut properties, mut required) = (Object::new(), Vec::new());
        for field in fields {
            if field.value.marks.hidden {
                self.path.push(field.key.as_str().into());
                self.report("hide", "a hidden key is left out");
                self.path.pop();
            }
            if field.value.marks.any() {
                continue;
            }
            properties.insert(field.key.to_string(), self.member(field.key.as_str(), &field.value).into());
            let is_filled = as_sent && !self.in_condition && !field.optional && may_be_left_out(field);
            let is_asked =
                !field.optional || (!self.in_condition && aontu_vet::breaks_its_own_default(field));
            if is_asked && !is_filled && !field.value.is_unasked() {
                required.push(field.key.as_str());
            }
        }
        let mut schema = typed("object");
        schema.insert("properties".into(), properties.into());
        if !required.is_empty() {
            schema.insert("required".into(), required.into_iter().collect());
        }
        let others = match (&map.template, map.closed) {
            (None, None) => return schema,
            (Some(template), None) => self.member("&", &template.value).into(),
            (template, Some(_)) => {
                if template.is_some() {
                    self.report("&:", "on a closed map it shows only in the named keys");
                }
                false.into()
            }
        };
        schema.insert("additionalProperties".into(), others);
        schema
    }

    /// Adds what a list's items, its template, and any `members` and `rest` say of each index.
    pub(super) fn list_items(&mut self, schema: &mut Object, value: &Value) {
        let (mut prefix, mut others) = (Vec::new(), Object::new());
        if let Shape::List(list) = &value.shape {
            let items = list.items.iter().zip(0..).filter(|(item, _)| !matches!(item.shape, Shape::Absent));
            prefix.extend(items.map(|(item, index)| self.member(Step::Index(index), item)));
            // A finished document has no more items than it was written with.
            let is_tuple = self.subject == Subject::Document && list.template.is_none() && !prefix.is_empty();
            if list.closed.is_some() || list.exact || is_tuple {
                others = nothing();
            } else if let Some(template) = &list.template {
                others = self.member("&", &template.value);
            }
        }
        let written = prefix.len();
        for Picked { atom, keys, condition } in picked(&value.checks) {
            if !may_be(schema, "array") {
                break;
            }
            let Some(indices) = selection::indices(keys) else {
                self.lose_picked(schema, atom, value);
                continue;
            };
            let condition = self.condition(condition);
            prefix.resize(prefix.len().max(indices.len() - 1), others.clone());
            for (index, item) in prefix.iter_mut().chain([&mut others]).enumerate() {
                if indices[index.min(indices.len() - 1)] == (atom == "members") {
                    *item = all_of(vec![std::mem::take(item), condition.clone()]);
                }
            }
        }
        while prefix.len() > written && prefix.last() == Some(&others) {
            prefix.pop();
        }
        let mut keywords = Object::new();
        keywords.extend((!prefix.is_empty()).then(|| ("prefixItems".into(), prefix.into_iter().collect())));
        keywords.extend((!others.is_empty()).then(|| ("items".into(), false_if_nothing(others))));
        keywords.extend((written > 0).then(|| ("minItems".into(), written.into())));
        conjoin(schema, keywords);
    }

    /// Adds what any `members` and `rest` say of a map's keys.
    pub(super) fn map_members(&mut self, schema: &mut Object, value: &Value) {
        for Picked { atom, keys, condition } in picked(&value.checks) {
            if !may_be(schema, "object") {
                break;
            }
            let Some(keys) = selection::keys(keys) else {
                self.lose_picked(schema, atom, value);
                continue;
            };
            let condition = false_if_nothing(self.condition(condition));
            let each = |keys: &[String], schema: &Json| {
                keys.iter().map(|key| (key.clone(), schema.clone())).collect::<Object>()
            };
            let picks = if atom == "members" { condition.clone() } else { Object::new().into() };
            let (names, patterns) = (each(&keys.names, &picks), each(&keys.patterns, &picks));
            let lists_only = |keyword, wanted: &Object| {
                let listed = schema.get(keyword).and_then(Json::as_object);
                listed.is_none_or(|listed| listed.keys().all(|key| wanted.contains_key(key)))
            };
            let fits = !schema.contains_key("additionalProperties")
                && (atom == "members"
                    || (lists_only("properties", &names) && lists_only("patternProperties", &patterns)));
            let mut apart = Object::new();
            let target = if fits { &mut *schema } else { &mut apart };
            add_members(target, "properties", names);
            add_members(target, "patternProperties", patterns);
            if atom == "rest" {
                target.insert("additionalProperties".into(), condition);
            }
            if !apart.is_empty() {
                push_all_of(schema, apart);
            }
        }
    }

    fn lose_picked(&mut self, schema: &mut Object, atom: &str, value: &Value) {
        let reason = "JSON Schema picks members only by name, by one pattern or by position";
        self.lose(schema, atom, reason, || format!("Must meet `{}`.", value.canon()));
    }
}

fn add_members(schema: &mut Object, keyword: &str, members: Object) {
    for (key, member) in members {
        let Json::Object(listed) = schema.entry(keyword.into()).or_insert(Object::new().into()) else {
            return;
        };
        match listed.get_mut(&key) {
            Some(_) if member == Object::new().into() => {}
            Some(other) => *other = object([("allOf", [other.clone(), member].into_iter().collect())]).into(),
            None => _ = listed.insert(key, member),
        }
    }
}

fn false_if_nothing(schema: Object) -> Json {
    if schema == nothing() { false.into() } else { schema.into() }
}
