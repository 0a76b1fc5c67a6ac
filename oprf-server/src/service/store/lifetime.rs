//! Lifetime counts, on their way to and from a backup.

use super::Session;
use super::sql::Statement;
use super::value::SqlRow;
use crate::service::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LifetimeCount {
    pub(crate) counter: [u8; 32],
    pub(crate) key_number: u32,
    pub(crate) inputs: i64,
}

impl Session {
    /// The next page of lifetime counts, in the order of their primary key. It leaves out those that
    /// the server cannot have written, which would not restore.
    pub(crate) async fn lifetime_counts(
        &mut self,
        after: Option<LifetimeCount>,
    ) -> Result<Vec<LifetimeCount>, Error> {
        let sql = "SELECT counter, key_number, inputs FROM lifetime_counts
                   WHERE (counter, key_number) > ($1, $2) AND length(counter) = 32
                     AND key_number BETWEEN 0 AND 4294967295 AND inputs BETWEEN 0 AND 4294967295
                     AND key_number = CAST(key_number AS BIGINT) AND inputs = CAST(inputs AS BIGINT)
                   ORDER BY counter, key_number LIMIT 1000";
        let (counter, key_number) = after.map_or(([0; 32], 0), |at| (at.counter, at.key_number));
        let read = |row: &SqlRow| {
            Ok(LifetimeCount {
                counter: row.bytes(0)?,
                key_number: row.int(1)?,
                inputs: row.int(2)?,
            })
        };
        self.query(sql, &[(&counter).into(), key_number.into()]).await?.iter().map(read).collect()
    }

    pub(crate) async fn insert_lifetime_counts(
        &mut self,
        counts: &[LifetimeCount],
    ) -> Result<(), Error> {
        let sql = "INSERT INTO lifetime_counts (counter, key_number, inputs) VALUES ...";
        for counts in counts.chunks(256) {
            let rows =
                counts.iter().map(|c| [(&c.counter).into(), c.key_number.into(), c.inputs.into()]);
            self.run(Statement::new(sql, []).with_rows(rows)).await?;
        }
        Ok(())
    }
}
