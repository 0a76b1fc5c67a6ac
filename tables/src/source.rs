//! A file as a source of rows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::error::SourceError;
use crate::table::{Doubts, Hints, Needed, Pieces, TableLayout, decoded};

/// A table in a file: CSV with commas, semicolons, tabs or bars, htpasswd, shadow, or JSON.
#[derive(Debug)]
pub struct Source {
    path: PathBuf,
    layout: TableLayout,
    size: u64,
    pub(crate) sha256: String,
    pub(crate) doubts: Doubts,
    pub(crate) is_column_named: bool,
    pub(crate) is_lossy: bool,
}

impl Source {
    /// Reads the file through, and finds where it keeps its hashes.
    pub fn open(path: &Path, hints: Hints<'_>) -> Result<Self, SourceError> {
        if !path.metadata()?.is_file() {
            return Err(SourceError::NotAFile);
        }
        let (layout, doubts) = TableLayout::detect(decoded(File::open(path)?), hints)?;
        let (sha256, size) = fingerprint(decoded(File::open(path)?))?;
        let is_column_named = hints.column.is_some();
        let is_lossy = is_malformed_utf16(BufReader::new(File::open(path)?))?;
        Ok(Self { path: path.into(), layout, size, sha256, doubts, is_column_named, is_lossy })
    }

    /// Where the hashes are.
    pub fn layout(&self) -> &TableLayout {
        &self.layout
    }

    /// The bytes that a run's [`Event`](crate::Event)s add up to.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn pieces(&self, needed: Option<Needed>) -> Result<Pieces<'_>, SourceError> {
        Ok(self.layout.pieces(decoded(File::open(&self.path)?), needed))
    }
}

/// The table's SHA-256, and its length.
pub(crate) fn fingerprint(mut table: impl Read) -> io::Result<(String, u64)> {
    let mut buffer = Zeroizing::new(vec![0; 1 << 16]);
    let mut hasher = Sha256::new();
    let mut length = 0;
    while let read @ 1.. = table.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
        length += read as u64;
    }
    Ok((hex::encode(hasher.finalize()), length))
}

/// Whether decoding puts U+FFFD in place of something. A valid table may hold that character too.
fn is_malformed_utf16(mut table: impl BufRead) -> io::Result<bool> {
    let marked = Encoding::for_bom(table.fill_buf()?).filter(|(encoding, _)| *encoding != UTF_8);
    let Some((encoding, _)) = marked else { return Ok(false) };
    let mut decoder = encoding.new_decoder();
    let mut text = vec![0; 1 << 16];
    loop {
        let bytes = table.fill_buf()?;
        match decoder.decode_to_utf8_without_replacement(bytes, &mut text, bytes.is_empty()) {
            (DecoderResult::Malformed(..), ..) => return Ok(true),
            _ if bytes.is_empty() => return Ok(false),
            (_, read, _) => table.consume(read),
        }
    }
}
