//! bcrypt's `$2b$COST$…`, alone or behind the pre-hash of Django or WordPress.

use base64ct::{Base64, Base64Bcrypt, Encoding};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256, Sha384};
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use super::fields::{BAD_COSTS, BAD_FIELD, SecretText, decode, encode, join, number, split};
use super::{DJANGO_BCRYPT_LABEL, HashFamily, Parsed};
use crate::password::existing::Spelling;
use crate::password::inner::{Coverage, HashScheme, InnerHash};
use crate::password::limits::BCRYPT_COSTS;
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily =
    HashFamily { read, write, schemes: &[&BCRYPT, &DJANGO, &WORDPRESS] };

/// Three names for one function. `2x`, which marks the hashes of a buggy implementation, is
/// refused.
pub(in crate::password) const VERSIONS: [&str; 3] = ["2a", "2b", "2y"];
/// For a hash from an older record, which may stand in Django's column. It is written as style 0.
const LOST_STYLE: u32 = 48;
const DIGEST_LEN: usize = 23;
const SALT_LEN: usize = 16;
const SALT_DIGITS: usize = 22;
pub(in crate::password) const KEY_LEN: usize = 72;

pub(in crate::password) static BCRYPT: HashScheme = HashScheme { in_crypt: true, ..BASE };
static DJANGO: HashScheme =
    HashScheme { code: b'E', name: |_| "django-bcrypt-sha256", run: run_django, ..BASE };
static WORDPRESS: HashScheme =
    HashScheme { code: b'F', name: |_| "wordpress-bcrypt", run: run_wordpress, ..BASE };

pub(super) const BASE: HashScheme = HashScheme {
    code: b'D',
    name: |_| "bcrypt",
    cost_names: &["cost"],
    digest_len: Some(DIGEST_LEN),
    in_crypt: false,
    check,
    run,
};

/// What comes before `$2`, and the format's name.
static PREFIXES: [(&str, &str, &HashScheme); 3] = [
    ("", "bcrypt", &BCRYPT),
    ("bcrypt_sha256$", "django-bcrypt-sha256", &DJANGO),
    ("$wp", "wordpress-bcrypt", &WORDPRESS),
];

fn read(text: &str) -> Option<Parsed> {
    PREFIXES.into_iter().find_map(|(prefix, format, scheme)| {
        let rest = text.strip_prefix(prefix).filter(|rest| rest.starts_with("$2"))?;
        Some(parse(format, scheme, &rest[1..]))
    })
}

fn parse(format: &'static str, scheme: &'static HashScheme, text: &str) -> Parsed {
    let [version, cost, rest] = split(text, '$')?;
    if !VERSIONS.contains(&version) {
        return Err(FormatError::UnsupportedHash);
    }
    if cost.len() != 2 {
        return Err(BAD_COSTS);
    }
    let (salt, digest) = rest.split_at_checked(SALT_DIGITS).ok_or(BAD_FIELD)?;
    // Some libraries leave stray bits in the salt's last digit, which a strict decoder refuses. Two
    // more digits turn them into bytes, which are dropped.
    let salt = decode::<Base64Bcrypt>(&format!("{salt}.."))?;
    let digest = decode::<Base64Bcrypt>(digest)?;
    ExistingHash::new(format, scheme, &[number(cost)?], &salt[..SALT_LEN], digest)
}

/// The style is the version's place in [`VERSIONS`], plus 3 times the salt's four stray bits.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let (prefix, ..) = PREFIXES.iter().find(|(.., scheme)| inner.is(scheme))?;
    let style = if style == LOST_STYLE && inner.is(&BCRYPT) { 0 } else { style };
    let version = VERSIONS[style as usize % 3];
    let stray = u8::try_from(style / 3).ok()?.checked_mul(16)?;
    let salt = Base64Bcrypt::encode_string(&[&inner.salt[..], &[stray]].concat());
    let [cost] = inner.costs();
    let start = format!("{prefix}${version}${cost:02}$");
    Some(join(&[&start, &salt[..SALT_DIGITS], &encode::<Base64Bcrypt>(digest)]))
}

/// Many libraries let their caller choose the salt, so it counts for nothing. Django's column has
/// room for only 7 bytes.
pub(super) fn secret_len(inner: &InnerHash, spelling: Spelling) -> usize {
    let is_djangos = inner.is(&DJANGO) || spelling.label == DJANGO_BCRYPT_LABEL;
    if is_djangos || spelling.style == LOST_STYLE { 7 } else { 16 }
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    match inner.costs() {
        [cost] if !BCRYPT_COSTS.contains(&cost) => Err(FormatError::BcryptCost(cost)),
        _ if inner.salt.len() != SALT_LEN => Err(FormatError::Damaged { part: "salt" }),
        _ => Ok(()),
    }
}

pub(super) fn run(
    inner: &InnerHash,
    password: &[u8],
    digest: &mut [u8],
) -> Result<Coverage, Error> {
    // bcrypt's key is the password and a NUL, repeated or cut to 72 bytes.
    let mut key = Zeroizing::new([0; KEY_LEN]);
    for (byte, source) in key.iter_mut().zip(password.iter().chain(&[0]).cycle()) {
        *byte = *source;
    }
    let [cost] = inner.costs();
    let salt = inner.salt[..].try_into().expect("it was checked");
    digest.copy_from_slice(&Zeroizing::new(bcrypt::bcrypt(cost, salt, &*key))[..DIGEST_LEN]);

    // So "pw\0pw" has the same key as "pw". It must not match, or its record would replace the real
    // password's.
    let mut repeats = Choice::from(0);
    for end in 0..password.len().min(KEY_LEN) {
        let rest = &key[end + 1..];
        repeats |= key[end].ct_eq(&0) & rest.ct_eq(&key[..rest.len()]);
    }
    digest[0] ^= repeats.unwrap_u8();
    // At exactly 72 bytes the NUL is cut off, so the real password may be any longer one.
    Ok(if password.len() < KEY_LEN { Coverage::Whole } else { Coverage::Cut })
}

fn run_django(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let hashed = Zeroizing::new(<[u8; 32]>::from(Sha256::digest(password)));
    let mut text = Zeroizing::new([0; 64]);
    hex::encode_to_slice(hashed.as_slice(), &mut *text).expect("it has the length");
    run(inner, &*text, digest)
}

fn run_wordpress(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    // WordPress puts a password through PHP's `trim` when it is set, and again at each login.
    let is_kept = |byte: &u8| !b" \t\n\r\0\x0b".contains(byte);
    let end = password.iter().rposition(is_kept).map_or(0, |last| last + 1);
    let trimmed = &password[password.iter().position(is_kept).unwrap_or(0)..end];
    let mac = Hmac::<Sha384>::new_from_slice(b"wp-sha384").expect("HMAC takes any key");
    let hashed =
        Zeroizing::new(<[u8; 48]>::from(mac.chain_update(trimmed).finalize().into_bytes()));
    let mut text = Zeroizing::new([0; 64]);
    Base64::encode(&*hashed, &mut *text).expect("it has the length");
    run(inner, &*text, digest)?;
    Ok(if trimmed.len() == password.len() { Coverage::Whole } else { Coverage::Cut })
}
