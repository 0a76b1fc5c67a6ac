//! A piece of a table with at most one account in it, and what that account's cell holds.

use std::fmt;
use std::ops::Range;

use oprf_client::password::{ExistingHash, FormatError, Record, RecordForm};
use zeroize::Zeroizing;

use super::hashes;
use super::named::{Beside, is_null};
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
    /// Text in another cell or field, whose name is a password's.
    Namesake,
    /// What looks like a bare digest in another cell or field, whose name is a password's.
    Digest,
    /// Two stray quotes may have made several rows into one.
    AcrossLines,
}

/// Where in its piece a record goes.
#[derive(Debug)]
pub struct RecordPlace {
    pub(super) hash: Range<usize>,
    pub(super) quoting: Quoting,
    /// For a record, the form that it has.
    pub(crate) form: RecordForm,
}

/// How a cell holds text. A salt may have any character that prints.
#[derive(Debug)]
pub(super) enum Quoting {
    /// As it is, in an htpasswd or shadow file.
    Never,
    /// The cell has no quotes, and gains them for a text with a quote or this separator.
    IfNeeded {
        cell: Range<usize>,
        separator: u8,
    },
    /// The cell has quotes.
    Quoted,
    Json,
}

impl Quoting {
    /// What goes before a quote, and before itself.
    fn escape(&self) -> Option<u8> {
        match self {
            Self::Never => None,
            Self::IfNeeded { .. } | Self::Quoted => Some(b'"'),
            Self::Json => Some(b'\\'),
        }
    }

    /// The text that a cell spells with these bytes.
    pub(super) fn read(&self, written: &[u8]) -> Option<Zeroizing<String>> {
        let mut text = Zeroizing::new(Vec::with_capacity(written.len()));
        let mut bytes = written.iter().copied();
        while let Some(byte) = bytes.next() {
            text.push(if Some(byte) == self.escape() { bytes.next()? } else { byte });
        }
        Some(str::from_utf8(&text).ok()?.to_owned().into())
    }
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
    pub(crate) fn of_cell(cell: &[u8], start: usize, beside: &Beside) -> Self {
        let span = trimmed(cell);
        let text = &cell[span.clone()];
        if has_no_password(text) {
            return Self::NoPassword;
        }
        let is_hex = |rest: &[u8]| rest.len() == 40 && rest.iter().all(u8::is_ascii_hexdigit);
        if text.strip_prefix(b"*").is_some_and(is_hex) {
            return Self::Bad(Finding::MySqlPassword);
        }
        // A locked account's hash is as guessable as any, so it is wrapped behind its lock.
        let lock = lock_len(text);
        let (hash, text) = (start + span.start + lock..start + span.end, &text[lock..]);
        let readable = String::from_utf8_lossy(text);
        let slot = RecordPlace { hash, quoting: Quoting::Never, form: RecordForm::of(&readable) };
        if hashes::is_record(text) {
            return match readable.parse() {
                Ok(record) => Self::Record(record, slot),
                Err(problem) => Self::Bad(Finding::BadRecord(problem)),
            };
        }
        match beside.read(&readable) {
            // Some formats hash the salt as text. If it is not UTF-8, its original bytes are
            // unknown.
            Ok(_) if readable.as_bytes() != text => Self::Bad(Finding::NotUtf8),
            Ok(parsed) => Self::Hash(parsed, slot),
            Err(FormatError::UnsupportedHash) if hashes::find(text).next().is_some() => {
                Self::Bad(Finding::SharedCell)
            }
            Err(problem) => Self::Bad(beside.finding(problem)),
        }
    }

    /// Whether this is a hash that could be wrapped once its format is named.
    pub(crate) fn is_unnamed_hash(&self) -> bool {
        use FormatError::{HexForBase64, NeedsFormat};
        matches!(self, Self::Bad(Finding::BadHash(NeedsFormat(_) | HexForBase64)))
    }
}

/// Leaves out the bytes, which may hold a password.
impl fmt::Debug for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Piece").field("place", &self.place).finish_non_exhaustive()
    }
}

impl Piece {
    /// What is before and after the hash or record, or `None` if there is neither.
    pub fn around_record(&self) -> Option<[&[u8]; 2]> {
        let hash = &self.content.slot()?.hash;
        Some([&self.bytes[..hash.start], &self.bytes[hash.end..]])
    }

    /// The piece with `text` in place of any hash or record, quoted as the table needs.
    pub fn with(&self, text: &str) -> Zeroizing<Vec<u8>> {
        let bytes = &self.bytes;
        let Some(RecordPlace { hash, quoting, .. }) = self.content.slot() else {
            return bytes.clone().into();
        };
        let mut written = Zeroizing::new(Vec::with_capacity(2 * text.len()));
        for byte in text.bytes() {
            written.extend(quoting.escape().filter(|escape| [b'"', *escape].contains(&byte)));
            written.push(byte);
        }
        let needs_quotes = |separator| written.contains(separator) || written.contains(&b'"');
        match quoting {
            // Readers heed a quote only at a cell's start, and keep the spaces within it. So the
            // spaces go.
            Quoting::IfNeeded { cell, separator } if needs_quotes(separator) => {
                let lock = self.lock(cell, hash);
                [&bytes[..cell.start], b"\"", lock, &written, b"\"", &bytes[cell.end..]].concat()
            }
            _ => [&bytes[..hash.start], &written, &bytes[hash.end..]].concat(),
        }
        .into()
    }

    /// What a cell has between its first spaces and its hash.
    fn lock(&self, cell: &Range<usize>, hash: &Range<usize>) -> &[u8] {
        &self.bytes[cell.start + trimmed(&self.bytes[cell.clone()]).start..hash.start]
    }

    /// The text that `fits`, if `output` starts with this piece [`with`](Self::with) one, and the
    /// length of that start.
    pub(crate) fn read_back(
        &self,
        output: &[u8],
        fits: impl Fn(&str) -> bool,
    ) -> Option<(Zeroizing<String>, usize)> {
        let RecordPlace { hash, quoting, .. } = self.content.slot()?;
        let start = match quoting {
            Quoting::IfNeeded { cell, .. } if output.get(cell.start) == Some(&b'"') => {
                cell.start + 1 + self.lock(cell, hash).len()
            }
            _ => hash.start,
        };
        let (rest, after) = (output.get(start..)?, &self.bytes[hash.end..]);
        // A hash may hold the very byte that follows it, so each such place is tried.
        let may_end = |at: &usize| {
            rest.get(*at).is_none_or(|byte| *byte == b'"' || Some(byte) == after.first())
        };
        (0..=rest.len().min(ExistingHash::MAX_LEN)).filter(may_end).find_map(|end| {
            let text = quoting.read(&rest[..end]).filter(|text| fits(text))?;
            let expected = self.with(&text);
            output.starts_with(&expected).then(|| (text, expected.len()))
        })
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
    lock_len(text) == text.len() || is_djangos || is_null(text)
}
