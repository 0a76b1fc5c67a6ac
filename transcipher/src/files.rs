//! A file's way from plaintext to the stream cipher, to TFHE, and back.

use std::fmt;
use std::io::{Read, Write};

use rand_core::CryptoRng;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::ciphertext::LweSample;
use crate::container::{self, FileHeader, Sink, Source};
use crate::derive::{self, Seed};
use crate::error::{Error, Result};
use crate::{Cipher, Ciphertext, EvaluationKey, FileKind, KeyId, Layout, SecretKey, filip, lwr};

/// The bytes that the plain ciphers take at a time.
const PLAIN_PIECE: usize = 1 << 14;
/// The bytes that conversion takes at a time for each thread: enough to fill the kernel's tiles.
const CONVERSION_PIECE: usize = 64;

impl SecretKey {
    /// Encrypts `input` to its own length plus [`OVERHEAD`](crate::OVERHEAD).
    ///
    /// The nonce is a keyed hash of 256 bits from `rng` and the first 16 KiB of `input`. Even if
    /// `rng` repeats itself, only files that agree in those bytes share a keystream.
    pub fn encrypt<R: CryptoRng + ?Sized>(
        &self,
        mut input: impl Read,
        mut output: impl Write,
        rng: &mut R,
    ) -> Result<()> {
        let (mut piece, mut offset) = (Zeroizing::new(Vec::new()), 0);
        container::fill(&mut input, &mut piece, PLAIN_PIECE)?;
        let nonce = self.nonce(&piece, rng);
        let mut sink = Sink::create(&mut output, self.header(FileKind::Encrypted, 0, nonce))?;
        loop {
            self.apply_keystream(&nonce, offset, &mut piece, lwr::add_nibbles);
            sink.write(&piece)?;
            if piece.len() < PLAIN_PIECE {
                return sink.finish();
            }
            offset += PLAIN_PIECE as u64;
            piece.clear();
            container::fill(&mut input, &mut piece, PLAIN_PIECE)?;
        }
    }

    /// Decrypts a converted file, or an encrypted one that was never converted.
    ///
    /// # Errors
    ///
    /// If the file is under another key, of another kind, or damaged. Damage may show only at the
    /// end, so discard the output after any error.
    pub fn decrypt(&self, input: impl Read, mut output: impl Write) -> Result<()> {
        let source = Source::open(input)?;
        if source.header.kind == FileKind::Encrypted {
            self.decrypt_stream(source, &mut output)?;
        } else {
            self.decrypt_values(Values::from_source(source)?, &mut output)?;
        }
        output.flush().map_err(Error::Write)
    }

    /// Hashes the plaintext's `start` in, since a generator can repeat itself after a fork or a
    /// snapshot. The hash is keyed, so that the nonce cannot confirm a guess at `start`.
    fn nonce<R: CryptoRng + ?Sized>(&self, start: &[u8], rng: &mut R) -> Seed {
        let mut random = Seed::default();
        rng.fill_bytes(&mut random);
        derive::hash("nonce", &[&*self.subseed("nonce key", 0), &random, start])
    }

    fn decrypt_stream(&self, mut source: Source<'_>, output: &mut dyn Write) -> Result<()> {
        self.id().check(source.header.key_id)?;
        let (nonce, mut offset) = (source.header.nonce, 0);
        loop {
            let piece = source.next(PLAIN_PIECE)?;
            self.apply_keystream(&nonce, offset, piece, lwr::sub_nibbles);
            output.write_all(piece).map_err(Error::Write)?;
            if piece.len() < PLAIN_PIECE {
                return Ok(());
            }
            offset += PLAIN_PIECE as u64;
        }
    }

    fn decrypt_values(&self, values: Values<'_>, output: &mut dyn Write) -> Result<()> {
        self.id().check(values.source.header.key_id)?;
        let (layout, mut byte) = (values.layout, Zeroizing::new([0]));
        for (position, value) in (0..layout.values_per_byte()).cycle().zip(values) {
            byte[0] |= layout.locate(position).1.place(self.decrypt_value(&value?)?);
            if position + 1 == layout.values_per_byte() {
                output.write_all(&*byte).map_err(Error::Write)?;
                byte[0] = 0;
            }
        }
        Ok(())
    }

    /// Encrypts or decrypts in place. For LWR, `combine` adds or subtracts the keystream. FiLIP
    /// ignores it, since XOR is its own inverse.
    fn apply_keystream(
        &self,
        nonce: &Seed,
        offset: u64,
        bytes: &mut [u8],
        combine: fn(u8, u8) -> u8,
    ) {
        let key = &self.cipher_bits;
        let bytes = bytes.par_iter_mut().enumerate().map(|(i, byte)| (offset + i as u64, byte));
        match self.cipher() {
            Cipher::Lwr => {
                let keystream = lwr::Keystream::new(nonce);
                bytes.for_each(|(at, byte)| *byte = combine(*byte, keystream.byte(key, at)));
            }
            Cipher::Filip => {
                let keystream = filip::Keystream::new(nonce);
                bytes.for_each(|(at, byte)| *byte ^= keystream.byte(key, at));
            }
        }
    }
}

impl EvaluationKey {
    /// Turns an encrypted file into TFHE ciphertexts of its plaintext, which [`Values`] reads.
    ///
    /// # Errors
    ///
    /// If the cipher does not [support](Cipher::check_layout) the layout, or the file is under
    /// another key, of another kind, or damaged. Damage may show only at the end: use
    /// [`FileInfo::verify`] first where the file can be read twice.
    pub fn convert(&self, input: impl Read, mut output: impl Write, layout: Layout) -> Result<()> {
        let mut source = Source::open(input)?;
        let header = source.header;
        header.expect(FileKind::Encrypted)?;
        self.id().check(header.key_id)?;
        self.cipher().check_layout(layout)?;

        let converted =
            FileHeader { kind: FileKind::Converted, option: layout.to_byte(), ..header };
        let mut sink = Sink::create(&mut output, converted)?;
        let piece_len = CONVERSION_PIECE * rayon::current_num_threads();
        let (mut stored, mut offset) = (Vec::new(), 0);
        loop {
            let piece = source.next(piece_len)?;
            stored.clear();
            for sample in self.transcipher(&header.nonce, layout, offset, piece) {
                sample.store(&mut stored);
            }
            sink.write(&stored)?;
            if piece.len() < piece_len {
                return sink.finish();
            }
            offset += piece_len as u64;
        }
    }
}

/// The ciphertexts of a converted file, one at a time.
///
/// The checksum is at the end of the file, so the last item may be an error. Discard the earlier
/// ones then.
pub struct Values<'a> {
    source: Source<'a>,
    layout: Layout,
    /// How far into a byte the next value is, or `None` after the end or an error.
    position: Option<usize>,
}

impl<'a> Values<'a> {
    /// Reads the header.
    ///
    /// # Errors
    ///
    /// If the input is not a converted file.
    pub fn read(input: impl Read + 'a) -> Result<Self> {
        Self::from_source(Source::open(input)?)
    }

    /// How the values make up bytes.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub(crate) fn header(&self) -> FileHeader {
        self.source.header
    }

    fn from_source(source: Source<'a>) -> Result<Self> {
        source.header.expect(FileKind::Converted)?;
        let layout = Layout::from_byte(source.header.option).ok_or(Error::NewerFormat)?;
        Ok(Self { source, layout, position: Some(0) })
    }
}

impl Iterator for Values<'_> {
    type Item = Result<Ciphertext>;

    fn next(&mut self) -> Option<Self::Item> {
        let (position, key_id) = (self.position.take()?, self.source.header.key_id);
        match self.source.next(LweSample::STORED_LEN) {
            Ok(bytes) if bytes.len() == LweSample::STORED_LEN => {
                self.position = Some((position + 1) % self.layout.values_per_byte());
                Some(Ok(LweSample::load(bytes).labelled(self.layout.encoding(), key_id)))
            }
            Ok([]) if position == 0 => None,
            Ok(_) => Some(Err(Error::Damaged)),
            Err(error) => Some(Err(error)),
        }
    }
}

impl fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Values").field("layout", &self.layout).finish_non_exhaustive()
    }
}

/// What anyone can tell about a file, without a key.
#[derive(Clone, Copy, Debug)]
pub struct FileInfo(FileHeader);

impl FileInfo {
    /// Reads only the header.
    ///
    /// # Errors
    ///
    /// If the header is foreign, damaged or too new.
    pub fn peek(input: impl Read) -> Result<Self> {
        Ok(Self(Source::open(input)?.header))
    }

    /// Reads the whole file, and checks its checksum.
    ///
    /// # Errors
    ///
    /// If the file is foreign, damaged or too new.
    pub fn verify(input: impl Read) -> Result<Self> {
        let mut source = Source::open(input)?;
        while source.next(PLAIN_PIECE)?.len() == PLAIN_PIECE {}
        Ok(Self(source.header))
    }

    /// Passes the description on if the file is of this kind.
    ///
    /// # Errors
    ///
    /// [`Error::WrongKind`] if it is not.
    pub fn of_kind(self, kind: FileKind) -> Result<Self> {
        self.0.expect(kind).map(|()| self)
    }

    /// What the file holds.
    pub fn kind(&self) -> FileKind {
        self.0.kind
    }

    /// The cipher of its key.
    pub fn cipher(&self) -> Cipher {
        self.0.cipher
    }

    /// The fingerprint of its key.
    pub fn key_id(&self) -> KeyId {
        self.0.key_id
    }
}
