//! What can go wrong with a password, a record or an existing hash.

use oprf_core::MAX_INPUT_LEN;

use super::InvalidCosts;
use super::limits::{BCRYPT_COSTS, MAX_RECORD_LEN};
use crate::service_error::{Error as ServiceError, ErrorKind};
use crate::stretch::StretchError;

/// Every result but success. Only [`Error::WrongPassword`] says anything about the password.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server answered, and the password does not match.
    #[error("wrong password")]
    WrongPassword,
    /// The password is longer than [`MAX_INPUT_LEN`] bytes.
    #[error("the password is longer than the limit of {MAX_INPUT_LEN} bytes")]
    PasswordTooLong,
    /// No record is made for the empty password. One that is stored already still verifies.
    #[error("the password is empty; choose one, or check what was meant to supply it")]
    PasswordEmpty,
    /// Only from [`Verified::replacement_error`](super::Verified::replacement_error): the password
    /// matched a hash that ignored part of it, so only a new password can replace that hash.
    #[error(
        "the old hash ignores part of this password, so no ordinary record can replace it; have the \
         user set a new password"
    )]
    PasswordCut,
    /// The stored record cannot be read.
    #[error("bad record: {0}")]
    BadRecord(FormatError),
    /// The server does not have the record's key for this tenant, or has retired it.
    #[error(transparent)]
    UnknownKey(ServiceError),
    /// Only from a rewrap: the server's newest key is not active yet.
    #[error(
        "the server's new key is pending until a backup holds it, so a rewrap would use the old \
         one; back the server up, and try again"
    )]
    KeyPending,
    /// Only from a rewrap or an unwrap: a record of format 3 takes a grant, and none was given.
    #[error(transparent)]
    GrantNeeded(ServiceError),
    /// The grant has ended, or is for another server, tenant or right.
    #[error(transparent)]
    BadGrant(ServiceError),
    /// A limit refused the evaluation. [`ServiceError::retry_after`] says whether waiting helps.
    #[error(transparent)]
    Throttled(ServiceError),
    /// The server is out of reach, busy, or without its database. Try again later.
    #[error(transparent)]
    Unavailable(ServiceError),
    /// Any other failure of the service, such as a revoked client.
    #[error(transparent)]
    Service(ServiceError),
    /// The memory that the inner hash's costs call for could not be had.
    #[error("not enough memory for the inner hash at these costs")]
    OutOfMemory,
    /// The record wraps a custom hash, and no function for those was given.
    #[error(
        "the record wraps a custom hash, which only the application's own function can check; give \
         that function to the library"
    )]
    NeedsCustomHash,
    /// The application's function failed, or gave a digest of another length than was wrapped.
    #[error("the function for custom hashes failed: {0}")]
    CustomHash(String),
}

/// Why a string is not a record, or not a hash that can be wrapped. It never quotes the string.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The string does not begin as a record does.
    #[error("a record begins with `$dmoprf$`; in a shell, put it in single quotes")]
    NotARecord,
    /// The string begins neither as a record nor as a hash that can be wrapped.
    #[error(
        "it is neither a record, which begins with `$dmoprf$`, nor a hash in a format that can be \
         wrapped"
    )]
    Unrecognised,
    /// An existing hash stands where a record should.
    #[error("this is a plain hash, where only a record will do; wrap it first")]
    NotWrapped,
    /// The record is in a format that a later release wrote.
    #[error("format {0} comes from a newer version of dmoprf; upgrade to read it")]
    NewerVersion(u32),
    /// The record is whole, but has an inner hash that this release does not know.
    #[error("it has an inner hash that this version of dmoprf cannot verify; upgrade to read it")]
    NeedsUpgrade,
    /// The string is no hash of a kind that can be wrapped.
    #[error("not in a format that can be wrapped")]
    UnsupportedHash,
    /// The text does not say what it is. It fits the [formats](super::HashFormat) of these names.
    #[error(
        "its text does not say how it was made, so name its format. It would fit {}",
        .0.join(", ")
    )]
    NeedsFormat(Vec<&'static str>),
    /// The named format has a salt, which is neither in the text nor given apart.
    #[error("its format has a salt, which is not in its text; give the salt too")]
    NeedsSalt,
    /// A salt was given apart, which the named format would ignore.
    #[error("its format takes no salt that is stored apart; name one that does, or give no salt")]
    UnusedSalt,
    /// The named format's rounds are not in the text, and nothing else gave them.
    #[error(
        "its column of algorithms is missing, or does not give rounds of PBKDF2-SHA-256; export that \
         column too, or if all rows have the same rounds, put them after the format's name, as in \
         discourse:64000"
    )]
    NeedsRounds,
    /// Read as its start says, the digest would be other bytes, and match no password.
    #[error(
        "its digest is in hex, where its format has Base64, so no password would match. If it is \
         PBKDF2-SHA-256 with the salt as text, name the format pbkdf2-hex; for Dovecot, add .HEX to \
         its label; otherwise convert it"
    )]
    HexForBase64,
    /// Checks of such hashes would all count against one rate, which anyone could use up.
    #[error(
        "it has no salt that is long enough to give it a rate of its own, so it verifies only as a \
         record; wrap it first"
    )]
    MustBeWrapped,
    /// A custom hash's setting has a control character.
    #[error("its setting has a control character; write any raw bytes in hex or Base64")]
    BadSetting,
    /// A custom hash's setting holds its digest.
    #[error(
        "its setting holds the digest, which the record would then show; give only the salt and the \
         costs, such as the first 29 characters of a bcrypt hash"
    )]
    DigestInSetting,
    /// An Argon2 hash names a secret key, which a record does not keep.
    #[error(
        "it was made with a secret key (`keyid`), which a record cannot hold; wrap it as a custom hash"
    )]
    SecretKey,
    /// The hash's salt is too long for a record.
    #[error(
        "its salt is so long that its record, with room for a second key, would pass the limit of \
         {MAX_RECORD_LEN} characters"
    )]
    TooLong,
    /// The hash's digest or salt is too long for a record of format 3.
    #[error(
        "its digest or salt is so long that its record would pass the limit of {MAX_RECORD_LEN} \
         characters; leave it as it is, and its user's next login replaces it"
    )]
    DoesNotFit,
    /// A record could not give the hash back as it is written.
    #[error(
        "it is spelled in an unusual way, as with a zero before a cost, which a record could not \
         give back; correct it, or leave it for its user's next login to replace"
    )]
    OddSpelling,
    /// A cost or a length is out of range. The message names it, in words that may change.
    #[error("its {what} is {value}, outside the limits of {min} to {max}")]
    #[non_exhaustive]
    OutOfRange {
        /// What is out of range, for people to read.
        what: &'static str,
        /// The value that the string gives.
        value: u64,
        /// The least that is allowed.
        min: u64,
        /// The most that is allowed.
        max: u64,
    },
    /// Argon2's costs are out of range.
    #[error(transparent)]
    Costs(#[from] InvalidCosts),
    /// bcrypt's cost is out of range.
    #[error("the bcrypt cost {0} is outside {min} to {max}", min = BCRYPT_COSTS.start(), max = BCRYPT_COSTS.end())]
    BcryptCost(u32),
    /// Some part is missing or wrong. The message names it, in words that may change.
    #[error("its {part} is damaged; check that nothing cut it short or added to it")]
    #[non_exhaustive]
    Damaged {
        #[doc(hidden)]
        part: &'static str,
    },
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Self {
        Self::BadRecord(error)
    }
}

impl From<ServiceError> for Error {
    fn from(error: ServiceError) -> Self {
        match error.kind() {
            ErrorKind::UnknownKey => Self::UnknownKey(error),
            ErrorKind::Throttled | ErrorKind::LifetimeCap | ErrorKind::BatchExceedsRate => {
                Self::Throttled(error)
            }
            ErrorKind::Unavailable => Self::Unavailable(error),
            ErrorKind::GrantNeeded => Self::GrantNeeded(error),
            ErrorKind::BadGrant => Self::BadGrant(error),
            _ => Self::Service(error),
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
