//! The Fiat-Shamir transcript, and the streams that its challenges expand to.

use oprf_core::labels::DomainLabel;
use oprf_kernel::chacha::{self, Rounds};
use oprf_kernel::sha256;
use rand_core::CryptoRng;
use sha2::{Digest, Sha256};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::field::{Element, MODULUS, Vector};

/// The free bytes of a proof of work.
pub(crate) type Nonce = [u8; 4];
const WORK_LEN: usize = 32 + 1 + size_of::<Nonce>();

/// A running hash of the statement and of every message so far.
#[derive(Clone)]
pub(crate) struct Transcript([u8; 32]);

impl Transcript {
    pub(crate) fn new(protocol: DomainLabel) -> Self {
        let mut transcript = Self([0; 32]);
        transcript.absorb("protocol", protocol.as_str().as_bytes());
        transcript
    }

    pub(crate) fn absorb(&mut self, label: &str, message: &[u8]) {
        self.0 = self.hash(0, label, message);
    }

    /// Absorbs a nonce, and tells whether it is a proof of work: whether the state then opens with
    /// `bits` zero bits.
    #[must_use]
    pub(crate) fn absorb_work(&mut self, nonce: Nonce, bits: u32) -> bool {
        self.0 = Sha256::digest(self.work_message(nonce)).into();
        opens_with_zeros(&self.0, bits)
    }

    /// Finds and absorbs the first nonce that [`Self::absorb_work`] accepts. `bits` must be far
    /// below 32, for one to exist. It must be the first: under a generator that repeats, another
    /// nonce would set other challenges for the same masks, and the two proofs would show the witness.
    pub(crate) fn grind(&mut self, bits: u32) -> Nonce {
        let mut hasher = sha256::Hasher::new(WORK_LEN);
        let mut states = [[0; 32]; sha256::GROUP];
        for first in (0..=u32::MAX).step_by(sha256::GROUP) {
            let nonce = |index: usize| (first + index as u32).to_le_bytes();
            hasher.hash_each(&mut states, |index, message| {
                message.copy_from_slice(&self.work_message(nonce(index)));
            });
            if let Some(index) = states.iter().position(|state| opens_with_zeros(state, bits)) {
                self.0 = states[index];
                return nonce(index);
            }
        }
        unreachable!("one nonce in 2^bits passes")
    }

    /// A value that depends on everything absorbed, and on `label`.
    pub(crate) fn challenge(&self, label: &str) -> [u8; 32] {
        self.hash(1, label, &[])
    }

    /// The prover's randomness. Mixing the transcript and `secrets` in keeps a generator that
    /// repeats itself from giving the same masks wherever those differ.
    pub(crate) fn randomness<R: CryptoRng + ?Sized>(&self, rng: &mut R, secrets: &[u8]) -> Stream {
        let mut entropy = Zeroizing::new([&[0; 32], secrets].concat());
        rng.fill_bytes(&mut entropy[..32]);
        Stream::new(self.hash(2, "prover", &entropy))
    }

    /// Grinding repeats this thousands of times, so it is one short message with no lengths.
    fn work_message(&self, nonce: Nonce) -> [u8; WORK_LEN] {
        let mut message = [3; _];
        message[..32].copy_from_slice(&self.0);
        message[33..].copy_from_slice(&nonce);
        message
    }

    fn hash(&self, operation: u8, label: &str, message: &[u8]) -> [u8; 32] {
        let mut hash = Sha256::new_with_prefix(self.0).chain_update([operation]);
        for part in [label.as_bytes(), message] {
            hash.update((part.len() as u64).to_le_bytes());
            hash.update(part);
        }
        hash.finalize().into()
    }
}

/// Independent seeds from one challenge: the start of its stream.
pub(crate) fn seeds<const N: usize>(challenge: [u8; 32]) -> [[u8; 32]; N] {
    let mut seeds = [[0; 32]; N];
    Stream::new(challenge).fill(seeds.as_flattened_mut());
    seeds
}

fn opens_with_zeros(&[a, b, c, d, ..]: &[u8; 32], bits: u32) -> bool {
    u32::from_be_bytes([a, b, c, d]).leading_zeros() >= bits
}

/// ChaCha20's key stream under a seed. Wiped on drop.
#[derive(ZeroizeOnDrop)]
pub(crate) struct Stream {
    seed: [u8; 32],
    next_block: u32,
    buffer: [u8; Self::BLOCKS * 64],
    used: usize,
}

impl Stream {
    /// Blocks that are made at once.
    const BLOCKS: usize = 16;

    pub(crate) fn new(seed: [u8; 32]) -> Self {
        Self { seed, next_block: 0, buffer: [0; _], used: Self::BLOCKS * 64 }
    }

    pub(crate) fn fill(&mut self, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            if self.used == self.buffer.len() {
                chacha::fill(
                    Rounds::Twenty,
                    &self.seed,
                    &[0; 12],
                    self.next_block,
                    &mut self.buffer,
                );
                (self.next_block, self.used) = (self.next_block + Self::BLOCKS as u32, 0);
            }
            let (part, rest) = bytes.split_at_mut(bytes.len().min(self.buffer.len() - self.used));
            part.copy_from_slice(&self.buffer[self.used..][..part.len()]);
            self.used += part.len();
            bytes = rest;
        }
    }

    #[inline(always)]
    fn next<const N: usize>(&mut self) -> [u8; N] {
        if let Some(&bytes) = self.buffer[self.used..].first_chunk() {
            self.used += N;
            return bytes;
        }
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }

    /// A uniform element. The time taken depends only on the draws that are thrown away.
    pub(crate) fn element(&mut self) -> Element {
        loop {
            let word = u64::from_le_bytes(self.next());
            if word < MODULUS {
                return Element::from_raw(word);
            }
        }
    }

    pub(crate) fn vector<const N: usize>(&mut self) -> Vector<N> {
        Vector(std::array::from_fn(|_| self.element()))
    }

    pub(crate) fn vectors<const N: usize>(&mut self, count: usize) -> Vec<Vector<N>> {
        (0..count).map(|_| self.vector()).collect()
    }

    /// A uniform integer below `limit`. The time taken depends only on the draws that are thrown away.
    pub(crate) fn below(&mut self, limit: u32) -> u32 {
        loop {
            let value = u32::from_le_bytes(self.next()) & (limit.next_power_of_two() - 1);
            if value < limit {
                return value;
            }
        }
    }
}
