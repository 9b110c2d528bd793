#![allow(clippy::unwrap_used, reason = "test helpers")]

mod decisions;
mod envelopes;
mod principal;
mod registry;
mod slips;
mod soundness;
mod support;
