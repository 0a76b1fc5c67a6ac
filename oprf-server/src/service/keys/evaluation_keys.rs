//! The TFHE clients' evaluation keys that are in memory, and the limits on bringing more in.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::cache::Cache;
use crate::LoadedKey;
use crate::service::scheduling::quota::Quota;
use crate::service::{Error, Options};

/// The size of one loaded key. It is a constant, since a slot is reserved before its key is loaded.
pub(crate) const LOADED_KEY_BYTES: usize = 253_000_000;
/// Evaluation keys in memory on their way to the store.
const UPLOADS: usize = 2;

/// Uploading, verifying, loading and checking a key each take much memory, so a semaphore limits
/// each.
pub(crate) struct EvaluationKeys {
    pub(crate) cache: Arc<Cache<LoadedKey>>,
    pub(crate) uploads: Arc<Semaphore>,
    /// One upload for each client, so that none can take every place.
    pub(crate) uploaders: Arc<Quota>,
    pub(crate) verification: Arc<Semaphore>,
    pub(crate) loading: Arc<Semaphore>,
    pub(crate) checking: Arc<Semaphore>,
}

impl EvaluationKeys {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
        let capacity = options.cache_bytes / LOADED_KEY_BYTES as u64;
        if capacity == 0 {
            let least = LOADED_KEY_BYTES.div_ceil(1_000_000);
            return Err(Error::invalid(format!(
                "the cache has no room for one loaded key: give it at least {least} MB"
            )));
        }
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Ok(Self {
            cache: Cache::new(capacity.try_into().unwrap_or(usize::MAX), options.queue_timeout / 4),
            uploads: semaphore(UPLOADS),
            uploaders: Quota::new(usize::MAX, 1),
            verification: semaphore(1),
            loading: semaphore(1),
            checking: semaphore(1),
        })
    }

    pub(crate) fn loaded_bytes(&self) -> usize {
        self.cache.len() * LOADED_KEY_BYTES
    }
}
