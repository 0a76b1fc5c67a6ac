//! Turns a table's hashes into records.

use std::collections::BTreeMap;

use oprf_client::password::{ExistingHash, KeyId, Policy, Record, RecordForm};
use oprf_core::{KeyRing, KeyState};

use crate::change::{Change, ChangeOptions, Made, Replacement, Verdict, is_foreign};
use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::{Content, Piece};

/// The width of Django's column of passwords.
const DJANGO_COLUMN: usize = 128;

/// Turns each hash into a record, and keeps the records that are there.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Wrap {
    /// Give every record Django's form, which otherwise only those of Django's own hashes get.
    pub django: bool,
    /// The width of the database's column. Without it, a record in Django's form must fit in 128
    /// characters.
    pub max_length: Option<u32>,
    /// The [unusual lengths](ExistingHash::unusual_len) that the user knows to be whole.
    pub digest_lengths: Vec<usize>,
    /// See [`ExistingHash::cut_at_nul`].
    pub cut_at_nul: bool,
    /// Counts the hashes of each format.
    pub formats: BTreeMap<&'static str, u64>,
    /// Counts the rows that had a record already.
    pub records: u64,
    /// Those of the new records, each of which takes whichever key is active.
    keys: Vec<KeyId>,
}

impl Wrap {
    fn replacement(&self, hash: &ExistingHash) -> Result<Replacement<ExistingHash>, Finding> {
        let old = if self.cut_at_nul { hash.clone().cut_at_nul() } else { hash.clone() };
        let form = if self.django { RecordForm::Django } else { hash.form() };
        let len = form.len(old.record_len().map_err(Finding::Unfit)?);
        if let Some(len) = hash.unusual_len().filter(|len| !self.digest_lengths.contains(len)) {
            return Err(Finding::MayBeCut(len));
        }
        let usual = (form == RecordForm::Django).then_some(DJANGO_COLUMN);
        match self.max_length.map(|width| width as usize).or(usual) {
            Some(width) if len > width => Err(Finding::RecordTooLong { len, width }),
            _ => Ok(Replacement { old, form }),
        }
    }
}

impl Change for Wrap {
    type Old = ExistingHash;

    fn options(&self) -> ChangeOptions {
        let Self { django, cut_at_nul, max_length, .. } = *self;
        let digest_lengths = self.digest_lengths.clone();
        ChangeOptions { django, cut_at_nul, max_length, digest_lengths, ..Default::default() }
    }

    fn assume_width(&mut self, width: u32) {
        self.max_length.get_or_insert(width);
    }

    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<ExistingHash> {
        match &piece.content {
            Content::Hash(hash, _) => match self.replacement(hash) {
                Ok(wanted) => {
                    *self.formats.entry(hash.format()).or_default() += 1;
                    Verdict::Replace(wanted)
                }
                Err(finding) => Verdict::Bad(finding),
            },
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

    fn new_len(wanted: &Replacement<ExistingHash>) -> Option<usize> {
        Some(wanted.form.len(wanted.old.record_len().ok()?))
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
