//! What all of a service's requests share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use oprf_core::service::wire::EvaluateBody;
use oprf_zk::{Ligero, TrustClients, Verifier};
use tokio::sync::Semaphore;

use super::keys::cache::Cache;
use super::metrics::Metrics;
use super::scheduling::quota::Quota;
use super::scheduling::workers::Workers;
use super::store::{KeyStatus, Limits};
use super::{Error, Options, ServerFolder};
use crate::LoadedKey;

/// What the cache counts for each key. Its place is taken before the key exists to be measured.
pub(super) const LOADED_KEY_BYTES: usize = 253_000_000;
/// The body of a request for one input, with its proof.
const USUAL_BODY_LEN: usize = 200_000;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 3600);
/// Evaluation keys in memory on their way to the store.
const UPLOADS: usize = 2;

pub(super) struct Shared {
    pub(super) folder: ServerFolder,
    pub(super) options: Options,
    pub(super) verifier: &'static dyn Verifier,
    pub(super) workers: Workers,
    pub(super) cache: Arc<Cache<LoadedKey>>,
    /// A place for each evaluation that runs or waits.
    pub(super) places: Arc<Quota>,
    /// Bytes in the bodies of evaluation requests, from their arrival to their answer.
    pub(super) body_bytes: Arc<Quota>,
    pub(super) connections: Arc<Quota>,
    pub(super) uploads: Arc<Semaphore>,
    /// One upload for each client, so that none can take every place.
    pub(super) uploaders: Arc<Quota>,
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
        if options.io_timeout.max(options.queue_timeout) > LONGEST_TIMEOUT {
            return Err(Error::invalid("a time-out is at most a year"));
        }
        // A client's folder may be stolen, so each limit keeps a part for the other clients.
        let most_of = |all: usize| all - all / 4;
        let queue = options.queue.unwrap_or(16 * threads);
        let usual_bodies = (threads + queue).saturating_mul(USUAL_BODY_LEN);
        let body_share = usual_bodies.max(EvaluateBody::MAX_LEN);
        let semaphore = |permits| Arc::new(Semaphore::new(permits));
        Ok(Self {
            folder,
            verifier: if options.trust_clients { &TrustClients } else { &Ligero },
            workers: Workers::new(threads),
            cache: Cache::new(capacity.try_into().unwrap_or(usize::MAX), options.queue_timeout / 4),
            places: Quota::new(threads + queue, threads + most_of(queue)),
            body_bytes: Quota::new(body_share.saturating_add(body_share / 4), body_share),
            connections: Quota::new(usize::MAX, most_of(options.max_connections)),
            uploads: semaphore(UPLOADS),
            uploaders: Quota::new(usize::MAX, 1),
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
