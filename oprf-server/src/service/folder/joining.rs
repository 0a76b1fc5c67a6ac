//! Making a replica, and giving one the new secret after a rekey.

use std::path::Path;

use super::settings::{Locked, ServerSettings};
use super::{Backup, ServerFolder, Setup};
use crate::service::Error;

impl Setup {
    /// Makes a replica of a server whose store is PostgreSQL. A backup does not name the
    /// [`database`](Self::database). A root secret's file or command is as for
    /// [`restore`](Self::restore).
    ///
    /// A replica that has the secret from before a rekey takes the new one in place.
    ///
    /// # Errors
    ///
    /// If the folder already holds a server, or the database does not hold this one.
    pub async fn join(&self, backup: Backup) -> Result<ServerFolder, Error> {
        let theirs = ServerSettings::of_secret(backup.roots.current.clone());
        self.join_with(theirs, &backup.origin, backup.predates_macs()).await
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
            let mut with_own_secret = self.clone();
            with_own_secret.secret_source = None;
            if own.uses_sqlite() || with_own_secret.open().await.is_ok() {
                return Err(self.already_taken());
            }
            return self.rejoin(theirs, origin).await;
        }
        let mut own = self.apply_to(theirs.clone())?;
        if own.uses_sqlite() {
            return Err(Error::ReplicaNeedsPostgres);
        }
        let folder = self.attach_as(theirs, origin, &own, may_vouch).await?;
        own.secret = own.secret.map(|_| folder.roots.current.clone());
        own.next_secret = None;
        let (locked, _) = Locked::vacant(&self.dir, own).await?;
        save_with_secret(locked, &folder).await.map(|()| folder)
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
        match locked.settings.secret_source() {
            Some(_) => save_with_secret(locked, &folder).await?,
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
        let place = match origin.is_dir() {
            true => theirs.secret_place(origin),
            false => origin.display().to_string(),
        };
        let roots = store.attach(&place, may_vouch).await?;
        Ok(ServerFolder::new(store, roots, own))
    }
}

/// Saves the settings once they lead to the root secret of `folder`.
async fn save_with_secret(locked: Locked, folder: &ServerFolder) -> Result<(), Error> {
    if let Some(source) = locked.settings.secret_source() {
        source.check(&folder.roots.current).await?;
        source.provide(&folder.roots.current)?;
    }
    locked.save_new()
}
