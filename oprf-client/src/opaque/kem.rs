//! The ephemeral ML-KEM-768 exchange that a login on the linear suite carries.

use ml_kem::ml_kem_768::{Ciphertext, DecapsulationKey, EncapsulationKey};
use ml_kem::{Decapsulate, Encapsulate, KeyExport, KeyInit, SharedKey, TryKeyInit};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, labels, prf};
use sha2::{Digest, Sha512};
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use super::SecretKey;
use super::adapter::sha256;
use super::encoding::{Encodable, parts};

/// The client's key for one login, as FIPS 203's seed.
#[derive(ZeroizeOnDrop)]
pub(super) struct KemSeed([u8; 64]);

/// The encapsulation key. Decoding makes FIPS 203's modulus check.
#[derive(Clone)]
pub(super) struct KemKey(Box<EncapsulationKey>);

#[derive(Clone)]
pub(super) struct KemCiphertext(Box<Ciphertext>);

/// What both sides hold after the exchange.
#[derive(ZeroizeOnDrop)]
pub(super) struct KemOutcome {
    pub(super) secret: [u8; 32],
    /// OPAQUE's context, now over both of ML-KEM's messages too.
    pub(super) context: [u8; 32],
}

impl KemSeed {
    pub(super) fn random<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        let mut seed = Self([0; 64]);
        rng.fill_bytes(&mut seed.0);
        seed
    }

    pub(super) fn key(&self) -> KemKey {
        KemKey(Box::new(self.expand().encapsulation_key().clone()))
    }

    /// An altered ciphertext gives a useless secret, not an error. The context is what refuses it.
    pub(super) fn decapsulate(&self, ciphertext: &KemCiphertext, context: &[u8; 32]) -> KemOutcome {
        let key = self.expand();
        let secret = &mut key.decapsulate(&ciphertext.0);
        KemOutcome::take(secret, context, key.encapsulation_key(), &ciphertext.0)
    }

    fn expand(&self) -> DecapsulationKey {
        DecapsulationKey::new((&self.0).into())
    }
}

impl KemKey {
    pub(super) fn encapsulate<R: CryptoRng + ?Sized>(
        &self,
        context: &[u8; 32],
        rng: &mut R,
    ) -> (KemCiphertext, KemOutcome) {
        let (ciphertext, mut secret) = self.0.encapsulate_with_rng(rng);
        let outcome = KemOutcome::take(&mut secret, context, &self.0, &ciphertext);
        (KemCiphertext(Box::new(ciphertext)), outcome)
    }
}

impl KemOutcome {
    /// ml-kem wipes its keys, but not the secret that it returns.
    fn take(
        secret: &mut SharedKey,
        context: &[u8; 32],
        key: &EncapsulationKey,
        ciphertext: &Ciphertext,
    ) -> Self {
        let (key, ciphertext) = (sha256(&key.to_bytes()), sha256(ciphertext));
        let fields = [context.into(), (&key).into(), (&ciphertext).into()];
        let outcome =
            Self { secret: secret.0, context: prf::hash(labels::OPAQUE_KEM_CONTEXT, &fields) };
        secret.0.zeroize();
        outcome
    }

    /// The session key, which stays secret if either `classical` or ML-KEM's secret does.
    pub(super) fn session_key(&self, classical: &SecretKey) -> SecretKey {
        let hasher = Sha512::new_with_prefix(labels::OPAQUE_SESSION_KEY.as_str())
            .chain_update(classical.as_bytes())
            .chain_update(self.secret.as_slice())
            .chain_update(self.context.as_slice());
        SecretKey::take(&mut hasher.finalize())
    }
}

const BAD_KEY: Error = Error::Damaged { what: "ML-KEM key", reason: "it fails FIPS 203's checks" };

parts! {
    KemSeed: |seed| seed.0.to_vec().into(), |bytes| Ok(bytes.try_into().ok().map(KemSeed));
    KemKey:
        |key| key.0.to_bytes().to_vec().into(),
        |bytes| Ok(Some(KemKey(Box::new(EncapsulationKey::new_from_slice(bytes).or(Err(BAD_KEY))?))));
    KemCiphertext:
        |ciphertext| ciphertext.0.to_vec().into(),
        |bytes| Ok(bytes.try_into().ok().map(Box::new).map(KemCiphertext));
}
