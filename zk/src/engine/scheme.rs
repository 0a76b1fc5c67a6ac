//! A Reed-Solomon code, and how its columns are hashed, chosen and opened.

use std::sync::OnceLock;

use ark_ff::{FftField, Field};
use sha2::{Digest, Sha256};

use super::merkle::{self, HASH_LEN, Hash};
use crate::error::Error;
use crate::primitives::field::{
    Cubic, ELEMENT_LEN, Element, powers, read_elements, write_elements,
};
use crate::primitives::ntt::{Domain, bit_reversed, root_of_unity};
use crate::primitives::transcript::Stream;

/// A proof system's way to commit. Columns go coset by coset.
pub(crate) struct Scheme {
    pub(crate) cosets: usize,
    pub(crate) coset_len: usize,
    /// Coset j is shifted by power j of the root of this order, and by the field's generator. That
    /// lies in no proper subgroup, so no column's point is a witness's.
    pub(crate) shift_order: usize,
    /// Whether a coset's columns are in bit-reversed order, as the transform leaves them.
    pub(crate) scrambled: bool,
    pub(crate) salt_len: usize,
    /// Whether a leaf hashes its column's number, in two bytes. Short salts need that, or one guess
    /// could be tried on many leaves.
    pub(crate) numbered: bool,
    /// Nodes in the level at which the Merkle tree ends.
    pub(crate) cap_len: usize,
    /// Whether committing uses the current rayon pool.
    pub(crate) threads: bool,
    /// Whether the prover keeps its codewords, which costs memory and makes openings free.
    pub(crate) keeps_codewords: bool,
    /// The cosets, which are made on first use.
    pub(crate) domains: OnceLock<Vec<Domain>>,
}

/// One column, and what ties it to the commitment.
pub(crate) struct Opening {
    pub(crate) salt: Vec<u8>,
    pub(crate) values: Vec<Element>,
    pub(crate) path: Vec<Hash>,
}

impl Opening {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.extend(&self.salt);
        write_elements(&self.values, out);
        out.extend(self.path.as_flattened());
    }
}

impl Scheme {
    pub(crate) fn columns(&self) -> usize {
        self.cosets * self.coset_len
    }

    pub(super) fn domains(&self) -> &[Domain] {
        self.domains.get_or_init(|| {
            let shifts = powers(root_of_unity(self.shift_order), self.cosets);
            let coset = |shift| Domain::coset(self.coset_len, Element::GENERATOR * shift);
            shifts.into_iter().map(coset).collect()
        })
    }

    /// Where a column's values are taken.
    pub(crate) fn point(&self, column: usize) -> Element {
        let index = column % self.coset_len;
        let index = if self.scrambled { index } else { bit_reversed(index, self.coset_len) };
        self.domains()[column / self.coset_len].scrambled_point(index)
    }

    /// The weights on `len` coefficients that sum a polynomial's values at some columns, each times
    /// its own weight. The columns must be scrambled, and `len` at most a coset's length.
    pub(crate) fn weights_on_coefficients(
        &self,
        weighted_columns: impl Iterator<Item = (usize, Cubic)>,
        len: usize,
    ) -> Vec<Cubic> {
        // On a coset of n points x, interpolating the values v·n·x^(n − 1) gives Σ v·x^j as
        // coefficient n − 1 − j.
        let size = self.coset_len as u64;
        let mut values = vec![Cubic::ZERO; self.columns()];
        for (column, weight) in weighted_columns {
            values[column] += weight * (self.point(column).pow([size - 1]) * Element::from(size));
        }
        let mut weights = vec![Cubic::ZERO; len];
        for (domain, values) in self.domains().iter().zip(values.chunks_mut(self.coset_len)) {
            domain.interpolate_scrambled(values);
            weights.iter_mut().zip(values.iter().rev()).for_each(|(sum, &term)| *sum += term);
        }
        weights
    }

    /// `count` different columns.
    pub(crate) fn distinct_columns(&self, challenge: [u8; 32], count: usize) -> Vec<usize> {
        let mut stream = Stream::new(challenge);
        let mut columns = Vec::with_capacity(count);
        while columns.len() < count {
            let column = stream.below(self.columns() as u32) as usize;
            if !columns.contains(&column) {
                columns.push(column);
            }
        }
        columns
    }

    pub(crate) fn column_of_each_coset(&self, challenge: [u8; 32]) -> Vec<usize> {
        let mut stream = Stream::new(challenge);
        let starts = (0..self.columns()).step_by(self.coset_len);
        starts.map(|start| start + stream.below(self.coset_len as u32) as usize).collect()
    }

    /// Bytes in an opening that sends this many values.
    pub(crate) fn opening_len(&self, values: usize) -> usize {
        let path_len = (self.columns() / self.cap_len).ilog2() as usize;
        self.salt_len + values * ELEMENT_LEN + path_len * HASH_LEN
    }

    /// `bytes` must have the [length](Self::opening_len) for `values`.
    pub(crate) fn read_opening(&self, bytes: &[u8], values: usize) -> Result<Opening, Error> {
        let (salt, rest) = bytes.split_at(self.salt_len);
        let (values, path) = rest.split_at(values * ELEMENT_LEN);
        let path = path.as_chunks().0.to_vec();
        Ok(Opening { salt: salt.to_vec(), values: read_elements(values)?, path })
    }

    /// The node of the cap to which an opening leads.
    pub(crate) fn climb(&self, column: usize, opening: &Opening) -> Hash {
        merkle::climb(column, self.leaf(column, &opening.salt, &opening.values), &opening.path)
    }

    pub(crate) fn leaf(&self, column: usize, salt: &[u8], values: &[Element]) -> Hash {
        let mut message = Vec::with_capacity(self.leaf_head_len() + values.len() * ELEMENT_LEN);
        message.resize(self.leaf_head_len(), 0);
        self.write_leaf_head(column, salt, &mut message);
        write_elements(values, &mut message);
        Sha256::digest(message).into()
    }

    pub(super) fn leaf_head_len(&self) -> usize {
        1 + self.salt_len + if self.numbered { 2 } else { 0 }
    }

    /// Writes what a leaf hashes before the column's values.
    pub(super) fn write_leaf_head(&self, column: usize, salt: &[u8], message: &mut [u8]) {
        message[0] = merkle::LEAF;
        message[1..][..self.salt_len].copy_from_slice(salt);
        if self.numbered {
            message[1 + self.salt_len..][..2].copy_from_slice(&(column as u16).to_le_bytes());
        }
    }
}
