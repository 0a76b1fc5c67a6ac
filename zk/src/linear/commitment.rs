//! The code, and the prover's commitment to its rows.

use std::sync::LazyLock;

use ark_ff::FftField;
use sha2::Digest;
use zeroize::Zeroizing;

use super::shape::{COSET_LEN, COSETS, DIMENSION, ROWS, SALT_LEN, SHIFT_ORDER};
use crate::primitives::field::{ELEMENT_LEN, Element, Vector, powers};
use crate::primitives::merkle::{self, Hash, Tree};
use crate::primitives::ntt::{Domain, root_of_unity};
use crate::primitives::transcript::Stream;

pub(super) type Salt = [u8; SALT_LEN];

/// The field's generator lies in no proper subgroup, so no coset meets the witnesses' points.
static CODE: LazyLock<Vec<Domain>> = LazyLock::new(|| {
    let shifts = powers(root_of_unity(SHIFT_ORDER), COSETS);
    shifts.iter().map(|&shift| Domain::coset(COSET_LEN, Element::GENERATOR * shift)).collect()
});

/// The point of a column. Columns go coset by coset.
pub(super) fn point(column: usize) -> Element {
    CODE[column / COSET_LEN].scrambled_point(column % COSET_LEN)
}

/// The position keeps one guess at a salt from being tried on many leaves.
pub(super) fn leaf(column: usize, salt: &Salt, values: &Vector<ROWS>) -> Hash {
    let mut bytes = [[0; ELEMENT_LEN]; ROWS];
    for (bytes, value) in bytes.iter_mut().zip(&values.0) {
        *bytes = value.value.to_le_bytes();
    }
    let hasher = merkle::leaf_hasher(salt).chain_update((column as u16).to_le_bytes());
    hasher.chain_update(bytes.as_flattened()).finalize().into()
}

/// Codewords are hashed one coset at a time and dropped. Opened columns are evaluated again.
pub(super) struct Commitment {
    /// The coefficients of all rows, lowest power first.
    pub(super) rows: Zeroizing<Vec<Vector<ROWS>>>,
    pub(super) salts: Zeroizing<Vec<Salt>>,
    pub(super) tree: Tree,
}

impl Commitment {
    pub(super) fn new(rows: Zeroizing<Vec<Vector<ROWS>>>, randomness: &mut Stream) -> Self {
        let mut salts = Zeroizing::new(vec![Salt::default(); COSETS * COSET_LEN]);
        randomness.fill(salts.as_flattened_mut());
        let mut leaves = Vec::with_capacity(salts.len());
        let mut columns = Zeroizing::new(vec![Vector::ZERO; COSET_LEN]);
        for coset in CODE.iter() {
            columns[..DIMENSION].copy_from_slice(&rows);
            columns[DIMENSION..].fill(Vector::ZERO);
            coset.evaluate_scrambled(&mut columns);
            for values in columns.iter() {
                leaves.push(leaf(leaves.len(), &salts[leaves.len()], values));
            }
        }
        Self { rows, salts, tree: Tree::new(leaves, COSETS) }
    }

    pub(super) fn column(&self, column: usize) -> Vector<ROWS> {
        Vector::dot(&self.rows, &powers(point(column), DIMENSION))
    }
}
