//! One TFHE-encrypted value.

use std::fmt;

use crate::error::{Result, require};
use crate::{Encoding, KeyId};

/// An LWE ciphertext modulo 2^64 under [`SecretKey::tfhe_key`](crate::SecretKey::tfhe_key).
#[derive(Clone, PartialEq, Eq)]
pub struct Ciphertext {
    pub(crate) sample: LweSample,
    pub(crate) encoding: Encoding,
    pub(crate) key_id: KeyId,
}

impl Ciphertext {
    /// The length of the mask, and of the TFHE key.
    pub const DIMENSION: usize = 2048;

    /// Wraps the result of a computation in tfhe, to decrypt it or to apply tables to it.
    ///
    /// # Errors
    ///
    /// Unless there are [`DIMENSION`](Self::DIMENSION) + 1 words.
    pub fn from_words(words: Vec<u64>, encoding: Encoding, key_id: KeyId) -> Result<Self> {
        require(words.len() == Self::DIMENSION + 1, "a ciphertext has 2,049 words")?;
        Ok(Self { sample: LweSample(words), encoding, key_id })
    }

    /// The mask and then the body, as tfhe's `LweCiphertext::from_container` takes them.
    pub fn as_words(&self) -> &[u64] {
        &self.sample.0
    }

    /// Where the value sits.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The key that decrypts it.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }
}

impl fmt::Debug for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ciphertext")
            .field("encoding", &self.encoding)
            .field("key_id", &self.key_id)
            .finish_non_exhaustive()
    }
}

/// The words of a ciphertext, with the linear operations on them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LweSample(pub Vec<u64>);

impl LweSample {
    /// The bytes of one sample in a file.
    pub(crate) const STORED_LEN: usize = 4 * (Ciphertext::DIMENSION + 1);

    pub(crate) fn zero() -> Self {
        Self(vec![0; Ciphertext::DIMENSION + 1])
    }

    /// The ciphertext that has these words.
    pub fn labelled(self, encoding: Encoding, key_id: KeyId) -> Ciphertext {
        Ciphertext { sample: self, encoding, key_id }
    }

    /// Adds a public constant to the phase.
    pub fn plus(mut self, constant: u64) -> Self {
        let body = &mut self.0[Ciphertext::DIMENSION];
        *body = body.wrapping_add(constant);
        self
    }

    pub(crate) fn negated(mut self) -> Self {
        self.0.iter_mut().for_each(|word| *word = word.wrapping_neg());
        self
    }

    /// Multiplies the phase by 2^`bits`.
    pub(crate) fn shifted(&self, bits: u8) -> Self {
        Self(self.0.iter().map(|word| word << bits).collect())
    }

    /// Adds `factor` times the other's phase.
    pub fn add_multiple(&mut self, factor: i64, other: &Self) {
        for (word, term) in self.0.iter_mut().zip(&other.0) {
            *word = word.wrapping_add(term.wrapping_mul(factor as u64));
        }
    }

    /// The value plus noise. `key` has one bit to a byte.
    pub(crate) fn phase(&self, key: &[u8]) -> u64 {
        let products = self.0.iter().zip(key).map(|(word, &bit)| word.wrapping_mul(bit.into()));
        products.fold(self.0[Ciphertext::DIMENSION], u64::wrapping_sub)
    }

    /// Switches to the modulus 2^32, which halves the size and adds noise of only 2^-28.8.
    pub(crate) fn store(&self, bytes: &mut Vec<u8>) {
        let rounded = self.0.iter().map(|word| (word.wrapping_add(1 << 31) >> 32) as u32);
        bytes.extend(rounded.flat_map(u32::to_le_bytes));
    }

    pub(crate) fn load(bytes: &[u8]) -> Self {
        let words = bytes.as_chunks().0.iter();
        Self(words.map(|word| u64::from(u32::from_le_bytes(*word)) << 32).collect())
    }
}
