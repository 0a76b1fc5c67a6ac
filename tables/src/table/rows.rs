//! Splits a stream into rows, and rows into cells, in bounded memory.

use std::io::{self, Read};
use std::ops::Range;

use super::hashes;
use super::piece::{lock_len, trimmed};
use crate::event::Finding;
use crate::{MAX_CELLS, MAX_ROW_LEN};

const BUFFER_LEN: usize = MAX_ROW_LEN + MAX_ROW_LEN / 4;
pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();

/// A piece of the input. In order, the pieces are the whole input.
pub(super) struct Row {
    /// The line on which it starts, from 1.
    pub(super) line: u64,
    /// Its bytes, with the line ending.
    pub(super) bytes: Vec<u8>,
    /// Where its cells are, with their quotes. The remainder of an overlong row has none.
    pub(super) cells: Result<Vec<Range<usize>>, Finding>,
}

impl Row {
    pub(super) fn is_comment(&self) -> bool {
        is_comment(self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes))
    }

    pub(super) fn spans_lines(&self) -> bool {
        self.bytes.trim_ascii_end().iter().any(is_line_end)
    }

    /// The text of each cell, less the spaces and quotes around it.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().flatten().map(|cell| {
            let text = &self.bytes[self.within_quotes(cell).unwrap_or(cell.clone())];
            &text[trimmed(text)]
        })
    }

    /// How many cells are not blank. A lone Ctrl-Z, with which DOS ended its files, counts as
    /// blank.
    pub(super) fn filled(&self) -> usize {
        self.texts().filter(|text| !matches!(text, [] | [0x1a])).count()
    }

    /// What a cell has between its quotes, if it has them.
    pub(super) fn within_quotes(&self, cell: &Range<usize>) -> Option<Range<usize>> {
        let span = trimmed(&self.bytes[cell.clone()]);
        let (start, end) = (cell.start + span.start, cell.start + span.end);
        matches!(self.bytes[start..end], [b'"', .., b'"']).then(|| start + 1..end - 1)
    }
}

/// The rows of a stream.
pub(super) struct Rows<R> {
    source: R,
    delimiter: u8,
    buffer: Vec<u8>,
    start: usize,
    exhausted: bool,
    line: u64,
    /// Within an overlong row, whether a quote is open.
    overlong: Option<bool>,
    /// How many cells the last sound row had, if it had several.
    width: Option<usize>,
}

impl<R: Read> Rows<R> {
    pub(super) fn new(source: R, delimiter: u8) -> Self {
        let buffer = Vec::with_capacity(BUFFER_LEN);
        Self {
            source,
            delimiter,
            buffer,
            start: 0,
            exhausted: false,
            line: 1,
            overlong: None,
            width: None,
        }
    }

    /// Keeps more than a longest row in the buffer, so that no row that fits is seen in part.
    fn refill(&mut self) -> io::Result<()> {
        if !self.exhausted && self.buffer.len() - self.start <= MAX_ROW_LEN + 1 {
            self.buffer.drain(..self.start);
            self.start = 0;
            let wanted = BUFFER_LEN - self.buffer.len();
            let read = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)?;
            self.exhausted = read < wanted;
        }
        Ok(())
    }

    /// Databases print tab-separated rows with no quoting, so a cell may begin with a quote. Such a
    /// row has the table's width on one line, and so has each line that the quote would swallow.
    fn split(&self, window: &[u8], first: usize) -> Result<(usize, Cells), Finding> {
        let quoted = split(window, first, self.delimiter, true);
        if self.delimiter != b'\t' {
            return quoted;
        }
        let Ok((end, Some(cells))) = split(window, first, b'\t', false) else { return quoted };
        let has_width = |line: &[u8]| line.split(|byte| *byte == b'\t').count() == cells.len();
        let mut lines =
            window[end..quoted.as_ref().map_or(end, |(end, _)| *end)].split(is_line_end);
        let is_unquoted = self.width.map_or(quoted.is_err(), |width| width == cells.len())
            && lines.all(|line| line.is_empty() || has_width(line));
        if is_unquoted && cells.len() > 1 { Ok((end, Some(cells))) } else { quoted }
    }

    fn next_row(&mut self) -> Option<Row> {
        let rest = Some(&self.buffer[self.start..]).filter(|rest| !rest.is_empty())?;
        let window = &rest[..rest.len().min(MAX_ROW_LEN + 1)];
        let first = if self.line == 1 && window.starts_with(BOM) { BOM.len() } else { 0 };
        let split = match self.overlong {
            Some(_) => Err(Finding::RowTooLong),
            None => self.split(window, first).map_err(|flaw| {
                // A quote in a comment need not close.
                let is_short = window.iter().any(is_line_end);
                if is_short && is_comment(&window[first..]) { Finding::OpenQuote } else { flaw }
            }),
        };
        let (end, cells) = match split {
            Ok((end, cells)) => (end, cells.ok_or(Finding::TooManyCells)),
            // A stray quote costs one line only, and the next line starts afresh.
            Err(Finding::OpenQuote) => (
                window.iter().position(is_line_end).unwrap_or(window.len()),
                Err(Finding::OpenQuote),
            ),
            // Quotes are still followed, so that the lines of a long cell never pass for rows.
            Err(_) => {
                let cells =
                    if self.overlong.is_some() { Ok(Vec::new()) } else { Err(Finding::RowTooLong) };
                let quoted = self.overlong.get_or_insert(false);
                let end = window.iter().position(|byte| {
                    *quoted ^= *byte == b'"';
                    !*quoted && is_line_end(byte)
                });
                (end.unwrap_or(window.len()), cells)
            }
        };
        let ending = match rest[end..] {
            _ if end > MAX_ROW_LEN => 0,
            [b'\r', b'\n', ..] => 2,
            [_, ..] => 1,
            [] => 0,
        };
        let row = Row { line: self.line, bytes: rest[..end + ending].to_vec(), cells };
        self.overlong = (ending == 0).then(|| self.overlong.unwrap_or(false));
        self.width = row.cells.as_ref().ok().map(Vec::len).filter(|len| *len > 1).or(self.width);
        self.start += row.bytes.len();
        self.line += count_lines(&row.bytes);
        Some(row)
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<io::Result<Row>> {
        self.refill().map(|()| self.next_row()).transpose()
    }
}

/// `None` if there are too many.
type Cells = Option<Vec<Range<usize>>>;

/// Finds the cells of the row that starts at `at`, and the position of its line ending.
fn split(
    bytes: &[u8],
    mut at: usize,
    delimiter: u8,
    heeds_quotes: bool,
) -> Result<(usize, Cells), Finding> {
    let ends_cell = |byte: &u8| *byte == delimiter || is_line_end(byte);
    let unclosed =
        || if bytes.len() > MAX_ROW_LEN { Finding::RowTooLong } else { Finding::OpenQuote };
    let mut cells = Some(Vec::new());
    loop {
        let start = at;
        at += spaces(&bytes[at..]);
        if heeds_quotes && bytes.get(at) == Some(&b'"') {
            let quoted = &bytes[at..at + quoted_len(&bytes[at..]).ok_or_else(unclosed)?];
            at += quoted.len();
            // A stray quote pairs with some later one, and would swallow the rows between.
            let closes_cell = bytes.get(at + spaces(&bytes[at..])).is_none_or(ends_cell);
            if !closes_cell && quoted.iter().any(is_line_end) {
                return Err(Finding::OpenQuote);
            }
        } else if matches!(delimiter, b',' | b':') {
            // Skip over a hash: an export may leave the commas in Argon2's, or the colons in
            // Werkzeug's, unquoted.
            at += lock_len(&bytes[at..]);
            at += hashes::len_at(&bytes[at..]).unwrap_or(0);
        }
        at += bytes[at..].iter().position(ends_cell).unwrap_or(bytes.len() - at);
        cells = cells.filter(|cells| cells.len() < MAX_CELLS);
        if let Some(cells) = &mut cells {
            cells.push(start..at);
        }
        match bytes.get(at) {
            _ if at > MAX_ROW_LEN => return Err(Finding::RowTooLong),
            Some(byte) if *byte == delimiter => at += 1,
            _ => return Ok((at, cells)),
        }
    }
}

/// The length of the quoted text that `bytes` starts with, in which `""` stands for a quote.
fn quoted_len(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    while bytes.get(at) == Some(&b'"') {
        at += 2 + bytes[at + 1..].iter().position(|byte| *byte == b'"')?;
    }
    Some(at)
}

/// `#` starts a comment, unless a digit follows, as in `#1`. So does a pasted Markdown code fence.
fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") && !line.get(1).is_some_and(u8::is_ascii_digit)
        || line.starts_with(b"```")
}

fn spaces(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| **byte == b' ').count()
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn count_lines(bytes: &[u8]) -> u64 {
    let ends = |&(at, byte): &(usize, &u8)| is_line_end(byte) && !bytes[at..].starts_with(b"\r\n");
    bytes.iter().enumerate().filter(ends).count() as u64
}
