//! The places in a refused call, and the rules of the registry, that are at fault.

use std::sync::Arc;

use aontu_eval::{Code, Path, Shape, Step, Value};
use aontu_vet::{Finding, Role};

use super::Record;
use crate::arguments::is_identity_key;
use crate::{RefusalCode, Tool};

const MOST_LISTED: usize = 20;

#[derive(Default)]
pub struct Blame {
    pub paths: Vec<String>,
    pub rules: Vec<String>,
}

impl Blame {
    pub fn of(record: &Record<'_>) -> Blame {
        let mut blame = Blame::default();
        let (Some(refusal), Some(tool)) =
            (record.refusal, record.tool.and_then(|name| record.registry.tool(name)))
        else {
            return blame;
        };
        match refusal.code {
            RefusalCode::RoleNotAllowed => note(&mut blame.rules, "allowed_roles"),
            RefusalCode::ResultWithheld if tool.rules.has_returns() => note(&mut blame.rules, "returns"),
            RefusalCode::ApprovalRequired if tool.requires_approval => {
                note(&mut blame.rules, "requires_approval")
            }
            RefusalCode::RateLimited => note(&mut blame.rules, "rate_limit"),
            RefusalCode::ArgumentNotAllowed
            | RefusalCode::MissingArgument
            | RefusalCode::IdentityRequired => {
                blame.identity(record, tool);
            }
            _ => {}
        }
        refusal.rules.iter().for_each(|name| note(&mut blame.rules, name));
        for finding in &refusal.findings {
            note(&mut blame.paths, &path(finding, tool));
            note(&mut blame.rules, &rule(finding));
        }
        blame
    }

    fn identity(&mut self, record: &Record<'_>, tool: &Tool) {
        let (Some(caller), Some(call)) = (record.caller, record.call) else { return };
        let sent = call.arguments.iter().flat_map(|sent| sent.entries()).map(|(key, _)| key);
        let unfilled =
            tool.from_identity.iter().filter(|one| caller.inputs.session.field(&one.session_field).is_none());
        for key in sent.filter(|key| is_identity_key(tool, key)).chain(unfilled.map(|one| &*one.argument)) {
            note(&mut self.paths, &Path::from_iter([Step::from(key)]).to_string());
            note(&mut self.rules, "from_identity");
        }
        if record.registry.policy().principal.of(caller.inputs.session).is_err() {
            note(&mut self.rules, "principal");
        }
    }
}

fn note(list: &mut Vec<String>, text: &str) {
    if list.len() < MOST_LISTED && !list.iter().any(|listed| listed == text) {
        list.push(text.into());
    }
}

/// The finding's code, and where the rule is written.
fn rule(finding: &Finding) -> String {
    let site = finding.sites.iter().find(|site| site.role == Role::Schema);
    match site.and_then(|site| Some((&site.file, site.position?))) {
        Some((file, at)) => format!("{} at {file}:{}:{}", finding.code.name(), at.row, at.col),
        None => finding.code.name().into(),
    }
}

/// A key that the caller was free to choose, such as an address in a map of recipients, is a value. It shows as `*`.
fn path(finding: &Finding, tool: &Tool) -> String {
    let whole = finding.data_path.as_deref().and_then(|path| Path::parse(path).ok()).unwrap_or_default();
    let (mut schemas, mut shown) = (vec![tool.arguments.clone()], Path::default());
    for (index, step) in whole.steps().iter().enumerate() {
        let containers = containers(schemas);
        let is_declared = containers.iter().any(|schema| match &schema.shape {
            Shape::List(_) => step.index().is_some(),
            _ => schema.child(step).is_some(),
        });
        let is_at_fault =
            index + 1 == whole.steps().len() && (finding.code == Code::Closed || finding.is_missing());
        shown.push(if is_declared || is_at_fault { step.clone() } else { Step::from("*") });
        schemas = containers.iter().filter_map(|schema| member(schema, step)).collect();
    }
    shown.to_string()
}

/// The maps and lists that these schemas may be, each once.
fn containers(mut pending: Vec<Arc<Value>>) -> Vec<Arc<Value>> {
    let (mut seen, mut found) = (std::collections::HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        match &value.shape {
            _ if !seen.insert(Arc::as_ptr(&value)) => {}
            Shape::Map(_) | Shape::List(_) => found.push(value),
            Shape::Choice(choice) => pending.extend(choice.written().map(|arm| arm.value.clone())),
            Shape::Recursion(recursion) => pending.extend(recursion.target()),
            Shape::Waiting(waiting) => pending.push(waiting.known.clone()),
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) => {}
        }
    }
    found
}

fn member(container: &Value, step: &Step) -> Option<Arc<Value>> {
    let template = match &container.shape {
        Shape::Map(map) => map.template.as_ref(),
        Shape::List(list) => list.template.as_ref(),
        _ => None,
    };
    container.child(step).or(template.map(|template| &template.value)).cloned()
}
