//! `view doc`: the tree of keys.

use aontu_eval::{Error, Shape, Value, deeper};

use super::outline::Row;
use super::{DEFAULT_DEPTH, Drawing};
use crate::shorten;

const LONGEST_LEAF: usize = 32;

struct Walk {
    deepest: usize,
    rows: Vec<Row>,
    /// The keys of the containers that were cut.
    elided: usize,
}

impl Drawing<'_> {
    pub(super) fn doc(&mut self) -> Result<String, Error> {
        let anchor = self.request.at.to_string();
        let root = Row { depth: 0, is_last: true, label: anchor.clone(), note: String::new() };
        let mut walk =
            Walk { deepest: self.request.depth.unwrap_or(DEFAULT_DEPTH), rows: vec![root], elided: 0 };
        walk.below(self.model.at(&self.request.at)?, 1);
        self.fit(walk.rows.len() - 1)?;
        self.lose("depth_elided", walk.elided, Vec::new());
        Ok(self.outline(&format!("The keys under {anchor}"), &walk.rows))
    }
}

impl Walk {
    fn below(&mut self, value: &Value, depth: usize) {
        let children = opened(value).children();
        for (index, (step, child)) in children.iter().enumerate() {
            let size = if child.name.is_some() { 0 } else { opened(child).children().len() };
            let is_cut = size > 0 && depth >= self.deepest;
            let note = match size {
                0 => leaf(child),
                _ if is_cut => format!("({size})"),
                _ => String::new(),
            };
            self.rows.push(Row {
                depth,
                is_last: index + 1 == children.len(),
                label: step.text().into(),
                note,
            });
            if is_cut {
                self.elided += size;
            } else if size > 0 {
                deeper(depth, || self.below(child, depth + 1));
            }
        }
    }
}

/// A lone default is drawn as its value, and a choice as a leaf.
fn opened(value: &Value) -> &Value {
    match &value.shape {
        Shape::Choice(choice) if choice.written().count() == 1 => value.settled(),
        _ => value,
    }
}

fn leaf(value: &Value) -> String {
    let mut bare = value.clone();
    bare.notes = None;
    // As with a container that has members, only its structure is drawn.
    if matches!(bare.shape, Shape::Map(_) | Shape::List(_)) {
        (bare.limits, bare.checks) = (None, Vec::new());
    }
    shorten(&bare.name.as_deref().map_or_else(|| bare.canon(), String::from), LONGEST_LEAF)
}
