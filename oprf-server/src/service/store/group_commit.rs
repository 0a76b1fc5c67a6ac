//! Committing in groups. The charges that arrive during one commit go together in the next.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::oneshot;

use super::{Charge, Store, patiently};
use crate::service::Error;

/// A group stops growing at this many rows, which bounds how long it holds its locks.
const FULL_SIZE: usize = 256;

type CommitSender = oneshot::Sender<Result<bool, Error>>;

#[derive(Default)]
pub(super) struct Waiting {
    charges: VecDeque<(Charge, CommitSender)>,
    has_committer: bool,
}

/// The one task that commits. If its runtime stops, the next charge starts another.
struct Committer(Option<Arc<Store>>);

impl Store {
    /// Like [`Store::record`], but the answer is the whole group's.
    pub(super) async fn record_in_group(self: &Arc<Self>, charge: Charge) -> Result<bool, Error> {
        let (sender, outcome) = oneshot::channel();
        let has_committer = {
            let mut waiting = self.waiting.lock().expect("no panic under this lock");
            waiting.charges.push_back((charge, sender));
            std::mem::replace(&mut waiting.has_committer, true)
        };
        if !has_committer {
            tokio::spawn(Committer(Some(self.clone())).run());
        }
        patiently(async { outcome.await.map_err(|_| Error::database("a commit was cut short"))? })
            .await
    }

    /// The next group. If it is empty, the committing task stops.
    fn next_group(&self) -> (Vec<Charge>, Vec<CommitSender>) {
        let mut waiting = self.waiting.lock().expect("no panic under this lock");
        let (mut charges, mut outcomes, mut size) = (Vec::new(), Vec::new(), 0);
        while size < FULL_SIZE {
            let Some((charge, outcome)) = waiting.charges.pop_front() else { break };
            // A caller who has hung up is not charged.
            if !outcome.is_closed() {
                size += charge.size();
                charges.push(charge);
                outcomes.push(outcome);
            }
        }
        waiting.has_committer = !charges.is_empty();
        (charges, outcomes)
    }
}

impl Committer {
    async fn run(mut self) {
        while let Some(store) = &self.0 {
            let (charges, outcomes) = store.next_group();
            if charges.is_empty() {
                self.0 = None;
                return;
            }
            let recorded = store.record(&charges).await;
            for outcome in outcomes {
                let _ = outcome.send(recorded.clone());
            }
        }
    }
}

impl Drop for Committer {
    fn drop(&mut self) {
        if let Some(store) = &self.0 {
            *store.waiting.lock().expect("no panic under this lock") = Waiting::default();
        }
    }
}
