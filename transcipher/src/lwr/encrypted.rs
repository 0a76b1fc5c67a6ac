//! The LWR PRFs under TFHE.
//!
//! (-a, 0) is an LWE ciphertext whose phase is exactly ⟨a, s⟩. Rotating a table by it needs no
//! modulus switch, so a phase at the edge of a rounding interval is as safe as any other.

use super::{DIMENSION, Keystream, N, Prf, Variant, Vector};
use crate::ciphertext::Sample;
use crate::container::Source;
use crate::error::{Error, Result};
use crate::ggsw::List;
use crate::ring::Ring;
use crate::rotation::{Addends, Rotate, RotationKey, Switched};
use crate::{BootstrapKey, Layout};

const RING: Ring = Ring::LWR;

/// The slots that are rotated together, which bounds the memory in use.
const BATCH: usize = 1024;

/// A blind rotation key for the LWR secret. `R` is the lane kernel, or tfhe as the reference.
#[derive(Debug)]
pub(crate) struct Key<R = RotationKey>(pub(crate) R);

impl Key {
    pub(crate) fn read(source: &mut Source<'_>) -> Result<Self> {
        Ok(Self(RotationKey::new(&List::read(source, RING, 0..DIMENSION)?, Addends::One)))
    }
}

impl<R: Rotate> Key<R> {
    pub(crate) fn evaluate(
        &self,
        prf: Prf,
        vectors: &[Vector],
        bootstrap: Option<&BootstrapKey>,
    ) -> Result<Vec<Sample>> {
        let batches = vectors.chunks(BATCH);
        if prf.variant != Variant::DepthTwo {
            return Ok(batches.flat_map(|batch| self.depth_one(prf, batch)).collect());
        }
        let bootstrap =
            bootstrap.ok_or(Error::Unsupported("the depth-2 PRF needs a bootstrap key"))?;
        Ok(batches.flat_map(|batch| self.depth_two(prf, batch, bootstrap)).collect())
    }

    /// Section 7: takes the encrypted keystream from each public nibble.
    pub(crate) fn transcipher(
        &self,
        keystream: &Keystream,
        layout: Layout,
        offset: u64,
        bytes: &[u8],
    ) -> Vec<Sample> {
        let digits = (0..bytes.len() * layout.values_per_byte()).map(|at| layout.locate(at));
        let (vectors, nibbles): (Vec<_>, Vec<_>) = digits
            .map(|(index, digit)| {
                let vector = keystream.vector(offset + index as u64, digit.shift);
                (vector, u64::from(bytes[index] >> digit.shift & 15))
            })
            .unzip();
        let pads = self.depth_one(Prf::KEYSTREAM, &vectors).into_iter();
        let unit = Prf::KEYSTREAM.encoding.unit();
        pads.zip(nibbles).map(|(pad, nibble)| pad.negated().plus(nibble * unit)).collect()
    }

    /// Less its centre, each of these PRFs changes sign with the top bit of the phase, just as a
    /// rotated table does.
    fn depth_one(&self, prf: Prf, vectors: &[Vector]) -> Vec<Sample> {
        let unit = prf.encoding.unit();
        let centre = match prf.variant {
            Variant::Padded => ((1 << prf.encoding.bits()) - 1) * (unit / 2),
            _ => 0,
        };
        let table = |phase| (u64::from(prf.round(phase)) * unit).wrapping_sub(centre);
        self.look_up(table, 0, vectors).map(|sample| sample.plus(centre)).collect()
    }

    /// Section 3. With μ the output, f_C gives (2μ + 1)/4p for μ below p/2, and the negative of
    /// that for μ + p/2. No two of these are half a turn apart, so f_eval can map each to its μ.
    fn depth_two(&self, prf: Prf, vectors: &[Vector], bootstrap: &BootstrapKey) -> Vec<Sample> {
        let bits = prf.encoding.bits();
        let (p, interval) = (1 << bits, (2 * N) >> bits);
        let f_c = |phase| u64::from(2 * (phase / interval) + 1) << (62 - bits);
        let halved: Vec<_> = self.look_up(f_c, interval / 2, vectors).collect();

        let f_eval = (0..p).map(|i| if i < p / 2 { i } else { -(p - 1 - i + p / 2) }).collect();
        let outputs = bootstrap.bootstrapper.look_up(&halved, prf.encoding.unit(), &[f_eval]);
        outputs.into_iter().flatten().collect()
    }

    /// Encrypts `table` at ⟨a, s⟩ + `shift` for each vector a. The table covers phases below N.
    fn look_up(
        &self,
        table: impl Fn(u16) -> u64,
        shift: u16,
        vectors: &[Vector],
    ) -> impl Iterator<Item = Sample> {
        let negated = |a: &Vector| a.iter().map(|entry| entry.wrapping_neg() % (2 * N)).collect();
        let inputs: Vec<_> =
            vectors.iter().map(|a| Switched { mask: negated(a), body: shift }).collect();
        let rotated = self.0.rotate(&RING.trivial(|phase| table(phase as u16)), &inputs);
        (0..inputs.len())
            .map(move |slot| RING.extract(&rotated[slot * RING.glwe_len()..][..RING.glwe_len()], 0))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::members;
    use super::super::{phase, vector};
    use super::*;
    use crate::Encoding;
    use crate::reference::{LwrKey, deviation};
    use crate::testing::{BOOTSTRAP, LWR, evaluation_key};

    fn key() -> Key {
        Key::read(&mut Source::open(&evaluation_key(&LWR)[..]).unwrap()).unwrap()
    }

    /// An otherwise random vector with this phase.
    fn steered(target: u16) -> Vector {
        let mut a = vector(&[9; 32], target.into());
        let set = LWR.cipher_bits.iter().position(|&bit| bit == 1).unwrap();
        a[set] = (a[set] + 2 * N + target - phase(&a, &LWR.cipher_bits)) % (2 * N);
        assert_eq!(phase(&a, &LWR.cipher_bits), target);
        a
    }

    /// The first and last phase of each rounding interval, and of each half of the torus.
    fn edges(prf: Prf) -> Vec<u16> {
        let before = |phase: u16| phase.wrapping_sub(1) % (2 * N);
        let starts = (0..2 * N).filter(|&x| x % N == 0 || prf.round(x) != prf.round(before(x)));
        starts.flat_map(|start| [before(start), start]).collect()
    }

    /// Returns the noise of each value.
    fn check_edges(key: &Key<impl Rotate>, prf: Prf) -> Vec<u64> {
        let phases = edges(prf);
        assert!(phases.len() >= 2 << prf.encoding.bits());
        let vectors: Vec<_> = phases.iter().map(|&phase| steered(phase)).collect();
        let bootstrap = (prf.variant == Variant::DepthTwo).then(|| &*BOOTSTRAP);
        let samples = key.evaluate(prf, &vectors, bootstrap).unwrap();
        assert_eq!(samples.len(), phases.len());
        let errors = samples.iter().zip(phases).map(|(sample, phase)| {
            let (found, expected) = (sample.phase(&LWR.tfhe_bits), prf.round(phase));
            assert_eq!(prf.encoding.decode(found), expected.into(), "{prf:?} at phase {phase}");
            found.wrapping_sub(u64::from(expected) * prf.encoding.unit())
        });
        errors.collect()
    }

    /// Padding only scales a table, so the narrowest and the widest encodings stand for the rest.
    fn extremes() -> impl Iterator<Item = Prf> {
        members().filter(|prf| prf.encoding.padding() == 0 || prf.encoding.width() == 9)
    }

    /// The noise is pooled, since some members have only four edges. At 9 bits, the bound is what
    /// a failure probability of 2^-400 needs.
    #[test]
    fn depth_one_is_right_at_every_edge() {
        let (key, members) = (key(), extremes().filter(|prf| prf.variant != Variant::DepthTwo));
        let noise = deviation(members.flat_map(|prf| check_edges(&key, prf)));
        assert!(noise < -14.6, "the noise is 2^{noise}");
    }

    #[test]
    fn depth_two_is_right_at_every_edge() {
        let key = key();
        for prf in extremes().filter(|prf| prf.variant == Variant::DepthTwo) {
            let noise = deviation(check_edges(&key, prf).into_iter());
            assert!(noise < -15.0, "{prf:?} has noise 2^{noise}");
        }
    }

    #[test]
    fn the_same_key_works_in_tfhes_blind_rotation() {
        let key = LwrKey::read(&evaluation_key(&LWR)[..]).unwrap();
        check_edges(&key.key, Prf::new(Variant::Floor, Encoding::new(3, 0).unwrap()).unwrap());
    }
}
