//! Where a call comes from.

use std::time::SystemTime;

use crate::memory::Owners;
use crate::{Inputs, Registry, Session};

/// A session, and what the door knows of the occasion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller<'c> {
    pub inputs: Inputs<'c>,
    /// The host names it, and never the model.
    pub conversation: Option<&'c str>,
    /// The clock is a trace's, and so rate limits go by it too.
    pub is_replayed: bool,
    /// Another process will see the call's result.
    pub is_passing: bool,
    /// The door does not enforce the decision.
    pub is_shadow: bool,
}

impl<'c> From<&'c Session> for Caller<'c> {
    fn from(session: &'c Session) -> Caller<'c> {
        let inputs = Inputs {
            session,
            now: SystemTime::now(),
            cwd: session.cwd(),
            follows_links: true,
            runs_elsewhere: false,
        };
        Caller { inputs, conversation: None, is_replayed: false, is_passing: false, is_shadow: false }
    }
}

impl Caller<'_> {
    /// Nothing is ever written for a session that lacks a principal.
    pub fn owners(&self, registry: &Registry) -> Owners {
        let everyone = registry.key();
        let principal = registry.policy().principal.of(self.inputs.session);
        let principal = everyone ^ principal.map_or(1, |principal| principal.key());
        let mut hasher = blake3::Hasher::new();
        hasher.update(&principal.to_le_bytes()).update(self.conversation.unwrap_or_default().as_bytes());
        Owners { conversation: crate::shortened(hasher.finalize()), principal, everyone }
    }
}
