//! Random projection matrices, and the ways in which they are applied.

use p3_maybe_rayon::prelude::*;

use crate::primitives::field::Cubic;
use crate::primitives::secret;
use crate::primitives::transcript::Stream;

/// The rows of every projection.
pub(crate) const ROWS: usize = 256;

/// Vectors summed at a time. One strip of each fits the L1 cache.
const BLOCK: usize = 128;
/// Words of a vector that are summed in registers.
const STRIP: usize = 32;

/// [`ROWS`] rows of entries that are 0 with probability 1/2, and otherwise ±1.
pub(super) struct Matrix {
    columns: usize,
    entries: Vec<i8>,
}

impl Matrix {
    /// Row after row, each entry is one bit of the stream less the next.
    pub(super) fn new(seed: [u8; 32], columns: usize) -> Self {
        let mut bytes = vec![0; ROWS * columns / 4];
        Stream::new(seed).fill(&mut bytes);
        let four =
            |byte: u8| [0, 2, 4, 6].map(|i| (byte >> i & 1) as i8 - (byte >> (i + 1) & 1) as i8);
        let entries: Vec<_> = bytes.into_iter().map(four).collect();
        Self { columns, entries: entries.into_flattened() }
    }

    pub(super) fn row(&self, index: usize) -> &[i8] {
        &self.entries[index * self.columns..][..self.columns]
    }

    /// The product with a vector, modulo 2^64. The vector may be secret.
    pub(super) fn apply(&self, vector: &[i64]) -> zeroize::Zeroizing<Vec<i64>> {
        let mut product = secret((0..ROWS).map(|_| 0));
        product.par_iter_mut().enumerate().for_each(|(index, sum)| {
            let terms = self.row(index).iter().zip(vector).map(|(&e, v)| v.wrapping_mul(e.into()));
            *sum = terms.fold(0, i64::wrapping_add);
        });
        product
    }

    /// The sum of the rows, each times its factor.
    pub(super) fn combine_rows(&self, factors: &[Cubic]) -> Vec<Cubic> {
        const TASK: usize = 1024;
        let mut sums = vec![Cubic::ZERO; self.columns];
        sums.par_chunks_mut(TASK).enumerate().for_each(|(task, sums)| {
            for (index, &factor) in factors.iter().enumerate() {
                let multiples = [Cubic::ZERO, factor, Cubic::ZERO, Cubic::ZERO - factor];
                for (sum, &entry) in sums.iter_mut().zip(&self.row(index)[task * TASK..]) {
                    *sum += multiples[entry as usize & 3];
                }
            }
        });
        sums
    }

    /// For each row, the signed sum modulo 2^64 of one vector for each column. The vectors have
    /// `len` words, and are made only as they are needed.
    pub(super) fn signed_sums(
        &self,
        len: usize,
        vector: impl Fn(usize) -> Vec<i64> + Sync,
    ) -> Vec<Vec<i64>> {
        let strips = len.div_ceil(STRIP);
        let blocks = self.columns.div_ceil(BLOCK);
        // Each task has megabytes of sums, so a large pool gets no more than a few.
        let tasks = current_num_threads().min(8);
        let partial = (0..tasks).into_par_iter().map(|task| {
            let mut sums = vec![[[0; STRIP]; ROWS]; strips];
            let mut block = vec![[[0; STRIP]; BLOCK]; strips];
            for start in (task..blocks).step_by(tasks).map(|index| index * BLOCK) {
                let columns = start..self.columns.min(start + BLOCK);
                for (slot, column) in columns.clone().enumerate() {
                    for (strip, words) in block.iter_mut().zip(vector(column).chunks(STRIP)) {
                        strip[slot][..words.len()].copy_from_slice(words);
                    }
                }
                let signs: Vec<_> =
                    (0..ROWS).map(|row| Signs::new(&self.row(row)[columns.clone()])).collect();
                pulp::Arch::new().dispatch(AddBlock {
                    sums: &mut sums,
                    block: &block,
                    signs: &signs,
                });
            }
            sums
        });
        let partial: Vec<_> = partial.collect();
        let word = |row: usize, i: usize| {
            partial.iter().map(|sums| sums[i / STRIP][row][i % STRIP]).fold(0, i64::wrapping_add)
        };
        (0..ROWS).map(|row| (0..len).map(|i| word(row, i)).collect()).collect()
    }
}

/// Where one row has +1 and −1 within a block.
struct Signs {
    plus: Vec<u8>,
    minus: Vec<u8>,
}

impl Signs {
    fn new(entries: &[i8]) -> Self {
        let slots =
            |sign| (0..entries.len() as u8).filter(|&i| entries[i as usize] == sign).collect();
        Self { plus: slots(1), minus: slots(-1) }
    }
}

/// Plain loops, which the compiler widens to the vector unit that `pulp` finds.
struct AddBlock<'a> {
    sums: &'a mut [[[i64; STRIP]; ROWS]],
    block: &'a [[[i64; STRIP]; BLOCK]],
    signs: &'a [Signs],
}

impl pulp::WithSimd for AddBlock<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        for (sums, block) in self.sums.iter_mut().zip(self.block) {
            for (stored, signs) in sums.iter_mut().zip(self.signs) {
                let mut sum = *stored;
                for &slot in &signs.plus {
                    for (sum, &word) in sum.iter_mut().zip(&block[usize::from(slot) % BLOCK]) {
                        *sum = sum.wrapping_add(word);
                    }
                }
                for &slot in &signs.minus {
                    for (sum, &word) in sum.iter_mut().zip(&block[usize::from(slot) % BLOCK]) {
                        *sum = sum.wrapping_sub(word);
                    }
                }
                *stored = sum;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::field::from_signed;

    #[test]
    fn entries_have_the_distribution_of_the_lemma() {
        let matrix = Matrix::new([1; 32], 4096);
        for (entry, probability) in [(-1, 0.25), (0, 0.5), (1, 0.25)] {
            let count = matrix.entries.iter().filter(|&&e| e == entry).count();
            assert!((count as f64 / matrix.entries.len() as f64 - probability).abs() < 0.003);
        }
    }

    #[test]
    fn the_fast_products_agree_with_the_definition() {
        // Neither a whole number of blocks, nor of strips.
        let (columns, len) = (1100, 37);
        let matrix = Matrix::new([2; 32], columns);
        let vector = |column: usize| -> Vec<i64> {
            let mut stream = Stream::new([column as u8; 32]);
            (0..len).map(|_| (stream.element().value ^ column as u64) as i64).collect()
        };
        let vectors: Vec<_> = (0..columns).map(vector).collect();
        let sums = matrix.signed_sums(len, vector);
        for word in 0..len {
            let across: Vec<_> = vectors.iter().map(|vector| vector[word]).collect();
            assert_eq!(*matrix.apply(&across), sums.iter().map(|s| s[word]).collect::<Vec<_>>());
        }

        let factors = Stream::new([3; 32]).vectors(ROWS);
        for (column, &sum) in matrix.combine_rows(&factors).iter().enumerate() {
            let entries: Vec<_> =
                (0..ROWS).map(|r| from_signed(matrix.row(r)[column].into())).collect();
            assert_eq!(sum, Cubic::dot(&factors, &entries));
        }
    }
}
