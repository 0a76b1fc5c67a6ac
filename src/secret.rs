//! Reads a secret from a prompt or from standard input, never from an argument.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, anyhow};
use clap::Args;
use oprf_core::MAX_INPUT_LEN;
use zeroize::Zeroizing;

use crate::failure::{Failure, Outcome};

pub(crate) type SecretBytes = Zeroizing<Vec<u8>>;

/// The options of a command that reads a secret.
#[derive(Args, Clone, Copy, Debug)]
pub(crate) struct SecretArgs {
    /// Keep a final line ending on standard input as part of the secret. Without this, one is
    /// dropped
    #[arg(long)]
    raw: bool,
}

impl SecretArgs {
    /// Prompts without echo on a terminal, and otherwise reads standard input to its end.
    pub(crate) fn read(self, prompt: &str) -> Outcome<SecretBytes> {
        if io::stdin().is_terminal() {
            let typed = rpassword::prompt_password(format!("{prompt}: "))
                .context("cannot read from the terminal; pipe the secret to standard input")?;
            check_len(Zeroizing::new(typed.into_bytes()))
        } else {
            self.read_from(io::stdin().lock())
        }
    }

    fn read_from(self, source: impl Read) -> Outcome<SecretBytes> {
        // One byte more than the longest secret and its line ending, reserved once so that growth
        // leaves no copies behind.
        let limit = MAX_INPUT_LEN + "\r\n".len() + 1;
        let mut secret = Zeroizing::new(Vec::with_capacity(limit + 1));
        source.take(limit as u64).read_to_end(&mut secret).context("cannot read standard input")?;
        if !self.raw && secret.pop_if(|byte| *byte == b'\n').is_some() {
            secret.pop_if(|byte| *byte == b'\r');
        }
        check_len(secret)
    }
}

fn check_len(secret: SecretBytes) -> Outcome<SecretBytes> {
    if secret.len() > MAX_INPUT_LEN {
        return Err(Failure::bad_input(anyhow!(
            "the secret is longer than the limit of {MAX_INPUT_LEN} bytes; shorten or hash it"
        )));
    }
    Ok(secret)
}

/// Whether a database's URL has a password, and came as an argument, which other users can see.
pub(crate) fn is_typed_with_password(url: &str) -> bool {
    let user = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
    let has_password =
        url.contains("password=") || user.is_some_and(|(user, _)| user.contains(':'));
    has_password && std::env::args_os().any(|argument| argument.to_string_lossy().contains(url))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(raw: bool, bytes: &[u8]) -> Option<Vec<u8>> {
        SecretArgs { raw }.read_from(bytes).ok().map(|secret| secret.to_vec())
    }

    #[test]
    fn one_line_ending_is_dropped_and_nothing_else() {
        for typed in ["pw", "pw\n", "pw\r\n"] {
            assert_eq!(read(false, typed.as_bytes()).unwrap(), b"pw");
            assert_eq!(read(true, typed.as_bytes()).unwrap(), typed.as_bytes());
        }
        assert_eq!(read(false, b" p\0\xffw \n\n").unwrap(), b" p\0\xffw \n");
        assert_eq!(read(false, b"pw\r").unwrap(), b"pw\r");
    }

    #[test]
    fn the_limit_does_not_count_the_line_ending() {
        let longest = vec![b'x'; MAX_INPUT_LEN];
        assert_eq!(read(false, &[&longest, b"\r\n".as_slice()].concat()).unwrap(), longest);
        assert_eq!(read(false, &[&longest, b"x".as_slice()].concat()), None);
        assert_eq!(read(false, &[&longest, b"\r\nx".as_slice()].concat()), None);
        assert!(SecretArgs { raw: false }.read_from(io::repeat(b'\n')).is_err());
    }
}
