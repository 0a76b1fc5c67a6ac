//! The proof as a conversation. Each message enters the transcript, and is followed by a proof of
//! work, which makes every try at a lucky challenge cost a forger more.

use oprf_core::linear::COEFFICIENTS;

use super::parameters::{
    BOUNDED_LEN, COSET_LEN, COSETS, GRINDING_BITS, MASK_PIECES, PROJECTION_LEN, PROOF_LEN,
    RANGE_LEN, TESTED_ROWS, WITNESS_ROWS,
};
use super::ternary::Ternary;
use crate::primitives::field::{Element, read_element};
use crate::primitives::transcript::{Stream, Transcript};

/// Why a proof was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the proof has {found} bytes, but one for this statement has {expected}")]
    Length { expected: usize, found: usize },
    #[error("the proof holds a number outside the field")]
    Encoding,
    /// A nonce fails its proof of work. This is how another statement's proof nearly always fails.
    #[error("the proof is for another statement, or was altered")]
    Work,
    #[error("the proof's range test fails")]
    Range,
    /// The verifier solves each test for a value of the column that was not sent, so a failed test
    /// shows as a wrong Merkle root.
    #[error("the proof's values break an equation, or were altered")]
    Opening,
}

/// The seed of one round's challenge.
pub(super) struct Challenge([u8; 32]);

impl Challenge {
    /// Π, which projects the noise.
    pub(super) fn projection(self) -> Ternary {
        Ternary::drawn(self.0, PROJECTION_LEN, COEFFICIENTS)
    }

    /// R, which projects the values that must be small.
    pub(super) fn range(self) -> Ternary {
        Ternary::drawn(self.0, RANGE_LEN, BOUNDED_LEN)
    }

    pub(super) fn tests(self) -> Stream {
        Stream::new(self.0)
    }

    /// One column of each coset.
    pub(super) fn queries(self) -> [usize; COSETS] {
        let mut stream = Stream::new(self.0);
        std::array::from_fn(|coset| coset * COSET_LEN + stream.below(COSET_LEN as u32) as usize)
    }
}

/// The rows whose values are sent. The verifier solves for the rest: the first piece of each test's
/// mask, and the proximity test's mask.
pub(super) fn opened_rows() -> impl Iterator<Item = usize> {
    (0..TESTED_ROWS)
        .filter(|&row| row < WITNESS_ROWS || !(row - WITNESS_ROWS).is_multiple_of(MASK_PIECES))
}

pub(super) struct Sender {
    transcript: Transcript,
    pub(super) proof: Vec<u8>,
}

impl Sender {
    pub(super) fn new(transcript: Transcript) -> Self {
        Self { transcript, proof: Vec::with_capacity(PROOF_LEN) }
    }

    pub(super) fn send(&mut self, message: &[u8]) -> Challenge {
        self.transcript.absorb("message", message);
        self.proof.extend(message);
        self.proof.extend(self.transcript.grind(GRINDING_BITS));
        Challenge(self.transcript.challenge("challenge"))
    }
}

pub(super) struct Receiver<'a> {
    transcript: Transcript,
    rest: &'a [u8],
}

impl<'a> Receiver<'a> {
    pub(super) fn new(transcript: Transcript, messages: &'a [u8]) -> Self {
        Self { transcript, rest: messages }
    }

    pub(super) fn receive<const N: usize>(&mut self) -> Result<(&'a [u8; N], Challenge), Refusal> {
        let message = take(&mut self.rest);
        self.transcript.absorb("message", message);
        let &nonce = take(&mut self.rest);
        if !self.transcript.absorb_work(nonce, GRINDING_BITS) {
            return Err(Refusal::Work);
        }
        Ok((message, Challenge(self.transcript.challenge("challenge"))))
    }
}

/// The next `N` bytes. The caller has checked the proof's whole length, so they are there.
pub(super) fn take<'a, const N: usize>(rest: &mut &'a [u8]) -> &'a [u8; N] {
    let part;
    (part, *rest) = rest.split_first_chunk().expect("the parts sum to the length");
    part
}

pub(super) fn read_elements(bytes: &[u8]) -> Result<Vec<Element>, Refusal> {
    bytes.as_chunks().0.iter().map(|&bytes| read_element(bytes).ok_or(Refusal::Encoding)).collect()
}
