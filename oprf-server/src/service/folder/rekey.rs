//! Changing the root secret.
//!
//! The folder and the store cannot change together. So the folder first saves the new secret beside
//! the old, the store's commit then decides between them, and last the folder drops the old.

use std::path::Path;
use std::sync::Arc;

use super::secret_source::SecretSource;
use super::settings::ServerSettings;
use super::{ServerFolder, Setup};
use crate::service::Error;
use crate::service::keys::secrets::RootSecret;
use crate::service::store::Store;

impl Setup {
    /// Gives the server a new root secret and identity, seals every PRF key afresh, adds a new key,
    /// and revokes every client and invitation. Tags keep their rates and lifetime counts. No key is
    /// active until a [backup](ServerFolder::backup) holds the new one.
    ///
    /// The new secret is random, or the 64 hex digits in `new_secret_file`. A server whose secret is
    /// kept outside its folder needs the latter, and that file's contents must then replace the old.
    ///
    /// Follow it with [`ServerFolder::erase_old_seeds`].
    ///
    /// # Errors
    ///
    /// Any failure or crash leaves the old state or the new. Call this again.
    pub async fn rekey(&self, new_secret_file: Option<&Path>) -> Result<ServerFolder, Error> {
        let settings = self.apply_to(ServerSettings::read(&self.dir)?)?;
        let new = new_secret_file.map(|path| SecretSource::File(path.into()));
        match (settings.secret_source(), new) {
            (None, None) => self.rekey_folder(&settings, RootSecret::random()).await,
            (None, Some(new)) => self.rekey_folder(&settings, new.read_lasting().await?).await,
            (Some(_), Some(new)) => self.rekey_to_source(&settings, &new).await,
            (Some(old), None) => Err(Error::NewSecretNeeded { place: old.to_string() }),
        }
    }

    /// The same with the secret that `command` prints, as for
    /// [`root_secret_command`](Self::root_secret_command). The folder then remembers that command.
    pub async fn rekey_to_command(&self, command: &str) -> Result<ServerFolder, Error> {
        let settings = self.apply_to(ServerSettings::read(&self.dir)?)?;
        let new = SecretSource::Command(command.into());
        let folder = self.rekey_to_source(&settings, &new).await?;
        let mut locked = ServerSettings::lock(&self.dir).await?;
        locked.settings.set_secret_source(new);
        let state =
            "The server is rekeyed all the same, and only the new command's secret opens it";
        locked.save().map_err(|cause| cause.leaving(state)).map(|()| folder)
    }

    async fn rekey_folder(
        &self,
        settings: &ServerSettings,
        new: RootSecret,
    ) -> Result<ServerFolder, Error> {
        let old = self.open_with(settings).await?;
        let store = self.store(settings, new.clone())?;
        let mut locked = ServerSettings::lock(&self.dir).await?;
        // This overwrites the `next_secret` of any earlier rekey. That is safe only with the store
        // locked, when the earlier one can no longer commit.
        let save_both = || {
            locked.settings.secret = Some(old.roots.current.clone());
            locked.settings.next_secret = Some(new.clone());
            let state = "Nothing is changed: rekey from a folder that can be written";
            locked.save().map_err(|cause| cause.leaving(state))
        };
        let folder = hand_over(&old, store, settings, save_both).await?;
        let state = "The server is rekeyed all the same, and the next command drops the old secret";
        locked.settle_on(&new).map_err(|cause| cause.leaving(state))?;
        Ok(folder)
    }

    async fn rekey_to_source(
        &self,
        settings: &ServerSettings,
        source: &SecretSource,
    ) -> Result<ServerFolder, Error> {
        let new = source.read_lasting().await?;
        let store = self.store(settings, new.clone())?;
        // A repeated call finds the store under the new secret already.
        if store.owner().await? == Some(new.identity()) {
            let roots = store.attach(&source.to_string(), false).await?;
            if roots.earlier().last() == Some(&settings.root_secret(&self.dir).await?) {
                return Ok(ServerFolder::new(store, roots, settings));
            }
        }
        let old = self.open_with(settings).await?;
        if !old.is_upgrade_recorded {
            return Err(Error::invalid(
                "this folder cannot record that its store was upgraded, so nothing is changed: \
                 rekey from a folder that can be written",
            ));
        }
        hand_over(&old, store, settings, || Ok(())).await
    }
}

/// Moves the database of `old` to the root secret of `store`, which is a new handle on it.
/// `save_secret` runs just before the commit.
async fn hand_over(
    old: &ServerFolder,
    store: Arc<Store>,
    settings: &ServerSettings,
    save_secret: impl FnOnce() -> Result<(), Error>,
) -> Result<ServerFolder, Error> {
    let roots = old.roots.followed_by(store.root.clone());
    if roots.earlier().contains(&roots.current) {
        return Err(Error::invalid(
            "this server has had that root secret already: make one with `openssl rand -hex 32`",
        ));
    }
    let mut session = old.store.lock_everything().await?;
    old.reseal(&mut session, &roots.current).await?;
    session.hand_over(&roots).await?;
    save_secret()?;
    session.commit_and_flush().await.map(|()| ServerFolder::new(store, roots, settings))
}
