//! `dmoprf password wrap`: turns a table's hashes into records.

use anyhow::anyhow;
use clap::{Args, value_parser};
use oprf_client::password::HashFormat;
use oprf_tables::{Named, Wrap};

use super::report::Report;
use super::table::TableArgs;
use crate::failure::{Failure, Outcome};

#[derive(Debug, Args)]
pub(crate) struct WrapArgs {
    /// The format of hashes whose text does not say what they are, such as md5. A run without it
    /// lists the formats that would fit
    #[arg(long, value_name = "NAME", long_help = format_help())]
    format: Option<HashFormat>,
    /// With --format: the column of salts, if those are stored apart. It stays as it is. An empty
    /// NAME says that a column named salt has nothing to do with the hashes
    #[arg(long, value_name = "NAME", requires = "format")]
    salt_column: Option<String>,
    /// Confirm that digests of this unusual length are whole, and were not cut by a narrow column
    #[arg(long, value_name = "BYTES")]
    digest_length: Vec<usize>,
    /// The width of the database's column. A hash whose record would not fit is reported, and stays
    /// as it is [default: in place, the column's; otherwise 128 for Django's form, and 255]
    #[arg(long, value_name = "CHARACTERS", value_parser = value_parser!(u32).range(1..))]
    #[arg(env = "DMOPRF_MAX_LENGTH")]
    max_length: Option<u32>,
    /// Write every record without its first `$`, as Django stores it [default: only those of
    /// Django's own hashes]
    #[arg(long, env = "DMOPRF_DJANGO")]
    django: bool,
    /// Ignore what follows a NUL byte in a password, as C's and PHP's crypt did. Needed only if the
    /// site passed them raw digests in place of passwords
    #[arg(long)]
    cut_at_nul: bool,
    #[command(flatten)]
    table: TableArgs,
}

pub(super) async fn run(args: &WrapArgs) -> Outcome {
    let mut wrap = Wrap::default();
    wrap.django = args.django;
    wrap.cut_at_nul = args.cut_at_nul;
    wrap.max_length = args.max_length;
    wrap.digest_lengths.clone_from(&args.digest_length);
    let salt_column = args.salt_column.as_deref();
    let has_salts = salt_column.is_some_and(|name| !name.is_empty());
    if let Some(format) = args.format.filter(|format| has_salts && !format.takes_salt()) {
        return Err(Failure::bad_input(anyhow!(
            "{format} takes no salt that is stored apart; name a format that does, such as \
             sha256-salt-password, or leave out --salt-column"
        )));
    }
    args.table.run(wrap, args.format.map(|format| Named { format, salt_column }), None, None).await
}

fn format_help() -> String {
    format!(
        "The format of hashes whose text does not say what they are. Others in the table are read \
         as usual. md5-salt-password is MD5 of the salt and then the password, and so on\n\nThe \
         names: {}",
        HashFormat::names().join(", ")
    )
}

impl Report for Wrap {
    const NAME: &str = "wrap";
    const LEFT_AS: &str = "is not hardened under this tenant's active key";

    fn totals(&self) -> String {
        let wrapped: u64 = self.formats.values().sum();
        format!("{wrapped} wrapped, {} already records", self.records)
    }

    fn kinds(&self) -> Vec<(String, u64)> {
        let kinds = self.formats.iter().chain([(&"already records", &self.records)]);
        kinds.map(|(kind, count)| ((*kind).to_owned(), *count)).collect()
    }
}
