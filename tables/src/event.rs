//! What a run tells its caller as it goes.

use std::fmt;
use std::time::Duration;

use oprf_client::password::{FormatError, NotUnwrapped, Record};

use crate::{DJANGO_COLUMN, MAX_CELLS, MAX_ROW_LEN};

/// A step in a run.
#[derive(Clone, Debug)]
pub enum Event {
    /// An earlier run's work is dropped, since its key is no longer the active one.
    Restarted,
    /// The reading of rows begins.
    Began,
    /// Something is wrong or doubtful at this place.
    Found(Place, Finding),
    /// An earlier run has done this many more bytes of the source.
    Skipped(usize),
    /// The earlier run's work ends after this many rows.
    Resumed(u64),
    /// More rows are done.
    Advanced {
        /// Their length in the source.
        bytes: usize,
        /// All rows so far.
        total_rows: u64,
    },
    /// The run waits this long for the client's rate.
    Throttled(Duration),
    /// The run waits this long for a place in the server's queue.
    Busy(Duration),
    /// The run fails, with this many rows kept for the next.
    Stopped(u64),
}

/// A position in a table.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Counted from 1.
    pub line: u64,
    /// Counted from 1, and given only if the line has several pieces.
    pub column: Option<u64>,
}

/// What is wrong with a row. It never quotes a cell, which may be a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum Finding {
    #[error("a quote is opened and not closed")]
    OpenQuote,
    #[error("the row is longer than {MAX_ROW_LEN} bytes, or a quote is opened and not closed")]
    RowTooLong,
    #[error("the row has more than {MAX_CELLS} cells")]
    TooManyCells,
    #[error("the row has no column {0}")]
    NoColumn(usize),
    #[error("text that is not valid UTF-16 became U+FFFD; put it right, or export as UTF-8")]
    NotUtf16,
    #[error("the hash is not UTF-8")]
    NotUtf8,
    #[error("bad hash: {0}")]
    BadHash(FormatError),
    #[error("bad hash: it shares its cell with other text")]
    SharedCell,
    #[error("bad hash: it is not a string, or is far too long")]
    NotAString,
    #[error("bad hash: it has escaped characters around it; remove them")]
    EscapesAround,
    #[error("the hash cannot be wrapped: {0}")]
    Unfit(FormatError),
    #[error(
        "its record would have {0} characters, and Django's column holds {DJANGO_COLUMN}; leave it \
         as it is, and its user's next login replaces it"
    )]
    TooLongForDjango(usize),
    /// Neither moving a record nor unwrapping it works without its pad.
    #[error(transparent)]
    Kept(NotUnwrapped),
    #[error("bad record: {0}")]
    BadRecord(FormatError),
    #[error(
        "the record is under a key that this tenant does not have; check the server and the tenant"
    )]
    ForeignKey,
    #[error("the row holds a second hash or record, which stays as it is")]
    SecondHash,
    #[error("this value has the key of the hashes but another path, and stays as it is")]
    Namesake,
    #[error("this is a plain hash")]
    PlainHash,
    #[error(
        "the record is full, since none may pass {} layers or {} characters; have the user log in, \
         or reset the password",
        Record::MAX_LAYERS,
        Record::MAX_LEN
    )]
    Full,
    #[error("with a layer the record would have {len} characters, and {column} holds {width}")]
    ColumnTooNarrow { len: usize, column: &'static str, width: usize },
    #[error("a comment holds a hash, which stays as it is; delete it")]
    HashInComment,
    #[error(
        "this comment may be an account, whose password or hash stays as it is; if so, delete it"
    )]
    CommentLikeAccount,
    #[error("the header could also be an account with a plaintext password, or a title")]
    DoubtfulHeader,
    #[error(
        "this row has text in the column of hashes, and is copied unchecked, as is all above the \
         header; check that no account is there"
    )]
    TextAboveHeader,
}

impl Finding {
    /// Whether this is only a doubt, which leaves the [`Tally`](crate::Tally) clean.
    pub fn is_warning(&self) -> bool {
        use Finding::{CommentLikeAccount, DoubtfulHeader, HashInComment, TextAboveHeader};
        matches!(self, HashInComment | CommentLikeAccount | DoubtfulHeader | TextAboveHeader)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ", column {column}"))
    }
}
