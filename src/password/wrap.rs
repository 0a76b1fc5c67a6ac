//! `dmoprf password wrap`: streams a table through a hardener, or only counts what it holds.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use oprf_core::service::KeyRing;
use sha2::{Digest, Sha256};

use super::hardener::HardenerArgs;
use super::meter::Meter;
use super::partial::{self, Job, PartialOutput};
use super::pipeline::Pipeline;
use super::table::{self, Content, Hints, Layout, Piece};
use super::tally::Tally;
use crate::failure::{Failure, Outcome};

#[derive(Debug, Args)]
pub(crate) struct WrapArgs {
    /// The table: CSV with commas, semicolons, tabs or bars; an htpasswd or shadow file; or JSON
    file: PathBuf,
    /// Where to write the table of records. Nothing is overwritten
    #[arg(long, value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// The column of hashes, by its heading or its number from 1, or a JSON field such as
    /// fields.password [default: the one that has them]
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// What splits the cells: one of , ; | : or the word tab [default: found from the table]
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
    /// Only count the rows by format and report the bad ones. This needs no server
    #[arg(long)]
    dry_run: bool,
    /// Write records without their first `$`, as Django stores them
    #[arg(long)]
    django: bool,
    /// The hashes are from C's or PHP's crypt, and passwords were pre-hashed to raw bytes, so
    /// whatever followed a NUL was ignored
    #[arg(long)]
    cut_at_nul: bool,
    #[command(flatten)]
    hardener: HardenerArgs,
}

pub(super) async fn run(args: &WrapArgs) -> Outcome {
    match args.output.as_deref().filter(|_| !args.dry_run) {
        Some(output) => wrap(args, output).await,
        None => count(args),
    }
}

async fn wrap(args: &WrapArgs, path: &Path) -> Outcome {
    partial::refuse_existing(path)?;
    let (layout, summary) = args.layout()?;
    let (input_sha256, length) = args.fingerprint().map_err(|error| args.unreadable(error))?;
    let hardener = args.hardener.open().await?;
    let keys = hardener.key_ring().await?;
    let WrapArgs { django, cut_at_nul, .. } = *args;
    let job = Job { input_sha256, layout: layout.clone(), django, cut_at_nul };
    let mut output = PartialOutput::open(path, job, &keys)?;
    eprintln!("{summary}");

    let (mut meter, mut pipeline) = (Meter::new(length), Pipeline::new(hardener, django));
    let mut tally = args.tally(Some(keys))?;
    for piece in args.pieces(&layout)? {
        let piece = piece?;
        // Rows that are done are still read, so that the report covers the whole table.
        tally.count(&piece, &meter);
        match output.has_already(&piece, &meter)? {
            true => meter.skip(piece.bytes.len()),
            false => pipeline.push(piece, &mut output, &mut meter).await?,
        }
    }
    pipeline.finish(&mut output, &mut meter).await?;
    drop(meter);
    output.finish()?;

    args.warn(&tally);
    let path = path.display();
    eprintln!("wrote {path}: {tally}");
    if !tally.is_clean() {
        return Err(Failure::bad_input(anyhow!(
            "what is bad in those rows was copied as it was, and is not hardened for this tenant; \
             mend or remove them in {path}, then wrap that file, which keeps its records"
        )));
    }
    Ok(())
}

fn count(args: &WrapArgs) -> Outcome {
    let (layout, summary) = args.layout()?;
    eprintln!("dry run: {summary}");
    let mut meter = Meter::new(args.file.metadata()?.len());
    let mut tally = args.tally(None)?;
    for (rows, piece) in (1..).zip(args.pieces(&layout)?) {
        let piece = piece?;
        tally.count(&piece, &meter);
        meter.advance(piece.bytes.len(), rows);
    }
    drop(meter);
    args.warn(&tally);
    tally.write_counts(&mut io::stdout())?;
    if !tally.is_clean() {
        return Err(Failure::bad_input(anyhow!(
            "the bad rows would not be hardened; mend them first"
        )));
    }
    Ok(())
}

impl WrapArgs {
    fn open(&self) -> io::Result<impl Read + use<>> {
        if !self.file.metadata()?.is_file() {
            let cause = "it is not a regular file, and must be read twice; save the table first";
            return Err(io::Error::other(cause));
        }
        File::open(&self.file).map(table::decoded)
    }

    fn layout(&self) -> Outcome<(Layout, String)> {
        let hints = Hints { column: self.column.as_deref(), separator: self.separator };
        let table = self.open().map_err(|error| self.unreadable(error))?;
        Layout::detect(table, hints).map_err(|error| self.unreadable(error))
    }

    /// The table's SHA-256, and its length.
    fn fingerprint(&self) -> io::Result<(String, u64)> {
        let (mut table, mut buffer) = (self.open()?, vec![0; 1 << 16]);
        let (mut hasher, mut length) = (Sha256::new(), 0);
        while let read @ 1.. = table.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
            length += read as u64;
        }
        Ok((hex::encode(hasher.finalize()), length))
    }

    fn pieces(&self, layout: &Layout) -> Outcome<impl Iterator<Item = Outcome<Piece>>> {
        let table = self.open().map_err(|error| self.unreadable(error))?;
        Ok(layout.pieces(table).map(|piece| {
            let mut piece = piece.map_err(|error| self.unreadable(error))?;
            piece.content = match piece.content {
                Content::Hash(hash, slot) if self.cut_at_nul => {
                    Content::Hash(hash.cut_at_nul(), slot)
                }
                other => other,
            };
            Ok(piece)
        }))
    }

    fn tally(&self, keys: Option<KeyRing>) -> Outcome<Tally> {
        let is_lossy = File::open(&self.file).map(BufReader::new).and_then(is_malformed_utf16);
        let is_lossy = is_lossy.map_err(|error| self.unreadable(error))?;
        Ok(Tally::new(keys, self.column.is_some(), is_lossy))
    }

    fn warn(&self, tally: &Tally) {
        tally.warn();
        if tally.has_djangos_hashes() && !self.django {
            eprintln!(
                "note: these are Django's hashes. If Django will read the records, add --django"
            );
        }
    }

    fn unreadable(&self, error: impl Into<anyhow::Error>) -> Failure {
        Failure::bad_input(error.into().context(format!("cannot wrap {}", self.file.display())))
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
