//! What a run does to each hash or record.

use oprf_client::password::{self, KeyId, Record, RecordForm};
use oprf_core::KeyRing;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::{Needed, Piece};

/// [`Wrap`](crate::Wrap), [`Rewrap`](crate::Rewrap) or [`Unwrap`](crate::Unwrap), with the counts of
/// one run. In each method, `active` is the key that was active when the run began.
pub trait Change: 'static {
    /// What a cell's new text is made from.
    type Old: Clone + Send + Sync + 'static;

    /// What a run that resumes this one must have too.
    fn options(&self) -> ChangeOptions;

    /// Counts a piece's hash or record, and decides about it. A survey has no keys.
    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<Self::Old>;

    /// Takes this as the column's width, unless the user gave one.
    fn assume_width(&mut self, _width: u32) {}

    /// Whether replacing this takes an evaluation, which costs far more than a pad.
    fn takes_evaluation(_old: &Self::Old) -> bool {
        false
    }

    /// How long the new text will be, if that is known before it is made.
    fn new_len(_wanted: &Replacement<Self::Old>) -> Option<usize> {
        None
    }

    /// Gives one outcome for each item of the batch.
    fn make(
        hardener: &impl Hardener,
        active: KeyId,
        batch: &[Replacement<Self::Old>],
    ) -> impl Future<Output = Result<Vec<Made>, Error>> + Send;

    /// Counts an outcome, of this run or an earlier one.
    fn count(&mut self, _old: &Self::Old, _made: &Made) {}

    /// Checks at the end that the output is still good under the tenant's `keys`.
    fn check_keys(&self, _active: KeyId, _keys: &KeyRing) -> Result<(), Error> {
        Ok(())
    }

    /// Whether an earlier run can have made `text` from `old`.
    fn may_yield(old: &Self::Old, active: KeyId, text: &str) -> bool;
}

/// A cell's new text, or why the key's answer leaves it as it is.
pub type Made = Result<Zeroizing<String>, Finding>;

/// The options that decide what a run writes, as its note of progress stores them.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeOptions {
    pub(crate) django: bool,
    pub(crate) cut_at_nul: bool,
    pub(crate) rewrap: bool,
    pub(crate) unwrap: bool,
    pub(crate) max_length: Option<u32>,
    pub(crate) digest_lengths: Vec<usize>,
}

/// What becomes of a piece.
#[derive(Debug)]
pub enum Verdict<Old> {
    /// It gets a new record or hash.
    Replace(Replacement<Old>),
    /// It needs no change.
    Keep,
    /// It is sound but cannot be changed, so it is kept and reported.
    Unchangeable(Finding),
    /// It is kept, reported, and counted as bad.
    Bad(Finding),
}

/// A record or hash that is yet to be made.
#[derive(Debug)]
pub struct Replacement<Old> {
    /// What it is made from.
    pub old: Old,
    /// The form of the record, which a hash's label follows.
    pub form: RecordForm,
}

impl ChangeOptions {
    /// A survey knows no active key.
    pub(crate) fn needed(&self, active: Option<KeyId>) -> Option<Needed> {
        if self.unwrap {
            return Some(Needed::Hash);
        }
        active.filter(|_| self.rewrap).map(Needed::from)
    }
}

impl<Old: Clone> Replacement<Old> {
    pub(crate) fn olds(batch: &[Self]) -> Vec<Old> {
        batch.iter().map(|wanted| wanted.old.clone()).collect()
    }

    pub(crate) fn spell(&self, record: &Record) -> Zeroizing<String> {
        self.form.write(record).into()
    }
}

/// The tenant's keys, as a run begins.
pub(crate) async fn keys_for(
    change: &impl Change,
    hardener: &impl Hardener,
) -> Result<KeyRing, Error> {
    let keys = hardener.key_ring().await?;
    // Before any row, since each would pass as being under the active key already.
    if change.options().rewrap && keys.has_pending_key() {
        return Err(password::Error::KeyPending.into());
    }
    Ok(keys)
}

/// Whether no client of the tenant can verify the record.
pub(crate) fn is_foreign(record: &Record, keys: Option<&KeyRing>) -> bool {
    keys.is_some_and(|keys| record.key_ids().iter().any(|key| keys.state(*key).is_none()))
}
