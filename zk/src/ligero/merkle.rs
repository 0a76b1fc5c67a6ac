//! Merkle trees over salted columns.
//!
//! A commitment is the level of [`CAP`] nodes, not the root. With about as many queries as that,
//! shared paths would save little more, and every proof for a layout has one length.

use sha2::{Digest, Sha256};

pub(crate) const HASH_LEN: usize = 32;
pub(crate) const CAP: usize = 128;

pub(crate) type Hash = [u8; HASH_LEN];
pub(crate) type Salt = [u8; HASH_LEN];

/// The number of siblings between a leaf and the cap.
pub(crate) fn path_len(leaves: usize) -> usize {
    (leaves / CAP).ilog2() as usize
}

/// The hash of a leaf, ready for the column's values.
pub(crate) fn leaf_hasher(salt: &Salt) -> Sha256 {
    Sha256::new_with_prefix([0]).chain_update(salt)
}

/// Whether `path` leads from the leaf at `index` to its node of the cap.
pub(crate) fn path_is_valid(cap: &[Hash], mut index: usize, leaf: Hash, path: &[Hash]) -> bool {
    let mut node = leaf;
    for sibling in path {
        node = if index & 1 == 0 { parent(&node, sibling) } else { parent(sibling, &node) };
        index /= 2;
    }
    cap.get(index) == Some(&node)
}

fn parent(left: &Hash, right: &Hash) -> Hash {
    Sha256::new_with_prefix([1]).chain_update(left).chain_update(right).finalize().into()
}

pub(crate) struct Tree {
    below_cap: Vec<Vec<Hash>>,
    cap: Vec<Hash>,
}

impl Tree {
    pub(crate) fn new(leaves: Vec<Hash>) -> Self {
        let mut tree = Self { below_cap: Vec::new(), cap: leaves };
        while tree.cap.len() > CAP {
            let next = tree.cap.chunks_exact(2).map(|pair| parent(&pair[0], &pair[1])).collect();
            tree.below_cap.push(std::mem::replace(&mut tree.cap, next));
        }
        tree
    }

    pub(crate) fn cap(&self) -> &[Hash] {
        &self.cap
    }

    pub(crate) fn path(&self, index: usize) -> Vec<Hash> {
        self.below_cap.iter().enumerate().map(|(up, level)| level[(index >> up) ^ 1]).collect()
    }
}
