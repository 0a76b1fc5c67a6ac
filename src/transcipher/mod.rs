//! `dmoprf transcipher`: encrypts a file with a stream cipher, converts it to TFHE, and decrypts
//! either.

mod files;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use clap::{Args, Subcommand, ValueEnum};
use indicatif::DecimalBytes;
use oprf_transcipher::{
    Cipher, Encoding, Error, EvaluationKey, FileInfo, FileKind, Layout, OVERHEAD, SecretKey,
    TableKey,
};

use self::files::{Access, InputFile, OutputFile, blame};
use crate::failure::{Failure, Outcome};
use crate::progress::spinner;

const SECRET_KEY: &str = "secret.key";
const EVALUATION_KEY: &str = "evaluation.key";
const TABLE_KEY: &str = "tables.key";

#[derive(Debug, Subcommand)]
pub(crate) enum TranscipherCommand {
    /// Make a secret key, and the public evaluation.key for the server
    Keygen {
        /// The folder for the keys
        #[arg(long, env = "DMOPRF_DIR", value_name = "DIR")]
        dir: PathBuf,
        /// The stream cipher
        #[arg(long, env = "DMOPRF_CIPHER")]
        cipher: CipherName,
        /// Also make the public tables.key (98 MB) that `apply` needs. This can add it to an
        /// existing folder
        #[arg(long, env = "DMOPRF_TABLES")]
        tables: bool,
    },
    /// Encrypt a file, which grows by only 96 bytes. An attacker's changes to it are not detected
    Encrypt(CipherArgs),
    /// Turn an encrypted file into TFHE ciphertexts, without any secret
    Convert(ConvertArgs),
    /// Map each byte of a converted file through a table, without any secret
    Apply(ApplyArgs),
    /// Decrypt a converted or an encrypted file
    Decrypt(CipherArgs),
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum CipherName {
    /// A 7 MB evaluation key. Each byte becomes two TFHE values of 4 bits
    Lwr,
    /// A 315 MB evaluation key. `convert --bits` chooses the width of the TFHE values
    Filip,
}

#[derive(Debug, Args)]
pub(crate) struct CipherArgs {
    /// The folder that keygen made
    #[arg(long, env = "DMOPRF_DIR", value_name = "DIR")]
    dir: PathBuf,
    #[command(flatten)]
    paths: Paths,
}

#[derive(Debug, Args)]
pub(crate) struct ConvertArgs {
    /// The client's evaluation.key
    #[arg(long, env = "DMOPRF_KEY", value_name = "FILE")]
    key: PathBuf,
    /// Bits in each TFHE value [default: 8 for FiLIP; LWR has only 4]
    #[arg(long, env = "DMOPRF_BITS", value_parser = clap::value_parser!(u8).range(1..=8))]
    bits: Option<u8>,
    /// Leave a clear bit above each value, as tfhe's bootstrap expects (FiLIP only)
    #[arg(long, env = "DMOPRF_PADDING")]
    padding: bool,
    /// Convert only the most significant TFHE value of each byte. The other bits decrypt as 0
    #[arg(long, env = "DMOPRF_TOP_ONLY")]
    top_only: bool,
    #[command(flatten)]
    paths: Paths,
}

#[derive(Debug, Args)]
pub(crate) struct ApplyArgs {
    /// The client's tables.key, from keygen --tables
    #[arg(long, env = "DMOPRF_KEY", value_name = "FILE")]
    key: PathBuf,
    /// A binary file of 256 bytes. Each byte x of the input becomes the table's byte at offset x
    #[arg(long, env = "DMOPRF_TABLE", value_name = "FILE")]
    table: PathBuf,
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

pub(crate) fn run(command: TranscipherCommand) -> Outcome {
    match command {
        TranscipherCommand::Keygen { dir, cipher: CipherName::Lwr, tables } => {
            keygen(&dir, Cipher::Lwr, tables)
        }
        TranscipherCommand::Keygen { dir, cipher: CipherName::Filip, tables } => {
            keygen(&dir, Cipher::Filip, tables)
        }
        TranscipherCommand::Encrypt(args) => encrypt(&args),
        TranscipherCommand::Convert(args) => convert(&args),
        TranscipherCommand::Apply(args) => apply(&args),
        TranscipherCommand::Decrypt(args) => decrypt(&args),
    }
}

fn keygen(dir: &Path, cipher: Cipher, tables: bool) -> Outcome {
    let [secret_path, public_path, tables_path] =
        [SECRET_KEY, EVALUATION_KEY, TABLE_KEY].map(|name| dir.join(name));
    let taken = |what: &str| {
        Failure::bad_input(anyhow!(
            "{} already holds a key{what} choose another folder",
            dir.display()
        ))
    };
    let (make_public, make_tables) = (!public_path.exists(), tables && !tables_path.exists());
    if !make_public && !make_tables {
        return Err(taken(";"));
    }
    // The public keys follow from the secret, so they can be added later.
    let secret = if secret_path.exists() {
        let secret = read_secret(dir)?;
        if secret.cipher() != cipher {
            return Err(taken(&format!(" for {}; name that cipher, or", secret.cipher())));
        }
        eprintln!("Keeping {}; for a new key, choose another folder", secret_path.display());
        secret
    } else if public_path.exists() || tables_path.exists() {
        return Err(taken(&format!(", but not its {SECRET_KEY}; put that back, or")));
    } else {
        fs::create_dir_all(dir)
            .with_context(|| format!("cannot make the folder {}", dir.display()))
            .map_err(Failure::bad_input)?;
        let secret = SecretKey::new(cipher, &mut rand::rng());
        files::create_key(&secret_path, Access::Private, |file| secret.write(file))?;
        secret
    };
    if make_public {
        let _making = spinner("Making the evaluation key");
        files::create_key(&public_path, Access::Public, |file| secret.write_evaluation_key(file))?;
    }
    let mut public = public_path.display().to_string();
    if make_tables {
        let _making = spinner("Making the table key");
        files::create_key(&tables_path, Access::Public, |file| secret.write_table_key(file))?;
        public += &format!(" and {}", tables_path.display());
    }
    eprintln!(
        "{cipher} key {}: keep {} to yourself, and give the server {public}",
        secret.id(),
        secret_path.display()
    );
    Ok(())
}

fn encrypt(args: &CipherArgs) -> Outcome {
    let secret = read_secret(&args.dir)?;
    let input = InputFile::open(&args.paths.input)?;
    OutputFile::create(&args.paths.output, &input, Access::Public)?
        .fill(input, |input, output| secret.encrypt(input, output, &mut rand::rng()))
}

fn convert(args: &ConvertArgs) -> Outcome {
    let mut key_file = InputFile::open(&args.key)?;
    let mut input = InputFile::open(&args.paths.input)?;
    let key_info =
        check_pair(&mut key_file, FileKind::EvaluationKey, &mut input, FileKind::Encrypted)?;
    key_info.map(|key| args.layout(key.cipher())).transpose()?;
    let output = OutputFile::create(&args.paths.output, &input, Access::Public)?;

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

fn apply(args: &ApplyArgs) -> Outcome {
    let mut key_file = InputFile::open(&args.key).map_err(|failure| match args.key.exists() {
        true => failure,
        false => Failure::bad_input(anyhow!(
            "there is no {}; the client makes it with `dmoprf transcipher keygen --tables`",
            args.key.display()
        )),
    })?;
    let table_file = InputFile::open(&args.table)?;
    let mut input = InputFile::open(&args.paths.input)?;
    if table_file.is_standard() && (key_file.is_standard() || input.is_standard()) {
        return Err(Failure::bad_input(anyhow!(
            "the table cannot share standard input with the key or IN; name a file for it"
        )));
    }
    if table_file.is_at(&args.paths.output) {
        return Err(Failure::bad_input(anyhow!(
            "{}: this is also the table; choose another name for the output",
            args.paths.output.display()
        )));
    }
    let table = read_table(table_file, &args.table)?;
    check_pair(&mut key_file, FileKind::TableKey, &mut input, FileKind::Converted)?;
    let output = OutputFile::create(&args.paths.output, &input, Access::Public)?;

    let loading = spinner("Loading the table key");
    let key = TableKey::read(key_file).map_err(|error| blame(&args.key, error))?;
    drop(loading);
    if let Some(len) = input.len {
        eprintln!("Applying the table to {} of TFHE ciphertexts", DecimalBytes(len));
    }
    output.fill(input, |input, output| key.apply(input, output, &table))
}

/// Loading a key takes seconds and using it may take hours, so the checks come first. Gives the
/// key's description, unless it is a stream.
fn check_pair(
    key: &mut InputFile,
    key_kind: FileKind,
    input: &mut InputFile,
    input_kind: FileKind,
) -> Outcome<Option<FileInfo>> {
    if key.is_standard() && input.is_standard() {
        return Err(Failure::bad_input(anyhow!(
            "the key and IN cannot both be standard input; name a file for one of them"
        )));
    }
    let key_info = key.inspect(|file| FileInfo::peek(file)?.of_kind(key_kind))?;
    input.inspect(|file| {
        let needed = FileInfo::verify(file)?.of_kind(input_kind)?.key_id();
        key_info.map_or(Ok(()), |key| key.key_id().check(needed))
    })?;
    Ok(key_info)
}

fn read_table(file: InputFile, path: &Path) -> Outcome<[u8; 256]> {
    let (len, mut bytes) = (file.len, Vec::new());
    file.take(257).read_to_end(&mut bytes).map_err(|error| blame(path, Error::Read(error)))?;
    bytes.try_into().map_err(|bytes: Vec<u8>| {
        let found = match len {
            None if bytes.len() > 256 => "more".to_owned(),
            _ => len.unwrap_or(bytes.len() as u64).to_string(),
        };
        Failure::bad_input(anyhow!(
            "{}: a table has exactly 256 bytes, but this has {found}; write the results for 0 to \
             255 as raw bytes, not as text, and with no line ending",
            path.display()
        ))
    })
}

fn decrypt(args: &CipherArgs) -> Outcome {
    let secret = read_secret(&args.dir)?;
    let mut input = InputFile::open(&args.paths.input)?;
    let output = OutputFile::create(&args.paths.output, &input, Access::Private)?;
    // Output to a pipe cannot be taken back, so check the whole input first where that is possible.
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
    SecretKey::read(InputFile::open(&path)?).map_err(|error| blame(&path, error))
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
