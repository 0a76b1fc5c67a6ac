//! Tells the cells of a header from those of an account, and what a heading says of its cells.

use super::piece::{Stray, has_no_password};
use super::{bare, hashes};

const HEADER_STEMS: [&str; 5] = ["pass", "hash", "pwd", "crypt", "digest"];
/// A cell made of these words alone is certainly a heading. A longer word comes before its
/// prefixes, since the first match wins.
const HEADER_WORDS: [&str; 13] = [
    "password",
    "passwd",
    "pass",
    "pwd",
    "pw",
    "hashed",
    "hash",
    "encrypted",
    "crypted",
    "crypt",
    "bcrypt",
    "digest",
    "user",
];
const PASSWORD_WORDS: [&str; 3] = ["password", "passwd", "pwd"];
/// How the name of a password's digest ends, and that of its salt or its reset token does not.
const DIGEST_WORDS: [&str; 8] =
    ["hash", "digest", "value", "hex", "md5", "sha1", "sha256", "sha512"];
/// The shortest digest in use, in hex. A heading seldom has so long a word.
const MIN_DIGEST_LEN: usize = 16;

/// A number, a date or an e-mail address, which no header has.
pub(super) fn is_datum(text: &[u8]) -> bool {
    let is_address =
        text.iter().skip(1).skip_while(|byte| **byte != b'@').any(|byte| *byte == b'.');
    is_address || text.iter().any(u8::is_ascii_digit) && !text.iter().any(u8::is_ascii_alphabetic)
}

/// Keeps an account from passing for the header when its cell is a password, or an unknown hash.
pub(super) fn is_heading(cell: &[u8]) -> bool {
    let text = heading(cell).to_lowercase();
    let has_word = HEADER_STEMS.iter().any(|stem| text.contains(stem));
    let is_plain = |letter: char| letter.is_alphanumeric() || " _-.:()[]'\u{a0}".contains(letter);
    let mut words = text.split(|letter: char| !letter.is_alphanumeric());
    !has_no_password(cell)
        && text.contains(char::is_alphabetic)
        && text.chars().all(is_plain)
        && match has_word {
            true => !text.ends_with(char::is_numeric) || words.count() > 1,
            false => {
                !text.contains(char::is_numeric)
                    && words.all(|word| word.chars().count() < MIN_DIGEST_LEN)
            }
        }
}

/// Whether a cell is nothing but the words of a heading, as `PasswordHash` is and `Passw0rd` is not.
pub(super) fn is_known_heading(cell: &[u8]) -> bool {
    let letters =
        heading(cell).to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let mut rest = letters.as_str();
    while let Some(after) = HEADER_WORDS.iter().find_map(|word| rest.strip_prefix(word)) {
        rest = after;
    }
    rest.is_empty() && !letters.is_empty()
}

/// A heading as text. Spreadsheets often save Latin-1, and `--column` must match such headings too.
pub(super) fn heading(text: &[u8]) -> String {
    str::from_utf8(text)
        .map_or_else(|_| text.iter().copied().map(char::from).collect(), str::to_owned)
}

/// Whether [`suspect`] may find anything under this heading.
pub(crate) fn is_suspect(name: &[u8]) -> bool {
    let bare = bare(&heading(name));
    names_secret(name) || PASSWORD_WORDS.iter().any(|word| bare.contains(word))
}

/// What a value outside the hashes may be, by the heading or the path of keys that it is under.
pub(super) fn suspect(name: &str, text: &[u8]) -> Option<Stray> {
    let name = bare(name);
    let last = name.rsplit('.').next().unwrap_or_default();
    let is_in_digest = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=-_:$".contains(byte);
    let is_digest = text.len() >= MIN_DIGEST_LEN
        && text.iter().all(is_in_digest)
        && text.iter().any(u8::is_ascii_digit)
        && PASSWORD_WORDS.iter().any(|word| name.contains(word))
        && DIGEST_WORDS.iter().chain(&PASSWORD_WORDS).any(|word| last.ends_with(word));
    let stray = match is_digest {
        true => Stray::Digest,
        false => names_secret(last.as_bytes()).then_some(Stray::Namesake)?,
    };
    (!has_no_password(text) && hashes::find(text).next().is_none()).then_some(stray)
}

/// The same for a database's other column, where only a hash or a digest counts.
#[cfg(feature = "database")]
pub(crate) fn stray_under(name: &str, text: &[u8]) -> Option<Stray> {
    let digest = || suspect(name, text).filter(|stray| *stray == Stray::Digest);
    hashes::any_stray(text, None).then_some(Stray::InAnotherColumn).or_else(digest)
}

/// Whether a heading or key is that of passwords or their hashes, and of nothing else.
pub(super) fn names_secret(name: &[u8]) -> bool {
    let lower = heading(name).to_lowercase();
    ["pass", "pw", "hash", "digest"].iter().any(|stem| lower.contains(stem))
        && is_known_heading(name)
}
