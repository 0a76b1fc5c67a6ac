//! Moves a table's records to the active key.

use std::collections::BTreeMap;

use oprf_client::password::{KeyId, LayerDraft, NotUnwrapped, Policy, Record, Rewrapped};
use oprf_core::{KeyRing, KeyState};

use crate::DJANGO_COLUMN;
use crate::change::{Change, ChangeOptions, Made, Replacement, Verdict, is_foreign};
use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::{Content, Piece};

/// Moves each record of format 3 to the active key, and gives an older one a layer under it.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Rewrap {
    /// The width of the database's column, which no layer may overflow. Without it, a record in
    /// Django's form that fits in 128 characters must still do so.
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
    /// Counts the records of formats 1 and 2 that need a retired key.
    pub with_retired_key: u64,
    /// Counts the output's records that need another key than the active one.
    pub with_old_key: u64,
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
        let is_layered = Self::takes_evaluation(record);
        let obstacle = if is_layered { self.obstacle(record, for_django) } else { None };
        let Some(keys) = keys else {
            let ids: Vec<_> = ids.iter().map(KeyId::to_string).collect();
            *self.by_keys.entry(ids.join(", ")).or_default() += 1;
            self.perhaps_full += u64::from(obstacle.is_some());
            return Verdict::Keep;
        };
        if is_layered {
            let is_retired = |id: &KeyId| keys.state(*id) == Some(KeyState::Retired);
            self.with_retired_key += u64::from(ids.iter().any(is_retired));
            self.with_old_key += u64::from(ids != [keys.active()]);
        }
        if ids.contains(&keys.active()) {
            self.already_there += 1;
            Verdict::Keep
        } else if let Some(obstacle) = obstacle {
            self.full += 1;
            Verdict::Unchangeable(obstacle)
        } else {
            Verdict::Replace(Replacement { old: record.clone(), for_django })
        }
    }

    fn takes_evaluation(old: &Record) -> bool {
        old.format() < 3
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
