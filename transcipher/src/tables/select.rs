//! Look-ups in tables whose entries are encrypted.

use rayon::prelude::*;

use super::TableKey;
use super::circuit::BATCH;
use crate::Ciphertext;
use crate::bootstrap::{GLWE, boxes, common_encoding};
use crate::ciphertext::LweSample;
use crate::error::{Result, require};
use crate::external_product::{FourierGgsws, Multiplier};
use crate::glwe::GlweParams;
use crate::rotation::{Rotate, Switched};

/// The gadget of a rotated GGSW ciphertext.
const ROTATED: GlweParams = GlweParams { levels: 2, base_log: 8, ..GLWE };

/// A way to rotate encrypted tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelectMethod {
    /// One rotation for each table.
    Each,
    /// The full RGSW bootstrap (section 3.7): four rotations, then one product for each table.
    FullGgsw,
    /// The unfolded multi-value bootstrap (section 4.1): a rotation key is derived for each input,
    /// and makes the rotation of each table cheaper.
    Unfolded,
}

impl SelectMethod {
    /// The fastest method whose noise lets entries of this width still decrypt.
    fn best(tables: usize, width: u8) -> Self {
        match (tables, width) {
            (5.., ..=5) => Self::FullGgsw,
            (128.., _) => Self::Unfolded,
            _ => Self::Each,
        }
    }
}

impl TableKey {
    /// Gives `outputs[index][table]`, the entry of each encrypted table at each encrypted index.
    ///
    /// A table has a value for each value of the indices, such as a stretch of a converted file.
    /// An index's padding must be clear. The outputs of [`apply`](Self::apply) and
    /// [`look_up`](Self::look_up) are far noisier than the ciphers', and as indices they are
    /// misread far more often than 2^-128.
    ///
    /// An output keeps its entry's encoding and noise. With 5 tables or more, and entries of up to
    /// 5 bits with their padding, it also gains noise of about 2^-12. That is more than the 2^-13
    /// that [`BootstrapKey::apply`](crate::BootstrapKey::apply) has room for, and too much for
    /// [`multiply`](Self::multiply) or an index. For such a use, pass at most 4 tables in a call,
    /// which adds next to none.
    ///
    /// # Errors
    ///
    /// If a value is under another key, if the indices differ in encoding or have more than 4 bits
    /// (5 with their padding), if the entries differ in encoding, or if there are more than 256
    /// tables or one has another length.
    pub fn select(
        &self,
        indices: &[Ciphertext],
        tables: &[&[Ciphertext]],
    ) -> Result<Vec<Vec<Ciphertext>>> {
        let Some(encoding) = common_encoding(self.id, indices)? else { return Ok(Vec::new()) };
        require(tables.len() <= 256, "one call takes at most 256 encrypted tables")?;
        for table in tables {
            require(table.len() == 1 << encoding.bits(), "a table needs one entry for each value")?;
            for entry in *table {
                self.id.check(entry.key_id)?;
                let alike = entry.encoding == tables[0][0].encoding;
                require(alike, "all entries must have the same encoding")?;
            }
        }
        let Some(first) = tables.first() else { return Ok(vec![Vec::new(); indices.len()]) };
        let method = SelectMethod::best(tables.len(), first[0].encoding.width());
        Ok(self.select_by(method, indices, tables))
    }

    /// [`Self::select`] without its checks. There must be at least one index and one table.
    pub(crate) fn select_by(
        &self,
        method: SelectMethod,
        indices: &[Ciphertext],
        tables: &[&[Ciphertext]],
    ) -> Vec<Vec<Ciphertext>> {
        let boxes = boxes(indices[0].encoding);
        let pack = |tables: &[&[Ciphertext]]| {
            let entries = tables.iter().flat_map(|table| {
                boxes
                    .iter()
                    .map(|at| at.map_or_else(LweSample::zero, |at| table[at].sample.clone()))
            });
            self.ring_keys.to_tables(&Vec::from_iter(entries), boxes.len())
        };
        let packed: Vec<_> = tables.chunks(16).flat_map(pack).collect();
        let entries = |glwes: &[u64]| -> Vec<_> {
            let samples = glwes.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, 0));
            samples.map(|sample| sample.labelled(tables[0][0].encoding, self.id)).collect()
        };

        let (rotation, mut outputs) = (&self.bootstrapper.rotation, Vec::new());
        for batch in indices.chunks(BATCH) {
            let inputs = self.bootstrapper.switch(&self.bootstrapper.in_boxes(batch), 1);
            match method {
                SelectMethod::Each => {
                    outputs.extend(
                        rotation.rotate(&packed, &inputs).chunks(packed.len()).map(entries),
                    );
                }
                SelectMethod::FullGgsw => {
                    let rows = self.rotated_identities(&inputs);
                    let rotate = |rows: &[u64]| entries(&products(rows, &packed));
                    outputs.par_extend(rows.par_chunks(ROTATED.ggsw_len()).map(rotate));
                }
                SelectMethod::Unfolded => {
                    let rotate = |input| entries(&rotation.rotate_unfolded(&packed, input));
                    outputs.extend(inputs.iter().map(rotate));
                }
            }
        }
        outputs
    }

    /// For each input, a GGSW ciphertext of X to the negative of its phase.
    fn rotated_identities(&self, inputs: &[Switched]) -> Vec<u64> {
        let mut identity = vec![0; ROTATED.ggsw_len()];
        for (row, words) in identity.chunks_mut(GLWE.glwe_len()).enumerate() {
            words[row % 2 * GLWE.degree] = ROTATED.gadget().weight(row / 2, u64::BITS);
        }
        self.bootstrapper.rotation.rotate(&identity, inputs)
    }
}

/// The product of one GGSW ciphertext with each table.
fn products(rows: &[u64], tables: &[u64]) -> Vec<u64> {
    let ggsw = FourierGgsws::new(ROTATED, 1, |_, words| words.copy_from_slice(rows));
    let mut multiplier = Multiplier::new(ROTATED);
    tables.chunks(GLWE.glwe_len()).flat_map(|table| multiplier.product(&ggsw, 0, table)).collect()
}
