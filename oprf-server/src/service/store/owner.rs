//! Whose database it is.

use std::path::Path;
use std::sync::Arc;

use oprf_core::service::ServerIdentity;

use super::schema::{self, AUTHENTICATED, MIGRATIONS};
use super::value::unexpected;
use super::{Location, Session, Store};
use crate::service::keys::secrets::Roots;
use crate::service::{Error, ErrorKind};

impl Store {
    /// Begins the transaction that gives an empty database to this server.
    pub(crate) async fn claim(self: &Arc<Self>, roots: &Roots) -> Result<Session, Error> {
        let mut session = self.begin(&[schema::lock()]).await?;
        if session.owner().await?.is_some() {
            return Err(Error::invalid(
                "the database already holds a server and is left as it was: add a replica with \
                 `dmoprf server join`, or name an empty database",
            ));
        }
        let version = session.version().await?;
        session.migrate(version).await?;
        if session.number("SELECT COUNT(*) FROM prf_keys", &[]).await? > 0 {
            return Err(Error::invalid(
                "the database has PRF keys but names no server, and is left as it was: restore a \
                 backup into an empty one",
            ));
        }
        let sql = "INSERT INTO server (identity) VALUES ($1)";
        session.query(sql, &[self.identity.as_bytes().into()]).await?;
        session.set_owner(roots).await.map(|()| session)
    }

    /// The identity of the server that the database holds, if any.
    pub(crate) async fn owner(self: &Arc<Self>) -> Result<Option<ServerIdentity>, Error> {
        self.session().await?.owner().await
    }

    /// Checks that the database belongs to this server, whose secret is from `source`, and brings
    /// its schema up to date. If that is current already, it only reads.
    ///
    /// A schema without MACs is upgraded only if `may_vouch`. Otherwise anyone who can write to the
    /// database could set the schema back, and have their own rows authenticated.
    pub(crate) async fn attach(
        self: &Arc<Self>,
        source: &Path,
        may_vouch: bool,
    ) -> Result<Roots, Error> {
        let mut session = self.session().await?;
        if session.check_attachable(source, may_vouch).await? == MIGRATIONS.len() {
            return session.roots().await;
        }
        drop(session);
        let mut session = self.begin(&[schema::lock()]).await?;
        let version = session.check_attachable(source, may_vouch).await?;
        session.migrate(version).await?;
        if version < AUTHENTICATED && !session.vouch_for_every_row().await? {
            return Err(set_back(version));
        }
        let roots = session.roots().await?;
        session.commit().await?;
        if version < AUTHENTICATED {
            tracing::warn!(
                "the upgrade trusts the rows that it found: before anything else, check \
                 `dmoprf server clients` and `dmoprf server keys`"
            );
        }
        // Another replica may have upgraded it while this one waited for the lock.
        if version < MIGRATIONS.len() {
            tracing::warn!("the store is upgraded, so older versions refuse it: make a new backup");
        }
        Ok(roots)
    }

    /// Fails unless `found`, which the store has just given as its owner, is this server.
    pub(super) async fn expect_owner(self: &Arc<Self>, found: [u8; 32]) -> Result<(), Error> {
        if found == *self.identity.as_bytes() {
            return Ok(());
        }
        self.session().await?.check_owner().await.and(Err(unexpected()))
    }
}

impl Session {
    /// Fails if the database has gone to another root secret since it was opened.
    pub(crate) async fn check_owner(&mut self) -> Result<(), Error> {
        if self.owner().await? == Some(self.store.identity) {
            return Ok(());
        }
        self.refuse_if_rekeyed().await?;
        Err(Error::database("the database no longer holds this server: check who has changed it"))
    }

    pub(super) async fn set_owner(&mut self, roots: &Roots) -> Result<(), Error> {
        let earlier = roots.earlier().iter().flat_map(|root| *root.identity().as_bytes());
        let values = [
            roots.current.identity().as_bytes().into(),
            roots.seal_earlier()[..].into(),
            earlier.collect::<Vec<_>>()[..].into(),
        ];
        let sql = "UPDATE server SET identity = $1, earlier_roots = $2, earlier_identities = $3";
        self.query(sql, &values).await.map(drop)
    }

    /// Fails unless this server may open the database, and gives the schema's version.
    async fn check_attachable(&mut self, source: &Path, may_vouch: bool) -> Result<usize, Error> {
        let (version, owner) = (self.version().await?, self.owner().await?);
        let (store, first_check) = match &self.store.location {
            Location::Sqlite(path) => (path.display().to_string(), "put the right file back"),
            Location::Postgres(_) => ("the database".into(), "check the database's URL"),
        };
        let next_step = format!(
            "{first_check}, or move the folder aside and run `dmoprf server init --restore BACKUP`. \
             Keep the folder, since only its secret opens a copy of the store"
        );
        let cause = match owner {
            None => format!("{store} holds no server: {next_step}"),
            Some(owner) if owner != self.store.identity => {
                if version >= AUTHENTICATED {
                    self.refuse_if_rekeyed().await?;
                }
                format!(
                    "{store} belongs to another server, or the secret in {} has been altered: \
                     compare it with the one in a backup, {next_step}",
                    source.display()
                )
            }
            Some(_) if version < AUTHENTICATED && !may_vouch => return Err(set_back(version)),
            Some(_) => return Ok(version),
        };
        Err(Error::database(cause))
    }

    /// The earlier identities only choose an error message, so they need no MAC.
    async fn refuse_if_rekeyed(&mut self) -> Result<(), Error> {
        let earlier = self.server_bytes("earlier_identities").await?;
        if !earlier.as_chunks().0.contains(self.store.identity.as_bytes()) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Rekeyed,
            "the server has been rekeyed, and this is its old root secret. In the folder where \
             `rekey` ran, just start again. On a replica, first run `dmoprf server join --dir DIR \
             --from BACKUP` with a backup made since. If the secret comes from a file of its own, \
             put the new one there",
        ))
    }

    async fn roots(&mut self) -> Result<Roots, Error> {
        let sealed = self.server_bytes("earlier_roots").await?;
        match Roots::unseal(self.store.root.clone(), &sealed) {
            Some(roots) => Ok(roots),
            None => self.check_owner().await.and(Err(unexpected())),
        }
    }

    async fn owner(&mut self) -> Result<Option<ServerIdentity>, Error> {
        if self.version().await? == 0 {
            return Ok(None);
        }
        let rows = self.query("SELECT identity FROM server", &[]).await?;
        rows.first().map(|row| row.bytes::<[u8; 32]>(0).map(Into::into)).transpose()
    }

    async fn server_bytes(&mut self, column: &str) -> Result<Vec<u8>, Error> {
        let rows = self.query(&format!("SELECT {column} FROM server"), &[]).await?;
        Ok(rows.first().and_then(|row| row.bytes(0).ok()).unwrap_or_default())
    }
}

fn set_back(version: usize) -> Error {
    Error::database(format!(
        "the store has schema {version}, whose rows are not authenticated, but its folder is from a \
         later one, or none of its keys opens as of that schema. Someone may have set it back to slip in a \
         client, so it is left as it \
         is. Restore a backup into a new folder with `dmoprf server init --restore BACKUP`. If it is \
         a copy of your own from before the upgrade, open it with the folder of that time"
    ))
}
