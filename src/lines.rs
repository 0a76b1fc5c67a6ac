//! `--lines`: a secret on each line of standard input, and its output on the same line of standard
//! output.

use std::io::{self, IsTerminal, Read, StdinLock, Write};
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use indicatif::ProgressBar;
use oprf_core::{MAX_INPUT_LEN, Output};
use zeroize::Zeroizing;

use crate::failure::{Failure, Outcome};
use crate::progress;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Room for the longest line, with all that is dropped from it.
const BUFFER_LEN: usize = BYTE_ORDER_MARK.len() + MAX_INPUT_LEN + "\r\n".len();
const NOTE_INTERVAL: Duration = Duration::from_secs(10);

/// Reads through one buffer, which never grows and is wiped.
pub(crate) struct Lines<R> {
    source: R,
    buffer: Zeroizing<Vec<u8>>,
    unread: Range<usize>,
    has_ended: bool,
    lines_read: u64,
}

impl Lines<StdinLock<'static>> {
    pub(crate) fn of_stdin() -> Outcome<Self> {
        if io::stdin().is_terminal() {
            return Err(Failure::bad_input(anyhow!(
                "a terminal would show the secrets: give --lines a file or a pipe, as with `< FILE`"
            )));
        }
        Ok(Self::new(io::stdin().lock()))
    }
}

impl<R: Read> Lines<R> {
    fn new(source: R) -> Self {
        let buffer = vec![0; BUFFER_LEN].into();
        Self { source, buffer, unread: 0..0, has_ended: false, lines_read: 0 }
    }

    /// Up to `most` lines, and none only at the end. It waits for one line and no more, so a
    /// program can write a line and then read its output. A bad line fails only once it is first.
    pub(crate) fn next_batch(&mut self, most: usize) -> Outcome<Vec<&[u8]>> {
        while !self.has_ended && self.whole_line_len().is_none() {
            self.fill()?;
        }
        let mut batch = Vec::new();
        while batch.len() < most
            && let Some(len) = self.whole_line_len()
        {
            match secret_of(&self.buffer[self.unread.start..][..len]) {
                Ok(secret) => batch.push(secret),
                Err(fault) if batch.is_empty() => {
                    let number = self.lines_read + 1;
                    return Err(Failure::bad_input(anyhow!("line {number} {fault}")));
                }
                Err(_) => break,
            }
            self.unread.start += len;
            self.lines_read += 1;
        }
        Ok(batch)
    }

    /// With its ending. A line that fills the buffer counts as whole, so that it is refused.
    fn whole_line_len(&self) -> Option<usize> {
        let unread = &self.buffer[self.unread.clone()];
        let is_last = self.has_ended && !unread.is_empty() && unread != BYTE_ORDER_MARK;
        match unread.iter().position(|&byte| byte == b'\n') {
            Some(end) => Some(end + 1),
            None => (is_last || unread.len() == BUFFER_LEN).then_some(unread.len()),
        }
    }

    fn fill(&mut self) -> Outcome {
        self.buffer.copy_within(self.unread.clone(), 0);
        let kept = self.unread.len();
        let read = self.source.read(&mut self.buffer[kept..]);
        let added = read.context("cannot read standard input")?;
        self.unread = 0..kept + added;
        self.has_ended = added == 0;
        Ok(())
    }
}

/// Files that were joined may have a byte order mark on any line.
fn secret_of(line: &[u8]) -> Result<&[u8], String> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let secret = line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line);
    if secret.contains(&0) || matches!(secret, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        Err("is UTF-16 or binary: save the file as UTF-8".into())
    } else if secret.contains(&b'\r') {
        Err("holds a stray carriage return: save the file with LF or CRLF line endings".into())
    } else if secret.len() > MAX_INPUT_LEN {
        Err(format!("is longer than the limit of {MAX_INPUT_LEN} bytes: shorten or hash it"))
    } else {
        Ok(secret)
    }
}

/// Prints outputs, and shows how many there have been.
pub(crate) struct Printer {
    spinner: ProgressBar,
    printed: u64,
    last_note: Instant,
}

impl Printer {
    pub(crate) fn new() -> Self {
        let spinner = progress::spinner("evaluating each line");
        Self { spinner, printed: 0, last_note: Instant::now() }
    }

    pub(crate) fn print(&mut self, outputs: &[Output]) -> Outcome {
        self.spinner.suspend(|| outputs.iter().try_for_each(print_output))?;
        self.printed += outputs.len() as u64;
        let done = format!("lines done: {}", self.printed);
        if self.spinner.is_hidden() && self.last_note.elapsed() >= NOTE_INTERVAL {
            eprintln!("{done}");
            self.last_note = Instant::now();
        }
        self.spinner.set_message(done);
        Ok(())
    }

    pub(crate) fn note(&self, text: &str) {
        self.spinner.suspend(|| eprintln!("{text}"));
    }

    /// Says how far the job got.
    pub(crate) fn finish(self, outcome: Outcome) -> Outcome {
        self.spinner.finish_and_clear();
        let printed = self.printed;
        match outcome {
            Ok(()) => eprintln!("lines done: {printed}"),
            Err(_) if printed == 0 => {}
            Err(_) => eprintln!(
                "lines done: {printed}. To resume, give the rest, as `tail -n +{}` does",
                printed + 1
            ),
        }
        outcome
    }
}

pub(crate) fn print_output(output: &Output) -> Outcome {
    Ok(writeln!(io::stdout(), "{}", *Zeroizing::new(hex::encode(output)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every line before the end or a refusal, and whether it was the end.
    fn read(source: impl Read) -> (Vec<Vec<u8>>, bool) {
        let mut lines = Lines::new(source);
        let mut all = Vec::new();
        loop {
            match lines.next_batch(3) {
                Ok(batch) if !batch.is_empty() => all.extend(batch.into_iter().map(Vec::from)),
                end => return (all, end.is_ok()),
            }
        }
    }

    #[test]
    fn every_way_of_saving_a_file_gives_the_same_lines_wherever_a_read_ends() {
        let expected = ["a", "", " b\t", "caf\u{e9}", "", "z"].map(Vec::from).to_vec();
        for text in [
            "a\n\n b\t\ncaf\u{e9}\n\nz\n",
            "a\n\n b\t\ncaf\u{e9}\n\nz",
            "\u{feff}a\r\n\r\n b\t\r\n\u{feff}caf\u{e9}\n\r\nz\r\n",
        ] {
            for cut in 0..text.len() {
                let (first, rest) = text.as_bytes().split_at(cut);
                assert_eq!(read(first.chain(rest)), (expected.clone(), true), "{text:?} at {cut}");
            }
        }
        assert_eq!(read(io::empty()), (vec![], true));
        assert_eq!(read(BYTE_ORDER_MARK), (vec![], true));
        assert_eq!(read(&b"\n"[..]), (vec![vec![]], true));
    }

    #[test]
    fn the_lines_before_a_bad_one_are_given() {
        for bad in [&b"b\rc\r"[..], b"b\r\r\n", b"b\0\n", b"\xff\xfe\x2d\x4e"] {
            assert_eq!(read(b"a\n".chain(bad)), (vec![b"a".to_vec()], false));
        }
    }

    #[test]
    fn the_limit_counts_the_secret_alone_and_an_endless_line_is_refused() {
        let longest = vec![b'x'; MAX_INPUT_LEN];
        let file = [b"a\n", BYTE_ORDER_MARK, &longest, b"\r\n", &longest, b"x\n"].concat();
        assert_eq!(read(&file[..]), (vec![b"a".to_vec(), longest], false));
        assert_eq!(read(io::repeat(b'x')), (vec![], false));
    }

    #[test]
    fn a_batch_does_not_wait_for_more_lines() {
        let mut lines = Lines::new(b"a\nb".chain(&b"\nc\n"[..]));
        assert_eq!(lines.next_batch(9).unwrap(), [b"a"]);
        assert_eq!(lines.next_batch(9).unwrap(), [b"b", b"c"]);
    }
}
