//! What all of a service's requests share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use oprf_zk::{Ligero, TrustClients, Verifier};
use tokio::sync::SetOnce;

use super::heavy_clients::HeavyClients;
use super::keys::evaluation_keys::EvaluationKeys;
use super::metrics::Metrics;
use super::scheduling::memory::Memory;
use super::scheduling::queues::{ShortWorkQueue, WorkQueue};
use super::scheduling::quota::{Quota, most_of};
use super::store::Nonce;
use super::{Error, Options, ServerFolder};

const LONGEST_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 3600);

pub(super) struct Shared {
    pub(super) folder: ServerFolder,
    pub(super) options: Options,
    pub(super) verifier: &'static dyn Verifier,
    /// The TFHE suite's work, which takes seconds.
    pub(super) long_work: WorkQueue,
    pub(super) short_work: ShortWorkQueue,
    /// Evaluations with the server's proof.
    pub(super) proof_work: WorkQueue,
    pub(super) memory: Memory,
    /// A place for each connection that carries a client's request.
    pub(super) connections: Arc<Quota>,
    /// The nonces of the requests in progress here, which the store may not have yet.
    pub(super) nonces_in_hand: Mutex<HashSet<Nonce>>,
    pub(super) evaluation_keys: EvaluationKeys,
    pub(super) heavy_clients: HeavyClients,
    pub(super) metrics: Metrics,
    /// Set once the store has gone to a new root secret.
    pub(super) rekeyed: SetOnce<Error>,
}

impl Shared {
    pub(super) fn new(folder: ServerFolder, options: Options) -> Result<Self, Error> {
        let threads = options.threads.get();
        if threads > 4096 || options.queue.is_some_and(|queue| queue > 1_000_000) {
            return Err(Error::invalid("the limits are 4,096 threads and a queue of 1,000,000"));
        }
        if options.suites.is_empty() {
            return Err(Error::invalid("serve at least one suite"));
        }
        if options.max_connections == 0 {
            return Err(Error::invalid("allow at least one connection"));
        }
        if options.io_timeout.max(options.queue_timeout) > LONGEST_TIMEOUT {
            return Err(Error::invalid("a time-out is at most a year"));
        }
        let long_work = WorkQueue::for_long_work(&options);
        let short_work = ShortWorkQueue::new(&options)?;
        let proof_work = WorkQueue::for_proofs(&options);
        let places = [&long_work, &short_work.queue, &proof_work].map(|queue| queue.places.total());
        Ok(Self {
            folder,
            verifier: if options.trust_clients { &TrustClients } else { &Ligero },
            memory: Memory::new(threads, places.iter().sum()),
            long_work,
            short_work,
            proof_work,
            connections: Quota::new(usize::MAX, most_of(options.max_connections)),
            nonces_in_hand: Mutex::default(),
            evaluation_keys: EvaluationKeys::new(&options)?,
            heavy_clients: HeavyClients::default(),
            metrics: Metrics::new(),
            rekeyed: SetOnce::new(),
            options,
        })
    }
}
