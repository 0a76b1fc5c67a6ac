//! The two traits through which every key and request passes.

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Proof, Suite};

use crate::{
    KeyStatement, KeyWitness, LinearStatement, LinearWitness, RequestStatement, RequestWitness,
};

/// A proof system's side of the client.
pub trait Prover: Send + Sync {
    /// Proves that an evaluation key is well formed.
    ///
    /// # Errors
    ///
    /// [`Error::ProvingFailed`], with the reason.
    fn prove_key(
        &self,
        statement: &KeyStatement<'_>,
        witness: &KeyWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error>;

    /// Proves that every input of a TFHE request is well formed.
    ///
    /// # Errors
    ///
    /// [`Error::ProvingFailed`], with the reason.
    fn prove_request(
        &self,
        statement: &RequestStatement<'_>,
        witness: &RequestWitness<'_>,
        rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error>;

    /// Proves that every input of a linear request is well formed.
    ///
    /// # Errors
    ///
    /// [`Error::ProvingFailed`] with the reason. By default, [`Error::SuiteNotCovered`].
    fn prove_linear_request(
        &self,
        _statement: &LinearStatement<'_>,
        _witness: &LinearWitness<'_>,
        _rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::SuiteNotCovered(Suite::Linear))
    }
}

/// A proof system's side of the server. Proofs come from outside, and may hold any bytes.
pub trait Verifier: Send + Sync {
    /// Checks a proof from [`Prover::prove_key`].
    ///
    /// # Errors
    ///
    /// Those of [`Proof::bytes_for`], or [`Error::ProofRejected`] with the reason.
    fn verify_key(&self, statement: &KeyStatement<'_>, proof: &Proof) -> Result<(), Error>;

    /// Checks a proof from [`Prover::prove_request`].
    ///
    /// # Errors
    ///
    /// Those of [`Proof::bytes_for`], or [`Error::ProofRejected`] with the reason.
    fn verify_request(&self, statement: &RequestStatement<'_>, proof: &Proof) -> Result<(), Error>;

    /// Checks a proof from [`Prover::prove_linear_request`].
    ///
    /// # Errors
    ///
    /// Those of [`Proof::bytes_for`], or [`Error::ProofRejected`] with the reason. By default,
    /// [`Error::SuiteNotCovered`].
    fn verify_linear_request(
        &self,
        _statement: &LinearStatement<'_>,
        _proof: &Proof,
    ) -> Result<(), Error> {
        Err(Error::SuiteNotCovered(Suite::Linear))
    }
}

/// The prover that sends no proof. Only [`TrustClients`] accepts that.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoProof;

impl Prover for NoProof {
    fn prove_key(
        &self,
        _: &KeyStatement<'_>,
        _: &KeyWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ok(Proof::NONE)
    }

    fn prove_request(
        &self,
        _: &RequestStatement<'_>,
        _: &RequestWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ok(Proof::NONE)
    }

    fn prove_linear_request(
        &self,
        _: &LinearStatement<'_>,
        _: &LinearWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Ok(Proof::NONE)
    }
}

/// The verifier that checks nothing.
///
/// Under it, a client that sends malformed ciphertexts can learn the key of any tag that it may
/// query, and then guess inputs offline.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrustClients;

impl Verifier for TrustClients {
    fn verify_key(&self, _: &KeyStatement<'_>, _: &Proof) -> Result<(), Error> {
        Ok(())
    }

    fn verify_request(&self, _: &RequestStatement<'_>, _: &Proof) -> Result<(), Error> {
        Ok(())
    }

    fn verify_linear_request(&self, _: &LinearStatement<'_>, _: &Proof) -> Result<(), Error> {
        Ok(())
    }
}
