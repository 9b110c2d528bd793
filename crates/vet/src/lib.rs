//! Checks data against a schema.
//!
//! A call first meets the compiled checker, which either accepts it or defers. What it defers goes to the
//! judge, the only source of findings.
//!
//! ```
//! use std::sync::Arc;
//!
//! use aontu_eval::{Model, NoIncludes, Path, Source};
//! use aontu_vet::{Checker, Options, Scratch, Verdict};
//!
//! let schema = Source::new("search.aon", "query: string, limit: *10 | integer & max(50)");
//! let model = Arc::new(Model::load_schema(schema, &mut NoIncludes)?);
//! let checker = Checker::new(model, Path::default(), Options::default())?;
//! let mut scratch = Scratch::default();
//!
//! let outcome = checker.check(br#"{"query": "tides"}"#, &mut scratch);
//! assert_eq!(outcome.verdict, Verdict::Valid);
//! assert_eq!(outcome.dispatched().as_deref(), Some(r#"{"query":"tides","limit":10}"#));
//!
//! let outcome = checker.check(br#"{"query": 7}"#, &mut scratch);
//! assert_eq!(outcome.findings[0].repair.as_deref(), Some("Send a string, not a number."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod absence;
mod anchor;
mod checker;
mod clause;
mod compiled;
mod coverage;
mod data_format;
mod inputs;
mod judge;
mod language;
mod outcome;
mod report;
mod shared;
mod stream;

pub use absence::{Absence, absences, breaks_its_own_default};
pub use checker::{Checker, Filling, Options, Origin, Scratch};
pub use clause::{Clause, Given, Worked};
pub use compiled::Skimmed;
pub use coverage::{Coverage, CoverageReport};
pub use data_format::DataFormat;
pub use inputs::{Inputs, Memory, Recalled, memory_key};
pub use judge::{ViewOperands, Views, may_admit, meets, memory_name, telling_message};
pub use outcome::{Outcome, Verdict};
pub use report::{Finding, FindingSite, Position, Records, Report, Role, Severity, write_line};
pub use shared::Document;
pub use stream::Stream;
