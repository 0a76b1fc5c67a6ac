//! The ring: all of a server's PRF keys. One is active, and the older ones verify old records or
//! are retired. A newer one may be pending. A new or rekeyed server has a pending key and no active
//! one.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use oprf_core::pads::{Issued, Pad, PadId, Receipt, Stem, Update};
use oprf_core::rand_core::CryptoRng;
use oprf_core::service::{Grant, KeyId, KeyRing, KeyState, Right, Tenant};
use oprf_core::{Output, ServerKey};

use crate::OprfServer;
use crate::service::store::KeyRow;
use crate::service::{Error, ServerFolder};
use crate::verifiable::{PublicKey, VerifiableServer};

/// How many keys of one gap in the ring are named.
const MOST_MISSING: usize = 16;

/// What the store knows of a PRF key, without its secret.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyInfo {
    /// Its place in the ring, from 1, by which operators know it.
    pub number: u32,
    /// What it is still used for.
    pub state: KeyState,
    /// Whether [`ServerFolder::destroy`] has erased it. Its state is then retired.
    pub is_destroyed: bool,
    /// When it was made.
    pub created: SystemTime,
    /// When a request last named it, to the minute, even if it was refused. Evaluation through
    /// [`ServerFolder::key`] counts too.
    pub last_used: Option<SystemTime>,
    /// Whether it is kept, and no backup under the present root secret has held it.
    pub is_backup_due: bool,
    /// The id by which each tenant knows it. A destroyed key has none for tenants that came later.
    pub ids: Vec<(Tenant, KeyId)>,
}

/// A key of the ring that is whole, and not destroyed.
pub(crate) struct RingKey {
    number: u32,
    state: KeyState,
    used_at: i64,
    key: ServerKey,
}

impl RingKey {
    pub(crate) fn number(&self) -> u32 {
        self.number
    }

    pub(crate) fn id(&self, tenant: &Tenant) -> KeyId {
        self.key.id(tenant)
    }

    pub(crate) fn for_tenant(&self, tenant: &Tenant) -> TenantKey {
        TenantKey { id: self.id(tenant), tenant: tenant.clone(), server: self.key.clone().into() }
    }
}

/// What is left of a key whose seed is erased. Clients see it as retired.
struct DestroyedKey {
    number: u32,
    ids: BTreeMap<String, KeyId>,
}

impl DestroyedKey {
    fn id(&self, tenant: &Tenant) -> Option<KeyId> {
        self.ids.get(tenant.as_str()).copied()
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

    /// What the tenant's clients hold the server to under `tag`. It is no secret, and no replica,
    /// restoration or rekey changes it.
    ///
    /// # Errors
    ///
    /// If `tag` is too long.
    pub fn public_key(&self, tag: &[u8]) -> Result<PublicKey, Error> {
        let tag = self.tenant.prf_tag(tag)?;
        let server = VerifiableServer::from(self.server.key().clone());
        server.public_key(&tag).map_err(|error| Error::invalid(error.to_string()))
    }

    /// [`ServerKey::issue`].
    pub fn issue(&self, stem: Stem, rng: &mut impl CryptoRng) -> Issued {
        self.server.key().issue(&self.tenant, stem, rng)
    }

    /// [`ServerKey::update`].
    pub fn update(&self, new: &Self, id: &PadId) -> Update {
        self.server.key().update(new.server.key(), &self.tenant, id)
    }

    /// [`ServerKey::release`].
    pub fn release(&self, id: &PadId) -> Pad {
        self.server.key().release(&self.tenant, id)
    }

    /// [`ServerKey::accepts_receipt`].
    #[must_use]
    pub fn accepts_receipt(&self, id: &PadId, request_id: &[u8; 16], receipt: &Receipt) -> bool {
        self.server.key().accepts_receipt(&self.tenant, id, request_id, receipt)
    }
}

/// The PRF keys at one moment.
#[derive(Default)]
pub(crate) struct UnsealedKeys {
    /// Oldest first. The last is active or pending.
    keys: Vec<RingKey>,
    destroyed: Vec<DestroyedKey>,
    /// The numbers of keys that `keys` leaves out: missing ones, and retired ones that fail their
    /// checks.
    pub(crate) damaged: Vec<u32>,
}

/// Why a key is not evaluated.
pub(crate) enum Unusable {
    Retired { id: KeyId, number: u32, used_at: i64 },
    Destroyed { id: KeyId },
    Unknown { id: KeyId, tenant: Tenant },
}

impl UnsealedKeys {
    pub(crate) fn active(&self) -> Result<&RingKey, Error> {
        let active = self.keys.iter().rfind(|key| key.state == KeyState::Active);
        active.ok_or(Error::KeyPending { number: self.newest().number })
    }

    fn newest(&self) -> &RingKey {
        self.keys.last().expect("a ring has a key")
    }

    /// The server's only key. Where it has had others, a default would change outputs unnoticed.
    fn sole_key(&self, tenant: &Tenant) -> Result<&RingKey, Error> {
        let active = self.active()?;
        if self.newest().number == 1 {
            return Ok(active);
        }
        let serves = |key: &&RingKey| matches!(key.state, KeyState::Active | KeyState::VerifyOnly);
        let choices = self.keys.iter().filter(serves).map(|key| (key.id(tenant), key.state));
        Err(Error::KeyNotChosen { choices: choices.collect() })
    }

    /// The key that `tenant` knows as `id`, if it is still evaluated.
    pub(crate) fn key_for(&self, tenant: &Tenant, id: KeyId) -> Result<&RingKey, Unusable> {
        match self.keys.iter().rfind(|key| key.state != KeyState::Pending && key.id(tenant) == id) {
            Some(key) if key.state != KeyState::Retired => Ok(key),
            Some(key) => Err(Unusable::Retired { id, number: key.number, used_at: key.used_at }),
            None if self.destroyed.iter().any(|key| key.id(tenant) == Some(id)) => {
                Err(Unusable::Destroyed { id })
            }
            None => Err(Unusable::Unknown { id, tenant: tenant.clone() }),
        }
    }

    pub(crate) fn seen_by(&self, tenant: &Tenant) -> Result<KeyRing, Error> {
        let ids = |state| {
            self.keys.iter().filter(|key| key.state == state).map(|key| key.id(tenant)).collect()
        };
        let mut retired: Vec<_> = self.destroyed.iter().filter_map(|key| key.id(tenant)).collect();
        retired.append(&mut ids(KeyState::Retired));
        let ring = KeyRing::new(self.active()?.id(tenant), ids(KeyState::VerifyOnly), retired);
        Ok(ring.with_pending_key(self.newest().state == KeyState::Pending))
    }
}

impl ServerFolder {
    /// Every key but the [damaged](Self::damaged_keys) ones, oldest first, with its ids for
    /// `tenants`. The last is active or pending.
    pub async fn keys(&self, tenants: &[Tenant]) -> Result<Vec<KeyInfo>, Error> {
        let rows = self.store.session().await?.keys().await?;
        let ring = self.unseal(&rows)?;
        let describe = |row: &KeyRow| {
            let kept = ring.keys.iter().find(|key| key.number == row.number);
            let destroyed = ring.destroyed.iter().find(|key| key.number == row.number);
            let id = |tenant| kept.map(|key| key.id(tenant)).or_else(|| destroyed?.id(tenant));
            (kept.is_some() || destroyed.is_some()).then(|| KeyInfo {
                number: row.number,
                state: kept.map_or(KeyState::Retired, |key| key.state),
                is_destroyed: destroyed.is_some(),
                created: system_time(row.created_at),
                last_used: kept.and(last_use(row.used_at)),
                is_backup_due: kept.is_some() && !row.backed_up,
                ids: tenants.iter().filter_map(|t| Some((t.clone(), id(t)?))).collect(),
            })
        };
        Ok(rows.iter().filter_map(describe).collect())
    }

    /// The numbers of the keys that are missing from the store, or retired and damaged there.
    ///
    /// # Errors
    ///
    /// As every use of the ring, if a key that is not retired is damaged.
    pub async fn damaged_keys(&self) -> Result<Vec<u32>, Error> {
        Ok(self.ring().await?.damaged)
    }

    /// The ring as `tenant` sees it.
    ///
    /// # Errors
    ///
    /// [`Error::KeyPending`] if no key is active yet.
    pub async fn key_ring(&self, tenant: &Tenant) -> Result<KeyRing, Error> {
        self.ring().await?.seen_by(tenant)
    }

    /// The key that `tenant` knows as `id`, or the only one that the server has ever had.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::UnknownKey`](crate::service::ErrorKind::UnknownKey) if there is none, or it is retired.
    /// [`Error::KeyPending`] if it is pending, and [`Error::KeyNotChosen`] if it needs an `id`.
    pub async fn key(&self, tenant: &Tenant, id: Option<KeyId>) -> Result<TenantKey, Error> {
        let ring = self.ring().await?;
        // After a rekey, no backup may ever have held the key that was pending before it.
        ring.active()?;
        let newest = ring.newest();
        let key = match id {
            None => Ok(ring.sole_key(tenant)?),
            Some(id) if newest.state == KeyState::Pending && newest.id(tenant) == id => {
                return Err(Error::KeyPending { number: newest.number });
            }
            Some(id) => ring.key_for(tenant, id),
        };
        if let Some((number, used_at)) = last_use_of(&key) {
            // A failure is ignored, so that a read-only database role can still evaluate.
            let _ = self.store.note_key_use(number, used_at).await;
        }
        match key {
            Ok(key) => Ok(key.for_tenant(tenant)),
            Err(Unusable::Retired { number, .. }) => Err(Error::KeyRetired { number }),
            Err(Unusable::Destroyed { id }) => Err(Error::KeyDestroyed { id }),
            Err(Unusable::Unknown { tenant, .. }) => Err(Error::UnknownKeyId { tenant }),
        }
    }

    /// Lets the clients of `tenant` move its records to the active key, or get their hashes back.
    ///
    /// # Errors
    ///
    /// [`Error::KeyPending`] while a key is pending, and if `valid_for` is over a day.
    pub async fn grant(
        &self,
        tenant: &Tenant,
        right: Right,
        valid_for: Duration,
    ) -> Result<Grant, Error> {
        if valid_for > Grant::MAX_LIFETIME {
            return Err(Error::invalid(
                "a grant lasts at most a day: make another for a longer job",
            ));
        }
        let ring = self.ring().await?;
        let newest = ring.newest();
        if newest.state == KeyState::Pending {
            return Err(Error::KeyPending { number: newest.number });
        }
        let expires_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + valid_for;
        let root = self.roots.current.expose();
        Ok(Grant::derive(root, tenant, right, ring.active()?.id(tenant), expires_at.as_secs()))
    }

    pub(crate) async fn ring(&self) -> Result<UnsealedKeys, Error> {
        let rows = self.store.session().await?.keys().await?;
        self.unseal(&rows)
    }

    pub(crate) fn unseal(&self, rows: &[KeyRow]) -> Result<UnsealedKeys, Error> {
        if rows.is_empty() {
            return Err(Error::database("the database holds no PRF key: restore a backup"));
        }
        let root = &self.roots.current;
        let mut ring = UnsealedKeys::default();
        let mut expected = 1;
        for (row, state) in rows.iter().zip(KeyRow::states(rows, root)) {
            let KeyRow { number, used_at, .. } = *row;
            ring.damaged.extend((expected..number).take(MOST_MISSING));
            expected = number.saturating_add(1);
            let is_authentic = row.is_authentic(root, state);
            if is_authentic && state == KeyState::Retired && row.is_destroyed() {
                let ids = serde_json::from_str(&row.former_ids).unwrap_or_default();
                ring.destroyed.push(DestroyedKey { number, ids });
                continue;
            }
            match root.unseal(number, &row.sealed_seed) {
                Ok(key) if is_authentic => ring.keys.push(RingKey { number, state, used_at, key }),
                _ if state == KeyState::Retired => ring.damaged.push(number),
                Ok(_) => return Err(Error::KeyAltered { number, state }),
                Err(damage) => return Err(damage),
            }
        }
        Ok(ring)
    }
}

/// The number and last use of a key that was asked for. Asking for a retired one shows that a record
/// still needs it.
pub(crate) fn last_use_of(key: &Result<&RingKey, Unusable>) -> Option<(u32, i64)> {
    match *key {
        Ok(key) => Some((key.number, key.used_at)),
        Err(Unusable::Retired { number, used_at, .. }) => Some((number, used_at)),
        Err(_) => None,
    }
}

/// A time of last use from the store.
pub(crate) fn last_use(millis: i64) -> Option<SystemTime> {
    (millis != 0).then(|| system_time(millis))
}

/// A time from the store.
pub(crate) fn system_time(millis: i64) -> SystemTime {
    // Later years cannot be printed.
    const END_OF_9999: i64 = 253_402_300_799_000;
    SystemTime::UNIX_EPOCH + Duration::from_millis(millis.clamp(0, END_OF_9999).unsigned_abs())
}
