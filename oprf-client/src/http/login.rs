//! The login route: an evaluation whose answer also names the active key, which saves a request.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use oprf_core::Output;
use oprf_core::service::wire::{Code, read_login, route};
use oprf_core::service::{KeyId, KeyState};

use super::client::{evaluation, only_output, response_under};
use super::{Error, ErrorKind, HttpClient};

/// What a login learns.
pub(crate) struct Login {
    pub(crate) output: Output,
    pub(crate) active: KeyId,
}

/// The key to evaluate under.
#[derive(Clone, Copy)]
pub(crate) enum Under {
    Key(KeyId),
    /// The key that was active `age` rotations ago, or the oldest that is not retired, as last
    /// seen.
    Recent {
        age: usize,
    },
}

/// Remembers what the server last said of itself.
#[derive(Debug, Default)]
pub(crate) struct Logins {
    server_lacks_route: AtomicBool,
    /// Newest first. It is empty until a status is read.
    live_keys: Mutex<Vec<KeyId>>,
}

impl Under {
    pub(crate) const ACTIVE: Self = Self::Recent { age: 0 };
}

impl HttpClient {
    /// The key that was last seen to be active.
    pub(crate) fn last_active_key(&self) -> KeyId {
        self.active_key.get()
    }
}

impl Logins {
    /// Takes one request, or two on a server without the login route.
    pub(crate) async fn evaluate(
        &self,
        client: &HttpClient,
        under: Under,
        tag: &[u8],
        input: &[u8],
    ) -> Result<Login, Error> {
        if !self.server_lacks_route.load(Relaxed) {
            let is_any = matches!(under, Under::Recent { .. });
            match at_once(client, self.key(client, under), tag, input).await {
                // Neither refusal is charged.
                Err(error) if error.code() == Some(Code::UnknownRoute) => {}
                Err(error) if error.kind() == ErrorKind::UnknownKey && is_any => {}
                outcome => return outcome,
            }
        }
        let active = self.read_status(client).await?;
        Ok(Login { output: client.evaluate(self.key(client, under), tag, input).await?, active })
    }

    /// Asks for the live keys, the first time and after a rotation.
    pub(crate) async fn learn_keys(&self, client: &HttpClient) -> Result<(), Error> {
        if self.live_keys().first() != Some(&client.last_active_key()) {
            self.read_status(client).await?;
        }
        Ok(())
    }

    /// Reads the client's status into `self`, and gives the active key.
    async fn read_status(&self, client: &HttpClient) -> Result<KeyId, Error> {
        let status = client.status().await?;
        // A server that reports no suite predates the login route.
        self.server_lacks_route.store(status.suite.is_none(), Relaxed);
        let earlier = status.keys.iter().filter(|(_, state)| *state == KeyState::VerifyOnly);
        // The server lists them oldest first.
        let mut keys: Vec<_> = earlier.map(|(id, _)| id).chain([status.keys.active()]).collect();
        keys.reverse();
        *self.live_keys() = keys;
        Ok(status.keys.active())
    }

    fn key(&self, client: &HttpClient, under: Under) -> KeyId {
        let known = match under {
            Under::Key(id) => Some(id),
            Under::Recent { age: 0 } => None,
            Under::Recent { age } => self.live_keys().iter().take(age + 1).next_back().copied(),
        };
        known.unwrap_or(client.last_active_key())
    }

    fn live_keys(&self) -> MutexGuard<'_, Vec<KeyId>> {
        self.live_keys.lock().unwrap_or_else(PoisonError::into_inner)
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
