//! Files that hold secrets.

use std::fs::File;
use std::io::ErrorKind::AlreadyExists;
use std::io::Read;
use std::path::Path;

use oprf_io::file::{Access, FileDraft};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::Error;

/// Far more than settings, a URL or a secret take.
const MAX_TEXT_LEN: usize = 1 << 16;

/// What opens each of our files.
#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

/// An empty file for the owner alone, which [`publish`] turns into `path`.
pub(super) fn draft(path: &Path) -> Result<FileDraft, Error> {
    FileDraft::new(path, Access::Private).map_err(Error::file("write", path))
}

/// Gives a draft its name, unless a file has that name.
pub(super) fn publish(draft: FileDraft, path: &Path) -> Result<(), Error> {
    draft.create().map_err(|error| match error.kind() {
        AlreadyExists => Error::invalid(format!(
            "{} exists and is left as it was: choose another name",
            path.display()
        )),
        _ => Error::file("write", path)(error),
    })
}

/// A small text file, in UTF-8 or in the UTF-16 that PowerShell writes.
pub fn read_text(path: &Path) -> Result<Zeroizing<String>, Error> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_TEXT_LEN + 2));
    File::open(path)
        .and_then(|file| file.take(MAX_TEXT_LEN as u64 + 1).read_to_end(&mut bytes))
        .map_err(Error::file("read", path))?;
    if bytes.len() > MAX_TEXT_LEN {
        let path = path.display();
        return Err(Error::invalid(format!(
            "{path} has over 64 KiB: check that it is the right file"
        )));
    }
    Ok(Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
}

/// A file of 64 hex digits, on one line or wrapped.
pub fn read_hex(path: &Path) -> Result<Zeroizing<[u8; 32]>, Error> {
    parse_hex(&read_text(path)?).ok_or_else(|| {
        let path = path.display();
        Error::invalid(format!("{path} must hold 64 hex digits, as `openssl rand -hex 32` prints"))
    })
}

/// 64 hex digits, with any white space.
pub(super) fn parse_hex(text: &str) -> Option<Zeroizing<[u8; 32]>> {
    let mut digits = Zeroizing::new(text.to_owned());
    digits.retain(|digit| !digit.is_whitespace());
    let mut bytes = Zeroizing::new([0; 32]);
    hex::decode_to_slice(&*digits, &mut *bytes).ok().map(|()| bytes)
}

/// Reads JSON of our `format`, at `version`. Errors give a place but no content, which is secret.
pub(super) fn parse<T: DeserializeOwned>(
    text: &str,
    format: &str,
    version: u32,
    path: &Path,
) -> Result<T, Error> {
    let path = path.display();
    let damaged = |error: serde_json::Error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        Error::invalid(format!(
            "{path} is damaged at {place}, or is not a {format} file: use another copy of it, or a \
             backup"
        ))
    };
    let heading: Heading = serde_json::from_str(text).map_err(damaged)?;
    if heading.format != format {
        return Err(Error::invalid(format!("{path} is not a {format} file")));
    }
    if heading.version > version {
        return Err(Error::invalid(format!("{path} is from a newer version: upgrade dmoprf")));
    }
    serde_json::from_str(text).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hex_digits_read_however_they_were_saved() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let digits = "aB".repeat(32);
        let read = |saved: &[u8]| {
            std::fs::write(&file, saved).unwrap();
            read_hex(file.path()).ok().map(|bytes| *bytes)
        };
        let utf16 =
            format!("\u{feff}{digits}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let wrapped = format!("\u{feff}{}\r\n{}\n\n", &digits[..60], &digits[60..]);
        for saved in [digits.clone().into_bytes(), wrapped.into_bytes(), utf16] {
            assert_eq!(read(&saved), Some([0xab; 32]));
        }
        let padded = digits.clone() + &" ".repeat(MAX_TEXT_LEN);
        for saved in
            [String::new(), digits[2..].into(), format!("{digits}00"), "zz".repeat(32), padded]
        {
            assert_eq!(read(saved.as_bytes()), None);
        }
    }
}
