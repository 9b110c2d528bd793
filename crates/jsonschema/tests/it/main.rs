#![cfg(test)]

mod agreement;
mod corpus;
mod export;
mod import;
mod patterns;
mod tools;

use std::sync::Arc;

use aontu_data::{Format, Tape};
use aontu_eval::{Model, NoIncludes, Path, Source};
use aontu_jsonschema::{Export, ImportError, Objects, export_schema, import_schema};
use aontu_vet::{Checker, Options, Scratch, Verdict};
use serde_json::Value as Json;

fn import(schema: &str, objects: Objects) -> Result<String, ImportError> {
    import_schema(Tape::default().read_str(schema, Format::Json).unwrap(), objects)
}

fn load(text: &str) -> Arc<Model> {
    let model = Model::load_schema(Source::new("test.aon", text), &mut NoIncludes);
    Arc::new(model.unwrap_or_else(|failure| panic!("{failure}in\n{text}")))
}

fn path(text: &str) -> Path {
    Path::parse(text).unwrap()
}

/// Judges JSON text at `$.schema`.
fn judge(model: &Arc<Model>) -> impl Fn(&str) -> bool + use<> {
    let checker = Checker::new(Arc::clone(model), path("$.schema"), Options::default()).unwrap();
    move |data| {
        let mut scratch = Scratch::default();
        let outcome = checker.check(data.as_bytes(), &mut scratch);
        assert_ne!(outcome.verdict, Verdict::Error, "{data}: {:?}", outcome.findings);
        outcome.is_valid()
    }
}

fn export(model: &Model) -> Export {
    export_schema(model, &path("$.schema")).unwrap()
}

fn parsed(json: impl ToString) -> Json {
    serde_json::from_str(&json.to_string()).unwrap()
}

/// The `jsonschema` crate's validator, which also holds the schema to the meta-schema.
fn peer(schema: &Json) -> jsonschema::Validator {
    jsonschema::draft202012::new(schema).unwrap_or_else(|error| panic!("{error} in {schema}"))
}
