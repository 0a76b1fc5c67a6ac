//! The password that the demo uses.

use std::io::{self, BufRead, IsTerminal};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::failure::Outcome;
use crate::secret::{SecretArgs, SecretBytes};

const SAMPLE: &str = "correct horse battery staple";
const PIPE_PATIENCE: Duration = Duration::from_secs(2);

/// What the user types or pipes in, or the sample if that is nothing.
pub(super) fn typed_or_sample(secret: SecretArgs) -> Outcome<SecretBytes> {
    if io::stdin().is_terminal() || pipe_answers() {
        let password = secret.read("Password (Enter for a sample)")?;
        if !password.is_empty() {
            return Ok(password);
        }
    }
    eprintln!("Using the sample password \"{SAMPLE}\".");
    Ok(SAMPLE.as_bytes().to_vec().into())
}

/// Editors and job runners leave standard input open and silent, which must not hang the demo.
fn pipe_answers() -> bool {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(io::stdin().lock().fill_buf().is_ok()));
    receiver.recv_timeout(PIPE_PATIENCE).unwrap_or(false)
}
