//! Goes through a live table until it holds nothing more to change.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use oprf_core::KeyRing;

use super::driver::Row;
use super::table::LiveTable;
use crate::change::{Change, Made, keys_for};
use crate::error::{DatabaseError, Error};
use crate::event::{Event, Finding};
use crate::hardener::Hardener;
use crate::pipeline::{Batch, Output, Pipeline};
use crate::table::Piece;
use crate::tally::{Ledger, Tally};

/// The most rows that are locked at once.
const ROWS_IN_TRANSACTION: usize = 256;
const MAX_PASSES: u32 = 6;

/// What [`convert`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InPlace {
    /// How many values it replaced.
    pub written: u64,
    /// How often it passed over a row that had changed since it was read, or was locked.
    pub overtaken: u64,
    /// The table, as the last pass found it.
    pub tally: Tally,
}

/// One pass's writes.
struct Writer<'a> {
    table: &'a mut LiveTable,
    done: &'a mut InPlace,
    /// The rows of the gaps in the pipeline, in order.
    waiting: VecDeque<Row>,
    rows: u64,
}

/// Changes the table where it is. It needs a tokio runtime.
///
/// Nothing is written unless every new record fits the column. A value is replaced only if it is
/// still as it was read, in transactions that wait for nothing but the database. So the table is
/// sound after an error or a kill, and the same call does the rest.
///
/// Others may have written meanwhile, so passes follow until one finds nothing to write. `change`
/// ends with that one's counts. A row that cannot be changed stays, so check [`Tally::is_clean`].
pub async fn convert<C: Change + Clone>(
    table: &mut LiveTable,
    change: &mut C,
    hardener: impl Hardener,
    report: &mut impl FnMut(Event),
) -> Result<InPlace, Error> {
    let keys = keys_for(change, &hardener).await?;
    leave_width_to(table, change);
    let fresh = change.clone();
    let progress = &mut |event| {
        if matches!(event, Event::Advanced { .. }) {
            report(event);
        }
    };
    let (_, size) = measure(table, change, Some(&keys), progress).await?;

    let hardener = Arc::new(hardener);
    let mut done = InPlace::default();
    for number in 1..=MAX_PASSES {
        report(Event::Pass { number, size });
        *change = fresh.clone();
        let InPlace { written, overtaken, .. } = done;
        // Each pass would find the same faults.
        let has_reported = !done.tally.is_clean();
        let report = &mut |event| {
            if !(has_reported && matches!(event, Event::Found(..))) {
                report(event);
            }
        };
        let mut ledger = Ledger::new(change, report);
        let writer = Writer { table, done: &mut done, waiting: VecDeque::new(), rows: 0 };
        writer
            .pass(Pipeline::new(Arc::clone(&hardener), keys.active()), &keys, &mut ledger)
            .await?;
        done.tally = ledger.tally;
        change.check_keys(keys.active(), &hardener.key_ring().await?)?;
        if (done.written, done.overtaken) == (written, overtaken) {
            return Ok(done);
        }
        // A lock may take a while to end.
        if done.overtaken > overtaken && (2..MAX_PASSES).contains(&number) {
            tokio::time::sleep(Duration::from_secs(1 << (number - 2))).await;
        }
    }
    Err(DatabaseError::Restless(MAX_PASSES).into())
}

/// Counts and reports the rows as [`convert`] would, with no key and no write.
pub async fn survey(
    table: &mut LiveTable,
    change: &mut impl Change,
    report: &mut impl FnMut(Event),
) -> Result<Tally, DatabaseError> {
    // Without the keys, a rewrap can only count the records that a layer would not fit.
    if let Some(width) = table.width.filter(|_| change.options().rewrap) {
        change.assume_width(width.try_into().unwrap_or(u32::MAX));
    }
    leave_width_to(table, change);
    report(Event::Began);
    Ok(measure(table, change, None, report).await?.0)
}

/// A column's real width replaces any that the change would assume, and [`measure`] checks it.
fn leave_width_to(table: &LiveTable, change: &mut impl Change) {
    if table.width.is_some() {
        change.assume_width(u32::MAX);
    }
}

/// Reads the table, and gives the bytes of its cells too. It fails if a record would not fit.
async fn measure<C: Change>(
    table: &mut LiveTable,
    change: &mut C,
    keys: Option<&KeyRing>,
    report: &mut impl FnMut(Event),
) -> Result<(Tally, u64), DatabaseError> {
    let mut ledger = Ledger::new(change, report);
    let width = table.width.unwrap_or(usize::MAX);
    let (mut total_rows, mut size, mut misfits, mut longest) = (0, 0, 0, 0);
    let mut last = None;
    while let page @ [_, ..] = &table.page(&mut last).await?[..] {
        for row in page {
            total_rows += 1;
            let piece = table.piece(row, total_rows);
            let len = ledger.judge(&piece, keys).and_then(|wanted| C::new_len(&wanted));
            let len = len.map_or(0, |len| len + around(&piece));
            misfits += u64::from(len > width);
            longest = longest.max(len);
            size += piece.bytes.len() as u64;
            ledger.tell(Event::Advanced { bytes: piece.bytes.len(), total_rows });
        }
    }
    match misfits {
        0 => Ok((ledger.tally, size)),
        _ => Err(DatabaseError::TooNarrow { width, misfits, longest }),
    }
}

/// The length of a cell's lock and spaces, which stay.
fn around(piece: &Piece) -> usize {
    piece.around_record().map_or(0, |[before, after]| before.len() + after.len())
}

impl Writer<'_> {
    async fn pass<C: Change>(
        mut self,
        mut pipeline: Pipeline<C, impl Hardener>,
        keys: &KeyRing,
        ledger: &mut Ledger<'_, C, impl FnMut(Event)>,
    ) -> Result<(), Error> {
        let (mut last, mut number) = (None, 0);
        loop {
            let page = self.table.page(&mut last).await?;
            if page.is_empty() {
                return pipeline.finish(&mut self, ledger).await;
            }
            for row in page {
                number += 1;
                let piece = self.table.piece(&row, number);
                let wanted = ledger.judge(&piece, Some(keys));
                self.waiting.extend(wanted.is_some().then_some(row));
                pipeline.push(piece, wanted, &mut self, ledger).await?;
            }
        }
    }
}

impl Output for Writer<'_> {
    fn rows(&self) -> u64 {
        self.rows
    }

    async fn write(&mut self, batch: &Batch, made: &mut [Made]) -> Result<(), Error> {
        let mut edits = Vec::new();
        let rows = self.waiting.drain(..made.len());
        for ((piece, made), row) in batch.pieces().zip(made).zip(rows) {
            let Ok(text) = made else { continue };
            let cell = piece.with(text).to_vec();
            // The row is new since the table was measured, or this is a hash, whose length is not
            // known in advance.
            match self.table.width.filter(|width| cell.len() > *width) {
                Some(width) => *made = Err(Finding::TooLong { len: cell.len(), width }),
                None => edits.push(self.table.edit(row, cell)),
            }
        }
        for edits in edits.chunks(ROWS_IN_TRANSACTION) {
            let written = self.table.write(edits).await?;
            self.done.written += written as u64;
            self.done.overtaken += (edits.len() - written) as u64;
        }
        self.rows += batch.rows();
        Ok(())
    }
}
