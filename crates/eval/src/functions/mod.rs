//! The built-ins that make a value, or an atom, of their arguments. Each is written once: the evaluator runs
//! it on a document's vertices, and `vet` on the data of a call.

mod atoms;
mod collections;
mod scalars;

use std::sync::Arc;

pub(crate) use atoms::format_named;
pub use atoms::{atom, count};
pub use collections::{aggregate, empty_aggregate};

use crate::{Arithmetic, Code, Error, Function, Kind, Limits, Pattern, Scalar, Site, Step, Text};

/// Text is counted as one unit of work for this many bytes.
pub(crate) const BYTES_PER_WORK: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Function(Function),
    Plus,
    Negate,
}

impl Operation {
    /// What it does with two numbers.
    #[inline]
    pub fn arithmetic(self) -> Option<Arithmetic> {
        Some(match self {
            Operation::Plus | Operation::Function(Function::Add) => Arithmetic::Add,
            Operation::Function(Function::Sub) => Arithmetic::Sub,
            Operation::Function(Function::Mul) => Arithmetic::Mul,
            Operation::Function(Function::Div) => Arithmetic::Div,
            Operation::Function(Function::Mod) => Arithmetic::Mod,
            Operation::Function(Function::Rem) => Arithmetic::Rem,
            Operation::Function(_) | Operation::Negate => return None,
        })
    }
}

/// Why an expression gives no value.
#[derive(Clone, Debug)]
pub enum Halt {
    Error(Arc<Error>),
    /// An argument is not known yet.
    Stuck,
    /// An argument is a `maybe()` that found nothing.
    Absent,
}

pub type Flow<T> = Result<T, Halt>;

/// An argument's final value. `M` is the caller's handle on a value.
pub enum Operand<M> {
    Scalar(Scalar),
    Container(Kind, M),
    /// Not concrete: a kind, or `Kind::Top` for an open choice.
    Open(Kind),
}

pub enum Product<M> {
    Scalar(Scalar),
    /// A list of values that the arguments held.
    Members(Vec<M>),
    Texts(Vec<String>),
    /// A closed map, in the order of its keys.
    Record(Vec<(&'static str, String)>),
}

/// The arguments of one call, whose number has been checked.
pub trait Arguments {
    type Member;

    fn count(&self) -> usize;
    fn site(&self) -> Site;
    fn argument(&mut self, index: usize) -> Flow<Operand<Self::Member>>;
    fn operand(&mut self, member: &Self::Member) -> Flow<Operand<Self::Member>>;
    /// Those that generation would keep: a list's in order, and a map's in the order of their keys.
    fn members(&mut self, container: &Self::Member) -> Flow<Vec<Self::Member>>;
    /// The keys of a map's `members`.
    fn keys(&mut self, map: &Self::Member) -> Flow<Vec<Text>>;
    fn member_at(&mut self, container: &Self::Member, step: &Step) -> Flow<Option<Self::Member>>;
    /// The argument as a constraint on a count.
    fn counts(&mut self, index: usize) -> Flow<Arc<Limits>>;
    /// The argument, if it is `re()` of one pattern.
    fn pattern(&mut self, index: usize) -> Option<Pattern>;
    /// An error ends all evaluation.
    fn spend(&mut self, work: usize) -> Flow<()>;
    fn work_left(&self) -> usize;
    /// An error about one argument, or else about the call.
    fn error(&self, code: Code, argument: Option<usize>, detail: String) -> Error;

    /// Whether an argument that is not concrete may yet become so.
    fn may_settle(&self, _index: usize) -> bool {
        false
    }

    /// A pattern that is compiled already.
    fn compiled(&self, _source: &str) -> Option<Pattern> {
        None
    }

    fn step_of(&self, _member: &Self::Member, position: usize) -> Step {
        Step::Index(position as u32)
    }
}

/// A call under way. Its methods, here and in the files beside this, are the built-ins.
struct Call<'a, A> {
    operation: Operation,
    arguments: &'a mut A,
}

/// For a function that is no atom, generator or wrapper.
#[inline]
pub fn compute<A: Arguments>(operation: Operation, arguments: &mut A) -> Flow<Product<A::Member>> {
    use Function as F;
    let mut call = Call { operation, arguments };
    match operation {
        Operation::Plus => call.plus(),
        Operation::Negate => Ok(Product::Scalar(Scalar::Number(call.number(0, Code::Negative)?.negated()))),
        Operation::Function(function) => match function {
            _ if let Some(arithmetic) = operation.arithmetic() => call.arithmetic(arithmetic),
            F::Sum | F::Least | F::Greatest => call.aggregate(function),
            F::Count => call.count(),
            F::Names => call.names(),
            F::Urls => call.urls(),
            F::Seconds => call.seconds(),
            F::Pick => call.pick(),
            F::Sort => call.sort(),
            F::Join => call.join(),
            F::Upper | F::Lower => call.change_case(function == F::Upper),
            F::Esc | F::Usc | F::Rep | F::Translate => call.rewrite(function),
            F::Split => call.split(),
            F::Nom => call.rename(),
            F::Path => call.address(),
            _ => call.refuse(Code::Internal, format!("{}() computes no value", call.name())),
        },
    }
}

/// The container that a generator runs over: its kind, and a handle on it.
pub fn collection<A: Arguments>(function: Function, arguments: &mut A) -> Flow<(Kind, A::Member)> {
    let code = match function {
        Function::Pack => Code::PackData,
        Function::Each => Code::EachData,
        Function::Filter => Code::FilterData,
        Function::Emit => Code::EmitData,
        _ => Code::AggregateData,
    };
    let call = Call { operation: Operation::Function(function), arguments };
    match call.arguments.argument(0)? {
        Operand::Container(kind, container) => Ok((kind, container)),
        other @ Operand::Open(Kind::List) => call.unusable(&other, 0, Kind::List, code),
        other => call.unusable(&other, 0, Kind::Map, code),
    }
}

/// An argument of `among`, which must be a list.
pub fn listed<A: Arguments>(index: usize, arguments: &mut A) -> Flow<A::Member> {
    let call = Call { operation: Operation::Function(Function::Among), arguments };
    match call.arguments.argument(index)? {
        Operand::Container(Kind::List, list) => Ok(list),
        Operand::Open(_) if call.arguments.may_settle(index) => Err(Halt::Stuck),
        _ => call.refuse(Code::InvalidArg, "among() takes lists, as in among([a, b])"),
    }
}

/// The key that `pack` makes of a list's member.
pub fn pack_key<A: Arguments>(member: &A::Member, arguments: &mut A) -> Flow<Text> {
    let call = Call { operation: Operation::Function(Function::Pack), arguments };
    match call.arguments.operand(member)? {
        Operand::Scalar(Scalar::Text(key)) => Ok(key),
        other => call.unusable(&other, 0, Kind::String, Code::PackKey),
    }
}

/// An argument that must be a string.
pub fn text<A: Arguments>(function: Function, index: usize, code: Code, arguments: &mut A) -> Flow<Text> {
    Call { operation: Operation::Function(function), arguments }.text(index, code)
}

/// An argument that must be a number or a string within `wanted`.
pub fn scalar<A: Arguments>(function: Function, wanted: Kind, code: Code, arguments: &mut A) -> Flow<Scalar> {
    Call { operation: Operation::Function(function), arguments }.scalar(0, wanted, code)
}

impl From<Arc<Error>> for Halt {
    fn from(error: Arc<Error>) -> Halt {
        Halt::Error(error)
    }
}

impl<A: Arguments> Call<'_, A> {
    fn name(&self) -> &'static str {
        match self.operation {
            Operation::Function(function) => function.builtin().name,
            Operation::Plus => "+",
            Operation::Negate => "-",
        }
    }

    #[cold]
    fn refuse<T>(&self, code: Code, detail: impl Into<String>) -> Flow<T> {
        Err(Halt::Error(Arc::new(self.arguments.error(code, None, detail.into()))))
    }

    fn or_refuse<T>(&self, result: Result<T, crate::text::Refusal>) -> Flow<T> {
        result.or_else(|(code, detail)| self.refuse(code, detail))
    }

    fn spend_on_text(&mut self, bytes: usize) -> Flow<()> {
        self.arguments.spend(bytes / BYTES_PER_WORK)
    }

    /// An argument that is not what the call wants. If data could still make it so, the call waits.
    #[cold]
    fn unusable<T>(&self, operand: &Operand<A::Member>, index: usize, wanted: Kind, code: Code) -> Flow<T> {
        let detail = unusable(operand, wanted, self.arguments.may_settle(index))?;
        Err(Halt::Error(Arc::new(self.arguments.error(code, Some(index), detail))))
    }

    /// A number or a string within `wanted`; any number passes for a kind of number.
    #[inline]
    fn scalar(&mut self, index: usize, wanted: Kind, code: Code) -> Flow<Scalar> {
        match self.arguments.argument(index)? {
            Operand::Scalar(scalar @ Scalar::Number(_)) if wanted != Kind::String => Ok(scalar),
            Operand::Scalar(scalar @ (Scalar::Text(_) | Scalar::Address(_)))
                if wanted.covers(Kind::String) =>
            {
                Ok(scalar)
            }
            other => self.unusable(&other, index, wanted, code),
        }
    }

    #[inline]
    fn number(&mut self, index: usize, code: Code) -> Flow<crate::Number> {
        match self.arguments.argument(index)? {
            Operand::Scalar(Scalar::Number(number)) => Ok(number),
            other => self.unusable(&other, index, Kind::Number, code),
        }
    }

    fn text(&mut self, index: usize, code: Code) -> Flow<Text> {
        match self.arguments.argument(index)? {
            Operand::Scalar(Scalar::Text(text) | Scalar::Address(text)) => Ok(text),
            other => self.unusable(&other, index, Kind::String, code),
        }
    }

    fn optional_text(&mut self, index: usize, code: Code) -> Flow<Option<Text>> {
        if index < self.arguments.count() { self.text(index, code).map(Some) } else { Ok(None) }
    }
}

/// Says how an argument differs from what is wanted, or waits for one that may yet settle as that.
pub(crate) fn unusable<M>(operand: &Operand<M>, wanted: Kind, may_settle: bool) -> Flow<String> {
    let found = match operand {
        Operand::Open(kind) => {
            let are_numbers = Kind::Number.covers(*kind) && Kind::Number.covers(wanted);
            if may_settle && (are_numbers || kind.meet(wanted).is_some()) {
                return Err(Halt::Stuck);
            }
            "no one value".to_owned()
        }
        Operand::Scalar(scalar) => crate::value::shorten(scalar.canon()),
        Operand::Container(kind, _) => format!("a {}", kind.name().trim_end_matches("()")),
    };
    let wanted = match wanted {
        Kind::Top => "a number or a string",
        Kind::Integer => "a whole number",
        Kind::String => "a string",
        Kind::Map | Kind::List => "a map or a list",
        _ => "a number",
    };
    Ok(format!("this argument must be {wanted}, and it is {found}"))
}
