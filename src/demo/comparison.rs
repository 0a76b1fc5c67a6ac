//! Both suites evaluate the password, and agree with the plain PRF.

use std::io::{self, Write};

use anyhow::anyhow;
use oprf_client::BlindState;
use oprf_client::http::HttpClient;
use oprf_core::{Output, Request, Response};

use super::site::Site;
use super::steps::{Cost, print_both, print_keyed, timed};
use crate::failure::Outcome;

const TAG: &[u8] = b"alice";

pub(super) async fn show(Site { folder, tfhe, linear }: &Site, password: &[u8]) -> Outcome {
    let (tfhe_state, tfhe_request, tfhe_cost) = blind(tfhe, password).await?;
    let (linear_state, linear_request, linear_cost) = blind(linear, password).await?;
    print_both("client: blind and prove", tfhe_cost, linear_cost)?;

    // Only a client's first request waits for its key to load, so the second is the usual case.
    print_keyed("server: load key, evaluate", submit(tfhe, &tfhe_request).await?.1)?;
    let (tfhe_response, tfhe_cost) = submit(tfhe, &tfhe_request).await?;
    let (linear_response, linear_cost) = submit(linear, &linear_request).await?;
    print_both("server: verify and evaluate", tfhe_cost, linear_cost)?;

    let (tfhe_output, tfhe_cost) = finalize(tfhe, &tfhe_state, &tfhe_response).await?;
    let (linear_output, linear_cost) = finalize(linear, &linear_state, &linear_response).await?;
    print_both("client: finalize", tfhe_cost, linear_cost)?;

    let plain =
        folder.key(linear.tenant(), Some(linear.key_id())).await?.evaluate(TAG, password)?;
    let outputs = [("tfhe", &tfhe_output), ("linear", &linear_output), ("plain PRF", &plain)];
    let mut stdout = io::stdout();
    writeln!(stdout)?;
    for (name, output) in outputs {
        writeln!(stdout, "{name:<11}{}", hex::encode(output))?;
    }
    if tfhe_output != plain || linear_output != plain {
        return Err(anyhow!("the outputs differ, which is a bug; please report it").into());
    }
    Ok(writeln!(stdout, "They are equal, and the server never saw the password.")?)
}

async fn blind(client: &HttpClient, password: &[u8]) -> Outcome<(BlindState, Request, Cost)> {
    let (name, queries) = (format!("{}: blinding", client.suite()), [(TAG, password)]);
    let (blinded, cost) = timed(&name, client.blind(client.key_id(), &queries)).await;
    let (state, request) = blinded?;
    let cost = cost.sending(request.to_bytes().len());
    Ok((state, request, cost))
}

async fn submit(client: &HttpClient, request: &Request) -> Outcome<(Response, Cost)> {
    let name = format!("{}: evaluating", client.suite());
    let (response, cost) = timed(&name, client.submit(client.key_id(), vec![TAG], request)).await;
    let response = response?;
    let cost = cost.sending(response.to_bytes().len());
    Ok((response, cost))
}

async fn finalize(
    client: &HttpClient,
    state: &BlindState,
    response: &Response,
) -> Outcome<(Output, Cost)> {
    let name = format!("{}: finalizing", client.suite());
    let (outputs, cost) = timed(&name, async { client.finalize(state, response) }).await;
    Ok((outputs?.remove(0), cost))
}
