//! `dmoprf password wrap`: turns a table's hashes into records.

use clap::Args;
use oprf_tables::{OddLength, Place, Wrap};

use super::table::{Report, TableArgs};
use crate::failure::Outcome;

#[derive(Debug, Args)]
pub(crate) struct WrapArgs {
    /// Write records without their first `$`, as Django stores them. A hash whose record would pass
    /// Django's 128 characters is reported, and stays as it is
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
    args.table.run(wrap, None).await
}

impl Report for Wrap {
    const NAME: &str = "wrap";
    const LEFT_AS: &str = "is not hardened under this tenant's active key";

    fn warn(&self) {
        for (format, usual, OddLength { len, count, places }) in self.odd_lengths() {
            let mut places: Vec<_> = places.iter().map(Place::to_string).collect();
            places.extend((*count > places.len() as u64).then(|| format!("{count} in all")));
            eprintln!(
                "warning: {}: the {format} digest has the odd length of {len} bytes, where \
                 others have {usual}; if it was cut short, no password will match it",
                places.join("; ")
            );
        }
        if !self.django && self.formats.keys().any(|format| format.starts_with("django-")) {
            eprintln!(
                "note: the table has Django's hashes. If Django will read the records, add --django"
            );
        }
    }

    fn totals(&self) -> String {
        let wrapped: u64 = self.formats.values().sum();
        format!("{wrapped} wrapped, {} already records", self.records)
    }

    fn kinds(&self) -> Vec<(String, u64)> {
        let kinds = self.formats.iter().chain([(&"already records", &self.records)]);
        kinds.map(|(kind, count)| ((*kind).to_owned(), *count)).collect()
    }
}
