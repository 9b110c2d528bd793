//! May a role change these paths?

use std::fmt::Write;

use aontu_eval::{Code, Error, Failure, Model, Path, Shape, Step, Value, nearest};
use aontu_vet::{Finding, Role as SiteRole};
use serde_json::{Value as Json, json};

use crate::assignment::starts_at_root;
use crate::query::with_model;
use crate::report::{Document, Report, exit};
use crate::visible;

struct Role {
    allow: Vec<Rule>,
    deny: Vec<Rule>,
}

/// One entry of an `allow` or `deny` list.
struct Rule {
    at: Path,
    text: String,
    pattern: Path,
}

/// The `allow` verb. `roles` is where the document keeps them.
pub fn allow(document: &Document, roles: &Path, name: &str, paths: &[Path]) -> Report {
    let role = match with_model(document, |model| read_roles(model, roles, name)) {
        Ok(role) => role,
        Err(failure) => return broken(&failure, name),
    };
    let mut lines = String::new();
    let mut entries: Vec<Json> = Vec::new();
    for path in paths {
        // Changing a value changes all that is below it, so a `deny` anywhere along the way counts.
        let (reason, rule) = match &role {
            Ok(role) => match role.deny.iter().find(|rule| rule.meets(path)) {
                Some(rule) => ("deny", Some(rule)),
                None => role
                    .allow
                    .iter()
                    .find(|rule| rule.covers(path))
                    .map_or(("uncovered", None), |rule| ("allow", Some(rule))),
            },
            Err(_) => ("no_role", None),
        };
        let allowed = reason == "allow";
        let mut entry = json!({ "path": path.to_string(), "allowed": allowed, "reason": reason });
        let answer = match rule {
            Some(rule) => {
                (entry["by"], entry["pattern"]) = (json!(rule.at.to_string()), json!(rule.text));
                format!("{} by {} ({})", if allowed { "allowed" } else { "refused" }, rule.at, rule.text)
            }
            None if role.is_ok() => format!("refused (no allow entry of {name} covers it)"),
            None => format!("refused (role {name} is not declared)"),
        };
        let _ = writeln!(lines, "{}", visible(&format!("{path}: {answer}")));
        entries.push(entry);
    }
    let allowed = role.is_ok() && entries.iter().all(|entry| entry["allowed"] == true);
    let verdict = if allowed { "allowed" } else { "refused" };
    let unknown = role.err();
    let findings: Vec<Json> = unknown.iter().map(|finding| finding.to_json()).collect();
    let explanation = unknown.map(|finding| format!("\n{finding}")).unwrap_or_default();
    Report::new(
        if allowed { 0 } else { exit::NO },
        json!({ "verdict": verdict, "role": name, "findings": findings, "paths": entries }),
        format!("verdict: {verdict}\nrole: {}\n{lines}{explanation}", visible(name)),
    )
}

fn broken(failure: &Failure, name: &str) -> Report {
    let mut report = Report::error_verdict(failure, json!({ "role": name, "paths": [] }));
    report.json["findings"] =
        report.json.as_object_mut().and_then(|json| json.remove("errors")).unwrap_or_default();
    report.text = report.text.replacen('\n', &format!("\nrole: {}\n", visible(name)), 1);
    report
}

/// Every role must be well formed, so that a mistake shows whoever asks. The inner error is an unknown role.
fn read_roles(model: &Model, roles: &Path, name: &str) -> Result<Result<Role, Box<Finding>>, Error> {
    let declared = model.root().descendant(roles).map(|roles| roles.settled().children()).unwrap_or_default();
    let mut found = None;
    for (step, value) in &declared {
        let role = read_role(value.settled(), &roles.join(step.clone()))?;
        found = if step.text() == name { Some(role) } else { found };
    }
    Ok(found.ok_or_else(|| {
        let names: Vec<_> = declared.iter().map(|(step, _)| step.text()).collect();
        let note =
            nearest(name, names.iter().map(AsRef::as_ref)).map(|near| format!("did you mean {near:?}?"));
        let error =
            Error::new(Code::NoPath, roles.join(name), "the document declares no such role").with_note(note);
        Box::new(Finding::from_error(&error, model.sources(), SiteRole::Schema))
    }))
}

fn read_role(role: &Value, at: &Path) -> Result<Role, Error> {
    let malformed = |code, at: &Path, value: &Value, wanted| {
        Error::new(code, at.clone(), wanted).at(value.site, value.canon())
    };
    let Shape::Map(map) = &role.shape else {
        return Err(malformed(Code::Map, at, role, "a role is a map with the lists allow and deny"));
    };
    // A misspelt `deny` would otherwise refuse nothing.
    if let Some(field) = map.fields.iter().find(|field| field.key != "deny" && is_misspelt_deny(&field.key)) {
        return Err(malformed(
            Code::NoPath,
            &at.join(field.key.as_str()),
            &field.value,
            "this key is not `deny`, and would refuse nothing",
        ));
    }
    let rules = |key: &str| {
        let Some(list) = role.child(&Step::from(key)).map(|list| list.settled()) else {
            return Ok(Vec::new());
        };
        let at = at.join(key);
        if !matches!(list.shape, Shape::List(_)) {
            return Err(malformed(Code::List, &at, list, "expected a list of paths"));
        }
        let rule = |(step, item): (Step, &std::sync::Arc<Value>)| {
            let at = at.join(step);
            let text = item.scalar().and_then(|scalar| scalar.as_text()).filter(|text| starts_at_root(text));
            match text.and_then(|text| Some((text.into(), Path::parse(text).ok()?))) {
                Some((text, pattern)) => Ok(Rule { at, text, pattern }),
                None => Err(malformed(
                    Code::Constraint,
                    &at,
                    item,
                    "expected a path that starts with `$`, as a string",
                )),
            }
        };
        list.children().into_iter().map(rule).collect()
    };
    Ok(Role { allow: rules("allow")?, deny: rules("deny")? })
}

fn is_misspelt_deny(key: &str) -> bool {
    let key = key.to_lowercase();
    // A word of three letters is near only to those one edit away.
    key.starts_with("deni") || key.strip_prefix('d').is_some_and(|rest| nearest("eny", [rest]).is_some())
}

impl Rule {
    /// Whether the pattern is at, above or below the path.
    fn meets(&self, path: &Path) -> bool {
        self.pattern
            .steps()
            .iter()
            .zip(path.steps())
            .all(|(wanted, step)| wanted.text() == "*" || wanted.text() == step.text())
    }

    /// Whether the pattern is at or above the path.
    fn covers(&self, path: &Path) -> bool {
        self.pattern.steps().len() <= path.steps().len() && self.meets(path)
    }
}
