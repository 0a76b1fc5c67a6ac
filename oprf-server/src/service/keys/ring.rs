//! The ring of PRF keys.

use std::fmt;
use std::time::{Duration, SystemTime};

use oprf_core::Output;
use oprf_core::service::{KeyId, KeyRing, KeyState, Tenant};
use zeroize::Zeroizing;

use super::secrets::random_seed;
use crate::OprfServer;
use crate::service::store::{KeyRow, Session};
use crate::service::{Error, ErrorKind, ServerFolder};

/// One key of the ring. Operators know it by its number, and each tenant by an id of its own.
#[derive(Clone)]
pub struct RingKey {
    number: u32,
    state: KeyState,
    created: SystemTime,
    backed_up: bool,
    seed: Zeroizing<[u8; 32]>,
}

impl RingKey {
    /// Its place in the ring, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What it is still used for.
    pub fn state(&self) -> KeyState {
        self.state
    }

    /// When it was made.
    pub fn created(&self) -> SystemTime {
        self.created
    }

    /// Whether any backup has held it.
    pub fn is_backed_up(&self) -> bool {
        self.backed_up
    }

    /// The id under which `tenant` knows it.
    pub fn id(&self, tenant: &Tenant) -> KeyId {
        KeyId::derive(&self.seed, tenant)
    }

    pub(crate) fn for_tenant(&self, tenant: &Tenant) -> TenantKey {
        let server = OprfServer::new_from_seed(&self.seed);
        TenantKey { id: self.id(tenant), tenant: tenant.clone(), server }
    }
}

impl fmt::Debug for RingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, state, .. } = self;
        f.debug_struct("RingKey")
            .field("number", number)
            .field("state", state)
            .finish_non_exhaustive()
    }
}

/// One PRF key, as one tenant uses it.
#[derive(Debug)]
pub struct TenantKey {
    id: KeyId,
    tenant: Tenant,
    pub(crate) server: OprfServer,
}

impl TenantKey {
    /// The id that requests and records carry.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// What the tenant's clients get for `tag` and `input`. It sees the input, and counts against
    /// no limit.
    ///
    /// # Errors
    ///
    /// If `tag` or `input` is too long.
    pub fn evaluate(&self, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        let tag = self.tenant.prf_tag(tag)?;
        self.server.evaluate(&tag, input).map_err(|error| Error::invalid(error.to_string()))
    }
}

impl ServerFolder {
    /// The whole ring, oldest first. The last key is the active one.
    pub async fn keys(&self) -> Result<Vec<RingKey>, Error> {
        let rows = self.store.session().await?.keys().await?;
        let no_key = || Error::database("the database holds no PRF key: restore a backup");
        let active = rows.last().ok_or_else(no_key)?.number;
        let unseal = |row: &KeyRow| {
            Ok(RingKey {
                number: row.number,
                state: match row.retired {
                    _ if row.number == active => KeyState::Active,
                    false => KeyState::VerifyOnly,
                    true => KeyState::Retired,
                },
                created: system_time(row.created_at),
                backed_up: row.backed_up,
                seed: self.root.unseal(row.number, &row.sealed_seed)?,
            })
        };
        rows.iter().map(unseal).collect()
    }

    /// The ring as `tenant` sees it.
    pub async fn key_ring(&self, tenant: &Tenant) -> Result<KeyRing, Error> {
        let keys = self.keys().await?;
        let ids = |state| {
            keys.iter()
                .filter(|key| key.state == state)
                .map(|key| key.id(tenant))
                .collect::<Vec<_>>()
        };
        Ok(KeyRing::new(
            ids(KeyState::Active)[0],
            ids(KeyState::VerifyOnly),
            ids(KeyState::Retired),
        ))
    }

    /// The key that `tenant` knows as `id`, or the active one.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::UnknownKey`] if there is none, or it is retired.
    pub async fn key(&self, tenant: &Tenant, id: Option<KeyId>) -> Result<TenantKey, Error> {
        let keys = self.keys().await?;
        let message = match keys.iter().rfind(|key| id.is_none_or(|id| key.id(tenant) == id)) {
            Some(key) if key.state != KeyState::Retired => return Ok(key.for_tenant(tenant)),
            Some(RingKey { number, .. }) => format!(
                "key {number} is retired: `dmoprf server retire --undo {number}` brings it back"
            ),
            None => format!(
                "unknown key: tenant {tenant} has none with that id. `dmoprf server keys` lists them"
            ),
        };
        Err(Error::new(ErrorKind::UnknownKey, message))
    }

    /// Adds a new active key and gives its number. The one before becomes verify-only.
    ///
    /// No earlier backup holds the new key, so one is due.
    pub async fn rotate(&self) -> Result<u32, Error> {
        let mut session = self.store.lock_ring().await?;
        let number = session.keys().await?.last().map_or(0, |key| key.number) + 1;
        self.add_key(&mut session, number, &random_seed()).await?;
        session.commit().await.map(|()| number)
    }

    /// Stops evaluating under key `number`. Its seed stays in the ring, sealed.
    ///
    /// # Errors
    ///
    /// If there is no such key, or it is the active one.
    pub async fn retire(&self, number: u32) -> Result<(), Error> {
        self.set_retired(number, true).await
    }

    /// Makes a retired key verify-only again.
    ///
    /// # Errors
    ///
    /// If there is no such key.
    pub async fn reinstate(&self, number: u32) -> Result<(), Error> {
        self.set_retired(number, false).await
    }

    async fn set_retired(&self, number: u32, retired: bool) -> Result<(), Error> {
        match self.keys().await?.iter().find(|key| key.number == number).map(RingKey::state) {
            None => Err(Error::invalid(format!(
                "there is no key {number}: `dmoprf server keys` lists them"
            ))),
            Some(KeyState::Active) if retired => Err(Error::invalid(format!(
                "key {number} is the active one: run `dmoprf server rotate` first"
            ))),
            Some(_) => self.store.session().await?.set_retired(number, retired).await,
        }
    }

    pub(crate) async fn add_key(
        &self,
        session: &mut Session,
        number: u32,
        seed: &[u8; 32],
    ) -> Result<(), Error> {
        let (sealed_seed, created_at) = (self.root.seal(number, seed), session.now().await?);
        let row = KeyRow { number, sealed_seed, created_at, retired: false, backed_up: false };
        session.insert_key(&row).await
    }
}

/// A time from the store.
pub(crate) fn system_time(millis: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0))
}
