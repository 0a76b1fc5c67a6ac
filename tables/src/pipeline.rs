//! Keeps several batches at the [`Hardener`] at once, and writes them out in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use oprf_client::password::{self, KeyId};
use tokio::task::{JoinError, JoinHandle};
use tokio::time::Instant;
use zeroize::Zeroizing;

use crate::change::{Change, Made, Replacement};
use crate::error::Error;
use crate::event::Event;
use crate::hardener::Hardener;
use crate::table::Piece;
use crate::tally::Ledger;

/// A batch also ends at this many bytes or rows, so that rows without hashes cannot fill memory.
const MAX_BATCH_BYTES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 8 << 10;
/// A longer wait for the client's rate, or for a place in the server's queue, ends the run.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Where finished batches go.
pub(crate) trait Output {
    /// How many rows are done.
    fn rows(&self) -> u64;

    /// Takes a batch with one outcome for each gap, and may turn one into a finding.
    async fn write(&mut self, batch: &Batch, made: &mut [Made]) -> Result<(), Error>;
}

pub(crate) struct Pipeline<C: Change, H> {
    hardener: Arc<H>,
    /// The key that was active when the run began.
    active: KeyId,
    filling: Batch,
    /// One for each gap of the batch that is filling.
    wanted: Vec<Replacement<C::Old>>,
    in_flight: VecDeque<Flight<C::Old>>,
    /// How many batches may be in flight. Each success raises it by one, and a refusal resets it to
    /// one.
    window: usize,
}

/// Rows that were read and are not yet written.
#[derive(Default)]
pub(crate) struct Batch {
    /// The bytes of those that need no change.
    text: Vec<u8>,
    gaps: Vec<Gap>,
    rows: usize,
    bytes_read: usize,
    evaluations: usize,
}

/// A piece that is to change, and where in its batch's text it goes.
struct Gap {
    at: usize,
    piece: Piece,
}

struct Flight<Old> {
    batch: Batch,
    wanted: Arc<[Replacement<Old>]>,
    answer: JoinHandle<Answer>,
}

/// A batch's outcomes, and when they or the refusal came.
type Answer = (Result<Vec<Made>, Error>, Instant);
type Waiting = fn(Duration) -> Event;

impl<C: Change, H: Hardener> Pipeline<C, H> {
    pub(crate) fn new(hardener: Arc<H>, active: KeyId) -> Self {
        Self {
            hardener,
            active,
            filling: Batch::default(),
            wanted: Vec::new(),
            in_flight: VecDeque::new(),
            window: 1,
        }
    }

    pub(crate) async fn push(
        &mut self,
        piece: Piece,
        wanted: Option<Replacement<C::Old>>,
        output: &mut impl Output,
        ledger: &mut Ledger<'_, C, impl FnMut(Event)>,
    ) -> Result<(), Error> {
        let batch = &mut self.filling;
        batch.rows += 1;
        batch.bytes_read += piece.bytes.len();
        match wanted {
            None => batch.text.extend(piece.bytes),
            Some(wanted) => {
                batch.evaluations += usize::from(C::takes_evaluation(&wanted.old));
                batch.gaps.push(Gap { at: batch.text.len(), piece });
                self.wanted.push(wanted);
            }
        }
        if batch.is_full(&*self.hardener) {
            self.launch();
            while self.in_flight.len() >= self.window {
                self.land(output, ledger).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn finish(
        mut self,
        output: &mut impl Output,
        ledger: &mut Ledger<'_, C, impl FnMut(Event)>,
    ) -> Result<(), Error> {
        self.launch();
        while !self.in_flight.is_empty() {
            self.land(output, ledger).await?;
        }
        Ok(())
    }

    fn launch(&mut self) {
        let batch = std::mem::take(&mut self.filling);
        let wanted: Arc<[_]> = std::mem::take(&mut self.wanted).into();
        let answer = self.spawn(Arc::clone(&wanted));
        self.in_flight.push_back(Flight { batch, wanted, answer });
    }

    fn spawn(&self, wanted: Arc<[Replacement<C::Old>]>) -> JoinHandle<Answer> {
        let hardener = Arc::clone(&self.hardener);
        let active = self.active;
        tokio::spawn(async move {
            let made = match wanted.is_empty() {
                true => Ok(Vec::new()),
                false => C::make(&*hardener, active, &wanted).await,
            };
            (made, Instant::now())
        })
    }

    /// Waits for the oldest batch, tries it again if it was refused for now, and writes it.
    async fn land(
        &mut self,
        output: &mut impl Output,
        ledger: &mut Ledger<'_, C, impl FnMut(Event)>,
    ) -> Result<(), Error> {
        let Some(Flight { batch, wanted, answer }) = self.in_flight.pop_front() else {
            return Ok(());
        };
        let panicked = |error: JoinError| Error::Hardener(error.into());
        let (mut result, mut answered) = answer.await.map_err(panicked)?;
        let first_answer = Instant::now();
        let most = self.hardener.most_in_flight(batch.evaluations > 0);
        self.window = if result.is_ok() { most.min(self.window + 1) } else { 1 };
        while let Err(Error::Service(refusal)) = &result
            && let Some((time, waiting)) = retry(refusal, answered, first_answer)
        {
            if let Some(wait) = time.checked_duration_since(Instant::now()) {
                ledger.tell(waiting(wait));
                tokio::time::sleep(wait).await;
            }
            (result, answered) = self.spawn(Arc::clone(&wanted)).await.map_err(panicked)?;
        }
        let mut made = result.inspect_err(|_| ledger.tell(Event::Stopped(output.rows())))?;
        output.write(&batch, &mut made).await?;
        for ((piece, wanted), made) in batch.pieces().zip(&*wanted).zip(&made) {
            ledger.settle(&piece.place, &wanted.old, made);
        }
        ledger.tell(Event::Advanced { bytes: batch.bytes_read, total_rows: output.rows() });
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
    fn is_full(&self, hardener: &impl Hardener) -> bool {
        self.gaps.len() >= hardener.batch_len()
            || self.evaluations >= hardener.most_evaluations()
            || self.bytes_read >= MAX_BATCH_BYTES
            || self.rows >= MAX_BATCH_ROWS
    }

    pub(crate) fn rows(&self) -> u64 {
        self.rows as u64
    }

    /// The pieces that are to change.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.gaps.iter().map(|gap| &gap.piece)
    }

    pub(crate) fn filled_with(&self, made: &[Made]) -> Zeroizing<Vec<u8>> {
        assert_eq!(made.len(), self.gaps.len());
        // Room for quotes and an escape before every byte, since growing would leave copies.
        let added: usize = made.iter().flatten().map(|text| 2 * text.len() + 2).sum();
        let mut filled = Zeroizing::new(Vec::with_capacity(self.bytes_read + added));
        let mut start = 0;
        for (Gap { at, piece }, made) in self.gaps.iter().zip(made) {
            filled.extend(&self.text[start..*at]);
            match made {
                Ok(text) => filled.extend(piece.with(text).iter()),
                Err(_) => filled.extend(&piece.bytes),
            }
            start = *at;
        }
        filled.extend(&self.text[start..]);
        filled
    }
}
