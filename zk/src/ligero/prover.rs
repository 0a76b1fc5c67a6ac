//! The prover.

use std::fmt;

use rand_core::CryptoRng;
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::Error;
use super::code::ReedSolomon;
use super::commitment::{Commitment, Polynomial};
use super::constraints::{Constraints, EquationFamily};
use super::layout::{Integer, Integers, Layout, Product, Variable};
use super::proof::{ProofParts, Responses, holds_witness};
use super::tableau::Tableau;
use crate::primitives::field::{Cubic, DEGREE, Element, ZERO, from_signed};
use crate::primitives::secret;
use crate::primitives::transcript::{Stream, Transcript};

/// The name under which a value outside its range is reported.
pub(crate) const RANGES: &str = "ranges";
/// The name under which a triple with x·y ≠ z is reported.
pub(crate) const PRODUCTS: &str = "products";

/// Takes the witness phase by phase, and makes a proof. Wiped on drop.
pub struct Prover {
    tableau: Tableau,
    code: ReedSolomon,
    transcript: Transcript,
    randomness: Stream,
    /// Every row's witnesses, end to end.
    witness: Zeroizing<Vec<Element>>,
    commitments: Vec<Commitment>,
    #[cfg(test)]
    pub(super) sabotage: super::tests::Sabotage,
}

/// A proof that may be of a false statement.
pub(crate) struct UncheckedProof {
    pub(crate) proof: Vec<u8>,
    /// The families that the witness does not satisfy.
    pub(crate) broken: Vec<&'static str>,
    #[cfg_attr(not(test), expect(dead_code, reason = "tests compare these with the docs"))]
    pub(crate) families: Vec<EquationFamily>,
}

impl UncheckedProof {
    pub(crate) fn checked(self) -> Result<Vec<u8>, Error> {
        match self.broken.first() {
            Some(family) => Err(Error::Unsatisfied { family }),
            None => Ok(self.proof),
        }
    }
}

impl Prover {
    /// Starts a proof. `statement` must determine every constraint, for the proof binds nothing
    /// else: give the public inputs, or a hash of them, behind a label of your own.
    ///
    /// The pads and masks come from `rng` and the statement, not from the witness. If `rng` repeats,
    /// proofs of one statement from two witnesses share them, and leak the witnesses.
    pub fn new<R: CryptoRng + ?Sized>(layout: &Layout, statement: &[u8], rng: &mut R) -> Self {
        let tableau = Tableau::smallest(layout);
        let transcript = tableau.transcript(statement);
        let mut entropy = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *entropy);
        Self {
            code: ReedSolomon::new(tableau.dimension),
            randomness: Stream::new(transcript.secret_seed(&*entropy)),
            witness: Zeroizing::new(vec![ZERO; tableau.rows * tableau.width()]),
            commitments: Vec::new(),
            tableau,
            transcript,
            #[cfg(test)]
            sabotage: super::tests::Sabotage::None,
        }
    }

    /// Gives an integer its value. One that is never set has the least value of its range.
    ///
    /// # Panics
    ///
    /// If its phase has ended.
    pub fn set(&mut self, integer: Integer, value: i64) {
        let mut rest = i128::from(value) - i128::from(integer.min);
        let digits = self.slots(integer.variable, integer.width as usize);
        let (top, lower) = digits.split_last_mut().expect("an integer has a digit");
        for digit in lower {
            *digit = from_signed(rest as i64 & 1);
            rest >>= 1;
        }
        // A value out of range leaves more than a bit here, which `finish` reports.
        *top = from_signed(rest.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    }

    /// Gives each of `integers` its value.
    ///
    /// # Panics
    ///
    /// If the lengths differ, or their phase has ended.
    pub fn set_each<V: Copy + Into<i64>>(&mut self, integers: Integers, values: &[V]) {
        assert_eq!(values.len(), integers.count, "one value for each integer");
        for (index, &value) in values.iter().enumerate() {
            self.set(integers.at(index), value.into());
        }
    }

    /// Gives a triple its two factors.
    ///
    /// # Panics
    ///
    /// If its phase has ended.
    pub fn set_product(&mut self, product: Product, left: i64, right: i64) {
        self.set_factors(product, from_signed(left), from_signed(right));
    }

    /// Commits to the current phase, and returns a challenge that hashes the statement and every
    /// commitment so far.
    ///
    /// # Panics
    ///
    /// In the last phase, which [`finish`](Self::finish) ends.
    pub fn next_phase(&mut self) -> [u8; 32] {
        assert!(self.commitments.len() + 1 < self.tableau.phases(), "this is the last phase");
        self.commit(Vec::new());
        self.transcript.challenge("phase")
    }

    /// Commits to what is left, and proves the equations that `constrain` writes.
    ///
    /// # Errors
    ///
    /// [`Error::Unsatisfied`] if the witness breaks a constraint, and any error of `constrain`.
    pub fn finish(
        self,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<Vec<u8>, Error> {
        self.attempt(constrain)?.checked()
    }

    pub(crate) fn set_factors(&mut self, product: Product, left: Element, right: Element) {
        for (variable, value) in product.variables().into_iter().zip([left, right, left * right]) {
            self.slots(variable, 1)[0] = value;
        }
    }

    pub(crate) fn slots(&mut self, first: Variable, count: usize) -> &mut [Element] {
        assert!(first.phase >= self.commitments.len(), "phase {} has ended", first.phase);
        &mut self.witness[self.tableau.position(first)..][..count]
    }

    /// Runs the protocol to its end, whether or not the witness is good.
    pub(crate) fn attempt(
        mut self,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<UncheckedProof, Error> {
        while self.commitments.len() + 1 < self.tableau.phases() {
            self.next_phase();
        }
        let mut responses = self.masks();
        self.commit(self.mask_rows(&responses));

        let challenges = self.tableau.test_challenges(&self.transcript);
        let folded =
            Constraints::fold(&self.tableau, challenges.equations, Some(&self.witness), constrain)?;
        self.respond(&mut responses, &challenges.rows, &folded.weights, &challenges.gates);
        #[cfg(test)]
        self.sabotage.responses(&mut responses, folded.target);

        let queries = responses.queries(&self.tableau, &mut self.transcript);
        let openings = queries.into_par_iter().map(|column| {
            let powers = self.code.powers(column);
            self.commitments.iter().map(|phase| phase.open(column, &powers)).collect()
        });
        let proof = ProofParts {
            openings: openings.collect(),
            caps: self.commitments.iter().map(|phase| phase.cap().to_vec()).collect(),
            responses: Responses::clone(&responses),
        };
        let broken = self.broken(&folded.families);
        Ok(UncheckedProof {
            proof: proof.to_bytes(&self.tableau),
            broken,
            families: folded.families,
        })
    }

    fn commit(&mut self, masks: Vec<Polynomial>) {
        let width = self.tableau.width();
        let mut rows = Vec::new();
        for row in self.tableau.witness_rows(self.commitments.len()) {
            let witnesses = &self.witness[row * width..][..width];
            let padded = (0..self.tableau.dimension)
                .map(|i| witnesses.get(i).copied().unwrap_or_else(|| self.randomness.element()));
            rows.push(secret(padded));
        }
        let mut salts = Zeroizing::new(vec![[0; 32]; self.tableau.columns()]);
        self.randomness.fill(salts.as_flattened_mut());
        #[cfg(test)]
        self.sabotage.phase(&mut rows, &mut salts);

        rows.par_iter_mut().for_each(|row| *row = Zeroizing::new(self.code.interpolate(row)));
        rows.extend(masks);
        let commitment = Commitment::new(&self.code, rows, salts);
        self.transcript.absorb("commitment", commitment.cap().as_flattened());
        self.commitments.push(commitment);
    }

    /// Uniform polynomials among those that pass each test with a witness of nothing.
    fn masks(&mut self) -> Zeroizing<Responses> {
        let dimension = self.tableau.dimension;
        let mut masks = Zeroizing::new(Responses {
            proximity: self.randomness.vectors(dimension),
            linear: self.randomness.vectors(2 * dimension),
            quadratic: self.randomness.vectors(2 * dimension),
        });
        let sum = masks.linear_sum();
        masks.linear[0] -= sum;
        for point in (0..2 * dimension).filter(|&point| holds_witness(&self.tableau, point)) {
            masks.quadratic[point] = Cubic::ZERO;
        }
        #[cfg(test)]
        self.sabotage.masks(&mut masks);
        masks
    }

    /// The masks' coordinates, as rows over the base field.
    fn mask_rows(&self, masks: &Responses) -> Vec<Polynomial> {
        let mut rows = Vec::new();
        for mask in masks.polynomials() {
            let coefficients = Zeroizing::new(self.code.interpolate(mask));
            rows.extend((0..DEGREE).map(|d| secret(coefficients.iter().map(|c| c.0[d]))));
        }
        rows
    }

    /// Adds each test's combination of the rows to its mask.
    fn respond(&self, masks: &mut Responses, rows: &[Cubic], weights: &[Cubic], gates: &[Cubic]) {
        let polynomials: Vec<_> = self.commitments.iter().flat_map(|phase| &phase.rows).collect();
        let witness_rows = polynomials[..self.tableau.rows].par_iter();
        let wide: Vec<_> = witness_rows.map(|row| Zeroizing::new(self.code.widen(row))).collect();
        let Responses { proximity, linear, quadratic } = masks;

        let proximity_and_quadratic = || {
            for (row, &challenge) in wide.iter().zip(rows) {
                for (sum, &value) in proximity.iter_mut().zip(row.iter().step_by(2)) {
                    *sum += challenge * value;
                }
            }
            for ([x, y, z], &challenge) in self.tableau.gates().into_iter().zip(gates) {
                for (point, sum) in quadratic.iter_mut().enumerate() {
                    *sum += challenge * (wide[x][point] * wide[y][point] - wide[z][point]);
                }
            }
        };
        let linear = || {
            for (row, weights) in wide.iter().zip(weights.chunks(self.tableau.width())) {
                let weights = self.code.widen(&self.code.interpolate(weights));
                for ((sum, weight), &value) in linear.iter_mut().zip(weights).zip(row.iter()) {
                    *sum += weight * value;
                }
            }
        };
        rayon::join(proximity_and_quadratic, linear);
    }

    fn broken(&self, families: &[EquationFamily]) -> Vec<&'static str> {
        let failing = families.iter().filter(|family| family.residual != Cubic::ZERO);
        let mut broken: Vec<_> = failing.map(|family| family.name).collect();
        let width = self.tableau.width();
        for gate in self.tableau.gates() {
            let [x, y, z] = gate.map(|row| &self.witness[row * width..][..width]);
            let errors = (0..width).fold(0, |errors, i| errors | (x[i] * y[i] - z[i]).value);
            let name = if gate[0] == gate[2] { RANGES } else { PRODUCTS };
            if errors != 0 && !broken.contains(&name) {
                broken.push(name);
            }
        }
        broken
    }
}

impl fmt::Debug for Prover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prover").field("phase", &self.commitments.len()).finish_non_exhaustive()
    }
}
