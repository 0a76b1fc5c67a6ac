//! Turns a table's records back into ordinary hashes.

use oprf_client::password::{ExistingHash, HashFormat, KeyId, NotUnwrapped, Policy, Record};
use oprf_core::KeyRing;

use crate::change::{Change, ChangeOptions, Made, Replacement, Verdict, is_foreign};
use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::{Content, Piece};

/// Gives back the hash in each record of format 3. Whoever gets the output can guess offline.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Unwrap {
    /// Counts the records of format 3.
    pub records: u64,
    /// Counts the hashes that they gave.
    pub unwrapped: u64,
    /// Counts the output's hashes that are Django's scrypt with a shortened digest.
    pub shortened: u64,
    /// Counts the records of formats 1 and 2, which hold no hash.
    pub older: u64,
    /// Counts the rows that had a plain hash already.
    pub hashes: u64,
}

impl Change for Unwrap {
    type Old = Record;

    fn options(&self) -> ChangeOptions {
        ChangeOptions { unwrap: true, ..Default::default() }
    }

    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<Record> {
        match &piece.content {
            Content::Record(record, _) if is_foreign(record, keys) => {
                Verdict::Bad(Finding::ForeignKey)
            }
            Content::Record(record, _) if record.format() < 3 => {
                self.older += 1;
                Verdict::Unchangeable(Finding::Kept(NotUnwrapped::OlderFormat))
            }
            Content::Record(record, slot) => {
                self.records += 1;
                Verdict::Replace(Replacement { old: record.clone(), form: slot.form })
            }
            Content::Hash(hash, _) => {
                self.shortened += u64::from(is_shortened(hash));
                self.hashes += 1;
                Verdict::Keep
            }
            other => {
                self.hashes += u64::from(other.is_unnamed_hash());
                Verdict::Keep
            }
        }
    }

    async fn make(
        hardener: &impl Hardener,
        active: KeyId,
        batch: &[Replacement<Record>],
    ) -> Result<Vec<Made>, Error> {
        let hashes = hardener.run(Policy::new(active).unwrap(&Replacement::olds(batch))).await?;
        let made = batch.iter().zip(hashes).map(|(wanted, hash)| {
            let hash = hash.map_err(Finding::Kept)?;
            Ok(hash.in_form(wanted.form))
        });
        Ok(made.collect())
    }

    fn count(&mut self, _: &Record, made: &Made) {
        if let Ok(text) = made {
            self.unwrapped += 1;
            self.shortened += u64::from(text.parse().is_ok_and(|hash| is_shortened(&hash)));
        }
    }

    fn may_yield(_: &Record, _: KeyId, text: &str) -> bool {
        text.parse::<ExistingHash>().is_ok() || !HashFormat::fitting(text).is_empty()
    }
}

fn is_shortened(hash: &ExistingHash) -> bool {
    hash.format() == "django-scrypt-short"
}
