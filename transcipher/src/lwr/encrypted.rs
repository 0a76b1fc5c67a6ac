//! The LWR PRFs under TFHE.
//!
//! For a slot's public vector a and the LWR secret s, (-a, 0) is an LWE ciphertext whose phase is
//! exactly ⟨a, s⟩. Rotating a table by it needs no modulus switch, so a phase at the edge of a
//! rounding interval is as safe as any other.

use super::{DIMENSION, Keystream, N, Prf, SlotVector, Variant};
use crate::ciphertext::LweSample;
use crate::container::Source;
use crate::error::{Error, Result};
use crate::ggsw::GgswList;
use crate::glwe::GlweParams;
use crate::rotation::{Addends, Rotate, RotationKey, Switched};
use crate::{BootstrapKey, Layout};

const GLWE: GlweParams = GlweParams::LWR;

/// The slots that are rotated together, which bounds the memory in use.
const BATCH: usize = 1024;

/// A blind rotation key for the LWR secret. `R` is generic so that tests can compare with tfhe.
#[derive(Debug)]
pub(crate) struct EncryptedLwrKey<R = RotationKey>(R);

impl EncryptedLwrKey {
    pub(crate) fn read(source: &mut Source<'_>) -> Result<Self> {
        Ok(Self(RotationKey::new(&GgswList::read(source, GLWE, 0..DIMENSION)?, Addends::One)))
    }
}

impl<R: Rotate> EncryptedLwrKey<R> {
    pub(crate) fn evaluate(
        &self,
        prf: Prf,
        vectors: &[SlotVector],
        bootstrap: Option<&BootstrapKey>,
    ) -> Result<Vec<LweSample>> {
        let batches = vectors.chunks(BATCH);
        if prf.variant != Variant::DepthTwo {
            return Ok(batches.flat_map(|batch| self.depth_one(prf, batch)).collect());
        }
        let bootstrap =
            bootstrap.ok_or(Error::Unsupported("the depth-2 PRF needs a bootstrap key"))?;
        Ok(batches.flat_map(|batch| self.depth_two(prf, batch, bootstrap)).collect())
    }

    /// Section 7: subtracts the encrypted keystream from each nibble of the encrypted file.
    pub(crate) fn transcipher(
        &self,
        keystream: &Keystream,
        layout: Layout,
        offset: u64,
        bytes: &[u8],
    ) -> Vec<LweSample> {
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

    /// One rotation is enough: once `centre` is subtracted, the PRF changes sign with the top bit
    /// of the phase, just as a rotated table does.
    fn depth_one(&self, prf: Prf, vectors: &[SlotVector]) -> Vec<LweSample> {
        let unit = prf.encoding.unit();
        let centre = match prf.variant {
            Variant::Padded => ((1 << prf.encoding.bits()) - 1) * (unit / 2),
            _ => 0,
        };
        let table = |phase| (u64::from(prf.round(phase)) * unit).wrapping_sub(centre);
        self.look_up(table, 0, vectors).map(|sample| sample.plus(centre)).collect()
    }

    /// Section 3, for an output μ modulo p. The first table, `f_c`, gives (2μ + 1)/4p for μ below
    /// p/2, and the negative of that for μ + p/2. No two of these are half a turn apart, so the
    /// second table, `f_eval`, can map each to its μ.
    fn depth_two(
        &self,
        prf: Prf,
        vectors: &[SlotVector],
        bootstrap: &BootstrapKey,
    ) -> Vec<LweSample> {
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
        vectors: &[SlotVector],
    ) -> impl Iterator<Item = LweSample> {
        let negated =
            |a: &SlotVector| a.iter().map(|entry| entry.wrapping_neg() % (2 * N)).collect();
        let inputs: Vec<_> =
            vectors.iter().map(|a| Switched { mask: negated(a), body: shift }).collect();
        let rotated = self.0.rotate(&GLWE.trivial(|phase| table(phase as u16)), &inputs);
        (0..inputs.len())
            .map(move |slot| GLWE.extract(&rotated[slot * GLWE.glwe_len()..][..GLWE.glwe_len()], 0))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::members;
    use super::super::{phase, vector};
    use super::*;
    use crate::Encoding;
    use crate::tests::{BOOTSTRAP, LWR, TfheRotation, deviation, evaluation_key};

    fn key() -> EncryptedLwrKey {
        EncryptedLwrKey::read(&mut Source::open(&evaluation_key(&LWR)[..]).unwrap()).unwrap()
    }

    /// An otherwise random vector with this phase.
    fn steered(target: u16) -> SlotVector {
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
    fn check_edges(key: &EncryptedLwrKey<impl Rotate>, prf: Prf) -> Vec<u64> {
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
        let file = evaluation_key(&LWR);
        let list =
            GgswList::read(&mut Source::open(&file[..]).unwrap(), GLWE, 0..DIMENSION).unwrap();
        let key = EncryptedLwrKey(TfheRotation(list.to_tfhe_key()));
        check_edges(&key, Prf::new(Variant::Floor, Encoding::new(3, 0).unwrap()).unwrap());
    }
}
