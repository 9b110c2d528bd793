//! What is wrong with a registry, what it probably does not mean, and what a change to it does to calls.
//!
//! The faults are those that stop a door, found by the door's own code. Nothing here is on a call's path.
//!
//! ```
//! use aontu_check::{Verdict, Version};
//! use aontu_eval::{Code, NoIncludes, Source};
//!
//! let version = |text: &str| Version::load(Source::new("tools.aon", text), NoIncludes);
//! let report = version("argschemas: t: close({ tags: [string], limit: int })").check();
//! assert_eq!((report.faults[0].code, report.warnings[0].code), (Code::Registry, Code::BareType));
//!
//! let mut old = version("argschemas: t: close({})");
//! let mut new = version("argschemas: t: close({}), tools: t: requires_approval: true");
//! assert_eq!(new.check_against(&mut old)?.verdict(), Verdict::Breaking);
//! # Ok::<(), aontu_eval::Failure>(())
//! ```

mod changes;
mod lints;
mod report;
mod version;

use aontu_eval::{Failure, Model};
use aontu_guard::Reading;
pub use changes::{Change, Direction};
pub use report::{Report, Verdict};
pub use version::Version;

/// Whether a document is meant as a registry.
pub fn is_registry(model: &Model) -> bool {
    model.root().child(&"argschemas".into()).is_some()
}

/// The faults and warnings of a document from `Model::load_schema`. `Version::check` can say a little more.
pub fn check(document: Result<&Model, &Failure>) -> Report {
    match document {
        Ok(model) => {
            let Reading { policy, faults, mut warnings } = Reading::of(model);
            warnings.extend(lints::of(model, policy.as_ref()));
            Report::new(faults, warnings, model.sources().clone())
        }
        Err(Failure { errors, sources }) => Report::new(
            errors.iter().cloned().chain(Reading::slips(sources)).collect(),
            Vec::new(),
            sources.clone(),
        ),
    }
}
