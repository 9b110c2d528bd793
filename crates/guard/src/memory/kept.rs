//! One memory of one owner. Its cells are one region. Another holds its head, and a queue of its updates from which
//! those that have left the window are taken, each once.

use std::io;

use aontu_data::Decimal;
use serde::{Deserialize, Serialize};

use super::cell::{Cell, Stamp, Value};
use super::draft::Draft;
use super::{Declared, Keep, Made, Owners, Per, Update, nanoseconds};
use crate::store::{Address, Region, damaged};

const MOST_CELLS: u64 = 250_000;
const MOST_BYTES: u64 = 512 << 20;
/// The key of a flag's one cell. No JSON text is empty.
const FLAG: &str = "";

pub struct Kept<'k, 's> {
    draft: &'k mut Draft<'s>,
    cells: Region,
    keep: Keep,
    has_window: bool,
    /// What is earlier has left the window.
    since: u64,
    /// Its conversation was dropped, and with it updates that would still count.
    is_lost: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Head {
    /// Of the amounts in a total's queue. Empty for zero.
    sum: String,
    cells: u64,
    bytes: u64,
    /// The queue's first entry, and the one after its last.
    first: u64,
    next: u64,
    /// When an update was last missed.
    missed_at: Option<u64>,
    /// The order and time of a table's updates whose keys were unknown, but for those that a later one covers.
    blind: Vec<(u64, u64)>,
}

#[derive(Serialize, Deserialize)]
struct Queued {
    order: u64,
    at: u64,
    /// An amount, or a cell's key.
    text: String,
}

impl<'k, 's> Kept<'k, 's> {
    pub fn open(draft: &'k mut Draft<'s>, declared: &Declared) -> io::Result<Kept<'k, 's>> {
        let now = draft.time()?;
        let (cells, lost_at) = match declared.per {
            Per::Conversation => draft.of_conversation(declared.key)?,
            Per::Principal | Per::Everyone => (declared.cells(draft.owners()), None),
        };
        let since = declared.within.map_or(0, |window| now.saturating_sub(nanoseconds(window)));
        let (has_window, is_lost) = (declared.within.is_some(), lost_at.is_some_and(|at| at >= since));
        Ok(Kept { draft, cells, keep: declared.keep, has_window, since, is_lost })
    }

    pub fn flag(&mut self) -> io::Result<Value> {
        self.read(FLAG, &Head::default())
    }

    pub fn value(&mut self, key: &str) -> io::Result<Value> {
        let head = self.head()?;
        self.read(key, &head)
    }

    pub fn members(&mut self) -> io::Result<Option<Vec<String>>> {
        let (head, mut members) = (self.head()?, Vec::new());
        if self.has_missed(&head) {
            return Ok(None);
        }
        for (key, cell) in self.draft.list::<Cell>(self.cells)? {
            match cell.value(0, self.since, Value::Flag(false)).as_flag() {
                Some(true) => members.push(String::from_utf8(key).map_err(|_| damaged())?),
                Some(false) => {}
                None => return Ok(None),
            }
        }
        members.sort_unstable();
        Ok(Some(members))
    }

    pub fn total(&mut self) -> io::Result<Option<Decimal>> {
        let mut head = self.head()?;
        if self.lapse(&mut head)? {
            self.draft.put(head_of(self.cells), &head)?;
        }
        if self.has_missed(&head) { Ok(None) } else { amount(&head.sum).map(Some) }
    }

    /// The answer is false if the update is missed for any cause but lack of room.
    pub fn update(&mut self, update: &Update, stamp: Stamp, made: &mut Made) -> io::Result<bool> {
        if self.keep == Keep::Flag {
            let value = if let Update::Flag(flag) = update { Value::Flag(*flag) } else { Value::Unknown };
            let (address, is_known) = (self.cells.at(FLAG.as_bytes()), value != Value::Unknown);
            edit(self.draft, &address, &mut Head::default(), |cell| cell.set(value, stamp))?;
            made.cells.push(address);
            return Ok(is_known);
        }
        let mut head = self.head()?;
        self.lapse(&mut head)?;
        let is_made = match (self.keep, update) {
            (Keep::Set, Update::Members(members)) => {
                members
                    .iter()
                    .try_for_each(|key| self.set(&mut head, key, Value::Flag(true), stamp, made))?;
                true
            }
            (Keep::Table, Update::Entries(entries)) => {
                for (key, json) in entries {
                    self.set(&mut head, key, json.clone().map_or(Value::Unknown, Value::Json), stamp, made)?;
                }
                true
            }
            (Keep::Total, Update::Add(added)) if !added.is_negative() => {
                self.add(&mut head, added, stamp, made)?
            }
            _ => false,
        };
        if !is_made {
            head.missed_at = head.missed_at.max(Some(stamp.at));
        }
        if !is_made && self.keep == Keep::Table {
            head.blind.retain(|(order, at)| *order > stamp.order && *at >= self.since);
            head.blind.push((stamp.order, head.missed_at.unwrap_or(stamp.at)));
        }
        self.draft.put(head_of(self.cells), &head)?;
        Ok(is_made && update.is_known())
    }

    fn head(&mut self) -> io::Result<Head> {
        Ok(self.draft.get(&head_of(self.cells))?.unwrap_or_default())
    }

    fn has_missed(&self, head: &Head) -> bool {
        self.is_lost || head.missed_at.is_some_and(|at| at >= self.since)
    }

    fn read(&mut self, key: &str, head: &Head) -> io::Result<Value> {
        let cell: Cell = self.draft.get(&self.cells.at(key.as_bytes()))?.unwrap_or_default();
        let from_order = head.blind.iter().find(|(_, at)| *at >= self.since).map_or(0, |(order, _)| *order);
        let otherwise = if self.has_missed(head) { Value::Unknown } else { Value::Flag(false) };
        Ok(cell.value(from_order, self.since, otherwise))
    }

    fn set(
        &mut self,
        head: &mut Head,
        key: &str,
        value: Value,
        stamp: Stamp,
        made: &mut Made,
    ) -> io::Result<()> {
        let address = self.cells.at(key.as_bytes());
        let is_full = head.cells >= MOST_CELLS || head.bytes >= MOST_BYTES;
        if is_full && self.draft.get::<Cell>(&address)?.is_none() {
            head.missed_at = head.missed_at.max(Some(stamp.at));
            return Ok(());
        }
        let has_no_room = head.bytes >= MOST_BYTES && matches!(value, Value::Json(_));
        edit(self.draft, &address, head, |cell| {
            cell.set(if has_no_room { Value::Unknown } else { value }, stamp)
        })?;
        if self.has_window {
            let queued = Queued { order: stamp.order, at: stamp.at, text: key.into() };
            self.draft.put(queued_at(self.cells, head.next), &queued)?;
            head.next += 1;
        }
        made.cells.push(address);
        Ok(())
    }

    /// The answer is false if the sum would have too many digits.
    fn add(&mut self, head: &mut Head, added: &Decimal, stamp: Stamp, made: &mut Made) -> io::Result<bool> {
        let Some(sum) = amount(&head.sum)?.checked_add(added) else { return Ok(false) };
        let mut queued = Queued { order: stamp.order, at: stamp.at, text: added.to_string() };
        if self.has_window || head.first == head.next {
            head.next += 1;
        } else {
            // With no window, one entry is enough. It is there in case the registry gains one.
            let last: Queued = self.draft.get(&queued_at(self.cells, head.next - 1))?.ok_or_else(damaged)?;
            let Some(both) = amount(&last.text)?.checked_add(added) else { return Ok(false) };
            queued = Queued { order: last.order, at: stamp.at.max(last.at), text: both.to_string() };
        }
        self.draft.put(queued_at(self.cells, head.next - 1), &queued)?;
        head.sum = sum.to_string();
        made.amounts.push((self.cells, head.next - 1, added.clone()));
        Ok(true)
    }

    /// Takes out what has left the window, and says whether anything had.
    fn lapse(&mut self, head: &mut Head) -> io::Result<bool> {
        let first = head.first;
        while self.has_window && head.first < head.next {
            let address = queued_at(self.cells, head.first);
            let queued: Queued = self.draft.get(&address)?.ok_or_else(damaged)?;
            if queued.at >= self.since {
                break;
            }
            if self.keep == Keep::Total {
                head.sum = less(&head.sum, &amount(&queued.text)?)?;
            } else {
                edit(self.draft, &self.cells.at(queued.text.as_bytes()), head, |cell| {
                    cell.lapse(self.since)
                })?;
            }
            self.draft.delete(address);
            head.first += 1;
        }
        Ok(head.first > first)
    }
}

impl Declared {
    fn cells(&self, owners: Owners) -> Region {
        Region { owner: owners.of(self.per), name: self.key }
    }

    /// Those that can hold anything.
    pub(crate) fn regions(&self, owners: Owners) -> impl Iterator<Item = Region> {
        let cells = self.cells(owners);
        let head = head_of(cells).region;
        [(self.keep != Keep::Total).then_some(cells), (self.keep != Keep::Flag).then_some(head)]
            .into_iter()
            .flatten()
    }
}

pub fn confirm(draft: &mut Draft<'_>, order: u64, cells: &[Address]) -> io::Result<()> {
    cells.iter().try_for_each(|address| revise(draft, address, |cell| cell.confirm(2 * order)))
}

pub fn undo(draft: &mut Draft<'_>, made: &Made) -> io::Result<()> {
    made.cells.iter().try_for_each(|address| revise(draft, address, |cell| cell.undo(2 * made.order)))?;
    for (cells, index, added) in &made.amounts {
        // The entry may have lapsed, or have gone with its conversation and be another's now.
        if let Some(queued) = draft.get::<Queued>(&queued_at(*cells, *index))?
            && queued.order <= 2 * made.order
        {
            let head: Head = draft.get(&head_of(*cells))?.ok_or_else(damaged)?;
            draft.put(queued_at(*cells, *index), &Queued { text: less(&queued.text, added)?, ..queued })?;
            draft.put(head_of(*cells), &Head { sum: less(&head.sum, added)?, ..head })?;
        }
    }
    Ok(())
}

/// `edit`, where the head is not at hand. A flag has none.
fn revise(draft: &mut Draft<'_>, address: &Address, change: impl FnOnce(&mut Cell)) -> io::Result<()> {
    let Some(mut head) = draft.get(&head_of(address.region))? else {
        return edit(draft, address, &mut Head::default(), change);
    };
    edit(draft, address, &mut head, change)?;
    draft.put(head_of(address.region), &head).map(drop)
}

/// Changes a cell, and keeps count of the room that it takes.
fn edit(
    draft: &mut Draft<'_>,
    address: &Address,
    head: &mut Head,
    change: impl FnOnce(&mut Cell),
) -> io::Result<()> {
    let (mut cell, before) = draft.get_sized::<Cell>(address)?.unwrap_or_default();
    change(&mut cell);
    let after = if cell.is_empty() {
        draft.delete(address.clone());
        0
    } else {
        draft.put(address.clone(), &cell)?
    };
    let [before, after] =
        [before, after].map(|bytes| if bytes > 0 { (bytes + address.key.len()) as u64 } else { 0 });
    head.cells = (head.cells + u64::from(after > 0)).saturating_sub(u64::from(before > 0));
    head.bytes = (head.bytes + after).saturating_sub(before);
    Ok(())
}

fn head_of(cells: Region) -> Address {
    Region { name: cells.name ^ 1, ..cells }.at(&[])
}

fn queued_at(cells: Region, index: u64) -> Address {
    head_of(cells).region.at(&index.to_be_bytes())
}

fn amount(text: &str) -> io::Result<Decimal> {
    if text.is_empty() { Ok(Decimal::ZERO) } else { Decimal::parse(text).ok_or_else(damaged) }
}

fn less(sum: &str, part: &Decimal) -> io::Result<String> {
    Ok(amount(sum)?.checked_sub(part).ok_or_else(damaged)?.max(Decimal::ZERO).to_string())
}
