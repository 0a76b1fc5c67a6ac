//! Why a step of the hybrid OPAQUE failed.

use opaque_ke::errors::{InternalError, ProtocolError};
use oprf_core::{KeyId, MAX_INPUT_LEN};

use crate::stretch::StretchError;

/// Why a step failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The password is wrong, the user is unknown, or a message was altered. By design, these
    /// look the same.
    #[error("the login failed: wrong name or password")]
    LoginFailed,
    /// The password is longer than [`MAX_INPUT_LEN`] bytes.
    #[error("the password is longer than the limit of {MAX_INPUT_LEN} bytes")]
    PasswordTooLong,
    /// A registration was finished with another password than it began with.
    #[error("the password is not the one that began this registration; start again")]
    PasswordChanged,
    /// The server evaluated under another key than the registration's.
    #[error("unknown key: the registration needs the key {needed}, not {used}")]
    UnknownKey {
        /// The key that the registration names.
        needed: KeyId,
        /// The key that the server evaluated under.
        used: KeyId,
    },
    /// The server holds no PRF key of this id.
    #[error("the server has no key {0}: it was retired, or this copy of the keys is out of date")]
    NoSuchKey(KeyId),
    /// The active key cannot be retired.
    #[error("the key {0} is the active one; activate another before you retire it")]
    ActiveKey(KeyId),
    /// A `LinearLoginServer` could not tell which key began a registration.
    #[error("these keys have several PRF keys; load them as a RotatingLoginServer")]
    SeveralKeys,
    /// The registration was made with another `HybridServer`, or for another name.
    #[error("the registration belongs to another name or another OPAQUE server key; check both")]
    ForeignRegistration,
    /// The memory that Argon2's costs call for could not be had.
    #[error("not enough memory for Argon2 at these costs")]
    OutOfMemory,
    /// This OPRF, or a decoder, refused.
    #[error(transparent)]
    Oprf(#[from] oprf_core::Error),
    /// `opaque-ke` refused a message, for the reason given.
    #[error("OPAQUE refused the message: {0}")]
    Opaque(String),
}

impl Error {
    // Not `From`, which would make opaque-ke's error type part of this one's API.
    pub(super) fn from_opaque(error: ProtocolError) -> Self {
        match error {
            ProtocolError::InvalidLoginError => Self::LoginFailed,
            // `HybridClient` always gives `HybridKsf` its output, so only a lack of memory fails
            // it.
            ProtocolError::LibraryError(InternalError::KsfError) => Self::OutOfMemory,
            other => Self::Opaque(other.to_string()),
        }
    }
}

impl From<StretchError> for Error {
    fn from(error: StretchError) -> Self {
        match error {
            StretchError::TooLong => Self::PasswordTooLong,
            StretchError::OutOfMemory => Self::OutOfMemory,
        }
    }
}
