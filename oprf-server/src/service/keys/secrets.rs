//! The secrets that replicas share and the database never sees.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use oprf_core::service::Tenant;
use oprf_core::service::wire::{Signer, labelled_hash};
use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use crate::service::Error;

const NONCE_LEN: usize = 24;

/// One root, from which come the identity, the key that seals PRF seeds, and the names of counters.
#[derive(Clone, Serialize, Deserialize, Zeroize, ZeroizeOnDrop)]
#[serde(transparent)]
pub(crate) struct RootSecret(#[serde(with = "hex")] [u8; 32]);

impl RootSecret {
    pub(crate) fn random() -> Self {
        Self(*random_seed())
    }

    pub(crate) fn signer(&self) -> Signer {
        Signer::from_seed(&Zeroizing::new(labelled_hash("server identity", &[&self.0])))
    }

    /// The name of a tag's counters. It is keyed, since tags are often user names.
    pub(crate) fn tag_counter(&self, tenant: &Tenant, tag: &[u8]) -> [u8; 32] {
        labelled_hash("tag counter", &[&self.0, tenant.as_str().as_bytes(), tag])
    }

    /// Encrypts the seed of the ring's key `number`.
    pub(crate) fn seal(&self, number: u32, seed: &[u8; 32]) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = rand::random();
        let payload = Payload { msg: seed, aad: &number.to_be_bytes() };
        let sealed = self.cipher().encrypt(&nonce.into(), payload).expect("a short message");
        [&nonce[..], &sealed].concat()
    }

    pub(crate) fn unseal(&self, number: u32, sealed: &[u8]) -> Result<Zeroizing<[u8; 32]>, Error> {
        let open = || {
            let (nonce, msg) = sealed.split_first_chunk::<NONCE_LEN>()?;
            let payload = Payload { msg, aad: &number.to_be_bytes() };
            let seed = Zeroizing::new(self.cipher().decrypt(&XNonce::from(*nonce), payload).ok()?);
            seed[..].try_into().ok().map(Zeroizing::new)
        };
        open().ok_or_else(|| {
            Error::database(format!(
                "PRF key {number} is damaged in the database: restore a backup. If no record needs \
                 it, the server runs without it after `dmoprf server retire {number}`"
            ))
        })
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        let key = Zeroizing::new(labelled_hash("seed sealing", &[&self.0]));
        XChaCha20Poly1305::new((&*key).into())
    }
}

pub(crate) fn random_seed() -> Zeroizing<[u8; 32]> {
    let mut seed = Zeroizing::new([0; 32]);
    rand::fill(&mut seed[..]);
    seed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_seed_opens_only_unchanged_and_in_its_place() {
        let root = RootSecret([1; 32]);
        let sealed = root.seal(1, &[7; 32]);
        assert_eq!(*root.unseal(1, &sealed).unwrap(), [7; 32]);
        assert!(root.unseal(2, &sealed).is_err());
        assert!(RootSecret([2; 32]).unseal(1, &sealed).is_err());
        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert!(root.unseal(1, &altered).is_err());
            assert!(root.unseal(1, &sealed[..at]).is_err());
        }
    }
}
