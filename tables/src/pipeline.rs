//! Keeps several batches at the [`Hardener`] at once, and writes them out in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use oprf_client::password::{self, KeyId, Record};
use tokio::task::{JoinError, JoinHandle};
use tokio::time::Instant;

use crate::change::{Change, Replacement};
use crate::error::Error;
use crate::event::Event;
use crate::hardener::Hardener;
use crate::partial::PartialOutput;
use crate::table::Piece;

/// A batch also ends at this many bytes or rows, so that rows without hashes cannot fill memory.
const MAX_BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 8 << 10;
/// A longer wait for the client's rate, or for a place in the server's queue, ends the run.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct Pipeline<C: Change, H> {
    hardener: Arc<H>,
    /// The key that was active when the run began.
    active: KeyId,
    filling: Batch,
    /// What the records of the batch that is filling are made from.
    olds: Vec<C::Old>,
    in_flight: VecDeque<Flight<C::Old>>,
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
    answer: JoinHandle<Answer>,
}

/// A batch's records, and when they or the refusal came.
type Answer = (Result<Vec<Record>, Error>, Instant);
type Waiting = fn(Duration) -> Event;

impl<C: Change, H: Hardener> Pipeline<C, H> {
    pub(crate) fn new(hardener: H, active: KeyId) -> Self {
        Self {
            hardener: Arc::new(hardener),
            active,
            filling: Batch::default(),
            olds: Vec::new(),
            in_flight: VecDeque::new(),
            window: 1,
        }
    }

    pub(crate) async fn push(
        &mut self,
        piece: Piece,
        replacement: Option<Replacement<C::Old>>,
        output: &mut PartialOutput,
        report: &mut impl FnMut(Event),
    ) -> Result<(), Error> {
        self.olds.extend(self.filling.push(piece, replacement));
        if self.filling.is_full(self.hardener.batch_len()) {
            self.launch();
            while self.in_flight.len() >= self.window {
                self.land(output, report).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn finish(
        mut self,
        output: &mut PartialOutput,
        report: &mut impl FnMut(Event),
    ) -> Result<(), Error> {
        self.launch();
        while !self.in_flight.is_empty() {
            self.land(output, report).await?;
        }
        // Rows that needed no evaluation would not have shown a rotation.
        if C::NEEDS_ACTIVE_KEY && self.hardener.key_ring().await?.active() != self.active {
            return Err(Error::Rotated);
        }
        Ok(())
    }

    fn launch(&mut self) {
        let batch = std::mem::take(&mut self.filling);
        let olds: Arc<[_]> = std::mem::take(&mut self.olds).into();
        let answer = self.spawn(Arc::clone(&olds));
        self.in_flight.push_back(Flight { batch, olds, answer });
    }

    fn spawn(&self, olds: Arc<[C::Old]>) -> JoinHandle<Answer> {
        let hardener = Arc::clone(&self.hardener);
        let active = self.active;
        tokio::spawn(async move {
            let records = match olds.is_empty() {
                true => Ok(Vec::new()),
                false => C::harden(&*hardener, active, &olds).await,
            };
            (records, Instant::now())
        })
    }

    /// Waits for the oldest batch, tries it again if it was refused for now, and writes it.
    async fn land(
        &mut self,
        output: &mut PartialOutput,
        report: &mut impl FnMut(Event),
    ) -> Result<(), Error> {
        let Some(Flight { batch, olds, answer }) = self.in_flight.pop_front() else {
            return Ok(());
        };
        let panicked = |error: JoinError| Error::Hardener(error.into());
        let (mut result, mut answered) = answer.await.map_err(panicked)?;
        let first_answer = Instant::now();
        let most = self.hardener.most_in_flight();
        self.window = if result.is_ok() { most.min(self.window + 1) } else { 1 };
        while let Err(Error::Service(refusal)) = &result
            && let Some((time, waiting)) = retry(refusal, answered, first_answer)
        {
            if let Some(wait) = time.checked_duration_since(Instant::now()) {
                report(waiting(wait));
                tokio::time::sleep(wait).await;
            }
            (result, answered) = self.spawn(Arc::clone(&olds)).await.map_err(panicked)?;
        }
        let records = result.inspect_err(|_| report(Event::Stopped(output.rows())))?;
        output.append(&batch.filled_with(&records), batch.rows as u64)?;
        report(Event::Advanced { bytes: batch.bytes_read, total_rows: output.rows() });
        Ok(())
    }
}

/// When a refused batch may succeed, if that is soon enough, and how to tell of the wait.
fn retry(
    refusal: &password::Error,
    answered: Instant,
    first_answer: Instant,
) -> Option<(Instant, Waiting)> {
    let (error, since, waiting) = match refusal {
        password::Error::Throttled(error) => (error, Instant::now(), Event::Throttled as Waiting),
        password::Error::Unavailable(error) => (error, first_answer, Event::Busy as Waiting),
        _ => return None,
    };
    let time = answered.checked_add(error.retry_after()?.max(Duration::from_secs(1)))?;
    (time <= since + LONGEST_WAIT).then_some((time, waiting))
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
