//! Finds the field of hashes in a JSON or NDJSON export, and cuts the export into pieces.

use std::fmt;
use std::io::{self, Read};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::piece::{Content, Piece, Stray, lock_len, trimmed};
use super::rows::BOM;
use super::tokens::{Token, Tokens, text_of};
use super::{bare, hashes};

/// A piece ends at its field, or else at about this length.
const MAX_PIECE_LEN: usize = 64 << 10;
/// The field is settled by this many hashes.
const SAMPLE_HASHES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Json {
    /// The keys that lead to a hash, each after a dot.
    field: String,
    /// Whether further keys may come before them.
    nested: bool,
}

/// Whether a file begins as JSON does, and not as `{SSHA}…` or `[Users]`.
pub(super) fn begins(start: &[u8]) -> bool {
    let lines = start.strip_prefix(BOM).unwrap_or(start).split(|byte| b"\r\n".contains(byte));
    let lines = lines.map(<[u8]>::trim_ascii_start);
    let lines = lines.filter(|line| !matches!(line, [b'#' | b'/' | b'`', ..]));
    let mut bytes = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (bytes.next(), bytes.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'"' | b'{' | b'[' | b']'))
    )
}

impl Json {
    /// Reads all of the export, so that a fault in it shows before any work is done.
    pub(super) fn detect(table: impl Read, wanted: Option<&str>) -> Result<Self> {
        let wanted = wanted.map(|name| format!(".{}", name.trim()));
        let (mut tokens, mut bytes) = (Tokens::new(table), Vec::new());
        let (mut found, mut best_rank, mut hashes) = (None, 0, 0);
        while let Some(token) = tokens.next(&mut bytes)? {
            let path = tokens.path();
            match (&wanted, token) {
                (Some(wanted), Token::String | Token::Word | Token::Large) => {
                    if let Some((rank, named)) = Self::named(path, wanted, best_rank) {
                        (found, best_rank) = (Some(named), rank);
                    }
                }
                (None, Token::String) if hashes < SAMPLE_HASHES && holds_hash(&text_of(&bytes)) => {
                    hashes += 1;
                    found = Some(Self::covering(found, path)?);
                }
                _ => {}
            }
            bytes.clear();
        }
        match (found, wanted) {
            (Some(found), _) => Ok(found),
            (None, Some(wanted)) => bail!(
                "it has no field named {:?}; give --column a key, or keys with dots between, or \
                 leave it out",
                &wanted[1..]
            ),
            (None, None) => bail!(
                "no field holds hashes of a known format; name the field with --column to see what \
                 is wrong with each"
            ),
        }
    }

    pub(super) fn pieces<'a>(
        &'a self,
        table: impl Read + 'a,
    ) -> impl Iterator<Item = io::Result<Piece>> + 'a {
        let (mut tokens, mut last_line) = (Tokens::new(table), 0);
        std::iter::from_fn(move || self.piece(&mut tokens, &mut last_line).transpose())
    }

    /// The field, if `path` is what `wanted` names and ranks above `to_beat`. An exact name ranks
    /// above a loose one, and then a whole path above its end.
    fn named(path: &str, wanted: &str, to_beat: u8) -> Option<(u8, Self)> {
        let (rank, field) = if path.ends_with(wanted) {
            (3, wanted)
        } else if to_beat < 2 {
            let (start, _) = path.rmatch_indices('.').nth(wanted.matches('.').count() - 1)?;
            (1, Some(&path[start..]).filter(|end| bare(end) == bare(wanted))?)
        } else {
            return None;
        };
        let nested = field.len() < path.len();
        let rank = rank + u8::from(!nested);
        (rank > to_beat).then(|| (rank, Self { field: field.into(), nested }))
    }

    /// The longest field that covers both `so_far` and `path`. Accounts may be keyed by name.
    fn covering(so_far: Option<Self>, path: &str) -> Result<Self> {
        let Some(so_far) = so_far else { return Ok(Self { field: path.into(), nested: false }) };
        if so_far.covers(path) {
            return Ok(so_far);
        }
        let mut ends = path.match_indices('.').map(|(start, _)| &path[start..]);
        match ends.find(|end| so_far.field.ends_with(end)) {
            Some(end) => Ok(Self { field: end.into(), nested: true }),
            None => bail!(
                "the fields {:?} and {:?} both hold hashes; choose one with --column",
                name(&so_far.field),
                name(path)
            ),
        }
    }

    fn covers(&self, path: &str) -> bool {
        if self.nested { path.ends_with(&self.field) } else { path == self.field }
    }

    fn piece(
        &self,
        tokens: &mut Tokens<impl Read>,
        last_line: &mut u64,
    ) -> io::Result<Option<Piece>> {
        let (mut bytes, mut content, mut stray) = (Vec::new(), Content::NoAccount, None);
        let mut place = tokens.place();
        while matches!(content, Content::NoAccount)
            && stray.is_none()
            && bytes.len() < MAX_PIECE_LEN
        {
            let start = bytes.len();
            place = tokens.place();
            let Some(token) = tokens.next(&mut bytes)? else { break };
            let raw = &bytes[start..];
            match token {
                Token::Other => {}
                Token::Comment => {
                    content = Content::Comment;
                    stray = hashes::any_unwrapped(raw).then_some(Stray::InComment);
                }
                // An export of bare hashes has no keys, and may start with a byte-order mark.
                Token::Word if raw == BOM => {}
                _ if self.covers(tokens.path()) => content = value(token, raw, start),
                _ => {
                    let text = if token == Token::String { text_of(raw) } else { raw.into() };
                    stray = hashes::any_unwrapped(&text).then_some(Stray::InAnotherColumn);
                }
            }
        }
        if std::mem::replace(last_line, place.line) != place.line {
            place.column = None;
        }
        Ok((!bytes.is_empty()).then_some(Piece { place, bytes, content, stray }))
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wrapping the JSON field {:?}", name(&self.field))
    }
}

fn name(path: &str) -> &str {
    path.strip_prefix('.').unwrap_or(path)
}

fn holds_hash(text: &[u8]) -> bool {
    let text = &text[trimmed(text)];
    hashes::is_hash(&text[lock_len(text)..])
}

/// Reads the field's value, which starts at `start` in its piece.
fn value(token: Token, raw: &[u8], start: usize) -> Content {
    match token {
        Token::Word if raw == b"null" => return Content::NoPassword,
        Token::String => {}
        _ => return Content::Bad("bad hash: it is not a string, or is far too long".into()),
    }
    let (text, escaped) = (text_of(raw), &raw[1..raw.len() - 1]);
    let mut content = Content::of_cell(&text, 0);
    if let Content::Hash(_, slot) = &mut content {
        // Escapes within the hash go with it. Around it, they would hide where it starts and ends.
        let (before, after) = (&text[..slot.hash.start], &text[slot.hash.end..]);
        if !escaped.starts_with(before) || !escaped.ends_with(after) {
            return Content::Bad(
                "bad hash: it has escaped characters around it; remove them".into(),
            );
        }
        slot.hash = start + 1 + before.len()..start + raw.len() - 1 - after.len();
    }
    content
}
