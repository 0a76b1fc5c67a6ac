//! The *believed time*: the database's clock, guarded against jumps, by which rates run and rows
//! expire.
//!
//! A clock that is wrong for a second could free every guess, and sweep away every charge and nonce
//! for good. So after a jump the believed time goes on from where it was, until the new clock has
//! lasted an hour. `docs/spec/service.md` has the rule, and what it cannot tell apart.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

/// How far a request's time may be from the database's.
pub(super) const MAX_CLOCK_SKEW: Duration = Duration::from_secs(300);
/// A smaller jump is believed at once. So a row is kept this long past its expiry, in case the jump
/// was wrong.
pub(super) const TOLERANCE_MS: i64 = 300_000;
/// How long a jump must last before it is believed.
const PROBATION_MS: i64 = 3_600_000;
/// Nothing tells a stop from a jump ahead while no server ran. Up to this long, it counts as a stop.
const SHORT_STOP_MS: i64 = PROBATION_MS + TOLERANCE_MS;

/// What servers make of the clock. The store holds the latest, so it outlasts a stop. Times are
/// milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Belief {
    /// 0 if no server has run.
    pub(super) time: i64,
    /// How far the clock is ahead of `time`, or below 0 behind it. Any but 0 is in doubt.
    pub(super) offset: i64,
    /// The believed time at which that doubt began.
    pub(super) doubted_since: i64,
    /// The sum of the jumps back that came to be believed. Charges are dated this much later than
    /// the clock says, so that their time never runs back.
    pub(super) shift: i64,
}

/// One process's view of the clock.
#[derive(Default)]
pub(super) struct Clock {
    /// The last [`Belief::shifted_time`], and when it was.
    anchor: Option<(i64, Instant)>,
}

impl Belief {
    pub(super) fn is_in_doubt(self) -> bool {
        self.offset != 0
    }

    /// The believed time, as charges are dated.
    pub(super) fn shifted_time(self) -> i64 {
        self.time + self.shift
    }

    /// What the clock said.
    pub(super) fn reading(self) -> i64 {
        self.time + self.offset
    }

    /// The time that a server expects when it starts and reads `now`.
    fn after_stop(self, now: i64) -> i64 {
        match now - self.reading() {
            // The clock was wrong, and has been set right.
            _ if self.is_in_doubt() && (now - self.time).abs() <= TOLERANCE_MS => self.time,
            ..0 => self.time,
            stop @ 0..=SHORT_STOP_MS => self.time + stop,
            // This stop is doubted, but the one before it no longer. Otherwise a server that only
            // ever runs briefly would believe none.
            _ => self.time.max(self.reading()),
        }
    }
}

impl Clock {
    /// The database says `now`, and holds `saved`. Gives the next belief, and the milliseconds by
    /// which the clock is off, if it has just jumped there.
    pub(super) fn look(
        &mut self,
        now: i64,
        saved: Belief,
        instant: Instant,
    ) -> (Belief, Option<i64>) {
        let expected = match self.anchor {
            Some((time, at)) => {
                saved.time.max(time + (instant - at).as_millis() as i64 - saved.shift)
            }
            None if saved.time == 0 => now,
            None => saved.after_stop(now),
        };
        let offset = now - expected;
        let is_off = offset.abs() > TOLERANCE_MS;
        // A second long stop is a new doubt, even if it is as long as the first.
        let is_long_stop = self.anchor.is_none() && now - saved.reading() > SHORT_STOP_MS;
        let is_known =
            saved.is_in_doubt() && !is_long_stop && (offset - saved.offset).abs() <= TOLERANCE_MS;
        let doubted_since = if is_known { saved.doubted_since } else { expected };
        let belief = if !is_off {
            Belief { time: now, shift: saved.shift, ..Belief::default() }
        } else if expected - doubted_since < PROBATION_MS {
            Belief { time: expected, offset, doubted_since, shift: saved.shift }
        } else {
            Belief { time: now, shift: saved.shift - offset.min(0), ..Belief::default() }
        };
        self.anchor = Some((belief.shifted_time(), instant));
        (belief, (is_off && !is_known).then_some(offset))
    }
}
