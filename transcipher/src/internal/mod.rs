//! For this crate's benchmark and tests. Not public API: any of it may change in any version.
//!
//! The rest of the crate uses nothing that is defined here. Code is here, and not beside the
//! benchmark, only where moving it would expose more of the crate.

mod galois;

use tfhe::core_crypto::prelude::FourierLweBootstrapKeyOwned;

pub use self::galois::GaloisKey;
use crate::bootstrap::Bootstrapper;
pub use crate::bootstrap::Switch;
pub use crate::ciphertext::LweSample;
use crate::container::{Sink, Source};
use crate::ggsw::GgswEncryptor;
pub use crate::ggsw::GgswList;
pub use crate::glwe::{GlweParams, MODULUS_BITS};
pub use crate::rotation::{Rotate, RotationKey, Switched, indicators};
use crate::tables::RingKeys;
pub use crate::tables::{SelectMethod, small_key};
use crate::{BootstrapKey, Ciphertext, FileKind, KeyId, SecretKey, TableKey};

/// The parts of a [`TableKey`], and the algorithms behind its jobs. They check no argument.
#[derive(Clone, Copy, Debug)]
pub struct Toolkit<'a> {
    /// The fingerprint of the secret key.
    pub id: KeyId,
    /// The key switch and the blind rotation.
    pub bootstrapper: &'a Bootstrapper,
    /// The key switches of RLWE ciphertexts.
    pub ring_keys: &'a RingKeys,
    key: &'a TableKey,
}

impl<'a> Toolkit<'a> {
    /// Opens a key up.
    pub fn of(key: &'a TableKey) -> Self {
        Self { id: key.id(), bootstrapper: &key.bootstrapper, ring_keys: &key.ring_keys, key }
    }

    /// Swaps in another key's `bootstrapper`, for callers that read that field. [`Self::circuit`]
    /// and [`Self::select`] still use the table key's.
    #[must_use]
    pub fn with(self, key: &'a BootstrapKey) -> Self {
        Self { bootstrapper: &key.bootstrapper, ..self }
    }

    /// [`TableKey::look_up`] on any key that rotates by the [`small_key`].
    pub fn circuit(
        self,
        rotation: &dyn Rotate,
        inputs: &[&[Ciphertext]],
        tables: &[&[u8]],
    ) -> Vec<Vec<Ciphertext>> {
        self.key.look_up_with(rotation, inputs, tables)
    }

    /// [`TableKey::select`] by one method, for at least one index and one table.
    pub fn select(
        self,
        method: SelectMethod,
        indices: &[Ciphertext],
        tables: &[&[Ciphertext]],
    ) -> Vec<Vec<Ciphertext>> {
        self.key.select_by(method, indices, tables)
    }
}

impl GgswList {
    /// Encrypts bits as a key file does. `variant` must differ between the lists of one secret.
    pub fn encrypt(params: GlweParams, secret: &SecretKey, bits: &[u8], variant: u8) -> Self {
        let (masks, mut file) = (*secret.subseed("trial masks", variant), Vec::new());
        let noise = secret.subseed("trial noise", variant);
        let mut round_trip = || {
            let mut sink =
                Sink::create(&mut file, secret.header(FileKind::EvaluationKey, 0, masks))?;
            GgswEncryptor::new(params, &secret.tfhe_bits, &masks, &noise).write(bits, &mut sink)?;
            sink.finish()?;
            Self::read(&mut Source::open(&file[..])?, params, 0..bits.len())
        };
        round_trip().expect("what was written to memory reads back")
    }

    /// The whole list as a bootstrap key of tfhe.
    pub fn to_tfhe_key(&self) -> FourierLweBootstrapKeyOwned {
        self.to_tfhe(0..self.count()).0
    }
}
