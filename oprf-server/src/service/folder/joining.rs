//! Making a replica, and giving one the new secret after a rekey.

use std::path::Path;

use super::settings::ServerSettings;
use super::{Backup, ServerFolder, Setup, secret_file};
use crate::service::Error;

impl Setup {
    /// Makes a replica of a server whose store is PostgreSQL. A backup does not name the
    /// [`database`](Self::database). A root secret's file is as for [`restore`](Self::restore).
    ///
    /// A replica that has the secret from before a rekey takes the new one in place.
    ///
    /// # Errors
    ///
    /// If the folder already holds a server, or the database does not hold this one.
    pub async fn join(&self, backup: Backup) -> Result<ServerFolder, Error> {
        let origin = backup.origin().to_owned();
        let may_vouch = backup.predates_macs();
        self.join_with(ServerSettings::of_secret(backup.into_secret()?), &origin, may_vouch).await
    }

    /// The same from another replica's folder, which also names the database.
    pub async fn join_folder(&self, from: impl AsRef<Path>) -> Result<ServerFolder, Error> {
        let theirs = ServerSettings::read(from.as_ref())?;
        let may_vouch = theirs.predates_macs();
        self.join_with(theirs, from.as_ref(), may_vouch).await
    }

    /// `theirs` come from `origin`. `may_vouch` allows a store whose rows are not yet authenticated.
    async fn join_with(
        &self,
        theirs: ServerSettings,
        origin: &Path,
        may_vouch: bool,
    ) -> Result<ServerFolder, Error> {
        if let Some(own) = ServerSettings::find(&self.dir)? {
            if own.uses_sqlite() || self.open().await.is_ok() {
                return Err(self.already_taken());
            }
            return self.rejoin(theirs, origin).await;
        }
        let mut own = self.apply_to(theirs.clone())?;
        if own.uses_sqlite() {
            return Err(Error::ReplicaNeedsPostgres);
        }
        self.check_vacant()?;
        let folder = self.attach_as(theirs, origin, &own, may_vouch).await?;
        own.secret = own.secret.map(|_| folder.roots.current.clone());
        own.next_secret = None;
        self.save_new(&own, &folder.roots.current).map(|()| folder)
    }

    async fn rejoin(&self, theirs: ServerSettings, origin: &Path) -> Result<ServerFolder, Error> {
        let mut locked = ServerSettings::lock(&self.dir).await?;
        let old = locked.settings.secret.clone();
        locked.settings = self.apply_to(locked.settings.clone())?;
        let folder = self.attach_as(theirs, origin, &locked.settings, false).await?;
        // Overwrite only an earlier secret of this server. Another server's may be its only copy.
        let roots = &folder.roots;
        if old.is_some_and(|old| !roots.earlier().contains(&old)) {
            return Err(self.already_taken());
        }
        match &locked.settings.secret_file {
            Some(path) => {
                secret_file::provide(path, &roots.current).and_then(|()| locked.save())?
            }
            None => locked.settle_on(&roots.current)?,
        }
        Ok(folder)
    }

    /// Opens the database that `own` names, with the root secret in `theirs`.
    async fn attach_as(
        &self,
        mut theirs: ServerSettings,
        origin: &Path,
        own: &ServerSettings,
        may_vouch: bool,
    ) -> Result<ServerFolder, Error> {
        theirs.database.clone_from(&own.database);
        theirs.database_file.clone_from(&own.database_file);
        let store = self.reach(&theirs, origin).await?;
        let source = if origin.is_dir() { theirs.secret_source(origin) } else { origin.into() };
        let roots = store.attach(&source, may_vouch).await?;
        Ok(ServerFolder::new(store, roots))
    }
}
