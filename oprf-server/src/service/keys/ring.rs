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

/// The PRF keys at one moment.
pub(crate) struct Ring {
    /// Oldest first, and never none. The last is the active one.
    keys: Vec<RingKey>,
    /// The numbers of the retired keys that do not unseal, which `keys` leaves out.
    pub(crate) damaged: Vec<u32>,
}

/// Why a key is not evaluated.
pub(crate) enum Unusable {
    Retired { id: KeyId, number: u32 },
    Unknown { id: KeyId, tenant: Tenant },
}

impl Ring {
    pub(crate) fn active(&self) -> &RingKey {
        self.keys.last().expect("a ring has a key")
    }

    /// The key that `tenant` knows as `id`, if it is still evaluated.
    pub(crate) fn key_for(&self, tenant: &Tenant, id: KeyId) -> Result<&RingKey, Unusable> {
        match self.keys.iter().rfind(|key| key.id(tenant) == id) {
            Some(key) if key.state != KeyState::Retired => Ok(key),
            Some(key) => Err(Unusable::Retired { id, number: key.number }),
            None => Err(Unusable::Unknown { id, tenant: tenant.clone() }),
        }
    }

    pub(crate) fn seen_by(&self, tenant: &Tenant) -> KeyRing {
        let ids = |state| {
            self.keys.iter().filter(|key| key.state == state).map(|key| key.id(tenant)).collect()
        };
        KeyRing::new(self.active().id(tenant), ids(KeyState::VerifyOnly), ids(KeyState::Retired))
    }
}

impl ServerFolder {
    /// The ring, oldest first, without its [damaged keys](Self::damaged_keys). The last key is the
    /// active one.
    pub async fn keys(&self) -> Result<Vec<RingKey>, Error> {
        Ok(self.ring().await?.keys)
    }

    /// The numbers of the retired keys that are damaged in the store. Nothing needs them.
    ///
    /// # Errors
    ///
    /// As every use of the ring, if a key that is not retired is damaged.
    pub async fn damaged_keys(&self) -> Result<Vec<u32>, Error> {
        Ok(self.ring().await?.damaged)
    }

    /// The ring as `tenant` sees it.
    pub async fn key_ring(&self, tenant: &Tenant) -> Result<KeyRing, Error> {
        Ok(self.ring().await?.seen_by(tenant))
    }

    /// The key that `tenant` knows as `id`, or the active one.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::UnknownKey`] if there is none, or it is retired.
    pub async fn key(&self, tenant: &Tenant, id: Option<KeyId>) -> Result<TenantKey, Error> {
        let ring = self.ring().await?;
        let message = match id.map_or(Ok(ring.active()), |id| ring.key_for(tenant, id)) {
            Ok(key) => return Ok(key.for_tenant(tenant)),
            Err(Unusable::Retired { number, .. }) => format!(
                "key {number} is retired: `dmoprf server retire --undo {number}` brings it back"
            ),
            Err(Unusable::Unknown { .. }) => format!(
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
    /// If there is no such key, or it is damaged.
    pub async fn reinstate(&self, number: u32) -> Result<(), Error> {
        self.set_retired(number, false).await
    }

    /// It opens no other key, so that a damaged one can be retired.
    async fn set_retired(&self, number: u32, retired: bool) -> Result<(), Error> {
        let rows = self.store.session().await?.keys().await?;
        let Some(at) = rows.iter().position(|row| row.number == number) else {
            return Err(Error::invalid(format!(
                "there is no key {number}: `dmoprf server keys` lists them"
            )));
        };
        if retired && at + 1 == rows.len() {
            return Err(Error::invalid(format!(
                "key {number} is the active one: run `dmoprf server rotate` first"
            )));
        }
        if !retired {
            self.root.unseal(number, &rows[at].sealed_seed)?;
        }
        self.store.set_retired(number, retired).await
    }

    pub(crate) async fn ring(&self) -> Result<Ring, Error> {
        let rows = self.store.session().await?.keys().await?;
        self.unseal(&rows)
    }

    pub(crate) fn unseal(&self, rows: &[KeyRow]) -> Result<Ring, Error> {
        let no_key = || Error::database("the database holds no PRF key: restore a backup");
        let active = rows.last().ok_or_else(no_key)?.number;
        let mut ring = Ring { keys: Vec::with_capacity(rows.len()), damaged: Vec::new() };
        for &KeyRow { number, ref sealed_seed, created_at, retired, backed_up } in rows {
            let state = match retired {
                _ if number == active => KeyState::Active,
                false => KeyState::VerifyOnly,
                true => KeyState::Retired,
            };
            match self.root.unseal(number, sealed_seed) {
                Ok(seed) => {
                    let created = system_time(created_at);
                    ring.keys.push(RingKey { number, state, created, backed_up, seed });
                }
                Err(_) if state == KeyState::Retired => ring.damaged.push(number),
                Err(damage) => return Err(damage),
            }
        }
        Ok(ring)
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
