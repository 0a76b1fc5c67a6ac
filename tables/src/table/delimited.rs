//! The pieces of a table of rows and cells.

use std::io::Read;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::hashes::{self, Needed};
use super::headings::{is_known_heading, suspect};
use super::named::Located;
use super::piece::{Content, Piece, Quoting, RecordPlace, Stray, has_no_password, trimmed};
use super::rows::{Row, Rows};
use crate::error::SourceError;
use crate::event::{Finding, Place};

/// A table's separator, header and column of hashes.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
pub struct Delimited {
    pub(super) delimiter: u8,
    /// Counted from 0.
    pub(super) column: usize,
    /// The header's line, or 0 if there is none. Rows up to it hold no data.
    pub(super) header_line: u64,
    #[serde(default)]
    pub(super) named: Option<Located<usize>>,
    /// How many cells the first account has.
    #[serde(skip)]
    pub(super) width: usize,
    /// The other columns whose headings may be those of passwords.
    #[serde(skip)]
    pub(super) suspects: Vec<(usize, String)>,
}

/// Leaves out what only decides reports, and is not saved when a job is interrupted.
impl PartialEq for Delimited {
    fn eq(&self, other: &Self) -> bool {
        let key = |layout: &Self| (layout.delimiter, layout.column, layout.header_line);
        key(self) == key(other) && self.named == other.named
    }
}

impl Delimited {
    pub(super) fn pieces(
        &self,
        table: impl Read,
        needed: Option<Needed>,
    ) -> impl Iterator<Item = Result<Piece, SourceError>> {
        Rows::new(table, self.delimiter).map(move |row| Ok(self.piece(row?, needed)))
    }

    fn piece(&self, row: Row, needed: Option<Needed>) -> Piece {
        let content = match self.content(&row) {
            // An account that was commented out keeps its hash, which is as guessable as any.
            content @ (Content::Hash(..) | Content::Record(..)) => content,
            _ if row.is_comment() => Content::Comment,
            content => content,
        };
        let (before, after) = match &content {
            Content::Hash(_, slot) | Content::Record(_, slot) => {
                (&row.bytes[..slot.hash.start], &row.bytes[slot.hash.end..])
            }
            // It is reported already, or is the rest of an overlong row that was.
            Content::Bad(_) | Content::NoAccount => Default::default(),
            _ => (&row.bytes[..], &[][..]),
        };
        let stray =
            [before, after].iter().any(|rest| hashes::any_stray(rest, needed)).then(
                || match content {
                    _ if row.spans_lines() => Stray::AcrossLines,
                    Content::Comment => Stray::InComment,
                    _ => Stray::InAnotherColumn,
                },
            );
        let is_doubtful = matches!(content, Content::Comment) && self.is_like_account(&row);
        let stray = stray.or(is_doubtful.then_some(Stray::CommentLikeAccount));
        let is_account = !matches!(content, Content::NoAccount | Content::Comment);
        let may_be_suspect = is_account && !matches!(needed, Some(Needed::Hash));
        let stray = stray.or_else(|| may_be_suspect.then(|| self.suspect(&row))?);
        Piece { place: Place::line(row.line), bytes: row.bytes, content, stray }
    }

    fn suspect(&self, row: &Row) -> Option<Stray> {
        self.suspects.iter().find_map(|(column, name)| suspect(name, row.texts().nth(*column)?))
    }

    fn is_like_account(&self, row: &Row) -> bool {
        let may_be_secret = |cell| !has_no_password(cell) && !is_known_heading(cell);
        row.texts().count() >= self.width && row.texts().nth(self.column).is_some_and(may_be_secret)
    }

    /// The value of a salt's cell, unless that is in doubt. Every byte of a salt counts.
    fn exact(&self, row: &Row, cell: &Range<usize>, hash: &Range<usize>) -> Option<Vec<u8>> {
        if let Some(within) = row.within_quotes(cell) {
            return Some(Quoting::Quoted.read(&row.bytes[within])?.as_bytes().into());
        }
        let [text, hash] = [cell, hash].map(|cell| &row.bytes[cell.clone()]);
        let is_padded = |text: &[u8]| trimmed(text).len() < text.len();
        // Databases escape with backslashes between tabs, and spreadsheets do not.
        let may_be_escaped = self.delimiter == b'\t' && text.contains(&b'\\');
        let is_clear = !may_be_escaped && (is_padded(hash) || !is_padded(text));
        is_clear.then(|| text[trimmed(text)].into())
    }

    fn content(&self, row: &Row) -> Content {
        let cells = match &row.cells {
            _ if row.line <= self.header_line => return Content::NoAccount,
            Err(flaw) => return Content::Bad(flaw.clone()),
            Ok(_) if row.filled() == 0 => return Content::NoAccount,
            Ok(cells) => cells,
        };
        let Some(cell) = cells.get(self.column) else {
            return Content::Bad(Finding::NoColumn(self.column + 1));
        };
        let quoted = row.within_quotes(cell);
        let text = quoted.clone().unwrap_or(cell.clone());
        let exact = |column: &usize| self.exact(row, cells.get(*column)?, cell);
        let beside = self.named.as_ref().map(|named| named.beside(exact)).unwrap_or_default();
        let mut content = Content::of_cell(&row.bytes[text.clone()], text.start, &beside);
        if let Some(slot) = content.slot_mut() {
            slot.quoting = match (quoted, self.delimiter) {
                (Some(_), _) => Quoting::Quoted,
                (None, b':') => Quoting::Never,
                (None, separator) => Quoting::IfNeeded { cell: cell.clone(), separator },
            };
        }
        // A quote in a salt is doubled here, and hashed only once.
        if let Content::Hash(hash, slot @ RecordPlace { quoting: Quoting::Quoted, .. }) =
            &mut content
            && row.bytes[slot.hash.clone()].contains(&b'"')
        {
            match slot.quoting.read(&row.bytes[slot.hash.clone()]).map(|text| beside.read(&text)) {
                Some(Ok(meant)) => *hash = meant,
                _ => return Content::Bad(Finding::OpenQuote),
            }
        }
        content
    }
}
