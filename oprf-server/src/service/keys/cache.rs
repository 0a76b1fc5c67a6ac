//! The cache of loaded keys.
//!
//! A key counts against the bound from before it is loaded until its last user has finished, so
//! the bound is one on memory, and not only on the table.
//!
//! A caller whose key is cached does not queue behind those who wait for a free slot. Busy keys
//! could then keep a new one out for ever. So after a time, the least recently used slot *drains*:
//! it takes no new users, and is evicted when the last one leaves.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

type CacheSlot<T> = Arc<OnceLock<T>>;

pub(crate) struct Cache<T> {
    capacity: usize,
    patience: Duration,
    /// Least recently used first. An entry is in use while anything else holds its slot.
    entries: Mutex<Vec<([u8; 32], CacheSlot<T>)>>,
    /// Callers who need a slot get one in order.
    line: tokio::sync::Mutex<()>,
    /// Whether the first entry is closed to all but the first in line.
    draining: AtomicBool,
    changed: Notify,
}

/// A slot, perhaps still empty, that cannot be evicted while this lives.
pub(crate) struct Lease<T> {
    slot: CacheSlot<T>,
    // Declared last, so that waiters wake after the slot is let go.
    wake: WakeOnDrop<T>,
}

struct WakeOnDrop<T>(Arc<Cache<T>>);

/// Ends a draining, whether its caller got a slot or gave up.
struct ReopenOnDrop<'a, T>(&'a Cache<T>);

impl<T> Cache<T> {
    pub(crate) fn new(capacity: usize, patience: Duration) -> Arc<Self> {
        Arc::new(Self {
            capacity,
            patience,
            entries: Mutex::default(),
            line: tokio::sync::Mutex::default(),
            draining: AtomicBool::new(false),
            changed: Notify::new(),
        })
    }

    /// The slot for `name`. If it has none and all are in use, waits for one.
    pub(crate) async fn lease(self: &Arc<Self>, name: [u8; 32]) -> Lease<T> {
        // Someone ahead in the line may bring the same key, so a waiter keeps looking for it.
        let slot = tokio::select! {
            biased;
            slot = self.wait_for(|| self.try_share(name)) => slot,
            slot = self.wait_in_line(name) => slot,
        };
        Lease { slot, wake: WakeOnDrop(self.clone()) }
    }

    /// Whether `name` has a filled slot.
    pub(crate) fn has(&self, name: [u8; 32]) -> bool {
        self.entries().iter().any(|(other, slot)| *other == name && slot.get().is_some())
    }

    /// How many slots are filled.
    pub(crate) fn len(&self) -> usize {
        self.entries().iter().filter(|(_, slot)| slot.get().is_some()).count()
    }

    fn entries(&self) -> MutexGuard<'_, Vec<([u8; 32], CacheSlot<T>)>> {
        self.entries.lock().expect("no panic under this lock")
    }

    async fn wait_in_line(&self, name: [u8; 32]) -> CacheSlot<T> {
        let out_of_patience = Instant::now() + self.patience;
        let _first_in_line = self.line.lock().await;
        let _reopen = ReopenOnDrop(self);
        let free_slot = || self.wait_for(move || self.try_lease(name));
        if let Ok(slot) = timeout_at(out_of_patience, free_slot()).await {
            return slot;
        }
        self.draining.store(true, SeqCst);
        free_slot().await
    }

    async fn wait_for(&self, attempt: impl Fn() -> Option<CacheSlot<T>>) -> CacheSlot<T> {
        loop {
            let changed = self.changed.notified();
            if let Some(slot) = attempt() {
                return slot;
            }
            changed.await;
        }
    }

    /// The slot that `name` already has, unless it is draining.
    fn try_share(&self, name: [u8; 32]) -> Option<CacheSlot<T>> {
        let mut entries = self.entries();
        let at = entries.iter().position(|(other, _)| *other == name)?;
        if at == 0 && self.draining.load(SeqCst) {
            return None;
        }
        entries[at..].rotate_left(1);
        entries.last().map(|(_, slot)| slot.clone())
    }

    fn try_lease(&self, name: [u8; 32]) -> Option<CacheSlot<T>> {
        let mut entries = self.entries();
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
        self.0.changed.notify_waiters();
    }
}

impl<T> Drop for ReopenOnDrop<'_, T> {
    fn drop(&mut self) {
        self.0.draining.store(false, SeqCst);
        self.0.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// Lets `caller` go as far as it can, and says whether it is left waiting.
    async fn waits(caller: impl Future) -> bool {
        tokio::time::timeout(Duration::from_millis(20), caller).await.is_err()
    }

    #[tokio::test]
    async fn the_least_recently_used_goes_first() {
        let cache = Cache::new(2, HOUR);
        for name in [1, 2, 1, 3] {
            cache.lease([name; 32]).await.get_or_init(|| name);
        }
        assert_eq!(cache.len(), 2);
        assert_eq!(cache.lease([1; 32]).await.get(), Some(&1));
        assert_eq!(cache.lease([2; 32]).await.get(), None);
    }

    #[tokio::test]
    async fn a_key_in_use_stays_and_cannot_starve_another() {
        let cache = Cache::new(1, Duration::ZERO);
        let value = Arc::new(());
        let held = cache.lease([1; 32]).await;
        held.set(value.clone()).unwrap();
        let mut other = Box::pin(cache.lease([2; 32]));
        let mut same = Box::pin(cache.lease([1; 32]));
        assert!(waits(&mut other).await);
        assert!(waits(&mut same).await);
        drop(held);
        let other = other.await;
        assert_eq!(Arc::strong_count(&value), 1, "freed before the next is loaded");
        drop(other);
        assert!(same.await.get().is_none());
    }

    #[tokio::test]
    async fn hits_pass_those_who_wait_for_a_slot() {
        let cache = Cache::<()>::new(1, HOUR);
        let held = cache.lease([1; 32]).await;
        let [mut first, mut second, mut third] = [2, 3, 2].map(|n| Box::pin(cache.lease([n; 32])));
        for waiter in [&mut first, &mut second, &mut third] {
            assert!(waits(waiter).await);
        }
        assert!(!waits(cache.lease([1; 32])).await);
        drop(held);
        assert!(waits(&mut second).await, "a free slot goes to the first in line");
        let _first = first.await;
        assert!(!waits(third).await, "its key came while it waited");
        assert!(waits(second).await);
    }

    #[tokio::test]
    async fn only_the_oldest_slot_drains_and_only_while_someone_waits() {
        let cache = Cache::<()>::new(2, Duration::ZERO);
        let _held = (cache.lease([1; 32]).await, cache.lease([2; 32]).await);
        let [mut waiter, mut oldest] = [3, 1].map(|name| Box::pin(cache.lease([name; 32])));
        assert!(waits(&mut waiter).await);
        assert!(waits(&mut oldest).await);
        assert!(!waits(cache.lease([2; 32])).await);
        drop(waiter);
        assert!(!waits(oldest).await);
    }
}
