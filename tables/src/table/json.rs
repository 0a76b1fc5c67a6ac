//! Finds the field of hashes in a JSON or NDJSON export, and cuts the export into pieces.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use oprf_client::password::ExistingHash;
use serde::{Deserialize, Serialize};

use super::hashes::{self, Needed};
use super::headings::{names_secret, suspect};
use super::named::{Beside, Located, Named};
use super::piece::{Content, Piece, Quoting, Stray, lock_len, trimmed};
use super::rows::BOM;
use super::tokens::{Token, Tokens, text_of};
use super::{Hints, bare, kinds};
use crate::error::SourceError;
use crate::event::Finding;

/// A piece ends after a value of the field, or else at about this length.
const MAX_PIECE_LEN: usize = 64 << 10;
/// The field is inferred from the first so many hashes.
const SAMPLE_HASHES: usize = 1000;

/// An export's field of hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Json {
    /// The keys that lead to a hash, each after a dot, as in `.fields.password`.
    pub(super) field: String,
    /// Whether `field` is only the end of the path, as when accounts are keyed by name.
    nested: bool,
    #[serde(default)]
    named: Option<Located<String>>,
}

/// What reading an export keeps from one piece to the next.
#[derive(Default)]
struct Trail {
    needed: Option<Needed>,
    last_line: u64,
    /// The end of an unfinished token, where a hash may have begun.
    tail: Vec<u8>,
    /// The salts and algorithms of the objects that are open: each one's depth, key and value.
    apart: Vec<(usize, String, Vec<u8>)>,
}

/// Whether a file begins as JSON does, and not as `{SSHA}…`, `[Users]` or a row with JSON in a cell.
pub(super) fn begins(start: &[u8]) -> bool {
    let start = start.strip_prefix(BOM).unwrap_or(start);
    let (mut tokens, mut read, mut places) = (Tokens::new(start), Vec::new(), Vec::new());
    while places.len() < 2 && read.len() < start.len() {
        let at = read.len();
        match tokens.next(&mut read) {
            Ok(Some(Token::Comment | Token::Rest)) => {}
            Ok(_) if start[at].is_ascii_whitespace() => {}
            Ok(_) => places.push(at),
            Err(_) => {
                places.push(at);
                break;
            }
        }
    }
    matches!(places[..], [first, second]
        if opens([start[first], start[second]]) && !has_further_cells(&start[first..]))
}

fn opens(bytes: [u8; 2]) -> bool {
    matches!(bytes, [b'{', b'"' | b'}'] | [b'[', b'"' | b'{' | b'[' | b']'])
}

/// Whether this is a delimited table whose first cell only looks like JSON: on some line, the
/// outermost bracket is followed by a separator and then by neither JSON nor a comment. The
/// brackets need not hold valid JSON, since SQL's arrays do not.
fn has_further_cells(text: &[u8]) -> bool {
    let is_cell = |rest: &[u8]| {
        let gap = rest.iter().take_while(|byte| b" \t,;|:".contains(byte)).count();
        let mut next = rest[gap..].iter().copied().filter(|byte| !byte.is_ascii_whitespace());
        rest[..gap].iter().any(|byte| *byte != b' ')
            && match [next.next(), next.next()] {
                [None | Some(b'#'), _] | [Some(b'/'), Some(b'/' | b'*')] => false,
                [Some(b'{' | b'['), None] => false,
                [Some(first), second] => !opens([first, second.unwrap_or_default()]),
            }
    };
    let mut depth = 0_usize;
    text.split(|byte| b"\r\n".contains(byte)).any(|line| {
        let (mut quoted, mut escaped) = (false, false);
        for (at, byte) in line.iter().enumerate() {
            match byte {
                _ if std::mem::take(&mut escaped) => {}
                b'\\' => escaped = true,
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b'#' | b'/' if depth == 0 => break,
                b'{' | b'[' => depth += 1,
                b'}' | b']' => {
                    depth = depth.saturating_sub(1);
                    if depth == 0 && is_cell(&line[at + 1..]) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    })
}

impl Json {
    /// Reads all of the export, so that a fault in it shows before any work is done.
    pub(super) fn detect(table: impl Read, hints: Hints<'_>) -> Result<Self, SourceError> {
        let wanted = hints.column.map(|name| format!(".{}", name.trim()));
        let (mut tokens, mut bytes) = (Tokens::new(table), Vec::new());
        let (mut found, mut best_rank, mut hashes) = (None, 0, 0);
        let (mut kind, mut by_name) = (None, None);
        let mut missing = hints.named.map(Named::other_columns).unwrap_or_default();
        while let Some(token) = tokens.next(&mut bytes)? {
            let path = tokens.path();
            if token == Token::String && hashes == 0 {
                kind = kind.or(kinds::of_json_path(path));
                if by_name.is_none() && names_secret(last_key(path).as_bytes()) {
                    by_name = Some(Self::new(path, false));
                }
            }
            missing.retain(|name| bare(name) != bare(last_key(path)));
            let is_hash =
                token == Token::String && hashes < SAMPLE_HASHES && holds_hash(&text_of(&bytes));
            hashes += usize::from(is_hash);
            match (&wanted, token) {
                (Some(wanted), Token::String | Token::Word | Token::Large) => {
                    if let Some((rank, named)) = Self::matching(path, wanted, best_rank) {
                        (found, best_rank) = (Some(named), rank);
                    }
                }
                (None, _) if is_hash => found = Some(Self::covering(found, path)?),
                _ => {}
            }
            bytes.clear();
        }
        let found = match (found, wanted, kind) {
            (.., Some(kind)) if hashes == 0 => Err(SourceError::OtherKind(kind)),
            (Some(found), ..) => Ok(found),
            (None, Some(wanted), _) => Err(SourceError::NoSuchField(wanted[1..].into())),
            (None, None, _) => by_name.ok_or(SourceError::NoFieldOfHashes),
        }?;
        let locate = |name: &str| match name {
            _ if missing.contains(&name) => Err(SourceError::NoSaltColumn(name.into())),
            _ if bare(name) == bare(last_key(&found.field)) => Err(SourceError::SaltsAreHashes),
            _ => Ok(bare(name)),
        };
        Ok(Self { named: hints.named.map(|named| named.locate(locate)).transpose()?, ..found })
    }

    fn new(field: &str, nested: bool) -> Self {
        Self { field: field.into(), nested, named: None }
    }

    pub(super) fn pieces<'a>(
        &'a self,
        table: impl Read + 'a,
        needed: Option<Needed>,
    ) -> impl Iterator<Item = Result<Piece, SourceError>> + 'a {
        let (mut tokens, mut trail) = (Tokens::new(table), Trail { needed, ..Trail::default() });
        std::iter::from_fn(move || self.piece(&mut tokens, &mut trail).transpose())
    }

    /// The field and its rank, if `path` matches `wanted` and ranks above `to_beat`. The ranks are
    /// 4 for the whole path, 3 for its end, and 2 and 1 for the same when case and separators are
    /// ignored.
    fn matching(path: &str, wanted: &str, to_beat: u8) -> Option<(u8, Self)> {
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
        (rank > to_beat).then(|| (rank, Self::new(field, nested)))
    }

    /// The longest field that covers both `so_far` and `path`. Accounts may be keyed by name.
    fn covering(so_far: Option<Self>, path: &str) -> Result<Self, SourceError> {
        let Some(so_far) = so_far else { return Ok(Self::new(path, false)) };
        if so_far.covers(path) {
            return Ok(so_far);
        }
        let mut ends = path.match_indices('.').map(|(start, _)| &path[start..]);
        match ends.find(|end| so_far.field.ends_with(end)) {
            Some(end) => Ok(Self::new(end, true)),
            None => Err(SourceError::TwoFields(name(&so_far.field).into(), name(path).into())),
        }
    }

    fn covers(&self, path: &str) -> bool {
        if self.nested { path.ends_with(&self.field) } else { path == self.field }
    }

    /// Whether a value at another path has the field's last key, and may be a password. With
    /// accounts keyed by name and only one hash among them, the inferred field covers only that
    /// account, and the others would pass unnoticed.
    fn is_namesake(&self, path: &str, token: Token, raw: &[u8]) -> bool {
        let is_filled = match token {
            Token::String | Token::Word => !matches!(raw, b"true" | b"false"),
            _ => token == Token::Large && raw != b"{",
        };
        is_filled
            && last_key(path).eq_ignore_ascii_case(last_key(&self.field))
            && matches!(value(token, raw, 0, &Beside::default()), Content::Bad(_))
    }

    fn piece(
        &self,
        tokens: &mut Tokens<impl Read>,
        trail: &mut Trail,
    ) -> Result<Option<Piece>, SourceError> {
        let (mut bytes, mut content, mut stray) = (Vec::new(), Content::NoAccount, None);
        let mut place = tokens.place();
        // A value of the field, and its depth. Its salt may come later in its object.
        let mut held: Option<(Token, Range<usize>, usize)> = None;
        let keys = || self.named.iter().flat_map(|named| named.columns.iter().flatten());
        while bytes.len() < MAX_PIECE_LEN
            && match held {
                Some((.., depth)) => keys().any(|key| trail.apart(depth, key).is_none()),
                None => matches!(content, Content::NoAccount) && stray.is_none(),
            }
        {
            let start = bytes.len();
            if held.is_none() {
                place = tokens.place();
            }
            let Some(token) = tokens.next(&mut bytes)? else { break };
            let (raw, depth) = (&bytes[start..], tokens.depth());
            if held.as_ref().is_some_and(|(.., own)| depth < *own) {
                break;
            }
            trail.apart.retain(|(own, ..)| *own <= depth);
            if token == Token::String
                && let Some(key) = keys().find(|key| **key == bare(last_key(tokens.path())))
                && trail.apart(depth, key).is_none()
            {
                trail.apart.push((depth, key.clone(), text_of(raw).to_vec()));
            }
            let earlier_stray = stray;
            match token {
                Token::Comment => {
                    content = Content::Comment;
                    stray = trail.holds_hash(raw, tokens).then_some(Stray::InComment);
                }
                // An export of bare hashes has no keys, and may start with a byte-order mark.
                Token::Word if raw == BOM => {}
                Token::String | Token::Word | Token::Large if self.covers(tokens.path()) => {
                    match held {
                        None => held = Some((token, start..bytes.len(), depth)),
                        Some(_) => stray = Some(Stray::Digest),
                    }
                }
                _ if trail.holds_hash(raw, tokens) => stray = Some(Stray::InAnotherColumn),
                _ => {
                    let path = tokens.path();
                    if token == Token::String && !matches!(trail.needed, Some(Needed::Hash)) {
                        stray = suspect(path, text_of(raw).trim_ascii());
                    }
                    stray = stray.or(self.is_namesake(path, token, raw).then_some(Stray::Namesake));
                }
            }
            stray = earlier_stray.or(stray);
        }
        if let Some((token, span, depth)) = held {
            let beside = self.named.as_ref().map(|it| it.beside(|key| trail.apart(depth, key)));
            content = value(token, &bytes[span.clone()], span.start, &beside.unwrap_or_default());
        }
        trail.apart.retain(|(own, ..)| *own <= tokens.depth());
        if std::mem::replace(&mut trail.last_line, place.line) != place.line {
            place.column = None;
        }
        Ok((!bytes.is_empty()).then_some(Piece { place, bytes, content, stray }))
    }
}

impl Trail {
    fn apart(&self, depth: usize, key: &str) -> Option<Vec<u8>> {
        let found = self.apart.iter().find(|(own, name, _)| *own == depth && name == key);
        found.map(|(.., value)| value.clone())
    }

    /// Whether the token that was just read, or this part of it, has a stray hash or record.
    fn holds_hash(&mut self, raw: &[u8], tokens: &Tokens<impl Read>) -> bool {
        let tail = std::mem::take(&mut self.tail);
        let text: Cow<'_, [u8]> =
            if tail.is_empty() { raw.into() } else { [&tail, raw].concat().into() };
        let found = hashes::any_stray(&unescaped(&text), self.needed);
        if tokens.is_unfinished() && !found {
            self.tail = text[text.len().saturating_sub(ExistingHash::MAX_LEN)..].to_vec();
        }
        found
    }
}

/// Undoes the escapes that a hash may have, in any part of a string. The others become spaces.
fn unescaped(text: &[u8]) -> Cow<'_, [u8]> {
    if !text.contains(&b'\\') {
        return text.into();
    }
    let mut parts = text.split(|byte| *byte == b'\\');
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let (byte, rest) = match part {
            [b'u', b'0', b'0', high, low, rest @ ..] => {
                ((hex_digit(*high) << 4) | hex_digit(*low), rest)
            }
            [b'/', rest @ ..] => (b'/', rest),
            [b'b' | b'f' | b'n' | b'r' | b't', rest @ ..]
            | [b'u', _, _, _, _, rest @ ..]
            | rest => (b' ', rest),
        };
        plain.push(byte);
        plain.extend(rest);
    }
    plain.into()
}

fn hex_digit(digit: u8) -> u8 {
    char::from(digit).to_digit(16).unwrap_or_default() as u8
}

fn last_key(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

pub(super) fn name(path: &str) -> &str {
    path.strip_prefix('.').unwrap_or(path)
}

fn holds_hash(text: &[u8]) -> bool {
    let text = &text[trimmed(text)];
    hashes::is_hash(&text[lock_len(text)..])
}

/// Reads the field's value, which starts at `start` in its piece.
fn value(token: Token, raw: &[u8], start: usize, beside: &Beside) -> Content {
    match token {
        Token::Word if raw == b"null" => return Content::NoPassword,
        Token::String => {}
        _ => return Content::Bad(Finding::NotAString),
    }
    let (text, escaped) = (text_of(raw), &raw[1..raw.len() - 1]);
    let mut content = Content::of_cell(&text, 0, beside);
    if let Some(slot) = content.slot_mut() {
        // Escapes within the hash are replaced with it. Escapes around it would shift its position
        // in `raw`, so they are refused.
        let (before, after) = (&text[..slot.hash.start], &text[slot.hash.end..]);
        if !escaped.starts_with(before) || !escaped.ends_with(after) {
            return Content::Bad(Finding::EscapesAround);
        }
        slot.hash = start + 1 + before.len()..start + raw.len() - 1 - after.len();
        slot.quoting = Quoting::Json;
    }
    content
}
