//! The cache of loaded keys.
//!
//! A key counts against the bound from before it is loaded until its last user has finished, so
//! the bound is one on memory, and not only on the table.

use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::Notify;

type Slot<T> = Arc<OnceLock<T>>;

pub(super) struct Cache<T> {
    capacity: usize,
    /// Least recently used first. An entry is in use while anything else holds its slot.
    entries: Mutex<Vec<([u8; 32], Slot<T>)>>,
    /// Callers pass in order, or busy keys could keep a new one out for ever.
    line: tokio::sync::Mutex<()>,
    released: Notify,
}

/// A slot, perhaps still empty, that cannot be evicted while this lives.
pub(super) struct Lease<T> {
    slot: Slot<T>,
    // Declared last, so that waiters wake after the slot is let go.
    wake: WakeOnDrop<T>,
}

struct WakeOnDrop<T>(Arc<Cache<T>>);

impl<T> Cache<T> {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        let (entries, line, released) = Default::default();
        Arc::new(Self { capacity, entries, line, released })
    }

    /// The slot for `name`. If it has none and all are in use, waits for one.
    pub(super) async fn lease(self: &Arc<Self>, name: [u8; 32]) -> Lease<T> {
        let _first_in_line = self.line.lock().await;
        loop {
            let released = self.released.notified();
            if let Some(slot) = self.try_lease(name) {
                return Lease { slot, wake: WakeOnDrop(self.clone()) };
            }
            released.await;
        }
    }

    /// How many slots are filled.
    pub(super) fn len(&self) -> usize {
        let entries = self.entries.lock().expect("no panic under this lock");
        entries.iter().filter(|(_, slot)| slot.get().is_some()).count()
    }

    fn try_lease(&self, name: [u8; 32]) -> Option<Slot<T>> {
        let mut entries = self.entries.lock().expect("no panic under this lock");
        let slot = match entries.iter().position(|(other, _)| *other == name) {
            Some(at) => entries.remove(at).1,
            None => {
                if entries.len() == self.capacity {
                    let unused =
                        entries.iter().position(|(_, slot)| Arc::strong_count(slot) == 1)?;
                    entries.remove(unused);
                }
                Arc::default()
            }
        };
        entries.push((name, slot.clone()));
        Some(slot)
    }
}

impl<T> Clone for Lease<T> {
    fn clone(&self) -> Self {
        Self { slot: self.slot.clone(), wake: WakeOnDrop(self.wake.0.clone()) }
    }
}

impl<T> Deref for Lease<T> {
    type Target = OnceLock<T>;

    fn deref(&self) -> &OnceLock<T> {
        &self.slot
    }
}

impl<T> Drop for WakeOnDrop<T> {
    fn drop(&mut self) {
        self.0.released.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};

    use super::*;

    #[tokio::test]
    async fn the_least_recently_used_goes_first() {
        let cache = Cache::new(2);
        for name in [1, 2, 1, 3] {
            cache.lease([name; 32]).await.get_or_init(|| name);
        }
        assert_eq!(cache.len(), 2);
        assert_eq!(cache.lease([1; 32]).await.get(), Some(&1));
        assert_eq!(cache.lease([2; 32]).await.get(), None);
    }

    #[tokio::test]
    async fn a_key_in_use_stays_and_cannot_starve_another() {
        let (cache, value) = (Cache::new(1), Arc::new(()));
        let held = cache.lease([1; 32]).await;
        held.set(value.clone()).unwrap();
        let mut other = Box::pin(cache.lease([2; 32]));
        let mut same = Box::pin(cache.lease([1; 32]));
        let mut context = Context::from_waker(Waker::noop());
        assert!(other.as_mut().poll(&mut context).is_pending());
        assert!(same.as_mut().poll(&mut context).is_pending());
        drop(held);
        let other = other.await;
        assert_eq!(Arc::strong_count(&value), 1, "freed before the next is loaded");
        drop(other);
        assert!(same.await.get().is_none());
    }
}
