//! What is left of an expression that waits for data, once all that the schema knows has been put into it.
//!
//! In `{cap: hide(100), fee: number, amount: max(sub(.cap, .fee))}`, the value of `amount` waits on
//! `Call(max, [Call(sub, [100, Read(up 0, fee)])])`. Operands are values, which may wait in their turn.
//!
//! A residual is worked out inside a stack of *frames*, one for each map or list around it. `up` counts those.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Check, Summary, Value, Written};
use crate::{Function, Operation, Pattern, Site, Step};

#[derive(Clone, Debug)]
pub struct Residual {
    pub op: Op,
    pub site: Site,
    /// A function or an operator gives the value, so it is filled in. One that a reference gives must be sent.
    pub is_computed: bool,
    /// It stands in an alternative, where a list has exactly its length.
    pub is_exact: bool,
    /// Under `close()`: the members that are admitted besides those of its value.
    pub seal: Option<Box<[Step]>>,
    /// For reports and pins.
    pub(crate) text: Written,
    pub(crate) summary: Summary,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// Nothing can settle it. Outside a `Schema`, where no anchor says what data is, every residual is this.
    Open,
    Read(Read),
    /// `_`: the member that the generator with that frame has come to.
    Hole {
        up: usize,
    },
    /// `key()`: the key that the walk has taken in that frame.
    Key {
        up: usize,
    },
    /// A part of a value that is worked out.
    Member {
        of: Arc<Value>,
        steps: Box<[Step]>,
        is_forgiving: bool,
    },
    /// A function, an operator, or an atom that judges one value alone.
    Call {
        operation: Operation,
        operands: Box<[Arc<Value>]>,
        /// That of `rep`, if the schema has it.
        pattern: Option<Pattern>,
    },
    /// An atom with conditions, whose count or message is the argument.
    Check {
        check: Check,
        argument: Arc<Value>,
    },
    /// It is the only residual of its value, and each result has been met with all else that is said there.
    Match {
        subject: Arc<Value>,
        arms: Box<[Arm]>,
    },
    /// The template, or the condition of a `filter`, has a frame of its own.
    Generator {
        generator: Generator,
        data: Arc<Value>,
        template: Arc<Value>,
    },
    /// A call with a free `_`, in a frame whose member is the value that is judged.
    Itself(Arc<Value>),
    /// A further value to meet. As an alternative, it fails where it comes to be absent.
    Meet {
        value: Arc<Value>,
        is_alternative: bool,
    },
    /// `super()` of a value.
    Super(Arc<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generator {
    Pack,
    Each,
    Filter,
}

/// A reference that reads the data, as it would be dispatched.
#[derive(Clone, Debug)]
pub struct Read {
    /// `None` starts at the anchor.
    pub up: Option<usize>,
    pub steps: Box<[Step]>,
    /// It stands in `maybe()`.
    pub is_forgiving: bool,
    /// No one value describes the target, so only the data's own schema can tell whether it is marked.
    pub is_undeclared: bool,
    /// The target's schema, which a copy of a map or a list meets too. Without one, a copy must be equal.
    pub schema: Option<Arc<Value>>,
}

#[derive(Clone, Debug)]
pub struct Arm {
    /// `None` for the last resort.
    pub pattern: Option<Arc<Value>>,
    pub result: Arc<Value>,
    /// The result as it is written gives a value, which is then filled in. One that only narrows does not.
    pub is_computed: bool,
}

/// How a residual uses one of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    /// It reads the value, or tests another against it.
    Input,
    /// Data at the residual's own place is judged by it.
    Result,
}

impl Op {
    /// Whether it is a `match` whose choice of a result tells of a private value.
    pub fn picks_privately(&self) -> bool {
        let Op::Match { subject, arms } = self else { return false };
        arms.iter().flat_map(|arm| &arm.pattern).chain([subject]).any(|value| value.summary.is_private())
    }

    /// Each with the number of frames that the residual puts around it.
    pub(crate) fn values(&self) -> SmallVec<[(&Arc<Value>, Usage, u32); 3]> {
        let (input, result) = (|value| (value, Usage::Input, 0), |value| (value, Usage::Result, 0));
        match self {
            Op::Open | Op::Hole { .. } | Op::Key { .. } => SmallVec::new(),
            Op::Read(read) => read.schema.iter().map(result).collect(),
            Op::Member { of: value, .. } | Op::Super(value) => smallvec![input(value)],
            Op::Meet { value, .. } => smallvec![result(value)],
            Op::Itself(value) => smallvec![(value, Usage::Input, 1)],
            Op::Call { operands, .. } => operands.iter().map(input).collect(),
            Op::Check { check, argument } => {
                let conditions = check.rule.framed_conditions().into_iter();
                conditions
                    .map(|(value, frames)| (value, Usage::Input, frames))
                    .chain([input(argument)])
                    .collect()
            }
            Op::Match { subject, arms } => {
                let patterns = arms.iter().flat_map(|arm| &arm.pattern).chain([subject]).map(input);
                patterns.chain(arms.iter().map(|arm| result(&arm.result))).collect()
            }
            Op::Generator { generator, data, template } => {
                let usage = if *generator == Generator::Filter { Usage::Input } else { Usage::Result };
                smallvec![input(data), (template, usage, 1)]
            }
        }
    }
}

impl Residual {
    pub(crate) fn new(op: Op, site: Site, text: Written) -> Residual {
        let summary = Summary::of_residual(&op);
        Residual { op, site, is_computed: false, is_exact: false, seal: None, text, summary }
    }

    pub(crate) fn open(text: Written) -> Residual {
        Residual::new(Op::Open, Site::NONE, text)
    }

    /// As it is written.
    pub fn canon(&self) -> String {
        super::without_mentions(self.text.text())
    }

    /// The atom that it is, if it is one that judges a value alone, and its operands.
    #[inline]
    pub fn atom(&self) -> Option<(Function, &[Arc<Value>])> {
        self.call().filter(|(function, _)| function.is_limit())
    }

    #[inline]
    pub fn call(&self) -> Option<(Function, &[Arc<Value>])> {
        match &self.op {
            Op::Call { operation: Operation::Function(function), operands, .. } => {
                Some((*function, operands))
            }
            _ => None,
        }
    }

    /// False for one that only narrows a value.
    pub(super) fn gives_a_value(&self) -> bool {
        match &self.op {
            Op::Call { .. } => self.call().is_none_or(|(function, _)| !function.is_atom()),
            Op::Match { arms, .. } => {
                self.op.picks_privately()
                    && arms.iter().any(|arm| arm.result.scalar().is_some() || arm.is_computed)
            }
            Op::Member { .. } | Op::Generator { .. } | Op::Hole { .. } | Op::Key { .. } => true,
            Op::Open | Op::Read(_) | Op::Check { .. } | Op::Itself(_) | Op::Meet { .. } | Op::Super(_) => {
                false
            }
        }
    }

    /// The values that it holds.
    pub fn values(&self) -> impl Iterator<Item = &Arc<Value>> {
        self.op.values().into_iter().map(|(value, ..)| value)
    }

    pub fn summary(&self) -> Summary {
        self.summary
    }
}
