//! The linear suite: milliseconds on one thread, and no key.

use std::sync::Arc;

use super::{Evaluation, before_input};
use crate::VerifiedLinearRequest;
use crate::service::http::refused::Refused;
use crate::service::scheduling::quota::Held;
use crate::service::scheduling::workers::Turn;
use crate::service::shared::Shared;
use crate::service::store::ClientRow;

/// Verifying the proofs of more inputs than this holds a thread long enough to need a permit.
const SHORT_BATCH: usize = 8;

pub(super) async fn evaluate(
    shared: &Arc<Shared>,
    client: &ClientRow,
    Evaluation { server, request, tags, context, memory }: Evaluation,
    pay: impl Future<Output = Result<(), Refused>>,
) -> Result<(Vec<u8>, Held), Refused> {
    let in_job = shared.clone();
    let inputs = tags.len();
    let job = move |turn: &mut Turn| {
        let long_step = (inputs > SHORT_BATCH).then(|| in_job.short_work.long_step(turn));
        let request = VerifiedLinearRequest::new(request, &tags, &context, in_job.verifier)?;
        drop(long_step);
        let progress = |done| before_input(&in_job, turn, done);
        let response =
            server.linear().batch_blind_evaluate(&request, &mut rand::rng(), progress)?;
        drop(request);
        Ok((response.to_bytes(), memory))
    };
    shared.short_work.run(client.id, inputs, pay, job).await
}
