//! Calls that would wait for each other in the database wait here instead, where they hold no connection. So one
//! busy principal takes one connection of the pool, and not all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use aontu_guard::store::{Claim, Owner};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many may share a claim at once. One that does not share takes all of their places.
const SHARERS: u32 = 64;

#[derive(Default)]
pub struct Turns(Mutex<Queues>);

#[derive(Default)]
struct Queues {
    all: HashMap<Owner, Weak<Semaphore>>,
    /// How many the last sweep left.
    swept: usize,
}

impl Turns {
    pub async fn take(&self, claims: &[Claim]) -> Vec<OwnedSemaphorePermit> {
        let mut taken = Vec::with_capacity(claims.len());
        for claim in claims {
            let places = if claim.is_shared { 1 } else { SHARERS };
            taken.extend(self.queue(claim.owner).acquire_many_owned(places).await);
        }
        taken
    }

    fn queue(&self, owner: Owner) -> Arc<Semaphore> {
        let queues = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queues.all.get(&owner).and_then(Weak::upgrade).unwrap_or_else(|| {
            if queues.all.len() > 2 * queues.swept + 64 {
                queues.all.retain(|_, queue| queue.strong_count() > 0);
                queues.swept = queues.all.len();
            }
            let queue = Arc::new(Semaphore::new(SHARERS as usize));
            queues.all.insert(owner, Arc::downgrade(&queue));
            queue
        })
    }
}
