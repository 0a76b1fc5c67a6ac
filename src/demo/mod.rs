//! `dmoprf demo`: a real server on loopback and a client of each suite, step by step.

mod cheating_server;
mod comparison;
mod malformed;
mod password_input;
mod passwords;
mod site;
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
    block_on(site::with_server(async |site| {
        comparison::show(site, &password).await?;
        passwords::harden(&site.linear, &password).await?;
        malformed::show(site).await?;
        cheating_server::show()
    }))
}
