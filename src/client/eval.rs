//! `client eval`: the oblivious evaluation.

use clap::Args;
use oprf_client::checkpoints::{self, CheckedClient};
use oprf_client::http::{Assurance, Evaluator, HttpClient, KeyId, PublicKey, Trust};

use super::{ClientArgs, each_line, failure};
use crate::failure::Outcome;
use crate::lines::{note_if_several, print_output};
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
    /// Hold the server to this key, as `server public-key` prints it [default: the one that the
    /// folder pinned at the first use of this tag and key id]
    #[arg(long, env = "DMOPRF_PUBLIC_KEY", value_name = "HEX")]
    public_key: Option<PublicKey>,
    /// Ask for no proof. The server can then give a wrong output, and learn about the secret from
    /// what you do with it
    #[arg(long, conflicts_with = "public_key")]
    unverified: bool,
    /// Evaluate each line of standard input, and print its output on the same line
    ///
    /// An empty line is the empty secret. Each line counts against the tag's rate, and a wait of up
    /// to a minute is waited out. The outputs come at the end, and none if any answer is refused.
    #[arg(long, conflicts_with_all = ["raw", "checkpoints"])]
    lines: bool,
    /// Hide N known answers in the request, and refuse the result if any is wrong
    ///
    /// A spot check for the tfhe suite, which has no proof. The answers are saved in the client's
    /// folder on first use. Each takes one evaluation, and counts against the tag's rate.
    #[arg(long, env = "DMOPRF_CHECKPOINTS", value_name = "N", default_value_t = 0)]
    checkpoints: u8,
    #[command(flatten)]
    secret: SecretArgs,
}

pub(super) async fn run(args: EvalArgs) -> Outcome {
    let tag = args.tag.bytes()?;
    let client = args.client.open()?;
    let key_id = args.key_id.unwrap_or(client.key_id());
    let trust = match args.public_key {
        Some(key) => Trust::Key(key),
        None if args.unverified => Trust::Unverified,
        None => Trust::Pinned,
    };
    let mut evaluator = Evaluator::new(&client, key_id, &tag, trust).await.map_err(failure)?;
    let outcome = match args.lines {
        true => each_line::run(&mut evaluator).await,
        false => one(&args, client, key_id, &tag, &mut evaluator).await,
    };
    // Also after a failure, since a key that it has pinned is never remarked on again.
    if let Some(remark) = remark(&evaluator) {
        eprintln!("{remark}");
    }
    outcome
}

async fn one(
    args: &EvalArgs,
    client: HttpClient,
    key_id: KeyId,
    tag: &[u8],
    evaluator: &mut Evaluator,
) -> Outcome {
    let input = args.secret.read("Input")?;
    note_if_several(&input);
    if args.checkpoints == 0 {
        return print_output(&evaluator.evaluate(&input).await.map_err(failure)?);
    }
    let client = CheckedClient::new(client, args.client.dir.join("checkpoints"));
    let check = match client.spot_check(key_id, tag, &[&input[..]], args.checkpoints.into()).await {
        Err(checkpoints::Error::Service(error)) => return Err(failure(error)),
        check => check?,
    };
    let outputs = evaluator.batch_evaluate(&Vec::from_iter(check.inputs())).await;
    print_output(&check.finish(&outputs.map_err(failure)?)?[0])
}

/// What the user should know of an output for which no key was given or pinned.
fn remark(evaluator: &Evaluator) -> Option<String> {
    match (evaluator.warning(), evaluator.assurance(), evaluator.public_key()) {
        (Some(warning), ..) => Some(format!("warning: {warning}.")),
        (None, Assurance::FirstUse, Some(key)) => Some(format!(
            "note: first use of this tag: pinned the server's public key {key}. Its operator can \
             confirm that with `dmoprf server public-key`."
        )),
        _ => None,
    }
}
