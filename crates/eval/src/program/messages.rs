//! What the message of each `must` is made of.

use rustc_hash::FxHashSet;

use super::{ExprId, ExprKind, Origin, Program};
use crate::{Function, Scalar, Site, Step, Text};

#[derive(Clone, Debug, Default)]
pub struct MustMessage {
    /// Of the whole call.
    pub site: Site,
    /// The message, where it is one string.
    pub written: Option<Text>,
    /// The first step of each relative reference that it is worked out from, and `_` for a hole.
    pub reads_nearby: Vec<Text>,
    /// The first step of each reference from the root.
    pub reads_from_root: Vec<Text>,
}

impl Program {
    pub fn must_messages(&self) -> Vec<MustMessage> {
        let calls = (0..self.size() as u32).map(ExprId).filter_map(|id| Some((id, self.call(id)?)));
        let musts = calls.filter(|(_, (function, _))| *function == Function::Must);
        musts
            .filter_map(|(id, (_, arguments))| Some(self.must_message(self.site(id), *arguments.get(1)?)))
            .collect()
    }

    fn must_message(&self, site: Site, text: ExprId) -> MustMessage {
        let mut message = MustMessage { site, ..MustMessage::default() };
        if let ExprKind::Scalar(Scalar::Text(written)) = &self.expr(text).kind {
            message.written = Some(written.clone());
        }
        let (mut pending, mut seen) = (vec![text], FxHashSet::default());
        while let Some(id) = pending.pop() {
            match &self.expr(id).kind {
                _ if !seen.insert(id) => {}
                ExprKind::Reference(Origin::Root, steps) => {
                    message.reads_from_root.extend(steps.first().map(Step::key))
                }
                ExprKind::Reference(Origin::Up(_), steps) => {
                    message.reads_nearby.extend(steps.first().map(Step::key))
                }
                ExprKind::Hole => message.reads_nearby.push("_".into()),
                ExprKind::Alias(alias) => pending.extend(&self.aliases[*alias as usize].declarations),
                _ => pending.extend(self.inner(id)),
            }
        }
        message
    }
}
