//! Maps and lists: each member that was sent, then each that was not.

use aontu_eval::{Code, Field, List, Map, Site, Value, nearest};

use super::absent::Member;
use super::{How, Judge, Judged, repair};
use crate::shared::{Crumb, Fit, Place, fits_exact_length, is_unasked};

impl Judge<'_> {
    pub(super) fn map(&mut self, value: &Value, map: &Map, place: &Place<'_>, how: How) -> Judged {
        let closed = map.closed.or(how.sealed.then_some(value.site));
        let mut accounted = vec![false; map.fields.len()];
        let (mut fit, mut undeclared) = (Fit::Met, false);
        for (key, item) in place.item.entries() {
            let mut member = place.member(Crumb::Key(key), item);
            let schema = match field_index(map, key, how) {
                Some(index) => {
                    accounted[index] = true;
                    member.optional = map.fields[index].optional;
                    Some(&map.fields[index].value)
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
        if let Some(seal) = closed.filter(|_| undeclared) {
            for (key, item) in place.item.entries().filter(|(key, _)| field_index(map, key, how).is_none()) {
                self.undeclared(
                    value,
                    (&map.fields, seal),
                    &mut accounted,
                    &place.member(Crumb::Key(key), item),
                    how,
                )?;
            }
        }
        for (field, _) in map.fields.iter().zip(accounted).filter(|(_, accounted)| !accounted) {
            fit = fit.max(self.fill(Member::field(value, field), place, how)?);
            if how.stops_at(fit) {
                break;
            }
        }
        Ok(fit)
    }

    /// A misspelt key is one mistake, so the key that it was meant to be is not also reported as missing.
    fn undeclared(
        &mut self,
        value: &Value,
        (fields, seal): (&[Field], Site),
        accounted: &mut [bool],
        place: &Place<'_>,
        how: How,
    ) -> Judged<bool> {
        let Some(Crumb::Key(key)) = place.crumb() else { return Ok(false) };
        self.report(Code::Closed, value, place, how, |_| {
            let unsent =
                fields.iter().zip(&*accounted).filter(|(field, sent)| !**sent && !is_unasked(&field.value));
            let meant = nearest(key, unsent.map(|(field, _)| field.key.as_str()));
            if let Some(index) = fields.iter().position(|field| Some(field.key.as_str()) == meant) {
                accounted[index] = true;
            }
            Ok(repair::undeclared(key, meant, fields, seal))
        })
    }

    /// A kind declares no key, so a map that is closed from outside may have none.
    pub(super) fn undeclared_keys(&mut self, value: &Value, place: &Place<'_>, how: How) -> Judged {
        let mut fit = Fit::Met;
        for (key, item) in place.item.entries().take_while(|_| how.sealed) {
            self.undeclared(value, (&[], value.site), &mut [], &place.member(Crumb::Key(key), item), how)?;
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
        let mut fit = Fit::Met;
        for (index, item) in place.item.items().enumerate() {
            let member = place.member(Crumb::Index(index), item);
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
            fit = fit.max(self.fill(member, place, how)?);
        }
        Ok(fit)
    }
}

/// A field that only stands for a template's instance makes no room in a map closed from outside.
fn field_index(map: &Map, key: &str, how: How) -> Option<usize> {
    let index = map.fields.binary_search_by(|field| field.key.as_str().cmp(key)).ok()?;
    (!how.sealed || map.fields[index].site != Site::NONE).then_some(index)
}
