//! Blind rotation with one, two or three key bits a step, on `oprf-kernel`, which gives each
//! ciphertext of a batch one SIMD lane.

mod addends;
mod unfolded;

use oprf_kernel::{Backend, FourierKey};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::ggsw::GgswList;
use crate::glwe::GlweParams;

/// How many key bits each step of a blind rotation takes. More save transforms, but the key grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Addends {
    /// The usual rotation.
    One = 1,
    /// Half the steps, and 1.5 times the key.
    Two = 2,
    /// A third of the steps, and 2.33 times the key.
    Three = 3,
}

impl Addends {
    pub(crate) const ALL: [Self; 3] = [Self::One, Self::Two, Self::Three];

    pub(crate) fn bits(self) -> usize {
        self as usize
    }

    /// The values other than zero that a step's key bits can take.
    pub(crate) fn patterns(self) -> usize {
        (1 << self.bits()) - 1
    }
}

/// What a rotation key encrypts: for each step and each pattern from 1, whether the step's bits of
/// `key` are that pattern. A short last step is filled with zeros.
pub fn indicators(addends: Addends, key: &[u8]) -> Zeroizing<Vec<u8>> {
    let len = key.len().div_ceil(addends.bits()) * addends.patterns();
    let mut indicators = Zeroizing::new(Vec::with_capacity(len));
    for bits in key.chunks(addends.bits()) {
        let actual = bits.iter().rev().fold(0, |value, bit| value << 1 | bit);
        let patterns = 1..=addends.patterns() as u8;
        indicators.extend(patterns.map(|pattern| pattern.ct_eq(&actual).unwrap_u8()));
    }
    indicators
}

/// An LWE ciphertext after the switch to modulus 2N: the input of a rotation.
#[derive(Clone, Debug)]
pub struct Switched {
    /// An entry for each key bit.
    pub mask: Vec<u16>,
    /// The phase plus the product of mask and key.
    pub body: u16,
}

/// A key for blind rotation.
pub trait Rotate {
    /// For each input, the GLWE ciphertext `table` divided by X to the input's phase.
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64>;
}

/// A blind rotation key in the form that `oprf-kernel` takes.
#[derive(Debug)]
pub struct RotationKey {
    params: GlweParams,
    addends: Addends,
    key: FourierKey,
}

impl RotationKey {
    /// Takes the encrypted [`indicators`].
    pub fn new(list: &GgswList, addends: Addends) -> Self {
        Self::on(Backend::detect(), list, addends)
    }

    /// The bytes that it holds on the heap.
    pub fn memory(&self) -> usize {
        self.key.memory()
    }

    fn on(backend: Backend, list: &GgswList, addends: Addends) -> Self {
        let params = list.params;
        let expand = |index, words: &mut [u64]| list.expand(index, words);
        let key = FourierKey::new(backend, params.shape(), params.gadget(), list.count(), expand);
        Self { params, addends, key }
    }

    /// Each entry of the key gets the sum of the mask's entries that its pattern picks.
    fn exponents(&self, input: &Switched) -> Vec<u16> {
        let order = 2 * self.params.degree as u16;
        let sums = input.mask.chunks(self.addends.bits()).flat_map(|mask| {
            (1..=self.addends.patterns() as u16).map(move |pattern| {
                mask.iter().enumerate().map(|(i, a)| a * (pattern >> i & 1)).sum::<u16>() % order
            })
        });
        sums.collect()
    }

    /// Each of the GLWE ciphertexts `tables` divided by X to the phase of its own input.
    pub fn rotate_pairwise(&self, tables: &[u64], inputs: &[Switched]) -> Vec<u64> {
        self.rotate_all(tables.chunks(self.params.glwe_len()).zip(inputs))
    }

    fn rotate_all<'a>(&self, pairs: impl Iterator<Item = (&'a [u64], &'a Switched)>) -> Vec<u64> {
        let (mut accumulators, mut exponents) = (Vec::new(), Vec::new());
        for (table, input) in pairs {
            accumulators.extend(self.params.divided(table, input.body.into()));
            exponents.extend(self.exponents(input));
        }
        let patterns = self.addends.patterns();
        let order = Vec::from_iter((0..self.key.bits()).step_by(patterns));
        if self.addends == Addends::One {
            self.key.rotate(&mut accumulators, &exponents, &order);
        } else {
            self.key.rotate_by(addends::Patterns(patterns), &mut accumulators, &exponents, &order);
        }
        accumulators
    }
}

impl Rotate for RotationKey {
    /// `table` may also be several tables end to end. Each input then rotates all of them.
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64> {
        let tables = table.chunks(self.params.glwe_len());
        self.rotate_all(inputs.iter().flat_map(|input| tables.clone().map(move |t| (t, input))))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::tests::{LWR, TfheRotation};

    #[test]
    fn one_indicator_is_set_unless_the_step_is_zero() {
        assert_eq!(*indicators(Addends::One, &[1, 0]), [1, 0]);
        assert_eq!(*indicators(Addends::Two, &[0, 0, 0, 1, 1]), [0, 0, 0, 0, 1, 0, 1, 0, 0]);
        assert_eq!(*indicators(Addends::Three, &[1, 1, 0]), [0, 0, 1, 0, 0, 0, 0]);
    }

    /// The key has every pattern of three bits, and a short last step.
    #[test]
    fn every_back_end_and_number_of_addends_agrees_with_tfhe() {
        let key: Vec<u8> = (0..24).map(|i| (i / 3) >> (i % 3) & 1).chain([1]).collect();
        let mut rng = StdRng::seed_from_u64(1);
        let two_levels = GlweParams { levels: 2, base_log: 15, ..GlweParams::LWR };
        for params in [
            GlweParams::LWR,
            two_levels,
            GlweParams::FILIP,
            GlweParams::BOOTSTRAP,
            GlweParams::TABLES,
        ] {
            let table = params.trivial(|coefficient| (coefficient as u64 + 1) << 52);
            let mut entry = || rng.random_range(0..2 * params.degree as u16);
            let mut input =
                || Switched { mask: key.iter().map(|_| entry()).collect(), body: entry() };
            let inputs: Vec<_> = (0..9).map(|_| input()).collect();
            let phases = |key: &dyn Rotate| -> Vec<u64> {
                let rotated = key.rotate(&table, &inputs);
                let samples = rotated.chunks(params.glwe_len()).flat_map(|glwe| {
                    [0, 1, params.degree / 2, params.degree - 1].map(|at| params.extract(glwe, at))
                });
                samples.map(|sample| sample.phase(&LWR.tfhe_bits)).collect()
            };

            let expected =
                phases(&TfheRotation(GgswList::encrypt(params, &LWR, &key, 0).to_tfhe_key()));
            for addends in Addends::ALL {
                let list =
                    GgswList::encrypt(params, &LWR, &indicators(addends, &key), addends as u8);
                for backend in Backend::native().into_iter().chain(Backend::portable()) {
                    let found = phases(&RotationKey::on(backend, &list, addends));
                    let gaps = found.iter().zip(&expected).map(|(a, b)| a.wrapping_sub(*b) as i64);
                    let gap = gaps.map(i64::unsigned_abs).max().unwrap();
                    assert!(gap < 1 << 50, "{params:?}, {addends:?}, {backend}: {gap}");
                }
            }
        }
    }
}
