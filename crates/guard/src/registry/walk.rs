//! A walk over every schema that a call can meet.

use std::collections::HashSet;
use std::sync::Arc;

use aontu_eval::{Limits, Op, Path, Rule, Shape, Step, Value, deeper};

/// A value somewhere in a tool's schema.
#[derive(Clone, Copy)]
pub struct Spot<'s> {
    pub value: &'s Value,
    /// A template and a condition have the path of the value that holds them.
    pub path: &'s Path,
    pub stance: Stance,
    /// The choice, if this is one of its alternatives.
    pub choice: Option<&'s Value>,
}

/// What meeting a value does for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stance {
    /// It is the argument's own schema.
    Declares,
    /// It is a condition that must be met.
    Requires,
    /// It is a condition that a call may do well to miss, as under `nof(0, ...)`.
    Tests,
}

struct Walk<'v, V> {
    visit: &'v mut V,
    /// What is simple can hold no fault.
    skips_simple: bool,
    path: Path,
    depth: usize,
    seen: HashSet<(usize, Stance), foldhash::fast::FixedState>,
}

/// Visits all that is written under these sections of the root, and what is shared only once. An expression that
/// waits for the call is not entered.
pub fn walk(root: &Value, sections: &[&str], visit: &mut impl FnMut(Spot<'_>)) {
    walk_sections(root, sections, false, visit);
}

pub(super) fn walk_sections(
    root: &Value,
    sections: &[&str],
    skips_simple: bool,
    visit: &mut impl FnMut(Spot<'_>),
) {
    let mut walk = Walk { visit, skips_simple, path: Path::default(), depth: 0, seen: HashSet::default() };
    for section in sections.iter().map(|name| Step::from(*name)) {
        let Some(Shape::Map(tools)) = root.child(&section).map(|tools| &tools.settled().shape) else {
            continue;
        };
        walk.path.push(section);
        for tool in tools.fields.iter() {
            walk.member(Step::Key(tool.key.clone()), &tool.value, Stance::Declares);
        }
        walk.path.pop();
    }
}

/// `walk`, for one schema that has been made ready for data. The results of its `match`es are entered too.
pub(super) fn walk_schema(root: &Arc<Value>, path: Path, visit: &mut impl FnMut(Spot<'_>)) {
    Walk { visit, skips_simple: true, path, depth: 0, seen: HashSet::default() }.value(
        root,
        Stance::Declares,
        None,
    );
}

impl<V: FnMut(Spot<'_>)> Walk<'_, V> {
    fn member(&mut self, step: Step, value: &Arc<Value>, stance: Stance) {
        self.path.push(step);
        self.value(value, stance, None);
        self.path.pop();
    }

    fn value(&mut self, value: &Arc<Value>, stance: Stance, choice: Option<&Value>) {
        if self.skips_simple && value.summary().is_simple() {
            return;
        }
        if matches!(value.shape, Shape::Scalar(_) | Shape::Kind(_)) && value.checks.is_empty() {
            return (self.visit)(Spot { value, path: &self.path, stance, choice });
        }
        if Arc::strong_count(value) > 1 && !self.seen.insert((Arc::as_ptr(value).addr(), stance)) {
            return;
        }
        (self.visit)(Spot { value, path: &self.path, stance, choice });
        self.depth += 1;
        deeper(self.depth, || self.inside(value, stance, choice));
        self.depth -= 1;
    }

    fn inside(&mut self, value: &Value, stance: Stance, choice: Option<&Value>) {
        match &value.shape {
            Shape::Map(map) => {
                for field in map.fields.iter() {
                    self.member(Step::Key(field.key.clone()), &field.value, stance);
                }
                map.template.iter().for_each(|template| self.value(&template.value, stance, None));
            }
            Shape::List(list) => {
                for (item, index) in list.items.iter().zip(0..) {
                    self.member(Step::Index(index), item, stance);
                }
                list.template.iter().for_each(|template| self.value(&template.value, stance, None));
            }
            Shape::Choice(arms) => arms.written().for_each(|arm| self.value(&arm.value, stance, Some(value))),
            Shape::Recursion(recursion) => {
                recursion.target().iter().for_each(|target| self.value(target, stance, choice));
            }
            Shape::Waiting(waiting) => {
                self.value(&waiting.known, stance, choice);
                for residual in &waiting.residuals {
                    let Op::Match { arms, .. } = &residual.op else { continue };
                    // A result that reads the call is a value, and no schema.
                    let schemas =
                        arms.iter().filter(|arm| !(arm.is_computed && arm.result.summary().waits()));
                    schemas.for_each(|arm| self.value(&arm.result, stance, None));
                }
            }
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) => {}
        }
        for check in &value.checks {
            for condition in check.rule.conditions() {
                let is_test = stance == Stance::Tests || is_test(&check.rule, condition);
                self.value(condition, if is_test { Stance::Tests } else { Stance::Requires }, None);
            }
        }
    }
}

fn is_test(rule: &Rule, which: &Arc<Value>) -> bool {
    let is_capped = |count: &Limits| count.admits_count(0) && count.upper.is_some();
    match rule {
        Rule::Must { .. } | Rule::Keys(_) => false,
        Rule::Nof { count, .. } | Rule::Contains { count, .. } => is_capped(count),
        Rule::When { condition: test, .. } | Rule::Members { key: test, .. } => Arc::ptr_eq(test, which),
        Rule::Rest { condition, .. } => !Arc::ptr_eq(condition, which),
    }
}
