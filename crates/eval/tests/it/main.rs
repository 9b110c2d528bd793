//! The evaluator, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod files;
mod growth;
mod hash_form;
mod itself;
mod laws;
mod programs;

use aontu_eval::{Code, Failure, Layout, Model, NoIncludes, Source};

fn load(text: &str) -> Result<Model, Failure> {
    Model::load(Source::new("test.aon", text), &mut NoIncludes)
}

/// The compact JSON of a program, or the code of its first error.
fn json(text: &str) -> Result<String, Code> {
    let model = load(text).map_err(|failure| failure.errors[0].code)?;
    model.generate(Layout::Compact).map_err(|errors| errors[0].code)
}

fn hash_form(text: &str) -> Option<String> {
    Some(load(text).ok()?.hash_form().unwrap_or_else(|error| panic!("{error}\n{text}")))
}
