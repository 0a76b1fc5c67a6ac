//! The tree-based bootstrap (Algorithm 14).

use crate::bootstrap::{RING, boxes, entries};
use crate::tables::Toolkit;
use crate::{Ciphertext, Encoding};

/// Maps bytes through a table. Each is a high and a low nibble, and so is each result.
///
/// The low nibble is looked up in all 16 rows of the table at once. The results become an encrypted
/// table, which the high nibble rotates.
pub fn tree(toolkit: Toolkit<'_>, nibbles: &[Ciphertext], table: &[u8; 256]) -> Vec<Ciphertext> {
    let Toolkit { id, bootstrapper, ring_keys } = toolkit;
    let Some(encoding) = nibbles.first().map(Ciphertext::encoding) else { return Vec::new() };
    let samples = bootstrapper.in_boxes(nibbles);
    let pairs = samples.as_chunks().0.iter().cloned();
    let (highs, lows): (Vec<_>, Vec<_>) = pairs.map(|[high, low]| (high, low)).unzip();

    let rows = [4, 0].into_iter().flat_map(|shift| {
        boxes(encoding).into_iter().flatten().map(move |high| {
            let row = table[16 * high..][..16].iter().map(|entry| entry >> shift & 15);
            entries(&Vec::from_iter(row), encoding)
        })
    });
    let columns = bootstrapper.look_up(&lows, Encoding::NIBBLE.unit(), &Vec::from_iter(rows));
    let tables = ring_keys.to_tables(&columns.concat(), 16);
    let inputs = bootstrapper.switch(&highs, 1);
    let inputs: Vec<_> = inputs.into_iter().flat_map(|input| [input.clone(), input]).collect();
    let rotated = bootstrapper.rotation.rotate_pairwise(&tables, &inputs);
    let outputs = rotated.chunks(RING.glwe_len()).map(|glwe| RING.extract(glwe, 0));
    outputs.map(|sample| sample.labelled(Encoding::NIBBLE, id)).collect()
}
