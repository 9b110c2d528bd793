//! A call's inputs and its conversation's memory, as the language reads them.

use aontu_vet::Recalled;

use crate::Inputs;
use crate::memory::{Entry, Keep, Recollection};

impl<'i> Inputs<'i> {
    #[inline]
    pub(crate) fn with(&self, memory: &'i Recollection<'_>) -> aontu_vet::Inputs<'i> {
        aontu_vet::Inputs { memory: Some(memory), ..self.without_memory() }
    }

    #[inline]
    pub(crate) fn without_memory(&self) -> aontu_vet::Inputs<'i> {
        aontu_vet::Inputs {
            session: self.session.item(),
            now: Some(crate::inputs::unix_seconds(self.now)),
            cwd: self.cwd,
            follows_links: self.follows_links,
            runs_elsewhere: self.runs_elsewhere,
            ..aontu_vet::Inputs::NONE
        }
    }
}

impl aontu_vet::Memory for Recollection<'_> {
    fn recall(&self, name: &str, key: Option<&str>) -> Option<Recalled> {
        Some(match (self.named(name)?, key) {
            ((memory, Keep::Flag), None) => Recalled::Flag(self.flag(memory)?),
            ((memory, Keep::Total), None) => Recalled::Total(self.total(memory)?),
            ((memory, Keep::Set), None) => Recalled::Json(format!("[{}]", self.members(memory)?.join(","))),
            ((memory, Keep::Table), Some(key)) => match self.entry(memory, key) {
                Entry::Json(json) => Recalled::Json(json),
                Entry::Absent => Recalled::Absent,
                Entry::Unknown => return None,
            },
            ((_, Keep::Flag | Keep::Total | Keep::Set), Some(_)) | ((_, Keep::Table), None) => return None,
        })
    }

    fn has(&self, set: &str, member: &str) -> Option<bool> {
        Recollection::has(self, self.named(set)?.0, member)
    }

    fn is_set(&self, name: &str) -> bool {
        matches!(self.named(name), Some((_, Keep::Set)))
    }

    fn was_said(&self, text: &str) -> Option<bool> {
        Recollection::was_said(self, text)
    }
}
