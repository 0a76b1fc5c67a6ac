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
mod piece;
mod rows;
#[cfg(test)]
mod tests;
mod tokens;

use std::io::{self, Read};

use anyhow::{Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use oprf_core::service::KeyId;
use serde::{Deserialize, Serialize};

use self::delimited::Delimited;
use self::json::Json;
pub(super) use self::piece::{Content, Piece, Place, Stray};
use self::rows::MAX_ROW_LEN;

const SAMPLE_LEN: usize = 2 * MAX_ROW_LEN;

/// Where a table keeps its hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum TableLayout {
    Delimited(Delimited),
    Json(Json),
}

/// What the user said about a table.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hints<'a> {
    /// A heading, a number from 1, or a JSON field.
    pub(super) column: Option<&'a str>,
    pub(super) separator: Option<u8>,
}

/// A table's bytes. UTF-16 with a byte-order mark becomes UTF-8, and all else passes through.
pub(super) fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source)
}

impl TableLayout {
    /// Finds the layout, and says in a line or two what it is.
    pub(super) fn detect(mut table: impl Read, hints: Hints<'_>) -> Result<(Self, String)> {
        let mut start = Vec::with_capacity(SAMPLE_LEN);
        table.by_ref().take(SAMPLE_LEN as u64).read_to_end(&mut start)?;
        if start.is_empty() {
            bail!("it is empty; export the table again");
        }
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            bail!("it is a workbook or an archive; save the table as CSV");
        }
        // Some hashes are padded with NULs, so those alone prove nothing.
        if start.contains(&0) && hashes::find(&start).next().is_none() {
            bail!(
                "it holds NUL bytes and no hash, so it is binary, or UTF-16 without a byte-order \
                 mark; export it as UTF-8"
            );
        }
        if hints.separator.is_none() && json::begins(&start) {
            let json = Json::detect(start.chain(table), hints.column)?;
            let summary = json.to_string();
            return Ok((Self::Json(json), summary));
        }
        let (delimited, summary) = detect::layout(&start, hints)?;
        Ok((Self::Delimited(delimited), summary))
    }

    /// Cuts the table into pieces, which in order are the whole table. Outside the column, a hash
    /// is reported as a stray, and so is a record that lacks the `needed` key.
    pub(super) fn pieces<'a>(
        &'a self,
        table: impl Read + 'a,
        needed: Option<KeyId>,
    ) -> Box<dyn Iterator<Item = io::Result<Piece>> + 'a> {
        match self {
            Self::Delimited(layout) => Box::new(layout.pieces(table, needed)),
            Self::Json(layout) => Box::new(layout.pieces(table, needed)),
        }
    }
}

/// A name without case, spaces or separators, so that "Password Hash" equals "password_hash".
fn bare(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter.is_whitespace() || "_-#".contains(letter), "")
}
