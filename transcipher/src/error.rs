//! The crate's errors.

use std::io;

use crate::{Cipher, FileKind, KeyId};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The reader failed.
    #[error("cannot read the input")]
    Read(#[source] io::Error),

    /// The writer failed.
    #[error("cannot write the output")]
    Write(#[source] io::Error),

    /// The input does not start as any of this crate's files does.
    #[error("this is not a transciphering file; check the path")]
    UnknownFormat,

    /// The file has a format version, kind or cipher that this release does not know.
    #[error("this file is from a newer release; upgrade to read it")]
    NewerFormat,

    /// The file is sound, but of another kind than the operation takes.
    #[error("this is {found}, but {expected} is needed here")]
    #[non_exhaustive]
    WrongKind {
        /// What the operation takes.
        expected: FileKind,
        /// What it was given.
        found: FileKind,
    },

    /// A checksum or a length is wrong.
    #[error("the file is damaged or incomplete; copy it again in binary mode, or make it anew")]
    Damaged,

    /// The data belongs to another key.
    #[error("wrong key: the data was made under key {needed}, but this is key {given}")]
    #[non_exhaustive]
    WrongKey {
        /// The key that the data names.
        needed: KeyId,
        /// The key that the caller used.
        given: KeyId,
    },

    /// The key is for another cipher.
    #[error("this needs a key for {needed}, but the key is for {given}")]
    #[non_exhaustive]
    WrongCipher {
        /// The cipher that the operation is built on.
        needed: Cipher,
        /// The key's cipher.
        given: Cipher,
    },

    /// An argument is outside the range in which the operation is correct and secure.
    #[error("{0}")]
    Unsupported(&'static str),
}

impl Cipher {
    pub(crate) fn expect(self, needed: Self) -> Result<()> {
        if self == needed { Ok(()) } else { Err(Error::WrongCipher { needed, given: self }) }
    }
}

impl KeyId {
    /// Checks that this is the key that some data names.
    ///
    /// # Errors
    ///
    /// [`Error::WrongKey`] if it is not.
    pub fn check(self, needed: Self) -> Result<()> {
        if self == needed { Ok(()) } else { Err(Error::WrongKey { needed, given: self }) }
    }
}

/// Refuses with [`Error::Unsupported`] unless `holds`.
pub(crate) fn require(holds: bool, rule: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Unsupported(rule)) }
}
