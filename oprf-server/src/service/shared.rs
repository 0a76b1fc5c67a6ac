//! What all of a service's requests share.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use oprf_core::service::ClientId;
use oprf_core::service::wire::EvaluateBody;
use oprf_zk::{Ligero, TrustClients, Verifier};
use tokio::sync::Semaphore;

use super::cache::Cache;
use super::metrics::Metrics;
use super::store::{KeyStatus, Limits};
use super::workers::Workers;
use super::{Error, Options, ServerFolder};
use crate::LoadedKey;

/// What the cache counts for each key. Its place is taken before the key exists to be measured.
pub(super) const LOADED_KEY_BYTES: usize = 253_000_000;
/// The most bytes in the bodies of evaluation requests, from their arrival to their answer: room
/// for the largest, and for one of a single input in each place.
const BODY_BUDGET: usize = EvaluateBody::MAX_LEN;
const BODY_BUDGET_FOR_EACH_PLACE: usize = 200_000;
/// Evaluation keys in memory on their way to the store.
const UPLOADS: usize = 2;

pub(super) struct Shared {
    pub(super) folder: ServerFolder,
    pub(super) options: Options,
    pub(super) verifier: &'static dyn Verifier,
    pub(super) workers: Workers,
    pub(super) cache: Arc<Cache<LoadedKey>>,
    /// A place for each evaluation that runs or waits.
    pub(super) places: Arc<Semaphore>,
    pub(super) place_count: usize,
    pub(super) body_budget: Arc<Semaphore>,
    pub(super) uploads: Arc<Semaphore>,
    pub(super) uploaders: Mutex<HashSet<ClientId>>,
    /// Verifying a key takes much memory, so there is one turn.
    pub(super) key_verification: Arc<Semaphore>,
    /// So does loading one, beyond what the cache counts.
    pub(super) key_loading: Arc<Semaphore>,
    pub(super) database_up: AtomicBool,
    pub(super) metrics: Metrics,
}

impl Shared {
    pub(super) fn new(folder: ServerFolder, options: Options) -> Result<Self, Error> {
        let capacity = options.cache_bytes / LOADED_KEY_BYTES as u64;
        if capacity == 0 {
            let least = LOADED_KEY_BYTES.div_ceil(1_000_000);
            return Err(Error::invalid(format!(
                "the cache has no room for one loaded key: give it at least {least} MB"
            )));
        }
        let threads = options.threads.get();
        if threads > 4096 || options.queue.is_some_and(|queue| queue > 1_000_000) {
            return Err(Error::invalid("the limits are 4,096 threads and a queue of 1,000,000"));
        }
        if options.max_connections == 0 {
            return Err(Error::invalid("allow at least one connection"));
        }
        let place_count = threads + options.queue.unwrap_or(16 * threads);
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Ok(Self {
            folder,
            verifier: if options.trust_clients { &TrustClients } else { &Ligero },
            workers: Workers::new(threads),
            cache: Cache::new(capacity.try_into().unwrap_or(usize::MAX)),
            places: semaphore(place_count),
            place_count,
            body_budget: semaphore(BODY_BUDGET + place_count * BODY_BUDGET_FOR_EACH_PLACE),
            uploads: semaphore(UPLOADS),
            uploaders: Mutex::default(),
            key_verification: semaphore(1),
            key_loading: semaphore(1),
            database_up: AtomicBool::new(true),
            metrics: Metrics::default(),
            options,
        })
    }

    pub(super) fn limits(&self) -> Limits {
        let Options { tag_rate, client_rate, lifetime_cap, .. } = self.options;
        Limits { tag_rate, client_rate, lifetime_cap }
    }

    /// Whether this service evaluates with a key in that state.
    pub(super) fn accepts(&self, key: KeyStatus) -> bool {
        key == KeyStatus::Proved || key == KeyStatus::Unproved && self.options.trust_clients
    }
}
