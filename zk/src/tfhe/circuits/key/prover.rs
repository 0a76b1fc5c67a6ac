//! One run of the key prover. Each step ends with a phase's values set, and not yet committed.

use rand_core::CryptoRng;
use zeroize::Zeroizing;

use super::equations::{Equations, Folding, triple};
use super::matrix::ROWS;
use super::projection::{ProjectedGroup, Projection};
use super::variables::{GroupVariables, KeyVariables, threshold};
use crate::ligero::prover::UncheckedProof;
use crate::ligero::{Error, Prover};
use crate::primitives::field::{DEGREE, dot, from_signed};
use crate::primitives::secret;
use crate::relation::{NoiseGroup, Secret, weight};
use crate::tfhe::negacyclic::{N, RANK, centred, secret_dot};
use crate::{KeyStatement, KeyWitness};

pub(crate) struct Run<'a> {
    statement: &'a KeyStatement<'a>,
    witness: &'a KeyWitness<'a>,
    pub(crate) variables: KeyVariables,
    pub(crate) prover: Prover,
}

impl<'a> Run<'a> {
    /// The first phase: the secrets, and the anchor's opening.
    pub(crate) fn start(
        statement: &'a KeyStatement,
        witness: &'a KeyWitness,
        rng: &mut dyn CryptoRng,
    ) -> Self {
        let variables = KeyVariables::new();
        let mut prover = Prover::new(&variables.layout, &super::label(statement), rng);
        for (&secret, variables) in Secret::ALL.iter().zip(&variables.secrets) {
            let (bits, (least, most)) = (witness.secret(secret), secret.weights().into_inner());
            prover.set_each(variables.bits, bits);
            prover.set(variables.margins.at(0), weight(bits) - least as i64);
            prover.set(variables.margins.at(1), most as i64 - weight(bits));
        }
        let input = witness.secret(Secret::Input);
        variables.anchor.assign(&mut prover, statement.anchor_rows(), input, None);
        Self { statement, witness, variables, prover }
    }

    /// The second phase: the projected noise. Also tells whether all of it is within the thresholds.
    pub(crate) fn project(&mut self) -> (Projection, bool) {
        let projection = Projection::new(self.statement, self.prover.next_phase());
        let mut short = true;
        for (variables, projected) in self.variables.groups.iter().zip(&projection.groups) {
            let values = unreduced(self.witness, variables.group, &projection, projected);
            short &= assign_projected(&mut self.prover, variables, &values);
        }
        (projection, short)
    }

    /// The third phase: the factors of the folded bilinear terms.
    pub(crate) fn fold(&mut self, projection: &Projection) -> Folding {
        let folding = Folding::new(projection, self.prover.next_phase());
        for (variables, projected) in self.variables.groups.iter().zip(&projection.groups) {
            let Some(products) = variables.bilinear else { continue };
            let factors = factors(self.witness, variables.group, projected);
            let key = self.witness.secret(variables.group.secret());
            let key = secret(key.iter().map(|&bit| from_signed(bit.into())));
            for (r, d) in (0..ROWS).flat_map(|r| (0..DEGREE).map(move |d| (r, d))) {
                let folded = folding.coefficients(r, d);
                for (j, polynomial) in key.chunks(N).enumerate() {
                    let (left, right) =
                        (from_signed(factors[r * RANK + j]), dot(&folded, polynomial));
                    self.prover.set_factors(products.at(triple(r, j, d)), left, right);
                }
            }
        }
        folding
    }

    pub(crate) fn finish(
        self,
        projection: &Projection,
        folding: &Folding,
    ) -> Result<UncheckedProof, Error> {
        let Self { statement, variables, prover, .. } = self;
        let equations = Equations { statement, variables: &variables, projection, folding };
        prover.attempt(|constraints| equations.write(constraints))
    }
}

fn factors(
    witness: &KeyWitness,
    group: NoiseGroup,
    projected: &ProjectedGroup,
) -> Zeroizing<Vec<i64>> {
    let payload = witness.secret(group.payload());
    secret(projected.factors.iter().map(|coefficients| secret_dot(coefficients, payload)))
}

/// The projected noise plus the multiples of the modulus that the quotients stand for.
fn unreduced(
    witness: &KeyWitness,
    group: NoiseGroup,
    projection: &Projection,
    projected: &ProjectedGroup,
) -> Zeroizing<Vec<i64>> {
    let (key, payload) = (witness.secret(group.secret()), witness.secret(group.payload()));
    let factors = factors(witness, group, projected);
    let mut values = if factors.is_empty() {
        Zeroizing::new(vec![0; ROWS])
    } else {
        let term = |r: usize, c: usize, j: usize| factors[r * RANK + j] * i64::from(key[j * N + c]);
        let messages = (0..N * ROWS).map(|i| (0..RANK).map(|j| term(i % ROWS, i / ROWS, j)).sum());
        projection.second.apply(&secret(messages))
    };
    for (t, value) in values.iter_mut().enumerate() {
        *value += projected.bodies[t]
            - secret_dot(&projected.secret[t], key)
            - secret_dot(&projected.payload[t], payload);
    }
    values
}

fn assign_projected(prover: &mut Prover, variables: &GroupVariables, unreduced: &[i64]) -> bool {
    let bits = variables.group.modulus_bits();
    let mut margin = i128::from(threshold(variables.group));
    for (t, &value) in unreduced.iter().enumerate() {
        let noise = centred(value as u64, bits);
        prover.set(variables.projected.at(t), noise);
        prover.set(variables.quotients.at(t), (value - noise) >> bits);
        prover.set_product(variables.squares.at(t), noise, noise);
        margin -= i128::from(noise) * i128::from(noise);
    }
    prover.set(variables.margin.at(0), margin as i64);
    margin >= 0
}
