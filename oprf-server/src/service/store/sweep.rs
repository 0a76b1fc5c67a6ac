//! Following the clock, and deleting what has expired, a few rows at a time.

use std::sync::Arc;

use super::sql::{Lock, NOW, Sql, sql};
use super::{Session, Store};
use crate::service::Error;
use crate::service::clock::{MAX_CLOCK_SKEW, PROBATION, TOLERANCE_MS};

/// The most rows of one table that a step deletes. No charge waits long behind so few.
pub(super) const STEP: u32 = 200;

/// The state of the store that housekeeping follows. Times are milliseconds since 1970.
pub(crate) struct StoreStatus {
    pub(crate) now: i64,
    /// The last time that a server believed, or 0 if none has run.
    pub(crate) believed_time: i64,
    pub(crate) is_backup_due: bool,
}

impl Store {
    pub(crate) async fn status(self: &Arc<Self>) -> Result<StoreStatus, Error> {
        let query = sql!(
            "SELECT " NOW ", believed_time, (SELECT COUNT(*) FROM prf_keys WHERE backed_up = 0),
                    identity FROM server"
        );
        let (now, believed_time, is_backup_due, owner) = self.session().await?.one(query).await?;
        self.expect_owner(owner).await?;
        Ok(StoreStatus { now, believed_time: i64::clamp(believed_time, 0, 1 << 62), is_backup_due })
    }

    /// Saves the believed time, redates what a wrong clock put in the future, and deletes some of
    /// the rows that expired before `horizon`. True if more may be left. It always writes, and so
    /// shows that the store takes writes.
    pub(crate) async fn sweep(
        self: &Arc<Self>,
        now: i64,
        believed_time: i64,
        horizon: i64,
    ) -> Result<bool, Error> {
        let delete = |table: &'static str, key: &'static str, expiry: &'static str| {
            sql!(
                "DELETE FROM " table " WHERE (" key ") IN (SELECT " key " FROM " table "
                 WHERE " expiry " < " horizon " ORDER BY " expiry " LIMIT " STEP ")"
            )
        };
        let statements = [
            follow_clock(believed_time),
            redate_future_charges(now, believed_time),
            delete("nonces", "client, nonce", "expires_at"),
            delete("charges", "counter, inputs_before", "kept_until"),
            delete("invitations", "public_key", "expires_at"),
        ];
        Ok(self.write(&[lock()], statements).await?.contains(&STEP.into()))
    }
}

/// Saves the believed time, and corrects a `restored_at` that lies in the future, which would
/// refuse every request. `early_since` notes when that was first seen, and so bounds the true date.
/// The correction waits for `MAX_CLOCK_SKEW`: by then, requests from before the restoration are
/// stale whichever clock was wrong.
fn follow_clock(believed: i64) -> Sql {
    let skew = MAX_CLOCK_SKEW.as_millis() as i64;
    sql!(
        "UPDATE server SET believed_time = " believed ",
         went_back_to = CASE WHEN " believed " < believed_time - " TOLERANCE_MS " THEN " believed "
                             ELSE went_back_to END,
         early_since = CASE WHEN restored_at <= " NOW " THEN 0
                            WHEN early_since BETWEEN 1 AND " NOW " THEN early_since
                            ELSE " NOW " END,
         restored_at = CASE WHEN restored_at > " NOW "
                             AND early_since BETWEEN 1 AND " NOW " - " skew "
                            THEN early_since ELSE restored_at END"
    )
}

/// A charge dated in the future would block its counter until then, so it is redated to now. After
/// the clock jumps back, this waits for `PROBATION`, since the new clock may be the wrong one.
fn redate_future_charges(now: i64, believed_time: i64) -> Sql {
    let doubt = (now - TOLERANCE_MS - believed_time).max(0);
    let settled = believed_time - PROBATION.as_millis() as i64;
    sql!(
        "UPDATE charges
         SET charged_at = " now ", kept_until = kept_until - charged_at + " now ", doubt = " doubt "
         WHERE (SELECT went_back_to FROM server) <= " settled " AND (counter, inputs_before) IN (
             SELECT counter, inputs_before FROM charges WHERE charged_at > " {now + TOLERANCE_MS} "
             ORDER BY charged_at LIMIT " STEP ")"
    )
}

impl Session {
    /// From here on, requests dated before this moment are refused.
    pub(crate) async fn mark_restored(&mut self) -> Result<(), Error> {
        self.execute(sql!("UPDATE server SET restored_at = " NOW)).await
    }
}

/// Two deletions of many rows, each in its own order, could deadlock without it.
pub(super) fn lock() -> Lock {
    Lock::named("sweep")
}
