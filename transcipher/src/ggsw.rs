//! Lists of GGSW ciphertexts, of which only the bodies are stored.
//!
//! Ciphertext i takes its masks from stream i of a public seed. Its rows go by level, most
//! significant first, then by position. Modulus and noise are those of the OPRF's bootstrap keys.

use std::ops::Range;

use oprf_kernel::{Backend, PolyMatrix, bits, join_limbs, key_noise, split_limbs};
use rand_core::Rng;
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::container::{Sink, Source};
use crate::derive::{self, Seed};
use crate::error::Result;
use crate::external_product::FourierGgsws;
use crate::glwe::{GlweParams, MODULUS_BITS};

/// The ciphertexts that are made at a time.
const BATCH: usize = 64;

pub(crate) struct GgswEncryptor<'a> {
    params: GlweParams,
    pub(crate) key: Zeroizing<Vec<u8>>,
    column: PolyMatrix,
    pub(crate) masks: &'a Seed,
    noise: Zeroizing<Seed>,
}

impl<'a> GgswEncryptor<'a> {
    /// Never use the seeds for two ciphertexts of the same number: that would reveal the key.
    pub(crate) fn new(params: GlweParams, tfhe_key: &[u8], masks: &'a Seed, noise: &Seed) -> Self {
        let key = params.split_key(tfhe_key);
        let wide = Zeroizing::new(key.iter().map(|&bit| i32::from(bit)).collect::<Vec<_>>());
        let column = PolyMatrix::new(Backend::detect(), params.degree, 1, &wide);
        Self { params, key, column, masks, noise: Zeroizing::new(*noise) }
    }

    /// s(X)², for a key s of rank 1.
    pub(crate) fn key_squared(&self) -> Zeroizing<Vec<u64>> {
        let key = Zeroizing::new(self.key.iter().map(|&bit| i32::from(bit)).collect::<Vec<_>>());
        Zeroizing::new(self.column.multiply(&key).iter().map(|&value| value as u64).collect())
    }

    /// -s(X^`exponent`), for a key s of rank 1 and an odd exponent.
    pub(crate) fn key_image(&self, exponent: usize) -> Zeroizing<Vec<u64>> {
        let negative = self.key.iter().map(|&bit| u64::from(bit).wrapping_neg());
        let negative = Zeroizing::new(negative.collect::<Vec<_>>());
        Zeroizing::new(self.params.substituted(&negative, exponent))
    }

    /// Encrypts each of `messages`, which are 0 or 1.
    pub(crate) fn write(&self, messages: &[u8], sink: &mut Sink<'_>) -> Result<()> {
        let (len, mut bytes) = (stored_len(self.params, self.params.ggsw_rows()), Vec::new());
        for (first, batch) in (0..).step_by(BATCH).zip(messages.chunks(BATCH)) {
            bytes.resize(batch.len() * len, 0);
            bytes.par_chunks_mut(len).enumerate().for_each(|(index, bytes)| {
                self.encrypt(first + index, batch[index], bytes);
            });
            sink.write(&bytes)?;
        }
        Ok(())
    }

    /// Encrypts polynomials and not bits. Each ciphertext has `polys` rows at each level.
    /// `message(i)` gives the polynomials of the i-th, and each level holds them times its weight.
    /// `numbers` are the ciphertexts' places in their file, which pick their masks and noise.
    pub(crate) fn polynomials(
        &self,
        numbers: Range<usize>,
        polys: usize,
        message: impl Fn(usize) -> Zeroizing<Vec<u64>> + Sync,
    ) -> GgswList {
        let (params, first, rows) = (self.params, numbers.start, polys * self.params.levels);
        let mut bodies = vec![0; numbers.len() * stored_len(params, rows)];
        bodies.par_chunks_mut(stored_len(params, rows)).enumerate().for_each(|(index, bytes)| {
            let message = message(index);
            self.seal(first + index, rows, bytes, |row, body| {
                let weight = params.gadget().weight(row / polys, MODULUS_BITS);
                for (word, term) in body.iter_mut().zip(&message[row % polys * params.degree..]) {
                    *word = word.wrapping_add(term.wrapping_mul(weight));
                }
            });
        });
        GgswList { params, rows, masks: *self.masks, first, bodies }
    }

    fn encrypt(&self, index: usize, message: u8, bytes: &mut [u8]) {
        let params = self.params;
        self.seal(index, params.ggsw_rows(), bytes, |row, body| {
            let (level, position) = (row / (params.rank + 1), row % (params.rank + 1));
            let term = u64::from(message) * params.gadget().weight(level, MODULUS_BITS);
            match self.key.chunks(params.degree).nth(position) {
                Some(key) => body.iter_mut().zip(key).for_each(|(word, &bit)| {
                    *word = word.wrapping_sub(term * u64::from(bit));
                }),
                None => body[0] = body[0].wrapping_add(term),
            }
        });
    }

    /// Packs the bodies of ciphertext `index` into `bytes`. `add_message(row, body)` adds the
    /// plaintext of each row.
    fn seal(
        &self,
        index: usize,
        rows: usize,
        bytes: &mut [u8],
        add_message: impl Fn(usize, &mut [u64]),
    ) {
        let masks = masks(self.params, rows, self.masks, index);
        let mut bodies = Zeroizing::new(join_limbs(&self.column.multiply(&split_limbs(&masks))));
        for (row, body) in bodies.chunks_mut(self.params.degree).enumerate() {
            add_message(row, body);
        }
        let mut random = Zeroizing::new(vec![0; bodies.len()]);
        derive::stream(&self.noise, index as u64).fill_bytes(&mut random);
        let noisy = bodies.iter().zip(random.iter());
        let noisy = noisy.map(|(word, &random)| word.wrapping_add_signed(key_noise(random)));
        bits::pack(noisy, MODULUS_BITS, bytes);
    }
}

/// The bytes of one stored ciphertext.
fn stored_len(params: GlweParams, rows: usize) -> usize {
    bits::packed_len(rows * params.degree, MODULUS_BITS)
}

/// Stored ciphertexts, each expanded when it is asked for.
#[derive(Debug)]
pub struct GgswList {
    pub(crate) params: GlweParams,
    /// The GLWE ciphertexts in each.
    rows: usize,
    masks: Seed,
    /// The number of the first ciphertext in its file.
    first: usize,
    bodies: Vec<u8>,
}

impl GgswList {
    /// The bytes that the list takes in a file.
    pub fn stored_len(&self) -> usize {
        self.bodies.len()
    }

    /// Reads the next ciphertexts of a file, which have these numbers in it.
    pub(crate) fn read(
        source: &mut Source<'_>,
        params: GlweParams,
        numbers: Range<usize>,
    ) -> Result<Self> {
        Self::read_rows(source, params, params.ggsw_rows(), numbers)
    }

    /// As [`Self::read`], for ciphertexts of any number of rows.
    pub(crate) fn read_rows(
        source: &mut Source<'_>,
        params: GlweParams,
        rows: usize,
        numbers: Range<usize>,
    ) -> Result<Self> {
        let (first, mut bodies) = (numbers.start, Vec::new());
        for _ in numbers {
            bodies.extend_from_slice(source.exactly(stored_len(params, rows))?);
        }
        Ok(Self { params, rows, masks: source.header.nonce, first, bodies })
    }

    pub(crate) fn write(&self, sink: &mut Sink<'_>) -> Result<()> {
        sink.write(&self.bodies)
    }

    pub(crate) fn count(&self) -> usize {
        self.bodies.len() / stored_len(self.params, self.rows)
    }

    /// Some of the ciphertexts, ready for tfhe.
    pub(crate) fn to_tfhe(&self, indices: Range<usize>) -> FourierGgsws {
        let expand = |index, words: &mut [u64]| self.expand(indices.start + index, words);
        FourierGgsws::new(self.params, indices.len(), expand)
    }

    /// Writes one ciphertext in the top bits of `words`.
    pub(crate) fn expand(&self, index: usize, words: &mut [u64]) {
        let (params, len) = (self.params, stored_len(self.params, self.rows));
        let masks = masks(params, self.rows, &self.masks, self.first + index);
        let bodies = &self.bodies[index * len..][..len];
        let rows =
            words.chunks_mut(params.glwe_len()).zip(masks.chunks(params.rank * params.degree));
        for (row, (words, mask)) in rows.enumerate() {
            let body = (0..params.degree)
                .map(|i| bits::unpack(bodies, MODULUS_BITS, row * params.degree + i));
            let (mask_words, body_words) = words.split_at_mut(mask.len());
            let lift = |(word, value): (&mut u64, u64)| *word = value << (64 - MODULUS_BITS);
            mask_words.iter_mut().zip(mask.iter().copied()).for_each(lift);
            body_words.iter_mut().zip(body).for_each(lift);
        }
    }
}

/// The masks of all rows of one ciphertext.
fn masks(params: GlweParams, rows: usize, seed: &Seed, index: usize) -> Vec<u64> {
    let mut words = vec![[0; 8]; rows * params.rank * params.degree];
    derive::stream(seed, index as u64).fill_bytes(words.as_flattened_mut());
    words.into_iter().map(|word| u64::from_le_bytes(word) % (1 << MODULUS_BITS)).collect()
}

#[cfg(test)]
mod tests {
    use tfhe::core_crypto::prelude::*;

    use super::*;
    use crate::tests::LWR;

    /// Security rests on the noise being there, which no decryption would notice.
    #[test]
    fn tfhe_finds_fresh_noise_of_the_stated_size_in_every_row() {
        for params in
            [GlweParams::LWR, GlweParams::FILIP, GlweParams::BOOTSTRAP, GlweParams::TABLES]
        {
            let key: Vec<u64> =
                params.split_key(&LWR.tfhe_bits).iter().map(|&b| b.into()).collect();
            let key = GlweSecretKey::from_container(key, params.polynomial_size());
            let list = GgswList::encrypt(params, &LWR, &[0, 0], 0);
            let mut words = vec![0; 2 * params.ggsw_len()];
            words.chunks_mut(params.ggsw_len()).enumerate().for_each(|(i, w)| list.expand(i, w));

            let mut seen = std::collections::HashSet::new();
            for row in words.chunks(params.glwe_len()) {
                let native = CiphertextModulus::new_native();
                let glwe = GlweCiphertext::from_container(row, params.polynomial_size(), native);
                let mut phases = PlaintextList::new(0, PlaintextCount(params.degree));
                decrypt_glwe_ciphertext(&key, &glwe, &mut phases);
                let noise: Vec<i64> = phases.as_ref().iter().map(|&e| e as i64 >> 14).collect();
                assert!(noise.iter().all(|e| e.abs() <= 8));
                let variance =
                    noise.iter().map(|e| (e * e) as f64).sum::<f64>() / noise.len() as f64;
                assert!((variance / 21.5 - 1.0).abs() < 0.2, "the variance is {variance}");
                assert!(seen.insert(noise[..64].to_vec()) && seen.insert(vec![row[0] as i64]));
            }
        }
    }
}
