//! Committing in groups. The charges that arrive during one commit go together in the next.

use std::sync::{Arc, Weak};

use oprf_core::service::wire::Spent;
use tokio::sync::{mpsc, oneshot};

use super::{Charge, Store, patiently};
use crate::service::Error;

/// A group stops growing at this many rows, which bounds how long it holds its locks.
const FULL_SIZE: usize = 256;

/// A charge, and where its outcome goes.
pub(super) type Waiting = (Charge, oneshot::Sender<Result<Option<Spent>, Error>>);

impl Store {
    /// Like [`Store::record`], but it fails if any of its group does.
    pub(super) async fn record_in_group(
        self: &Arc<Self>,
        charge: Charge,
    ) -> Result<Option<Spent>, Error> {
        let cut_short = || Error::database("a commit was cut short");
        let (reply, outcome) = oneshot::channel();
        self.queue().send((charge, reply)).map_err(|_| cut_short())?;
        patiently(async { outcome.await.map_err(|_| cut_short())? }).await
    }

    /// The queue of the one task that commits. If its runtime has stopped, this starts another.
    fn queue(self: &Arc<Self>) -> mpsc::UnboundedSender<Waiting> {
        let mut queue = self.queue.lock().expect("no panic under this lock");
        queue.take_if(|queue| queue.is_closed());
        let start = || {
            let (sender, receiver) = mpsc::unbounded_channel();
            tokio::spawn(commit_groups(Arc::downgrade(self), receiver));
            sender
        };
        queue.get_or_insert_with(start).clone()
    }
}

async fn commit_groups(store: Weak<Store>, mut queue: mpsc::UnboundedReceiver<Waiting>) {
    while let Some(first) = queue.recv().await {
        let mut size = 0;
        let waiting = std::iter::once(first).chain(std::iter::from_fn(|| queue.try_recv().ok()));
        let mut group = Vec::new();
        // A caller who has hung up is not charged.
        for (charge, reply) in waiting.filter(|(_, reply)| !reply.is_closed()) {
            size += charge.size();
            group.push((charge, reply));
            if size >= FULL_SIZE {
                break;
            }
        }
        let Some(store) = store.upgrade().filter(|_| !group.is_empty()) else { continue };
        let (charges, replies): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        let recorded = store.record(&charges).await;
        for (place, reply) in replies.into_iter().enumerate() {
            let own = recorded.as_ref().map(|group| group.as_ref().map(|spent| spent[place]));
            let _ = reply.send(own.map_err(Error::clone));
        }
    }
}
