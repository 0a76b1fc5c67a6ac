//! `dmoprf password rewrap`: puts a table's records under the active key too.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::{Args, value_parser};
use oprf_client::password::{LayerDraft, Record};
use oprf_core::service::{KeyId, KeyRing, KeyState};

use super::convert::TableArgs;
use super::hardener::{Hardener, Setback, rotated};
use super::meter::Meter;
use super::table::{Content, Piece};
use super::task::{Replacement, Task, TaskOptions, Verdict};
use crate::failure::Outcome;

/// The width of Django's column of passwords.
const DJANGO_COLUMN: usize = 128;

#[derive(Debug, Args)]
pub(crate) struct RewrapArgs {
    /// The width of the database's column. A record that would no longer fit is reported, and stays
    /// as it is [default: 128 for a record in Django's form that fits in 128 now, and otherwise
    /// 255]
    #[arg(long, value_name = "CHARACTERS", value_parser = value_parser!(u32).range(1..))]
    #[arg(env = "DMOPRF_MAX_LENGTH")]
    max_length: Option<u32>,
    #[command(flatten)]
    convert: TableArgs,
}

#[derive(Default)]
struct Rewrap {
    max_length: Option<u32>,
    /// Counts of records by their keys. Only a dry run fills it.
    by_keys: BTreeMap<String, u64>,
    rewrapped: u64,
    already_there: u64,
    /// Records that need a layer and have no room for it.
    full: u64,
    /// Records with no room for a layer, in a dry run, which cannot know whether they need one.
    perhaps_full: u64,
    hashes: u64,
    with_retired_key: u64,
    /// The most layers that any record in the output has.
    most_layers: usize,
}

/// A record, and the key that was active when the run began.
struct Unlayered {
    record: Record,
    key: KeyId,
}

pub(super) async fn run(args: &RewrapArgs) -> Outcome {
    args.convert.run(Rewrap { max_length: args.max_length, ..Rewrap::default() }).await
}

impl Rewrap {
    /// Why the record has no room for a layer, if it has none.
    fn obstacle(&self, record: &Record, for_django: bool) -> Option<String> {
        let Some(draft) = LayerDraft::new(record) else {
            return Some(format!(
                "the record is full, since none may pass {} layers or {} characters; have the \
                 user log in, or reset the password",
                Record::MAX_LAYERS,
                Record::MAX_LEN
            ));
        };
        let (width, column) = match self.max_length {
            Some(width) => (width as usize, "the column"),
            None if for_django && record.django_form().len() <= DJANGO_COLUMN => {
                (DJANGO_COLUMN, "Django's column")
            }
            None => return None,
        };
        let len = draft.record_len() - usize::from(for_django);
        (len > width).then(|| {
            format!(
                "with a layer the record would have {len} characters, and {column} holds {width}; \
                 widen it to {max}, and give --max-length {max}",
                max = Record::MAX_LEN
            )
        })
    }
}

impl Task for Rewrap {
    type Old = Unlayered;
    const NAME: &str = "rewrap";

    fn options(&self) -> TaskOptions {
        TaskOptions { rewrap: true, max_length: self.max_length, ..TaskOptions::default() }
    }

    fn needed_key(keys: &KeyRing) -> Option<KeyId> {
        Some(keys.active())
    }

    fn judge(
        &mut self,
        piece: &Piece,
        keys: Option<&KeyRing>,
        meter: &Meter,
    ) -> Verdict<Unlayered> {
        let (record, for_django) = match &piece.content {
            Content::Record(record, slot) => (record, slot.lacks_dollar),
            Content::Hash(..) => {
                self.hashes += 1;
                let advice = "this is a plain hash, which `dmoprf password wrap` hardens";
                meter.note(&format!("{}: {advice}", piece.place));
                return Verdict::Keep;
            }
            _ => return Verdict::Keep,
        };
        if let Some(refusal) = Verdict::if_foreign(record, keys) {
            return refusal;
        }
        let ids = record.key_ids();
        let Some(keys) = keys else {
            let ids: Vec<_> = ids.iter().map(KeyId::to_string).collect();
            *self.by_keys.entry(ids.join(", ")).or_default() += 1;
            self.perhaps_full += u64::from(self.obstacle(record, for_django).is_some());
            return Verdict::Keep;
        };
        let is_retired = |id: &KeyId| keys.state(*id) == Some(KeyState::Retired);
        self.with_retired_key += u64::from(ids.iter().any(is_retired));
        self.most_layers = self.most_layers.max(ids.len());
        if ids.contains(&keys.active()) {
            self.already_there += 1;
        } else if let Some(obstacle) = self.obstacle(record, for_django) {
            self.full += 1;
            meter.note(&format!("{}: {obstacle}", piece.place));
        } else {
            self.rewrapped += 1;
            self.most_layers = self.most_layers.max(ids.len() + 1);
            let old = Unlayered { record: record.clone(), key: keys.active() };
            return Verdict::Replace(Replacement { old, for_django });
        }
        Verdict::Keep
    }

    async fn harden(hardener: &Hardener, batch: Arc<[Unlayered]>) -> Result<Vec<Record>, Setback> {
        let records = hardener.rewrap(batch.iter().map(|old| old.record.clone()).collect()).await?;
        // The key before a rotation may be the one that leaked, so no output mixes the two.
        let checked = batch.iter().zip(records).map(|(old, record)| {
            record.filter(|record| Self::may_yield(old, record)).ok_or_else(|| rotated().into())
        });
        checked.collect()
    }

    fn may_yield(old: &Unlayered, record: &Record) -> bool {
        record.key_ids().split_last() == Some((&old.key, old.record.key_ids()))
            && record.tag() == old.record.tag()
    }

    fn warn(&self) {
        let Self { perhaps_full, with_retired_key, most_layers, .. } = self;
        if *with_retired_key > 0 {
            eprintln!(
                "warning: {with_retired_key} records need a retired key, and verify only after \
                 `dmoprf server retire --undo`, or never if it is destroyed"
            );
        }
        if *perhaps_full > 0 {
            eprintln!(
                "warning: {perhaps_full} records have no room for another layer; see --max-length, and \
                 the limit of {} layers",
                Record::MAX_LAYERS
            );
        }
        if *most_layers > 1 {
            eprintln!(
                "note: records have up to {most_layers} layers. Give the application that number \
                 (`with_min_layers`), or a login's time shows who is a real user. Their earlier \
                 keys cannot be retired yet"
            );
        }
    }

    fn is_complete(&self) -> bool {
        self.hashes == 0 && self.full == 0
    }

    fn totals(&self) -> String {
        let Self { rewrapped, already_there, full, hashes, .. } = self;
        format!(
            "{rewrapped} rewrapped, {already_there} already there, {full} with no room, {hashes} \
             plain hashes"
        )
    }

    fn kinds(&self) -> Vec<(String, u64)> {
        let records = self.by_keys.iter().map(|(keys, count)| (format!("under {keys}"), *count));
        records.chain([("plain hashes".to_owned(), self.hashes)]).collect()
    }
}
