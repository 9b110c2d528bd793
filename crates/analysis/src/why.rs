//! Why a value is what it is: all that was written about it, and what decided it if it was computed.

use std::fmt::Write;

use aontu_eval::{ContributionRole, Input, Path, Site, Sources};
use serde_json::{Value as Json, json};

use crate::report::{Document, Report, exit, failure};
use crate::{shorten, visible};

/// An input may be a whole table, and it is only pointed to.
const LONGEST_INPUT: usize = 200;

/// The `model why` verb.
pub fn why(document: &Document, path: &Path) -> Report {
    let model = match document {
        Ok(model) => model,
        Err(failure) => return Report::not_ok(exit::ERROR, failure, json!({})),
    };
    let provenance = match model.why(path) {
        Ok(provenance) => provenance,
        Err(error) => return Report::not_ok(exit::NO, &failure(model, error), json!({})),
    };
    let sources = model.sources();
    let mut lines = vec![format!("{path} = {}", provenance.value)];

    let mut conjuncts: Vec<Json> = Vec::new();
    for (contribution, number) in provenance.contributions.iter().zip(1..) {
        let (place, site, src) = locate(sources, contribution.site);
        let mut line = format!("  {number}. {}{place}", contribution.canon);
        if contribution.role != ContributionRole::Literal {
            let _ = write!(line, "  ({})", contribution.role.name());
        }
        lines.push(line);
        conjuncts.push(json!({ "canon": contribution.canon, "role": contribution.role.name(), "src": src, "site": site }));
    }

    lines.extend((!provenance.inputs.is_empty()).then(|| "decided by:".into()));
    let mut inputs: Vec<Json> = Vec::new();
    for input in &provenance.inputs {
        let (depth, site, account, mut entry) = match input {
            Input::Value { depth, path, canon, site } => {
                let canon = shorten(canon, LONGEST_INPUT);
                (
                    depth,
                    site,
                    format!("{path} = {canon}"),
                    json!({ "kind": "value", "path": path.to_string(), "canon": canon }),
                )
            }
            Input::Arm { depth, pattern, result, site } => {
                let account = format!(
                    "match arm {} -> {}",
                    pattern.as_deref().unwrap_or("(otherwise)"),
                    shorten(result, LONGEST_INPUT)
                );
                (depth, site, account, json!({ "kind": "arm", "pattern": pattern, "result": result }))
            }
        };
        let (place, site, _) = locate(sources, *site);
        lines.push(format!("{}{account}{place}", "  ".repeat(depth + 1)));
        (entry["depth"], entry["site"]) = (json!(depth), site);
        inputs.push(entry);
    }

    let record = json!({ "path": path.to_string(), "value": provenance.value, "conjuncts": conjuncts, "inputs": inputs });
    let text = lines.iter().map(|line| visible(line) + "\n").collect();
    Report::new(0, json!({ "ok": true, "findings": [], "record": record }), text)
}

/// A site as the end of a line, as JSON, and as the start of what is written there.
fn locate(sources: &Sources, site: Site) -> (String, Json, String) {
    let Some(at) = sources.locate(site) else {
        return (String::new(), json!({ "file": "", "row": -1, "col": -1, "len": -1 }), String::new());
    };
    let src: String =
        at.text().chars().take(LONGEST_INPUT).take_while(|c| !matches!(c, '\r' | '\n')).collect();
    let json = json!({ "file": at.file.name, "row": at.row, "col": at.col, "len": src.chars().count() });
    (format!("  {}:{}:{}", at.file.name, at.row, at.col), json, src)
}
