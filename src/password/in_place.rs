//! `--in-place`: a job on a table in its database.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{ArgGroup, Args};
use oprf_tables::database::{Access, InPlace, LiveTable, Names, Salts, convert, survey};
use oprf_tables::{DatabaseError, Error, Named, Tally};
use zeroize::Zeroizing;

use super::advice;
use super::hardener::Chosen;
use super::meter::Meter;
use super::report::{Report, print_counts, warn};
use crate::failure::{Failure, Outcome};
use crate::secret::is_typed_with_password;

/// The options that exclude those of a file.
pub(super) const IN_PLACE: [&str; 3] = ["in_place", "in_place_file", "table"];
/// Where Django, simplejwt and allauth keep hashes of the stored password.
const DJANGO_TRACES: [&str; 3] =
    ["django_session", "token_blacklist_outstandingtoken", "allauth_idp_oidc_token"];
const MAX_FILE_LEN: u64 = 16 << 10;

#[derive(Args)]
#[command(group(ArgGroup::new("url").requires_all(["table", "column"])))]
pub(super) struct InPlaceArgs {
    /// In place of FILE, change a live table in this database: postgres://USER@HOST/DATABASE,
    /// mysql://USER@HOST/DATABASE or sqlite:PATH
    ///
    /// Other users can read arguments, so one with a password is refused. Put the password in
    /// PGPASSWORD or MYSQL_PWD, or the URL in its variable or in --in-place-file.
    #[arg(long, env = "DMOPRF_IN_PLACE", value_name = "URL", group = "url")]
    in_place: Option<String>,
    /// A file with the URL for --in-place
    #[arg(long, env = "DMOPRF_IN_PLACE_FILE", value_name = "FILE", group = "url")]
    in_place_file: Option<PathBuf>,
    /// With --in-place: the table, as TABLE or SCHEMA.TABLE, with no quotes. It needs a primary key
    #[arg(long, env = "DMOPRF_TABLE", value_name = "NAME", requires = "url")]
    table: Option<String>,
}

impl InPlaceArgs {
    pub(super) fn names<'a>(
        &'a self,
        column: Option<&'a str>,
        named: Option<Named<'a>>,
        salts: Option<Salts<'a>>,
    ) -> Names<'a> {
        Names { table: self.table(), column: column.expect("clap requires it"), named, salts }
    }

    pub(super) async fn count<C: Report>(&self, names: Names<'_>, mut change: C) -> Outcome {
        let mut table = self.open::<C>(names, Access::Read).await?;
        let mut meter = Meter::new(format!("dry run: {}ping {table}", C::NAME), None);
        let tally = survey(&mut table, &mut change, &mut move |event| meter.show(event)).await;
        print_counts(&tally.map_err(|error| self.failure::<C>(&error))?, &change)
    }

    pub(super) async fn convert<C: Report>(
        &self,
        names: Names<'_>,
        mut change: C,
        hardener: impl AsyncFnOnce() -> Outcome<Chosen>,
    ) -> Outcome {
        let name = C::NAME;
        let table = &mut self.open::<C>(names, Access::Write).await?;
        let hardener = hardener().await?;
        let mut meter = Meter::new(format!("{name}ping {table}"), None);
        let show = &mut |event| meter.show(event);
        let done = match hardener {
            Chosen::Oblivious(service) => convert(table, &mut change, *service, show).await,
            Chosen::BesideKey(key) => convert(table, &mut change, key, show).await,
        };
        drop(meter);
        let InPlace { written, overtaken, tally, .. } = done.map_err(|error| match error {
            Error::Database(error) => self.failure::<C>(&error),
            error => advice::failure(error),
        })?;

        warn(&tally, &change);
        let Tally { bad, unchangeable, no_password, .. } = tally;
        eprintln!(
            "{table}: {written} {name}ped, {overtaken} read again after a change, {unchangeable} \
             left as they were, {bad} bad, {no_password} with no password"
        );
        if C::IS_GUESSABLE {
            eprintln!("warning: whoever gets the table can now guess its passwords offline");
        }
        if tally.is_clean() {
            return Ok(());
        }
        Err(Failure::bad_input(anyhow!(
            "what is reported in those rows stays as it was, and {}; mend them, then run the same \
             command again",
            C::LEFT_AS
        )))
    }

    async fn open<C: Report>(&self, names: Names<'_>, access: Access) -> Outcome<LiveTable> {
        let url = self.url().map_err(Failure::bad_input)?;
        let opened = LiveTable::open(&url, names, access).await;
        let mut table = opened.map_err(|error| self.failure::<C>(&error))?;
        if table.has_triggers() {
            eprintln!(
                "warning: each changed row sets off the table's triggers. If one copies old values \
                 elsewhere, erase those afterwards"
            );
        }
        for name in DJANGO_TRACES.into_iter().filter(|_| !C::IS_GUESSABLE) {
            if table.has_filled_sibling(name).await {
                return Err(Failure::bad_input(anyhow!(
                    "this is a Django database, whose table {name} would go on testing guesses at \
                     the old values. Use `manage.py dmoprf_wrap`, as in docs/guide/django.md"
                )));
            }
        }
        if !C::IS_GUESSABLE && table.has_filled_sibling("django_migrations").await {
            eprintln!(
                "warning: Django's sessions and tokens hash the stored password. Any in a cache or \
                 another table still test guesses until you run `manage.py dmoprf_wrap`"
            );
        }
        Ok(table)
    }

    fn url(&self) -> anyhow::Result<Zeroizing<String>> {
        match (&self.in_place, &self.in_place_file) {
            (Some(url), _) if is_typed_with_password(url) => bail!(
                "other users can see a password in an argument. Put it in PGPASSWORD or MYSQL_PWD, \
                 or the URL in DMOPRF_IN_PLACE or in the file of --in-place-file"
            ),
            (Some(url), _) => Ok(url.trim().to_owned().into()),
            (None, Some(path)) => read_url(path),
            (None, None) => unreachable!("clap requires a URL or a file"),
        }
    }

    fn table(&self) -> &str {
        self.table.as_deref().expect("clap requires it")
    }

    fn failure<C: Report>(&self, error: &DatabaseError) -> Failure {
        advice::database_failure(&format!("cannot {} the table {}", C::NAME, self.table()), error)
    }
}

/// Leaves out the URL.
impl fmt::Debug for InPlaceArgs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InPlaceArgs").field("table", &self.table).finish_non_exhaustive()
    }
}

fn read_url(path: &Path) -> anyhow::Result<Zeroizing<String>> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_LEN as usize + 2));
    // The message leaves out the name, which may be the URL itself.
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes))
        .context("--in-place-file takes a file that holds the URL, and cannot read this one")?;
    let text = Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    let url = text.trim();
    let is_one_line = bytes.len() as u64 <= MAX_FILE_LEN && !url.contains(['\n', '\r']);
    ensure!(is_one_line, "{} must hold just the database's URL, on one line", path.display());
    Ok(url.to_owned().into())
}
