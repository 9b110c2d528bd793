//! The aontu schema-constraint language, and a guardrail for the tool calls of AI agents.

pub mod cli;

pub use aontu_eval::{Algorithm, Error, Failure, Layout, Loader, Model, NoIncludes, Path, Source};
pub use aontu_files::{FileLoader, Includes, Trust};
pub use aontu_vet::{Checker, Filling, Finding, Options, Outcome, Scratch, Verdict};
