//! Token buckets, in the process for a door that stays up, in a file for one that starts for each call, and beside
//! the memory for replicas.

mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::caller::Caller;
use crate::memory::{Recollection, bucket_at};
use crate::store::{Claim, Scope};
use crate::{RateLimit, Refusal, RefusalCode, Registry, Tool, fingerprint, quoted, session};

/// The default keeps them in memory.
#[derive(Debug)]
pub struct Buckets(Store);

#[derive(Debug)]
enum Store {
    Memory {
        table: Mutex<Table>,
        started: Instant,
    },
    /// `None` when there is no folder to keep the file in.
    File(Option<PathBuf>),
    /// Each is a record of the memory's store, and changes in the decision's own transaction.
    WithMemory,
}

/// One token from the bucket of a namespace, a tool and a principal, if the tool has a rate limit.
pub struct Charge<'c> {
    pub registry: &'c Registry,
    pub tool: &'c Tool,
    pub caller: Caller<'c>,
}

/// The buckets that are not full. Times are in seconds.
#[derive(Debug, Default)]
struct Table {
    buckets: BTreeMap<u128, Bucket>,
    /// When the record was lost, if it ever was. Every bucket may have been empty then.
    lost_at: Option<f64>,
    /// How many buckets the last sweep left.
    swept: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Bucket {
    tokens: f64,
    at: f64,
    /// How long after `at` it is full.
    fills_in: f64,
}

/// The seconds until a token is there.
struct Empty(f64);

impl Default for Buckets {
    fn default() -> Buckets {
        Buckets(Store::Memory { table: Mutex::default(), started: Instant::now() })
    }
}

impl Buckets {
    /// Shared with every process that names this folder. With none, a call that has a rate limit is refused.
    pub fn in_folder(folder: Option<PathBuf>) -> Buckets {
        Buckets(Store::File(folder))
    }

    pub(crate) fn with_memory() -> Buckets {
        Buckets(Store::WithMemory)
    }

    pub(crate) fn spend(&self, charge: &Charge<'_>, memory: &mut Recollection<'_>) -> Result<(), Refusal> {
        let Some(limit) = charge.tool.rate_limit else { return Ok(()) };
        let (tool, is_stored) = (&charge.tool.name, matches!(self.0, Store::File(_)));
        let spent = self.change(charge, Some(memory), |table, key, now| {
            if is_stored
                && !table.buckets.contains_key(&key)
                && let Some(bucket) = table.buckets.remove(&charge.first_key())
            {
                table.buckets.insert(key, bucket);
            }
            table.spend(key, limit, now)
        });
        let spent = spent.map_err(|cause| {
            Refusal::new(RefusalCode::InternalError, format!("The rate limit cannot be kept: {cause}."))
        })?;
        spent.map_err(|Empty(wait)| {
            let seconds = (wait.ceil() as u64).max(1);
            let message = format!("{} has been called too often. Try again in {seconds} s.", quoted(tool));
            Refusal { retry_after: Some(seconds), ..Refusal::new(RefusalCode::RateLimited, message) }
        })
    }

    /// Gives back the token of a call that was then refused. If that fails, the token stays spent. There is no
    /// `memory` when its commit has failed, and with it whatever it had spent.
    pub(crate) fn refund(&self, charge: &Charge<'_>, memory: Option<&mut Recollection<'_>>) {
        if charge.tool.rate_limit.is_none() {
            return;
        }
        let _ = self.change(charge, memory, |table, key, _| {
            table.buckets.entry(key).and_modify(|bucket| bucket.tokens += 1.0);
        });
    }

    /// `change` is given the bucket's key and the time.
    fn change<T>(
        &self,
        charge: &Charge<'_>,
        memory: Option<&mut Recollection<'_>>,
        change: impl FnOnce(&mut Table, u128, f64) -> T,
    ) -> Result<T, String> {
        let key = charge.key().ok_or("the session has no principal")?;
        match &self.0 {
            Store::Memory { table, started } => {
                let mut table = table.lock().unwrap_or_else(PoisonError::into_inner);
                let elapsed = if charge.caller.is_replayed {
                    charge.caller.inputs.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
                } else {
                    started.elapsed()
                };
                Ok(change(&mut table, key, elapsed.as_secs_f64()))
            }
            Store::File(Some(folder)) => file::update(folder, |table, now| change(table, key, now))
                .map_err(|error| format!("{}: {error}", folder.display())),
            Store::File(None) => Err("there is no state folder; name one with --state".into()),
            Store::WithMemory => {
                let memory = memory.ok_or("its transaction has ended")?;
                let (bucket, now) = memory.bucket(key).map_err(|error| error.to_string())?;
                let buckets = bucket.into_iter().map(|bucket| (key, bucket)).collect();
                let mut table = Table { buckets, ..Table::default() };
                let answer = change(&mut table, key, now);
                let kept = table.buckets.get(&key).map_or(Ok(()), |bucket| memory.put_bucket(key, bucket));
                kept.map(|()| answer).map_err(|error| error.to_string())
            }
        }
    }
}

impl Charge<'_> {
    pub fn claim(&self, scope: &mut Scope) {
        if let Some(key) = self.tool.rate_limit.and_then(|_| self.key()) {
            scope.claims.push(Claim { owner: key, is_shared: false });
            scope.addresses.push(bucket_at(key));
        }
    }

    fn key(&self) -> Option<u128> {
        let principal = self.registry.policy().principal.of(self.caller.inputs.session).ok()?;
        let of_tool = || fingerprint("tool", &[self.registry.namespace(), &self.tool.name]);
        Some(self.tool.bucket_key.get_or_init(of_tool) ^ principal.key())
    }

    /// The key that version 0.1.0 stored: of the registry's real path, and of nearly all the session.
    fn first_key(&self) -> u128 {
        let file = self.registry.model().sources().files().next().map_or("", |file| &file.identity);
        let lasting = self
            .caller
            .inputs
            .session
            .fields()
            .filter(|(name, _)| !["exp", "iat", "jti", "nbf"].contains(name));
        fingerprint("tool", &[file, &self.tool.name]) ^ session::fingerprint("session", lasting)
    }
}

impl Table {
    fn spend(&mut self, key: u128, limit: RateLimit, now: f64) -> Result<(), Empty> {
        let (per_second, burst) = (limit.per_minute / 60.0, f64::from(limit.burst.get()));
        // A clock that went back adds nothing, and time counts again from where it now stands.
        self.lost_at = self.lost_at.map(|lost_at| lost_at.min(now));
        let known = self.buckets.get(&key).map(|bucket| (bucket.tokens, bucket.at));
        let (tokens, at) = known.or(self.lost_at.map(|lost_at| (0.0, lost_at))).unwrap_or((burst, now));
        let held = (tokens + (now - at).max(0.0) * per_second).min(burst);
        let tokens = if held >= 1.0 { held - 1.0 } else { held };
        self.buckets.insert(key, Bucket { tokens, at: now, fills_in: (burst - tokens) / per_second });
        if self.buckets.len() > 2 * self.swept {
            self.buckets.retain(|other, bucket| *other == key || now - bucket.at < bucket.fills_in);
            self.swept = self.buckets.len();
        }
        if held >= 1.0 { Ok(()) } else { Err(Empty((1.0 - held) / per_second)) }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;

    const ONE_A_SECOND: RateLimit = RateLimit { per_minute: 60.0, burst: NonZeroU32::new(2).unwrap() };

    fn admitted(table: &mut Table, times: &[f64]) -> Vec<bool> {
        times.iter().map(|now| table.spend(1, ONE_A_SECOND, *now).is_ok()).collect()
    }

    #[test]
    fn refills_at_the_rate_and_no_further_than_the_burst() {
        let times = [0.0, 0.0, 0.0, 0.5, 1.0, 1.0, 99.0, 99.0, 99.0];
        assert_eq!(
            admitted(&mut Table::default(), &times),
            [true, true, false, false, true, false, true, true, false]
        );
    }

    #[test]
    fn a_clock_that_goes_back_adds_nothing_and_does_not_block() {
        assert_eq!(
            admitted(&mut Table::default(), &[900.0, 900.0, 5.0, 5.5, 6.0]),
            [true, true, false, false, true]
        );
    }

    #[test]
    fn after_a_loss_every_bucket_starts_empty() {
        let mut table = Table { lost_at: Some(10.0), ..Table::default() };
        assert_eq!(admitted(&mut table, &[10.0, 11.0, 11.0]), [false, true, false]);
    }

    #[test]
    fn full_buckets_are_dropped() {
        let mut table = Table::default();
        assert!((0..10_000u32).all(|second| table.spend(second.into(), ONE_A_SECOND, second.into()).is_ok()));
        assert!(table.buckets.len() < 5);
    }
}
