//! A store that lasts as long as the process.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;

use super::{Address, Changes, Owner, Region, Scope, Store, Transaction};

type Records = HashMap<SmallVec<[u8; 32]>, Vec<u8>, foldhash::fast::RandomState>;

#[derive(Default)]
pub struct LocalStore(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    commits: u64,
    regions: BTreeMap<(Owner, u64), Records>,
}

impl Store for LocalStore {
    fn begin(&self, _: &dyn Fn() -> Scope) -> io::Result<Box<dyn Transaction + '_>> {
        // A panic while deciding has changed nothing.
        Ok(Box::new(self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Transaction for MutexGuard<'_, Contents> {
    fn order(&self) -> u64 {
        self.commits + 1
    }

    fn get(&mut self, Address { region, key }: &Address) -> io::Result<Option<Vec<u8>>> {
        Ok(self.regions.get(&(region.owner, region.name)).and_then(|records| records.get(key).cloned()))
    }

    fn list(&mut self, region: Region) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let records = self.regions.get(&(region.owner, region.name)).into_iter().flatten();
        Ok(records.map(|(key, record)| (key.to_vec(), record.clone())).collect())
    }

    fn sample(&mut self, seeds: &[u128]) -> io::Result<Vec<Owner>> {
        let from = |seed: &u128| self.regions.range((*seed, 0)..).chain(&self.regions).next();
        Ok(seeds.iter().filter_map(from).map(|((owner, _), _)| *owner).collect())
    }

    fn commit(mut self: Box<Self>, changes: Changes) -> io::Result<()> {
        self.commits += 1;
        for owner in changes.cleared {
            self.regions.extract_if((owner, 0)..=(owner, u64::MAX), |_, _| true).for_each(drop);
        }
        for (Address { region, key }, record) in changes.records {
            let name = (region.owner, region.name);
            if let Some(record) = record {
                self.regions.entry(name).or_default().insert(key, record);
            } else if let Some(records) = self.regions.get_mut(&name) {
                records.remove(&key);
                if records.is_empty() {
                    self.regions.remove(&name);
                }
            }
        }
        Ok(())
    }
}

impl std::fmt::Debug for LocalStore {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("LocalStore")
    }
}
