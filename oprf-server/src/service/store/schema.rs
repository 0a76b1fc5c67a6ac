//! The schema's versions.

use super::sql::{Dialect, Lock, NOW, Sql, sql};
use super::{KeyRow, Session};
use crate::service::Error;
use crate::service::keys::secrets::Roots;

/// Script `n` takes the schema from version `n` to `n + 1`. What a released script does never
/// changes. A statement may say `now_ms()` once, for [`NOW`].
///
/// Once PostgreSQL publishes a table, it updates and deletes only if that has a primary key or a
/// `REPLICA IDENTITY`. SQLite skips the statements that give one.
pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("schema-1.sql"),
    include_str!("schema-2.sql"),
    include_str!("schema-3.sql"),
    include_str!("schema-4.sql"),
    include_str!("schema-5.sql"),
];

/// The first version whose rows carry MACs.
pub(super) const AUTHENTICATED: usize = 4;

/// The first version with the table `tag_rates`.
const TAG_RATES: usize = 5;

/// Gives `tag_rates` the owner and the grants of `clients`, so that whichever role served before the
/// migration still can.
const INHERIT_RIGHTS: &str = "DO $$ DECLARE command TEXT; BEGIN
    FOR command IN
        SELECT format('ALTER TABLE tag_rates OWNER TO %s', relowner::regrole)
        FROM pg_class WHERE oid = 'clients'::regclass
        UNION ALL
        SELECT format('GRANT %s ON tag_rates TO %s', privilege_type,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl) WHERE oid = 'clients'::regclass
    LOOP EXECUTE command; END LOOP; END $$";

pub(super) fn lock() -> Lock {
    Lock::named("schema")
}

impl Session {
    /// Runs the migrations that follow version `done`.
    pub(super) async fn migrate(&mut self, done: usize) -> Result<(), Error> {
        if done == 0 {
            let create = "CREATE TABLE IF NOT EXISTS dmoprf_migrations (version BIGINT NOT NULL)";
            self.execute(create).await?;
        }
        self.wait_without_limit().await?;
        if self.dialect() == Dialect::Postgres {
            // A running replica's sweep locks the tables in another order, and could deadlock with
            // this.
            self.execute(sql!("SELECT pg_advisory_xact_lock(" {Lock::of_sweep().0} ")")).await?;
        }
        for (version, script) in (1_i64..).zip(MIGRATIONS).skip(done) {
            for statement in script.split(';').filter(|text| !text.trim().is_empty()) {
                if self.dialect() == Dialect::Sqlite && statement.contains("REPLICA IDENTITY") {
                    continue;
                }
                let statement = match statement.split_once("now_ms()") {
                    Some((before, after)) => sql!(before NOW after),
                    None => statement.into(),
                };
                self.execute(statement).await?;
            }
            self.execute(sql!("INSERT INTO dmoprf_migrations VALUES (" version ")")).await?;
        }
        if done < TAG_RATES && self.dialect() == Dialect::Postgres {
            self.execute(INHERIT_RIGHTS).await?;
        }
        if done < AUTHENTICATED && self.dialect() == Dialect::Postgres {
            // PostgreSQL's statistics keep sample values, which would outlive a destroyed seed.
            // Restating the column's type drops the samples that it has.
            let drop_samples = "ALTER TABLE prf_keys ALTER sealed_seed TYPE BYTEA,
                                ALTER sealed_seed SET STATISTICS 0";
            self.execute(drop_samples).await?;
        }
        Ok(())
    }

    /// Gives every row a MAC, trusting it as it is. False if no key is sealed as in a schema
    /// without MACs, which suggests that the schema was set back. The caller must then not commit.
    pub(super) async fn vouch_for_every_row(&mut self) -> Result<bool, Error> {
        let root = self.store.root.clone();
        let mut keys = self.keys().await?;
        if !KeyRow::upgrade_seals(&mut keys, &root) {
            return Ok(false);
        }
        self.put_keys(&root, &keys).await?;
        for client in self.clients().await?.iter().filter(|client| !client.revoked) {
            self.update_client(client).await?;
        }
        self.vouch_for_invitations().await?;
        self.set_owner(&Roots::first(root)).await.map(|()| true)
    }

    /// How many migrations have run.
    pub(super) async fn version(&mut self) -> Result<usize, Error> {
        // Not `to_regclass`, whose cache may date from before the lock was had.
        let exists = Sql::ByDialect {
            postgres:
                "SELECT COUNT(*) FROM pg_catalog.pg_tables WHERE tablename = 'dmoprf_migrations'
                       AND schemaname = ANY (current_schemas(false))",
            sqlite: "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'dmoprf_migrations'",
        };
        if !self.one::<bool>(exists).await? {
            return Ok(0);
        }
        let found: i64 =
            self.one("SELECT COALESCE(MAX(version), 0) FROM dmoprf_migrations").await?;
        usize::try_from(found).ok().filter(|&found| found <= MIGRATIONS.len()).ok_or_else(|| {
            Error::database(format!(
                "the database is from a newer version (schema {found}): upgrade dmoprf"
            ))
        })
    }
}
