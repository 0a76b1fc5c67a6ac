//! A proof's parts, and the challenges between them.

use zeroize::Zeroize;

use super::code::{CAP, QUERIES};
use super::tableau::{Tableau, TestChallenges};
use crate::engine::merkle::{HASH_LEN, Hash};
use crate::engine::{Opening, Receiver, check_length};
use crate::error::Error;
use crate::primitives::field::{Cubic, read_vectors, write_elements};

/// A proof as the verifier reads it.
pub(super) struct ProofParts {
    /// Each phase's commitment.
    pub(super) caps: Vec<Vec<Hash>>,
    /// The challenge that follows each.
    pub(super) phase_challenges: Vec<[u8; 32]>,
    pub(super) test_challenges: TestChallenges,
    pub(super) responses: Responses,
    /// The columns that the responses select.
    pub(super) queries: Vec<usize>,
    /// For each query, the opened column of each phase.
    pub(super) openings: Vec<Vec<Opening>>,
}

/// A polynomial for each test: the first by its values on the row subgroup, the others on the
/// product subgroup. The masks have the same form.
#[derive(Zeroize)]
pub(super) struct Responses {
    pub(super) proximity: Vec<Cubic>,
    pub(super) linear: Vec<Cubic>,
    /// Zero at the witnesses' points. Those values are not sent, which is how that is enforced.
    pub(super) quadratic: Vec<Cubic>,
}

impl Responses {
    pub(super) fn polynomials(&self) -> [&[Cubic]; 3] {
        [&self.proximity, &self.linear, &self.quadratic]
    }

    /// The linear polynomial's sum over the row subgroup.
    pub(super) fn linear_sum(&self) -> Cubic {
        self.linear.iter().step_by(2).fold(Cubic::ZERO, |sum, &value| sum + value)
    }

    pub(super) fn to_bytes(&self, tableau: &Tableau) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(tableau.responses_len());
        let quadratic = tableau.free_points().map(|point| &self.quadratic[point]);
        for value in self.proximity.iter().chain(&self.linear).chain(quadratic) {
            write_elements(&value.0, &mut bytes);
        }
        bytes
    }

    fn from_bytes(tableau: &Tableau, bytes: &[u8]) -> Result<Self, Error> {
        let mut values = read_vectors(bytes)?.into_iter();
        let proximity = values.by_ref().take(tableau.dimension).collect();
        let linear = values.by_ref().take(2 * tableau.dimension).collect();
        let mut quadratic = vec![Cubic::ZERO; 2 * tableau.dimension];
        tableau.free_points().zip(values).for_each(|(point, value)| quadratic[point] = value);
        Ok(Self { proximity, linear, quadratic })
    }
}

impl ProofParts {
    pub(super) fn read(tableau: &Tableau, statement: &[u8], proof: &[u8]) -> Result<Self, Error> {
        check_length(proof, tableau.proof_len())?;
        let mut receiver = Receiver { transcript: tableau.transcript(statement), rest: proof };
        let mut caps = Vec::new();
        let mut phase_challenges = Vec::new();
        for _ in 0..tableau.phases() {
            caps.push(receiver.receive("commitment", CAP * HASH_LEN).as_chunks().0.to_vec());
            phase_challenges.push(receiver.transcript.challenge("phase"));
        }
        let test_challenges = tableau.test_challenges(&receiver.transcript);
        let responses = receiver.receive("responses", tableau.responses_len());
        let responses = Responses::from_bytes(tableau, responses)?;
        let queries = tableau.queries(&receiver.transcript);
        let mut opening = |phase| {
            let values = tableau.column_len(phase);
            tableau.scheme.read_opening(receiver.take(tableau.scheme.opening_len(values)), values)
        };
        let openings = (0..QUERIES).map(|_| (0..tableau.phases()).map(&mut opening).collect());
        let openings = openings.collect::<Result<_, _>>()?;
        Ok(Self { caps, phase_challenges, test_challenges, responses, queries, openings })
    }
}
