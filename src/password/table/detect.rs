//! Finds a table's separator, column of hashes and header. `docs/tables.md` states the rules.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail};

use super::delimited::Delimited;
use super::piece::{has_no_password, lock_len};
use super::rows::{Row, Rows};
use super::{Hints, bare, hashes};

const USUAL_SEPARATORS: [u8; 3] = *b",;\t";
/// These also turn up within cells, as in `Bcrypt:HASH`. The colon is for htpasswd and shadow files.
const RARE_SEPARATORS: [u8; 2] = *b"|:";
const SAMPLE_ROWS: usize = 2000;
/// Sampling stops once it has met this many rows with hashes.
const SAMPLE_HASHES: usize = 100;
const HEADER_WORDS: [&str; 5] = ["pass", "hash", "pwd", "crypt", "digest"];
/// The shortest digest in use, in hex. A heading seldom has so long a word.
const MIN_DIGEST_LEN: usize = 16;

/// The layout of the table that begins with `start`, and a summary for the user.
pub(super) fn layout(start: &[u8], hints: Hints<'_>) -> Result<(Delimited, String)> {
    let all = [&USUAL_SEPARATORS[..], &RARE_SEPARATORS].concat();
    let separators = hints.separator.map_or(all, |given| vec![given]);
    // Ties go to the first separator.
    let sample = (separators.into_iter().map(|separator| Sample::read(start, separator)))
        .min_by_key(|sample| {
            let named = hints.column.and_then(|name| sample.find_name(name)).is_some();
            Reverse((named, sample.rows_split(), sample.hashes_set_apart()))
        })
        .expect("there are separators");
    let (column, header) = match hints.column {
        None => sample.evident_column().map(|column| (column, sample.header(column)))?,
        Some(name) => match (sample.find_name(name), name.parse::<usize>()) {
            (Some((column, line)), _) => (column, Some(Header { line, is_certain: true })),
            (None, Ok(number @ 1..)) => (number - 1, sample.header(number - 1)),
            _ => bail!(
                "its header has no column named {name:?}; give --column a name from the header \
                 or a number from 1, or leave it out"
            ),
        },
    };
    let mut summary = format!("wrapping column {}", column + 1);
    summary += &match header {
        None => "; the table has no header".into(),
        Some(Header { line, is_certain: true }) => format!(", below the header on line {line}"),
        Some(Header { line, .. }) => format!(
            ", below the header on line {line}\nwarning: that line could also be an account with \
             a plaintext password; check it, and name the column with --column"
        ),
    };
    let header_line = header.map_or(0, |header| header.line);
    Ok((Delimited { delimiter: sample.separator, column, header_line }, summary))
}

#[derive(Clone, Copy)]
struct Header {
    line: u64,
    is_certain: bool,
}

/// The start of a table, as one separator splits it.
struct Sample {
    separator: u8,
    /// The rows before the first hash: titles, the header, and perhaps accounts without hashes.
    preamble: Vec<Row>,
    /// The rows with hashes, and where those are.
    accounts: Vec<(Row, Vec<Range<usize>>)>,
}

impl Sample {
    fn read(start: &[u8], separator: u8) -> Self {
        let mut sample = Self { separator, preamble: Vec::new(), accounts: Vec::new() };
        for row in Rows::new(start, separator).flatten().take(SAMPLE_ROWS) {
            let spans: Vec<_> = hashes::find(&row.bytes).collect();
            if !spans.is_empty() && !row.is_comment() && row.filled() > 0 {
                sample.accounts.push((row, spans));
            } else if sample.accounts.is_empty() && row.filled() > 0 {
                sample.preamble.push(row);
            }
            if sample.accounts.len() == SAMPLE_HASHES {
                break;
            }
        }
        sample
    }

    /// How many rows with hashes the separator splits, and the row above them if it does any.
    fn rows_split(&self) -> usize {
        let splits = |row: &Row, spans: &[Range<usize>]| {
            let is_in_hash = |at| {
                spans
                    .get(spans.partition_point(|span| span.end <= at))
                    .is_some_and(|span| span.start <= at)
            };
            row.cells.iter().flatten().skip(1).any(|cell| !is_in_hash(cell.start - 1))
        };
        let mut above = self.preamble.iter().filter(|row| !row.is_comment());
        let count = self.accounts.iter().filter(|(row, spans)| splits(row, spans)).count();
        match count {
            _ if self.accounts.is_empty() => above.filter(|row| splits(row, &[])).count(),
            1.. if self.separator != b':' => {
                count + usize::from(above.next_back().is_some_and(|row| splits(row, &[])))
            }
            _ => count,
        }
    }

    /// How many hashes have a cell to themselves. For a rare separator, none does that comes after
    /// a usual one.
    fn hashes_set_apart(&self) -> usize {
        let counts = |(row, spans): &&(Row, Vec<Range<usize>>)| {
            let follows_usual =
                row.bytes[..spans[0].start].iter().any(|byte| USUAL_SEPARATORS.contains(byte));
            !(follows_usual && RARE_SEPARATORS.contains(&self.separator))
        };
        self.accounts.iter().filter(counts).map(|(row, _)| hash_columns(row).count()).sum()
    }

    fn evident_column(&self) -> Result<usize> {
        let mut counts = BTreeMap::<usize, (usize, usize)>::new();
        for (row, spans) in &self.accounts {
            let columns: Vec<_> = hash_columns(row).collect();
            if let [first, second, ..] = columns[..] {
                let (first, second) = (first + 1, second + 1);
                bail!("columns {first} and {second} both hold hashes; choose one with --column");
            }
            // A hash amid other text counts only in a tie, so that its rows get reported.
            let within = row.cells.iter().flatten().position(|cell| cell.contains(&spans[0].start));
            match (columns.first(), within) {
                (Some(column), _) => counts.entry(*column).or_default().0 += 1,
                (None, Some(column)) => counts.entry(column).or_default().1 += 1,
                (None, None) => {}
            }
        }
        match counts.into_iter().min_by_key(|(_, count)| Reverse(*count)) {
            Some((column, _)) => Ok(column),
            None => bail!(
                "no column holds hashes of a known format near its start; name the column with \
                 --column to see what is wrong with each row"
            ),
        }
    }

    /// The column with this heading, and the header's line.
    fn find_name(&self, name: &str) -> Option<(usize, u64)> {
        let name = name.trim();
        let find = |same: &dyn Fn(&str) -> bool| {
            self.wide_rows().find_map(|row| {
                Some((row.texts().position(|text| same(&heading(text)))?, row.line))
            })
        };
        find(&|text| text == name)
            .or_else(|| find(&|text| !text.is_empty() && bare(text) == bare(name)))
    }

    /// The rows that could be the header. A title fills one cell only.
    fn wide_rows(&self) -> impl Iterator<Item = &Row> {
        let width = self.accounts.first().map_or(0, |(row, _)| row.filled());
        self.preamble.iter().filter(move |row| row.filled() >= width.min(2))
    }

    fn header(&self, column: usize) -> Option<Header> {
        // An htpasswd file has no header.
        if self.separator == b':' {
            return None;
        }
        let model = self.accounts.first().map(|(row, _)| row);
        let model: Vec<_> = model.iter().flat_map(|row| row.texts().map(is_datum)).collect();
        let mut found = None;
        for row in self.wide_rows().filter(|row| !row.is_comment()) {
            let Some(cell) = row.texts().nth(column) else { continue };
            let text = heading(cell).to_lowercase();
            let has_word = text == "pw" || HEADER_WORDS.iter().any(|word| text.contains(word));
            if is_heading(&text, has_word) && !has_no_password(cell) && !row.texts().any(is_datum) {
                let header =
                    Header { line: row.line, is_certain: has_word || model.contains(&true) };
                if has_word {
                    return Some(header);
                }
                found = found.or(Some(header));
            }
            // Nothing above the header is reported, so no header comes below a likely account.
            let is_like_model =
                row.texts().zip(&model).all(|(text, datum)| !datum || is_datum(text));
            if is_like_model && !cell.is_empty() && row.filled() >= model.len().clamp(1, 2) {
                break;
            }
        }
        found
    }
}

fn hash_columns(row: &Row) -> impl Iterator<Item = usize> {
    let is_hash = |text: &[u8]| hashes::is_hash(&text[lock_len(text)..]);
    row.texts().enumerate().filter(move |(_, text)| is_hash(text)).map(|(column, _)| column)
}

/// A number, a date or an e-mail address, which no header has.
fn is_datum(text: &[u8]) -> bool {
    let is_address =
        text.iter().skip(1).skip_while(|byte| **byte != b'@').any(|byte| *byte == b'.');
    is_address || text.iter().any(u8::is_ascii_digit) && !text.iter().any(u8::is_ascii_alphabetic)
}

/// Keeps an account from passing for the header when its cell is a password, or an unknown hash.
fn is_heading(text: &str, has_word: bool) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || " _-.:()[]'\u{a0}".contains(letter);
    let mut words = text.split(|letter: char| !letter.is_alphanumeric());
    text.contains(char::is_alphabetic)
        && text.chars().all(is_plain)
        && match has_word {
            true => !text.ends_with(char::is_numeric) || words.count() > 1,
            false => {
                !text.contains(char::is_numeric)
                    && words.all(|word| word.chars().count() < MIN_DIGEST_LEN)
            }
        }
}

/// Bytes that are not UTF-8 are taken as Latin-1, to compare them with an argument.
fn heading(text: &[u8]) -> String {
    str::from_utf8(text)
        .map_or_else(|_| text.iter().copied().map(char::from).collect(), str::to_owned)
}
