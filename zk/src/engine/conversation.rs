//! A proof as a conversation: each message enters the transcript as it is written or read.
//!
//! In a *round*, a proof of work stands between the message and its challenge. That makes every try
//! at a lucky challenge cost a forger 2^`bits` hashes.

use crate::error::Error;
use crate::primitives::transcript::{Nonce, Transcript};

pub(crate) struct Sender {
    pub(crate) transcript: Transcript,
    pub(crate) proof: Vec<u8>,
}

impl Sender {
    pub(crate) fn new(transcript: Transcript, proof_len: usize) -> Self {
        Self { transcript, proof: Vec::with_capacity(proof_len) }
    }

    pub(crate) fn send(&mut self, label: &str, message: &[u8]) {
        self.transcript.absorb(label, message);
        self.proof.extend(message);
    }

    pub(crate) fn round(&mut self, message: &[u8], bits: u32) -> [u8; 32] {
        self.send("message", message);
        self.proof.extend(self.transcript.grind(bits));
        self.transcript.challenge("challenge")
    }
}

/// A statement fixes the length of each part of its proof, so none is sent.
pub(crate) fn check_length(proof: &[u8], expected: usize) -> Result<(), Error> {
    let found = proof.len();
    if found == expected { Ok(()) } else { Err(Error::Length { expected, found }) }
}

/// Reads a proof that has passed [`check_length`].
pub(crate) struct Receiver<'a> {
    pub(crate) transcript: Transcript,
    pub(crate) rest: &'a [u8],
}

impl<'a> Receiver<'a> {
    pub(crate) fn take(&mut self, len: usize) -> &'a [u8] {
        self.rest.split_off(..len).expect("the parts sum to the length")
    }

    pub(crate) fn receive(&mut self, label: &str, len: usize) -> &'a [u8] {
        let message = self.take(len);
        self.transcript.absorb(label, message);
        message
    }

    pub(crate) fn round(&mut self, len: usize, bits: u32) -> Result<(&'a [u8], [u8; 32]), Error> {
        let message = self.receive("message", len);
        let nonce = self.take(size_of::<Nonce>()).as_chunks().0[0];
        if !self.transcript.absorb_work(nonce, bits) {
            return Err(Error::Work);
        }
        Ok((message, self.transcript.challenge("challenge")))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use oprf_core::labels;

    use super::*;

    fn start() -> Transcript {
        Transcript::new(labels::LINEAR_PROOF)
    }

    fn challenge(proof: &[u8], bits: u32) -> Result<[u8; 32], Error> {
        Ok(Receiver { transcript: start(), rest: proof }.round(1, bits)?.1)
    }

    /// Or a prover could fit its message to the challenge.
    #[test]
    fn a_challenge_follows_its_message() {
        let challenges = [0, 1].map(|message| challenge(&[message, 0, 0, 0, 0], 0).unwrap());
        assert_ne!(challenges[0], challenges[1]);
    }

    /// Or a forger would look at each challenge for free, and grind only for the lucky one.
    #[test]
    fn a_challenge_follows_its_nonce_and_the_sender_takes_the_first_that_passes() {
        let proofs = (0..=255).map(|nonce| [7, nonce, 0, 0, 0]);
        let passing = Vec::from_iter(proofs.filter(|proof| challenge(proof, 4).is_ok()));
        assert!((6..30).contains(&passing.len()));
        let challenges = passing.iter().map(|proof| challenge(proof, 4).unwrap());
        assert_eq!(HashSet::<_>::from_iter(challenges).len(), passing.len());

        for message in 0..32 {
            let mut proofs = (0..=255).map(|nonce| [message, nonce, 0, 0, 0]);
            let first = proofs.find(|proof| challenge(proof, 2).is_ok()).unwrap();
            let mut sender = Sender::new(start(), 0);
            assert_eq!(Ok(sender.round(&[message], 2)), challenge(&first, 2));
            assert_eq!(sender.proof, first);
        }
    }
}
