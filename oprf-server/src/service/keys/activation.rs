//! A new key is pending, and serves only once a backup holds it.

use oprf_core::ServerKey;
use oprf_core::service::KeyState;
use subtle::ConstantTimeEq;

use super::secrets::RootSecret;
use crate::service::store::{KeyRow, Session};
use crate::service::{Error, ServerFolder};

/// How far a backup covers the server's PRF keys, which go by their numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The key that was pending, and is active now that this backup holds it.
    pub activated: Option<u32>,
    /// A key that came after the backup, and is still pending.
    pub still_pending: Option<u32>,
    /// The other keys that the backup lacks. Restoring it would lose their records.
    pub lacking: Vec<u32>,
    /// Keys of the backup that the server has lost, as by a failover. It may be their only copy.
    pub lost: Vec<u32>,
}

impl ServerFolder {
    /// Counts the keys of a backup that has this server's root secret.
    ///
    /// Seeds are compared, and not numbers: a store that was restored gives a number out again.
    pub(crate) async fn count_as_backed_up(&self, held: &[KeyRow]) -> Result<Coverage, Error> {
        let root = &self.roots.current;
        let open = |key: &KeyRow| root.unseal(key.number, &key.sealed_seed).ok();
        let mut session = self.store.lock_ring().await?;
        let keys = session.keys().await?;
        let is_same = |one: &KeyRow, other: &KeyRow| {
            let seeds = open(one).zip(open(other));
            seeds.is_some_and(|(one, other)| one.expose_seed().ct_eq(other.expose_seed()).into())
        };
        let is_lost = |copy: &&KeyRow| {
            let own = keys.iter().find(|key| key.number == copy.number);
            open(copy).is_some() && own.is_none_or(|own| !own.is_destroyed() && !is_same(own, copy))
        };
        let lost = held.iter().filter(is_lost).map(|copy| copy.number).collect();
        let mut coverage = Coverage { lost, ..Coverage::default() };
        for (key, state) in keys.iter().zip(KeyRow::states(&keys, root)) {
            let copy = held.iter().find(|copy| copy.number == key.number);
            // Of a key that is destroyed or damaged here, no backup can lack anything.
            let is_held = open(key).is_none() || copy.is_some_and(|copy| is_same(key, copy));
            match (is_held, state) {
                (true, KeyState::Pending) => coverage.activated = session.activate(root).await?,
                (true, _) => {}
                (false, KeyState::Pending) => coverage.still_pending = Some(key.number),
                (false, _) => coverage.lacking.push(key.number),
            }
            if is_held && !key.backed_up {
                session.mark_backed_up(key.number).await?;
            }
        }
        session.commit_and_flush().await.map(|()| coverage)
    }
}

impl Session {
    /// Adds the pending key that follows number `newest`, and gives its own.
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
        self.put_key(root, &row, KeyState::Pending).await.map(|()| number)
    }

    pub(crate) async fn add_random_key(
        &mut self,
        root: &RootSecret,
        newest: u32,
    ) -> Result<u32, Error> {
        let key = ServerKey::new(&mut rand::rng());
        self.add_key(root, newest, &key).await
    }

    /// Makes the pending key, if there is one, the active one, and gives its number.
    pub(crate) async fn activate(&mut self, root: &RootSecret) -> Result<Option<u32>, Error> {
        let mut keys = self.keys().await?;
        let Some(pending) = keys.pop_if(|key| key.is_authentic(root, KeyState::Pending)) else {
            return Ok(None);
        };
        if let Some(active) = keys.pop_if(|key| key.is_authentic(root, KeyState::Active)) {
            self.put_key(root, &active, KeyState::VerifyOnly).await?;
        }
        self.put_key(root, &pending, KeyState::Active).await.map(|()| Some(pending.number))
    }
}
