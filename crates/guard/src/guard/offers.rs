//! Deciding what a conversation may read of an MCP server's resources and prompts.

use aontu_data::{Format, Item, Tape};
use aontu_eval::Truth;
use percent_encoding::percent_decode_str;

use super::{Conversation, shielded};
use crate::audit::Record;
use crate::memory::Recollection;
use crate::{Offer, Refusal, RefusalCode, Registry, json_string, quoted};

/// A URI that the last of these still changes is refused.
const MOST_DECODINGS: usize = 5;

impl Conversation {
    /// Whether the registry admits the resource with this URI, or the prompt with this name. Nothing is recorded.
    pub fn admits(&self, offer: Offer, name: &str) -> bool {
        let registry = self.guard().registry();
        let judged = self.with_offer(&registry, offer, name, |_, _| Ok(()));
        judged.is_ok() || self.guard().is_shadow()
    }

    /// Decides the reading of one, and makes the updates of `on_read`. Relay the request only if this succeeds.
    pub fn read(&self, offer: Offer, name: &str) -> Result<(), Refusal> {
        let (registry, caller) = (self.guard().registry(), self.caller());
        let updated = self.with_offer(&registry, offer, name, |arguments, memory| {
            let updates =
                registry.policy().offers.rules.judge(&registry, arguments, &caller.inputs, memory).updates;
            memory.check()?;
            let is_known = updates.iter().all(|(_, update)| update.is_known());
            if updates.is_empty() || (is_known && memory.update_on_call(&updates, false)?.1.is_empty()) {
                return Ok(());
            }
            let message = "Reading this must be noted by `on_read`, and what it adds cannot be worked out.";
            Err(Refusal::new(RefusalCode::RuleBroken, message))
        });
        if let Some(audit) = &self.gate().audit {
            let method = match offer {
                Offer::Resource => "resources/read",
                Offer::Prompt => "prompts/get",
            };
            let record = Record {
                registry: &registry,
                caller: Some(caller),
                tool: Some(method),
                call_id: None,
                call: None,
                decision: if updated.is_ok() { "allow" } else { "refuse" },
                refusal: updated.as_ref().err(),
            };
            audit.record(record).map_err(|error| {
                Refusal::new(RefusalCode::InternalError, format!("The audit log cannot be written: {error}."))
            })?;
        }
        if self.guard().is_shadow() { Ok(()) } else { updated }
    }

    /// Runs `step` if the offer is admitted, with the arguments that `argument()` reads, and commits what it drafts.
    fn with_offer(
        &self,
        registry: &Registry,
        offer: Offer,
        name: &str,
        step: impl FnOnce(Item<'_>, &mut Recollection<'_>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let unknown = || {
            let message = format!("The registry's `{}` does not admit {}.", offer.section(), quoted(name));
            Refusal::new(RefusalCode::UnknownQuery, message)
        };
        let constraint = registry.policy().offers.constraint(offer).ok_or_else(unknown)?;
        if offer == Offer::Resource && may_climb(name) {
            return Err(unknown());
        }
        self.require_principal(registry)?;
        let (json, mut tape) = (format!(r#"{{"{}":{}}}"#, offer.key(), json_string(name)), Tape::default());
        let arguments = tape.read_str(&json, Format::Json).map_err(|error| Refusal::malformed(&error))?;
        let (subject, caller) = (arguments.get(offer.key()).ok_or_else(unknown)?, self.caller());
        shielded(|| {
            self.gate().with_memory(registry, caller, |memory| {
                let inputs = aontu_vet::Inputs { arguments: Some(arguments), ..caller.inputs.with(memory) };
                let truth = constraint.holds(subject, &inputs, &mut aontu_vet::Scratch::default());
                memory.check()?;
                if matches!(truth, Truth::Met) { step(arguments, memory) } else { Err(unknown()) }
            })
        })?
    }
}

/// Whether a server could find a step `..` in the URI, which would lead out of any prefix that a pattern asks for.
/// Each server on the way may decode it again. URL parsers drop tabs and line ends, and some drop what follows `;`.
fn may_climb(uri: &str) -> bool {
    let mut text = uri.to_owned();
    for _ in 0..MOST_DECODINGS {
        let decoded = percent_decode_str(&text).decode_utf8_lossy();
        if decoded == text {
            let mut steps = text.split(['/', '\\', ':', '?', '#', ';']);
            return text.contains(char::is_control) || steps.any(|step| step.trim() == "..");
        }
        text = decoded.into_owned();
    }
    true
}
