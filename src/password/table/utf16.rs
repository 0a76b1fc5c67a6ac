//! UTF-16, which Excel's "Unicode text" and PowerShell write.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

/// Reads UTF-16 and yields UTF-8.
pub(super) struct Utf16Reader<R> {
    source: R,
    unit_from: fn([u8; 2]) -> u16,
    decoded: VecDeque<u8>,
}

impl<R: BufRead> Utf16Reader<R> {
    pub(super) fn new(source: R, unit_from: fn([u8; 2]) -> u16) -> Self {
        Self { source, unit_from, decoded: VecDeque::new() }
    }

    fn unit(&mut self) -> io::Result<u16> {
        let mut pair = [0; 2];
        self.source.read_exact(&mut pair).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => invalid(),
            _ => error,
        })?;
        Ok((self.unit_from)(pair))
    }
}

impl<R: BufRead> Read for Utf16Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.decoded.len() < out.len() && !self.source.fill_buf()?.is_empty() {
            let first = self.unit()?;
            let second = if (0xd800..0xdc00).contains(&first) { Some(self.unit()?) } else { None };
            for character in char::decode_utf16([first].into_iter().chain(second)) {
                self.decoded
                    .extend(character.map_err(|_| invalid())?.encode_utf8(&mut [0; 4]).bytes());
            }
        }
        self.decoded.read(out)
    }
}

fn invalid() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "it is not valid UTF-16; export it again as UTF-8")
}
