//! Projects the key's rows, so that each group's noise becomes 256 equations in the secrets.
//!
//! Everything here is public, and the same for prover and verifier. The parent module defines the
//! two stages, the secrets S and s, and the indices r, t and j.

use oprf_core::labels;
use p3_maybe_rayon::prelude::*;

use super::matrix::{Matrix, ROWS};
use crate::KeyStatement;
use crate::primitives::field::{Accumulator, Vector, from_signed, to_signed};
use crate::primitives::transcript::Transcript;
use crate::relation::NoiseGroup;
use crate::tfhe::negacyclic::{LANES, N, RANK, ROOTS, centred};

pub(crate) struct Projection {
    /// In the order of [`NoiseGroup::ALL`].
    pub(super) groups: Vec<ProjectedGroup>,
    /// The second stage, which the bootstrap groups share. Column `c · ROWS + r` is for coefficient
    /// c of the first stage's sum r.
    pub(super) second: Matrix,
}

/// One group's equations. For each t, the projected noise is, modulo q,
///
/// `bodies[t] − secret[t]·S − payload[t]·s + Σ (factors[r][j]·s) · (second[t][r]·S_j)`.
pub(super) struct ProjectedGroup {
    pub(super) bodies: Vec<i64>,
    pub(super) secret: Vec<Vec<i64>>,
    pub(super) payload: Vec<Vec<i64>>,
    /// `factors[r][j]` is at `r · RANK + j`. The key switch's equation has no products, so it has
    /// no factors.
    pub(super) factors: Vec<Vec<i64>>,
}

impl Projection {
    pub(super) fn new(statement: &KeyStatement, challenge: [u8; 32]) -> Self {
        let mut seeds = Transcript::new(labels::KEY_PROJECTIONS);
        seeds.absorb("challenge", &challenge);
        let second = Matrix::new(seeds.challenge("second stage"), N * ROWS);
        let [mod2, switch, mod3] = [0, 1, 2].map(|index| {
            let group = NoiseGroup::ALL[index];
            let matrix = Matrix::new(seeds.challenge(&format!("group {index}")), group.rows());
            FirstStage::new(statement, group, &matrix)
        });
        let [mod2_secret, mod3_secret] = secret_coefficients(&second, [&mod2, &mod3]);
        let groups = vec![
            mod2.project(&second, mod2_secret),
            switch.into_equations(),
            mod3.project(&second, mod3_secret),
        ];
        Self { groups, second }
    }
}

/// [`ROWS`] signed sums of a group's rows.
struct FirstStage {
    group: NoiseGroup,
    /// Each sum's mask and then its body, centred modulo q.
    ciphertexts: Vec<Vec<i64>>,
    /// What each payload bit adds to the message's constant term.
    payload: Vec<Vec<i64>>,
    /// What each payload bit multiplies −S_j by, at `r · RANK + j`.
    factors: Vec<Vec<i64>>,
}

impl FirstStage {
    fn new(statement: &KeyStatement, group: NoiseGroup, matrix: &Matrix) -> Self {
        let len = group.secret().dimension() + group.degree();
        let mut ciphertexts = matrix.signed_sums(len, |row| statement.row(group, row));
        ciphertexts.iter_mut().for_each(|ciphertext| reduce(ciphertext, group));

        let zeros = vec![0; group.payload().dimension()];
        let mut payload = vec![zeros.clone(); ROWS];
        let mut factors = vec![zeros; if group.degree() > 1 { ROWS * RANK } else { 0 }];
        let messages: Vec<_> = (0..group.rows()).map_while(|row| group.message(row)).collect();
        for r in 0..ROWS {
            for (message, &sign) in messages.iter().zip(matrix.row(r)) {
                let sums = match message.polynomial {
                    Some(j) => &mut factors[r * RANK + j],
                    None => &mut payload[r],
                };
                sums[message.bit] += i64::from(sign) * message.weight as i64;
            }
        }
        Self { group, ciphertexts, payload, factors }
    }

    /// For LWE rows, whose sums are single numbers already.
    fn into_equations(mut self) -> ProjectedGroup {
        let bodies = self.ciphertexts.iter_mut().filter_map(Vec::pop).collect();
        ProjectedGroup {
            bodies,
            secret: self.ciphertexts,
            payload: self.payload,
            factors: self.factors,
        }
    }

    fn project(self, second: &Matrix, mut secret: Vec<Vec<i64>>) -> ProjectedGroup {
        let body = |column: usize| self.ciphertexts[column % ROWS][RANK * N + column / ROWS];
        let mut bodies = second.apply(&(0..N * ROWS).map(body).collect::<Vec<_>>()).to_vec();
        let payload = (0..ROWS).into_par_iter().map(|t| {
            let mut sums = vec![0; self.group.payload().dimension()];
            // The first ROWS columns are those of the constant terms.
            for (&sign, terms) in second.row(t).iter().zip(&self.payload) {
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += i64::from(sign) * term);
            }
            sums
        });
        reduce(&mut bodies, self.group);
        secret.iter_mut().for_each(|coefficients| reduce(coefficients, self.group));
        ProjectedGroup { bodies, secret, payload: payload.collect(), factors: self.factors }
    }
}

fn reduce(values: &mut [i64], group: NoiseGroup) {
    let bits = group.modulus_bits();
    values.iter_mut().for_each(|value| *value = centred(*value as u64, bits));
}

/// Mask polynomials in one sum of each of the two groups.
const MASKS: usize = 2 * RANK;

/// For each group and each row t of the second stage, the coefficients of S in the projection of
/// mask·S. Those of S_j are the polynomial Σ_r ψ_tr(X)·A_rj(1/X), where A_rj is mask polynomial j
/// of first-stage sum r, and ψ_tr is row t's entries for that sum.
///
/// A coefficient sums 2^17 terms of up to 2^49, with signs that are independent of the masks. It
/// passes 2^62, where the transform would stop being exact, with probability below 2^-730.
fn secret_coefficients(second: &Matrix, stages: [&FirstStage; 2]) -> [Vec<Vec<i64>>; 2] {
    let spectra: Vec<_> =
        (0..ROWS).into_par_iter().step_by(LANES).map(|first| mask_spectra(stages, first)).collect();
    let products = (0..ROWS).into_par_iter().map(|t| {
        let mut sums = vec![[Accumulator::default(); MASKS]; N];
        let mut signs = Vec::with_capacity(N);
        for (first, masks) in (0..ROWS).step_by(LANES).zip(&spectra) {
            let lanes = |entries: &[i8]| {
                Vector::<LANES>(std::array::from_fn(|l| from_signed(entries[first + l].into())))
            };
            signs.clear();
            signs.extend(second.row(t).chunks_exact(ROWS).map(lanes));
            ROOTS.evaluate_scrambled(&mut signs);
            for ((sums, signs), masks) in sums.iter_mut().zip(&signs).zip(masks) {
                for (stored, mask) in sums.iter_mut().zip(masks) {
                    let mut sum = *stored;
                    signs.0.iter().zip(&mask.0).for_each(|(&a, &b)| sum.add_product(a, b));
                    *stored = sum;
                }
            }
        }
        let mut sums: Vec<_> = sums.iter().map(|s| Vector(s.map(Accumulator::reduce))).collect();
        ROOTS.interpolate_scrambled(&mut sums);
        let group =
            |first| (0..RANK * N).map(|i| to_signed(sums[i % N].0[first + i / N])).collect();
        (group(0), group(RANK))
    });
    let products: (Vec<Vec<i64>>, Vec<Vec<i64>>) = products.unzip();
    products.into()
}

/// The transforms of A_rj(1/X) for [`LANES`] sums from `first` on, by frequency.
fn mask_spectra(stages: [&FirstStage; 2], first: usize) -> Vec<[Vector<LANES>; MASKS]> {
    let spectra: [_; MASKS] = std::array::from_fn(|mask| {
        let sums = &stages[mask / RANK].ciphertexts[first..];
        let coefficient = |lane: usize, i: usize| {
            let polynomial = &sums[lane][mask % RANK * N..];
            from_signed(if i == 0 { polynomial[0] } else { -polynomial[N - i] })
        };
        let mut lanes: Vec<_> =
            (0..N).map(|i| Vector(std::array::from_fn(|lane| coefficient(lane, i)))).collect();
        ROOTS.evaluate_scrambled(&mut lanes);
        lanes
    });
    (0..N).map(|frequency| std::array::from_fn(|mask| spectra[mask][frequency])).collect()
}
