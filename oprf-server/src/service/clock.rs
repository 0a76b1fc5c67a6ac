//! The *believed time*: the database's clock, guarded against jumps, by which rows expire.
//!
//! A clock that is wrong for a second could sweep away every charge and nonce for good. So after a
//! jump ahead, the believed time goes on from where it was, until the new clock has lasted an hour.
//! A server that was stopped for long sees the same jump, so its stop counts only after that hour.

use std::time::{Duration, Instant};

/// How far a request's time may be from the database's.
pub(super) const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);
/// A smaller jump is believed at once. So a row is kept this long past its expiry, in case the jump
/// was wrong.
pub(super) const TOLERANCE_MS: i64 = 300_000;
/// How long a jump ahead must last before it is believed.
pub(super) const PROBATION: Duration = Duration::from_secs(3600);

/// Times are milliseconds since 1970.
#[derive(Default)]
pub(super) struct Clock {
    /// The last time that was believed, and when.
    anchor: Option<(i64, Instant)>,
    doubt: Option<Doubt>,
}

/// A jump ahead that has lasted since `began`.
struct Doubt {
    jump_ms: i64,
    began: Instant,
}

/// What one look at the clock gives.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Belief {
    pub(super) time: i64,
    /// The seconds by which the clock has just jumped, if by more than the tolerance.
    pub(super) jump: Option<i64>,
}

impl Belief {
    /// Rows that expired before this may go.
    pub(super) fn horizon(&self) -> i64 {
        self.time - TOLERANCE_MS
    }
}

impl Clock {
    /// The database says `now`, and holds `saved` as the last time that any server believed, or 0.
    pub(super) fn look(&mut self, now: i64, saved: i64, instant: Instant) -> Belief {
        let carried = self.anchor.map(|(time, at)| time + (instant - at).as_millis() as i64);
        let expected = carried.max((saved != 0).then_some(saved)).unwrap_or(now);
        let jump_ms = now - expected;
        let is_known = |doubt: &Doubt| (jump_ms - doubt.jump_ms).abs() <= TOLERANCE_MS;
        let known = self.doubt.take().filter(is_known);
        let jump = (known.is_none() && jump_ms.abs() > TOLERANCE_MS).then_some(jump_ms / 1000);
        let doubt = known.unwrap_or(Doubt { jump_ms, began: instant });
        self.doubt = (jump_ms > TOLERANCE_MS && instant - doubt.began < PROBATION).then_some(doubt);
        let time = if self.is_in_doubt() { expected } else { now };
        self.anchor = Some((time, instant));
        Belief { time, jump }
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.doubt.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_000_000;

    /// Each look is at so many seconds of the process, with the clock so many seconds off. It gives
    /// how far off the believed time is, and any jump.
    fn follow(saved_offset: Option<i64>, looks: &[(u64, i64)]) -> Vec<(i64, Option<i64>)> {
        let (mut clock, start) = (Clock::default(), Instant::now());
        let mut saved = saved_offset.map_or(0, |offset| (START + offset) * 1000);
        let look = |&(at, offset): &(u64, i64)| {
            let right = START + at as i64;
            let belief =
                clock.look((right + offset) * 1000, saved, start + Duration::from_secs(at));
            saved = belief.time;
            (belief.time / 1000 - right, belief.jump)
        };
        looks.iter().map(look).collect()
    }

    #[test]
    fn a_jump_ahead_is_believed_only_once_it_has_lasted() {
        let corrected = follow(Some(0), &[(0, 7200), (1, 7200), (3599, 7200), (3600, 0)]);
        assert_eq!(corrected, [(0, Some(7200)), (0, None), (0, None), (0, None)]);
        let lasting = follow(None, &[(0, 0), (1, 7200), (3601, 7200), (3602, 7200)]);
        assert_eq!(lasting, [(0, None), (0, Some(7200)), (7200, None), (7200, None)]);
    }

    #[test]
    fn a_further_jump_starts_the_hour_again() {
        let looks = follow(Some(-1000), &[(0, 0), (3599, 7200), (3601, 7200)]);
        assert_eq!(looks, [(-1000, Some(1000)), (-1000, Some(8200)), (-1000, None)]);
    }

    #[test]
    fn small_jumps_and_jumps_back_are_believed_at_once() {
        let looks = follow(Some(86_400), &[(0, 0), (1, 300), (2, 0)]);
        assert_eq!(looks, [(0, Some(-86_400)), (300, None), (0, None)]);
        assert_eq!(Belief { time: 300_000, jump: None }.horizon(), 0);
    }
}
