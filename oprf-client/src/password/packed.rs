//! How record format 2 spells an inner hash, in pieces that format 3 shares.
//!
//! ```text
//! [-] SCHEME COSTS… [LENGTH] [=] SALT
//! ```

use base64ct::{Base64Bcrypt, Encoding};

use super::FormatError;
use super::inner::{DIGEST_LENS, HashScheme, InnerHash};
use super::limits::MAX_PACKED_INNER_LEN;

pub(super) const CUT_AT_NUL_MARK: char = '-';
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
    numbers_of(inner).for_each(|number| write_number(number, text));
    write_salt(&inner.salt, text);
}

/// The costs, and then the digest's length unless the scheme fixes it.
pub(super) fn numbers_of(inner: &InnerHash) -> impl Iterator<Item = u32> {
    let length = inner.scheme.digest_len.is_none().then(|| inner.digest_len - DIGEST_LENS.start());
    inner.cost_list().iter().copied().chain(length.map(|length| length as u32))
}

pub(super) fn write_number(mut number: u32, text: &mut String) {
    while number >= MORE {
        text.push(DIGITS[(MORE + number % MORE) as usize].into());
        number /= MORE;
    }
    text.push(DIGITS[number as usize].into());
}

pub(super) fn write_salt(salt: &[u8], text: &mut String) {
    if salt.iter().all(|byte| byte.is_ascii_alphanumeric() || b"./".contains(byte)) {
        text.extend(salt.iter().copied().map(char::from));
    } else {
        text.push(BINARY_SALT_MARK);
        *text += &Base64Bcrypt::encode_string(salt);
    }
}

pub(super) fn read(
    mut text: &str,
    mut schemes: impl Iterator<Item = &'static HashScheme>,
) -> Result<InnerHash, FormatError> {
    let cut_at_nul = take_mark(&mut text, CUT_AT_NUL_MARK);
    let code = take_letter(&mut text)?;
    let scheme = schemes.find(|scheme| scheme.code == code).ok_or(FormatError::NeedsUpgrade)?;
    let (costs, digest_len) = read_numbers(scheme, || take_number(&mut text))?;
    Ok(InnerHash::new(scheme, &costs, &read_salt(text)?, digest_len)?.with_cut_at_nul(cut_at_nul))
}

/// The costs and the digest's length: the inverse of [`numbers_of`].
pub(super) fn read_numbers(
    scheme: &HashScheme,
    mut next: impl FnMut() -> Result<u32, FormatError>,
) -> Result<(Vec<u32>, usize), FormatError> {
    let costs = scheme.cost_names.iter().map(|_| next()).collect::<Result<_, _>>()?;
    let digest_len = match scheme.digest_len {
        Some(fixed) => fixed,
        None => DIGEST_LENS.start().saturating_add(next()? as usize),
    };
    Ok((costs, digest_len))
}

pub(super) fn read_salt(mut text: &str) -> Result<Vec<u8>, FormatError> {
    match take_mark(&mut text, BINARY_SALT_MARK) {
        true => Base64Bcrypt::decode_vec(text).map_err(|_| MALFORMED),
        false => Ok(text.into()),
    }
}

pub(super) fn take_letter(rest: &mut &str) -> Result<u8, FormatError> {
    let (letter, after) = rest.split_at_checked(1).ok_or(MALFORMED)?;
    *rest = after;
    Ok(letter.as_bytes()[0])
}

pub(super) fn take_number(rest: &mut &str) -> Result<u32, FormatError> {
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
