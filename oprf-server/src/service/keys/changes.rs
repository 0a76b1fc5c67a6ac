//! A PRF key's life: added, retired, destroyed.

use std::collections::BTreeMap;

use oprf_core::service::KeyState;

use super::key_ring::system_time;
use super::secrets::RootSecret;
use crate::service::store::{KeyRow, Session};
use crate::service::{Error, ServerFolder};

/// A key that was used within this many days may still have records, so only force retires it.
const IDLE_DAYS_TO_RETIRE: i64 = 1;
/// The same for destroying it.
const IDLE_DAYS_TO_DESTROY: i64 = 30;

impl ServerFolder {
    /// Adds a new key, unless one is pending already, and gives its number.
    ///
    /// The key is pending until a [backup](Self::backup) holds it, or on a disposable server for no
    /// time. Then it is active, and the one before is verify-only.
    pub async fn rotate(&self) -> Result<u32, Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let newest = session.keys().await?.pop().unwrap_or_default();
        let number = if newest.is_authentic(root, KeyState::Pending) {
            newest.number
        } else {
            // If the newest row is authentic as no longer active, someone deleted the key after it.
            // Skip that number, so that the gap stays visible.
            let was_followed = newest.is_authentic(root, KeyState::VerifyOnly)
                || newest.is_authentic(root, KeyState::Retired);
            session.add_random_key(root, newest.number.saturating_add(was_followed.into())).await?
        };
        if self.is_disposable {
            session.activate(root).await?;
        }
        session.commit_and_flush().await.map(|()| number)
    }

    /// Stops evaluating under key `number`. Its seed stays in the ring, sealed.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is active or pending. Also if it was used in the last day, or
    /// the store was upgraded or restored in it and so cannot tell.
    pub async fn retire(&self, number: u32) -> Result<(), Error> {
        self.retire_key(number, false).await
    }

    /// The same, however lately the key was used.
    pub async fn retire_by_force(&self, number: u32) -> Result<(), Error> {
        self.retire_key(number, true).await
    }

    async fn retire_key(&self, number: u32, force: bool) -> Result<(), Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let (mut key, state) = find(&mut session, root, number).await?;
        match state {
            KeyState::Active => return Err(Error::KeyActive { number }),
            KeyState::Pending => return Err(Error::KeyPending { number }),
            _ if key.is_authentic(root, KeyState::Retired) => {}
            _ if force => key.former_ids.clear(),
            _ => {
                check_idle(&mut session, &key, IDLE_DAYS_TO_RETIRE).await?;
                key.former_ids.clear();
            }
        }
        session.put_key(root, &key, KeyState::Retired).await?;
        session.commit_and_flush().await
    }

    /// Makes a retired key verify-only again.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is pending, damaged or destroyed.
    pub async fn reinstate(&self, number: u32) -> Result<(), Error> {
        let root = &self.roots.current;
        let mut session = self.store.lock_ring().await?;
        let (key, state) = find(&mut session, root, number).await?;
        if key.is_destroyed() && key.is_authentic(root, KeyState::Retired) {
            return Err(Error::invalid(format!(
                "key {number} is destroyed: only a backup from before can bring it back"
            )));
        }
        root.unseal(number, &key.sealed_seed)?;
        if state == KeyState::Pending {
            return Err(Error::KeyPending { number });
        }
        if state != KeyState::Active {
            let key = KeyRow { former_ids: String::new(), ..key };
            session.put_key(root, &key, KeyState::VerifyOnly).await?;
        }
        session.commit_and_flush().await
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
        session.commit_and_flush().await?;
        let clean_up = async {
            while self.store.forget_counts().await? {}
            self.erase_old_seeds().await
        };
        let failed = |cause| Error::database(format!("key {number} is destroyed, but {cause}"));
        clean_up.await.map_err(failed)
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

    /// Seals every key under `root`, and adds a new one. The old secret opened all the others, so
    /// none of them stays active or pending.
    pub(crate) async fn reseal(
        &self,
        session: &mut Session,
        root: &RootSecret,
    ) -> Result<(), Error> {
        let keys = session.keys().await?;
        let damaged = self.unseal(&keys)?.damaged;
        let newest = keys[keys.len() - 1].number;
        let states = KeyRow::states(&keys, &self.roots.current);
        for (mut key, state) in keys.into_iter().zip(states) {
            if let Ok(unsealed) = self.roots.current.unseal(key.number, &key.sealed_seed) {
                key.sealed_seed = root.seal(key.number, &unsealed);
            }
            if damaged.contains(&key.number) {
                key.mark_damaged();
            }
            let state = if state == KeyState::Retired { state } else { KeyState::VerifyOnly };
            session.put_key(root, &KeyRow { backed_up: false, ..key }, state).await?;
        }
        session.add_random_key(root, newest).await?;
        if self.is_disposable {
            session.activate(root).await?;
        }
        Ok(())
    }
}

/// Finds a key's row without unsealing it, so that a damaged key can be retired.
async fn find(
    session: &mut Session,
    root: &RootSecret,
    number: u32,
) -> Result<(KeyRow, KeyState), Error> {
    let keys = session.keys().await?;
    let at = keys
        .iter()
        .position(|key| key.number == number)
        .ok_or(Error::UnknownKeyNumber { number })?;
    Ok((keys[at].clone(), KeyRow::states(&keys, root)[at]))
}

async fn destroyable(
    session: &mut Session,
    root: &RootSecret,
    number: u32,
    force: bool,
) -> Result<KeyRow, Error> {
    let (key, _) = find(session, root, number).await?;
    if !key.is_authentic(root, KeyState::Retired) {
        return Err(Error::KeyNotRetired { number });
    }
    if !force && !key.is_destroyed() {
        check_idle(session, &key, IDLE_DAYS_TO_DESTROY).await?;
    }
    Ok(key)
}

/// Fails unless the store knows that nobody has asked for `key` in the last `days`.
async fn check_idle(session: &mut Session, key: &KeyRow, days: i64) -> Result<(), Error> {
    let number = key.number;
    let lately = session.now().await?.saturating_sub(days * 86_400_000);
    let known_since = session.uses_known_since().await?;
    if key.used_at > lately {
        return Err(Error::KeyUsedLately { number, at: system_time(key.used_at), days });
    }
    if known_since > lately {
        return Err(Error::KeyUseUnknown { number, known_since: system_time(known_since), days });
    }
    Ok(())
}
