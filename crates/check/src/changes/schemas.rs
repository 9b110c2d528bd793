//! Changes to what a call may carry.

use std::collections::BTreeMap;
use std::sync::Arc;

use aontu_analysis::{Profile, Scope, Shortfall, shortfalls};
use aontu_eval::{Code, Failure, Field, Kind, Model, Path, Shape, Step, Text, Value};
use aontu_syntax::quote;
use aontu_vet::{Checker, FindingSite, Options, Role, Scratch};
use serde_json::Value as Json;

use super::{Change, Direction};
use crate::Version;

/// Comparing one tool by itself gives its witnesses, and costs a pass over both registries.
const MOST_COMPARED_ALONE: usize = 20;

type ByTool = BTreeMap<Text, Vec<Shortfall>>;

/// `guarded` are the tools that have an entry under `guard` in either version. Both lists are sorted.
pub fn changes(
    old: &mut Version,
    new: &mut Version,
    plain: &[Text],
    guarded: &[Text],
) -> Result<Vec<Change>, Failure> {
    let models = [old.model()?, new.model()?];
    let calls = old.joined(guarded).and_then(|before| Ok([before, new.joined(guarded)?])).ok();
    let mut changes = Vec::new();
    for (direction, general, specific) in [(Direction::Tighter, 1, 0), (Direction::Looser, 0, 1)] {
        let mut of_calls = match &calls {
            Some(calls) if !guarded.is_empty() => {
                by_tool(&calls[general], &calls[specific], "guard", "tool")?
            }
            _ => ByTool::new(),
        };
        of_calls.retain(|name, found| {
            if let Some(calls) = &calls {
                keep_those_of_a_call(found, &calls[general], name);
            }
            guarded.binary_search(name).is_ok() && !found.is_empty()
        });
        // Arguments do not name their tool, so this pass finds the tools that differ, and few witnesses.
        let mut of_arguments = by_tool(&models[general], &models[specific], "argschemas", "\0")?;
        of_arguments.retain(|name, _| {
            !of_calls.contains_key(name)
                && [plain, guarded].iter().any(|tools| tools.binary_search(name).is_ok())
        });
        for (index, (name, found)) in of_arguments.iter_mut().enumerate() {
            found.iter_mut().for_each(|shortfall| shortfall.witness = None);
            if index < MOST_COMPARED_ALONE {
                let scope = Scope { anchor: anchor("argschemas", name), by: None };
                *found = shortfalls(&models[general], &models[specific], &scope, Profile::Values)?;
            }
            if guarded.binary_search(name).is_ok() {
                keep_those_past_the_guard(found, &models[specific], name);
            }
        }
        changes.extend(
            of_calls
                .into_values()
                .chain(of_arguments.into_values())
                .flatten()
                .map(|it| change(direction, it)),
        );
        if calls.is_none()
            && models[0].hash_form().ok().is_none_or(|form| Some(form) != models[1].hash_form().ok())
        {
            let message =
                "`guard` and `argschemas` conflict in one version, so whole calls were not compared";
            let change =
                Change::new(direction, &Path::from_iter([Step::from("guard")]), message.into(), None);
            changes.push(Change { is_decided: false, ..change });
        }
    }
    Ok(changes)
}

fn anchor(section: &str, tool: &str) -> Path {
    Path::from_iter([section, tool].map(Step::from))
}

fn by_tool(general: &Arc<Model>, specific: &Arc<Model>, section: &str, key: &str) -> Result<ByTool, Failure> {
    let scope = Scope { anchor: Path::from_iter([Step::from(section)]), by: Some(key.into()) };
    let mut found = ByTool::new();
    for shortfall in shortfalls(general, specific, &scope, Profile::Values)? {
        let tool =
            Path::parse(&shortfall.finding.path).ok().and_then(|path| path.steps().get(1).map(Step::key));
        found.entry(tool.unwrap_or_default()).or_default().push(shortfall);
    }
    Ok(found)
}

/// A door always gives `guard.<tool>` the tool's name and its arguments, and nothing else. What the schema would
/// say of any other data is no change.
fn keep_those_of_a_call(found: &mut Vec<Shortfall>, general: &Model, tool: &str) {
    let is_free = |value: &Value| value.limits.is_none() && value.checks.is_empty();
    let is_met = |field: &Field| match (&*field.key, &field.value.shape) {
        ("tool", Shape::Scalar(name)) => name.as_text() == Some(tool),
        ("tool", Shape::Kind(kind)) => is_free(&field.value) && kind.covers(Kind::String),
        (key, _) => key == "arguments",
    };
    let is_only_a_wrapper = general.at(&anchor("guard", tool)).is_ok_and(|call| {
        matches!(&call.shape, Shape::Map(map) if is_free(call)
            && map.template.is_none()
            && map.fields.iter().all(is_met)
            && (map.closed.is_none() || map.fields.len() == 2))
    });
    found.retain_mut(|shortfall| {
        let path = Path::parse(&shortfall.finding.path).unwrap_or_default();
        if path.steps().get(2).is_some_and(|step| step.text() == "arguments") {
            return path.steps().len() > 3 || shortfall.finding.code != Code::CompatRequiredAdded;
        }
        let witness = shortfall.witness.as_ref().and_then(|witness| witness.parse::<Json>().ok());
        let is_a_call =
            |it: &Json| it.as_object().is_some_and(|it| it.len() == 2 && it.contains_key("arguments"));
        if witness.is_some_and(|witness| !is_a_call(&witness)) {
            (shortfall.is_decided, shortfall.witness) = (false, None);
        }
        !is_only_a_wrapper
    });
}

/// Whole calls showed no change, so `guard` may have refused these arguments all along.
fn keep_those_past_the_guard(found: &mut Vec<Shortfall>, specific: &Arc<Model>, tool: &str) {
    let Ok(checker) = Checker::new(specific.clone(), anchor("guard", tool), Options::default()) else {
        return;
    };
    found.retain_mut(|shortfall| {
        shortfall.is_decided = shortfall.witness.is_some();
        shortfall.witness.as_ref().is_none_or(|arguments| {
            let call = format!(r#"{{"tool":{},"arguments":{arguments}}}"#, quote(tool));
            checker.check(call.as_bytes(), &mut Scratch::default()).is_valid()
        })
    });
}

fn change(direction: Direction, shortfall: Shortfall) -> Change {
    let Shortfall { finding, is_decided, witness, .. } = shortfall;
    let (own, was, now) = match direction {
        Direction::Tighter => (Role::General, finding.actual, finding.expected),
        Direction::Looser => (Role::Specific, finding.expected, finding.actual),
    };
    let message = match (direction, finding.code) {
        _ if !is_decided => finding.message,
        (Direction::Tighter, Code::CompatRequiredAdded) => "this is now required".into(),
        (Direction::Looser, Code::CompatRequiredAdded) => "this is no longer required".into(),
        (Direction::Tighter, _) => "a value that was admitted is now refused".into(),
        (Direction::Looser, _) => "a value that was refused is now admitted".into(),
    };
    let site = finding
        .sites
        .into_iter()
        .find(|site| site.role == own)
        .map(|site| FindingSite { role: Role::Schema, ..site });
    let mut change =
        Change { is_decided, witness, ..Change::new(direction, &Path::default(), message, site) };
    (change.finding.path, change.finding.actual, change.finding.expected) = (finding.path, was, now);
    if direction == Direction::Tighter {
        change.finding.code = finding.code;
    }
    change
}
