//! The tag and the input on which each layer of a record evaluates the PRF.

use oprf_core::labels;
use oprf_core::pads::Stem;
use oprf_core::prf::{self, Field};
use zeroize::Zeroizing;

use super::inner::InnerHash;

const MIX_ROUNDS: [u8; 4] = [0, 1, 2, 3];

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

/// A short digest is filled up with zeros.
pub(super) fn pad_len(inner: &InnerHash) -> usize {
    inner.digest_len.max(Stem::MIN_PAD_LEN)
}

pub(super) fn stem_of(secret: &[u8], inner: &InnerHash) -> Stem {
    let hash = labels::RECORD_STEM.hash(&[secret, &inner.salt]);
    Stem::new(hash, pad_len(inner)).expect("format 3 holds no longer digest")
}

/// The digest under a permutation that only the record's holder knows. A wrong password's input is
/// the XOR of two of these and the pad, and so tests no guess for a server that comes to see it.
pub(super) fn mix(secret: &[u8], inner: &InnerHash, digest: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(vec![0; pad_len(inner)]);
    bytes[..digest.len()].copy_from_slice(digest);
    feistel(secret, &inner.salt, MIX_ROUNDS.into_iter(), &mut bytes);
    bytes
}

/// The inverse of [`mix`].
pub(super) fn unmix(secret: &[u8], inner: &InnerHash, mixed: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(mixed.to_vec());
    feistel(secret, &inner.salt, MIX_ROUNDS.into_iter().rev(), &mut bytes);
    bytes.truncate(inner.digest_len);
    bytes
}

fn feistel(secret: &[u8], salt: &[u8], rounds: impl Iterator<Item = u8>, bytes: &mut [u8]) {
    let (left, right) = bytes.split_at_mut(bytes.len() / 2);
    for round in rounds {
        let (source, target) =
            if round % 2 == 0 { (&*left, &mut *right) } else { (&*right, &mut *left) };
        let round = [round];
        prf::xor_stream(labels::RECORD_MIX, &[secret, salt, &round, source].map(field), target);
    }
}

/// Of two strings of one length.
pub(super) fn xor(one: &[u8], other: &[u8]) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(one.iter().zip(other).map(|(one, other)| one ^ other).collect())
}
