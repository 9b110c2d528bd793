//! From a model's root to tools. Every mistake is listed, not only the first.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::time::Duration;

use aontu_data::Decimal;
use aontu_eval::{
    Class, Code, Error, Field, MAX_ERRORS, Map, Model, Path, Shape, Sources, Step, Text, Value, nearest,
};

use super::dead::DeadRules;
use super::fields::{At, Read, is_unset};
use super::rules::{self, Reader};
use super::{IdentityArgument, Offers, Policy, RateLimit, Reading, SideEffect, Tool, loose, memory, walk};
use crate::memory::Declared;
use crate::rules::Rules;
use crate::{PrincipalFields, quoted};

/// The mistakes found so far. A value that is missing because of one is never enforced: the registry is refused.
#[derive(Default)]
pub(super) struct Mistakes {
    found: Vec<Error>,
    /// A template, an alias or `pack` brings one mistake to many places.
    seen: HashSet<(aontu_eval::Site, String)>,
}

/// `tools` or `guard`: a map with an entry for some of the tools.
type Section<'a> = Option<(At<'a>, &'a Map)>;

impl Reading {
    pub fn of(model: &Model) -> Reading {
        let mut mistakes = Mistakes::default();
        Reading::slips(model.sources()).for_each(|slip| mistakes.add(Box::new(slip)));
        let read = policy(model, &At::root(model.root()), &mut mistakes);
        let policy = mistakes.note(read);
        mistakes.in_schemas(model.root(), policy.as_ref().map_or(&[], |policy| &policy.tools));
        let (warnings, faults) = mistakes.found.into_iter().partition(|error| error.code == Code::DeadRule);
        Reading { policy, faults, warnings }
    }

    /// The faults that the text shows, whether or not it evaluates.
    pub fn slips(sources: &Sources) -> impl Iterator<Item = Error> {
        sources
            .slips()
            .iter()
            .map(|(site, advice)| Error::new(Code::Registry, Path::default(), advice).at(*site, ""))
    }
}

fn policy(model: &Model, root: &At<'_>, mistakes: &mut Mistakes) -> Read<Policy> {
    let top = root.map()?;
    let Some(schemas) = top.field("argschemas") else {
        let detail =
            "a registry needs `argschemas`, a map from each tool's name to the schema of its arguments";
        return Err(root.fault(root.value.site, detail));
    };
    let all_schemas = root.child("argschemas", &schemas.value);
    let schemas = all_schemas.map()?;
    let mut section = |name| -> Section<'_> {
        let at = root.child(name, &top.field(name)?.value);
        Some((at, mistakes.note(at.map())?))
    };
    let (policies, guards) = (section("tools"), section("guard"));
    mistakes.keys_of_the_root(root, top, schemas);
    schemas.fields.iter().for_each(|schema| mistakes.policies_among_arguments(&all_schemas, schema));
    if let Some((at, map)) = &guards {
        map.fields.iter().for_each(|entry| mistakes.keys_of_a_call(at, entry));
    }
    mistakes.tools_that_pack_skips(&all_schemas, schemas, policies.is_some() || guards.is_some());
    for (at, map) in policies.iter().chain(&guards) {
        if at.value.limits.is_some() || !at.value.checks.is_empty() {
            mistakes.broken_rules(at);
        }
        mistakes.entries_without_a_schema(at, map, schemas);
    }
    let memories = memory::declarations(root, top, mistakes);
    let mut views = aontu_vet::ViewOperands::default();
    let tools: Vec<Tool> = schemas
        .fields
        .iter()
        .map(|schema| tool(model, schema, &policies, &guards, &memories, &mut views, mistakes))
        .collect();
    let [database, namespace] =
        ["database", "namespace"].map(|key| root.field(top, key).and_then(|at| mistakes.note(at.text())));
    let principal = match mistakes.note(names(model, root, top, "principal")).flatten() {
        Some(named) => PrincipalFields::Named(sorted(named)),
        None => {
            let read = tools.iter().flat_map(|tool| &tool.from_identity).map(|one| one.session_field.clone());
            PrincipalFields::Implied(sorted(read.chain(["role".into()]).collect()))
        }
    };
    let positions = tools.iter().map(|tool| tool.name.clone()).zip(0..).collect();
    let offers = Offers::read(model, root, top, &memories, mistakes);
    Ok(Policy { database, namespace, principal, memories, tools, offers, positions })
}

fn sorted(mut names: Vec<Text>) -> Vec<Text> {
    names.sort_unstable();
    names.dedup();
    names
}

fn tool(
    model: &Model,
    schema: &Field,
    policies: &Section<'_>,
    guards: &Section<'_>,
    memories: &[Declared],
    views: &mut aontu_vet::ViewOperands,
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
        mistakes.keys_of_a_policy(at, map, schema);
        mistakes.broken_rules(at);
    }
    let field = |key| entry.as_ref().and_then(|(at, map)| at.field(map, key));
    let from_identity =
        field("from_identity").and_then(|at| mistakes.note(from_identity(&at, &schema.value)));
    let private_arguments = from_identity.iter().flatten().map(|filled| filled.argument.clone()).collect();
    let mut reader =
        Reader { model, memories, views, mistakes, rules: Rules { private_arguments, ..Rules::default() } };
    reader.schema("argschemas", schema);
    guards.and_then(|(_, map)| map.field(name)).into_iter().for_each(|call| reader.schema("guard", call));
    entry.iter().for_each(|(at, map)| reader.policy(at, map));
    let rules = reader.rules;
    // These are only passed on, by the tool list.
    field("title").and_then(|at| mistakes.note(at.text()));
    for at in ["execution", "mcp_headers", "output_schema"].into_iter().filter_map(field) {
        mistakes.note(at.map());
    }
    let roles = entry.as_ref().and_then(|(at, map)| mistakes.note(names(model, at, map, "allowed_roles"))?);
    let is_shut = field("shut").and_then(|at| mistakes.note(at.flag())).unwrap_or(false);
    Tool {
        name: schema.key.clone(),
        description: field("description").and_then(|at| mistakes.note(at.text())),
        side_effect: field("side_effect").and_then(|at| mistakes.note(side_effect(&at))),
        allowed_roles: if is_shut { Some(Vec::new()) } else { roles },
        requires_approval: field("requires_approval")
            .and_then(|at| mistakes.note(at.flag()))
            .unwrap_or(false),
        rate_limit: field("rate_limit").and_then(|at| mistakes.note(rate_limit(&at))),
        rules,
        timeout: field("timeout_ms").and_then(|at| mistakes.note(timeout(&at))),
        from_identity: from_identity.unwrap_or_default(),
        sql: field("sql").and_then(|at| mistakes.note(sql(&at))).unwrap_or_default(),
        min_changes: field("min_changes")
            .and_then(|at| mistakes.note(at.number("a whole number, 0 or more", whole))),
        arguments: schema.value.clone(),
        site: schema.site,
        is_guarded,
        has_headers: field("mcp_headers").is_some(),
        checkers: OnceLock::new(),
        offered: OnceLock::new(),
        listed: OnceLock::new(),
        bucket_key: OnceLock::new(),
    }
}

/// A list of strings in which the empty list says something, and so must not be lost.
fn names(model: &Model, entry: &At<'_>, map: &Map, key: &str) -> Read<Option<Vec<Text>>> {
    let Some(field) = map.field(key) else { return Ok(None) };
    let at = entry.child(&field.key, &field.value);
    // Met with a template, a written `[]` leaves no trace in the value.
    let shortest = model.shortest_list(&at.path())?;
    if is_unset(field) && shortest.is_none() {
        return Ok(None);
    }
    let (names, list) = (at.texts()?, at.value.settled());
    match (&list.shape, shortest) {
        (Shape::List(longest), Some(shortest)) if shortest < longest.items.len() => {
            let detail = format!(
                "one place gives this list a length of {shortest} and another of {}. Lists meet by position, so \
                 the longer would win: write the list once, or make it a default that can be replaced",
                longest.items.len()
            );
            Err(at.fault(list.site, detail))
        }
        _ => Ok(Some(names)),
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
    pub(super) fn add(&mut self, error: Box<Error>) {
        let site = error.sites.first().map(|(site, _)| *site).unwrap_or_default();
        // Warnings must never take the last place from a fault.
        let room = if error.code == Code::DeadRule { MAX_ERRORS / 2 } else { MAX_ERRORS };
        if self.found.len() < room && self.seen.insert((site, error.detail.clone())) {
            self.found.push(*error);
        }
    }

    pub(super) fn note<T>(&mut self, read: Read<T>) -> Option<T> {
        read.map_err(|error| self.add(error)).ok()
    }

    fn in_schemas(&mut self, root: &Value, tools: &[Tool]) {
        let mut dead = DeadRules::new(root);
        walk::walk_sections(root, &["argschemas", "guard"], true, &mut |spot| {
            loose::fault(spot).into_iter().for_each(|fault| self.add(Box::new(fault)));
            dead.visit(spot);
        });
        let [schemas, guard, arguments] = ["argschemas", "guard", "arguments"].map(Step::from);
        for (name, call) in root.child(&guard).map(|calls| calls.settled().children()).unwrap_or_default() {
            let schema = root.child(&schemas).and_then(|schemas| schemas.child(&name));
            if let Some((rule, schema)) = call.child(&arguments).zip(schema) {
                dead.compare(rule, schema, &Path::from_iter([guard.clone(), name, arguments.clone()]), 0);
            }
        }
        for tool in tools {
            for rule in tool.rules.all.iter().filter(|rule| rule.of.is_none()) {
                let (require, path) = (&rule.require.schema().root, rule.require.path());
                let conditions = require.checks.iter().filter(|check| check.rule.container().is_none());
                for condition in conditions.flat_map(|check| check.rule.conditions()).chain([require]) {
                    dead.compare(condition, &tool.arguments, path, 0);
                }
            }
        }
        dead.found.into_iter().for_each(|error| self.add(Box::new(error)));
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

    /// What only generation judges, such as `length(max(4))` on the roles. The author's own fields may stay open.
    fn broken_rules(&mut self, entry: &At<'_>) {
        let is_clause = |error: &Error| {
            error.path.steps().get(2).is_some_and(|field| rules::FIELDS.contains(&&*field.text()))
        };
        for error in entry.value.refusals(&entry.path()) {
            if error.code.class() != Class::Incomplete && !is_clause(&error) {
                self.add(Box::new(error));
            }
        }
    }
}
