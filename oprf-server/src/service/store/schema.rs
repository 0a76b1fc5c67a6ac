//! The schema's versions, and whose database it is.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::ServerIdentity;

use super::statement::Lock;
use super::{Location, Session, Store, sweep};
use crate::service::Error;

/// Script `n` takes the schema from version `n` to `n + 1`. A released script never changes.
pub(super) const MIGRATIONS: &[&str] =
    &[include_str!("schema-1.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];

impl Store {
    /// Begins the transaction that gives an empty database to `identity`.
    pub(crate) async fn claim(
        self: &Arc<Self>,
        identity: ServerIdentity,
    ) -> Result<Session, Error> {
        let mut session = self.begin(Lock::named("schema")).await?;
        session.migrate(MIGRATIONS).await?;
        if session.owner().await?.is_some() {
            return Err(Error::invalid(
                "the database already holds a server and is left as it was: add a replica with \
                 `dmoprf server join`, or name an empty database",
            ));
        }
        let sql = "INSERT INTO server (identity) VALUES ($1)";
        session.query(sql, &[identity.as_bytes().into()]).await?;
        Ok(session)
    }

    /// Checks that the database belongs to `identity`, whose secret is in the file `source`, and
    /// brings its schema up to date. If that is current already, it only reads.
    pub(crate) async fn attach(
        self: &Arc<Self>,
        identity: ServerIdentity,
        source: &std::path::Path,
    ) -> Result<(), Error> {
        let mut session = self.session().await?;
        let version = session.version(MIGRATIONS).await?;
        let owner = if version == 0 { None } else { session.owner().await? };
        drop(session);
        let (store, first_check) = match &self.location {
            Location::Sqlite(path) => (path.display().to_string(), "put the right file back"),
            Location::Postgres(_) => ("the database".into(), "check the database's URL"),
        };
        let next_step = format!(
            "{first_check}, or move the folder aside and run `dmoprf server init --restore BACKUP`. \
             Keep the folder, since only its secret opens a copy of the store"
        );
        match owner {
            None => Err(Error::database(format!("{store} holds no server: {next_step}"))),
            Some(owner) if owner != identity => Err(Error::database(format!(
                "{store} belongs to another server, or the secret in {} has been altered: compare \
                 it with the one in a backup, {next_step}",
                source.display()
            ))),
            Some(_) if version == MIGRATIONS.len() => Ok(()),
            Some(_) => {
                let mut session = self.begin(Lock::named("schema")).await?;
                session.migrate(MIGRATIONS).await?;
                session.commit().await
            }
        }
    }
}

impl Session {
    pub(super) async fn migrate(&mut self, scripts: &[&str]) -> Result<(), Error> {
        let found = self.version(scripts).await?;
        if found == 0 {
            let sql = "CREATE TABLE IF NOT EXISTS dmoprf_migrations (version BIGINT NOT NULL)";
            self.query(sql, &[]).await?;
        }
        // A script takes as long as its tables are large.
        self.patience = Duration::MAX;
        if self.is_postgres() {
            self.query("SET LOCAL statement_timeout = 0", &[]).await?;
            // A running replica's sweep takes the tables in another order.
            let sql = "SELECT COUNT(pg_advisory_xact_lock($1))";
            self.query(sql, &[sweep::lock().0.into()]).await?;
        }
        for (version, script) in (1_i64..).zip(scripts).skip(found) {
            for statement in script.split(';').filter(|text| !text.trim().is_empty()) {
                self.query(statement, &[]).await?;
            }
            let record = "INSERT INTO dmoprf_migrations (version) VALUES ($1)";
            self.query(record, &[version.into()]).await?;
        }
        Ok(())
    }

    /// How many of `scripts` have run.
    async fn version(&mut self, scripts: &[&str]) -> Result<usize, Error> {
        let exists = match self.is_postgres() {
            // Not `to_regclass`, whose cache may date from before the lock was had.
            true => {
                "SELECT COUNT(*) FROM pg_catalog.pg_tables
                 WHERE tablename = 'dmoprf_migrations' AND schemaname = ANY (current_schemas(false))"
            }
            false => "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'dmoprf_migrations'",
        };
        if self.number(exists, &[]).await? == 0 {
            return Ok(0);
        }
        let sql = "SELECT COALESCE(MAX(version), 0) FROM dmoprf_migrations";
        let found = self.number(sql, &[]).await?;
        usize::try_from(found).ok().filter(|&found| found <= scripts.len()).ok_or_else(|| {
            Error::database(format!(
                "the database is from a newer version (schema {found}): upgrade dmoprf"
            ))
        })
    }

    fn is_postgres(&self) -> bool {
        matches!(self.store.location, Location::Postgres(_))
    }

    async fn owner(&mut self) -> Result<Option<ServerIdentity>, Error> {
        let rows = self.query("SELECT identity FROM server", &[]).await?;
        rows.first().map(|row| row.bytes::<[u8; 32]>(0).map(Into::into)).transpose()
    }
}
