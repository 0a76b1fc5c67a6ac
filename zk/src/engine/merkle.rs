//! Merkle trees over salted columns.
//!
//! A tree ends in a cap of several nodes, each the root of an equal share of the leaves.

use oprf_kernel::sha256::Hasher;
use sha2::{Digest, Sha256};

/// The byte that opens a leaf's hash. A parent's opens with 1, and a [`root`]'s with 2.
pub(super) const LEAF: u8 = 0;

pub(crate) const HASH_LEN: usize = 32;

pub(crate) type Hash = [u8; HASH_LEN];

/// The node to which `path` leads from the leaf at `index`.
pub(super) fn climb(index: usize, leaf: Hash, path: &[Hash]) -> Hash {
    path.iter().enumerate().fold(leaf, |node, (up, sibling)| match index >> up & 1 {
        0 => parent(&node, sibling),
        _ => parent(sibling, &node),
    })
}

/// One hash of a whole cap.
pub(crate) fn root(cap: &[Hash]) -> Hash {
    Sha256::new_with_prefix([2]).chain_update(cap.as_flattened()).finalize().into()
}

fn parent(left: &Hash, right: &Hash) -> Hash {
    Sha256::digest(parent_message(&[*left, *right])).into()
}

fn parent_message(children: &[Hash; 2]) -> [u8; 1 + 2 * HASH_LEN] {
    let mut message = [1; _];
    message[1..].copy_from_slice(children.as_flattened());
    message
}

pub(crate) struct Tree {
    below_cap: Vec<Vec<Hash>>,
    cap: Vec<Hash>,
}

impl Tree {
    /// The number of leaves is `cap_len` times a power of two.
    pub(crate) fn new(leaves: Vec<Hash>, cap_len: usize) -> Self {
        let mut tree = Self { below_cap: Vec::new(), cap: leaves };
        let mut hasher = Hasher::new(1 + 2 * HASH_LEN);
        while tree.cap.len() > cap_len {
            let pairs = tree.cap.as_chunks().0;
            let mut next = vec![Hash::default(); pairs.len()];
            hasher.hash_each(&mut next, |index, message| {
                message.copy_from_slice(&parent_message(&pairs[index]));
            });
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
