//! ASP.NET Identity's PBKDF2: bare Base64 of a version byte, any costs, the salt and the digest.

use base64ct::Base64;
use zeroize::Zeroizing;

use super::fields::{BAD_COSTS, BAD_FIELD, SecretText, base64, encode};
use super::pbkdf2::PBKDF2;
use super::{HashFamily, Parsed};
use crate::password::ExistingHash;
use crate::password::inner::InnerHash;

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&PBKDF2] };

/// These follow PBKDF2's other styles.
const V2_STYLE: u32 = 14;
const V3_STYLE: u32 = 15;
const V2_TEXT_LEN: usize = 68;
const V2_SALT_LEN: usize = 16;
/// SHA-1, and 1,000 rounds.
const V2_COSTS: [u32; 2] = [0, 1000];
/// The version byte 1, and the high bytes of the hash function's number.
const V3_START: &str = "AQAAAA";

fn read(text: &str) -> Option<Parsed> {
    if text.starts_with(V3_START) {
        return Some(version_3(text));
    }
    // Version 2 can be recognised only by its length and its first byte, zero.
    let fits = text.len() == V2_TEXT_LEN && text.starts_with('A') && text.ends_with("==");
    let bytes = fits.then(|| base64(text).ok()).flatten()?;
    let (salt, digest) = bytes.strip_prefix(&[0])?.split_at_checked(V2_SALT_LEN)?;
    let digest = Some(Zeroizing::new(digest.to_vec())).filter(|digest| digest.len() == 32)?;
    Some(ExistingHash::new("aspnet-v2", &PBKDF2, &V2_COSTS, salt, digest))
}

fn version_3(text: &str) -> Parsed {
    let bytes = base64(text)?;
    let (head, rest) = bytes[1..].split_first_chunk::<12>().ok_or(BAD_COSTS)?;
    let words = head.as_chunks().0;
    let [function @ 0..=2, rounds, salt_len] = [0, 1, 2].map(|at| u32::from_be_bytes(words[at]))
    else {
        return Err(BAD_COSTS);
    };
    let (salt, digest) = rest.split_at_checked(salt_len as usize).ok_or(BAD_FIELD)?;
    let digest = Zeroizing::new(digest.to_vec());
    Ok(ExistingHash::new("aspnet-v3", &PBKDF2, &[function, rounds], salt, digest)?.open_ended())
}

fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let [function, rounds] = inner.costs();
    let words = [function, rounds, inner.salt.len() as u32].map(u32::to_be_bytes);
    let head = match style {
        V2_STYLE => vec![0],
        V3_STYLE => [&[1], words.as_flattened()].concat(),
        _ => return None,
    };
    Some(encode::<Base64>(&Zeroizing::new([&head, &inner.salt, digest].concat())))
}
