//! Keeps several batches at the [`Hardener`] at once, and writes them out in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use oprf_client::password::{ExistingHash, Record};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::hardener::{Hardener, Retry, Setback};
use super::meter::Meter;
use super::partial::PartialOutput;
use super::table::{Content, Piece};
use crate::failure::Outcome;

/// A batch also ends at this many bytes or rows, so that rows without hashes cannot fill memory.
const MAX_BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 8 << 10;
/// A longer wait for the client's rate, or for a place in the server's queue, ends the run.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Pipeline {
    hardener: Arc<Hardener>,
    /// Whether records lose their first `$`.
    for_django: bool,
    filling: Batch,
    in_flight: VecDeque<Flight>,
    /// How many batches may be in flight. Each success adds one, and a refusal leaves one.
    window: usize,
}

/// Rows that were read and are not yet written.
#[derive(Default)]
struct Batch {
    /// Their bytes, less the hashes.
    text: Vec<u8>,
    /// Where in the text each record goes.
    gaps: Vec<usize>,
    hashes: Vec<ExistingHash>,
    rows: usize,
    bytes_read: usize,
}

struct Flight {
    batch: Batch,
    hashes: Arc<[ExistingHash]>,
    records: JoinHandle<Result<Vec<Record>, Setback>>,
}

impl Pipeline {
    pub(super) fn new(hardener: Hardener, for_django: bool) -> Self {
        let (hardener, filling) = (Arc::new(hardener), Batch::default());
        Self { hardener, for_django, filling, in_flight: VecDeque::new(), window: 1 }
    }

    pub(super) async fn push(
        &mut self,
        piece: Piece,
        output: &mut PartialOutput,
        meter: &mut Meter,
    ) -> Outcome {
        self.filling.push(piece);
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
        let mut batch = std::mem::take(&mut self.filling);
        let hashes: Arc<[_]> = std::mem::take(&mut batch.hashes).into();
        let (hardener, shared) = (Arc::clone(&self.hardener), Arc::clone(&hashes));
        let records = tokio::spawn(async move { hardener.wrap(shared).await });
        self.in_flight.push_back(Flight { batch, hashes, records });
    }

    /// Waits for the oldest batch, tries it again if it was refused for now, and writes it.
    async fn land(&mut self, output: &mut PartialOutput, meter: &mut Meter) -> Outcome {
        let Some(Flight { batch, hashes, records }) = self.in_flight.pop_front() else {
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
            result = self.hardener.wrap(Arc::clone(&hashes)).await;
        };
        output.append(&batch.filled_with(&records, self.for_django), batch.rows as u64)?;
        meter.advance(batch.bytes_read, output.rows());
        Ok(())
    }
}

impl Batch {
    fn push(&mut self, piece: Piece) {
        self.rows += 1;
        self.bytes_read += piece.bytes.len();
        match (piece.around_record(), piece.content) {
            (Some([before, after]), Content::Hash(hash, _)) => {
                self.text.extend(before);
                self.gaps.push(self.text.len());
                self.text.extend(after);
                self.hashes.push(hash);
            }
            _ => self.text.extend(piece.bytes),
        }
    }

    fn is_full(&self, hashes: usize) -> bool {
        self.hashes.len() >= hashes
            || self.bytes_read >= MAX_BATCH_BYTES
            || self.rows >= MAX_BATCH_ROWS
    }

    fn filled_with(&self, records: &[Record], for_django: bool) -> Vec<u8> {
        assert_eq!(records.len(), self.gaps.len());
        let (mut filled, mut start) = (Vec::new(), 0);
        for (gap, record) in self.gaps.iter().zip(records) {
            filled.extend(&self.text[start..*gap]);
            filled.extend(&record.to_string().as_bytes()[usize::from(for_django)..]);
            start = *gap;
        }
        filled.extend(&self.text[start..]);
        filled
    }
}
