//! The registry in force, which each call reads and an edit seldom replaces.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use crate::Registry;

#[derive(Debug)]
pub struct Current {
    registry: RwLock<Arc<Registry>>,
    address: AtomicUsize,
}

thread_local! {
    /// The one that this thread last used. Being weak, it keeps only the address from being used again.
    static LAST: Cell<Weak<Registry>> = const { Cell::new(Weak::new()) };
}

impl Current {
    pub fn new(registry: Arc<Registry>) -> Current {
        Current { address: Arc::as_ptr(&registry).addr().into(), registry: RwLock::new(registry) }
    }

    /// It takes the lock only after a change, as the lock costs a tenth of a usual call.
    #[inline]
    pub fn get(&self) -> Arc<Registry> {
        let remembered = LAST.try_with(|cell| {
            let last = cell.take();
            let is_current = last.as_ptr().addr() == self.address.load(Ordering::Acquire);
            let registry = is_current.then(|| last.upgrade());
            cell.set(last);
            registry?
        });
        remembered.ok().flatten().unwrap_or_else(|| self.look_up())
    }

    #[cold]
    fn look_up(&self) -> Arc<Registry> {
        let registry = self.registry.read().unwrap_or_else(PoisonError::into_inner).clone();
        _ = LAST.try_with(|last| last.set(Arc::downgrade(&registry)));
        registry
    }

    pub fn set(&self, registry: Arc<Registry>) {
        let mut current = self.registry.write().unwrap_or_else(PoisonError::into_inner);
        self.address.store(Arc::as_ptr(&registry).addr(), Ordering::Release);
        *current = registry;
    }
}

#[cfg(test)]
mod tests {
    use aontu_eval::{NoIncludes, Source};

    use super::*;

    #[test]
    fn a_registry_that_is_still_held_is_not_used_once_it_is_replaced() {
        let load =
            || Arc::new(Registry::load(Source::new("/r", "argschemas: t: {}"), &mut NoIncludes).unwrap());
        let (old, new) = (load(), load());
        let (current, other) = (Current::new(old.clone()), Current::new(old.clone()));
        assert!(Arc::ptr_eq(&current.get(), &old));
        current.set(new.clone());
        assert!(Arc::ptr_eq(&current.get(), &new) && Arc::ptr_eq(&other.get(), &old));
    }
}
