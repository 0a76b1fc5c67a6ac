//! The three shapes of GLWE ciphertext in use, all under one secret of 2,048 bits.
//!
//! Read the secret as s(X) modulo X^2048 + 1, and write s(X) = Σ X^i·s_i(X^k). The s_i are the
//! key of rank k. A GLWE sample under them is one of the k components of a ring sample under s, so
//! using all three shapes assumes no more than the ring problem does.

use oprf_kernel::{Gadget, Shape};
use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_wrapping_monic_monomial_div;
use tfhe::core_crypto::prelude::*;
use zeroize::Zeroizing;

use crate::Ciphertext;
use crate::ciphertext::LweSample;

/// Keys are made modulo 2 to this power, and then used in the top bits of 64-bit words.
pub const MODULUS_BITS: u32 = 50;

/// A GLWE shape with its gadget.
#[derive(Clone, Copy, Debug)]
pub struct GlweParams {
    /// The polynomials in a mask, k.
    pub rank: usize,
    /// The coefficients in a polynomial, N.
    pub degree: usize,
    /// The digits of the gadget.
    pub levels: usize,
    /// The bits in a digit.
    pub base_log: u32,
}

impl GlweParams {
    /// For the LWR cipher. This is the smallest N that leaves the LWR problem enough rounding
    /// noise, and so the fastest.
    pub const LWR: Self = Self { rank: 4, degree: 512, levels: 1, base_log: 23 };
    /// For FiLIP. With rank 4 its key would take 1.7 GB of memory, and with rank 1 an upload of
    /// 419 MB.
    pub const FILIP: Self = Self { rank: 2, degree: 1024, levels: 1, base_log: 23 };
    /// For a bootstrap key. Reading many tables from one rotation multiplies its noise, which takes
    /// a second level.
    pub const BOOTSTRAP: Self = Self { rank: 1, degree: 2048, levels: 2, base_log: 15 };
    /// For a table key. A circuit bootstrap multiplies the rotation's noise by 2^14, which takes a
    /// third level.
    pub const TABLES: Self = Self { levels: 3, base_log: 11, ..Self::BOOTSTRAP };

    /// The words in a GLWE ciphertext.
    pub fn glwe_len(self) -> usize {
        (self.rank + 1) * self.degree
    }

    pub(crate) fn ggsw_rows(self) -> usize {
        (self.rank + 1) * self.levels
    }

    pub(crate) fn ggsw_len(self) -> usize {
        self.ggsw_rows() * self.glwe_len()
    }

    /// The noiseless GLWE ciphertext of the polynomial with these coefficients.
    pub fn trivial(self, coefficient: impl Fn(usize) -> u64) -> Vec<u64> {
        let mask = std::iter::repeat_n(0, self.rank * self.degree);
        mask.chain((0..self.degree).map(coefficient)).collect()
    }

    /// The key's polynomials in this shape, one after the other.
    pub(crate) fn split_key(self, key: &[u8]) -> Zeroizing<Vec<u8>> {
        Zeroizing::new((0..key.len()).map(|index| key[self.key_position(index)]).collect())
    }

    /// One coefficient of a GLWE ciphertext, as an LWE ciphertext under the whole secret.
    pub fn extract(self, glwe: &[u64], coefficient: usize) -> LweSample {
        let native = CiphertextModulus::new_native();
        let glwe = GlweCiphertext::from_container(glwe, self.polynomial_size(), native);
        let mut lwe = LweCiphertext::new(0, LweSize(Ciphertext::DIMENSION + 1), native);
        extract_lwe_sample_from_glwe_ciphertext(&glwe, &mut lwe, MonomialDegree(coefficient));

        let mut sample = LweSample::zero().plus(*lwe.get_body().data);
        for (index, &word) in lwe.get_mask().as_ref().iter().enumerate() {
            sample.0[self.key_position(index)] = word;
        }
        sample
    }

    /// Each polynomial divided by X^`exponent`.
    pub(crate) fn divided(self, polys: &[u64], exponent: usize) -> Vec<u64> {
        let mut quotients = vec![0; polys.len()];
        for (quotient, poly) in quotients.chunks_mut(self.degree).zip(polys.chunks(self.degree)) {
            polynomial_wrapping_monic_monomial_div(
                &mut Polynomial::from_container(quotient),
                &Polynomial::from_container(poly),
                MonomialDegree(exponent),
            );
        }
        quotients
    }

    /// Each polynomial p(X) as p(X^`exponent`), for an odd exponent.
    pub(crate) fn substituted(self, polys: &[u64], exponent: usize) -> Vec<u64> {
        let mut images = vec![0; polys.len()];
        for (image, poly) in images.chunks_mut(self.degree).zip(polys.chunks(self.degree)) {
            for (power, &word) in (0..).step_by(exponent).zip(poly) {
                let wraps = power & self.degree != 0;
                image[power & (self.degree - 1)] = if wraps { word.wrapping_neg() } else { word };
            }
        }
        images
    }

    fn key_position(self, index: usize) -> usize {
        index / self.degree + self.rank * (index % self.degree)
    }

    pub(crate) fn shape(self) -> Shape {
        Shape { rank: self.rank, degree: self.degree, modulus_bits: MODULUS_BITS }
    }

    pub(crate) fn gadget(self) -> Gadget {
        Gadget { levels: self.levels, base_bits: self.base_log }
    }

    pub(crate) fn polynomial_size(self) -> PolynomialSize {
        PolynomialSize(self.degree)
    }
}
