//! The PRF at the paper's dimensions. Matrices are lists of columns, one value to a byte.

use rand::{Rng, RngExt};

pub(crate) const INPUT_BITS: usize = 128;
pub(crate) const PARITY_TRITS: usize = 64;
/// The encoded input and the constant 1.
pub(crate) const KEY_COLUMNS: usize = INPUT_BITS + 2 * PARITY_TRITS + 1;
pub(crate) const HIDDEN_BITS: usize = 256;
pub(crate) const OUTPUT_TRITS: usize = 128;

pub(crate) type Matrix = Vec<Vec<u8>>;

pub(crate) struct Public {
    pub(crate) parity: Matrix,
    pub(crate) output_code: Matrix,
}

impl Public {
    /// The input's bits, its parity trits as two bits each, and a constant 1.
    pub(crate) fn encode(&self, input: &[u8]) -> Vec<u8> {
        let parity =
            apply(&self.parity, input, 3).into_iter().flat_map(|trit| [trit % 2, trit / 2]);
        input.iter().copied().chain(parity).chain([1]).collect()
    }
}

pub(crate) struct WeakPrf {
    pub(crate) public: Public,
    key: Matrix,
}

impl WeakPrf {
    pub(crate) fn random(rng: &mut impl Rng) -> Self {
        let mut matrix = |rows: usize, columns: usize, modulus: u8| -> Matrix {
            (0..columns)
                .map(|_| (0..rows).map(|_| rng.random_range(0..modulus)).collect())
                .collect()
        };
        let public = Public {
            parity: matrix(PARITY_TRITS, INPUT_BITS, 3),
            output_code: matrix(OUTPUT_TRITS, HIDDEN_BITS, 3),
        };
        Self { public, key: matrix(HIDDEN_BITS, KEY_COLUMNS, 2) }
    }

    /// The output modulo 3, before any hashing, which is what a client decrypts.
    pub(crate) fn evaluate(&self, input: &[u8]) -> Vec<u8> {
        assert!(input.iter().all(|&bit| bit < 2), "only well-formed queries are answered");
        apply(&self.public.output_code, &apply(&self.key, &self.public.encode(input), 2), 3)
    }

    pub(crate) fn has_key(&self, key: &Matrix) -> bool {
        self.key == *key
    }
}

/// The sum of the columns that `bits` selects.
pub(crate) fn apply(matrix: &Matrix, bits: &[u8], modulus: u16) -> Vec<u8> {
    let mut sums = vec![0; matrix[0].len()];
    for (column, _) in matrix.iter().zip(bits).filter(|(_, bit)| **bit == 1) {
        sums.iter_mut().zip(column).for_each(|(sum, &entry)| *sum += u16::from(entry));
    }
    sums.iter().map(|sum| (sum % modulus) as u8).collect()
}
