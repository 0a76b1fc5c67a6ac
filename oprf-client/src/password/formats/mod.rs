//! The formats of existing hashes, and the schemes behind them.
//!
//! A family is one file: a reader and a writer for its spellings, and any scheme that no other family has.
//! Adding one takes that file and its line in [`FAMILIES`]. A format that only lays out a salt and a
//! digest takes a row of [`layouts`] instead.

pub(super) mod argon2;
mod aspnet;
pub(super) mod bcrypt;
mod bcrypt_sha256;
pub(super) mod custom;
mod digests;
mod fields;
pub(super) mod layouts;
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

use base64ct::Base64;

pub(super) use self::fields::SecretText;
use self::fields::{BAD_FIELD, base64, case_of, encode, flip_case, is_hex, join};
use super::existing::Spelling;
use super::inner::{Coverage, HashScheme, InnerHash};
use super::{ExistingHash, FormatError, RecordForm};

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
    bcrypt_sha256::FAMILY,
    custom::FAMILY,
];

/// What Django, Spring Security, Dovecot and OpenLDAP put before an ordinary hash. Records store a
/// place in this list, so only append to it, up to 31.
pub(super) const LABELS: [&str; 21] = [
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
    "{scrypt}",
    "{scrypt@SpringSecurity_v5_8}",
    "{MD5}",
    "{ARGON2I.B64}",
    "{ARGON2ID.B64}",
    "{BLF-CRYPT.B64}",
    "{MD5-CRYPT.B64}",
    "{SHA256-CRYPT.B64}",
    "{SHA512-CRYPT.B64}",
];
/// After a label that ends so, the hash's whole text is in Base64.
const ENCODED_LABEL_END: &str = ".B64}";

/// How Spring Security's hashes start. It knows its labels in one case only.
const SPRING_STARTS: [&str; 9] = [
    "{argon2}",
    "{argon2@",
    "{bcrypt}",
    "{scrypt",
    "{pbkdf2",
    "{ldap}",
    "{MD5}{",
    "{SHA-1}",
    "{SHA-256}",
];
/// How the hashes start that end in Base64 of a length which hex could have.
const BASE64_STARTS: [&str; 11] = [
    "$argon2",
    "$pbkdf2",
    "pbkdf2_",
    "$scrypt$",
    "scrypt$",
    "{SMD5}",
    "{SSHA}",
    "{SSHA256}",
    "{SSHA384}",
    "{SSHA512}",
    "{ldap}{SSHA}",
];
/// The lengths in bytes that common libraries write.
const USUAL_ARGON2_DIGESTS: [usize; 3] = [16, 32, 64];
const USUAL_LDAP_SALTS: [usize; 3] = [4, 8, 16];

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
        if has_hex_for_base64(text) {
            return Err(FormatError::HexForBase64);
        }
        Ok(as_spelled(read(text)?, text))
    }
}

/// The hash, with what its text shows beside its values.
pub(super) fn as_spelled(mut hash: ExistingHash, text: &str) -> ExistingHash {
    hash.spelling = spelling_of(&hash, text);
    hash.form = form_of(&hash, text);
    // Base64's padding shows that the end is there.
    hash.may_be_cut = !text.ends_with('=') && has_unusual_len(&hash);
    hash
}

fn form_of(hash: &ExistingHash, text: &str) -> RecordForm {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if hash.format().starts_with("django-") || starts_with(&["argon2$", "bcrypt$"]) {
        RecordForm::Django
    } else if starts_with(&SPRING_STARTS) {
        RecordForm::Spring
    } else {
        RecordForm::Plain
    }
}

/// The start of a PBKDF2 or scrypt digest still verifies, so no length of theirs matters.
fn has_unusual_len(hash: &ExistingHash) -> bool {
    match hash.open_len() {
        Some(len) if argon2::FAMILY.has(&hash.inner) => !USUAL_ARGON2_DIGESTS.contains(&len),
        Some(_) if !can_shorten(&hash.inner) => !USUAL_LDAP_SALTS.contains(&hash.inner.salt.len()),
        _ => false,
    }
}

/// Hex is valid Base64, of other bytes.
fn has_hex_for_base64(text: &str) -> bool {
    let (_, text) = split_label(text);
    BASE64_STARTS.iter().any(|start| strip_label(text, start).is_some())
        && text.rsplit(['$', '}']).next().is_some_and(is_hex)
}

fn read(text: &str) -> Parsed {
    let (Spelling { label, .. }, mut unlabelled) = split_label(text);
    let decoded;
    if label_of(label).is_some_and(|label| label.ends_with(ENCODED_LABEL_END)) {
        decoded = base64(unlabelled)?;
        let inside = str::from_utf8(&decoded).ok().filter(|inside| inside.starts_with('$'));
        unlabelled = inside.ok_or(BAD_FIELD)?;
    }
    let parsed = FAMILIES.iter().find_map(|family| (family.read)(unlabelled));
    parsed.or_else(|| layouts::read(text)).unwrap_or(Err(FormatError::UnsupportedHash))
}

/// The label as a [`Spelling`] of style 0, and the rest of the text.
fn split_label(text: &str) -> (Spelling, &str) {
    let labelled = (1..).zip(LABELS).find_map(|(label, listed)| {
        let rest = strip_label(text, listed)
            .filter(|rest| rest.starts_with('$') || listed.ends_with(ENCODED_LABEL_END))?;
        Some((Spelling { style: 0, label, case: case_of(listed, text) }, rest))
    });
    labelled.unwrap_or((Spelling::default(), text))
}

/// The spelling that gives this text again, or else the one that differs only in Base64's padding.
fn spelling_of(hash: &ExistingHash, text: &str) -> Option<Spelling> {
    let layout = hash.spelling.filter(|spelling| layouts::of(*spelling).is_some());
    let labelled = layout.unwrap_or_else(|| split_label(text).0);
    let styles = layout.map_or(0..STYLES, |spelling| spelling.style..spelling.style + 1);
    let find = |is_same: fn(&str, &str) -> bool| {
        styles.clone().map(|style| Spelling { style, ..labelled }).find(|spelling| {
            write(&hash.inner, &hash.digest, *spelling).is_some_and(|ours| is_same(&ours, text))
        })
    };
    find(|ours, text| ours == text).or_else(|| find(|ours, text| unpadded(ours).eq(unpadded(text))))
}

fn unpadded(text: &str) -> impl Iterator<Item = &str> {
    text.split(['$', ':']).map(|field| field.trim_end_matches('='))
}

fn write(inner: &InnerHash, digest: &[u8], spelling: Spelling) -> Option<SecretText> {
    if let Some(layout) = layouts::of(spelling) {
        return layout.write(inner, digest, spelling);
    }
    let label = label_of(spelling.label)?;
    let mut families = FAMILIES.iter().filter(|family| family.has(inner));
    let mut text = families.find_map(|family| (family.write)(inner, digest, spelling.style))?;
    if label.ends_with(ENCODED_LABEL_END) {
        text = encode::<Base64>(text.as_bytes());
    }
    Some(join(&[&flip_case(label, spelling.case)?, &text]))
}

fn label_of(number: u32) -> Option<&'static str> {
    number.checked_sub(1).map_or(Some(""), |place| LABELS.get(place as usize).copied())
}

/// A hash's text and the name of its format, if that text reads back as the same hash.
pub(super) fn spell(
    inner: &InnerHash,
    digest: &[u8],
    spelling: Spelling,
) -> Option<(SecretText, &'static str)> {
    let text = write(inner, digest, spelling)?;
    // A layout writes only what it can hold, and its text alone may not say what it is.
    if let Some(layout) = layouts::of(spelling) {
        return Some((text, layout.name()));
    }
    let again = read(&text).ok()?;
    // No other library has the scheme of new records, which is Argon2id but for NFC.
    let is_same = (inner.is(again.inner.scheme) || inner.is(&argon2::NATIVE))
        && again.inner.cost_list() == inner.cost_list()
        && again.inner.salt == inner.salt
        && again.digest.len() == digest.len();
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
    if layouts::of(spelling).is_some() {
        return 16;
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
    // Its software reads one length only.
    if hash.spelling.and_then(layouts::of).is_some() {
        return None;
    }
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
    let (_, format) = spell(inner, digest, spelling)?;
    let digest = digest.to_vec().into();
    let hash = ExistingHash::new(format, inner.scheme, inner.cost_list(), &inner.salt, digest);
    let mut hash = hash.ok()?;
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
    let of_layouts = [&digests::DIGEST, &scrypt::NFKC_SCRYPT];
    FAMILIES.iter().flat_map(|family| family.schemes).copied().chain(of_layouts)
}

/// Whether many hashes like it may have one salt, and so one rate until they are wrapped.
pub(super) fn may_lack_salt(inner: &InnerHash) -> bool {
    let least = if inner.is(&digests::DIGEST) { 3 } else { 1 };
    inner.is(&custom::CUSTOM) || inner.salt.len() < least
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
