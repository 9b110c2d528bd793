//! Token buckets, in memory for a door that stays up and in a file for one that starts for each call.

mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::{RateLimit, Refusal, RefusalCode, quoted};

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

#[derive(Clone, Copy, Debug)]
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

    pub(crate) fn spend(&self, key: u128, limit: RateLimit, tool: &str) -> Result<(), Refusal> {
        let failure = |cause| {
            Refusal::new(RefusalCode::InternalError, format!("The rate limit cannot be kept: {cause}."))
        };
        let spent = match &self.0 {
            Store::Memory { table, started } => {
                let mut table = table.lock().unwrap_or_else(PoisonError::into_inner);
                table.spend(key, limit, started.elapsed().as_secs_f64())
            }
            Store::File(Some(folder)) => file::update(folder, |table, now| table.spend(key, limit, now))
                .map_err(|error| failure(format!("{}: {error}", folder.display())))?,
            Store::File(None) => {
                return Err(failure("there is no state folder; name one with --state".into()));
            }
        };
        spent.map_err(|Empty(wait)| {
            let seconds = (wait.ceil() as u64).max(1);
            let message = format!("{} has been called too often. Try again in {seconds} s.", quoted(tool));
            Refusal { retry_after: Some(seconds), ..Refusal::new(RefusalCode::RateLimited, message) }
        })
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
