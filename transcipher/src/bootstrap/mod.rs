//! Table look-ups on encrypted values. Algorithm numbers are those of Guimarães, Borin and
//! Aranha, "MOSFHET: Optimized Software for FHE over the Torus".

mod key_switch;

use std::fmt;
use std::io::{Read, Write};

use rayon::prelude::*;

use self::key_switch::KeySwitchKey;
use crate::ciphertext::Sample;
use crate::container::{Sink, Source};
use crate::error::{Error, Result, require};
use crate::ggsw::{Encryptor, List};
use crate::ring::Ring;
use crate::rotation::{Addends, Rotate, RotationKey, indicators};
use crate::{Ciphertext, Encoding, FileKind, KeyId, SecretKey, derive};

const RING: Ring = Ring::BOOTSTRAP;

/// The length of the secret that a rotation decrypts under, as in tfhe's
/// `PARAM_MESSAGE_2_CARRY_2`. Both 2 and 3 divide it.
const DIMENSION: usize = 918;

/// The inputs that are rotated together, which bounds the memory in use.
const BATCH: usize = 256;

/// The public key that applies tables to encrypted values, loaded and ready for use.
///
/// Its work runs in the current rayon pool.
pub struct BootstrapKey {
    id: KeyId,
    switch: KeySwitchKey,
    rotation: RotationKey,
}

impl SecretKey {
    /// Writes a public [`BootstrapKey`]: 47, 71 or 110 MB for one, two or three addends.
    ///
    /// # Errors
    ///
    /// If the writer fails.
    pub fn write_bootstrap_key(&self, addends: Addends, mut output: impl Write) -> Result<()> {
        let subseed = |label| self.subseed(label, addends as u8);
        let small_key = derive::secret_bits(&subseed("small key"), DIMENSION);
        let masks = *subseed("bootstrap key masks");
        let header = self.header(FileKind::BootstrapKey, addends as u8, masks);

        let mut sink = Sink::create(&mut output, header)?;
        Encryptor::new(RING, &self.tfhe_bits, &masks, &subseed("bootstrap key noise"))
            .write(&indicators(addends, &small_key), &mut sink)?;
        let noise = subseed("key switch noise");
        sink.write(&key_switch::encrypt(&self.tfhe_bits, &small_key, &masks, &noise))?;
        sink.finish()
    }
}

impl BootstrapKey {
    /// Loads what [`SecretKey::write_bootstrap_key`] wrote.
    ///
    /// # Errors
    ///
    /// If the input is not an undamaged bootstrap key.
    pub fn read(input: impl Read) -> Result<Self> {
        Self::from_source(Source::open(input)?)
    }

    /// The fingerprint of the secret key.
    pub fn id(&self) -> KeyId {
        self.id
    }

    /// Looks every input up in every table, and gives `outputs[input][table]` as fresh
    /// [padded nibbles](Encoding::PADDED_NIBBLE).
    ///
    /// A table has an entry below 16 for each value of the inputs. However many tables there are,
    /// an input without padding takes two rotations, and a padded one takes one. Its padding must
    /// be clear, which the server cannot check.
    ///
    /// # Errors
    ///
    /// If an input is under another key, if the inputs differ in encoding or have more than 4
    /// bits (5 with their padding), or if a table does not fit.
    pub fn apply(&self, inputs: &[Ciphertext], tables: &[&[u8]]) -> Result<Vec<Vec<Ciphertext>>> {
        let Some(encoding) = inputs.first().map(Ciphertext::encoding) else {
            return Ok(Vec::new());
        };
        for input in inputs {
            self.id.check(input.key_id)?;
            require(input.encoding == encoding, "all inputs must have the same encoding")?;
        }
        require(
            encoding.bits() <= 4 && encoding.width() <= 5,
            "a table takes values of at most 4 bits, and at most 5 with their padding",
        )?;
        for table in tables {
            require(table.len() == 1 << encoding.bits(), "a table needs one entry for each value")?;
            require(table.iter().all(|&entry| entry < 16), "a table's entries must be below 16")?;
        }

        let boxes: Vec<_> = tables.iter().map(|table| arrange(table, encoding)).collect();
        let label = |sample: Sample| sample.labelled(Encoding::PADDED_NIBBLE, self.id);
        let outputs = inputs.chunks(BATCH).flat_map(|batch| {
            let centred = batch.iter().map(|input| input.sample.clone().plus(encoding.unit() / 2));
            let mut samples: Vec<_> = centred.collect();
            if encoding.padding() == 0 {
                self.fold(&mut samples, encoding.unit());
            }
            self.look_up(&samples, Encoding::PADDED_NIBBLE.unit(), &boxes)
        });
        Ok(outputs.map(|row| row.into_iter().map(label).collect()).collect())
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
    /// The tables have one length, and cut the lower half of the torus into that many boxes. The
    /// upper half gives the negatives. A table is the constant polynomial v = Σ X^i·unit/2 times
    /// a polynomial that holds only its jumps, so v is rotated and the jumps are applied after.
    pub(crate) fn look_up(
        &self,
        samples: &[Sample],
        unit: u64,
        tables: &[Vec<i64>],
    ) -> Vec<Vec<Sample>> {
        let rotated =
            self.rotation.rotate(&RING.trivial(|_| unit / 2), &self.switch.apply(samples));
        let boxes = tables.first().map_or(0, Vec::len);
        let outputs = |glwe: &[u64]| {
            let coefficient = |index| (RING.degree - index * RING.degree / boxes) % RING.degree;
            let edges: Vec<_> =
                (0..boxes).map(|index| RING.extract(glwe, coefficient(index))).collect();
            let output = |table: &Vec<i64>| {
                let mut output = Sample::zero();
                output.add_multiple(table[0] + table[boxes - 1], &edges[0]);
                for (pair, edge) in table.windows(2).zip(&edges[1..]) {
                    output.add_multiple(pair[0] - pair[1], edge);
                }
                output
            };
            tables.iter().map(output).collect()
        };
        rotated.par_chunks(RING.glwe_len()).map(outputs).collect()
    }

    fn from_source(mut source: Source<'_>) -> Result<Self> {
        let header = source.header;
        header.expect(FileKind::BootstrapKey)?;
        let addends = Addends::ALL.into_iter().find(|&addends| addends as u8 == header.option);
        let addends = addends.ok_or(Error::NewerFormat)?;
        let entries =
            List::read(&mut source, RING, 0..DIMENSION / addends.bits() * addends.patterns())?;
        let switch = KeySwitchKey::new(&header.nonce, source.exactly(key_switch::STORED_LEN)?);
        source.finish()?;
        Ok(Self { id: header.key_id, switch, rotation: RotationKey::new(&entries, addends) })
    }
}

impl fmt::Debug for BootstrapKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BootstrapKey").field("id", &self.id).finish_non_exhaustive()
    }
}

/// A table's entries in the order of the boxes that hold their values.
fn arrange(table: &[u8], encoding: Encoding) -> Vec<i64> {
    if encoding.padding() == 0 {
        let (lower, upper) = table.split_at(table.len() / 2);
        lower.iter().zip(upper).flat_map(|(&low, &high)| [low.into(), high.into()]).collect()
    } else {
        let entries = table.iter().map(|&entry| entry.into()).chain(std::iter::repeat(0));
        entries.take(1 << (encoding.width() - 1)).collect()
    }
}
