#![allow(clippy::unwrap_used, reason = "test helpers")]

mod decisions;
mod principal;
mod registry;
mod slips;
mod soundness;
mod support;
