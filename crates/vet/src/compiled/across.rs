//! The rules across the members of one map that need no tokens, such as `to: min(.from)` and
//! `when({op: write}, {body: string})`. `skim` notes where each value starts, and applies them when the map closes.

use std::sync::Arc;

use aontu_eval::{Arithmetic, Function, Kind, Map, Number, Op, Read, Residual, Rule, Shape, Step, Value};

use super::{MapNode, NodeId};
use crate::judge::{Member, compared, sole_residual};

/// Values may be shared, so a small schema can spell a large tree.
const MOST_PARTS: usize = 64;

/// A field of the map, by the number of its bit.
pub type Sibling = usize;

/// All that a map's own atoms and the residuals of its fields say.
#[derive(Debug)]
pub struct Across {
    pub comparisons: Vec<Comparison>,
    pub checks: Vec<Condition>,
}

#[derive(Debug)]
pub struct Comparison {
    pub field: Sibling,
    /// `None` asks for an equal value.
    pub function: Option<Function>,
    pub bound: Term,
}

#[derive(Debug)]
pub enum Term {
    Literal(Number),
    Sibling(Sibling),
    Arithmetic(Arithmetic, Box<[Term; 2]>),
}

/// Something that the map as a whole meets or does not.
#[derive(Debug)]
pub enum Condition {
    Member {
        field: Sibling,
        node: NodeId,
        is_required: bool,
    },
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// With one for each of `Rule::conditions`.
    Check(Box<Rule>, Vec<Condition>),
}

struct Builder<'b> {
    map: &'b MapNode,
    declared: &'b Map,
    node_of: &'b mut dyn FnMut(&Arc<Value>) -> NodeId,
    parts_left: usize,
}

impl Across {
    pub fn is_empty(&self) -> bool {
        self.comparisons.is_empty() && self.checks.is_empty()
    }

    /// `None` if any rule needs more than this map's scalars.
    pub fn of(map: &MapNode, node_of: &mut dyn FnMut(&Arc<Value>) -> NodeId) -> Option<Across> {
        let (Shape::Map(declared), None) = (&map.value.shape, &map.value.limits) else { return None };
        // The last place is shared.
        if declared.fields.len() > 63 {
            return None;
        }
        let (mut builder, mut comparisons) =
            (Builder { map, declared, node_of, parts_left: MOST_PARTS }, Vec::new());
        for field in declared.fields.iter() {
            for residual in field.value.residuals() {
                let (function, bound) = compared(residual)?;
                let (field, bound) = (builder.sibling(&field.key)?, builder.result(bound)?);
                comparisons.push(Comparison { field, function, bound });
            }
        }
        Some(Across { comparisons, checks: builder.checks(&map.value)? })
    }
}

impl Builder<'_> {
    fn part(&mut self) -> Option<()> {
        self.parts_left.checked_sub(1).map(|left| self.parts_left = left)
    }

    /// What is sent under a marked key is not what a rule reads there.
    fn sibling(&self, key: &str) -> Option<Sibling> {
        self.declared.field(key).filter(|field| !field.value.marks.any())?;
        Some(self.map.fields.find_text(key)?.sibling())
    }

    fn result(&mut self, residual: &Residual) -> Option<Term> {
        self.part()?;
        match &residual.op {
            Op::Read(Read { up: Some(0), steps, is_undeclared: false, .. })
                if let [Step::Key(key)] = &steps[..] =>
            {
                self.sibling(key).map(Term::Sibling)
            }
            Op::Call { operation, operands, .. } if let [a, b] = &operands[..] => {
                Some(Term::Arithmetic(operation.arithmetic()?, [self.operand(a)?, self.operand(b)?].into()))
            }
            _ => None,
        }
    }

    fn operand(&mut self, value: &Value) -> Option<Term> {
        match &value.shape {
            Shape::Scalar(scalar) if value.checks.is_empty() => {
                scalar.as_number().cloned().map(Term::Literal)
            }
            _ => self.result(sole_residual(value)?),
        }
    }

    fn checks(&mut self, value: &Value) -> Option<Vec<Condition>> {
        let check = |rule: &Rule| {
            let conditions = rule.container().is_none().then(|| rule.conditions())?;
            let conditions = conditions.into_iter().map(|one| self.condition(one)).collect::<Option<_>>()?;
            Some(Condition::Check(rule.clone().into(), conditions))
        };
        value.checks.iter().map(|check| &check.rule).map(check).collect()
    }

    fn condition(&mut self, value: &Value) -> Option<Condition> {
        self.part()?;
        let summary = value.summary();
        if summary.waits() || summary.is_recursive() || value.limits.is_some() || value.link.is_some() {
            return None;
        }
        let mut all = Vec::new();
        match &value.shape {
            Shape::Kind(kind) if kind.covers(Kind::Map) => {}
            Shape::Map(Map { fields, template: None, closed: None }) => {
                for field in fields.iter() {
                    let is_required = !Member::field(value, field).may_be_ignored();
                    // The absence of an optional key with a default is the judge's to rule on.
                    self.part().filter(|()| !(is_required && field.optional))?;
                    let (field, node) = (self.sibling(&field.key)?, (self.node_of)(&field.value));
                    all.push(Condition::Member { field, node, is_required });
                }
            }
            Shape::Choice(choice) => {
                let any = choice.alternatives.iter().map(|one| self.condition(&one.value));
                all.push(Condition::Any(any.collect::<Option<_>>()?));
            }
            _ => return None,
        }
        all.extend(self.checks(value)?);
        if all.len() == 1 { all.pop() } else { Some(Condition::All(all)) }
    }
}
