//! The linear suite with the server's proof.

use std::fmt;

use anyhow::Result;
use oprf_client::verifiable::{self, VerifiableResponse};
use oprf_server::verifiable::VerifiableServer;
use oprf_server::{Ligero, VerifiedLinearRequest};
use rand::RngExt;
use serde::Serialize;

use super::samples::Samples;
use super::setting::{CONTEXT, TAG, check};
use super::table::Table;

const SAMPLES_IN_A_ROUND: usize = 5;

/// Scripts rely on these field names. Each is for the whole response, with its proof.
#[derive(Debug, Default, Serialize)]
pub(super) struct VerifiableTimes {
    response_prove_s: Samples,
    response_verify_s: Samples,
    response_bytes: usize,
}

impl VerifiableTimes {
    pub(super) fn run_round(&mut self) -> Result<()> {
        (0..SAMPLES_IN_A_ROUND).try_for_each(|_| self.sample())
    }

    /// A new key and a new input, through every step.
    fn sample(&mut self) -> Result<()> {
        let rng = &mut rand::rng();
        let server = VerifiableServer::new(rng);
        let public_key = server.public_key(TAG)?;
        let input: [u8; 32] = rng.random();
        let (state, request) = verifiable::blind(TAG, &input, CONTEXT, &Ligero, rng)?;
        let request = VerifiedLinearRequest::new(request, &[TAG], CONTEXT, &Ligero)?;

        let bytes = self.response_prove_s.time(|| server.blind_evaluate(&request, rng))?.to_bytes();
        self.response_bytes = bytes.len();
        let response = VerifiableResponse::from_bytes(&bytes)?;
        let finalize = || verifiable::finalize(&state, &response, &public_key);
        check(&self.response_verify_s.time(finalize)?, &server.evaluate(TAG, &input)?)
    }

    pub(super) fn write_table(&self, out: &mut fmt::Formatter<'_>, table: Table) -> fmt::Result {
        let title = format!("Verifiable ({} samples)", self.response_prove_s.count());
        let steps = [
            ("evaluating and proving", self.response_prove_s.median()),
            ("verifying and finalizing", self.response_verify_s.median()),
        ];
        table.write_times(out, &title, &steps)?;
        Table::write_sizes(out, &[("response, with its proof", self.response_bytes)])
    }
}
