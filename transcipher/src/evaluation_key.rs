//! The cipher's key under TFHE, which is all that a server needs.

use std::fmt;
use std::io::{Read, Write};

use crate::ciphertext::LweSample;
use crate::container::{Sink, Source};
use crate::derive::Seed;
use crate::error::{Error, Result};
use crate::filip::encrypted::EncryptedFilipKey;
use crate::ggsw::GgswEncryptor;
use crate::glwe::GlweParams;
use crate::lwr::encrypted::EncryptedLwrKey;
use crate::{
    BootstrapKey, Cipher, Ciphertext, FileKind, KeyId, Layout, Prf, SecretKey, filip, lwr,
};

/// The public key that converts files and evaluates the PRF, loaded and ready for use.
///
/// It takes 47 MB of memory for LWR and 1.2 GB for FiLIP. Its work runs in the current rayon pool.
pub struct EvaluationKey {
    id: KeyId,
    key: EncryptedCipherKey,
}

enum EncryptedCipherKey {
    Lwr(Box<EncryptedLwrKey>),
    Filip(EncryptedFilipKey),
}

impl SecretKey {
    /// Writes the public [`EvaluationKey`]: 7.3 MB for LWR and 315 MB for FiLIP, never held in
    /// memory. The same secret always gives the same bytes.
    pub fn write_evaluation_key(&self, mut output: impl Write) -> Result<()> {
        let params = match self.cipher() {
            Cipher::Lwr => GlweParams::LWR,
            Cipher::Filip => GlweParams::FILIP,
        };
        let masks = *self.subseed("evaluation key masks", 0);
        let noise = self.subseed("evaluation key noise", 0);
        let mut sink = Sink::create(&mut output, self.header(FileKind::EvaluationKey, 0, masks))?;
        GgswEncryptor::new(params, &self.tfhe_bits, &masks, &noise)
            .write(&self.cipher_bits, &mut sink)?;
        sink.finish()
    }
}

impl EvaluationKey {
    /// Loads what [`SecretKey::write_evaluation_key`] wrote.
    ///
    /// # Errors
    ///
    /// If the input is not an undamaged evaluation key.
    pub fn read(input: impl Read) -> Result<Self> {
        let mut source = Source::open(input)?;
        source.header.expect(FileKind::EvaluationKey)?;
        let id = source.header.key_id;
        let key = match source.header.cipher {
            Cipher::Lwr => EncryptedCipherKey::Lwr(Box::new(EncryptedLwrKey::read(&mut source)?)),
            Cipher::Filip => EncryptedCipherKey::Filip(EncryptedFilipKey::read(&mut source)?),
        };
        source.finish()?;
        Ok(Self { id, key })
    }

    /// The fingerprint of the secret key.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The cipher that this key is for.
    pub fn cipher(&self) -> Cipher {
        match self.key {
            EncryptedCipherKey::Lwr(_) => Cipher::Lwr,
            EncryptedCipherKey::Filip(_) => Cipher::Filip,
        }
    }

    /// Encrypted randomness: the first `count` values of the PRF at a public `input`, which the
    /// server cannot read. The same input always gives the same values, so use each input once.
    /// Only [`Variant::DepthTwo`](crate::Variant::DepthTwo) needs `bootstrap`.
    ///
    /// # Errors
    ///
    /// If the key is not for [`Cipher::Lwr`], `count` is above [`Prf::MAX_VALUES`], or the
    /// bootstrap key is needed and is missing or from another secret key.
    pub fn evaluate(
        &self,
        prf: Prf,
        input: &[u8],
        count: usize,
        bootstrap: Option<&BootstrapKey>,
    ) -> Result<Vec<Ciphertext>> {
        let EncryptedCipherKey::Lwr(key) = &self.key else {
            return Err(Error::WrongCipher { needed: Cipher::Lwr, given: self.cipher() });
        };
        bootstrap.map_or(Ok(()), |bootstrap| bootstrap.id().check(self.id))?;
        let samples = key.evaluate(prf, &prf.vectors(input, count)?, bootstrap)?;
        Ok(samples.into_iter().map(|sample| sample.labelled(prf.encoding(), self.id)).collect())
    }

    /// The values of `bytes`, which lie at `offset` in the body of an encrypted file.
    pub(crate) fn transcipher(
        &self,
        nonce: &Seed,
        layout: Layout,
        offset: u64,
        bytes: &[u8],
    ) -> Vec<LweSample> {
        match &self.key {
            EncryptedCipherKey::Lwr(key) => {
                key.transcipher(&lwr::Keystream::new(nonce), layout, offset, bytes)
            }
            EncryptedCipherKey::Filip(key) => {
                key.transcipher(&filip::Keystream::new(nonce), layout, offset, bytes)
            }
        }
    }
}

impl fmt::Debug for EvaluationKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EvaluationKey")
            .field("cipher", &self.cipher())
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}
