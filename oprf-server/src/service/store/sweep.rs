//! Following the clock, and deleting what has expired, a few rows at a time.

use std::sync::Arc;

use super::sql::{GREATEST, Lock, NOW, SWEEP_BATCH, Sql, sql};
use super::value::{FromRow, Row};
use super::{Session, Store, lifetime};
use crate::service::Error;
use crate::service::clock::{Belief, MAX_CLOCK_SKEW, TOLERANCE_MS};

/// The state of the store that housekeeping follows. Times are milliseconds since 1970.
pub(crate) struct StoreStatus {
    pub(crate) now: i64,
    pub(crate) belief: Belief,
    pub(crate) is_backup_due: bool,
}

/// Whatever the store holds, no sum of these overflows.
impl FromRow for Belief {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        const MOST: i64 = 1 << 60;
        Ok(Self {
            time: row.read::<i64>()?.clamp(0, MOST),
            offset: row.read::<i64>()?.clamp(-MOST, MOST),
            doubted_since: row.read::<i64>()?.clamp(0, MOST),
            shift: row.read::<i64>()?.clamp(0, MOST),
        })
    }
}

/// SQL for the table `reading`, of one row. `clock` is the database's, and `now` is the time by
/// which charges are dated, which does not run back. `doubt` is the part of `now` that servers do
/// not believe yet, and is normally 0. `settled` is the time up to which no date is in doubt.
pub(super) fn reading() -> Sql {
    // `LIMIT 1` keeps PostgreSQL from planning for a large table `server`.
    sql!(
        "reading AS MATERIALIZED (
            SELECT clock, " GREATEST "(clock, believed_time) + clock_shift AS now,
                   CASE WHEN believed_time BETWEEN 1 AND clock - " TOLERANCE_MS "
                        THEN clock - " TOLERANCE_MS " - believed_time ELSE 0 END AS doubt,
                   CASE WHEN clock_offset = 0 THEN believed_time ELSE doubted_since END
                       + clock_shift AS settled
            FROM (SELECT " NOW " AS clock, believed_time, clock_offset, doubted_since, clock_shift
                  FROM server LIMIT 1) AS one)"
    )
}

/// SQL for how much of a charge's age, by a [`reading`], may never have passed. That is all of the
/// doubt, or for a charge that was itself made in doubt, what that has grown by since.
pub(super) fn doubted_age() -> Sql {
    sql!("CASE WHEN charged_at <= settled THEN doubt ELSE " GREATEST "(doubt - ahead_by, 0) END")
}

impl Store {
    pub(crate) async fn status(self: &Arc<Self>) -> Result<StoreStatus, Error> {
        let query = sql!(
            "SELECT " NOW ", believed_time, clock_offset, doubted_since, clock_shift,
                    (SELECT COUNT(*) FROM prf_keys WHERE backed_up = 0),
                    identity FROM server"
        );
        let (now, belief, is_backup_due, owner) = self.session().await?.one(query).await?;
        self.expect_owner(owner).await?;
        Ok(StoreStatus { now, belief, is_backup_due })
    }

    /// Saves `belief`, redates what a wrong clock put in the future, and deletes some of the rows
    /// that have expired. True if more may be left. It always writes, and so shows that the store
    /// takes writes.
    pub(crate) async fn sweep(
        self: &Arc<Self>,
        belief: Belief,
        lifetime_cap: u32,
    ) -> Result<bool, Error> {
        let delete = |table: &'static str, key: &'static str, expiry: &'static str, time: i64| {
            sql!(
                "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table "
                 WHERE " expiry " < " {time - TOLERANCE_MS} " ORDER BY " expiry " LIMIT " SWEEP_BATCH ")"
            )
        };
        // Requests and invitations go by the clock as it reads, even if it has jumped back.
        let earlier = belief.time.min(belief.reading());
        let [lengthen_step, end_step] = lifetime::pace_steps(lifetime_cap, belief.shifted_time());
        let statements = [
            follow_clock(belief),
            lengthen_step,
            end_step,
            redate_future_charges(),
            delete("nonces", "client, nonce", "expires_at", earlier),
            delete("charges", "counter, inputs_before", "kept_until", belief.shifted_time()),
            delete("invitations", "public_key", "expires_at", earlier),
        ];
        let is_full =
            self.write(&[Lock::of_sweep()], statements).await?.contains(&SWEEP_BATCH.into());
        Ok(self.forget_counts().await? || is_full)
    }
}

/// Saves `belief`, unless it is out of date, as that of a replica that froze may be.
///
/// It also corrects a `restored_at` that lies in the future, which would refuse every request.
/// `early_since` notes when that was first seen, and so bounds the true date. The correction waits
/// for `MAX_CLOCK_SKEW`: by then, requests from before the restoration are stale whichever clock
/// was wrong.
fn follow_clock(belief: Belief) -> Sql {
    let skew = MAX_CLOCK_SKEW.as_millis() as i64;
    sql!(
        "UPDATE server SET believed_time = " {belief.time} ", clock_offset = " {belief.offset} ",
         doubted_since = " {belief.doubted_since} ", clock_shift = " {belief.shift} ",
         early_since = CASE WHEN restored_at <= " NOW " THEN 0
                            WHEN early_since BETWEEN 1 AND " NOW " THEN early_since
                            ELSE " NOW " END,
         restored_at = CASE WHEN restored_at > " NOW "
                             AND early_since BETWEEN 1 AND " NOW " - " skew "
                            THEN early_since ELSE restored_at END
         WHERE believed_time + clock_shift <= " {belief.shifted_time() + TOLERANCE_MS}
    )
}

/// A charge from a jump ahead that has been set right would block its counter until the wrong date,
/// so it is redated to now.
fn redate_future_charges() -> Sql {
    sql!(
        "WITH " {reading()} "
         UPDATE charges SET (charged_at, kept_until, ahead_by) = (
             SELECT now, kept_until - charged_at + now, doubt FROM reading)
         WHERE (counter, inputs_before) IN (
             SELECT counter, inputs_before FROM charges
             WHERE charged_at > (SELECT now + " TOLERANCE_MS " FROM reading)
             ORDER BY charged_at LIMIT " SWEEP_BATCH ")"
    )
}

impl Session {
    /// From here on, requests dated before this moment are refused.
    pub(crate) async fn mark_restored(&mut self) -> Result<(), Error> {
        self.execute(sql!("UPDATE server SET restored_at = " NOW)).await
    }
}
