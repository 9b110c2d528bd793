//! What a reference reads: the data as it would be dispatched, less what was sent under marked keys.

use std::rc::Rc;

use aontu_data::{Item, Kind};
use aontu_eval::functions::{Flow, Halt};
use aontu_eval::{Read, Shape, Step, Value};

use super::super::absent::{StandIn, has_default};
use super::super::choice::Chosen;
use super::super::{How, Judge};
use super::compute::too_large;
use super::produce::arms_of;
use crate::Filling;
use crate::shared::{Computed, Crumb, Fit, Frame, Place, Scope, is_container, member_at, members};

/// Searching a container of up to this many members, or copying a string of 16 times as many bytes, is free.
const SHORT: usize = 32;

/// The usual case: a short scalar that was sent, in a container that hides nothing.
#[inline]
pub fn sent_scalar<'d>(read: &Read, scope: &Scope<'_, 'd>) -> Option<Item<'d>> {
    let frame = scope.up(read.up?).ok()?.frame?;
    // A key that a reference names in one step is not marked, or it would read the schema.
    if frame.schema.is_some_and(|schema| schema.summary().hides())
        && (read.steps.len() > 1 || read.is_undeclared)
    {
        return None;
    }
    let item = read.steps.iter().try_fold(frame.sent?, |item, step| {
        member_at(Some(item).filter(|item| item.len() <= SHORT)?, step)
    })?;
    (!is_container(item) && item.span().len() <= 16 * SHORT).then_some(item)
}

/// The frame of the container that lacks the target of a reference from the anchor, if the walk is inside it. There
/// the alternative on trial is known, while choosing one afresh would come back to this reference.
fn frame_that_lacks<'f, 'd, 's>(
    steps: &'s [Step],
    scope: &Scope<'f, 'd>,
) -> Option<(&'f Frame<'f, 'd>, &'s [Step])> {
    let (way, last @ [step]) = steps.split_at(steps.len().checked_sub(1)?) else { return None };
    let container = way.iter().try_fold(scope.anchor()?.sent?, |item, step| {
        member_at(Some(item).filter(|item| item.len() <= SHORT)?, step)
    })?;
    if way.is_empty() || container.len() > SHORT || member_at(container, step).is_some() {
        return None;
    }
    let holds_it = |frame: &&Frame<'_, '_>| {
        frame.schema.is_some() && frame.sent.is_some_and(|sent| std::ptr::eq(sent.raw(), container.raw()))
    };
    std::iter::successors(scope.frame, |frame| frame.outer.frame).find(holds_it).map(|frame| (frame, last))
}

impl Judge<'_> {
    /// `None` if nothing is there.
    pub(super) fn read<'d>(&mut self, read: &Read, scope: &Scope<'_, 'd>) -> Flow<Option<Computed<'d>>> {
        let found = match read.up {
            Some(up) => {
                let frame = scope.up(up).ok().and_then(|scope| scope.frame).ok_or(Halt::Stuck)?;
                self.member_of(frame, &read.steps)?
            }
            None if let Some((frame, last)) = frame_that_lacks(&read.steps, scope) => {
                self.member_of(frame, last)?
            }
            None => {
                let anchor = scope.anchor().ok_or(Halt::Stuck)?;
                self.dispatched(anchor.schema, anchor.sent, &read.steps, &anchor.scope(None))?
            }
        };
        if let Some(scalar) = found.as_ref().and_then(Computed::item).filter(|item| !is_container(*item)) {
            self.burn(scalar.span().len() / 16)?;
        }
        Ok(found)
    }

    pub(super) fn descend<'d>(
        &mut self,
        mut value: Computed<'d>,
        steps: &[Step],
    ) -> Flow<Option<Computed<'d>>> {
        for step in steps {
            self.burn(value.len() / 4)?;
            let Some(member) = value.member(step) else { return Ok(None) };
            value = member;
        }
        Ok(Some(value))
    }

    /// What stands at these steps in a frame. There is at least one.
    fn member_of<'d>(&mut self, frame: &Frame<'_, 'd>, steps: &[Step]) -> Flow<Option<Computed<'d>>> {
        let Some((step, steps)) = steps.split_first() else { return Ok(None) };
        let ((sent, fuel), name) = (frame.find(step), step.text());
        self.burn(fuel)?;
        let crumb = match (frame.schema.map(|schema| &schema.shape), step.index()) {
            (Some(Shape::List(_)), Some(index)) => Crumb::Index(index),
            _ => Crumb::Key(&name),
        };
        match frame.schema.and_then(|container| schema_of(container, crumb, sent.is_some())) {
            Some((schema, _)) if schema.marks.any() => {
                match self.operand(schema, &frame.scope(Some(crumb)))? {
                    Some(value) => self.descend(value, steps),
                    None => Err(Halt::Stuck),
                }
            }
            declared => self.member(declared, sent, steps, &frame.scope(Some(crumb))),
        }
    }

    fn member<'d>(
        &mut self,
        declared: Option<(&Value, bool)>,
        sent: Option<Item<'d>>,
        steps: &[Step],
        scope: &Scope<'_, 'd>,
    ) -> Flow<Option<Computed<'d>>> {
        let (Some((schema, is_optional)), None) = (declared, sent) else {
            return self.dispatched(declared.map(|(schema, _)| schema), sent, steps, scope);
        };
        // A required key that cannot be filled spoils the verdict by itself, so its literal may be read.
        let filling = self.setting.filling;
        let stand_in = if schema.summary().waits() && has_default(schema) {
            // A rule may rule the default out, and that rule may read the one that reads this.
            self.unless_under_way(schema, |judge, is_new| {
                judge.stand_in(schema, is_optional, filling, scope, is_new)
            })
        } else {
            self.stand_in(schema, is_optional, filling, scope, false)
        };
        match stand_in? {
            StandIn::Value(produced) => self.descend(produced.value, steps),
            StandIn::Open(map @ Value { shape: Shape::Map(_), .. }) => {
                self.dispatched(Some(map), None, steps, scope)
            }
            StandIn::Open(list @ Value { shape: Shape::List(_), .. })
                if self.setting.filling == Filling::Everything =>
            {
                self.dispatched(Some(list), None, steps, scope)
            }
            StandIn::Open(_) => Err(Halt::Stuck),
            StandIn::Nothing => Ok(None),
        }
    }

    /// What stands at these steps in a value. Only a map or a list may be one that was not sent.
    fn dispatched<'d>(
        &mut self,
        schema: Option<&Value>,
        sent: Option<Item<'d>>,
        steps: &[Step],
        scope: &Scope<'_, 'd>,
    ) -> Flow<Option<Computed<'d>>> {
        let as_sent =
            |judge: &mut Self| sent.map_or(Ok(None), |item| judge.descend(Computed::Sent(item), steps));
        let changes = |schema: &&Value| {
            sent.is_none_or(|item| {
                is_container(item) && (schema.summary().may_fill() || schema.summary().hides())
            })
        };
        let Some(schema) = schema.filter(changes) else { return as_sent(self) };
        if !steps.is_empty()
            && !schema.summary().hides()
            && let Some(scalar) = as_sent(self)?.filter(|found| !found.is_container())
        {
            return Ok(Some(scalar));
        }
        let how = How { filling: Some(self.setting.filling), ..How::CONDITION };
        self.nested(|judge| match (&schema.shape, sent.map(|item| (item, item.kind()))) {
            (Shape::Map(_), None | Some((_, Kind::Map))) | (Shape::List(_), None | Some((_, Kind::List))) => {
                let frame = judge.frame(*scope, Some(schema), sent);
                if steps.is_empty() {
                    judge.whole(schema, &frame).map(Some)
                } else {
                    judge.member_of(&frame, steps)
                }
            }
            (Shape::Recursion(recursion), _) => {
                judge.dispatched(recursion.target().as_deref(), sent, steps, scope)
            }
            (Shape::Choice(choice), Some((item, _))) => {
                match judge
                    .on_sent(item, |judge| judge.choose(choice, &Place::new(item, *scope), how, true))?
                {
                    Chosen::Alternative(winner) => judge.dispatched(Some(winner), sent, steps, scope),
                    Chosen::Settled(Fit::Met) if !schema.summary().hides() => as_sent(judge),
                    Chosen::Settled(_) | Chosen::UnknownTag | Chosen::Ambiguous(_) | Chosen::None(_) => {
                        Err(Halt::Stuck)
                    }
                }
            }
            (Shape::Waiting(waiting), _) if arms_of(schema).is_some() => {
                // A match on one of the value's own members needs that member first.
                let result = judge.unless_under_way(schema, |judge, is_new| {
                    if is_new {
                        judge.settled(schema, scope).map(|(result, _)| result)
                    } else {
                        Ok(&*waiting.known)
                    }
                });
                judge.dispatched(Some(result?), sent, steps, scope)
            }
            (Shape::Waiting(waiting), Some((item, _)))
                if waiting.residuals.iter().any(|one| one.summary().may_fill() || one.summary().hides()) =>
            {
                let first_fill = judge.work.fills.len();
                let fit = judge.on_sent(item, |judge| judge.value(schema, &Place::new(item, *scope), how))?;
                let json = judge.work.fills.completed(first_fill, item);
                judge.work.fills.truncate(first_fill);
                judge.burn(json.len() / 16)?;
                if !fit.admits() || schema.summary().hides() {
                    return Err(Halt::Stuck);
                }
                judge.descend(Computed::from_json(json).map_err(too_large)?, steps)
            }
            (Shape::Waiting(waiting), _) => judge.dispatched(Some(&waiting.known), sent, steps, scope),
            _ => as_sent(judge),
        })
    }

    /// Tells `run` whether this is the outermost time that the value is being worked out.
    fn unless_under_way<T>(&mut self, value: &Value, run: impl FnOnce(&mut Self, bool) -> T) -> T {
        let address = std::ptr::from_ref(value).addr();
        let is_new = !self.work.under_way.contains(&address);
        self.work.has_assumed |= !is_new;
        self.work.under_way.push(address);
        let result = run(self, is_new);
        self.work.under_way.pop();
        result
    }

    #[inline]
    pub(super) fn on_sent<T>(&mut self, item: Item<'_>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.work.trials.enter(item);
        let before = self.work.trials.steps;
        let result = run(self);
        self.work.trials.fuel_used += self.work.trials.steps.saturating_sub(before);
        self.work.trials.leave(outer);
        result
    }

    /// A container with what the schema adds to it, and without what it hides.
    fn whole<'d>(&mut self, container: &Value, frame: &Frame<'_, 'd>) -> Flow<Computed<'d>> {
        let (mut kept, mut is_changed) = (Vec::new(), frame.sent.is_none());
        // A long list is written out as it grows, which takes a tenth of the memory.
        let mut written =
            frame.sent.filter(|list| list.kind() == Kind::List && list.len() > SHORT).map(|_| String::new());
        let sent = frame.sent.into_iter().flat_map(members).map(|(crumb, item)| (crumb, Some(item)));
        let unsent = self.unsent(container, frame.sent)?;
        for (crumb, item) in sent.chain(unsent.into_iter().map(|crumb| (crumb, None))) {
            self.burn(1)?;
            let member = match schema_of(container, crumb, item.is_some()) {
                Some((schema, _)) if schema.marks.any() => None,
                declared => self.member(declared, item, &[], &frame.scope(Some(crumb)))?,
            };
            is_changed |= match (&member, item) {
                (Some(member), Some(_)) => !matches!(member, Computed::Sent(_)),
                (member, item) => member.is_some() != item.is_some(),
            };
            match (member, &mut written) {
                (Some(member), Some(json)) => {
                    json.push(if json.is_empty() { '[' } else { ',' });
                    member.write_json(json);
                }
                (Some(member), None) => kept.push((crumb, member)),
                (None, _) => {}
            }
        }
        let key = |crumb| if let Crumb::Key(key) = crumb { key.into() } else { Default::default() };
        Ok(match (frame.sent, written, &container.shape) {
            (Some(sent), ..) if !is_changed => Computed::Sent(sent),
            (_, Some(json), _) if !json.is_empty() => Computed::from_json(json + "]").map_err(too_large)?,
            (.., Shape::Map(_)) => {
                Computed::Map(Rc::new(kept.into_iter().map(|(crumb, member)| (key(crumb), member)).collect()))
            }
            _ => Computed::List(Rc::new(kept.into_iter().map(|(_, member)| member).collect())),
        })
    }

    /// The declared members that were not sent, and that the schema might supply.
    fn unsent<'v>(&mut self, container: &'v Value, sent: Option<Item<'_>>) -> Flow<Vec<Crumb<'v>>> {
        let count = sent.map_or(0, |sent| sent.len());
        Ok(match &container.shape {
            Shape::Map(map) => {
                let fields = map.fields.iter().filter(|field| {
                    sent.is_none()
                        || field.value.summary().may_fill()
                        || self.setting.filling == Filling::Everything
                });
                let mut unsent = Vec::new();
                for field in Vec::from_iter(fields) {
                    self.burn(count / 8)?;
                    unsent.extend(
                        sent.and_then(|sent| sent.get(&field.key))
                            .is_none()
                            .then_some(Crumb::Key(&field.key)),
                    );
                }
                unsent
            }
            Shape::List(list) => (count..list.items.len()).map(Crumb::Index).collect(),
            _ => Vec::new(),
        })
    }
}

/// What a container says of a member, and whether it is optional. A template speaks only of those that were sent.
pub fn schema_of<'v>(container: &'v Value, crumb: Crumb<'_>, is_sent: bool) -> Option<(&'v Value, bool)> {
    let (declared, template) = match (&container.shape, crumb) {
        (Shape::Map(map), Crumb::Key(key)) => {
            (map.field(key).map(|field| (&*field.value, field.optional)), &map.template)
        }
        (Shape::List(list), Crumb::Index(index)) => {
            (list.items.get(index).map(|item| (&**item, false)), &list.template)
        }
        _ => return None,
    };
    declared.or(template.as_ref().filter(|_| is_sent).map(|template| (&*template.value, true)))
}
