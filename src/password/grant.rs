//! Reads a grant from a file or from standard input, never from an argument.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use oprf_client::password::Grant;
use zeroize::Zeroizing;

use crate::failure::{Failure, Outcome};

/// Room for the longest grant in UTF-16, and spaces around it.
const MAX_FILE_LEN: usize = 4096;

#[derive(Debug, Args)]
pub(super) struct GrantArgs {
    /// A file with the grant from `server grant`, or - to read it from standard input
    #[arg(long, env = "DMOPRF_GRANT", value_name = "FILE", conflicts_with = "server_dir")]
    grant: Option<PathBuf>,
}

impl GrantArgs {
    pub(super) fn read(&self) -> Outcome<Option<Grant>> {
        self.grant.as_deref().map(read).transpose().map_err(Failure::bad_input)
    }
}

/// No message has the file's name, which may be the grant itself.
fn read(path: &Path) -> anyhow::Result<Grant> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_LEN + 2));
    let limit = MAX_FILE_LEN as u64 + 1;
    let read = if path != "-" {
        File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    } else if io::stdin().is_terminal() {
        return Ok(Zeroizing::new(rpassword::prompt_password("Grant: ")?).parse()?);
    } else {
        io::stdin().take(limit).read_to_end(&mut bytes)
    };
    read.context("--grant takes a file that holds the grant, or -, and cannot read this one")?;
    ensure!(bytes.len() <= MAX_FILE_LEN, "what --grant names is far too long to be just a grant");
    let text = Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    text.parse().context("bad --grant")
}
