//! Changing the root secret.
//!
//! The folder and the store cannot change together. So the folder first saves the new secret beside
//! the old, the store's commit then decides between them, and last the folder drops the old.

use std::path::Path;
use std::sync::Arc;

use super::settings::ServerSettings;
use super::setup::{read_lasting_secret, secret};
use super::{ServerFolder, Setup};
use crate::service::Error;
use crate::service::keys::secrets::RootSecret;
use crate::service::store::Store;

impl Setup {
    /// Gives the server a new root secret and identity, seals every PRF key afresh, adds a new
    /// active key, and revokes every client and invitation. Tags keep their rates and lifetime counts.
    ///
    /// The new secret is random, or the 64 hex digits in `new_secret_file`. A server whose secret has
    /// a file of its own needs the latter, and that file's contents must then replace the old.
    ///
    /// Follow it with [`ServerFolder::erase_old_seeds`].
    ///
    /// # Errors
    ///
    /// Any failure or crash leaves the old state or the new. Call this again.
    pub async fn rekey(&self, new_secret_file: Option<&Path>) -> Result<ServerFolder, Error> {
        let settings = self.apply_to(ServerSettings::read(&self.dir)?)?;
        let new = new_secret_file.map(read_lasting_secret).transpose()?;
        match (&settings.secret_file, new.zip(new_secret_file)) {
            (None, new) => {
                self.rekey_folder(new.map_or_else(RootSecret::random, |(new, _)| new)).await
            }
            (Some(_), Some((new, path))) => self.rekey_to_file(&settings, new, path).await,
            (Some(path), None) => Err(Error::invalid(format!(
                "the root secret comes from {}, which is not ours to write: make another with \
                 `openssl rand -hex 32`, keep it safe, and name it with --new-root-secret-file",
                path.display()
            ))),
        }
    }

    async fn rekey_folder(&self, new: RootSecret) -> Result<ServerFolder, Error> {
        let old = self.open().await?;
        let mut locked = ServerSettings::lock(&self.dir).await?;
        let store = self.store(&self.apply_to(locked.settings.clone())?, new.clone())?;
        // This overwrites the `next_secret` of any earlier rekey. That is safe only with the store
        // locked, when the earlier one can no longer commit.
        let save_both = || {
            locked.settings.secret = Some(old.roots.current.clone());
            locked.settings.next_secret = Some(new.clone());
            locked.save().map_err(|cause| {
                Error::new(
                    cause.kind(),
                    format!("{cause}. Nothing is changed: rekey from a folder that can be written"),
                )
            })
        };
        let folder = hand_over(&old, store, save_both).await?;
        locked.settle_on(&new).map(|()| folder).map_err(|cause| {
            let state =
                "The server is rekeyed all the same, and the next command drops the old secret";
            Error::new(cause.kind(), format!("{cause}. {state}"))
        })
    }

    async fn rekey_to_file(
        &self,
        settings: &ServerSettings,
        new: RootSecret,
        path: &Path,
    ) -> Result<ServerFolder, Error> {
        let store = self.store(settings, new.clone())?;
        if store.owner().await? == Some(new.identity()) {
            let roots = store.attach(path, false).await?;
            if roots.earlier().last() == Some(&secret(settings, &self.dir)?) {
                return Ok(ServerFolder::new(store, roots));
            }
        }
        let old = self.open().await?;
        if !old.is_upgrade_recorded {
            return Err(Error::invalid(
                "this folder cannot record that its store was upgraded, so nothing is changed: \
                 rekey from a folder that can be written",
            ));
        }
        hand_over(&old, store, || Ok(())).await
    }
}

/// Moves the database of `old` to the root secret of `store`, which is a new handle on it.
/// `save_secret` runs just before the commit.
async fn hand_over(
    old: &ServerFolder,
    store: Arc<Store>,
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
    session.commit().await.map(|()| ServerFolder::new(store, roots))
}
