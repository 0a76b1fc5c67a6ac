//! `$custom$SETTING$HEX`: a digest that only the application's own function can make.

use base64ct::{Base64Bcrypt, Base64Unpadded, Base64UrlUnpadded};
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use super::fields::{BAD_FIELD, SecretText, encode, hex, join, text_salt, to_hex};
use super::{HashFamily, Parsed};
use crate::password::existing::Spelling;
use crate::password::inner::{DIGEST_LENS, HashScheme, InnerHash};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&CUSTOM] };

/// Its salt is the setting.
pub(in crate::password) static CUSTOM: HashScheme = HashScheme {
    code: b'Y',
    name: |_| "custom",
    cost_names: &[],
    digest_len: None,
    in_crypt: false,
    check: |inner| text_salt(&inner.salt).map(drop).ok_or(FormatError::BadSetting),
    run: |_, _, _| Err(Error::NeedsCustomHash),
};

const START: &str = "$custom$";

impl ExistingHash {
    /// A hash in any format, which [the application's function](crate::password::Policy::with_custom_hash)
    /// makes again from the password and `setting`. Its text is `$custom$SETTING$HEX`.
    ///
    /// The record shows the setting, so give it only the salt and the costs: no secret key, and no part
    /// of the digest. There is room for 92 bytes beside a digest of 32, and for 59 beside one of 64.
    ///
    /// # Errors
    /// If the digest has under 10 bytes, or the setting has a control character, or no record could
    /// hold them.
    pub fn custom(setting: &str, digest: &[u8]) -> Result<Self, FormatError> {
        let digest = Zeroizing::new(digest.to_vec());
        let mut hash = Self::new("custom", &CUSTOM, &[], setting.as_bytes(), digest)?;
        hash.spelling = Some(Spelling::default());
        Ok(hash)
    }

    /// The setting and the digest of a [custom](Self::custom) hash.
    pub fn custom_parts(&self) -> Option<(&str, &[u8])> {
        Some((setting(&self.inner)?, &self.digest))
    }
}

pub(in crate::password) fn setting(inner: &InnerHash) -> Option<&str> {
    inner.is(&CUSTOM).then(|| text_salt(&inner.salt)).flatten()
}

/// Refuses a setting that visibly holds the digest, as the whole hash that `crypt` takes does. Its
/// record would test guesses offline.
pub(in crate::password) fn check_setting(hash: &ExistingHash) -> Result<(), FormatError> {
    let Some((setting, digest)) = hash.custom_parts() else { return Ok(()) };
    // Two groups of Base64, from the end, since a digest that is a hash's text starts as its setting does.
    let piece = &digest[digest.len() / 3 * 3 - 6..][..6];
    let holds = |text: &[u8], piece: &[u8]| {
        text.windows(piece.len()).fold(Choice::from(0), |found, part| found | part.ct_eq(piece))
    };
    let mut found = holds(setting.as_bytes(), piece)
        | holds(setting.to_ascii_lowercase().as_bytes(), to_hex(piece).as_bytes());
    for encode in [encode::<Base64Unpadded>, encode::<Base64UrlUnpadded>, encode::<Base64Bcrypt>] {
        found |= holds(setting.as_bytes(), encode(piece).as_bytes());
    }
    match bool::from(found) || setting.parse::<ExistingHash>().is_ok() {
        true => Err(FormatError::DigestInSetting),
        false => Ok(()),
    }
}

pub(in crate::password) fn text_of(setting: &str, digest: &[u8]) -> SecretText {
    join(&[START, setting, "$", &to_hex(digest)])
}

fn read(text: &str) -> Option<Parsed> {
    text.strip_prefix(START).map(|text| {
        let (setting, digest) = text.rsplit_once('$').ok_or(BAD_FIELD)?;
        // A search of a table tries each start of a text, and must not take one for a hash.
        let digest = Some(hex(digest)?)
            .filter(|digest| DIGEST_LENS.contains(&digest.len()))
            .ok_or(BAD_FIELD)?;
        ExistingHash::custom(setting, &digest)
    })
}

fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    (style == 0).then_some(text_of(setting(inner)?, digest))
}
