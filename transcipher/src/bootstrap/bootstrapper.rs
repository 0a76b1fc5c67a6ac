//! A key switch and a blind rotation, and the bootstraps that need nothing else.

use rayon::prelude::*;

use super::RING;
use super::key_switch::{KeySwitchKey, Switch};
use crate::Ciphertext;
use crate::ciphertext::Sample;
use crate::container::{Sink, Source};
use crate::derive::Seed;
use crate::error::Result;
use crate::ggsw::{Encryptor, List};
use crate::ring::Ring;
use crate::rotation::{Addends, Rotate, RotationKey, Switched, indicators};

/// The parameters of a [`Bootstrapper`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Design {
    pub(crate) switch: Switch,
    pub(crate) ring: Ring,
    pub(crate) addends: Addends,
}

impl Design {
    /// The GGSW ciphertexts of its rotation key.
    pub(crate) fn entries(self) -> usize {
        self.switch.dimension / self.addends.bits() * self.addends.patterns()
    }

    pub(crate) fn write(
        self,
        encryptor: &Encryptor<'_>,
        small_key: &[u8],
        switch_noise: &Seed,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        encryptor.write(&indicators(self.addends, small_key), sink)?;
        sink.write(&self.switch.encrypt(&encryptor.key, small_key, encryptor.masks, switch_noise))
    }

    pub(crate) fn read(self, source: &mut Source<'_>) -> Result<Bootstrapper> {
        let (masks, entries) =
            (source.header.nonce, List::read(source, self.ring, 0..self.entries())?);
        let switch =
            KeySwitchKey::new(self.switch, &masks, source.exactly(self.switch.stored_len())?);
        Ok(Bootstrapper { switch, rotation: RotationKey::new(&entries, self.addends) })
    }
}

/// The keys of a bootstrap.
///
/// Tables cut the lower half of the torus into equal boxes. The upper half gives the negatives.
#[derive(Debug)]
pub struct Bootstrapper {
    switch: KeySwitchKey,
    /// The key that rotates by what [`Self::switch`] gives.
    pub rotation: RotationKey,
}

impl Bootstrapper {
    /// The samples under the small key and modulo 2N, with phases that are multiples of `stride`.
    pub fn switch(&self, samples: &[Sample], stride: usize) -> Vec<Switched> {
        self.switch.apply(samples, stride)
    }

    /// Brings values of one encoding each to the centre of its box.
    pub fn in_boxes(&self, values: &[Ciphertext]) -> Vec<Sample> {
        let centred = |value: &Ciphertext| value.sample.clone().plus(value.encoding.unit() / 2);
        let mut samples: Vec<_> = values.iter().map(centred).collect();
        if let Some(value) = values.first().filter(|value| value.encoding.padding() == 0) {
            self.fold(&mut samples, value.encoding.unit());
        }
        samples
    }

    /// The first link of the chained full-domain bootstrap (Algorithm 13). It moves the values of
    /// the upper half of the torus in between those of the lower half, each to the centre of a box
    /// of half a unit.
    fn fold(&self, samples: &mut [Sample], unit: u64) {
        const QUARTER: u64 = 1 << 62;
        let signs = self.look_up(samples, QUARTER - unit / 4, &[vec![1]]);
        for (sample, sign) in samples.iter_mut().zip(signs.into_iter().flatten()) {
            sample.add_multiple(1, &sign.plus(QUARTER.wrapping_neg()));
        }
    }

    /// Gives `unit` times each table's entry for each sample, from one rotation (Algorithm 6).
    ///
    /// A table is the constant polynomial v = Σ X^i·unit/2 times a polynomial that holds only its
    /// jumps, so v is rotated and the jumps are applied after.
    pub fn look_up(&self, samples: &[Sample], unit: u64, tables: &[Vec<i64>]) -> Vec<Vec<Sample>> {
        let rotated = self.rotation.rotate(&RING.trivial(|_| unit / 2), &self.switch(samples, 1));
        let boxes = tables.first().map_or(0, Vec::len);
        let outputs = |glwe: &[u64]| {
            let edges = Self::edges(glwe, boxes, 0);
            let output = |table: &Vec<i64>| {
                let mut output = Sample::zero();
                Self::jumps(table)
                    .zip(&edges)
                    .for_each(|(jump, edge)| output.add_multiple(jump, edge));
                output
            };
            tables.iter().map(output).collect()
        };
        rotated.par_chunks(RING.glwe_len()).map(outputs).collect()
    }

    /// The many-LUT bootstrap (Algorithm 8): coefficient t of each result is the entry of table t.
    ///
    /// The tables take turns coefficient by coefficient, and the modulus switch leaves a multiple
    /// of their number, which is a power of two. So the outputs have the noise of one rotation,
    /// but that switch has as many times its own.
    pub fn many_tables(
        &self,
        rotation: &dyn Rotate,
        samples: &[Sample],
        tables: &[Vec<u64>],
    ) -> Vec<u64> {
        let interleaved = RING.trivial(|power| {
            let table = &tables[power % tables.len()];
            table[power * table.len() / RING.degree]
        });
        rotation.rotate(&interleaved, &self.switch(samples, tables.len()))
    }

    /// The coefficients of a rotated constant whose signs change at the start of each box.
    pub(crate) fn edges(glwe: &[u64], boxes: usize, offset: usize) -> Vec<Sample> {
        let coefficient = |index| (RING.degree - index * RING.degree / boxes) % RING.degree;
        (0..boxes).map(|index| RING.extract(glwe, coefficient(index) + offset)).collect()
    }

    /// The multiples of the [edges](Self::edges) that add up to twice a table's entry.
    pub(crate) fn jumps(table: &[i64]) -> impl Iterator<Item = i64> {
        let wrapped = table[0] + table[table.len() - 1];
        std::iter::once(wrapped).chain(table.windows(2).map(|pair| pair[0] - pair[1]))
    }
}
