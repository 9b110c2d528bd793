//! From a model's root to tools. Every mistake is listed, not only the first.

use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::time::Duration;

use aontu_data::Decimal;
use aontu_eval::{Class, Error, Field, Layout, MAX_ERRORS, Map, Model, Shape, Text, Value, nearest};

use super::fields::{At, Read, is_unset};
use super::{IdentityArgument, RateLimit, SideEffect, Tool, spelling};
use crate::quoted;

const TOOL_FIELDS: [&str; 9] = [
    "allowed_roles",
    "description",
    "from_identity",
    "min_changes",
    "rate_limit",
    "requires_approval",
    "side_effect",
    "sql",
    "timeout_ms",
];

/// The mistakes found so far. A value that is missing because of one is never used: the registry is refused.
#[derive(Default)]
struct Mistakes(Vec<Error>);

/// `tools` or `guard`: a map with an entry for some of the tools.
type Section<'a> = Option<(At<'a>, &'a Map)>;

pub fn registry(model: &Model) -> Result<(Option<Text>, Vec<Tool>), Vec<Error>> {
    let mut mistakes = Mistakes::default();
    let read = contents(model, &At::root(model.root()), &mut mistakes);
    match mistakes.note(read) {
        Some(contents) if mistakes.0.is_empty() => Ok(contents),
        _ => Err(mistakes.0),
    }
}

fn contents(model: &Model, root: &At<'_>, mistakes: &mut Mistakes) -> Read<(Option<Text>, Vec<Tool>)> {
    let top = root.map()?;
    let Some(schemas) = top.field("argschemas") else {
        let detail =
            "a registry needs `argschemas`, a map from each tool's name to the schema of its arguments";
        return Err(root.fault(root.value.site, detail));
    };
    let all_schemas = root.child("argschemas", &schemas.value);
    let schemas = all_schemas.map()?;
    let section = |name| -> Read<Section<'_>> {
        let at = top.field(name).map(|field| root.child(name, &field.value));
        at.map(|at| Ok((at, at.map()?))).transpose()
    };
    let (policies, guards) = (section("tools")?, section("guard")?);
    mistakes.misspelt_sections(root, top, schemas);
    mistakes.tools_that_pack_skips(&all_schemas, schemas, policies.is_some() || guards.is_some());
    for (at, map) in policies.iter().chain(&guards) {
        if at.value.limits.is_some() || !at.value.checks.is_empty() {
            mistakes.broken_rules(at);
        }
        mistakes.entries_without_a_schema(at, map, schemas);
    }
    let database = root.field(top, "database").and_then(|at| mistakes.note(at.text()));
    let tools =
        schemas.fields.iter().map(|schema| tool(model, schema, &policies, &guards, mistakes)).collect();
    Ok((database, tools))
}

fn tool(
    model: &Model,
    schema: &Field,
    policies: &Section<'_>,
    guards: &Section<'_>,
    mistakes: &mut Mistakes,
) -> Tool {
    let name = schema.key.as_str();
    let is_guarded = guards.is_some_and(|(_, map)| map.field(name).is_some());
    if let Some((at, Map { template: Some(template), .. })) = guards.as_ref().filter(|_| !is_guarded) {
        let detail = format!(
            "the template does not reach {0}, which has no entry here: add `{0}: {{}}`",
            quoted(name)
        );
        mistakes.add(at.fault(template.value.site, detail));
    }
    // A template speaks for every tool, also for one that has no entry.
    let entry = policies.as_ref().and_then(|(at, map)| {
        let written = map.field(name).map(|field| &field.value);
        let entry = at.child(name, written.or(map.template.as_ref().map(|template| &template.value))?);
        Some((entry, mistakes.note(entry.map())?))
    });
    if let Some((at, map)) = &entry {
        mistakes.misspelt_fields(at, map);
        mistakes.broken_rules(at);
    }
    let field = |key| entry.as_ref().and_then(|(at, map)| at.field(map, key));
    let from_identity =
        field("from_identity").and_then(|at| mistakes.note(from_identity(&at, &schema.value)));
    Tool {
        name: schema.key.clone(),
        description: field("description").and_then(|at| mistakes.note(at.text())),
        side_effect: field("side_effect").and_then(|at| mistakes.note(side_effect(&at))),
        allowed_roles: entry.as_ref().and_then(|(at, map)| mistakes.note(roles(model, at, map))?),
        requires_approval: field("requires_approval")
            .and_then(|at| mistakes.note(at.flag()))
            .unwrap_or(false),
        rate_limit: field("rate_limit").and_then(|at| mistakes.note(rate_limit(&at))),
        timeout: field("timeout_ms").and_then(|at| mistakes.note(timeout(&at))),
        from_identity: from_identity.unwrap_or_default(),
        sql: field("sql").and_then(|at| mistakes.note(sql(&at))).unwrap_or_default(),
        min_changes: field("min_changes")
            .and_then(|at| mistakes.note(at.number("a whole number, 0 or more", whole))),
        arguments: schema.value.clone(),
        site: schema.site,
        is_guarded,
        checkers: OnceLock::new(),
        bucket_key: OnceLock::new(),
    }
}

fn roles(model: &Model, entry: &At<'_>, map: &Map) -> Read<Option<Vec<Text>>> {
    let Some(field) = map.field("allowed_roles") else { return Ok(None) };
    let at = entry.child(&field.key, &field.value);
    // Met with a template, a written `[]` leaves no trace in the value.
    let shortest = model.shortest_list(&at.path())?;
    if is_unset(field) && shortest.is_none() {
        return Ok(None);
    }
    let (roles, list) = (at.texts()?, at.value.settled());
    match (&list.shape, shortest) {
        (Shape::List(longest), Some(shortest)) if shortest < longest.items.len() => {
            let detail = format!(
                "one place gives this list a length of {shortest} and another of {}. Lists meet by position, so \
                 the longer would win: write the list once, or make it a default that can be replaced",
                longest.items.len()
            );
            Err(at.fault(list.site, detail))
        }
        _ => Ok(Some(roles)),
    }
}

fn whole<T: TryFrom<i64>>(number: &Decimal) -> Option<T> {
    number.to_i64()?.try_into().ok()
}

fn positive(at: &At<'_>) -> Read<NonZeroU32> {
    at.number("a whole number from 1 to 4294967295", |number| NonZeroU32::new(whole(number)?))
}

fn timeout(at: &At<'_>) -> Read<Duration> {
    Ok(Duration::from_millis(positive(at)?.get().into()))
}

fn side_effect(at: &At<'_>) -> Read<SideEffect> {
    match at.text().as_deref() {
        Ok("readonly") => Ok(SideEffect::Readonly),
        Ok("write") => Ok(SideEffect::Write),
        Ok("destructive") => Ok(SideEffect::Destructive),
        _ => Err(at.wrong("readonly, write or destructive")),
    }
}

fn rate_limit(at: &At<'_>) -> Read<RateLimit> {
    let map = at.map()?;
    let is_other = |field: &&Field| !matches!(field.key.as_str(), "per_minute" | "burst") && !is_unset(field);
    if let Some(other) = map.fields.iter().find(is_other) {
        let detail =
            format!("{} would not be enforced: a rate limit has per_minute and burst", quoted(&other.key));
        return Err(at.fault(other.site, detail));
    }
    let rate = at.field(map, "per_minute").ok_or_else(|| at.wrong("a map with per_minute"))?;
    let per_minute = rate.number("a number above 0", |number| {
        Some(number.to_f64()).filter(|rate| rate.is_normal() && *rate > 0.0)
    })?;
    let one_minute = NonZeroU32::new(per_minute as u32).unwrap_or(NonZeroU32::MIN);
    Ok(RateLimit {
        per_minute,
        burst: at.field(map, "burst").map_or(Ok(one_minute), |burst| positive(&burst))?,
    })
}

fn sql(at: &At<'_>) -> Read<Vec<Text>> {
    let statements =
        if matches!(at.value.settled().shape, Shape::List(_)) { at.texts()? } else { vec![at.text()?] };
    if statements.is_empty() { Err(at.wrong("one statement or more")) } else { Ok(statements) }
}

fn from_identity(at: &At<'_>, schema: &Value) -> Read<Vec<IdentityArgument>> {
    let declared: Vec<Text> = schema.declared_fields().into_iter().map(|field| field.key).collect();
    let filled = |field: &Field| {
        let at = at.child(&field.key, &field.value);
        // Were a misspelt name taken, the caller would go on choosing the real argument.
        if !declared.contains(&field.key) {
            let detail = format!("the tool's schema declares no argument {}", quoted(&field.key));
            return Err(Box::new(
                at.fault(field.site, detail).with_note(suggestion(&field.key, declared.iter())),
            ));
        }
        Ok(IdentityArgument { argument: field.key.clone(), session_field: at.text()? })
    };
    at.map()?.fields.iter().filter(|field| !is_unset(field)).map(filled).collect()
}

fn suggestion<'n>(word: &str, names: impl Iterator<Item = &'n Text>) -> Option<String> {
    nearest(word, names.map(Text::as_str)).map(|name| format!("did you mean {}?", quoted(name)))
}

impl Mistakes {
    #[expect(clippy::boxed_local, reason = "errors travel boxed")]
    fn add(&mut self, error: Box<Error>) {
        if self.0.len() < MAX_ERRORS {
            self.0.push(*error);
        }
    }

    fn note<T>(&mut self, read: Read<T>) -> Option<T> {
        read.map_err(|error| self.add(error)).ok()
    }

    fn misspelt(&mut self, at: &At<'_>, field: &Field, meant: &str) {
        let detail = format!(
            "{} is so like {meant} that it is taken for a slip: correct it, or rename it",
            quoted(&field.key)
        );
        self.add(at.child(&field.key, &field.value).fault(field.site, detail));
    }

    fn misspelt_fields(&mut self, at: &At<'_>, entry: &Map) {
        for field in entry.fields.iter().filter(|field| !is_unset(field)) {
            if let Some(meant) =
                spelling::meant(&field.key, &TOOL_FIELDS, |name| at.field(entry, name).is_some())
            {
                self.misspelt(at, field, meant);
            }
        }
    }

    /// `Tool` may well be a type, so a name at the root is a slip only if its map has an entry for a tool.
    fn misspelt_sections(&mut self, root: &At<'_>, top: &Map, schemas: &Map) {
        for field in top.fields.iter() {
            let Shape::Map(map) = &field.value.settled().shape else { continue };
            if let Some(meant) = spelling::meant(&field.key, &["argschemas", "tools", "guard"], |_| false)
                && map.fields.iter().any(|entry| schemas.field(&entry.key).is_some())
            {
                self.misspelt(root, field, meant);
            }
        }
    }

    /// A policy that `pack` makes would miss such a tool, and leave it open to anyone.
    fn tools_that_pack_skips(&mut self, at: &At<'_>, schemas: &Map, has_policy: bool) {
        for field in schemas.fields.iter() {
            if field.optional || field.value.marks.hidden || (field.value.marks.typed && has_policy) {
                let detail = "a tool cannot be optional or marked, as pack() would give it no policy. Put type() \
                              around `argschemas` as a whole; to withdraw a tool, give it `allowed_roles: []`";
                self.add(at.child(&field.key, &field.value).fault(field.site, detail));
            }
        }
    }

    fn entries_without_a_schema(&mut self, at: &At<'_>, section: &Map, schemas: &Map) {
        for entry in
            section.fields.iter().filter(|entry| schemas.field(&entry.key).is_none()).take(MAX_ERRORS)
        {
            let fault =
                at.child(&entry.key, &entry.value).fault(entry.site, "`argschemas` has no tool of this name");
            self.add(Box::new(
                fault.with_note(suggestion(&entry.key, schemas.fields.iter().map(|field| &field.key))),
            ));
        }
    }

    /// What only generation judges, such as `length(max(4))` on the roles. The user's own fields may stay open.
    fn broken_rules(&mut self, entry: &At<'_>) {
        if !entry.value.generates() {
            let errors = entry.value.generate(&entry.path(), Layout::Compact).err().unwrap_or_default();
            let broken = errors.into_iter().filter(|error| error.code.class() != Class::Incomplete);
            broken.for_each(|error| self.add(Box::new(error)));
        }
    }
}
