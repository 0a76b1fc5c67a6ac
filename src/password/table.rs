//! The options and messages that `wrap`, `rewrap` and `unwrap` share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use oprf_tables::{Change, Error, Hints, Source, SourceError, Tally, convert, survey};

use super::advice;
use super::grant::GrantArgs;
use super::hardener::{Chosen, HardenerArgs};
use super::meter::Meter;
use crate::failure::{Failure, Outcome};

#[derive(Debug, Args)]
pub(super) struct TableArgs {
    /// Where to write the new table. Nothing is overwritten
    #[arg(long, env = "DMOPRF_OUTPUT", value_name = "OUT", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// The table: CSV with commas, semicolons, tabs or bars; an htpasswd or shadow file; or JSON
    file: PathBuf,
    /// The column of hashes or records, by its heading or its number from 1, or a JSON field such as
    /// fields.password [default: the one that has them]
    #[arg(long, env = "DMOPRF_COLUMN", value_name = "NAME")]
    column: Option<String>,
    /// What splits the cells: one of , ; | : or the word tab [default: found from the table]
    #[arg(long, env = "DMOPRF_SEPARATOR", value_name = "CHAR", value_parser = separator)]
    separator: Option<u8>,
    /// Only count the rows by kind and report the bad ones. This needs no server
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    hardener: HardenerArgs,
}

/// How a change's counts are printed.
pub(super) trait Report: Change {
    /// The command's name.
    const NAME: &str;
    /// What is wrong with a reported row, as the end of a sentence.
    const LEFT_AS: &str;
    /// Whether the output holds plain hashes.
    const IS_GUESSABLE: bool = false;

    /// Prints the warnings that take the whole table to know.
    fn warn(&self);

    /// The counts of a run, as they appear in its last message.
    fn totals(&self) -> String;

    /// The counts of a dry run, by kind.
    fn kinds(&self) -> Vec<(String, u64)>;
}

impl TableArgs {
    pub(super) async fn run<C: Report>(&self, change: C, grant: Option<&GrantArgs>) -> Outcome {
        let hints = Hints { column: self.column.as_deref(), separator: self.separator };
        let source =
            Source::open(&self.file, hints).map_err(|error| self.unreadable::<C>(&error))?;
        match self.output.as_deref().filter(|_| !self.dry_run) {
            Some(output) => {
                let hardener = self.hardener.open(grant).await?;
                self.convert(&source, change, hardener, output).await
            }
            None => self.count(&source, change),
        }
    }

    async fn convert<C: Report>(
        &self,
        source: &Source,
        mut change: C,
        hardener: Chosen,
        path: &Path,
    ) -> Outcome {
        let name = C::NAME;
        let mut meter = Meter::new(format!("{name}ping {}", source.layout()), source.size());
        let show = &mut |event| meter.show(event);
        let tally = match hardener {
            Chosen::Oblivious(service) => convert(source, &mut change, *service, path, show).await,
            Chosen::BesideKey(key) => convert(source, &mut change, key, path, show).await,
        };
        drop(meter);
        let partial = path.with_added_extension("partial");
        if C::IS_GUESSABLE && partial.metadata().is_ok_and(|file| file.len() > 0) {
            eprintln!("warning: {}", guessable(&partial));
        }
        let tally = tally.map_err(|error| match error {
            Error::Source(error) => self.unreadable::<C>(&error),
            error => advice::failure(error),
        })?;

        warn(&tally, &change);
        let Tally { bad, no_password, comments, .. } = tally;
        let output = path.display();
        eprintln!(
            "wrote {output}: {}, {bad} bad, {no_password} with no password, {comments} comments",
            change.totals()
        );
        let last_word = C::IS_GUESSABLE.then(|| format!("warning: {}", guessable(path)));
        if tally.is_clean() {
            if let Some(word) = last_word {
                eprintln!("{word}");
            }
            return Ok(());
        }
        Err(Failure::bad_input(anyhow!(
            "what is reported in those rows was copied as it was, and {}; mend or remove them in \
             {output}, then {name} that file, which keeps what is done{}",
            C::LEFT_AS,
            last_word.map(|word| format!("\n{word}")).unwrap_or_default()
        )))
    }

    fn count<C: Report>(&self, source: &Source, mut change: C) -> Outcome {
        let heading = format!("dry run: {}ping {}", C::NAME, source.layout());
        let mut meter = Meter::new(heading, source.size());
        let tally = survey(source, &mut change, &mut move |event| meter.show(event));
        let tally = tally.map_err(|error| self.unreadable::<C>(&error))?;
        warn(&tally, &change);
        let shared =
            [("no password", tally.no_password), ("comments", tally.comments), ("bad", tally.bad)];
        for (kind, count) in
            change.kinds().into_iter().chain(shared.map(|(kind, count)| (kind.into(), count)))
        {
            writeln!(io::stdout(), "{count:>9}  {kind}")?;
        }
        if !tally.is_clean() {
            return Err(Failure::bad_input(anyhow!(
                "the reported rows would not be {}ped; mend them first",
                C::NAME
            )));
        }
        Ok(())
    }

    fn unreadable<C: Report>(&self, error: &SourceError) -> Failure {
        let advice = advice::on_source(error);
        Failure::bad_input(anyhow!("cannot {} {}: {error}{advice}", C::NAME, self.file.display()))
    }
}

fn guessable(path: &Path) -> String {
    format!(
        "{} holds plain hashes, and whoever gets it can guess their passwords offline. Erase it \
         when you are done",
        path.display()
    )
}

fn warn<C: Report>(tally: &Tally, change: &C) {
    let Tally { leftovers, namesakes, .. } = *tally;
    if leftovers > 0 {
        let name = C::NAME;
        eprintln!("warning: {leftovers} rows keep a hash in another column; {name} that one too");
    }
    if namesakes > 0 {
        eprintln!(
            "warning: {namesakes} values have the field's last key but another path, and stay as \
             they are; check that they are not passwords"
        );
    }
    change.warn();
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text {
        "tab" | "\\t" | "\t" => Ok(b'\t'),
        "," | ";" | "|" | ":" => Ok(text.as_bytes()[0]),
        _ => Err("give one of , ; | : or the word tab"),
    }
}
