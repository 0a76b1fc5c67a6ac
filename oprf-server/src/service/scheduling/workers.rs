//! Sharing the evaluation threads between jobs.
//!
//! A parallel job takes every thread that is free when its turn comes. So a lone request finishes
//! soonest, and under load each has one thread, which wastes least. Each has a rayon pool of its own:
//! in a shared one, a thread that helps with a long batch would hold up the login that it came from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::service::http::refused::Refused;

/// The most jobs that may pause for others. Each keeps one of tokio's 512 blocking threads, and if
/// all of those were taken, the jobs that they wait for could never start.
const MOST_ASIDE: usize = 128;

#[derive(Clone)]
pub(crate) struct Workers {
    count: usize,
    aside: Arc<Semaphore>,
    threads: Arc<Semaphore>,
}

/// The right to keep some threads busy.
pub(crate) struct Turn {
    threads: Arc<Semaphore>,
    aside: Arc<Semaphore>,
    held: OwnedSemaphorePermit,
    abandoned: Arc<AtomicBool>,
    runtime: Handle,
}

struct SetOnDrop(Arc<AtomicBool>);

impl Workers {
    pub(crate) fn new(threads: usize) -> Self {
        let aside = Arc::new(Semaphore::new(MOST_ASIDE));
        Self { count: threads, aside, threads: Arc::new(Semaphore::new(threads)) }
    }

    /// Waits, first come first served, for one thread, and takes up to `most`.
    pub(crate) async fn turn(&self, most: usize) -> Turn {
        let threads = self.threads.clone();
        let mut held = acquire(&threads, 1).await;
        while held.num_permits() < most {
            let Ok(more) = threads.clone().try_acquire_owned() else { break };
            held.merge(more);
        }
        Turn {
            threads,
            aside: self.aside.clone(),
            held,
            abandoned: Arc::default(),
            runtime: Handle::current(),
        }
    }

    /// Runs a `job` that never steps aside, on a thread of `pool`. That thread takes the turn itself,
    /// so under load it goes from one job to the next with no wait for another to wake.
    pub(super) async fn run_on<T: Send + 'static>(
        &self,
        pool: &rayon::ThreadPool,
        job: impl FnOnce(&mut Turn) -> Result<T, Refused> + Send + 'static,
    ) -> Result<T, Refused> {
        let workers = self.clone();
        let runtime = Handle::current();
        let (sender, outcome) = tokio::sync::oneshot::channel();
        pool.spawn_fifo(move || {
            if !sender.is_closed() {
                let outcome = job(&mut runtime.block_on(workers.turn(1)));
                let _ = sender.send(outcome);
            }
        });
        outcome.await.map_err(|_| Refused::internal("a job panicked"))?
    }

    pub(crate) fn busy(&self) -> usize {
        self.count - self.threads.available_permits()
    }
}

impl Turn {
    /// Runs `job` on one thread. The turn stays taken until it returns, awaited or not.
    pub(crate) async fn run<T: Send + 'static>(
        mut self,
        job: impl FnOnce(&mut Self) -> Result<T, Refused> + Send + 'static,
    ) -> Result<T, Refused> {
        let _tell_job = SetOnDrop(self.abandoned.clone());
        tokio::task::spawn_blocking(move || job(&mut self)).await.map_err(Refused::internal)?
    }

    /// The same in a rayon pool of all this turn's threads.
    pub(crate) async fn run_in_pool<T: Send + 'static>(
        self,
        job: impl FnOnce(&mut Self) -> Result<T, Refused> + Send + 'static,
    ) -> Result<T, Refused> {
        self.run(|turn| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(turn.held.num_permits());
            pool.build().map_err(Refused::internal)?.install(|| job(turn))
        })
        .await
    }

    /// Whether whoever awaited the job has gone.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.abandoned.load(Relaxed)
    }

    /// Goes to the back of the queue, so that a long batch holds nobody up for long.
    pub(crate) fn give_way(&mut self) {
        self.step_aside_for(async {});
    }

    /// Leaves the threads to others while it waits for `event`, and queues for them again. With too
    /// many jobs aside already, it does neither.
    pub(super) fn step_aside_for<T>(&mut self, event: impl Future<Output = T>) -> Option<T> {
        let _aside = self.aside.try_acquire().ok()?;
        let count = self.held.num_permits();
        drop(self.held.split(count));
        let (value, held) = self
            .runtime
            .block_on(async { (event.await, acquire(&self.threads, count as u32).await) });
        self.held.merge(held);
        Some(value)
    }
}

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

pub(crate) async fn acquire(semaphore: &Arc<Semaphore>, count: u32) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_many_owned(count).await.expect("never closed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_job_takes_the_free_threads_and_no_more() {
        let workers = Workers::new(4);
        let count = |_: &mut Turn| Ok(rayon::current_num_threads());
        let first = workers.turn(1).await;
        assert_eq!(workers.turn(usize::MAX).await.run_in_pool(count).await.unwrap(), 3);
        assert_eq!(first.run_in_pool(count).await.unwrap(), 1);
        assert_eq!(workers.busy(), 0);
    }

    #[tokio::test]
    async fn a_long_job_lets_others_in_and_stops_when_abandoned() {
        let workers = Workers::new(2);
        let (started, has_started) = tokio::sync::oneshot::channel();
        let long = tokio::spawn(workers.turn(2).await.run(|turn| {
            started.send(()).unwrap();
            while !turn.is_abandoned() {
                turn.give_way();
            }
            Ok(())
        }));
        has_started.await.unwrap();
        assert_eq!(workers.turn(1).await.run(|_| Ok(7)).await.unwrap(), 7);
        assert!(!long.is_finished());
        long.abort();
        while workers.busy() > 0 {
            tokio::task::yield_now().await;
        }
    }

    #[test]
    fn more_batches_than_blocking_threads_all_finish() {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.max_blocking_threads(MOST_ASIDE + 1).build().unwrap().block_on(async {
            let workers = Arc::new(Workers::new(1));
            let mut batches = tokio::task::JoinSet::new();
            for workers in std::iter::repeat_n(workers, 2 * MOST_ASIDE) {
                let batch = |turn: &mut Turn| Ok(turn.step_aside_for(async {}).is_some());
                batches.spawn(async move { workers.turn(1).await.run(batch).await.unwrap() });
            }
            let gave_way = batches.join_all().await;
            assert!(gave_way.contains(&true) && gave_way.contains(&false));
        });
    }

    #[tokio::test]
    async fn a_panic_costs_one_request_and_no_thread() {
        let workers = Workers::new(1);
        assert!(workers.turn(1).await.run::<()>(|_| panic!("a bug")).await.is_err());
        assert_eq!(workers.busy(), 0);
    }
}
