//! The login route: an evaluation whose answer also names the active key, which saves a request.

use oprf_core::service::wire::{read_login, route};
use oprf_core::{KeyId, Output};

use super::client::{evaluation, only_output, response_under};
use super::folder::record_kinds;
use super::{Error, HttpClient};

impl HttpClient {
    /// The key that was last seen to be active.
    pub(crate) fn last_active_key(&self) -> KeyId {
        self.active_key.get()
    }

    /// Gives the folder's note of record kinds to `update`, and saves any text that it returns. It
    /// blocks.
    pub(crate) fn update_record_kinds(&self, update: impl FnMut(&str) -> Option<String>) {
        record_kinds::update(&self.dir, update);
    }

    /// The PRF of `input` under `key_id`, and the active key.
    pub(crate) async fn login(
        &self,
        key_id: KeyId,
        tag: &[u8],
        input: &[u8],
    ) -> Result<(Output, KeyId), Error> {
        let (state, request) = self.blind(key_id, &[(tag, input)]).await?;
        let answer = self.call(evaluation(route::LOGIN, key_id, vec![tag], &request)).await?;
        let (active, used, response) = read_login(&answer).map_err(Error::bad_answer)?;
        self.active_key.note(active).await;
        let outputs = self.finalize(&state, &response_under(key_id, used, response)?)?;
        Ok((only_output(outputs)?, active))
    }
}
