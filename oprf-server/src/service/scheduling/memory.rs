//! The bytes in evaluation requests, from their arrival until their answer has left.

use std::sync::Arc;

use oprf_core::service::ClientId;
use oprf_core::service::wire::EvaluateBody;

use super::quota::{Held, Quota};

/// Room for one input of either suite, with its proof.
pub(crate) const SMALL_BODY_LEN: usize = 256 << 10;
/// What a client may have in batches, for each thread.
const BATCH_BYTES: usize = 4 << 20;

/// Small bodies have a budget apart, so that neither batches nor proofs keep a login out.
pub(crate) struct Memory {
    small: Arc<Quota>,
    large: Arc<Quota>,
    proofs: Arc<Quota>,
}

impl Memory {
    pub(crate) fn new(threads: usize, places: usize) -> Self {
        let budget = |share: usize| {
            let share = share.max(EvaluateBody::MAX_LEN);
            Quota::new(share.saturating_mul(2), share)
        };
        Self {
            small: budget(places.saturating_mul(SMALL_BODY_LEN / 2)),
            large: budget(threads.saturating_mul(BATCH_BYTES)),
            proofs: budget(threads.saturating_mul(BATCH_BYTES)),
        }
    }

    /// An empty reservation, to grow as a body of `len` bytes arrives.
    pub(crate) fn open(&self, client: ClientId, len: u64) -> Held {
        if len <= SMALL_BODY_LEN as u64 { &self.small } else { &self.large }.open(client)
    }

    /// Room for an answer with the server's proofs, which is several times as long as its request.
    pub(crate) fn reserve_proofs(&self, client: ClientId, len: usize) -> Option<Held> {
        let mut held = self.proofs.open(client);
        held.grow(len).then_some(held)
    }
}
