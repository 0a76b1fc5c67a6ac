//! `dmoprf password verify`, against a record or a hash that is not wrapped yet.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use oprf_client::password::{Error, ExistingHash, FormatError, Record};
use zeroize::Zeroizing;

use super::{HashArgs, failure};
use crate::failure::{Failure, Outcome};

/// Room for the longest hash in UTF-16, and spaces around it.
const MAX_FILE_LEN: usize = 4 * ExistingHash::MAX_LEN;

#[derive(Debug, Args)]
pub(crate) struct VerifyArgs {
    /// The record, in single quotes
    #[arg(required_unless_present = "unwrapped", conflicts_with_all = ["unwrapped", "cut_at_nul"])]
    record: Option<String>,
    /// In place of RECORD, a file with a hash of any format that `wrap` takes, or with a record
    #[arg(long, value_name = "FILE")]
    unwrapped: Option<PathBuf>,
    /// With --unwrapped: ignore what follows a NUL byte in the password, as C's and PHP's crypt did
    #[arg(long)]
    cut_at_nul: bool,
    #[command(flatten)]
    common: HashArgs,
}

enum RecordOrHash {
    Record(Record),
    Hash(ExistingHash),
}

pub(super) async fn run(args: &VerifyArgs) -> Outcome {
    // Before the prompt, so that nobody types a password in vain.
    let stored = match (&args.unwrapped, &args.record) {
        (Some(path), _) => read(path).map_err(Failure::bad_input)?,
        (None, Some(text)) => {
            RecordOrHash::Record(text.parse().map_err(Error::BadRecord).map_err(failure)?)
        }
        (None, None) => unreachable!("clap requires one or the other"),
    };
    let passwords = args.common.open()?;
    let password = args.common.secret.read("Password")?;
    let (verified, subject) = match stored {
        RecordOrHash::Record(record) => {
            (passwords.verify(&password, &record.to_string()).await, "the record is out of date")
        }
        RecordOrHash::Hash(hash) => {
            let hash = if args.cut_at_nul { hash.cut_at_nul() } else { hash };
            let verified = passwords.verify_unwrapped(&password, &hash).await;
            if let Err(Error::Throttled(_)) = verified {
                eprintln!(
                    "`server unlock --tag-hex {}` resets this hash's rate",
                    hex::encode(hash.tag())
                );
            }
            (verified, "the hash is not hardened")
        }
    };
    let verified = verified.map_err(failure)?;
    eprintln!("the password matches");
    if let Some(replacement) = verified.replacement() {
        eprintln!("{subject}; store this one in its place");
        writeln!(io::stdout(), "{replacement}")?;
    }
    match verified.replacement_error() {
        Some(error @ Error::PasswordCut) => eprintln!("warning: {error}"),
        Some(error) => eprintln!("warning: {subject}, and no replacement could be made: {error}"),
        None => {}
    }
    Ok(())
}

fn read(path: &Path) -> anyhow::Result<RecordOrHash> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_LEN + 2));
    // The message leaves out the name, which may be the hash itself.
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_LEN as u64 + 1).read_to_end(&mut bytes))
        .context("--unwrapped takes a file that holds the hash, and cannot read this one")?;
    let name = path.display();
    ensure!(bytes.len() <= MAX_FILE_LEN, "{name} is far too long to hold just a hash");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = Zeroizing::new(text.into_owned());
    ensure!(!is_malformed, "{name} is not valid text; save it as UTF-8");
    let text = text.trim();
    ensure!(!text.contains(['\n', '\r']), "{name} must hold just the hash, on one line");
    match (text.parse(), text.parse()) {
        (Ok(hash), _) => Ok(RecordOrHash::Hash(hash)),
        (_, Ok(record)) => Ok(RecordOrHash::Record(record)),
        (Err(problem), Err(FormatError::NotARecord)) => bail!("bad hash in {name}: {problem}"),
        (_, Err(problem)) => Err(anyhow!("bad record in {name}: {problem}")),
    }
}
