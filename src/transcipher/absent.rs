//! `dmoprf transcipher` in a build without its feature.

use std::ffi::OsString;

use anyhow::anyhow;
use clap::Args;

use crate::failure::{Failure, Outcome};

const HOW_TO_GET_IT: &str = "`transcipher` needs the tfhe crate, which this build leaves out. To get \
    it, install again without --no-default-features: `cargo install --locked --path .`";

/// Takes any arguments, so that none hides the advice.
#[derive(Debug, Args)]
#[command(disable_help_flag = true, after_help = HOW_TO_GET_IT)]
pub(crate) struct TranscipherCommand {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    _arguments: Vec<OsString>,
}

pub(crate) fn run(_: TranscipherCommand) -> Outcome {
    Err(Failure::bad_input(anyhow!(HOW_TO_GET_IT)))
}
