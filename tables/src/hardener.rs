//! Where a run reaches the key.

use std::num::NonZero;
use std::thread;

use oprf_client::http::HttpClient;
use oprf_client::password::{self, Grant, Passwords, Step};
use oprf_core::{KeyRing, MAX_BATCH, Suite};

use crate::error::Error;

/// An evaluation costs far more than a pad, and its request holds up more logins.
const EVALUATIONS_IN_BATCH: usize = 16;
/// Each call for pads keeps one of the server's threads busy, and takes almost none of the client.
const PAD_CALLS_IN_FLIGHT: usize = 6;

/// Gets pads and evaluations for a run. The defaults suit a key at hand.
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

    /// The most records in a batch that take an evaluation.
    fn most_evaluations(&self) -> usize {
        self.batch_len()
    }

    /// The most batches at once. By default, one takes every core while the next is made ready.
    fn most_in_flight(&self, _with_evaluations: bool) -> usize {
        2
    }
}

/// Works through the service, which sees no hash.
#[derive(Debug)]
pub struct Oblivious {
    /// An enrolled client of the tenant.
    pub client: HttpClient,
    /// What it takes to move records of format 3, or to unwrap them.
    pub grant: Option<Grant>,
    /// The rows in each request, up to [`MAX_BATCH`]. By default it is that many, of which at most
    /// 16 take an evaluation.
    pub batch: Option<usize>,
}

impl Hardener for Oblivious {
    async fn key_ring(&self) -> Result<KeyRing, Error> {
        Ok(self.client.key_ring().await.map_err(password::Error::from)?)
    }

    async fn run<T: Send + 'static>(&self, step: Step<T>) -> Result<T, Error> {
        let mut passwords = Passwords::new(self.client.clone());
        if let Some(grant) = &self.grant {
            passwords = passwords.with_grant(grant.clone());
        }
        Ok(passwords.run(step).await?)
    }

    fn batch_len(&self) -> usize {
        self.batch.unwrap_or(MAX_BATCH)
    }

    fn most_evaluations(&self) -> usize {
        self.batch.unwrap_or(EVALUATIONS_IN_BATCH)
    }

    fn most_in_flight(&self, with_evaluations: bool) -> usize {
        match self.client.suite() {
            _ if !with_evaluations => PAD_CALLS_IN_FLIGHT,
            // A batch takes one core, and then waits for the server, so each core needs two.
            Suite::Linear => 2 * thread::available_parallelism().map_or(1, NonZero::get),
            Suite::Tfhe => 2,
        }
    }
}
