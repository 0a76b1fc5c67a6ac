//! What a run tells its caller as it goes.

use std::fmt;
use std::time::Duration;

use oprf_client::password::{FormatError, NotUnwrapped, Record};

use crate::{MAX_CELLS, MAX_ROW_LEN};

/// A step in a run.
#[derive(Clone, Debug)]
pub enum Event {
    /// An earlier run's work is dropped, since its key is no longer the active one.
    Restarted,
    /// The reading of rows begins.
    Began,
    /// A pass through a database's table begins.
    Pass {
        /// Counted from 1.
        number: u32,
        /// About the bytes that it will advance by.
        size: u64,
    },
    /// Something is wrong or doubtful at this place, so the [`Tally`](crate::Tally) is not clean.
    Found(Place, Finding),
    /// Something is doubtful at this place, but the tally stays clean, as when the column is named.
    Noted(Place, Finding),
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
#[derive(Clone, Debug)]
pub struct Place {
    /// Counted from 1. In a database, the row's number in the order of its key.
    pub line: u64,
    /// Counted from 1, and given only if the line has several pieces.
    pub column: Option<u64>,
    /// In a database, the row's primary key, as in `id=7`.
    pub key: Option<String>,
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
        "its salt is empty or not UTF-8, or has spaces around it or a backslash, and no quotes to \
         show that they belong to it"
    )]
    BadSalt,
    #[error("its hash would need a salt that the row no longer has, so it stays a record")]
    SaltGone,
    #[error("it is MySQL's PASSWORD(), a double SHA-1, which only a custom hash can wrap")]
    MySqlPassword,
    #[error(
        "its digest has {0} bytes, which no common library writes. If a narrow column cut it, no \
         password matches it"
    )]
    MayBeCut(usize),
    #[error(
        "its record would have {len} characters, and the column is taken to hold {width}; leave it \
         as it is, and its user's next login replaces it"
    )]
    RecordTooLong { len: usize, width: usize },
    #[error("it would become {len} characters, and the column holds {width}")]
    TooLong { len: usize, width: usize },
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
    #[error("by its name, a value outside the hashes may be a password, and stays as it is")]
    Namesake,
    #[error("by its name and its looks, a value outside the hashes is one too, and stays as it is")]
    DigestElsewhere,
    #[error("this is a plain hash")]
    PlainHash,
    #[error(
        "the record is full, since none may pass {} layers or {} characters; have the user log in, \
         or reset the password",
        Record::MAX_LAYERS,
        Record::MAX_LEN
    )]
    Full,
    #[error(
        "with a layer the record would have {len} characters, and the column is taken to hold {width}"
    )]
    ColumnTooNarrow { len: usize, width: usize },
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

impl Place {
    pub(crate) fn line(line: u64) -> Self {
        Self { line, column: None, key: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = &self.key {
            return write!(f, "row {key}");
        }
        write!(f, "line {}", self.line)?;
        self.column.map_or(Ok(()), |column| write!(f, ", column {column}"))
    }
}
