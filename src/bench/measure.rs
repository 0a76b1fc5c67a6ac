//! Runs the timed steps. Each round runs them all, so that drift in the machine's speed cancels
//! out of their ratios.

use anyhow::{Result, ensure};
use oprf_client::{Ligero, OprfClient};
use oprf_kernel::Backend;
use oprf_server::{LoadedKey, OprfServer, VerifiedKey, VerifiedRequest};
use rand::RngExt;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::report::{BATCH, Report, Samples};
use super::stopwatch::Stopwatch;
use crate::progress::{spinner, timed};

const TAG: &[u8] = b"bench";
const CONTEXT: &[u8] = b"";

pub(super) fn run(threads: usize, rounds: usize) -> Result<Report> {
    let mut report =
        Report { backend: Backend::detect().to_string(), threads, rounds, ..Report::default() };
    let chosen = pool(threads)?;
    for round in 1..=rounds {
        let _spinner = spinner(&format!("round {round} of {rounds}"));
        chosen.install(|| run_round(&mut report))?;
    }
    Ok(report)
}

fn pool(threads: usize) -> Result<ThreadPool> {
    Ok(ThreadPoolBuilder::new().num_threads(threads).build()?)
}

/// New keys and a new input, through every step.
fn run_round(report: &mut Report) -> Result<()> {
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
    report.keygen_s.push(seconds - prover.last_seconds());
    report.key_prove_s.push(prover.last_seconds());
    report.key_proof_bytes = key.proof().as_bytes().len();
    report.key_bytes = key.to_bytes().len() - report.key_proof_bytes;
    let key = report.key_verify_s.time(|| VerifiedKey::new(key, &Ligero))?;
    let loaded = report.load_s.time(|| key.load());
    report.loaded_key_bytes = loaded.memory();

    let (_, batch) = client.batch_blind(&[(TAG, input); BATCH], CONTEXT, &prover, rng)?;
    report.batch_prove_s.push(prover.last_seconds());
    report.batch_proof_bytes = batch.proof().as_bytes().len();
    report
        .batch_verify_s
        .time(|| VerifiedRequest::new(batch, &loaded, &[TAG; BATCH], CONTEXT, &Ligero))?;

    let (blinded, seconds) = timed(|| client.blind(TAG, &input, CONTEXT, &prover, rng));
    let (state, request) = blinded?;
    report.blind_s.push(seconds - prover.last_seconds());
    report.request_prove_s.push(prover.last_seconds());
    report.request_proof_bytes = request.proof().as_bytes().len();
    report.request_bytes = request.to_bytes().len() - report.request_proof_bytes;
    let request = report
        .request_verify_s
        .time(|| VerifiedRequest::new(request, &loaded, &[TAG], CONTEXT, &Ligero))?;

    let mut evaluate = |key: &LoadedKey, samples: &mut Samples| -> Result<()> {
        let response = samples.time(|| server.blind_evaluate(key, &request, &mut rand::rng()))?;
        report.response_bytes = response.to_bytes().len();
        let (output, seconds) = timed(|| client.finalize(&state, &response));
        report.finalize_s.push(seconds);
        ensure!(
            output? == expected,
            "an oblivious output differs from the plain PRF; please report this"
        );
        Ok(())
    };
    evaluate(&loaded, &mut report.evaluate_s)?;
    pool(1)?.install(|| evaluate(&loaded, &mut report.one_thread_evaluate_s))?;
    pool(2)?.install(|| evaluate(&loaded, &mut report.two_thread_evaluate_s))?;
    evaluate(&LoadedKey::reference(&key), &mut report.reference_evaluate_s)
}
