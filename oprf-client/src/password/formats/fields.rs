//! The pieces that hash strings are made of.

use base64ct::{Base64ShaCrypt, Base64Unpadded, Encoding};
use zeroize::Zeroizing;

use super::FormatError;

pub(super) type SecretBytes = Zeroizing<Vec<u8>>;
pub(in crate::password) type SecretText = Zeroizing<String>;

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

/// Whether this is hex, and too long for Base64 to look like that by chance.
pub(super) fn is_hex(text: &str) -> bool {
    text.len() >= 32
        && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        && text.bytes().any(|byte| byte.is_ascii_digit())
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

/// Allocates once, and so leaves no unwiped copy.
pub(super) fn join(parts: &[&str]) -> SecretText {
    Zeroizing::new(parts.concat())
}

pub(super) fn encode<E: Encoding>(bytes: &[u8]) -> SecretText {
    Zeroizing::new(E::encode_string(bytes))
}

/// Unpadded Base64, or else passlib's, with `.` for `+`.
pub(super) fn to_base64(bytes: &[u8], has_dots: bool) -> SecretText {
    let text = encode::<Base64Unpadded>(bytes);
    if has_dots { Zeroizing::new(text.replace('+', ".")) } else { text }
}

pub(super) fn to_hex(bytes: &[u8]) -> SecretText {
    let mut text = vec![0; 2 * bytes.len()];
    hex::encode_to_slice(bytes, &mut text).expect("it has the length");
    Zeroizing::new(String::from_utf8(text).expect("hex is ASCII"))
}

/// The inverse of [`shuffled`].
pub(super) fn to_shuffled(digest: &[u8], places: &[usize]) -> SecretText {
    let listed: SecretBytes = Zeroizing::new(places.iter().map(|place| digest[*place]).collect());
    encode::<Base64ShaCrypt>(&listed)
}

/// A salt that its format writes as it is. It may not break a table's line.
pub(super) fn text_salt(salt: &[u8]) -> Option<&str> {
    str::from_utf8(salt).ok().filter(|text| !text.contains(char::is_control))
}

/// The mask for [`flip_case`] that turns `label` into the start of `text`.
pub(super) fn case_of(label: &str, text: &str) -> u32 {
    let differs = label.bytes().zip(text.bytes()).map(|(one, other)| u32::from(one != other));
    (0..).zip(differs).map(|(place, bit)| bit << place).sum()
}

/// Changes the case of character i if bit i of `mask` is set. `None` unless each is a letter.
pub(super) fn flip_case(label: &str, mask: u32) -> Option<String> {
    let mut bytes = label.as_bytes().to_vec();
    for place in (0..u32::BITS).filter(|place| mask >> place & 1 == 1) {
        *bytes.get_mut(place as usize).filter(|byte| byte.is_ascii_alphabetic())? ^= b'a' ^ b'A';
    }
    String::from_utf8(bytes).ok()
}
