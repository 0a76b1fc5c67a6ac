//! Finds a table's delimiter, header and column of hashes, and then each row's hash.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use anyhow::{Result, bail};
use oprf_client::password::{ExistingHash, FormatError, Record};
use oprf_core::service::KeyRing;
use serde::{Deserialize, Serialize};

use super::rows::{MAX_ROW_LEN, Row, Rows, is_hash, unquote};

/// The colon is for htpasswd and shadow files.
const DELIMITERS: [u8; 5] = *b",;\t|:";
const SAMPLE_LEN: usize = 4 * MAX_ROW_LEN;
const SAMPLE_ROWS: usize = 2000;
/// Sampling stops once it has met this many rows with hashes.
const SAMPLE_HASHES: usize = 100;
const HEADER_WORDS: [&str; 5] = ["pass", "hash", "pw", "crypt", "digest"];
/// The shortest digests in use: MySQL's old one in hex, and MD5 in Base64.
const MIN_HEX_LEN: usize = 16;
const MIN_BASE64_LEN: usize = 22;

/// Where a table keeps its hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) delimiter: u8,
    /// Counted from 0.
    pub(crate) column: usize,
    /// The header's line, or 0 if there is none. Rows up to it hold no data.
    pub(crate) header_line: u64,
}

/// What a row holds in the column of hashes.
pub(crate) enum Content {
    /// A title, the header or an empty row.
    NoData,
    /// A hash, and the place of its cell.
    Hash(ExistingHash, Range<usize>),
    /// A record under one of the tenant's keys, from an earlier run.
    Record,
    /// Why the row cannot be wrapped. It never quotes the cell, which may be a password.
    Bad(String),
}

impl Layout {
    /// Looks at the start of a table. `wanted` is the column's name or its number from 1.
    pub(crate) fn detect(table: impl Read, wanted: Option<&str>) -> Result<Self> {
        let mut start = Vec::new();
        table.take(SAMPLE_LEN as u64).read_to_end(&mut start)?;
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            bail!("it is a workbook or an archive; save the table as CSV");
        }
        // Ties go to the first delimiter.
        let sample = DELIMITERS
            .into_iter()
            .map(|delimiter| Sample::read(&start, delimiter))
            .min_by_key(|sample| Reverse((sample.hashes.len(), sample.names(wanted), sample.cells)))
            .expect("there are delimiters");
        match wanted {
            Some(wanted) => sample.named_layout(wanted),
            None => sample.evident_layout(),
        }
    }

    pub(crate) fn content(&self, row: &Row, keys: &KeyRing) -> Content {
        let cells = match &row.cells {
            _ if row.line <= self.header_line => return Content::NoData,
            Err(flaw) => return Content::Bad(flaw.to_string()),
            Ok(_) if row.texts().all(is_blank) => return Content::NoData,
            Ok(cells) => cells,
        };
        let Some(cell) = cells.get(self.column) else {
            return Content::Bad(format!("the row has no column {}", self.column + 1));
        };
        let text = String::from_utf8_lossy(unquote(&row.bytes[cell.clone()]));
        let problem = match text.parse() {
            Ok(hash) => return Content::Hash(hash, cell.clone()),
            Err(_) if text.is_empty() => return Content::Bad("the hash is missing".into()),
            Err(problem) => problem,
        };
        match text.parse::<Record>() {
            Ok(record) if keys.state(record.key_id()).is_some() => Content::Record,
            Ok(_) => Content::Bad(
                "the record is under a key that this tenant does not have; \
                 check the server and the tenant"
                    .into(),
            ),
            Err(FormatError::NotARecord) => Content::Bad(format!("bad hash: {problem}")),
            Err(problem) => Content::Bad(format!("bad record: {problem}")),
        }
    }

    /// Appends the row to `out`, with `record` in place of `cell`.
    pub(crate) fn splice(&self, row: &Row, cell: Range<usize>, record: &Record, out: &mut Vec<u8>) {
        // A record holds commas, and no other delimiter.
        let quoted = self.delimiter == b',' || row.bytes[cell.clone()].contains(&b'"');
        let quote = if quoted { "\"" } else { "" };
        out.extend(&row.bytes[..cell.start]);
        out.extend(format!("{quote}{record}{quote}").as_bytes());
        out.extend(&row.bytes[cell.end..]);
    }
}

/// The start of a table, as one delimiter splits it.
struct Sample {
    delimiter: u8,
    /// The rows before the first hash: titles, the header, and perhaps rows with bad hashes.
    preamble: Vec<Row>,
    /// For each row with hashes, their columns.
    hashes: Vec<Vec<usize>>,
    /// How many cells the first such row has, and how many it fills.
    cells: usize,
    width: usize,
}

impl Sample {
    fn read(start: &[u8], delimiter: u8) -> Self {
        let mut sample =
            Self { delimiter, preamble: Vec::new(), hashes: Vec::new(), cells: 0, width: 0 };
        for row in Rows::new(start, delimiter).flatten().take(SAMPLE_ROWS) {
            let columns = row.texts().enumerate().filter(|(_, text)| is_hash(text));
            let columns: Vec<_> = columns.map(|(column, _)| column).collect();
            if sample.hashes.is_empty() {
                (sample.cells, sample.width) = (row.texts().count(), filled(&row));
            }
            if !columns.is_empty() {
                sample.hashes.push(columns);
            } else if sample.hashes.is_empty() {
                sample.preamble.push(row);
            }
            if sample.hashes.len() == SAMPLE_HASHES {
                break;
            }
        }
        sample
    }

    fn names(&self, wanted: Option<&str>) -> bool {
        wanted.and_then(|name| self.find_name(name)).is_some()
    }

    fn find_name(&self, name: &str) -> Option<Layout> {
        let name = name.trim();
        let find = |same: &dyn Fn(&str) -> bool| {
            self.headers().find_map(|row| {
                let column = row.texts().position(|text| same(&decode(text)))?;
                Some(Layout { delimiter: self.delimiter, column, header_line: row.line })
            })
        };
        find(&|text| text == name)
            .or_else(|| find(&|text| !text.is_empty() && bare(text) == bare(name)))
    }

    /// The rows that could be the header. A title fills one cell only.
    fn headers(&self) -> impl Iterator<Item = &Row> {
        self.preamble.iter().filter(|row| filled(row) >= self.width.min(2))
    }

    fn named_layout(&self, wanted: &str) -> Result<Layout> {
        match (self.find_name(wanted), wanted.parse::<usize>()) {
            (Some(layout), _) => Ok(layout),
            (None, Ok(number @ 1..)) => Ok(self.layout(number - 1)),
            _ => bail!(
                "its header has no column named {wanted:?}; give --column a name from the header \
                 or a number from 1, or leave it out"
            ),
        }
    }

    fn evident_layout(&self) -> Result<Layout> {
        if let Some([first, second, ..]) =
            self.hashes.iter().map(Vec::as_slice).find(|row| row.len() > 1)
        {
            bail!(
                "columns {} and {} both hold hashes; choose one with --column",
                first + 1,
                second + 1
            );
        }
        let mut counts = BTreeMap::new();
        for column in self.hashes.iter().flatten() {
            *counts.entry(*column).or_insert(0) += 1;
        }
        match counts.into_iter().min_by_key(|(_, count)| Reverse(*count)) {
            Some((column, _)) => Ok(self.layout(column)),
            None => bail!(
                "no column holds Argon2 or bcrypt ($2a$, $2b$, $2y$) hashes near its start; \
                 name the column with --column to see what is wrong with each row"
            ),
        }
    }

    fn layout(&self, column: usize) -> Layout {
        // Data has begun by the first hash of any kind, so no header comes at or after it.
        let is_data = |row: &&Row| row.texts().nth(column).is_some_and(looks_like_hash);
        let data_line = self.preamble.iter().find(is_data).map_or(u64::MAX, |row| row.line);
        let headings = || {
            let heading =
                |row: &Row| Some((row.line, decode(row.texts().nth(column)?).to_lowercase()));
            self.headers()
                .filter_map(heading)
                .filter(|(line, text)| *line < data_line && could_be_heading(text))
        };
        let likely =
            headings().find(|(_, text)| HEADER_WORDS.iter().any(|word| text.contains(word)));
        // A heading in any language is unlikely to have digits.
        let possible = headings().find(|(_, text)| !text.contains(char::is_numeric));
        // An htpasswd file has no header.
        let header_line =
            likely.or(possible).filter(|_| self.delimiter != b':').map_or(0, |(line, _)| line);
        Layout { delimiter: self.delimiter, column, header_line }
    }
}

/// Keeps the first row of a table without a header from passing for one when its hash is bad.
fn could_be_heading(text: &str) -> bool {
    text.contains(char::is_alphabetic)
        && !text.contains(['$', '{', '=', '/'])
        && (text.len() < 32 || text.contains([' ', '_']))
}

/// Whether a cell seems to be a hash of any kind, even one that cannot be wrapped.
fn looks_like_hash(cell: &[u8]) -> bool {
    let is_hex = |run: &[u8]| run.len() >= MIN_HEX_LEN;
    // A long heading is Base64 too, but has a telling word, or one case and no digits.
    let is_base64 = |run: &[u8]| {
        let kinds = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
        let text = decode(run).to_lowercase();
        run.len() >= MIN_BASE64_LEN
            && kinds.into_iter().filter(|kind| run.iter().any(kind)).count() > 1
            // Two letters turn up by chance.
            && !HEADER_WORDS.iter().any(|word| word.len() > 2 && text.contains(word))
    };
    matches!(cell, [b'$' | b'{', ..])
        || cell.split(|byte| !byte.is_ascii_hexdigit()).any(is_hex)
        || cell
            .split(|byte| !byte.is_ascii_alphanumeric() && !b"+/.-_".contains(byte))
            .any(is_base64)
}

/// DOS ended its files with Ctrl-Z.
fn is_blank(text: &[u8]) -> bool {
    matches!(text, [] | [0x1a])
}

fn filled(row: &Row) -> usize {
    row.texts().filter(|text| !is_blank(text)).count()
}

/// A heading is in UTF-8, or else taken as Latin-1.
fn decode(text: &[u8]) -> String {
    str::from_utf8(text)
        .map_or_else(|_| text.iter().copied().map(char::from).collect(), str::to_owned)
}

/// What "Password Hash" and "password_hash" have in common.
fn bare(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter.is_whitespace() || "_-".contains(letter), "")
}
