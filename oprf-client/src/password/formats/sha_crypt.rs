//! SHA-crypt: `$5$SALT$DIGEST` and `$6$SALT$DIGEST`, each perhaps with `rounds=N$` before the salt.

use sha_crypt::{Params, sha256_crypt, sha512_crypt};
use zeroize::Zeroizing;

use super::fields::{SecretText, join, number, shuffled, split, text_salt, to_shuffled};
use super::{HashFamily, Parsed, capped};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&SHA256, &SHA512] };

/// Costs: the rounds.
static SHA256: HashScheme = HashScheme {
    code: b'K',
    name: |_| "sha256-crypt",
    cost_names: &["rounds"],
    digest_len: Some(32),
    in_crypt: true,
    check,
    run,
};
static SHA512: HashScheme =
    HashScheme { code: b'L', name: |_| "sha512-crypt", digest_len: Some(64), ..SHA256 };

const DEFAULT_ROUNDS: &str = "5000";
const MAX_ROUNDS: usize = 5_000_000;
const MAX_SALT_LEN: usize = 16;

fn read(text: &str) -> Option<Parsed> {
    let (format, scheme, len, rest) = match text.split_at_checked(3)? {
        ("$5$", rest) => ("sha256-crypt", &SHA256, 32, rest),
        ("$6$", rest) => ("sha512-crypt", &SHA512, 64, rest),
        _ => return None,
    };
    let stated = rest.strip_prefix("rounds=").and_then(|rest| rest.split_once('$'));
    let (rounds, rest) = stated.unwrap_or((DEFAULT_ROUNDS, rest));
    Some(split(rest, '$').and_then(|[salt, digest]| {
        let digest = shuffled(digest, &places(len))?;
        ExistingHash::new(format, scheme, &[number(rounds)?], salt.as_bytes(), digest)
    }))
}

/// Style 1 states the rounds.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let mark = if inner.is(&SHA256) { "$5$" } else { "$6$" };
    let [rounds] = inner.costs();
    let rounds = match style {
        0 => String::new(),
        1 => format!("rounds={rounds}$"),
        _ => return None,
    };
    let digest = to_shuffled(digest, &places(digest.len()));
    Some(join(&[mark, &rounds, text_salt(&inner.salt)?, "$", &digest]))
}

/// The text takes a byte from each third of the digest, in an order that rotates, then the rest.
fn places(len: usize) -> Vec<usize> {
    let third = len / 3;
    let step = if len == 32 { 1 } else { 2 };
    let triples = (0..third).flat_map(|index| {
        let mut triple = [index + 2 * third, index + third, index];
        triple.rotate_left(step * index % 3);
        triple
    });
    triples.chain(3 * third..len).collect()
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    let [rounds] = inner.costs();
    within("number of rounds", rounds, Params::ROUNDS_MIN as usize..=MAX_ROUNDS)?;
    within("salt's length", inner.salt.len() as u64, 0..=MAX_SALT_LEN)
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let (password, coverage) = capped(password);
    let [rounds] = inner.costs();
    let salt = &inner.salt;
    let params = Params::new(rounds).expect("they were checked");
    match inner.is(&SHA256) {
        true => digest.copy_from_slice(&*Zeroizing::new(sha256_crypt(password, salt, params))),
        false => digest.copy_from_slice(&*Zeroizing::new(sha512_crypt(password, salt, params))),
    }
    Ok(coverage)
}
