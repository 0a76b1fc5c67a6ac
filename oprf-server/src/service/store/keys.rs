//! The rows of the key ring.

use std::sync::Arc;

use oprf_core::service::KeyState;
use serde::{Deserialize, Serialize};

use super::sql::{Lock, Sql, sql};
use super::value::{FromRow, Row};
use super::{Session, Store};
use crate::service::Error;
use crate::service::keys::secrets::{Mac, RootSecret};

pub(super) const COLUMNS: &str = "number, sealed_seed, created_at, retired, backed_up, former_ids,
    prf_keys.used_at, prf_keys.mac";

/// One PRF key, as the database and backups hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct KeyRow {
    pub(crate) number: u32,
    /// Empty once it is destroyed.
    #[serde(with = "hex")]
    pub(crate) sealed_seed: Vec<u8>,
    pub(crate) created_at: i64,
    pub(crate) retired: bool,
    #[serde(skip)]
    pub(crate) backed_up: bool,
    /// Empty until it is destroyed.
    #[serde(default)]
    pub(crate) former_ids: String,
    #[serde(default)]
    pub(crate) used_at: i64,
    #[serde(skip)]
    pub(crate) mac: Vec<u8>,
    /// It was found damaged, so a backup or a rekey copies it without a MAC.
    #[serde(default)]
    pub(crate) is_damaged: bool,
}

/// A damaged key must stay in the ring, to be named and retired. So only its number has to be
/// readable. No stand-in for another column is trusted: the key is checked against its MAC, counts
/// as in no backup, and counts as in use.
impl FromRow for KeyRow {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        Ok(Self {
            number: row.read()?,
            sealed_seed: row.read().unwrap_or_default(),
            created_at: row.read().unwrap_or(-1),
            retired: row.read().unwrap_or(false),
            backed_up: row.read().unwrap_or(false),
            former_ids: row.read().unwrap_or_default(),
            used_at: row.read().unwrap_or(i64::MAX),
            mac: row.read().unwrap_or_default(),
            is_damaged: false,
        })
    }
}

impl KeyRow {
    /// The state that each row of a ring claims. Only its MAC says that a key is pending, or active
    /// behind a pending one, so there is no flag to flip.
    pub(crate) fn states(keys: &[Self], root: &RootSecret) -> Vec<KeyState> {
        let mut states: Vec<_> = keys.iter().map(|key| key.stated(false)).collect();
        let mut newest_first = keys.iter().zip(&mut states).rev();
        match newest_first.next() {
            Some((key, state)) if key.is_authentic(root, KeyState::Pending) => {
                *state = KeyState::Pending;
                if let Some((key, state)) = newest_first.next()
                    && key.is_authentic(root, KeyState::Active)
                {
                    *state = KeyState::Active;
                }
            }
            Some((_, state)) => *state = KeyState::Active,
            None => {}
        }
        states
    }

    /// Its state in a ring without a pending key, such as a backup's.
    pub(crate) fn stated(&self, is_newest: bool) -> KeyState {
        match self.retired {
            _ if is_newest => KeyState::Active,
            false => KeyState::VerifyOnly,
            true => KeyState::Retired,
        }
    }

    /// Seals afresh the keys that are sealed as in a schema without MACs. False if there were none.
    pub(crate) fn upgrade_seals(keys: &mut [Self], root: &RootSecret) -> bool {
        let upgrade = |key: &mut Self| {
            root.upgrade_seal(key.number, &key.sealed_seed).map(|sealed| key.sealed_seed = sealed)
        };
        keys.iter_mut().filter_map(upgrade).count() > 0
    }

    /// Marks it as damaged for a backup or a rekey, and bounds the size of its untrusted fields.
    pub(crate) fn mark_damaged(&mut self) {
        self.is_damaged = true;
        self.former_ids.clear();
        self.sealed_seed.truncate(256);
    }

    pub(crate) fn is_destroyed(&self) -> bool {
        self.sealed_seed.is_empty() && !self.former_ids.is_empty()
    }

    /// Whether the server gave it this state. Deleting newer rows thus makes no old key active.
    pub(crate) fn is_authentic(&self, root: &RootSecret, state: KeyState) -> bool {
        self.expected_mac(root, state).matches(&self.mac)
    }

    fn expected_mac(&self, root: &RootSecret, state: KeyState) -> Mac {
        let active =
            if state == KeyState::Pending { 2 } else { (state == KeyState::Active).into() };
        let state = [active, u8::from(state == KeyState::Retired)];
        let number = self.number.to_be_bytes();
        let created_at = self.created_at.to_be_bytes();
        let ids = self.former_ids.as_bytes();
        root.mac("prf_keys", &[&number, &state, &self.sealed_seed, &created_at, ids])
    }
}

impl Store {
    /// Begins a transaction that changes the ring. A later rekey waits for it, and an earlier one
    /// makes it fail.
    pub(crate) async fn lock_ring(self: &Arc<Self>) -> Result<Session, Error> {
        let mut session = self.begin(&[lock()]).await?;
        session.check_owner().await.map(|()| session)
    }
}

impl Session {
    /// The ring, oldest key first. A row whose number no key can have is left out.
    pub(crate) async fn keys(&mut self) -> Result<Vec<KeyRow>, Error> {
        let query = sql!("SELECT " COLUMNS " FROM prf_keys ORDER BY number");
        Ok(self.rows::<Result<KeyRow, _>>(query).await?.into_iter().flatten().collect())
    }

    pub(crate) async fn mark_backed_up(&mut self, number: u32) -> Result<(), Error> {
        self.execute(sql!("UPDATE prf_keys SET backed_up = 1 WHERE number = " number)).await
    }

    /// [`Session::put_key`] for a whole ring, whose newest key is to be active.
    pub(crate) async fn put_keys(
        &mut self,
        root: &RootSecret,
        keys: &[KeyRow],
    ) -> Result<(), Error> {
        for (at, key) in keys.iter().enumerate() {
            self.put_key(root, key, key.stated(at + 1 == keys.len())).await?;
        }
        Ok(())
    }

    /// Adds or replaces a key, and vouches for it under `root` as being in `state`.
    pub(crate) async fn put_key(
        &mut self,
        root: &RootSecret,
        key: &KeyRow,
        state: KeyState,
    ) -> Result<(), Error> {
        let mac = if key.is_damaged { Vec::new() } else { key.expected_mac(root, state).0.into() };
        let statement = sql!(
            "INSERT INTO prf_keys
                 (number, sealed_seed, created_at, retired, backed_up, former_ids, used_at, mac)
             VALUES (" {key.number} ", " {key.sealed_seed.clone()} ", " {key.created_at} ",
                     " {state == KeyState::Retired} ", " {key.backed_up} ",
                     " {key.former_ids.clone()} ", " {key.used_at} ", " mac ")
             ON CONFLICT (number) DO UPDATE SET
                 sealed_seed = excluded.sealed_seed, created_at = excluded.created_at,
                 retired = excluded.retired, backed_up = excluded.backed_up,
                 former_ids = excluded.former_ids, mac = excluded.mac"
        );
        self.execute(statement).await
    }
}

pub(super) fn lock() -> Lock {
    Lock::named("ring")
}
