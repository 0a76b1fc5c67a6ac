//! What a job says when it ends.

use std::io::{self, Write};

use anyhow::anyhow;
use oprf_tables::{Change, Tally};

use crate::failure::{Failure, Outcome};

/// How a change's counts are printed.
pub(super) trait Report: Change + Clone {
    /// The command's name.
    const NAME: &str;
    /// What is wrong with a reported row, as the end of a sentence.
    const LEFT_AS: &str;
    /// Whether the output holds plain hashes.
    const IS_GUESSABLE: bool = false;

    /// Prints the warnings that take the whole table to know.
    fn warn(&self) {}

    /// The counts of a run, as they appear in its last message.
    fn totals(&self) -> String;

    /// The counts of a dry run, by kind.
    fn kinds(&self) -> Vec<(String, u64)>;
}

/// Ends a dry run.
pub(super) fn print_counts<C: Report>(tally: &Tally, change: &C) -> Outcome {
    warn(tally, change);
    let shared =
        [("no password", tally.no_password), ("comments", tally.comments), ("bad", tally.bad)];
    let shared = shared.map(|(kind, count)| (kind.into(), count));
    for (kind, count) in change.kinds().into_iter().chain(shared) {
        writeln!(io::stdout(), "{count:>9}  {kind}")?;
    }
    if !tally.is_clean() {
        let name = C::NAME;
        return Err(Failure::bad_input(anyhow!(
            "the reported rows would not be {name}ped; mend them first"
        )));
    }
    Ok(())
}

pub(super) fn warn<C: Report>(tally: &Tally, change: &C) {
    let Tally { leftovers, namesakes, .. } = *tally;
    if leftovers > 0 {
        let (level, name) = (if C::IS_GUESSABLE { "warning: " } else { "" }, C::NAME);
        eprintln!("{level}{leftovers} rows keep a hash in another column; {name} that one too");
    }
    if namesakes > 0 {
        eprintln!(
            "warning: {namesakes} values outside the hashes have a password's name, and stay as \
             they are; check that they are not passwords"
        );
    }
    change.warn();
}
