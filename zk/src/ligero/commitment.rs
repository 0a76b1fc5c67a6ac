//! The prover's commitment to one phase.
//!
//! Codewords are hashed one coset at a time and dropped. Opened columns are evaluated again from
//! the coefficients, which take a sixteenth of the memory.

use p3_maybe_rayon::prelude::*;
use sha2::Digest;
use zeroize::Zeroizing;

use super::code::{CAP, EXPANSION, ReedSolomon, Salt};
use super::proof::ColumnOpening;
use crate::primitives::field::{ELEMENT_LEN, Element, dot};
use crate::primitives::merkle::{Hash, Tree, leaf_hasher};

/// Rows hashed together: one block of SHA-256 for each column.
const ROWS_AT_ONCE: usize = 8;

pub(super) type Polynomial = Zeroizing<Vec<Element>>;

pub(super) struct Commitment {
    /// The coefficients of each row.
    pub(super) rows: Vec<Polynomial>,
    salts: Zeroizing<Vec<Salt>>,
    tree: Tree,
}

impl Commitment {
    pub(super) fn new(
        code: &ReedSolomon,
        rows: Vec<Polynomial>,
        salts: Zeroizing<Vec<Salt>>,
    ) -> Self {
        let parts = (0..EXPANSION).into_par_iter().zip(salts.par_chunks(code.dimension()));
        let leaves = parts.flat_map_iter(|(part, salts)| hash_part(code, &rows, part, salts));
        let tree = Tree::new(leaves.collect(), CAP);
        Self { rows, salts, tree }
    }

    pub(super) fn cap(&self) -> &[Hash] {
        self.tree.cap()
    }

    /// `powers` are those of the column's point.
    pub(super) fn open(&self, column: usize, powers: &[Element]) -> ColumnOpening {
        let values = self.rows.iter().map(|row| dot(row, powers)).collect();
        ColumnOpening { salt: self.salts[column], values, path: self.tree.path(column) }
    }
}

fn hash_part(code: &ReedSolomon, rows: &[Polynomial], part: usize, salts: &[Salt]) -> Vec<Hash> {
    let powers = code.part_powers(part);
    let mut hashers: Vec<_> = salts.iter().map(|salt| leaf_hasher(salt)).collect();
    let mut block = Zeroizing::new([[0; ELEMENT_LEN]; ROWS_AT_ONCE]);
    for rows in rows.chunks(ROWS_AT_ONCE) {
        let encoded: Vec<_> = rows.iter().map(|row| code.encode_part(row, &powers)).collect();
        for (column, hasher) in hashers.iter_mut().enumerate() {
            for (bytes, row) in block.iter_mut().zip(&encoded) {
                *bytes = row[column].value.to_le_bytes();
            }
            hasher.update(block[..rows.len()].as_flattened());
        }
    }
    // In place, so that each hasher is wiped where it lies.
    hashers.iter_mut().map(|hasher| hasher.finalize_reset().into()).collect()
}
