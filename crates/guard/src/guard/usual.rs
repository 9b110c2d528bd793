//! The usual call, which only a schema judges: identity is added to its text, and one pass over that finds the
//! defaults. It accepts or defers to the gate.

use aontu_data::{Plain, Tape};
use aontu_vet::Skimmed;

use super::conversation::{Conversation, SCRATCH};
use super::{Ruling, shielded};
use crate::arguments::{Sole, is_identity_key, sole};
use crate::{Call, Registry, Scratch, Tool, rounding};

/// UTF-8 is checked in blocks of this size.
const BLOCK: usize = 64;

impl Conversation {
    /// The ruling is made in one piece, as handing on its parts stalls the processor.
    #[inline(always)]
    pub(super) fn usual_or(&self, call: &Call<'_>, json: &[u8], at_gate: impl FnOnce() -> Ruling) -> Ruling {
        if call.null_is_absent || self.guard().writes_a_log() {
            return at_gate();
        }
        let (registry, json, mut scratch) =
            (self.guard().registry(), trimmed(json), SCRATCH.take().unwrap_or_default());
        let Scratch { copy, tape, vet, .. } = &mut *scratch;
        let admitted = shielded(|| {
            let tool = registry.tool(call.tool)?;
            let sole = self.sole(&registry, tool)?;
            let (text, end) = self.identified(tool, sole, json, copy)?;
            let skimmed = self.skim(tool, sole, text, tape, vet).filter(|skimmed| skimmed.end == end)?;
            Some((tool, text.get(..end)?, skimmed.is_spaced))
        });
        let Ok(Some((tool, text, is_spaced))) = admitted else {
            if admitted.is_ok() {
                SCRATCH.set(Some(scratch));
            }
            return at_gate();
        };
        let arguments = vet.completed(text);
        let is_changed = arguments.len() > json.len();
        SCRATCH.set(Some(scratch));
        Ruling::usual(tool.name.clone(), registry, call.id, arguments, is_changed, is_spaced)
    }

    /// The length of the arguments that stand first in these lines, if the gate would allow them and do nothing
    /// else. They are the last member of the first line's object.
    #[inline(always)]
    pub(crate) fn admit_last_member(
        &self,
        registry: &Registry,
        tool: &Tool,
        lines: &str,
        Scratch { copy, tape, vet, .. }: &mut Scratch,
    ) -> Option<usize> {
        let sole = self.sole(registry, tool).filter(|_| lines.starts_with('{'))?;
        if sole.identity_keys.is_empty() {
            let Skimmed { end, is_spaced, .. } = self.skim(tool, sole, lines, tape, vet)?;
            return (!is_spaced || !lines.get(..end)?.contains('\n')).then_some(end);
        }
        let line = &lines.as_bytes()[..memchr::memchr(b'\n', lines.as_bytes())?];
        let json = trimmed(line).strip_suffix(b"}")?;
        let (text, end) = self.identified(tool, sole, json, copy)?;
        (self.skim(tool, sole, text, tape, vet)?.end == end).then_some(json.len())
    }

    #[inline(always)]
    fn sole<'t>(&self, registry: &Registry, tool: &'t Tool) -> Option<Sole<'t>> {
        let session = self.session();
        let is_admitted = tool.admits_role(session.role()) && registry.policy().principal.is_in(session);
        is_admitted.then(|| sole(registry, tool))?
    }

    /// The arguments with identity as their last members and then padding, and where that starts. What is added is
    /// balanced, so it is an object only if the arguments are, and one that has such a member already repeats a key.
    #[inline(always)]
    fn identified<'c>(
        &self,
        tool: &Tool,
        sole: Sole<'_>,
        json: &[u8],
        copy: &'c mut Vec<u8>,
    ) -> Option<(&'c str, usize)> {
        let open @ [b'{', ..] = json.strip_suffix(b"}")? else { return None };
        copy.clear();
        copy.extend_from_slice(open);
        for (key, filled) in sole.identity_keys.iter().zip(&tool.from_identity) {
            if copy.len() > 1 {
                copy.push(b',');
            }
            copy.extend_from_slice(key.as_bytes());
            copy.extend_from_slice(self.session().field(&filled.session_field)?.as_bytes());
        }
        copy.push(b'}');
        let end = copy.len();
        // The last bytes of a text are the slowest to read.
        copy.extend_from_slice(&[b' '; Plain::WINDOW + BLOCK]);
        let padded = copy.get(..(end + Plain::WINDOW).next_multiple_of(BLOCK))?;
        Some((simdutf8::basic::from_utf8(padded).ok()?, end))
    }

    /// The arguments at the start of the text, which has identity.
    #[inline(always)]
    fn skim(
        &self,
        tool: &Tool,
        sole: Sole<'_>,
        text: &str,
        tape: &mut Tape,
        vet: &mut aontu_vet::Scratch,
    ) -> Option<Skimmed> {
        let skimmed = sole.checker.skim(text, || self.caller().inputs.without_memory(), vet)?;
        (!skimmed.is_unusual || is_read_one_way(tool, sole, text, tape)).then_some(skimmed)
    }
}

/// Without what JSON takes for white space at its end.
#[inline(always)]
fn trimmed(mut json: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | b'\t' | b'\n' | b'\r'] = json {
        json = rest;
    }
    json
}

/// Whether no tool could take a key for another, or round a number.
#[inline(never)]
fn is_read_one_way(tool: &Tool, sole: Sole<'_>, text: &str, tape: &mut Tape) -> bool {
    tape.read_part(text, 0).is_some_and(|arguments| {
        let is_twin = |key| !tool.fills_from_identity(key) && is_identity_key(tool, key);
        (tool.from_identity.is_empty() || !arguments.entries().any(|(key, _)| is_twin(key)))
            && sole.names.twin_in(tool, arguments).is_none()
            && rounding::rounded(arguments).is_none()
    })
}
