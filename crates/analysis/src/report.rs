//! What every verb answers with.

use std::sync::Arc;

use aontu_eval::{Error, Failure, Model, Sources};
use aontu_vet::{Finding, Role};
use serde_json::{Value as Json, json};

/// A verb also has an answer for a document that does not evaluate.
pub type Document = Result<Arc<Model>, Failure>;

/// A broken document often fails in many places for one cause.
const MOST_ERRORS: usize = 20;

pub(crate) mod exit {
    pub const NO: u8 = 1;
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
        json["findings"] = findings_json(&failure.errors, &failure.sources);
        Report { exit, json, failure: Some(failure.clone()), ..Report::default() }
    }
}

pub(crate) fn failure(model: &Model, error: Error) -> Failure {
    Failure { errors: vec![error], sources: model.sources().clone() }
}

/// The first evaluation errors, as a JSON list of findings.
pub fn findings_json<'e>(errors: impl IntoIterator<Item = &'e Error>, sources: &'e Sources) -> Json {
    findings(errors, sources).map(|finding| finding.to_json()).collect()
}

fn findings<'e>(
    errors: impl IntoIterator<Item = &'e Error>,
    sources: &'e Sources,
) -> impl Iterator<Item = Finding> {
    errors.into_iter().take(MOST_ERRORS).map(move |error| Finding::from_error(error, sources, Role::Schema))
}
