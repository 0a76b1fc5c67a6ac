//! The ring: all of a server's PRF keys. The newest is active, and the others verify old records or
//! are retired.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, SystemTime};

use oprf_core::Output;
use oprf_core::service::{KeyId, KeyRing, KeyState, Tenant};
use zeroize::Zeroizing;

use crate::OprfServer;
use crate::service::store::KeyRow;
use crate::service::{Error, ErrorKind, ServerFolder};

/// How many keys of one gap in the ring are named.
const MOST_MISSING: usize = 16;

/// One key of the ring. Operators know it by its number, and each tenant by an id of its own.
#[derive(Clone)]
pub struct RingKey {
    number: u32,
    state: KeyState,
    created: SystemTime,
    used_at: i64,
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

    /// When a request last named it, to the minute, even if it was refused. Evaluation through
    /// [`ServerFolder::key`] counts too.
    pub fn last_used(&self) -> Option<SystemTime> {
        last_use(self.used_at)
    }

    /// Whether any backup under the present root secret has held it.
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

/// What is left of a key whose seed is erased. Clients see it as retired.
#[derive(Clone, Debug)]
pub struct DestroyedKey {
    number: u32,
    created: SystemTime,
    ids: BTreeMap<String, KeyId>,
}

impl DestroyedKey {
    /// Its place in the ring, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// When it was made.
    pub fn created(&self) -> SystemTime {
        self.created
    }

    /// The id under which `tenant` knew it, if the tenant was there by then.
    pub fn id(&self, tenant: &Tenant) -> Option<KeyId> {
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
}

/// The PRF keys at one moment.
pub(crate) struct UnsealedKeys {
    /// Oldest first. There is at least one, and the last is active.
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
    pub(crate) fn active(&self) -> &RingKey {
        self.keys.last().expect("a ring has a key")
    }

    /// The key that `tenant` knows as `id`, if it is still evaluated.
    pub(crate) fn key_for(&self, tenant: &Tenant, id: KeyId) -> Result<&RingKey, Unusable> {
        match self.keys.iter().rfind(|key| key.id(tenant) == id) {
            Some(key) if key.state != KeyState::Retired => Ok(key),
            Some(key) => Err(Unusable::Retired { id, number: key.number, used_at: key.used_at }),
            None if self.destroyed.iter().any(|key| key.id(tenant) == Some(id)) => {
                Err(Unusable::Destroyed { id })
            }
            None => Err(Unusable::Unknown { id, tenant: tenant.clone() }),
        }
    }

    pub(crate) fn seen_by(&self, tenant: &Tenant) -> KeyRing {
        let ids = |state| {
            self.keys.iter().filter(|key| key.state == state).map(|key| key.id(tenant)).collect()
        };
        let mut retired: Vec<_> = self.destroyed.iter().filter_map(|key| key.id(tenant)).collect();
        retired.append(&mut ids(KeyState::Retired));
        KeyRing::new(self.active().id(tenant), ids(KeyState::VerifyOnly), retired)
    }
}

impl ServerFolder {
    /// The ring, oldest first, without its [damaged](Self::damaged_keys) and
    /// [destroyed](Self::destroyed_keys) keys. The last key is the active one.
    pub async fn keys(&self) -> Result<Vec<RingKey>, Error> {
        Ok(self.ring().await?.keys)
    }

    /// The numbers of the keys that are missing from the store, or retired and damaged there.
    ///
    /// # Errors
    ///
    /// As every use of the ring, if a key that is not retired is damaged.
    pub async fn damaged_keys(&self) -> Result<Vec<u32>, Error> {
        Ok(self.ring().await?.damaged)
    }

    /// The keys that [`destroy`](Self::destroy) has erased, oldest first.
    pub async fn destroyed_keys(&self) -> Result<Vec<DestroyedKey>, Error> {
        Ok(self.ring().await?.destroyed)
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
        let key = id.map_or(Ok(ring.active()), |id| ring.key_for(tenant, id));
        if let Some((number, used_at)) = last_use_of(&key) {
            // A failure is ignored, so that a read-only database role can still evaluate.
            let _ = self.store.note_key_use(number, used_at).await;
        }
        let message = match key {
            Ok(key) => return Ok(key.for_tenant(tenant)),
            Err(Unusable::Destroyed { id }) => format!("key {id} is retired and destroyed"),
            Err(Unusable::Retired { number, .. }) => format!(
                "key {number} is retired: `dmoprf server retire --undo {number}` brings it back"
            ),
            Err(Unusable::Unknown { .. }) => format!(
                "unknown key: tenant {tenant} has none with that id. `dmoprf server keys` lists them"
            ),
        };
        Err(Error::new(ErrorKind::UnknownKey, message))
    }

    pub(crate) async fn ring(&self) -> Result<UnsealedKeys, Error> {
        let rows = self.store.session().await?.keys().await?;
        self.unseal(&rows)
    }

    pub(crate) fn unseal(&self, rows: &[KeyRow]) -> Result<UnsealedKeys, Error> {
        if rows.is_empty() {
            return Err(Error::database("the database holds no PRF key: restore a backup"));
        }
        let mut ring =
            UnsealedKeys { keys: Vec::new(), destroyed: Vec::new(), damaged: Vec::new() };
        for (at, row) in rows.iter().enumerate() {
            let expected = at.checked_sub(1).map_or(1, |at| rows[at].number.saturating_add(1));
            ring.damaged.extend((expected..row.number).take(MOST_MISSING));
            let (number, state) = (row.number, row.state(at + 1 == rows.len()));
            let (created, is_authentic) =
                (system_time(row.created_at), row.is_authentic(&self.roots.current, state));
            if is_authentic && state == KeyState::Retired && row.is_destroyed() {
                let ids = serde_json::from_str(&row.former_ids).unwrap_or_default();
                ring.destroyed.push(DestroyedKey { number, created, ids });
                continue;
            }
            let seed = self.roots.current.unseal(number, &row.sealed_seed);
            match seed
                .and_then(|seed| is_authentic.then_some(seed).ok_or_else(|| altered(number, state)))
            {
                Ok(seed) => {
                    let KeyRow { backed_up, used_at, .. } = *row;
                    ring.keys.push(RingKey { number, state, created, used_at, backed_up, seed });
                }
                Err(_) if state == KeyState::Retired => ring.damaged.push(number),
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

fn altered(number: u32, state: KeyState) -> Error {
    let remedy = match state {
        KeyState::Active => "A newer key may have been deleted, so restore a backup".into(),
        _ => format!("State it again with `dmoprf server retire {number}`, or with --undo"),
    };
    Error::database(format!(
        "the database has PRF key {number} as {state}, which this server did not write: find out \
         who else can write to it. {remedy}"
    ))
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
