//! What a transaction has read, and what it reads ahead so as to need few round trips.
//!
//! A row's address is its owner, its region and its key, so each of those is a range of the one index. A region
//! is read from its start, where its head and the front of its queue are. Each miss in it fetches that record and a
//! longer stretch than the miss before. So a lookup costs the same in a set of any size, and an update of 250,000
//! members takes some 90 round trips.

use std::collections::HashMap;

use aontu_guard::store::{Address, Owner, Region};
use tokio_postgres::{Client, Error, Row, Statement};

pub const READ: &str = "
    SELECT number, address, long_key, CASE WHEN octet_length(record) <= longest THEN record END
    FROM unnest($1::bytea[], $2::bytea[], $3::int8[], $4::int4[]) WITH ORDINALITY wanted (low, high, most, longest, number),
    LATERAL (SELECT * FROM aontu_state WHERE address >= low AND address < high ORDER BY address LIMIT most) found";

/// An index takes no long key, so one of this length is replaced by its hash.
const LONG_KEY: usize = 32;
const REGION_END: usize = 25;
const FIRST_STRETCH: i64 = 8;
/// A longer record is fetched only when it is asked for.
const LONGEST_AHEAD: i32 = 2048;

/// The first byte of every address, which keeps the state under `--shadow` apart.
#[derive(Clone, Copy)]
pub struct Space(pub u8);

/// The first `most` rows from `low` up to `high`.
pub struct Stretch {
    low: Vec<u8>,
    high: Vec<u8>,
    most: i64,
    longest: i32,
    /// If it goes on from what is known of a region.
    region: Option<Region>,
}

#[derive(Default)]
pub struct Fetched {
    records: HashMap<Vec<u8>, Known>,
    regions: HashMap<Region, Progress>,
}

enum Known {
    Record(Vec<u8>),
    Long,
    Absent,
}

struct Progress {
    /// Every row before this has been seen.
    up_to: Vec<u8>,
    stretches: i64,
}

impl Space {
    pub fn owner(self, owner: Owner) -> Vec<u8> {
        [&[self.0], &owner.to_be_bytes()[..]].concat()
    }

    fn region(self, region: Region) -> Vec<u8> {
        [&self.owner(region.owner)[..], &region.name.to_be_bytes()].concat()
    }

    pub fn address(self, address: &Address) -> Vec<u8> {
        let hash = long_key(address).map(blake3::hash);
        [&self.region(address.region)[..], hash.as_ref().map_or(&address.key, |hash| hash.as_slice())]
            .concat()
    }
}

pub fn long_key(address: &Address) -> Option<&[u8]> {
    (address.key.len() >= LONG_KEY).then_some(&address.key)
}

/// Greater than every address with this start.
pub fn end_of(start: &[u8]) -> Vec<u8> {
    [start, &[u8::MAX; REGION_END + LONG_KEY]].concat()
}

/// The least address that is greater.
fn after(address: &[u8]) -> Vec<u8> {
    [address, &[0]].concat()
}

impl Stretch {
    pub fn one(address: Vec<u8>) -> Stretch {
        Stretch { high: after(&address), low: address, most: 1, longest: i32::MAX, region: None }
    }

    pub fn all(space: Space, region: Region) -> Stretch {
        let low = space.region(region);
        Stretch { high: end_of(&low), low, most: i64::MAX, longest: i32::MAX, region: Some(region) }
    }

    /// The first row of the next owner from this one on.
    pub fn near(space: Space, seed: Owner) -> Stretch {
        Stretch {
            low: space.owner(seed),
            high: end_of(&[space.0]),
            most: 1,
            longest: LONGEST_AHEAD,
            region: None,
        }
    }
}

pub async fn read(client: &Client, statement: &Statement, stretches: &[Stretch]) -> Result<Vec<Row>, Error> {
    let (low, high): (Vec<_>, Vec<_>) = stretches.iter().map(|one| (&one.low[..], &one.high[..])).unzip();
    let (most, longest): (Vec<_>, Vec<_>) = stretches.iter().map(|one| (one.most, one.longest)).unzip();
    client.query(statement, &[&low, &high, &most, &longest]).await
}

pub fn region_of(row: &Row) -> Option<Region> {
    let (owner, rest) = row.try_get::<_, &[u8]>(1).ok()?.get(1..)?.split_first_chunk()?;
    Some(Region { owner: Owner::from_be_bytes(*owner), name: u64::from_be_bytes(*rest.first_chunk()?) })
}

pub fn key_and_record(row: &Row) -> Result<(Vec<u8>, Vec<u8>), Error> {
    let (address, long_key): (&[u8], Option<&[u8]>) = (row.try_get(1)?, row.try_get(2)?);
    Ok((long_key.or(address.get(REGION_END..)).unwrap_or_default().into(), row.try_get(3)?))
}

impl Fetched {
    /// `None` if it must be fetched.
    pub fn get(&self, region: Region, address: &[u8]) -> Option<Option<Vec<u8>>> {
        match self.records.get(address) {
            Some(Known::Record(record)) => Some(Some(record.clone())),
            Some(Known::Absent) => Some(None),
            Some(Known::Long) => None,
            None => self.regions.get(&region).filter(|seen| address < &seen.up_to[..]).map(|_| None),
        }
    }

    pub fn next_stretch(&self, space: Space, region: Region) -> Stretch {
        let (all, seen) = (Stretch::all(space, region), self.regions.get(&region));
        let most = FIRST_STRETCH + seen.map_or(0, |seen| seen.stretches.pow(2));
        let low = seen.map_or(all.low, |seen| seen.up_to.clone());
        Stretch { low, most, longest: LONGEST_AHEAD, ..all }
    }

    pub fn learn(&mut self, stretches: Vec<Stretch>, rows: &[Row]) -> Result<(), Error> {
        // How many rows each stretch gave, and the greatest address among them.
        let mut found: HashMap<i64, (i64, &[u8])> = HashMap::new();
        for row in rows {
            let (address, record): (&[u8], Option<Vec<u8>>) = (row.try_get(1)?, row.try_get(3)?);
            let (count, last) = found.entry(row.try_get(0)?).or_default();
            (*count, *last) = (*count + 1, address.max(last));
            let known = self.records.entry(address.into()).or_insert(Known::Long);
            if let Some(record) = record {
                *known = Known::Record(record);
            }
        }
        for (Stretch { low, high, most, region, .. }, number) in stretches.into_iter().zip(1..) {
            let (count, last) = found.remove(&number).unwrap_or_default();
            if let Some(region) = region {
                let stretches = self.regions.get(&region).map_or(1, |seen| seen.stretches + 1);
                let up_to = if count < most { high } else { after(last) };
                self.regions.insert(region, Progress { up_to, stretches });
            } else if count == 0 {
                self.records.insert(low, Known::Absent);
            }
        }
        Ok(())
    }

    /// What was read of an owner before it was claimed may have changed.
    pub fn forget(&mut self, space: Space, owner: Owner) {
        let start = space.owner(owner);
        self.records.retain(|address, _| !address.starts_with(&start));
        self.regions.retain(|region, _| region.owner != owner);
    }
}
