//! The two traits through which every key, request and verifiable response passes.

use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Proof, Suite};

use crate::{
    KeyStatement, KeyWitness, LinearStatement, LinearWitness, RequestStatement, RequestWitness,
    ResponseStatement, ResponseWitness,
};

/// A proof system's prover. It writes the methods of the suites that it covers, and the
/// others give [`Error::SuiteNotCovered`]. A failure is [`Error::ProvingFailed`], with the reason.
pub trait Prover: Send + Sync {
    /// Proves that an evaluation key of the tfhe suite is well formed.
    fn prove_key(
        &self,
        _statement: &KeyStatement<'_>,
        _witness: &KeyWitness<'_>,
        _rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::SuiteNotCovered(Suite::Tfhe))
    }

    /// Proves that every input of a tfhe request is well formed.
    fn prove_request(
        &self,
        _statement: &RequestStatement<'_>,
        _witness: &RequestWitness<'_>,
        _rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::SuiteNotCovered(Suite::Tfhe))
    }

    /// Proves that every input of a linear request is well formed.
    fn prove_linear_request(
        &self,
        _statement: &LinearStatement<'_>,
        _witness: &LinearWitness<'_>,
        _rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::SuiteNotCovered(Suite::Linear))
    }

    /// Proves, on the server, that it answered one input honestly. Unless it is written, it gives
    /// [`Error::ResponsesNotCovered`].
    fn prove_response(
        &self,
        _statement: &ResponseStatement<'_>,
        _witness: &ResponseWitness<'_>,
        _rng: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        Err(Error::ResponsesNotCovered)
    }
}

/// A proof system's verifier. Proofs come from outside, and may hold any bytes.
///
/// It writes the methods of the suites that it covers, and the others give
/// [`Error::SuiteNotCovered`]. A refusal is an error of [`Proof::bytes_for`], or
/// [`Error::ProofRejected`] with the reason.
pub trait Verifier: Send + Sync {
    /// Checks a proof from [`Prover::prove_key`].
    fn verify_key(&self, _statement: &KeyStatement<'_>, _proof: &Proof) -> Result<(), Error> {
        Err(Error::SuiteNotCovered(Suite::Tfhe))
    }

    /// Checks a proof from [`Prover::prove_request`].
    fn verify_request(
        &self,
        _statement: &RequestStatement<'_>,
        _proof: &Proof,
    ) -> Result<(), Error> {
        Err(Error::SuiteNotCovered(Suite::Tfhe))
    }

    /// Checks a proof from [`Prover::prove_linear_request`].
    fn verify_linear_request(
        &self,
        _statement: &LinearStatement<'_>,
        _proof: &Proof,
    ) -> Result<(), Error> {
        Err(Error::SuiteNotCovered(Suite::Linear))
    }

    /// Checks, on the client, a proof from [`Prover::prove_response`]. Unless it is written, it gives
    /// [`Error::ResponsesNotCovered`].
    fn verify_response(
        &self,
        _statement: &ResponseStatement<'_>,
        _proof: &Proof,
    ) -> Result<(), Error> {
        Err(Error::ResponsesNotCovered)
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
