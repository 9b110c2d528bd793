//! What differs between two documents' meanings, key by key.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use aontu_eval::{Failure, Model, Path, Shape, Step, Value, deeper};
use serde_json::{Value as Json, json};

use crate::query::with_model;
use crate::report::{Document, Report, exit};
use crate::visible;

struct Change {
    path: Path,
    left: Option<String>,
    right: Option<String>,
}

/// The `diff` verb. It compares hash forms, so that layout, order and comments make no difference.
pub fn diff(left: &Document, right: &Document, anchor: &Path) -> Report {
    let changes = match changes(left, right, anchor) {
        Ok(changes) => changes,
        Err(failure) => {
            return Report::not_ok(exit::ERROR, &failure, json!({ "same": false, "changes": [] }));
        }
    };
    let same = changes.is_empty();
    let mut text = String::from(if same { "verdict: same\n" } else { "verdict: different\n\n" });
    let mut entries: Vec<Json> = Vec::new();
    for Change { path, left, right } in changes {
        let (kind, shown) = match (&left, &right) {
            (Some(left), Some(right)) => ("changed", format!("{left} -> {right}")),
            (Some(left), None) => ("removed", left.clone()),
            (None, right) => ("added", right.clone().unwrap_or_default()),
        };
        let _ = writeln!(text, "{}", visible(&format!("{kind} {path}: {shown}")));
        let fields =
            [("kind", Some(kind.into())), ("path", Some(path.to_string())), ("left", left), ("right", right)];
        entries.push(fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect());
    }
    let json = json!({ "ok": true, "same": same, "changes": entries, "findings": [] });
    Report::new(if same { 0 } else { exit::NO }, json, text)
}

fn changes(left: &Document, right: &Document, anchor: &Path) -> Result<Vec<Change>, Failure> {
    let side = |document| {
        with_model(document, |model| {
            let value = model.at(anchor)?;
            Ok(model.form()?.descendant(anchor).unwrap_or(value).clone())
        })
    };
    let mut changes = Vec::new();
    let forms = [side(left)?, side(right)?];
    compare(&forms[0], &forms[1], &mut anchor.clone(), &mut changes);
    // The definition of a recursive alias belongs to no key.
    if changes.is_empty() && anchor.steps().is_empty() && !forms.iter().all(|form| form.summary().is_simple())
    {
        let (left, right) = (with_model(left, Model::hash_form)?, with_model(right, Model::hash_form)?);
        note(anchor, None, Some(left), Some(right), &mut changes);
    }
    Ok(changes)
}

fn compare(left: &Value, right: &Value, path: &mut Path, changes: &mut Vec<Change>) {
    let alike = matches!(
        (&left.shape, &right.shape),
        (Shape::Map(_), Shape::Map(_)) | (Shape::List(_), Shape::List(_))
    );
    if !alike {
        return note(
            path,
            None,
            Some(left.canon_with_wrappers()),
            Some(right.canon_with_wrappers()),
            changes,
        );
    }
    for ((name, left), (_, right)) in traits(left).into_iter().zip(traits(right)) {
        note(path, Some(name), left, right, changes);
    }
    let mut members: BTreeMap<Step, [Option<&Arc<Value>>; 2]> = BTreeMap::new();
    for (side, value) in [left, right].into_iter().enumerate() {
        value
            .children()
            .into_iter()
            .for_each(|(step, child)| members.entry(step).or_default()[side] = Some(child));
    }
    for (step, pair) in members {
        let optional = |value: &Value| matches!(&value.shape, Shape::Map(map) if map.field(&step.text()).is_some_and(|field| field.optional));
        let (was, is) = (optional(left), optional(right));
        path.push(step);
        match pair {
            [Some(left), Some(right)] => {
                if was != is {
                    note(path, Some("&optional"), Some(was.to_string()), Some(is.to_string()), changes);
                }
                deeper(path.steps().len(), || compare(left, right, path, changes));
            }
            [left, right] => note(
                path,
                None,
                left.map(|value| value.canon_with_wrappers()),
                right.map(|value| value.canon_with_wrappers()),
                changes,
            ),
        }
        path.pop();
    }
}

/// All that is said of a container other than its members, under the names that reports give it.
fn traits(value: &Value) -> [(&'static str, Option<String>); 5] {
    let (template, closed) = match &value.shape {
        Shape::Map(map) => (map.template.as_ref(), map.closed),
        Shape::List(list) => (list.template.as_ref(), list.closed),
        _ => (None, None),
    };
    let mut atoms = Value::top().as_ref().clone();
    (atoms.limits, atoms.checks, atoms.notes, atoms.link) =
        (value.limits.clone(), value.checks.clone(), value.notes.clone(), value.link.clone());
    [
        ("&", template.map(|template| template.canon())),
        ("&closed", Some(closed.is_some().to_string())),
        ("&type", Some(value.marks.typed.to_string())),
        ("&hide", Some(value.marks.hidden.to_string())),
        ("&atoms", Some(atoms.canon_with_wrappers()).filter(|atoms| atoms != "top")),
    ]
}

fn note(
    path: &Path,
    name: Option<&str>,
    left: Option<String>,
    right: Option<String>,
    changes: &mut Vec<Change>,
) {
    if left != right {
        changes.push(Change { path: name.map_or_else(|| path.clone(), |name| path.join(name)), left, right });
    }
}
