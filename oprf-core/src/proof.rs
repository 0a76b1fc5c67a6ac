//! The proof that a key or a request carries.

use std::fmt;

use crate::codec::Reader;
use crate::{Error, MAX_PROOF_LEN, ProofSystemId};

/// Bytes before a proof: its system and its length.
pub(crate) const PROOF_PREFIX_LEN: usize = 6;

/// A proof's bytes, and the system that can read them.
#[derive(Clone, PartialEq, Eq)]
pub struct Proof {
    system: ProofSystemId,
    bytes: Vec<u8>,
}

impl Proof {
    /// What a message without a proof carries.
    pub const NONE: Self = Self { system: ProofSystemId::NONE, bytes: Vec::new() };

    /// Wraps a prover's output.
    ///
    /// # Errors
    ///
    /// [`Error::ProofTooLong`], or [`Error::Damaged`] for bytes under [`ProofSystemId::NONE`].
    pub fn new(system: ProofSystemId, bytes: Vec<u8>) -> Result<Self, Error> {
        check(system, bytes.len())?;
        Ok(Self { system, bytes })
    }

    /// The system that made the proof.
    pub fn system(&self) -> ProofSystemId {
        self.system
    }

    /// The proof itself, whichever system made it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The proof itself, for a verifier of the system `expected`.
    ///
    /// # Errors
    ///
    /// [`Error::ProofMissing`] or [`Error::WrongProofSystem`].
    pub fn bytes_for(&self, expected: ProofSystemId) -> Result<&[u8], Error> {
        match self.system {
            found if found == expected => Ok(&self.bytes),
            ProofSystemId::NONE => Err(Error::ProofMissing),
            found => Err(Error::WrongProofSystem { expected, found }),
        }
    }

    pub(crate) fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.system.0.to_be_bytes());
        bytes.extend((self.bytes.len() as u32).to_be_bytes());
        bytes.extend(&self.bytes);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let system = ProofSystemId(reader.u16()?);
        let len = reader.u32()? as usize;
        check(system, len)?;
        Ok(Self { system, bytes: reader.take(len)?.to_vec() })
    }

    /// Reads the proof that ends an encoding.
    pub(crate) fn read_last(mut reader: Reader<'_>) -> Result<Self, Error> {
        let proof = Self::read(&mut reader)?;
        reader.finish()?;
        Ok(proof)
    }
}

fn check(system: ProofSystemId, len: usize) -> Result<(), Error> {
    if len > MAX_PROOF_LEN {
        return Err(Error::ProofTooLong { len });
    }
    if system == ProofSystemId::NONE && len != 0 {
        return Err(Error::Damaged { what: "proof", reason: "it has bytes but no system" });
    }
    Ok(())
}

impl fmt::Debug for Proof {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Proof(system {}, {} bytes)", self.system, self.bytes.len())
    }
}
