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

pub use file::FileStore;
pub use local::LocalStore;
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

pub trait Store: Debug + Send + Sync {
    /// No other transaction changes what this one reads until it ends. Dropping it changes nothing.
    fn begin(&self) -> io::Result<Box<dyn Transaction + '_>>;
}

pub trait Transaction {
    /// Greater than zero, and than that of every transaction that has been committed.
    fn order(&self) -> u64;

    fn get(&mut self, address: &Address) -> io::Result<Option<Vec<u8>>>;

    /// Each key and its record, in any order.
    fn list(&mut self, region: Region) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>>;

    /// Some owner that has records. Different seeds should give different ones.
    fn sample(&mut self, seed: u128) -> io::Result<Option<Owner>>;

    /// Makes all of the changes, or none.
    fn commit(self: Box<Self>, changes: Changes) -> io::Result<()>;
}

impl Region {
    pub fn at(self, key: &[u8]) -> Address {
        Address { region: self, key: SmallVec::from_slice(key) }
    }
}

pub fn damaged() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "the store is damaged. The operator must restore it, or delete it to start with nothing remembered",
    )
}
