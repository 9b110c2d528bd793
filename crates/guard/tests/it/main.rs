#![allow(clippy::unwrap_used, reason = "test helpers")]

mod decisions;
mod envelopes;
mod generators;
mod misreading;
mod principal;
mod registry;
mod round_trip;
mod slips;
mod soundness;
mod support;
