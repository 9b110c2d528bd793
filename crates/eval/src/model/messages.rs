//! The authors' own messages.

use crate::{Model, MustMessage};

impl Model {
    /// One for each `must` that is written, so that a caller can tell which could show what they read.
    pub fn must_messages(&self) -> Vec<MustMessage> {
        self.program.must_messages()
    }
}
