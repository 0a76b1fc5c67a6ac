//! What sets `wrap` and `rewrap` apart, as they go through a table.

use std::sync::Arc;

use oprf_client::password::Record;
use oprf_core::service::{KeyId, KeyRing};
use serde::{Deserialize, Serialize};

use super::hardener::{Hardener, Setback};
use super::meter::Meter;
use super::table::Piece;

/// `wrap` or `rewrap`, with the counts of one run.
pub(super) trait Task: 'static {
    /// What a new record is made from.
    type Old: Send + Sync + 'static;
    /// The command's name.
    const NAME: &str;

    fn options(&self) -> TaskOptions;

    /// The key that every record must end up under, if there is one.
    fn needed_key(keys: &KeyRing) -> Option<KeyId>;

    /// Counts a piece's hash or record, and decides about it. A dry run has no keys.
    fn judge(&mut self, piece: &Piece, keys: Option<&KeyRing>, meter: &Meter)
    -> Verdict<Self::Old>;

    /// Makes one record for each item of the batch.
    fn harden(
        hardener: &Hardener,
        batch: Arc<[Self::Old]>,
    ) -> impl Future<Output = Result<Vec<Record>, Setback>> + Send;

    /// Whether an earlier run can have made `record` from `old`.
    fn may_yield(old: &Self::Old, record: &Record) -> bool;

    /// Prints the warnings that take the whole table to know.
    fn warn(&self);

    /// Whether every row that needed a new record got one.
    fn is_complete(&self) -> bool;

    /// The counts of a run, as they appear in its last message.
    fn totals(&self) -> String;

    /// The counts of a dry run, by kind.
    fn kinds(&self) -> Vec<(String, u64)>;
}

/// The options that decide what a run writes. A resumed run must have the same.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TaskOptions {
    pub(super) django: bool,
    pub(super) cut_at_nul: bool,
    pub(super) rewrap: bool,
    pub(super) max_length: Option<u32>,
}

pub(super) enum Verdict<Old> {
    Replace(Replacement<Old>),
    Keep,
    /// The piece is kept, and reported with this reason.
    Bad(&'static str),
}

pub(super) struct Replacement<Old> {
    pub(super) old: Old,
    /// Whether the new record loses its first `$`.
    pub(super) for_django: bool,
}

impl<Old> Verdict<Old> {
    /// Refuses a record that no client of the tenant can verify.
    pub(super) fn if_foreign(record: &Record, keys: Option<&KeyRing>) -> Option<Self> {
        let keys = keys?;
        record.key_ids().iter().any(|key| keys.state(*key).is_none()).then_some(Self::Bad(
            "the record is under a key that this tenant does not have; check the server and the \
             tenant",
        ))
    }
}
