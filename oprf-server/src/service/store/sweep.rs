//! Deleting what has expired, a few rows at a time.

use std::sync::Arc;

use super::statement::{Lock, Statement};
use super::value::unexpected;
use super::{Session, Store};
use crate::service::Error;

/// The most rows of one table that a step deletes. No charge waits long behind so few.
pub(super) const STEP: u64 = 200;

/// The state of the store that housekeeping follows. Times are milliseconds since 1970.
pub(crate) struct Reading {
    pub(crate) now: i64,
    /// The last time that a server believed, or 0 if none has run.
    pub(crate) believed_time: i64,
    pub(crate) is_backup_due: bool,
}

impl Store {
    pub(crate) async fn reading(self: &Arc<Self>) -> Result<Reading, Error> {
        let sql =
            "SELECT now_ms(), believed_time, (SELECT COUNT(*) FROM prf_keys WHERE backed_up = 0)
                   FROM server";
        let rows = self.read(Statement::new(sql, [])).await?;
        let row = rows.first().ok_or_else(unexpected)?;
        let is_backup_due = row.int::<i64>(2)? > 0;
        Ok(Reading { now: row.int(0)?, believed_time: row.int(1)?, is_backup_due })
    }

    /// Saves `believed_time`, and deletes some of the rows that expired before `horizon`. True if
    /// more may be left. It always writes, and so shows that the store takes writes.
    pub(crate) async fn sweep(
        self: &Arc<Self>,
        believed_time: i64,
        horizon: i64,
    ) -> Result<bool, Error> {
        // A restoration under a clock that ran ahead took place by now at the latest.
        let sql = "UPDATE server SET believed_time = $1,
                   restored_at = CASE WHEN restored_at > now_ms() THEN now_ms() ELSE restored_at END";
        let delete = |table: &str, key: &str| {
            let sql = format!(
                "DELETE FROM {table} WHERE ({key}) IN (
                     SELECT {key} FROM {table} WHERE expires_at < $1 ORDER BY expires_at LIMIT {STEP})"
            );
            Statement::new(sql, [horizon.into()])
        };
        let statements = [
            Statement::new(sql, [believed_time.into()]),
            delete("nonces", "client, nonce"),
            delete("charges", "counter, inputs_before"),
            delete("invitations", "public_key"),
        ];
        Ok(self.write(&[lock()], statements).await?.contains(&STEP))
    }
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
