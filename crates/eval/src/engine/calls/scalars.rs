//! Operators and functions on numbers, strings and addresses.

use super::{Call, Operand, built, list_of, text_source};
use crate::engine::term::{Base, Term};
use crate::engine::{Engine, Flow, Halt, Scope, Source, VertexId};
use crate::program::ExprId;
use crate::{Arithmetic, Code, Function, Kind, Leaf, Number, Scalar, Site, Step, text};

/// The operands of `+` so far.
enum Total {
    Scalar(Scalar),
    Text(String),
    List(Vec<VertexId>),
}

impl Scalar {
    /// As `+` and `join` spell it.
    pub(super) fn spelling(&self) -> Option<String> {
        match self {
            Scalar::Null => None,
            Scalar::Text(text) | Scalar::Address(text) => Some(text.to_string()),
            Scalar::Bool(_) | Scalar::Number(_) => {
                let mut spelling = String::new();
                self.write_json(&mut spelling);
                Some(spelling)
            }
        }
    }
}

impl<'p> Engine<'p> {
    pub(in crate::engine) fn plus(
        &mut self,
        operands: &[ExprId],
        site: Site,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Term> {
        // Every operand is read before any is added, so that a fault in one is not hidden by another that waits.
        let operands: Vec<_> = operands.iter().map(|operand| self.operand(*operand, scope, at)).collect();
        if let Some(error) = operands
            .iter()
            .find_map(|operand| if let Err(Halt::Error(error)) = operand { Some(error) } else { None })
        {
            return Err(error.clone().into());
        }
        let mut total: Option<Total> = None;
        for operand in operands {
            total = Some(match (total, operand?) {
                (None, Operand::Scalar(scalar)) => Total::Scalar(scalar),
                (None, Operand::Container(Kind::List, list)) => Total::List(self.members_of(list)?),
                (Some(Total::List(mut items)), Operand::Container(Kind::List, list)) => {
                    items.extend(self.members_of(list)?);
                    Total::List(items)
                }
                (Some(Total::Scalar(Scalar::Number(a))), Operand::Scalar(Scalar::Number(b))) => {
                    Total::Scalar(Scalar::Number(self.apply(&a, Arithmetic::Add, &b, site, at)?))
                }
                (Some(Total::Scalar(Scalar::Bool(a))), Operand::Scalar(Scalar::Bool(b))) => {
                    Total::Scalar(Scalar::Bool(a || b))
                }
                (Some(Total::Scalar(a)), Operand::Scalar(b))
                    if a.as_text().is_some() || b.as_text().is_some() =>
                {
                    let start = self.append(String::new(), &a, at)?;
                    Total::Text(self.append(start, &b, at)?)
                }
                (Some(Total::Text(text)), Operand::Scalar(b)) => Total::Text(self.append(text, &b, at)?),
                _ => return Err(Halt::Stuck),
            });
        }
        Ok(match total.ok_or(Halt::Stuck)? {
            Total::Scalar(scalar) => Term::scalar(scalar, site),
            Total::Text(text) => Term::scalar(Scalar::Text(text.into()), site),
            Total::List(items) => list_of(items.into_iter().map(Source::Member), site, scope),
        })
    }

    fn append(&mut self, mut text: String, scalar: &Scalar, at: VertexId) -> Flow<String> {
        let before = text.len();
        match scalar.as_text() {
            Some(more) => text.push_str(more),
            None => text.push_str(&scalar.spelling().ok_or(Halt::Stuck)?),
        }
        self.spend_on_text(text.len() - before, at)?;
        Ok(text)
    }

    pub(in crate::engine) fn negate(
        &mut self,
        inner: ExprId,
        site: Site,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Term> {
        let number = self.number_argument(inner, Code::Negative, scope, at)?;
        Ok(Term::scalar(Scalar::Number(number.negated()), site))
    }

    fn number_argument(&mut self, expr: ExprId, code: Code, scope: Scope, at: VertexId) -> Flow<Number> {
        match self.operand(expr, scope, at)? {
            Operand::Scalar(Scalar::Number(number)) => Ok(number),
            other => self.unusable(&other, expr, Kind::Number, code, at),
        }
    }

    pub(super) fn apply(
        &mut self,
        a: &Number,
        operation: Arithmetic,
        b: &Number,
        site: Site,
        at: VertexId,
    ) -> Flow<Number> {
        let result = a.apply(operation, b).or_else(|code| self.refuse(code, at, site, code.advice()))?;
        if matches!(result.leaf(), Leaf::BigInteger | Leaf::BigDecimal | Leaf::Data)
            && result.to_i64().is_none()
        {
            // Squaring doubles the digits, so they count as work.
            self.spend(result.value().to_string().len() / 8, at)?;
        }
        Ok(result)
    }

    pub(super) fn arithmetic(&mut self, call: Call<'p>, operation: Arithmetic) -> Flow<Term> {
        let a = self.number_argument(call.required(0)?, Code::FuncArg, call.scope, call.at);
        let b = self.number_argument(call.required(1)?, Code::FuncArg, call.scope, call.at);
        let (a, b) = match (a, b) {
            (Err(error @ Halt::Error(_)), _) | (_, Err(error @ Halt::Error(_))) => return Err(error),
            (a, b) => (a?, b?),
        };
        Ok(Term::scalar(Scalar::Number(self.apply(&a, operation, &b, call.site, call.at)?), call.site))
    }

    pub(super) fn or_refuse<T>(&self, result: Result<T, (Code, String)>, call: Call<'p>) -> Flow<T> {
        result.or_else(|(code, detail)| self.refuse(code, call.at, call.site, detail))
    }

    fn text_term(&mut self, text: String, call: Call<'p>) -> Flow<Term> {
        self.spend_on_text(text.len(), call.at)?;
        Ok(Term::scalar(Scalar::Text(text.into()), call.site))
    }

    fn required_text(&mut self, call: Call<'p>, index: usize) -> Flow<crate::Text> {
        self.text_argument(call.required(index)?, Code::FuncArg, call.scope, call.at)
    }

    pub(super) fn change_case(&mut self, call: Call<'p>) -> Flow<Term> {
        let is_upper = call.function == Function::Upper;
        let subject =
            self.scalar_argument(call.required(0)?, Kind::Top, Code::FuncArg, call.scope, call.at)?;
        let mut run = [None; 2];
        for (slot, expr) in run.iter_mut().zip(call.arguments.iter().skip(1)) {
            let number = self.number_argument(*expr, Code::FuncArg, call.scope, call.at)?;
            if !number.value().is_whole() || matches!(number.leaf(), Leaf::Float | Leaf::BigDecimal) {
                return self.refuse(
                    Code::FuncArg,
                    call.at,
                    self.program.site(*expr),
                    "a position or a length is a whole number",
                );
            }
            *slot = Some(number.to_i64().unwrap_or(if number.value().is_negative() {
                -i64::MAX
            } else {
                i64::MAX
            }));
        }
        match (&subject, run) {
            (Scalar::Number(number), [None, _]) => Ok(Term::scalar(
                Scalar::Number(if is_upper { number.ceil() } else { number.floor() }),
                call.site,
            )),
            (_, [start, length]) if let Some(subject) = subject.as_text() => {
                self.text_term(text::change_case(subject, is_upper, start, length), call)
            }
            _ => self.refuse(Code::InvalidArg, call.at, call.site, "only a string has a run to change"),
        }
    }

    /// `esc`, `usc`, `rep` and `translate`.
    pub(super) fn rewrite(&mut self, call: Call<'p>) -> Flow<Term> {
        let (subject, second, third) =
            (self.required_text(call, 0)?, self.optional_text(call, 1)?, self.optional_text(call, 2)?);
        let (second, third) = (second.as_deref(), third.as_deref());
        self.spend_on_text(subject.len(), call.at)?;
        let result = match call.function {
            Function::Esc => text::escape(&subject, second),
            Function::Usc => text::unescape(&subject, second),
            Function::Rep => {
                // Compiling a pattern costs about as much as this many vertices.
                self.spend(50, call.at)?;
                text::replace_matches(
                    &subject,
                    second.unwrap_or_default(),
                    third.unwrap_or_default(),
                    self.text_left(),
                )
            }
            _ => text::translate(&subject, second.unwrap_or_default(), third),
        };
        self.text_term(self.or_refuse(result, call)?, call)
    }

    pub(super) fn split(&mut self, call: Call<'p>) -> Flow<Term> {
        let (subject, separator) = (self.required_text(call, 0)?, call.required(1)?);
        self.spend(subject.len() / 4, call.at)?;
        let term = self.evaluate(separator, call.scope, call.at);
        let fields = match (&term.base, term.limits.as_ref().map(|limits| limits.patterns.as_slice())) {
            (Base::Kind(_), Some([(pattern, _)]))
                if !self.is_reference(separator) || !term.taint.has(crate::engine::Taint::LOCAL) =>
            {
                text::split_pattern(&subject, pattern)
            }
            _ => {
                let held = self.hold(term, call.at);
                match self.operand_at(held)? {
                    Operand::Scalar(Scalar::Text(separator)) => text::split_literal(&subject, &separator),
                    other => return self.unusable(&other, separator, Kind::String, Code::SplitSep, call.at),
                }
            }
        };
        Ok(list_of(fields.into_iter().map(|field| text_source(field, call.site)), call.site, call.scope))
    }

    pub(super) fn rename(&mut self, call: Call<'p>) -> Flow<Term> {
        let name = self.required_text(call, 0)?;
        let (mut style, mut acronyms) = (None, Vec::new());
        for (index, expr) in call.arguments.iter().enumerate().skip(1) {
            match self.operand(*expr, call.scope, call.at)? {
                Operand::Scalar(Scalar::Text(text)) if index == 1 => style = Some(text),
                Operand::Container(Kind::List, list) if index + 1 == call.arguments.len() => {
                    for member in self.members_of(list)? {
                        match self.operand_at(member)? {
                            Operand::Scalar(Scalar::Text(acronym)) => acronyms.push(acronym),
                            other => {
                                return self.unusable(&other, *expr, Kind::String, Code::InvalidArg, call.at);
                            }
                        }
                    }
                }
                other => {
                    return self.unusable(
                        &other,
                        *expr,
                        if index == 1 { Kind::String } else { Kind::List },
                        Code::InvalidArg,
                        call.at,
                    );
                }
            }
        }
        let acronyms: Vec<&str> = acronyms.iter().map(|acronym| acronym.as_str()).collect();
        if let Some(style) = style {
            return self.text_term(self.or_refuse(text::rename(&name, &style, &acronyms), call)?, call);
        }
        let mut entries = Vec::new();
        for style in text::NAME_STYLES {
            self.spend_on_text(name.len(), call.at)?;
            entries.push((
                Step::from(style),
                text_source(self.or_refuse(text::rename(&name, style, &acronyms), call)?, call.site),
                None,
            ));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(self.close(built(Kind::Map, entries, call.site, call.scope), call.site, call.at))
    }

    pub(super) fn address(&mut self, call: Call<'p>) -> Flow<Term> {
        let text = self.text_argument(call.required(0)?, Code::InvalidArg, call.scope, call.at)?;
        let Some((origin, steps)) = crate::links::read_address(&text) else {
            return self.refuse(
                Code::PathAddress,
                call.at,
                call.site,
                format!("{text:?} is no address, such as $.a.b or .sibling"),
            );
        };
        let mut address = String::new();
        crate::program::write_reference(&mut address, origin, &steps);
        Ok(Term::scalar(Scalar::Address(address.into()), call.site))
    }
}
