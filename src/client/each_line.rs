//! `client eval --lines`.
//!
//! The file is read first, so that a bad line costs no evaluation. The outputs are printed last, so
//! that a server which is caught on any line has had none used.

use anyhow::anyhow;
use oprf_client::Output;
use oprf_client::http::{Error, ErrorKind, Evaluator};

use super::failure;
use crate::failure::{Failure, Outcome};
use crate::lines::{Lines, Progress, print_output};
use crate::secret::SecretBytes;
use crate::signals::stop_signal;

/// The default lifetime cap of a tag.
const MAX_LINES: usize = 1 << 20;
const MAX_BYTES: usize = 256 << 20;
const RATE_NOTE: &str = "note: each line counts against the rate. For long files, the operator can \
                         raise a tenant's with `dmoprf server rate --tag-rate`.";

pub(super) async fn run(evaluator: &mut Evaluator) -> Outcome {
    let inputs = read_all()?;
    // Sized once, since growing would leave unwiped copies behind.
    let mut outputs = Vec::with_capacity(inputs.len());
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        ended = evaluate(evaluator, &inputs, &mut outputs) => match ended {
            Err(error) if !leaves_trust(&error) => return Err(failure(error)),
            ended => ended.map_err(failure),
        },
        () = stop => Err(anyhow!("interrupted").into()),
    };
    outputs.iter().try_for_each(print_output)?;
    eprintln!("lines done: {} of {}", outputs.len(), inputs.len());
    if (1..inputs.len()).contains(&outputs.len()) {
        eprintln!("To resume, give the rest, as `tail -n +{}` does.", outputs.len() + 1);
    }
    outcome
}

fn read_all() -> Outcome<Vec<SecretBytes>> {
    let mut lines = Lines::of_stdin()?;
    let (mut inputs, mut bytes) = (Vec::new(), 0);
    for line in &mut lines {
        let line = line?;
        bytes += line.len();
        if inputs.len() == MAX_LINES || bytes > MAX_BYTES {
            return Err(Failure::bad_input(anyhow!(
                "the input is over the limit of {MAX_LINES} lines or {} MiB: split it",
                MAX_BYTES >> 20
            )));
        }
        inputs.push(line);
    }
    lines.note_oddities();
    Ok(inputs)
}

async fn evaluate(
    evaluator: &mut Evaluator,
    inputs: &[SecretBytes],
    outputs: &mut Vec<Output>,
) -> Result<(), Error> {
    let mut progress = Progress::new(Some(inputs.len()));
    while outputs.len() < inputs.len() {
        let batch = evaluator.next_batch(&inputs[outputs.len()..], |cause, wait| {
            let cause = if cause == ErrorKind::Throttled { "throttled" } else { "server busy" };
            progress.aside(|| eprintln!("{cause}; waiting {} s", wait.as_secs()));
        });
        let batch = batch.await.inspect_err(|error| {
            if error.kind() == ErrorKind::Throttled {
                progress.aside(|| eprintln!("{RATE_NOTE}"));
            }
        })?;
        outputs.extend_from_slice(&batch);
        progress.reach(outputs.len());
    }
    Ok(())
}

/// Whether a failure says nothing against the outputs before it, which have been paid for.
fn leaves_trust(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Throttled | ErrorKind::LifetimeCap | ErrorKind::Unavailable)
}
