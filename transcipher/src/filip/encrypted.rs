//! FiLIP-144 under TFHE: Algorithms 1 to 7 of the paper.
//!
//! Each keystream bit uses different key bits, so the kernel has no batch to work on, and the
//! external products are tfhe's.
//!
//! The paper's server stores ciphertexts derived from each key bit: three more GGSW (Algorithm 4)
//! and two GLWE for each bit of the plaintext modulus p (Algorithm 5). All are linear in the key
//! bit, so here the same maps act on the accumulator instead. That costs no further product, and
//! saves 10 GB at p = 256.
//!
//! Below, u is the [test polynomial](test_polynomial), c the accumulator, and k a tap's key bit.

use rayon::prelude::*;
use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_monic_monomial_mul;
use tfhe::core_crypto::prelude::*;

use super::{KEY_BITS, Keystream, THRESHOLD, Tap, Taps, XOR_TAPS};
use crate::Layout;
use crate::ciphertext::LweSample;
use crate::container::Source;
use crate::error::Result;
use crate::external_product::{FourierGgsws, Multiplier};
use crate::ggsw::GgswList;
use crate::glwe::GlweParams;

const GLWE: GlweParams = GlweParams::FILIP;
const N: usize = GLWE.degree;

/// The key bits that are read at a time, so that the file is never held whole.
const BATCH: usize = 256;

/// Each key bit as a GGSW ciphertext (Algorithm 3), in the Fourier domain. Each is a list of its
/// own, so that they can be transformed in parallel.
pub(crate) struct EncryptedFilipKey(Vec<FourierGgsws>);

impl EncryptedFilipKey {
    pub(crate) fn read(source: &mut Source<'_>) -> Result<Self> {
        let mut bits = Vec::with_capacity(KEY_BITS);
        for first in (0..KEY_BITS).step_by(BATCH) {
            let list = GgswList::read(source, GLWE, first..first + BATCH)?;
            bits.par_extend((0..BATCH).into_par_iter().map(|bit| list.to_tfhe(bit..bit + 1)));
        }
        Ok(Self(bits))
    }

    /// Algorithm 7, for each value of `bytes`, which lie at `offset` in their file.
    pub(crate) fn transcipher(
        &self,
        keystream: &Keystream,
        layout: Layout,
        offset: u64,
        bytes: &[u8],
    ) -> Vec<LweSample> {
        let value = |scratch: &mut Scratch, position| {
            let (index, digit) = layout.locate(position);
            let mut value = LweSample::zero();
            for place in 0..digit.bits {
                let (bit, weight) = (digit.shift + place, layout.encoding().unit() << place);
                let taps = keystream.taps(offset + index as u64, bit);
                let mut term = self.filter(&taps, weight, scratch);
                if bytes[index] >> bit & 1 == 1 {
                    term = term.negated().plus(weight);
                }
                value.add_multiple(1, &term);
            }
            value
        };
        let positions = 0..bytes.len() * layout.values_per_byte();
        positions.into_par_iter().map_init(Scratch::new, value).collect()
    }

    /// Algorithm 6: one keystream bit times `weight`, in 144 external products.
    fn filter(&self, taps: &Taps, weight: u64, scratch: &mut Scratch) -> LweSample {
        let table = test_polynomial(weight);
        let mut accumulator = vec![0; GLWE.glwe_len()];
        for tap in &taps[..XOR_TAPS] {
            self.xor(&mut accumulator, &table, tap, scratch);
        }
        lift_to_exponent(&mut accumulator, &table, scratch);
        for tap in &taps[XOR_TAPS..] {
            self.count(&mut accumulator, tap, scratch);
        }
        GLWE.extract(&accumulator, 0)
    }

    /// Algorithm 1: turns an encryption of u·m, for a bit m, into one of u·(m XOR tap), as
    /// c + (u - 2c)·k.
    fn xor(&self, accumulator: &mut [u64], table: &[u64], tap: &Tap, scratch: &mut Scratch) {
        for ((operand, word), u) in scratch.operand.iter_mut().zip(&mut *accumulator).zip(table) {
            if tap.whitened {
                *word = u.wrapping_sub(*word);
            }
            *operand = u.wrapping_sub(*word << 1);
        }
        scratch.add_product(accumulator, &self.0[tap.position]);
    }

    /// Counts one of the threshold's taps, by multiplying c by X^(2·tap). A whitened tap is 1 - k,
    /// so c is multiplied by X^2 first, and a set k undoes that.
    fn count(&self, accumulator: &mut [u64], tap: &Tap, scratch: &mut Scratch) {
        scratch.load_rotated(accumulator, 2);
        if tap.whitened {
            accumulator.swap_with_slice(&mut scratch.operand);
        }
        slice_algorithms::slice_wrapping_sub_assign(&mut scratch.operand, accumulator);
        scratch.add_product(accumulator, &self.0[tap.position]);
    }
}

/// Algorithm 2: turns an encryption of u·b, for a bit b, into one of u·X^b, as (X - 1)·c + u.
fn lift_to_exponent(accumulator: &mut [u64], table: &[u64], scratch: &mut Scratch) {
    scratch.load_rotated(accumulator, 1);
    for ((word, rotated), u) in accumulator.iter_mut().zip(&scratch.operand).zip(table) {
        *word = rotated.wrapping_sub(*word).wrapping_add(*u);
    }
}

/// The u of Algorithm 5. If the XOR's taps have parity b and w of the threshold's are set, the
/// constant term of u·X^(b + 2w) is `weight`·(b XOR (w ≥ 32)).
fn test_polynomial(weight: u64) -> Vec<u64> {
    GLWE.trivial(|coefficient| {
        let exponent = (N - coefficient) % N;
        let set = (exponent % 2 == 1) != (exponent / 2 >= THRESHOLD.into());
        // X^N is -1. The one coefficient that does not wrap, for exponent 0, is 0 anyway.
        if set { weight.wrapping_neg() } else { 0 }
    })
}

/// One thread's working memory.
struct Scratch {
    multiplier: Multiplier,
    /// The GLWE side of the next external product.
    operand: Vec<u64>,
}

impl Scratch {
    fn new() -> Self {
        Self { multiplier: Multiplier::new(GLWE), operand: vec![0; GLWE.glwe_len()] }
    }

    fn load_rotated(&mut self, glwe: &[u64], exponent: usize) {
        for (output, input) in self.operand.chunks_mut(N).zip(glwe.chunks(N)) {
            polynomial_wrapping_monic_monomial_mul(
                &mut Polynomial::from_container(output),
                &Polynomial::from_container(input),
                MonomialDegree(exponent),
            );
        }
    }

    fn add_product(&mut self, accumulator: &mut [u64], key_bit: &FourierGgsws) {
        self.multiplier.add_product(accumulator, key_bit, 0, &self.operand);
    }
}

#[cfg(test)]
mod tests {
    use super::super::filter;
    use super::super::tests::steer;
    use super::*;
    use crate::tests::deviation;
    use crate::{Cipher, SecretKey};

    /// The real filter at the real parameters. Only the key is cut, to the 144 bits in use.
    #[test]
    fn the_filter_is_right_around_the_threshold_and_at_the_extremes() {
        let secret = SecretKey::new_from_seed(Cipher::Filip, &[5; 32]);
        let bits = &secret.cipher_bits[..144];
        let list = GgswList::encrypt(GLWE, &secret, bits, 0);
        let key = EncryptedFilipKey((0..144).map(|bit| list.to_tfhe(bit..bit + 1)).collect());
        let taps = std::array::from_fn(|i| Tap { position: i * 5 % 144, whitened: false });

        let (mut scratch, unit) = (Scratch::new(), 1 << 55);
        let cases =
            [0, 1, 2, 41, 80, 81].map(|ones| [0, 1, 30, 31, 32, 33, 62, 63].map(|w| (ones, w)));
        let noise = deviation(cases.as_flattened().iter().map(|&(ones, weight)| {
            let taps = steer(taps, bits, ones, weight);
            let phase = key.filter(&taps, unit, &mut scratch).phase(&secret.tfhe_bits);
            let error = phase.wrapping_sub(u64::from(filter(bits, &taps)) * unit);
            assert!((error as i64).unsigned_abs() < unit / 8, "{ones} ones, weight {weight}");
            error
        }));
        assert!((-17.0..-15.3).contains(&noise), "the noise is 2^{noise}");
    }
}
