//! The value that a residual comes to on this data.

use std::rc::Rc;
use std::sync::Arc;

use aontu_data::{DataError, Item};
use aontu_eval::functions::{self, Arguments, Flow, Halt, Operand, Product};
use aontu_eval::{
    Code, Error, Function, Kind, Limits, Op, Operation, Path, Pattern, Residual, Scalar, Shape, Site, Step,
    Value, Waiting,
};
use smallvec::SmallVec;

use super::super::Judge;
use super::produce::{Origin, arms_of};
use crate::shared::{Computed, Crumb, Scope};

/// A result that took more fuel than this is kept, so that no member of a list works it out again.
const WORTH_KEEPING: u64 = 64;
/// The fuel for one of the evaluator's units of work.
const FUEL_PER_WORK: usize = 4;

#[cold]
pub fn failure(code: Code, site: Site, detail: impl Into<String>) -> Halt {
    Halt::Error(Arc::new(Error::new(code, Path::default(), detail).at(site, "")))
}

#[cold]
pub fn too_large(error: DataError) -> Halt {
    failure(Code::DataLimit, Site::NONE, format!("a value that is worked out is past a limit: {error}"))
}

impl<'j> Judge<'j> {
    /// `None` for one that is not concrete. A conflict in it is a failure of whatever reads it.
    #[inline]
    pub(in crate::judge) fn operand<'d>(
        &mut self,
        value: &Value,
        scope: &Scope<'_, 'd>,
    ) -> Flow<Option<Computed<'d>>> {
        match &value.shape {
            Shape::Scalar(scalar) if value.checks.is_empty() => {
                return Ok(Some(Computed::Scalar(scalar.clone())));
            }
            Shape::Waiting(Waiting { residuals, known, .. })
                if let [only @ Residual { op: Op::Read(_) | Op::Call { .. } | Op::Hole { .. }, .. }] =
                    residuals.as_slice()
                    && matches!(known.shape, Shape::Absent) =>
            {
                return self.value_of(only, scope);
            }
            _ => {}
        }
        let nearest = self.setting.nearest_frame(value.summary());
        self.kept(std::ptr::from_ref(value).addr(), nearest, scope, |judge| {
            match judge.produce(value, scope, true) {
                Err(Halt::Error(error)) if !error.code.is_failure() => {
                    Err(failure(Code::FuncArg, value.site, error.detail.clone()))
                }
                produced => Ok(produced?.map(|produced| produced.value)),
            }
        })
    }

    /// `None` for a residual that only narrows a value.
    #[inline]
    pub(super) fn value_of<'d>(
        &mut self,
        residual: &Residual,
        scope: &Scope<'_, 'd>,
    ) -> Flow<Option<Computed<'d>>> {
        if let (Op::Read(read), false) = (&residual.op, self.is_all_settled()) {
            self.unsettled_read(read, scope)?;
        }
        if let Op::Read(read) = &residual.op
            && let Some(scalar) = super::read::sent_scalar(read, scope)
        {
            return Ok(Some(Computed::Sent(scalar)));
        }
        let is_numeric =
            matches!(&residual.op, Op::Call { operation, .. } if operation.arithmetic().is_some());
        if is_numeric && let Some(number) = self.quick_number(residual, scope, false) {
            return Ok(Some(Computed::Scalar(Scalar::Number(number))));
        }
        let nearest = self.setting.nearest_frame(residual.summary());
        self.kept(std::ptr::from_ref(residual).addr(), nearest, scope, |judge| {
            judge.burn(1)?;
            judge.nested(|judge| judge.evaluate(residual, scope))
        })
    }

    #[inline]
    fn kept<'d>(
        &mut self,
        address: usize,
        nearest: Option<aontu_eval::FrameRead>,
        scope: &Scope<'_, 'd>,
        work_out: impl FnOnce(&mut Self) -> Flow<Option<Computed<'d>>>,
    ) -> Flow<Option<Computed<'d>>> {
        let Some((frame, visit)) = scope.fixing(nearest) else { return work_out(self) };
        // An address is a multiple of four, and what is absent depends on where it is asked for.
        let address = address + self.lack as usize;
        let is_repeated = match frame.kept.borrow().get(&address) {
            Some((at, Some(result))) if *at == visit => return result.clone(),
            kept => kept.is_some_and(|(at, _)| *at == visit),
        };
        let before = self.work.trials.fuel_used;
        let result = work_out(self);
        if self.work.trials.fuel_used - before > WORTH_KEEPING {
            let kept = match &result {
                Ok(Some(value)) if value.is_container() && !is_repeated => None,
                Ok(Some(value)) => value.to_owned().ok().map(|value| Ok(Some(value))),
                Ok(None) => Some(Ok(None)),
                Err(halt) => Some(Err(halt.clone())),
            };
            frame.kept.borrow_mut().insert(address, (visit, kept));
        }
        result
    }

    fn evaluate<'d>(&mut self, residual: &Residual, scope: &Scope<'_, 'd>) -> Flow<Option<Computed<'d>>> {
        let absent = |is_forgiving: bool| if is_forgiving { Halt::Absent } else { Halt::Stuck };
        Ok(Some(match &residual.op {
            Op::Read(read) => self.read(read, scope)?.ok_or(absent(read.is_forgiving))?,
            Op::Hole { up } => scope.up(*up).ok().and_then(|scope| scope.hole).ok_or(Halt::Stuck)?.clone(),
            Op::Key { up } => match scope.up(*up).map(|scope| scope.key) {
                Ok(Some(Crumb::Key(key))) => Computed::text(key),
                Ok(Some(Crumb::Index(index))) => Computed::text(itoa::Buffer::new().format(index)),
                Ok(None) => return Err(Halt::Stuck),
                Err(above) => Computed::text(
                    self.setting.path.steps().iter().nth_back(above).map(Step::key).unwrap_or_default(),
                ),
            },
            Op::Member { of, steps, is_forgiving } => {
                let whole = self.operand(of, scope)?.ok_or(Halt::Stuck)?;
                self.descend(whole, steps)?.ok_or(absent(*is_forgiving))?
            }
            Op::Call { .. } if let Some((function, _)) = residual.atom() => {
                // An atom is worked out here only to see whether it is absent.
                return match residual.summary().forgives().then(|| self.atom(function, residual, scope)) {
                    Some(Err(Halt::Absent)) => Err(Halt::Absent),
                    _ => Ok(None),
                };
            }
            Op::Call {
                operation: Operation::Function(Function::Sum | Function::Least | Function::Greatest),
                ..
            } if let Some(number) = self.quick_number(residual, scope, true) => {
                Computed::Scalar(Scalar::Number(number))
            }
            Op::Call { operation, operands, .. } => match residual.call() {
                Some((function, _)) if function.is_test() => return Ok(None),
                Some((function, keys)) if function.is_input() => self.supplied(function, keys, scope)?,
                Some((Function::Maybe, [inner])) => self.forgiving(inner, scope)?,
                _ => self.call(*operation, operands, residual, scope)?,
            },
            Op::Generator { .. } => return self.generate(residual, scope),
            Op::Open => return Err(Halt::Stuck),
            Op::Check { .. } | Op::Match { .. } | Op::Itself(_) | Op::Meet { .. } | Op::Super(_) => {
                return Ok(None);
            }
        }))
    }

    #[inline]
    fn call<'d>(
        &mut self,
        operation: Operation,
        operands: &[Arc<Value>],
        residual: &Residual,
        scope: &Scope<'_, 'd>,
    ) -> Flow<Computed<'d>> {
        Ok(match functions::compute(operation, &mut self.arguments(operands, residual, scope)?) {
            Ok(Product::Scalar(scalar)) => Computed::Scalar(scalar),
            Ok(Product::Members(members)) => Computed::List(Rc::new(members)),
            Ok(Product::Texts(texts)) => {
                self.burn(texts.len())?;
                Computed::List(Rc::new(texts.into_iter().map(Computed::text).collect()))
            }
            Ok(Product::Record(fields)) => Computed::Map(Rc::new(
                fields.into_iter().map(|(key, text)| (key.into(), Computed::text(text))).collect(),
            )),
            // Every operand is known, so nothing more is to come.
            Err(Halt::Stuck) => {
                return Err(failure(Code::FuncArg, residual.site, "these operands cannot be added"));
            }
            Err(halt) => return Err(halt),
        })
    }

    #[inline]
    pub(super) fn atom(
        &mut self,
        function: Function,
        residual: &Residual,
        scope: &Scope<'_, '_>,
    ) -> Flow<Limits> {
        let operands = residual.atom().map_or(&[][..], |(_, operands)| operands);
        if let (Function::Length, [count]) = (function, operands) {
            let count = self.count(count, residual.site, scope)?;
            return Ok(Limits { length: Some((count, residual.site)), ..Limits::default() });
        }
        let limits = functions::atom(function, &mut self.arguments(operands, residual, scope)?)?;
        if let Some((pattern, _)) = limits.patterns.first() {
            self.work.pattern = Some(pattern.clone());
        }
        Ok(limits)
    }

    /// A number, or a constraint on one, as limits on a count.
    pub(super) fn count(
        &mut self,
        mut value: &Value,
        site: Site,
        scope: &Scope<'_, '_>,
    ) -> Flow<Arc<Limits>> {
        let not_a_count =
            || failure(Code::InvalidArg, site, "a count is a whole number or a constraint on one");
        let mut parts: SmallVec<[Limits; 1]> = SmallVec::new();
        match self.operand(value, scope)?.map(|count| count.operand()) {
            Some(Operand::Scalar(Scalar::Number(number))) => parts.push(Limits::exactly(number, site)),
            Some(_) => return Err(not_a_count()),
            None => {
                (value, _) = self.settled(value, scope)?;
                if let Shape::Waiting(waiting) = &value.shape {
                    for residual in &waiting.residuals {
                        match self.atom(residual.atom().ok_or_else(not_a_count)?.0, residual, scope) {
                            Err(Halt::Absent) => {}
                            limits => parts.push(limits?),
                        }
                    }
                    value = &waiting.known;
                }
                let is_numeric = match value.shape {
                    Shape::Kind(kind) => kind.covers(Kind::Integer) && value.checks.is_empty(),
                    ref shape => matches!(shape, Shape::Absent),
                };
                if !is_numeric {
                    return Err(not_a_count());
                }
                parts.extend(value.limits.as_deref().cloned());
            }
        }
        functions::count(&parts, site).map(Arc::new).ok_or_else(not_a_count)
    }

    /// The result that the matches at this place take, and whether one of them gave it its value.
    pub(in crate::judge) fn settled<'v>(
        &mut self,
        mut value: &'v Value,
        scope: &Scope<'_, '_>,
    ) -> Flow<(&'v Value, Origin)> {
        let mut origin = Origin::Written;
        while let (Some(_), Shape::Waiting(waiting)) = (arms_of(value), &value.shape) {
            value = match self.select(value, scope) {
                Ok((arms, None)) => {
                    origin = if arms[0].is_computed { Origin::Computed } else { origin };
                    &arms[0].result
                }
                Err(Halt::Absent) => &waiting.known,
                Ok((_, Some(halt))) | Err(halt) => return Err(halt),
            };
        }
        Ok((value, origin))
    }

    /// Every operand is worked out first, so that their order does not decide which halt counts.
    #[inline]
    pub(super) fn arguments<'a, 'd>(
        &'a mut self,
        operands: &'a [Arc<Value>],
        residual: &'a Residual,
        scope: &Scope<'_, 'd>,
    ) -> Flow<Operands<'a, 'j, 'd>> {
        let (mut values, mut worst) = (SmallVec::new(), None);
        for operand in operands {
            match self.operand(operand, scope) {
                Ok(value) => values.push(value),
                Err(halt @ Halt::Error(_)) => return Err(halt),
                Err(Halt::Absent) => worst = worst.or(Some(Halt::Absent)),
                Err(Halt::Stuck) => worst = Some(Halt::Stuck),
            }
        }
        worst.map_or(Ok(Operands { judge: self, operands, residual, values }), Err)
    }

    /// Runs on the value as data, which is written out if it is not yet.
    #[inline]
    pub(in crate::judge) fn with_item<T>(
        &mut self,
        value: &Computed<'_>,
        run: impl FnOnce(&mut Self, Item<'_>) -> Flow<T>,
    ) -> Flow<T> {
        if let Some(item) = value.item() {
            return self.on_document(item, run);
        }
        let mut document = self.work.spare.pop().unwrap_or_default();
        document.json.clear();
        value.write_json(&mut document.json);
        let result = self.burn(document.json.len() / 16).and_then(|()| {
            let item = document.read().map_err(too_large)?;
            self.on_document(item, run)
        });
        self.work.spare.push(document);
        result
    }

    #[inline]
    fn on_document<T>(&mut self, item: Item<'_>, run: impl FnOnce(&mut Self, Item<'_>) -> T) -> T {
        let outer = self.work.trials.enter(item);
        let result = run(self, item);
        self.work.trials.leave(outer);
        result
    }

    #[inline]
    pub(in crate::judge) fn burn(&mut self, fuel: usize) -> Flow<()> {
        self.work.trials.fuel_used += fuel as u64;
        if self.work.trials.is_out_of_fuel() {
            return Err(Halt::Error(super::super::out_of_fuel()));
        }
        Ok(())
    }
}

pub struct Operands<'a, 'j, 'd> {
    judge: &'a mut Judge<'j>,
    operands: &'a [Arc<Value>],
    residual: &'a Residual,
    values: SmallVec<[Option<Computed<'d>>; 2]>,
}

impl<'d> Arguments for Operands<'_, '_, 'd> {
    type Member = Computed<'d>;

    fn count(&self) -> usize {
        self.values.len()
    }

    fn site(&self) -> Site {
        self.residual.site
    }

    #[inline]
    fn argument(&mut self, index: usize) -> Flow<Operand<Computed<'d>>> {
        Ok(self
            .values
            .get(index)
            .and_then(Option::as_ref)
            .map_or(Operand::Open(Kind::Top), Computed::operand))
    }

    #[inline]
    fn operand(&mut self, member: &Computed<'d>) -> Flow<Operand<Computed<'d>>> {
        let operand = member.operand();
        if let Operand::Scalar(Scalar::Text(text)) = &operand {
            self.judge.burn(text.len() / 64)?;
        }
        Ok(operand)
    }

    fn members(&mut self, container: &Computed<'d>) -> Flow<Vec<Computed<'d>>> {
        self.judge.burn(container.len())?;
        Ok(container.members())
    }

    fn keys(&mut self, map: &Computed<'d>) -> Flow<Vec<aontu_eval::Text>> {
        self.judge.burn(map.len())?;
        Ok(map.entries().into_iter().map(|(key, _)| key).collect())
    }

    #[inline]
    fn member_at(&mut self, container: &Computed<'d>, step: &Step) -> Flow<Option<Computed<'d>>> {
        self.judge.burn(container.len() / 8)?;
        Ok(container.member(step))
    }

    fn counts(&mut self, _: usize) -> Flow<Arc<Limits>> {
        Err(Halt::Stuck)
    }

    fn pattern(&mut self, index: usize) -> Option<Pattern> {
        match self.operands.get(index)?.limits.as_ref()?.patterns.as_slice() {
            [(pattern, _)] => Some(pattern.clone()),
            _ => None,
        }
    }

    #[inline]
    fn spend(&mut self, work: usize) -> Flow<()> {
        self.judge.burn(work.saturating_mul(FUEL_PER_WORK))
    }

    fn work_left(&self) -> usize {
        self.judge.work.trials.fuel_left() / FUEL_PER_WORK
    }

    fn error(&self, code: Code, argument: Option<usize>, detail: String) -> Error {
        let site = argument.and_then(|index| self.operands.get(index)).map(|operand| operand.site);
        Error::new(code, Path::default(), detail).at(site.unwrap_or(self.residual.site), "")
    }

    fn compiled(&self, source: &str) -> Option<Pattern> {
        let own = if let Op::Call { pattern, .. } = &self.residual.op { pattern.as_ref() } else { None };
        own.or(self.judge.work.pattern.as_ref()).filter(|pattern| pattern.source() == source).cloned()
    }
}
