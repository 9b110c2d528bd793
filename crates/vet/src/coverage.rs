//! How much of the data the schema speaks of, and how much of the schema the data uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use aontu_data::Item;
use aontu_eval::{Path, Rule, Shape, Step, Template, Value, deeper};
use serde_json::{Value as Json, json};

use crate::Checker;
use crate::report::excerpt::Visible;
use crate::shared::{Crumb, members};

/// The most paths of each sort that the text report lists.
const LISTED: usize = 10;

/// A running count over any number of documents.
#[derive(Debug)]
pub struct Coverage {
    anchor: Arc<Value>,
    by: Option<String>,
    under: Path,
    used: Used,
    leaves: u64,
    checked: u64,
    unchecked: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverageReport {
    /// Data values with no children, and those of them that a key or template covers.
    pub leaves: u64,
    pub checked: u64,
    /// Paths under the anchor, containers and templates included.
    pub declared: u64,
    /// The shallowest data paths that nothing covers.
    pub unchecked: Vec<String>,
    /// The shallowest declarations that no data met.
    pub unused: Vec<String>,
}

/// The declarations that data has met: fields and items by their index, and the template as `None`.
#[derive(Debug, Default)]
struct Used(BTreeMap<Option<usize>, Used>);

/// One position in a document. Positions come parents first, in depth-first order.
struct Position<'p> {
    step: Crumb<'p>,
    /// 1 for a member of the root.
    depth: usize,
    is_leaf: bool,
}

/// What the schema says at one position.
struct Level {
    values: Vec<Arc<Value>>,
    /// The way through `Used`, while the position is a declared one.
    declared: Option<Vec<Option<usize>>>,
    path: String,
    /// The position is on the way to `under`, or below it.
    in_scope: bool,
}

impl Coverage {
    /// Counts only the data at or below the data path `under`.
    pub fn new(checker: &Checker, under: Path) -> Coverage {
        let (anchor, by) = (checker.value.clone(), checker.options.by.clone());
        Coverage {
            anchor,
            by,
            under,
            used: Used::default(),
            leaves: 0,
            checked: 0,
            unchecked: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, document: Item<'_>) {
        let name =
            self.by.as_ref().map(|key| document.get(key).and_then(|name| name.as_str()).unwrap_or_default());
        let mut open = vec![members(document)];
        let positions = std::iter::from_fn(|| {
            loop {
                let depth = open.len();
                match open.last_mut()?.next() {
                    Some((step, member)) => {
                        open.push(members(member));
                        return Some(Position { step, depth, is_leaf: member.is_empty() });
                    }
                    None => _ = open.pop(),
                }
            }
        });
        self.count(name.map(Crumb::Key), positions);
    }

    /// For language text: the paths that it speaks of, and the child of the anchor that it picked.
    pub(crate) fn add_positions<'p>(
        &mut self,
        child: Option<&'p Step>,
        paths: impl Iterator<Item = &'p Path>,
    ) {
        let paths = Vec::from_iter(paths.collect::<BTreeSet<_>>());
        let crumb = |step: &'p Step| match step {
            Step::Key(key) => Crumb::Key(key),
            Step::Index(index) => Crumb::Index(*index as usize),
        };
        let positions = paths.iter().enumerate().filter_map(|(at, path)| {
            let is_leaf = paths.get(at + 1).is_none_or(|next| !path.contains(next));
            Some(Position { step: crumb(path.steps().last()?), depth: path.steps().len(), is_leaf })
        });
        self.count(child.map(crumb), positions);
    }

    fn count<'p>(&mut self, child: Option<Crumb<'_>>, positions: impl Iterator<Item = Position<'p>>) {
        let mut root = Level {
            values: vec![self.anchor.clone()],
            declared: Some(Vec::new()),
            path: "$".into(),
            in_scope: true,
        };
        if let Some(child) = child {
            root = Level { path: "$".into(), ..self.enter(&root, child, true) };
        }
        let mut levels = vec![root];
        for Position { step, depth, is_leaf } in positions {
            levels.truncate(depth);
            let Some(parent) = levels.last() else { return };
            let on_the_way = self.under.steps().get(depth - 1).is_none_or(|wanted| match step {
                Crumb::Key(key) => wanted.text() == key,
                Crumb::Index(index) => wanted.index() == Some(index),
            });
            let level = self.enter(parent, step, parent.in_scope && on_the_way);
            if level.in_scope && depth >= self.under.steps().len() {
                let is_covered = !level.values.is_empty();
                self.leaves += u64::from(is_leaf);
                self.checked += u64::from(is_leaf && is_covered);
                if !is_covered && (!parent.values.is_empty() || depth <= self.under.steps().len().max(1)) {
                    self.unchecked.insert(level.path.clone());
                }
            }
            levels.push(level);
        }
    }

    fn enter(&mut self, parent: &Level, step: Crumb<'_>, in_scope: bool) -> Level {
        let mut level = Level { values: Vec::new(), declared: None, path: parent.path.clone(), in_scope };
        step.write(&mut level.path);
        if !in_scope {
            return level;
        }
        let (mut pending, mut seen) = (parent.values.clone(), Vec::new());
        while let Some(value) = pending.pop() {
            if seen.iter().any(|other| Arc::ptr_eq(other, &value)) {
                continue;
            }
            match &value.shape {
                Shape::Choice(choice) => {
                    pending.extend(choice.alternatives.iter().map(|alternative| alternative.value.clone()))
                }
                Shape::Recursion(recursion) => pending.extend(recursion.target()),
                Shape::Waiting(waiting) => pending.push(waiting.known.clone()),
                _ => level.values.extend(member(&value, step).map(|(_, member)| member.clone())),
            }
            for check in &value.checks {
                if let Rule::Members { condition, .. } | Rule::Rest { condition, .. } = &check.rule {
                    level.values.push(condition.clone());
                }
            }
            seen.push(value);
        }
        // A declared position has its own value first.
        if let (Some(way), Some((index, own))) =
            (&parent.declared, parent.values.first().and_then(|value| member(value, step)))
        {
            let way = [way.as_slice(), &[index]].concat();
            way.iter().fold(&mut self.used, |used, index| used.0.entry(*index).or_default());
            level.values.retain(|value| !Arc::ptr_eq(value, own));
            level.values.insert(0, own.clone());
            level.declared = Some(way);
        }
        level
    }

    pub fn report(&self) -> CoverageReport {
        let unchecked = self.unchecked.iter().cloned().collect();
        let mut report = CoverageReport {
            leaves: self.leaves,
            checked: self.checked,
            declared: 0,
            unchecked,
            unused: Vec::new(),
        };
        report.declare(&self.anchor, Some(&self.used), &mut Path::default());
        report.unused.sort();
        report
    }
}

fn template(value: &Value) -> Option<&Template> {
    match &value.shape {
        Shape::Map(map) => map.template.as_ref(),
        Shape::List(list) => list.template.as_ref(),
        _ => None,
    }
}

/// The field, item or template of a container that covers a member, as `Used` numbers it.
fn member<'v>(container: &'v Value, step: Crumb<'_>) -> Option<(Option<usize>, &'v Arc<Value>)> {
    let declared = match (&container.shape, step) {
        (Shape::Map(map), Crumb::Key(key)) => map
            .fields
            .binary_search_by(|field| field.key.as_str().cmp(key))
            .ok()
            .map(|index| (Some(index), &map.fields[index].value)),
        (Shape::List(list), Crumb::Index(index)) => list.items.get(index).map(|item| (Some(index), item)),
        _ => return None,
    };
    declared.or(template(container).map(|template| (None, &template.value)))
}

impl CoverageReport {
    /// There was data, and the schema spoke of none of it.
    pub fn is_vacuous(&self) -> bool {
        self.leaves > 0 && self.checked == 0
    }

    fn declare(&mut self, value: &Value, used: Option<&Used>, path: &mut Path) {
        let children =
            value.children().into_iter().enumerate().map(|(index, (step, child))| (Some(index), step, child));
        for (index, step, child) in
            children.chain(template(value).map(|template| (None, "&".into(), &template.value)))
        {
            let below = used.and_then(|used| used.0.get(&index));
            path.push(step);
            self.declared += 1;
            self.unused.extend((used.is_some() && below.is_none()).then(|| path.to_string()));
            deeper(path.steps().len(), || self.declare(child, below, path));
            path.pop();
        }
    }

    pub fn to_json(&self) -> Json {
        let CoverageReport { leaves, checked, declared, unchecked, unused } = self;
        json!({"checked": checked, "declared": declared, "leaves": leaves, "unchecked": unchecked, "unused": unused, "vacuous": self.is_vacuous()})
    }
}

impl fmt::Display for CoverageReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vacuous() {
            writeln!(
                out,
                "coverage: VACUOUS: the schema covers no value in the data, so nothing was checked"
            )?;
        }
        writeln!(
            out,
            "coverage: {}/{} data leaves checked, {} schema declarations",
            self.checked, self.leaves, self.declared
        )?;
        for (label, paths) in [("unchecked", &self.unchecked), ("unused", &self.unused)] {
            paths.iter().take(LISTED).try_for_each(|path| writeln!(out, "  {label}: {}", Visible(path)))?;
            if paths.len() > LISTED {
                writeln!(out, "  ... and {} more {label}", paths.len() - LISTED)?;
            }
        }
        Ok(())
    }
}
