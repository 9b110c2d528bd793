//! Short records that lapse, which a door keeps for a principal: a question that awaits its answer, say.
//!
//! Each note has an entry in a queue. Each new note takes two entries from the front, and either deletes their
//! notes or sends them to the back. So lapsed notes go at least as fast as new ones come.

use std::io;

use serde::{Deserialize, Serialize};

use super::Owners;
use super::draft::{Draft, NOTE_QUEUE, NOTES};
use crate::store::{Address, Claim, Region, Scope, damaged};

pub const MOST_BYTES: u64 = 64 << 20;
/// What a note's entry in the queue counts as.
const ENTRY_BYTES: u64 = 64;

#[derive(Default, Serialize, Deserialize)]
struct Head {
    bytes: u64,
    /// The queue's first entry, and the one after its last.
    first: u64,
    next: u64,
}

#[derive(Serialize, Deserialize)]
struct Note {
    until: u64,
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Queued {
    key: u128,
    /// The note need not be looked at before this.
    until: u64,
}

pub fn scope(owners: Owners, key: u128, is_changed: bool) -> Scope {
    let queue = region(owners, NOTE_QUEUE);
    Scope {
        claims: vec![Claim { owner: queue.owner, is_shared: !is_changed }],
        regions: Vec::from_iter(is_changed.then_some(queue)),
        addresses: vec![note_at(owners, key)],
    }
}

/// The answer is false if there is no room.
pub fn put(draft: &mut Draft<'_>, key: u128, text: &str, lifetime: u64) -> io::Result<bool> {
    let (address, queue) = (note_at(draft.owners(), key), region(draft.owners(), NOTE_QUEUE));
    let mut head: Head = draft.get(&queue.at(&[]))?.unwrap_or_default();
    (0..(head.next - head.first).min(2)).try_for_each(|_| sweep(draft, &mut head))?;
    let old: Option<Note> = draft.get(&address)?;
    let bytes = head.bytes.saturating_sub(old.as_ref().map_or(0, Note::bytes)) + text.len() as u64;
    let has_room = bytes + (head.next - head.first) * ENTRY_BYTES <= MOST_BYTES;
    if has_room {
        let until = draft.now.saturating_add(lifetime);
        draft.put(address, &Note { until, text: text.into() })?;
        head.bytes = bytes;
        if old.is_none() {
            enqueue(draft, &mut head, &Queued { key, until })?;
        }
    }
    draft.put(queue.at(&[]), &head).map(|_| has_room)
}

pub fn get(draft: &mut Draft<'_>, key: u128) -> io::Result<Option<String>> {
    let note: Option<Note> = draft.get(&note_at(draft.owners(), key))?;
    Ok(note.filter(|note| note.until > draft.now).map(|note| note.text))
}

pub fn take(draft: &mut Draft<'_>, key: u128) -> io::Result<Option<String>> {
    let Some(text) = get(draft, key)? else { return Ok(None) };
    let address = region(draft.owners(), NOTE_QUEUE).at(&[]);
    let head: Head = draft.get(&address)?.ok_or_else(damaged)?;
    draft.put(address, &Head { bytes: head.bytes.saturating_sub(text.len() as u64), ..head })?;
    draft.delete(note_at(draft.owners(), key));
    Ok(Some(text))
}

fn sweep(draft: &mut Draft<'_>, head: &mut Head) -> io::Result<()> {
    let front = region(draft.owners(), NOTE_QUEUE).at(&head.first.to_be_bytes());
    let queued: Queued = draft.get(&front)?.ok_or_else(damaged)?;
    draft.delete(front);
    head.first += 1;
    if queued.until > draft.now {
        return enqueue(draft, head, &queued);
    }
    let address = note_at(draft.owners(), queued.key);
    match draft.get::<Note>(&address)? {
        Some(Note { until, .. }) if until > draft.now => enqueue(draft, head, &Queued { until, ..queued })?,
        Some(lapsed) => {
            head.bytes = head.bytes.saturating_sub(lapsed.bytes());
            draft.delete(address);
        }
        None => {}
    }
    Ok(())
}

fn enqueue(draft: &mut Draft<'_>, head: &mut Head, queued: &Queued) -> io::Result<()> {
    draft.put(region(draft.owners(), NOTE_QUEUE).at(&head.next.to_be_bytes()), queued)?;
    head.next += 1;
    Ok(())
}

impl Note {
    fn bytes(&self) -> u64 {
        self.text.len() as u64
    }
}

/// Notes have an owner of their own, so that they never wait for the principal's memory.
fn region(owners: Owners, name: u64) -> Region {
    Region { owner: !owners.principal, name }
}

fn note_at(owners: Owners, key: u128) -> Address {
    region(owners, NOTES).at(&key.to_be_bytes())
}
