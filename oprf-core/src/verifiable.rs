//! The linear suite's response with the server's proof, which `docs/spec/verifiable.md` specifies.

use std::collections::BTreeMap;
use std::fmt;

use crate::codec::{self, Kind, Reader};
pub use crate::ids::PublicKey;
use crate::linear::{DEGREE, Reply, VERIFIABLE_BITS};
use crate::prf::{self, Field};
use crate::proof::PROOF_PREFIX_LEN;
use crate::{Error, Proof, check_batch, labels, read_batch};

/// Bytes in a [`KeyCommitment`].
pub const COMMITMENT_LEN: usize = DEGREE * size_of::<u64>();

/// Hides a tag's key, and binds the server to it: a polynomial of little-endian coefficients.
#[derive(Clone, PartialEq, Eq)]
pub struct KeyCommitment(pub Box<[u8; COMMITMENT_LEN]>);

impl KeyCommitment {
    /// What a client pins.
    pub fn public_key(&self, tag: Field<'_>) -> PublicKey {
        prf::hash(labels::TAG_PUBLIC_KEY, &[tag, (&*self.0).into()]).into()
    }
}

impl fmt::Debug for KeyCommitment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("KeyCommitment").finish_non_exhaustive()
    }
}

/// The answer for one input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProvedReply {
    /// The encrypted results.
    pub reply: Reply<VERIFIABLE_BITS>,
    /// The key under which they were made.
    pub commitment: KeyCommitment,
    /// The proof of that.
    pub proof: Proof,
}

/// The encrypted results for one [`Request`](crate::Request), each with the server's proof.
#[derive(Clone, PartialEq, Eq)]
pub struct VerifiableResponse {
    binding: [u8; 32],
    replies: Vec<ProvedReply>,
}

impl VerifiableResponse {
    /// The length of an encoded response, whose inputs each have a proof of `proof_len` bytes.
    pub const fn encoded_len(inputs: usize, proof_len: usize) -> usize {
        let fixed = Reply::<VERIFIABLE_BITS>::ENCODED_LEN + COMMITMENT_LEN + PROOF_PREFIX_LEN;
        let replies = inputs.saturating_mul(proof_len.saturating_add(fixed));
        replies.saturating_add(codec::HEADER_LEN + 32 + 2)
    }

    /// The public key that the server claims for each input, given their tags. A client that has no
    /// key yet can finalize with these, and pin them if that succeeds. A tag gets its first claim in
    /// all its places, so a server that answers it under two keys is refused.
    ///
    /// # Errors
    ///
    /// [`Error::CountMismatch`] or [`Error::TooLong`].
    pub fn claimed_public_keys(&self, tags: &[impl AsRef<[u8]>]) -> Result<Vec<PublicKey>, Error> {
        if tags.len() != self.replies.len() {
            return Err(Error::CountMismatch { inputs: self.replies.len(), given: tags.len() });
        }
        let mut claims = BTreeMap::new();
        let first_claim = |(proved, tag): (&ProvedReply, _)| {
            *claims.entry(Field::bytes(tag)).or_insert_with(|| proved.commitment.public_key(tag))
        };
        Ok(self.replies.iter().zip(Field::tags(tags)?).map(first_claim).collect())
    }

    /// Encodes the response.
    pub fn to_bytes(&self) -> Vec<u8> {
        let proof_len = self.replies[0].proof.as_bytes().len();
        let mut bytes = Vec::with_capacity(Self::encoded_len(self.replies.len(), proof_len));
        bytes.extend(codec::header(Kind::VerifiableResponse));
        bytes.extend(self.binding);
        bytes.extend((self.replies.len() as u16).to_be_bytes());
        for ProvedReply { reply, commitment, proof } in &self.replies {
            bytes.extend(reply.as_bytes());
            bytes.extend(commitment.0.as_slice());
            proof.write(&mut bytes);
        }
        bytes
    }

    /// Decodes a response. That says nothing about its proofs.
    ///
    /// # Errors
    ///
    /// Anything but one whole verifiable response of a known version is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::VerifiableResponse, bytes)?;
        let binding = *reader.array()?;
        let replies = read_batch(&mut reader, |reader| {
            let reply = Reply::read(reader)?;
            let commitment = KeyCommitment(Box::new(*reader.array()?));
            Ok(ProvedReply { reply, commitment, proof: Proof::read(reader)? })
        })?;
        reader.finish()?;
        Ok(Self { binding, replies })
    }

    /// The response to the request with this [`binding`](crate::binding).
    pub fn new(binding: [u8; 32], replies: Vec<ProvedReply>) -> Result<Self, Error> {
        check_batch(replies.len())?;
        Ok(Self { binding, replies })
    }

    /// The replies, if they answer the request with this [`binding`](crate::binding) and number of
    /// inputs.
    pub fn replies(&self, binding: &[u8; 32], count: usize) -> Result<&[ProvedReply], Error> {
        let matches = self.binding == *binding && self.replies.len() == count;
        matches.then_some(&self.replies[..]).ok_or(Error::ResponseMismatch)
    }
}

crate::serde_as_bytes!(VerifiableResponse);

impl fmt::Debug for VerifiableResponse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("VerifiableResponse").field("outputs", &self.replies.len()).finish()
    }
}
