//! Every seed and pseudorandom stream of the crate, each under its own label.

use chacha20::ChaCha20Rng;
use rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

pub(crate) type Seed = [u8; 32];

/// SHA-256 of a fixed prefix, the label and the parts, each behind its length.
pub(crate) fn hash(label: &str, parts: &[&[u8]]) -> Seed {
    let mut hash = Sha256::new();
    for part in [b"dmoprf-v1 transcipher", label.as_bytes()].iter().chain(parts) {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    hash.finalize().into()
}

/// ChaCha20 keyed by `seed`, with `index` as its 64-bit nonce.
pub(crate) fn stream(seed: &Seed, index: u64) -> ChaCha20Rng {
    let mut stream = ChaCha20Rng::from_seed(*seed);
    stream.set_stream(index);
    stream
}

/// A uniform binary secret, one bit to a byte.
pub(crate) fn secret_bits(seed: &Seed, len: usize) -> Zeroizing<Vec<u8>> {
    let mut bits = Zeroizing::new(vec![0; len]);
    stream(seed, 0).fill_bytes(&mut bits);
    bits.iter_mut().for_each(|bit| *bit &= 1);
    bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cannot_slide_into_each_other() {
        assert_ne!(hash("a", &[b"bc"]), hash("ab", &[b"c"]));
        assert_ne!(hash("a", &[b"b", b"c"]), hash("a", &[b"bc"]));
    }
}
