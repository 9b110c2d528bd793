//! From an entry of `on_call` or `on_result` to what it does to a memory.

use aontu_data::{Item, Kind};
use aontu_vet::{Clause, Given, Inputs, Scratch, memory_key};

use crate::memory::{Keep, Update};

#[derive(Debug)]
pub struct Updating {
    pub memory: usize,
    pub keep: Keep,
    pub source: Source,
}

#[derive(Debug)]
pub enum Source {
    Whole(Box<Clause>),
    /// Each `{key, value}` that is written out. A value that is unknown then spoils its own entry alone.
    Entries(Vec<[Clause; 2]>),
}

impl Source {
    pub fn clauses(&self) -> &[Clause] {
        match self {
            Source::Whole(clause) => std::slice::from_ref(clause),
            Source::Entries(entries) => entries.as_flattened(),
        }
    }
}

impl Updating {
    /// `None` if it is not made, as an input under `maybe()` is absent.
    pub(crate) fn update(&self, inputs: &Inputs<'_>, scratch: &mut Scratch) -> Option<(usize, Update)> {
        let update = match &self.source {
            Source::Whole(clause)
                if self.keep == Keep::Flag
                    && let Some(flag) = clause.flag(inputs, scratch) =>
            {
                Some(Update::Flag(flag))
            }
            Source::Whole(clause) => match clause.value(inputs, true, scratch) {
                Given::Value(value) => value.item().and_then(|item| of_value(self.keep, item)),
                Given::Absent => return None,
                Given::Unknown => None,
            },
            Source::Entries(entries) => written_entries(entries, inputs, scratch).map(Update::Entries),
        };
        Some((self.memory, update.unwrap_or(Update::Missed)))
    }

    /// What is left of an update whose result is not to be trusted.
    pub(super) fn missed(&self, update: Option<(usize, Update)>) -> (usize, Update) {
        match update {
            Some((_, Update::Entries(entries))) if !entries.is_empty() => {
                (self.memory, Update::Entries(entries.into_iter().map(|(key, _)| (key, None)).collect()))
            }
            _ => (self.memory, Update::Missed),
        }
    }
}

/// `None` if a key is unknown.
fn written_entries(
    entries: &[[Clause; 2]],
    inputs: &Inputs<'_>,
    scratch: &mut Scratch,
) -> Option<Vec<(String, Option<String>)>> {
    let mut made = Vec::with_capacity(entries.len());
    for [key, value] in entries {
        match (key.value(inputs, true, scratch), value.value(inputs, true, scratch)) {
            (Given::Absent, _) | (_, Given::Absent) => {}
            (Given::Unknown, _) => return None,
            (Given::Value(key), Given::Unknown) => made.push((memory_key(key.item()?)?, None)),
            (Given::Value(key), Given::Value(value)) => {
                made.push((memory_key(key.item()?)?, value.item().map(|value| value.to_json())))
            }
        }
    }
    Some(made)
}

/// `None` if the value is not of a kind that this memory takes.
fn of_value(keep: Keep, value: Item<'_>) -> Option<Update> {
    Some(match keep {
        Keep::Flag => Update::Flag(value.as_bool()?),
        Keep::Total => Update::Add(value.as_number()?),
        Keep::Set => {
            let (mut pending, mut members) = (vec![value], Vec::new());
            while let Some(value) = pending.pop() {
                match value.kind() {
                    Kind::Null => {}
                    Kind::List => pending.extend(value.items()),
                    Kind::Bool | Kind::Number | Kind::Text | Kind::Map => members.push(memory_key(value)?),
                }
            }
            members.reverse();
            Update::Members(members)
        }
        Keep::Table => {
            let entry =
                |entry: Item<'_>| Some((memory_key(entry.get("key")?)?, Some(entry.get("value")?.to_json())));
            let is_list = value.kind() == Kind::List;
            Update::Entries(if is_list {
                value.items().map(entry).collect::<Option<_>>()?
            } else {
                vec![entry(value)?]
            })
        }
    })
}
