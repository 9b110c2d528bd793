//! The guard's state in one table, for replicas that must act as one.
//!
//! A decision is a transaction of two round trips. The first takes an advisory lock for each claim, then the
//! database's time and a place in the order of decisions, and reads what is likely to be wanted. The second writes
//! and commits. One that writes nothing waits for the first alone.

mod fetched;
mod tables;
mod turns;

use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use aontu_guard::AuditKey;
use aontu_guard::store::{self, Address, Changes, Claim, Owner, Region, Scope};
use aontu_net::log;
use fetched::{Fetched, READ, Space, Stretch};
use futures_util::future::{try_join, try_join3};
use tokio::sync::OwnedSemaphorePermit;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Row, Statement};
use turns::Turns;

use crate::{Error, Lease, PATIENCE, Pool, Url};

/// Each statement must see what was committed while the locks were awaited, whatever the server's default is.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
/// The count is done before the other two are worked out.
const LOCK: &str = "
    SELECT count(CASE WHEN is_shared THEN pg_advisory_xact_lock_shared(key) ELSE pg_advisory_xact_lock(key) END),
        nextval('aontu_order'), clock_timestamp()
    FROM unnest($1::int8[], $2::bool[]) claim (key, is_shared)";
const TRY_LOCK: &str = "SELECT pg_try_advisory_xact_lock($1)";
const CLEAR: &str = "DELETE FROM aontu_state WHERE address >= $1 AND address < $2";
const WRITE: &str = "
    WITH deleted AS (DELETE FROM aontu_state WHERE address = ANY ($1))
    INSERT INTO aontu_state SELECT * FROM unnest($2::bytea[], $3::bytea[], $4::bytea[])
    ON CONFLICT (address) DO UPDATE SET record = excluded.record";
/// The most rows in one statement, so that a large update is not taken for a server that hangs.
const BATCH: usize = 4000;

pub struct Store {
    pool: Pool,
    space: Space,
    turns: Turns,
    /// Its failure has been logged, and its return has not.
    is_failing: AtomicBool,
}

struct Transaction<'s> {
    store: &'s Store,
    lease: Lease<'s>,
    read: Statement,
    claims: Vec<Claim>,
    /// These may be read with no claim.
    sampled: Vec<Owner>,
    order: u64,
    now: u64,
    fetched: Fetched,
    _turns: Vec<OwnedSemaphorePermit>,
}

impl Store {
    /// A wrong setting is an error. A server that is away is not: calls are refused until it is back.
    pub fn open(url: Url, is_shadow: bool) -> Result<Store, Error> {
        let pool = Pool::new(url, tables::set_up)?;
        let store =
            Store { pool, space: Space(is_shadow.into()), turns: Turns::default(), is_failing: false.into() };
        match store.pool.block_on(store.pool.lease(async {})).map(drop) {
            Err(error) if error.is_passing() => drop(store.report(error)),
            connected => connected.map_err(|error| store.cannot_use(&error))?,
        }
        Ok(store)
    }

    /// The same for every replica.
    pub fn audit_key(&self) -> Result<AuditKey, Error> {
        let secret = self.pool.block_on(async {
            let (lease, ()) = self.pool.lease(async {}).await?;
            let read =
                async { Ok(lease.query_one("SELECT audit_key FROM aontu_format", &[]).await?.try_get(0)?) };
            lease.within::<String, Error>(PATIENCE, read).await
        });
        let secret = secret.map_err(|error| self.cannot_use(&error))?;
        AuditKey::from_secret(secret.as_bytes()).map_err(|error| self.cannot_use(&error))
    }

    fn cannot_use(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::Unusable(format!("cannot use {}: {cause}", self.pool.url()))
    }

    fn run<T>(&self, work: impl Future<Output = Result<T, Error>>) -> io::Result<T> {
        let done = self.pool.block_on(work).map_err(|error| self.report(error))?;
        if self.is_failing.load(Relaxed) && self.is_failing.swap(false, Relaxed) {
            log(format_args!("{} keeps the state again", self.pool.url()));
        }
        Ok(done)
    }

    /// The cause is for the operator, once. The answer is for the caller.
    fn report(&self, error: Error) -> io::Error {
        if matches!(error, Error::Busy) || error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) {
            return io::Error::other("its database is too busy");
        }
        if !self.is_failing.swap(true, Relaxed) {
            log(format_args!("calls that need state are refused: {}", self.cannot_use(&error)));
        }
        io::Error::other(if error.is_passing() {
            "its database cannot be reached"
        } else {
            "its database has failed"
        })
    }

    fn lock_key(&self, owner: Owner) -> i64 {
        owner as i64 ^ i64::from(self.space.0)
    }
}

impl store::Store for Store {
    fn begin(&self, scope: &dyn Fn() -> Scope) -> io::Result<Box<dyn store::Transaction + '_>> {
        let (Scope { claims, regions, addresses }, mut fetched) = (scope(), Fetched::default());
        let (keys, shared): (Vec<_>, Vec<_>) =
            claims.iter().map(|one| (self.lock_key(one.owner), one.is_shared)).unzip();
        let stretches: Vec<_> = (regions.into_iter().map(|region| fetched.next_stretch(self.space, region)))
            .chain(addresses.iter().map(|address| Stretch::one(self.space.address(address))))
            .collect();
        self.run(async {
            let (mut lease, _turns) = self.pool.lease(self.turns.take(&claims)).await?;
            let (lock, read) = (lease.prepared(LOCK, &[]).await?, lease.prepared(READ, &[]).await?);
            let trip = async {
                let locked = async { lease.query_one(&lock, &[&keys, &shared]).await };
                Ok::<_, Error>(
                    try_join3(lease.begin(BEGIN), locked, fetched::read(&lease, &read, &stretches)).await?,
                )
            };
            let ((), locked, rows) = lease.within(PATIENCE, trip).await.inspect_err(|error| {
                // Its tables have gone, or its server is no longer the primary. A new one starts from the beginning.
                if !error.is_passing() {
                    lease.close();
                }
            })?;
            fetched.learn(stretches, &rows)?;
            let order = locked.try_get::<_, i64>(1)?.unsigned_abs();
            let now = locked.try_get::<_, SystemTime>(2)?.duration_since(SystemTime::UNIX_EPOCH);
            let now = now.unwrap_or_default().as_nanos().try_into().unwrap_or(u64::MAX);
            let sampled = Vec::new();
            Ok(Box::new(Transaction {
                store: self,
                lease,
                read,
                claims,
                sampled,
                order,
                now,
                fetched,
                _turns,
            }) as _)
        })
    }
}

impl Transaction<'_> {
    fn fetch(&mut self, stretches: Vec<Stretch>) -> io::Result<Vec<Row>> {
        self.store.run(async {
            let trip = async { Ok::<_, Error>(fetched::read(&self.lease, &self.read, &stretches).await?) };
            let rows = self.lease.within(PATIENCE, trip).await?;
            self.fetched.learn(stretches, &rows)?;
            Ok(rows)
        })
    }

    /// To touch what no lock covers would be a fault of ours, and it must not become a wrong answer.
    fn require(&self, owner: Owner, is_written: bool) -> io::Result<()> {
        let is_claimed =
            self.claims.iter().any(|claim| claim.owner == owner && !(is_written && claim.is_shared));
        if is_claimed || (!is_written && self.sampled.contains(&owner)) {
            return Ok(());
        }
        Err(io::Error::other("a record was used without its lock"))
    }

    async fn write(&mut self, changes: &Changes) -> Result<(), Error> {
        let (space, write) = (self.store.space, self.lease.prepared(WRITE, &[]).await?);
        let lease = &self.lease;
        for start in changes.cleared.iter().map(|owner| space.owner(*owner)) {
            let trip =
                async { Ok::<_, Error>(lease.execute(CLEAR, &[&start, &fetched::end_of(&start)]).await?) };
            lease.within(PATIENCE, trip).await?;
        }
        let mut left = changes.records.iter();
        loop {
            let (mut deleted, mut addresses, mut long_keys, mut records) = (vec![], vec![], vec![], vec![]);
            for (address, record) in left.by_ref().take(BATCH) {
                if let Some(record) = record {
                    addresses.push(space.address(address));
                    long_keys.push(fetched::long_key(address));
                    records.push(&record[..]);
                } else {
                    deleted.push(space.address(address));
                }
            }
            let is_last = left.len() == 0;
            let written =
                async { lease.execute(&write, &[&deleted, &addresses, &long_keys, &records]).await };
            let committed = async { if is_last { lease.commit().await } else { Ok(()) } };
            lease.within(PATIENCE, async { Ok::<_, Error>(try_join(written, committed).await?) }).await?;
            if is_last {
                return Ok(());
            }
        }
    }
}

impl store::Transaction for Transaction<'_> {
    fn order(&self) -> u64 {
        self.order
    }

    fn now(&self) -> Option<u64> {
        Some(self.now)
    }

    fn get(&mut self, address: &Address) -> io::Result<Option<Vec<u8>>> {
        self.require(address.holder(), false)?;
        let (space, region) = (self.store.space, address.region);
        let row = space.address(address);
        if let Some(known) = self.fetched.get(region, &row) {
            return Ok(known);
        }
        let is_claimed = self.claims.iter().any(|claim| claim.owner == region.owner);
        let ahead = is_claimed.then(|| self.fetched.next_stretch(space, region));
        self.fetch(ahead.into_iter().chain([Stretch::one(row.clone())]).collect())?;
        self.fetched.get(region, &row).ok_or_else(store::damaged)
    }

    fn list(&mut self, region: Region) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>> {
        self.require(region.owner, false)?;
        let rows = self.fetch(vec![Stretch::all(self.store.space, region)])?;
        rows.iter().map(|row| fetched::key_and_record(row).map_err(|_| store::damaged())).collect()
    }

    fn sample(&mut self, seeds: &[u128]) -> io::Result<Vec<Owner>> {
        let rows = self.fetch(seeds.iter().map(|seed| Stretch::near(self.store.space, *seed)).collect())?;
        // A conversation's first record is in region 0. Others are not worth the round trip that reading it would take.
        self.sampled = rows
            .iter()
            .filter_map(fetched::region_of)
            .filter(|first| first.name == 0)
            .map(|first| first.owner)
            .collect();
        Ok(self.sampled.clone())
    }

    fn try_claim(&mut self, owner: Owner) -> io::Result<bool> {
        let key = self.store.lock_key(owner);
        let trip = async { Ok::<bool, Error>(self.lease.query_one(TRY_LOCK, &[&key]).await?.try_get(0)?) };
        let is_claimed = self.store.run(self.lease.within(PATIENCE, trip))?;
        if is_claimed {
            self.claims.push(Claim { owner, is_shared: false });
            self.fetched.forget(self.store.space, owner);
        }
        Ok(is_claimed)
    }

    fn commit(mut self: Box<Self>, changes: Changes) -> io::Result<()> {
        let mut holders = changes.records.keys().map(Address::holder).chain(changes.cleared.iter().copied());
        holders.try_for_each(|owner| self.require(owner, true))?;
        if changes.records.is_empty() && changes.cleared.is_empty() {
            return Ok(());
        }
        self.store.run(self.write(&changes))
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", self.pool.url())
    }
}
