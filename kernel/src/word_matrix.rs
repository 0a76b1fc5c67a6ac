//! Matrix products modulo 2^32, which is what key switches and sums of LWE ciphertexts are.

use std::fmt;

use p3_maybe_rayon::prelude::*;
use zeroize::{Zeroize, Zeroizing};

use super::backend::{Backend, Job};
use super::lanes::{Lanes, Words};

/// Columns that are stored, and summed, together.
const PANEL: usize = size_of::<Words>() / size_of::<u32>();
/// Vectors that share one pass over a panel.
const VECTORS: usize = 6;
/// Rows of a panel that stay in L1 while all vectors pass over them.
const ROWS: usize = 128;

/// A matrix of words, such as the ciphertexts of a key switch, laid out to be read once a batch.
pub struct WordMatrix {
    backend: Backend,
    rows: usize,
    columns: usize,
    /// By band of `ROWS` rows, then panel, then row.
    panels: Vec<Words>,
}

impl WordMatrix {
    /// Takes the top 32 bits of the words that `write_row(row, words)` gives.
    pub fn new(
        backend: Backend,
        rows: usize,
        columns: usize,
        write_row: impl Fn(usize, &mut [u64]) + Sync,
    ) -> Self {
        let panel_count = columns.div_ceil(PANEL);
        let mut panels = vec![[0; PANEL]; rows * panel_count];
        panels.par_chunks_mut(ROWS * panel_count).enumerate().for_each(|(band, panels)| {
            let band_rows = panels.len() / panel_count;
            let mut words = Zeroizing::new(vec![0; columns]);
            for row in 0..band_rows {
                write_row(band * ROWS + row, &mut words);
                for (panel, words) in words.chunks(PANEL).enumerate() {
                    for (value, word) in panels[panel * band_rows + row].iter_mut().zip(words) {
                        *value = (word >> 32) as u32;
                    }
                }
            }
        });
        Self { backend, rows, columns, panels }
    }

    /// The bytes that it holds on the heap.
    pub fn memory(&self) -> usize {
        size_of_val(self.panels.as_slice())
    }

    /// Multiplies row vectors by the matrix. The work does not depend on their values.
    pub fn multiply(&self, vectors: &[i8]) -> Vec<u32> {
        let count = vectors.len() / self.rows;
        assert_eq!(vectors.len(), count * self.rows);
        let share = count.div_ceil(current_num_threads()).max(1).next_multiple_of(VECTORS);
        let mut products = vec![0; count * self.columns];
        products
            .par_chunks_mut(share * self.columns)
            .zip(vectors.par_chunks(share * self.rows))
            .for_each(|(products, vectors)| self.multiply_share(vectors, products));
        products
    }

    pub(super) fn multiply_share(&self, vectors: &[i8], products: &mut [u32]) {
        self.backend.dispatch(WordProducts { matrix: self, vectors, products });
    }
}

impl Zeroize for WordMatrix {
    fn zeroize(&mut self) {
        self.panels.zeroize();
    }
}

impl fmt::Debug for WordMatrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "WordMatrix({} x {})", self.rows, self.columns)
    }
}

struct WordProducts<'a> {
    matrix: &'a WordMatrix,
    vectors: &'a [i8],
    products: &'a mut [u32],
}

impl Job for WordProducts<'_> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let WordMatrix { rows, columns, ref panels, .. } = *self.matrix;
        let panel_count = columns.div_ceil(PANEL);
        let groups = (self.vectors.len() / rows).div_ceil(VECTORS);
        let mut weights = Zeroizing::new(vec![[0_u32; VECTORS]; groups * ROWS]);
        for (band, panels) in panels.chunks(ROWS * panel_count).enumerate() {
            for (index, vector) in self.vectors.chunks(rows).enumerate() {
                let weights = &mut weights[index / VECTORS * ROWS..][..ROWS];
                for (weight, &value) in weights.iter_mut().zip(&vector[band * ROWS..]) {
                    weight[index % VECTORS] = value as u32;
                }
            }
            for (panel, panel_rows) in panels.chunks(panels.len() / panel_count).enumerate() {
                for (weights, products) in
                    weights.chunks(ROWS).zip(self.products.chunks_mut(VECTORS * columns))
                {
                    let sums = lanes.vectorize(
                        #[inline(always)]
                        || weighted_sums(lanes, panel_rows, weights),
                    );
                    for (product, sums) in products.chunks_mut(columns).zip(sums) {
                        for (value, sum) in product[panel * PANEL..].iter_mut().zip(sums) {
                            *value = value.wrapping_add(sum);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn weighted_sums<L: Lanes>(
    lanes: L,
    rows: &[Words],
    weights: &[[u32; VECTORS]],
) -> [Words; VECTORS] {
    let mut sums = [[0_u32; PANEL]; VECTORS];
    for (row, weights) in rows.iter().zip(weights) {
        for vector in 0..VECTORS {
            lanes.add_multiple(&mut sums[vector], weights[vector], row);
        }
    }
    sums
}
