//! No finding shows a value from the session, from memory or from a result, or what is worked out from one.
//!
//! Whatever reads such a value is judged aside. Its one finding has only the rule as it is written, and the
//! author's own message.

use aontu_eval::{Code, Error, Op, Path, Residual, Rule, Schema, Shape, Value};
use foldhash::HashSet;

use super::log::Log;
use super::{How, Judge, Judged, repair};
use crate::shared::{Fit, Place};

impl Judge<'_> {
    /// Whether a finding could tell of a private value. Where the schema fills one in, any rule may read it.
    #[inline]
    pub(super) fn would_tell(&self, is_private: bool, how: How) -> bool {
        !how.quiet && self.log.is_some() && (is_private || self.setting.holds_private)
    }

    #[cold]
    pub(super) fn privately(
        &mut self,
        value: &Value,
        rule: impl FnOnce() -> String,
        place: &Place<'_>,
        judge: impl FnOnce(&mut Self) -> Judged,
    ) -> Judged {
        let aside = self.log.as_deref().map(Log::private_aside);
        let (outer, words) =
            (std::mem::replace(&mut self.log, aside.map(Box::new)), self.work.own_words.len());
        let fit = judge(self);
        let cause = std::mem::replace(&mut self.log, outer).and_then(|aside| aside.into_cause());
        let (fit, message) = (fit?, self.work.own_words.get(words).map(ToString::to_string));
        let Some(cause) = cause.filter(|_| !fit.admits()) else { return Ok(fit) };
        let is_here = cause.data_path == place.path();
        let (code, remark) = match (fit, message) {
            (_, Some(message)) => (Code::Must, repair::private(&rule(), Some(message))),
            _ if cause.is_public && is_here => (cause.code, repair::public(cause.repair)),
            (Fit::Undecided(_), None) => (Code::Conjunct, repair::unsupplied(&rule())),
            (Fit::Incomplete, None) if place.absent => (cause.code, repair::missing(value, place, false)),
            (Fit::Incomplete, None) => (Code::NoGen, repair::private(&rule(), None)),
            (_, None) => (Code::Constraint, repair::private(&rule(), None)),
        };
        self.report(code, value, place, How { quiet: false, ..How::CONDITION }, |_| Ok(remark))?;
        Ok(fit)
    }
}

/// A `must` message is always shown, so one that reads a private value is a mistake.
pub fn telling_message(schema: &Schema, path: &Path) -> Option<Error> {
    if !schema.summary().is_private() || !schema.summary().has_must() {
        return None;
    }
    let values = schema.values();
    let fields = || {
        values.iter().flat_map(|value| if let Shape::Map(map) = &value.shape { &map.fields[..] } else { &[] })
    };
    // The keys, at any depth, under which a private value may be filled in.
    let mut keys: HashSet<&str> = HashSet::default();
    while let Some(field) = fields().find(|field| {
        let summary = field.value.summary();
        !keys.contains(field.key.as_str())
            && (summary.holds_private() || (summary.may_fill() && reads(&field.value, &keys)))
    }) {
        keys.insert(&field.key);
    }
    let tells = |residual: &&Residual| match &residual.op {
        Op::Check { check, argument } if matches!(check.rule, Rule::Must { .. }) => {
            argument.summary().is_private() || reads(argument, &keys)
        }
        _ => false,
    };
    let detail =
        "this message reads the session, memory or a result, which nobody may be shown: leave that out";
    let residual = values.iter().flat_map(|value| value.residuals()).find(tells)?;
    Some(Error::new(Code::InvalidArg, path.clone(), detail).at(residual.site, ""))
}

/// Whether some reference in it passes one of these keys.
fn reads(value: &Value, keys: &HashSet<&str>) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::default());
    while let Some(value) = pending.pop() {
        for residual in value.residuals() {
            if matches!(&residual.op, Op::Read(read) if read.steps.iter().any(|step| keys.contains(&*step.text())))
            {
                return true;
            }
        }
        let inner = value.values().filter(|inner| inner.summary().waits());
        pending.extend(inner.map(|inner| &**inner).filter(|inner| seen.insert(std::ptr::from_ref(*inner))));
    }
    false
}
