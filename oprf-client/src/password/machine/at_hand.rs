//! The driver for keys that this process holds.

use std::cell::RefCell;
use std::{slice, thread};

use oprf_core::pads::{Issued, Pad, PadId, Stem, Update};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{KeyId, KeyRing, Output, ServerKey, Tenant};

use super::step::{Login, Query, Step, exactly};
use crate::password::{Error, ErrorKind, ServiceError};

/// One tenant's keys, which must not change while [`Step::run`] uses them. Each call gives one
/// answer for each item, in order.
///
/// Nothing is throttled and no grant is needed, since whoever holds the keys can do anything.
pub trait KeysAtHand {
    /// Their ids and states.
    fn key_ring(&self) -> KeyRing;

    /// The PRF under this key.
    fn evaluate(&self, key_id: KeyId, queries: &[Query]) -> Result<Vec<Output>, Error>;

    /// [`ServerKey::issue`] under the active key.
    fn issue(&self, stems: &[Stem]) -> Result<Vec<Issued>, Error>;

    /// [`ServerKey::update`] from this key to the active one.
    fn update(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Update>, Error>;

    /// [`ServerKey::release`] under this key.
    fn release(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Pad>, Error>;
}

struct OneKey<'a, R> {
    key: &'a ServerKey,
    tenant: &'a Tenant,
    rng: RefCell<R>,
}

impl<T> Step<T> {
    /// Drives the job to its end on this thread.
    ///
    /// # Errors
    /// The job's, which include those of `keys`.
    pub fn run(mut self, keys: &impl KeysAtHand) -> Result<T, Error> {
        let ring = keys.key_ring();
        let active = ring.active();
        loop {
            self = match self {
                Self::Hash(hashing) => hashing.run(),
                Self::Keys(reply) => reply.answer(Ok(ring.clone())),
                Self::Login(key_id, query, reply) => {
                    let outputs = keys.evaluate(key_id, slice::from_ref(&query));
                    let output = outputs.and_then(|all| Ok(exactly(1, all)?[0].clone()));
                    reply.answer(output.map(|output| Login::new(output, active)))
                }
                Self::Receipt(_, reply) => reply.answer(Ok(())),
                Self::Evaluate(key_id, queries, reply) => {
                    reply.answer(keys.evaluate(key_id, &queries))
                }
                Self::Issue(stems, reply) => {
                    reply.answer(keys.issue(&stems).map(|issued| (active, issued)))
                }
                Self::Update(key_id, ids, reply) => {
                    reply.answer(keys.update(key_id, &ids).map(|updates| (active, updates)))
                }
                Self::Release(key_id, ids, reply) => reply.answer(keys.release(key_id, &ids)),
                Self::Note(kinds, reply) => reply.answer(Ok(kinds)),
                Self::Hold(time, reply) => {
                    thread::sleep(time);
                    reply.answer(Ok(()))
                }
                Self::Done(result) => return result,
            }
        }
    }

    /// As [`run`](Self::run), for a tenant that has only this key.
    ///
    /// # Errors
    /// The job's.
    pub fn run_under(
        self,
        key: &ServerKey,
        tenant: &Tenant,
        rng: &mut impl CryptoRng,
    ) -> Result<T, Error> {
        self.run(&OneKey { key, tenant, rng: RefCell::new(rng) })
    }
}

impl<R> OneKey<'_, R> {
    fn named(&self, key_id: KeyId) -> Result<&ServerKey, ServiceError> {
        if key_id != self.key.id(self.tenant) {
            let message = format!("unknown key: {key_id} is not at hand; check the key and tenant");
            return Err(ServiceError::new(ErrorKind::UnknownKey, message));
        }
        Ok(self.key)
    }
}

impl<R: CryptoRng> KeysAtHand for OneKey<'_, R> {
    fn key_ring(&self) -> KeyRing {
        KeyRing::new(self.key.id(self.tenant), Vec::new(), Vec::new())
    }

    fn evaluate(&self, key_id: KeyId, queries: &[Query]) -> Result<Vec<Output>, Error> {
        let key = self.named(key_id)?;
        let evaluate = |query: &Query| -> Result<_, ServiceError> {
            Ok(key.evaluate(&self.tenant.prf_tag(query.tag())?, query.input())?)
        };
        Ok(queries.iter().map(evaluate).collect::<Result<_, _>>()?)
    }

    fn issue(&self, stems: &[Stem]) -> Result<Vec<Issued>, Error> {
        let rng = &mut *self.rng.borrow_mut();
        Ok(stems.iter().map(|stem| self.key.issue(self.tenant, *stem, rng)).collect())
    }

    fn update(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Update>, Error> {
        let key = self.named(key_id)?;
        Ok(ids.iter().map(|id| key.update(self.key, self.tenant, id)).collect())
    }

    fn release(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Pad>, Error> {
        let key = self.named(key_id)?;
        Ok(ids.iter().map(|id| key.release(self.tenant, id)).collect())
    }
}
