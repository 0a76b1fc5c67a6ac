//! An evaluation whose answer also names the active key.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use oprf_core::Output;
use oprf_core::service::KeyId;
use oprf_core::service::wire::{Code, read_login, route};

use super::client::{evaluation, only_output, response_under};
use super::{Error, ErrorKind, HttpClient};

/// What a login learns.
pub(crate) struct Login {
    pub(crate) output: Output,
    pub(crate) active: KeyId,
}

/// Remembers whether the server is one from before the login route.
#[derive(Debug, Default)]
pub(crate) struct Logins {
    server_lacks_route: AtomicBool,
}

impl Logins {
    /// Evaluates under `key_id`, or with `None` under the key that was last seen to be active.
    /// Either takes one request, or on an earlier server two.
    pub(crate) async fn evaluate(
        &self,
        client: &HttpClient,
        key_id: Option<KeyId>,
        tag: &[u8],
        input: &[u8],
    ) -> Result<Login, Error> {
        if !self.server_lacks_route.load(Relaxed) {
            match at_once(client, key_id.unwrap_or(client.active_key.get()), tag, input).await {
                // Neither refusal is charged.
                Err(error) if error.code() == Some(Code::UnknownRoute) => {}
                Err(error) if error.kind() == ErrorKind::UnknownKey && key_id.is_none() => {}
                outcome => return outcome,
            }
        }
        let status = client.status().await?;
        // The route came with the second suite.
        self.server_lacks_route.store(status.suite.is_none(), Relaxed);
        let active = status.keys.active();
        Ok(Login { output: client.evaluate(key_id.unwrap_or(active), tag, input).await?, active })
    }
}

async fn at_once(
    client: &HttpClient,
    key_id: KeyId,
    tag: &[u8],
    input: &[u8],
) -> Result<Login, Error> {
    let (state, request) = client.blind(key_id, &[(tag, input)]).await?;
    let answer = client.call(evaluation(route::LOGIN, key_id, vec![tag], &request)).await?;
    let (active, used, response) = read_login(&answer).map_err(Error::bad_answer)?;
    client.active_key.note(active).await;
    let outputs = client.finalize(&state, &response_under(key_id, used, response)?)?;
    Ok(Login { output: only_output(outputs)?, active })
}
