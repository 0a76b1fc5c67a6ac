//! phpass's portable hashes: `$P$` in WordPress and `$H$` in phpBB, then a cost, a salt and a digest.

use base64ct::Base64ShaCrypt;
use md5::{Digest, Md5};

use super::fields::{BAD_FIELD, SecretText, decode, encode, join, text_salt};
use super::{HashFamily, Parsed, capped};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&PHPASS] };

/// Costs: log₂ of the rounds.
static PHPASS: HashScheme = HashScheme {
    code: b'N',
    name: |_| "phpass",
    cost_names: &["log2_rounds"],
    digest_len: Some(16),
    in_crypt: false,
    check,
    run,
};

const SALT_LEN: usize = 8;

fn read(text: &str) -> Option<Parsed> {
    text.strip_prefix("$P$").or(text.strip_prefix("$H$")).map(|text| {
        let (cost, rest) = text.split_at_checked(1).ok_or(BAD_FIELD)?;
        let (salt, digest) = rest.split_at_checked(SALT_LEN).ok_or(BAD_FIELD)?;
        // One digit of crypt's Base64, which puts the low bits first.
        let cost = decode::<Base64ShaCrypt>(&format!("{cost}."))?[0];
        let digest = decode::<Base64ShaCrypt>(digest)?;
        ExistingHash::new("phpass", &PHPASS, &[cost.into()], salt.as_bytes(), digest)
    })
}

fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let mark = ["$P$", "$H$"].get(style as usize)?;
    let [log_rounds] = inner.costs();
    let cost = encode::<Base64ShaCrypt>(&[log_rounds as u8]);
    Some(join(&[mark, &cost[..1], text_salt(&inner.salt)?, &encode::<Base64ShaCrypt>(digest)]))
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    let [log_rounds] = inner.costs();
    within("log2(rounds)", log_rounds, 7..=22)
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let (password, coverage) = capped(password);
    let [log_rounds] = inner.costs();
    let next = |start: &[u8]| Md5::new_with_prefix(start).chain_update(password).finalize();
    digest.copy_from_slice(&next(&inner.salt));
    for _ in 0..1_u32 << log_rounds {
        digest.copy_from_slice(&next(digest));
    }
    Ok(coverage)
}
