//! From an atom's arguments to limits.

use std::sync::Arc;

use super::{Arguments, Call, Flow, Operation};
use crate::error::did_you_mean;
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

    /// The limits that this number alone passes.
    pub fn exactly(number: Number, site: Site) -> Limits {
        let bound = Some(Bound { value: Scalar::Number(number), strict: false, site });
        Limits { lower: bound.clone(), upper: bound, ..Limits::default() }
    }
}

/// All of these limits together, as limits on a count. `None` if one is about something other than numbers.
pub fn count<'l>(parts: impl IntoIterator<Item = &'l Limits>, site: Site) -> Option<Limits> {
    let mut count = Limits::at_least(0, site);
    parts.into_iter().all(|limits| !limits.is_sized() && count.tighten(limits)).then_some(count)
}

/// For a function that `is_limit`. The limits may admit nothing.
#[inline]
pub fn atom<A: Arguments>(function: Function, arguments: &mut A) -> Flow<Limits> {
    let (site, mut limits) = (arguments.site(), Limits::default());
    let mut call = Call { operation: Operation::Function(function), arguments };
    match function {
        Function::Min | Function::Above => {
            let value = call.scalar(0, Kind::Top, Code::InvalidArg)?;
            limits.lower = Some(Bound { value, strict: function == Function::Above, site });
        }
        Function::Max | Function::Below => {
            let value = call.scalar(0, Kind::Top, Code::InvalidArg)?;
            limits.upper = Some(Bound { value, strict: function == Function::Below, site });
        }
        Function::Neq => {
            for index in 0..call.arguments.count() {
                limits.excluded.push((call.scalar(index, Kind::Top, Code::InvalidArg)?, site));
            }
            limits.excluded.sort_by(|a, b| a.0.order(&b.0));
            limits.excluded.dedup_by(|a, b| a.0 == b.0);
        }
        Function::Multiple => {
            let factor = call.number(0, Code::InvalidArg)?;
            if factor.value().is_zero() || factor.value().is_negative() {
                return call.refuse(Code::InvalidArg, "multiple() takes a number above zero");
            }
            limits.multiples.push((factor, site));
        }
        Function::Re => {
            let source = call.text(0, Code::InvalidArg)?;
            limits.patterns.push((call.compile(&source, Code::ConstraintPattern)?, site));
        }
        Function::Format => {
            let format = format_named(&call.text(0, Code::InvalidArg)?).map_err(|(detail, note)| {
                Arc::new(call.arguments.error(Code::UnknownFormat, None, detail).with_note(note))
            })?;
            limits.formats.push((format, site));
        }
        Function::Length => limits.length = Some((call.arguments.counts(0)?, site)),
        _ => limits.unique.push((call.optional_text(0, Code::InvalidArg)?, site)),
    }
    Ok(limits)
}

impl<A: Arguments> Call<'_, A> {
    pub(super) fn compile(&mut self, source: &str, code: Code) -> Flow<Pattern> {
        if let Some(pattern) = self.arguments.compiled(source) {
            return Ok(pattern);
        }
        self.arguments.spend(50 + 16 * source.len())?;
        Pattern::new(source).or_else(|detail| self.refuse(code, detail))
    }
}
