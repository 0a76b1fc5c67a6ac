//! Choosing how LaBRADOR cuts up a witness.

use oprf_zk::size::{Labrador, LabradorSize, LabradorWitness, SizeError};

/// The smallest proof, with the witness cut into 1 to 64 vectors and up to four levels of
/// recursion.
pub(crate) fn best_shape(
    model: &Labrador,
    elements: u64,
    norm: f64,
) -> Result<LabradorSize, SizeError> {
    let size = |(vectors, levels): (u64, u32)| {
        model.search(&LabradorWitness::new(elements.div_ceil(vectors), vectors, norm), 3, levels)
    };
    let shapes = (1..=6).flat_map(|log| (0..=4).map(move |levels| (1u64 << log, levels)));
    shapes.map(size).fold(size((1, 0)), |best, next| match (best, next) {
        (Ok(best), Ok(next)) => Ok(if next.kib() < best.kib() { next } else { best }),
        (best, next) => best.or(next),
    })
}
