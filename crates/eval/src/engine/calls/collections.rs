//! Functions that read a whole collection: `sum`, `least`, `greatest`, `pick`, `sort` and `join`.

use super::{Call, Operand, list_of};
use crate::engine::term::Term;
use crate::engine::{Engine, Flow, Halt, Source, VertexId};
use crate::{Arithmetic, Code, Function, Kind, Number, Scalar, Step};

impl<'p> Engine<'p> {
    /// A member that is a scalar, or `None` for a container.
    fn member_scalar(&mut self, member: VertexId) -> Flow<Option<Scalar>> {
        match self.operand_at(member)? {
            Operand::Scalar(scalar) => Ok(Some(scalar)),
            Operand::Container(..) => Ok(None),
            Operand::Open(_) => Err(Halt::Stuck),
        }
    }

    fn bad_member<T>(&self, code: Code, member: VertexId, call: Call<'p>, problem: &str) -> Flow<T> {
        let detail = format!(
            "{}() cannot use the member at {}: {problem}",
            call.name(),
            self.store.vertex(member).step
        );
        self.refuse(code, call.at, call.site, detail)
    }

    pub(super) fn aggregate(&mut self, call: Call<'p>) -> Flow<Term> {
        let (_, members) = self.collection(call, Code::AggregateData)?;
        let mut result = (call.function == Function::Sum).then(|| Number::integer(0));
        for member in members {
            let Some(Scalar::Number(number)) = self.member_scalar(member)? else {
                return self.bad_member(Code::InvalidArg, member, call, "it is no number");
            };
            result = Some(match (result, call.function) {
                (Some(sum), Function::Sum) => {
                    self.apply(&sum, Arithmetic::Add, &number, call.site, call.at)?
                }
                (Some(least), Function::Least) if least.value() <= number.value() => least,
                (Some(greatest), Function::Greatest) if greatest.value() >= number.value() => greatest,
                _ => number,
            });
        }
        match result {
            Some(number) => Ok(Term::scalar(Scalar::Number(number), call.site)),
            None => self.refuse(
                Code::AggregateEmpty,
                call.at,
                call.site,
                format!("{}() needs at least one member", call.name()),
            ),
        }
    }

    /// A key or an index, given as an argument.
    fn step_argument(&mut self, call: Call<'p>, index: usize) -> Flow<Step> {
        let expr = call.required(index)?;
        match self.operand(expr, call.scope, call.at)? {
            Operand::Scalar(Scalar::Text(key)) => Ok(Step::Key(key)),
            Operand::Scalar(Scalar::Number(number)) if number.value().is_whole() => {
                Ok(Step::Key(number.value().to_string().into()))
            }
            other => self.unusable(&other, expr, Kind::Top, Code::InvalidArg, call.at),
        }
    }

    fn field_of(&mut self, member: VertexId, step: &Step, code: Code, call: Call<'p>) -> Flow<VertexId> {
        let field = match self.operand_at(member)? {
            Operand::Container(_, container) => self.member_at(container, step)?,
            Operand::Scalar(_) => None,
            Operand::Open(_) => return Err(Halt::Stuck),
        };
        field.map_or_else(|| self.bad_member(code, member, call, &format!("it has no {:?}", step.text())), Ok)
    }

    pub(super) fn pick(&mut self, call: Call<'p>) -> Flow<Term> {
        let ((_, members), step) =
            (self.collection(call, Code::AggregateData)?, self.step_argument(call, 1)?);
        let fields = members
            .into_iter()
            .map(|member| self.field_of(member, &step, Code::PickKey, call).map(Source::Member));
        Ok(list_of(fields.collect::<Flow<Vec<_>>>()?, call.site, call.scope))
    }

    pub(super) fn sort(&mut self, call: Call<'p>) -> Flow<Term> {
        let (_, members) = self.collection(call, Code::AggregateData)?;
        let step = call
            .arguments
            .get(1)
            .map(|_| self.step_argument(call, 1))
            .transpose()?
            .filter(|step| !step.text().is_empty());
        let direction = call
            .arguments
            .get(2)
            .map(|expr| self.text_argument(*expr, Code::SortDir, call.scope, call.at))
            .transpose()?;
        let descending = match direction.as_deref() {
            None | Some("asc") => false,
            Some("desc") => true,
            Some(other) => {
                return self.refuse(
                    Code::SortDir,
                    call.at,
                    call.site,
                    format!("the direction is asc or desc, not {other:?}"),
                );
            }
        };
        let mut keyed: Vec<(Scalar, VertexId)> = Vec::with_capacity(members.len());
        for member in members {
            let field =
                step.as_ref().map_or(Ok(member), |step| self.field_of(member, step, Code::SortKey, call))?;
            let is_like_first = |key: &Scalar| {
                keyed.first().is_none_or(|(first, _)| first.as_text().is_some() == key.as_text().is_some())
            };
            match self.member_scalar(field)? {
                Some(key @ (Scalar::Number(_) | Scalar::Text(_) | Scalar::Address(_)))
                    if is_like_first(&key) =>
                {
                    keyed.push((key, member))
                }
                _ => {
                    return self.bad_member(
                        Code::SortDomain,
                        member,
                        call,
                        "what is sorted must be all numbers or all strings",
                    );
                }
            }
        }
        keyed.sort_by(|(a, _), (b, _)| if descending { b.compare(a) } else { a.compare(b) });
        Ok(list_of(keyed.into_iter().map(|(_, member)| Source::Member(member)), call.site, call.scope))
    }

    pub(super) fn join(&mut self, call: Call<'p>) -> Flow<Term> {
        let ((_, members), separator) =
            (self.collection(call, Code::AggregateData)?, self.optional_text(call, 1)?.unwrap_or_default());
        let mut joined = String::new();
        for (index, member) in members.into_iter().enumerate() {
            let Some(text) = self.member_scalar(member)?.as_ref().and_then(Scalar::spelling) else {
                return self.bad_member(Code::JoinMember, member, call, "it is no string, number or boolean");
            };
            self.spend_on_text(text.len() + separator.len(), call.at)?;
            joined.push_str(if index > 0 { &separator } else { "" });
            joined.push_str(&text);
        }
        Ok(Term::scalar(Scalar::Text(joined.into()), call.site))
    }
}
