//! passlib's `$bcrypt-sha256$v=2,t=2b,r=COST$SALT$DIGEST`, and its older `$bcrypt-sha256$2a,COST$…`.

use base64ct::{Base64, Base64Bcrypt};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::bcrypt::{self, BASE, VERSIONS};
use super::fields::{BAD_COSTS, SecretText, decode, encode, join, number, split};
use super::{HashFamily, Parsed};
use crate::password::inner::{Coverage, HashScheme, InnerHash};
use crate::password::{Error, ExistingHash};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&FIRST, &SECOND] };

static FIRST: HashScheme = HashScheme { code: b'W', name: |_| NAME, run, ..BASE };
static SECOND: HashScheme = HashScheme { code: b'X', ..FIRST };

const NAME: &str = "passlib-bcrypt-sha256";
const START: &str = "$bcrypt-sha256$";

fn read(text: &str) -> Option<Parsed> {
    text.strip_prefix(START).map(|text| {
        let [list, salt, digest] = split(text, '$')?;
        let (scheme, parts) = match list.strip_prefix("v=2,t=") {
            Some(list) => (&SECOND, list.split_once(",r=")),
            None => (&FIRST, list.split_once(',')),
        };
        let (_, cost) = parts.filter(|(version, _)| VERSIONS.contains(version)).ok_or(BAD_COSTS)?;
        let salt = decode::<Base64Bcrypt>(salt)?;
        ExistingHash::new(NAME, scheme, &[number(cost)?], &salt, decode::<Base64Bcrypt>(digest)?)
    })
}

/// The style is bcrypt's version.
fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let version = VERSIONS.get(style as usize)?;
    let [cost] = inner.costs();
    let list = match inner.is(&FIRST) {
        true => format!("{version},{cost}"),
        false => format!("v=2,t={version},r={cost}"),
    };
    let [salt, digest] = [&inner.salt, digest].map(encode::<Base64Bcrypt>);
    Some(join(&[START, &list, "$", &salt, "$", &digest]))
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let hashed: Zeroizing<[u8; 32]> = Zeroizing::new(if inner.is(&FIRST) {
        Sha256::digest(password).into()
    } else {
        let key = encode::<Base64Bcrypt>(&inner.salt);
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes any key");
        mac.chain_update(password).finalize().into_bytes().into()
    });
    bcrypt::run(inner, encode::<Base64>(&*hashed).as_bytes(), digest)
}
