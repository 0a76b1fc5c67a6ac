//! Blind rotation by Galois automorphisms, from Lee et al., "Efficient FHEW Bootstrapping with
//! Small Evaluation Keys". It is slower than the rotation in use, and only the benchmark runs it.
//!
//! Every odd entry of a mask is ±5^j modulo 2N, which sorts the entries into classes. The
//! accumulator goes down the classes as in Horner's rule: it is multiplied by X^s for each key
//! entry s in the class, and then mapped by X → X^5. So the key has one ciphertext for each entry,
//! whatever values the entries may take.

use rayon::prelude::*;
use subtle::{ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroizing;

use crate::SecretKey;
use crate::bootstrap::GLWE;
use crate::external_product::{FourierGgsws, Multiplier};
use crate::ggsw::GgswEncryptor;
use crate::rotation::{Rotate, Switched};
use crate::tables::small_key;

const N: usize = GLWE.degree;
const GENERATOR: usize = 5;
/// The longest run of empty classes that one automorphism passes.
const WINDOW: usize = 10;

/// A key that rotates by the small key of a [`TableKey`](crate::TableKey).
///
/// The entries of a mask must be even. Adding 1 makes them odd, and one more key entry, the
/// negative of the sum of the others, cancels what that adds to the phase.
#[derive(Debug)]
pub struct GaloisKey {
    /// A GGSW ciphertext of X^s for each key entry s.
    monomials: FourierGgsws,
    /// The key switch that follows each [`automorphism`].
    switches: FourierGgsws,
    stored_len: usize,
}

impl GaloisKey {
    /// Makes the key, for a test or a benchmark.
    pub fn new(secret: &SecretKey) -> Self {
        let (masks, noise) = (secret.subseed("galois masks", 0), secret.subseed("galois noise", 0));
        let encryptor = GgswEncryptor::new(GLWE, &secret.tfhe_bits, &masks, &noise);
        let key = small_key(secret);
        let count = key.len() + 1;
        let weight: usize = key.iter().map(|&bit| usize::from(bit)).sum();

        let monomials = encryptor.polynomials(0..count, 2, |index| {
            let power = key.get(index).map_or(2 * N - weight, |&bit| bit.into());
            times_monomial(with_one(&encryptor.key_image(1)), power)
        });
        let switches = encryptor.polynomials(count..count + WINDOW + 1, 2, |index| {
            with_one(&encryptor.key_image(automorphism(index)))
        });
        Self {
            monomials: monomials.to_tfhe(0..count),
            switches: switches.to_tfhe(0..WINDOW + 1),
            stored_len: monomials.stored_len() + switches.stored_len(),
        }
    }

    /// The bytes that it would take in a file.
    pub fn stored_len(&self) -> usize {
        self.stored_len
    }

    fn rotate_one(&self, table: &[u64], input: &Switched, multiplier: &mut Multiplier) -> Vec<u64> {
        let mut classes = vec![Vec::new(); 2 * N];
        for (entry, &even) in input.mask.iter().chain([&0]).enumerate() {
            assert!(even.is_multiple_of(2), "the modulus switch must leave even masks");
            classes[usize::from(even) + 1].push(entry);
        }
        let powers = std::iter::successors(Some(1), |power| Some(power * GENERATOR % (2 * N)));
        let powers: Vec<_> = powers.take(N / 2).collect();
        let map = |glwe: &[u64], index, multiplier: &mut Multiplier| {
            multiplier.product(&self.switches, index, &GLWE.substituted(glwe, automorphism(index)))
        };

        // All the automorphisms together are X → X^(-1/5).
        let mut glwe = GLWE.substituted(&GLWE.divided(table, input.body.into()), automorphism(0));
        for negative in [true, false] {
            let mut pending = 0;
            for (step, &power) in powers.iter().enumerate().rev() {
                let class = &classes[if negative { 2 * N - power } else { power }];
                if pending > 0 && (!class.is_empty() || pending == WINDOW || step == 0) {
                    glwe = map(&glwe, std::mem::take(&mut pending), multiplier);
                }
                for &entry in class {
                    glwe = multiplier.product(&self.monomials, entry, &glwe);
                }
                pending += 1;
            }
            if negative {
                glwe = map(&glwe, 0, multiplier);
            }
        }
        glwe
    }
}

impl Rotate for GaloisKey {
    /// The table must be public.
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64> {
        let rotate = |multiplier: &mut Multiplier, input| self.rotate_one(table, input, multiplier);
        inputs.par_iter().map_init(|| Multiplier::new(GLWE), rotate).flatten_iter().collect()
    }
}

/// The exponent of automorphism 0 is -5, and that of each other i is 5^i.
fn automorphism(index: usize) -> usize {
    if index == 0 { 2 * N - GENERATOR } else { GENERATOR.pow(index as u32) % (2 * N) }
}

/// The messages of two rows: `first`, and the polynomial 1.
fn with_one(first: &[u64]) -> Zeroizing<Vec<u64>> {
    Zeroizing::new([first, &[1], &[0; N - 1]].concat())
}

/// Multiplies by X to a secret power, in constant time.
fn times_monomial(mut polys: Zeroizing<Vec<u64>>, power: usize) -> Zeroizing<Vec<u64>> {
    for place in 0..=N.ilog2() {
        let moved = Zeroizing::new(GLWE.divided(&polys, 2 * N - (1 << place)));
        let is_set = (power >> place & 1).ct_eq(&1);
        polys
            .iter_mut()
            .zip(&*moved)
            .for_each(|(word, moved)| word.conditional_assign(moved, is_set));
    }
    polys
}
