//! `server eval` and `server public-key`: what a PRF key gives under one tag, with no client.

use std::io::Write;

use clap::Args;
use oprf_server::service::{KeyId, ServerFolder, Tenant, TenantKey};
use rayon::prelude::*;

use super::clients::check_tenant;
use super::{FolderArgs, failure};
use crate::failure::Outcome;
use crate::lines::{Lines, Progress, note_if_several, print_output};
use crate::secret::SecretArgs;
use crate::tag::TagArgs;

/// Enough lines to keep every core busy.
const BATCH_LEN: usize = 1024;

#[derive(Args, Debug)]
pub(crate) struct TagKeyArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The tenant that has the tag
    #[arg(long, env = "DMOPRF_TENANT", value_name = "NAME")]
    tenant: Tenant,
    #[command(flatten)]
    tag: TagArgs,
    /// The PRF key, as `server keys` lists it for the tenant. Needed once the server has had several
    #[arg(long, env = "DMOPRF_KEY_ID", value_name = "ID")]
    key_id: Option<KeyId>,
}

#[derive(Args, Debug)]
pub(crate) struct EvalArgs {
    #[command(flatten)]
    subject: TagKeyArgs,
    /// Evaluate each line of standard input, and print its output on the same line
    #[arg(long, conflicts_with = "raw")]
    lines: bool,
    #[command(flatten)]
    secret: SecretArgs,
}

impl TagKeyArgs {
    async fn key(&self, folder: &ServerFolder) -> Outcome<TenantKey> {
        folder.key(&self.tenant, self.key_id).await.map_err(failure)
    }
}

pub(super) async fn run(EvalArgs { subject, lines, secret }: EvalArgs) -> Outcome {
    let tag = subject.tag.bytes()?;
    let key = subject.key(&subject.folder.open().await?).await?;
    if lines {
        return each_line(&key, &tag);
    }
    let input = secret.read("Input")?;
    note_if_several(&input);
    print_output(&key.evaluate(&tag, &input).map_err(failure)?)
}

/// Prints as it reads, since an operator's list may be larger than memory.
fn each_line(key: &TenantKey, tag: &[u8]) -> Outcome {
    let mut lines = Lines::of_stdin()?;
    let mut progress = Progress::new(None);
    let mut done = 0;
    loop {
        let batch: Vec<_> = lines.by_ref().take(BATCH_LEN).collect::<Outcome<_>>()?;
        if batch.is_empty() {
            drop(progress);
            lines.note_oddities();
            eprintln!("lines done: {done}");
            return Ok(());
        }
        let outputs: Result<Vec<_>, _> =
            batch.par_iter().map(|line| key.evaluate(tag, line)).collect();
        let outputs = outputs.map_err(failure)?;
        progress.aside(|| outputs.iter().try_for_each(print_output))?;
        done += outputs.len();
        progress.reach(done);
    }
}

pub(super) async fn public_key(args: TagKeyArgs) -> Outcome {
    let tag = args.tag.bytes()?;
    let folder = args.folder.open().await?;
    let public_key = args.key(&folder).await?.public_key(&tag).map_err(failure)?;
    // A key may be published before its tenant's first invitation, so this is no error.
    if check_tenant(&folder, &args.tenant).await.is_err() {
        eprintln!(
            "warning: the tenant {} has no client or invitation: check its name.",
            args.tenant
        );
    }
    Ok(writeln!(std::io::stdout(), "{public_key}")?)
}
