//! The counts and reports that every change shares.

use oprf_core::KeyRing;

use crate::change::{Change, Made, Replacement, Verdict};
use crate::event::{Event, Finding, Place};
use crate::source::Source;
use crate::table::{Content, Piece, Stray};

/// The rows that a run left as they were.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// Accounts that have no password.
    pub no_password: u64,
    /// Comments.
    pub comments: u64,
    /// Rows with a fault.
    pub bad: u64,
    /// Sound rows that needed a change, and could get none.
    pub unchangeable: u64,
    /// Rows that keep a hash or record outside the named column.
    pub leftovers: u64,
    /// JSON values whose last key is the named field's, but whose path is not.
    pub namesakes: u64,
}

/// Counts a run's rows, and tells its caller of them.
pub(crate) struct Ledger<'a, C, R> {
    source: &'a Source,
    change: &'a mut C,
    report: &'a mut R,
    pub(crate) tally: Tally,
}

impl Tally {
    /// Whether no row had more than a warning.
    pub fn is_clean(&self) -> bool {
        self.bad == 0 && self.unchangeable == 0
    }
}

impl<'a, C: Change, R: FnMut(Event)> Ledger<'a, C, R> {
    pub(crate) fn begin(source: &'a Source, change: &'a mut C, report: &'a mut R) -> Self {
        report(Event::Began);
        for (place, doubt) in &source.doubts {
            report(Event::Found(*place, doubt.clone()));
        }
        Self { source, change, report, tally: Tally::default() }
    }

    pub(crate) fn tell(&mut self, event: Event) {
        (self.report)(event);
    }

    /// Counts what became of a replacement.
    pub(crate) fn settle(&mut self, place: Place, old: &C::Old, made: &Made) {
        self.change.count(old, made);
        if let Err(finding) = made {
            self.tally.unchangeable += 1;
            self.tell(Event::Found(place, finding.clone()));
        }
    }

    /// Counts a piece, reports at once what is wrong with it, and passes on its replacement.
    pub(crate) fn judge(
        &mut self,
        piece: &Piece,
        keys: Option<&KeyRing>,
    ) -> Option<Replacement<C::Old>> {
        let Self { source, change, report, tally } = self;
        let mut found = |finding| report(Event::Found(piece.place, finding));
        let mut replacement = None;
        let mut fault = None;
        match change.judge(piece, keys) {
            Verdict::Replace(wanted) => replacement = Some(wanted),
            Verdict::Keep => {}
            Verdict::Unchangeable(finding) => {
                tally.unchangeable += 1;
                found(finding);
            }
            Verdict::Bad(finding) => fault = Some(finding),
        }
        match &piece.content {
            Content::NoAccount | Content::Hash(..) | Content::Record(..) => {}
            Content::Comment => tally.comments += 1,
            Content::NoPassword => tally.no_password += 1,
            Content::Bad(finding) => fault = Some(finding.clone()),
        }
        match piece.stray {
            None => {}
            Some(Stray::InComment) => found(Finding::HashInComment),
            Some(Stray::CommentLikeAccount) => found(Finding::CommentLikeAccount),
            Some(Stray::UnderSameKey) if source.is_column_named => tally.namesakes += 1,
            Some(Stray::UnderSameKey) => fault = Some(Finding::Namesake),
            Some(Stray::InAnotherColumn) if source.is_column_named => tally.leftovers += 1,
            Some(_) => fault = fault.or(Some(Finding::SecondHash)),
        }
        if source.is_lossy && piece.bytes.windows(3).any(|bytes| bytes == "\u{fffd}".as_bytes()) {
            fault = fault.or(Some(Finding::NotUtf16));
        }
        if let Some(fault) = fault {
            tally.bad += 1;
            found(fault);
        }
        replacement
    }
}
