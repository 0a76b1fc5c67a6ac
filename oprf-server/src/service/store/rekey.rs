//! The store's part in a change of root secret, and the erasing of what a change leaves behind.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::sql::{Dialect, Lock, Sql, sql};
use super::{PATIENCE, Session, Store, clients, keys};
use crate::service::Error;
use crate::service::keys::secrets::{RootSecret, Roots};

/// In the order in which other transactions lock them. A charge writes its nonce first, so once
/// `nonces` is locked, no charge is half done.
const LOCK_TABLES: &str =
    "LOCK TABLE nonces, charges, lifetime_counts, invitations, clients, evaluation_key_parts,
     prf_keys, server IN EXCLUSIVE MODE";

impl Store {
    /// Begins a transaction that keeps out every other writer.
    pub(crate) async fn lock_everything(self: &Arc<Self>) -> Result<Session, Error> {
        let mut session = self.begin(&[keys::lock(), Lock::of_sweep()]).await?;
        if session.dialect() == Dialect::Postgres {
            session.execute(LOCK_TABLES).await?;
        }
        session.check_owner().await?;
        session.wait_without_limit().await.map(|()| session)
    }

    /// Rewrites the files that hold the ring, whose free space and journal keep its earlier rows.
    pub(crate) async fn erase_old_seeds(self: &Arc<Self>) -> Result<(), Error> {
        let mut session = self.writing_session().await?;
        let (erased, by_hand) = match session.dialect() {
            Dialect::Postgres => (session.rewrite_table().await, "VACUUM FULL prf_keys"),
            Dialect::Sqlite => {
                (session.rewrite_file().await, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            }
        };
        erased.map_err(|cause| {
            Error::database(format!(
                "the store's files may keep old seeds ({cause}): mend that, and run `{by_hand}` there"
            ))
        })
    }
}

impl Session {
    async fn rewrite_file(&mut self) -> Result<(), Error> {
        self.wait_without_limit().await?;
        self.execute("VACUUM").await?;
        match self.one::<i64>("PRAGMA wal_checkpoint(TRUNCATE)").await? {
            0 => Ok(()),
            _ => Err(Error::database("another program keeps reading it")),
        }
    }

    /// PostgreSQL copies any old row that a snapshot can still see, and only warns a role that may
    /// not rewrite the table.
    async fn rewrite_table(&mut self) -> Result<(), Error> {
        const OLDER_SNAPSHOTS: &str =
            "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()
             AND age(backend_xmin) >= (SELECT MIN(age(xmin)) FROM prf_keys)";
        const FILE: &str = "SELECT CAST(pg_relation_filenode('prf_keys') AS BIGINT)";
        let deadline = Instant::now() + 2 * PATIENCE;
        while self.one::<i64>(OLDER_SNAPSHOTS).await? > 0 {
            if Instant::now() > deadline {
                return Err(Error::database("an older transaction is still open"));
            }
            sleep(Duration::from_millis(100)).await;
        }
        let before = self.one::<i64>(FILE).await?;
        self.execute("VACUUM FULL prf_keys").await?;
        match self.one::<i64>(FILE).await? == before {
            true => Err(Error::database("this role does not own the tables")),
            false => Ok(()),
        }
    }

    /// Moves the store to the newest of `roots`: it keeps counts and rates, and revokes the clients. The
    /// caller seals the PRF keys afresh.
    pub(crate) async fn hand_over(&mut self, roots: &Roots) -> Result<(), Error> {
        self.execute("DELETE FROM invitations").await?;
        self.execute("DELETE FROM evaluation_key_parts").await?;
        self.execute(clients::REVOKE).await?;
        self.rename_counters("charges", &roots.current).await?;
        self.rename_counters("lifetime_counts", &roots.current).await?;
        let tag_rates = self.tag_rates().await?;
        self.put_tag_rates(&roots.current, &tag_rates).await?;
        self.set_owner(roots).await
    }

    /// Through a table of the new names, so that memory does not grow with the number of tags.
    async fn rename_counters(
        &mut self,
        table: &'static str,
        root: &RootSecret,
    ) -> Result<(), Error> {
        let create = "CREATE TEMPORARY TABLE renaming (old_name BYTEA PRIMARY KEY, new_name BYTEA)";
        self.execute(create).await?;
        let mut after = Vec::<u8>::new();
        loop {
            let page = sql!(
                "SELECT DISTINCT counter FROM " table " WHERE counter > " after "
                 AND length(counter) = 32 ORDER BY counter LIMIT 1000"
            );
            let names: Vec<[u8; 32]> = self.rows(page).await?;
            let Some(last) = names.last() else { break };
            after = last.into();
            let pairs =
                names.into_iter().map(|name| [name, root.rename_counter(&name)].map(Sql::from));
            self.execute(sql!("INSERT INTO renaming " {Sql::values(pairs)})).await?;
        }
        let rename = sql!(
            "UPDATE " table " SET counter = new_name FROM renaming WHERE old_name = counter"
        );
        self.execute(rename).await?;
        self.execute("DROP TABLE renaming").await
    }
}
