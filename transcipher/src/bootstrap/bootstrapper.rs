//! A key switch and a blind rotation, and the bootstraps that need nothing else.

use rayon::prelude::*;

use super::GLWE;
use super::key_switch::{KeySwitchKey, Switch};
use crate::Ciphertext;
use crate::ciphertext::LweSample;
use crate::container::{Sink, Source};
use crate::derive::Seed;
use crate::error::Result;
use crate::ggsw::{GgswEncryptor, GgswList};
use crate::glwe::GlweParams;
use crate::rotation::{Addends, Rotate, RotationKey, Switched, indicators};

/// The parameters of a [`Bootstrapper`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct BootstrapParams {
    pub(crate) switch: Switch,
    pub(crate) params: GlweParams,
    pub(crate) addends: Addends,
}

impl BootstrapParams {
    /// The number of GGSW ciphertexts in the rotation key.
    pub(crate) fn entries(self) -> usize {
        self.switch.dimension / self.addends.bits() * self.addends.patterns()
    }

    pub(crate) fn write(
        self,
        encryptor: &GgswEncryptor<'_>,
        small_key: &[u8],
        switch_noise: &Seed,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        encryptor.write(&indicators(self.addends, small_key), sink)?;
        sink.write(&self.switch.encrypt(&encryptor.key, small_key, encryptor.masks, switch_noise))
    }

    pub(crate) fn read(self, source: &mut Source<'_>) -> Result<Bootstrapper> {
        let (masks, entries) =
            (source.header.nonce, GgswList::read(source, self.params, 0..self.entries())?);
        let switch =
            KeySwitchKey::new(self.switch, &masks, source.exactly(self.switch.stored_len())?);
        Ok(Bootstrapper { switch, rotation: RotationKey::new(&entries, self.addends) })
    }
}

/// The keys of a bootstrap.
///
/// A table cuts the lower half of the torus into equal boxes. Since X^N = -1, a phase in the upper
/// half gives the negative of the entry half a turn away.
#[derive(Debug)]
pub struct Bootstrapper {
    switch: KeySwitchKey,
    /// The blind rotation key, which encrypts the small key.
    pub rotation: RotationKey,
}

impl Bootstrapper {
    /// Switches the samples to the small key and the modulus 2N, rounding to multiples of `stride`.
    pub fn switch(&self, samples: &[LweSample], stride: usize) -> Vec<Switched> {
        self.switch.apply(samples, stride)
    }

    /// Moves each value to the centre of its box. All must have the same encoding.
    pub fn in_boxes(&self, values: &[Ciphertext]) -> Vec<LweSample> {
        let centred = |value: &Ciphertext| value.sample.clone().plus(value.encoding.unit() / 2);
        let mut samples: Vec<_> = values.iter().map(centred).collect();
        if let Some(value) = values.first().filter(|value| value.encoding.padding() == 0) {
            self.fold(&mut samples, value.encoding.unit());
        }
        samples
    }

    /// The first of the two rotations in the chained full-domain bootstrap (Algorithm 13). It moves
    /// the values in the upper half of the torus in between those in the lower half, so that a
    /// table reaches all of them. Each box is then half a unit wide.
    fn fold(&self, samples: &mut [LweSample], unit: u64) {
        const QUARTER: u64 = 1 << 62;
        let signs = self.look_up(samples, QUARTER - unit / 4, &[vec![1]]);
        for (sample, sign) in samples.iter_mut().zip(signs.into_iter().flatten()) {
            sample.add_multiple(1, &sign.plus(QUARTER.wrapping_neg()));
        }
    }

    /// Gives `unit` times each table's entry for each sample, from one rotation (Algorithm 6).
    ///
    /// Each table is v = Σ X^i·unit/2 times a sparse polynomial of its [jumps](Self::jumps). So v
    /// is rotated once, and each table's jumps multiply the result.
    pub fn look_up(
        &self,
        samples: &[LweSample],
        unit: u64,
        tables: &[Vec<i64>],
    ) -> Vec<Vec<LweSample>> {
        let rotated = self.rotation.rotate(&GLWE.trivial(|_| unit / 2), &self.switch(samples, 1));
        let boxes = tables.first().map_or(0, Vec::len);
        let outputs = |glwe: &[u64]| {
            let edges = Self::edges(glwe, boxes, 0);
            let output = |table: &Vec<i64>| {
                let mut output = LweSample::zero();
                Self::jumps(table)
                    .zip(&edges)
                    .for_each(|(jump, edge)| output.add_multiple(jump, edge));
                output
            };
            tables.iter().map(output).collect()
        };
        rotated.par_chunks(GLWE.glwe_len()).map(outputs).collect()
    }

    /// The many-LUT bootstrap (Algorithm 8): coefficient t of each result is the entry of table t.
    ///
    /// The tables are interleaved in one polynomial, and the modulus switch rounds to a multiple of
    /// their number, which must be a power of two. The outputs have the noise of one rotation, but
    /// the coarser rounding multiplies the switch's noise by that number.
    pub fn many_tables(
        &self,
        rotation: &dyn Rotate,
        samples: &[LweSample],
        tables: &[Vec<u64>],
    ) -> Vec<u64> {
        let interleaved = GLWE.trivial(|power| {
            let table = &tables[power % tables.len()];
            table[power * table.len() / GLWE.degree]
        });
        rotation.rotate(&interleaved, &self.switch(samples, tables.len()))
    }

    /// For each box, the coefficient of a rotated constant table that changes sign when the input
    /// reaches that box. `offset` picks one of several interleaved tables.
    pub(crate) fn edges(glwe: &[u64], boxes: usize, offset: usize) -> Vec<LweSample> {
        let coefficient = |index| (GLWE.degree - index * GLWE.degree / boxes) % GLWE.degree;
        (0..boxes).map(|index| GLWE.extract(glwe, coefficient(index) + offset)).collect()
    }

    /// The differences between a table's neighbouring entries. The [edges](Self::edges), weighted
    /// by them, add up to twice the entry that the input picks.
    pub(crate) fn jumps(table: &[i64]) -> impl Iterator<Item = i64> {
        let wrapped = table[0] + table[table.len() - 1];
        std::iter::once(wrapped).chain(table.windows(2).map(|pair| pair[0] - pair[1]))
    }
}
