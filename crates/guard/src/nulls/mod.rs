//! OpenAI's strict mode has no optional keys: the model sends a null where it means "not given".
//!
//! Which nulls mean that can depend on the alternative that an object is meant to meet. Against
//! `{id: integer} | {name: string}` the model sends `{"id": 7, "name": null}`. The first reading has no `name`,
//! and drops it; the second asks for a string there, and fails. Of the readings that give a valid object, the
//! one that drops least wins.
//!
//! The result is vetted afterwards, so a wrong guess here can refuse a call but never admit one.

mod readings;

use std::collections::HashMap;
use std::sync::Arc;

use aontu_data::{Format, Item, Kind, Tape};
use aontu_eval::{Shape, Value, deeper};
use aontu_vet::{may_admit, meets};

use self::readings::{Declaration, Fork, Schemas, containers, declarations, readings};

/// Every way of keeping and dropping this many doubtful nulls of one object is tried.
const MAX_TOGGLED: usize = 6;

/// The nulls of one call that mean "not given", by their ids, in order.
#[derive(Default)]
pub struct Absent(Vec<u32>);

impl Absent {
    /// `supplied` is the JSON of the members that the session adds to the arguments, between commas.
    pub fn find(schema: &Arc<Value>, arguments: Item<'_>, supplied: &str) -> Absent {
        let (mut nulls, mut pending) = (Vec::new(), vec![arguments]);
        while let Some(item) = pending.pop() {
            nulls.extend(
                item.entries().filter(|(_, value)| is_null(*value)).map(|(_, null)| null.span().start),
            );
            pending.extend(members(item).filter(|member| is_container(*member)));
        }
        nulls.sort_unstable();
        let budget = 1_000_000 + 100 * arguments.span().len();
        let mut search = Search { nulls, root: arguments.id(), supplied, budget, found: HashMap::new() };
        let schemas = std::slice::from_ref(schema);
        Absent::of(search.container(vec![schemas.to_vec()], schemas, arguments, 0))
    }

    fn of(mut ids: Vec<u32>) -> Absent {
        ids.sort_unstable();
        Absent(ids)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, value: Item<'_>) -> bool {
        self.0.binary_search(&value.id()).is_ok()
    }

    /// Writes the value without these nulls.
    pub fn write(&self, value: Item<'_>, out: &mut String) {
        if self.is_empty() || !is_container(value) {
            return value.write_json(out);
        }
        let is_map = value.kind() == Kind::Map;
        out.push(if is_map { '{' } else { '[' });
        for (index, member) in members(value).filter(|member| !self.contains(*member)).enumerate() {
            out.push_str(if index > 0 { "," } else { "" });
            if is_map {
                member.key().write_json(out);
                out.push(':');
            }
            self.write(member, out);
        }
        out.push(if is_map { '}' } else { ']' });
    }
}

struct Search<'s> {
    /// Where each null member of an object starts.
    nulls: Vec<usize>,
    root: u32,
    supplied: &'s str,
    /// Steps and bytes. Once they are spent, the first reading of each object is taken.
    budget: usize,
    found: HashMap<(u32, usize, Vec<*const Value>), Vec<u32>>,
}

/// What one reading makes of the nulls in a container.
#[derive(Default)]
struct Plan {
    dropped: Vec<u32>,
    /// Its own nulls that could go either way, each with whether it is more likely meant as absent.
    doubtful: Vec<(u32, bool)>,
}

impl Search<'_> {
    /// The nulls to drop so that the item meets `fork`. `around` are its schemas in every other reading of
    /// what holds it, whose keys the model was offered too.
    fn container(&mut self, fork: Fork, around: &Schemas, item: Item<'_>, depth: usize) -> Vec<u32> {
        let span = item.span();
        let next_null = self.nulls.get(self.nulls.partition_point(|start| *start < span.start));
        if fork.is_empty() || !is_container(item) || next_null.is_none_or(|start| *start >= span.end) {
            return Vec::new();
        }
        let key = (item.id(), fork.len(), fork.iter().flatten().map(Arc::as_ptr).collect());
        if let Some(dropped) = self.found.get(&key) {
            return dropped.clone();
        }
        let (readings, offered) = (readings(fork, item, &mut self.budget), containers(around));
        let plans: Vec<Plan> = deeper(depth, || {
            readings.iter().map(|reading| self.plan(reading, &offered, item, depth)).collect()
        });
        let has_atoms =
            readings.iter().flatten().any(|value| value.limits.is_some() || !value.checks.is_empty());
        let is_settled =
            matches!(&plans[..], [only] if only.doubtful.iter().all(|(_, drop)| !has_atoms && !drop));
        let valid = if is_settled { None } else { self.first_valid(&plans, &readings, item) };
        let dropped =
            valid.or_else(|| plans.iter().map(Plan::likeliest).max_by_key(Vec::len)).unwrap_or_default();
        self.found.insert(key, dropped.clone());
        dropped
    }

    fn plan(&mut self, reading: &Schemas, offered: &Schemas, item: Item<'_>, depth: usize) -> Plan {
        let mut plan = Plan::default();
        self.budget = self.budget.saturating_sub(item.len());
        for (index, member) in members(item).enumerate() {
            let is_null_argument = is_null(member) && item.kind() == Kind::Map;
            if !is_container(member) && !is_null_argument {
                continue;
            }
            let [own, others] = [reading, offered].map(|values| declarations(values, item, index, member));
            if is_container(member) {
                let [own, others] =
                    [own, others].map(|all| Vec::from_iter(all.into_iter().map(|one| one.value)));
                // Where this reading asks nothing of a member, the model will have followed another.
                let fork = match own.iter().all(|value| is_anything(value)) {
                    true => others
                        .iter()
                        .filter(|value| !is_anything(value))
                        .map(|value| vec![value.clone()])
                        .collect(),
                    false => vec![own],
                };
                plan.dropped.extend(self.container(fork, &others, member, depth + 1));
                continue;
            }
            let is_refused = own.iter().any(|one| meets(known(&one.value), member) == Some(false));
            let is_computed = |one: &Declaration| !is_anything(&one.value) && is_anything(known(&one.value));
            let is_required = own.iter().any(|one| one.is_named && !one.is_optional);
            let is_optional = own.iter().any(|one| one.is_named && one.is_optional);
            if !others.iter().any(|one| one.is_named) || (is_required && !is_optional) {
                continue;
            } else if is_refused || own.iter().all(is_computed) {
                plan.dropped.push(member.id());
            } else {
                // "Anything" is no invitation to send null where another branch says more.
                let says_more = |one: &Declaration| !is_anything(&one.value);
                let is_invited = own.iter().any(|one| !is_anything(known(&one.value)))
                    || (is_optional && !others.iter().any(says_more));
                plan.doubtful.push((member.id(), !is_invited));
            }
        }
        plan
    }

    fn first_valid(
        &mut self,
        plans: &[Plan],
        readings: &[Vec<Arc<Value>>],
        item: Item<'_>,
    ) -> Option<Vec<u32>> {
        let mut likeliest: Vec<_> = plans.iter().map(Plan::likeliest).zip(readings).collect();
        likeliest.sort_by_key(|(dropped, _)| dropped.len());
        let others = plans
            .iter()
            .zip(readings)
            .flat_map(|(plan, reading)| plan.others().zip(std::iter::repeat(reading)));
        let (mut text, mut tape) = (String::new(), Tape::default());
        for (dropped, reading) in likeliest.into_iter().chain(others) {
            self.budget = self.budget.checked_sub(item.span().len() + 100)?;
            let absent = Absent::of(dropped);
            text.clear();
            absent.write(item, &mut text);
            if item.id() == self.root && !self.supplied.is_empty() {
                text.pop();
                text.extend([if text == "{" { "" } else { "," }, self.supplied, "}"]);
            }
            let restored = tape.read_str(&text, Format::Json).ok()?;
            if reading.iter().rev().all(|value| may_admit(value, restored)) {
                return Some(absent.0);
            }
        }
        None
    }
}

impl Plan {
    fn with(&self, drops: impl Fn(usize, bool) -> bool) -> Vec<u32> {
        let chosen =
            self.doubtful.iter().enumerate().filter(|(place, (_, is_likely))| drops(*place, *is_likely));
        self.dropped.iter().copied().chain(chosen.map(|(_, (id, _))| *id)).collect()
    }

    fn likeliest(&self) -> Vec<u32> {
        self.with(|_, is_likely| is_likely)
    }

    /// The other ways to settle the doubtful nulls, from the fewest dropped to all.
    fn others(&self) -> impl Iterator<Item = Vec<u32>> {
        let toggled = self.doubtful.len().min(MAX_TOGGLED);
        let mut masks: Vec<u32> = (0..1 << toggled).filter(|_| toggled > 0).collect();
        masks.sort_by_key(|mask| mask.count_ones());
        masks.into_iter().map(move |mask| self.with(|place, _| place >= toggled || mask >> place & 1 == 1))
    }
}

fn members(container: Item<'_>) -> impl Iterator<Item = Item<'_>> {
    container.entries().map(|(_, value)| value).chain(container.items())
}

fn is_null(item: Item<'_>) -> bool {
    item.kind() == Kind::Null
}

fn is_container(item: Item<'_>) -> bool {
    matches!(item.kind(), Kind::Map | Kind::List)
}

fn known(value: &Value) -> &Value {
    if let Shape::Waiting(waiting) = &value.shape { &waiting.known } else { value }
}

fn is_anything(value: &Value) -> bool {
    matches!(value.shape, Shape::Kind(aontu_eval::Kind::Top))
        && value.limits.is_none()
        && value.checks.is_empty()
}
