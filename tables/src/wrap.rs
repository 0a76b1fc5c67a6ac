//! Turns a table's hashes into records.

use std::collections::BTreeMap;

use oprf_client::password::{ExistingHash, KeyId, Policy, Record};
use oprf_core::{KeyRing, KeyState};

use crate::DJANGO_COLUMN;
use crate::change::{Change, ChangeOptions, Made, Replacement, Verdict, is_foreign};
use crate::error::Error;
use crate::event::{Finding, Place};
use crate::hardener::Hardener;
use crate::table::{Content, Piece};

/// Of the hashes with one odd length, this many are pointed out.
const PLACES_SHOWN: usize = 5;

/// Turns each hash into a record, and keeps the records that are there.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Wrap {
    /// Write records without their first `$`, as Django stores them, and none that its column
    /// cannot hold.
    pub django: bool,
    /// See [`ExistingHash::cut_at_nul`].
    pub cut_at_nul: bool,
    /// Counts the hashes of each format.
    pub formats: BTreeMap<&'static str, u64>,
    /// Counts the rows that had a record already.
    pub records: u64,
    /// Those of the new records, each of which takes whichever key is active.
    keys: Vec<KeyId>,
    /// For each format whose digests may have any length, the hashes by that length.
    lengths: BTreeMap<&'static str, BTreeMap<usize, OddLength>>,
}

/// The digests of one format and length. If they were cut short, no password matches them.
#[derive(Debug, Default)]
pub struct OddLength {
    /// Their length in bytes.
    pub len: usize,
    /// How many there are.
    pub count: u64,
    /// Where the first few are.
    pub places: Vec<Place>,
}

impl Wrap {
    /// Each format with its usual length in this table, and digests that have another.
    pub fn odd_lengths(&self) -> impl Iterator<Item = (&'static str, usize, &OddLength)> {
        self.lengths.iter().flat_map(|(format, lengths)| {
            // In a tie the longest is usual, since a narrow column can only have shortened a hash.
            let usual = lengths.values().max_by_key(|seen| seen.count).map_or(0, |seen| seen.len);
            let odd = lengths.values().filter(move |seen| seen.len != usual);
            odd.map(move |seen| (*format, usual, seen))
        })
    }
}

impl Change for Wrap {
    type Old = ExistingHash;

    fn options(&self) -> ChangeOptions {
        ChangeOptions { django: self.django, cut_at_nul: self.cut_at_nul, ..Default::default() }
    }

    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<ExistingHash> {
        match &piece.content {
            Content::Hash(hash, _) => {
                let old = if self.cut_at_nul { hash.clone().cut_at_nul() } else { hash.clone() };
                match old.record_len() {
                    Err(problem) => return Verdict::Bad(Finding::Unfit(problem)),
                    Ok(len) if self.django && len - 1 > DJANGO_COLUMN => {
                        return Verdict::Bad(Finding::TooLongForDjango(len - 1));
                    }
                    Ok(_) => {}
                }
                *self.formats.entry(hash.format()).or_default() += 1;
                if let Some(len) = hash.open_len() {
                    let lengths = self.lengths.entry(hash.format()).or_default();
                    let seen =
                        lengths.entry(len).or_insert(OddLength { len, ..Default::default() });
                    seen.count += 1;
                    seen.places.extend((seen.places.len() < PLACES_SHOWN).then_some(piece.place));
                }
                Verdict::Replace(Replacement { old, for_django: self.django })
            }
            Content::Record(record, _) if is_foreign(record, keys) => {
                Verdict::Bad(Finding::ForeignKey)
            }
            Content::Record(..) => {
                self.records += 1;
                Verdict::Keep
            }
            _ => Verdict::Keep,
        }
    }

    async fn make(
        hardener: &impl Hardener,
        active: KeyId,
        batch: &[Replacement<ExistingHash>],
    ) -> Result<Vec<Made>, Error> {
        let step = Policy::new(active).wrap(&Replacement::olds(batch), &mut rand::rng());
        let records = hardener.run(step).await?;
        Ok(batch.iter().zip(&records).map(|(wanted, record)| Ok(wanted.spell(record))).collect())
    }

    fn count(&mut self, _: &ExistingHash, made: &Made) {
        if let Ok(text) = made
            && let Ok(record) = text.parse::<Record>()
            && !self.keys.contains(&record.key_id())
        {
            self.keys.push(record.key_id());
        }
    }

    fn check_keys(&self, _: KeyId, keys: &KeyRing) -> Result<(), Error> {
        let is_lost = |id: &KeyId| keys.state(*id).is_none_or(|state| state == KeyState::Retired);
        if self.keys.iter().any(is_lost) { Err(Error::KeyLost) } else { Ok(()) }
    }

    fn may_yield(old: &ExistingHash, _: KeyId, text: &str) -> bool {
        text.parse().is_ok_and(|record: Record| match record.format() {
            1 | 2 => record.key_ids().len() == 1,
            _ => old.record_len() == Ok(record.to_string().len()),
        })
    }
}
