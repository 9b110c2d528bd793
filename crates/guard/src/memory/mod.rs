//! What the guard remembers between calls, and what that means. `store` only keeps it.
//!
//! A decision reads through a [`Recollection`], which also collects its changes. Nothing is changed until they are
//! committed, all at once.
//!
//! | File | Holds |
//! |---|---|
//! | `draft` | typed records over a transaction, and the life of a conversation |
//! | `cell` | the versions of one flag, member or entry |
//! | `kept` | sets, tables and totals, and their windows |
//! | `awaited` | calls whose results another process will see |
//! | `notes` | short records that lapse |
//! | `said`, `words` | the user's text |

mod awaited;
mod cell;
mod draft;
mod kept;
pub(crate) mod notes;
mod said;
#[cfg(test)]
mod tests;
mod words;

use std::cell::RefCell;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use aontu_data::Decimal;
use aontu_eval::{Site, Text};
pub(crate) use awaited::CallKey;
use cell::{Stamp, Value};
use draft::Draft;
use kept::Kept;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{Address, FileStore, LocalStore, Owner, Region, Scope, Store};

/// An entry of the registry's `memory`. A memory is named by its place in the list of them.
#[derive(Clone, Debug)]
pub struct Declared {
    pub name: Text,
    pub keep: Keep,
    pub per: Per,
    /// An update is forgotten once it is older than this.
    pub within: Option<Duration>,
    pub site: Site,
    /// Of the name and the kind, so that no record is ever read as another kind.
    key: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    Flag,
    Set,
    Table,
    Total,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Per {
    Conversation,
    Principal,
    Everyone,
}

/// A key or a member is the canonical JSON text of a scalar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Update {
    Flag(bool),
    Members(Vec<String>),
    /// `None` says that the value under that key is unknown.
    Entries(Vec<(String, Option<String>)>),
    Add(Decimal),
    Missed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    Json(String),
    Absent,
    Unknown,
}

/// Where memory is kept. The default lasts as long as the process.
#[derive(Debug)]
pub struct Memory {
    store: Box<dyn Store>,
    /// How long a conversation may stand idle before it may be dropped.
    idle: Duration,
}

/// Whose memory one call reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owners {
    pub conversation: Owner,
    pub principal: Owner,
    pub everyone: Owner,
}

/// What one conversation remembers at one instant. `None` means unknown.
///
/// The first read opens a transaction, which lasts as long as this does. If the store fails, the read is unknown
/// and the call is refused.
pub struct Recollection<'r> {
    declared: &'r [Declared],
    draft: RefCell<Draft<'r>>,
    failure: RefCell<Option<io::Error>>,
}

/// What a decision did to memory, so that it can be confirmed or undone.
#[derive(Debug, Default)]
pub(crate) struct Made {
    /// Its place among all decisions. It is 0 if the decision needed none.
    order: u64,
    cells: Vec<Address>,
    /// Each amount, and its entry in its total's queue.
    amounts: Vec<(Region, u64, Decimal)>,
    is_asked: bool,
}

/// The decision that a result follows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// These differ where several like calls are open, and the result may be that of any.
    earliest: u64,
    latest: u64,
}

impl Declared {
    pub fn new(name: Text, keep: Keep, per: Per, within: Option<Duration>, site: Site) -> Declared {
        let key = crate::fingerprint("memory", &[&name, keep.name()]) as u64;
        Declared { name, keep, per, within, site, key }
    }
}

impl Owners {
    pub fn of(self, per: Per) -> Owner {
        match per {
            Per::Conversation => self.conversation,
            Per::Principal => self.principal,
            Per::Everyone => self.everyone,
        }
    }
}

/// Where a store that keeps rate limits too has the bucket with this key.
pub(crate) fn bucket_at(key: u128) -> Address {
    Region { owner: key, name: draft::BUCKET }.at(&[])
}

impl Keep {
    pub const ALL: [Keep; 4] = [Keep::Flag, Keep::Set, Keep::Table, Keep::Total];

    pub fn name(self) -> &'static str {
        match self {
            Keep::Flag => "flag",
            Keep::Set => "set",
            Keep::Table => "table",
            Keep::Total => "total",
        }
    }
}

impl Per {
    pub const ALL: [Per; 3] = [Per::Conversation, Per::Principal, Per::Everyone];

    pub fn name(self) -> &'static str {
        match self {
            Per::Conversation => "conversation",
            Per::Principal => "principal",
            Per::Everyone => "everyone",
        }
    }
}

impl Update {
    /// Whether a call that makes it may be allowed.
    pub(crate) fn is_known(&self) -> bool {
        match self {
            Update::Flag(_) | Update::Members(_) => true,
            Update::Entries(entries) => entries.iter().all(|(_, value)| value.is_some()),
            Update::Add(amount) => !amount.is_negative(),
            Update::Missed => false,
        }
    }
}

impl Default for Memory {
    fn default() -> Memory {
        Memory::on(Box::new(LocalStore::default()))
    }
}

impl Memory {
    /// Shared with every process that names this folder. With none, a call that needs memory is refused.
    pub fn in_folder(folder: Option<PathBuf>) -> Memory {
        Memory::on(Box::new(FileStore::in_folder(folder)))
    }

    /// For a replay, whose clock may leap.
    pub(crate) fn dropping_nothing() -> Memory {
        Memory { idle: Duration::MAX, ..Memory::default() }
    }

    pub(crate) fn on(store: Box<dyn Store>) -> Memory {
        Memory { store, idle: Duration::from_hours(30 * 24) }
    }

    pub(crate) fn recollect<'r>(
        &'r self,
        declared: &'r [Declared],
        owners: &'r dyn Fn() -> Owners,
        scope: &'r dyn Fn() -> Scope,
        now: SystemTime,
    ) -> Recollection<'r> {
        let now = nanoseconds(now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
        let draft = Draft::new(&*self.store, owners, scope, now, nanoseconds(self.idle));
        Recollection { declared, draft: RefCell::new(draft), failure: RefCell::default() }
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl<'r> Recollection<'r> {
    pub(crate) fn named(&self, name: &str) -> Option<(usize, Keep)> {
        let memory = self.declared.binary_search_by(|declared| declared.name.as_str().cmp(name)).ok()?;
        Some((memory, self.declared.get(memory)?.keep))
    }

    pub fn flag(&self, memory: usize) -> Option<bool> {
        self.read(memory, Keep::Flag, |kept| kept.flag())?.as_flag()
    }

    pub fn total(&self, memory: usize) -> Option<Decimal> {
        self.read(memory, Keep::Total, |kept| kept.total())?
    }

    /// Whether a set has the member. It may know that where it does not know all of its members.
    pub fn has(&self, memory: usize, member: &str) -> Option<bool> {
        self.read(memory, Keep::Set, |kept| kept.value(member))?.as_flag()
    }

    /// In code-point order. Unlike the other reads, this costs more as the set grows.
    pub fn members(&self, memory: usize) -> Option<Vec<String>> {
        self.read(memory, Keep::Set, |kept| kept.members())?
    }

    pub fn entry(&self, memory: usize, key: &str) -> Entry {
        match self.read(memory, Keep::Table, |kept| kept.value(key)) {
            Some(Value::Json(json)) => Entry::Json(json),
            Some(Value::Flag(_)) => Entry::Absent,
            Some(Value::Unknown) | None => Entry::Unknown,
        }
    }

    /// `text` is the string itself, or a number's canonical text.
    pub fn was_said(&self, text: &str) -> Option<bool> {
        self.attempt(|draft| said::was_said(draft, text))?
    }

    fn read<T>(
        &self,
        memory: usize,
        keep: Keep,
        read: impl FnOnce(&mut Kept<'_, 'r>) -> io::Result<T>,
    ) -> Option<T> {
        let declared = self.declared.get(memory).filter(|declared| declared.keep == keep)?;
        self.attempt(|draft| read(&mut Kept::open(draft, declared)?))
    }

    fn attempt<T>(&self, read: impl FnOnce(&mut Draft<'r>) -> io::Result<T>) -> Option<T> {
        // A locked store is waited for once.
        if self.failure.borrow().is_some() {
            return None;
        }
        read(&mut self.draft.borrow_mut()).map_err(|error| self.failure.replace(Some(error))).ok()
    }

    /// Whether every read so far reached the store.
    pub(crate) fn check(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Drafts a decision's updates. Those that had to be missed for being unknown are listed.
    pub(crate) fn update_on_call(
        &mut self,
        updates: &[(usize, Update)],
        is_asked: bool,
    ) -> io::Result<(Made, Vec<usize>)> {
        let draft = self.draft.get_mut();
        let mut made = Made { order: draft.order()?, is_asked, ..Made::default() };
        let stamp = Stamp { order: 2 * made.order, at: draft.now, is_asked, is_final: false };
        let mut unknown = Vec::new();
        for (memory, update) in updates {
            let Some(declared) = self.declared.get(*memory) else { continue };
            if !Kept::open(draft, declared)?.update(update, stamp, &mut made)? {
                unknown.push(*memory);
            }
        }
        Ok((made, unknown))
    }

    /// With no origin, the result is taken to be that of the latest call.
    pub(crate) fn update_on_result(
        &mut self,
        updates: &[(usize, Update)],
        origin: Option<Origin>,
    ) -> io::Result<()> {
        let draft = self.draft.get_mut();
        for (memory, update) in updates {
            let Some(declared) = self.declared.get(*memory) else { continue };
            let Origin { earliest, latest } = origin.map_or_else(|| draft.order().map(Origin::at), Ok)?;
            let stamp = Stamp { order: 2 * earliest + 1, at: draft.time()?, is_asked: false, is_final: true };
            let mut kept = Kept::open(draft, declared)?;
            kept.update(update, stamp, &mut Made::default())?;
            if latest != earliest && declared.keep != Keep::Total {
                // If a call between the two has changed the same thing, nobody can say which came last.
                let stamp = Stamp { order: 2 * latest + 1, is_asked: true, is_final: false, ..stamp };
                kept.update(update, stamp, &mut Made::default())?;
            }
        }
        Ok(())
    }

    /// The call that the host was asking about has run.
    pub(crate) fn confirm(&mut self, made: &Made) -> io::Result<()> {
        kept::confirm(self.draft.get_mut(), made.order, made.asked())
    }

    /// The call did not run.
    pub(crate) fn undo(&mut self, made: &Made) -> io::Result<()> {
        kept::undo(self.draft.get_mut(), made)
    }

    /// Leaves word of a decision for the process that will see its result.
    pub(crate) fn await_result(&mut self, call: CallKey, made: &Made) -> io::Result<()> {
        awaited::open(self.draft.get_mut(), call, made)
    }

    /// Finds the decision that `await_result` left word of, and confirms it.
    pub(crate) fn take_awaited(&mut self, call: CallKey) -> io::Result<Option<Origin>> {
        awaited::close(self.draft.get_mut(), call)
    }

    pub(crate) fn hear(&mut self, text: &str) -> io::Result<()> {
        said::hear(self.draft.get_mut(), text)
    }

    /// The answer is false if there is no room.
    pub(crate) fn put_note(&mut self, key: u128, text: &str, lifetime: Duration) -> io::Result<bool> {
        notes::put(self.draft.get_mut(), key, text, nanoseconds(lifetime))
    }

    pub(crate) fn note(&mut self, key: u128) -> io::Result<Option<String>> {
        notes::get(self.draft.get_mut(), key)
    }

    pub(crate) fn take_note(&mut self, key: u128) -> io::Result<Option<String>> {
        notes::take(self.draft.get_mut(), key)
    }

    /// With the time, in seconds.
    pub(crate) fn bucket<B: DeserializeOwned>(&mut self, key: u128) -> io::Result<(Option<B>, f64)> {
        let draft = self.draft.get_mut();
        Ok((draft.get(&bucket_at(key))?, Duration::from_nanos(draft.now).as_secs_f64()))
    }

    pub(crate) fn put_bucket(&mut self, key: u128, bucket: &impl Serialize) -> io::Result<()> {
        self.draft.get_mut().put(bucket_at(key), bucket).map(drop)
    }

    /// The conversation starts anew. The answer says whether anything had been kept of it.
    pub(crate) fn forget(&mut self) -> io::Result<bool> {
        self.draft.get_mut().forget()
    }

    pub(crate) fn commit(mut self) -> io::Result<()> {
        self.check()?;
        self.draft.into_inner().commit()
    }
}

impl Made {
    pub(crate) fn origin(&self) -> Option<Origin> {
        (self.order > 0).then(|| Origin::at(self.order))
    }

    /// What stays unknown until the call is seen to have run.
    pub(crate) fn asked(&self) -> &[Address] {
        if self.is_asked { &self.cells } else { &[] }
    }
}

impl Origin {
    fn at(order: u64) -> Origin {
        Origin { earliest: order, latest: order }
    }
}
