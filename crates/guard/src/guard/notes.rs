//! What a door keeps for a principal between two requests, which may reach two replicas.

use std::io;
use std::time::Duration;

use aontu_data::Item;

use super::{Conversation, shielded};
use crate::caller::Caller;
use crate::memory::{Recollection, notes};
use crate::scope::Reach;
use crate::{Refusal, RefusalCode, fingerprint, session};

impl Conversation {
    /// Keeps a text for this principal, in whatever conversation, in place of any under that key.
    pub fn put_note(&self, key: &str, text: &str, lifetime: Duration) -> Result<(), Refusal> {
        if self.with_note(key, true, |memory, key| memory.put_note(key, text, lifetime))? {
            return Ok(());
        }
        let message =
            format!("This caller's open questions and sessions fill {} MiB.", notes::MOST_BYTES >> 20);
        Err(Refusal { retry_after: Some(60), ..Refusal::new(RefusalCode::RateLimited, message) })
    }

    pub fn note(&self, key: &str) -> Result<Option<String>, Refusal> {
        self.with_note(key, false, |memory, key| memory.note(key))
    }

    /// Of any number who try at once, one gets it.
    pub fn take_note(&self, key: &str) -> Result<Option<String>, Refusal> {
        self.with_note(key, true, |memory, key| memory.take_note(key))
    }

    /// A token that nobody can guess, for a call that a person is being asked about.
    pub fn issue_approval(
        &self,
        tool: &str,
        arguments: Option<Item<'_>>,
        note: &str,
        lifetime: Duration,
    ) -> Result<String, Refusal> {
        let token = crate::secret()?;
        self.put_note(&self.approval_key(&token, tool, arguments)?, note, lifetime).map(|()| token)
    }

    /// The token's note, at most once, and only for the principal, conversation, call and registry that it was
    /// issued for.
    pub fn redeem_approval(
        &self,
        token: &str,
        tool: &str,
        arguments: Option<Item<'_>>,
    ) -> Result<Option<String>, Refusal> {
        self.take_note(&self.approval_key(token, tool, arguments)?)
    }

    fn approval_key(&self, token: &str, tool: &str, arguments: Option<Item<'_>>) -> Result<String, Refusal> {
        let registry = self.guard().registry();
        // Under another registry, the call may no longer be what the person was shown.
        let digest = registry.digest().map_err(|error| io::Error::other(error.to_string()))?;
        let arguments = arguments.map_or("{}".into(), |arguments| arguments.to_json());
        let call = session::fingerprint("call", [(tool, arguments.as_str())].into_iter());
        let context = fingerprint("approval", &[token, self.id().unwrap_or_default(), digest]);
        Ok(format!("approval {context:x} {call:x}"))
    }

    fn with_note<T>(
        &self,
        key: &str,
        is_changed: bool,
        step: impl FnOnce(&mut Recollection<'_>, u128) -> io::Result<T>,
    ) -> Result<T, Refusal> {
        let (shared, registry) = (&self.guard().0, self.guard().registry());
        self.require_principal(&registry)?;
        let (caller, key) = (Caller::from(&**self.session()), fingerprint("note", &[key]));
        let memory = shared.own_notes.as_ref().unwrap_or(&shared.gate.memory);
        let reach = Reach::Note { key, is_changed };
        shielded(|| crate::gate::with(memory, &registry, caller, reach, |memory| Ok(step(memory, key)?)))?
    }
}
