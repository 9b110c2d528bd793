#![allow(clippy::unwrap_used, clippy::panic)]

mod agreement;
mod comparisons;
mod cost;
mod cross_field;
mod findings;
mod generate;
mod inputs;
mod reference;
mod rules;
mod skim;
mod stream;
mod views;

use std::sync::Arc;

use aontu_eval::{Model, NoIncludes, Path, Source};
use aontu_vet::{Checker, Options};

fn model(schema: &str) -> Arc<Model> {
    let model = Model::load_schema(Source::new("s.aon", schema), &mut NoIncludes);
    Arc::new(model.unwrap_or_else(|failure| panic!("{schema}: {failure}")))
}

/// Anchored at `T` if the schema has that key.
fn checker_with(schema: &str, options: Options) -> Checker {
    let (model, anchor) = (model(schema), Path::parse("T").unwrap());
    let anchor = if model.at(&anchor).is_ok() { anchor } else { Path::default() };
    Checker::new(model, anchor, options).unwrap()
}

fn checker(schema: &str) -> Checker {
    checker_with(schema, Options::default())
}

fn by_tool() -> Options {
    Options { by: Some("tool".into()), ..Options::default() }
}
