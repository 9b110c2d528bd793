//! Changes to who may call what, and how often.

use aontu_eval::{Field, Model, Path, Shape, Step, Text};
use aontu_guard::{Policy, PrincipalFields, SideEffect, Tool};
use aontu_syntax::quote;
use aontu_vet::{FindingSite, Role};

use super::Change;
use super::Direction::{self, Looser, Tighter};

pub(super) struct Changes<'m> {
    model: &'m Model,
    pub found: Vec<Change>,
}

/// `model` is the new version's.
pub fn changes(old: &Policy, new: &Policy, model: &Model) -> Vec<Change> {
    let mut changes = Changes { model, found: Vec::new() };
    for before in callable(old) {
        match new.tool(&before.name) {
            Some(after) if after.is_withdrawn() => {
                changes.of(before, Tighter, "allowed_roles", "no session may call it")
            }
            Some(after) => {
                changes.tool(before, after);
                changes.rules((old, before), (new, after));
            }
            None => changes.note(Tighter, &["argschemas", &before.name], "the tool is gone".into()),
        }
    }
    for after in callable(new).filter(|after| old.tool(&after.name).is_none_or(Tool::is_withdrawn)) {
        changes.note(Looser, &["argschemas", &after.name], "the tool can now be called".into());
    }
    if callable(old).next().is_some() {
        changes.settings(old, new);
        changes.memories(old, new);
    }
    changes.offers(old, new);
    changes.found
}

fn callable(policy: &Policy) -> impl Iterator<Item = &Tool> {
    policy.tools.iter().filter(|tool| !tool.is_withdrawn())
}

/// Those of `names` that `others` lacks, as a sentence lists them.
fn beyond(names: &[Text], others: &[Text]) -> Option<String> {
    let listed: Vec<String> =
        names.iter().filter(|name| !others.contains(name)).map(|name| quote(name)).collect();
    (!listed.is_empty()).then(|| listed.join(", "))
}

impl Changes<'_> {
    pub fn note(&mut self, direction: Direction, steps: &[&str], message: String) {
        let path: Path = steps.iter().copied().map(Step::from).collect();
        let nearest = super::along(self.model, &path).last();
        let site = nearest
            .map(|value| FindingSite::new(Role::Schema, self.model.sources(), value.site, String::new()));
        self.found.push(Change::new(direction, &path, message, site));
    }

    fn of(&mut self, tool: &Tool, direction: Direction, field: &str, message: impl Into<String>) {
        self.note(direction, &["tools", &tool.name, field], message.into());
    }

    fn tool(&mut self, old: &Tool, new: &Tool) {
        // Each test is made both ways: what `strict` refuses and `lax` does not.
        for (direction, lax, strict) in [(Tighter, old, new), (Looser, new, old)] {
            let says = |now: &'static str, no_longer| if direction == Tighter { now } else { no_longer };
            let mut note = |field, message: String| self.of(new, direction, field, message);
            let may = says("may no longer", "may now");
            match (&lax.allowed_roles, &strict.allowed_roles) {
                (None, Some(_)) => {
                    note("allowed_roles", format!("sessions with other roles, or none, {may} call it"))
                }
                (Some(wide), Some(narrow)) => {
                    if let Some(roles) = beyond(wide, narrow) {
                        note("allowed_roles", format!("{roles} {may} call it"));
                    }
                }
                (_, None) => {}
            }
            let now = says("now", "no longer");
            if strict.requires_approval && !lax.requires_approval {
                note("requires_approval", format!("a person is {now} asked"));
            }
            match (lax.rate_limit, strict.rate_limit) {
                (None, Some(_)) => note("rate_limit", format!("its rate is {now} limited")),
                (Some(high), Some(low)) if low.per_minute < high.per_minute || low.burst < high.burst => {
                    note("rate_limit", format!("its rate or its burst is {}", says("lower", "higher")));
                }
                _ => {}
            }
            for filled in strict.from_identity.iter().filter(|filled| !lax.from_identity.contains(filled)) {
                let (argument, field) = (quote(&filled.argument), quote(&filled.session_field));
                note("from_identity", format!("{argument} is {now} filled from the session's {field}"));
            }
            if !old.sql.is_empty() && strict.min_changes.unwrap_or(0) > lax.min_changes.unwrap_or(0) {
                note("min_changes", format!("it must change {} rows", says("more", "fewer")));
            }
            if strict.sql.is_empty() && !lax.sql.is_empty() {
                note("sql", format!("`serve` {} runs it", says("no longer", "now")));
            }
        }
        for filled in old.from_identity.iter().filter(|filled| !new.fills_from_identity(&filled.argument)) {
            if is_needed(new, &filled.argument) {
                self.of(
                    new,
                    Tighter,
                    "from_identity",
                    format!("the caller must now send {}", quote(&filled.argument)),
                );
            }
        }
        let is_read = |tool: &Tool| tool.side_effect == Some(SideEffect::Readonly);
        if !old.sql.is_empty() && !new.sql.is_empty() && is_read(old) != is_read(new) {
            self.of(new, Tighter, "side_effect", "a read and a write are called in different ways");
        }
    }

    fn settings(&mut self, old: &Policy, new: &Policy) {
        let named = |policy: &Policy| match &policy.principal {
            PrincipalFields::Named(names) => names.clone(),
            PrincipalFields::Implied(_) => Vec::new(),
        };
        for (direction, wide, narrow, now) in [(Tighter, new, old, "now"), (Looser, old, new, "no longer")] {
            if let Some(fields) = beyond(&named(wide), &named(narrow)) {
                self.note(direction, &["principal"], format!("a session must {now} have {fields}"));
            }
        }
        let is_limited = |tool: &Tool| tool.rate_limit.is_some();
        if callable(old).any(|tool| is_limited(tool) && new.tool(&tool.name).is_some_and(is_limited)) {
            for (direction, fine, coarse, message) in [
                (Tighter, old, new, "callers that had rate limits of their own may now share them"),
                (Looser, new, old, "callers that shared rate limits may now have their own"),
            ] {
                if tells_more_apart(&fine.principal, &coarse.principal) {
                    self.note(direction, &["principal"], message.into());
                }
            }
            if old.namespace != new.namespace {
                self.note(Looser, &["namespace"], "every rate limit starts afresh".into());
            }
        }
        let database = |policy: &Policy| policy.database.clone().unwrap_or_else(|| "main".into());
        if database(old) != database(new) && callable(old).any(|tool| !tool.sql.is_empty()) {
            self.note(Tighter, &["database"], "the database has another name".into());
        }
    }
}

/// Whether two sessions may be one principal to `coarse`, and two to `fine`.
fn tells_more_apart(fine: &PrincipalFields, coarse: &PrincipalFields) -> bool {
    use PrincipalFields::{Implied, Named};
    match (fine, coarse) {
        (Named(fine), Named(coarse)) | (Implied(fine), Implied(coarse)) => beyond(fine, coarse).is_some(),
        (Named(fine), Implied(_)) => !fine.is_empty(),
        (Implied(_), Named(coarse)) => beyond(&["iss".into(), "sub".into()], coarse).is_some(),
    }
}

/// Whether a call that leaves the argument out may be refused.
fn is_needed(tool: &Tool, argument: &str) -> bool {
    let has_default =
        |field: &Field| matches!(&field.value.shape, Shape::Choice(choice) if choice.default().is_some());
    tool.arguments
        .declared_fields()
        .iter()
        .any(|field| field.key == argument && !field.optional && !has_default(field))
}
