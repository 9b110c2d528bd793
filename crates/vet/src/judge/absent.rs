//! Members that the data leaves out: which of them the schema fills in, and which are missing.

use aontu_data::{Format, Tape, write_json_string};
use aontu_eval::{Code, Field, Kind, Layout, List, Path, Shape, Value};

use super::{How, Judge, Judged, repair};
use crate::Filling;
use crate::shared::{Crumb, Fit, Place, Supplied, Truth, is_unasked};

/// A declared field or item.
#[derive(Clone, Copy)]
pub struct Member<'m> {
    container: &'m Value,
    field: Option<&'m Field>,
    crumb: Crumb<'m>,
    value: &'m Value,
    /// It may stay away without taking another member's place.
    unasked: bool,
}

impl<'m> Member<'m> {
    pub fn field(container: &'m Value, field: &'m Field) -> Member<'m> {
        Member {
            container,
            field: Some(field),
            crumb: Crumb::Key(&field.key),
            value: &field.value,
            unasked: is_unasked(&field.value),
        }
    }

    pub fn items(container: &'m Value, list: &'m List) -> impl Iterator<Item = Member<'m>> {
        let asked = list.items.iter().rposition(|item| !is_unasked(item)).map_or(0, |last| last + 1);
        let member = move |(index, value): (usize, &'m std::sync::Arc<Value>)| Member {
            container,
            field: None,
            crumb: Crumb::Index(index),
            value,
            unasked: index >= asked,
        };
        list.items.iter().enumerate().map(member)
    }

    fn is_optional(&self) -> bool {
        self.field.is_some_and(|field| field.optional)
    }

    /// Whether leaving it out is sure to need nothing and to fill nothing.
    pub fn may_be_ignored(&self) -> bool {
        (self.unasked || (self.is_optional() && !has_default(self.value)))
            && self.value.first_conflict().is_none()
    }
}

impl Judge<'_> {
    /// Judges the absence of a member from the container at a place, and records what fills it.
    pub(super) fn fill(&mut self, member: Member<'_>, container: &Place<'_>, how: How) -> Judged {
        if member.may_be_ignored() {
            return Ok(Fit::Met);
        }
        let mut supplied = Supplied::default();
        let fit = self.supply(member, container, how, &mut supplied)?;
        if fit == Fit::Filled {
            self.work.fills.push(container.item, &supplied);
        }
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
        if let Crumb::Key(key) = member.crumb {
            write_json_string(&mut out.json, key);
            out.json.push(':');
        }
        let place = container.absent_member(member.crumb);
        let fit = self.nested(|judge| judge.supply_value(member, &place, how.below(), out))?;
        if fit != Fit::Filled {
            out.json.truncate(marks.0);
            out.paths.truncate(marks.1);
        }
        Ok(fit)
    }

    fn supply_value(
        &mut self,
        member: Member<'_>,
        place: &Place<'_>,
        how: How,
        out: &mut Supplied,
    ) -> Judged {
        let value = member.value;
        // A rule between fields may live in a key that is never sent.
        if let Some(error) = value.first_conflict() {
            return self.conflict(value, error, place, how);
        }
        let is_stated = has_default(value) || (value.computed && !member.is_optional());
        let may_fill = matches!(how.filling, Some(Filling::Stated | Filling::Everything));
        if member.unasked || (member.is_optional() && !(is_stated && may_fill)) {
            return Ok(Fit::Met);
        }
        let Some(filling) = how.filling else { return self.missing(member, place, how, false) };
        let json = match &value.shape {
            Shape::Map(_) | Shape::List(_) if !is_stated => None,
            Shape::Kind(_) | Shape::Waiting(_) | Shape::Recursion(_) | Shape::Absent => None,
            _ => self.generated(value)?,
        };
        match (json, &value.shape) {
            (Some(_), _) if filling == Filling::Nothing => {
                self.report(Code::VetFilled, value, place, how, |_| {
                    Ok(repair::missing(value, place, false))
                })?;
                Ok(Fit::Incomplete)
            }
            (Some(json), _) if is_stated || filling == Filling::Everything => {
                out.json.push_str(&json);
                note_filled(place, out);
                Ok(Fit::Filled)
            }
            (Some(_), _) => self.missing(member, place, how, true),
            (None, _) if member.is_optional() => Ok(Fit::Met),
            (None, Shape::Map(map)) => {
                let members = map.fields.iter().map(|field| Member::field(value, field));
                self.supply_container(member, members, place, how, out)
            }
            (None, Shape::List(list)) if filling == Filling::Everything => {
                self.supply_container(member, Member::items(value, list), place, how, out)
            }
            (None, Shape::List(_)) => self.missing(member, place, how, value.generates()),
            (None, Shape::Waiting(waiting))
                if matches!(waiting.known.shape, Shape::Kind(Kind::Top))
                    && waiting.known.limits.is_none() =>
            {
                self.report(Code::Conjunct, value, place, how, |_| {
                    Ok(repair::waiting(&waiting.expressions()))
                })?;
                Ok(Fit::Incomplete)
            }
            (None, _) => self.missing(member, place, how, false),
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
        let start = out.json.len();
        out.json.push(open);
        let mut fit = Fit::Met;
        for member in members.filter(|member| !member.may_be_ignored()) {
            let supplied = self.supply(member, place, how, out)?;
            out.json.push_str(if supplied == Fit::Filled { "," } else { "" });
            fit = fit.max(supplied);
        }
        match fit {
            Fit::Met if how.filling == Some(Filling::Everything) => note_filled(place, out),
            Fit::Met => return self.missing(container, place, how, true),
            Fit::Filled => _ = out.json.pop(),
            Fit::Undecided | Fit::Incomplete | Fit::Conflict => return Ok(fit),
        }
        out.json.push(close);
        if value.limits.is_none() && value.checks.is_empty() {
            return Ok(Fit::Filled);
        }
        Ok(Fit::Filled.max(self.atoms_on_json(value, &out.json[start..], place, how, Fit::Filled)?))
    }

    /// The JSON that a value generates. A container must also pass as data, where conditions are stricter.
    fn generated(&mut self, value: &Value) -> Judged<Option<String>> {
        let Some(json) =
            value.generates().then(|| value.generate(&Path::default(), Layout::Compact).ok()).flatten()
        else {
            return Ok(None);
        };
        if !json.starts_with(['{', '[']) {
            return Ok(Some(json));
        }
        let mut tape = Tape::default();
        let Ok(item) = tape.read_str(&json, Format::Json) else { return Ok(None) };
        let outer = self.work.trials.enter_copy(json.len());
        let truth = self.condition(value, item)?;
        self.work.trials.leave_copy(outer);
        Ok((truth == Truth::Yes).then_some(json))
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

fn has_default(value: &Value) -> bool {
    matches!(&value.shape, Shape::Choice(choice) if choice.default().is_some())
}

fn note_filled(place: &Place<'_>, out: &mut Supplied) {
    place.write_steps(&mut out.paths, |place| place.absent);
    out.paths.push('\n');
}
