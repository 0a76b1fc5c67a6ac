//! The PRF in the clear. Stored outputs depend on every bit of this file's behaviour.
//!
//! The whole workspace uses these symbols:
//!
//! | Symbol | Name | Is |
//! |---|---|---|
//! | x | The hashed input | A hash of the tag and the input |
//! | P | The input code | A fixed public matrix of trits |
//! | y | The encoding | x, then the low and the high bit of each trit of P·x mod 3 |
//! | A_t | The tag's key | A matrix of bits, from the server's seed and the tag t |
//! | w | The hidden layer | A_t·(y, 1) mod 2 |
//! | G_out | The output code | A fixed public matrix of trits |
//! | z | The result | G_out·w mod 3, which is hashed into the output |
//!
//! Bits and trits are held one to a byte. Secret values meet only masks, sums and products,
//! so the work does not depend on them.

use std::sync::LazyLock;

use oprf_kernel::{bits, sha512};
use sha2::{Digest, Sha256, Sha512};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::labels::{self, DomainLabel};
use crate::{Error, MAX_INPUT_LEN, Output};

/// Bits of x, the hashed input.
pub const INPUT_BITS: usize = 256;
/// Trits of P·x.
pub const PARITY_TRITS: usize = 768;
/// Bits of y: x, then two for each parity trit.
pub const ENCODED_BITS: usize = INPUT_BITS + 2 * PARITY_TRITS;
/// Bits of w, the hidden layer.
pub const HIDDEN_BITS: usize = 256;
/// Trits of z.
pub const OUTPUT_TRITS: usize = 81;

const KEY_ROW_LEN: usize = (ENCODED_BITS + 1).div_ceil(8);

/// The encoding y, one bit to a byte.
pub type Encoded = Zeroizing<[u8; ENCODED_BITS]>;
/// The hidden layer w, one bit to a byte.
pub(crate) type Hidden = Zeroizing<[u8; HIDDEN_BITS]>;
/// The result z, one trit to a byte.
pub type Trits = Zeroizing<[u8; OUTPUT_TRITS]>;

/// P, the parity rows of the input code.
pub static INPUT_CODE: LazyLock<Vec<[u8; INPUT_BITS]>> =
    LazyLock::new(|| ternary_matrix(labels::INPUT_CODE, PARITY_TRITS));
/// G_out, which compresses the hidden layer.
pub static OUTPUT_CODE: LazyLock<Vec<[u8; HIDDEN_BITS]>> =
    LazyLock::new(|| ternary_matrix(labels::OUTPUT_CODE, OUTPUT_TRITS));

/// A tag, an input or a context that is short enough to frame.
#[derive(Clone, Copy)]
pub struct Field<'a>(&'a [u8]);

crate::redacted_debug!(Field<'_>);

impl<'a> Field<'a> {
    /// Checks the length. `what` names the field in the error.
    pub fn new(what: &'static str, bytes: &'a [u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_INPUT_LEN {
            return Err(Error::TooLong { what, len: bytes.len() });
        }
        Ok(Self(bytes))
    }

    /// Checks the length of each tag.
    pub fn tags(tags: &'a [impl AsRef<[u8]>]) -> Result<Vec<Self>, Error> {
        tags.iter().map(|tag| Self::new("tag", tag.as_ref())).collect()
    }

    /// The bytes without their length.
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// The length, as the two bytes that precede the field in a [`frame`].
    fn prefix(self) -> [u8; 2] {
        (self.0.len() as u16).to_be_bytes()
    }
}

impl<'a, const N: usize> From<&'a [u8; N]> for Field<'a> {
    fn from(bytes: &'a [u8; N]) -> Self {
        const { assert!(N <= MAX_INPUT_LEN) };
        Self(bytes)
    }
}

/// `frame(fields...)`: each field behind its length as two big-endian bytes.
pub fn frame(fields: &[Field<'_>]) -> Zeroizing<Vec<u8>> {
    let mut framed = Vec::with_capacity(fields.iter().map(|field| 2 + field.0.len()).sum());
    for field in fields {
        framed.extend(field.prefix());
        framed.extend(field.0);
    }
    Zeroizing::new(framed)
}

/// `SHA-256(frame(label, fields...))`.
pub fn hash(label: DomainLabel, fields: &[Field<'_>]) -> [u8; 32] {
    labelled::<Sha256>(label, fields).finalize().into()
}

impl DomainLabel {
    /// [`hash`] of parts that are known to be short.
    ///
    /// # Panics
    ///
    /// If a part is longer than 65,535 bytes. Callers bound what comes from outside.
    pub fn hash(self, parts: &[&[u8]]) -> [u8; 32] {
        let fields = parts.iter().map(|part| Field::new("part", part).expect("a bounded part"));
        hash(self, &fields.collect::<Vec<_>>())
    }
}

fn labelled<D: Digest>(label: DomainLabel, fields: &[Field<'_>]) -> D {
    let mut hasher = D::new();
    for field in [Field(label.as_str().as_bytes())].iter().chain(fields) {
        hasher.update(field.prefix());
        hasher.update(field.0);
    }
    hasher
}

/// The first `len` bytes of SHA-512 in counter mode, under a hash of the label and the fields.
fn stream(label: DomainLabel, fields: &[Field<'_>], len: usize) -> Vec<u8> {
    let root = Zeroizing::new(<[u8; 64]>::from(labelled::<Sha512>(label, fields).finalize()));
    let mut bytes = vec![0; len];
    sha512::fill(&root, &mut bytes);
    bytes
}

/// XORs the start of a `stream` into `bytes`.
pub fn xor_stream(label: DomainLabel, fields: &[Field<'_>], bytes: &mut [u8]) {
    let keys = Zeroizing::new(stream(label, fields, bytes.len()));
    bytes.iter_mut().zip(keys.iter()).for_each(|(byte, key)| *byte ^= key);
}

fn ternary_matrix<const COLUMNS: usize>(label: DomainLabel, rows: usize) -> Vec<[u8; COLUMNS]> {
    // One byte in 256 is skipped, which in these fixed streams leaves more than enough.
    let bytes = stream(label, &[], rows * COLUMNS / 64 * 65).into_iter();
    let trits: Vec<u8> = bytes.filter(|&byte| byte != 255).map(|byte| byte % 3).collect();
    trits.as_chunks().0[..rows].to_vec()
}

/// The quotient by 3 of a magnitude below 2^30, rounded down. It is a product, since some targets
/// would compile a division, whose time can depend on its operands.
#[inline]
pub fn third(value: i64) -> i64 {
    (value * 0x5555_5555 + (1 << 30)) >> 32
}

/// The remainder of [`third`]: 0, 1 or 2, for a magnitude below 2^30.
#[inline]
pub fn mod3(value: impl Into<i64>) -> u8 {
    let value = value.into();
    (value - 3 * third(value)) as u8
}

/// An inner product modulo 3. The sum fits 16 bits for fewer than 2^15 terms.
fn dot_mod3(trits: &[u8], bits: &[u8]) -> u8 {
    let sum: u16 = trits.iter().zip(bits).map(|(trit, bit)| u16::from(trit * bit)).sum();
    mod3(sum)
}

/// The encoding y of a tag and an input.
pub fn encode(tag: Field<'_>, input: Field<'_>) -> Encoded {
    let hashed = Zeroizing::new(stream(labels::INPUT, &[tag, input], INPUT_BITS / 8));
    let mut encoded = Zeroizing::new([0; ENCODED_BITS]);
    let (x, parity) = encoded.split_at_mut(INPUT_BITS);
    for (index, bit) in x.iter_mut().enumerate() {
        *bit = bits::bit(&hashed, index);
    }
    for (pair, row) in parity.as_chunks_mut().0.iter_mut().zip(INPUT_CODE.iter()) {
        let trit = dot_mod3(row, x);
        *pair = [trit & 1, trit >> 1];
    }
    encoded
}

/// A_t, the key for one tag.
#[derive(ZeroizeOnDrop)]
pub struct TagKey(Vec<u8>);

crate::redacted_debug!(TagKey);

impl TagKey {
    /// Expands the server's seed for a tag.
    pub fn derive(seed: &[u8; 32], tag: Field<'_>) -> Self {
        Self(stream(labels::KEY, &[seed.into(), tag], HIDDEN_BITS * KEY_ROW_LEN))
    }

    /// The packed rows. Bit [`ENCODED_BITS`] of each is its constant term.
    #[inline]
    pub fn rows(&self) -> &[[u8; KEY_ROW_LEN]] {
        self.0.as_chunks().0
    }

    /// w = A_t·(y, 1) mod 2.
    pub fn hidden_layer(&self, encoded: &Encoded) -> Hidden {
        let mut packed = Zeroizing::new([0; KEY_ROW_LEN]);
        bits::pack(encoded.iter().map(|&bit| bit.into()).chain([1]), 1, packed.as_mut_slice());
        let mut hidden = Zeroizing::new([0; HIDDEN_BITS]);
        for (bit, row) in hidden.iter_mut().zip(self.rows()) {
            let folded = row.iter().zip(packed.iter()).fold(0, |sum, (a, y)| sum ^ (a & y));
            *bit = folded.count_ones() as u8 & 1;
        }
        hidden
    }
}

/// z = G_out·w mod 3.
pub fn compress(hidden: &Hidden) -> Trits {
    Zeroizing::new(std::array::from_fn(|row| dot_mod3(&OUTPUT_CODE[row], hidden.as_slice())))
}

/// Hashes the result z, with its tag and input, into the PRF's output.
pub fn finalize(tag: Field<'_>, input: Field<'_>, trits: &Trits) -> Output {
    hash(labels::FINALIZE, &[tag, input, (&**trits).into()]).into()
}

/// The whole PRF.
pub fn evaluate(seed: &[u8; 32], tag: Field<'_>, input: Field<'_>) -> Output {
    let hidden = TagKey::derive(seed, tag).hidden_layer(&encode(tag, input));
    finalize(tag, input, &compress(&hidden))
}
