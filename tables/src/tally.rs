//! The counts and reports that every change shares.

use oprf_client::password::{NotUnwrapped, Record};
use oprf_core::{KeyRing, KeyState};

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
    /// Values outside the named column that, by their names, may be passwords.
    pub namesakes: u64,
    /// Headers and comments that may hold a password or a hash, where nothing settles that.
    pub doubts: u64,
    /// Whether the output may hold what is guessable, as after an unwrap.
    is_lenient: bool,
}

/// Counts a run's rows, and tells its caller of them.
pub(crate) struct Ledger<'a, C, R> {
    change: &'a mut C,
    report: &'a mut R,
    /// If so, the user knows the layout, and doubts about it are no fault.
    is_column_named: bool,
    /// Whether U+FFFD may stand for text that did not decode.
    is_lossy: bool,
    pub(crate) tally: Tally,
}

impl Tally {
    /// Whether the job is done for every row, as far as can be seen.
    pub fn is_clean(&self) -> bool {
        let Self { bad, unchangeable, doubts, leftovers, is_lenient, .. } = *self;
        bad + unchangeable + doubts == 0 && (leftovers == 0 || is_lenient)
    }
}

impl<'a, C: Change, R: FnMut(Event)> Ledger<'a, C, R> {
    pub(crate) fn new(change: &'a mut C, report: &'a mut R) -> Self {
        let tally = Tally { is_lenient: change.options().unwrap, ..Tally::default() };
        Self { change, report, is_column_named: true, is_lossy: false, tally }
    }

    /// For a file.
    pub(crate) fn begin(source: &Source, change: &'a mut C, report: &'a mut R) -> Self {
        let Source { is_column_named, is_lossy, .. } = *source;
        let mut ledger = Self { is_column_named, is_lossy, ..Self::new(change, report) };
        ledger.tell(Event::Began);
        for (place, doubt) in &source.doubts {
            ledger.doubt(place, doubt.clone());
        }
        ledger
    }

    pub(crate) fn tell(&mut self, event: Event) {
        (self.report)(event);
    }

    /// Counts what became of a replacement.
    pub(crate) fn settle(&mut self, place: &Place, old: &C::Old, made: &Made) {
        self.change.count(old, made);
        if let Err(finding) = made {
            self.leave(place, finding.clone());
        }
    }

    /// Counts a piece, reports at once what is wrong with it, and passes on its replacement.
    pub(crate) fn judge(
        &mut self,
        piece: &Piece,
        keys: Option<&KeyRing>,
    ) -> Option<Replacement<C::Old>> {
        let place = &piece.place;
        let (mut replacement, mut fault) = (None, None);
        let verdict = self.change.judge(piece, keys);
        if let (Content::Record(record, _), Some(keys)) = (&piece.content, keys)
            && overlooks_retired_key(&verdict, record, keys)
        {
            self.leave(place, Finding::Kept(NotUnwrapped::KeyRetired));
        }
        match verdict {
            Verdict::Replace(wanted) => replacement = Some(wanted),
            Verdict::Keep => {}
            Verdict::Unchangeable(finding) => self.leave(place, finding),
            Verdict::Bad(finding) => fault = Some(finding),
        }
        match &piece.content {
            Content::NoAccount | Content::Hash(..) | Content::Record(..) => {}
            Content::Comment => self.tally.comments += 1,
            Content::NoPassword => self.tally.no_password += 1,
            content if self.tally.is_lenient && content.is_unnamed_hash() => {}
            Content::Bad(finding) => fault = Some(finding.clone()),
        }
        match piece.stray {
            None => {}
            Some(Stray::InComment) => self.doubt(place, Finding::HashInComment),
            Some(Stray::CommentLikeAccount) => self.doubt(place, Finding::CommentLikeAccount),
            Some(Stray::Namesake) if self.is_column_named => self.tally.namesakes += 1,
            Some(Stray::Namesake) => fault = fault.or(Some(Finding::Namesake)),
            Some(Stray::Digest) => fault = fault.or(Some(Finding::DigestElsewhere)),
            Some(Stray::InAnotherColumn) if self.is_column_named => self.tally.leftovers += 1,
            Some(_) => fault = fault.or(Some(Finding::SecondHash)),
        }
        if self.is_lossy && piece.bytes.windows(3).any(|bytes| bytes == "\u{fffd}".as_bytes()) {
            fault = fault.or(Some(Finding::NotUtf16));
        }
        if let Some(fault) = fault {
            self.tally.bad += 1;
            self.tell(Event::Found(place.clone(), fault));
        }
        replacement
    }

    fn leave(&mut self, place: &Place, finding: Finding) {
        self.tally.unchangeable += 1;
        self.tell(Event::Found(place.clone(), finding));
    }

    fn doubt(&mut self, place: &Place, finding: Finding) {
        // A column that is named by its number says nothing about the header.
        let is_settled = self.is_column_named && finding != Finding::DoubtfulHeader;
        if is_settled || self.tally.is_lenient {
            return self.tell(Event::Noted(place.clone(), finding));
        }
        self.tally.doubts += 1;
        self.tell(Event::Found(place.clone(), finding));
    }
}

/// Whether the record cannot verify, and would pass in silence. A layer is given all the same, and
/// the key's answer tells of a record of format 3.
fn overlooks_retired_key<Old>(verdict: &Verdict<Old>, record: &Record, keys: &KeyRing) -> bool {
    let passes = match verdict {
        Verdict::Keep => true,
        Verdict::Replace(_) => record.format() < 3,
        Verdict::Unchangeable(_) | Verdict::Bad(_) => false,
    };
    passes && record.key_ids().iter().any(|key| keys.state(*key) == Some(KeyState::Retired))
}
