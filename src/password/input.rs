//! The table that `wrap` or `rewrap` reads.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use clap::Args;
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use sha2::{Digest, Sha256};

use super::table::{self, Hints, TableLayout};
use super::tally::Tally;

#[derive(Debug, Args)]
pub(super) struct InputArgs {
    /// The table: CSV with commas, semicolons, tabs or bars; an htpasswd or shadow file; or JSON
    pub(super) file: PathBuf,
    /// The column of hashes or records, by its heading or its number from 1, or a JSON field such as
    /// fields.password [default: the one that has them]
    #[arg(long, env = "DMOPRF_COLUMN", value_name = "NAME")]
    column: Option<String>,
    /// What splits the cells: one of , ; | : or the word tab [default: found from the table]
    #[arg(long, env = "DMOPRF_SEPARATOR", value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
}

impl InputArgs {
    pub(super) fn open(&self) -> io::Result<impl Read + use<>> {
        if !self.file.metadata()?.is_file() {
            let cause = "it is not a regular file, and must be read twice; save the table first";
            return Err(io::Error::other(cause));
        }
        File::open(&self.file).map(table::decoded)
    }

    /// The layout, and a summary of it.
    pub(super) fn layout(&self) -> anyhow::Result<(TableLayout, String)> {
        let hints = Hints { column: self.column.as_deref(), separator: self.separator };
        TableLayout::detect(self.open()?, hints)
    }

    /// The table's SHA-256, and its length.
    pub(super) fn fingerprint(&self) -> io::Result<(String, u64)> {
        let (mut table, mut buffer) = (self.open()?, vec![0; 1 << 16]);
        let (mut hasher, mut length) = (Sha256::new(), 0);
        while let read @ 1.. = table.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
            length += read as u64;
        }
        Ok((hex::encode(hasher.finalize()), length))
    }

    pub(super) fn tally(&self) -> io::Result<Tally> {
        let is_lossy = is_malformed_utf16(BufReader::new(File::open(&self.file)?))?;
        Ok(Tally::new(self.column.is_some(), is_lossy))
    }
}

/// Whether decoding puts U+FFFD in place of something. A valid table may hold that character too.
fn is_malformed_utf16(mut table: impl BufRead) -> io::Result<bool> {
    let marked = Encoding::for_bom(table.fill_buf()?).filter(|(encoding, _)| *encoding != UTF_8);
    let Some((encoding, _)) = marked else { return Ok(false) };
    let (mut decoder, mut text) = (encoding.new_decoder(), vec![0; 1 << 16]);
    loop {
        let bytes = table.fill_buf()?;
        match decoder.decode_to_utf8_without_replacement(bytes, &mut text, bytes.is_empty()) {
            (DecoderResult::Malformed(..), ..) => return Ok(true),
            _ if bytes.is_empty() => return Ok(false),
            (_, read, _) => table.consume(read),
        }
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text {
        "tab" | "\\t" | "\t" => Ok(b'\t'),
        "," | ";" | "|" | ":" => Ok(text.as_bytes()[0]),
        _ => Err("give one of , ; | : or the word tab"),
    }
}
