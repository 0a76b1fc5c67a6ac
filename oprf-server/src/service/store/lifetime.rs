//! Lifetime counts, on their way to and from a backup.

use super::Session;
use super::sql::{Sql, sql};
use super::value::{FromRow, Row};
use crate::service::Error;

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

impl Session {
    /// The next page of lifetime counts, in the order of their primary key. It leaves out those that
    /// the server cannot have written, which would not restore.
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
