//! Functions that read a whole collection: `sum`, `least`, `greatest`, `count`, `names`, `pick`, `sort` and `join`.

use super::{Arguments, Call, Flow, Halt, Operand, Product, collection};
use crate::{Arithmetic, Code, Function, Kind, Number, Scalar, Step};

/// What `sum`, `least` or `greatest` gives for no members.
#[inline]
pub fn empty_aggregate(function: Function) -> Option<Number> {
    (function == Function::Sum).then(|| Number::integer(0))
}

/// What it gives with one more.
#[inline]
pub fn aggregate<E>(
    function: Function,
    so_far: Option<Number>,
    next: Number,
    add: impl FnOnce(&Number, &Number) -> Result<Number, E>,
) -> Result<Number, E> {
    Ok(match (so_far, function) {
        (Some(sum), Function::Sum) => add(&sum, &next)?,
        (Some(least), Function::Least) if least.value() <= next.value() => least,
        (Some(greatest), Function::Greatest) if greatest.value() >= next.value() => greatest,
        _ => next,
    })
}

impl<A: Arguments> Call<'_, A> {
    fn members(&mut self, function: Function) -> Flow<Vec<A::Member>> {
        let (_, container) = collection(function, self.arguments)?;
        self.arguments.members(&container)
    }

    /// A member that is a scalar, or `None` for a container.
    #[inline]
    fn member_scalar(&mut self, member: &A::Member) -> Flow<Option<Scalar>> {
        match self.arguments.operand(member)? {
            Operand::Scalar(scalar) => Ok(Some(scalar)),
            Operand::Container(..) => Ok(None),
            Operand::Open(_) => Err(Halt::Stuck),
        }
    }

    #[cold]
    fn bad_member<T>(&self, code: Code, (position, member): (usize, &A::Member), problem: &str) -> Flow<T> {
        let step = self.arguments.step_of(member, position);
        self.refuse(code, format!("{}() cannot use the member at {step}: {problem}", self.name()))
    }

    pub(super) fn aggregate(&mut self, function: Function) -> Flow<Product<A::Member>> {
        let mut result = empty_aggregate(function);
        for member in self.members(function)?.iter().enumerate() {
            let Some(Scalar::Number(number)) = self.member_scalar(member.1)? else {
                return self.bad_member(Code::InvalidArg, member, "it is no number");
            };
            result = Some(aggregate(function, result, number, |a, b| self.apply(a, Arithmetic::Add, b))?);
        }
        match result {
            Some(number) => Ok(Product::Scalar(Scalar::Number(number))),
            None => self.refuse(Code::AggregateEmpty, format!("{}() needs at least one member", self.name())),
        }
    }

    pub(super) fn count(&mut self) -> Flow<Product<A::Member>> {
        let count = self.members(Function::Count)?.len();
        Ok(Product::Scalar(Scalar::Number(Number::integer(count as i64))))
    }

    pub(super) fn names(&mut self) -> Flow<Product<A::Member>> {
        match collection(Function::Names, self.arguments)? {
            (Kind::Map, map) => {
                Ok(Product::Texts(self.arguments.keys(&map)?.into_iter().map(String::from).collect()))
            }
            _ => self.refuse(Code::AggregateData, "names() takes a map, and this is a list"),
        }
    }

    /// A key or an index, given as an argument.
    fn step(&mut self, index: usize) -> Flow<Step> {
        match self.arguments.argument(index)? {
            Operand::Scalar(Scalar::Text(key)) => Ok(Step::Key(key)),
            Operand::Scalar(Scalar::Number(number)) if number.value().is_whole() => {
                Ok(Step::Key(number.value().to_string().into()))
            }
            other => self.unusable(&other, index, Kind::Top, Code::InvalidArg),
        }
    }

    #[inline]
    fn field_of(&mut self, member: (usize, &A::Member), step: &Step, code: Code) -> Flow<A::Member> {
        let field = match self.arguments.operand(member.1)? {
            Operand::Container(_, container) => self.arguments.member_at(&container, step)?,
            Operand::Scalar(_) => None,
            Operand::Open(_) => return Err(Halt::Stuck),
        };
        field.map_or_else(|| self.bad_member(code, member, &format!("it has no {:?}", step.text())), Ok)
    }

    pub(super) fn pick(&mut self) -> Flow<Product<A::Member>> {
        let (mut members, step) = (self.members(Function::Pick)?, self.step(1)?);
        for (position, member) in members.iter_mut().enumerate() {
            *member = self.field_of((position, member), &step, Code::PickKey)?;
        }
        Ok(Product::Members(members))
    }

    pub(super) fn sort(&mut self) -> Flow<Product<A::Member>> {
        let members = self.members(Function::Sort)?;
        let step = if self.arguments.count() > 1 { Some(self.step(1)?) } else { None };
        let step = step.filter(|step| !step.text().is_empty());
        let descending = match self.optional_text(2, Code::SortDir)?.as_deref() {
            None | Some("asc") => false,
            Some("desc") => true,
            Some(other) => {
                return self.refuse(Code::SortDir, format!("the direction is asc or desc, not {other:?}"));
            }
        };
        let mut keys: Vec<Scalar> = Vec::with_capacity(members.len());
        for member in members.iter().enumerate() {
            let field = step.as_ref().map(|step| self.field_of(member, step, Code::SortKey)).transpose()?;
            let is_like_first = |key: &Scalar| {
                keys.first().is_none_or(|first| first.as_text().is_some() == key.as_text().is_some())
            };
            match self.member_scalar(field.as_ref().unwrap_or(member.1))? {
                Some(key @ (Scalar::Number(_) | Scalar::Text(_) | Scalar::Address(_)))
                    if is_like_first(&key) =>
                {
                    keys.push(key)
                }
                _ => {
                    let problem = "what is sorted must be all numbers or all strings";
                    return self.bad_member(Code::SortDomain, member, problem);
                }
            }
        }
        let mut order = Vec::from_iter(0..members.len());
        order
            .sort_by(|&a, &b| if descending { keys[b].compare(&keys[a]) } else { keys[a].compare(&keys[b]) });
        drop(keys);
        let mut members: Vec<_> = members.into_iter().map(Some).collect();
        Ok(Product::Members(order.into_iter().filter_map(|position| members[position].take()).collect()))
    }

    pub(super) fn join(&mut self) -> Flow<Product<A::Member>> {
        let members = self.members(Function::Join)?;
        let separator = self.optional_text(1, Code::FuncArg)?.unwrap_or_default();
        let mut joined = String::new();
        for member in members.iter().enumerate() {
            let before = joined.len();
            joined.push_str(if member.0 > 0 { &separator } else { "" });
            if !self.member_scalar(member.1)?.is_some_and(|scalar| scalar.spell(&mut joined)) {
                return self.bad_member(Code::JoinMember, member, "it is no string, number or boolean");
            }
            self.spend_on_text(joined.len() - before)?;
        }
        Ok(Product::Scalar(Scalar::Text(joined.into())))
    }
}
