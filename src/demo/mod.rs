//! `dmoprf demo`: one oblivious evaluation, step by step.

mod password_input;

use std::io::{self, Write};

use anyhow::anyhow;
use clap::Args;
use oprf_client::{NoProof, OprfClient};
use oprf_core::{EvaluationKey, Request, Response};
use oprf_server::{OprfServer, TrustClients, VerifiedKey, VerifiedRequest};

use crate::failure::Outcome;
use crate::progress::{self, format_bytes, format_seconds, timed};
use crate::secret::SecretArgs;

const TAG: &[u8] = b"alice";
const CONTEXT: &[u8] = b"demo";

#[derive(Args, Debug)]
pub(crate) struct DemoArgs {
    #[command(flatten)]
    secret: SecretArgs,
}

pub(crate) fn run(args: &DemoArgs) -> Outcome {
    let password = password_input::typed_or_sample(args.secret)?;
    let rng = &mut rand::rng();
    let (server, client) = (OprfServer::new(rng), OprfClient::new(rng));

    let key = step("client: make keys", || {
        let key = client.evaluation_key(&NoProof, rng)?.to_bytes();
        Ok((Some(key.len()), key))
    })?;
    let key = step("server: load the key", || {
        Ok((None, VerifiedKey::new(EvaluationKey::from_bytes(&key)?, &TrustClients)?.load()))
    })?;
    let (state, request) = step("client: blind", || {
        let (state, request) = client.blind(TAG, &password, CONTEXT, &NoProof, rng)?;
        let request = request.to_bytes();
        Ok((Some(request.len()), (state, request)))
    })?;
    let response = step("server: blind evaluation", || {
        let request = VerifiedRequest::new(
            Request::from_bytes(&request)?,
            &key,
            &[TAG],
            CONTEXT,
            &TrustClients,
        )?;
        let response = server.blind_evaluate(&key, &request, rng)?.to_bytes();
        Ok((Some(response.len()), response))
    })?;
    let output = step("client: finalize", || {
        Ok((None, client.finalize(&state, &Response::from_bytes(&response)?)?))
    })?;

    let plain = server.evaluate(TAG, &password)?;
    let mut stdout = io::stdout();
    writeln!(stdout, "\noblivious  {}\nplain PRF  {}", hex::encode(&output), hex::encode(&plain))?;
    if output != plain {
        return Err(anyhow!("the two outputs differ, which is a bug; please report it").into());
    }
    Ok(writeln!(stdout, "They are equal, and the server never saw the password.")?)
}

/// Runs a step that gives the bytes that it sends and a result, and prints its line.
fn step<T>(name: &str, work: impl FnOnce() -> Outcome<(Option<usize>, T)>) -> Outcome<T> {
    let spinner = progress::spinner(name);
    let (result, seconds) = timed(work);
    drop(spinner);
    let (sent, result) = result?;
    let sent = sent.map_or(String::new(), |bytes| format!("  sends {:>12}", format_bytes(bytes)));
    writeln!(io::stdout(), "{name:<26}{:>10}{sent}", format_seconds(seconds))?;
    Ok(result)
}
