//! The prover.

use std::fmt;

use p3_maybe_rayon::prelude::*;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use super::Error;
use super::constraints::{Constraints, EquationFamily, Folded};
use super::layout::{Integer, Integers, Layout, Product, Variable};
use super::proof::Responses;
use super::tableau::Tableau;
use crate::engine::{Band, Commitment, Opening, Sender};
use crate::primitives::field::{Cubic, DEGREE, Element, Vector, ZERO, from_signed};
use crate::primitives::secret;
use crate::primitives::transcript::Stream;

/// The name under which a value outside its range is reported.
pub(crate) const RANGES: &str = "ranges";
/// The name under which a triple with x·y ≠ z is reported.
pub(crate) const PRODUCTS: &str = "products";

/// Takes the witness phase by phase, and makes a proof. Wiped on drop.
pub struct Prover {
    tableau: Tableau,
    sender: Sender,
    randomness: Stream,
    /// Every row's witnesses, end to end.
    witness: Zeroizing<Vec<Element>>,
    commitments: Vec<Commitment<1>>,
}

/// One phase before its commitment.
pub(super) struct Phase {
    /// Each row's values on the row subgroup: its witnesses, then its random pads.
    pub(super) rows: Vec<Band<1>>,
    pub(super) salts: Zeroizing<Vec<u8>>,
}

/// A proof that may be of a false statement, with what the prover found of its own witness.
pub(crate) struct UncheckedProof {
    pub(crate) proof: Vec<u8>,
    pub(crate) families: Vec<EquationFamily>,
    /// Those of [`RANGES`] and [`PRODUCTS`] that the witness breaks.
    broken_gates: Vec<&'static str>,
}

impl UncheckedProof {
    /// The names of all that the witness breaks: families of equations first, then gates.
    pub(crate) fn broken(&self) -> Vec<&'static str> {
        let failing = self.families.iter().filter(|family| family.residual != Cubic::ZERO);
        failing.map(|family| family.name).chain(self.broken_gates.iter().copied()).collect()
    }

    pub(crate) fn checked(self) -> Result<Vec<u8>, Error> {
        match self.broken().first() {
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
        Self {
            randomness: transcript.randomness(rng, &[]),
            sender: Sender::new(transcript, tableau.proof_len()),
            witness: Zeroizing::new(vec![ZERO; tableau.rows * tableau.width()]),
            commitments: Vec::new(),
            tableau,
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
        assert!(!self.is_in_last_phase(), "this is the last phase");
        let phase = self.draw_phase();
        self.end_phase(phase)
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
        while !self.is_in_last_phase() {
            self.next_phase();
        }
        let mut responses = self.draw_masks();
        let phase = self.draw_phase();
        self.end_last_phase(phase, &responses);
        let folded = self.respond(&mut responses, constrain)?;
        Ok(self.open(&responses, folded.families))
    }
}

/// The steps of the protocol.
impl Prover {
    pub(super) fn is_in_last_phase(&self) -> bool {
        self.commitments.len() + 1 == self.tableau.phases()
    }

    /// Draws the current phase's pads, and then its salts.
    pub(super) fn draw_phase(&mut self) -> Phase {
        let width = self.tableau.width();
        let mut rows = Vec::new();
        for row in self.tableau.witness_rows(self.commitments.len()) {
            let witnesses = &self.witness[row * width..][..width];
            let padded = (0..self.tableau.dimension)
                .map(|i| witnesses.get(i).copied().unwrap_or_else(|| self.randomness.element()));
            rows.push(secret(padded.map(|value| Vector([value]))));
        }
        Phase { rows, salts: self.tableau.scheme.draw_salts(&mut self.randomness) }
    }

    /// Commits to a phase that is not the last, and returns its challenge.
    pub(super) fn end_phase(&mut self, phase: Phase) -> [u8; 32] {
        self.commit(phase, Vec::new());
        self.sender.transcript.challenge("phase")
    }

    /// Draws each test's mask: uniform among the responses that pass for a witness of all zeros.
    pub(super) fn draw_masks(&mut self) -> Zeroizing<Responses> {
        let dimension = self.tableau.dimension;
        let mut masks = Zeroizing::new(Responses {
            proximity: self.randomness.vectors(dimension),
            linear: self.randomness.vectors(2 * dimension),
            quadratic: self.randomness.vectors(2 * dimension),
        });
        let sum = masks.linear_sum();
        masks.linear[0] -= sum;
        (0..self.tableau.width()).for_each(|witness| masks.quadratic[2 * witness] = Cubic::ZERO);
        masks
    }

    /// Commits to the last phase, and to the masks with it.
    pub(super) fn end_last_phase(&mut self, phase: Phase, masks: &Responses) {
        self.commit(phase, self.mask_rows(masks));
    }

    /// Turns the committed masks into the responses to the three tests.
    pub(super) fn respond(
        &self,
        masks: &mut Responses,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> Result<Folded, Error> {
        let challenges = self.tableau.test_challenges(&self.sender.transcript);
        let folded =
            Constraints::fold(&self.tableau, challenges.equations, Some(&self.witness), constrain)?;
        self.add_combinations(masks, &challenges.rows, &folded.weights, &challenges.gates);
        Ok(folded)
    }

    /// Sends the responses, and opens the columns that they select.
    pub(super) fn open(
        mut self,
        responses: &Responses,
        families: Vec<EquationFamily>,
    ) -> UncheckedProof {
        self.sender.send("responses", &responses.to_bytes(&self.tableau));
        let queries = self.tableau.queries(&self.sender.transcript);
        let openings = queries.into_par_iter().map(|column| {
            let powers = self.tableau.powers(column);
            self.commitments.iter().map(|phase| phase.open(column, &powers)).collect()
        });
        let openings: Vec<Vec<Opening>> = openings.collect();
        openings.iter().flatten().for_each(|opening| opening.write(&mut self.sender.proof));
        UncheckedProof { broken_gates: self.broken_gates(), proof: self.sender.proof, families }
    }

    fn commit(&mut self, Phase { mut rows, salts }: Phase, masks: Vec<Band<1>>) {
        rows.par_iter_mut().for_each(|row| *row = Zeroizing::new(self.tableau.interpolate(row)));
        rows.extend(masks);
        let commitment = Commitment::new(self.tableau.scheme, rows, salts);
        self.sender.send("commitment", commitment.tree.cap().as_flattened());
        self.commitments.push(commitment);
    }

    /// The masks' coordinates, as rows over the base field.
    fn mask_rows(&self, masks: &Responses) -> Vec<Band<1>> {
        let mut rows = Vec::new();
        for mask in masks.polynomials() {
            let coefficients = Zeroizing::new(self.tableau.interpolate(mask));
            rows.extend((0..DEGREE).map(|d| secret(coefficients.iter().map(|c| Vector([c.0[d]])))));
        }
        rows
    }

    /// Adds each test's combination of the rows to its mask.
    fn add_combinations(
        &self,
        masks: &mut Responses,
        rows: &[Cubic],
        weights: &[Cubic],
        gates: &[Cubic],
    ) {
        let polynomials: Vec<_> = self.commitments.iter().flat_map(|phase| &phase.bands).collect();
        let witness_rows = polynomials[..self.tableau.rows].par_iter();
        let wide: Vec<_> =
            witness_rows.map(|row| Zeroizing::new(self.tableau.widen(row))).collect();
        let Responses { proximity, linear, quadratic } = masks;

        let proximity_and_quadratic = || {
            for (row, &challenge) in wide.iter().zip(rows) {
                for (sum, &Vector([value])) in proximity.iter_mut().zip(row.iter().step_by(2)) {
                    *sum += challenge * value;
                }
            }
            for (gate, &challenge) in self.tableau.gates().into_iter().zip(gates) {
                let [x, y, z] = gate.map(|row| &wide[row][..]);
                for (point, sum) in quadratic.iter_mut().enumerate() {
                    *sum += challenge * (x[point].0[0] * y[point].0[0] - z[point].0[0]);
                }
            }
        };
        let linear = || {
            for (row, weights) in wide.iter().zip(weights.chunks(self.tableau.width())) {
                let weights = self.tableau.widen(&self.tableau.interpolate(weights));
                for ((sum, weight), value) in linear.iter_mut().zip(weights).zip(row.iter()) {
                    *sum += weight * value.0[0];
                }
            }
        };
        join(proximity_and_quadratic, linear);
    }

    fn broken_gates(&self) -> Vec<&'static str> {
        let mut broken = Vec::new();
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
