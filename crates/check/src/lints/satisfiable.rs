//! Tools that no call can satisfy, where evaluation alone does not show it.

use std::collections::HashMap;

use aontu_eval::{Code, Kind, Limits, Path, Rule, Shape, Site, Step, TextQuery, TextSearch, Value, deeper};
use aontu_guard::Tool;

use super::Lints;

/// Whether a search found that there is no such text. Many tools ask the same.
#[derive(Default)]
pub struct Searches(HashMap<String, bool>);

impl Lints<'_> {
    pub(super) fn satisfiable(&mut self, tool: &Tool, searches: &mut Searches) {
        let [mut path, call] =
            ["argschemas", "guard"].map(|section| Path::from_iter([section, &tool.name].map(Step::from)));
        let is_no_map = match &tool.arguments.shape {
            Shape::Scalar(_) | Shape::List(_) => true,
            Shape::Kind(kind) => !kind.covers(Kind::Map),
            _ => false,
        };
        if is_no_map {
            self.warn(Code::Unsatisfiable, &path, tool.arguments.site, "the arguments of a call are a map");
        } else if let Some(site) = searches.dead_end(&tool.arguments, &mut path) {
            self.warn(Code::Unsatisfiable, &path, site, "every call must have this, and no value meets it");
        }
        let Ok(Shape::Map(envelope)) = self.model.at(&call).map(|value| &value.shape) else { return };
        for field in envelope.fields.iter().filter(|field| !field.optional && !field.value.marks.any()) {
            if !matches!(&*field.key, "tool" | "arguments") && matches!(field.value.shape, Shape::Kind(_)) {
                let detail = "a call has only `tool` and `arguments`, so none has this";
                self.warn(Code::Unsatisfiable, &call.join(Step::Key(field.key.clone())), field.site, detail);
            }
        }
    }
}

impl Searches {
    /// The place of a required value that admits nothing. `path` is left leading to it.
    fn dead_end(&mut self, value: &Value, path: &mut Path) -> Option<Site> {
        let forbidden: Vec<&Value> = value
            .checks
            .iter()
            .flat_map(|check| match &check.rule {
                Rule::Nof { count, conditions } if is_zero(count) => &conditions[..],
                _ => &[],
            })
            .map(|condition| &**condition)
            .collect();
        let own = match &value.shape {
            Shape::Kind(kind) => *kind,
            Shape::Map(_) => Kind::Map,
            Shape::List(_) => Kind::List,
            _ => Kind::Top,
        };
        let is_all = |it: &&Value| {
            it.limits.is_none()
                && it.checks.is_empty()
                && matches!(it.shape, Shape::Kind(kind) if kind.covers(own))
        };
        if forbidden.iter().any(is_all) || self.has_no_text(value, &forbidden) {
            return Some(value.site);
        }
        let depth = path.steps().len();
        if let Shape::Choice(choice) = &value.shape {
            let mut arms = choice.alternatives.iter();
            return arms
                .all(|arm| self.dead_end(&arm.value, &mut path.clone()).is_some())
                .then_some(value.site);
        }
        for (step, child) in value.children() {
            let is_optional = matches!(&value.shape, Shape::Map(map) if map.field(&step.text()).is_some_and(|it| it.optional));
            if is_optional || child.marks.any() != value.marks.any() {
                continue;
            }
            path.push(step);
            if let Some(site) = deeper(depth, || self.dead_end(child, path)) {
                return Some(site);
            }
            path.pop();
        }
        None
    }

    fn has_no_text(&mut self, value: &Value, forbidden: &[&Value]) -> bool {
        let Some(limits) = value.limits.as_ref().filter(|limits| !limits.patterns.is_empty()) else {
            return false;
        };
        let patterns = |limits: &Limits| limits.patterns.iter().map(|(pattern, _)| pattern.clone()).collect();
        let only_patterns = |it: &&Value| {
            let limits = it.limits.as_ref().filter(|_| it.checks.is_empty())?;
            let bare = Limits { patterns: limits.patterns.clone(), ..Limits::default() };
            (!bare.patterns.is_empty() && bare.canon() == limits.canon()).then(|| patterns(limits))
        };
        let (least, most) =
            limits.length.as_ref().map(|(length, _)| length.whole_range()).unwrap_or_default();
        let [least, most] = [least, most].map(|count| usize::try_from(count?.to_i64()?).ok());
        let query = TextQuery {
            matching: patterns(limits),
            missing: forbidden.iter().filter_map(only_patterns).collect(),
            shortest: least.unwrap_or(0),
            longest: most,
        };
        if limits.patterns.len() == 1 && query.missing.is_empty() && limits.length.is_none() {
            return false;
        }
        *self.0.entry(format!("{query:?}")).or_insert_with(|| query.search() == TextSearch::Impossible)
    }
}

fn is_zero(count: &Limits) -> bool {
    count.whole_range().1.is_some_and(|most| most.is_zero())
}
