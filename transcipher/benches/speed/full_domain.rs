//! The two other full-domain bootstraps of MOSFHET, from nibbles to padded nibbles.

use oprf_transcipher::internal::{GlweParams, LweSample, Toolkit};
use oprf_transcipher::{Ciphertext, Encoding};

const OUTPUT: Encoding = Encoding::PADDED_NIBBLE;
const GLWE: GlweParams = GlweParams::BOOTSTRAP;

/// Algorithm 11: both halves of the table are read, and a tensor product chooses.
///
/// The halves a and b share a many-LUT rotation. With u for whether the input is in the lower half,
/// a·u + b·(u - 1) takes one product as (a + b)·u - b.
pub(crate) fn by_tensor(
    toolkit: Toolkit<'_>,
    inputs: &[Ciphertext],
    table: &[u8],
) -> Vec<Ciphertext> {
    let (samples, is_lower) = locate(toolkit, inputs);
    let entry = |index: usize| u64::from(table[index]) * OUTPUT.unit();
    let both = (0..8).map(|index| entry(index) + entry(8 + index)).collect();
    let tables = [both, (8..16).map(entry).collect()];
    let bootstrapper = toolkit.bootstrapper;
    let rotated = bootstrapper.many_tables(&bootstrapper.rotation, &samples, &tables);
    let [both, upper] = [0, 1].map(|table| {
        Vec::from_iter(rotated.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, table)))
    });
    let products = toolkit.ring_keys.multiply(&both, &is_lower, OUTPUT).into_iter();
    let output = |(mut product, upper): (LweSample, &LweSample)| {
        product.add_multiple(-1, upper);
        product.labelled(OUTPUT, toolkit.id)
    };
    products.zip(&upper).map(output).collect()
}

/// Algorithm 12: the input's half of the torus chooses a table, which the input then rotates.
pub(crate) fn by_public_mux(
    toolkit: Toolkit<'_>,
    inputs: &[Ciphertext],
    table: &[u8],
) -> Vec<Ciphertext> {
    let (samples, is_lower) = locate(toolkit, inputs);
    let entries = is_lower.iter().flat_map(|is_lower| {
        table[..8].iter().zip(&table[8..]).map(move |(&lower, &upper)| {
            let upper_word = (u64::from(upper) * OUTPUT.unit()).wrapping_neg();
            let mut entry = LweSample(vec![0; Ciphertext::DIMENSION + 1]).plus(upper_word);
            entry.add_multiple((lower + upper).into(), is_lower);
            entry
        })
    });
    let tables = toolkit.ring_keys.to_tables(&Vec::from_iter(entries), 8);
    let switched = toolkit.bootstrapper.switch(&samples, 1);
    let rotated = toolkit.bootstrapper.rotation.rotate_pairwise(&tables, &switched);
    let outputs = rotated.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, 0));
    outputs.map(|sample| sample.labelled(OUTPUT, toolkit.id)).collect()
}

/// The inputs at the centres of their boxes, and whether each is below 8.
fn locate(toolkit: Toolkit<'_>, inputs: &[Ciphertext]) -> (Vec<LweSample>, Vec<LweSample>) {
    let centred = |x: &Ciphertext| LweSample(x.as_words().to_vec()).plus(x.encoding().unit() / 2);
    let (samples, half) = (Vec::from_iter(inputs.iter().map(centred)), OUTPUT.unit() / 2);
    let signs = toolkit.bootstrapper.look_up(&samples, half, &[vec![1]]).into_iter().flatten();
    (samples, signs.map(|sign| sign.plus(half)).collect())
}
