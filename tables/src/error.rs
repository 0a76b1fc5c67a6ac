//! Why a run fails, sorted by fault.

#![allow(missing_docs, reason = "each message says it")]

use std::io;
use std::path::PathBuf;

use oprf_client::password;

use crate::event::Place;

/// Why [`convert`](crate::convert()) wrote no table. What it had done stays for the next run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] SourceError),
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
    #[error("it is not valid JSON at {0}: {1}")]
    InvalidJson(Place, String),
    #[error("',' and {0:?} split its rows equally well")]
    TwoSeparators(char),
    #[error("its header has no column named {0:?}")]
    NoSuchColumn(String),
    #[error("it has no field named {0:?}")]
    NoSuchField(String),
    #[error("columns {0} and {1} both hold hashes")]
    TwoColumns(usize, usize),
    #[error("the fields {0:?} and {1:?} both hold hashes")]
    TwoFields(String, String),
    #[error("no column holds hashes of a known format near its start")]
    NoColumnOfHashes,
    #[error("no field holds hashes of a known format")]
    NoFieldOfHashes,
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
