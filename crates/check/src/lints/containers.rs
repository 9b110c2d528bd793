//! Maps and lists that admit more members than they name.

use aontu_eval::{Code, ContributionRole, Field, List, Map, Rule, Shape, Step, Value};
use aontu_guard::{Spot, Stance, brief};
use aontu_syntax::ast::{ExprKind, Item};

use super::Lints;

const JSON_TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
/// JSON Schema's keywords that would have a fixed value, and then its others.
const ASSERTIONS: [&str; 11] = [
    "$ref",
    "additionalProperties",
    "enum",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
    "required",
];
const KEYWORDS: [&str; 10] =
    ["$schema", "anyOf", "default", "description", "format", "items", "oneOf", "properties", "title", "type"];

impl Lints<'_> {
    pub(super) fn containers(&mut self, spot: Spot<'_>) {
        match &spot.value.shape {
            Shape::Map(map) if is_json_schema(map) => {
                let detail = "this looks like JSON Schema, whose keywords are only keys here";
                self.warn(Code::LiteralSchema, spot.path, spot.value.site, detail);
                // That it is open is beside the point.
                self.seen.insert((Code::OpenMap, spot.value.site));
            }
            Shape::Map(map) => self.map(spot, map),
            Shape::List(list) if list.closed.is_none() => self.list(spot, list),
            _ => {}
        }
    }

    fn map(&mut self, spot: Spot<'_>, map: &Map) {
        // Under `guard` a map adds to one under `argschemas`.
        if spot.stance != Stance::Declares || spot.path.steps().first() != Some(&Step::from("argschemas")) {
            return;
        }
        let bounds_keys =
            spot.value.checks.iter().any(|check| matches!(check.rule, Rule::Keys(_) | Rule::Rest { .. }));
        if map.closed.is_none() && map.template.is_none() && !bounds_keys {
            let detail =
                "this map admits any other key: write `close({...})`, or add `&: top` if that is meant";
            self.warn(Code::OpenMap, spot.path, spot.value.site, detail);
        }
        // The copy has its target's schema, so something else at this level must have that too.
        if map.fields.iter().filter(|field| may_grow(&field.value)).count() > 1 {
            map.fields.iter().filter(|field| may_grow(&field.value)).for_each(|field| self.copy(spot, field));
        }
    }

    fn copy(&mut self, spot: Spot<'_>, field: &Field) {
        let path = spot.path.join(Step::Key(field.key.clone()));
        let written = self.model.why(&path).map(|why| why.contributions).unwrap_or_default();
        if let Some(copy) =
            written.iter().find(|it| it.role == ContributionRole::Reference && it.canon.starts_with('.'))
        {
            let detail = format!("this asks for the members of {}, and admits more", copy.canon);
            self.warn(Code::OpenCopy, &path, copy.site, detail);
        }
    }

    fn list(&mut self, spot: Spot<'_>, list: &List) {
        let is_word = |item: &Value| matches!(item.shape, Shape::Scalar(_));
        let is_plain_arm = match spot.choice.map(|choice| &choice.shape) {
            Some(Shape::Choice(choice)) => {
                choice.written().any(|it| it.rank == 0 && std::ptr::eq(&*it.value, spot.value))
            }
            _ => false,
        };
        let detail = match &*list.items {
            [item] if list.template.is_some() && !is_word(item) => return self.first_item_only(spot),
            _ if list.template.is_some() || !spot.value.checks.is_empty() => return,
            items @ [_, ..] if items.iter().all(|item| is_word(item)) && (!list.exact || is_plain_arm) => {
                let choice = items.iter().take(4).map(|item| brief(item)).collect::<Vec<_>>().join(" | ");
                format!(
                    "this asks for a list with these items first: one of them is `{choice}`, and a list of them `[&: {choice}]`"
                )
            }
            _ if list.exact || spot.value.limits.is_some() => return,
            [] => "this admits any list: write `[&: T]`, or `close([])` for the empty one".into(),
            // A fault.
            [_] => return,
            _ => "anything may follow these items: write `close([...])`, or add `&: T`".into(),
        };
        self.warn(Code::OpenList, spot.path, spot.value.site, detail);
    }

    /// `tags: [re("^a")]` in an overlay, where the list has its template from elsewhere.
    fn first_item_only(&mut self, spot: Spot<'_>) {
        for written in self.model.why(spot.path).map(|why| why.contributions).unwrap_or_default() {
            let tree = self.text_at(written.site).and_then(|text| aontu_syntax::parse(text).ok());
            if tree.is_some_and(
                |tree| matches!(&tree.kind, ExprKind::List(items) if matches!(items[..], [Item::Value(_)])),
            ) {
                let detail = "this speaks of the first item alone: write `[&: T]` for all, or `[T, &: top]` if that is meant";
                self.warn(Code::OpenList, spot.path, written.site, detail);
            }
        }
    }
}

fn may_grow(value: &Value) -> bool {
    match &value.shape {
        Shape::Map(map) => map.closed.is_none(),
        Shape::List(list) => list.closed.is_none(),
        Shape::Kind(kind) => matches!(kind, aontu_eval::Kind::Map | aontu_eval::Kind::List),
        Shape::Waiting(waiting) => may_grow(&waiting.known),
        _ => false,
    }
}

fn is_json_schema(map: &Map) -> bool {
    let is_keyword = |field: &Field| ASSERTIONS.contains(&&*field.key) || KEYWORDS.contains(&&*field.key);
    let is_telling = |field: &Field| match (&*field.key, &field.value.shape) {
        ("type", Shape::Scalar(name)) => name.as_text().is_some_and(|name| JSON_TYPES.contains(&name)),
        ("type", Shape::Kind(_)) => map.fields.len() == 1 && map.closed.is_none(),
        (key, Shape::Scalar(_)) => ASSERTIONS.contains(&key),
        (key, Shape::List(list)) => ASSERTIONS.contains(&key) && !list.items.is_empty(),
        _ => false,
    };
    map.fields.iter().all(is_keyword) && map.fields.iter().any(is_telling)
}
