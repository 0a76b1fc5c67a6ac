//! Runs the timed steps. Each round runs them all, so that drift in the machine's speed cancels
//! out of their ratios.

use anyhow::{Result, ensure};
use oprf_client::{NoProof, OprfClient};
use oprf_core::internal::kernel::Backend;
use oprf_core::{EvaluationKey, Request};
use oprf_server::{LoadedKey, OprfServer, TrustClients, VerifiedKey, VerifiedRequest};
use rand::RngExt;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::report::{Report, Samples};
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

    let (client, key) = report.keygen_s.time(|| {
        let client = OprfClient::new(rng);
        client.evaluation_key(&NoProof, rng).map(|key| (client, key.to_bytes()))
    })?;
    report.key_bytes = key.len();
    let key = VerifiedKey::new(EvaluationKey::from_bytes(&key)?, &TrustClients)?;
    let loaded = report.load_s.time(|| key.load());
    report.loaded_key_bytes = loaded.memory();

    let (state, request) =
        report.blind_s.time(|| client.blind(TAG, &input, CONTEXT, &NoProof, rng))?;
    let request = request.to_bytes();
    report.request_bytes = request.len();
    let request = VerifiedRequest::new(
        Request::from_bytes(&request)?,
        &loaded,
        &[TAG],
        CONTEXT,
        &TrustClients,
    )?;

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
