//! Format 2, which is packed to fit a column of 128 characters. `docs/records.md` specifies it.
//!
//! ```text
//! $dmoprf$v=2 $k=KEY, [$k=KEY,]… [_] [-] SCHEME COSTS… [LENGTH] [=] SALT NONCE‖HASH CHECKSUM
//! ```

use base64ct::{Base64Bcrypt, Encoding};
use oprf_core::service::wire::labelled_hash;

use super::{Fields, HASH_LEN, LONG_NONCE_LEN, NONCE_LEN};
use crate::password::inner::{DIGEST_LENS, InnerHash};
use crate::password::{FormatError, formats};

const START: &str = "$dmoprf$v=2";
const KEY_MARK: &str = "$k=";
const LONG_NONCE_MARK: char = '_';
const CUT_AT_NUL_MARK: char = '-';
const BINARY_SALT_MARK: char = '=';
/// bcrypt's Base64, in which the salts of crypt and of Django are text already.
const DIGITS: &[u8; 64] = b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// A digit of a number holds five bits, and this one says that more digits follow.
const MORE: u32 = 32;
const CHECKSUM_DIGITS: usize = 4;
/// `$k=`, 16 hex digits and a comma.
const KEY_FIELD_LEN: usize = 20;

const MALFORMED: FormatError = FormatError::Damaged { part: "list of fields" };

pub(super) fn write(Fields { keys, inner, nonce, hash }: &Fields) -> String {
    let mut text = START.to_owned();
    text.extend(keys.iter().map(|key| format!("{KEY_MARK}{key},")));
    text.extend((nonce.len() == LONG_NONCE_LEN).then_some(LONG_NONCE_MARK));
    text.extend(inner.cut_at_nul.then_some(CUT_AT_NUL_MARK));
    write_inner(inner, &mut text);
    text += &Base64Bcrypt::encode_string(&[nonce, &hash[..HASH_LEN]].concat());
    let checksum = checksum(&text);
    text + &checksum
}

/// The length of a new record of this hash, once it has a second key.
pub(super) fn layered_len(inner: &InnerHash) -> usize {
    let mut text = START.to_owned();
    text.extend(inner.scheme.in_crypt.then_some(CUT_AT_NUL_MARK));
    write_inner(inner, &mut text);
    text.len() + 2 * KEY_FIELD_LEN + digits_for(NONCE_LEN + HASH_LEN) + CHECKSUM_DIGITS
}

pub(super) fn read(text: &str) -> Result<Fields, FormatError> {
    let (checked, _) = split_end(text, CHECKSUM_DIGITS)
        .filter(|(checked, stated)| checksum(checked) == *stated)
        .ok_or(FormatError::Damaged { part: "text, which fails its checksum," })?;
    let mut rest = checked.strip_prefix(START).ok_or(MALFORMED)?;
    let mut keys = Vec::new();
    while let Some((key, after)) = rest.strip_prefix(KEY_MARK).and_then(|it| it.split_once(',')) {
        keys.push(key.parse().map_err(|_| FormatError::Damaged { part: "key id" })?);
        rest = after;
    }
    let nonce_len = if take_mark(&mut rest, LONG_NONCE_MARK) { LONG_NONCE_LEN } else { NONCE_LEN };
    let cut_at_nul = take_mark(&mut rest, CUT_AT_NUL_MARK);
    let (rest, both) = split_end(rest, digits_for(nonce_len + HASH_LEN)).ok_or(MALFORMED)?;
    let mut nonce = Base64Bcrypt::decode_vec(both).map_err(|_| MALFORMED)?;
    let hash = nonce.split_off(nonce_len);
    let mut inner = read_inner(rest)?;
    inner.cut_at_nul = cut_at_nul && inner.scheme.in_crypt;

    let fields = Fields { keys, inner, nonce, hash };
    // One spelling for each record.
    if fields.keys.is_empty() || write(&fields) != text {
        return Err(MALFORMED);
    }
    Ok(fields)
}

fn write_inner(inner: &InnerHash, text: &mut String) {
    text.push(inner.scheme.code.into());
    let length = inner.scheme.digest_len.is_none().then(|| inner.digest_len - DIGEST_LENS.start());
    for mut number in inner.cost_list().iter().copied().chain(length.map(|length| length as u32)) {
        while number >= MORE {
            text.push(DIGITS[(MORE + number % MORE) as usize].into());
            number /= MORE;
        }
        text.push(DIGITS[number as usize].into());
    }
    if inner.salt.iter().all(|byte| byte.is_ascii_alphanumeric() || b"./".contains(byte)) {
        text.extend(inner.salt.iter().copied().map(char::from));
    } else {
        text.push(BINARY_SALT_MARK);
        *text += &Base64Bcrypt::encode_string(&inner.salt);
    }
}

fn read_inner(text: &str) -> Result<InnerHash, FormatError> {
    let (code, mut rest) = text.split_at_checked(1).ok_or(MALFORMED)?;
    let scheme = formats::schemes().find(|scheme| code.as_bytes() == [scheme.code]);
    let scheme = scheme.ok_or(FormatError::NeedsUpgrade { feature: "an inner hash" })?;
    let costs: Vec<_> =
        scheme.cost_names.iter().map(|_| take_number(&mut rest)).collect::<Result<_, _>>()?;
    let digest_len = match scheme.digest_len {
        Some(fixed) => fixed,
        None => DIGEST_LENS.start().saturating_add(take_number(&mut rest)? as usize),
    };
    let salt = match take_mark(&mut rest, BINARY_SALT_MARK) {
        true => Base64Bcrypt::decode_vec(rest).map_err(|_| MALFORMED)?,
        false => rest.into(),
    };
    InnerHash::new(scheme, &costs, &salt, digest_len)
}

fn take_number(rest: &mut &str) -> Result<u32, FormatError> {
    let mut number = 0;
    // Six digits hold more than any cap.
    for (place, digit) in (0..6).zip(rest.bytes()) {
        let value = DIGITS.iter().position(|known| *known == digit).ok_or(MALFORMED)? as u32;
        number += value % MORE * MORE.pow(place);
        if value < MORE {
            *rest = &rest[place as usize + 1..];
            return Ok(number);
        }
    }
    Err(MALFORMED)
}

fn take_mark(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn split_end(text: &str, len: usize) -> Option<(&str, &str)> {
    text.split_at_checked(text.len().checked_sub(len)?)
}

fn digits_for(bytes: usize) -> usize {
    (4 * bytes).div_ceil(3)
}

pub(super) fn checksum(text: &str) -> String {
    Base64Bcrypt::encode_string(&labelled_hash("record checksum", &[text.as_bytes()])[..3])
}
