//! A PRF key's life: added, retired, destroyed.

use std::collections::BTreeMap;

use oprf_core::ServerKey;
use oprf_core::service::KeyState;

use super::key_ring::system_time;
use super::secrets::RootSecret;
use crate::service::store::{KeyRow, Session};
use crate::service::{Error, ServerFolder};

/// A key that was used within this many days may still have records, so only force destroys it.
pub const RECENT_USE_DAYS: i64 = 30;

impl ServerFolder {
    /// Adds a new active key and gives its number. The one before becomes verify-only.
    ///
    /// No earlier backup holds the new key, so one is due.
    pub async fn rotate(&self) -> Result<u32, Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let newest = session.keys().await?.pop().unwrap_or_default();
        if newest.is_authentic(root, KeyState::Active) {
            session.put_key(root, &newest, KeyState::VerifyOnly).await?;
        }
        // If the newest row is authentic as no longer active, someone deleted the key after it.
        // Skip that number, so that the gap stays visible.
        let was_followed = newest.is_authentic(root, KeyState::VerifyOnly)
            || newest.is_authentic(root, KeyState::Retired);
        let newest = newest.number.saturating_add(was_followed.into());
        let key = ServerKey::new(&mut rand::rng());
        let number = session.add_key(root, newest, &key).await?;
        session.commit().await.map(|()| number)
    }

    /// Stops evaluating under key `number`. Its seed stays in the ring, sealed.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is the active one.
    pub async fn retire(&self, number: u32) -> Result<(), Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let (mut key, state) = find(&mut session, number).await?;
        if state == KeyState::Active {
            return Err(Error::KeyActive { number });
        }
        if !key.is_authentic(root, KeyState::Retired) {
            key.former_ids.clear();
        }
        session.put_key(root, &key, KeyState::Retired).await?;
        session.commit().await
    }

    /// Makes a retired key verify-only again.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is damaged or destroyed.
    pub async fn reinstate(&self, number: u32) -> Result<(), Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let (key, state) = find(&mut session, number).await?;
        if key.is_destroyed() && key.is_authentic(root, KeyState::Retired) {
            return Err(Error::invalid(format!(
                "key {number} is destroyed: only a backup from before can bring it back"
            )));
        }
        root.unseal(number, &key.sealed_seed)?;
        if state != KeyState::Active {
            let key = KeyRow { former_ids: String::new(), ..key };
            session.put_key(root, &key, KeyState::VerifyOnly).await?;
        }
        session.commit().await
    }

    /// Erases a retired key's seed from the store, for good. Earlier backups still hold it.
    ///
    /// # Errors
    ///
    /// As for [`check_destroy`](Self::check_destroy).
    pub async fn destroy(&self, number: u32, force: bool) -> Result<(), Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let key = destroyable(&mut session, root, number, force).await?;
        if !key.is_destroyed() {
            // Clients keep the id of their first key, and should find it retired, not unknown.
            let mut ids = BTreeMap::new();
            if let Ok(unsealed) = root.unseal(number, &key.sealed_seed) {
                for tenant in session.tenants().await? {
                    ids.insert(tenant.to_string(), unsealed.id(&tenant));
                }
            }
            let former_ids = serde_json::to_string(&ids).expect("plain data");
            let key = KeyRow { sealed_seed: Vec::new(), former_ids, backed_up: true, ..key };
            session.put_key(root, &key, KeyState::Retired).await?;
        }
        session.commit().await?;
        self.erase_old_seeds()
            .await
            .map_err(|cause| Error::database(format!("key {number} is destroyed, but {cause}")))
    }

    /// Rewrites the store's files, whose free space may keep seeds as they were sealed before.
    ///
    /// # Errors
    ///
    /// If an older transaction stays open, or PostgreSQL's role does not own the tables.
    pub async fn erase_old_seeds(&self) -> Result<(), Error> {
        self.store.erase_old_seeds().await
    }

    /// Whether [`destroy`](Self::destroy) would go ahead. It changes nothing.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is not retired. Without `force`, also if it was used in the
    /// last 30 days, or the store was upgraded or restored in them and so cannot tell.
    pub async fn check_destroy(&self, number: u32, force: bool) -> Result<(), Error> {
        let mut session = self.store.session().await?;
        destroyable(&mut session, &self.roots.current, number, force).await.map(drop)
    }

    /// Seals every key under `root`, and adds a new active one.
    pub(crate) async fn reseal(
        &self,
        session: &mut Session,
        root: &RootSecret,
    ) -> Result<(), Error> {
        let keys = session.keys().await?;
        let damaged = self.unseal(&keys)?.damaged;
        let newest = keys[keys.len() - 1].number;
        for mut key in keys {
            if let Ok(unsealed) = self.roots.current.unseal(key.number, &key.sealed_seed) {
                key.sealed_seed = root.seal(key.number, &unsealed);
            }
            if damaged.contains(&key.number) {
                key.mark_damaged();
            }
            // The active key's MAC does not cover its `retired` flag, so that flag is not trusted.
            let state = if key.number == newest { KeyState::VerifyOnly } else { key.state(false) };
            session.put_key(root, &KeyRow { backed_up: false, ..key }, state).await?;
        }
        let key = ServerKey::new(&mut rand::rng());
        session.add_key(root, newest, &key).await.map(drop)
    }
}

impl Session {
    /// Adds the active key that follows number `newest`, and gives its own.
    pub(crate) async fn add_key(
        &mut self,
        root: &RootSecret,
        newest: u32,
        key: &ServerKey,
    ) -> Result<u32, Error> {
        let full = || Error::database("the ring has no number left: restore a backup");
        let number = newest.checked_add(1).ok_or_else(full)?;
        let sealed_seed = root.seal(number, key);
        let created_at = self.now().await?;
        let row = KeyRow { number, sealed_seed, created_at, ..KeyRow::default() };
        self.put_key(root, &row, KeyState::Active).await.map(|()| number)
    }
}

/// Finds a key's row without unsealing it, so that a damaged key can be retired.
async fn find(session: &mut Session, number: u32) -> Result<(KeyRow, KeyState), Error> {
    let keys = session.keys().await?;
    let at = keys
        .iter()
        .position(|key| key.number == number)
        .ok_or(Error::UnknownKeyNumber { number })?;
    Ok((keys[at].clone(), keys[at].state(at + 1 == keys.len())))
}

async fn destroyable(
    session: &mut Session,
    root: &RootSecret,
    number: u32,
    force: bool,
) -> Result<KeyRow, Error> {
    let (key, _) = find(session, number).await?;
    if !key.is_authentic(root, KeyState::Retired) {
        return Err(Error::KeyNotRetired { number });
    }
    let lately = session.now().await?.saturating_sub(RECENT_USE_DAYS * 86_400_000);
    let known_since = session.uses_known_since().await?;
    if force || key.is_destroyed() || key.used_at.max(known_since) <= lately {
        return Ok(key);
    }
    Err(match key.used_at >= known_since {
        true => Error::KeyUsedLately { number, at: system_time(key.used_at) },
        false => Error::KeyUseUnknown { number, known_since: system_time(known_since) },
    })
}
