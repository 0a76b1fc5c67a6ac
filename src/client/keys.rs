//! `client keys`.

use std::io::Write;

use clap::Args;
use oprf_client::http::{KeyId, KeyRing, KeyState};
use serde_json::json;

use super::{ClientArgs, failure};
use crate::failure::Outcome;
use crate::server::print_table;

#[derive(Args, Debug)]
pub(crate) struct KeysArgs {
    #[command(flatten)]
    client: ClientArgs,
    /// Print one JSON object, which also describes this client
    #[arg(long, env = "DMOPRF_JSON")]
    json: bool,
}

pub(super) async fn run(args: KeysArgs) -> Outcome {
    let client = args.client.open()?;
    let ring = client.key_ring().await.map_err(failure)?;
    let own = client.chosen_key_id();
    warn_if_unusable(&ring, own);
    if args.json {
        let describe =
            |(id, state)| json!({ "id": id, "state": state, "default": Some(id) == own });
        let listing = json!({
            "keys": ring.iter().map(describe).collect::<Vec<_>>(),
            "active_key": ring.active(),
            "default_key": own,
            "client": client.id(),
            "tenant": client.tenant(),
            "suite": client.suite(),
            "server_identity": client.server_identity(),
        });
        return Ok(writeln!(std::io::stdout(), "{listing:#}")?);
    }
    let mut rows = vec![["ID", "STATE", "DEFAULT"].map(Into::into).into()];
    for (id, state) in ring.iter() {
        let default = if Some(id) == own { "yes" } else { "no" };
        rows.push(vec![id.to_string(), state.to_string(), default.into()]);
    }
    print_table(&rows)
}

/// Says so if the server does not evaluate under the folder's key.
pub(super) fn warn_if_unusable(ring: &KeyRing, own: Option<KeyId>) {
    let Some(own) = own else { return };
    match ring.state(own) {
        None => eprintln!(
            "warning: the server lacks this folder's key {own}, as after the restoration of an \
             older backup. Restore one that has it."
        ),
        Some(KeyState::Retired) => eprintln!(
            "note: this folder's key {own} is retired. That is normal for a password client, whose \
             records name their own keys. `client eval` needs another: `dmoprf client init --dir \
             DIR --key-id {}` takes the active one, which gives other outputs. Get each tag's new \
             public key from the operator, and give it with --public-key.",
            ring.active()
        ),
        Some(_) => {}
    }
}
