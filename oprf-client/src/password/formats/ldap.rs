//! LDAP's salted SHA: `{SSHA}`, `{SSHA256}` or `{SSHA512}`, then the digest and the salt in Base64.

use base64ct::Base64;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use zeroize::Zeroizing;

use super::fields::{BAD_FIELD, SecretText, base64, encode, flip_case, join};
use super::{HashFamily, Parsed, strip_label};
use crate::password::inner::{Coverage, HashScheme, InnerHash};
use crate::password::{Error, ExistingHash};

pub(super) const FAMILY: HashFamily =
    HashFamily { read, write, schemes: &[&SHA1, &SHA256, &SHA512] };

static SHA1: HashScheme = salted::<Sha1>(b'O', |_| "ldap-ssha", 20);
static SHA256: HashScheme = salted::<Sha256>(b'P', |_| "ldap-ssha256", 32);
static SHA512: HashScheme = salted::<Sha512>(b'Q', |_| "ldap-ssha512", 64);

/// What comes before the Base64, and the format's name.
static PREFIXES: [(&str, &str, &HashScheme); 3] = [
    ("{SSHA}", "ldap-ssha", &SHA1),
    ("{SSHA256}", "ldap-ssha256", &SHA256),
    ("{SSHA512}", "ldap-ssha512", &SHA512),
];

const fn salted<D: Digest>(
    code: u8,
    name: fn(&InnerHash) -> &'static str,
    len: usize,
) -> HashScheme {
    let digest_len = Some(len);
    HashScheme {
        code,
        name,
        cost_names: &[],
        digest_len,
        in_crypt: false,
        check: |_| Ok(()),
        run: run::<D>,
    }
}

fn read(text: &str) -> Option<Parsed> {
    PREFIXES.into_iter().find_map(|(label, format, scheme)| {
        let text = strip_label(text, label)?;
        let len = scheme.digest_len?;
        Some(base64(text).and_then(|both| {
            let parts = both.split_at_checked(len).filter(|(_, salt)| !salt.is_empty());
            let (digest, salt) = parts.ok_or(BAD_FIELD)?;
            let hash = ExistingHash::new(format, scheme, &[], salt, Zeroizing::new(digest.into()))?;
            Ok(hash.with_open_len(both.len()))
        }))
    })
}

/// The style has a bit for each letter of `SSHA` that is in lower case.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let (label, ..) = PREFIXES.iter().find(|(.., scheme)| inner.is(scheme))?;
    let both = Zeroizing::new([digest, &inner.salt].concat());
    Some(join(&[&flip_case(label, style << 1)?, &encode::<Base64>(&both)]))
}

fn run<D: Digest>(
    inner: &InnerHash,
    password: &[u8],
    digest: &mut [u8],
) -> Result<Coverage, Error> {
    digest.copy_from_slice(&D::new_with_prefix(password).chain_update(&inner.salt).finalize());
    Ok(Coverage::Whole)
}
