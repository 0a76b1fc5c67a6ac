//! Runs the rounds, and gives what they found as a table and as JSON.

use std::fmt;

use anyhow::Result;
use oprf_core::Suite;
use oprf_kernel::Backend;
use serde::Serialize;

use super::baselines::Baselines;
use super::linear::LinearTimes;
use super::setting::pool;
use super::table::Table;
use super::tfhe::TfheTimes;
use super::verifiable::VerifiableTimes;
use crate::progress::spinner;

/// Scripts rely on these field names. A suite that did not run is left out.
#[derive(Debug, Serialize)]
pub(super) struct BenchReport {
    backend: String,
    threads: usize,
    rounds: usize,
    #[serde(flatten)]
    tfhe: Option<TfheTimes>,
    #[serde(flatten)]
    baselines: Baselines,
    #[serde(skip_serializing_if = "Option::is_none")]
    linear: Option<LinearTimes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verifiable: Option<VerifiableTimes>,
}

impl BenchReport {
    /// Each round runs every step, so that drift in the machine's speed cancels out of their ratios.
    pub(super) fn measure(only: Option<Suite>, threads: usize, rounds: usize) -> Result<Self> {
        let runs = |suite| only.is_none_or(|only| only == suite);
        let mut report = Self {
            backend: Backend::detect().to_string(),
            threads,
            rounds,
            tfhe: runs(Suite::Tfhe).then(TfheTimes::default),
            baselines: Baselines::default(),
            linear: runs(Suite::Linear).then(LinearTimes::default),
            verifiable: runs(Suite::Linear).then(VerifiableTimes::default),
        };
        let pool = pool(threads)?;
        for round in 1..=rounds {
            let _spinner = spinner(&format!("round {round} of {rounds}"));
            pool.install(|| {
                report.tfhe.as_mut().map_or(Ok(()), TfheTimes::run_round)?;
                report.linear.as_mut().map_or(Ok(()), LinearTimes::run_round)?;
                report.verifiable.as_mut().map_or(Ok(()), VerifiableTimes::run_round)?;
                report.baselines.run_round()
            })?;
        }
        Ok(report)
    }
}

impl fmt::Display for BenchReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { backend, threads, rounds, tfhe, baselines, linear, verifiable } = self;
        writeln!(out, "Kernel: {backend}. Threads: {threads}. Rounds: {rounds}.")?;
        writeln!(out, "Every output equalled the plain PRF, and every proof verified.\n")?;
        if let Some(tfhe) = tfhe {
            writeln!(out, "{tfhe}")?;
        }
        let evaluation = tfhe.as_ref().map(TfheTimes::evaluation);
        let table = Table { argon2id: baselines.argon2id(), evaluation };
        if let Some(linear) = linear {
            linear.write_table(out, table)?;
            writeln!(out)?;
        }
        if let Some(verifiable) = verifiable {
            verifiable.write_table(out, table)?;
            writeln!(out)?;
        }
        baselines.fmt(out)
    }
}
