//! Streams a table through a [`Task`], or only counts what it holds.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use clap::Args;

use super::hardener::{HardenerArgs, rotated};
use super::input::InputArgs;
use super::meter::Meter;
use super::partial::{self, PartialOutput, TableJob};
use super::pipeline::Pipeline;
use super::task::Task;
use crate::failure::{Failure, Outcome};

#[derive(Debug, Args)]
pub(super) struct TableArgs {
    /// Where to write the table of records. Nothing is overwritten
    #[arg(long, env = "DMOPRF_OUTPUT", value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    /// Only count the rows by kind and report the bad ones. This needs no server
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    hardener: HardenerArgs,
}

impl TableArgs {
    pub(super) async fn run(&self, task: impl Task) -> Outcome {
        match self.output.as_deref().filter(|_| !self.dry_run) {
            Some(output) => self.convert(task, output).await,
            None => self.count(task),
        }
    }

    async fn convert<T: Task>(&self, mut task: T, path: &Path) -> Outcome {
        partial::refuse_existing(path)?;
        let unreadable = |error: io::Error| self.unreadable::<T>(error.into());
        let (layout, summary) = self.input.layout().map_err(|error| self.unreadable::<T>(error))?;
        let (input_sha256, length) = self.input.fingerprint().map_err(unreadable)?;
        let hardener = Arc::new(self.hardener.open().await?);
        let keys = hardener.key_ring().await?;
        let job = TableJob { input_sha256, layout: layout.clone(), options: task.options() };
        let mut output = PartialOutput::open(path, job, &keys)?;
        eprintln!("{}ping {summary}", T::NAME);

        let (mut meter, mut pipeline) = (Meter::new(length), Pipeline::<T>::new(hardener.clone()));
        let (mut tally, needed) = (self.input.tally().map_err(unreadable)?, T::needed_key(&keys));
        for piece in layout.pieces(self.input.open().map_err(unreadable)?, needed) {
            let piece = piece.map_err(unreadable)?;
            // Rows that are done are still read, so that the report covers the whole table.
            let replacement = tally.count(&piece, task.judge(&piece, Some(&keys), &meter), &meter);
            match output.has_already::<T>(&piece, replacement.as_ref(), &meter)? {
                true => meter.skip(piece.bytes.len()),
                false => pipeline.push(piece, replacement, &mut output, &mut meter).await?,
            }
        }
        pipeline.finish(&mut output, &mut meter).await?;
        drop(meter);
        // Rows that needed no evaluation would not have shown a rotation.
        if needed.is_some() && needed != T::needed_key(&hardener.key_ring().await?) {
            return Err(rotated());
        }
        output.finish()?;

        tally.warn(T::NAME);
        task.warn();
        let (path, name) = (path.display(), T::NAME);
        eprintln!("wrote {path}: {}, {tally}", task.totals());
        if !(tally.is_clean() && task.is_complete()) {
            return Err(Failure::bad_input(anyhow!(
                "what is reported in those rows was copied as it was, and is not hardened under \
                 this tenant's active key; mend or remove them in {path}, then {name} that file, \
                 which keeps what is done"
            )));
        }
        Ok(())
    }

    fn count<T: Task>(&self, mut task: T) -> Outcome {
        let unreadable = |error: io::Error| self.unreadable::<T>(error.into());
        let (layout, summary) = self.input.layout().map_err(|error| self.unreadable::<T>(error))?;
        eprintln!("dry run: {}ping {summary}", T::NAME);
        let mut meter = Meter::new(self.input.file.metadata()?.len());
        let mut tally = self.input.tally().map_err(unreadable)?;
        for (rows, piece) in (1..).zip(layout.pieces(self.input.open().map_err(unreadable)?, None))
        {
            let piece = piece.map_err(unreadable)?;
            tally.count(&piece, task.judge(&piece, None, &meter), &meter);
            meter.advance(piece.bytes.len(), rows);
        }
        drop(meter);
        tally.warn(T::NAME);
        task.warn();
        for (kind, count) in task.kinds().into_iter().chain(tally.kinds()) {
            writeln!(io::stdout(), "{count:>9}  {kind}")?;
        }
        if !(tally.is_clean() && task.is_complete()) {
            return Err(Failure::bad_input(anyhow!(
                "the reported rows would not be hardened; mend them first"
            )));
        }
        Ok(())
    }

    fn unreadable<T: Task>(&self, error: anyhow::Error) -> Failure {
        let file = self.input.file.display();
        Failure::bad_input(error.context(format!("cannot {} {file}", T::NAME)))
    }
}
