//! `client eval --checkpoints`: the evaluation with a spot check.

use std::path::Path;

use oprf_client::Output;
use oprf_client::checkpoints::{CheckedClient, Error};
use oprf_client::http::{HttpClient, KeyId};

use super::failure;
use crate::failure::Outcome;

pub(super) async fn evaluate(
    client: HttpClient,
    dir: &Path,
    key_id: KeyId,
    tag: &[u8],
    input: &[u8],
    count: u8,
) -> Outcome<Output> {
    let client = CheckedClient::new(client, dir.join("checkpoints"));
    match client.batch_evaluate(key_id, tag, &[input], count.into()).await {
        Ok(outputs) => Ok(outputs[0].clone()),
        Err(Error::Service(error)) => Err(failure(error)),
        Err(error) => Err(error.into()),
    }
}
