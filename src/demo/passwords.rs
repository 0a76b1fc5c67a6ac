//! The demo's password record: a right password, a wrong one, and guessing throttled.

use std::io::{self, Write};

use anyhow::anyhow;
use oprf_client::http::HttpClient;
use oprf_client::password::{Error, Passwords};

use super::steps::{print_line, timed};
use crate::failure::Outcome;

/// More than the demo's server allows.
const GUESSES: usize = 5;

pub(super) async fn harden(client: &HttpClient, password: &[u8]) -> Outcome {
    let passwords = Passwords::new(client.clone());
    let mut stdout = io::stdout();
    writeln!(stdout, "\nA password record, on the {} suite:", client.suite())?;
    let record = step("password: hash", passwords.hash(password)).await??.to_string();
    writeln!(stdout, "  {record}")?;

    step("password: verify", passwords.verify(password, &record)).await??;
    writeln!(stdout, "  The right password is accepted.")?;

    let guesses = (1..).map(|number| format!("guess {number}"));
    for guess in guesses.filter(|guess| guess.as_bytes() != password).take(GUESSES) {
        let attempt = passwords.verify(guess.as_bytes(), &record);
        match step(&format!("password: {guess}"), attempt).await? {
            Err(Error::WrongPassword) => writeln!(stdout, "  A wrong password is refused.")?,
            Err(Error::Throttled(_)) => {
                return Ok(writeln!(
                    stdout,
                    "  Guessing is throttled: the record has used its rate."
                )?);
            }
            Err(error) => return Err(error.into()),
            Ok(_) => break,
        }
    }
    Err(anyhow!("a guess was accepted or none was throttled, which is a bug; please report it")
        .into())
}

/// A step whose failure is for the caller to judge.
async fn step<T>(name: &str, work: impl Future<Output = T>) -> Outcome<T> {
    let (result, cost) = timed(name, work).await;
    print_line(name, &cost.to_string()).map(|()| result)
}
