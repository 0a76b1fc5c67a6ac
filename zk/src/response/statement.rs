//! What a `Prover` and a `Verifier` are given for a verifiable response.

use oprf_core::labels;
use oprf_core::linear::{
    DEGREE, EncryptedInput, MODULUS_BITS, PHASES, RESULTS, Reply, VERIFIABLE_BITS,
};
use oprf_core::prf::{self, Field, HIDDEN_BITS};
use oprf_core::verifiable::{KeyCommitment, PublicKey};
use sha2::{Digest, Sha256};

use super::key::KeyOpening;
use crate::primitives::transcript::Transcript;

/// The claim that one reply is the PRF of its encrypted input, under the key in a commitment.
///
/// `docs/spec/verifiable.md` states the relation that a proof must show, in zero knowledge. All of
/// this is public: a verifier that saw the client's secret could leak it by its verdict.
#[derive(Clone, Copy, Debug)]
pub struct ResponseStatement<'a> {
    input: &'a EncryptedInput,
    reply: &'a Reply<VERIFIABLE_BITS>,
    commitment: &'a KeyCommitment,
    public_key: PublicKey,
    digest: [u8; 32],
}

impl<'a> ResponseStatement<'a> {
    /// The first argument is the request's binding, its context, and the input's place in it.
    #[doc(hidden)]
    pub fn new(
        (binding, context, place): (&[u8; 32], Field<'_>, usize),
        tag: Field<'_>,
        input: &'a EncryptedInput,
        reply: &'a Reply<VERIFIABLE_BITS>,
        commitment: &'a KeyCommitment,
    ) -> Self {
        let public_key = commitment.public_key(tag);
        let place = (place as u16).to_be_bytes();
        let reply_digest: [u8; 32] = Sha256::digest(reply.as_bytes()).into();
        let key = public_key.as_bytes();
        let fields = [binding.into(), context, (&place).into(), (&reply_digest).into(), key.into()];
        let digest = prf::hash(labels::RESPONSE_STATEMENT, &fields);
        Self { input, reply, commitment, public_key, digest }
    }

    /// A hash of the whole request with its tags and context, the input's place, the reply and the
    /// public key. A proof must bind it.
    pub fn digest(&self) -> &[u8; 32] {
        &self.digest
    }

    /// The client's ciphertext.
    pub fn input(&self) -> &'a EncryptedInput {
        self.input
    }

    /// The server's answer.
    pub fn reply(&self) -> &'a Reply<VERIFIABLE_BITS> {
        self.reply
    }

    /// The commitment to the tag's key.
    pub fn commitment(&self) -> &'a KeyCommitment {
        self.commitment
    }

    /// Its hash with the tag. `finalize` compares that with the caller's, before any verifier runs.
    pub fn public_key(&self) -> PublicKey {
        self.public_key
    }

    /// Each result's mask and bodies, from 0 to below q.
    pub(super) fn sent(&self) -> impl Iterator<Item = [i64; DEGREE + PHASES]> {
        let lift = |value: u16| i64::from(value) << (MODULUS_BITS - VERIFIABLE_BITS);
        self.reply.results().map(move |values| values.map(lift))
    }

    pub(super) fn transcript(&self) -> Transcript {
        let mut transcript = Transcript::new(labels::RESPONSE_PROOF);
        transcript.absorb("statement", &self.digest);
        transcript
    }
}

/// The secrets behind a [`ResponseStatement`]. The errors and floods follow from them and the reply.
/// Wipe any copy that you make.
#[derive(Clone, Copy)]
pub struct ResponseWitness<'a> {
    /// What opens the commitment.
    pub key: &'a KeyOpening,
    /// The pad ρ, one trit to a byte.
    pub pad: &'a [u8; HIDDEN_BITS],
    /// The multipliers r: block after block, each coefficient of every result.
    pub multipliers: &'a [[i8; RESULTS]],
}

oprf_core::redacted_debug!(ResponseWitness<'_>);
