//! Calls that wait for a door: the inputs, and the atoms that are judged with them.

use std::sync::Arc;

use super::super::term::{Candidate, Options, Part, Term};
use super::super::{Engine, Flow, Halt};
use super::{Call, Operand};
use crate::functions::{self, Arguments};
use crate::program::{ExprId, ExprKind, Uses};
use crate::{Code, Function, Kind};

impl<'p> Engine<'p> {
    /// It is always stuck, unless one of its keys is a mistake.
    pub(super) fn input(&mut self, call: Call<'p>) -> Flow<Term> {
        let mut arguments = self.arguments_of(call);
        for index in 0..arguments.count() {
            match arguments.argument(index) {
                Err(error @ Halt::Error(_)) => return Err(error),
                Ok(key @ (Operand::Container(..) | Operand::Open(_))) => {
                    if let Ok(detail) = functions::unusable(&key, Kind::Top, arguments.may_settle(index)) {
                        return Err(Arc::new(arguments.error(Code::InvalidArg, Some(index), detail)).into());
                    }
                }
                Ok(Operand::Scalar(_)) | Err(Halt::Stuck | Halt::Absent) => {}
            }
        }
        Err(Halt::Stuck)
    }

    /// Lists of known scalars come to a plain choice. Any other waits for the data.
    pub(super) fn among(&mut self, call: Call<'p>) -> Flow<Term> {
        let (mut arguments, mut candidates, mut waits) = (self.arguments_of(call), Vec::new(), false);
        for index in 0..arguments.count() {
            let members = functions::listed(index, &mut arguments).and_then(|list| arguments.members(&list));
            let members = match members {
                Ok(members) => members,
                Err(Halt::Absent) => continue,
                Err(Halt::Stuck) => {
                    waits = true;
                    continue;
                }
                Err(error) => return Err(error),
            };
            for member in members {
                match arguments.operand(&member) {
                    Ok(Operand::Scalar(one)) => {
                        candidates.push(Candidate::plain(Term::scalar(one, call.site)))
                    }
                    Err(error @ Halt::Error(_)) => return Err(error),
                    Ok(_) | Err(_) => waits = true,
                }
            }
        }
        if waits || candidates.is_empty() {
            return Err(Halt::Stuck);
        }
        Ok(Term::of_part(Part::Choice(Arc::new(Options::new(candidates, false, None, call.site))), call.site))
    }

    /// Whether `maybe()` around it is about an input that may be absent.
    pub(super) fn is_worked_out_of_inputs(&self, expr: ExprId) -> bool {
        let expr = self.program.expr(expr);
        let computes = match expr.kind {
            ExprKind::Call(function, _) => function.computes() && function != Function::Match,
            ExprKind::Sum(_) | ExprKind::Negate(_) => true,
            _ => false,
        };
        computes && expr.uses.has(Uses::INPUT)
    }
}
