//! A key switch that expands its masks from their seed as it goes (MOSFHET, section 4.2).

use chacha20::ChaCha20Rng;
use oprf_kernel::lanes::{Lanes, Words};
use oprf_kernel::{Backend, Job, WordMatrix, key_noise};
use oprf_transcipher::internal::Switch;
use rand::{Rng, RngExt, SeedableRng};

const SWITCH: Switch = Switch::TABLES;
/// The words of a ciphertext under the small key.
pub(crate) const LEN: usize = SWITCH.dimension + 1;

type Row = [Words; LEN.div_ceil(16)];

/// Where the masks come from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Generator {
    ChaCha20,
    /// Sixteen of xoshiro128++ side by side. It is the paper's fastest, and not cryptographic.
    Xoshiro,
}

/// A key switching key modulo 2^32, without its masks.
pub(crate) struct SeededKey {
    generator: Generator,
    seed: [u8; 32],
    bodies: Vec<u32>,
}

impl SeededKey {
    pub(crate) fn new(generator: Generator, large: &[u64], small: &[u8]) -> Self {
        let mut rng = rand::rng();
        let mut key = Self { generator, seed: rng.random(), bodies: Vec::new() };
        let mut masks = Masks::new(&key);
        for row in 0..SWITCH.rows() {
            let terms = masks.next().as_flattened().iter().zip(small);
            let product = terms.fold(0_u32, |sum, (a, &bit)| sum.wrapping_add(a * u32::from(bit)));
            let message = large[row / SWITCH.levels] * SWITCH.weight(row);
            let noisy = message.wrapping_add_signed(key_noise(rng.random())) as u32;
            key.bodies.push(product.wrapping_add(noisy << (32 - SWITCH.modulus_bits)));
        }
        key
    }

    /// The same key as the product keeps it.
    pub(crate) fn expanded(&self) -> WordMatrix {
        let mut masks = Masks::new(self);
        let rows: Vec<Row> = self.bodies.iter().map(|&body| *masks.next_with(body)).collect();
        WordMatrix::new(Backend::detect(), rows.len(), LEN, |row, words| {
            let pairs = words.iter_mut().zip(rows[row].as_flattened());
            pairs.for_each(|(word, &value)| *word = u64::from(value) << 32);
        })
    }

    /// As [`WordMatrix::multiply`].
    pub(crate) fn multiply(&self, digits: &[i8]) -> Vec<u32> {
        Backend::detect().dispatch(Multiply { key: self, digits })
    }
}

struct Multiply<'a> {
    key: &'a SeededKey,
    digits: &'a [i8],
}

impl Job for Multiply<'_> {
    type Output = Vec<u32>;

    fn run<L: Lanes>(self, lanes: L) -> Vec<u32> {
        let mut sums: Vec<Row> = vec![[[0; _]; _]; self.digits.len() / SWITCH.rows()];
        let mut masks = Masks::new(self.key);
        lanes.vectorize(
            #[inline(always)]
            || {
                for (index, &body) in self.key.bodies.iter().enumerate() {
                    let row = masks.next_with(body);
                    for (sums, digits) in sums.iter_mut().zip(self.digits.chunks(SWITCH.rows())) {
                        let digit = digits[index] as u32;
                        for (sums, words) in sums.iter_mut().zip(row) {
                            lanes.add_multiple(sums, digit, words);
                        }
                    }
                }
            },
        );
        sums.iter().flat_map(|row| &row.as_flattened()[..LEN]).copied().collect()
    }
}

struct Masks {
    generator: Generator,
    chacha: ChaCha20Rng,
    xoshiro: [Words; 4],
    row: Row,
}

impl Masks {
    fn new(key: &SeededKey) -> Self {
        let mut chacha = ChaCha20Rng::from_seed(key.seed);
        Self { generator: key.generator, xoshiro: chacha.random(), chacha, row: [[0; _]; _] }
    }

    #[inline(always)]
    fn next(&mut self) -> &mut Row {
        match self.generator {
            Generator::ChaCha20 => {
                let mut bytes = [[0; 4]; LEN];
                self.chacha.fill_bytes(bytes.as_flattened_mut());
                for (word, bytes) in self.row.as_flattened_mut().iter_mut().zip(&bytes) {
                    *word = u32::from_le_bytes(*bytes);
                }
            }
            Generator::Xoshiro => {
                let [mut a, mut b, mut c, mut d] = self.xoshiro;
                for words in &mut self.row {
                    for (i, word) in words.iter_mut().enumerate() {
                        *word = a[i].wrapping_add(d[i]).rotate_left(7).wrapping_add(a[i]);
                        let (ac, bd) = (a[i] ^ c[i], b[i] ^ d[i]);
                        (a[i], b[i], c[i], d[i]) =
                            (a[i] ^ bd, b[i] ^ ac, ac ^ (b[i] << 9), bd.rotate_left(11));
                    }
                }
                self.xoshiro = [a, b, c, d];
            }
        }
        &mut self.row
    }

    #[inline(always)]
    fn next_with(&mut self, body: u32) -> &Row {
        let row = self.next();
        row.as_flattened_mut()[SWITCH.dimension] = body;
        row
    }
}

/// The phase that one product with the key gives a ciphertext that has this body.
pub(crate) fn switched_phase(product: &[u32], body: u64, small: &[u8]) -> u64 {
    let words: Vec<_> = product.iter().map(|&word| u64::from(word) << 32).collect();
    let small: Vec<_> = small.iter().map(|&bit| u64::from(bit)).collect();
    body.wrapping_sub(crate::failure::phase(&words, &small))
}
