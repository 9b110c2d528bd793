#![allow(clippy::unwrap_used, reason = "test helpers")]

mod decisions;
mod envelopes;
mod generators;
mod misreading;
mod notes;
mod plain;
mod principal;
mod reference;
mod registry;
mod round_trip;
mod rules;
mod slips;
mod soundness;
mod support;
