//! `completions`: scripts that teach a shell this command's options.

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::failure::Outcome;

#[derive(Args, Debug)]
pub(crate) struct CompletionsArgs {
    /// The shell that will read the script
    shell: Shell,
}

pub(crate) fn run(args: &CompletionsArgs) -> Outcome {
    // clap_complete panics if its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "dmoprf", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
