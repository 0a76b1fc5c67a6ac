//! The frame around every file: a checked header, a body of any length, and a checksum.
//!
//! Neither end needs the length in advance, so files pass through pipes in constant memory.

use std::io::{Read, Write};

use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::derive::Seed;
use crate::error::{Error, Result};
use crate::{Cipher, FileKind, KeyId};

const MAGIC: &[u8; 4] = b"DMTC";
const VERSION: u8 = 1;
const FIELDS_LEN: usize = 56;
const HEADER_LEN: usize = 64;
const CHECKSUM_LEN: usize = 32;

/// The bytes that a file has beyond its body: an encrypted file is this much longer than its
/// plaintext.
pub const OVERHEAD: usize = HEADER_LEN + CHECKSUM_LEN;

#[derive(Clone, Copy, Debug)]
pub(crate) struct FileHeader {
    pub(crate) kind: FileKind,
    pub(crate) cipher: Cipher,
    /// A converted file's layout, a bootstrap key's addends, and otherwise 0.
    pub(crate) option: u8,
    pub(crate) key_id: KeyId,
    /// The nonce of a data file, or the seed of a public key's masks.
    pub(crate) nonce: Seed,
}

impl FileHeader {
    pub(crate) fn expect(&self, expected: FileKind) -> Result<()> {
        let found = self.kind;
        if found == expected { Ok(()) } else { Err(Error::WrongKind { expected, found }) }
    }

    fn to_bytes(self) -> [u8; HEADER_LEN] {
        let mut bytes = [0; HEADER_LEN];
        bytes[..4].copy_from_slice(MAGIC);
        bytes[4..8].copy_from_slice(&[self.kind as u8, VERSION, self.cipher as u8, self.option]);
        bytes[8..24].copy_from_slice(&self.key_id.to_bytes());
        bytes[24..FIELDS_LEN].copy_from_slice(&self.nonce);
        let check = Sha256::digest(&bytes[..FIELDS_LEN]);
        bytes[FIELDS_LEN..].copy_from_slice(&check[..HEADER_LEN - FIELDS_LEN]);
        bytes
    }

    /// The header has its own checksum, so that damage is never reported as another key or version.
    fn parse(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::UnknownFormat);
        }
        let (fields, check) = bytes.split_at_checked(FIELDS_LEN).ok_or(Error::Damaged)?;
        if *check != Sha256::digest(fields)[..HEADER_LEN - FIELDS_LEN] {
            return Err(Error::Damaged);
        }
        let kind = FileKind::ALL.into_iter().find(|&kind| kind as u8 == fields[4]);
        let cipher = Cipher::ALL.into_iter().find(|&cipher| cipher as u8 == fields[6]);
        let (Some(kind), VERSION, Some(cipher), option) = (kind, fields[5], cipher, fields[7])
        else {
            return Err(Error::NewerFormat);
        };
        if option != 0 && !matches!(kind, FileKind::BootstrapKey | FileKind::Converted) {
            return Err(Error::NewerFormat);
        }
        let key_id = KeyId::from_bytes(std::array::from_fn(|i| fields[8 + i]));
        Ok(Self { kind, cipher, option, key_id, nonce: std::array::from_fn(|i| fields[24 + i]) })
    }
}

/// Writes one file. It is complete only after [`finish`](Self::finish).
pub(crate) struct Sink<'a> {
    output: &'a mut dyn Write,
    checksum: Sha256,
}

impl<'a> Sink<'a> {
    pub(crate) fn create(output: &'a mut dyn Write, header: FileHeader) -> Result<Self> {
        let mut sink = Self { output, checksum: Sha256::new() };
        sink.write(&header.to_bytes())?;
        Ok(sink)
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksum.update(bytes);
        self.output.write_all(bytes).map_err(Error::Write)
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.output.write_all(&self.checksum.finalize()).map_err(Error::Write)?;
        self.output.flush().map_err(Error::Write)
    }
}

/// Reads one file, staying a checksum's length ahead so as to notice where the body ends.
pub(crate) struct Source<'a> {
    input: Box<dyn Read + 'a>,
    pub(crate) header: FileHeader,
    checksum: Sha256,
    /// The piece last handed out, then the bytes read ahead.
    buffer: Zeroizing<Vec<u8>>,
    handed_out: usize,
}

impl<'a> Source<'a> {
    pub(crate) fn open(input: impl Read + 'a) -> Result<Self> {
        let mut input: Box<dyn Read + 'a> = Box::new(input);
        let mut bytes = Vec::new();
        fill(&mut input, &mut bytes, HEADER_LEN)?;
        // A secret key must fit without moving the buffer, which would leave a copy behind.
        let buffer = Zeroizing::new(Vec::with_capacity(256));
        let (header, checksum) = (FileHeader::parse(&bytes)?, Sha256::new_with_prefix(&bytes));
        Ok(Self { input, header, checksum, buffer, handed_out: 0 })
    }

    /// The next `len` bytes of the body. A shorter piece is the last, and comes only if the
    /// checksum is right.
    pub(crate) fn next(&mut self, len: usize) -> Result<&mut [u8]> {
        self.buffer.drain(..std::mem::take(&mut self.handed_out));
        fill(&mut self.input, &mut self.buffer, len + CHECKSUM_LEN)?;
        self.handed_out = self.buffer.len().checked_sub(CHECKSUM_LEN).ok_or(Error::Damaged)?;
        let (piece, ahead) = self.buffer.split_at_mut(self.handed_out);
        self.checksum.update(&*piece);
        if piece.len() < len && *ahead != self.checksum.clone().finalize()[..] {
            return Err(Error::Damaged);
        }
        Ok(piece)
    }

    pub(crate) fn exactly(&mut self, len: usize) -> Result<&[u8]> {
        let piece = self.next(len)?;
        if piece.len() == len { Ok(piece) } else { Err(Error::Damaged) }
    }

    /// Checks that the body ends here, and that the checksum is right.
    pub(crate) fn finish(mut self) -> Result<()> {
        if self.next(1)?.is_empty() { Ok(()) } else { Err(Error::Damaged) }
    }
}

/// Reads until `buffer` holds `len` bytes or the input ends.
pub(crate) fn fill(input: &mut dyn Read, buffer: &mut Vec<u8>, len: usize) -> Result<()> {
    let missing = len - buffer.len();
    buffer.reserve(missing);
    input.take(missing as u64).read_to_end(buffer).map(drop).map_err(Error::Read)
}
