//! Finds a table's separator, column of hashes and header. `docs/spec/tables.md` states the rules.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::delimited::Delimited;
use super::headings::{heading, is_datum, is_heading, is_known_heading, is_suspect, names_secret};
use super::piece::lock_len;
use super::rows::{Row, Rows};
use super::{Doubts, Hints, bare, hashes};
use crate::error::SourceError;
use crate::event::{Finding, Place};

const USUAL_SEPARATORS: [u8; 3] = *b",;\t";
/// These also turn up within cells, as in `Bcrypt:HASH`. The colon is for htpasswd and shadow files.
const RARE_SEPARATORS: [u8; 2] = *b"|:";
const SAMPLE_ROWS: usize = 2000;
/// Sampling stops once it has met this many rows with hashes.
const SAMPLE_HASHES: usize = 100;
/// Sampling keeps about this many cells at most.
const SAMPLE_CELLS: usize = 1 << 18;
/// The cells in a row of a passwd file. One of them, the user's details, may hold commas.
const PASSWD_CELLS: usize = 7;

/// The layout of the table that begins with `start`.
pub(super) fn layout(start: &[u8], hints: Hints<'_>) -> Result<(Delimited, Doubts), SourceError> {
    let all = [&USUAL_SEPARATORS[..], &RARE_SEPARATORS].concat();
    let separators = hints.separator.map_or(all, |given| vec![given]);
    let mut comma_rank = None;
    // Ties go to the first separator.
    let (rank, sample) =
        (separators.into_iter().map(|separator| FirstRows::read(start, separator)))
            .map(|sample| {
                let named = hints.column.and_then(|name| sample.find_name(name)).is_some();
                let rank = (named, sample.rows_split());
                comma_rank = comma_rank.or((sample.separator == b',').then_some(rank));
                (rank, sample)
            })
            .min_by_key(|(rank, sample)| Reverse((*rank, sample.hashes_set_apart())))
            .expect("there are separators");
    // A record holds a comma, so a wrong guess here would add a cell to each row.
    if sample.separator != b',' && comma_rank == Some(rank) && sample.has_loose_commas() {
        return Err(SourceError::TwoSeparators(sample.separator.into()));
    }
    let (column, header) = match hints.column {
        None => sample.evident_column().map(|column| (column, sample.header(column)))?,
        Some(name) => match (sample.find_name(name), name.parse::<usize>()) {
            (Some((column, line)), _) => (column, Some(HeaderRow { line, is_certain: true })),
            (None, Ok(number @ 1..)) => (number - 1, sample.header(number - 1)),
            _ => return Err(SourceError::NoSuchColumn(name.into())),
        },
    };
    let mut doubts = Doubts::new();
    if let Some(HeaderRow { line, is_certain: false }) = header {
        doubts.push((Place::line(line), Finding::DoubtfulHeader));
    }
    let header_line = header.map_or(0, |header| header.line);
    if let Some(row) = sample.rows_filling(column).find(|row| row.line < header_line) {
        doubts.push((Place::line(row.line), Finding::TextAboveHeader));
    }
    let width = sample.accounts.first().map_or(0, |(row, _)| row.texts().count());
    let headings =
        sample.preamble.iter().filter(|row| row.line == header_line).flat_map(Row::texts);
    let suspects = headings.enumerate().filter(|(at, text)| *at != column && is_suspect(text));
    let suspects = suspects.map(|(at, text)| (at, heading(text))).collect();
    let locate = |name: &str| match (sample.find_name(name), name.parse::<usize>()) {
        (Some((other, _)), _) => Ok(other),
        (None, Ok(number @ 1..)) => Ok(number - 1),
        _ => Err(SourceError::NoSaltColumn(name.into())),
    };
    let named = hints.named.map(|named| named.locate(locate)).transpose()?;
    if named.as_ref().is_some_and(|named| named.columns[0] == Some(column)) {
        return Err(SourceError::SaltsAreHashes);
    }
    let delimiter = sample.separator;
    Ok((Delimited { delimiter, column, header_line, named, width, suspects }, doubts))
}

#[derive(Clone, Copy)]
struct HeaderRow {
    line: u64,
    is_certain: bool,
}

/// The start of a table, as one separator splits it.
struct FirstRows {
    separator: u8,
    /// The rows before the first hash: titles, the header, and perhaps accounts without hashes.
    preamble: Vec<Row>,
    /// The rows with hashes, and where those are.
    accounts: Vec<(Row, Vec<Range<usize>>)>,
}

impl FirstRows {
    fn read(start: &[u8], separator: u8) -> Self {
        let mut sample = Self { separator, preamble: Vec::new(), accounts: Vec::new() };
        let mut cells = 0;
        for row in Rows::new(start, separator).flatten().take(SAMPLE_ROWS) {
            cells += row.cells.as_ref().map_or(0, Vec::len);
            let spans: Vec<_> = hashes::find(&row.bytes).collect();
            if !spans.is_empty() && !row.is_comment() && row.filled() > 0 {
                sample.accounts.push((row, spans));
            } else if sample.accounts.is_empty() && row.filled() > 0 && cells <= SAMPLE_CELLS {
                sample.preamble.push(row);
            }
            let enough = if cells > SAMPLE_CELLS { 1 } else { SAMPLE_HASHES };
            if sample.accounts.len() >= enough {
                break;
            }
        }
        sample
    }

    /// A separator's score: the rows with hashes that it splits, plus one if it also splits the row
    /// above them, which may be the header. With no hashes, any rows that it splits.
    fn rows_split(&self) -> usize {
        let splits = |row: &Row, spans: &[Range<usize>]| {
            row.cells.iter().flatten().skip(1).any(|cell| !is_within(spans, cell.start - 1))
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

    /// How many hashes have a cell to themselves. A rare separator gets no credit for a row in
    /// which a usual one comes before the hash.
    fn hashes_set_apart(&self) -> usize {
        let counts = |(row, spans): &&(Row, Vec<Range<usize>>)| {
            let follows_usual =
                row.bytes[..spans[0].start].iter().any(|byte| USUAL_SEPARATORS.contains(byte));
            !(follows_usual && RARE_SEPARATORS.contains(&self.separator))
        };
        self.accounts.iter().filter(counts).map(|(row, _)| hash_columns(row).count()).sum()
    }

    /// Whether an account has a comma outside its hashes, and outside cells in quotes or brackets.
    fn has_loose_commas(&self) -> bool {
        self.accounts.iter().any(|(row, spans)| {
            let is_loose = |cell: &Range<usize>| {
                let text = row.bytes[cell.clone()].trim_ascii();
                !matches!(text, [b'"', .., b'"'] | [b'{', .., b'}'] | [b'[', .., b']'])
                    && cell.clone().any(|at| row.bytes[at] == b',' && !is_within(spans, at))
            };
            let is_passwd = self.separator == b':' && row.texts().count() >= PASSWD_CELLS;
            !is_passwd && row.cells.iter().flatten().any(is_loose)
        })
    }

    fn evident_column(&self) -> Result<usize, SourceError> {
        let mut counts = BTreeMap::<usize, (usize, usize)>::new();
        for (row, spans) in &self.accounts {
            let columns: Vec<_> = hash_columns(row).collect();
            if let [first, second, ..] = columns[..] {
                return Err(SourceError::TwoColumns(first + 1, second + 1));
            }
            // A hash amid other text counts only in a tie, so that its rows get reported.
            let within = row.cells.iter().flatten().position(|cell| cell.contains(&spans[0].start));
            match (columns.first(), within) {
                (Some(column), _) => counts.entry(*column).or_default().0 += 1,
                (None, Some(column)) => counts.entry(column).or_default().1 += 1,
                (None, None) => {}
            }
        }
        let commonest = counts.into_iter().min_by_key(|(_, count)| Reverse(*count));
        let column = commonest.map(|(column, _)| column).or_else(|| self.only_secret_heading());
        column.ok_or(SourceError::NoColumnOfHashes)
    }

    /// Bare digests look like salts, ids and tokens, so only a heading can point them out.
    fn only_secret_heading(&self) -> Option<usize> {
        let header = self.preamble.iter().find(|row| row.filled() > 1).or(self.preamble.first())?;
        let mut columns = header.texts().enumerate().filter(|(_, text)| names_secret(text));
        columns.next().filter(|_| columns.next().is_none()).map(|(column, _)| column)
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

    /// The rows that could be the header, or an account with a password in this column.
    fn rows_filling(&self, column: usize) -> impl Iterator<Item = &Row> {
        self.wide_rows().filter(move |row| {
            !row.is_comment() && row.texts().nth(column).is_some_and(|cell| !cell.is_empty())
        })
    }

    fn header(&self, column: usize) -> Option<HeaderRow> {
        // An htpasswd file has no header.
        if self.separator == b':' {
            return None;
        }
        let account = self.accounts.first().map(|(row, _)| row).or(self.preamble.last());
        let full_width = account.map_or(0, Row::filled);
        let (mut found, mut widest) = (None, 0);
        // Rows above the header go unchecked, so they must not be accounts. Accept a header only if
        // each row above it has fewer cells than the header and than an account.
        for row in self.rows_filling(column) {
            let cell = row.texts().nth(column)?;
            if row.filled() > widest && is_heading(cell) && !row.texts().any(is_datum) {
                found = Some(HeaderRow { line: row.line, is_certain: is_known_heading(cell) });
            }
            widest = widest.max(row.filled());
            if widest >= full_width || found.is_some_and(|header| header.is_certain) {
                break;
            }
        }
        found
    }
}

fn is_within(spans: &[Range<usize>], at: usize) -> bool {
    spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|span| span.start <= at)
}

fn hash_columns(row: &Row) -> impl Iterator<Item = usize> {
    let is_hash = |text: &[u8]| hashes::is_hash(&text[lock_len(text)..]);
    row.texts().enumerate().filter(move |(_, text)| is_hash(text)).map(|(column, _)| column)
}
