//! Reads JSON, or any number of JSON values in a row, a token at a time and in bounded memory.

use std::io::{BufRead, BufReader, Read};

use crate::error::SourceError;
use crate::event::Place;

/// A longer token comes in parts. A hash has room here even if all of it is escaped.
const MAX_TOKEN_LEN: usize = 16 << 10;
const MAX_KEY_LEN: usize = 256;
const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// A value: a string, with its quotes.
    String,
    /// A value: a number, `null` or another bare word.
    Word,
    /// The start of a value: an object, or a string or word that is too long for one token.
    Large,
    /// From `#` or `//` to the end of the line, from `/*` to `*/`, or the fence of a pasted block.
    Comment,
    /// A later part of a long token.
    Rest,
    /// Spaces, punctuation or a key.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expect {
    Value,
    ValueOrEnd,
    KeyOrEnd,
    Colon,
    CommaOrEnd,
}

/// A token of more than one byte.
#[derive(Clone, Copy)]
enum LongToken {
    Spaces,
    Word,
    Comment,
    Block { after_star: bool },
    String { escaped: bool },
}

pub(super) struct Tokens<R> {
    source: BufReader<R>,
    expect: Expect,
    unfinished: Option<LongToken>,
    /// For each open object or array, its closing byte and the length of the path to it.
    open: Vec<(u8, usize)>,
    path: String,
    line: u64,
    column: u64,
}

impl<R: Read> Tokens<R> {
    pub(super) fn new(source: R) -> Self {
        let (source, open, path) = (BufReader::new(source), Vec::new(), String::new());
        Self { source, expect: Expect::Value, unfinished: None, open, path, line: 1, column: 1 }
    }

    /// The keys that lead to the last value, each after a dot. Arrays add nothing.
    pub(super) fn path(&self) -> &str {
        &self.path
    }

    /// How many objects and arrays are open.
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    /// Whether more of the last token is to come.
    pub(super) fn is_unfinished(&self) -> bool {
        self.unfinished.is_some()
    }

    /// Where the next token starts.
    pub(super) fn place(&self) -> Place {
        Place { column: Some(self.column), ..Place::line(self.line) }
    }

    /// Appends the next token's bytes to `out`.
    pub(super) fn next(&mut self, out: &mut Vec<u8>) -> Result<Option<Token>, SourceError> {
        if let Some(long) = self.unfinished {
            return self.read_long(long, out).map(|()| Some(Token::Rest));
        }
        let Some(&byte) = self.source.fill_buf()?.first() else {
            return if self.open.is_empty() {
                Ok(None)
            } else {
                Err(self.invalid("it ends early"))
            };
        };
        let (start, closer) = (out.len(), self.open.last().map(|(closer, _)| *closer));
        let wants_value = matches!(self.expect, Expect::Value | Expect::ValueOrEnd);
        let may_end =
            matches!(self.expect, Expect::ValueOrEnd | Expect::KeyOrEnd | Expect::CommaOrEnd);
        let mut token = Token::Other;
        match byte {
            _ if byte.is_ascii_whitespace() => self.read_long(LongToken::Spaces, out)?,
            b'#' | b'/' | b'`' => {
                self.read_comment(byte, out)?;
                token = Token::Comment;
            }
            b'"' if self.expect == Expect::KeyOrEnd => {
                self.read_string(out)?;
                self.enter_key(&out[start..]);
                self.expect = Expect::Colon;
            }
            b'{' | b'[' if wants_value => {
                if self.open.len() == MAX_DEPTH {
                    return Err(self.invalid(&format!("it nests deeper than {MAX_DEPTH} levels")));
                }
                let is_object = byte == b'{';
                self.open.push((if is_object { b'}' } else { b']' }, self.path.len()));
                self.step(byte, self.member(), out);
                token = if is_object { Token::Large } else { Token::Other };
            }
            _ if may_end && Some(byte) == closer => {
                self.path.truncate(self.open.pop().map_or(0, |(_, len)| len));
                self.step(byte, self.after_value(), out);
            }
            b':' if self.expect == Expect::Colon => self.step(byte, Expect::Value, out),
            b',' if self.expect == Expect::CommaOrEnd => self.step(byte, self.member(), out),
            _ if wants_value && (byte == b'"' || !ends_word(byte)) => {
                match byte {
                    b'"' => self.read_string(out)?,
                    _ => self.read_long(LongToken::Word, out)?,
                }
                self.expect = self.after_value();
                token = match byte {
                    _ if self.unfinished.is_some() => Token::Large,
                    b'"' => Token::String,
                    _ => Token::Word,
                };
            }
            _ => return Err(self.invalid("a comma, colon, quote or bracket is missing or astray")),
        }
        Ok(Some(token))
    }

    /// What may follow an opening bracket or a comma. That includes the closing bracket, so a
    /// trailing comma is accepted.
    fn member(&self) -> Expect {
        match self.open.last() {
            Some((b'}', _)) => Expect::KeyOrEnd,
            _ => Expect::ValueOrEnd,
        }
    }

    fn after_value(&self) -> Expect {
        if self.open.is_empty() { Expect::Value } else { Expect::CommaOrEnd }
    }

    fn step(&mut self, byte: u8, expect: Expect, out: &mut Vec<u8>) {
        self.source.consume(1);
        out.push(byte);
        self.column += 1;
        self.expect = expect;
    }

    fn enter_key(&mut self, quoted: &[u8]) {
        self.path.truncate(self.open.last().map_or(0, |(_, len)| *len));
        self.path.push('.');
        let key = text_of(quoted);
        self.path += &String::from_utf8_lossy(&key[..key.len().min(MAX_KEY_LEN)]);
    }

    fn read_comment(&mut self, first: u8, out: &mut Vec<u8>) -> Result<(), SourceError> {
        self.step(first, self.expect, out);
        let long = match (first, self.source.fill_buf()?.first().copied()) {
            (b'`', _) => LongToken::Word,
            (b'#', _) | (_, Some(b'/')) => LongToken::Comment,
            (_, Some(b'*')) => {
                self.step(b'*', self.expect, out);
                LongToken::Block { after_star: false }
            }
            _ => return Err(self.invalid("a slash is astray")),
        };
        self.read_long(long, out)
    }

    fn read_string(&mut self, out: &mut Vec<u8>) -> Result<(), SourceError> {
        self.step(b'"', self.expect, out);
        self.read_long(LongToken::String { escaped: false }, out)
    }

    fn read_long(&mut self, mut long: LongToken, out: &mut Vec<u8>) -> Result<(), SourceError> {
        self.unfinished = None;
        for _ in 0..MAX_TOKEN_LEN {
            let next = match self.source.buffer().first() {
                Some(byte) => Some(*byte),
                None => self.source.fill_buf()?.first().copied(),
            };
            let (byte, is_last) = match (&mut long, next) {
                (LongToken::String { .. }, None | Some(b'\n' | b'\r')) => {
                    return Err(self.invalid("a quote is opened and not closed"));
                }
                (LongToken::String { escaped }, Some(byte)) => {
                    let closes = byte == b'"' && !*escaped;
                    *escaped = byte == b'\\' && !*escaped;
                    (byte, closes)
                }
                (LongToken::Block { .. }, None) => {
                    return Err(self.invalid("a comment is opened and not closed"));
                }
                (LongToken::Block { after_star }, Some(byte)) => {
                    (byte, std::mem::replace(after_star, byte == b'*') && byte == b'/')
                }
                (LongToken::Spaces, Some(byte)) if byte.is_ascii_whitespace() => (byte, false),
                (LongToken::Word, Some(byte)) if !ends_word(byte) => (byte, false),
                (LongToken::Comment, Some(byte)) if !matches!(byte, b'\n' | b'\r') => (byte, false),
                _ => return Ok(()),
            };
            self.step(byte, self.expect, out);
            if byte == b'\n' {
                (self.line, self.column) = (self.line + 1, 1);
            }
            if is_last {
                return Ok(());
            }
        }
        self.unfinished = Some(long);
        Ok(())
    }

    fn invalid(&self, cause: &str) -> SourceError {
        SourceError::InvalidJson(self.place(), cause.into())
    }
}

/// A string token without its quotes and escapes. One that does not decode keeps its escapes.
pub(super) fn text_of(quoted: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    let raw = quoted.get(1..quoted.len() - 1).unwrap_or_default();
    let decoded = raw.contains(&b'\\').then(|| serde_json::from_slice::<String>(quoted).ok());
    decoded.flatten().map_or(raw.into(), |text| text.into_bytes().into())
}

fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || matches!(byte, b'"' | b',' | b':' | b'[' | b']' | b'{' | b'}')
}
