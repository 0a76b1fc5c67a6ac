//! Tables as databases export them and spreadsheets save them.
//!
//! Rows stay raw bytes, and only one cell of each is replaced, so the rest of the table keeps its
//! encoding, quoting and line endings. The `csv` crate gives no such positions, and cannot find
//! the next row after a stray quote.

mod layout;
mod rows;
#[cfg(test)]
mod tests;
mod utf16;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

pub(super) use self::layout::{Content, Layout};
pub(super) use self::rows::{Row, Rows};
use self::utf16::Utf16Reader;

/// Opens a table for reading as bytes, with UTF-16 turned into UTF-8.
pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(2).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(match start[..] {
        [0xff, 0xfe] | [1..=0x7f, 0] => {
            Box::new(Utf16Reader::new(BufReader::new(file), u16::from_le_bytes))
        }
        [0xfe, 0xff] | [0, 1..=0x7f] => {
            Box::new(Utf16Reader::new(BufReader::new(file), u16::from_be_bytes))
        }
        _ => Box::new(file),
    })
}
