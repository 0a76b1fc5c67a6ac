//! A client of each suite cheats, and its proof gives it away.

use std::io::{self, Write};

use anyhow::anyhow;
use oprf_client::http::{Error, ErrorKind, HttpClient};
use oprf_core::Request;

use super::site::Site;
use crate::failure::Outcome;

const TAG: &[u8] = b"mallory";

pub(super) async fn show(Site { tfhe, linear, .. }: &Site) -> Outcome {
    writeln!(io::stdout(), "\nA request with a malformed ciphertext is refused:")?;
    for client in [tfhe, linear] {
        let refusal = cheat(client).await?;
        writeln!(io::stdout(), "  {:<9}{refusal}", client.suite())?;
    }
    Ok(())
}

/// Sends a signed request with an altered ciphertext, as an attack on the tag's key would.
async fn cheat(client: &HttpClient) -> Outcome<Error> {
    let (_, honest) = client.blind(client.key_id(), &[(TAG, "a guess")]).await?;
    let mut bytes = honest.to_bytes();
    bytes[honest.suite().request_len(1, 0) / 2] ^= 0xff;
    match client.submit(client.key_id(), vec![TAG], &Request::from_bytes(&bytes)?).await {
        Err(error) if error.kind() == ErrorKind::Refused => Ok(error),
        Err(error) => Err(error.into()),
        Ok(_) => Err(anyhow!("a malformed request was answered; please report it").into()),
    }
}
