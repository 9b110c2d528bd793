//! The judge: meets inert data with a frozen value, and says what is wrong.
//!
//! One walk serves two purposes. Aloud, it visits everything and logs findings. Quietly, as the trial of
//! an alternative or a condition, it stops at the first conflict and logs nothing.

mod absent;
mod atoms;
mod choice;
mod container;
mod describe;
mod log;
mod repair;

pub use absent::Member;
use std::rc::Rc;

use aontu_data::Item;
use aontu_eval::{Class, Code, Error, Kind, Path, Shape, Value, Waiting, deeper};
use foldhash::HashMap;
use log::Remark;
pub use log::{Log, data_site};
pub use repair::{deprecation_message, unknown_name};

use crate::Filling;
use crate::shared::{Fit, MAX_DEPTH, Place, Truth, Workspace, is_container, link_admits};

/// An error here is the verdict `error`. It is never taken for "not met".
pub type Judged<T = Fit> = Result<T, Box<Error>>;

/// How a value is being judged.
#[derive(Clone, Copy, Debug)]
pub struct How {
    /// `None` in a condition, which fills nothing and minds no warning.
    pub filling: Option<Filling>,
    /// This level is closed from outside.
    pub sealed: bool,
    pub quiet: bool,
}

pub struct Judge<'j> {
    work: &'j mut Workspace,
    /// `None` for a judge that only runs trials.
    log: Option<Log<'j>>,
    /// The value was settled for this data, so a conflict in it is the data's doing.
    specialised: bool,
    /// For each wide map met so far, by the address of its fields: those whose absence matters.
    expected: HashMap<usize, Rc<[usize]>>,
    depth: usize,
}

/// Whether inert data meets a value as a condition: as it was sent, with nothing filled in. `None` when that
/// cannot be told, as the value waits for other data or the work budget is spent.
pub fn meets(value: &Value, item: Item<'_>) -> Option<bool> {
    let mut work = Workspace::default();
    work.reset(item, 0);
    match Judge::new(&mut work, None, false).condition(value, item) {
        Ok(Truth::Yes) => Some(true),
        Ok(Truth::No) => Some(false),
        Ok(Truth::Unknown) | Err(_) => None,
    }
}

impl How {
    pub const CONDITION: How = How { filling: None, sealed: false, quiet: true };

    fn quietly(self) -> How {
        How { quiet: true, ..self }
    }

    fn below(self) -> How {
        How { sealed: false, ..self }
    }

    /// Whether a walk has its answer already.
    fn stops_at(self, fit: Fit) -> bool {
        self.quiet && (fit == Fit::Conflict || (fit == Fit::Incomplete && self.filling.is_none()))
    }
}

impl<'j> Judge<'j> {
    pub fn new(work: &'j mut Workspace, log: Option<Log<'j>>, specialised: bool) -> Judge<'j> {
        Judge { work, log, specialised, expected: HashMap::default(), depth: 0 }
    }

    pub fn into_log(self) -> Option<Log<'j>> {
        self.log
    }

    /// Judges what was sent at a place.
    pub fn value(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged {
        self.nested(|judge| {
            let first_fill = judge.work.fills.len();
            let Some(mut fit) = judge.shape(value, place, how)? else { return Ok(Fit::Conflict) };
            if (value.limits.is_some() || !value.checks.is_empty()) && !how.stops_at(fit) {
                fit = fit.max(judge.atoms(value, place, how, first_fill, fit)?);
            }
            if let Some(deprecation) =
                value.deprecation().filter(|_| how.filling.is_some() && fit != Fit::Conflict)
            {
                judge.report(Code::Deprecated, value, place, how, |_| Ok(repair::deprecated(deprecation)))?;
            }
            Ok(fit)
        })
    }

    /// One step further into the schema, within the limits on depth and work.
    fn nested(&mut self, step: impl FnOnce(&mut Self) -> Judged) -> Judged {
        self.work.trials.steps += 1;
        if self.depth >= MAX_DEPTH {
            let cause = format!("the schema recurs more than {MAX_DEPTH} levels deep on this data");
            return Err(Error::new(Code::RecursionBudget, Path::default(), cause).into());
        }
        if self.work.trials.is_spent() {
            let cause = "judging this data takes more steps than the work budget allows";
            return Err(Error::new(Code::WorkBudget, Path::default(), cause).into());
        }
        self.depth += 1;
        let fit = deeper(self.depth, || step(self));
        self.depth -= 1;
        fit
    }

    /// `None` when the data is not even of the right kind, so that its atoms have nothing to add.
    fn shape(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged<Option<Fit>> {
        let item = place.item;
        if value.link.as_ref().is_some_and(|link| !link_admits(link, item)) {
            let is_relation = value.link.as_ref().is_some_and(|link| link.relation);
            let code = if is_relation { Code::RelAddress } else { Code::ReferAddress };
            self.report(code, value, place, how, |_| Ok(repair::link()))?;
            return Ok(None);
        }
        let fit = match (&value.shape, item.kind()) {
            (Shape::Absent, _) => Fit::Met,
            (Shape::Scalar(scalar), _) if scalar.equals_datum(&item.datum()) => Fit::Met,
            (Shape::Kind(kind), _) if kind.admits_datum(&item.datum()) => {
                self.undeclared_keys(value, place, how)?
            }
            (Shape::Map(map), aontu_data::Kind::Map) => self.map(value, map, place, how)?,
            (Shape::List(list), aontu_data::Kind::List) => self.list(value, list, place, how)?,
            (Shape::Choice(choice), _) => self.choice(value, choice, place, how)?,
            (Shape::Waiting(waiting), _) => self.waiting(value, waiting, place, how)?,
            (Shape::Conflict(error), _) => self.conflict(value, error, place, how)?,
            (Shape::Recursion(recursion), _) => match recursion.target() {
                Some(target) => self.value(&target, place, how)?,
                None => {
                    return Err(Error::new(
                        Code::Internal,
                        Path::default(),
                        "a recursive value has outlived its model",
                    )
                    .into());
                }
            },
            (Shape::Scalar(_) | Shape::Kind(_) | Shape::Map(_) | Shape::List(_), _) => {
                let code = mismatch_code(value, item);
                self.report(code, value, place, how, |_| Ok(repair::mismatch(code, value, item)))?;
                return Ok(None);
            }
        };
        Ok(Some(fit))
    }

    fn waiting(&mut self, value: &Value, waiting: &Waiting, place: &Place<'_>, how: How) -> Judged {
        let fit = self.value(&waiting.known, place, how)?;
        if fit.admits() {
            self.report(Code::Conjunct, value, place, how, |_| Ok(repair::waiting(&waiting.expressions())))?;
        }
        Ok(fit.max(Fit::Undecided))
    }

    fn conflict(&mut self, value: &Value, error: &Error, place: &Place<'_>, how: How) -> Judged {
        let is_schemas_own = !self.specialised && !how.quiet && how.filling.is_some();
        if is_schemas_own || matches!(error.code.class(), Class::Budget | Class::Internal) {
            return Err(error.clone().into());
        }
        self.report(error.code, value, place, how, |_| Ok(repair::conflict(error)))?;
        Ok(Fit::Conflict)
    }

    fn condition(&mut self, value: &Value, item: Item<'_>) -> Judged<Truth> {
        Ok(match self.trial(value, item, How::CONDITION)? {
            Fit::Met | Fit::Filled => Truth::Yes,
            Fit::Undecided => Truth::Unknown,
            Fit::Incomplete | Fit::Conflict => Truth::No,
        })
    }

    /// How the item would fit, with nothing logged or filled.
    fn trial(&mut self, value: &Value, item: Item<'_>, how: How) -> Judged {
        let first_fill = self.work.fills.len();
        let fit = self.attempt(value, item, how, false);
        self.work.fills.truncate(first_fill);
        fit
    }

    /// Judges quietly, or recalls the answer. An answer is recalled without its fills.
    fn attempt(&mut self, value: &Value, item: Item<'_>, how: How, needs_fills: bool) -> Judged {
        let mode = how.filling.map_or(0, |filling| 1 + filling as u8) << 1 | u8::from(how.sealed);
        let key = self.work.trials.key(std::ptr::from_ref(value).addr(), item, mode);
        if let Some(fit) = self.work.trials.recall(key).filter(|fit| !needs_fills || *fit != Fit::Filled) {
            return Ok(fit);
        }
        self.work.trials.begin();
        let fit = self.value(value, &Place::root(item), how.quietly())?;
        self.work.trials.end(key, fit);
        Ok(fit)
    }

    /// Logs a finding. `remark` runs only if the finding will be kept; the answer says whether it was.
    fn report(
        &mut self,
        code: Code,
        value: &Value,
        place: &Place<'_>,
        how: How,
        remark: impl FnOnce(&mut Self) -> Judged<Remark>,
    ) -> Judged<bool> {
        let Some(rank) =
            self.log.as_mut().filter(|_| !how.quiet).and_then(|log| log.admit(code, value.site, place))
        else {
            return Ok(false);
        };
        let remark = remark(self)?;
        Ok(self.log.as_mut().is_some_and(|log| log.push(rank, code, value, place, remark)))
    }

    /// Why the item at a place does not fit: the first finding that judging it aloud would give.
    fn explain(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged<Option<log::Cause>> {
        let Some(aside) = self.log.as_ref().and_then(Log::aside) else { return Ok(None) };
        let (outer, first_fill) = (self.log.replace(aside), self.work.fills.len());
        let judged = self.value(value, place, How { quiet: false, ..how });
        self.work.fills.truncate(first_fill);
        let aside = std::mem::replace(&mut self.log, outer);
        judged.map(|_| aside.and_then(Log::into_cause))
    }
}

/// The code that unification gives when these two meet.
fn mismatch_code(value: &Value, item: Item<'_>) -> Code {
    match &value.shape {
        Shape::Map(_) | Shape::Kind(Kind::Map) => Code::Map,
        Shape::List(_) | Shape::Kind(Kind::List) => Code::List,
        Shape::Scalar(scalar) => {
            let kind = if scalar.as_number().is_some() { Kind::Number } else { scalar.kind() };
            if kind.admits_datum(&item.datum()) { Code::ScalarValue } else { Code::ScalarKind }
        }
        _ if value.limits.is_some() || !value.checks.is_empty() => Code::Constraint,
        _ if is_container(item) => Code::NotScalarType,
        _ => Code::NoScalarUnify,
    }
}
