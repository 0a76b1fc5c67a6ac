//! The client's secret, and everything that it derives.

use std::fmt;
use std::io::{Read, Write};

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use crate::container::{Header, Sink, Source};
use crate::derive::{self, Seed};
use crate::error::{Error, Result, require};
use crate::{Ciphertext, Encoding, FileKind, Layout, filip, lwr};

/// The stream cipher of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cipher {
    /// The LWR PRF at depth 1. The server gets values modulo 16.
    Lwr = 1,
    /// FiLIP-144. The server chooses the modulus after the upload.
    Filip = 2,
}

impl Cipher {
    pub(crate) const ALL: [Self; 2] = [Self::Lwr, Self::Filip];

    /// The widest values that the cipher converts to.
    pub fn default_layout(self) -> Layout {
        Layout::new(match self {
            Self::Lwr => Encoding::NIBBLE,
            Self::Filip => Encoding::BYTE,
        })
    }

    /// Checks that files under this cipher convert to `layout`.
    ///
    /// # Errors
    ///
    /// If the cipher is LWR and the encoding is not [`Encoding::NIBBLE`]. FiLIP takes any.
    pub fn check_layout(self, layout: Layout) -> Result<()> {
        require(
            self == Self::Filip || layout.encoding() == Encoding::NIBBLE,
            "the LWR cipher gives values of 4 bits without padding; to choose, use a FiLIP key",
        )
    }

    pub(crate) fn expect(self, needed: Self) -> Result<()> {
        if self == needed { Ok(()) } else { Err(Error::WrongCipher { needed, given: self }) }
    }
}

impl fmt::Display for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lwr => "LWR",
            Self::Filip => "FiLIP-144",
        })
    }
}

/// The public fingerprint of a secret key, which every file and ciphertext under it carries.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyId([u8; 16]);

impl KeyId {
    /// Restores what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The fingerprint's bytes.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    /// Checks that this is the key that some data names.
    ///
    /// # Errors
    ///
    /// [`Error::WrongKey`] if it is not.
    pub fn check(self, needed: Self) -> Result<()> {
        if self == needed { Ok(()) } else { Err(Error::WrongKey { needed, given: self }) }
    }
}

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KeyId({self})")
    }
}

/// A cipher's key and an independent TFHE key, both derived from one seed. Wiped on drop.
pub struct SecretKey {
    cipher: Cipher,
    id: KeyId,
    seed: Zeroizing<Seed>,
    /// One bit to a byte, as is `tfhe_bits`.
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
            id: KeyId(std::array::from_fn(|i| id[i])),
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
    ///
    /// # Errors
    ///
    /// If the writer fails.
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

    /// A seed for one purpose. `variant` separates the public keys that share a label. New
    /// parameters need new labels: two keys with the same masks and noise give the secret away.
    pub(crate) fn subseed(&self, label: &str, variant: u8) -> Zeroizing<Seed> {
        subseed(self.cipher, &self.seed, label, variant)
    }

    pub(crate) fn header(&self, kind: FileKind, option: u8, nonce: Seed) -> Header {
        Header { kind, cipher: self.cipher, option, key_id: self.id, nonce }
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
