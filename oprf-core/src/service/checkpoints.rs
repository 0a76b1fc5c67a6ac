//! Known answers that a server signs, for clients to spot-check its evaluations.

use std::fmt;

use sha2::{Digest, Sha256};

use super::wire::{Signer, verify};
use super::{InvalidValue, KeyId, ServerIdentity, Tenant};
use crate::codec::{self, Kind, Reader};
use crate::labels;
use crate::{Error, Output, prf};

/// How many answers format 1 has.
const COUNT: u8 = 64;

fn inputs() -> impl ExactSizeIterator<Item = [u8; 32]> {
    (0..COUNT).map(|index| prf::hash(labels::CHECKPOINT_INPUT, &[(&[index]).into()]))
}

/// A server's signed outputs on some fixed inputs, for one tenant, key and tag.
///
/// The inputs are not the asker's to choose, so publishing these allows no guess at a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Checkpoints {
    subject: [u8; 32],
    answers: Vec<Output>,
    signature: [u8; 64],
}

/// Checkpoints that passed [`Checkpoints::verify`], which alone gives access to their answers.
#[derive(Clone, Debug)]
pub struct VerifiedCheckpoints(Checkpoints);

impl VerifiedCheckpoints {
    /// Each input with its output. Anyone in the tenant can learn them.
    pub fn answers(&self) -> impl ExactSizeIterator<Item = ([u8; 32], &Output)> {
        inputs().zip(&self.0.answers)
    }
}

impl Checkpoints {
    /// Signs what `evaluate` gives for each input under `tag`. `identity` is the server's Ed25519
    /// secret key.
    ///
    /// # Errors
    ///
    /// Those of `evaluate`.
    pub fn publish<E>(
        identity: &[u8; 32],
        tenant: &Tenant,
        key_id: KeyId,
        tag: &[u8],
        mut evaluate: impl FnMut(&[u8]) -> Result<Output, E>,
    ) -> Result<Self, E> {
        let answers = inputs().map(|input| evaluate(&input));
        let mut checkpoints = Self {
            subject: Self::subject(tenant, key_id, tag),
            answers: answers.collect::<Result<_, _>>()?,
            signature: [0; 64],
        };
        checkpoints.signature = Signer::from_seed(identity).sign(&checkpoints.signed_hash());
        Ok(checkpoints)
    }

    /// Checks that `server` signed these answers for this tenant, key and tag.
    ///
    /// # Errors
    ///
    /// If it did not.
    pub fn verify(
        &self,
        server: ServerIdentity,
        tenant: &Tenant,
        key_id: KeyId,
        tag: &[u8],
    ) -> Result<VerifiedCheckpoints, InvalidValue> {
        if !verify(server.as_bytes(), &self.signed_hash(), &self.signature) {
            return Err(InvalidValue("the checkpoints do not bear this server's signature"));
        }
        if self.subject != Self::subject(tenant, key_id, tag) {
            return Err(InvalidValue("the checkpoints are for another tenant, key or tag"));
        }
        Ok(VerifiedCheckpoints(self.clone()))
    }

    /// Encodes the checkpoints.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.signed_bytes()[..], &self.signature].concat()
    }

    /// Decodes checkpoints. That says nothing about their signature.
    ///
    /// # Errors
    ///
    /// Anything but one whole encoding of a known version is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::Checkpoints, bytes)?;
        let subject = *reader.array()?;
        let answers = (0..COUNT).map(|_| Ok(Output::from(*reader.array()?)));
        let answers = answers.collect::<Result<_, Error>>()?;
        let signature = *reader.array()?;
        reader.finish()?;
        Ok(Self { subject, answers, signature })
    }

    /// A hash of what the answers are for.
    #[doc(hidden)]
    pub fn subject(tenant: &Tenant, key_id: KeyId, tag: &[u8]) -> [u8; 32] {
        let [tenant, tag]: [[u8; 32]; 2] =
            [tenant.as_str().as_bytes(), tag].map(|part| Sha256::digest(part).into());
        prf::hash(
            labels::CHECKPOINT_SUBJECT,
            &[(&tenant).into(), key_id.as_bytes().into(), (&tag).into()],
        )
    }

    fn signed_bytes(&self) -> Vec<u8> {
        let mut bytes = [&codec::header(Kind::Checkpoints)[..], &self.subject].concat();
        bytes.extend(self.answers.iter().flat_map(Output::as_bytes));
        bytes
    }

    fn signed_hash(&self) -> [u8; 32] {
        let bytes: [u8; 32] = Sha256::digest(self.signed_bytes()).into();
        prf::hash(labels::CHECKPOINTS, &[(&bytes).into()])
    }
}

crate::serde_as_bytes!(Checkpoints);

impl fmt::Debug for Checkpoints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoints")
            .field("subject", &hex::encode(self.subject))
            .finish_non_exhaustive()
    }
}
