//! The LWR PRFs of Deo, Joye, Libert, Curtis and de Bellabre, "Homomorphic Evaluation of
//! LWR-based PRFs and Application to Transciphering", in the clear. Section numbers are theirs.
//!
//! Each output value is a "slot". It hashes the input and its own index to a public vector a, and
//! rounds the phase ⟨a, s⟩ modulo 2N, where s is the binary secret.

pub(crate) mod encrypted;

use rand_core::Rng;
use zeroize::Zeroizing;

use crate::Encoding;
use crate::derive::{self, Seed};
use crate::error::{Result, require};
use crate::glwe::GlweParams;

/// The length of the secret s. It is chosen for a PRF that shows six bits of each phase.
pub(crate) const DIMENSION: usize = 456;

const LOG_N: u8 = GlweParams::LWR.degree.ilog2() as u8;
const N: u16 = 1 << LOG_N;

/// How a slot's phase becomes its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variant {
    /// Rounds down, and takes its sign from the top bit (section 5.1). One rotation gives up to
    /// 5 bits, without padding.
    Floor = 1,
    /// The same, rounding to the nearest (section 5.2). Up to 4 bits, without padding.
    Nearest = 2,
    /// Leaves the padding clear (section 5.3). One rotation gives up to 6 bits.
    Padded = 3,
    /// The textbook LWR function (section 3). Up to 4 bits, with any padding. It takes two
    /// rotations, and a [`BootstrapKey`](crate::BootstrapKey) for the second.
    DepthTwo = 4,
}

/// One member of the LWR family. Different members give independent outputs under one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prf {
    variant: Variant,
    encoding: Encoding,
}

impl Prf {
    /// The most values that one call gives. Put a counter in the input for more.
    pub const MAX_VALUES: usize = 1 << 14;

    /// The keystream of files (section 7).
    const KEYSTREAM: Self = Self { variant: Variant::Floor, encoding: Encoding::NIBBLE };

    /// # Errors
    ///
    /// If the encoding is outside the variant's range, where it would be insecure or incorrect.
    pub fn new(variant: Variant, encoding: Encoding) -> Result<Self> {
        let (max_bits, may_pad, rule) = match variant {
            Variant::Floor => (5, false, "the floor PRF gives at most 5 bits, without padding"),
            Variant::Nearest => (4, false, "the nearest PRF gives at most 4 bits, without padding"),
            Variant::Padded => (6, true, "the padded PRF gives at most 6 bits"),
            Variant::DepthTwo => (4, true, "the depth-2 PRF gives at most 4 bits"),
        };
        require(encoding.bits() <= max_bits && (may_pad || encoding.padding() == 0), rule)?;
        Ok(Self { variant, encoding })
    }

    /// The encoding of the outputs.
    pub fn encoding(self) -> Encoding {
        self.encoding
    }

    /// The first `count` outputs at `input`. `key` has one bit to a byte.
    pub(crate) fn evaluate(
        self,
        key: &[u8],
        input: &[u8],
        count: usize,
    ) -> Result<Zeroizing<Vec<u8>>> {
        let vectors = self.vectors(input, count)?;
        Ok(Zeroizing::new(vectors.iter().map(|a| self.round(phase(a, key))).collect()))
    }

    /// The output for a phase below 2N, in constant time.
    pub(crate) fn round(self, phase: u16) -> u8 {
        let bits = self.encoding.bits();
        let (top, low) = (phase >> LOG_N, phase % N);
        // All ones if the top bit is set. XOR with it is x -> -1 - x.
        let flip = top.wrapping_neg();
        let shift = LOG_N - bits;
        let value = match self.variant {
            Variant::Floor => ((low >> shift) ^ flip).wrapping_add(top),
            Variant::Nearest => (((low + (1 << (shift - 1))) >> shift) ^ flip).wrapping_add(top),
            Variant::Padded => ((low >> (shift + 1)) ^ flip).wrapping_add(1 << (bits - 1)),
            Variant::DepthTwo => (phase + (1 << shift)) >> (shift + 1),
        };
        value as u8 & ((1 << bits) - 1)
    }

    /// The vectors of the first `count` slots of `input`.
    pub(crate) fn vectors(self, input: &[u8], count: usize) -> Result<Vec<SlotVector>> {
        require(count <= Self::MAX_VALUES, "one call gives at most 16,384 values")?;
        let member = [self.variant as u8, self.encoding.bits(), self.encoding.padding()];
        let seed = derive::hash("lwr prf", &[&member, input]);
        Ok((0..count as u64).map(|slot| vector(&seed, slot)).collect())
    }
}

/// A slot's public vector a, with entries below 2N.
pub(crate) type SlotVector = [u16; DIMENSION];

fn vector(seed: &Seed, slot: u64) -> SlotVector {
    let mut bytes = [[0; 2]; DIMENSION];
    derive::stream(seed, slot).fill_bytes(bytes.as_flattened_mut());
    bytes.map(|entry| u16::from_le_bytes(entry) % (2 * N))
}

fn phase(vector: &SlotVector, key: &[u8]) -> u16 {
    let products = vector.iter().zip(key).map(|(entry, &bit)| entry.wrapping_mul(bit.into()));
    products.fold(0, u16::wrapping_add) % (2 * N)
}

/// The public part of one file's keystream. Each byte takes two slots, the high nibble first.
pub(crate) struct Keystream(Seed);

impl Keystream {
    pub(crate) fn new(nonce: &Seed) -> Self {
        Self(derive::hash("lwr file", &[nonce]))
    }

    /// The two nibbles of keystream for the byte at `offset`.
    pub(crate) fn byte(&self, key: &[u8], offset: u64) -> u8 {
        let nibble = |shift| Prf::KEYSTREAM.round(phase(&self.vector(offset, shift), key)) << shift;
        nibble(4) | nibble(0)
    }

    fn vector(&self, offset: u64, shift: u8) -> SlotVector {
        vector(&self.0, 2 * offset + u64::from(shift == 0))
    }
}

/// Adds two bytes nibble by nibble, each modulo 16.
pub(crate) fn add_nibbles(a: u8, b: u8) -> u8 {
    (a & 0xf0).wrapping_add(b & 0xf0) | a.wrapping_add(b) & 0x0f
}

/// Undoes [`add_nibbles`].
pub(crate) fn sub_nibbles(a: u8, b: u8) -> u8 {
    (a & 0xf0).wrapping_sub(b & 0xf0) | a.wrapping_sub(b) & 0x0f
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn members() -> impl Iterator<Item = Prf> {
        let variants = [Variant::Floor, Variant::Nearest, Variant::Padded, Variant::DepthTwo];
        let encodings = (0..100).filter_map(|i| Encoding::new(i / 10, i % 10).ok());
        encodings.flat_map(move |e| variants.into_iter().filter_map(move |v| Prf::new(v, e).ok()))
    }

    /// Equations 7, 10, 11 and 3 of the paper, over the reals.
    fn by_the_paper(prf: Prf, phase: u16) -> f64 {
        let (n, p) = (f64::from(N), f64::from(1 << prf.encoding.bits()));
        let (x, sign) = (f64::from(phase), if phase < N { 1.0 } else { -1.0 });
        match prf.variant {
            Variant::Floor => (sign * (p / n * (x % n)).floor()).rem_euclid(p),
            Variant::Nearest => (sign * (p / n * (x % n) + 0.5).floor()).rem_euclid(p),
            Variant::Padded => sign * ((p / (2.0 * n) * (x % n)).floor() + 0.5) + (p - 1.0) / 2.0,
            Variant::DepthTwo => (p / (2.0 * n) * x + 0.5).floor() % p,
        }
    }

    #[test]
    fn every_member_rounds_every_phase_as_the_paper_does_and_is_balanced() {
        for prf in members() {
            let mut counts = vec![0; 1 << prf.encoding.bits()];
            for phase in 0..2 * N {
                assert_eq!(
                    f64::from(prf.round(phase)),
                    by_the_paper(prf, phase),
                    "{prf:?} {phase}"
                );
                counts[usize::from(prf.round(phase))] += 1;
            }
            assert!(counts.iter().all(|&count| count == counts[0]), "{prf:?}");
        }
    }

    /// The security estimate assumes that 16 phases in a row look alike.
    #[test]
    fn no_member_shows_the_low_four_bits_of_a_phase() {
        for prf in members() {
            assert!((0..2 * N).all(|phase| prf.round(phase) == prf.round(phase & !15)), "{prf:?}");
        }
    }

    #[test]
    fn members_and_files_never_share_a_vector() {
        let input = [7; 32];
        let mut vectors: Vec<_> =
            members().flat_map(|prf| prf.vectors(&input, 2).unwrap()).collect();
        let file = Keystream::new(&input);
        vectors.extend([file.vector(0, 4), file.vector(0, 0), file.vector(1, 4)]);
        let distinct: std::collections::HashSet<_> = vectors.iter().collect();
        assert_eq!(distinct.len(), vectors.len());
    }

    #[test]
    fn nibbles_do_not_carry() {
        assert_eq!(add_nibbles(0xff, 0x21), 0x10);
        for (a, b) in (0..=u16::MAX).map(|pair| pair.to_be_bytes().into()) {
            assert_eq!(sub_nibbles(add_nibbles(a, b), b), a);
        }
    }
}
