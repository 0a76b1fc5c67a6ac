//! Choosing a proof system's modulus, and how LaBRADOR cuts up a witness.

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

/// Tries 2^`log_q`, then each larger modulus of whole bytes, until `size` finds a sound proof.
pub(crate) fn first_sound<T>(
    mut log_q: u32,
    size: impl Fn(u32) -> Result<T, SizeError>,
) -> Result<(u32, T), SizeError> {
    loop {
        match size(log_q) {
            // The models refuse moduli past 2^256 with another error, which ends the loop.
            Err(SizeError::BoundExceedsModulus { .. }) => log_q = (log_q + 1).next_multiple_of(8),
            result => return result.map(|size| (log_q, size)),
        }
    }
}
