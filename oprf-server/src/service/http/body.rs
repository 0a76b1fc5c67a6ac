//! Reading a signed body, within limits of size, memory and time.

use std::time::Duration;

use axum::body::Body;
use http_body_util::BodyExt;
use oprf_core::service::ClientId;
use oprf_core::service::wire::{Code, Credentials, EvaluateBody};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, timeout_at};

use super::refused::Refused;
use crate::service::scheduling::memory::{Memory, SMALL_BODY_LEN};
use crate::service::scheduling::quota::Held;

/// The slowest upload that is accepted. A body may lag by one time-out, and builds no credit by
/// going faster.
const MIN_BYTES_A_SECOND: u64 = 32_000;

/// A body whose length and hash have been signed, and of which nothing has been read.
pub(crate) struct UnreadBody {
    body: Body,
    len: u64,
    hash: [u8; 32],
    patience: Duration,
}

impl UnreadBody {
    pub(crate) fn new(body: Body, credentials: &Credentials, patience: Duration) -> Self {
        Self { body, len: credentials.body_len, hash: credentials.body_hash, patience }
    }

    pub(crate) fn check_len(&self, limit: usize) -> Result<(), Refused> {
        if self.len <= limit as u64 {
            return Ok(());
        }
        let message =
            format!("the body has {} bytes, over this route's limit of {limit}", self.len);
        Err(Refused::new(Code::TooLarge, message))
    }

    pub(crate) async fn read(self, limit: usize) -> Result<Vec<u8>, Refused> {
        self.read_with(limit, |_| Ok(())).await
    }

    /// Counts each byte against `client` as it arrives, so that a caller who announces much and
    /// sends little keeps nobody else out.
    pub(crate) async fn read_within(
        self,
        limit: usize,
        memory: &Memory,
        client: ClientId,
    ) -> Result<(Vec<u8>, Held), Refused> {
        let mut held = memory.open(client, self.len);
        let full = || Refused::busy("too many large requests at once");
        let bytes =
            self.read_with(limit, |len| held.grow(len).then_some(()).ok_or_else(full)).await?;
        Ok((bytes, held))
    }

    async fn read_with(
        mut self,
        limit: usize,
        mut account: impl FnMut(usize) -> Result<(), Refused>,
    ) -> Result<Vec<u8>, Refused> {
        self.check_len(limit)?;
        let mut bytes = Vec::with_capacity((self.len as usize).min(SMALL_BODY_LEN));
        let mut hash = Sha256::new();
        let mut deadline = Instant::now() + self.patience;
        loop {
            let frame = timeout_at(deadline, self.body.frame()).await.map_err(|_| {
                let message =
                    "the body stalled, or came at under 32 kB a second: check the network";
                Refused::new(Code::TooSlow, message)
            })?;
            let Some(Ok(frame)) = frame else { break };
            let Some(data) = frame.data_ref() else { continue };
            if (bytes.len() + data.len()) as u64 > self.len {
                return Err(altered());
            }
            account(data.len())?;
            let earned = Duration::from_micros(data.len() as u64 * 1_000_000 / MIN_BYTES_A_SECOND);
            deadline = (deadline + earned).min(Instant::now() + self.patience);
            hash.update(data);
            bytes.extend_from_slice(data);
        }
        if (bytes.len() as u64) < self.len {
            let message = format!(
                "the body ended after {} of its {} bytes: check the size limit of any proxy",
                bytes.len(),
                self.len
            );
            return Err(Refused::new(Code::Truncated, message));
        }
        if hash.finalize()[..] == self.hash { Ok(bytes) } else { Err(altered()) }
    }
}

/// About the longest that an evaluation's body of `len` bytes may take to arrive.
pub(super) fn longest_reading(len: u64) -> Duration {
    Duration::from_secs(len.min(EvaluateBody::MAX_LEN as u64) / MIN_BYTES_A_SECOND)
}

fn altered() -> Refused {
    Refused::new(Code::BadSignature, "the body is not the one that was signed")
}

#[cfg(test)]
mod tests {
    use oprf_core::service::wire::Signer;

    use super::*;

    fn body(signed: &[u8], sent: &'static [u8]) -> UnreadBody {
        let signer = Signer::from_seed(&[1; 32]);
        let credentials =
            Credentials::sign(&signer, [2; 32].into(), "", signed, 0, &mut rand::rng());
        UnreadBody::new(sent.into(), &credentials, Duration::from_secs(600))
    }

    #[tokio::test]
    async fn only_the_signed_bytes_are_accepted() {
        assert_eq!(body(b"abc", b"abc").read(3).await.unwrap(), b"abc");
        for (sent, limit, code) in [
            (&b"abc"[..], 2, Code::TooLarge),
            (b"ab", 3, Code::Truncated),
            (b"abd", 3, Code::BadSignature),
            (b"abcd", 9, Code::BadSignature),
        ] {
            assert_eq!(body(b"abc", sent).read(limit).await.unwrap_err().code(), code);
        }
    }

    #[tokio::test]
    async fn a_clients_batches_share_a_budget_and_leave_room_for_its_logins() {
        let memory = Memory::new(1, 1);
        let client = [1; 32].into();
        let read = |bytes| body(bytes, bytes).read_within(usize::MAX, &memory, client);
        let mut others = memory.open(client, u64::MAX);
        assert!(others.grow(EvaluateBody::MAX_LEN - 400_000));
        let batch = vec![0; 300_000].leak();
        let first = read(batch).await.unwrap();
        assert_eq!(read(batch).await.err().unwrap().code(), Code::Busy);
        assert!(read(&batch[..200_000]).await.is_ok());
        drop(first);
        assert!(read(batch).await.is_ok());
    }
}
