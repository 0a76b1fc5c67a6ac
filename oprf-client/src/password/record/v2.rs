//! Format 2, which is packed to fit a column of 128 characters. `docs/spec/records.md` specifies
//! it.
//!
//! ```text
//! $dmoprf$v=2 $k=KEY, [$k=KEY,]… [_] [-] SCHEME COSTS… [LENGTH] [=] SALT NONCE‖HASH CHECKSUM
//! ```

use base64ct::{Base64Bcrypt, Encoding};

use super::{Fields, HASH_LEN, LONG_NONCE_LEN, NONCE_LEN};
use crate::password::limits::{MAX_PACKED_INNER_LEN, MAX_RECORD_LEN};
use crate::password::packed::{self, MALFORMED, take_mark};
use crate::password::{FormatError, formats};
use oprf_core::{KeyId, labels};

const START: &str = "$dmoprf$v=2";
pub(super) const KEY_MARK: &str = "$k=";
const LONG_NONCE_MARK: char = '_';
const CHECKSUM_DIGITS: usize = 4;
/// `$k=`, 16 hex digits and a comma.
const KEY_FIELD_LEN: usize = 20;
/// All of a record of two layers but its inner hash.
const FRAME_LEN: usize =
    START.len() + 2 * KEY_FIELD_LEN + digits_for(NONCE_LEN + HASH_LEN) + CHECKSUM_DIGITS;
const _: () = assert!(FRAME_LEN + MAX_PACKED_INNER_LEN == MAX_RECORD_LEN);

pub(super) fn write(Fields { keys, inner, nonce, hash, .. }: &Fields) -> String {
    let mut text = START.to_owned();
    text.extend(keys.iter().map(|key| format!("{KEY_MARK}{key},")));
    text.extend((nonce.len() == LONG_NONCE_LEN).then_some(LONG_NONCE_MARK));
    packed::write(inner, &mut text);
    text += &Base64Bcrypt::encode_string(&[nonce, &hash[..HASH_LEN]].concat());
    let checksum = checksum(&text);
    text + &checksum
}

pub(super) fn read(text: &str) -> Result<Fields, FormatError> {
    let (keys, mut rest) = open(text, START)?;
    let nonce_len = if take_mark(&mut rest, LONG_NONCE_MARK) { LONG_NONCE_LEN } else { NONCE_LEN };
    let (rest, both) = split_end(rest, digits_for(nonce_len + HASH_LEN)).ok_or(MALFORMED)?;
    let mut nonce = Base64Bcrypt::decode_vec(both).map_err(|_| MALFORMED)?;
    let hash = nonce.split_off(nonce_len);
    let inner = packed::read(rest, formats::schemes())?;

    let fields = Fields { keys, inner, nonce, hash, masked: None };
    // Only the canonical spelling passes.
    if fields.keys.is_empty() || write(&fields) != text {
        return Err(MALFORMED);
    }
    Ok(fields)
}

/// Checks the checksum, and gives the keys and what follows them.
pub(super) fn open<'a>(text: &'a str, start: &str) -> Result<(Vec<KeyId>, &'a str), FormatError> {
    let (checked, _) = split_end(text, CHECKSUM_DIGITS)
        .filter(|(checked, stated)| checksum(checked) == *stated)
        .ok_or(FormatError::Damaged { part: "text, which fails its checksum," })?;
    let mut rest = checked.strip_prefix(start).ok_or(MALFORMED)?;
    let mut keys = Vec::new();
    while let Some((key, after)) = rest.strip_prefix(KEY_MARK).and_then(|it| it.split_once(',')) {
        keys.push(key.parse().map_err(|_| FormatError::Damaged { part: "key id" })?);
        rest = after;
    }
    Ok((keys, rest))
}

pub(super) fn split_end(text: &str, len: usize) -> Option<(&str, &str)> {
    text.split_at_checked(text.len().checked_sub(len)?)
}

pub(super) const fn digits_for(bytes: usize) -> usize {
    (4 * bytes).div_ceil(3)
}

pub(super) fn checksum(text: &str) -> String {
    Base64Bcrypt::encode_string(&labels::RECORD_CHECKSUM.hash(&[text.as_bytes()])[..3])
}
