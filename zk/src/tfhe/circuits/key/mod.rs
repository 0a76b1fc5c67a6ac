//! The key proof.
//!
//! A key has five million noise terms, but the secrets and the public rows determine them, so they
//! are never committed. The prover commits to the secrets, gets random projections, and shows that
//! each group's projected noise is short.
//!
//! A group's rows encrypt the bits of its payload s under its secret S, whose polynomials are S_j.
//!
//! 1. The *first stage* of the projection takes 256 random signed sums of the rows, numbered r.
//!    For the key switch, whose rows are LWE ciphertexts, that is all.
//! 2. A bootstrap group's sums are polynomials, so a *second stage* takes 256 random signed sums
//!    of all their coefficients. Each final sum is one equation, numbered t.
//! 3. GGSW rows encrypt a bit of s times an S_j, so those equations are bilinear. A second
//!    challenge *folds* them into one over the cubic extension, whose coordinates are numbered d.
//!    That needs only one committed product for each r, j and d.

mod equations;
pub(super) mod matrix;
mod projection;
pub(super) mod prover;
pub(super) mod variables;

use rand_core::CryptoRng;

use self::equations::{Equations, Folding};
use self::projection::Projection;
use self::prover::Run;
use self::variables::KeyVariables;
pub(crate) use self::variables::verified_squared_norm;
use super::unproved;
use crate::ligero::prover::UncheckedProof;
use crate::ligero::{Error, Verifier};
use crate::{KeyStatement, KeyWitness};

/// A run fails for 1.2% of challenges with an honest key, and for up to about 40% with the noisiest
/// keys that the checker passes.
const MAX_RUNS: usize = 64;

pub(crate) fn prove(
    statement: &KeyStatement,
    witness: &KeyWitness,
    rng: &mut dyn CryptoRng,
) -> Result<Vec<u8>, oprf_core::Error> {
    statement.check_secrets(witness)?;
    for earlier_runs in 0..MAX_RUNS {
        let mut run = Run::start(statement, witness, rng);
        let (projection, short) = run.project();
        if short {
            let folding = run.fold(&projection);
            return run
                .finish(&projection, &folding)
                .and_then(UncheckedProof::checked)
                .map_err(unproved);
        }
        // Measuring the noise is slow, and only needed to tell bad luck from a bad key.
        if earlier_runs == 0 {
            statement.check(witness)?;
        }
    }
    let reason = "every projection was too long; check the random number generator";
    Err(oprf_core::Error::ProvingFailed(reason.into()))
}

pub(crate) fn proof_len() -> usize {
    KeyVariables::new().layout.proof_len()
}

pub(crate) fn verify(statement: &KeyStatement, proof: &[u8]) -> Result<(), Error> {
    let variables = &KeyVariables::new();
    let mut verifier = Verifier::new(&variables.layout, &label(statement), proof)?;
    let challenges = [verifier.next_phase(), verifier.next_phase()];
    verifier.finish(|constraints| {
        let projection = &Projection::new(statement, challenges[0]);
        let folding = &Folding::new(projection, challenges[1]);
        Equations { statement, variables, projection, folding }.write(constraints)
    })
}

fn label(statement: &KeyStatement) -> Vec<u8> {
    [b"key".as_slice(), &statement.digest()].concat()
}
