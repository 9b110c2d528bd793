//! The memory that waits on slow peers, and its cap. Refusing new work at the cap would let one caller shut out the
//! rest. So the caller who holds most loses the connection that has held it longest.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::Stopping;
use crate::lock;

/// About what it takes to queue a chunk, beside its bytes.
const OVERHEAD: usize = 160;

pub struct Backlog {
    cap: usize,
    ledger: Mutex<Ledger>,
    opened: AtomicU64,
    pub evictions: AtomicU64,
}

#[derive(Default)]
struct Ledger {
    total: usize,
    clock: u64,
    /// By the account's number. One that holds nothing has no entry.
    debts: HashMap<u64, Debt>,
}

struct Debt {
    account: Arc<Account>,
    bytes: usize,
    since: u64,
}

/// One connection's part of the backlog.
pub struct Account {
    backlog: Arc<Backlog>,
    number: u64,
    /// Who was last authenticated on the connection.
    pub caller: AtomicU64,
    pub eviction: Stopping,
}

/// Bytes that count until it is dropped.
pub struct Charge {
    account: Arc<Account>,
    bytes: usize,
}

struct Held {
    bytes: Bytes,
    _charge: Charge,
}

impl Backlog {
    pub fn new(cap: usize) -> Arc<Backlog> {
        Arc::new(Backlog { cap, ledger: Mutex::default(), opened: 0.into(), evictions: 0.into() })
    }

    pub fn open(self: &Arc<Self>) -> Arc<Account> {
        let number = self.opened.fetch_add(1, Relaxed);
        Arc::new(Account { backlog: self.clone(), number, caller: 0.into(), eviction: Stopping::new() })
    }

    pub fn bytes(&self) -> usize {
        lock(&self.ledger).total
    }
}

impl Ledger {
    fn evict(&mut self) -> Option<()> {
        let caller = |debt: &Debt| debt.account.caller.load(Relaxed);
        let mut sums = HashMap::<u64, usize>::new();
        for debt in self.debts.values() {
            *sums.entry(caller(debt)).or_default() += debt.bytes;
        }
        let rank = |debt: &&Debt| (sums.get(&caller(debt)), std::cmp::Reverse(debt.since));
        let number = self.debts.values().max_by_key(rank)?.account.number;
        let debt = self.debts.remove(&number)?;
        self.total -= debt.bytes;
        debt.account.eviction.begin();
        Some(())
    }
}

impl Account {
    pub fn is_evicted(&self) -> bool {
        self.eviction.has_begun()
    }

    /// The same bytes, which count until their last part is dropped.
    pub fn hold(self: &Arc<Self>, bytes: Bytes) -> Bytes {
        Bytes::from_owner(Held { _charge: self.charge(bytes.len()), bytes })
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        let backlog = &self.backlog;
        // One message may pass, whatever the cap.
        let bytes = (bytes + OVERHEAD).min(backlog.cap);
        let mut ledger = lock(&backlog.ledger);
        if !self.is_evicted() {
            ledger.clock += 1;
            ledger.total += bytes;
            let since = ledger.clock;
            let new = || Debt { account: self.clone(), bytes: 0, since };
            ledger.debts.entry(self.number).or_insert_with(new).bytes += bytes;
            while ledger.total > backlog.cap && ledger.evict().is_some() {
                backlog.evictions.fetch_add(1, Relaxed);
            }
        }
        Charge { account: self.clone(), bytes }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let ledger = &mut *lock(&self.account.backlog.ledger);
        // An eviction has written the whole debt off.
        let Some(debt) = ledger.debts.get_mut(&self.account.number) else { return };
        debt.bytes -= self.bytes;
        ledger.total -= self.bytes;
        if debt.bytes == 0 {
            ledger.debts.remove(&self.account.number);
        }
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caller_who_holds_most_loses_the_oldest_connection() {
        let backlog = Backlog::new(10_000);
        let accounts = [1, 2, 2, 2].map(|caller| {
            let account = backlog.open();
            account.caller.store(caller, Relaxed);
            account
        });
        let charges: Vec<_> = accounts.iter().map(|account| account.charge(3000 - OVERHEAD)).collect();
        assert_eq!(accounts.each_ref().map(|account| account.is_evicted()), [false, true, false, false]);
        let late = accounts[1].charge(5000);
        assert_eq!(backlog.bytes(), 9000);
        drop((charges, late));
        assert_eq!(backlog.bytes(), 0);
    }
}
