//! `dmoprf password wrap`: turns a table's hashes into records.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use oprf_client::password::{ExistingHash, Record};
use oprf_core::service::{KeyId, KeyRing};

use super::convert::TableArgs;
use super::hardener::{Hardener, Setback};
use super::meter::Meter;
use super::table::{Content, Piece, Place};
use super::task::{Replacement, Task, TaskOptions, Verdict};
use crate::failure::Outcome;

/// Of the hashes with one odd length, this many are pointed out.
const PLACES_SHOWN: usize = 5;

#[derive(Debug, Args)]
pub(crate) struct WrapArgs {
    /// Write records without their first `$`, as Django stores them
    #[arg(long, env = "DMOPRF_DJANGO")]
    django: bool,
    /// Ignore what follows a NUL byte in a password, as C's and PHP's crypt did. Needed only if the
    /// site passed them raw digests in place of passwords
    #[arg(long)]
    cut_at_nul: bool,
    #[command(flatten)]
    convert: TableArgs,
}

#[derive(Default)]
struct Wrap {
    django: bool,
    cut_at_nul: bool,
    formats: BTreeMap<&'static str, u64>,
    /// For each format whose digests may have any length, the hashes by that length.
    lengths: BTreeMap<&'static str, BTreeMap<usize, Sightings>>,
    records: u64,
}

#[derive(Default)]
struct Sightings {
    count: u64,
    places: Vec<Place>,
}

pub(super) async fn run(args: &WrapArgs) -> Outcome {
    let WrapArgs { django, cut_at_nul, .. } = *args;
    args.convert.run(Wrap { django, cut_at_nul, ..Wrap::default() }).await
}

impl Task for Wrap {
    type Old = ExistingHash;
    const NAME: &str = "wrap";

    fn options(&self) -> TaskOptions {
        TaskOptions { django: self.django, cut_at_nul: self.cut_at_nul, ..TaskOptions::default() }
    }

    fn needed_key(_: &KeyRing) -> Option<KeyId> {
        None
    }

    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>, _: &Meter) -> Verdict<ExistingHash> {
        match &piece.content {
            Content::Hash(hash, _) => {
                *self.formats.entry(hash.format()).or_default() += 1;
                if let Some(len) = hash.open_len() {
                    let seen =
                        self.lengths.entry(hash.format()).or_default().entry(len).or_default();
                    seen.count += 1;
                    seen.places.extend((seen.places.len() < PLACES_SHOWN).then_some(piece.place));
                }
                let old = if self.cut_at_nul { hash.clone().cut_at_nul() } else { hash.clone() };
                Verdict::Replace(Replacement { old, for_django: self.django })
            }
            Content::Record(record, _) => Verdict::if_foreign(record, keys).unwrap_or_else(|| {
                self.records += 1;
                Verdict::Keep
            }),
            _ => Verdict::Keep,
        }
    }

    async fn harden(
        hardener: &Hardener,
        batch: Arc<[ExistingHash]>,
    ) -> Result<Vec<Record>, Setback> {
        hardener.wrap(batch).await
    }

    fn may_yield(_: &ExistingHash, record: &Record) -> bool {
        record.key_ids().len() == 1
    }

    fn warn(&self) {
        for (format, lengths) in &self.lengths {
            // In a tie the longest counts as usual, since a narrow column can only have shortened a
            // hash.
            let Some((usual, _)) = lengths.iter().max_by_key(|(_, seen)| seen.count) else {
                continue;
            };
            for (len, Sightings { count, places }) in
                lengths.iter().filter(|(len, _)| *len != usual)
            {
                let mut places: Vec<_> = places.iter().map(Place::to_string).collect();
                places.extend((*count > places.len() as u64).then(|| format!("{count} in all")));
                eprintln!(
                    "warning: {}: the {format} digest has the odd length of {len} bytes, where \
                     others have {usual}; if it was cut short, no password will match it",
                    places.join("; ")
                );
            }
        }
        if !self.django && self.formats.keys().any(|format| format.starts_with("django-")) {
            eprintln!(
                "note: the table has Django's hashes. If Django will read the records, add --django"
            );
        }
    }

    fn is_complete(&self) -> bool {
        true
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
