//! What to do, in this command's terms, about what `oprf-tables` reports.

use anyhow::anyhow;
use oprf_client::password::{FormatError, NotUnwrapped, Record};
use oprf_tables::{Error, Finding, SourceError};

use crate::failure::Failure;

pub(super) fn on_row(finding: &Finding) -> String {
    let advice = match finding {
        Finding::BadHash(FormatError::UnsupportedHash) => {
            "; `dmoprf password wrap --help` lists them"
        }
        Finding::SharedCell => {
            "; remove that, or if the cells were split wrongly, give --separator"
        }
        Finding::Namesake => "; name the field with --column",
        Finding::DoubtfulHeader => "; check it, and name the column with --column",
        Finding::PlainHash => ", which `dmoprf password wrap` hardens",
        Finding::Kept(NotUnwrapped::KeyRetired) => {
            ". `dmoprf server retire --undo` brings back one that is not destroyed"
        }
        Finding::ColumnTooNarrow { .. } => {
            &format!("; widen it to {max}, and give --max-length {max}", max = Record::MAX_LEN)
        }
        _ => "",
    };
    format!("{finding}{advice}")
}

pub(super) fn on_source(error: &SourceError) -> &'static str {
    match error {
        SourceError::InvalidJson(..) => {
            "; mend it there, or if it is a table of rows, give --separator"
        }
        SourceError::TwoSeparators(_) => "; say which is right with --separator",
        SourceError::NoSuchColumn(_) => {
            "; give --column a name from the header or a number from 1, or leave it out"
        }
        SourceError::NoSuchField(_) => {
            "; give --column a key, or keys with dots between, or leave it out"
        }
        SourceError::TwoColumns(..) | SourceError::TwoFields(..) => "; choose one with --column",
        SourceError::NoColumnOfHashes | SourceError::NoFieldOfHashes => {
            "; name it with --column to see what is wrong with each row"
        }
        _ => "",
    }
}

/// Gives an error its advice and its exit status.
pub(super) fn failure(error: Error) -> Failure {
    match error {
        Error::OutputExists(_) => {
            Failure::bad_input(anyhow!("{error}; move it, or choose another --output"))
        }
        Error::Damaged(..) => Failure::bad_input(anyhow!(
            "{error}; check the disk, then run the same command again to redo the rest"
        )),
        Error::Source(_) | Error::Unwritable(..) | Error::CannotResume(..) => {
            Failure::bad_input(error)
        }
        Error::Rotated | Error::KeyLost => {
            anyhow!("{error}; the same command starts afresh under the active key").into()
        }
        Error::Service(error) => super::failure(error),
        Error::Hardener(error) => match error.downcast() {
            Ok(error) => crate::server::failure(*error),
            Err(error) => anyhow!(error).into(),
        },
        Error::Locked(_) | Error::Disk { .. } => error.into(),
    }
}
