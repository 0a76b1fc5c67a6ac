//! The counts and reports that every change shares.

use crate::change::{Replacement, Verdict};
use crate::event::{Event, Finding};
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
    /// Sound rows that needed a new record, and could get none.
    pub unchangeable: u64,
    /// Rows that keep a hash outside the named column.
    pub leftovers: u64,
    /// JSON values whose last key is the named field's, but whose path is not.
    pub namesakes: u64,
}

impl Tally {
    /// Whether no row had more than a warning.
    pub fn is_clean(&self) -> bool {
        self.bad == 0 && self.unchangeable == 0
    }

    /// Counts a piece, reports at once what is wrong with it, and passes on its replacement.
    pub(crate) fn count<Old>(
        &mut self,
        source: &Source,
        piece: &Piece,
        verdict: Verdict<Old>,
        report: &mut impl FnMut(Event),
    ) -> Option<Replacement<Old>> {
        let mut found = |finding| report(Event::Found(piece.place, finding));
        let mut replacement = None;
        let mut fault = None;
        match verdict {
            Verdict::Replace(wanted) => replacement = Some(wanted),
            Verdict::Keep => {}
            Verdict::Unchangeable(finding) => {
                self.unchangeable += 1;
                found(finding);
            }
            Verdict::Bad(finding) => fault = Some(finding),
        }
        match &piece.content {
            Content::NoAccount | Content::Hash(..) | Content::Record(..) => {}
            Content::Comment => self.comments += 1,
            Content::NoPassword => self.no_password += 1,
            Content::Bad(finding) => fault = Some(finding.clone()),
        }
        match piece.stray {
            None => {}
            Some(Stray::InComment) => found(Finding::HashInComment),
            Some(Stray::CommentLikeAccount) => found(Finding::CommentLikeAccount),
            Some(Stray::UnderSameKey) if source.is_column_named => self.namesakes += 1,
            Some(Stray::UnderSameKey) => fault = Some(Finding::Namesake),
            Some(Stray::InAnotherColumn) if source.is_column_named => self.leftovers += 1,
            Some(_) => fault = fault.or(Some(Finding::SecondHash)),
        }
        if source.is_lossy && piece.bytes.windows(3).any(|bytes| bytes == "\u{fffd}".as_bytes()) {
            fault = fault.or(Some(Finding::NotUtf16));
        }
        if let Some(fault) = fault {
            self.bad += 1;
            found(fault);
        }
        replacement
    }
}
