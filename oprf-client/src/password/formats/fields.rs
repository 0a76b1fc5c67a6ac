//! The pieces that hash strings are made of.

use base64ct::{Base64ShaCrypt, Base64Unpadded, Encoding};
use zeroize::Zeroizing;

use super::FormatError;

pub(super) type SecretBytes = Zeroizing<Vec<u8>>;

pub(super) const BAD_COSTS: FormatError = FormatError::Damaged { part: "list of costs" };
pub(super) const BAD_DIGEST: FormatError = FormatError::Damaged { part: "digest" };
pub(super) const BAD_FIELD: FormatError = FormatError::Damaged { part: "salt or digest" };

/// Exactly `N` fields.
pub(super) fn split<const N: usize>(text: &str, separator: char) -> Result<[&str; N], FormatError> {
    let fields: Vec<_> = text.splitn(N + 1, separator).collect();
    fields.try_into().map_err(|_| FormatError::Damaged { part: "list of fields" })
}

pub(super) fn number(text: &str) -> Result<u32, FormatError> {
    text.parse().ok().filter(|_| !text.starts_with('+')).ok_or(BAD_COSTS)
}

/// The values in `a=1,b=2`, in the order of `names`. Another name, or one twice, is an error.
pub(super) fn named<'a, const N: usize>(
    list: &'a str,
    names: [&str; N],
) -> Result<[Option<&'a str>; N], FormatError> {
    let mut values = [None; N];
    for pair in list.split(',') {
        let (name, value) = pair.split_once('=').ok_or(BAD_COSTS)?;
        let index = names.iter().position(|known| *known == name).ok_or(BAD_COSTS)?;
        if values[index].replace(value).is_some() {
            return Err(BAD_COSTS);
        }
    }
    Ok(values)
}

pub(super) fn required(value: Option<&str>) -> Result<u32, FormatError> {
    number(value.ok_or(BAD_COSTS)?)
}

pub(super) fn decode<E: Encoding>(text: &str) -> Result<SecretBytes, FormatError> {
    let mut bytes = Zeroizing::new(vec![0; text.len()]);
    let len = E::decode(text, &mut bytes).map_err(|_| BAD_FIELD)?.len();
    bytes.truncate(len);
    Ok(bytes)
}

/// Base64 with or without padding, and also with the `.` that passlib writes for `+`.
pub(super) fn base64(text: &str) -> Result<SecretBytes, FormatError> {
    decode::<Base64Unpadded>(&Zeroizing::new(text.trim_end_matches('=').replace('.', "+")))
}

pub(super) fn hex(text: &str) -> Result<SecretBytes, FormatError> {
    let mut bytes = Zeroizing::new(vec![0; text.len() / 2]);
    hex::decode_to_slice(text, &mut bytes).map_err(|_| BAD_DIGEST)?;
    Ok(bytes)
}

/// A digest whose format fixes its length.
pub(super) fn exactly(len: usize, digest: SecretBytes) -> Result<SecretBytes, FormatError> {
    if digest.len() == len { Ok(digest) } else { Err(BAD_DIGEST) }
}

/// A digest in crypt's Base64, which lists the bytes at these places in turn.
pub(super) fn shuffled(text: &str, places: &[usize]) -> Result<SecretBytes, FormatError> {
    let listed = exactly(places.len(), decode::<Base64ShaCrypt>(text)?)?;
    let mut digest = Zeroizing::new(vec![0; places.len()]);
    for (place, byte) in places.iter().zip(listed.iter()) {
        digest[*place] = *byte;
    }
    Ok(digest)
}
