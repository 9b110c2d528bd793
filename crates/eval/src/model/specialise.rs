//! Cross-field rules: an anchor's value as it stands for one piece of inert data.

use std::sync::Arc;

use aontu_data::Item;
use rustc_hash::FxHashSet;

use super::{Model, lock, nothing_at};
use crate::engine::{Engine, Flags};
use crate::program::ExprKind;
use crate::value::Summary;
use crate::{Error, Path, Shape, Step, Value};

/// How many evaluations are kept ready: about one for each thread that vets.
const MOST_IDLE: usize = 16;

#[derive(Debug)]
pub struct Specialised {
    root: Arc<Value>,
    /// Recursive uses point at these weakly.
    _targets: Vec<Arc<Value>>,
    work: u64,
}

impl Specialised {
    pub fn root(&self) -> &Arc<Value> {
        &self.root
    }

    pub fn work(&self) -> u64 {
        self.work
    }
}

impl Model {
    /// Whether what the anchor admits may depend on the data. If not, `at(anchor)` is all that a judge needs.
    pub fn reads_data(&self, anchor: &Path) -> bool {
        self.at(anchor).is_ok_and(|value| self.varies(anchor, value, Summary::DYNAMIC))
    }

    /// Whether all that depends on the data is in the `comparisons` of fields, and each reads what is sent.
    pub fn only_compares(&self, anchor: &Path) -> bool {
        let more = Summary::BEYOND_COMPARISONS | Summary::MARKED_INSIDE;
        self.at(anchor).is_ok_and(|value| !self.varies(anchor, value, more))
    }

    fn varies(&self, anchor: &Path, value: &Arc<Value>, flags: u16) -> bool {
        let as_keys: Path = anchor.steps().iter().map(|step| Step::Key(step.key())).collect();
        value.summary.has(flags)
            || recursion_varies(value, flags)
            || (value.summary.has(Summary::REFERS) && self.watched().contains(&as_keys))
    }

    /// A reference from the root reads data under any anchor above its target, up to the nearest mark.
    fn watched(&self) -> &FxHashSet<Path> {
        self.watched.get_or_init(|| {
            let mut watched = FxHashSet::default();
            for (expr, _) in &self.program.absolute_references {
                let ExprKind::Reference(_, steps) = &self.program.expr(*expr).kind else { continue };
                let values = steps
                    .iter()
                    .scan(self.root(), |value, step| value.child(step).inspect(|child| *value = child));
                let last_mark = values
                    .zip(1..)
                    .filter(|(value, _)| value.marks.any())
                    .map(|(_, depth)| depth)
                    .last()
                    .unwrap_or(0);
                watched.extend((last_mark..steps.len()).map(|depth| {
                    steps.iter().take(depth).map(|step| Step::Key(step.key())).collect::<Path>()
                }));
            }
            watched
        })
    }

    /// The anchor's value with every reference that reads data settled for this data. A template that depends
    /// on its member gets an instance for each one sent. What still waits had no input to read.
    pub fn specialise(&self, anchor: &Path, data: Item<'_>) -> Result<Specialised, Error> {
        let mut parent = anchor.clone();
        parent.pop();
        let idle = {
            let mut idle = lock(&self.idle);
            idle.iter().rposition(|(path, _)| *path == parent).map(|index| idle.swap_remove(index).1)
        };
        let is_fresh = idle.is_none();
        let mut store = idle.unwrap_or_else(|| self.fresh_store(&self.program));
        if is_fresh {
            // The way to the anchor does not depend on the data, so it is found once and kept.
            Engine::new(&self.program, &mut store, None).vertex_at(anchor);
            store.checkpoint();
        }
        let before = store.work;
        let mut engine = Engine::new(&self.program, &mut store, Some(data));
        let vertex = engine.vertex_at(anchor).ok_or_else(|| nothing_at(anchor))?;
        let copy = engine.anchor_copy(vertex, Flags::NONE, None);
        let root = engine.freeze(copy);
        let _targets = engine.tie_recursions(Engine::freeze);
        if let Some(error) = engine.exhausted {
            return Err(error.as_ref().clone());
        }
        let work = store.work - before;
        store.roll_back();
        let mut idle = lock(&self.idle);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push((parent, store));
        Ok(Specialised { root, _targets, work })
    }
}

/// Whether some recursive use stands for more than its target's frozen value, which knows neither the data
/// nor the place of the use.
fn recursion_varies(value: &Arc<Value>, flags: u16) -> bool {
    let (mut pending, mut seen) = (vec![value.clone()], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !value.summary.has(Summary::RECURSIVE) || !seen.insert(Arc::as_ptr(&value)) {
            continue;
        }
        if let Shape::Recursion(recursion) = &value.shape {
            match recursion.target() {
                Some(target) if !target.summary.has(flags | Summary::PLACED | Summary::MARKED_INSIDE) => {
                    pending.push(target)
                }
                _ => return true,
            }
        }
        pending.extend(value.inner().into_iter().map(|(inner, _)| inner.clone()));
    }
    false
}
