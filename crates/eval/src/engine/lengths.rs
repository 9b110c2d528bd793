//! How long each contribution to a list is. Lists meet by position, so the result alone does not say.

use super::bind::View;
use super::term::{Body, Piece};
use super::{Engine, Role, VertexId};
use crate::{Path, Step};

impl Engine<'_> {
    /// The outer `None` means that the path names nothing.
    pub fn shortest_list(&mut self, path: &Path) -> Option<Option<usize>> {
        let root = self.store.root;
        let vertex =
            path.steps().iter().try_fold(root, |vertex, step| self.member_or_instance(vertex, step))?;
        let vertex = self.chosen_vertex(vertex)?;
        Some(self.term(vertex)?.pieces().filter_map(|piece| self.stated_length(piece)).min())
    }

    fn member_or_instance(&mut self, parent: VertexId, step: &Step) -> Option<VertexId> {
        let parent = self.chosen_vertex(parent)?;
        let view = self.view(parent)?;
        let View::Container(bound) = view.as_ref() else { return None };
        Some(match bound.arc(step, self.store) {
            Some(arc) => arc.vertex,
            None => self.store.add_child(
                parent,
                step.clone(),
                Role::Place,
                bound.templates.iter().cloned().collect(),
            ),
        })
    }

    /// The vertex's default, where it has one.
    fn chosen_vertex(&mut self, mut vertex: VertexId) -> Option<VertexId> {
        while let View::Choice(branches) = self.view(vertex)?.as_ref()
            && let Some(branch) = branches.chosen()
        {
            vertex = branch.vertex;
        }
        Some(vertex)
    }

    /// A template alone states no length.
    fn stated_length(&self, piece: &Piece) -> Option<usize> {
        let (items, templates) = match &piece.body {
            Body::Built(built) => (built.entries.len(), built.templates.len()),
            body => {
                let literal = self.literal(body)?;
                (self.program.entries(literal).len(), self.program.operands(literal.templates).len())
            }
        };
        (items > 0 || templates == 0).then_some(items)
    }
}
