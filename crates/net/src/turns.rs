//! A semaphore for each key, so that one key's callers wait behind each other and not before everybody else.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::lock;

pub struct Turns<K> {
    places: usize,
    queues: Mutex<Queues<K>>,
}

struct Queues<K> {
    all: HashMap<K, Weak<Semaphore>>,
    /// How many the last sweep left.
    swept: usize,
}

impl<K: Eq + Hash> Turns<K> {
    /// With so many places for each key.
    pub fn new(places: usize) -> Turns<K> {
        Turns { places, queues: Mutex::new(Queues { all: HashMap::new(), swept: 0 }) }
    }

    pub fn take(&self, key: K, places: u32) -> impl Future<Output = Option<OwnedSemaphorePermit>> + use<K> {
        let queues = &mut *lock(&self.queues);
        let queue = queues.all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if queues.all.len() > 2 * queues.swept + 64 {
                queues.all.retain(|_, queue| queue.strong_count() > 0);
                queues.swept = queues.all.len();
            }
            let queue = Arc::new(Semaphore::new(self.places));
            queues.all.insert(key, Arc::downgrade(&queue));
            queue
        });
        async move { queue.acquire_many_owned(places).await.ok() }
    }
}
