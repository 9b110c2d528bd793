//! The commonest rule between fields, `to: min(.from)`, in a form that needs no evaluator.

use std::cmp::Ordering;

use crate::{Function, Text};

/// An atom whose one argument is what the data sends under another key of the same map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub operator: Operator,
    pub sibling: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Min,
    Above,
    Max,
    Below,
    Neq,
}

impl Operator {
    pub(crate) fn of(function: Function) -> Option<Operator> {
        Some(match function {
            Function::Min => Operator::Min,
            Function::Above => Operator::Above,
            Function::Max => Operator::Max,
            Function::Below => Operator::Below,
            Function::Neq => Operator::Neq,
            _ => return None,
        })
    }

    /// `side` is how the value compares with the sibling.
    pub fn holds(self, side: Ordering) -> bool {
        match self {
            Operator::Min => side.is_ge(),
            Operator::Above => side.is_gt(),
            Operator::Max => side.is_le(),
            Operator::Below => side.is_lt(),
            Operator::Neq => side.is_ne(),
        }
    }
}
