//! `dmoprf password rewrap`: moves a table's records to the active key.

use clap::{Args, value_parser};
use oprf_client::password::Record;
use oprf_tables::Rewrap;

use super::grant::GrantArgs;
use super::report::Report;
use super::table::TableArgs;
use crate::failure::Outcome;

#[derive(Debug, Args)]
pub(crate) struct RewrapArgs {
    /// The width of the database's column. A record of format 1 or 2 that would not fit with its
    /// layer is reported, and stays as it is [default: in place, the column's; otherwise 128 for a
    /// record that fits in 128 now, and 255]
    #[arg(long, value_name = "CHARACTERS", value_parser = value_parser!(u32).range(1..))]
    #[arg(env = "DMOPRF_MAX_LENGTH")]
    max_length: Option<u32>,
    #[command(flatten)]
    grant: GrantArgs,
    #[command(flatten)]
    table: TableArgs,
}

pub(super) async fn run(args: &RewrapArgs) -> Outcome {
    let mut rewrap = Rewrap::default();
    rewrap.max_length = args.max_length;
    args.table.run(rewrap, None, None, Some(&args.grant)).await
}

impl Report for Rewrap {
    const NAME: &str = "rewrap";
    const LEFT_AS: &str = "is not hardened under this tenant's active key";

    fn warn(&self) {
        let Self { perhaps_full, with_old_key, .. } = self;
        if *perhaps_full > 0 {
            eprintln!(
                "warning: {perhaps_full} records have no room for another layer; see --max-length, and \
                 the limit of {} layers",
                Record::MAX_LAYERS
            );
        }
        if *with_old_key > 0 {
            eprintln!(
                "note: retiring an old key would lock out the users of the {with_old_key} records \
                 that need one. A record of format 1 or 2 does until its user logs in"
            );
        }
    }

    fn totals(&self) -> String {
        let Self { rewrapped, already_there, with_old_key, full, hashes, .. } = self;
        format!(
            "{rewrapped} rewrapped, {already_there} already there, {with_old_key} still need an old \
             key, {full} with no room, {hashes} plain hashes"
        )
    }

    fn kinds(&self) -> Vec<(String, u64)> {
        let records = self.by_keys.iter().map(|(keys, count)| (format!("under {keys}"), *count));
        records.chain([("plain hashes".to_owned(), self.hashes)]).collect()
    }
}
