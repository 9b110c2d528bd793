//! The `jsonschema` verb.

use aontu_eval::Path;
use aontu_jsonschema::{Json as Exact, Loss, export_schema};
use serde_json::{Value as Json, json};

use crate::query::with_model;
use crate::report::{Document, Report, exit, findings_json};
use crate::visible;

/// With `strict`, a loss is a failure.
pub fn jsonschema(document: &Document, at: &Path, strict: bool) -> Report {
    let export = match with_model(document, |model| export_schema(model, at)) {
        Ok(export) => export,
        Err(failure) => {
            let errors = findings_json(&failure);
            let json = json!({ "verdict": "error", "schema": {}, "lossy": [], "errors": errors });
            return Report { exit: exit::ERROR, json, failure: Some(failure), ..Report::default() };
        }
    };
    let is_lossy = !export.losses.is_empty();
    let entry = |loss: &Loss| json!({ "path": loss.path.to_string(), "construct": loss.construct, "reason": loss.reason });
    let line = |loss: &Loss| format!("lossy: {} {}: {}\n", loss.path, visible(&loss.construct), loss.reason);
    Report {
        exit: if is_lossy && strict { exit::NO } else { 0 },
        json: json!({
            "verdict": if is_lossy { "lossy" } else { "ok" },
            "schema": rounded(&export.schema),
            "lossy": export.losses.iter().map(entry).collect::<Json>(),
        }),
        text: format!("{:#}\n", export.schema),
        remarks: export.losses.iter().map(line).collect(),
        failure: None,
    }
}

/// A report holds numbers of 64 bits. Any that this rounds is among the losses.
fn rounded(schema: &Exact) -> Json {
    match schema {
        Exact::Null => Json::Null,
        Exact::Bool(value) => json!(value),
        Exact::Number(number) => number.to_i64().map_or_else(|| json!(number.to_f64()), Json::from),
        Exact::Text(text) => json!(text),
        Exact::List(items) => items.iter().map(rounded).collect(),
        Exact::Object(object) => object.iter().map(|(key, value)| (key, rounded(value))).collect(),
    }
}
