//! `dmoprf transcipher`: a file to a stream cipher, that to TFHE, and that back to the file.

mod files;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::{Args, Subcommand, ValueEnum};
use indicatif::DecimalBytes;
use oprf_transcipher::{
    Cipher, Encoding, EvaluationKey, FileInfo, FileKind, Layout, OVERHEAD, SecretKey,
};

use self::files::{Access, Input, Output, blame};
use crate::failure::{Failure, Outcome};
use crate::progress::spinner;

const SECRET_KEY: &str = "secret.key";
const EVALUATION_KEY: &str = "evaluation.key";

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Make a secret key, and the public evaluation.key for the server
    Keygen {
        /// The folder for both keys
        #[arg(long, value_name = "K")]
        dir: PathBuf,
        /// The stream cipher
        #[arg(long)]
        cipher: CipherName,
    },
    /// Encrypt a file to its own size plus 96 bytes (this gives no integrity against an attacker)
    Encrypt(ClientArgs),
    /// Turn an encrypted file into TFHE ciphertexts, without any secret
    Convert(ConvertArgs),
    /// Decrypt a converted or an encrypted file
    Decrypt(ClientArgs),
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum CipherName {
    /// A 7 MB evaluation key, and values of 4 bits
    Lwr,
    /// A 315 MB evaluation key, and values as wide as the server likes
    Filip,
}

#[derive(Debug, Args)]
pub(crate) struct ClientArgs {
    /// The folder that keygen made
    #[arg(long, value_name = "K")]
    dir: PathBuf,
    #[command(flatten)]
    paths: Paths,
}

#[derive(Debug, Args)]
pub(crate) struct ConvertArgs {
    /// The client's evaluation.key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// Bits in each TFHE value [default: 8 for FiLIP; LWR has only 4]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=8))]
    bits: Option<u8>,
    /// Leave a clear bit above each value, as tfhe's bootstrap expects (FiLIP only)
    #[arg(long)]
    padding: bool,
    /// Convert only the top value of each byte; the other bits decrypt as 0
    #[arg(long)]
    top_only: bool,
    #[command(flatten)]
    paths: Paths,
}

#[derive(Debug, Args)]
struct Paths {
    /// The file to read, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to write, replaced only on success, or - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

pub(crate) fn run(command: Command) -> Outcome {
    match command {
        Command::Keygen { dir, cipher: CipherName::Lwr } => keygen(&dir, Cipher::Lwr),
        Command::Keygen { dir, cipher: CipherName::Filip } => keygen(&dir, Cipher::Filip),
        Command::Encrypt(args) => encrypt(&args),
        Command::Convert(args) => convert(&args),
        Command::Decrypt(args) => decrypt(&args),
    }
}

fn keygen(dir: &Path, cipher: Cipher) -> Outcome {
    let (secret_path, public_path) = (dir.join(SECRET_KEY), dir.join(EVALUATION_KEY));
    let taken = || {
        Failure::bad_input(anyhow!("{} already holds a key; choose another folder", dir.display()))
    };
    if public_path.exists() {
        return Err(taken());
    }
    // The evaluation key follows from the secret, so an interrupted run can be finished.
    let secret = if secret_path.exists() {
        let secret = read_secret(dir)?;
        if secret.cipher() != cipher {
            return Err(taken());
        }
        eprintln!("Keeping {}; for a new key, choose another folder", secret_path.display());
        secret
    } else {
        fs::create_dir_all(dir)
            .with_context(|| format!("cannot make the folder {}", dir.display()))
            .map_err(Failure::bad_input)?;
        let secret = SecretKey::new(cipher, &mut rand::rng());
        files::create_key(&secret_path, Access::Private, |file| secret.write(file))?;
        secret
    };
    let making = spinner("Making the evaluation key");
    files::create_key(&public_path, Access::Public, |file| secret.write_evaluation_key(file))?;
    drop(making);
    eprintln!(
        "{cipher} key {}: keep {} to yourself, and give the server {}",
        secret.id(),
        secret_path.display(),
        public_path.display()
    );
    Ok(())
}

fn encrypt(args: &ClientArgs) -> Outcome {
    let secret = read_secret(&args.dir)?;
    let input = Input::open(&args.paths.input)?;
    Output::create(&args.paths.output, &input, Access::Public)?
        .fill(input, |input, output| secret.encrypt(input, output, &mut rand::rng()))
}

fn convert(args: &ConvertArgs) -> Outcome {
    // Loading a key takes seconds and converting may take hours, so all checks come first.
    let mut key_file = Input::open(&args.key)?;
    let mut input = Input::open(&args.paths.input)?;
    if key_file.is_standard() && input.is_standard() {
        return Err(Failure::bad_input(anyhow!(
            "the key and IN cannot both be standard input; name a file for one of them"
        )));
    }
    let key_info =
        key_file.inspect(|file| FileInfo::peek(file)?.of_kind(FileKind::EvaluationKey))?;
    input.inspect(|file| {
        let needed = FileInfo::verify(file)?.of_kind(FileKind::Encrypted)?.key_id();
        key_info.map_or(Ok(()), |key| key.key_id().check(needed))
    })?;
    key_info.map(|key| args.layout(key.cipher())).transpose()?;
    let output = Output::create(&args.paths.output, &input, Access::Public)?;

    let loading = spinner("Loading the evaluation key");
    let key = EvaluationKey::read(key_file).map_err(|error| blame(&args.key, error))?;
    drop(loading);
    let layout = args.layout(key.cipher())?;
    if let Some(plain) = input.len.and_then(|len| len.checked_sub(OVERHEAD as u64)) {
        let size = DecimalBytes(plain.saturating_mul(layout.expansion() as u64));
        eprintln!("Converting {} to {size} of TFHE ciphertexts", DecimalBytes(plain));
    }
    output.fill(input, |input, output| key.convert(input, output, layout))
}

fn decrypt(args: &ClientArgs) -> Outcome {
    let secret = read_secret(&args.dir)?;
    let mut input = Input::open(&args.paths.input)?;
    let output = Output::create(&args.paths.output, &input, Access::Private)?;
    // What has gone down a pipe cannot be taken back.
    if output.is_stream() {
        input.inspect(|file| FileInfo::verify(file))?;
    }
    output.fill(input, |input, output| secret.decrypt(input, output))
}

fn read_secret(dir: &Path) -> Outcome<SecretKey> {
    let path = dir.join(SECRET_KEY);
    if !path.exists() {
        return Err(Failure::bad_input(anyhow!(
            "{} has no {SECRET_KEY}; name the folder that `dmoprf transcipher keygen` made",
            dir.display()
        )));
    }
    SecretKey::read(Input::open(&path)?).map_err(|error| blame(&path, error))
}

impl ConvertArgs {
    fn layout(&self, cipher: Cipher) -> Outcome<Layout> {
        let bits = self.bits.unwrap_or(cipher.default_layout().encoding().bits());
        let layout =
            Layout::new(Encoding::new(bits, self.padding.into()).map_err(Failure::bad_input)?);
        cipher.check_layout(layout).map_err(Failure::bad_input)?;
        Ok(if self.top_only { layout.top_only() } else { layout })
    }
}
