//! `client eval`: the oblivious evaluation.

use std::io::Write;

use clap::Args;
use oprf_client::checkpoints::{self, CheckedClient};
use oprf_client::http::KeyId;

use super::{ClientArgs, failure};
use crate::failure::Outcome;
use crate::secret::SecretArgs;
use crate::tag::TagArgs;

#[derive(Args, Debug)]
pub(crate) struct EvalArgs {
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    tag: TagArgs,
    /// The PRF key, as `client keys` lists it [default: the folder's, even after a rotation. A
    /// folder that enrolled after one has none until `client init --key-id`]
    #[arg(long, env = "DMOPRF_KEY_ID", value_name = "ID")]
    key_id: Option<KeyId>,
    /// Hide N known answers in the request, and refuse the result if any is wrong
    ///
    /// A spot check against a wrong key, a fault or tampering. The answers are saved in the
    /// client's folder on first use. Each takes one evaluation, and counts against the tag's rate.
    #[arg(long, env = "DMOPRF_CHECKPOINTS", value_name = "N", default_value_t = 0)]
    checkpoints: u8,
    #[command(flatten)]
    secret: SecretArgs,
}

pub(super) async fn run(args: EvalArgs) -> Outcome {
    let tag = args.tag.bytes()?;
    let client = args.client.open()?;
    let key_id = args.key_id.unwrap_or(client.key_id());
    client.check_chosen(key_id).await.map_err(failure)?;
    let input = args.secret.read("Input")?;
    let output = match args.checkpoints {
        0 => client.evaluate(key_id, &tag, &input).await.map_err(failure)?,
        count => {
            let client = CheckedClient::new(client, args.client.dir.join("checkpoints"));
            match client.batch_evaluate(key_id, &tag, &[&input[..]], count.into()).await {
                Ok(mut outputs) => outputs.remove(0),
                Err(checkpoints::Error::Service(error)) => return Err(failure(error)),
                Err(error) => return Err(error.into()),
            }
        }
    };
    Ok(writeln!(std::io::stdout(), "{}", hex::encode(output.as_bytes()))?)
}
