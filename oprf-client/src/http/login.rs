//! A login, whose answer also names the active key and says what its tag has spent, and its receipt.

use std::time::Duration;

use oprf_core::service::wire::{ReceiptBody, Spent, read_login, route};
use oprf_core::{KeyId, Output};

use super::client::{evaluation, only_output, response_under};
use super::folder::record_kinds;
use super::{Call, Error, ErrorKind, HttpClient};

/// Short, since a user whose password has matched is waiting.
const TIME_FOR_A_RECEIPT: Duration = Duration::from_secs(3);

pub(crate) struct LoginAnswer {
    pub(crate) output: Box<Output>,
    pub(crate) active: KeyId,
    pub(crate) spent: Spent,
    pub(crate) request_id: [u8; 16],
}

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

    pub(crate) async fn login(
        &self,
        key_id: KeyId,
        tag: &[u8],
        input: &[u8],
    ) -> Result<LoginAnswer, Error> {
        let (state, request) = self.blind(key_id, &[(tag, input)]).await?;
        let call = evaluation(route::COUNTED_LOGIN, key_id, vec![tag], &request);
        let answer = self.transport.answer(&call, |_| ()).await.map_err(Error::or_old_server)?;
        let (spent, login) = Spent::split_off(&answer.body).map_err(Error::bad_answer)?;
        let (active, used, response) = read_login(login).map_err(Error::bad_answer)?;
        self.active_key.note(active).await;
        let outputs = self.finalize(&state, &response_under(key_id, used, response)?)?;
        let output = Box::new(only_output(&outputs)?);
        Ok(LoginAnswer { output, active, spent, request_id: answer.request_id })
    }

    pub(crate) async fn hand_in(&self, receipt: &ReceiptBody) -> Result<(), Error> {
        let call = self.call(Call::post(route::RECEIPT, receipt.to_bytes()).repeatable());
        match tokio::time::timeout(TIME_FOR_A_RECEIPT, call).await {
            Ok(answer) => answer.map(drop),
            Err(_) => Err(Error::new(ErrorKind::Unavailable, "a receipt had no answer in time")),
        }
    }
}
