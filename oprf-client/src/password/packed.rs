//! How record format 2 spells an inner hash.
//!
//! ```text
//! [-] SCHEME COSTS… [LENGTH] [=] SALT
//! ```

use base64ct::{Base64Bcrypt, Encoding};

use super::FormatError;
use super::inner::{DIGEST_LENS, HashScheme, InnerHash};
use super::limits::MAX_PACKED_INNER_LEN;

const CUT_AT_NUL_MARK: char = '-';
const BINARY_SALT_MARK: char = '=';
/// bcrypt's Base64 alphabet. Salts that are text, as in SHA-crypt and Django, use only these, and so
/// are stored as they are.
const DIGITS: &[u8; 64] = b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
/// Each digit of a number holds five bits. The sixth, this one, says that more digits follow.
const MORE: u32 = 32;

pub(super) const MALFORMED: FormatError = FormatError::Damaged { part: "list of fields" };

/// Refuses an inner hash whose record would be too long, now or under a second key.
pub(super) fn check_room(inner: &InnerHash) -> Result<(), FormatError> {
    let mut text = String::new();
    // `ExistingHash::cut_at_nul` may add its mark later.
    write(&inner.clone().with_cut_at_nul(true), &mut text);
    match text.len() {
        ..=MAX_PACKED_INNER_LEN => Ok(()),
        _ => Err(FormatError::TooLong),
    }
}

pub(super) fn write(inner: &InnerHash, text: &mut String) {
    text.extend(inner.cut_at_nul.then_some(CUT_AT_NUL_MARK));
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

pub(super) fn read(
    mut text: &str,
    mut schemes: impl Iterator<Item = &'static HashScheme>,
) -> Result<InnerHash, FormatError> {
    let cut_at_nul = take_mark(&mut text, CUT_AT_NUL_MARK);
    let (code, mut rest) = text.split_at_checked(1).ok_or(MALFORMED)?;
    let scheme = schemes.find(|scheme| code.as_bytes() == [scheme.code]);
    let scheme = scheme.ok_or(FormatError::NeedsUpgrade)?;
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
    Ok(InnerHash::new(scheme, &costs, &salt, digest_len)?.with_cut_at_nul(cut_at_nul))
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

pub(super) fn take_mark(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}
