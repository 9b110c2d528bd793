//! The links between a model's entries: whether they keep their rules, and where they lead.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::fmt::Write;

use aontu_eval::{Code, Error, Model, Path};
use serde_json::{Value as Json, json};

use crate::query::with_model;
use crate::report::{Document, Report, exit};
use crate::visible;

/// The `relations` verb: checks `acyclic()` and `inverse()`.
pub fn relations(document: &Document) -> Report {
    let model = match document {
        Ok(model) => model,
        Err(failure) => return Report::error_verdict(failure, json!({ "findings": [] })),
    };
    let mut faults = model.relation_faults();
    faults.sort_by_cached_key(|fault| fault.at.to_string());
    let verdict = if faults.is_empty() { "pass" } else { "fail" };
    let mut text = format!("verdict: {verdict}\n{}", if faults.is_empty() { "" } else { "\n" });
    let mut findings: Vec<Json> = Vec::new();
    for fault in &faults {
        let account = match &fault.detail[..] {
            [source, target, inverse] if fault.code == Code::RelationInverseMissing => {
                format!("{target} does not list {source} under {inverse}")
            }
            nodes => format!("cycle {}", nodes.join(" -> ")),
        };
        let _ = writeln!(text, "{}", visible(&format!("{}  {}: {account}", fault.at, fault.relation)));
        let (at, relation) = (fault.at.to_string(), fault.relation.as_str());
        findings.push(
            json!({ "code": fault.code.name(), "relation": relation, "at": at, "detail": fault.detail }),
        );
    }
    let mut report = Report::new(
        if faults.is_empty() { 0 } else { exit::NO },
        json!({ "verdict": verdict, "findings": findings }),
        text,
    );
    if !model.relations().values().any(|relation| relation.acyclic || !relation.inverses.is_empty()) {
        report.remarks =
            "aontu: warning: no link is under acyclic() or inverse(), so nothing was checked\n".into();
    }
    report
}

/// The `reaches` verb: a shortest route of at least one link, over one relation or all.
pub fn reaches(document: &Document, from: &Path, to: &Path, relation: Option<&str>) -> Report {
    let route = with_model(document, |model| {
        for node in [from, to] {
            let unknown = |error: Error| {
                Error::new(Code::ReferUnresolved, node.clone(), "the document has no such node")
                    .with_note(error.note)
            };
            model.at(node).map_err(unknown)?;
        }
        Ok((
            route(model, &from.to_string(), &to.to_string(), relation),
            model.edges().iter().any(|edge| Some(edge.relation.as_str()) == relation),
        ))
    });
    match route {
        Ok((Some(route), _)) => {
            let text = format!("verdict: reaches\n\n{}\n", visible(&route.join(" -> ")));
            Report::new(0, json!({ "verdict": "reaches", "path": route }), text)
        }
        Ok((None, is_known)) => {
            let text =
                format!("verdict: unreachable\n\n{}\n", visible(&format!("{from} does not reach {to}")));
            let remarks = relation
                .filter(|_| !is_known)
                .map(|name| format!("aontu: warning: no link is named {}\n", visible(name)));
            Report {
                remarks: remarks.unwrap_or_default(),
                ..Report::new(exit::NO, json!({ "verdict": "unreachable" }), text)
            }
        }
        Err(failure) => Report::error_verdict(&failure, json!({})),
    }
}

/// Breadth first, with each node's targets in order, so that a tie goes to the smaller path.
fn route(model: &Model, from: &str, to: &str, relation: Option<&str>) -> Option<Vec<String>> {
    let mut targets: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for edge in model.edges().iter().filter(|edge| relation.is_none_or(|name| edge.relation == name)) {
        targets.entry(edge.from.to_string()).or_default().insert(edge.to.to_string());
    }
    let mut came_from: HashMap<&str, &str> = HashMap::new();
    let mut queue = VecDeque::from([from]);
    while let Some(node) = queue.pop_front() {
        for target in targets.get(node).into_iter().flatten() {
            if target == to {
                let back = std::iter::successors(Some(node), |node| came_from.get(node).copied());
                let mut route: Vec<String> = [to].into_iter().chain(back).map(String::from).collect();
                route.reverse();
                return Some(route);
            }
            if target != from && !came_from.contains_key(target.as_str()) {
                came_from.insert(target, node);
                queue.push_back(target);
            }
        }
    }
    None
}
