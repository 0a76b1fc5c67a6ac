//! Lifetime counts: forgetting them, and their way to and from a backup.
//!
//! Anyone can make a site evaluate made-up names, so counts cannot all stay for ever. Time passes in
//! *steps*, each so long that a year has under a thousandth of the cap in steps. A count of n goes
//! once n whole steps have passed since it began. So a tag regains at most one input for each step.

use std::sync::Arc;

use super::sql::{Lock, SKIP_LOCKED, SWEEP_BATCH, Sql, sql};
use super::value::{FromRow, Row};
use super::{Session, Store};
use crate::service::Error;

/// The length of a step under a cap of 1: 1,024 years.
const LONGEST_STEP_MS: i64 = 1024 * 365 * 86_400_000;

/// Whether a row of `prf_keys` is that of a destroyed key.
const IS_DESTROYED: &str = "length(sealed_seed) = 0 AND former_ids <> ''";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LifetimeCount {
    pub(crate) counter: [u8; 32],
    pub(crate) key_number: u32,
    pub(crate) inputs: i64,
}

impl FromRow for LifetimeCount {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        Ok(Self { counter: row.read()?, key_number: row.read()?, inputs: row.read()? })
    }
}

/// Lengthens the present step to what `cap` asks, so that the replica with the smallest sets the
/// pace, and begins the next if it is over. However far the time has jumped, that is one step.
pub(super) fn pace_steps(cap: u32, time: i64) -> [Sql; 2] {
    let length = LONGEST_STEP_MS / i64::from(cap.max(1));
    [
        sql!(
            "UPDATE server SET step_ends_at = step_began_at + " length "
             WHERE step_ends_at < step_began_at + " length
        ),
        sql!(
            "UPDATE server SET step = step + 1, step_began_at = " time ",
                 step_ends_at = " {time + length} "
             WHERE step_ends_at <= " time
        ),
    ]
}

impl Store {
    /// Deletes a few of the counts that have had their time, or whose key is destroyed. True if
    /// more may be left.
    pub(crate) async fn forget_counts(self: &Arc<Self>) -> Result<bool, Error> {
        // One key at a time, so that both statements read only the start of its part of the index.
        let key_with_work = sql!(
            "SELECT number, bound FROM (
                 SELECT number, CASE WHEN " IS_DESTROYED " THEN " {i64::MAX} "
                                     ELSE (SELECT step FROM server LIMIT 1) END AS bound
                 FROM prf_keys) AS bounds
             WHERE (SELECT first_step + inputs FROM lifetime_counts WHERE key_number = number
                    ORDER BY first_step + inputs LIMIT 1) < bound
             LIMIT 1"
        );
        let found: Option<(i64, i64)> = self.session().await?.optional(key_with_work).await?;
        let Some((key, bound)) = found else { return Ok(false) };
        // A count that is being charged is in use, and waiting for it could deadlock.
        let forget = sql!(
            "DELETE FROM lifetime_counts WHERE (counter, key_number) IN (
                 SELECT counter, key_number FROM lifetime_counts
                 WHERE key_number = " key " AND first_step + inputs < " bound "
                 ORDER BY first_step + inputs LIMIT " SWEEP_BATCH " " SKIP_LOCKED ")"
        );
        Ok(self.write(&[Lock::of_sweep()], [forget]).await? != [0])
    }
}

impl Session {
    /// The next page of lifetime counts, in the order of their primary key. It leaves out those of
    /// destroyed keys, and those that the server cannot have written, which would not restore.
    pub(crate) async fn lifetime_counts(
        &mut self,
        after: Option<LifetimeCount>,
    ) -> Result<Vec<LifetimeCount>, Error> {
        let (counter, key_number) = after.map_or(([0; 32], 0), |at| (at.counter, at.key_number));
        let page = sql!(
            "SELECT counter, key_number, inputs FROM lifetime_counts
             WHERE (counter, key_number) > (" counter ", " key_number ") AND length(counter) = 32
               AND key_number BETWEEN 0 AND 4294967295 AND inputs BETWEEN 0 AND 4294967295
               AND key_number = CAST(key_number AS BIGINT) AND inputs = CAST(inputs AS BIGINT)
               AND key_number NOT IN (SELECT number FROM prf_keys WHERE " IS_DESTROYED ")
             ORDER BY counter, key_number LIMIT 1000"
        );
        self.rows(page).await
    }

    pub(crate) async fn insert_lifetime_counts(
        &mut self,
        counts: &[LifetimeCount],
    ) -> Result<(), Error> {
        for counts in counts.chunks(256) {
            let rows = Sql::values(
                counts.iter().map(|c| [c.counter.into(), c.key_number.into(), c.inputs.into()]),
            );
            let insert = sql!("INSERT INTO lifetime_counts (counter, key_number, inputs) " rows);
            self.execute(insert).await?;
        }
        Ok(())
    }
}
