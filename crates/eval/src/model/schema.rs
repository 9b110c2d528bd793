//! An anchor's value as data meets it: each reference that reads the data is a residual.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Model, lock, nothing_at};
use crate::engine::Engine;
use crate::program::ExprKind;
use crate::value::Summary;
use crate::{Error, Path, Residual, Shape, Step, Value};

#[derive(Clone, Debug)]
pub struct Schema {
    pub root: Arc<Value>,
    /// Recursive uses point at these weakly.
    targets: Vec<Arc<Value>>,
    /// The number of residuals in it, with each generator and `match` counted as several for what it costs.
    pub residuals: usize,
}

impl Schema {
    /// One with no recursion to tie, and whose residuals are not counted.
    pub fn of(root: Arc<Value>) -> Schema {
        Schema { root, targets: Vec::new(), residuals: 0 }
    }

    /// Every value in it, each once.
    pub fn values(&self) -> Vec<&Value> {
        self.values_where(|_| true)
    }

    /// Those whose summary is wanted. What holds a value has its flags too, so the rest is not entered.
    pub fn values_where(&self, is_wanted: impl Fn(Summary) -> bool) -> Vec<&Value> {
        let mut pending: Vec<_> =
            self.targets.iter().chain([&self.root]).filter(|value| is_wanted(value.summary)).collect();
        let likely = if pending.is_empty() { 0 } else { 2 * self.residuals };
        let mut found = Vec::with_capacity(likely);
        let mut seen = FxHashSet::with_capacity_and_hasher(likely, FxBuildHasher);
        while let Some(value) = pending.pop() {
            if seen.insert(Arc::as_ptr(value)) {
                found.push(&**value);
                value.for_each_inner(|inner, _| {
                    if is_wanted(inner.summary) {
                        pending.push(inner);
                    }
                });
            }
        }
        found
    }

    /// Every residual in it, at any depth.
    pub fn all_residuals(&self) -> Vec<&Residual> {
        self.values_where(Summary::waits).into_iter().flat_map(Value::residuals).collect()
    }

    /// What is so of the root or of the target of some recursive use.
    pub fn summary(&self) -> Summary {
        self.targets.iter().fold(self.root.summary, |all, target| all.with(target.summary))
    }

    /// Whether a recursive use may read a frame around it, which its own summary cannot say.
    pub fn recursion_reads_frames(&self) -> bool {
        self.targets.iter().any(|target| target.summary.nearest_frame().is_some())
    }
}

impl Model {
    /// Whether what the anchor admits may depend on the data. If not, `at(anchor)` is all that a judge needs.
    pub fn reads_data(&self, anchor: &Path) -> bool {
        let as_keys: Path = anchor.steps().iter().map(|step| Step::Key(step.key())).collect();
        self.at(anchor).is_ok_and(|value| {
            value.summary.has(Summary::DYNAMIC)
                || recursion_varies(value)
                || (value.summary.has(Summary::REFERS) && self.watched().contains(&as_keys))
        })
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

    /// The error is a mistake in a rule, such as a dangling reference in a result of `match`, or a limit.
    pub fn schema(&self, anchor: &Path) -> Result<Schema, Error> {
        if !self.reads_data(anchor) {
            return Ok(Schema::of(self.at(anchor)?.clone()));
        }
        let mut parent = anchor.clone();
        parent.pop();
        let evaluate = || self.evaluate_for_data(parent, anchor, false);
        lock(&self.schemas).entry(anchor.clone()).or_insert_with(evaluate).clone()
    }

    /// `schema`, for a part of a policy: the `value` at a path that may lead through a template.
    pub fn clause(&self, path: &Path, value: &Arc<Value>) -> Result<Schema, Error> {
        if !value.summary.has(Summary::DYNAMIC | Summary::REFERS | Summary::RECURSIVE | Summary::PLACED) {
            return Ok(Schema::of(value.clone()));
        }
        self.evaluate_for_data(path.steps().iter().take(1).cloned().collect(), path, true)
    }

    /// The way to an anchor is as long as `parent` is wide, so it is found once for all that lie below that.
    fn evaluate_for_data(&self, parent: Path, anchor: &Path, is_partial: bool) -> Result<Schema, Error> {
        let mut spare = lock(&self.spare_stores);
        let store = spare.entry(parent).or_insert_with(|| {
            let mut store = self.fresh_store(&self.program);
            Engine::new(&self.program, &mut store).vertex_at(anchor);
            store.checkpoint();
            store
        });
        store.roll_back();
        let mut engine = Engine::new(&self.program, store);
        let vertex = engine.vertex_or_instance_at(anchor).ok_or_else(|| nothing_at(anchor))?;
        let written = engine.written_at(vertex).filter(|_| is_partial);
        if let Some(written) = &written
            && let Some(schema) = lock(&self.clauses).get(written)
            && self.program.is_placeless(written.iter().map(|(expr, _)| *expr))
        {
            return Ok(schema.clone());
        }
        let (root, targets, residuals) = engine.schema(vertex, is_partial);
        let mut faults = std::iter::once(&root).chain(&targets).flat_map(|value| value.errors(true));
        if let Some(error) = engine.exhausted.or_else(|| faults.find(|error| error.code.is_fault())) {
            return Err(error.as_ref().clone());
        }
        let schema = Schema { root, targets, residuals };
        // A conflict names its own path, and a recursion ends sooner under an optional key.
        if let Some(written) = written
            && !schema.summary().has(Summary::LATENT | Summary::RECURSIVE)
        {
            lock(&self.clauses).insert(written, schema.clone());
        }
        Ok(schema)
    }
}

/// Whether some recursive use stands for more than its target's frozen value, which knows neither the data
/// nor the place of the use.
fn recursion_varies(value: &Arc<Value>) -> bool {
    let (mut pending, mut seen) = (vec![value.clone()], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !value.summary.has(Summary::RECURSIVE) || !seen.insert(Arc::as_ptr(&value)) {
            continue;
        }
        if let Shape::Recursion(recursion) = &value.shape {
            match recursion.target() {
                Some(target)
                    if !target.summary.has(Summary::DYNAMIC | Summary::PLACED | Summary::MARKED_INSIDE) =>
                {
                    pending.push(target)
                }
                _ => return true,
            }
        }
        pending.extend(value.inner().into_iter().map(|(inner, _)| inner.clone()));
    }
    false
}
