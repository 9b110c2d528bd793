//! Where memory is kept: records under keys, read in a transaction and changed all at once. A store knows nothing
//! of what they mean.

mod blocks;
mod file;
mod local;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt::Debug;
use std::io;

pub(crate) use file::FileStore;
pub(crate) use local::LocalStore;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A conversation, a principal or a namespace, as a hash.
pub type Owner = u128;

/// The records that can be listed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Region {
    pub owner: Owner,
    pub name: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub region: Region,
    pub key: SmallVec<[u8; 32]>,
}

#[derive(Debug, Default)]
pub struct Changes {
    /// All that these own goes, before any record is written.
    pub cleared: Vec<Owner>,
    /// `None` deletes.
    pub records: HashMap<Address, Option<Vec<u8>>, foldhash::fast::RandomState>,
}

/// All that a transaction may touch, and what it is likely to read. A store with one lock has no use for it.
#[derive(Debug, Default)]
pub struct Scope {
    /// Taking them in this order never deadlocks.
    pub claims: Vec<Claim>,
    /// Of these, the records with the least keys.
    pub regions: Vec<Region>,
    pub addresses: Vec<Address>,
}

#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub owner: Owner,
    /// Its records are only read, so others may read them meanwhile.
    pub is_shared: bool,
}

pub trait Store: Debug + Send + Sync {
    /// No other transaction changes what this one reads until it ends. Dropping it changes nothing.
    fn begin(&self, scope: &dyn Fn() -> Scope) -> io::Result<Box<dyn Transaction + '_>>;
}

pub trait Transaction {
    /// Greater than zero, and than that of every committed transaction with a claim in common.
    fn order(&self) -> u64;

    /// In nanoseconds of Unix time, if the store is shared by machines whose own clocks may differ.
    fn now(&self) -> Option<u64> {
        None
    }

    fn get(&mut self, address: &Address) -> io::Result<Option<Vec<u8>>>;

    /// Each key and its record, in any order.
    fn list(&mut self, region: Region) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>>;

    /// Some owners that have records. Different seeds should give different ones. Their records may be read, but
    /// may change until they are claimed.
    fn sample(&mut self, seeds: &[u128]) -> io::Result<Vec<Owner>>;

    /// Claims a sampled owner, unless that would mean waiting.
    fn try_claim(&mut self, _: Owner) -> io::Result<bool> {
        Ok(true)
    }

    /// Makes all of the changes, or none.
    fn commit(self: Box<Self>, changes: Changes) -> io::Result<()>;
}

impl Region {
    pub fn at(self, key: &[u8]) -> Address {
        Address { region: self, key: SmallVec::from_slice(key) }
    }
}

impl Address {
    /// The owner whose claim covers it. Records that outlast their owners are kept by owner 0, under their keys.
    pub fn holder(&self) -> Owner {
        match (self.region.owner, self.key.as_slice().try_into()) {
            (0, Ok(owner)) => Owner::from_be_bytes(owner),
            (owner, _) => owner,
        }
    }
}

pub fn damaged() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the store is damaged. The operator must restore it, or delete it to start with nothing remembered",
    )
}
