//! Permits that come back in lots.
//!
//! On a busy server, permits that came back one by one would each let one login be charged, with a
//! commit of its own. Those of a lot share their commits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::Semaphore;

use super::workers::acquire;

pub(super) struct Lots {
    free: Arc<Semaphore>,
    returned: AtomicUsize,
    lot: usize,
}

pub(super) struct Permit(Arc<Lots>);

impl Lots {
    /// Less than a lot is ever held back, so some permits are always free or at work.
    pub(super) fn new(permits: usize, lot: usize) -> Arc<Self> {
        assert!((1..=permits).contains(&lot));
        let free = Arc::new(Semaphore::new(permits));
        Arc::new(Self { free, returned: AtomicUsize::new(0), lot })
    }

    /// First come, first served.
    pub(super) async fn take(self: &Arc<Self>) -> Permit {
        acquire(&self.free, 1).await.forget();
        Permit(self.clone())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Lots { free, returned, lot } = &*self.0;
        let before = returned.fetch_update(Relaxed, Relaxed, |count| Some((count + 1) % lot));
        if before == Ok(lot - 1) {
            free.add_permits(*lot);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn permits_come_back_together_and_none_is_lost() {
        let lots = Lots::new(8, 4);
        for _ in 0..3 {
            let mut held = Vec::new();
            for _ in 0..8 {
                held.push(lots.take().await);
            }
            let free = std::iter::from_fn(|| {
                held.pop().map(drop)?;
                Some(lots.free.available_permits())
            });
            assert_eq!(Vec::from_iter(free), [0, 0, 0, 4, 4, 4, 4, 8]);
        }
    }
}
