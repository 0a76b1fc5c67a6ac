//! The counts and reports that `wrap` and `rewrap` share.

use std::fmt;

use super::meter::Meter;
use super::table::{Content, Piece, Stray};
use super::task::{Replacement, Verdict};

#[derive(Default)]
pub(super) struct Tally {
    /// With --column, hashes in other columns are expected, and get a warning instead of an error.
    is_column_named: bool,
    /// Whether U+FFFD may stand for text that did not decode.
    is_lossy: bool,
    no_password: u64,
    comments: u64,
    bad: u64,
    /// Rows that keep a hash outside the named column.
    leftovers: u64,
    /// JSON values whose last key is the named field's, but whose path is not.
    namesakes: u64,
}

impl Tally {
    pub(super) fn new(is_column_named: bool, is_lossy: bool) -> Self {
        Self { is_column_named, is_lossy, ..Self::default() }
    }

    /// Counts a piece, reports at once what is wrong with it, and passes on its replacement.
    pub(super) fn count<Old>(
        &mut self,
        piece: &Piece,
        verdict: Verdict<Old>,
        meter: &Meter,
    ) -> Option<Replacement<Old>> {
        let (replacement, mut fault) = match verdict {
            Verdict::Replace(replacement) => (Some(replacement), None),
            Verdict::Keep => (None, None),
            Verdict::Bad(reason) => (None, Some(reason)),
        };
        match &piece.content {
            Content::NoAccount | Content::Hash(..) | Content::Record(..) => {}
            Content::Comment => self.comments += 1,
            Content::NoPassword => self.no_password += 1,
            Content::Bad(reason) => fault = Some(reason),
        }
        match piece.stray {
            None => {}
            Some(Stray::InComment) => meter.note(&format!(
                "warning: {}: a comment holds a hash, which stays as it is; delete it",
                piece.place
            )),
            Some(Stray::CommentLikeAccount) => meter.note(&format!(
                "warning: {}: this comment may be an account, whose password or hash stays as it \
                 is; if so, delete it",
                piece.place
            )),
            Some(Stray::UnderSameKey) if self.is_column_named => self.namesakes += 1,
            Some(Stray::UnderSameKey) => {
                fault = Some(
                    "this value has the key of the hashes but another path, and stays as it is; \
                     name the field with --column",
                );
            }
            Some(Stray::InAnotherColumn) if self.is_column_named => self.leftovers += 1,
            Some(_) => fault = fault.or(Some("the row holds a second hash, which stays as it is")),
        }
        if self.is_lossy && piece.bytes.windows(3).any(|bytes| bytes == "\u{fffd}".as_bytes()) {
            fault = fault.or(Some(
                "text that is not valid UTF-16 became U+FFFD; put it right, or export as UTF-8",
            ));
        }
        if let Some(fault) = fault {
            self.bad += 1;
            meter.note(&format!("{}: {fault}", piece.place));
        }
        replacement
    }

    pub(super) fn is_clean(&self) -> bool {
        self.bad == 0
    }

    /// Prints the warnings that take the whole table to know.
    pub(super) fn warn(&self, command: &str) {
        if self.leftovers > 0 {
            let rows = self.leftovers;
            eprintln!("warning: {rows} rows keep a hash in another column; {command} that one too");
        }
        if self.namesakes > 0 {
            let values = self.namesakes;
            eprintln!(
                "warning: {values} values have the field's last key but another path, and stay as \
                 they are; check that they are not passwords"
            );
        }
    }

    /// The counts of a dry run.
    pub(super) fn kinds(&self) -> [(String, u64); 3] {
        [("no password", self.no_password), ("comments", self.comments), ("bad", self.bad)]
            .map(|(kind, count)| (kind.to_owned(), count))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { bad, no_password, comments, .. } = self;
        write!(f, "{bad} bad, {no_password} with no password, {comments} comments")
    }
}
