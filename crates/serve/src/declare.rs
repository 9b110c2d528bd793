//! The tools of a registry that are operations: those with `sql`.

use std::time::Duration;

use aontu_eval::{Field, Shape, Value, deeper};
use aontu_guard::{Registry, SideEffect, Tool};

use crate::Fault;
use crate::db::{Argument, Declaration, Kind, Takes};
use crate::values::BYTES_TAG;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn database(registry: &Registry) -> &str {
    registry.database().unwrap_or("main")
}

pub fn digest(registry: &Registry) -> Result<&str, Fault> {
    registry.digest().map_err(|error| Fault::Registry(vec![format!("the registry has no digest: {error}")]))
}

pub fn served(registry: &Registry) -> impl Iterator<Item = &Tool> {
    registry.tools().iter().filter(|tool| !tool.sql.is_empty())
}

/// One for each served tool, in the same order.
pub fn declarations(registry: &Registry) -> Result<Vec<Declaration>, Fault> {
    let declarations: Vec<_> = served(registry).map(declaration).collect();
    if declarations.is_empty() {
        return Err(Fault::Registry(vec!["no tool has `sql`, so the registry has no operation".into()]));
    }
    Ok(declarations)
}

fn declaration(tool: &Tool) -> Declaration {
    let mut fields = tool.arguments.declared_fields();
    // A marked field is no argument.
    fields.retain(|field| !field.value.marks.any());
    fields.sort_by_key(|field| field.site);
    let mut arguments: Vec<Argument> = Vec::new();
    for Field { key, value, .. } in fields {
        let takes = takes(&value, 0).unwrap_or(Takes::Others);
        match arguments.iter_mut().find(|known| known.name == key) {
            Some(known) => {
                known.takes_bytes &= takes_bytes(&value, 0);
                known.takes = either(known.takes, takes);
            }
            None => arguments.push(Argument { takes_bytes: takes_bytes(&value, 0), takes, name: key.into() }),
        }
    }
    Declaration {
        name: tool.name.to_string(),
        kind: if tool.side_effect == Some(SideEffect::Readonly) { Kind::Read } else { Kind::Write },
        sql: tool.sql.iter().map(ToString::to_string).collect(),
        arguments,
        identities: tool.from_identity.iter().map(|filled| filled.argument.to_string()).collect(),
        min_changes: tool.min_changes.unwrap_or(0),
        timeout: tool.timeout.unwrap_or(DEFAULT_TIMEOUT),
    }
}

/// `None` if it admits null alone.
fn takes(schema: &Value, depth: usize) -> Option<Takes> {
    use aontu_eval::Kind;
    let bound = schema.limits.as_ref().and_then(|limits| limits.lower.as_ref().or(limits.upper.as_ref()));
    let kind = match &schema.shape {
        Shape::Scalar(scalar) => scalar.kind(),
        Shape::Kind(Kind::Top) => bound.map_or(Kind::Top, |bound| {
            if bound.value.kind() == Kind::String { Kind::String } else { Kind::Number }
        }),
        Shape::Kind(kind) => *kind,
        Shape::Map(map) if map.field(BYTES_TAG).is_none() => Kind::Map,
        Shape::List(_) => Kind::List,
        Shape::Choice(choice) => {
            let each =
                choice.alternatives.iter().filter_map(|one| deeper(depth, || takes(&one.value, depth + 1)));
            return each.reduce(either);
        }
        Shape::Waiting(waiting) => return deeper(depth, || takes(&waiting.known, depth + 1)),
        Shape::Map(_) | Shape::Recursion(_) | Shape::Conflict(_) | Shape::Absent => Kind::Top,
    };
    match kind {
        Kind::Null => None,
        Kind::Integer => Some(Takes::Integers),
        Kind::Number | Kind::Float | Kind::BigInteger | Kind::BigDecimal => Some(Takes::Numbers),
        Kind::Boolean => Some(Takes::Booleans),
        Kind::Map | Kind::List => Some(Takes::Containers),
        Kind::Top | Kind::String | Kind::Address => Some(Takes::Others),
    }
}

fn either(one: Takes, other: Takes) -> Takes {
    match (one, other) {
        _ if one == other => one,
        (Takes::Integers | Takes::Numbers, Takes::Integers | Takes::Numbers) => Takes::Numbers,
        _ => Takes::Others,
    }
}

/// Whether the schema names the tag, or has no rule that bytes could slip past.
fn takes_bytes(schema: &Value, depth: usize) -> bool {
    let is_free = schema.checks.is_empty() && schema.limits.is_none();
    match &schema.shape {
        Shape::Kind(_) => is_free,
        Shape::Map(map) => {
            map.field(BYTES_TAG).is_some() || (is_free && map.fields.is_empty() && map.template.is_none())
        }
        Shape::Choice(choice) => {
            let may_be_a_map = |value: &&Value| match value.shape {
                Shape::Scalar(_) | Shape::List(_) => false,
                Shape::Kind(kind) => kind.covers(aontu_eval::Kind::Map),
                _ => true,
            };
            let mut maps = choice.alternatives.iter().map(|one| &*one.value).filter(may_be_a_map);
            maps.all(|map| deeper(depth, || takes_bytes(map, depth + 1)))
        }
        Shape::Waiting(_)
        | Shape::Recursion(_)
        | Shape::Conflict(_)
        | Shape::Absent
        | Shape::Scalar(_)
        | Shape::List(_) => false,
    }
}
