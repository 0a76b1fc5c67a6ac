//! Following the clock, and deleting what has expired, a few rows at a time.

use std::sync::Arc;

use super::sql::{Lock, Statement};
use super::value::unexpected;
use super::{Session, Store};
use crate::service::Error;
use crate::service::clock::{MAX_CLOCK_SKEW, PROBATION, TOLERANCE_MS};

/// The most rows of one table that a step deletes. No charge waits long behind so few.
pub(super) const STEP: u64 = 200;

/// The state of the store that housekeeping follows. Times are milliseconds since 1970.
pub(crate) struct StoreStatus {
    pub(crate) now: i64,
    /// The last time that a server believed, or 0 if none has run.
    pub(crate) believed_time: i64,
    pub(crate) is_backup_due: bool,
}

impl Store {
    pub(crate) async fn status(self: &Arc<Self>) -> Result<StoreStatus, Error> {
        let sql =
            "SELECT now_ms(), believed_time, (SELECT COUNT(*) FROM prf_keys WHERE backed_up = 0),
                          identity FROM server";
        let rows = self.read(Statement::new(sql, [])).await?;
        let row = rows.first().ok_or_else(unexpected)?;
        self.expect_owner(row.bytes(3)?).await?;
        let is_backup_due = row.int::<i64>(2)? > 0;
        let believed_time = row.int::<i64>(1)?.clamp(0, 1 << 62);
        Ok(StoreStatus { now: row.int(0)?, believed_time, is_backup_due })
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
        let delete = |table: &str, key: &str, expiry: &str| {
            let sql = format!(
                "DELETE FROM {table} WHERE ({key}) IN (
                     SELECT {key} FROM {table} WHERE {expiry} < $1 ORDER BY {expiry} LIMIT {STEP})"
            );
            Statement::new(sql, [horizon.into()])
        };
        let statements = [
            follow_clock(believed_time),
            redate_future_charges(now, believed_time),
            delete("nonces", "client, nonce", "expires_at"),
            delete("charges", "counter, inputs_before", "kept_until"),
            delete("invitations", "public_key", "expires_at"),
        ];
        Ok(self.write(&[lock()], statements).await?.contains(&STEP))
    }
}

/// Saves the believed time, and corrects a `restored_at` that lies in the future, which would
/// refuse every request. `early_since` notes when that was first seen, and so bounds the true date.
/// The correction waits for `MAX_CLOCK_SKEW`: by then, requests from before the restoration are
/// stale whichever clock was wrong.
fn follow_clock(believed_time: i64) -> Statement {
    let sql = format!(
        "UPDATE server SET believed_time = $1,
         went_back_to = CASE WHEN $1 < believed_time - {TOLERANCE_MS} THEN $1 ELSE went_back_to END,
         early_since = CASE WHEN restored_at <= now_ms() THEN 0
                            WHEN early_since BETWEEN 1 AND now_ms() THEN early_since
                            ELSE now_ms() END,
         restored_at = CASE WHEN restored_at > now_ms() AND early_since BETWEEN 1 AND now_ms() - {}
                            THEN early_since ELSE restored_at END",
        MAX_CLOCK_SKEW.as_millis()
    );
    Statement::new(sql, [believed_time.into()])
}

/// A charge dated in the future would block its counter until then, so it is redated to now. After
/// the clock jumps back, this waits for `PROBATION`, since the new clock may be the wrong one.
fn redate_future_charges(now: i64, believed_time: i64) -> Statement {
    let sql = format!(
        "UPDATE charges SET charged_at = $1, kept_until = kept_until - charged_at + $1, doubt = $2
         WHERE (SELECT went_back_to FROM server) <= $3 AND (counter, inputs_before) IN (
             SELECT counter, inputs_before FROM charges WHERE charged_at > $1 + {TOLERANCE_MS}
             ORDER BY charged_at LIMIT {STEP})"
    );
    let doubt = (now - TOLERANCE_MS - believed_time).max(0);
    let settled = believed_time - PROBATION.as_millis() as i64;
    Statement::new(sql, [now.into(), doubt.into(), settled.into()])
}

impl Session {
    /// From here on, requests dated before this moment are refused.
    pub(crate) async fn mark_restored(&mut self) -> Result<(), Error> {
        self.query("UPDATE server SET restored_at = now_ms()", &[]).await.map(drop)
    }
}

/// Two deletions of many rows, each in its own order, could deadlock without it.
pub(super) fn lock() -> Lock {
    Lock::named("sweep")
}
