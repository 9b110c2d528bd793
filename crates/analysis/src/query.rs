//! Reading a model as it stands: one value, its canon, its pin, or a summary.

use aontu_eval::{Algorithm, Failure, Layout, Model, Path, Style, Value};
use serde_json::json;

use crate::report::{Document, Report, exit, failure};
use crate::visible;

/// How many levels of a model a summary's shape shows.
const SUMMARY_DEPTH: usize = 2;

/// What `model get` prints of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Projection {
    #[default]
    Json,
    /// What lies below `depth` levels prints as `top`.
    Canon {
        depth: Option<usize>,
    },
    /// Canon, with each scalar replaced by its kind.
    Types {
        depth: Option<usize>,
    },
    Keys,
}

#[derive(Clone, Copy, Debug)]
pub struct HashRequest<'r> {
    pub algorithm: Algorithm,
    /// Print the hashed text instead of the pin.
    pub print_form: bool,
    /// The answer is no unless the document has this pin.
    pub expected: Option<&'r str>,
}

/// The `model get` verb.
pub fn get(document: &Document, path: &Path, projection: Projection) -> Report {
    let not_ok = |exit, failure: &Failure| Report::not_ok(exit, failure, json!({ "out": "" }));
    let model = match document {
        Ok(model) => model,
        Err(failure) => return not_ok(exit::ERROR, failure),
    };
    let value = match model.at(path) {
        Ok(value) => value,
        Err(error) => return not_ok(exit::NO, &failure(model, error)),
    };
    let is_root = path.steps().is_empty();
    let out = match projection {
        Projection::Json => {
            let generated =
                if is_root { model.generate(Layout::Pretty) } else { value.generate(path, Layout::Pretty) };
            match generated {
                Ok(json) => json,
                Err(errors) => {
                    return not_ok(exit::ERROR, &Failure { errors, sources: model.sources().clone() });
                }
            }
        }
        Projection::Canon { depth: None } if is_root => model.canon(),
        Projection::Canon { depth } => value.print(Style { depth, ..Style::default() }),
        Projection::Types { depth } => shape(value, depth),
        Projection::Keys => keys(value).iter().map(|key| visible(key)).collect::<Vec<_>>().join("\n"),
    };
    Report::new(0, json!({ "ok": true, "out": out, "findings": [] }), out + "\n")
}

/// The whole document's canonical form.
pub fn canon(document: &Document) -> Report {
    match document.as_ref().map(|model| model.canon()) {
        Ok(canon) => Report::new(0, json!({ "ok": true, "canon": canon, "findings": [] }), canon + "\n"),
        Err(failure) => Report::not_ok(exit::ERROR, failure, json!({ "canon": "" })),
    }
}

/// The `hash` verb.
pub fn hash(document: &Document, request: HashRequest<'_>) -> Report {
    let (pin, form) = match with_model(document, |model| model.hash_form_for(request.algorithm)) {
        Ok(form) => (request.algorithm.pin(&form), form),
        Err(failure) => return Report::not_ok(exit::ERROR, &failure, json!({ "hash": "" })),
    };
    let text = format!("{}\n", if request.print_form { &form } else { &pin });
    let mut report = Report::new(0, json!({ "ok": true, "hash": pin, "form": form, "findings": [] }), text);
    if let Some(expected) = request.expected {
        report.json["matches"] = json!(expected == pin);
        if expected != pin {
            report.exit = exit::NO;
            report.remarks = format!("aontu: the document's pin is not {}\n", visible(expected));
        }
    }
    report
}

/// What a reader needs to find their way into a document: its pin, its keys and its shape.
pub fn summary(document: &Document) -> Report {
    let summarise = |model: &Model| {
        let (pin, root) = (model.pin(Algorithm::Blake3)?, model.root());
        Ok(
            json!({ "ok": true, "hash": pin, "keys": keys(root), "shape": shape(root, Some(SUMMARY_DEPTH)), "findings": [] }),
        )
    };
    match with_model(document, summarise) {
        Ok(json) => Report::new(0, json, String::new()),
        Err(failure) => Report::not_ok(exit::ERROR, &failure, json!({ "hash": "", "keys": [], "shape": "" })),
    }
}

pub(crate) fn with_model<T>(
    document: &Document,
    ask: impl FnOnce(&Model) -> Result<T, aontu_eval::Error>,
) -> Result<T, Failure> {
    let model = document.as_ref().map_err(Failure::clone)?;
    ask(model).map_err(|error| failure(model, error))
}

pub(crate) fn keys(value: &Value) -> Vec<String> {
    value.settled().children().iter().map(|(step, _)| step.text().into_owned()).collect()
}

pub(crate) fn shape(value: &Value, depth: Option<usize>) -> String {
    value.print(Style { types: true, depth, ..Style::default() })
}
