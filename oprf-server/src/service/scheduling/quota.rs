//! A limited resource, of which no one client can take all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use oprf_core::service::ClientId;

pub(crate) struct Quota {
    total: usize,
    share: usize,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    total: usize,
    by_client: HashMap<ClientId, usize>,
}

/// An amount that one client holds until this is dropped.
pub(crate) struct Held {
    quota: Arc<Quota>,
    client: ClientId,
    amount: usize,
}

/// One client's share of a limit. A part is kept for the others, since a client's keys may be
/// stolen.
pub(crate) fn most_of(all: usize) -> usize {
    all - all / 4
}

impl Quota {
    /// `total` for all clients together, and `share` for any one.
    pub(crate) fn new(total: usize, share: usize) -> Arc<Self> {
        Arc::new(Self { total, share, usage: Mutex::default() })
    }

    /// An empty reservation for `client`.
    pub(crate) fn open(self: &Arc<Self>, client: ClientId) -> Held {
        Held { quota: self.clone(), client, amount: 0 }
    }

    pub(crate) fn take_one(self: &Arc<Self>, client: ClientId) -> Option<Held> {
        let mut held = self.open(client);
        held.grow(1).then_some(held)
    }

    pub(crate) fn total(&self) -> usize {
        self.total
    }

    pub(crate) fn in_use(&self) -> usize {
        self.usage.lock().expect("no panic under this lock").total
    }
}

impl Held {
    /// Takes `more`, unless that would pass either limit.
    #[must_use]
    pub(crate) fn grow(&mut self, more: usize) -> bool {
        let mut usage = self.quota.usage.lock().expect("no panic under this lock");
        let own = usage.by_client.get(&self.client).unwrap_or(&0) + more;
        if own > self.quota.share || usage.total + more > self.quota.total {
            return false;
        }
        usage.by_client.insert(self.client, own);
        usage.total += more;
        self.amount += more;
        true
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut usage = self.quota.usage.lock().expect("no panic under this lock");
        usage.total -= self.amount;
        let left = usage.by_client.remove(&self.client).unwrap_or(0) - self.amount;
        if left > 0 {
            usage.by_client.insert(self.client, left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_client_leaves_room_for_another() {
        let quota = Quota::new(4, 3);
        let [greedy, other, third] = [1, 2, 3].map(|byte| ClientId::from([byte; 32]));
        let mut held: Vec<_> = std::iter::from_fn(|| quota.take_one(greedy)).collect();
        assert_eq!(held.len(), 3);
        held.push(quota.take_one(other).unwrap());
        assert!(quota.take_one(third).is_none());
        drop(held);
        assert!(quota.open(greedy).grow(3));
        assert!(quota.in_use() == 0 && quota.usage.lock().unwrap().by_client.is_empty());
    }
}
