//! Operators and functions on numbers, strings and addresses.

use smallvec::SmallVec;

use super::{Arguments, BYTES_PER_WORK, Call, Flow, Halt, Operand, Product};
use crate::{Arithmetic, Code, Function, Kind, Leaf, Number, Scalar, text};

/// The operands of `+` so far.
enum Total<M> {
    Scalar(Scalar),
    Text(String),
    List(Vec<M>),
}

impl Scalar {
    /// Appends it as `+` and `join` spell it. False for null, which has no spelling.
    pub(crate) fn spell(&self, out: &mut String) -> bool {
        match self {
            Scalar::Null => return false,
            Scalar::Text(text) | Scalar::Address(text) => out.push_str(text),
            Scalar::Bool(_) | Scalar::Number(_) => self.write_json(out),
        }
        true
    }
}

impl<A: Arguments> Call<'_, A> {
    pub(super) fn plus(&mut self) -> Flow<Product<A::Member>> {
        // Every operand is read before any is added, so that a fault in one is not hidden by another that waits.
        let operands: SmallVec<[_; 3]> =
            (0..self.arguments.count()).map(|index| self.arguments.argument(index)).collect();
        for operand in &operands {
            if let Err(error @ Halt::Error(_)) = operand {
                return Err(error.clone());
            }
        }
        let mut total: Option<Total<A::Member>> = None;
        for operand in operands {
            total = Some(match (total, operand?) {
                (None, Operand::Scalar(scalar)) => Total::Scalar(scalar),
                (None, Operand::Container(Kind::List, list)) => Total::List(self.arguments.members(&list)?),
                (Some(Total::List(mut items)), Operand::Container(Kind::List, list)) => {
                    items.extend(self.arguments.members(&list)?);
                    Total::List(items)
                }
                (Some(Total::Scalar(Scalar::Number(a))), Operand::Scalar(Scalar::Number(b))) => {
                    Total::Scalar(Scalar::Number(self.apply(&a, Arithmetic::Add, &b)?))
                }
                (Some(Total::Scalar(Scalar::Bool(a))), Operand::Scalar(Scalar::Bool(b))) => {
                    Total::Scalar(Scalar::Bool(a || b))
                }
                (Some(Total::Scalar(a)), Operand::Scalar(b))
                    if a.as_text().is_some() || b.as_text().is_some() =>
                {
                    let start = self.append(String::new(), &a)?;
                    Total::Text(self.append(start, &b)?)
                }
                (Some(Total::Text(text)), Operand::Scalar(b)) => Total::Text(self.append(text, &b)?),
                _ => return Err(Halt::Stuck),
            });
        }
        Ok(match total.ok_or(Halt::Stuck)? {
            Total::Scalar(scalar) => Product::Scalar(scalar),
            Total::Text(text) => Product::Scalar(Scalar::Text(text.into())),
            Total::List(items) => Product::Members(items),
        })
    }

    pub(super) fn urls(&mut self) -> Flow<Product<A::Member>> {
        let text = self.text(0, Code::InvalidArg)?;
        self.spend_on_text(text.len())?;
        Ok(Product::Texts(text::links(&text).into_iter().map(String::from).collect()))
    }

    pub(super) fn seconds(&mut self) -> Flow<Product<A::Member>> {
        match text::unix_time(&self.text(0, Code::InvalidArg)?) {
            Some(seconds) => Ok(Product::Scalar(Scalar::Number(Number::included(seconds)))),
            None => self.refuse(
                Code::InvalidArg,
                "seconds() takes a date such as 2030-01-31 or 2030-01-31T14:30:00Z",
            ),
        }
    }

    fn append(&mut self, mut text: String, scalar: &Scalar) -> Flow<String> {
        let before = text.len();
        if !scalar.spell(&mut text) {
            return Err(Halt::Stuck);
        }
        self.spend_on_text(text.len() - before)?;
        Ok(text)
    }

    #[inline]
    pub(super) fn apply(&mut self, a: &Number, operation: Arithmetic, b: &Number) -> Flow<Number> {
        // A short text such as `1e-4000` makes a long sum, and squaring doubles the digits.
        self.arguments.spend((a.value().plain_length() + b.value().plain_length()) / 40 * 5)?;
        a.apply(operation, b).or_else(|code| self.refuse(code, code.advice()))
    }

    #[inline]
    pub(super) fn arithmetic(&mut self, operation: Arithmetic) -> Flow<Product<A::Member>> {
        let (a, b) = match (self.number(0, Code::FuncArg), self.number(1, Code::FuncArg)) {
            (Err(error @ Halt::Error(_)), _) | (_, Err(error @ Halt::Error(_))) => return Err(error),
            (a, b) => (a?, b?),
        };
        Ok(Product::Scalar(Scalar::Number(self.apply(&a, operation, &b)?)))
    }

    fn give_text(&mut self, text: String) -> Flow<Product<A::Member>> {
        self.spend_on_text(text.len())?;
        Ok(Product::Scalar(Scalar::Text(text.into())))
    }

    pub(super) fn change_case(&mut self, is_upper: bool) -> Flow<Product<A::Member>> {
        let subject = self.scalar(0, Kind::Top, Code::FuncArg)?;
        let mut run = [None; 2];
        for (slot, index) in run.iter_mut().zip(1..self.arguments.count()) {
            let number = self.number(index, Code::FuncArg)?;
            if !number.value().is_whole() || matches!(number.leaf(), Leaf::Float | Leaf::BigDecimal) {
                let detail = "a position or a length is a whole number".into();
                return Err(Halt::Error(self.arguments.error(Code::FuncArg, Some(index), detail).into()));
            }
            let beyond = if number.value().is_negative() { -i64::MAX } else { i64::MAX };
            *slot = Some(number.to_i64().unwrap_or(beyond));
        }
        match (&subject, run) {
            (Scalar::Number(number), [None, _]) => {
                Ok(Product::Scalar(Scalar::Number(if is_upper { number.ceil() } else { number.floor() })))
            }
            (_, [start, length]) if let Some(subject) = subject.as_text() => {
                self.give_text(text::change_case(subject, is_upper, start, length))
            }
            _ => self.refuse(Code::InvalidArg, "only a string has a run to change"),
        }
    }

    /// `esc`, `usc`, `rep` and `translate`.
    pub(super) fn rewrite(&mut self, function: Function) -> Flow<Product<A::Member>> {
        let subject = self.text(0, Code::FuncArg)?;
        let (second, third) = (self.optional_text(1, Code::FuncArg)?, self.optional_text(2, Code::FuncArg)?);
        let (second, third) = (second.as_deref(), third.as_deref());
        self.spend_on_text(subject.len())?;
        let result = match function {
            Function::Esc => text::escape(&subject, second),
            Function::Usc => text::unescape(&subject, second),
            Function::Rep => {
                let pattern = self.compile(second.unwrap_or_default(), Code::RepPattern)?;
                let room = self.arguments.work_left().saturating_add(1).saturating_mul(BYTES_PER_WORK);
                text::replace_matches(&subject, &pattern, third.unwrap_or_default(), room)
            }
            _ => text::translate(&subject, second.unwrap_or_default(), third),
        };
        self.give_text(self.or_refuse(result)?)
    }

    pub(super) fn split(&mut self) -> Flow<Product<A::Member>> {
        let subject = self.text(0, Code::FuncArg)?;
        self.arguments.spend(subject.len() / 4)?;
        if let Some(pattern) = self.arguments.pattern(1) {
            return Ok(Product::Texts(text::split_pattern(&subject, &pattern)));
        }
        match self.arguments.argument(1)? {
            Operand::Scalar(Scalar::Text(separator)) => {
                Ok(Product::Texts(text::split_literal(&subject, &separator)))
            }
            other => self.unusable(&other, 1, Kind::String, Code::SplitSep),
        }
    }

    pub(super) fn rename(&mut self) -> Flow<Product<A::Member>> {
        let name = self.text(0, Code::FuncArg)?;
        let (mut style, mut acronyms) = (None, Vec::new());
        for index in 1..self.arguments.count() {
            match self.arguments.argument(index)? {
                Operand::Scalar(Scalar::Text(text)) if index == 1 => style = Some(text),
                Operand::Container(Kind::List, list) if index + 1 == self.arguments.count() => {
                    for member in self.arguments.members(&list)? {
                        match self.arguments.operand(&member)? {
                            Operand::Scalar(Scalar::Text(acronym)) => acronyms.push(acronym),
                            other => return self.unusable(&other, index, Kind::String, Code::InvalidArg),
                        }
                    }
                }
                other => {
                    let wanted = if index == 1 { Kind::String } else { Kind::List };
                    return self.unusable(&other, index, wanted, Code::InvalidArg);
                }
            }
        }
        let acronyms: Vec<&str> = acronyms.iter().map(|acronym| acronym.as_str()).collect();
        if let Some(style) = style {
            return self.give_text(self.or_refuse(text::rename(&name, &style, &acronyms))?);
        }
        let mut entries = Vec::new();
        for style in text::NAME_STYLES {
            self.spend_on_text(name.len())?;
            entries.push((style, self.or_refuse(text::rename(&name, style, &acronyms))?));
        }
        entries.sort();
        Ok(Product::Record(entries))
    }

    pub(super) fn address(&mut self) -> Flow<Product<A::Member>> {
        let text = self.text(0, Code::InvalidArg)?;
        let Some((origin, steps)) = crate::links::read_address(&text) else {
            return self
                .refuse(Code::PathAddress, format!("{text:?} is no address, such as $.a.b or .sibling"));
        };
        let mut address = String::new();
        crate::program::write_reference(&mut address, origin, &steps);
        Ok(Product::Scalar(Scalar::Address(address.into())))
    }
}
