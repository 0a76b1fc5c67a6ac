//! What to do, in this command's terms, about what `oprf-tables` reports.

use anyhow::anyhow;
use oprf_client::password::{FormatError, NotUnwrapped, Record};
use oprf_tables::{DatabaseError, Error, FileKind, Finding, SourceError};

use crate::failure::Failure;

pub(super) fn on_row(finding: &Finding) -> String {
    let advice = match finding {
        Finding::BadHash(FormatError::UnsupportedHash) => {
            "; `dmoprf password wrap --help` lists them"
        }
        Finding::BadHash(FormatError::NeedsFormat(_) | FormatError::HexForBase64) => {
            ". `wrap --format NAME` takes the name"
        }
        Finding::BadHash(FormatError::NeedsSalt) => ", by --salt-column",
        Finding::BadHash(FormatError::UnusedSalt) => {
            ". But the table has salts: give --salt-column their column, or '' if they are unrelated"
        }
        Finding::MayBeCut(len) => &format!(
            "; if `dmoprf password verify --unwrapped` accepts a known password for such a hash, \
             give --digest-length {len}"
        ),
        Finding::RecordTooLong { .. } => ", or give a wider column's --max-length",
        Finding::SharedCell => {
            "; remove that, or if the cells were split wrongly, give --separator"
        }
        Finding::Namesake => "; remove it, or if it is none, name the hashes with --column",
        Finding::SaltGone => "; put the salt back, or name its column with --salt-column",
        Finding::DigestElsewhere => "; wrap it too, with its --column and its --format",
        Finding::DoubtfulHeader => "; if it is the header, give --column its heading",
        Finding::HashInComment | Finding::CommentLikeAccount | Finding::TextAboveHeader => {
            ", or name the column with --column to let it pass"
        }
        Finding::PlainHash => ", which `dmoprf password wrap` hardens",
        Finding::Kept(NotUnwrapped::KeyRetired) => {
            ". `dmoprf server retire --undo` brings back one that is not destroyed"
        }
        Finding::ColumnTooNarrow { .. } => &format!(
            "; if need be widen it to {max}, and give --max-length {max}",
            max = Record::MAX_LEN
        ),
        _ => "",
    };
    format!("{finding}{advice}")
}

pub(super) fn on_source(error: &SourceError) -> &'static str {
    match error {
        SourceError::InvalidJson(..) => {
            "; mend it there, or if it is a table of rows, give --separator"
        }
        SourceError::OtherKind(kind) => on_kind(*kind),
        SourceError::TwoSeparators(_) => "; say which is right with --separator",
        SourceError::NoSuchColumn(_) => {
            "; give --column a name from the header or a number from 1, or leave it out"
        }
        SourceError::NoSaltColumn(_) | SourceError::SaltsAreHashes => {
            "; give --salt-column a heading, a number from 1, or in JSON a key beside the hash's"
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

fn on_kind(kind: FileKind) -> &'static str {
    match kind {
        FileKind::SqlDump => {
            "; work on the database itself, with --in-place URL --table TABLE --column COLUMN"
        }
        FileKind::Sqlite => "; give it as --in-place sqlite:PATH --table TABLE --column COLUMN",
        FileKind::Ldif => {
            ", whose server checks passwords itself and cannot read records. If your application \
             is to check them, export each uid and decoded userPassword as CSV, as \
             docs/spec/tables.md shows"
        }
        FileKind::Keycloak => {
            ", and Keycloak cannot read records. If your application is to check the passwords, \
             join each one's parts into a hash in a CSV table, as docs/spec/tables.md shows"
        }
        FileKind::Firebase => {
            ", whose scrypt takes a key that the file lacks. Wrap its digests in the general way of \
             docs/guide/other-hashes.md"
        }
    }
}

/// `subject` says what failed.
pub(super) fn database_failure(subject: &str, error: &DatabaseError) -> Failure {
    let advice = match error {
        DatabaseError::TooNarrow { width, longest, .. } => &format!(
            "; widen it to {}, or give --max-length {width} to leave those rows as they are",
            Record::MAX_LEN.max(*longest)
        ),
        _ => "",
    };
    let advised = anyhow!("{subject}: {error}{advice}");
    match error {
        DatabaseError::Failed(_) => advised.into(),
        _ => Failure::bad_input(advised),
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
        Error::Database(error) => database_failure("cannot use the database", &error),
        Error::Service(error) => super::failure(error),
        Error::Hardener(error) => match error.downcast() {
            Ok(error) => crate::server::failure(*error),
            Err(error) => anyhow!(error).into(),
        },
        Error::Locked(_) | Error::Disk { .. } => error.into(),
    }
}
