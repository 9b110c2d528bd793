//! Equality and hashing of items by value.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::LazyLock;

use foldhash::quality::RandomState;

use crate::{Datum, Item};

/// Up to this many keys, searching for each beats building an index.
const FEW_KEYS: usize = 32;

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        if let Some(text) = self.as_bytes() {
            return other.as_bytes() == Some(text);
        }
        let datum = self.datum();
        if datum != other.datum() || self.len() != other.len() {
            return false;
        }
        match datum {
            Datum::List => self.items().eq(other.items()),
            Datum::Map if self.len() <= FEW_KEYS => {
                self.entries().all(|(key, value)| other.get(key) == Some(value))
            }
            Datum::Map => {
                let index: HashMap<_, _, RandomState> = other.entries().collect();
                self.entries().all(|(key, value)| index.get(key) == Some(&value))
            }
            Datum::Null | Datum::Bool(_) | Datum::Number(_) | Datum::Text(_) => true,
        }
    }
}

impl Eq for Item<'_> {}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        static ENTRY_HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let datum = self.datum();
        datum.hash(state);
        match datum {
            Datum::List => {
                state.write_usize(self.len());
                self.items().for_each(|item| item.hash(state));
            }
            // A sum does not depend on the order of the keys.
            Datum::Map => {
                state.write_u64(
                    self.entries().map(|entry| ENTRY_HASHER.hash_one(entry)).fold(0, u64::wrapping_add),
                );
            }
            Datum::Null | Datum::Bool(_) | Datum::Number(_) | Datum::Text(_) => {}
        }
    }
}
