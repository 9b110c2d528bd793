#![allow(clippy::unwrap_used, reason = "test helpers")]

mod decisions;
mod registry;
mod soundness;
mod support;
