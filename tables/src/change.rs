//! What a run does to each hash or record.

use oprf_client::password::{KeyId, Record};
use oprf_core::KeyRing;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::event::Finding;
use crate::hardener::Hardener;
use crate::table::Piece;

/// [`Wrap`](crate::Wrap) or [`Rewrap`](crate::Rewrap), with the counts of one run. In each method,
/// `active` is the key that was active when the run began.
pub trait Change: 'static {
    /// What a new record is made from.
    type Old: Send + Sync + 'static;
    /// Whether every record must end up under `active`, so that a rotation ends the run.
    const NEEDS_ACTIVE_KEY: bool;

    /// What a run that resumes this one must have too.
    fn options(&self) -> ChangeOptions;

    /// Counts a piece's hash or record, and decides about it. A survey has no keys.
    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>) -> Verdict<Self::Old>;

    /// Makes one record for each item of the batch.
    fn harden(
        hardener: &impl Hardener,
        active: KeyId,
        batch: &[Self::Old],
    ) -> impl Future<Output = Result<Vec<Record>, Error>> + Send;

    /// Whether an earlier run can have made `record` from `old`.
    fn may_yield(old: &Self::Old, active: KeyId, record: &Record) -> bool;
}

/// The options that decide what a run writes, as its note of progress stores them.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangeOptions {
    pub(crate) django: bool,
    pub(crate) cut_at_nul: bool,
    pub(crate) rewrap: bool,
    pub(crate) max_length: Option<u32>,
}

/// What becomes of a piece.
#[derive(Debug)]
pub enum Verdict<Old> {
    /// It gets a new record.
    Replace(Replacement<Old>),
    /// It needs no change.
    Keep,
    /// It is sound but cannot be changed, so it is kept and reported.
    Unchangeable(Finding),
    /// It is kept, reported, and counted as bad.
    Bad(Finding),
}

/// A record that is yet to be made.
#[derive(Debug)]
pub struct Replacement<Old> {
    /// What it is made from.
    pub old: Old,
    /// Whether it loses its first `$`.
    pub for_django: bool,
}

/// Whether no client of the tenant can verify the record.
pub(crate) fn is_foreign(record: &Record, keys: Option<&KeyRing>) -> bool {
    keys.is_some_and(|keys| record.key_ids().iter().any(|key| keys.state(*key).is_none()))
}
