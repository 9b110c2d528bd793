//! Maps and lists: each member that was sent, then each that was not.

use std::rc::Rc;

use aontu_eval::{Code, Field, List, Map, Site, Value, nearest};

use super::absent::Member;
use super::{How, Judge, Judged, repair};
use crate::shared::{Crumb, Fit, Place, fits_exact_length};

const WIDE: usize = 32;

impl Judge<'_> {
    pub(super) fn map(&mut self, value: &Value, map: &Map, place: &Place<'_>, how: How) -> Judged {
        let closed = map.closed.or(how.sealed.then_some(value.site));
        let frame = self.frame(place.scope, how.filling.map(|_| value), Some(place.item));
        // The indexes of the fields that were sent.
        let mut accounted = Vec::with_capacity(place.item.len().min(map.fields.len()));
        let (mut fit, mut undeclared) = (Fit::Met, false);
        for (key, item) in place.item.entries() {
            let mut member = place.member(Crumb::Key(key), item).within(frame.scope(Some(Crumb::Key(key))));
            let schema = match field_index(map, key) {
                Some(index) => {
                    accounted.push(index);
                    let field = &map.fields[index];
                    member.optional = field.optional && !how.quiet && !crate::breaks_its_own_default(field);
                    Some(&field.value)
                }
                None if closed.is_some() => {
                    (fit, undeclared) = (Fit::Conflict, true);
                    None
                }
                None => map.template.as_ref().map(|template| &template.value),
            };
            if let Some(schema) = schema {
                fit = fit.max(self.value(schema, &member, how.below())?);
            }
            if how.stops_at(fit) {
                return Ok(fit);
            }
        }
        accounted.sort_unstable();
        if let Some(seal) = closed.filter(|_| undeclared) {
            for (key, item) in place.item.entries().filter(|(key, _)| field_index(map, key).is_none()) {
                self.undeclared(
                    value,
                    (&map.fields, seal),
                    &mut accounted,
                    &place.member(Crumb::Key(key), item),
                    how,
                )?;
            }
        }
        if accounted.len() == map.fields.len() {
            return Ok(fit);
        }
        for &index in self.expected(value, map).iter().filter(|index| accounted.binary_search(index).is_err())
        {
            let member = Member::field(value, &map.fields[index]);
            fit = fit.max(self.fill(member, &place.within(frame.scope(Some(member.crumb))), how)?);
            if how.stops_at(fit) {
                break;
            }
        }
        Ok(fit)
    }

    /// The fields whose absence matters. A wide map keeps them, so that each small object costs only its own size.
    fn expected(&mut self, value: &Value, map: &Map) -> Rc<[usize]> {
        let find = || {
            (0..map.fields.len())
                .filter(|&index| !Member::field(value, &map.fields[index]).may_be_ignored())
                .collect()
        };
        match map.fields.len() {
            ..WIDE => find(),
            _ => self.expected.entry(map.fields.as_ptr().addr()).or_insert_with(find).clone(),
        }
    }

    /// A misspelt key is one mistake, so the key that it was meant to be is not also reported as missing.
    fn undeclared(
        &mut self,
        value: &Value,
        (fields, seal): (&[Field], Site),
        accounted: &mut Vec<usize>,
        place: &Place<'_>,
        how: How,
    ) -> Judged<bool> {
        let Some(Crumb::Key(key)) = place.crumb() else { return Ok(false) };
        self.report(Code::Closed, value, place, how, |_| {
            let unsent = fields.iter().zip(0..).filter(|(field, index)| {
                accounted.binary_search(index).is_err() && !field.value.is_unasked()
            });
            let meant = nearest(key, unsent.map(|(field, _)| field.key.as_str()));
            if let Some(index) = fields.iter().position(|field| Some(field.key.as_str()) == meant) {
                accounted.insert(accounted.partition_point(|other| *other < index), index);
            }
            Ok(repair::undeclared(key, meant, fields, seal))
        })
    }

    /// A kind declares no key, so a map that is closed from outside may have none.
    pub(super) fn undeclared_keys(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged {
        let mut fit = Fit::Met;
        for (key, item) in place.item.entries().take_while(|_| how.sealed) {
            self.undeclared(
                value,
                (&[], value.site),
                &mut Vec::new(),
                &place.member(Crumb::Key(key), item),
                how,
            )?;
            fit = Fit::Conflict;
        }
        Ok(fit)
    }

    pub(super) fn list(&mut self, value: &Value, list: &List, place: &Place<'_>, how: How) -> Judged {
        let sent = place.item.len();
        if list.exact && !fits_exact_length(list, sent) {
            self.report(Code::List, value, place, how, |_| Ok(repair::exact_length(list.items.len())))?;
            return Ok(Fit::Conflict);
        }
        let closed = list.closed.or((how.sealed && list.template.is_none()).then_some(value.site));
        let (mut fit, frame) =
            (Fit::Met, self.frame(place.scope, how.filling.map(|_| value), Some(place.item)));
        for (index, item) in place.item.items().enumerate() {
            let member =
                place.member(Crumb::Index(index), item).within(frame.scope(Some(Crumb::Index(index))));
            let schema = match (list.items.get(index), closed, &list.template) {
                (Some(schema), ..) => schema,
                (None, Some(seal), _) => {
                    self.report(Code::Closed, value, &member, how, |_| {
                        Ok(repair::extra_items(list.items.len(), seal))
                    })?;
                    return Ok(Fit::Conflict);
                }
                (None, None, Some(template)) => &template.value,
                (None, None, None) => break,
            };
            fit = fit.max(self.value(schema, &member, how.below())?);
            if how.stops_at(fit) {
                return Ok(fit);
            }
        }
        for member in Member::items(value, list).skip(sent) {
            fit = fit.max(self.fill(member, &place.within(frame.scope(Some(member.crumb))), how)?);
        }
        Ok(fit)
    }
}

fn field_index(map: &Map, key: &str) -> Option<usize> {
    map.fields.binary_search_by(|field| field.key.as_str().cmp(key)).ok()
}
