//! The formats of existing hashes, and the schemes behind them.
//!
//! A family is one file: a reader and a writer for its spellings, and any scheme that no other family has.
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
pub(super) mod tests;
mod yescrypt;

use std::str::FromStr;

pub(super) use self::fields::SecretText;
use self::fields::{flip_case, join};
use super::existing::Spelling;
use super::inner::{Coverage, HashScheme, InnerHash};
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

/// What Django, Spring Security, Dovecot and OpenLDAP put before an ordinary hash. Records store a
/// place in this list, so only append to it.
pub(super) const LABELS: [&str; 12] = [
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

/// The [`Spelling::label`] of Django's Argon2, and of its bcrypt.
const DJANGO_ARGON2_LABEL: u32 = 1;
const DJANGO_BCRYPT_LABEL: u32 = 2;
/// Of PBKDF2 and of scrypt.
const WERKZEUG_STYLE: u32 = 0;
const DJANGO_STYLE: u32 = 1;
/// No scheme has more than bcrypt.
const STYLES: u32 = 49;
/// What is kept of a digest that cannot fit a record, where the start is a valid digest too.
const SHORTENED_LEN: usize = 32;

/// Twice what libxcrypt takes. These schemes hash the whole password again in every round.
const MAX_CRYPT_PASSWORD_LEN: usize = 1024;

type Parsed = Result<ExistingHash, FormatError>;

struct HashFamily {
    /// `None` if the text does not begin as one of the family's hashes does.
    read: fn(&str) -> Option<Parsed>,
    /// A hash of one of its schemes, without a label. Records store the style, so what each number
    /// means can never change. The caller checks that the text reads back.
    write: fn(&InnerHash, digest: &[u8], style: u32) -> Option<SecretText>,
    schemes: &'static [&'static HashScheme],
}

impl HashFamily {
    fn has(&self, inner: &InnerHash) -> bool {
        self.schemes.iter().any(|scheme| inner.is(scheme))
    }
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
        let text = text.trim_end_matches('\0');
        let mut hash = read(text)?;
        hash.spelling = spelling_of(&hash, text);
        Ok(hash)
    }
}

fn read(text: &str) -> Parsed {
    let (_, text) = split_label(text);
    let parsed = FAMILIES.iter().find_map(|family| (family.read)(text));
    parsed.unwrap_or(Err(FormatError::UnsupportedHash))
}

/// The label as a [`Spelling`] of style 0, and the rest of the text.
fn split_label(text: &str) -> (Spelling, &str) {
    let labelled = (1..).zip(LABELS).find_map(|(label, listed)| {
        let rest = strip_label(text, listed).filter(|rest| rest.starts_with('$'))?;
        let differs = listed.bytes().zip(text.bytes()).map(|(one, other)| u32::from(one != other));
        let case = (0..).zip(differs).map(|(place, bit)| bit << place).sum();
        Some((Spelling { style: 0, label, case }, rest))
    });
    labelled.unwrap_or((Spelling::default(), text))
}

/// The spelling that gives this text again, or else the one that differs only in Base64's padding.
fn spelling_of(hash: &ExistingHash, text: &str) -> Option<Spelling> {
    let (labelled, _) = split_label(text);
    let find = |is_same: fn(&str, &str) -> bool| {
        (0..STYLES).map(|style| Spelling { style, ..labelled }).find(|spelling| {
            write(&hash.inner, &hash.digest, *spelling).is_some_and(|ours| is_same(&ours, text))
        })
    };
    find(|ours, text| ours == text).or_else(|| find(|ours, text| unpadded(ours).eq(unpadded(text))))
}

fn unpadded(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').map(|field| field.trim_end_matches('='))
}

fn write(inner: &InnerHash, digest: &[u8], spelling: Spelling) -> Option<SecretText> {
    let label = match spelling.label.checked_sub(1) {
        Some(place) => LABELS.get(place as usize)?,
        None => "",
    };
    let mut families = FAMILIES.iter().filter(|family| family.has(inner));
    let text = families.find_map(|family| (family.write)(inner, digest, spelling.style))?;
    Some(join(&[&flip_case(label, spelling.case)?, &text]))
}

/// A hash's text and the name of its format, if that text reads back as the same hash.
pub(super) fn spell(
    inner: &InnerHash,
    digest: &[u8],
    spelling: Spelling,
) -> Option<(SecretText, &'static str)> {
    let text = write(inner, digest, spelling)?;
    let again = read(&text).ok()?;
    // No other library has the scheme of new records, which is Argon2id but for NFC.
    let is_same = (inner.is(again.inner.scheme) || inner.is(&argon2::NATIVE))
        && again.inner.cost_list() == inner.cost_list()
        && again.inner.salt == inner.salt
        && *again.digest == digest;
    is_same.then(|| (text, again.format()))
}

/// The likeliest spelling of a hash whose own is lost: of those that can hold it, the first with
/// the shortest secret, which is Django's if the salt looks like Django's.
fn respell(inner: &InnerHash, digest: &[u8]) -> Option<Spelling> {
    let all = (0..STYLES).map(|style| Spelling { style, ..Spelling::default() });
    all.filter(|spelling| spell(inner, digest, *spelling).is_some())
        .min_by_key(|spelling| secret_len(inner, *spelling))
}

/// How many random bytes top the salt up to about 128 bits. A salt counts only where its library
/// always draws it at random.
pub(super) fn secret_len(inner: &InnerHash, spelling: Spelling) -> usize {
    if inner.is(&argon2::NATIVE) {
        return 0;
    }
    if bcrypt::FAMILY.has(inner) {
        return bcrypt::secret_len(inner, spelling);
    }
    let is_djangos = match argon2::FAMILY.has(inner) {
        true => spelling.label == DJANGO_ARGON2_LABEL,
        false => can_shorten(inner) && spelling.style == DJANGO_STYLE,
    };
    match (is_djangos && inner.salt.iter().all(u8::is_ascii_alphanumeric), inner.salt.len()) {
        (true, 22) => 0,
        (true, 12) => 7,
        _ => 16,
    }
}

/// The same hash with only the start of its digest, where that is the function's shorter output.
pub(super) fn shortened(hash: &ExistingHash) -> Option<ExistingHash> {
    let digest = hash.digest.get(..SHORTENED_LEN).filter(|_| can_shorten(&hash.inner))?;
    let mut inner = hash.inner.clone();
    inner.digest_len = SHORTENED_LEN;
    rebuilt(&inner, digest, hash.spelling)
}

/// A hash from its parts, in this spelling if that can hold it.
pub(super) fn rebuilt(
    inner: &InnerHash,
    digest: &[u8],
    spelling: Option<Spelling>,
) -> Option<ExistingHash> {
    let spelling = spelling.filter(|spelling| spell(inner, digest, *spelling).is_some());
    let spelling = spelling.or_else(|| respell(inner, digest))?;
    let mut hash = read(&write(inner, digest, spelling)?).ok()?;
    hash.inner = inner.clone();
    hash.spelling = Some(spelling);
    Some(hash)
}

/// Whether it is too long for Django's own column, however short its salt.
pub(super) fn is_djangos_scrypt(hash: &ExistingHash) -> bool {
    let is_djangos = hash.spelling.is_some_and(|spelling| spelling.style == DJANGO_STYLE);
    is_djangos && hash.inner.is(&scrypt::SCRYPT)
}

fn can_shorten(inner: &InnerHash) -> bool {
    inner.is(&pbkdf2::PBKDF2) || inner.is(&scrypt::SCRYPT)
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
