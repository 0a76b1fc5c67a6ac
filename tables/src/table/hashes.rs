//! Finds hashes and records in raw bytes, where separators may be part of them.

use std::ops::Range;

use oprf_client::password::{ExistingHash, FormatError, Record};
use oprf_core::KeyId;

/// The length of the shortest hash, which is MD5-crypt with no salt.
const MIN_LEN: usize = 26;
/// No hash has more of `$ { , :` than the longest record. The limit keeps the search linear.
const MAX_MARKS: usize = 3 + 2 * Record::MAX_LAYERS;

/// What every hash or record in a table should become.
#[derive(Clone, Copy, Debug)]
pub enum Needed {
    /// A record that has this key.
    Key(KeyId),
    /// A plain hash.
    Hash,
}

impl From<KeyId> for Needed {
    fn from(key: KeyId) -> Self {
        Self::Key(key)
    }
}

/// Whether this is a record or a hash, even one whose costs are too high to accept.
pub(super) fn is_hash(text: &[u8]) -> bool {
    let Some(text) = str::from_utf8(text).ok().filter(|text| text.len() >= MIN_LEN) else {
        return false;
    };
    match text.parse::<ExistingHash>() {
        _ if text.len() > ExistingHash::MAX_LEN => false,
        Err(FormatError::UnsupportedHash) => {
            is_record(text.as_bytes()) && text.parse::<Record>().is_ok()
        }
        Err(FormatError::Damaged { .. }) => false,
        _ => true,
    }
}

/// The length of the hash or record that `bytes` starts with, if it does.
pub(super) fn len_at(bytes: &[u8]) -> Option<usize> {
    let (mut marks, mut len) = (0, 0);
    while len < bytes.len().min(ExistingHash::MAX_LEN) && marks <= MAX_MARKS {
        match bytes[len] {
            b',' | b':' if is_hash(&bytes[..len]) => return Some(len),
            b',' | b':' | b'$' | b'{' => marks += 1,
            byte if is_within_field(byte) => {}
            _ => break,
        }
        len += 1;
    }
    is_hash(&bytes[..len]).then_some(len)
}

/// The hashes and records anywhere in `bytes`.
pub(super) fn find(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at + MIN_LEN <= bytes.len() {
            let start = at;
            let begins = match bytes[at] {
                b'$' | b'{' => true,
                byte => byte.is_ascii_alphabetic() && (at == 0 || !is_within_field(bytes[at - 1])),
            };
            match begins.then(|| len_at(&bytes[at..])).flatten() {
                Some(len) => at += len,
                None => {
                    at += 1;
                    continue;
                }
            }
            return Some(start..at);
        }
        None
    })
}

/// Whether `bytes` has a hash or record anywhere that is not as `needed`.
pub(super) fn any_stray(bytes: &[u8], needed: Option<Needed>) -> bool {
    let lacks = |text: &[u8], key: KeyId| {
        let record = String::from_utf8_lossy(text).parse::<Record>();
        record.is_ok_and(|record| !record.key_ids().contains(&key))
    };
    let mut found = find(bytes).map(|span| &bytes[span]);
    found.any(|text| match needed {
        None => !is_record(text),
        Some(Needed::Key(key)) => !is_record(text) || lacks(text, key),
        Some(Needed::Hash) => is_record(text),
    })
}

pub(super) fn is_record(text: &[u8]) -> bool {
    let text = text.strip_prefix(b"{dmoprf}").unwrap_or(text);
    text.strip_prefix(b"$").unwrap_or(text).starts_with(b"dmoprf$")
}

fn is_within_field(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'.' | b'/' | b'+' | b'=' | b'}' | b'@' | b'_' | b'-')
}
