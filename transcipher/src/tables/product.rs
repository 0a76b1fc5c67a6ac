//! Products by the tensor product (section 3.3).

use rayon::prelude::*;
use tfhe::core_crypto::algorithms::polynomial_algorithms::polynomial_karatsuba_wrapping_mul;
use tfhe::core_crypto::prelude::Polynomial;

use super::TableKey;
use super::circuit::BATCH;
use super::ring_keys::{Link, RingKeys};
use crate::bootstrap::{GLWE, boxes, common_encoding};
use crate::ciphertext::LweSample;
use crate::error::{Result, require};
use crate::rotation::Rotate;
use crate::{Ciphertext, Encoding};

const N: usize = GLWE.degree;

impl TableKey {
    /// The product of each pair of values modulo 16, as a [nibble](Encoding::NIBBLE).
    ///
    /// A padded value takes one rotation, and its padding must be clear. Any other takes two. For
    /// all 8 bits of a product, [look it up](Self::look_up).
    ///
    /// The outputs of [`apply`](Self::apply) and [`look_up`](Self::look_up) are far noisier than
    /// the ciphers', and this misreads them far more often than 2^-128. Look their product up.
    ///
    /// # Errors
    ///
    /// If a value is under another key, if the sides differ in length, or if the values of one
    /// side differ in encoding or have more than 4 bits (5 with their padding).
    pub fn multiply(&self, left: &[Ciphertext], right: &[Ciphertext]) -> Result<Vec<Ciphertext>> {
        require(left.len() == right.len(), "both sides must have the same number of values")?;
        common_encoding(self.id, left)?;
        common_encoding(self.id, right)?;

        let batch = BATCH * rayon::current_num_threads();
        let products = left.chunks(batch).zip(right.chunks(batch)).flat_map(|(left, right)| {
            self.ring_keys.multiply(&self.refresh(left), &self.refresh(right), Encoding::NIBBLE)
        });
        Ok(products.map(|sample| sample.labelled(Encoding::NIBBLE, self.id)).collect())
    }

    /// The values as nibbles with the noise of one rotation. The ciphers' own is far too much for a
    /// tensor product.
    fn refresh(&self, values: &[Ciphertext]) -> Vec<LweSample> {
        let boxes = boxes(values[0].encoding);
        let value = |power: usize| boxes[power * boxes.len() / N].unwrap_or(0) as u64;
        let identity = GLWE.trivial(|power| value(power) * Encoding::NIBBLE.unit());
        let inputs = self.bootstrapper.switch(&self.bootstrapper.in_boxes(values), 1);
        let rotated = self.bootstrapper.rotation.rotate(&identity, &inputs);
        rotated.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, 0)).collect()
    }
}

impl RingKeys {
    /// The product of each pair (Algorithm 10). Its noise is the inputs' times about 13 times the
    /// encoding's modulus.
    pub fn multiply(
        &self,
        left: &[LweSample],
        right: &[LweSample],
        encoding: Encoding,
    ) -> Vec<LweSample> {
        let (left, right, len) = (self.to_ring(left), self.to_ring(right), GLWE.glwe_len());
        let pairs = left.par_chunks(len).zip(right.par_chunks(len));
        let (linear, squares): (Vec<_>, Vec<_>) =
            pairs.map(|(left, right)| tensor(left, right, encoding.width())).unzip();
        let mut squares = squares.concat();
        self.switch(&mut squares, &[Link::TimesKey]);
        let relinearise = |(mut linear, square): (LweSample, &[u64])| {
            linear.add_multiple(1, &GLWE.extract(square, 0));
            linear
        };
        linear.into_iter().zip(squares.chunks(len)).map(relinearise).collect()
    }
}

/// The tensor product of two ring ciphertexts, times 2^`width`, in two parts. The sample is the
/// constant term of the part that is linear in the key. The ring ciphertext has the factor of the
/// key's square as its mask, and no body.
fn tensor(left: &[u64], right: &[u64], width: u8) -> (LweSample, Vec<u64>) {
    let [left, right] = [left, right].map(top_halves);
    let sum = |glwe: &[u64]| Vec::from_iter((0..N).map(|i| glwe[i].wrapping_add(glwe[N + i])));
    let product = |left: &[u64], right: &[u64]| -> Vec<u64> {
        let mut product = Polynomial::from_container(vec![0; N]);
        let (left, right) = (Polynomial::from_container(left), Polynomial::from_container(right));
        polynomial_karatsuba_wrapping_mul(&mut product, &left, &right);
        product.iter().map(|word| word << width).collect()
    };
    let (mut masks, bodies) = (product(&left[..N], &right[..N]), product(&left[N..], &right[N..]));
    let mut linear = product(&sum(&left), &sum(&right));
    for ((word, mask), body) in linear.iter_mut().zip(&masks).zip(&bodies) {
        *word = word.wrapping_sub(*mask).wrapping_sub(*body);
    }
    linear.extend(bodies);
    masks.resize(GLWE.glwe_len(), 0);
    (GLWE.extract(&linear, 0), masks)
}

/// Rounds words to 32 bits, so that a product of two is a whole word.
///
/// Each error is carried into the next word. The key's bits have the mean 1/2, so errors that did
/// not cancel would add up, and make the product's noise ten times as large.
fn top_halves(words: &[u64]) -> Vec<u64> {
    let round = |error: &mut u64, word: &u64| {
        let exact = word.wrapping_add(*error);
        let half = (exact.wrapping_add(1 << 31) as i64 >> 32) as u64;
        *error = exact.wrapping_sub(half << 32);
        Some(half)
    };
    words.iter().scan(0, round).collect()
}
