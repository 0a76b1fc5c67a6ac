//! The formats of existing hashes, and the schemes behind them.
//!
//! A family is one file: a reader for its spellings, and any scheme that no other family has.
//! Adding one takes that file and its line in [`FAMILIES`].

pub(super) mod argon2;
mod aspnet;
pub(super) mod bcrypt;
mod fields;
mod ldap;
mod md5_crypt;
mod pbkdf2;
mod phpass;
mod scrypt;
mod sha_crypt;
#[cfg(test)]
mod tests;
mod yescrypt;

use std::str::FromStr;

use super::inner::{Coverage, HashScheme};
use super::{ExistingHash, FormatError};

const FAMILIES: &[HashFamily] = &[
    argon2::FAMILY,
    bcrypt::FAMILY,
    pbkdf2::FAMILY,
    scrypt::FAMILY,
    md5_crypt::FAMILY,
    sha_crypt::FAMILY,
    yescrypt::FAMILY,
    phpass::FAMILY,
    ldap::FAMILY,
    aspnet::FAMILY,
];

/// What Django, Spring Security, Dovecot and OpenLDAP put before an ordinary hash.
const LABELS: [&str; 12] = [
    "argon2",
    "bcrypt$",
    "{argon2}",
    "{argon2@SpringSecurity_v5_8}",
    "{bcrypt}",
    "{ARGON2I}",
    "{ARGON2ID}",
    "{BLF-CRYPT}",
    "{CRYPT}",
    "{MD5-CRYPT}",
    "{SHA256-CRYPT}",
    "{SHA512-CRYPT}",
];

/// Twice what libxcrypt takes. These schemes hash the whole password again in every round.
const MAX_CRYPT_PASSWORD_LEN: usize = 1024;

type Parsed = Result<ExistingHash, FormatError>;

struct HashFamily {
    /// `None` if the text does not begin as one of the family's hashes does.
    read: fn(&str) -> Option<Parsed>,
    schemes: &'static [&'static HashScheme],
}

impl FromStr for ExistingHash {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        if text.len() > Self::MAX_LEN {
            let value = text.len() as u64;
            let max = Self::MAX_LEN as u64;
            return Err(FormatError::OutOfRange { what: "length", value, min: 1, max });
        }
        // libsodium fills a buffer of 128 bytes, and many store all of it.
        read(text.trim_end_matches('\0'))
    }
}

fn read(text: &str) -> Parsed {
    let unlabelled = LABELS
        .iter()
        .find_map(|label| strip_label(text, label).filter(|rest| rest.starts_with('$')));
    let text = unlabelled.unwrap_or(text);
    let parsed = FAMILIES.iter().find_map(|family| (family.read)(text));
    parsed.unwrap_or(Err(FormatError::UnsupportedHash))
}

pub(super) fn schemes() -> impl Iterator<Item = &'static HashScheme> {
    FAMILIES.iter().flat_map(|family| family.schemes).copied()
}

fn strip_label<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(label.len())?;
    head.eq_ignore_ascii_case(label).then_some(rest)
}

/// As much of a password as the crypt formats work on.
fn capped(password: &[u8]) -> (&[u8], Coverage) {
    match password.len() {
        ..=MAX_CRYPT_PASSWORD_LEN => (password, Coverage::Whole),
        _ => (&password[..MAX_CRYPT_PASSWORD_LEN], Coverage::TooLong),
    }
}
