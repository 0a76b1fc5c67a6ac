//! Tells the cells of a header from those of an account.

use super::piece::has_no_password;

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
