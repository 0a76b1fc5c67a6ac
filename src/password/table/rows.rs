//! Splits a stream into rows, and rows into cells, in bounded memory.

use std::io::{self, Read};
use std::ops::Range;

/// The longest row, in bytes.
pub(super) const MAX_ROW_LEN: usize = 1 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// A piece of the input. In order, the pieces are the whole input.
#[derive(Clone)]
pub(crate) struct Row {
    /// The line on which it starts, from 1.
    pub(crate) line: u64,
    /// Its bytes, with the line ending.
    pub(crate) bytes: Vec<u8>,
    /// Where its cells are, with their quotes. The remainder of an overlong row has none.
    pub(super) cells: Result<Vec<Range<usize>>, Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("a quote is opened and not closed")]
    OpenQuote,
    #[error("the row is longer than {MAX_ROW_LEN} bytes")]
    TooLong,
}

impl Row {
    /// The text of each cell, less the spaces and quotes around it.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().flatten().map(|cell| unquote(&self.bytes[cell.clone()]))
    }
}

pub(super) fn unquote(cell: &[u8]) -> &[u8] {
    let text = match trim(cell) {
        [b'"', text @ .., b'"'] => text,
        text => text,
    };
    trim(text)
}

/// Also drops the no-break spaces that pasting from a web page leaves.
fn trim(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text.trim_ascii() {
            [0xc2, 0xa0, rest @ ..] | [rest @ .., 0xc2, 0xa0] => rest,
            trimmed => return trimmed,
        };
    }
}

/// The rows of a stream.
pub(crate) struct Rows<R> {
    source: R,
    delimiter: u8,
    buffer: Vec<u8>,
    start: usize,
    exhausted: bool,
    line: u64,
    in_overlong_row: bool,
}

impl<R: Read> Rows<R> {
    pub(crate) fn new(source: R, delimiter: u8) -> Self {
        let buffer = Vec::new();
        Self {
            source,
            delimiter,
            buffer,
            start: 0,
            exhausted: false,
            line: 1,
            in_overlong_row: false,
        }
    }

    /// Keeps more than a longest row in the buffer, so that no row that fits is seen in part.
    fn refill(&mut self) -> io::Result<()> {
        if !self.exhausted && self.buffer.len() - self.start <= MAX_ROW_LEN + 1 {
            self.buffer.drain(..self.start);
            self.start = 0;
            let wanted = 2 * MAX_ROW_LEN;
            let read = self.source.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)?;
            self.exhausted = read < wanted;
        }
        Ok(())
    }

    fn next_row(&mut self) -> Option<Row> {
        let rest = Some(&self.buffer[self.start..]).filter(|rest| !rest.is_empty())?;
        let window = &rest[..rest.len().min(MAX_ROW_LEN + 1)];
        let first = if self.line == 1 && window.starts_with(BOM) { BOM.len() } else { 0 };
        let split = match self.in_overlong_row {
            true => None,
            false => split(window, first, self.delimiter).filter(|(end, _)| *end <= MAX_ROW_LEN),
        };
        // A flawed row gives up one line only, and the next line starts afresh.
        let (end, cells) = match split {
            Some((end, cells)) => (end, Ok(cells)),
            None => {
                let end = window.iter().position(is_line_end).unwrap_or(window.len());
                let flaw = if end > MAX_ROW_LEN { Flaw::TooLong } else { Flaw::OpenQuote };
                (end, if self.in_overlong_row { Ok(Vec::new()) } else { Err(flaw) })
            }
        };
        let ending = match rest[end..] {
            _ if end > MAX_ROW_LEN => 0,
            [b'\r', b'\n', ..] => 2,
            [_, ..] => 1,
            [] => 0,
        };
        let row = Row { line: self.line, bytes: rest[..end + ending].to_vec(), cells };
        self.in_overlong_row = ending == 0;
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

/// Finds the cells of the row that starts at `at`, and the position of its line ending.
fn split(bytes: &[u8], mut at: usize, delimiter: u8) -> Option<(usize, Vec<Range<usize>>)> {
    let ends_cell = |byte: &u8| *byte == delimiter || is_line_end(byte);
    let mut cells: Vec<Range<usize>> = Vec::new();
    loop {
        let start = at;
        at += spaces(&bytes[at..]);
        if bytes.get(at) == Some(&b'"') {
            let quoted = &bytes[at..at + quoted_len(&bytes[at..])?];
            at += quoted.len();
            let closes_cell = bytes.get(at + spaces(&bytes[at..])).is_none_or(ends_cell);
            // A stray quote pairs with some later one, and would swallow the rows between.
            if quoted.iter().any(is_line_end) && (!closes_cell || swallows_hash(quoted)) {
                return None;
            }
        }
        at += bytes[at..].iter().position(ends_cell).unwrap_or(bytes.len() - at);
        match cells.last_mut() {
            Some(last) if continues_argon2(&bytes[last.clone()], &bytes[start..at]) => {
                last.end = at
            }
            _ => cells.push(start..at),
        }
        if bytes.get(at) != Some(&delimiter) {
            return Some((at, cells));
        }
        at += 1;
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

/// Whether a comma that nobody quoted has split a PHC string between `before` and `after`.
fn continues_argon2(before: &[u8], after: &[u8]) -> bool {
    let name = after.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    if name == 0 || after.get(name) != Some(&b'=') || before.trim_ascii().starts_with(b"\"") {
        return false;
    }
    let last_field = before.rsplit(|byte| *byte == b'$').next().unwrap_or_default();
    (contains(before, b"$argon2") || contains(before, b"$dmoprf$")) && last_field.contains(&b'=')
}

fn swallows_hash(quoted: &[u8]) -> bool {
    let text = unquote(quoted);
    text.iter().any(is_line_end)
        && ["$argon2", "$2a$", "$2b$", "$2y$"].iter().any(|mark| contains(text, mark.as_bytes()))
}

fn contains(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len()).any(|window| window == part)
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
