//! The secrets that replicas share and the database never sees.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use oprf_core::service::wire::{Signer, body_hash};
use oprf_core::service::{ServerIdentity, Tenant};
use oprf_core::{ServerKey, labels};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::service::Error;

const NONCE_LEN: usize = 24;
const EARLIER_ROOTS: &[u8] = b"earlier roots";

/// The one secret from which come the server's identity, the key that seals (encrypts) PRF seeds,
/// the names of rate counters, and the MACs on rows.
#[derive(Clone, Serialize, Deserialize, Zeroize, ZeroizeOnDrop)]
#[serde(transparent)]
pub(crate) struct RootSecret(#[serde(with = "hex")] [u8; 32]);

/// What shows that a holder of the root secret wrote a row.
pub(crate) struct Mac(pub(crate) [u8; 32]);

/// Every root secret that a server has had, oldest first.
#[derive(Clone)]
pub(crate) struct Roots {
    earlier: Vec<RootSecret>,
    pub(crate) current: RootSecret,
}

impl RootSecret {
    pub(crate) fn new(bytes: &[u8; 32]) -> Self {
        Self(*bytes)
    }

    pub(crate) fn random() -> Self {
        let mut secret = Self([0; 32]);
        rand::fill(&mut secret.0);
        secret
    }

    /// For deriving and checking grants.
    pub(crate) fn expose(&self) -> &[u8; 32] {
        &self.0
    }

    pub(crate) fn to_hex(&self) -> Zeroizing<String> {
        Zeroizing::new(hex::encode(&self.0[..]))
    }

    pub(crate) fn signer(&self) -> Signer {
        Signer::from_seed(&Zeroizing::new(labels::SERVER_IDENTITY.hash(&[&self.0])))
    }

    pub(crate) fn identity(&self) -> ServerIdentity {
        self.signer().public_key().into()
    }

    /// The name that a counter gets when this root takes over.
    pub(crate) fn rename_counter(&self, name: &[u8; 32]) -> [u8; 32] {
        labels::RENAMED_COUNTER.hash(&[&self.0, name])
    }

    /// The MAC for a row of `table` with these fields. The keyed hash takes an input of fixed
    /// length, so there is no length extension.
    pub(crate) fn mac(&self, table: &str, fields: &[&[u8]]) -> Mac {
        let fields: Vec<_> =
            [table.as_bytes()].iter().chain(fields).map(|f| body_hash(f)).collect();
        Mac(labels::ROW_CODE.hash(&[&self.0, &body_hash(fields.as_flattened())]))
    }

    /// Encrypts the seed of the ring's key `number`.
    pub(crate) fn seal(&self, number: u32, key: &ServerKey) -> Vec<u8> {
        self.encrypt(&seed_place(number), key.expose_seed())
    }

    /// Seals afresh a seed from a schema without MACs, which used other associated data. Undoing
    /// that takes the root secret, so a writer to the database can fake such a store only from a
    /// copy of a real one.
    pub(crate) fn upgrade_seal(&self, number: u32, sealed: &[u8]) -> Option<Vec<u8>> {
        let seed = self.decrypt(&number.to_be_bytes(), sealed)?;
        Some(self.encrypt(&seed_place(number), &seed))
    }

    pub(crate) fn unseal(&self, number: u32, sealed: &[u8]) -> Result<ServerKey, Error> {
        let seed = self.decrypt(&seed_place(number), sealed);
        let key = seed.and_then(|seed| seed[..].try_into().ok().map(ServerKey::new_from_seed));
        key.ok_or(Error::KeyDamaged { number })
    }

    fn encrypt(&self, aad: &[u8], msg: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let sealed = self.cipher().encrypt(&nonce.into(), Payload { msg, aad });
        [&nonce[..], &sealed.expect("a short message")].concat()
    }

    fn decrypt(&self, aad: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_LEN>()?;
        self.cipher().decrypt(&XNonce::from(*nonce), Payload { msg, aad }).ok().map(Zeroizing::new)
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        let key = Zeroizing::new(labels::SEED_SEALING.hash(&[&self.0]));
        XChaCha20Poly1305::new((&*key).into())
    }
}

impl PartialEq for RootSecret {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl Mac {
    pub(crate) fn matches(&self, stored: &[u8]) -> bool {
        self.0[..].ct_eq(stored).into()
    }
}

impl Roots {
    /// Of a server that was never rekeyed.
    pub(crate) fn first(current: RootSecret) -> Self {
        Self { earlier: Vec::new(), current }
    }

    /// Reads what [`Roots::seal_earlier`] gave.
    pub(crate) fn unseal(current: RootSecret, sealed: &[u8]) -> Option<Self> {
        let earlier = current.decrypt(EARLIER_ROOTS, sealed)?;
        Some(Self { earlier: earlier.as_chunks().0.iter().map(RootSecret::new).collect(), current })
    }

    pub(crate) fn seal_earlier(&self) -> Vec<u8> {
        let earlier: Vec<_> = self.earlier.iter().map(|root| &root.0[..]).collect();
        self.current.encrypt(EARLIER_ROOTS, &Zeroizing::new(earlier.concat()))
    }

    pub(crate) fn earlier(&self) -> &[RootSecret] {
        &self.earlier
    }

    pub(crate) fn followed_by(&self, current: RootSecret) -> Self {
        Self { earlier: self.all().cloned().collect(), current }
    }

    /// The name under which the store counts a tag. It is keyed, since tags are often user names. A
    /// rekey cannot recompute it, as the store has no tags, so each later root hashes the name
    /// before it.
    pub(crate) fn tag_counter(&self, tenant: &Tenant, tag: &[u8]) -> [u8; 32] {
        let first = self.earlier.first().unwrap_or(&self.current);
        let name = labels::TAG_COUNTER.hash(&[&first.0, tenant.as_str().as_bytes(), tag]);
        self.all().skip(1).fold(name, |name, root| root.rename_counter(&name))
    }

    fn all(&self) -> impl Iterator<Item = &RootSecret> {
        self.earlier.iter().chain([&self.current])
    }
}

fn seed_place(number: u32) -> Vec<u8> {
    [&b"seed"[..], &number.to_be_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_seed_opens_only_unchanged_and_in_its_place() {
        let root = RootSecret([1; 32]);
        let sealed = root.seal(1, &ServerKey::new_from_seed(&[7; 32]));
        assert_eq!(*root.unseal(1, &sealed).unwrap().expose_seed(), [7; 32]);
        assert!(root.unseal(2, &sealed).is_err());
        assert!(RootSecret([2; 32]).unseal(1, &sealed).is_err());
        assert!(Roots::unseal(root.clone(), &sealed).is_none());
        assert!(root.upgrade_seal(1, &sealed).is_none());
        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert!(root.unseal(1, &altered).is_err());
            assert!(root.unseal(1, &sealed[..at]).is_err());
        }
    }

    /// Stores hold these values. They come from Python's hashlib.
    #[test]
    fn codes_and_counters_names_are_pinned() {
        let [first, second, third] = [1, 2, 3].map(|byte| RootSecret([byte; 32]));
        assert_eq!(
            hex::encode(first.mac("clients", &[b"a", b"bc"]).0),
            "558db35b1829fae8636c4b1be1c4130a37d9e7183702a8a34f21a05aea0ac1f9"
        );

        let sealed = Roots::first(first).followed_by(second.clone()).followed_by(third.clone());
        let sealed = sealed.seal_earlier();
        assert!(Roots::unseal(second, &sealed).is_none());
        let name =
            Roots::unseal(third, &sealed).unwrap().tag_counter(&"shop".parse().unwrap(), b"alice");
        assert_eq!(
            hex::encode(name),
            "2d1daf90de4c842f7413a052b65c639ddf9cd81112ae36eb13be630dfcc16042"
        );
    }
}
