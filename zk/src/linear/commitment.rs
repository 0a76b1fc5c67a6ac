//! The code, and the prover's commitment to its rows.

use std::sync::LazyLock;

use ark_ff::FftField;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::parameters::{COSET_LEN, COSETS, DIMENSION, ROWS, SALT_LEN, SHIFT_ORDER};
use crate::primitives::digests::digests;
use crate::primitives::field::{ELEMENT_LEN, Element, Vector, powers};
use crate::primitives::merkle::{self, Hash, Tree};
use crate::primitives::ntt::{Domain, root_of_unity};
use crate::primitives::transcript::Stream;

pub(super) type Salt = [u8; SALT_LEN];

const LEAF_LEN: usize = 1 + SALT_LEN + 2 + ROWS * ELEMENT_LEN;

/// The cosets that a codeword lies on. Each is shifted by the field's generator, which lies in no
/// proper subgroup, so none meets the witnesses' points.
static CODE: LazyLock<Vec<Domain>> = LazyLock::new(|| {
    let shifts = powers(root_of_unity(SHIFT_ORDER), COSETS);
    shifts.iter().map(|&shift| Domain::coset(COSET_LEN, Element::GENERATOR * shift)).collect()
});

/// The point of a column. Columns go coset by coset.
pub(super) fn point(column: usize) -> Element {
    CODE[column / COSET_LEN].scrambled_point(column % COSET_LEN)
}

pub(super) fn leaf(column: usize, salt: &Salt, values: &Vector<ROWS>) -> Hash {
    Sha256::digest(leaf_message(column, salt, values)).into()
}

/// The position keeps one guess at a salt from being tried on many leaves.
fn leaf_message(column: usize, salt: &Salt, values: &Vector<ROWS>) -> [u8; LEAF_LEN] {
    let mut message = [merkle::LEAF; LEAF_LEN];
    let (position, elements) = message[1 + SALT_LEN..].split_at_mut(2);
    position.copy_from_slice(&(column as u16).to_le_bytes());
    for (bytes, value) in elements.as_chunks_mut().0.iter_mut().zip(&values.0) {
        *bytes = value.value.to_le_bytes();
    }
    message[1..][..SALT_LEN].copy_from_slice(salt);
    message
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
            let messages = (leaves.len()..).zip(columns.iter());
            leaves
                .extend(digests(messages.map(|(at, values)| leaf_message(at, &salts[at], values))));
        }
        Self { rows, salts, tree: Tree::new(leaves, COSETS) }
    }

    pub(super) fn column(&self, column: usize) -> Vector<ROWS> {
        Vector::dot(&self.rows, &powers(point(column), DIMENSION))
    }
}
