//! The Reed-Solomon codes.
//!
//! A row is a polynomial of degree below `dimension`, given by its values on the *row subgroup* of
//! that order: first the witnesses, then [`QUERIES`] random pads. A product of two rows is given on
//! the *product subgroup*, of twice the order. A codeword lies on [`EXPANSION`] cosets of the row
//! subgroup, which share no point with either.

use std::sync::OnceLock;

use crate::engine::Scheme;
use crate::engine::merkle::HASH_LEN;

/// The number of columns opened, and so of random values in a row.
pub(super) const QUERIES: usize = 142;

/// The code's length over its dimension.
pub(super) const EXPANSION: usize = 16;

/// A commitment is the *cap* of its Merkle tree, the level with this many nodes, in place of the
/// root. With about as many queries as that, sharing nodes between paths would save little more,
/// and this way every proof for a layout has one length.
pub(super) const CAP: usize = 128;

/// One for each dimension that a layout chooses from.
pub(super) static SCHEMES: [Scheme; 5] =
    [scheme(512), scheme(1024), scheme(2048), scheme(4096), scheme(8192)];

const fn scheme(dimension: usize) -> Scheme {
    Scheme {
        cosets: EXPANSION,
        coset_len: dimension,
        shift_order: EXPANSION * dimension,
        scrambled: false,
        salt_len: HASH_LEN,
        numbered: false,
        cap_len: CAP,
        threads: true,
        keeps_codewords: false,
        domains: OnceLock::new(),
    }
}
