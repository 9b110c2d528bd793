#![allow(clippy::unwrap_used, reason = "test helpers")]

mod changes;
mod warnings;

fn version(text: &str) -> aontu_check::Version {
    aontu_check::Version::load(aontu_eval::Source::new("registry.aon", text), aontu_eval::NoIncludes)
}
