//! The schema's versions, and whose database it is.

use std::sync::Arc;

use oprf_core::service::ServerIdentity;

use super::{Session, Store};
use crate::service::Error;

/// Script `n` takes the schema from version `n` to `n + 1`. A released script never changes.
pub(super) const MIGRATIONS: &[&str] =
    &[include_str!("schema-1.sql"), include_str!("schema-2.sql")];

const LOCK: &[u8] = b"schema";

impl Store {
    /// Begins the transaction that gives an empty database to `identity`.
    pub(crate) async fn claim(
        self: &Arc<Self>,
        identity: ServerIdentity,
    ) -> Result<Session, Error> {
        let mut session = self.begin(LOCK).await?;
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

    /// Checks that the database belongs to `identity`, and brings its schema up to date.
    pub(crate) async fn attach(self: &Arc<Self>, identity: ServerIdentity) -> Result<(), Error> {
        let mut session = self.begin(LOCK).await?;
        session.migrate(MIGRATIONS).await?;
        match session.owner().await? {
            Some(owner) if owner == identity => session.commit().await,
            Some(_) => {
                Err(Error::database("the database belongs to another server: check its URL"))
            }
            None => Err(Error::database(
                "the database holds no server: check its URL, or move the folder aside and run \
                 `dmoprf server init --restore BACKUP`. Keep the folder, since only its secret \
                 opens a copy of the database",
            )),
        }
    }
}

impl Session {
    pub(super) async fn migrate(&mut self, scripts: &[&str]) -> Result<(), Error> {
        let create = "CREATE TABLE IF NOT EXISTS dmoprf_migrations (version BIGINT NOT NULL)";
        self.query(create, &[]).await?;
        let found = "SELECT COALESCE(MAX(version), 0) FROM dmoprf_migrations";
        let found = self.number(found, &[]).await?;
        if found > scripts.len() as i64 {
            return Err(Error::database(format!(
                "the database is from a newer version (schema {found}): upgrade dmoprf"
            )));
        }
        for (version, script) in (1_i64..).zip(scripts).skip(found as usize) {
            for statement in script.split(';').filter(|text| !text.trim().is_empty()) {
                self.query(statement, &[]).await?;
            }
            let record = "INSERT INTO dmoprf_migrations (version) VALUES ($1)";
            self.query(record, &[version.into()]).await?;
        }
        Ok(())
    }

    async fn owner(&mut self) -> Result<Option<ServerIdentity>, Error> {
        let rows = self.query("SELECT identity FROM server", &[]).await?;
        rows.first().map(|row| row.bytes::<[u8; 32]>(0).map(Into::into)).transpose()
    }
}
