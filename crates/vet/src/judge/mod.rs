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
mod named;
mod privacy;
mod repair;
mod residual;
mod views;

use std::rc::Rc;
use std::sync::Arc;

pub use absent::Member;
use aontu_data::Item;
use aontu_eval::functions::Halt;
use aontu_eval::{Code, Error, Kind, Path, Shape, Truth, Value, deeper};
use foldhash::fast::FixedState;
use log::Remark;
pub use log::{Log, data_site};
pub use privacy::telling_message;
pub use repair::{deprecation_message, unknown_name};
pub use residual::{Lack, compared, is_on_side, is_short, memory_name, sole_residual};
pub use views::{ViewOperands, Views};

use crate::Filling;
use crate::compiled::Program;
use crate::shared::{Fit, Frame, MAX_DEPTH, Place, Scope, Setting, Workspace, is_container, link_admits};

/// An error here is the verdict `error`. It is never taken for "not met".
pub type Judged<T = Fit> = Result<T, Arc<Error>>;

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
    log: Option<Box<Log<'j>>>,
    setting: &'j Setting,
    /// Where the compiled checker has called for a residual, it takes back each value that this leads to.
    compiled: Option<&'j Program>,
    /// For each wide map met so far, by the address of its fields: those whose absence matters.
    expected: std::collections::HashMap<usize, Rc<[usize]>, FixedState>,
    depth: usize,
    lack: Lack,
    viewing: views::Viewing,
}

/// Whether inert data meets a value as a condition: as it was sent, with nothing filled in. `None` when that
/// cannot be told, as the value waits for other data or the work budget is spent.
pub fn meets(value: &Value, item: Item<'_>) -> Option<bool> {
    let (mut work, setting) = (Workspace::default(), Setting::default());
    work.reset(item, &setting);
    match Judge::new(&mut work, &setting, None).condition(value, &Place::root(item)) {
        Ok(Truth::Met) => Some(true),
        Ok(Truth::NotMet) => Some(false),
        Ok(Truth::Unknown(_)) | Err(_) => None,
    }
}

/// Whether the data is valid once defaults are filled in, or would be but for rules that read other data.
pub fn may_admit(value: &Value, item: Item<'_>) -> bool {
    let (mut work, setting) = (Workspace::default(), Setting::default());
    work.reset(item, &setting);
    let how = How { filling: Some(Filling::Stated), ..How::CONDITION };
    let fit = Judge::new(&mut work, &setting, None).value(value, &Place::root(item), how);
    matches!(fit, Ok(Fit::Met | Fit::Filled | Fit::Undecided(_)))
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
    pub fn new(work: &'j mut Workspace, setting: &'j Setting, log: Option<Log<'j>>) -> Judge<'j> {
        Judge {
            work,
            log: log.map(Box::new),
            setting,
            compiled: None,
            expected: Default::default(),
            depth: 0,
            lack: Lack::Unknown,
            viewing: Default::default(),
        }
    }

    /// One that works out residuals for the compiled checker, which is this deep.
    #[inline]
    pub fn serving(program: &'j Program, work: &'j mut Workspace, depth: usize) -> Judge<'j> {
        Judge { compiled: Some(program), depth, ..Judge::new(work, &program.setting, None) }
    }

    pub fn into_log(self) -> Option<Log<'j>> {
        self.log.map(|log| *log)
    }

    #[inline]
    fn frame<'f, 'd>(
        &mut self,
        outer: Scope<'f, 'd>,
        schema: Option<&'f Value>,
        sent: Option<Item<'d>>,
    ) -> Frame<'f, 'd> {
        Frame::new(outer, schema, sent, self.work.trials.next_frame())
    }

    /// Judges what was sent at a place.
    pub fn value(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged {
        if let Some(program) = self.compiled {
            return Ok(program.fit(value, place, how, self.work, self.depth));
        }
        if self.lack != Lack::Unknown {
            return self.with_lack(Lack::Unknown, |judge| judge.value(value, place, how));
        }
        self.nested(|judge| {
            let first_fill = judge.work.fills.len();
            let Some(mut fit) = judge.shape(value, place, how)? else { return Ok(Fit::Conflict) };
            if (value.limits.is_some() || !value.checks.is_empty()) && !how.stops_at(fit) {
                let atoms = |judge: &mut Self| {
                    judge.on_completed(place, first_fill, |judge, place| judge.atoms(value, place, how, fit))
                };
                let is_filled = judge.work.fills.len() > first_fill;
                fit = fit.max(if is_filled && judge.would_tell(false, how) {
                    judge.privately(value, || describe::canon(value), place, atoms)?
                } else {
                    atoms(judge)?
                });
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
    #[inline]
    fn nested<T, E: From<Arc<Error>>>(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        self.work.trials.steps += 1;
        if self.depth >= MAX_DEPTH || self.work.trials.is_spent() {
            return Err(self.limit_reached().into());
        }
        self.depth += 1;
        let fit = deeper(self.depth, || step(self));
        self.depth -= 1;
        fit
    }

    #[cold]
    fn limit_reached(&self) -> Arc<Error> {
        Arc::new(if self.depth >= MAX_DEPTH {
            let cause = format!("the schema recurs more than {MAX_DEPTH} levels deep on this data");
            Error::new(Code::RecursionBudget, Path::default(), cause)
        } else {
            Error::new(
                Code::WorkBudget,
                Path::default(),
                "judging this data takes more steps than the work budget allows",
            )
        })
    }

    /// `None` when the data is not even of the right kind, so that its atoms have nothing to add.
    fn shape(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged<Option<Fit>> {
        let item = place.item;
        if self.is_unsettled(item)
            && let Some(fit) = self.unsettled_shape(value, place, how)?
        {
            return Ok(Some(fit));
        }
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

    fn conflict(&mut self, value: &Value, error: &Arc<Error>, place: &Place<'_>, how: How) -> Judged {
        if !self.setting.reads_data && !how.quiet && how.filling.is_some() {
            return Err(error.clone());
        }
        if error.code.is_failure() {
            let doubt = self.doubt(Halt::Error(error.clone()))?;
            return self.undecided(doubt, value, String::new, place, how);
        }
        self.report(error.code, value, place, how, |_| Ok(repair::worked_out(error, None, None)))?;
        Ok(Fit::Conflict)
    }

    /// The one place where a fit becomes the answer to a condition.
    pub fn condition(&mut self, value: &Value, place: &Place<'_>) -> Judged<Truth> {
        Ok(match self.trial(value, place, How::CONDITION)? {
            Fit::Met | Fit::Filled => Truth::Met,
            Fit::Undecided(doubt) => Truth::Unknown(doubt),
            Fit::Incomplete | Fit::Conflict => Truth::NotMet,
        })
    }

    /// How the item would fit, with nothing logged or filled.
    fn trial(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged {
        let first_fill = self.work.fills.len();
        let fit = self.attempt(value, place, how, false);
        self.work.fills.truncate(first_fill);
        fit
    }

    /// Judges quietly, or recalls the answer. An answer is recalled without its fills.
    fn attempt(&mut self, value: &Value, place: &Place<'_>, how: How, needs_fills: bool) -> Judged {
        // What reads nothing and is no recursion is not reached again and again.
        if self.compiled.is_some() && !value.summary().waits() && !value.summary().is_recursive() {
            return self.value(value, place, how);
        }
        let mode = how.filling.map_or(0, |filling| 1 + filling as u8) << 1 | u8::from(how.sealed);
        let context = place.scope.context(self.setting.nearest_frame(value.summary()));
        let key = self.work.trials.key(std::ptr::from_ref(value).addr(), place.item, mode, context);
        if let Some(fit) = self.work.trials.recall(key).filter(|fit| !needs_fills || *fit != Fit::Filled) {
            return Ok(fit);
        }
        self.work.trials.begin();
        let fit = self.value(value, &Place::new(place.item, place.scope), how.quietly())?;
        self.work.trials.end(key, fit);
        Ok(fit)
    }

    /// Logs a finding. `remark` runs only if the finding will be kept; the answer says whether it was.
    #[inline]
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
        let Some(aside) = self.log.as_deref().and_then(Log::aside) else { return Ok(None) };
        let (outer, first_fill) = (self.log.replace(Box::new(aside)), self.work.fills.len());
        let judged = self.value(value, place, How { quiet: false, ..how });
        self.work.fills.truncate(first_fill);
        let aside = std::mem::replace(&mut self.log, outer);
        judged.map(|_| aside.and_then(|aside| aside.into_cause()))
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

#[cold]
pub fn out_of_fuel() -> Arc<Error> {
    let cause = "the rules that read this data take more work than the budget allows";
    Arc::new(Error::new(Code::WorkBudget, Path::default(), cause))
}
