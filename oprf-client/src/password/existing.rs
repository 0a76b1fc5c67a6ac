//! Hashes that other software made.

use std::str::FromStr;

use base64ct::{Base64Bcrypt, Encoding};
use phc::PasswordHash;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::FormatError;
use super::inner::{BCRYPT_DIGEST_LEN, InnerHash, SALT_LEN};

/// What Django, Spring Security, Dovecot and OpenLDAP put before an ordinary hash.
const LABELS: [&str; 9] = [
    "argon2",
    "bcrypt$",
    "{argon2}",
    "{argon2@SpringSecurity_v5_8}",
    "{bcrypt}",
    "{ARGON2I}",
    "{ARGON2ID}",
    "{BLF-CRYPT}",
    "{CRYPT}",
];

/// An Argon2 (`d`, `i` or `id`) or bcrypt (`$2a$`, `$2b$` or `$2y$`) hash, parsed from its usual
/// string, which can become a record without its password.
#[derive(Clone)]
pub struct ExistingHash {
    pub(super) inner: InnerHash,
    pub(super) digest: Zeroizing<Vec<u8>>,
}

impl FromStr for ExistingHash {
    type Err = FormatError;

    fn from_str(text: &str) -> Result<Self, FormatError> {
        let unlabelled = LABELS.iter().find_map(|label| {
            let (head, rest) = text.split_at_checked(label.len())?;
            (head.eq_ignore_ascii_case(label) && rest.starts_with('$')).then_some(rest)
        });
        match unlabelled.unwrap_or(text) {
            text if text.starts_with("$argon2") => argon2(text),
            text if text.starts_with("$2") => bcrypt(text),
            _ => Err(FormatError::UnsupportedHash),
        }
    }
}

impl ZeroizeOnDrop for ExistingHash {}

oprf_core::redacted_debug!(ExistingHash);

fn argon2(text: &str) -> Result<ExistingHash, FormatError> {
    let Ok(PasswordHash { algorithm, version, params, salt: Some(salt), hash: Some(digest) }) =
        PasswordHash::new(text)
    else {
        return Err(FormatError::Damaged { part: "Argon2 salt or digest" });
    };
    // Strings from before version 19 name no version.
    let variant = (algorithm.as_str(), version.unwrap_or(16));
    let inner = InnerHash::argon2(variant, &params, salt, digest.len(), false)?;
    // `keyid` and `data` stand for inputs that a record does not keep.
    if params.iter().count() != 3 {
        return Err(FormatError::Damaged {
            part: "list of costs, which may hold only m, t and p,",
        });
    }
    Ok(ExistingHash { inner, digest: Zeroizing::new(digest.as_bytes().to_vec()) })
}

fn bcrypt(text: &str) -> Result<ExistingHash, FormatError> {
    let damaged = || FormatError::Damaged { part: "bcrypt cost, salt or digest" };
    let mut fields = text.splitn(4, '$').skip(1);
    let (Some(version), Some(cost), Some(rest)) = (fields.next(), fields.next(), fields.next())
    else {
        return Err(damaged());
    };
    let cost = match *cost.as_bytes() {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => u32::from((tens - b'0') * 10 + (ones - b'0')),
        _ => return Err(damaged()),
    };
    if rest.len() != 53 {
        return Err(damaged());
    }
    let (salt_text, digest_text) = rest.as_bytes().split_at(22);
    let mut salt = [0; SALT_LEN];
    let mut digest = Zeroizing::new(vec![0; BCRYPT_DIGEST_LEN]);
    Base64Bcrypt::decode(salt_text, &mut salt).map_err(|_| damaged())?;
    Base64Bcrypt::decode(digest_text, &mut digest).map_err(|_| damaged())?;
    Ok(ExistingHash { inner: InnerHash::bcrypt(version, cost, &salt)?, digest })
}
