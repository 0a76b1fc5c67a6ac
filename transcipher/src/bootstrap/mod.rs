//! Table look-ups on encrypted values. Algorithm numbers are those of Guimarães, Borin and Aranha,
//! "MOSFHET: Optimized Software for FHE over the Torus".
//!
//! A bootstrap switches its input from the TFHE key to a shorter "small key", and then rotates a
//! table by it. A "box" is the run of the table's coefficients that one input value can land on,
//! noise included.

mod bootstrapper;
mod key_switch;

use std::fmt;
use std::io::{Read, Write};

pub(crate) use self::bootstrapper::{BootstrapParams, Bootstrapper};
pub use self::key_switch::Switch;
use crate::ciphertext::LweSample;
use crate::container::{Sink, Source};
use crate::error::{Error, Result, require};
use crate::ggsw::GgswEncryptor;
use crate::glwe::GlweParams;
use crate::rotation::Addends;
use crate::{Ciphertext, Encoding, FileKind, KeyId, SecretKey, derive};

/// The shape of every bootstrap's accumulator. Only the gadgets differ.
pub(crate) const GLWE: GlweParams = GlweParams::BOOTSTRAP;

/// The inputs that are rotated together, which bounds the memory in use.
const BATCH: usize = 256;

/// The public key that applies tables to encrypted values, loaded and ready for use.
///
/// Its work runs in the current rayon pool.
pub struct BootstrapKey {
    id: KeyId,
    pub(crate) bootstrapper: Bootstrapper,
}

impl SecretKey {
    /// Writes a public [`BootstrapKey`]: 47, 71 or 110 MB for one, two or three addends.
    pub fn write_bootstrap_key(&self, addends: Addends, mut output: impl Write) -> Result<()> {
        let subseed = |label| self.subseed(label, addends as u8);
        let small_key = derive::secret_bits(&subseed("small key"), Switch::BOOTSTRAP.dimension);
        let masks = *subseed("bootstrap key masks");
        let header = self.header(FileKind::BootstrapKey, addends as u8, masks);

        let mut sink = Sink::create(&mut output, header)?;
        let encryptor =
            GgswEncryptor::new(GLWE, &self.tfhe_bits, &masks, &subseed("bootstrap key noise"));
        bootstrap_params(addends).write(
            &encryptor,
            &small_key,
            &subseed("key switch noise"),
            &mut sink,
        )?;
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
        let mut source = Source::open(input)?;
        let header = source.header;
        header.expect(FileKind::BootstrapKey)?;
        let addends = Addends::ALL.into_iter().find(|&addends| addends as u8 == header.option);
        let addends = addends.ok_or(Error::NewerFormat)?;
        let bootstrapper = bootstrap_params(addends).read(&mut source)?;
        source.finish()?;
        Ok(Self { id: header.key_id, bootstrapper })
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
        let Some(encoding) = common_encoding(self.id, inputs)? else {
            return Ok(Vec::new());
        };
        for table in tables {
            require(table.len() == 1 << encoding.bits(), "a table needs one entry for each value")?;
            require(table.iter().all(|&entry| entry < 16), "a table's entries must be below 16")?;
        }

        let boxes: Vec<_> = tables.iter().map(|table| entries(table, encoding)).collect();
        let label = |sample: LweSample| sample.labelled(Encoding::PADDED_NIBBLE, self.id);
        let outputs = inputs.chunks(BATCH).flat_map(|batch| {
            let samples = self.bootstrapper.in_boxes(batch);
            self.bootstrapper.look_up(&samples, Encoding::PADDED_NIBBLE.unit(), &boxes)
        });
        Ok(outputs.map(|row| row.into_iter().map(label).collect()).collect())
    }
}

impl fmt::Debug for BootstrapKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BootstrapKey").field("id", &self.id).finish_non_exhaustive()
    }
}

fn bootstrap_params(addends: Addends) -> BootstrapParams {
    BootstrapParams { switch: Switch::BOOTSTRAP, params: GLWE, addends }
}

/// Checks that one rotation can read each of the inputs, and gives their encoding if there are any.
pub(crate) fn common_encoding(id: KeyId, inputs: &[Ciphertext]) -> Result<Option<Encoding>> {
    let Some(encoding) = inputs.first().map(Ciphertext::encoding) else { return Ok(None) };
    for input in inputs {
        id.check(input.key_id)?;
        require(input.encoding == encoding, "all inputs must have the same encoding")?;
    }
    require(
        encoding.bits() <= 4 && encoding.width() <= 5,
        "this takes values of at most 4 bits, and at most 5 with their padding",
    )?;
    Ok(Some(encoding))
}

/// For each box, the value that [`Bootstrapper::in_boxes`] brings there, if any.
pub(crate) fn boxes(encoding: Encoding) -> Vec<Option<usize>> {
    let values = 1 << encoding.bits();
    if encoding.padding() == 0 {
        (0..values).map(|index| Some(index / 2 + index % 2 * values / 2)).collect()
    } else {
        (0..1 << (encoding.width() - 1)).map(|index| (index < values).then_some(index)).collect()
    }
}

/// A table's entries in the order of the boxes that hold their values.
fn entries(table: &[u8], encoding: Encoding) -> Vec<i64> {
    boxes(encoding).into_iter().map(|value| value.map_or(0, |value| table[value].into())).collect()
}
