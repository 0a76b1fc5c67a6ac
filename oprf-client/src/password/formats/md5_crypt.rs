//! MD5-crypt: `$1$SALT$DIGEST`, and Apache's `$apr1$SALT$DIGEST`, which differs only in that mark.

use md5::{Digest, Md5};
use zeroize::Zeroizing;

use super::fields::{SecretText, join, shuffled, split, text_salt, to_shuffled};
use super::{HashFamily, Parsed, capped};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&CRYPT, &APACHE] };

static CRYPT: HashScheme = HashScheme {
    code: b'I',
    name: |_| "md5-crypt",
    cost_names: &[],
    digest_len: Some(16),
    in_crypt: true,
    check,
    run,
};
static APACHE: HashScheme = HashScheme { code: b'J', name: |_| "apr1", ..CRYPT };

const PLACES: [usize; 16] = [12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11];
const ROUNDS: usize = 1000;
const MAX_SALT_LEN: usize = 8;

fn read(text: &str) -> Option<Parsed> {
    [("md5-crypt", &CRYPT), ("apr1", &APACHE)].into_iter().find_map(|(format, scheme)| {
        Some(split(text.strip_prefix(mark(scheme))?, '$').and_then(|[salt, digest]| {
            ExistingHash::new(format, scheme, &[], salt.as_bytes(), shuffled(digest, &PLACES)?)
        }))
    })
}

fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let salt = text_salt(&inner.salt)?;
    (style == 0).then(|| join(&[mark(inner.scheme), salt, "$", &to_shuffled(digest, &PLACES)]))
}

fn mark(scheme: &HashScheme) -> &'static str {
    if scheme.code == APACHE.code { "$apr1$" } else { "$1$" }
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    within("salt's length", inner.salt.len() as u64, 0..=MAX_SALT_LEN)
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let (password, coverage) = capped(password);
    let salt = &inner.salt[..];
    let mixed = Md5::new_with_prefix(password).chain_update(salt).chain_update(password);
    let mixed = Zeroizing::new(<[u8; 16]>::from(mixed.finalize()));

    let mut first =
        Md5::new_with_prefix(password).chain_update(mark(inner.scheme)).chain_update(salt);
    for chunk in password.chunks(mixed.len()) {
        first.update(&mixed[..chunk.len()]);
    }
    let bits = usize::BITS - password.len().leading_zeros();
    for bit in 0..bits {
        first.update([if password.len() >> bit & 1 == 1 { 0 } else { password[0] }]);
    }
    digest.copy_from_slice(&first.finalize());

    for round in 0..ROUNDS {
        let (start, end) = if round % 2 == 1 { (password, &*digest) } else { (&*digest, password) };
        let mut next = Md5::new_with_prefix(start);
        if round % 3 != 0 {
            next.update(salt);
        }
        if round % 7 != 0 {
            next.update(password);
        }
        next.update(end);
        digest.copy_from_slice(&next.finalize());
    }
    Ok(coverage)
}
