//! The coding agents that `hook` serves: their events, their names for tools, their answers and their settings.

mod answer;
mod event;
mod input;
mod names;
mod settings;

pub use event::{Event, Room, Stage, not_a_call};
pub use input::read_event;
pub use names::Found;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Host {
    ClaudeCode,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}
