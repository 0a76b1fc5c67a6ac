//! The linear suite: many whole evaluations in each round, since one takes milliseconds.

use std::fmt;

use anyhow::Result;
use oprf_client::{Ligero, linear};
use oprf_server::{LinearServer, VerifiedLinearRequest};
use rand::RngExt;
use serde::Serialize;

use super::samples::Samples;
use super::setting::{CONTEXT, TAG, check};
use super::stopwatch::Stopwatch;
use super::table::Table;
use crate::progress::timed;

const SAMPLES_IN_A_ROUND: usize = 64;

/// Scripts rely on these field names. The proof is timed and sized apart from its message.
#[derive(Debug, Default, Serialize)]
pub(super) struct LinearTimes {
    blind_s: Samples,
    evaluate_s: Samples,
    finalize_s: Samples,
    /// The prover sometimes starts again, and a median would hide the cost of that.
    #[serde(serialize_with = "Samples::serialize_mean")]
    request_prove_s: Samples,
    request_verify_s: Samples,
    request_bytes: usize,
    request_proof_bytes: usize,
    response_bytes: usize,
}

impl LinearTimes {
    pub(super) fn run_round(&mut self) -> Result<()> {
        (0..SAMPLES_IN_A_ROUND).try_for_each(|_| self.sample())
    }

    /// A new key and a new input, through every step.
    fn sample(&mut self) -> Result<()> {
        let rng = &mut rand::rng();
        let server = LinearServer::new(rng);
        let input: [u8; 32] = rng.random();
        let prover = Stopwatch::default();

        let (blinded, seconds) = timed(|| linear::blind(TAG, &input, CONTEXT, &prover, rng));
        let (state, request) = blinded?;
        self.blind_s.push(seconds - prover.last_seconds());
        self.request_prove_s.push(prover.last_seconds());
        self.request_proof_bytes = request.proof().as_bytes().len();
        self.request_bytes = request.to_bytes().len() - self.request_proof_bytes;

        let request = self
            .request_verify_s
            .time(|| VerifiedLinearRequest::new(request, &[TAG], CONTEXT, &Ligero))?;
        let response = self.evaluate_s.time(|| server.blind_evaluate(&request, rng))?;
        self.response_bytes = response.to_bytes().len();
        let output = self.finalize_s.time(|| linear::finalize(&state, &response))?;
        check(&output, &server.evaluate(TAG, &input)?)
    }

    pub(super) fn write_table(&self, out: &mut fmt::Formatter<'_>, table: Table) -> fmt::Result {
        let (blind, finalize) = (self.blind_s.median(), self.finalize_s.median());
        let (prove, verify) = (self.request_prove_s.mean(), self.request_verify_s.median());
        let evaluate = self.evaluate_s.median();

        let title = format!("Suite 2, linear ({} samples)", self.evaluate_s.count());
        let steps = [
            ("blind", blind),
            ("proving a request (mean)", prove),
            ("finalize", finalize),
            ("  the client's three steps", blind + prove + finalize),
            ("verifying a request", verify),
            ("blind evaluation", evaluate),
            ("  the server's two steps", verify + evaluate),
        ];
        table.write_times(out, &title, &steps)?;
        writeln!(out, "\nProving restarts about one time in eight, which its mean includes.\n")?;

        let sizes = [
            ("request", self.request_bytes),
            ("request proof", self.request_proof_bytes),
            ("  together", self.request_bytes + self.request_proof_bytes),
            ("response", self.response_bytes),
        ];
        Table::write_sizes(out, &sizes)
    }
}
