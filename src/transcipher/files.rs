//! The files of `dmoprf transcipher`. An output appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub(super) use oprf_io::file::Access;
use oprf_io::file::FileDraft;
use oprf_transcipher::{Error, FileInfo, FileKind};

use crate::failure::{Failure, Outcome};

const STANDARD_STREAM: &str = "-";

/// A file, or standard input. Files are unbuffered, so that no copy of a secret key is left behind.
pub(super) struct InputFile {
    path: PathBuf,
    file: Option<File>,
    /// Known only for a regular file, which can also be read twice.
    pub(super) len: Option<u64>,
}

impl InputFile {
    pub(super) fn open(path: &Path) -> Outcome<Self> {
        if path == STANDARD_STREAM {
            return Ok(Self { path: "standard input".into(), file: None, len: None });
        }
        let open = || {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            if metadata.is_dir() {
                return Err(io::Error::from(io::ErrorKind::IsADirectory));
            }
            let len = metadata.is_file().then_some(metadata.len());
            Ok(Self { path: path.into(), file: Some(file), len })
        };
        open()
            .with_context(|| format!("cannot open {}", path.display()))
            .map_err(Failure::bad_input)
    }

    pub(super) fn is_standard(&self) -> bool {
        self.file.is_none()
    }

    /// Whether writing to `path` would replace this file.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        let real = |path: &Path| fs::canonicalize(path).ok();
        self.len.is_some() && real(&self.path).is_some_and(|own| Some(own) == real(path))
    }

    /// Runs `check` and rewinds, unless the input is a stream.
    pub(super) fn inspect<T>(
        &mut self,
        check: impl FnOnce(&File) -> Result<T, Error>,
    ) -> Outcome<Option<T>> {
        let (Some(file), Some(_)) = (&mut self.file, self.len) else { return Ok(None) };
        let found = check(file).map_err(|error| blame(&self.path, error))?;
        file.rewind()?;
        Ok(Some(found))
    }
}

impl Read for InputFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.file {
            Some(file) => file.read(buffer),
            None => io::stdin().read(buffer),
        }
    }
}

pub(super) struct OutputFile {
    path: PathBuf,
    target: Destination,
}

enum Destination {
    /// Standard output, a pipe or a device.
    Stream(Box<dyn Write>),
    /// A temporary file, which takes the output's place when it is complete.
    Draft(FileDraft),
}

impl OutputFile {
    pub(super) fn create(path: &Path, input: &InputFile, access: Access) -> Outcome<Self> {
        let refuse = |why: &str| Err(Failure::bad_input(anyhow!("{}: {why}", path.display())));
        if path == STANDARD_STREAM {
            if access == Access::Public && io::stdout().is_terminal() {
                return refuse("the output is binary; redirect it, or name a file");
            }
            let target = Destination::Stream(Box::new(io::stdout()));
            return Ok(Self { path: "standard output".into(), target });
        }
        if path.exists() && !path.is_file() {
            let stream = File::options().write(true).open(path).map_err(cannot_create(path))?;
            return Ok(Self { path: path.into(), target: Destination::Stream(Box::new(stream)) });
        }
        // Follow a link, rather than replace it.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        if input.is_at(&path) {
            return refuse("this is also the input; choose another name for the output");
        }
        if let Some(why) = reason_to_keep(&path) {
            return refuse(&format!("{why}; choose another name for the output"));
        }
        let draft = FileDraft::new(&path, access).map_err(cannot_create(&path))?;
        Ok(Self { target: Destination::Draft(draft), path })
    }

    pub(super) fn is_stream(&self) -> bool {
        matches!(self.target, Destination::Stream(_))
    }

    /// Runs `work` from the input to this output, showing its progress.
    pub(super) fn fill(
        mut self,
        input: InputFile,
        work: impl FnOnce(&mut dyn Read, &mut dyn Write) -> Result<(), Error>,
    ) -> Outcome {
        let input_path = input.path.clone();
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let bar = input.len.map_or_else(ProgressBar::hidden, ProgressBar::new);
        let mut input =
            bar.with_style(style).with_finish(ProgressFinish::AndClear).wrap_read(input);
        let output: &mut dyn Write = match &mut self.target {
            Destination::Stream(stream) => stream,
            Destination::Draft(draft) => draft,
        };
        work(&mut input, &mut BufWriter::new(output)).map_err(|error| match error {
            Error::Write(_) => blame(&self.path, error),
            _ => blame(&input_path, error),
        })?;
        if let Destination::Draft(draft) = self.target {
            draft.replace().map_err(|error| blame(&self.path, Error::Write(error)))?;
        }
        Ok(())
    }
}

/// Writes a key, and never over an existing file.
pub(super) fn create_key(
    path: &Path,
    access: Access,
    write: impl FnOnce(&mut FileDraft) -> Result<(), Error>,
) -> Outcome {
    let mut draft = FileDraft::new(path, access).map_err(cannot_create(path))?;
    write(&mut draft).map_err(|error| blame(path, error))?;
    draft.create().map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => cannot_create(path)(error),
        _ => blame(path, Error::Write(error)),
    })
}

/// Names the file that an error is about, and picks the exit status.
pub(super) fn blame(path: &Path, error: Error) -> Failure {
    let is_io = matches!(error, Error::Read(_) | Error::Write(_));
    let error = anyhow::Error::new(error).context(path.display().to_string());
    if is_io { error.into() } else { Failure::bad_input(error) }
}

/// Why the file at `path` must not be replaced, unless it is known to be no key.
fn reason_to_keep(path: &Path) -> Option<&'static str> {
    if !path.exists() {
        return None;
    }
    match File::open(path).map_err(Error::Read).and_then(FileInfo::peek).map(|info| info.kind()) {
        Ok(FileKind::Encrypted | FileKind::Converted) | Err(Error::UnknownFormat) => None,
        Ok(_) => Some("this is a key"),
        Err(_) => Some("this may be a key that is damaged, unreadable or from a newer release"),
    }
}

fn cannot_create(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::bad_input(anyhow!("cannot create {}: {}", path.display(), error.kind()))
}
