//! Traces: JSON Lines of conversations, the user's words and calls, which a door records and `replay` decides again.

mod line;
mod record;
mod replay;

pub(crate) use record::{Ending, Recorder};
pub use replay::{Expectation, Replay, Replayed, TraceError};
