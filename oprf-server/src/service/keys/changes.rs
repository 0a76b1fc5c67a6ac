//! A PRF key's life: added, retired, destroyed.

use std::collections::BTreeMap;

use oprf_core::service::{KeyId, KeyState, Tenant};

use super::key_ring::system_time;
use super::secrets::{RootSecret, random_seed};
use crate::service::store::{KeyRow, Session};
use crate::service::{Error, ServerFolder};

/// A key that was used within this many days may still have records.
const LATELY_DAYS: i64 = 30;

impl ServerFolder {
    /// Adds a new active key and gives its number. The one before becomes verify-only.
    ///
    /// No earlier backup holds the new key, so one is due.
    pub async fn rotate(&self) -> Result<u32, Error> {
        let (root, mut session) = (&self.roots.current, self.store.lock_ring().await?);
        let newest = session.keys().await?.pop().unwrap_or_default();
        if newest.is_authentic(root, KeyState::Active) {
            session.put_key(root, &newest, KeyState::VerifyOnly).await?;
        }
        // If the newest row is authentic as no longer active, someone deleted the key after it.
        // Skip that number, so that the gap stays visible.
        let was_followed =
            [KeyState::VerifyOnly, KeyState::Retired].map(|state| newest.is_authentic(root, state));
        let newest = newest.number.saturating_add(was_followed.contains(&true).into());
        let number = session.add_key(root, newest, &random_seed()).await?;
        session.commit().await.map(|()| number)
    }

    /// Stops evaluating under key `number`. Its seed stays in the ring, sealed.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is the active one.
    pub async fn retire(&self, number: u32) -> Result<(), Error> {
        let (root, mut session) = (&self.roots.current, self.store.lock_ring().await?);
        let (mut key, state) = find(&mut session, number).await?;
        if state == KeyState::Active {
            return Err(Error::invalid(format!(
                "key {number} is the active one: run `dmoprf server rotate` first"
            )));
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
        let (root, mut session) = (&self.roots.current, self.store.lock_ring().await?);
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
        let (root, mut session) = (&self.roots.current, self.store.lock_ring().await?);
        let key = destroyable(&mut session, root, number, force).await?;
        if !key.is_destroyed() {
            // Clients keep the id of their first key, and should find it retired, not unknown.
            let (seed, tenants) = (root.unseal(number, &key.sealed_seed), session.tenants().await?);
            let id = |tenant: &Tenant| {
                Some((tenant.to_string(), KeyId::derive(seed.as_ref().ok()?, tenant)))
            };
            let ids: BTreeMap<_, _> = tenants.iter().filter_map(id).collect();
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
        let (old_root, keys) = (&self.roots.current, session.keys().await?);
        let (damaged, newest) = (self.unseal(&keys)?.damaged, keys[keys.len() - 1].number);
        for mut key in keys {
            if let Ok(seed) = old_root.unseal(key.number, &key.sealed_seed) {
                key.sealed_seed = root.seal(key.number, &seed);
            }
            if damaged.contains(&key.number) {
                key.mark_damaged();
            }
            // The active key's MAC does not cover its `retired` flag, so that flag is not trusted.
            let state = if key.number == newest { KeyState::VerifyOnly } else { key.state(false) };
            session.put_key(root, &KeyRow { backed_up: false, ..key }, state).await?;
        }
        session.add_key(root, newest, &random_seed()).await.map(drop)
    }
}

impl Session {
    /// Adds the active key that follows number `newest`, and gives its own.
    pub(crate) async fn add_key(
        &mut self,
        root: &RootSecret,
        newest: u32,
        seed: &[u8; 32],
    ) -> Result<u32, Error> {
        let full = || Error::database("the ring has no number left: restore a backup");
        let number = newest.checked_add(1).ok_or_else(full)?;
        let (sealed_seed, created_at) = (root.seal(number, seed), self.now().await?);
        let key = KeyRow { number, sealed_seed, created_at, ..KeyRow::default() };
        self.put_key(root, &key, KeyState::Active).await.map(|()| number)
    }
}

/// Finds a key's row without unsealing it, so that a damaged key can be retired.
async fn find(session: &mut Session, number: u32) -> Result<(KeyRow, KeyState), Error> {
    let keys = session.keys().await?;
    let at = keys.iter().position(|key| key.number == number).ok_or_else(|| {
        Error::invalid(format!("there is no key {number}: `dmoprf server keys` lists them"))
    })?;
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
        return Err(Error::invalid(format!(
            "key {number} is not retired: once no record needs it, run `dmoprf server retire \
             {number}` first"
        )));
    }
    let lately = session.now().await?.saturating_sub(LATELY_DAYS * 86_400_000);
    let known_since = session.uses_known_since().await?;
    let date = |millis| humantime::format_rfc3339_seconds(system_time(millis));
    if force || key.is_destroyed() || key.used_at.max(known_since) <= lately {
        return Ok(key);
    }
    let doubt = match key.used_at >= known_since {
        true => format!("was used or asked for at {}", date(key.used_at)),
        false => {
            format!("may have been used before the upgrade or restoration at {}", date(known_since))
        }
    };
    Err(Error::invalid(format!(
        "key {number} {doubt}, so a record may still need it: let {LATELY_DAYS} days pass from \
         then, or give --force"
    )))
}
