//! SHA-256 of many messages of one length, several at a time.

#[cfg(target_arch = "x86_64")]
mod paired;
#[cfg(any(target_arch = "x86_64", target_feature = "simd128"))]
mod sliced;

use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

const BLOCK_LEN: usize = 64;
/// Messages that are hashed together. Every instruction set's lanes divide it.
pub const GROUP: usize = 16;

type Block = [u8; BLOCK_LEN];
type Hash = [u8; 32];

#[derive(Clone, Copy, Debug)]
enum Way {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    ShaExtensions(paired::ShaExtensions),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_feature = "simd128")]
    Simd128,
    OneByOne,
}

impl Way {
    /// Fastest first.
    fn available() -> impl Iterator<Item = Self> {
        let ways = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            paired::ShaExtensions::detect().map(Self::ShaExtensions),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_feature = "simd128")]
            Some(Self::Simd128),
            Some(Self::OneByOne),
        ];
        ways.into_iter().flatten()
    }
}

/// Room for a group of messages, each with its padding in place. They may be secret.
pub struct Hasher {
    way: Way,
    len: usize,
    /// Held as words, since wiping takes one volatile write for each element.
    padded: Zeroizing<Vec<u64>>,
}

impl Hasher {
    /// For messages of `len` bytes.
    pub fn new(len: usize) -> Self {
        let padded_len = (len + 9).next_multiple_of(BLOCK_LEN);
        let mut padded = Zeroizing::new(vec![0; GROUP * padded_len / 8]);
        for message in bytemuck::cast_slice_mut::<_, u8>(&mut padded).chunks_mut(padded_len) {
            message[len] = 0x80;
            message[padded_len - 8..].copy_from_slice(&(8 * len as u64).to_be_bytes());
        }
        Self { way: Way::available().next().unwrap_or(Way::OneByOne), len, padded }
    }

    /// Fills `hashes`. `write` is given each one's index, and must write the whole of its message.
    #[inline]
    pub fn hash_each(&mut self, hashes: &mut [Hash], mut write: impl FnMut(usize, &mut [u8])) {
        let padded_len = 8 * self.padded.len() / GROUP;
        for (first, hashes) in (0..).step_by(GROUP).zip(hashes.chunks_mut(GROUP)) {
            let messages = bytemuck::cast_slice_mut(&mut self.padded).chunks_mut(padded_len);
            for (index, message) in (first..first + hashes.len()).zip(messages) {
                write(index, &mut message[..self.len]);
            }
            self.hash_group(hashes);
        }
    }

    fn hash_group(&self, hashes: &mut [Hash]) {
        let blocks: &[Block] = bytemuck::cast_slice(&self.padded);
        let messages: [&[Block]; GROUP] = {
            let count = blocks.len() / GROUP;
            std::array::from_fn(|index| &blocks[index * count..][..count])
        };
        match self.way {
            #[cfg(target_arch = "x86_64")]
            Way::Avx512(simd) => sliced::hash(simd, &messages, hashes),
            #[cfg(target_arch = "x86_64")]
            Way::ShaExtensions(extensions) => extensions.hash(&messages, hashes),
            #[cfg(target_arch = "x86_64")]
            Way::Avx2(simd) => sliced::hash(simd, &messages, hashes),
            #[cfg(target_feature = "simd128")]
            Way::Simd128 => sliced::hash(crate::simd128::lanes::Simd128, &messages, hashes),
            Way::OneByOne => {
                for (hash, message) in hashes.iter_mut().zip(messages) {
                    *hash = Sha256::digest(&message.as_flattened()[..self.len]).into();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_gives_the_sha2_crates_hashes() {
        let mut source = vec![0; 40 * 300];
        crate::chacha::fill(crate::chacha::Rounds::Twenty, &[1; 32], &[0; 12], 0, &mut source);
        for (way, len) in Way::available().flat_map(|way| (0..300).map(move |len| (way, len))) {
            let message = |index: usize| &source[index * len..][..len];
            let mut hashes = vec![[0; 32]; (len + 20) % 40];
            let mut hasher = Hasher { way, ..Hasher::new(len) };
            hasher.hash_each(&mut hashes, |index, bytes| bytes.copy_from_slice(message(index)));
            let expected = (0..hashes.len()).map(|index| Sha256::digest(message(index)).0);
            assert!(expected.eq(hashes), "{way:?}, {len} bytes");
        }
    }
}
