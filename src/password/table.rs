//! The options and messages that `wrap`, `rewrap` and `unwrap` share.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use oprf_tables::{Error, Hints, Named, Source, SourceError, Tally, convert, survey};

use super::advice;
use super::grant::GrantArgs;
use super::hardener::{Chosen, HardenerArgs};
use super::in_place::{IN_PLACE, InPlaceArgs};
use super::meter::Meter;
use super::report::{Report, print_counts, warn};
use crate::failure::{Failure, Outcome};

#[derive(Debug, Args)]
pub(super) struct TableArgs {
    /// The table: CSV with commas, semicolons, tabs or bars; an htpasswd or shadow file; or JSON
    #[arg(required_unless_present = "url", conflicts_with_all = IN_PLACE)]
    file: Option<PathBuf>,
    /// Where to write the new table. Nothing is overwritten
    #[arg(long, env = "DMOPRF_OUTPUT", value_name = "OUT", conflicts_with_all = IN_PLACE)]
    #[arg(required_unless_present_any = ["dry_run", "url"])]
    output: Option<PathBuf>,
    #[command(flatten)]
    in_place: InPlaceArgs,
    /// The column of hashes or records. In a file, a heading, a number from 1, or a JSON field such
    /// as fields.password [default in a file: the one that has them]
    #[arg(long, env = "DMOPRF_COLUMN", value_name = "NAME")]
    column: Option<String>,
    /// What splits the cells: one of , ; | : or the word tab [default: found from the table]
    #[arg(long, env = "DMOPRF_SEPARATOR", value_name = "CHAR", value_parser = separator)]
    #[arg(conflicts_with_all = IN_PLACE)]
    separator: Option<u8>,
    /// Only count the rows by kind and report the bad ones. This writes nothing, and needs no server
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    hardener: HardenerArgs,
}

impl TableArgs {
    pub(super) async fn run<C: Report>(
        &self,
        change: C,
        named: Option<Named<'_>>,
        salts: Option<oprf_tables::database::Salts<'_>>,
        grant: Option<&GrantArgs>,
    ) -> Outcome {
        let column = self.column.as_deref();
        let hardener = async || self.hardener.open(grant).await;
        let Some(file) = &self.file else {
            let names = self.in_place.names(column, named, salts);
            return match self.dry_run {
                true => self.in_place.count(names, change).await,
                false => self.in_place.convert(names, change, hardener).await,
            };
        };
        let hints = Hints { column, separator: self.separator, named };
        let source = Source::open(file, hints).map_err(|error| self.unreadable::<C>(&error))?;
        match self.output.as_deref().filter(|_| !self.dry_run) {
            Some(output) => self.convert(&source, change, hardener().await?, output).await,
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
        let mut meter = Meter::new(format!("{name}ping {}", source.layout()), Some(source.size()));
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
        let mut meter = Meter::new(heading, Some(source.size()));
        let tally = survey(source, &mut change, &mut move |event| meter.show(event));
        let tally = tally.map_err(|error| self.unreadable::<C>(&error))?;
        print_counts(&tally, &change)
    }

    fn unreadable<C: Report>(&self, error: &SourceError) -> Failure {
        let (name, advice) = (C::NAME, advice::on_source(error));
        let file = self.file.clone().unwrap_or_default().display().to_string();
        // A URL may hold a password.
        if matches!(error, SourceError::Io(_))
            && (file.contains("://") || file.starts_with("sqlite:"))
        {
            return Failure::bad_input(anyhow!(
                "to {name} in a database, give its URL to --in-place"
            ));
        }
        Failure::bad_input(anyhow!("cannot {name} {file}: {error}{advice}"))
    }
}

fn guessable(path: &Path) -> String {
    format!(
        "{} holds plain hashes, and whoever gets it can guess their passwords offline. Erase it \
         when you are done",
        path.display()
    )
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text {
        "tab" | "\\t" | "\t" => Ok(b'\t'),
        "," | ";" | "|" | ":" => Ok(text.as_bytes()[0]),
        _ => Err("give one of , ; | : or the word tab"),
    }
}
