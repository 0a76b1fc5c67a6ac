//! One request whose answer the server must prove.

use std::fmt::Display;

use oprf_core::service::wire::{Code, proof_context, read_evaluated, route};
use oprf_core::{KeyId, Output};
use oprf_zk::Ligero;

use super::client::evaluation;
use super::{Error, ErrorKind, HttpClient, fresh_rng, in_background};
use crate::advice::Cause;
use crate::verifiable::{self, PublicKey, VerifiableResponse};

impl HttpClient {
    /// Gives the public key that the server names, and outputs that it has proved to be under that
    /// key. If that is not the key that it is `held` to, nothing is decrypted, and there are none.
    pub(super) async fn evaluate_proved(
        &self,
        key_id: KeyId,
        held: Option<PublicKey>,
        queries: &[(&[u8], &[u8])],
    ) -> Result<(PublicKey, Vec<Output>), Error> {
        self.admit().await?;
        let framed = self.framed(queries)?;
        let prf_tags: Vec<_> = framed.iter().map(|(tag, _)| tag.clone()).collect();
        let context = proof_context(self.server_identity(), self.id(), key_id);
        let prover = self.prover.clone();
        let blind = move || verifiable::batch_blind(&framed, &context, &*prover, &mut fresh_rng());
        let (state, request) = in_background(blind).await??;

        let tags = queries.iter().map(|&(tag, _)| tag).collect();
        let len = VerifiableResponse::encoded_len(queries.len(), Ligero::response_proof_len());
        let call = evaluation(route::EVALUATE_VERIFIABLE, key_id, tags, &request);
        let answer = self.call(call.expecting(len).long()).await.map_err(or_no_proofs)?;

        in_background(move || {
            let (used, response) = read_evaluated(&answer).map_err(unproved)?;
            if used != key_id {
                return Err(unproved(format_args!("it is under key {used}, not {key_id}")));
            }
            let response = VerifiableResponse::from_bytes(response).map_err(unproved)?;
            let claimed = response.claimed_public_keys(&prf_tags).map_err(unproved)?;
            let outputs = match held {
                Some(held) if held != claimed[0] => Vec::new(),
                _ => verifiable::batch_finalize(&state, &response, &claimed).map_err(unproved)?,
            };
            Ok((claimed[0], outputs))
        })
        .await?
    }
}

fn unproved(error: impl Display) -> Error {
    let cause = error.to_string();
    // What follows the cause is advice for a program that carries the messages itself.
    let cause = cause.rsplit_once("; ").map_or(&*cause, |(cause, _)| cause);
    let message = format!(
        "the server's answer was discarded: {cause}. The server is faulty or cheats: stop using \
         it, and tell its operator"
    );
    Error::new(ErrorKind::ResponseRejected, message)
}

/// Only the user may decide to do without the proof, or a cheat would just pose as an old server.
fn or_no_proofs(error: Error) -> Error {
    if error.code() != Some(Code::UnknownRoute) {
        return error;
    }
    let message = "the server makes no proofs: upgrade it, and every replica. If it has proved its \
                   answers before, find out why it stopped. Until then you can only take its word";
    Error::new(ErrorKind::Refused, message).because(Cause::NoProofs)
}
