//! What a file or a ciphertext says about itself: its kind, its cipher and its key.

use std::fmt;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A [`SecretKey`](crate::SecretKey).
    SecretKey = 1,
    /// An [`EvaluationKey`](crate::EvaluationKey).
    EvaluationKey = 2,
    /// A [`BootstrapKey`](crate::BootstrapKey).
    BootstrapKey = 3,
    /// Data under the stream cipher.
    Encrypted = 4,
    /// Data as TFHE ciphertexts.
    Converted = 5,
    /// A [`TableKey`](crate::TableKey).
    TableKey = 6,
}

impl FileKind {
    pub(crate) const ALL: [Self; 6] = [
        Self::SecretKey,
        Self::EvaluationKey,
        Self::BootstrapKey,
        Self::Encrypted,
        Self::Converted,
        Self::TableKey,
    ];
}

impl fmt::Display for FileKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SecretKey => "a secret key",
            Self::EvaluationKey => "an evaluation key",
            Self::BootstrapKey => "a bootstrap key",
            Self::Encrypted => "an encrypted file",
            Self::Converted => "a converted file",
            Self::TableKey => "a table key",
        })
    }
}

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
