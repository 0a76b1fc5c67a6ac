//! Holding a failed check until the costliest known kind of record would have failed.
//!
//! Without its hold, a check takes its hash, its first evaluation, and those of further layers.
//! Every check has a first evaluation, alike for all. The hold stretches the rest to one *budget*,
//! which depends on the known kinds and on that evaluation, but not on whose record it is.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::kinds::RecordKinds;
use super::sample;
use super::step::{Laps, Port};
use crate::password::inner::InnerHash;

/// The budget is this many times the estimate, so that a somewhat slower run still fits in it.
const MARGIN: u32 = 2;
/// Whoever can store a record must not be able to tie up every failed login for longer.
pub(super) const MAX_BUDGET: Duration = Duration::from_secs(5);
/// Some hashes take longer on a longer password, but none beyond this length.
const LONGEST_SAMPLED: usize = 1024;
/// The application's own function states no costs, so it is taken to need at least this.
pub(super) const LEAST_FOR_CUSTOM: Duration = Duration::from_millis(250);

/// What a process has learnt of its table and its machine.
#[derive(Debug, Default)]
pub(super) struct Pace {
    kinds: Mutex<RecordKinds>,
    estimates: Mutex<HashMap<Sampled, Duration>>,
    /// The longest that the application's own function has taken of late.
    custom: Mutex<Duration>,
}

/// A hash's scheme, costs and digest's length, and a password's length.
type Sampled = (u8, Vec<u32>, usize, usize);

impl Pace {
    /// Tells the driver of these kinds, if they are news.
    pub(super) async fn note(&self, port: &Port, met: RecordKinds) {
        let is_news = lock(&self.kinds).merge(&met);
        if is_news {
            self.exchange(port, met).await;
        }
    }

    /// Takes the time of a run of the application's own function. A slow one fades, so that a moment
    /// of load does not lengthen every hold for good.
    pub(super) fn note_custom(&self, time: Duration) {
        let mut longest = lock(&self.custom);
        *longest = time.min(MAX_BUDGET).max(*longest - *longest / 64);
    }

    /// Holds a failed check of the kind `met`, unless every known record is like an unknown user's
    /// decoy, which has the hash `usual` and `min_layers`.
    pub(super) async fn hold(
        &self,
        port: &Port,
        met: RecordKinds,
        (usual, min_layers): (&InnerHash, usize),
        has_custom: bool,
        password_len: usize,
    ) {
        let Laps { hashing, first_login } = port.laps();
        let first_login = first_login.unwrap_or_else(|| Instant::now()..Instant::now());
        // Another process may have wrapped a table since the last failure.
        let kinds = self.exchange(port, met).await;
        if kinds.hashes().next().is_none() && kinds.layers() <= min_layers && !has_custom {
            return;
        }
        let mut slowest = match has_custom {
            true => LEAST_FOR_CUSTOM.max(*lock(&self.custom)),
            false => Duration::ZERO,
        };
        for inner in kinds.hashes().chain([usual]) {
            slowest = slowest.max(self.estimate(port, inner, password_len).await);
        }
        let further_layers = kinds.layers().max(min_layers) as u32 - 1;
        let estimate = slowest + further_layers * (first_login.end - first_login.start);
        let budget = (MARGIN * estimate).min(MAX_BUDGET);
        port.hold(budget.saturating_sub(hashing + first_login.end.elapsed())).await;
    }

    /// Gives all the kinds that this process or its driver knows.
    async fn exchange(&self, port: &Port, met: RecordKinds) -> RecordKinds {
        lock(&self.kinds).merge(&met);
        let kept = port.note(met).await.unwrap_or_default();
        let mut kinds = lock(&self.kinds);
        kinds.merge(&kept);
        kinds.clone()
    }

    async fn estimate(&self, port: &Port, inner: &InnerHash, password_len: usize) -> Duration {
        let len = password_len.clamp(16, LONGEST_SAMPLED).next_power_of_two();
        let key = (inner.scheme.code, inner.cost_list().to_vec(), inner.digest_len, len);
        let known = lock(&self.estimates).get(&key).copied();
        if let Some(time) = known {
            return time;
        }
        let inner = inner.clone();
        match port.hash(&[], move |_| sample::estimate(&inner, len)).await {
            Ok(time) => *lock(&self.estimates).entry(key).or_insert(time),
            // With no memory even for a sample, the longest hold is the safe one.
            Err(_) => MAX_BUDGET,
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
