//! A circuit breaker, so that a server that hangs does not take every worker of its callers.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// In a row, with no other outcome between them.
pub(super) const TIMEOUTS_TO_OPEN: u32 = 3;
/// A probe's patience. It doubles after each probe that fails, so that a slow link recovers too.
const FIRST_PATIENCE: Duration = Duration::from_secs(1);
const LONGEST_PATIENCE: Duration = Duration::from_secs(8);
/// A pause lasts this many probes, so a lone worker waits for a quarter of its time at most.
const PAUSE_IN_PROBES: u32 = 3;

#[derive(Default)]
pub(super) struct Breaker(Mutex<State>);

enum State {
    Closed { timeouts: u32 },
    Open { until: Instant, patience: Duration },
}

#[derive(Debug, PartialEq)]
pub(super) enum Admission {
    Go,
    /// Find out first whether the server answers within this time.
    Probe(Duration),
    Wait(Duration),
}

impl Breaker {
    pub(super) fn admit(&self, now: Instant) -> Admission {
        match &mut *self.state() {
            State::Closed { .. } => Admission::Go,
            State::Open { until, .. } if now < *until => Admission::Wait(*until - now),
            State::Open { until, patience } => {
                // The turn lapses by itself, since the prober's future may be dropped.
                *until = now + 2 * *patience;
                Admission::Probe(*patience)
            }
        }
    }

    /// Any outcome but a time-out, even a refusal, shows that calls do not hang.
    pub(super) fn close(&self) {
        *self.state() = State::default();
    }

    pub(super) fn note_timeout(&self, now: Instant, timeout: Duration) {
        let mut state = self.state();
        if let State::Closed { timeouts } = &mut *state {
            *timeouts += 1;
            if *timeouts == TIMEOUTS_TO_OPEN {
                *state = State::open(now, FIRST_PATIENCE.min(timeout));
            }
        }
    }

    pub(super) fn note_failed_probe(&self, now: Instant, timeout: Duration) {
        let mut state = self.state();
        if let State::Open { patience, .. } = *state {
            *state = State::open(now, (2 * patience).min(LONGEST_PATIENCE).min(timeout));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn open(now: Instant, patience: Duration) -> Self {
        // With no pause, a call whose time-out is zero would probe without end.
        let patience = patience.max(Duration::from_millis(10));
        Self::Open { until: now + PAUSE_IN_PROBES * patience, patience }
    }
}

impl Default for State {
    fn default() -> Self {
        Self::Closed { timeouts: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::Admission::{Go, Probe, Wait};
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const TIMEOUT: Duration = Duration::from_secs(90);

    fn opened(now: Instant) -> Breaker {
        let breaker = Breaker::default();
        (0..TIMEOUTS_TO_OPEN).for_each(|_| breaker.note_timeout(now, TIMEOUT));
        breaker
    }

    #[test]
    fn only_timeouts_in_a_row_open_it() {
        let now = Instant::now();
        let breaker = Breaker::default();
        for _ in 0..3 {
            breaker.close();
            breaker.note_timeout(now, TIMEOUT);
            breaker.note_timeout(now, TIMEOUT);
            assert_eq!(breaker.admit(now), Go);
        }
        breaker.note_timeout(now, TIMEOUT);
        // A call that began earlier does not move the time that others were told.
        breaker.note_timeout(now + SECOND, TIMEOUT);
        assert_eq!(breaker.admit(now + SECOND), Wait(2 * SECOND));
    }

    #[test]
    fn probes_come_at_the_time_given_and_grow_more_patient() {
        let mut now = Instant::now();
        let breaker = opened(now);
        for patience in [1, 2, 4, 8, 8].map(Duration::from_secs) {
            assert_eq!(breaker.admit(now), Wait(3 * patience));
            now += 3 * patience;
            assert_eq!(breaker.admit(now), Probe(patience));
            now += patience;
            assert!(matches!(breaker.admit(now), Wait(_)), "one probe at a time");
            breaker.note_failed_probe(now, TIMEOUT);
        }
        breaker.close();
        assert_eq!(breaker.admit(now), Go);
    }

    #[test]
    fn a_dropped_probe_gives_up_its_turn() {
        let now = Instant::now();
        let breaker = opened(now);
        assert_eq!(breaker.admit(now + 3 * SECOND), Probe(SECOND));
        assert_eq!(breaker.admit(now + 5 * SECOND), Probe(SECOND));
    }
}
