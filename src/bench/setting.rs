//! What the rounds of both suites share.

use anyhow::{Result, ensure};
use oprf_core::Output;
use rayon::{ThreadPool, ThreadPoolBuilder};

pub(super) const TAG: &[u8] = b"bench";
pub(super) const CONTEXT: &[u8] = b"";

pub(super) fn pool(threads: usize) -> Result<ThreadPool> {
    Ok(ThreadPoolBuilder::new().num_threads(threads).build()?)
}

pub(super) fn check(oblivious: &Output, plain: &Output) -> Result<()> {
    ensure!(
        oblivious == plain,
        "an oblivious output differs from the plain PRF; please report this"
    );
    Ok(())
}
