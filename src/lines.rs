//! `--lines`: a secret on each line of standard input, and its output on the same line of standard
//! output.

use std::io::{self, IsTerminal, Read, StdinLock, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use indicatif::ProgressBar;
use oprf_core::{MAX_INPUT_LEN, Output};
use zeroize::Zeroizing;

use crate::failure::{Failure, Outcome};
use crate::progress;
use crate::secret::SecretBytes;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Room for the longest line, with all that is dropped from it.
const BUFFER_LEN: usize = BYTE_ORDER_MARK.len() + MAX_INPUT_LEN + "\r\n".len();
const NOTE_INTERVAL: Duration = Duration::from_secs(10);

type LineTest = fn(&[u8]) -> bool;

/// Lines that count as they are, though whoever saved the file may not have meant them so.
const ODDITIES: [(&str, LineTest); 3] = [
    ("are empty", <[u8]>::is_empty),
    ("begin or end with white space", |line| line.trim_ascii().len() < line.len()),
    ("are not UTF-8", |line| str::from_utf8(line).is_err()),
];

/// The secrets of a file.
pub(crate) struct Lines<R> {
    source: DecodeReaderBytes<R, SecretBytes>,
    buffer: SecretBytes,
    unread: Range<usize>,
    has_ended: bool,
    lines_read: u64,
    oddities: [u64; ODDITIES.len()],
}

impl Lines<StdinLock<'static>> {
    pub(crate) fn of_stdin() -> Outcome<Self> {
        if io::stdin().is_terminal() {
            return Err(Failure::bad_input(anyhow!(
                "a terminal would show the secrets: give --lines a file or a pipe, as with `< FILE`"
            )));
        }
        Ok(Self::new(io::stdin().lock())?)
    }
}

impl<R: Read> Lines<R> {
    fn new(source: R) -> io::Result<Self> {
        let buffer = || Zeroizing::new(vec![0; BUFFER_LEN]);
        Ok(Self {
            source: (DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true))
                .build_with_buffer(source, buffer())?,
            buffer: buffer(),
            unread: 0..0,
            has_ended: false,
            lines_read: 0,
            oddities: Default::default(),
        })
    }

    /// Says how many of the lines so far were odd.
    pub(crate) fn note_oddities(&self) {
        for ((what, _), count) in ODDITIES.iter().zip(self.oddities).filter(|(_, n)| *n > 0) {
            eprintln!("note: lines that {what}: {count}. Each is evaluated just as it is.");
        }
    }

    fn read_secret(&mut self) -> Outcome<Option<SecretBytes>> {
        let len = self.read_line()?;
        if len == 0 {
            return Ok(None);
        }
        self.lines_read += 1;
        let secret = secret_of(&self.buffer[self.unread.start..][..len])
            .map_err(|fault| Failure::bad_input(anyhow!("line {} {fault}", self.lines_read)))?;
        self.unread.start += len;
        for (count, (_, is_odd)) in self.oddities.iter_mut().zip(ODDITIES) {
            *count += u64::from(is_odd(secret));
        }
        Ok(Some(secret.to_vec().into()))
    }

    /// The length of the next line with its ending, or of as much as the buffer holds.
    fn read_line(&mut self) -> Outcome<usize> {
        loop {
            let kept = self.unread.len();
            match self.buffer[self.unread.clone()].iter().position(|&byte| byte == b'\n') {
                Some(end) => return Ok(end + 1),
                None if self.has_ended || kept == BUFFER_LEN => return Ok(kept),
                None => self.buffer.copy_within(self.unread.clone(), 0),
            }
            let read = self.source.read(&mut self.buffer[kept..]);
            let added = read.context("cannot read standard input")?;
            self.unread = 0..kept + added;
            self.has_ended = added == 0;
        }
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = Outcome<SecretBytes>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_secret().transpose()
    }
}

/// Files that were joined may have a byte order mark on any line.
fn secret_of(line: &[u8]) -> Result<&[u8], String> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let secret = line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line);
    if secret.contains(&0) {
        Err("holds a NUL, as a binary file or UTF-16 does: save the file as UTF-8 text".into())
    } else if secret.contains(&b'\r') {
        Err("holds a stray carriage return: save the file with LF or CRLF line endings".into())
    } else if secret.len() > MAX_INPUT_LEN {
        Err(format!("is longer than the limit of {MAX_INPUT_LEN} bytes: shorten or hash it"))
    } else {
        Ok(secret)
    }
}

/// Shows how many lines are done, until it is dropped.
pub(crate) struct Progress {
    spinner: ProgressBar,
    total: Option<usize>,
    last_note: Instant,
}

impl Progress {
    pub(crate) fn new(total: Option<usize>) -> Self {
        let spinner = progress::spinner("evaluating each line");
        Self { spinner, total, last_note: Instant::now() }
    }

    pub(crate) fn reach(&mut self, done: usize) {
        let of_total = self.total.map_or(String::new(), |total| format!(" of {total}"));
        let done = format!("lines done: {done}{of_total}");
        if self.spinner.is_hidden() && self.last_note.elapsed() >= NOTE_INTERVAL {
            eprintln!("{done}");
            self.last_note = Instant::now();
        }
        self.spinner.set_message(done);
    }

    /// Hides the spinner while `print` writes.
    pub(crate) fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.spinner.suspend(print)
    }
}

pub(crate) fn print_output(output: &Output) -> Outcome {
    Ok(writeln!(io::stdout(), "{}", *Zeroizing::new(hex::encode(output)))?)
}

/// For a command that was given a file of secrets, but no `--lines`.
pub(crate) fn note_if_several(secret: &[u8]) {
    if str::from_utf8(secret).is_ok_and(|text| text.trim_end().contains('\n')) {
        eprintln!("note: these lines are one secret. For an output for each, add --lines.");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// None for a file that is refused.
    fn read(source: impl Read) -> Option<Vec<Vec<u8>>> {
        Lines::new(source).unwrap().map(|line| Some(line.ok()?.to_vec())).collect()
    }

    #[test]
    fn every_way_of_saving_a_file_gives_the_same_lines_wherever_a_read_ends() {
        let expected = ["a", "", " b\t", "caf\u{e9}", "", "z"].map(Vec::from).to_vec();
        let windows = "\u{feff}a\r\n\r\n b\t\r\n\u{feff}caf\u{e9}\n\r\nz\r\n";
        for file in [
            Vec::from("a\n\n b\t\ncaf\u{e9}\n\nz\n"),
            Vec::from("a\n\n b\t\ncaf\u{e9}\n\nz"),
            Vec::from(windows),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ] {
            for cut in 0..file.len() {
                let (first, rest) = file.split_at(cut);
                assert_eq!(read(first.chain(rest)).unwrap(), expected, "{file:?} at {cut}");
            }
        }
        assert_eq!(read(io::empty()), Some(vec![]));
        assert_eq!(read(BYTE_ORDER_MARK), Some(vec![]));
        assert_eq!(read(&b"\n"[..]), Some(vec![vec![]]));
    }

    #[test]
    fn bytes_that_are_no_text_are_kept_and_a_file_that_has_no_lines_is_refused() {
        assert_eq!(read(BYTE_ORDER_MARK.chain(&b"caf\xe9"[..])).unwrap(), [b"caf\xe9"]);
        for bad in [&b"b\rc\r"[..], b"b\r\r\n", b"b\0\n\0"] {
            assert_eq!(read(bad), None);
        }
    }

    #[test]
    fn the_limit_counts_the_secret_alone_and_an_endless_line_is_refused() {
        let longest = vec![b'x'; MAX_INPUT_LEN];
        let file = [b"a\n", BYTE_ORDER_MARK, &longest, b"\r\n"].concat();
        assert_eq!(read(&file[..]).unwrap(), [b"a".as_slice(), &longest]);
        assert_eq!(read(longest.chain(&b"x\n"[..])), None);
        assert_eq!(read(io::repeat(b'x')), None);
    }
}
