//! What a tag has spent, and giving one charge back.

use std::sync::Arc;

use oprf_core::labels;
use oprf_core::service::ClientId;
use oprf_core::service::wire::Spent;

use super::sql::{Lock, Sql, sql};
use super::{Store, sweep};
use crate::service::{Error, Rate};

/// A charge can be given back while it is among this many of its counter's latest. That bounds the
/// work, whatever the rate.
const REACH: u32 = 1024;

/// Names one login's charge, by all that a receipt must agree with except the tag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Mark(pub(super) [u8; 32]);

impl Mark {
    pub(crate) fn new(client: ClientId, request_id: &[u8; 16], key_number: u32) -> Self {
        Self(labels::CHARGE_MARK.hash(&[client.as_bytes(), request_id, &key_number.to_be_bytes()]))
    }
}

/// A tag, and the limits of which it may have spent half.
pub(super) struct Gauge {
    pub(super) counter: [u8; 32],
    pub(super) rate: Rate,
    pub(super) key_number: u32,
    pub(super) lifetime_cap: u32,
}

/// A query with one number for each of `gauges`, for [`spent`].
pub(super) fn read_gauges(gauges: impl Iterator<Item = Gauge>) -> Sql {
    let rows = (0_i64..).zip(gauges).map(|(place, gauge)| {
        let Gauge { counter, rate, key_number, lifetime_cap } = gauge;
        let half = (rate.count() / 2).into();
        let period = rate.period_ms().into();
        [place.into(), counter.into(), half, period, key_number.into(), lifetime_cap.into()]
    });
    // Over half is spent if the input before the latest half is still in the window.
    sql!(
        "WITH gauges (place, tag, half, period, prf_key, cap) AS (" {Sql::values(rows)} "),
         " {sweep::reading()} "
         SELECT CASE WHEN now < (
                    SELECT charged_at + period + " {sweep::doubted_age()} " FROM charges
                    WHERE counter = tag AND inputs_before < (
                        SELECT inputs_before + inputs FROM charges WHERE counter = tag
                        ORDER BY inputs_before DESC LIMIT 1) - half
                    ORDER BY inputs_before DESC LIMIT 1) THEN 1 ELSE 0 END
              + CASE WHEN cap <= (
                    SELECT 2 * inputs FROM lifetime_counts
                    WHERE counter = tag AND key_number = prf_key) THEN 2 ELSE 0 END
         FROM gauges, reading ORDER BY place"
    )
}

/// Whether any of these numbers from [`read_gauges`] shows half of a limit.
pub(super) fn spent(numbers: impl Iterator<Item = i64>) -> Spent {
    let flags = numbers.fold(0, |all, flags| all | flags);
    Spent { over_half_of_rate: flags & 1 != 0, half_of_cap: flags & 2 != 0 }
}

impl Store {
    /// Takes the charge with this mark out of a tag's log, as if it had never been made. False if
    /// there is none. The client's rate and the lifetime count stay.
    pub(crate) async fn give_back(
        self: &Arc<Self>,
        counter: [u8; 32],
        mark: Mark,
    ) -> Result<bool, Error> {
        let marked = || {
            sql!(
                "(SELECT MAX(inputs_before) FROM (
                     SELECT inputs_before, mark FROM charges WHERE counter = " counter "
                     ORDER BY inputs_before DESC LIMIT " REACH ") AS latest
                  WHERE mark = " {mark.0} ")"
            )
        };
        // The later charges each move up by one. They go by way of negative numbers, since the
        // unique index is checked row by row.
        let statements = [
            sql!(
                "UPDATE charges SET inputs_before = -inputs_before
                 WHERE counter = " counter " AND inputs_before > " {marked()}
            ),
            sql!("DELETE FROM charges WHERE counter = " counter " AND inputs_before = " {marked()}),
            sql!(
                "UPDATE charges SET inputs_before = -inputs_before - 1
                 WHERE counter = " counter " AND inputs_before < 0"
            ),
        ];
        // A sweep names charges by their numbers, so it must not run meanwhile.
        let locks = [Lock::of_counter(&counter), Lock::of_sweep()];
        let [_, deleted, _] = self.write(&locks, statements).await?;
        Ok(deleted > 0)
    }
}
