#![allow(clippy::unwrap_used, reason = "test helpers")]

mod editing;
mod reading;
mod soundness;
mod subsumption;
mod views;

use std::sync::Arc;

use aontu_analysis::Document;
use aontu_eval::{Model, NoIncludes, Path, Source};

fn document(text: &str) -> Document {
    Model::load(Source::new("m.aon", text), &mut NoIncludes).map(Arc::new)
}

fn schema(text: &str) -> Document {
    Model::load_schema(Source::new("m.aon", text), &mut NoIncludes).map(Arc::new)
}

fn path(text: &str) -> Path {
    Path::parse(text).unwrap()
}
