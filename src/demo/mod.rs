//! `dmoprf demo`: a real server on loopback and its client, step by step.

mod malformed;
mod password_input;
mod passwords;
mod stage;

use std::io::{self, Write};
use std::time::Instant;

use anyhow::anyhow;
use clap::Args;

use self::stage::Stage;
use crate::failure::Outcome;
use crate::progress::{self, format_bytes, format_seconds};
use crate::runtime::block_on;
use crate::secret::SecretArgs;

const TAG: &[u8] = b"alice";

#[derive(Args, Debug)]
pub(crate) struct DemoArgs {
    #[command(flatten)]
    secret: SecretArgs,
}

pub(crate) fn run(args: &DemoArgs) -> Outcome {
    let password = password_input::typed_or_sample(args.secret)?;
    block_on(stage::with_server(async |stage| {
        evaluate(stage, &password).await?;
        passwords::harden(&stage.client, &password).await?;
        malformed::show(stage).await
    }))
}

/// One oblivious evaluation, compared with the plain PRF.
async fn evaluate(Stage { folder, client }: &Stage, password: &[u8]) -> Outcome {
    let key_id = client.key_id();
    let plain_key = folder.key(client.tenant(), Some(key_id)).await?;
    let (state, request) = step("client: blind and prove", async {
        let (state, request) = client.blind(key_id, &[(TAG, password)]).await?;
        Ok((Some(request.to_bytes().len()), (state, request)))
    })
    .await?;
    // Only a client's first request waits for its key to load, so the second is the usual case.
    let submit = async || {
        let response = client.submit(key_id, vec![TAG], &request).await?;
        Ok((Some(response.to_bytes().len()), response))
    };
    step("server: load key, evaluate", submit()).await?;
    let response = step("server: evaluate again", submit()).await?;
    let outputs =
        step("client: finalize", async { Ok((None, client.finalize(&state, &response)?)) }).await?;

    let (output, plain) = (&outputs[0], plain_key.evaluate(TAG, password)?);
    let mut stdout = io::stdout();
    writeln!(stdout, "\noblivious  {}\nplain PRF  {}", hex::encode(output), hex::encode(&plain))?;
    if *output != plain {
        return Err(anyhow!("the two outputs differ, which is a bug; please report it").into());
    }
    Ok(writeln!(stdout, "They are equal, and the server never saw the password.")?)
}

/// Runs a step that gives the bytes that it sends and a result, and prints its line.
async fn step<T>(
    name: &str,
    work: impl Future<Output = Outcome<(Option<usize>, T)>>,
) -> Outcome<T> {
    let (spinner, start) = (progress::spinner(name), Instant::now());
    let (sent, result) = work.await?;
    drop(spinner);
    print_step(name, start.elapsed().as_secs_f64(), sent).map(|()| result)
}

fn print_step(name: &str, seconds: f64, sent: Option<usize>) -> Outcome {
    let sent = sent.map_or(String::new(), |bytes| format!("  sends {:>12}", format_bytes(bytes)));
    Ok(writeln!(io::stdout(), "{name:<30}{:>10}{sent}", format_seconds(seconds))?)
}
