//! Puts a table's records under the active key too.

use std::collections::BTreeMap;

use oprf_client::password::{KeyId, LayerDraft, Policy, Record, Rewrapped};
use oprf_core::{KeyRing, KeyState};

use crate::change::{Change, ChangeOptions, Replacement, Verdict, is_foreign};
use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::{Content, Piece};

/// The width of Django's column of passwords.
const DJANGO_COLUMN: usize = 128;

/// Gives each record a layer under the active key, unless it has one.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Rewrap {
    /// The width of the database's column, which no record may outgrow. Without it, a record in
    /// Django's form that fits in 128 characters must still do so.
    pub max_length: Option<u32>,
    /// In a survey, counts the records by their keys.
    pub by_keys: BTreeMap<String, u64>,
    /// Counts the records that got a layer.
    pub rewrapped: u64,
    /// Counts the records that needed none.
    pub already_there: u64,
    /// Counts the records that need a layer and have no room for it.
    pub full: u64,
    /// In a survey, counts the records with no room for a layer, which may not need one.
    pub perhaps_full: u64,
    /// Counts the plain hashes.
    pub hashes: u64,
    /// Counts the records that need a retired key.
    pub with_retired_key: u64,
    /// The most layers that any record in the output has.
    pub most_layers: usize,
}

impl Rewrap {
    /// Why the record has no room for a layer, if it has none.
    fn obstacle(&self, record: &Record, for_django: bool) -> Option<Finding> {
        let Some(draft) = LayerDraft::new(record) else { return Some(Finding::Full) };
        let (width, column) = match self.max_length {
            Some(width) => (width as usize, "the column"),
            None if for_django && record.django_form().len() <= DJANGO_COLUMN => {
                (DJANGO_COLUMN, "Django's column")
            }
            None => return None,
        };
        let len = draft.record_len() - usize::from(for_django);
        (len > width).then_some(Finding::ColumnTooNarrow { len, column, width })
    }
}

impl Change for Rewrap {
    type Old = Record;
    const NEEDS_ACTIVE_KEY: bool = true;

    fn options(&self) -> ChangeOptions {
        ChangeOptions { rewrap: true, max_length: self.max_length, ..Default::default() }
    }

    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<Record> {
        let (record, for_django) = match &piece.content {
            Content::Record(record, slot) => (record, slot.lacks_dollar),
            Content::Hash(..) => {
                self.hashes += 1;
                return Verdict::Unchangeable(Finding::PlainHash);
            }
            _ => return Verdict::Keep,
        };
        if is_foreign(record, keys) {
            return Verdict::Bad(Finding::ForeignKey);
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
            Verdict::Keep
        } else if let Some(obstacle) = self.obstacle(record, for_django) {
            self.full += 1;
            Verdict::Unchangeable(obstacle)
        } else {
            self.rewrapped += 1;
            self.most_layers = self.most_layers.max(ids.len() + 1);
            Verdict::Replace(Replacement { old: record.clone(), for_django })
        }
    }

    async fn harden(
        hardener: &impl Hardener,
        active: KeyId,
        batch: &[Record],
    ) -> Result<Vec<Record>, Error> {
        let outcomes = hardener.run(Policy::new(active).rewrap(batch)).await?;
        // The key before a rotation may be the one that leaked, so no output mixes the two.
        let checked = batch.iter().zip(outcomes).map(|(old, outcome)| match outcome {
            Rewrapped::Layered(record) if Self::may_yield(old, active, &record) => Ok(record),
            _ => Err(Error::Rotated),
        });
        checked.collect()
    }

    fn may_yield(old: &Record, active: KeyId, record: &Record) -> bool {
        record.key_ids().split_last() == Some((&active, old.key_ids())) && record.tag() == old.tag()
    }
}
