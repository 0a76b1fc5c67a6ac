//! The tag and the input on which each layer of a record evaluates the PRF.

use oprf_core::labels;
use oprf_core::prf::{self, Field};
use zeroize::Zeroizing;

/// Layers are counted from 0.
pub(super) fn layer_tag(nonce: &[u8], layer: usize) -> [u8; 32] {
    match layer {
        0 => tag_of(nonce),
        _ => prf::hash(labels::LAYER_TAG, &[field(nonce), field(&[layer as u8])]),
    }
}

fn field(bytes: &[u8]) -> Field<'_> {
    Field::new("record", bytes).expect("nonces and digests are short")
}

pub(super) fn tag_of(nonce: &[u8]) -> [u8; 32] {
    prf::hash(labels::RECORD_TAG, &[field(nonce)])
}

pub(super) fn input_of(nonce: &[u8], digest: &[u8]) -> Zeroizing<Vec<u8>> {
    prf::frame(&[field(nonce), field(digest)])
}
