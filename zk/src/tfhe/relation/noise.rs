//! The noise that a witness leaves in a group of key rows.

use std::ops::Range;

use p3_maybe_rayon::prelude::*;
use zeroize::Zeroizing;

use super::NoiseGroup;
use crate::primitives::field::{Vector, from_signed, to_signed};
use crate::primitives::secret;
use crate::tfhe::negacyclic::{LANES, N, RANK, ROOTS, centred, secret_dot};
use crate::{KeyStatement, KeyWitness};

#[derive(Clone, Copy, Default)]
pub(crate) struct Measure {
    pub(crate) squared_norm: u128,
    /// The bitwise or of all magnitudes. It is below a power of two just if all of them are, and
    /// takes no branch to find.
    pub(super) bits: u64,
}

impl Measure {
    fn join(self, other: Self) -> Self {
        Self { squared_norm: self.squared_norm + other.squared_norm, bits: self.bits | other.bits }
    }
}

pub(crate) fn measure(
    statement: &KeyStatement,
    witness: &KeyWitness,
    group: NoiseGroup,
) -> Measure {
    let key = witness.secret(group.secret());
    let payload = witness.secret(group.payload());
    let degree = group.degree();
    let modulus_bits = group.modulus_bits();
    let spectrum = (degree == N).then(|| spectrum(key));
    let measure_rows = |rows: Range<usize>| {
        let ciphertexts: Vec<_> = rows.clone().map(|row| statement.row(group, row)).collect();
        let mut phases = match &spectrum {
            Some(spectrum) => ring_products(&ciphertexts, spectrum),
            None => secret(ciphertexts.iter().map(|row| secret_dot(row, key))),
        };
        let mut measure = Measure::default();
        for ((row, ciphertext), phase) in rows.zip(&ciphertexts).zip(phases.chunks_mut(degree)) {
            if let Some(message) = group.message(row) {
                let scaled = i64::from(payload[message.bit]) * message.weight as i64;
                match message.polynomial {
                    Some(j) => {
                        let terms = phase.iter_mut().zip(&key[j * degree..]);
                        terms.for_each(|(value, &bit)| *value -= scaled * i64::from(bit));
                    }
                    None => phase[0] += scaled,
                }
            }
            for (&body, &phase) in ciphertext[key.len()..].iter().zip(&*phase) {
                let bits = centred((body - phase) as u64, modulus_bits).unsigned_abs();
                measure = measure.join(Measure { squared_norm: u128::from(bits).pow(2), bits });
            }
        }
        measure
    };
    let starts = (0..group.rows()).into_par_iter().step_by(LANES);
    let measures = starts.map(|start| measure_rows(start..group.rows().min(start + LANES)));
    measures.par_fold_reduce(Measure::default, Measure::join, Measure::join)
}

fn spectrum(key: &[u8]) -> Zeroizing<Vec<Vector<RANK>>> {
    let coefficient =
        |i: usize| Vector(std::array::from_fn(|j| from_signed(key[j * N + i].into())));
    let mut spectrum = secret((0..N).map(coefficient));
    ROOTS.evaluate_scrambled(&mut spectrum);
    spectrum
}

/// mask·secret for up to [`LANES`] rows, end to end. A binary secret keeps it within 2^60.
fn ring_products(rows: &[Vec<i64>], spectrum: &[Vector<RANK>]) -> Zeroizing<Vec<i64>> {
    let mut sums = Zeroizing::new(vec![Vector::<LANES>::ZERO; N]);
    for j in 0..RANK {
        let lane = |i: usize, lane| from_signed(rows.get(lane).map_or(0, |row: &Vec<_>| row[i]));
        let mut masks: Vec<_> =
            (j * N..(j + 1) * N).map(|i| Vector(std::array::from_fn(|l| lane(i, l)))).collect();
        ROOTS.evaluate_scrambled(&mut masks);
        for ((sum, mask), key) in sums.iter_mut().zip(masks).zip(spectrum) {
            *sum += mask * key.0[j];
        }
    }
    ROOTS.interpolate_scrambled(&mut sums);
    secret((0..rows.len() * N).map(|i| to_signed(sums[i % N].0[i / N])))
}
