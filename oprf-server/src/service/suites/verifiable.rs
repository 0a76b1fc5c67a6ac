//! The linear suite with the server's proof: a tenth of a second or more for each input.

use std::sync::Arc;

use oprf_core::service::wire::{Code, EvaluateBody};
use oprf_zk::Ligero;
use tokio::time::Instant;

use super::{Evaluation, before_input};
use crate::VerifiedLinearRequest;
use crate::service::http::refused::{Refused, or_busy};
use crate::service::scheduling::quota::Held;
use crate::service::shared::Shared;
use crate::service::store::ClientRow;
use crate::verifiable::{VerifiableResponse, VerifiableServer};

/// As [`super::evaluate`], for a response with proofs.
pub(crate) async fn evaluate(
    shared: &Arc<Shared>,
    client: &ClientRow,
    Evaluation { server, request, tags, context, memory }: Evaluation,
    pay: impl Future<Output = Result<(), Refused>>,
) -> Result<(Vec<u8>, Held), Refused> {
    let inputs = request.linear_inputs()?.len();
    let most = EvaluateBody::MAX_VERIFIABLE_INPUTS;
    if inputs > most {
        let message = format!("the server proves at most {most} inputs at once: split the batch");
        return Err(Refused::new(Code::TooLarge, message));
    }
    let answer_len = VerifiableResponse::encoded_len(inputs, Ligero::response_proof_len());
    let answer_memory = (shared.memory.reserve_proofs(client.id, answer_len))
        .ok_or_else(|| Refused::busy("too many proofs are asked for at once"))?;
    let place = shared.proof_work.place(client.id)?;
    let deadline = Instant::now() + shared.options.queue_timeout;
    let turn = or_busy(deadline, shared.proof_work.workers.turn(1)).await?;
    pay.await?;

    let shared = shared.clone();
    turn.run(move |turn| {
        let _held = (place, memory);
        let request = VerifiedLinearRequest::new(request, &tags, &context, shared.verifier)?;
        let progress = |done| {
            before_input(&shared, turn, done).map_continue(|()| {
                shared.metrics.proofs.inc();
            })
        };
        let server = VerifiableServer::from(server.key().clone());
        let response =
            server.batch_blind_evaluate(&request, &Ligero, &mut rand::rng(), progress)?;
        Ok((response.to_bytes(), answer_memory))
    })
    .await
}
