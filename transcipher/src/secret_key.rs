//! The client's secret, and everything that it derives.

use std::fmt;
use std::io::{Read, Write};

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::container::{FileHeader, Sink, Source};
use crate::derive::{self, Seed};
use crate::error::{Error, Result};
use crate::{Cipher, Ciphertext, FileKind, KeyId, Prf, filip, lwr};

/// A cipher's key and an independent TFHE key, both derived from one seed. Wiped on drop.
pub struct SecretKey {
    cipher: Cipher,
    id: KeyId,
    seed: Zeroizing<Seed>,
    /// Both keys have one bit to a byte.
    pub(crate) cipher_bits: Zeroizing<Vec<u8>>,
    pub(crate) tfhe_bits: Zeroizing<Vec<u8>>,
}

impl SecretKey {
    /// Draws a new key.
    pub fn new<R: CryptoRng + ?Sized>(cipher: Cipher, rng: &mut R) -> Self {
        let mut seed = Zeroizing::new(Seed::default());
        rng.fill_bytes(&mut *seed);
        Self::new_from_seed(cipher, &seed)
    }

    /// Derives a key from 32 uniformly random bytes.
    pub fn new_from_seed(cipher: Cipher, seed: &[u8; 32]) -> Self {
        let derive = |label| subseed(cipher, seed, label, 0);
        let cipher_len = match cipher {
            Cipher::Lwr => lwr::DIMENSION,
            Cipher::Filip => filip::KEY_BITS,
        };
        let id = derive("key id");
        Self {
            cipher,
            id: KeyId::from_bytes(std::array::from_fn(|i| id[i])),
            seed: Zeroizing::new(*seed),
            cipher_bits: derive::secret_bits(&derive("cipher key"), cipher_len),
            tfhe_bits: derive::secret_bits(&derive("tfhe key"), Ciphertext::DIMENSION),
        }
    }

    /// Reads what [`write`](Self::write) wrote.
    ///
    /// # Errors
    ///
    /// If the input is not an undamaged secret key.
    pub fn read(input: impl Read) -> Result<Self> {
        let mut source = Source::open(input)?;
        source.header.expect(FileKind::SecretKey)?;
        let mut seed = Zeroizing::new(Seed::default());
        seed.copy_from_slice(source.exactly(size_of::<Seed>())?);
        let (key, stored_id) =
            (Self::new_from_seed(source.header.cipher, &seed), source.header.key_id);
        source.finish()?;
        if key.id == stored_id { Ok(key) } else { Err(Error::Damaged) }
    }

    /// Writes the secret, unencrypted.
    pub fn write(&self, mut output: impl Write) -> Result<()> {
        let header = self.header(FileKind::SecretKey, 0, Seed::default());
        let mut sink = Sink::create(&mut output, header)?;
        sink.write(&*self.seed)?;
        sink.finish()
    }

    /// The cipher that this key is for.
    pub fn cipher(&self) -> Cipher {
        self.cipher
    }

    /// The key's public fingerprint.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// The TFHE key, one bit to a word, as tfhe's `LweSecretKey::from_container` takes it. It is
    /// also a GLWE key of rank 1 and degree 2,048, for making tfhe's own evaluation keys.
    pub fn tfhe_key(&self) -> Zeroizing<Vec<u64>> {
        Zeroizing::new(self.tfhe_bits.iter().map(|&bit| bit.into()).collect())
    }

    /// Decrypts one value, together with whatever a computation has carried into its padding.
    ///
    /// # Errors
    ///
    /// If the value is under another key.
    pub fn decrypt_value(&self, value: &Ciphertext) -> Result<u16> {
        self.id.check(value.key_id)?;
        Ok(value.encoding.decode(value.sample.phase(&self.tfhe_bits)))
    }

    /// Evaluates the PRF in the clear: the values that
    /// [`EvaluationKey::evaluate`](crate::EvaluationKey::evaluate) gives encrypted.
    ///
    /// # Errors
    ///
    /// If the key is not for [`Cipher::Lwr`], or `count` is above [`Prf::MAX_VALUES`].
    pub fn evaluate(&self, prf: Prf, input: &[u8], count: usize) -> Result<Zeroizing<Vec<u8>>> {
        self.cipher().expect(Cipher::Lwr)?;
        prf.evaluate(&self.cipher_bits, input, count)
    }

    /// A seed for one purpose. `variant` separates the public keys that share a label. New
    /// parameters need new labels: two keys with the same masks and noise give the secret away.
    pub(crate) fn subseed(&self, label: &str, variant: u8) -> Zeroizing<Seed> {
        subseed(self.cipher, &self.seed, label, variant)
    }

    pub(crate) fn header(&self, kind: FileKind, option: u8, nonce: Seed) -> FileHeader {
        FileHeader { kind, cipher: self.cipher, option, key_id: self.id, nonce }
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey")
            .field("cipher", &self.cipher)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

fn subseed(cipher: Cipher, seed: &Seed, label: &str, variant: u8) -> Zeroizing<Seed> {
    Zeroizing::new(derive::hash(label, &[&[cipher as u8, variant], seed]))
}
