//! `dmoprf password wrap`: streams a table through a [`Hardener`], a batch at a time.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use oprf_client::password::ExistingHash;
use sha2::{Digest, Sha256};

use super::hardener::{Hardener, HardenerArgs};
use super::meter::Meter;
use super::partial::{self, Job, PartialOutput};
use super::table::{self, Content, Layout, Row, Rows};
use crate::failure::{Failure, Outcome};

/// A batch also ends at this many bytes or rows, so that rows without hashes cannot fill memory.
const MAX_BATCH_BYTES: usize = 4 << 20;
const MAX_BATCH_ROWS: usize = 16 << 10;

#[derive(Debug, Args)]
pub(crate) struct WrapArgs {
    /// The table: CSV with commas, semicolons, tabs or bars, or an htpasswd file
    file: PathBuf,
    /// Where to write the table of records. Nothing is overwritten
    #[arg(long, value_name = "OUT")]
    output: PathBuf,
    /// The column of hashes, by its heading or its number from 1 [default: the one that has them]
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    #[command(flatten)]
    hardener: HardenerArgs,
}

#[derive(Default)]
struct Tally {
    wrapped: u64,
    records: u64,
    bad: u64,
    /// Rows that were wrapped, and hold another hash that was not.
    leftovers: u64,
}

/// Rows that were read and are not yet written.
#[derive(Default)]
struct Batch {
    rows: Vec<(Row, Option<Range<usize>>)>,
    hashes: Vec<ExistingHash>,
    bytes: usize,
}

pub(super) async fn run(args: &WrapArgs) -> Outcome {
    let unreadable = |error: anyhow::Error| {
        Failure::bad_input(error.context(format!("cannot wrap {}", args.file.display())))
    };
    partial::refuse_existing(&args.output)?;
    let (job, length) = survey(&args.file, args.column.as_deref()).map_err(unreadable)?;
    let layout = job.layout;
    let hardener = args.hardener.open().await?;
    let keys = hardener.key_ring().await?;
    let mut output = PartialOutput::open(&args.output, job, &keys)?;
    let done = output.rows();
    describe(&layout, done);

    let (mut meter, mut skipped) = (Meter::new(length), 0);
    let (mut tally, mut batch) = (Tally::default(), Batch::default());
    for (index, row) in (0..).zip(Rows::new(table::open(&args.file)?, layout.delimiter)) {
        let row = row.map_err(|error| unreadable(error.into()))?;
        // Rows that are done are still read, so that the report covers the whole table.
        let hash = tally.count(layout.content(&row, &keys), row.line, &meter);
        if hash.as_ref().is_some_and(|(_, cell)| row.has_hash_outside(cell)) {
            // Whoever names a column expects the others to stay, but not rows lost to a quote.
            tally.leftover(row.line, args.column.is_none() || row.spans_lines(), &meter);
        }
        if index < done {
            skipped += row.bytes.len();
            if index + 1 == done {
                output.check_offset(skipped)?;
                meter.skip(skipped);
            }
            continue;
        }
        batch.push(row, hash);
        if batch.is_full(hardener.batch_len()) {
            batch.flush(&layout, &hardener, &mut output, &mut meter).await?;
        }
    }
    batch.flush(&layout, &hardener, &mut output, &mut meter).await?;
    drop(meter);
    output.finish()?;
    tally.report(&args.output)
}

/// Reads the table once before any work, for its layout, its fingerprint and its length.
fn survey(path: &Path, column: Option<&str>) -> anyhow::Result<(Job, u64)> {
    if !path.metadata()?.is_file() {
        anyhow::bail!("it is not a regular file, and resuming needs one; save the table first");
    }
    let layout = Layout::detect(table::open(path)?, column)?;
    let (mut table, mut buffer) = (table::open(path)?, vec![0; 1 << 16]);
    let (mut hasher, mut length) = (Sha256::new(), 0);
    while let read @ 1.. = table.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
        length += read as u64;
    }
    Ok((Job { input_sha256: hex::encode(hasher.finalize()), layout }, length))
}

fn describe(layout: &Layout, done: u64) {
    match (layout.column + 1, layout.header_line) {
        (column, 0) => eprintln!("wrapping column {column}; the table has no header"),
        (column, line) => eprintln!("wrapping column {column}, below the header on line {line}"),
    }
    if done > 0 {
        eprintln!("resuming after {done} rows");
    }
}

impl Batch {
    fn push(&mut self, row: Row, hash: Option<(ExistingHash, Range<usize>)>) {
        let (hash, cell) = hash.unzip();
        self.bytes += row.bytes.len();
        self.hashes.extend(hash);
        self.rows.push((row, cell));
    }

    fn is_full(&self, hashes: usize) -> bool {
        self.hashes.len() >= hashes
            || self.bytes >= MAX_BATCH_BYTES
            || self.rows.len() >= MAX_BATCH_ROWS
    }

    async fn flush(
        &mut self,
        layout: &Layout,
        hardener: &Hardener,
        output: &mut PartialOutput,
        meter: &mut Meter,
    ) -> Outcome {
        let Self { rows, hashes, bytes } = std::mem::take(self);
        let records = hardener.wrap(&hashes, meter).await.inspect_err(|_| {
            meter.note(&format!(
                "{} rows are done; run the same command again to resume",
                output.rows()
            ));
        })?;
        let (mut records, mut text) = (records.iter(), Vec::new());
        for (row, cell) in &rows {
            match cell {
                Some(cell) => layout.splice(
                    row,
                    cell.clone(),
                    records.next().expect("one for each hash"),
                    &mut text,
                ),
                None => text.extend(&row.bytes),
            }
        }
        output.append(&text, rows.len() as u64, bytes)?;
        meter.advance(bytes, output.rows());
        Ok(())
    }
}

impl Tally {
    fn count(
        &mut self,
        content: Content,
        line: u64,
        meter: &Meter,
    ) -> Option<(ExistingHash, Range<usize>)> {
        match content {
            Content::Hash(hash, cell) => {
                self.wrapped += 1;
                return Some((hash, cell));
            }
            Content::Record => self.records += 1,
            Content::Bad(reason) => {
                self.bad += 1;
                meter.note(&format!("line {line}: {reason}"));
            }
            Content::NoData => {}
        }
        None
    }

    fn leftover(&mut self, line: u64, is_bad: bool, meter: &Meter) {
        if is_bad {
            self.bad += 1;
            meter.note(&format!("line {line}: the row holds a second hash, which stays as it is"));
        } else {
            self.leftovers += 1;
        }
    }

    fn report(&self, output: &Path) -> Outcome {
        let Self { wrapped, records, bad, leftovers } = self;
        if *leftovers > 0 {
            eprintln!("warning: {leftovers} rows keep a hash in another column; wrap that one too");
        }
        eprintln!(
            "wrote {}: {wrapped} wrapped, {records} already records, {bad} bad",
            output.display()
        );
        if *bad > 0 {
            return Err(Failure::bad_input(anyhow!(
                "what is bad in those rows was copied as it was, and is not hardened for this tenant; \
                 mend or remove them in {}, then wrap that file, which keeps its records",
                output.display()
            )));
        }
        Ok(())
    }
}
