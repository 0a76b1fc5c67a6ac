//! The pieces of a table of rows and cells.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::hashes::{self, Needed};
use super::headings::is_known_heading;
use super::piece::{Content, Piece, Quoting, RecordPlace, Stray, has_no_password};
use super::rows::{Row, Rows};
use crate::error::SourceError;
use crate::event::{Finding, Place};

/// A table's separator, header and column of hashes.
#[derive(Clone, Copy, Debug, Eq, Serialize, Deserialize)]
pub struct Delimited {
    pub(super) delimiter: u8,
    /// Counted from 0.
    pub(super) column: usize,
    /// The header's line, or 0 if there is none. Rows up to it hold no data.
    pub(super) header_line: u64,
    /// How many cells the first account has.
    #[serde(skip)]
    pub(super) width: usize,
}

/// Leaves out the width, which only decides warnings and is not saved when a job is interrupted.
impl PartialEq for Delimited {
    fn eq(&self, other: &Self) -> bool {
        let key = |layout: &Self| (layout.delimiter, layout.column, layout.header_line);
        key(self) == key(other)
    }
}

impl Delimited {
    pub(super) fn pieces(
        self,
        table: impl Read,
        needed: Option<Needed>,
    ) -> impl Iterator<Item = Result<Piece, SourceError>> {
        Rows::new(table, self.delimiter).map(move |row| Ok(self.piece(row?, needed)))
    }

    fn piece(self, row: Row, needed: Option<Needed>) -> Piece {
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
        Piece { place: Place { line: row.line, column: None }, bytes: row.bytes, content, stray }
    }

    fn is_like_account(self, row: &Row) -> bool {
        let may_be_secret = |cell| !has_no_password(cell) && !is_known_heading(cell);
        row.texts().count() >= self.width && row.texts().nth(self.column).is_some_and(may_be_secret)
    }

    fn content(self, row: &Row) -> Content {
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
        let mut content = Content::of_cell(&row.bytes[text.clone()], text.start);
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
            match slot.quoting.read(&row.bytes[slot.hash.clone()]).map(|text| text.parse()) {
                Some(Ok(meant)) => *hash = meant,
                _ => return Content::Bad(Finding::OpenQuote),
            }
        }
        content
    }
}
