//! Whether the store would take a login's rows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Store;
use super::sql::{Sql, sql};
use crate::service::Error;

/// Several pages of each table and index.
const ROWS_AFTER_FAILURE: usize = 256;

impl Store {
    /// Adds a row to each table that a login adds to, and deletes it in the same commit.
    ///
    /// On a full disk one row may fit in a page's gap where the next does not. So once any write
    /// has failed, only room for many rows counts as a recovery.
    pub(crate) async fn probe(self: &Arc<Self>) -> Result<(), Error> {
        let has_failed = self.has_failed_write.load(Relaxed);
        let count = if has_failed { ROWS_AFTER_FAILURE } else { 1 };
        // Random names spread over the indexes as real ones do, and meet none of them.
        let names: Vec<[u8; 32]> = (0..count).map(|_| rand::random()).collect();
        let rows = || Sql::values(names.iter().map(|&name| [name.into()]));
        let insert = |target: &'static str, values: &'static str| {
            sql!("WITH probe (name) AS (" {rows()} ")
                  INSERT INTO " target " SELECT " values " FROM probe")
        };
        let delete = |table: &'static str, key: &'static str| {
            let names = Sql::Joined(", ", names.iter().map(|&name| name.into()).collect());
            sql!("DELETE FROM " table " WHERE " key " IN (" names ")")
        };
        let statements = [
            insert("nonces (client, nonce, expires_at)", "name, name, 0"),
            insert(
                "charges (counter, inputs_before, inputs, charged_at, kept_until)",
                "name, 0, 0, 0, 0",
            ),
            insert("lifetime_counts (counter, key_number, inputs)", "name, 0, 0"),
            delete("nonces", "client"),
            delete("charges", "counter"),
            delete("lifetime_counts", "counter"),
        ];
        self.write(&[], statements).await?;
        if has_failed {
            self.has_failed_write.store(false, Relaxed);
        }
        Ok(())
    }
}
