//! The prover's commitment to some rows.
//!
//! Codewords are hashed one coset at a time. Unless the scheme keeps them, opened columns are
//! evaluated again from the coefficients.

use oprf_kernel::sha256::Hasher;
use p3_maybe_rayon::prelude::*;
use zeroize::Zeroizing;

use super::merkle::{Hash, Tree};
use super::scheme::{Opening, Scheme};
use crate::primitives::field::{ELEMENT_LEN, Element, Vector};
use crate::primitives::transcript::Stream;

/// `N` rows that are transformed together.
pub(crate) type Band<const N: usize> = Zeroizing<Vec<Vector<N>>>;

pub(crate) struct Commitment<const N: usize> {
    scheme: &'static Scheme,
    /// The rows' coefficients, lowest power first.
    pub(crate) bands: Vec<Band<N>>,
    /// The values of each band, coset by coset, if the scheme keeps them.
    codewords: Vec<Vec<Band<N>>>,
    salts: Zeroizing<Vec<u8>>,
    pub(crate) tree: Tree,
}

impl Scheme {
    /// A salt for each column, end to end.
    pub(crate) fn draw_salts(&self, randomness: &mut Stream) -> Zeroizing<Vec<u8>> {
        let mut salts = Zeroizing::new(vec![0; self.columns() * self.salt_len]);
        randomness.fill(&mut salts);
        salts
    }

    /// Fills `leaves` from column `first` on. `encoded` holds the values on that column's coset.
    fn hash_columns<const N: usize>(
        &self,
        first: usize,
        encoded: &[Band<N>],
        salts: &[u8],
        leaves: &mut [Hash],
    ) {
        let head_len = self.leaf_head_len();
        let mut hasher = Hasher::new(head_len + encoded.len() * N * ELEMENT_LEN);
        let start = first % self.coset_len;
        hasher.hash_each(leaves, |index, message| {
            let column = first + index;
            self.write_leaf_head(
                column,
                &salts[column * self.salt_len..][..self.salt_len],
                message,
            );
            let parts = message[head_len..].as_chunks_mut().0.as_chunks_mut::<N>().0;
            for (part, band) in parts.iter_mut().zip(encoded) {
                for (bytes, element) in part.iter_mut().zip(&band[start + index].0) {
                    *bytes = element.value.to_le_bytes();
                }
            }
        });
    }

    fn for_each_chunk<T: Send>(
        &self,
        items: &mut [T],
        len: usize,
        work: impl Fn((usize, &mut [T])) + Send + Sync,
    ) {
        if self.threads {
            items.par_chunks_mut(len).enumerate().for_each(work);
        } else {
            items.chunks_mut(len).enumerate().for_each(work);
        }
    }
}

impl<const N: usize> Commitment<N> {
    pub(crate) fn new(
        scheme: &'static Scheme,
        bands: Vec<Band<N>>,
        salts: Zeroizing<Vec<u8>>,
    ) -> Self {
        let coset_len = scheme.coset_len;
        let task_len = if scheme.threads { (coset_len / 16).max(64) } else { coset_len };
        let mut leaves = vec![Hash::default(); scheme.columns()];
        let (mut encoded, mut codewords) = (Vec::new(), Vec::new());
        for (coset, leaves) in leaves.chunks_mut(coset_len).enumerate() {
            encoded.resize_with(bands.len(), Band::default);
            scheme.for_each_chunk(&mut encoded, 1, |(band, values)| {
                scheme.domains()[coset].encode(&bands[band], &mut values[0], scheme.scrambled);
            });
            scheme.for_each_chunk(leaves, task_len, |(task, leaves)| {
                scheme.hash_columns(coset * coset_len + task * task_len, &encoded, &salts, leaves);
            });
            if scheme.keeps_codewords {
                codewords.push(std::mem::take(&mut encoded));
            }
        }
        Self { scheme, bands, codewords, salts, tree: Tree::new(leaves, scheme.cap_len) }
    }

    /// `powers` are those of the column's point, one for each coefficient.
    pub(crate) fn open(&self, column: usize, powers: &[Element]) -> Opening {
        self.opening(column, |band| Vector::dot(&self.bands[band], powers))
    }

    /// Opens a column of a scheme that keeps its codewords.
    pub(crate) fn open_kept(&self, column: usize) -> Opening {
        let coset_len = self.scheme.coset_len;
        self.opening(column, |band| self.codewords[column / coset_len][band][column % coset_len])
    }

    fn opening(&self, column: usize, values: impl Fn(usize) -> Vector<N>) -> Opening {
        let salt_len = self.scheme.salt_len;
        Opening {
            salt: self.salts[column * salt_len..][..salt_len].to_vec(),
            values: (0..self.bands.len()).flat_map(|band| values(band).0).collect(),
            path: self.tree.path(column),
        }
    }
}
