//! The residuals that read what a door supplies: the inputs, `among` and `said`.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use aontu_data::{Datum, Item, Kind};
use aontu_eval::functions::{self, Flow, Halt, Operand};
use aontu_eval::{Code, Function, Number, Residual, Scalar, Step, Value};

use super::super::{How, Judge, repair};
use super::compute::{failure, too_large};
use crate::shared::{Computed, Fit, Place, Scope};
use crate::{Recalled, memory_key};

/// What becomes of an absent input here. It must never delete a condition, so judging starts afresh.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Lack {
    #[default]
    Unknown,
    /// In a list of `among`, or in an update.
    Forgivable,
    /// There, and under `maybe()`.
    Forgiven,
}

impl Judge<'_> {
    #[inline]
    pub fn with_lack<T>(&mut self, lack: Lack, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.lack, lack);
        let result = run(self);
        self.lack = outer;
        result
    }

    /// `maybe()` of what is worked out from inputs.
    pub(super) fn forgiving<'d>(&mut self, value: &Value, scope: &Scope<'_, 'd>) -> Flow<Computed<'d>> {
        let lack = if self.lack == Lack::Unknown { Lack::Unknown } else { Lack::Forgiven };
        self.with_lack(lack, |judge| judge.operand(value, scope))?.ok_or(Halt::Stuck)
    }

    pub(super) fn supplied<'d>(
        &mut self,
        function: Function,
        mut keys: &[Arc<Value>],
        scope: &Scope<'_, 'd>,
    ) -> Flow<Computed<'d>> {
        let inputs = scope.inputs();
        let mut found = match function {
            Function::Session => inputs.session.map(Computed::Sent),
            Function::Argument => Some(Computed::Sent(inputs.arguments.ok_or(Halt::Stuck)?)),
            Function::Result => Some(Computed::Sent(inputs.result.ok_or(Halt::Stuck)?)),
            Function::Cwd => inputs.folder().map(Computed::text),
            Function::Recall => {
                let (memory_and_key, rest) = keys.split_at(keys.len().min(2));
                keys = rest;
                self.recalled(memory_and_key, scope)?
            }
            _ => {
                let clock =
                    || Some(SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs().cast_signed());
                inputs
                    .now
                    .or_else(clock)
                    .map(|now| Computed::Scalar(Scalar::Number(Number::data(now.into()))))
            }
        };
        for key in keys {
            let step = self.step(key, scope)?;
            self.burn(found.as_ref().map_or(0, Computed::len) / 4)?;
            found = found.and_then(|container| container.member(&step));
            // As for an identity, a field of the session that is null is not there.
            if function == Function::Session {
                found.take_if(|field| field.item().is_some_and(|field| field.kind() == Kind::Null));
            }
        }
        found.ok_or(if self.lack == Lack::Forgiven { Halt::Absent } else { Halt::Stuck })
    }

    fn step(&mut self, key: &Value, scope: &Scope<'_, '_>) -> Flow<Step> {
        match self.operand(key, scope)?.map(|key| key.operand()) {
            Some(Operand::Scalar(Scalar::Text(key))) => Ok(Step::Key(key)),
            Some(Operand::Scalar(Scalar::Number(index))) if index.value().is_whole() => {
                Ok(Step::Key(index.value().to_string().into()))
            }
            _ => Err(failure(Code::InvalidArg, key.site, "a key is a string or a whole number")),
        }
    }

    fn recalled<'d>(&mut self, operands: &[Arc<Value>], scope: &Scope<'_, 'd>) -> Flow<Option<Computed<'d>>> {
        let (memory, name) = scope.inputs().memory.zip(memory_name(operands)).ok_or(Halt::Stuck)?;
        let key = match operands.get(1) {
            Some(key) => {
                let key = self.operand(key, scope)?.ok_or(Halt::Stuck)?;
                Some(self.with_item(&key, |_, key| memory_key(key).ok_or(Halt::Stuck))?)
            }
            None => None,
        };
        Ok(match memory.recall(name, key.as_deref()).ok_or(Halt::Stuck)? {
            Recalled::Flag(flag) => Some(Computed::Scalar(Scalar::Bool(flag))),
            Recalled::Total(total) => Some(Computed::Scalar(Scalar::Number(Number::data(total)))),
            Recalled::Json(json) => {
                self.burn(json.len() / 64)?;
                Some(Computed::from_json(json).map_err(too_large)?)
            }
            Recalled::Absent => None,
        })
    }

    /// Data against a function that `is_test`.
    pub(super) fn test(
        &mut self,
        function: Function,
        value: &Value,
        residual: &Residual,
        place: &Place<'_>,
        how: How,
    ) -> Flow<Fit> {
        let is_met = match function {
            Function::Among => self.is_among(residual, place)?,
            Function::Named => return self.named(residual, place, how),
            _ if function.is_view() => return self.view(function, value, residual, place, how),
            Function::Said => was_said(place)?,
            _ => return Err(Halt::Stuck),
        };
        if is_met {
            return Ok(Fit::Met);
        }
        self.report(Code::Constraint, value, place, how, |_| Ok(repair::untested(function, residual)))?;
        Ok(Fit::Conflict)
    }

    /// One list that has the item decides, whatever became of the others.
    fn is_among(&mut self, residual: &Residual, place: &Place<'_>) -> Flow<bool> {
        let mut doubt = None;
        for list in residual.call().map_or(&[][..], |(_, lists)| lists) {
            match self.with_lack(Lack::Forgivable, |judge| judge.lists(list, residual, place)) {
                Ok(true) => return Ok(true),
                Ok(false) | Err(Halt::Absent) => {}
                Err(Halt::Stuck) => doubt = doubt.or(Some(Halt::Stuck)),
                Err(error) => doubt = Some(error),
            }
        }
        doubt.map_or(Ok(false), Err)
    }

    fn lists(&mut self, list: &Arc<Value>, residual: &Residual, place: &Place<'_>) -> Flow<bool> {
        let item = place.item;
        if let Some((memory, set)) = place.scope.inputs().memory.zip(recalled_name(list))
            && memory.is_set(set)
        {
            return memory_key(item)
                .map_or(Some(false), |member| memory.has(set, &member))
                .ok_or(Halt::Stuck);
        }
        let mut arguments = self.arguments(std::slice::from_ref(list), residual, &place.scope)?;
        let list = functions::listed(0, &mut arguments)?;
        drop(arguments);
        self.with_item(&list, |judge, list| {
            let position = list.items().position(|member| member == item);
            judge.burn(position.unwrap_or(list.len()) * item.node_count() / 4).map(|()| position.is_some())
        })
    }
}

/// The memory that a call of `recall` with these operands reads.
pub fn memory_name(operands: &[Arc<Value>]) -> Option<&str> {
    operands.first()?.scalar()?.as_text()
}

/// The name in `recall(name)`, under `maybe()` or not.
fn recalled_name(value: &Value) -> Option<&str> {
    match (value.residuals(), value.limits.is_none() && value.checks.is_empty()) {
        ([only], true) => match only.call()? {
            (Function::Recall, name @ [_]) => memory_name(name),
            (Function::Maybe, [inner]) => recalled_name(inner),
            _ => None,
        },
        _ => None,
    }
}

fn was_said(place: &Place<'_>) -> Flow<bool> {
    let (Some(memory), item): (_, Item<'_>) = (place.scope.inputs().memory, place.item) else {
        return Ok(false);
    };
    let answer = match item.datum() {
        Datum::Text(text) => memory.was_said(text),
        Datum::Number(number) => match memory.was_said(item.raw()) {
            Some(false) => memory.was_said(&number.to_string()),
            answer => answer,
        },
        Datum::Null | Datum::Bool(_) | Datum::List | Datum::Map => Some(false),
    };
    answer.ok_or(Halt::Stuck)
}
