//! Coding agents: the hook on each host's events, and the starter that `init --for` writes.

mod hook;
#[cfg(unix)]
mod starter;
