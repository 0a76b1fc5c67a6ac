//! The scene in which a client cheats, and its proof gives it away.

use std::io::{self, Write};

use anyhow::anyhow;
use oprf_client::http::ErrorKind;
use oprf_core::Request;

use super::stage::Stage;
use crate::failure::Outcome;

const TAG: &[u8] = b"mallory";

/// Sends a signed request with an altered ciphertext, as an attack on the tag's key would.
pub(super) async fn show(Stage { client, .. }: &Stage) -> Outcome {
    let (_, honest) = client.blind(client.key_id(), &[(TAG, "a guess")]).await?;
    let mut bytes = honest.to_bytes();
    bytes[Request::encoded_len(1, 0) / 2] ^= 0xff;
    let refusal = match client
        .submit(client.key_id(), vec![TAG], &Request::from_bytes(&bytes)?)
        .await
    {
        Err(error) if error.kind() == ErrorKind::Refused => error,
        Err(error) => return Err(error.into()),
        Ok(_) => return Err(anyhow!("a malformed request was answered; please report it").into()),
    };
    Ok(writeln!(io::stdout(), "\nA request with a malformed ciphertext is refused: {refusal}")?)
}
