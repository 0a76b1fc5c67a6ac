//! Streams a table through a [`Change`], or only counts what it holds.

use std::path::Path;

use oprf_client::password;

use crate::change::Change;
use crate::error::{Error, SourceError};
use crate::event::Event;
use crate::hardener::Hardener;
use crate::partial::{PartialOutput, TableJob, refuse_existing};
use crate::pipeline::Pipeline;
use crate::source::Source;
use crate::tally::Tally;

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
    let keys = hardener.key_ring().await?;
    // Before any row, since each would pass as being under the active key already.
    if C::NEEDS_ACTIVE_KEY && keys.has_pending_key() {
        return Err(password::Error::KeyPending.into());
    }
    let active = keys.active();
    let layout = source.layout().clone();
    let job = TableJob { input_sha256: source.sha256.clone(), layout, options: change.options() };
    let mut output = PartialOutput::open(output, job, &keys, report)?;
    let mut pipeline = Pipeline::<C, _>::new(hardener, active);
    let mut tally = begin(source, report);
    for piece in source.pieces(C::NEEDS_ACTIVE_KEY.then_some(active))? {
        let piece = piece?;
        // Rows that are done are still read, so that the report covers the whole table.
        let replacement = tally.count(source, &piece, change.judge(&piece, Some(&keys)), report);
        match output.has_already::<C>(&piece, replacement.as_ref(), active, report)? {
            true => report(Event::Skipped(piece.bytes.len())),
            false => pipeline.push(piece, replacement, &mut output, report).await?,
        }
    }
    pipeline.finish(&mut output, report).await?;
    output.finish()?;
    Ok(tally)
}

/// Counts and reports the rows as [`convert`] would, with no key and no output.
pub fn survey(
    source: &Source,
    change: &mut impl Change,
    report: &mut impl FnMut(Event),
) -> Result<Tally, SourceError> {
    let mut tally = begin(source, report);
    for (total_rows, piece) in (1..).zip(source.pieces(None)?) {
        let piece = piece?;
        tally.count(source, &piece, change.judge(&piece, None), report);
        report(Event::Advanced { bytes: piece.bytes.len(), total_rows });
    }
    Ok(tally)
}

fn begin(source: &Source, report: &mut impl FnMut(Event)) -> Tally {
    report(Event::Began);
    for (place, doubt) in &source.doubts {
        report(Event::Found(*place, doubt.clone()));
    }
    Tally::default()
}
