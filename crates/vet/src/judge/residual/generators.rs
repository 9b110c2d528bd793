//! `pack`, `each` and `filter` over the data.

use std::rc::Rc;

use aontu_eval::functions::{self, Flow, Halt};
use aontu_eval::{Code, Function, Generator, Kind, Op, Residual, Text, Truth, Value};

use super::super::{How, Judge, Member, repair};
use crate::shared::{Computed, Crumb, Fit, Place, Scope, members};

/// What it takes to pass one member through a generator, besides its template.
pub const MEMBER_FUEL: usize = 8;
/// And for each value and key in it, to judge it by a condition that reads other data.
const INNER_FUEL: usize = 8;

/// What a generator runs over: the members, and their keys in order if it makes a map.
struct Input<'r, 'd> {
    generator: Generator,
    template: &'r Value,
    keys: Option<Vec<Text>>,
    members: Vec<Computed<'d>>,
}

impl Input<'_, '_> {
    fn crumb(&self, position: usize) -> Crumb<'_> {
        self.keys.as_ref().map_or(Crumb::Index(position), |keys| Crumb::Key(&keys[position]))
    }

    fn position(&self, crumb: Crumb<'_>) -> Option<usize> {
        match (crumb, &self.keys) {
            (Crumb::Key(key), Some(keys)) => keys.binary_search_by(|other| other.as_str().cmp(key)).ok(),
            (Crumb::Index(index), None) => Some(index).filter(|index| *index < self.members.len()),
            (Crumb::Key(_), None) | (Crumb::Index(_), Some(_)) => None,
        }
    }
}

impl Judge<'_> {
    fn input<'r, 'd>(&mut self, residual: &'r Residual, scope: &Scope<'_, 'd>) -> Flow<Input<'r, 'd>> {
        let Op::Generator { generator, data, template } = &residual.op else { return Err(Halt::Stuck) };
        let function = match generator {
            Generator::Pack => Function::Pack,
            Generator::Each => Function::Each,
            Generator::Filter => Function::Filter,
        };
        let mut arguments = self.arguments(std::slice::from_ref(data), residual, scope)?;
        let (kind, container) = functions::collection(function, &mut arguments)?;
        let entries = match (generator, kind) {
            (Generator::Pack | Generator::Filter, Kind::Map) => Some(container.entries()),
            (Generator::Pack, _) => {
                let named = |member| Ok((functions::pack_key(&member, &mut arguments)?, member));
                let mut entries = container.members().into_iter().map(named).collect::<Flow<Vec<_>>>()?;
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                entries.dedup_by(|a, b| a.0 == b.0);
                Some(entries)
            }
            (Generator::Each | Generator::Filter, _) => None,
        };
        drop(arguments);
        self.burn(container.len() * MEMBER_FUEL)?;
        let (keys, members) = entries.map(|entries| entries.into_iter().unzip()).unzip();
        Ok(Input {
            generator: *generator,
            template,
            keys,
            members: members.unwrap_or_else(|| container.members()),
        })
    }

    /// `None` if the template leaves some member open.
    pub(super) fn generate<'d>(
        &mut self,
        residual: &Residual,
        scope: &Scope<'_, 'd>,
    ) -> Flow<Option<Computed<'d>>> {
        let (mut input, frame) = (self.input(residual, scope)?, self.frame(*scope, None, None));
        // Results take the places of the members that are done with.
        let (mut keys, mut results, mut count, mut is_open) =
            (Vec::new(), std::mem::take(&mut input.members), 0, false);
        for position in 0..results.len() {
            let member = &results[position];
            let scope = frame.with_hole(Some(input.crumb(position)), member);
            let result = if input.generator == Generator::Filter {
                let truth = self.with_item(member, |judge, item| {
                    if input.template.summary().waits() {
                        judge.burn(item.inner_count() * INNER_FUEL)?;
                    }
                    Ok(judge
                        .on_sent(item, |judge| judge.condition(input.template, &Place::new(item, scope)))?)
                })?;
                match truth {
                    Truth::Met => member.clone(),
                    Truth::NotMet => continue,
                    Truth::Unknown(doubt) => return Err(self.halt(doubt)),
                }
            } else {
                match self.produce(input.template, &scope, true) {
                    Ok(Some(produced)) if !input.template.marks.any() => produced.value,
                    Ok(Some(_)) | Err(Halt::Absent) => continue,
                    Ok(None) => {
                        is_open |= !input.template.marks.any();
                        continue;
                    }
                    Err(halt) => return Err(halt),
                }
            };
            keys.extend(input.keys.as_ref().map(|keys| keys[position].clone()));
            results[count] = result;
            count += 1;
        }
        results.truncate(count);
        Ok(match input.keys {
            _ if is_open => None,
            Some(_) => Some(Computed::Map(Rc::new(keys.into_iter().zip(results).collect()))),
            None => Some(Computed::List(Rc::new(results))),
        })
    }

    /// Data against the map of a `pack` or the list of an `each`.
    pub(super) fn generated(
        &mut self,
        value: &Value,
        residual: &Residual,
        place: &Place<'_>,
        how: How,
    ) -> Flow<Fit> {
        let (input, item) = (self.input(residual, &place.scope)?, place.item);
        let (kind, code) = match input.keys {
            Some(_) => (aontu_data::Kind::Map, Code::Map),
            None => (aontu_data::Kind::List, Code::List),
        };
        if item.kind() != kind
            || (residual.is_exact && input.keys.is_none() && item.len() != input.members.len())
        {
            self.report(code, value, place, how, |_| Ok(repair::unlike(residual, None)))?;
            return Ok(Fit::Conflict);
        }
        let frame = self.frame(place.scope, None, Some(item));
        let mut fit = self.sealed(value, residual, |crumb| input.position(crumb).is_some(), place, how)?;
        let mut is_sent = vec![false; input.members.len()];
        for (crumb, member) in members(item) {
            let Some(position) = input.position(crumb).filter(|_| !how.stops_at(fit)) else { continue };
            is_sent[position] = true;
            let scope = frame.with_hole(Some(crumb), &input.members[position]);
            fit = fit.max(self.value(
                input.template,
                &place.member(crumb, member).within(scope),
                how.below(),
            )?);
        }
        for position in (0..is_sent.len()).filter(|position| !is_sent[*position]) {
            if how.stops_at(fit) {
                break;
            }
            let crumb = input.crumb(position);
            let scope = frame.with_hole(Some(crumb), &input.members[position]);
            fit = fit.max(self.fill(
                Member::generated(value, crumb, input.template),
                &place.within(scope),
                how,
            )?);
        }
        Ok(fit)
    }
}
