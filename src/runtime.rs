//! The bridge from commands to async code.

use anyhow::Context;

use crate::failure::Outcome;

/// Runs `work` to its end on a new runtime.
pub(crate) fn block_on<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    // These threads only move bytes. The arithmetic has its own.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(std::thread::available_parallelism().map_or(1, |n| n.get().min(4)))
        .enable_all()
        .build()
        .context("cannot start threads")?;
    let outcome = runtime.block_on(work);
    // Work that nobody awaits any more must not delay the exit.
    runtime.shutdown_background();
    outcome
}
