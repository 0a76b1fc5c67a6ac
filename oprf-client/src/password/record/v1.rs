//! Format 1, which is only read: a PHC string.
//!
//! ```text
//! $dmoprf$v=1$k=KEY,h=argon2id,hv=19,m=19456,t=2,p=1,l=32,n=nfc,r=NONCE$SALT$HASH
//! $dmoprf$v=1$k=KEY,h=bcrypt,hv=2y,c=12,l=23,n=none,r=NONCE$SALT$HASH
//! ```

use base64ct::{Base64Unpadded, Encoding};
use phc::{Output, ParamsString, PasswordHash};

use super::{Fields, LONG_NONCE_LEN, PREFIX};
use crate::password::FormatError;
use crate::password::formats::{argon2, bcrypt};
use crate::password::inner::InnerHash;

const HASH_LEN: usize = 32;
const BAD_PARAMETERS: FormatError = FormatError::Damaged { part: "list of parameters" };

pub(super) fn read(text: &str) -> Result<Fields, FormatError> {
    let Ok(PasswordHash { params, salt: Some(salt), hash: Some(hash), .. }) =
        PasswordHash::new(text)
    else {
        return Err(FormatError::Damaged { part: "PHC string" });
    };
    let nonce = params.get_str("r").and_then(|text| Base64Unpadded::decode_vec(text).ok());
    let nonce = nonce.filter(|nonce| nonce.len() == LONG_NONCE_LEN);
    let nonce = nonce.ok_or(FormatError::Damaged { part: "nonce" })?;
    let key_id = params.get_str("k").and_then(|id| id.parse().ok());
    let key_id = key_id.ok_or(FormatError::Damaged { part: "key id" })?;
    let (inner, spelling) = inner_hash(&params, &salt)?;
    if hash.len() != HASH_LEN {
        return Err(FormatError::Damaged { part: "hash" });
    }
    // Only the canonical spelling passes, which also rules out unknown and repeated parameters.
    let r = Base64Unpadded::encode_string(&nonce);
    if text != format!("{PREFIX}v=1$k={key_id},{spelling},r={r}${salt}${hash}") {
        return Err(BAD_PARAMETERS);
    }
    Ok(Fields { keys: vec![key_id], inner, nonce, hash: hash.as_bytes().to_vec(), masked: None })
}

/// The inner hash, and the one way to spell its parameters.
fn inner_hash(params: &ParamsString, salt: &[u8]) -> Result<(InnerHash, String), FormatError> {
    let text = |name| params.get_str(name).ok_or(BAD_PARAMETERS);
    let number = |name| params.get_decimal(name).ok_or(BAD_PARAMETERS);
    let name = text("h")?;
    let len = number("l")? as usize;
    if !(Output::MIN_LENGTH..=Output::MAX_LENGTH).contains(&len) {
        return Err(FormatError::Damaged { part: "digest length" });
    }
    if name == "bcrypt" {
        let version = text("hv")?;
        let cost = number("c")?;
        if !bcrypt::VERSIONS.contains(&version) {
            return Err(FormatError::UnsupportedHash);
        }
        let inner = InnerHash::new(&bcrypt::BCRYPT, &[cost], salt, len)?;
        return Ok((inner, format!("h=bcrypt,hv={version},c={cost},l={len},n=none")));
    }
    let cost = |name| number(name).map_err(|_| FormatError::Damaged { part: "list of costs" });
    let version = number("hv")?;
    let costs @ [m, t, p] = [cost("m")?, cost("t")?, cost("p")?];
    let (form, (scheme, costs)) = match (text("n")?, name, version) {
        ("nfc", "argon2id", 19) => ("nfc", (&argon2::NATIVE, costs.to_vec())),
        _ => ("none", argon2::variant((name, version), costs, 0)?),
    };
    let inner = InnerHash::new(scheme, &costs, salt, len)?;
    Ok((inner, format!("h={name},hv={version},m={m},t={t},p={p},l={len},n={form}")))
}
