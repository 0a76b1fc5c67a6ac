//! Whose database it is.

use std::sync::Arc;

use oprf_core::service::ServerIdentity;

use super::schema::{self, AUTHENTICATED, MIGRATIONS};
use super::sql::{Sql, sql};
use super::value::unexpected;
use super::{Location, Session, Store};
use crate::service::Error;
use crate::service::keys::secrets::Roots;

impl Store {
    /// Begins the transaction that gives an empty database to this server.
    pub(crate) async fn claim(self: &Arc<Self>, roots: &Roots) -> Result<Session, Error> {
        let mut session = self.begin(&[schema::lock()]).await?;
        if session.owner().await?.is_some() {
            return Err(Error::DatabaseTaken);
        }
        let version = session.version().await?;
        session.migrate(version).await?;
        if session.one::<i64>("SELECT COUNT(*) FROM prf_keys").await? > 0 {
            return Err(Error::invalid(
                "the database has PRF keys but names no server, and is left as it was: restore a \
                 backup into an empty one",
            ));
        }
        let identity = *self.identity.as_bytes();
        session.execute(sql!("INSERT INTO server (identity) VALUES (" identity ")")).await?;
        session.set_owner(roots).await.map(|()| session)
    }

    /// The identity of the server that the database holds, if any.
    pub(crate) async fn owner(self: &Arc<Self>) -> Result<Option<ServerIdentity>, Error> {
        self.session().await?.owner().await
    }

    /// Checks that the database belongs to this server, whose secret is in `source`, and brings
    /// its schema up to date. If that is current already, it only reads.
    ///
    /// A schema without MACs is upgraded only if `may_vouch`. Otherwise anyone who can write to the
    /// database could set the schema back, and have their own rows authenticated.
    pub(crate) async fn attach(
        self: &Arc<Self>,
        source: &str,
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
        session.commit_and_flush().await?;
        if version < AUTHENTICATED {
            tracing::warn!(
                "the upgrade trusts the rows that it found: before anything else, check the lists \
                 of clients and of keys"
            );
        }
        // Another replica may have upgraded it while this one waited for the lock.
        if version < MIGRATIONS.len() {
            tracing::warn!("the store is upgraded: make a new backup");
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
        let update = sql!(
            "UPDATE server SET identity = " {*roots.current.identity().as_bytes()} ",
             earlier_roots = " {roots.seal_earlier()} ",
             earlier_identities = " {earlier.collect::<Vec<u8>>()}
        );
        self.execute(update).await
    }

    /// Fails unless this server may open the database, and gives the schema's version.
    async fn check_attachable(&mut self, source: &str, may_vouch: bool) -> Result<usize, Error> {
        let version = self.version().await?;
        let owner = self.owner().await?;
        let (store, first_check) = match self.store.pool.manager() {
            Location::Sqlite(path) => (path.display().to_string(), "put the right file back"),
            Location::Postgres(_) => ("the database".into(), "check the database's URL"),
        };
        match owner {
            None => Err(Error::StoreLost(format!("{store} holds no server: {first_check}"))),
            Some(owner) if owner != self.store.identity => {
                if version >= AUTHENTICATED {
                    self.refuse_if_rekeyed().await?;
                }
                Err(Error::StoreLost(format!(
                    "{store} belongs to another server, or the secret in {source} has been altered: \
                     compare it with the one in a backup, and {first_check}"
                )))
            }
            Some(_) if version < AUTHENTICATED && !may_vouch => Err(set_back(version)),
            Some(_) => Ok(version),
        }
    }

    /// The earlier identities only choose an error message, so they need no MAC.
    async fn refuse_if_rekeyed(&mut self) -> Result<(), Error> {
        let earlier: Option<Vec<u8>> =
            self.optional("SELECT earlier_identities FROM server").await?;
        match earlier.is_some_and(|all| all.as_chunks().0.contains(self.store.identity.as_bytes()))
        {
            true => Err(Error::Rekeyed),
            false => Ok(()),
        }
    }

    async fn roots(&mut self) -> Result<Roots, Error> {
        let sealed: Vec<u8> = self.one("SELECT earlier_roots FROM server").await?;
        match Roots::unseal(self.store.root.clone(), &sealed) {
            Some(roots) => Ok(roots),
            None => self.check_owner().await.and(Err(unexpected())),
        }
    }

    async fn owner(&mut self) -> Result<Option<ServerIdentity>, Error> {
        if self.version().await? == 0 {
            return Ok(None);
        }
        let identity: Option<[u8; 32]> = self.optional("SELECT identity FROM server").await?;
        Ok(identity.map(Into::into))
    }
}

fn set_back(version: usize) -> Error {
    Error::StoreLost(format!(
        "the store has schema {version}, whose rows are not authenticated, but its folder is from a \
         later one, or none of its keys opens as of that schema. Someone may have set it back to \
         slip in a client, so it is left as it is. If it is a copy of your own from before the \
         upgrade, open it with the folder of that time"
    ))
}
