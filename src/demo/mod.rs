//! `dmoprf demo`: a real server on loopback and a client of each suite, step by step.

mod comparison;
mod malformed;
mod password_input;
mod passwords;
mod stage;
mod steps;

use clap::Args;

use crate::failure::Outcome;
use crate::runtime::block_on;
use crate::secret::SecretArgs;

#[derive(Args, Debug)]
pub(crate) struct DemoArgs {
    #[command(flatten)]
    secret: SecretArgs,
}

pub(crate) fn run(args: &DemoArgs) -> Outcome {
    let password = password_input::typed_or_sample(args.secret)?;
    block_on(stage::with_server(async |stage| {
        comparison::show(stage, &password).await?;
        passwords::harden(&stage.linear, &password).await?;
        malformed::show(stage).await
    }))
}
