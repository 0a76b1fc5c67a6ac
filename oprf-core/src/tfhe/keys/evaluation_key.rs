//! The public key material with which a server evaluates for one client.

use std::fmt;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{Anchor, Fingerprint, KeyPart};
use crate::codec::{self, Kind, Reader};
use crate::proof::PROOF_PREFIX_LEN;
use crate::seed::Seed;
use crate::tfhe::expansion::Label;
use crate::{Error, Proof};
use oprf_kernel::bits;

pub(super) const BODIES_LEN: usize = KeyPart::Packing.offset() + KeyPart::Packing.encoded_len();

/// What a client sends a server once, about 33 MB, with its proof. It is public.
///
/// Clones share their bytes.
#[derive(Clone, PartialEq, Eq)]
pub struct EvaluationKey {
    fingerprint: Fingerprint,
    mask_seed: [u8; 32],
    bodies: Arc<Vec<u8>>,
    proof: Proof,
}

impl EvaluationKey {
    /// The length of an encoded key, for sizing buffers and limits.
    pub const fn encoded_len(proof_len: usize) -> usize {
        proof_len.saturating_add(codec::HEADER_LEN + 32 + BODIES_LEN + PROOF_PREFIX_LEN)
    }

    /// The name that requests give this key. It does not depend on the proof.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// The proof that the key is well formed.
    pub fn proof(&self) -> &Proof {
        &self.proof
    }

    /// Encodes the key.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::encoded_len(self.proof.as_bytes().len()));
        bytes.extend(codec::header(Kind::EvaluationKey));
        bytes.extend(self.mask_seed);
        bytes.extend_from_slice(&self.bodies);
        self.proof.write(&mut bytes);
        bytes
    }

    /// Decodes a key. That says nothing about its proof.
    ///
    /// # Errors
    ///
    /// Anything but one whole key of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::EvaluationKey, bytes)?;
        let mask_seed = *reader.array()?;
        let bodies = reader.take(BODIES_LEN)?;
        let proof = Proof::read_last(reader)?;
        Ok(Self::from_bodies(mask_seed, bodies.to_vec()).with_proof(proof))
    }

    pub(super) fn from_bodies(mask_seed: [u8; 32], bodies: Vec<u8>) -> Self {
        let hasher = Sha256::new_with_prefix(codec::header(Kind::EvaluationKey));
        let digest: [u8; 32] =
            hasher.chain_update(mask_seed).chain_update(&bodies).finalize().into();
        Self { fingerprint: digest.into(), mask_seed, bodies: Arc::new(bodies), proof: Proof::NONE }
    }

    /// The same key with this proof.
    pub fn with_proof(self, proof: Proof) -> Self {
        Self { proof, ..self }
    }

    /// The mask of a row, polynomial after polynomial, below the modulus.
    pub fn mask(&self, part: KeyPart, row: usize, mask: &mut [u64]) {
        Seed(self.mask_seed).mask(Label::Mask(part), row, part.shape(), mask);
    }

    /// The bodies from a row on, as many as fit, below the modulus.
    pub fn body(&self, part: KeyPart, row: usize, body: &mut [u64]) {
        let (shape, bytes) = (part.shape(), &self.bodies[part.offset()..][..part.encoded_len()]);
        for (index, value) in (row * shape.degree..).zip(body) {
            *value = bits::unpack(bytes, shape.modulus_bits, index);
        }
    }

    /// Whole ciphertexts from a row on, as many as fit, in the top bits of each word.
    pub fn ciphertexts(&self, part: KeyPart, first_row: usize, ciphertexts: &mut [u64]) {
        let shape = part.shape();
        for (row, ciphertext) in (first_row..).zip(ciphertexts.chunks_mut(shape.ciphertext_len())) {
            let (mask, body) = ciphertext.split_at_mut(shape.dimension());
            self.mask(part, row, mask);
            self.body(part, row, body);
            ciphertext.iter_mut().for_each(|value| *value <<= u64::BITS - shape.modulus_bits);
        }
    }

    /// What ties a request to this key.
    pub fn anchor(&self) -> Anchor {
        let mut anchor =
            Anchor { fingerprint: self.fingerprint, mask_seed: self.mask_seed, bodies: [0; _] };
        self.body(KeyPart::Anchor, 0, &mut anchor.bodies);
        anchor
    }
}

crate::serde_as_bytes!(EvaluationKey);

impl fmt::Debug for EvaluationKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("EvaluationKey")
            .field("fingerprint", &self.fingerprint)
            .field("proof", &self.proof)
            .finish()
    }
}
