//! phpass's portable hashes: `$P$` in WordPress and `$H$` in phpBB, then a cost, a salt and a digest.
//!
//! Drupal's `$S$` is the same with SHA-512. A `U` before any of them says that Drupal made it from an
//! older MD5 hash of the password.

use base64ct::Base64ShaCrypt;
use md5::{Digest, Md5};
use sha2::Sha512;
use zeroize::Zeroizing;

use super::fields::{BAD_FIELD, SecretText, decode, encode, join, text_salt, to_hex};
use super::{HashFamily, Parsed, capped};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily =
    HashFamily { read, write, schemes: &[&PHPASS, &DRUPAL, &DRUPAL_OF_MD5, &PHPASS_OF_MD5] };

/// Costs: log₂ of the rounds.
static PHPASS: HashScheme = HashScheme {
    code: b'N',
    name: |_| "phpass",
    cost_names: &["log2_rounds"],
    digest_len: Some(16),
    in_crypt: false,
    check,
    run: run::<Md5>,
};
static DRUPAL: HashScheme = HashScheme {
    code: b'S',
    name: |_| "drupal",
    digest_len: Some(DRUPAL_DIGEST_LEN),
    run: run::<Sha512>,
    ..PHPASS
};
static DRUPAL_OF_MD5: HashScheme = HashScheme { code: b'T', run: run_on_md5::<Sha512>, ..DRUPAL };
static PHPASS_OF_MD5: HashScheme = HashScheme { code: b'U', run: run_on_md5::<Md5>, ..PHPASS };

/// What a hash starts with, and the format's name. The style is the place among a scheme's marks.
static MARKS: [(&str, &str, &HashScheme); 6] = [
    ("$P$", "phpass", &PHPASS),
    ("$H$", "phpass", &PHPASS),
    ("$S$", "drupal", &DRUPAL),
    ("U$S$", "drupal", &DRUPAL_OF_MD5),
    ("U$P$", "drupal", &PHPASS_OF_MD5),
    ("U$H$", "drupal", &PHPASS_OF_MD5),
];

const SALT_LEN: usize = 8;
/// Drupal cuts its text after this many digits, which hold 32 bytes and the next one's two low bits.
const DRUPAL_DIGITS: usize = 43;
const DRUPAL_DIGEST_LEN: usize = 33;

fn read(text: &str) -> Option<Parsed> {
    MARKS
        .into_iter()
        .find_map(|(mark, format, scheme)| Some(parse(format, scheme, text.strip_prefix(mark)?)))
}

fn parse(format: &'static str, scheme: &'static HashScheme, text: &str) -> Parsed {
    let (cost, rest) = text.split_at_checked(1).ok_or(BAD_FIELD)?;
    let (salt, digest) = rest.split_at_checked(SALT_LEN).ok_or(BAD_FIELD)?;
    // One digit of crypt's Base64, which puts the low bits first.
    let cost = decode::<Base64ShaCrypt>(&format!("{cost}."))?[0];
    let cut_digit = if scheme.digest_len == Some(DRUPAL_DIGEST_LEN) { "." } else { "" };
    let digest = decode::<Base64ShaCrypt>(&join(&[digest, cut_digit]))?;
    ExistingHash::new(format, scheme, &[cost.into()], salt.as_bytes(), digest)
}

fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let (mark, ..) = MARKS.iter().filter(|(.., scheme)| inner.is(scheme)).nth(style as usize)?;
    let [log_rounds] = inner.costs();
    let cost = encode::<Base64ShaCrypt>(&[log_rounds as u8]);
    let mut digest = encode::<Base64ShaCrypt>(digest);
    digest.truncate(DRUPAL_DIGITS);
    Some(join(&[mark, &cost[..1], text_salt(&inner.salt)?, &digest]))
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    let [log_rounds] = inner.costs();
    within("log2(rounds)", log_rounds, 7..=22)
}

fn run<D: Digest>(
    inner: &InnerHash,
    password: &[u8],
    digest: &mut [u8],
) -> Result<Coverage, Error> {
    let (password, coverage) = capped(password);
    let [log_rounds] = inner.costs();
    let next = |start: &[u8]| D::new_with_prefix(start).chain_update(password).finalize();
    let mut state = Zeroizing::new(next(&inner.salt).to_vec());
    for _ in 0..1_u32 << log_rounds {
        let hashed = next(&state);
        state.copy_from_slice(&hashed);
    }
    digest.copy_from_slice(&state[..digest.len()]);
    if let Some(cut) = digest.get_mut(DRUPAL_DIGEST_LEN - 1) {
        *cut &= 0b11;
    }
    Ok(coverage)
}

fn run_on_md5<D: Digest>(
    inner: &InnerHash,
    password: &[u8],
    digest: &mut [u8],
) -> Result<Coverage, Error> {
    let hashed = Zeroizing::new(<[u8; 16]>::from(Md5::digest(password)));
    run::<D>(inner, to_hex(&*hashed).as_bytes(), digest)
}
