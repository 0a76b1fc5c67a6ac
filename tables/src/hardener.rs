//! Where the PRF is evaluated.

use std::num::NonZero;
use std::thread;

use oprf_client::http::HttpClient;
use oprf_client::password::{self, Passwords, Step};
use oprf_core::KeyRing;
use oprf_core::Suite;

use crate::error::Error;

/// Evaluates the PRF for a run. The defaults suit a key at hand.
pub trait Hardener: Send + Sync + 'static {
    /// The tenant's keys, as they are now.
    fn key_ring(&self) -> impl Future<Output = Result<KeyRing, Error>> + Send;

    /// Drives one batch's step to its end.
    fn run<T: Send + 'static>(
        &self,
        step: Step<T>,
    ) -> impl Future<Output = Result<T, Error>> + Send;

    /// The most records in a batch. By default, enough to outweigh syncing it to disk, and still
    /// only a fraction of a second's work.
    fn batch_len(&self) -> usize {
        1024
    }

    /// The most batches at once. By default, one takes every core while the next is made ready.
    fn most_in_flight(&self) -> usize {
        2
    }
}

/// Evaluates through the service, which sees no hash.
#[derive(Debug)]
pub struct Oblivious {
    /// An enrolled client of the tenant.
    pub client: HttpClient,
    /// The rows in each request, up to [`MAX_BATCH`](oprf_core::MAX_BATCH).
    pub batch: usize,
}

impl Hardener for Oblivious {
    async fn key_ring(&self) -> Result<KeyRing, Error> {
        Ok(self.client.key_ring().await.map_err(password::Error::from)?)
    }

    async fn run<T: Send + 'static>(&self, step: Step<T>) -> Result<T, Error> {
        Ok(Passwords::new(self.client.clone()).run(step).await?)
    }

    fn batch_len(&self) -> usize {
        self.batch
    }

    fn most_in_flight(&self) -> usize {
        match self.client.suite() {
            // A batch takes one core, and then waits for the server, so each core needs two.
            Suite::Linear => 2 * thread::available_parallelism().map_or(1, NonZero::get),
            Suite::Tfhe => 2,
        }
    }
}
