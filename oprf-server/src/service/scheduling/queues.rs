//! Work of a second, work of milliseconds and proofs each have a queue and threads of their own.
//!
//! A TFHE evaluation cannot be interrupted, and lasts as long as hundreds of linear ones. No order
//! of one queue would be fair to both, so the operating system shares the cores between them.
//! No login asks for a proof, so none waits behind one.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::ClientId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::lots::Lots;
use super::quota::{Held, Quota, most_of};
use super::workers::{Turn, Workers, acquire};
use crate::service::http::refused::{Refused, or_busy};
use crate::service::{Error, ErrorKind, Options};

/// The default places in each queue, for each thread.
const LONG_QUEUE: usize = 32;
const SHORT_QUEUE: usize = 128;
/// For each thread, how many short jobs may be charged ahead of their turn, so that the database's
/// commits overlap other jobs' work.
const PAID_AHEAD: usize = 8;
/// Logins get this many more for each thread, which come back together.
const LOT: usize = 4;

pub(crate) struct WorkQueue {
    pub(crate) workers: Workers,
    /// A place for each request that runs or waits.
    pub(crate) places: Arc<Quota>,
}

/// The queue for jobs that take one thread for milliseconds.
pub(crate) struct ShortWorkQueue {
    pub(crate) queue: WorkQueue,
    /// Runs the jobs that have one input.
    pool: rayon::ThreadPool,
    paid: Arc<Lots>,
    /// Batches keep their permit while they let others go first, so they have permits of their own.
    paid_batches: Arc<Lots>,
    long_steps: Arc<Semaphore>,
    patience: Duration,
}

impl WorkQueue {
    pub(crate) fn for_long_work(options: &Options) -> Self {
        Self::new(options, options.threads.get(), LONG_QUEUE)
    }

    /// Half as many threads, which leaves logins most of the processor and bounds the memory.
    pub(crate) fn for_proofs(options: &Options) -> Self {
        Self::new(options, options.threads.get().div_ceil(2), LONG_QUEUE)
    }

    fn new(options: &Options, threads: usize, queue_for_each_thread: usize) -> Self {
        let queue = options.queue.unwrap_or(queue_for_each_thread * threads);
        let places = Quota::new(threads + queue, threads + most_of(queue));
        Self { workers: Workers::new(threads), places }
    }

    pub(crate) fn place(&self, client: ClientId) -> Result<Held, Refused> {
        self.places.take_one(client).ok_or_else(|| Refused::busy("its queue is full"))
    }
}

impl ShortWorkQueue {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
        let threads = options.threads.get();
        // Without a handler, a panic would end the process, and not just its request.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).panic_handler(drop).build();
        let failed =
            |cause| Error::new(ErrorKind::System, format!("cannot start threads: {cause}"));
        Ok(Self {
            queue: WorkQueue::new(options, threads, SHORT_QUEUE),
            pool: pool.map_err(failed)?,
            paid: Lots::new((PAID_AHEAD + LOT) * threads, LOT * threads),
            paid_batches: Lots::new(PAID_AHEAD * threads, 1),
            long_steps: Arc::new(Semaphore::new(threads.div_ceil(2))),
            patience: options.queue_timeout,
        })
    }

    /// Queues, awaits `pay` (the charge to the rate limits) when the turn is near, and runs `job`.
    /// A job of several `steps` may let others go between them.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        client: ClientId,
        steps: usize,
        pay: impl Future<Output = Result<(), Refused>>,
        job: impl FnOnce(&mut Turn) -> Result<T, Refused> + Send + 'static,
    ) -> Result<T, Refused> {
        let place = self.queue.place(client)?;
        let room = if steps == 1 { &self.paid } else { &self.paid_batches };
        let paid = or_busy(Instant::now() + self.patience, room.take()).await?;
        pay.await?;
        let holding_places = move |turn: &mut Turn| {
            let _held = (place, paid);
            job(turn)
        };
        match steps {
            1 => self.queue.workers.run_on(&self.pool, holding_places).await,
            _ => self.queue.workers.turn(1).await.run(holding_places).await,
        }
    }

    /// Waits for a permit to run for long without letting others in. At most half of the threads,
    /// rounded up, hold one.
    pub(crate) fn long_step(&self, turn: &mut Turn) -> Option<OwnedSemaphorePermit> {
        turn.step_aside_for(acquire(&self.long_steps, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_short_job_runs_only_if_paid_and_its_panic_costs_nothing_else() {
        let queue = ShortWorkQueue::new(&Options::default()).unwrap();
        let client = [1; 32].into();
        for steps in [1, 2] {
            let refuse = async { Err(Refused::revoked()) };
            let pay = || async { Ok(()) };
            assert!(queue.run(client, steps, refuse, |_| Ok(())).await.is_err());
            assert!(queue.run::<()>(client, steps, pay(), |_| panic!("a bug")).await.is_err());
            assert_eq!(queue.run(client, steps, pay(), |_| Ok(7)).await.unwrap(), 7);
            assert_eq!((queue.queue.workers.busy(), queue.queue.places.in_use()), (0, 0));
        }
    }
}
