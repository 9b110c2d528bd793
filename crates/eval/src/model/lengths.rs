//! What a list's contributions say of its length.

use super::{Model, lock, nothing_at};
use crate::engine::Engine;
use crate::{Error, Path};

impl Model {
    /// The fewest items that anything written about the list gives it, or `None` if only templates speak of it.
    /// A step that names no member stands for an instance of the container's template.
    pub fn shortest_list(&self, path: &Path) -> Result<Option<usize>, Error> {
        let mut store = lock(&self.store);
        Engine::new(&self.program, &mut store).shortest_list(path).ok_or_else(|| nothing_at(path))
    }
}
