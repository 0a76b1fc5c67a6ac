//! Why a run fails, sorted by fault.

#![allow(missing_docs, reason = "each message says it")]

use std::io;
use std::path::PathBuf;

use oprf_client::password;

use crate::event::Place;

/// Why [`convert`](crate::convert()) did not finish. What it had done stays for the next run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("{0} exists")]
    OutputExists(PathBuf),
    #[error("cannot write {0}")]
    Unwritable(PathBuf, #[source] io::Error),
    #[error("{0} {1}; delete it to start afresh")]
    CannotResume(PathBuf, Obstacle),
    #[error("{0} was damaged at the table's {1}, and is now cut back to before that")]
    Damaged(PathBuf, Place),
    #[error("another run is writing {0}")]
    Locked(PathBuf),
    #[error("cannot {action} {path}")]
    Disk { action: &'static str, path: PathBuf, source: io::Error },
    #[error("the active key changed during the run")]
    Rotated,
    #[error("some of the new records are under a key that has been retired since")]
    KeyLost,
    #[error(transparent)]
    Service(#[from] password::Error),
    /// A [`Hardener`](crate::Hardener)'s own failure.
    #[error(transparent)]
    Hardener(Box<dyn std::error::Error + Send + Sync>),
}

/// Why a table cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a regular file, and must be read twice; save the table first")]
    NotAFile,
    #[error("it is empty; export the table again")]
    Empty,
    #[error("it is a workbook or an archive; save the table as CSV")]
    Workbook,
    #[error(
        "it holds NUL bytes and no hash, so it is binary, or UTF-16 without a byte-order mark; \
         export it as UTF-8"
    )]
    Binary,
    #[error("it is {0}")]
    OtherKind(FileKind),
    #[error("it is not valid JSON at {0}: {1}")]
    InvalidJson(Place, String),
    #[error("',' and {0:?} split its rows equally well")]
    TwoSeparators(char),
    #[error("its header has no column named {0:?}")]
    NoSuchColumn(String),
    #[error("it has no field named {0:?}")]
    NoSuchField(String),
    #[error("it has no column or key {0:?} for the salts")]
    NoSaltColumn(String),
    #[error("the salts and the hashes cannot have one column")]
    SaltsAreHashes,
    #[error("columns {0} and {1} both hold hashes")]
    TwoColumns(usize, usize),
    #[error("the fields {0:?} and {1:?} both hold hashes")]
    TwoFields(String, String),
    #[error("no column holds hashes of a known format near its start")]
    NoColumnOfHashes,
    #[error("no field holds hashes of a known format")]
    NoFieldOfHashes,
}

/// A file that holds hashes, but in no table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileKind {
    #[error("an SQL dump")]
    SqlDump,
    #[error("an SQLite database")]
    Sqlite,
    #[error("LDIF, from a directory")]
    Ldif,
    #[error("Keycloak's export of a realm")]
    Keycloak,
    #[error("Firebase's export of accounts")]
    Firebase,
}

/// Why a table in a database cannot be changed, or not all of it.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    /// The URL, the table or the column is at fault.
    #[error("{0}")]
    Unusable(String),
    /// The database cannot be reached, or refused a statement.
    #[error("{0}")]
    Failed(String),
    #[error(
        "the column holds {width} characters, and {misfits} records would have up to {longest}, so \
         nothing was written"
    )]
    TooNarrow { width: usize, misfits: u64, longest: usize },
    #[error(
        "the database stored something other than it was given, so that write was rolled back; \
         turn off the trigger or rule that changes the column"
    )]
    Altered,
    #[error(
        "each of {0} passes found more rows to change, so some are left; stop whatever writes such \
         values or keeps their rows locked, and run again"
    )]
    Restless(u32),
}

/// Why a run cannot take up the partial output that is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("is not a regular file")]
    NotAFile,
    #[error("has no note of its progress")]
    NoJournal,
    #[error("has a damaged note of its progress")]
    DamagedJournal,
    #[error("comes from a newer version")]
    NewerVersion,
    #[error("was made by another command, from another table or column, or with other options")]
    AnotherJob,
    #[error("was made for another server or tenant, or under a key that is now retired")]
    AnotherKey,
    #[error("was cut short")]
    CutShort,
    #[error("is not as the earlier run left it")]
    Altered,
}
