//! What every verb answers with.

use std::sync::Arc;

use aontu_eval::{Error, Failure, Model};
use aontu_vet::{Finding, Role};
use serde_json::{Value as Json, json};

/// A verb also has an answer for a document that does not evaluate.
pub type Document = Result<Arc<Model>, Failure>;

pub(crate) mod exit {
    pub const NO: u8 = 1;
    pub const USAGE: u8 = 2;
    pub const UNDECIDED: u8 = 3;
    pub const ERROR: u8 = 4;
}

/// One answer, in both of its forms.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The command's exit code.
    pub exit: u8,
    /// An object, without the envelope that the command line adds.
    pub json: Json,
    /// For standard output.
    pub text: String,
    /// For standard error.
    pub remarks: String,
    /// Errors to show with their source, after the remarks.
    pub failure: Option<Failure>,
}

impl Report {
    pub(crate) fn new(exit: u8, json: Json, text: String) -> Report {
        Report { exit, json, text, ..Report::default() }
    }

    /// For verbs that answer `ok`. `json` holds their other fields.
    pub(crate) fn not_ok(exit: u8, failure: &Failure, mut json: Json) -> Report {
        json["ok"] = json!(false);
        json["findings"] = findings_json(failure);
        Report { exit, json, failure: Some(failure.clone()), ..Report::default() }
    }

    /// For verbs that answer with a verdict. `json` holds their other fields.
    pub(crate) fn error_verdict(failure: &Failure, mut json: Json) -> Report {
        json["verdict"] = json!("error");
        json["errors"] = findings_json(failure);
        let text = first_finding(failure).map(|finding| finding.to_string()).unwrap_or_default();
        Report::new(exit::ERROR, json, format!("verdict: error\n\n{text}"))
    }
}

pub(crate) fn failure(model: &Model, error: Error) -> Failure {
    Failure { errors: vec![error], sources: model.sources().clone() }
}

/// A JSON list of findings with the first error alone, as one cause often fails a document in many places.
pub fn findings_json(failure: &Failure) -> Json {
    first_finding(failure).iter().map(Finding::to_json).collect()
}

fn first_finding(failure: &Failure) -> Option<Finding> {
    failure.errors.first().map(|error| Finding::from_error(error, &failure.sources, Role::Schema))
}
