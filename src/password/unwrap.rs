//! `dmoprf password unwrap`: turns a table's records back into ordinary hashes.

use clap::Args;
use oprf_tables::Unwrap;
use oprf_tables::database::Salts;

use super::grant::GrantArgs;
use super::report::Report;
use super::table::TableArgs;
use crate::failure::Outcome;

#[derive(Debug, Args)]
pub(crate) struct UnwrapArgs {
    /// With --in-place: the column of salts that `wrap` read. A record stays if its salt is gone
    /// from there [default: each column with "salt" in its name]
    #[arg(long, value_name = "NAME", requires = "url")]
    salt_column: Option<String>,
    #[command(flatten)]
    grant: GrantArgs,
    #[command(flatten)]
    table: TableArgs,
}

pub(super) async fn run(args: &UnwrapArgs) -> Outcome {
    let salts = args.salt_column.as_deref().map_or(Salts::Usual, Salts::In);
    args.table.run(Unwrap::default(), None, Some(salts), Some(&args.grant)).await
}

impl Report for Unwrap {
    const NAME: &str = "unwrap";
    const LEFT_AS: &str = "is not a hash that works without the server";
    const IS_GUESSABLE: bool = true;

    fn warn(&self) {
        if let count @ 1.. = self.shortened {
            eprintln!(
                "warning: {count} of Django's scrypt hashes have a shortened digest. Django reads \
                 them only with the subclass in docs/spec/hash-formats.md"
            );
        }
    }

    fn totals(&self) -> String {
        let Self { records, unwrapped, older, hashes, .. } = self;
        let kept = older + records - unwrapped;
        format!("{unwrapped} unwrapped, {kept} still records, {hashes} already hashes")
    }

    fn kinds(&self) -> Vec<(String, u64)> {
        vec![
            ("records of format 3".to_owned(), self.records),
            ("records of an older format".to_owned(), self.older),
            ("already hashes".to_owned(), self.hashes),
        ]
    }
}
