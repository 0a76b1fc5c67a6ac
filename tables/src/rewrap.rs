//! Moves a table's records to the active key.

use std::collections::BTreeMap;

use oprf_client::password::{
    KeyId, LayerDraft, NotUnwrapped, Policy, Record, RecordForm, Rewrapped,
};
use oprf_core::KeyRing;

use crate::change::{Change, ChangeOptions, Made, Replacement, Verdict, is_foreign};
use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::{Content, Piece};

/// Moves each record of format 3 to the active key, and gives an older one a layer under it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rewrap {
    /// The width of the database's column, which no layer may overflow. Without it, a record that
    /// fits in 128 characters must still do so.
    pub max_length: Option<u32>,
    /// In a survey, counts the records by their keys.
    pub by_keys: BTreeMap<String, u64>,
    /// Counts the records that were moved, or got a layer.
    pub rewrapped: u64,
    /// Counts the records that needed neither.
    pub already_there: u64,
    /// Counts the records that need a layer and have no room for it.
    pub full: u64,
    /// In a survey, counts the records with no room for a layer, which may not need one.
    pub perhaps_full: u64,
    /// Counts the plain hashes.
    pub hashes: u64,
    /// Counts the output's records that need another key than the active one.
    pub with_old_key: u64,
}

impl Rewrap {
    /// Why the record has no room for a layer, if it has none.
    fn obstacle(&self, record: &Record, form: RecordForm) -> Option<Finding> {
        let Some(draft) = LayerDraft::new(record) else { return Some(Finding::Full) };
        let width = form.width_for(record, self.max_length.map(|width| width as usize));
        let len = form.len(draft.record_len());
        (len > width).then_some(Finding::ColumnTooNarrow { len, width })
    }
}

impl Change for Rewrap {
    type Old = Record;

    fn options(&self) -> ChangeOptions {
        ChangeOptions { rewrap: true, max_length: self.max_length, ..Default::default() }
    }

    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<Record> {
        let (record, form) = match &piece.content {
            Content::Record(record, slot) => (record, slot.form),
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
        let is_layered = Self::takes_evaluation(record);
        let obstacle = if is_layered { self.obstacle(record, form) } else { None };
        let Some(keys) = keys else {
            let ids: Vec<_> = ids.iter().map(KeyId::to_string).collect();
            *self.by_keys.entry(ids.join(", ")).or_default() += 1;
            self.perhaps_full += u64::from(obstacle.is_some());
            return Verdict::Keep;
        };
        self.with_old_key += u64::from(is_layered && ids != [keys.active()]);
        if ids.contains(&keys.active()) {
            self.already_there += 1;
            Verdict::Keep
        } else if let Some(obstacle) = obstacle {
            self.full += 1;
            Verdict::Unchangeable(obstacle)
        } else {
            Verdict::Replace(Replacement { old: record.clone(), form })
        }
    }

    fn assume_width(&mut self, width: u32) {
        self.max_length.get_or_insert(width);
    }

    fn takes_evaluation(old: &Record) -> bool {
        old.format() < 3
    }

    fn new_len(wanted: &Replacement<Record>) -> Option<usize> {
        let layered = Some(&wanted.old).filter(|old| Self::takes_evaluation(old));
        Some(wanted.form.len(LayerDraft::new(layered?)?.record_len()))
    }

    async fn make(
        hardener: &impl Hardener,
        active: KeyId,
        batch: &[Replacement<Record>],
    ) -> Result<Vec<Made>, Error> {
        let outcomes = hardener.run(Policy::new(active).rewrap(&Replacement::olds(batch))).await?;
        let made = batch.iter().zip(outcomes).map(|(wanted, outcome)| match outcome {
            Rewrapped::Moved(new) | Rewrapped::Layered(new)
                if follows(&wanted.old, active, &new) =>
            {
                Ok(Ok(wanted.spell(&new)))
            }
            Rewrapped::MayBeExposed => Ok(Err(Finding::Kept(NotUnwrapped::MayBeExposed))),
            Rewrapped::KeyRetired => Ok(Err(Finding::Kept(NotUnwrapped::KeyRetired))),
            // The key before a rotation may be the one that leaked, so no output mixes the two.
            _ => Err(Error::Rotated),
        });
        made.collect()
    }

    fn count(&mut self, _: &Record, made: &Made) {
        match made {
            Ok(_) => self.rewrapped += 1,
            Err(_) => self.with_old_key += 1,
        }
    }

    /// Rows that needed no request would not have shown a rotation.
    fn check_keys(&self, active: KeyId, keys: &KeyRing) -> Result<(), Error> {
        if keys.active() == active { Ok(()) } else { Err(Error::Rotated) }
    }

    fn may_yield(old: &Record, active: KeyId, text: &str) -> bool {
        text.parse().is_ok_and(|new| follows(old, active, &new))
    }
}

/// Whether `new` is `old` under the key `active`, as far as shows without that key.
fn follows(old: &Record, active: KeyId, new: &Record) -> bool {
    let kept_keys = if old.format() < 3 { old.key_ids() } else { &[] };
    new.key_ids().split_last() == Some((&active, kept_keys)) && new.tag() == old.tag()
}
