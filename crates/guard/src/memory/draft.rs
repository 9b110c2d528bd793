//! Typed records, read from a transaction with the changes so far laid over it.
//!
//! A conversation that holds anything has a record of when it was last used. Each new one looks at a few others,
//! and drops those that have long stood idle. A dropped one leaves a mark, so that it never resumes as if new.

use std::cell::LazyCell;
use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Owners;
use crate::store::{Address, Changes, Claim, Owner, Region, Scope, Store, Transaction, damaged};

/// The regions that are not the registry's. Those have hashes for names.
const LIFE: u64 = 0;
pub const AWAITED: u64 = 1;
pub const WORDS: u64 = 2;
pub const PAGES: u64 = 3;
pub const NOTES: u64 = 4;
pub const NOTE_QUEUE: u64 = 5;
pub const BUCKET: u64 = 6;
/// Each dropped conversation, and when it was last used.
const DROPPED: Region = Region { owner: 0, name: 1 };
/// The time of last use is written only this often.
const HOUR: u64 = 3_600_000_000_000;

pub struct Draft<'s> {
    store: &'s dyn Store,
    transaction: Option<Box<dyn Transaction + 's>>,
    changes: Changes,
    /// An order was given out, and only a commit keeps it from being given again.
    has_order: bool,
    /// Worked out when first needed, as most calls need no memory.
    owners: LazyCell<Owners, &'s dyn Fn() -> Owners>,
    scope: &'s dyn Fn() -> Scope,
    /// In nanoseconds of Unix time, as all times here are. The first read sets it to the store's, if that has a clock.
    pub now: u64,
    idle: u64,
    /// The conversation's, once it has been looked up, and whether it is stored.
    life: Option<(Life, bool)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Life {
    used_at: u64,
    /// What it held up to this time was dropped.
    lost_at: Option<u64>,
}

impl<'s> Draft<'s> {
    pub fn new(
        store: &'s dyn Store,
        owners: &'s dyn Fn() -> Owners,
        scope: &'s dyn Fn() -> Scope,
        now: u64,
        idle: u64,
    ) -> Draft<'s> {
        let (changes, owners) = (Changes::default(), LazyCell::new(owners));
        Draft { store, transaction: None, changes, has_order: false, owners, scope, now, idle, life: None }
    }

    pub fn owners(&self) -> Owners {
        *self.owners
    }

    fn transaction(&mut self) -> io::Result<&mut (dyn Transaction + 's)> {
        let transaction = self.transaction.take().map_or_else(|| self.begin(), Ok)?;
        Ok(&mut **self.transaction.insert(transaction))
    }

    fn begin(&mut self) -> io::Result<Box<dyn Transaction + 's>> {
        let transaction = self.store.begin(self.scope)?;
        self.now = transaction.now().unwrap_or(self.now);
        Ok(transaction)
    }

    /// `now`, before anything has been read.
    pub fn time(&mut self) -> io::Result<u64> {
        self.transaction()?;
        Ok(self.now)
    }

    pub fn order(&mut self) -> io::Result<u64> {
        self.has_order = true;
        Ok(self.transaction()?.order())
    }

    pub fn get<T: DeserializeOwned>(&mut self, address: &Address) -> io::Result<Option<T>> {
        self.get_sized(address).map(|found| found.map(|(record, _)| record))
    }

    /// With the length of the record.
    pub fn get_sized<T: DeserializeOwned>(&mut self, address: &Address) -> io::Result<Option<(T, usize)>> {
        let sized = |bytes: &Vec<u8>| Ok((decode(bytes)?, bytes.len()));
        match self.changes.records.get(address) {
            Some(changed) => changed.as_ref().map(sized).transpose(),
            None => self.transaction()?.get(address)?.as_ref().map(sized).transpose(),
        }
    }

    /// Of a region that this draft has not changed.
    pub fn list<T: DeserializeOwned>(&mut self, region: Region) -> io::Result<Vec<(Vec<u8>, T)>> {
        let records = self.transaction()?.list(region)?;
        records.into_iter().map(|(key, bytes)| Ok((key, decode(&bytes)?))).collect()
    }

    /// The answer is the length of the record.
    pub fn put(&mut self, address: Address, record: &impl Serialize) -> io::Result<usize> {
        let bytes = postcard::to_extend(record, Vec::with_capacity(48)).map_err(io::Error::other)?;
        let length = bytes.len();
        self.changes.records.insert(address, Some(bytes));
        Ok(length)
    }

    pub fn delete(&mut self, address: Address) {
        self.changes.records.insert(address, None);
    }

    /// One of the conversation's regions, and the time up to which all that it held has been lost.
    pub fn of_conversation(&mut self, name: u64) -> io::Result<(Region, Option<u64>)> {
        let owner = self.owners.conversation;
        let (life, is_stored) = match self.life {
            Some(known) => known,
            None => match self.get(&life_of(owner))? {
                Some(life) => (life, true),
                None => (Life { used_at: self.now, lost_at: self.get(&mark_of(owner))? }, false),
            },
        };
        self.life = Some((life, is_stored));
        Ok((Region { owner, name }, life.lost_at))
    }

    pub fn forget(&mut self) -> io::Result<bool> {
        let owner = self.owners.conversation;
        let was_kept =
            self.get::<Life>(&life_of(owner))?.is_some() || self.get::<u64>(&mark_of(owner))?.is_some();
        self.changes.cleared.push(owner);
        self.delete(mark_of(owner));
        Ok(was_kept)
    }

    pub fn commit(mut self) -> io::Result<()> {
        if let Some((life, is_stored)) = self.life {
            let owner = self.owners.conversation;
            let is_born = !is_stored && self.changes.records.keys().any(|at| at.region.owner == owner);
            if is_born {
                self.drop_idle()?;
            }
            if is_born || self.now.saturating_sub(life.used_at) > HOUR {
                self.put(life_of(owner), &Life { used_at: self.now, ..life })?;
            }
        }
        if !self.has_order && self.changes.records.is_empty() {
            return Ok(());
        }
        self.transaction.take().map_or_else(|| self.begin(), Ok)?.commit(self.changes)
    }

    fn drop_idle(&mut self) -> io::Result<()> {
        let seeds = [0, 1, 2].map(|third| self.owners.conversation.wrapping_add(third * (u128::MAX / 3)));
        for other in self.transaction()?.sample(&seeds)? {
            if self.idle_since(other)?.is_some()
                && self.transaction()?.try_claim(other)?
                && let Some(used_at) = self.idle_since(other)?
            {
                self.changes.cleared.push(other);
                self.put(mark_of(other), &used_at.saturating_add(HOUR))?;
            }
        }
        Ok(())
    }

    /// When it was last used, if it is a conversation and that was too long ago.
    fn idle_since(&mut self, owner: Owner) -> io::Result<Option<u64>> {
        let used_at = self.get::<Life>(&life_of(owner))?.map(|life| life.used_at);
        Ok(used_at.filter(|at| self.now.saturating_sub(*at) > self.idle.saturating_add(HOUR)))
    }
}

impl Owners {
    pub fn claim_conversation(self, scope: &mut Scope) {
        // Even a read may note that it was used.
        scope.claims.push(Claim { owner: self.conversation, is_shared: false });
        scope.addresses.extend([life_of(self.conversation), mark_of(self.conversation)]);
    }
}

fn life_of(owner: Owner) -> Address {
    Region { owner, name: LIFE }.at(&[])
}

fn mark_of(owner: Owner) -> Address {
    DROPPED.at(&owner.to_be_bytes())
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(|_| damaged())
}
