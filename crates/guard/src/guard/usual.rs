//! The usual call, which only a schema judges: one pass over its text adds identity and defaults. It accepts or
//! defers to the gate.

use aontu_vet::Skimmed;
use smallvec::SmallVec;

use super::conversation::{Conversation, with_scratch};
use super::{Ruling, shielded};
use crate::{Call, Registry, Scratch, Tool, arguments};

impl Conversation {
    #[inline]
    pub(super) fn admit_usual(&self, call: Call<'_>, json: &str) -> Option<Ruling> {
        if call.null_is_absent || self.guard().writes_a_log() {
            return None;
        }
        let (registry, json) = (self.guard().registry(), json.trim_ascii_end());
        let admit = |scratch: &mut Scratch| {
            let tool = registry.tool(call.tool)?;
            let skimmed =
                self.skim(&registry, tool, json, scratch).filter(|skimmed| skimmed.end == json.len())?;
            Some((tool.name.clone(), scratch.completed(json), skimmed.is_spaced))
        };
        let (tool, arguments, is_spaced) = shielded(|| with_scratch(admit)).ok()??;
        let is_changed = arguments.len() > json.len();
        Some(Ruling::usual(registry, tool, call.id, arguments, is_changed, is_spaced))
    }

    /// The arguments at the start of the text, if the gate would allow them and do nothing else.
    #[inline]
    pub(crate) fn skim(
        &self,
        registry: &Registry,
        tool: &Tool,
        text: &str,
        scratch: &mut Scratch,
    ) -> Option<Skimmed> {
        let session = self.session();
        if !tool.admits_role(session.role()) || !registry.policy().principal.is_in(session) {
            return None;
        }
        let mut identity = SmallVec::<[_; 4]>::new();
        for filled in &tool.from_identity {
            identity.push((filled.argument.as_str(), session.field(&filled.session_field)?));
        }
        arguments::skim(registry, tool, text, &identity, || self.caller().inputs.without_memory(), scratch)
    }
}
