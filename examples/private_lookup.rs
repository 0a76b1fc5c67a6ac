//! Asks whether a secret is on a server's list, and shows the server neither it nor the answer.
//!
//!     cargo run --release --example private_lookup -- CLIENT_DIR LIST
//!
//! `docs/guide/private-lookup.md` makes the list. The secret comes from a prompt or a pipe.

use std::collections::HashSet;
use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use oprf_client::http::{Evaluator, HttpClient, KeyId, PublicKey, Trust};
use zeroize::Zeroizing;

const TAG: &[u8] = b"passwords";

/// What the operator publishes: the key id, the public key, and the output of each listed secret.
struct List {
    key_id: KeyId,
    public_key: PublicKey,
    outputs: HashSet<[u8; 32]>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [dir, path] = &arguments[..] else { bail!("give a client's folder, and then the list") };
    let list = List::read(path).with_context(|| format!("{path} is no list: fetch it again"))?;
    let client = HttpClient::open(dir)?;

    // Under any other key than the list's, no secret would seem to be listed.
    let trust = Trust::Key(list.public_key);
    let mut evaluator = Evaluator::new(&client, list.key_id, TAG, trust).await?;
    let output = evaluator.evaluate(read_secret()?.as_bytes()).await?;

    println!("{}", if list.outputs.contains(output.as_bytes()) { "listed" } else { "not listed" });
    Ok(())
}

impl List {
    /// Refuses any damage that it can see, since a skipped line would read as "not listed".
    fn read(path: &str) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
        let key_id = words.next().unwrap_or_default().parse()?;
        let public_key = words.next().unwrap_or_default().parse()?;
        let outputs: HashSet<_> = words.map(hex::FromHex::from_hex).collect::<Result<_, _>>()?;
        ensure!(!outputs.is_empty(), "it has no outputs");
        Ok(Self { key_id, public_key, outputs })
    }
}

fn read_secret() -> Result<Zeroizing<String>> {
    let secret = match io::stdin().is_terminal() {
        true => rpassword::prompt_password("Secret: ")?,
        false => io::stdin().lines().next().context("standard input holds no secret")??,
    };
    Ok(secret.into())
}
