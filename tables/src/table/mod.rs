//! Tables as databases export them and spreadsheets save them.
//!
//! A table is cut into pieces that stay raw bytes, and only a hash in each is replaced, so the rest
//! keeps its encoding, quoting and line endings. The `csv` and `serde_json` crates give no such
//! positions in a stream, and `csv` cannot find the next row after a stray quote.

mod delimited;
mod detect;
mod hashes;
mod headings;
mod json;
mod kinds;
mod named;
mod piece;
mod rows;
#[cfg(test)]
mod tests;
mod tokens;

use std::fmt;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

pub use self::delimited::Delimited;
pub use self::hashes::Needed;
#[cfg(feature = "database")]
pub(crate) use self::headings::{is_suspect, stray_under};
pub use self::json::Json;
#[cfg(feature = "database")]
pub(crate) use self::named::Located;
pub use self::named::Named;
pub use self::piece::{Content, Piece, RecordPlace, Stray};
use crate::MAX_ROW_LEN;
use crate::error::SourceError;
use crate::event::{Finding, Place};

const SAMPLE_LEN: usize = 2 * MAX_ROW_LEN;

/// Where a table keeps its hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TableLayout {
    /// In a column.
    Delimited(Delimited),
    /// In a field.
    Json(Json),
}

/// Warnings about the rows that a layout takes for titles or the header.
pub type Doubts = Vec<(Place, Finding)>;
/// A table's pieces, in order.
pub type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece, SourceError>> + Send + 'a>;

/// What the user said about a table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// A heading, a number from 1, or a JSON field.
    pub column: Option<&'a str>,
    /// What splits the cells.
    pub separator: Option<u8>,
    /// How to read hashes that do not say what they are.
    pub named: Option<Named<'a>>,
}

/// A table's bytes. UTF-16 with a byte-order mark becomes UTF-8, and all else passes through.
pub fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source)
}

impl TableLayout {
    /// Finds the layout of a [`decoded`] table.
    pub fn detect(mut table: impl Read, hints: Hints<'_>) -> Result<(Self, Doubts), SourceError> {
        let mut start = Vec::with_capacity(SAMPLE_LEN);
        table.by_ref().take(SAMPLE_LEN as u64).read_to_end(&mut start)?;
        if start.is_empty() {
            return Err(SourceError::Empty);
        }
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(SourceError::Workbook);
        }
        if let Some(kind) = kinds::of_start(&start).filter(|_| hints.separator.is_none()) {
            return Err(SourceError::OtherKind(kind));
        }
        // Some hashes are padded with NULs, so those alone prove nothing.
        if start.contains(&0) && hashes::find(&start).next().is_none() {
            return Err(SourceError::Binary);
        }
        if hints.separator.is_none() && json::begins(&start) {
            return Ok((Self::Json(Json::detect(start.chain(table), hints)?), Doubts::new()));
        }
        let (delimited, doubts) = detect::layout(&start, hints)?;
        Ok((Self::Delimited(delimited), doubts))
    }

    /// Cuts the table into pieces, which in order are the whole table. Outside the column, a hash
    /// or record that is not as `needed` is reported as a stray. With `None`, any record will do.
    pub fn pieces<'a>(
        &'a self,
        table: impl Read + Send + 'a,
        needed: Option<Needed>,
    ) -> Pieces<'a> {
        match self {
            Self::Delimited(layout) => Box::new(layout.pieces(table, needed)),
            Self::Json(layout) => Box::new(layout.pieces(table, needed)),
        }
    }
}

impl fmt::Display for TableLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(json) => write!(f, "the JSON field {:?}", json::name(&json.field)),
            Self::Delimited(Delimited { column, header_line: 0, .. }) => {
                write!(f, "column {}; the table has no header", column + 1)
            }
            Self::Delimited(Delimited { column, header_line, .. }) => {
                write!(f, "column {}, below the header on line {header_line}", column + 1)
            }
        }
    }
}

/// A name without case, spaces or separators, so that "Password Hash" equals "password_hash".
fn bare(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter.is_whitespace() || "_-#".contains(letter), "")
}
