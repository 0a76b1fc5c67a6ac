//! A piece of a table with at most one account in it, and what that account's cell holds.

use std::fmt;
use std::ops::Range;

use oprf_client::password::{ExistingHash, FormatError, Record};

use super::hashes;
use crate::event::{Finding, Place};

/// What Solaris and the BSDs put before a locked account's hash. Linux puts `!`.
const LOCK_WORDS: [&[u8]; 3] = [b"*LK*", b"*LOCKED*", b"*NP*"];
/// How many random letters and digits Django puts after the `!` of an unusable password.
const DJANGO_FILLER_LEN: usize = 40;

/// Part of a table, with at most one account in it.
pub struct Piece {
    /// Where it is.
    pub place: Place,
    /// Its bytes as the table has them.
    pub bytes: Vec<u8>,
    /// What it has in the column of hashes.
    pub content: Content,
    /// Set if the piece has a hash, or what may be a password, outside the column of hashes.
    pub stray: Option<Stray>,
}

/// What a piece has in the column of hashes.
#[derive(Debug)]
pub enum Content {
    /// A title, the header, an empty row or JSON's other fields.
    NoAccount,
    /// A comment with no account in it.
    Comment,
    /// An empty cell, or a mark such as `NULL` or `!`.
    NoPassword,
    /// A hash that can be wrapped.
    Hash(ExistingHash, RecordPlace),
    /// A record.
    Record(Record, RecordPlace),
    /// Why the cell cannot be wrapped.
    Bad(Finding),
}

/// Where a hash, or what may be a password, lies outside the column of hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stray {
    /// In another cell or field.
    InAnotherColumn,
    /// In a comment.
    InComment,
    /// A comment with an account's cells, and something unknown where the hash would be.
    CommentLikeAccount,
    /// A JSON value with the field's last key, at another path.
    UnderSameKey,
    /// Two stray quotes may have made several rows into one.
    AcrossLines,
}

/// Where in its piece a record goes.
#[derive(Debug)]
pub struct RecordPlace {
    pub(super) hash: Range<usize>,
    /// The cell, if a record's comma makes it need quotes.
    pub(super) to_quote: Option<Range<usize>>,
    /// For a record, whether it is in Django's form.
    pub(crate) lacks_dollar: bool,
}

impl Content {
    /// Where the hash or the record is, if there is one.
    pub(super) fn slot(&self) -> Option<&RecordPlace> {
        let (Self::Hash(_, slot) | Self::Record(_, slot)) = self else { return None };
        Some(slot)
    }

    pub(super) fn slot_mut(&mut self) -> Option<&mut RecordPlace> {
        let (Self::Hash(_, slot) | Self::Record(_, slot)) = self else { return None };
        Some(slot)
    }

    /// Reads a cell's text, which starts at `start` in its piece.
    pub(super) fn of_cell(cell: &[u8], start: usize) -> Self {
        let span = trimmed(cell);
        let text = &cell[span.clone()];
        if has_no_password(text) {
            return Self::NoPassword;
        }
        // A locked account's hash is as guessable as any, so it is wrapped behind its lock.
        let lock = lock_len(text);
        let (hash, text) = (start + span.start + lock..start + span.end, &text[lock..]);
        let slot = RecordPlace { hash, to_quote: None, lacks_dollar: !text.starts_with(b"$") };
        let readable = String::from_utf8_lossy(text);
        let problem = match readable.parse() {
            // Some formats hash the salt as text. If it is not UTF-8, its original bytes are
            // unknown.
            Ok(_) if readable.as_bytes() != text => {
                return Self::Bad(Finding::NotUtf8);
            }
            Ok(parsed) => return Self::Hash(parsed, slot),
            Err(problem) => problem,
        };
        match readable.parse::<Record>() {
            Ok(record) => Self::Record(record, slot),
            Err(FormatError::NotARecord)
                if problem == FormatError::UnsupportedHash
                    && hashes::find(text).next().is_some() =>
            {
                Self::Bad(Finding::SharedCell)
            }
            Err(FormatError::NotARecord) => Self::Bad(Finding::BadHash(problem)),
            Err(problem) => Self::Bad(Finding::BadRecord(problem)),
        }
    }
}

/// Leaves out the bytes, which may hold a password.
impl fmt::Debug for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Piece").field("place", &self.place).finish_non_exhaustive()
    }
}

impl Piece {
    /// What goes before and after the record, or `None` if there is no hash or record to replace.
    pub fn around_record(&self) -> Option<[Vec<u8>; 2]> {
        let RecordPlace { hash, to_quote, .. } = self.content.slot()?;
        let (cell, quote) = to_quote.as_ref().map_or((hash, &b""[..]), |cell| (cell, b"\""));
        let bytes = &self.bytes;
        Some([
            [&bytes[..cell.start], quote, &bytes[cell.start..hash.start]].concat(),
            [&bytes[hash.end..cell.end], quote, &bytes[cell.end..]].concat(),
        ])
    }
}

/// The text less its spaces, and the no-break spaces that pasting from a web page leaves.
pub(super) fn trimmed(text: &[u8]) -> Range<usize> {
    let mut span = 0..text.len();
    loop {
        match text[span.clone()] {
            [first, ..] if first.is_ascii_whitespace() => span.start += 1,
            [.., last] if last.is_ascii_whitespace() => span.end -= 1,
            [0xc2, 0xa0, ..] => span.start += 2,
            [.., 0xc2, 0xa0] => span.end -= 2,
            _ => return span,
        }
    }
}

pub(super) fn lock_len(text: &[u8]) -> usize {
    let word = LOCK_WORDS.iter().find(|word| text.starts_with(word)).map_or(0, |word| word.len());
    word + text[word..].iter().take_while(|byte| matches!(byte, b'!' | b'*')).count()
}

pub(super) fn has_no_password(text: &[u8]) -> bool {
    // Django's filler is not all hex digits. `!` and 40 of those is a locked SHA-1 hash.
    let is_djangos = text.strip_prefix(b"!").is_some_and(|filler| {
        filler.len() == DJANGO_FILLER_LEN
            && filler.iter().all(u8::is_ascii_alphanumeric)
            && !filler.iter().all(u8::is_ascii_hexdigit)
    });
    lock_len(text) == text.len()
        || is_djangos
        || text.eq_ignore_ascii_case(b"null")
        || text == b"\\N"
}
