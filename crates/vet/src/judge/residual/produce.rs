//! The value that a schema comes to on this data: its literals, its defaults and the arms that it takes.

use std::rc::Rc;

use aontu_eval::functions::{Flow, Halt};
use aontu_eval::{Arm, Choice, Code, Op, Residual, Scalar, Shape, Truth, Value, Waiting};
use smallvec::SmallVec;

use super::super::{How, Judge};
use super::Lack;
use crate::Filling;
use crate::shared::{Computed, Crumb, Fit, Place, Scope};

use super::compute::{failure, too_large};

pub struct Produced<'d> {
    pub value: Computed<'d>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A literal, or a bare reference.
    Written,
    Computed,
    Default,
}

/// The arms that a `match` could take. With no halt there is just one.
type Selection<'v> = (SmallVec<[&'v Arm; 2]>, Option<Halt>);

/// The subject and the arms, if the value is a `match` that waits.
#[inline]
pub fn arms_of(value: &Value) -> Option<(&Residual, &Value, &[Arm])> {
    let Shape::Waiting(waiting) = &value.shape else { return None };
    match waiting.residuals.as_slice() {
        [residual @ Residual { op: Op::Match { subject, arms }, .. }] => Some((residual, subject, arms)),
        _ => None,
    }
}

impl<'j> Judge<'j> {
    /// The one value that a schema comes to, as generation would give it. `None` if it admits several. Unless
    /// `is_checked`, that is the first default or computed value, whatever else is said of it.
    pub fn produce<'d>(
        &mut self,
        value: &Value,
        scope: &Scope<'_, 'd>,
        is_checked: bool,
    ) -> Flow<Option<Produced<'d>>> {
        let written = |value| Produced { value, origin: Origin::Written };
        let mut source = None;
        let mut needs_check = value.limits.is_some() || !value.checks.is_empty();
        let produced = match &value.shape {
            Shape::Scalar(scalar) => Some(written(Computed::Scalar(scalar.clone()))),
            Shape::Kind(_) | Shape::Recursion(_) => None,
            Shape::Absent => return Err(Halt::Absent),
            Shape::Conflict(error) => return Err(Halt::Error(error.clone())),
            Shape::Map(_) | Shape::List(_) => {
                needs_check |= value.summary().hides() && value.summary().waits();
                self.nested(|judge| judge.produce_members(value, scope, is_checked))?.map(written)
            }
            Shape::Choice(choice) => {
                self.nested(|judge| judge.produce_choice(value, choice, scope, is_checked))?
            }
            Shape::Waiting(waiting) if arms_of(value).is_some() => {
                self.nested(|judge| judge.produce_match(value, waiting, scope, is_checked))?
            }
            Shape::Waiting(waiting) => {
                let is_blank = matches!(waiting.known.shape, Shape::Absent) || waiting.known.is_top();
                needs_check |= match waiting.residuals.as_slice() {
                    [only] => !is_blank || matches!(only.op, Op::Meet { .. }),
                    _ => true,
                };
                self.produce_waiting(waiting, &mut source, scope, is_checked)?
            }
        };
        match produced {
            Some(produced) if is_checked && needs_check => {
                self.checked(value, produced, source, scope).map(Some)
            }
            produced => Ok(produced),
        }
    }

    /// Maps and lists that are met with a computed one add their own members to it.
    fn checked<'d>(
        &mut self,
        value: &Value,
        produced: Produced<'d>,
        source: Option<usize>,
        scope: &Scope<'_, 'd>,
    ) -> Flow<Produced<'d>> {
        if let (Shape::Waiting(Waiting { residuals, known, .. }), Computed::Scalar(Scalar::Number(number))) =
            (&value.shape, &produced.value)
            && let (Shape::Kind(kind), [_], Some(_), []) =
                (&known.shape, &residuals[..], source, &known.checks[..])
            && known.link.is_none()
            && number.value().plain_length() < 40
            && kind.admits_datum(&aontu_data::Datum::Number(number.value().clone()))
            && known
                .limits
                .as_ref()
                .is_none_or(|limits| limits.check_number(number.value(), aontu_eval::Leaf::Data).is_ok())
        {
            return Ok(produced);
        }
        let is_extended = matches!(&value.shape, Shape::Waiting(waiting) if matches!(waiting.known.shape, Shape::Map(_) | Shape::List(_)));
        let how = How { filling: is_extended.then_some(Filling::Everything), ..How::CONDITION };
        let extended = self.with_item(&produced.value, |judge, item| {
            let first_fill = judge.work.fills.len();
            let fit = match (&value.shape, source) {
                (Shape::Waiting(waiting), Some(_)) => {
                    let place = Place::new(item, *scope);
                    judge
                        .with_lack(Lack::Unknown, |judge| judge.parts(value, waiting, source, &place, how))?
                }
                _ => judge.value(value, &Place::new(item, *scope), how)?,
            };
            let json = (fit == Fit::Filled).then(|| judge.work.fills.completed(first_fill, item));
            judge.work.fills.truncate(first_fill);
            match fit {
                Fit::Met | Fit::Filled => Ok(json),
                Fit::Undecided(doubt) => Err(judge.halt(doubt)),
                Fit::Incomplete | Fit::Conflict => Err(failure(
                    Code::Constraint,
                    value.site,
                    "a value that is worked out breaks its own rule",
                )),
            }
        })?;
        match extended {
            Some(json) => Ok(Produced { value: Computed::from_json(json).map_err(too_large)?, ..produced }),
            None => Ok(produced),
        }
    }

    fn produce_members<'d>(
        &mut self,
        value: &Value,
        scope: &Scope<'_, 'd>,
        is_checked: bool,
    ) -> Flow<Option<Computed<'d>>> {
        let frame = self.frame(*scope, Some(value), None);
        let mut is_open = false;
        let mut member = |judge: &mut Self, crumb, member: &Value, is_optional: bool| {
            judge.burn(1)?;
            if member.marks.any() {
                return Ok(None);
            }
            match judge.produce(member, &frame.scope(Some(crumb)), is_checked) {
                Ok(Some(Produced { value, origin })) => {
                    let is_dropped =
                        is_optional && origin != Origin::Default && value.is_container() && value.len() == 0;
                    Ok((!is_dropped).then_some(value))
                }
                Ok(None) => {
                    is_open |= !is_optional;
                    Ok(None)
                }
                Err(Halt::Error(error)) if !is_optional || error.code.is_failure() => Err(Halt::Error(error)),
                Err(Halt::Stuck) if !is_optional => Err(Halt::Stuck),
                Err(_) => Ok(None),
            }
        };
        let whole = match &value.shape {
            Shape::Map(map) => {
                let mut entries = Vec::with_capacity(map.fields.len());
                for field in map.fields.iter() {
                    let produced = member(self, Crumb::Key(&field.key), &field.value, field.optional)?;
                    entries.extend(produced.map(|produced| (field.key.clone(), produced)));
                }
                Computed::Map(Rc::new(entries))
            }
            Shape::List(list) => {
                let mut items = Vec::with_capacity(list.items.len());
                for (index, item) in list.items.iter().enumerate() {
                    items.extend(member(self, Crumb::Index(index), item, false)?);
                }
                Computed::List(Rc::new(items))
            }
            _ => return Ok(None),
        };
        Ok((!is_open).then_some(whole))
    }

    /// The strongest default that holds, or else the value on which all the alternatives that hold agree.
    fn produce_choice<'d>(
        &mut self,
        value: &Value,
        choice: &Choice,
        scope: &Scope<'_, 'd>,
        is_checked: bool,
    ) -> Flow<Option<Produced<'d>>> {
        let has_failed = |halt: &Halt| match halt {
            Halt::Error(error) => !error.code.is_failure(),
            Halt::Absent => true,
            Halt::Stuck => false,
        };
        let mut defaults: SmallVec<[_; 2]> = choice.written().filter(|one| one.rank > 0).collect();
        defaults.sort_by_key(|one| one.rank);
        for default in defaults {
            match self.produce(&default.value, scope, is_checked) {
                Err(halt) if has_failed(&halt) => {}
                produced => {
                    return Ok(produced?.map(|produced| Produced { origin: Origin::Default, ..produced }));
                }
            }
        }
        let mut agreed: Option<Produced<'d>> = None;
        for alternative in choice.alternatives.iter().filter(|one| one.rank == 0 || one.implied) {
            self.burn(1)?;
            match (self.produce(&alternative.value, scope, is_checked), &agreed) {
                (Err(halt), _) if has_failed(&halt) => {}
                (Err(halt), _) => return Err(halt),
                (Ok(Some(produced)), None) => agreed = Some(produced),
                (Ok(Some(produced)), Some(first)) if self.are_equal(&first.value, &produced.value)? => {}
                (Ok(_), _) => return Ok(None),
            }
        }
        agreed.map(Some).ok_or_else(|| failure(Code::Empty, value.site, "no alternative is left"))
    }

    fn are_equal(&mut self, one: &Computed<'_>, other: &Computed<'_>) -> Flow<bool> {
        self.with_item(one, |judge, one| judge.with_item(other, |_, other| Ok(one == other)))
    }

    fn produce_match<'d>(
        &mut self,
        value: &Value,
        waiting: &Waiting,
        scope: &Scope<'_, 'd>,
        is_checked: bool,
    ) -> Flow<Option<Produced<'d>>> {
        let (results, halt) = match self.select(value, scope) {
            Err(Halt::Absent) => return self.produce(&waiting.known, scope, is_checked),
            selection => selection?,
        };
        let first = results.first().map(|arm| self.produce(&arm.result, scope, is_checked));
        let mut produced = match (first, halt) {
            (Some(produced), None) => produced?,
            (Some(Ok(first)), Some(halt)) => {
                for arm in &results[1..] {
                    match (&first, self.produce(&arm.result, scope, is_checked)) {
                        (Some(first), Ok(Some(other))) if self.are_equal(&first.value, &other.value)? => {}
                        (None, Ok(None)) => {}
                        _ => return Err(halt),
                    }
                }
                first
            }
            (_, halt) => return Err(halt.unwrap_or(Halt::Stuck)),
        };
        if let Some(produced) = produced.as_mut().filter(|_| results.iter().all(|arm| arm.is_computed)) {
            produced.origin = produced.origin.max(Origin::Computed);
        }
        Ok(produced)
    }

    #[inline]
    fn produce_waiting<'d>(
        &mut self,
        waiting: &Waiting,
        source: &mut Option<usize>,
        scope: &Scope<'_, 'd>,
        is_checked: bool,
    ) -> Flow<Option<Produced<'d>>> {
        let (mut found, mut is_constrained) = (None::<Produced<'d>>, false);
        for (index, residual) in waiting.residuals.iter().enumerate() {
            let origin = if residual.is_computed { Origin::Computed } else { Origin::Written };
            let produced = match &residual.op {
                Op::Meet { value, .. } => self.produce(value, scope, is_checked),
                _ => {
                    self.value_of(residual, scope).map(|value| value.map(|value| Produced { value, origin }))
                }
            };
            match produced {
                Ok(Some(produced)) if found.as_ref().is_none_or(|found| found.origin < produced.origin) => {
                    // A container that is met with another may gain members, which the residual has to admit.
                    let is_final = !matches!(waiting.known.shape, Shape::Map(_) | Shape::List(_))
                        || residual.seal.is_none();
                    (found, *source) = (
                        Some(produced),
                        Some(index).filter(|_| is_final && !matches!(residual.op, Op::Meet { .. })),
                    );
                }
                Ok(_) => is_constrained = true,
                Err(Halt::Absent) => {}
                Err(halt) => return Err(halt),
            }
        }
        match (found, &waiting.known.shape) {
            (Some(found), _) => Ok(Some(found)),
            (None, Shape::Absent) if is_constrained => Ok(None),
            (None, _) => self.produce(&waiting.known, scope, false),
        }
    }

    pub(in crate::judge) fn select<'v>(
        &mut self,
        value: &'v Value,
        scope: &Scope<'_, '_>,
    ) -> Flow<Selection<'v>> {
        let (residual, subject, arms) = arms_of(value).ok_or(Halt::Stuck)?;
        let subject = self.operand(subject, scope)?.ok_or(Halt::Stuck)?;
        self.burn(1 + arms.len() / 16)?;
        // Most matches are on a word, which need not be written out.
        let word = match &subject {
            Computed::Scalar(Scalar::Text(word)) => Some(word.as_str()),
            _ => subject.item().and_then(|item| item.as_str()),
        };
        let mut rest = arms;
        while let (Some(word), [arm, later @ ..]) = (word, rest) {
            match arm.pattern.as_deref().map(|pattern| (&pattern.shape, &pattern.checks[..])) {
                Some((Shape::Scalar(Scalar::Text(wanted)), [])) if wanted != word => rest = later,
                None | Some((Shape::Scalar(Scalar::Text(_)), [])) => {
                    return Ok((smallvec::smallvec![arm], None));
                }
                Some(_) => break,
            }
        }
        self.with_item(&subject, |judge, item| {
            let (mut results, mut worst) = (SmallVec::new(), None);
            let datum = item.datum();
            for arm in rest {
                let truth = match arm.pattern.as_deref() {
                    None => Truth::Met,
                    Some(Value { shape: Shape::Scalar(wanted), checks, .. }) if checks.is_empty() => {
                        Truth::of(wanted.equals_datum(&datum))
                    }
                    Some(pattern) => judge.condition(pattern, &Place::new(item, *scope))?,
                };
                match truth {
                    Truth::NotMet => {}
                    Truth::Met => {
                        results.push(arm);
                        return Ok((results, worst.map(|doubt| judge.halt(doubt))));
                    }
                    Truth::Unknown(doubt) => {
                        results.push(arm);
                        worst = worst.max(Some(doubt));
                    }
                }
            }
            let detail = "the value satisfies none of the patterns, and there is no last resort";
            Err(worst
                .map_or_else(|| failure(Code::MatchNone, residual.site, detail), |doubt| judge.halt(doubt)))
        })
    }
}
