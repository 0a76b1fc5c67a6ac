//! What a benchmark found, as a table and as JSON.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::progress::{format_bytes, format_seconds, timed};

/// The inputs in the batch whose proof is measured.
pub(super) const BATCH: usize = 64;

/// Scripts rely on these field names. Proofs are timed and sized apart from their messages.
#[derive(Debug, Default, Serialize)]
pub(super) struct Report {
    pub(super) backend: String,
    pub(super) threads: usize,
    pub(super) rounds: usize,
    pub(super) keygen_s: Samples,
    pub(super) load_s: Samples,
    pub(super) blind_s: Samples,
    pub(super) evaluate_s: Samples,
    pub(super) finalize_s: Samples,
    pub(super) reference_evaluate_s: Samples,
    pub(super) one_thread_evaluate_s: Samples,
    pub(super) two_thread_evaluate_s: Samples,
    pub(super) request_bytes: usize,
    pub(super) response_bytes: usize,
    pub(super) key_bytes: usize,
    pub(super) loaded_key_bytes: usize,
    pub(super) request_prove_s: Samples,
    pub(super) request_verify_s: Samples,
    pub(super) request_proof_bytes: usize,
    pub(super) batch_prove_s: Samples,
    pub(super) batch_verify_s: Samples,
    pub(super) batch_proof_bytes: usize,
    pub(super) key_prove_s: Samples,
    pub(super) key_verify_s: Samples,
    pub(super) key_proof_bytes: usize,
}

/// One step's times in seconds, reported as their median.
#[derive(Debug, Default)]
pub(super) struct Samples(Vec<f64>);

impl Samples {
    pub(super) fn push(&mut self, seconds: f64) {
        self.0.insert(self.0.partition_point(|&earlier| earlier < seconds), seconds);
    }

    pub(super) fn time<T>(&mut self, step: impl FnOnce() -> T) -> T {
        let (result, seconds) = timed(step);
        self.push(seconds);
        result
    }

    fn median(&self) -> f64 {
        (self.0[self.0.len() / 2] + self.0[(self.0.len() - 1) / 2]) / 2.0
    }
}

impl Serialize for Samples {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.median())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let evaluation = self.evaluate_s.median();
        writeln!(
            out,
            "Kernel: {}. Threads: {}. Rounds: {}.",
            self.backend, self.threads, self.rounds
        )?;
        writeln!(out, "Every output equalled the plain PRF, and every proof verified.\n")?;

        writeln!(out, "{:<34}{:>12}{:>14}", "Step", "Median time", "Evaluations")?;
        for (name, samples) in [
            ("key generation", &self.keygen_s),
            ("loading a key", &self.load_s),
            ("blind", &self.blind_s),
            ("blind evaluation", &self.evaluate_s),
            ("finalize", &self.finalize_s),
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

        let (one, two) = (self.one_thread_evaluate_s.median(), self.two_thread_evaluate_s.median());
        writeln!(
            out,
            "\nThe kernel is {:.2} times as fast as tfhe's rotation.",
            self.reference_evaluate_s.median() / evaluation
        )?;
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
