//! `dmoprf password verify`, against a record or a hash that is not wrapped yet.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use clap::Args;
use oprf_client::password::{Error, ExistingHash, FormatError, HashFormat, Stored};
use zeroize::Zeroizing;

use super::{HashArgs, failure};
use crate::failure::{Failure, Outcome};

/// Room for the longest hash in UTF-16, and spaces around it.
const MAX_FILE_LEN: usize = 4 * ExistingHash::MAX_LEN;

#[derive(Debug, Args)]
pub(crate) struct VerifyArgs {
    /// The record, in single quotes
    ///
    /// A plain hash is checked too. But it is a secret, and this machine's other users can read
    /// arguments, so give one by --unwrapped.
    #[arg(required_unless_present = "unwrapped", conflicts_with = "unwrapped")]
    record: Option<String>,
    /// In place of RECORD, a file with a hash of any format that `wrap` takes, or with a record
    #[arg(long, value_name = "FILE")]
    unwrapped: Option<PathBuf>,
    /// For a plain hash whose text does not say what it is: its format, as for `wrap`
    #[arg(long, value_name = "NAME")]
    format: Option<HashFormat>,
    /// For a plain hash: ignore what follows a NUL byte in the password, as C's and PHP's crypt did
    #[arg(long)]
    cut_at_nul: bool,
    /// Refuse a plain hash, which anyone who can write to your table could have planted
    #[arg(long)]
    records_only: bool,
    #[command(flatten)]
    common: HashArgs,
}

pub(super) async fn run(args: &VerifyArgs) -> Outcome {
    let text = match (&args.unwrapped, &args.record) {
        (Some(path), _) => read(path).map_err(Failure::bad_input)?,
        (None, Some(text)) => Zeroizing::new(text.clone()),
        (None, None) => unreachable!("clap requires one or the other"),
    };
    // Before the prompt, so that nobody types a password in vain.
    let stored = Stored::read(&text, args.format).map_err(|problem| unreadable(args, &problem))?;
    let mut passwords = args.common.open()?;
    if let Some(format) = args.format {
        passwords = passwords.with_format(format);
    }
    let passwords = passwords.with_cut_at_nul(args.cut_at_nul).with_records_only(args.records_only);
    let password = args.common.secret.read("Password")?;
    let verified = passwords.verify(&password, &text).await;
    if let (Stored::Hash(hash), Err(Error::Throttled(_))) = (&stored, &verified) {
        // The server's message says which limit to unlock, but cannot know what this tag stands for.
        eprintln!("note: to name this hash's tag, give `--tag-hex {}`", hex::encode(hash.tag()));
    }
    let verified = verified.map_err(failure)?;
    eprintln!("the password matches");
    let subject = match stored {
        Stored::Record(_) => "the record is out of date",
        Stored::Hash(_) => "the hash is not hardened",
    };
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

fn unreadable(args: &VerifyArgs, problem: &FormatError) -> Failure {
    let place = args.unwrapped.as_ref().map(|path| format!(" in {}", path.display()));
    let advice = match (problem, &place) {
        (FormatError::Unrecognised, None) => "; in a shell, put it in single quotes",
        (FormatError::Unrecognised, Some(_)) => "; `dmoprf password wrap --help` lists the formats",
        (FormatError::NeedsFormat(_), _) => ". --format NAME takes the name",
        _ => "",
    };
    let place = place.unwrap_or_default();
    Failure::bad_input(anyhow!("bad record or hash{place}: {problem}{advice}"))
}

fn read(path: &Path) -> anyhow::Result<Zeroizing<String>> {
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
    Ok(Zeroizing::new(text.to_owned()))
}
