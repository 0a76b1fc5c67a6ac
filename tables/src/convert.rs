//! Streams a table through a [`Change`], or only counts what it holds.

use std::path::Path;
use std::slice;
use std::sync::Arc;

use oprf_client::password::KeyId;

use crate::change::{Change, Replacement, keys_for};
use crate::error::{Error, SourceError};
use crate::event::Event;
use crate::hardener::Hardener;
use crate::partial::{PartialOutput, TableJob, refuse_existing};
use crate::pipeline::{Output, Pipeline};
use crate::source::Source;
use crate::table::Piece;
use crate::tally::{Ledger, Tally};

/// Writes the changed table to `output`, which must not exist. It needs a tokio runtime.
///
/// The work goes to `output` with `.partial` added, and a note of it to `.progress`. After an error
/// or a kill, the same call with a new `change` resumes, and counts the whole table. A row that
/// cannot be changed is copied as it is, so check [`Tally::is_clean`].
pub async fn convert<C: Change>(
    source: &Source,
    change: &mut C,
    hardener: impl Hardener,
    output: &Path,
    report: &mut impl FnMut(Event),
) -> Result<Tally, Error> {
    refuse_existing(output)?;
    let keys = keys_for(change, &hardener).await?;
    let options = change.options();
    let active = keys.active();
    let needed = options.needed(Some(active));
    let job =
        TableJob { input_sha256: source.sha256.clone(), layout: source.layout().clone(), options };
    let mut output = PartialOutput::open(output, job, &keys, report)?;
    let hardener = Arc::new(hardener);
    let mut pipeline = Pipeline::new(Arc::clone(&hardener), active);
    let mut ledger = Ledger::begin(source, change, report);
    for piece in source.pieces(needed)? {
        let piece = piece?;
        // Rows that are done are still read, so that the report covers the whole table.
        let wanted = ledger.judge(&piece, Some(&keys));
        if is_done(&piece, wanted.as_ref(), &*hardener, active, &mut output, &mut ledger).await? {
            ledger.tell(Event::Skipped(piece.bytes.len()));
        } else {
            pipeline.push(piece, wanted, &mut output, &mut ledger).await?;
        }
    }
    pipeline.finish(&mut output, &mut ledger).await?;
    let tally = ledger.tally;
    let checked = change.check_keys(active, &hardener.key_ring().await?);
    if matches!(checked, Err(Error::KeyLost)) {
        output.discard()?;
    }
    checked?;
    output.finish()?;
    Ok(tally)
}

/// Counts and reports the rows as [`convert`] would, with no key and no output.
pub fn survey(
    source: &Source,
    change: &mut impl Change,
    report: &mut impl FnMut(Event),
) -> Result<Tally, SourceError> {
    let pieces = source.pieces(change.options().needed(None))?;
    let mut ledger = Ledger::begin(source, change, report);
    for (total_rows, piece) in (1..).zip(pieces) {
        let piece = piece?;
        ledger.judge(&piece, None);
        ledger.tell(Event::Advanced { bytes: piece.bytes.len(), total_rows });
    }
    Ok(ledger.tally)
}

/// Whether an earlier run wrote the table's next piece. If not, the output is cut back to the piece
/// before, so that only the rest is done again.
async fn is_done<C: Change>(
    piece: &Piece,
    wanted: Option<&Replacement<C::Old>>,
    hardener: &impl Hardener,
    active: KeyId,
    output: &mut PartialOutput,
    ledger: &mut Ledger<'_, C, impl FnMut(Event)>,
) -> Result<bool, Error> {
    let Some(ahead) = output.ahead(piece)? else { return Ok(false) };
    let is_unchanged = ahead.starts_with(&piece.bytes);
    let done_len = match wanted {
        None => is_unchanged.then_some(piece.bytes.len()),
        // The output does not say why a record was kept, and its key may have come back since.
        Some(wanted) if is_unchanged => {
            let made = C::make(hardener, active, slice::from_ref(wanted)).await?;
            made.first().filter(|made| made.is_err()).map(|kept| {
                ledger.settle(&piece.place, &wanted.old, kept);
                piece.bytes.len()
            })
        }
        Some(Replacement { old, .. }) => {
            let found = piece.read_back(&ahead, |text| C::may_yield(old, active, text));
            found.map(|(text, len)| {
                ledger.settle(&piece.place, old, &Ok(text));
                len
            })
        }
    };
    match done_len {
        Some(len) => output.accept(&ahead[..len]),
        None => {
            let is_damaged = !ahead.is_empty() && !is_unchanged;
            output.cut_back(is_damaged.then(|| piece.place.clone()))?;
            ledger.tell(Event::Resumed(output.rows()));
        }
    }
    Ok(done_len.is_some())
}
