//! Keeps several batches at the [`Hardener`] at once, and writes them out in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use oprf_client::password::Record;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::hardener::{Hardener, Retry, Setback};
use super::meter::Meter;
use super::partial::PartialOutput;
use super::table::Piece;
use super::task::{Replacement, Task};
use crate::failure::Outcome;

/// A batch also ends at this many bytes or rows, so that rows without hashes cannot fill memory.
const MAX_BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 8 << 10;
/// A longer wait for the client's rate, or for a place in the server's queue, ends the run.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Pipeline<T: Task> {
    hardener: Arc<Hardener>,
    filling: Batch,
    /// What the records of the batch that is filling are made from.
    olds: Vec<T::Old>,
    in_flight: VecDeque<Flight<T::Old>>,
    /// How many batches may be in flight. Each success raises it by one, and a refusal resets it to
    /// one.
    window: usize,
}

/// Rows that were read and are not yet written.
#[derive(Default)]
struct Batch {
    /// Their bytes, less the hashes.
    text: Vec<u8>,
    gaps: Vec<Gap>,
    rows: usize,
    bytes_read: usize,
}

/// Where in a batch's text a record goes.
struct Gap {
    at: usize,
    for_django: bool,
}

struct Flight<Old> {
    batch: Batch,
    olds: Arc<[Old]>,
    records: JoinHandle<Result<Vec<Record>, Setback>>,
}

impl<T: Task> Pipeline<T> {
    pub(super) fn new(hardener: Arc<Hardener>) -> Self {
        Self {
            hardener,
            filling: Batch::default(),
            olds: Vec::new(),
            in_flight: VecDeque::new(),
            window: 1,
        }
    }

    pub(super) async fn push(
        &mut self,
        piece: Piece,
        replacement: Option<Replacement<T::Old>>,
        output: &mut PartialOutput,
        meter: &mut Meter,
    ) -> Outcome {
        self.olds.extend(self.filling.push(piece, replacement));
        if self.filling.is_full(self.hardener.batch_len()) {
            self.launch();
            while self.in_flight.len() >= self.window {
                self.land(output, meter).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn finish(mut self, output: &mut PartialOutput, meter: &mut Meter) -> Outcome {
        self.launch();
        while !self.in_flight.is_empty() {
            self.land(output, meter).await?;
        }
        Ok(())
    }

    fn launch(&mut self) {
        let batch = std::mem::take(&mut self.filling);
        let olds: Arc<[_]> = std::mem::take(&mut self.olds).into();
        let (hardener, shared) = (Arc::clone(&self.hardener), Arc::clone(&olds));
        let records = tokio::spawn(async move {
            if shared.is_empty() { Ok(Vec::new()) } else { T::harden(&hardener, shared).await }
        });
        self.in_flight.push_back(Flight { batch, olds, records });
    }

    /// Waits for the oldest batch, tries it again if it was refused for now, and writes it.
    async fn land(&mut self, output: &mut PartialOutput, meter: &mut Meter) -> Outcome {
        let Some(Flight { batch, olds, records }) = self.in_flight.pop_front() else {
            return Ok(());
        };
        let mut result = records.await?;
        let (first_answer, most) = (Instant::now(), self.hardener.most_in_flight());
        self.window = if result.is_ok() { most.min(self.window + 1) } else { 1 };
        let records = loop {
            let Setback { failure, retry } = match result {
                Ok(records) => break records,
                Err(setback) => setback,
            };
            let (cause, time) = match retry {
                Retry::Throttled(time) if time <= Instant::now() + LONGEST_WAIT => {
                    ("throttled", time)
                }
                Retry::Busy(time) if time <= first_answer + LONGEST_WAIT => {
                    ("the server is busy", time)
                }
                _ => {
                    let rows = output.rows();
                    meter.note(&format!(
                        "{rows} rows are done; run the same command again to resume"
                    ));
                    return Err(failure);
                }
            };
            if let Some(wait) = time.checked_duration_since(Instant::now()) {
                meter.note(&format!("{cause}; waiting {:.0} s", wait.as_secs_f32()));
                tokio::time::sleep(wait).await;
            }
            result = T::harden(&self.hardener, Arc::clone(&olds)).await;
        };
        output.append(&batch.filled_with(&records), batch.rows as u64)?;
        meter.advance(batch.bytes_read, output.rows());
        Ok(())
    }
}

impl Batch {
    /// Gives what the piece's record is to be made from.
    fn push<Old>(&mut self, piece: Piece, replacement: Option<Replacement<Old>>) -> Option<Old> {
        self.rows += 1;
        self.bytes_read += piece.bytes.len();
        let Some((Replacement { old, for_django }, [before, after])) =
            replacement.zip(piece.around_record())
        else {
            self.text.extend(piece.bytes);
            return None;
        };
        self.text.extend(before);
        self.gaps.push(Gap { at: self.text.len(), for_django });
        self.text.extend(after);
        Some(old)
    }

    fn is_full(&self, records: usize) -> bool {
        self.gaps.len() >= records
            || self.bytes_read >= MAX_BATCH_BYTES
            || self.rows >= MAX_BATCH_ROWS
    }

    fn filled_with(&self, records: &[Record]) -> Vec<u8> {
        assert_eq!(records.len(), self.gaps.len());
        let (mut filled, mut start) = (Vec::new(), 0);
        for (gap, record) in self.gaps.iter().zip(records) {
            filled.extend(&self.text[start..gap.at]);
            match gap.for_django {
                true => filled.extend(record.django_form().as_bytes()),
                false => filled.extend(record.to_string().as_bytes()),
            }
            start = gap.at;
        }
        filled.extend(&self.text[start..]);
        filled
    }
}
