//! Key recovery from parallelograms of inputs.
//!
//! In the notation of `docs/spec/prf.md`: x is the input, P the parity matrix of its encoding, w
//! the hidden bits, and z = G_out·w the output modulo 3.
//!
//! Take kernel vectors d1 and d2 of P with disjoint supports. The encodings of x, x + d1, x + d2
//! and x + d1 + d2 (a parallelogram) then differ by the same two patterns for every x, and so do
//! their hidden layers. That sorts the hidden bits into four classes, by which of the two patterns
//! flip them. Since z + G_out·1 = G_out·(-1)^w, each signed sum over a parallelogram keeps one
//! class: about 64 columns of G_out, in 128 equations. Solving those gives w, which is linear in
//! the key.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use crate::echelon::{Echelon, unit};
use crate::weak_prf::{
    HIDDEN_BITS, INPUT_BITS, KEY_COLUMNS, Matrix, OUTPUT_TRITS, PARITY_TRITS, Public, apply,
};

/// Enough for the sums to span a class, which has 64 columns on average.
const PARALLELOGRAMS: usize = 90;
/// The signs of the four corners for each class, with 2 for -1.
const SIGNS: [[u8; 4]; 4] = [[1, 1, 1, 1], [1, 2, 1, 2], [1, 1, 2, 2], [1, 2, 2, 1]];

pub(crate) fn recover_key(
    public: &Public,
    oracle: &mut impl FnMut(&[u8]) -> Vec<u8>,
    rng: &mut impl Rng,
) -> Matrix {
    let offset = apply(&public.output_code, &[1; HIDDEN_BITS], 3);
    // One pair of vectors fixes two thirds of x, so it takes several to reach every column.
    let mut equations = Echelon::new(2, KEY_COLUMNS);
    while equations.rank() < KEY_COLUMNS {
        let [d1, d2] = disjoint_kernel_vectors(public, rng);
        let mut inputs = Vec::new();
        let mut sums = [const { Vec::new() }; 4];
        for _ in 0..PARALLELOGRAMS {
            // x is 0 where a vector adds 1, and 1 where it subtracts 1.
            let bit =
                |(a, b): (&u8, &u8)| if a + b == 0 { rng.random_range(0..2) } else { a + b - 1 };
            let x: Vec<u8> = d1.iter().zip(&d2).map(bit).collect();
            let corners =
                [x.clone(), add(&x, 1, &d1), add(&x, 1, &d2), add(&add(&x, 1, &d1), 1, &d2)];
            let answers = corners.map(|corner| add(&oracle(&corner), 1, &offset));
            for (sums, signs) in sums.iter_mut().zip(SIGNS) {
                let terms = answers.iter().zip(signs);
                sums.push(
                    terms
                        .fold(vec![0; OUTPUT_TRITS], |sum, (answer, sign)| add(&sum, sign, answer)),
                );
            }
            inputs.push(x);
        }
        for (input, hidden) in inputs.iter().zip(hidden_layers(public, &sums).unwrap_or_default()) {
            equations.insert([public.encode(input), hidden].concat());
        }
    }
    (0..KEY_COLUMNS).filter_map(|column| equations.solve(&unit(KEY_COLUMNS, column))).collect()
}

/// The hidden bits w at the first corner of each parallelogram, unless the sums of some class did
/// not span it.
fn hidden_layers(public: &Public, sums_by_class: &[Matrix; 4]) -> Option<Matrix> {
    let mut layers = vec![vec![0; HIDDEN_BITS]; PARALLELOGRAMS];
    for sums in sums_by_class {
        let mut span = Echelon::new(3, OUTPUT_TRITS);
        sums.iter().for_each(|sum| drop(span.insert(sum.clone())));
        let class: Vec<usize> = (0..HIDDEN_BITS)
            .filter(|&bit| span.solve(&public.output_code[bit]).is_some())
            .collect();

        let mut columns = Echelon::new(3, OUTPUT_TRITS);
        for (index, &bit) in class.iter().enumerate() {
            columns.insert([public.output_code[bit].clone(), unit(class.len(), index)].concat());
        }
        for (layer, sum) in layers.iter_mut().zip(sums) {
            for (&bit, sign) in class.iter().zip(columns.solve(sum)?) {
                layer[bit] = sign.checked_sub(1)?;
            }
        }
    }
    Some(layers)
}

/// Two kernel vectors of P with disjoint supports. Any 65 of its 128 columns are dependent, and the
/// first dependency leaves about 85 unused, which is enough for a second.
fn disjoint_kernel_vectors(public: &Public, rng: &mut impl Rng) -> [Vec<u8>; 2] {
    let dependency = |positions: &[usize]| {
        let mut columns = Echelon::new(3, PARITY_TRITS);
        positions.iter().find_map(|&at| {
            columns.insert([public.parity[at].clone(), unit(INPUT_BITS, at)].concat())
        })
    };
    loop {
        let mut positions: Vec<usize> = (0..INPUT_BITS).collect();
        positions.shuffle(rng);
        let Some(first) = dependency(&positions) else { continue };
        positions.retain(|&at| first[at] == 0);
        if let Some(second) = dependency(&positions) {
            return [first, second];
        }
    }
}

/// a + factor·b modulo 3.
fn add(a: &[u8], factor: u8, b: &[u8]) -> Vec<u8> {
    a.iter().zip(b).map(|(a, b)| (a + factor * b) % 3).collect()
}
