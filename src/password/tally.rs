//! What a table held, and the report of it.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use oprf_core::service::KeyRing;

use super::meter::Meter;
use super::table::{Content, Piece, Place, Stray};

/// Of the hashes with one odd length, this many are pointed out.
const PLACES_SHOWN: usize = 5;

#[derive(Default)]
pub(super) struct Tally {
    /// The tenant's keys, if a server was asked.
    keys: Option<KeyRing>,
    /// Whoever names a column expects the others to stay.
    is_column_named: bool,
    /// Whether U+FFFD may stand for text that did not decode.
    is_lossy: bool,
    formats: BTreeMap<&'static str, u64>,
    /// For each format that leaves it open, the hashes by their length.
    lengths: BTreeMap<&'static str, BTreeMap<usize, Sightings>>,
    records: u64,
    no_password: u64,
    comments: u64,
    bad: u64,
    /// Rows that keep a hash outside the named column.
    leftovers: u64,
    /// Values under the named field's last key, and outside that field.
    namesakes: u64,
}

#[derive(Default)]
struct Sightings {
    count: u64,
    places: Vec<Place>,
}

impl Tally {
    pub(super) fn new(keys: Option<KeyRing>, is_column_named: bool, is_lossy: bool) -> Self {
        Self { keys, is_column_named, is_lossy, ..Self::default() }
    }

    /// Counts a piece, and reports at once what is wrong with it.
    pub(super) fn count(&mut self, piece: &Piece, meter: &Meter) {
        let mut fault = None;
        match &piece.content {
            Content::NoAccount => {}
            Content::Comment => self.comments += 1,
            Content::NoPassword => self.no_password += 1,
            Content::Hash(hash, _) => {
                *self.formats.entry(hash.format()).or_default() += 1;
                if let Some(len) = hash.open_len() {
                    let seen =
                        self.lengths.entry(hash.format()).or_default().entry(len).or_default();
                    seen.count += 1;
                    seen.places.extend((seen.places.len() < PLACES_SHOWN).then_some(piece.place));
                }
            }
            Content::Record(key)
                if self.keys.as_ref().is_some_and(|keys| keys.state(*key).is_none()) =>
            {
                fault = Some(
                    "the record is under a key that this tenant does not have; check the server \
                     and the tenant",
                );
            }
            Content::Record(_) => self.records += 1,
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
    }

    pub(super) fn is_clean(&self) -> bool {
        self.bad == 0
    }

    pub(super) fn has_djangos_hashes(&self) -> bool {
        self.formats.keys().any(|format| format.starts_with("django-"))
    }

    /// Prints the warnings that take the whole table to know.
    pub(super) fn warn(&self) {
        if self.leftovers > 0 {
            let rows = self.leftovers;
            eprintln!("warning: {rows} rows keep a hash in another column; wrap that one too");
        }
        if self.namesakes > 0 {
            let values = self.namesakes;
            eprintln!(
                "warning: {values} values have the field's last key but another path, and stay as \
                 they are; check that they are not passwords"
            );
        }
        for (format, lengths) in &self.lengths {
            // In a tie this is the longest, as cutting only shortens.
            let Some((usual, _)) = lengths.iter().max_by_key(|(_, seen)| seen.count) else {
                continue;
            };
            for (len, Sightings { count, places }) in
                lengths.iter().filter(|(len, _)| *len != usual)
            {
                let mut places: Vec<_> = places.iter().map(Place::to_string).collect();
                places.extend((*count > places.len() as u64).then(|| format!("{count} in all")));
                eprintln!(
                    "warning: {}: the {format} digest has the odd length of {len} bytes, where \
                     others have {usual}; if it was cut short, no password will match it",
                    places.join("; ")
                );
            }
        }
    }

    /// One line for each format, and for each other kind of row.
    pub(super) fn write_counts(&self, out: &mut impl Write) -> io::Result<()> {
        let others = [
            ("already records", self.records),
            ("no password", self.no_password),
            ("comments", self.comments),
            ("bad", self.bad),
        ];
        let mut rows = self.formats.iter().map(|(format, count)| (*format, *count)).chain(others);
        rows.try_for_each(|(kind, count)| writeln!(out, "{count:>9}  {kind}"))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, bad, no_password, comments, .. } = self;
        let wrapped: u64 = self.formats.values().sum();
        write!(
            f,
            "{wrapped} wrapped, {records} already records, {bad} bad, {no_password} with no \
             password, {comments} comments"
        )
    }
}
