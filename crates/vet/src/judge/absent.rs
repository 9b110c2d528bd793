//! Members that the data leaves out: which of them the schema fills in, and which are missing.

use aontu_data::write_json_string;
use aontu_eval::functions::{Flow, Halt};
use aontu_eval::{Code, Field, Generator, Layout, List, Op, Path, Shape, Value};

use super::residual::{Origin, Produced, arms_of};
use super::{How, Judge, Judged, repair};
use crate::Filling;
use crate::shared::{Crumb, Fit, Place, Scope, Supplied};

/// A declared field or item.
#[derive(Clone, Copy)]
pub struct Member<'m> {
    container: &'m Value,
    field: Option<&'m Field>,
    pub crumb: Crumb<'m>,
    pub value: &'m Value,
    /// It may stay away without taking another member's place.
    unasked: bool,
}

/// What takes the place of a member that was not sent.
pub enum StandIn<'v, 'd> {
    /// It is left out.
    Nothing,
    Value(Produced<'d>),
    /// It is asked for, and is no one value. A map or a list may still be supplied member by member.
    Open(&'v Value),
}

impl<'m> Member<'m> {
    pub fn field(container: &'m Value, field: &'m Field) -> Member<'m> {
        Member { field: Some(field), ..Member::generated(container, Crumb::Key(&field.key), &field.value) }
    }

    pub fn generated(container: &'m Value, crumb: Crumb<'m>, value: &'m Value) -> Member<'m> {
        Member { container, field: None, crumb, value, unasked: value.is_unasked() }
    }

    pub fn items(container: &'m Value, list: &'m List) -> impl Iterator<Item = Member<'m>> {
        let asked =
            list.items.iter().rposition(|item| !item.marks.any() && !matches!(item.shape, Shape::Absent));
        let member = move |(index, value): (usize, &'m std::sync::Arc<Value>)| Member {
            unasked: Some(index) > asked,
            ..Member::generated(container, Crumb::Index(index), value)
        };
        list.items.iter().enumerate().map(member)
    }

    fn is_optional(&self) -> bool {
        self.field.is_some_and(|field| field.optional)
    }

    /// Whether leaving it out is sure to need nothing and to fill nothing.
    pub fn may_be_ignored(&self) -> bool {
        if self.unasked {
            !self.value.summary().waits()
        } else {
            self.is_optional()
                && !has_default(self.value)
                && self.field.is_none_or(|field| field.own_defaults.is_none())
        }
    }
}

impl Judge<'_> {
    /// Judges the absence of a member, and records what fills it. `container` has the member's scope.
    pub fn fill(&mut self, member: Member<'_>, container: &Place<'_>, how: How) -> Judged {
        if member.may_be_ignored() {
            return Ok(Fit::Met);
        }
        let mut supplied = std::mem::take(&mut self.work.supplied);
        supplied.json.clear();
        supplied.paths.clear();
        let fit = self.supply(member, container, how, &mut supplied)?;
        if fit == Fit::Filled {
            self.work.fills.push(container.item, &supplied);
        }
        self.work.supplied = supplied;
        Ok(fit)
    }

    /// Appends the member to `out` if the answer is `Fit::Filled`, and otherwise nothing.
    pub fn supply(
        &mut self,
        member: Member<'_>,
        container: &Place<'_>,
        how: How,
        out: &mut Supplied,
    ) -> Judged {
        let marks = (out.json.len(), out.paths.len());
        if let (Crumb::Key(key), false) = (member.crumb, member.unasked) {
            write_json_string(&mut out.json, key);
            out.json.push(':');
        }
        let place = container.absent_member(member.crumb);
        let mut supply =
            |judge: &mut Self| judge.nested(|judge| judge.supply_value(member, &place, how.below(), out));
        let summary = member.value.summary();
        let fit = if summary.waits() && self.would_tell(summary.is_private(), how) {
            self.privately(member.value, || super::describe::canon(member.value), &place, supply)?
        } else {
            supply(self)?
        };
        if fit != Fit::Filled {
            out.json.truncate(marks.0);
            out.paths.truncate(marks.1);
        }
        Ok(fit)
    }

    pub(super) fn stand_in<'v, 'd>(
        &mut self,
        value: &'v Value,
        is_optional: bool,
        filling: Filling,
        scope: &Scope<'_, 'd>,
        is_checked: bool,
    ) -> Flow<StandIn<'v, 'd>> {
        if is_optional && (filling == Filling::Nothing || !has_default(value)) {
            return Ok(StandIn::Nothing);
        }
        // Where a pattern is unknown, the results may still agree.
        let was_marked = value.marks.any();
        let (value, origin) = self.settled(value, scope).unwrap_or((value, Origin::Written));
        match &value.shape {
            _ if (value.marks.any() && !was_marked) || (is_optional && !has_default(value)) => {
                return Ok(StandIn::Nothing);
            }
            Shape::Map(_) | Shape::List(_) if origin == Origin::Written => return Ok(StandIn::Open(value)),
            _ => {}
        }
        match self.produce(value, scope, is_checked) {
            Ok(Some(produced)) if !is_optional || produced.origin == Origin::Default => {
                Ok(StandIn::Value(Produced { origin: produced.origin.max(origin), ..produced }))
            }
            Err(Halt::Absent) => Ok(StandIn::Nothing),
            Err(Halt::Error(error)) if !is_optional || error.code.is_failure() => Err(Halt::Error(error)),
            _ if is_optional => Ok(StandIn::Nothing),
            Err(halt) => Err(halt),
            Ok(_) => Ok(StandIn::Open(value)),
        }
    }

    fn supply_value(
        &mut self,
        member: Member<'_>,
        place: &Place<'_>,
        how: How,
        out: &mut Supplied,
    ) -> Judged {
        let value = member.value;
        if member.unasked {
            return self.hidden_rules(value, place, how);
        }
        // A condition fills nothing, so it asks only whether the member is there to be asked for.
        let may_vanish = value.summary().forgives() || (arms_of(value).is_some() && value.summary().hides());
        if how.filling.is_none() && !may_vanish {
            return if member.is_optional() { Ok(Fit::Met) } else { self.missing(member, place, how, false) };
        }
        let filling = how.filling.unwrap_or(Filling::Nothing);
        match self.stand_in(value, member.is_optional(), filling, &place.scope, how.filling.is_some()) {
            Ok(StandIn::Nothing) if how.filling.is_some() => self.left_to_the_tool(member, place, how),
            Ok(StandIn::Nothing) => Ok(Fit::Met),
            Ok(_) if how.filling.is_none() => self.missing(member, place, how, false),
            Ok(StandIn::Value(_)) if filling == Filling::Nothing => {
                self.report(Code::VetFilled, value, place, how, |_| {
                    Ok(repair::missing(value, place, false))
                })?;
                Ok(Fit::Incomplete)
            }
            Ok(StandIn::Value(produced))
                if produced.origin > Origin::Written || filling == Filling::Everything =>
            {
                let start = out.json.len();
                produced.value.write_json(&mut out.json);
                // What is dispatched must be within the limits on data, as short text with no exponent is.
                if value.summary().waits()
                    && (out.json.len() - start > 200 || out.json[start..].contains('e'))
                    && let Err(halt) = self.with_item(&produced.value, |_, _| Ok(()))
                {
                    return self.unsupplied(halt, value, place, how);
                }
                note_filled(place, out);
                Ok(Fit::Filled)
            }
            Ok(StandIn::Value(_)) => self.missing(member, place, how, true),
            Ok(StandIn::Open(value)) => {
                let member = Member { value, ..member };
                match &value.shape {
                    Shape::Map(map) => {
                        let members = map.fields.iter().map(|field| Member::field(value, field));
                        self.supply_container(member, members, place, how, out)
                    }
                    Shape::List(list) if filling == Filling::Everything => {
                        self.supply_container(member, Member::items(value, list), place, how, out)
                    }
                    shape => {
                        self.missing(member, place, how, matches!(shape, Shape::List(_)) && value.generates())
                    }
                }
            }
            Err(Halt::Stuck) if how.filling.is_some() && !value.summary().may_fill() => {
                self.missing(member, place, how, false)
            }
            Err(halt) => self.unsupplied(halt, value, place, how),
        }
    }

    /// A tool runs with its own default for a key that is left out, so the key is missing if that is not admitted.
    fn left_to_the_tool(&mut self, member: Member<'_>, place: &Place<'_>, how: How) -> Judged {
        for own in member.field.and_then(|field| field.own_defaults.as_deref()).into_iter().flatten() {
            let Ok(json) = own.default.generate(&Path::default(), Layout::Compact) else { continue };
            let fit = self.on_copy(
                place,
                |_, copy| copy.push_str(&json),
                |judge, place| {
                    // The compiled checker has no node for the annotated value.
                    let compiled = judge.compiled.take();
                    let never_fitted =
                        judge.trial(&own.annotated, place, how).map(|fit| fit >= Fit::Incomplete);
                    judge.compiled = compiled;
                    if never_fitted? { Ok(Fit::Met) } else { judge.trial(member.value, place, how) }
                },
            )?;
            if !fit.admits() {
                let code = member.container.missing_code(member.field, member.value);
                self.report(code, member.value, place, how, |_| {
                    Ok(repair::unfit_default(member.value, place))
                })?;
                return Ok(if let Fit::Undecided(_) = fit { fit } else { Fit::Incomplete });
            }
        }
        Ok(Fit::Met)
    }

    /// A value that the schema works out has no result, or breaks what else is said of it.
    fn unsupplied(&mut self, halt: Halt, value: &Value, place: &Place<'_>, how: How) -> Judged {
        match halt {
            Halt::Error(error) if !error.code.is_failure() => {
                let plain = match &value.shape {
                    Shape::Waiting(waiting) if waiting.residuals.len() == 1 && arms_of(value).is_none() => {
                        Some(&waiting.known)
                    }
                    _ => None,
                };
                if let Some(known) =
                    plain.filter(|known| matches!(known.shape, Shape::Kind(_)) && known.checks.is_empty())
                {
                    self.report(error.code, value, place, how, |_| {
                        Ok(repair::worked_out(&error, None, Some(super::describe::canon(known))))
                    })?;
                    return Ok(Fit::Conflict);
                }
                let cause = match self.log.as_ref().filter(|log| !how.quiet && log.has_room()) {
                    Some(_) => self.cause_of_breach(value, place),
                    None => None,
                };
                let code = cause.as_ref().map_or(error.code, |cause| cause.code);
                self.report(code, value, place, how, |_| {
                    Ok({
                        let (note, expected) =
                            cause.map(|cause| (cause.note, cause.expected)).unwrap_or_default();
                        repair::worked_out(&error, note, expected)
                    })
                })?;
                Ok(Fit::Conflict)
            }
            halt => {
                let doubt = self.doubt(halt)?;
                self.undecided(doubt, value, || super::describe::canon(value), place, how)
            }
        }
    }

    fn cause_of_breach(&mut self, value: &Value, place: &Place<'_>) -> Option<super::log::Cause> {
        let produced = self.produce(value, &place.scope, false).ok()??;
        self.with_item(&produced.value, |judge, item| {
            Ok(judge.explain(value, &place.holding(item), How::CONDITION)?)
        })
        .ok()?
    }

    /// A rule between fields may live in a marked key, which is never sent.
    fn hidden_rules(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged {
        let frame = self.frame(place.scope, Some(value), None);
        let members: Vec<Member<'_>> = match &value.shape {
            Shape::Map(map) => map
                .fields
                .iter()
                .filter(|field| !field.optional)
                .map(|field| Member::field(value, field))
                .collect(),
            Shape::List(list) => Member::items(value, list).collect(),
            _ => Vec::new(),
        };
        let mut fit = Fit::Met;
        for member in members.iter().filter(|member| member.value.summary().waits()) {
            let place = place.absent_member(member.crumb).within(frame.scope(Some(member.crumb)));
            fit = fit.max(self.nested(|judge| judge.hidden_rules(member.value, &place, how))?);
        }
        let has_atoms = value.limits.is_some() || !value.checks.is_empty();
        if fit != Fit::Met || (!members.is_empty() && !has_atoms) {
            return Ok(fit);
        }
        match self.produce(value, &place.scope, true) {
            Ok(_) | Err(Halt::Absent) => Ok(Fit::Met),
            // A working value that nothing is asked of needs no input.
            Err(Halt::Stuck)
                if !may_break(value)
                    && arms_of(value)
                        .is_none_or(|(.., arms)| arms.iter().any(|arm| arm.pattern.is_none())) =>
            {
                Ok(Fit::Met)
            }
            Err(halt) => self.unsupplied(halt, value, place, how),
        }
    }

    /// A map is supplied for the sake of the defaults in it, and its atoms judge the result.
    fn supply_container<'m>(
        &mut self,
        container: Member<'m>,
        members: impl Iterator<Item = Member<'m>>,
        place: &Place<'_>,
        how: How,
        out: &mut Supplied,
    ) -> Judged {
        let value = container.value;
        let (open, close) = if matches!(value.shape, Shape::Map(_)) { ('{', '}') } else { ('[', ']') };
        let (start, frame) = (out.json.len(), self.frame(place.scope, Some(value), None));
        out.json.push(open);
        let mut fit = Fit::Met;
        for member in members.filter(|member| !member.may_be_ignored()) {
            let supplied = self.supply(member, &place.within(frame.scope(Some(member.crumb))), how, out)?;
            out.json.push_str(if supplied == Fit::Filled { "," } else { "" });
            fit = fit.max(supplied);
        }
        match fit {
            Fit::Met if how.filling == Some(Filling::Everything) => note_filled(place, out),
            Fit::Met => return self.missing(container, place, how, true),
            Fit::Filled => _ = out.json.pop(),
            Fit::Undecided(_) | Fit::Incomplete | Fit::Conflict => return Ok(fit),
        }
        out.json.push(close);
        if value.limits.is_none() && value.checks.is_empty() {
            return Ok(Fit::Filled);
        }
        let write = |_: &Self, json: &mut String| json.push_str(&out.json[start..]);
        Ok(Fit::Filled
            .max(self.on_copy(place, write, |judge, place| judge.atoms(value, place, how, Fit::Filled))?))
    }

    fn missing(&mut self, member: Member<'_>, place: &Place<'_>, how: How, fillable: bool) -> Judged {
        if !how.quiet {
            let code = member.container.missing_code(member.field, member.value);
            self.report(code, member.value, place, how, |_| {
                Ok(repair::missing(member.value, place, fillable))
            })?;
        }
        Ok(Fit::Incomplete)
    }
}

/// Whether it has one, or may come to.
pub(super) fn has_default(value: &Value) -> bool {
    match (&value.shape, arms_of(value)) {
        (Shape::Choice(choice), _) => choice.default().is_some(),
        (Shape::Waiting(waiting), Some((.., arms))) => {
            has_default(&waiting.known) || arms.iter().any(|arm| has_default(&arm.result))
        }
        (Shape::Waiting(waiting), None) => waiting
            .residuals
            .iter()
            .any(|one| matches!(&one.op, Op::Meet { value, .. } if has_default(value))),
        _ => false,
    }
}

/// Whether some input could make the value break what is said of it.
fn may_break(value: &Value) -> bool {
    let has_atoms = value.limits.is_some() || !value.checks.is_empty();
    match (&value.shape, arms_of(value)) {
        (Shape::Conflict(_), _) => true,
        (Shape::Absent | Shape::Kind(_) | Shape::Recursion(_), _) => false,
        (Shape::Scalar(_) | Shape::Map(_) | Shape::List(_), _) => {
            has_atoms || value.children().into_iter().any(|(_, member)| may_break(member))
        }
        (Shape::Choice(choice), _) => choice.alternatives.iter().any(|one| may_break(&one.value)),
        (_, Some((.., arms))) => arms.iter().any(|arm| may_break(&arm.result)),
        (Shape::Waiting(waiting), None) => match waiting.residuals.as_slice() {
            [only] if matches!(waiting.known.shape, Shape::Absent) => match &only.op {
                Op::Read(_) => false,
                Op::Generator { generator: Generator::Filter, data, .. } => may_break(data),
                _ => only.values().any(|inner| may_break(inner)),
            },
            _ => true,
        },
    }
}

fn note_filled(place: &Place<'_>, out: &mut Supplied) {
    place.write_steps(&mut out.paths, |place| place.absent);
    out.paths.push('\n');
}
