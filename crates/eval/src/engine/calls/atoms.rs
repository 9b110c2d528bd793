//! From an atom's arguments to limits.

use std::sync::Arc;

use super::{Call, Operand};
use crate::engine::term::{Base, Term};
use crate::engine::{Engine, Flow, Halt, Scope, VertexId};
use crate::error::did_you_mean;
use crate::program::ExprId;
use crate::{Bound, Code, Function, Kind, Limits, Number, Pattern, Scalar, Site, StringFormat};

/// The error is a sentence and a hint.
pub(crate) fn format_named(name: &str) -> Result<StringFormat, (String, Option<String>)> {
    StringFormat::from_name(name).ok_or_else(|| {
        let names = StringFormat::ALL.map(StringFormat::name);
        (
            format!("there is no format {name:?}; the formats are {}", names.join(", ")),
            did_you_mean(name, names),
        )
    })
}

impl Limits {
    pub(crate) fn at_least(least: i64, site: Site) -> Limits {
        Limits {
            lower: Some(Bound { value: Scalar::Number(Number::integer(least)), strict: false, site }),
            ..Limits::default()
        }
    }
}

impl<'p> Engine<'p> {
    pub(super) fn limit(&mut self, call: Call<'p>) -> Flow<Term> {
        match self.limits(call) {
            Ok(limits) if limits.can_hold(Kind::Top) => {
                Ok(Term { limits: Some(Arc::new(limits)), ..Term::top(call.site) })
            }
            Ok(limits) => self.refuse(
                Code::Constraint,
                call.at,
                call.site,
                format!("no value passes {}", limits.canon()),
            ),
            // Two fields may bound each other. Neither is concrete then, so both wait. A cycle that lies
            // elsewhere is reported there.
            Err(Halt::Error(error)) if error.code == Code::PathCycle => Err(Halt::Stuck),
            Err(halt) => Err(halt),
        }
    }

    fn limits(&mut self, call: Call<'p>) -> Flow<Limits> {
        let Call { function, site, scope, at, .. } = call;
        let mut limits = Limits::default();
        match function {
            Function::Min | Function::Above | Function::Max | Function::Below => {
                let value =
                    self.scalar_argument(call.required(0)?, Kind::Top, Code::InvalidArg, scope, at)?;
                let bound = Some(Bound {
                    value,
                    strict: matches!(function, Function::Above | Function::Below),
                    site,
                });
                if matches!(function, Function::Min | Function::Above) {
                    limits.lower = bound
                } else {
                    limits.upper = bound
                }
            }
            Function::Neq => {
                for argument in call.arguments {
                    limits.excluded.push((
                        self.scalar_argument(*argument, Kind::Top, Code::InvalidArg, scope, at)?,
                        site,
                    ));
                }
                limits.excluded.sort_by(|a, b| a.0.order(&b.0));
                limits.excluded.dedup_by(|a, b| a.0 == b.0);
            }
            Function::Multiple => {
                match self.scalar_argument(call.required(0)?, Kind::Number, Code::InvalidArg, scope, at)? {
                    Scalar::Number(factor) if !factor.value().is_zero() && !factor.value().is_negative() => {
                        limits.multiples.push((factor, site))
                    }
                    _ => {
                        return self.refuse(
                            Code::InvalidArg,
                            at,
                            site,
                            "multiple() takes a number above zero",
                        );
                    }
                }
            }
            Function::Re => {
                let source = self.text_argument(call.required(0)?, Code::InvalidArg, scope, at)?;
                let pattern = match self.program.patterns.get(&source) {
                    Some(pattern) => pattern.clone(),
                    None => {
                        self.spend(source.len(), at)?;
                        Pattern::new(&source)
                            .or_else(|detail| self.refuse(Code::ConstraintPattern, at, site, detail))?
                    }
                };
                limits.patterns.push((pattern, site));
            }
            Function::Format => {
                let name = self.text_argument(call.required(0)?, Code::InvalidArg, scope, at)?;
                let format = format_named(&name).map_err(|(detail, note)| {
                    Arc::new(self.error(Code::UnknownFormat, at, site, detail).with_note(note))
                })?;
                limits.formats.push((format, site));
            }
            Function::Length => limits.length = Some((self.count(call.required(0)?, scope, at)?, site)),
            _ => {
                let key = call
                    .arguments
                    .first()
                    .map(|key| self.text_argument(*key, Code::InvalidArg, scope, at))
                    .transpose()?;
                limits.unique.push((key, site));
            }
        }
        Ok(limits)
    }

    /// A number, or a constraint on one, as limits on a count.
    pub(in crate::engine) fn count(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> Flow<Arc<Limits>> {
        let site = self.program.site(expr);
        let mut term = self.evaluate(expr, scope, at);
        if term.has_choice() || term.waits() {
            let held = self.hold(term, at);
            term = match self.operand_at(held)? {
                Operand::Scalar(scalar) => Term::scalar(scalar, site),
                other => return self.unusable(&other, expr, Kind::Integer, Code::InvalidArg, at),
            };
        }
        let mut count = Limits::at_least(0, site);
        let is_about_numbers = |limits: &Limits| !limits.is_sized() && limits.domain() != Some(Kind::String);
        let holds = match (&term.base, term.limits.as_deref()) {
            (Base::Conflict(error), _) => return Err(error.clone().into()),
            (Base::Absent, _) => return Err(Halt::Absent),
            (Base::Scalar(value @ Scalar::Number(_)), _) => {
                let bound = Some(Bound { value: value.clone(), strict: false, site });
                count.tighten(&Limits { lower: bound.clone(), upper: bound, ..Limits::default() })
            }
            (Base::Kind(kind), limits)
                if (*kind == Kind::Top || Kind::Number.covers(*kind))
                    && limits.is_none_or(is_about_numbers)
                    && term.parts.iter().all(|part| matches!(part, crate::engine::term::Part::Notes(_))) =>
            {
                kind.covers(Kind::Integer) && limits.is_none_or(|limits| count.tighten(limits))
            }
            _ => {
                return self.refuse(
                    Code::InvalidArg,
                    at,
                    site,
                    format!(
                        "a count is a whole number or a constraint on one, and this is {}",
                        term.describe()
                    ),
                );
            }
        };
        if holds && count.can_hold(Kind::Integer) {
            Ok(Arc::new(count))
        } else {
            self.refuse(Code::Constraint, at, site, format!("no count is {}", term.describe()))
        }
    }
}
