//! The tfhe suite: its keys, its evaluation on each kernel and on more threads, and its proofs.

use std::fmt;

use anyhow::Result;
use oprf_client::{Ligero, OprfClient};
use oprf_server::{LoadedKey, OprfServer, VerifiedKey, VerifiedRequest};
use rand::RngExt;
use serde::Serialize;

use super::samples::Samples;
use super::setting::{CONTEXT, TAG, check, pool};
use super::stopwatch::Stopwatch;
use crate::progress::{format_bytes, format_seconds, timed};

/// The inputs in the batch whose proof is measured.
const BATCH: usize = 64;

/// Scripts rely on these field names. Proofs are timed and sized apart from their messages.
#[derive(Debug, Default, Serialize)]
pub(super) struct TfheTimes {
    keygen_s: Samples,
    load_s: Samples,
    blind_s: Samples,
    evaluate_s: Samples,
    finalize_s: Samples,
    /// On the tfhe crate's own blind rotation.
    #[cfg(feature = "transcipher")]
    reference_evaluate_s: Samples,
    one_thread_evaluate_s: Samples,
    two_thread_evaluate_s: Samples,
    request_bytes: usize,
    response_bytes: usize,
    key_bytes: usize,
    loaded_key_bytes: usize,
    request_prove_s: Samples,
    request_verify_s: Samples,
    request_proof_bytes: usize,
    batch_prove_s: Samples,
    batch_verify_s: Samples,
    batch_proof_bytes: usize,
    key_prove_s: Samples,
    key_verify_s: Samples,
    key_proof_bytes: usize,
}

impl TfheTimes {
    /// The seconds that one blind evaluation takes.
    pub(super) fn evaluation(&self) -> f64 {
        self.evaluate_s.median()
    }

    /// New keys and a new input, through every step.
    pub(super) fn run_round(&mut self) -> Result<()> {
        let rng = &mut rand::rng();
        let server = OprfServer::new(rng);
        let input: [u8; 32] = rng.random();
        let expected = server.evaluate(TAG, &input)?;

        let prover = Stopwatch::default();

        let (keys, seconds) = timed(|| {
            let client = OprfClient::new(rng);
            client.evaluation_key(&prover, rng).map(|key| (client, key))
        });
        let (client, key) = keys?;
        self.keygen_s.push(seconds - prover.last_seconds());
        self.key_prove_s.push(prover.last_seconds());
        self.key_proof_bytes = key.proof().as_bytes().len();
        self.key_bytes = key.to_bytes().len() - self.key_proof_bytes;
        let key = self.key_verify_s.time(|| VerifiedKey::new(key, &Ligero))?;
        let loaded = self.load_s.time(|| key.load());
        self.loaded_key_bytes = loaded.memory();

        let (_, batch) = client.batch_blind(&[(TAG, input); BATCH], CONTEXT, &prover, rng)?;
        self.batch_prove_s.push(prover.last_seconds());
        self.batch_proof_bytes = batch.proof().as_bytes().len();
        self.batch_verify_s
            .time(|| VerifiedRequest::new(batch, &loaded, &[TAG; BATCH], CONTEXT, &Ligero))?;

        let (blinded, seconds) = timed(|| client.blind(TAG, &input, CONTEXT, &prover, rng));
        let (state, request) = blinded?;
        self.blind_s.push(seconds - prover.last_seconds());
        self.request_prove_s.push(prover.last_seconds());
        self.request_proof_bytes = request.proof().as_bytes().len();
        self.request_bytes = request.to_bytes().len() - self.request_proof_bytes;
        let request = self
            .request_verify_s
            .time(|| VerifiedRequest::new(request, &loaded, &[TAG], CONTEXT, &Ligero))?;

        let mut evaluate = |key: &LoadedKey, samples: &mut Samples| -> Result<()> {
            let response =
                samples.time(|| server.blind_evaluate(key, &request, &mut rand::rng()))?;
            self.response_bytes = response.to_bytes().len();
            let (output, seconds) = timed(|| client.finalize(&state, &response));
            self.finalize_s.push(seconds);
            check(&output?, &expected)
        };
        evaluate(&loaded, &mut self.evaluate_s)?;
        pool(1)?.install(|| evaluate(&loaded, &mut self.one_thread_evaluate_s))?;
        pool(2)?.install(|| evaluate(&loaded, &mut self.two_thread_evaluate_s))?;
        #[cfg(feature = "transcipher")]
        {
            let reference = oprf_tfhe_evaluator::Evaluator::reference(key.evaluation_key());
            evaluate(&LoadedKey::with_evaluator(&key, reference), &mut self.reference_evaluate_s)?;
        }
        Ok(())
    }
}

impl fmt::Display for TfheTimes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let evaluation = self.evaluation();
        writeln!(out, "{:<34}{:>12}{:>14}", "Suite 1, TFHE", "Median time", "Evaluations")?;
        for (name, samples) in [
            ("key generation", &self.keygen_s),
            ("loading a key", &self.load_s),
            ("blind", &self.blind_s),
            ("blind evaluation (E)", &self.evaluate_s),
            ("finalize", &self.finalize_s),
            #[cfg(feature = "transcipher")]
            ("evaluation on tfhe's rotation", &self.reference_evaluate_s),
            ("proving a request", &self.request_prove_s),
            ("verifying a request", &self.request_verify_s),
            (&format!("proving a batch of {BATCH}"), &self.batch_prove_s),
            (&format!("verifying a batch of {BATCH}"), &self.batch_verify_s),
            ("proving a key", &self.key_prove_s),
            ("verifying a key", &self.key_verify_s),
        ] {
            let seconds = samples.median();
            writeln!(
                out,
                "{name:<34}{:>12}{:>14.4}",
                format_seconds(seconds),
                seconds / evaluation
            )?;
        }

        #[cfg(feature = "transcipher")]
        writeln!(
            out,
            "\nThe kernel is {:.2} times as fast as tfhe's rotation.",
            self.reference_evaluate_s.median() / evaluation
        )?;
        #[cfg(not(feature = "transcipher"))]
        writeln!(out, "\nTo time tfhe's rotation too, install without --no-default-features.")?;
        let one = self.one_thread_evaluate_s.median();
        let two = self.two_thread_evaluate_s.median();
        writeln!(
            out,
            "Two threads ({}) are {:.2} times as fast as one ({}).\n",
            format_seconds(two),
            one / two,
            format_seconds(one)
        )?;

        for (name, bytes) in [
            ("request", self.request_bytes),
            ("response", self.response_bytes),
            ("evaluation key", self.key_bytes),
            ("loaded key, in memory", self.loaded_key_bytes),
            ("request proof", self.request_proof_bytes),
            (&format!("the same, each in a batch of {BATCH}"), self.batch_proof_bytes / BATCH),
            ("key proof", self.key_proof_bytes),
        ] {
            writeln!(out, "{name:<32}{:>14}", format_bytes(bytes))?;
        }
        Ok(())
    }
}
