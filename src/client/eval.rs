//! `client eval`: the oblivious evaluation.

use std::io::Write;

use clap::Args;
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
    /// The PRF key, as `client keys` lists it [default: the one that was active at enrolment]
    #[arg(long, value_name = "ID")]
    key_id: Option<KeyId>,
    #[command(flatten)]
    secret: SecretArgs,
}

pub(super) async fn run(args: EvalArgs) -> Outcome {
    let (tag, client) = (args.tag.bytes()?, args.client.open()?);
    let key_id = args.key_id.unwrap_or(client.key_id());
    let input = args.secret.read("Input")?;
    let output = client.evaluate(key_id, &tag, &input).await.map_err(failure)?;
    Ok(writeln!(std::io::stdout(), "{}", hex::encode(output.as_bytes()))?)
}
