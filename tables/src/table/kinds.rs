//! Knows the files that people take for tables, so that each gets one refusal and not one a line.

use super::rows::BOM;
use crate::error::FileKind;

/// How a dump's first statement begins.
const SQL_STARTS: [&str; 8] =
    ["INSERT INTO ", "CREATE ", "DROP ", "COPY ", "SET ", "PRAGMA ", "BEGIN", "LOCK TABLES "];
/// One of these follows, or it is a table with an odd title.
const SQL_STATEMENTS: [&str; 3] = ["INSERT INTO ", "CREATE TABLE ", "COPY "];

pub(super) fn of_start(start: &[u8]) -> Option<FileKind> {
    if start.starts_with(b"SQLite format 3\0") {
        return Some(FileKind::Sqlite);
    }
    let lines = || {
        let lines = start.strip_prefix(BOM).unwrap_or(start).split(|byte| *byte == b'\n');
        lines.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty() && !line.starts_with(b"#"))
    };
    let first = lines().next()?;
    let is_sql = (begins(first, &SQL_STARTS) || begins(first, &["--", "/*"]))
        && lines().any(|line| begins(line, &SQL_STATEMENTS));
    if is_sql || start.starts_with(b"PGDMP") {
        return Some(FileKind::SqlDump);
    }
    begins(first, &["dn: ", "dn:: ", "version: 1"]).then_some(FileKind::Ldif)
}

/// By the path to one of its strings, for an export with no hash of a known format.
pub(super) fn of_json_path(path: &str) -> Option<FileKind> {
    match path {
        ".users.localId" => Some(FileKind::Firebase),
        _ => path.ends_with(".credentials.secretData").then_some(FileKind::Keycloak),
    }
}

fn begins(line: &[u8], starts: &[&str]) -> bool {
    let head = |start: &str| line.get(..start.len());
    starts
        .iter()
        .any(|start| head(start).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes())))
}
