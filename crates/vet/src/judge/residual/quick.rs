//! The usual residual, a number worked out from numbers that were sent, with no value built on the way. It gives
//! what `compute.rs` would, or `None`, which leaves the residual to that.

use aontu_data::{Item, Kind};
use aontu_eval::functions::Operand;
use aontu_eval::{
    Arithmetic, Function, Generator, Number, Op, Operation, Read, Residual, Scalar, Shape, Step, Truth,
    Value, functions,
};

use super::super::Judge;
use super::generators::MEMBER_FUEL;
use super::read::{schema_of, sent_scalar};
use crate::Filling;
use crate::shared::{Computed, Crumb, Place, Scope, member_at};

/// Nothing is kept here, so an expression of more steps than this is left to where results are.
const MOST_STEPS: usize = 64;

struct Quick<'q, 'j> {
    judge: &'q mut Judge<'j>,
    steps_left: usize,
    /// Each member of the outermost list starts afresh, as the caller keeps the result.
    is_kept: bool,
    met_a_long_list: bool,
}

/// A member on its way through `filter`, `pick` and `each`.
enum Passing<'d> {
    Sent(Item<'d>),
    Number(Number),
}

type Visit<'v, 'q, 'j, 'd> = &'v mut dyn FnMut(&mut Quick<'q, 'j>, Passing<'d>) -> Option<()>;

/// The residual that is all there is to a value.
#[inline(always)]
pub fn sole_residual(value: &Value) -> Option<&Residual> {
    match &value.shape {
        Shape::Waiting(waiting) if matches!(waiting.known.shape, Shape::Absent) => {
            match &waiting.residuals[..] {
                [only] => Some(only),
                _ => None,
            }
        }
        _ => None,
    }
}

/// The atom, unless the value must be equal, and what gives its bound.
#[inline(always)]
pub fn compared(residual: &Residual) -> Option<(Option<Function>, &Residual)> {
    match residual.atom() {
        Some((function, [bound])) => Some((Some(function), sole_residual(bound)?)),
        Some(_) => None,
        None => Some((None, residual)),
    }
}

/// Whether a value on this side of its bound passes what `compared` gave.
#[inline(always)]
pub fn is_on_side(function: Option<Function>, side: std::cmp::Ordering) -> Option<bool> {
    function.map_or(Some(side.is_eq()), |function| function.admits_side(side))
}

impl Judge<'_> {
    /// Whether the item passes a bound, or equals a result.
    #[inline]
    pub fn passes_quickly(
        &mut self,
        residual: &Residual,
        item: &Item<'_>,
        scope: &Scope<'_, '_>,
    ) -> Option<bool> {
        let (function, model) = compared(residual)?;
        let side = match (item.as_bytes(), &model.op) {
            (Some(text), Op::Read(read)) if self.is_all_settled() => {
                text.cmp(sent_scalar(read, scope)?.as_bytes()?)
            }
            (Some(_), _) => return None,
            (None, _) => item.as_number()?.cmp(self.quick_number(model, scope, false)?.value()),
        };
        is_on_side(function, side)
    }

    #[inline]
    pub(super) fn quick_number(
        &mut self,
        residual: &Residual,
        scope: &Scope<'_, '_>,
        is_kept: bool,
    ) -> Option<Number> {
        self.is_all_settled().then_some(())?;
        Quick { judge: self, steps_left: MOST_STEPS, is_kept, met_a_long_list: false }.result(residual, scope)
    }
}

impl<'q, 'j> Quick<'q, 'j> {
    #[inline(always)]
    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        self.judge.work.trials.fuel_used += 1;
        Some(())
    }

    #[inline(always)]
    fn number(&mut self, value: &Value, scope: &Scope<'_, '_>) -> Option<Number> {
        match &value.shape {
            Shape::Scalar(scalar) if value.checks.is_empty() => scalar.as_number().cloned(),
            _ => self.result(sole_residual(value)?, scope),
        }
    }

    fn result(&mut self, residual: &Residual, scope: &Scope<'_, '_>) -> Option<Number> {
        self.step()?;
        let (operation, operands) = match &residual.op {
            Op::Read(read) => {
                return sent_scalar(read, scope)
                    .map_or_else(|| self.default(read, scope), |sent| short(&sent));
            }
            Op::Hole { up } => return short(&scope.up(*up).ok()?.hole?.item()?),
            Op::Call { operation, operands, .. } => (*operation, &operands[..]),
            _ => return None,
        };
        match (operation, operation.arithmetic(), operands) {
            (_, Some(arithmetic), [a, b]) => {
                let result = self.number(a, scope)?.apply(arithmetic, &self.number(b, scope)?).ok()?;
                is_short(&result).then_some(result)
            }
            (
                Operation::Function(function @ (Function::Sum | Function::Least | Function::Greatest)),
                _,
                [list],
            ) => {
                let (mut total, mut whole) = (functions::empty_aggregate(function), None::<i64>);
                let done = self.members(list, scope, &mut |_, member| {
                    // Numbers that were sent add exactly, in any order.
                    if let (Function::Sum, Passing::Sent(item)) = (function, &member)
                        && let Some(sum) =
                            item.as_plain_integer().and_then(|own| own.checked_add(whole.unwrap_or(0)))
                    {
                        whole = Some(sum);
                        return Some(());
                    }
                    let number = match member {
                        Passing::Sent(item) => short(&item)?,
                        Passing::Number(number) => number,
                    };
                    total = Some(
                        functions::aggregate(function, total.take(), number, |a, b| {
                            a.apply(Arithmetic::Add, b)
                        })
                        .ok()?,
                    );
                    Some(())
                });
                if std::mem::take(&mut self.met_a_long_list) {
                    return short_result(&self.judge.value_of(residual, scope).ok()??);
                }
                let total = done.and(total)?;
                match whole {
                    Some(whole) => total.apply(Arithmetic::Add, &Number::data(whole.into())).ok(),
                    None => Some(total),
                }
            }
            (Operation::Function(function), _, keys) if function.is_input() => {
                short_result(&self.judge.supplied(function, keys, scope).ok()?)
            }
            _ => None,
        }
    }

    /// The written default of a key that was not sent.
    fn default(&mut self, read: &Read, scope: &Scope<'_, '_>) -> Option<Number> {
        let (value, None) = declared(read, scope)? else { return None };
        let Shape::Choice(choice) = &value.filter(|value| !value.summary().waits())?.shape else {
            return None;
        };
        choice
            .default()?
            .scalar()?
            .as_number()
            .filter(|_| self.judge.setting.filling != Filling::Nothing)
            .cloned()
    }

    fn members<'d>(
        &mut self,
        list: &Value,
        scope: &Scope<'_, 'd>,
        visit: Visit<'_, 'q, 'j, 'd>,
    ) -> Option<()> {
        match &sole_residual(list)?.op {
            Op::Read(read) => {
                let (schema, sent) = declared(read, scope)?;
                let is_changed =
                    schema.is_some_and(|schema| schema.summary().may_fill() || schema.summary().hides());
                let sent = sent.filter(|sent| sent.kind() == Kind::List && !is_changed)?;
                let is_kept = std::mem::take(&mut self.is_kept);
                if !is_kept && sent.len() > MOST_STEPS / 4 {
                    self.met_a_long_list = true;
                    return None;
                }
                for item in sent.items() {
                    self.steps_left = if is_kept { MOST_STEPS } else { self.steps_left };
                    self.step().filter(|()| !self.judge.work.trials.is_out_of_fuel())?;
                    visit(self, Passing::Sent(item))?;
                }
                Some(())
            }
            Op::Call { operation: Operation::Function(Function::Pick), operands, .. } => {
                let [list, key] = &operands[..] else { return None };
                let (Shape::Scalar(key), true) = (&key.shape, key.checks.is_empty()) else { return None };
                let key = key.as_text()?;
                self.members(list, scope, &mut |quick, member| match member {
                    Passing::Sent(map) if map.len() < MOST_STEPS => {
                        visit(quick, Passing::Sent(map.get(key)?))
                    }
                    Passing::Sent(_) | Passing::Number(_) => None,
                })
            }
            // A member's key is not known here.
            Op::Generator { generator, data, template } if !template.summary().reads_keys() => {
                let frame = self.judge.frame(*scope, None, None);
                self.members(data, scope, &mut |quick, member| {
                    let Passing::Sent(item) = member else { return None };
                    let hole = Computed::Sent(item);
                    let scope = frame.with_hole(None, &hole);
                    match generator {
                        Generator::Pack => None,
                        Generator::Each if template.marks.any() => None,
                        Generator::Each => {
                            let number = quick.number(template, &scope)?;
                            visit(quick, Passing::Number(number))
                        }
                        Generator::Filter => {
                            quick.judge.work.trials.fuel_used += MEMBER_FUEL as u64;
                            match quick
                                .judge
                                .on_sent(item, |judge| judge.condition(template, &Place::new(item, scope)))
                                .ok()?
                            {
                                Truth::Met => visit(quick, member),
                                Truth::NotMet => Some(()),
                                Truth::Unknown(_) => None,
                            }
                        }
                    }
                })
                .filter(|()| *generator != Generator::Pack)
            }
            _ => None,
        }
    }
}

/// For a reference of one step to a key that is not marked: its schema, and what was sent there.
#[inline]
fn declared<'f, 'd>(read: &Read, scope: &Scope<'f, 'd>) -> Option<(Option<&'f Value>, Option<Item<'d>>)> {
    let ([step @ Step::Key(key)], frame) = (&read.steps[..], scope.up(read.up?).ok()?.frame?) else {
        return None;
    };
    let sent = member_at(frame.sent.filter(|map| map.kind() == Kind::Map && map.len() < MOST_STEPS)?, step);
    let schema = frame
        .schema
        .and_then(|map| schema_of(map, Crumb::Key(key), sent.is_some()))
        .map(|(schema, _)| schema);
    schema.is_none_or(|schema| !schema.marks.any()).then_some((schema, sent))
}

/// Arithmetic on any other costs fuel by its digits.
#[inline(always)]
pub fn is_short(number: &Number) -> bool {
    number.value().plain_length() < 40
}

#[inline(always)]
fn short(item: &Item<'_>) -> Option<Number> {
    item.as_number().map(Number::data).filter(is_short)
}

#[inline]
fn short_result(result: &Computed<'_>) -> Option<Number> {
    match result.operand() {
        Operand::Scalar(Scalar::Number(number)) => Some(number).filter(is_short),
        _ => None,
    }
}
