//! Asking before what cannot be undone.

use std::io::{self, IsTerminal};

use anyhow::anyhow;

use crate::failure::{Failure, Outcome};

pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal()
}

/// Goes on only if the operator types `word`.
pub(super) fn ask(warning: &str, word: &str) -> Outcome {
    if !can_ask() {
        return Err(Failure::bad_input(anyhow!(
            "nothing is changed. {warning} Confirm with --yes"
        )));
    }
    eprint!("{warning}\nType {word} to go on: ");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    match answer.trim().eq_ignore_ascii_case(word) {
        true => Ok(()),
        false => Err(Failure::bad_input(anyhow!("not confirmed, so nothing is changed"))),
    }
}
