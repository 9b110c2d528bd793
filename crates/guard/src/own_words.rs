//! The author's `must` message behind a finding.

use aontu_eval::{Code, MustMessage};
use aontu_vet::{Finding, Position};

use crate::{Call, Registry, Tool};

/// The message, unless it may have been worked out from the session.
pub fn behind(finding: &Finding, registry: &Registry, tool: &Tool, call: Call<'_>) -> Option<String> {
    let note = finding.note.as_ref().filter(|_| finding.code == Code::Must);
    if note.is_some() && tool.from_identity.is_empty() {
        return note.cloned();
    }
    let is_at = |must: &MustMessage| {
        registry.model().sources().locate(must.site).is_some_and(|at| {
            let position = Some(Position { row: at.row, col: at.col });
            finding.sites.iter().any(|site| site.position == position && site.file == at.file.name)
        })
    };
    let is_public = |must: &MustMessage| {
        let was_sent = |key: &str| call.arguments.is_some_and(|sent| sent.get(key).is_some());
        must.reads_nearby.iter().all(|key| was_sent(key) && !tool.fills_from_identity(key))
            && must.reads_from_root.iter().all(|key| !matches!(key.as_str(), "argschemas" | "guard"))
    };
    registry.must_messages().iter().find_map(|must| match (&must.written, note) {
        (Some(written), Some(note)) => (written == note).then(|| note.clone()),
        (None, Some(note)) => (is_public(must) && is_at(must)).then(|| note.clone()),
        // Inside an alternative or a condition, the finding is the outer rule's and only its repair has the words.
        (Some(written), None) => {
            finding.repair.as_ref()?.contains(&aside(written)).then(|| written.to_string())
        }
        (None, None) => None,
    })
}

/// A message as a repair holds it.
pub fn aside(message: &str) -> String {
    format!(" ({message})")
}
