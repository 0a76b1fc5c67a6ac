//! The answer on the service's verifiable route, read as its client reads it.

use std::sync::LazyLock;

use chacha20::ChaCha20Rng;
use oprf_client::Ligero;
use oprf_client::verifiable::{self, VerifiableResponse, VerifiableState};
use oprf_core::rand_core::SeedableRng;
use oprf_core::service::wire::{read_evaluated, write_evaluated};
use oprf_linear_server::VerifiedLinearRequest;
use oprf_linear_server::verifiable::VerifiableServer;

const TAG: &[u8] = b"alice";
const CONTEXT: &[u8] = b"fuzz";

pub static ROUND: LazyLock<Round> = LazyLock::new(Round::new);

/// An honest one.
pub struct Round {
    pub state: VerifiableState,
    pub answer: Vec<u8>,
    response: Vec<u8>,
}

impl Round {
    fn new() -> Self {
        let rng = &mut ChaCha20Rng::seed_from_u64(0);
        let server = VerifiableServer::new(rng);
        let (state, request) = verifiable::blind(TAG, b"input", CONTEXT, &Ligero, rng).unwrap();
        let request = VerifiedLinearRequest::new(request, &[TAG], CONTEXT, &Ligero).unwrap();
        let response = server.blind_evaluate(&request, rng).unwrap().to_bytes();
        Self { state, answer: write_evaluated([0; 8].into(), &response), response }
    }
}

/// As at a first use, which takes any public key. So an altered commitment reaches the verifier.
pub fn finalize(answer: &[u8]) {
    let Ok((_, bytes)) = read_evaluated(answer) else { return };
    super::decode(bytes);
    let verdict = VerifiableResponse::from_bytes(bytes).and_then(|response| {
        verifiable::batch_finalize(&ROUND.state, &response, &response.claimed_public_keys(&[TAG])?)
    });
    assert_eq!(verdict.is_ok(), bytes == ROUND.response);
}
