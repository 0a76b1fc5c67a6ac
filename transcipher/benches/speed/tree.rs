//! The tree-based bootstrap (MOSFHET, Algorithm 14).

use oprf_transcipher::internal::{GlweParams, Toolkit};
use oprf_transcipher::{Ciphertext, Encoding};

const GLWE: GlweParams = GlweParams::BOOTSTRAP;
/// The nibble in each box of a rotated table: `in_boxes` interleaves the two halves of the torus.
const BOXES: [usize; 16] = [0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15];

/// Maps bytes through a table. Each is a high and a low nibble, and so is each result.
///
/// The low nibble is looked up in all 16 rows of the table at once. The results become an encrypted
/// table, which the high nibble rotates.
pub(crate) fn tree(
    toolkit: Toolkit<'_>,
    nibbles: &[Ciphertext],
    table: &[u8; 256],
) -> Vec<Ciphertext> {
    let Toolkit { id, bootstrapper, ring_keys, .. } = toolkit;
    let samples = bootstrapper.in_boxes(nibbles);
    let pairs = samples.as_chunks().0.iter().cloned();
    let (highs, lows): (Vec<_>, Vec<_>) = pairs.map(|[high, low]| (high, low)).unzip();

    let rows = [4, 0].into_iter().flat_map(|shift| {
        BOXES
            .map(|high| Vec::from(BOXES.map(|low| i64::from(table[16 * high + low] >> shift & 15))))
    });
    let columns = bootstrapper.look_up(&lows, Encoding::NIBBLE.unit(), &Vec::from_iter(rows));
    let tables = ring_keys.to_tables(&columns.concat(), 16);
    let inputs = bootstrapper.switch(&highs, 1);
    let inputs: Vec<_> = inputs.into_iter().flat_map(|input| [input.clone(), input]).collect();
    let rotated = bootstrapper.rotation.rotate_pairwise(&tables, &inputs);
    let outputs = rotated.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, 0));
    outputs.map(|sample| sample.labelled(Encoding::NIBBLE, id)).collect()
}
